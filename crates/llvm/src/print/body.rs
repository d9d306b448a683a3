//! Prints blocks and instructions. Block parameters become phis, and what LLVM lacks becomes `llvm.wavecc.*`.

use super::{Name, Printer, Quoted, join, param_attributes, param_name, result_type, type_suffix};
use crate::lower::Attachment;
use crate::names;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::fmt::{self, Write};
use wavecc_ir::{Access, Block, Edge, Flags, Function, Intrinsic, Opcode, Ordering, Scalar, Terminator, Type, Value};

pub struct Body<'p, 'm> {
    printer: &'p mut Printer<'m>,
    func: &'p Function,
    order: Vec<Block>,
    /// For each block, the edges that lead to it and the label that each comes from.
    incoming: SecondaryMap<Block, Vec<(String, Edge)>>,
    /// The result types of calls that have no callee to tell them.
    results: FxHashMap<Value, Vec<Type>>,
    param_names: FxHashMap<Value, &'p str>,
}

fn reverse_postorder(func: &Function) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), SecondaryMap::<Block, bool>::new());
    let mut stack = vec![(Function::ENTRY, func.successors(Function::ENTRY))];
    seen[Function::ENTRY] = true;
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(next) if std::mem::replace(&mut seen[next], true) => {}
            Some(next) => stack.push((next, func.successors(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// A phi tells its predecessors apart by block, so the second of two edges to one target needs a block of its own.
fn needs_detour(terminator: &Terminator) -> bool {
    matches!(terminator.edges(), [first, second] if first.target == second.target)
}

fn float_literal(ty: Type, bits: u64) -> String {
    let double = match ty.scalar() {
        Scalar::F16 => return format!("0xH{bits:04X}"),
        Scalar::BF16 => return format!("0xR{bits:04X}"),
        // Converting a signalling NaN would change it.
        Scalar::F32 if f32::from_bits(bits as u32).is_nan() => {
            bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29
        }
        Scalar::F32 => f64::from(f32::from_bits(bits as u32)).to_bits(),
        _ => bits,
    };
    let decimal = format!("{:?}", f64::from_bits(double));
    if decimal.len() <= 12 && decimal.contains('.') { decimal } else { format!("0x{double:016X}") }
}

/// The flags that LLVM allows on this operation, each with a space before it.
fn flag_words(op: Opcode, ty: Type, flags: Flags) -> String {
    use Opcode::*;
    let allowed = match op {
        Add | Sub | Mul | Shl | Trunc => Flags::NUW | Flags::NSW,
        UDiv | SDiv | LShr | AShr => Flags::EXACT,
        Or => Flags::DISJOINT,
        ZExt | UiToFp => Flags::NNEG,
        SiToFp | Bitcast | Freeze | BuildVector | ExtractLane | InsertLane => Flags::NONE,
        FCmp(_) => Flags::FAST,
        _ if ty.is_float() => Flags::FAST,
        _ => Flags::NONE,
    };
    match flags & allowed {
        Flags::FAST => " fast".into(),
        flags => names::FLAGS.iter().filter(|flag| flags.contains(flag.1)).flat_map(|flag| [" ", flag.0]).collect(),
    }
}

fn volatility(access: Access) -> &'static str {
    if access.has(Access::VOLATILE) { " volatile" } else { "" }
}

/// The scope and ordering, with a space before each.
fn synchronisation(access: Access) -> String {
    let Some(ordering) = names::ordering_name(access.ordering) else { return String::new() };
    match (names::scope_name(access.scope).unwrap_or_default(), access.has(Access::ONE_ADDRESS_SPACE)) {
        ("", false) => format!(" {ordering}"),
        ("", true) => format!(" syncscope(\"one-as\") {ordering}"),
        (scope, one_space) => format!(" syncscope(\"{scope}{}\") {ordering}", if one_space { "-one-as" } else { "" }),
    }
}

fn alignment_and_hints(access: Access) -> String {
    let mut text = format!(", align {}", access.align());
    for (name, hint) in Attachment::HINTS.into_iter().filter(|&(_, hint)| access.has(hint)) {
        text += &format!(", !{name} !{{{}}}", if hint == Access::NONTEMPORAL { "i32 1" } else { "" });
    }
    text
}

impl<'p, 'm> Body<'p, 'm> {
    pub fn new(printer: &'p mut Printer<'m>, func: &'p Function) -> Body<'p, 'm> {
        let order = reverse_postorder(func);
        let mut incoming = SecondaryMap::<Block, Vec<_>>::new();
        let mut results = FxHashMap::<Value, Vec<Type>>::default();
        for &block in &order {
            let data = &func.blocks[block];
            for (index, edge) in data.terminator.edges().iter().enumerate() {
                let suffix = if index == 1 && needs_detour(&data.terminator) { ".else" } else { "" };
                incoming[edge.target].push((format!("%{block}{suffix}"), edge.clone()));
            }
            for &inst in &data.insts {
                if let (Opcode::Result(index), &[call]) = (func.op(inst), func.args(inst)) {
                    // A result that nothing reads has left no trace, and one register is the likeliest size.
                    let types = results.entry(call).or_default();
                    types.resize(types.len().max(index as usize + 1), Type::I32);
                    types[index as usize] = func.ty(inst);
                }
            }
        }
        let params = func.blocks[Function::ENTRY].params.iter().enumerate();
        let param_names = params.filter_map(|(index, &value)| Some((value, param_name(func, index)?))).collect();
        Body { printer, func, order, incoming, results, param_names }
    }

    pub fn write(&mut self) -> fmt::Result {
        for block in std::mem::take(&mut self.order) {
            let data = &self.func.blocks[block];
            writeln!(self.printer.text, "{block}:")?;
            for (index, &param) in data.params.iter().enumerate().filter(|_| block != Function::ENTRY) {
                let entries = join(self.incoming[block].iter().map(|(from, edge)| {
                    format!("[ {}, {from} ]", edge.args.get(index).map_or("<missing>".into(), |&arg| self.value(arg)))
                }));
                writeln!(self.printer.text, "  {param} = phi {} {entries}", self.func.ty(param))?;
            }
            data.insts.iter().try_for_each(|&inst| self.instruction(inst))?;
            self.terminator(block)?;
        }
        Ok(())
    }

    fn value(&self, value: Value) -> String {
        let ty = self.func.ty(value);
        match self.func.op(value) {
            Opcode::Undef => "undef".into(),
            Opcode::Address(symbol) => Name('@', self.printer.module.symbol_name(symbol)).to_string(),
            Opcode::Const(bits) if ty.is_float() => float_literal(ty, bits.get()),
            Opcode::Const(bits) if ty == Type::I1 => (bits.get() != 0).to_string(),
            Opcode::Const(bits) if ty.is_ptr() && bits.get() == 0 => "null".into(),
            Opcode::Const(bits) if ty.is_ptr() => format!("inttoptr (i{} {} to {ty})", ty.bits(), bits.get()),
            Opcode::Const(_) => self.func.as_signed_const(value).unwrap_or_default().to_string(),
            _ => self.param_names.get(&value).map_or(value.to_string(), |name| Name('%', name).to_string()),
        }
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", self.func.ty(value), self.value(value))
    }

    fn typed_list(&self, values: &[Value]) -> String {
        join(values.iter().map(|&value| self.typed(value)))
    }

    fn terminator(&mut self, block: Block) -> fmt::Result {
        let terminator = &self.func.blocks[block].terminator;
        let line = match terminator {
            Terminator::Jump(edge) => format!("br label %{}", edge.target),
            Terminator::Branch(condition, [edge, _]) if needs_detour(terminator) => {
                let (condition, target) = (self.typed(*condition), edge.target);
                format!("br {condition}, label %{target}, label %{block}.else\n{block}.else:\n  br label %{target}")
            }
            Terminator::Branch(condition, [if_true, if_false]) => {
                format!("br {}, label %{}, label %{}", self.typed(*condition), if_true.target, if_false.target)
            }
            Terminator::Return(values) if values.is_empty() => "ret void".into(),
            Terminator::Return(values) if values.len() == 1 => format!("ret {}", self.typed(values[0])),
            Terminator::Return(values) => {
                let ty = result_type(&values.iter().map(|&value| self.func.ty(value)).collect::<Vec<_>>());
                let mut so_far = "poison".to_owned();
                for (index, &value) in values.iter().enumerate() {
                    let value = self.typed(value);
                    writeln!(self.printer.text, "  %{block}.{index} = insertvalue {ty} {so_far}, {value}, {index}")?;
                    so_far = format!("%{block}.{index}");
                }
                format!("ret {ty} {so_far}")
            }
            Terminator::Unreachable => "unreachable".into(),
        };
        writeln!(self.printer.text, "  {line}")
    }

    fn result_types(&self, call: Value) -> Vec<Type> {
        match (self.func.op(call), self.func.ty(call)) {
            (Opcode::Call(callee), _) => {
                self.printer.module.functions[callee].results.iter().map(|result| result.ty).collect()
            }
            (Opcode::Assembly { id, .. }, _) => self.printer.module.assemblies[id].results.clone(),
            (_, Type::VOID) => self.results.get(&call).cloned().unwrap_or_default(),
            (_, ty) => vec![ty],
        }
    }

    fn instruction(&mut self, inst: Value) -> fmt::Result {
        let operation = self.operation(inst)?;
        let flags = self.func.values[inst].flags;
        let accuracy =
            match [Flags::ULP_2_5, Flags::ULP_1].map(|flag| flags.contains(flag) && self.func.ty(inst).is_float()) {
                [true, _] => ", !fpmath !{float 2.5}",
                [_, true] => ", !fpmath !{float 1.0}",
                _ => "",
            };
        if self.result_types(inst).is_empty() {
            writeln!(self.printer.text, "  {operation}")
        } else {
            writeln!(self.printer.text, "  {inst} = {operation}{accuracy}")
        }
    }

    /// What follows the `=`. Instructions that LLVM needs beforehand are written out here.
    fn operation(&mut self, inst: Value) -> Result<String, fmt::Error> {
        use Opcode::*;
        let (op, ty, args) = (self.func.op(inst), self.func.ty(inst), self.func.args(inst));
        let (flags, operands) = (flag_words(op, ty, self.func.values[inst].flags), self.typed_list(args));
        Ok(match (op, args) {
            (_, &[a, b]) if let Some(name) = names::binary_name(op) => {
                format!("{name}{flags} {}, {}", self.typed(a), self.value(b))
            }
            (Bitcast, &[value]) => self.bitcast(inst, value)?,
            _ if let Some(name) = names::cast_name(op) => format!("{name}{flags} {operands} to {ty}"),
            (ICmp(condition), &[a, b]) => {
                format!(
                    "icmp {} {}, {}",
                    names::int_condition_name(condition).unwrap_or_default(),
                    self.typed(a),
                    self.value(b)
                )
            }
            (FCmp(condition), &[a, b]) => {
                let condition = names::float_condition_name(condition).unwrap_or_default();
                format!("fcmp{flags} {condition} {}, {}", self.typed(a), self.value(b))
            }
            (FNeg, _) => format!("fneg{flags} {operands}"),
            (Select, _) => format!("select{flags} {operands}"),
            (Freeze, _) => format!("freeze {operands}"),
            (ExtractLane, _) => format!("extractelement {operands}"),
            (InsertLane, _) => format!("insertelement {operands}"),
            (BuildVector, _) => self.build_vector(inst)?,
            (PtrAdd, _) => {
                let flags = self.func.values[inst].flags;
                let word = |flag, word| if flags.contains(flag) { word } else { "" };
                format!("getelementptr{}{} i8, {operands}", word(Flags::NSW, " nusw"), word(Flags::NUW, " nuw"))
            }
            (Call(callee), _) => {
                let callee = &self.printer.module.functions[callee];
                let operands = join(args.iter().enumerate().map(|(index, &arg)| {
                    let attributes = callee.params.get(index).map_or(String::new(), param_attributes);
                    format!("{}{attributes} {}", self.func.ty(arg), self.value(arg))
                }));
                format!("call {} {}({operands})", result_type(&self.result_types(inst)), Name('@', &callee.name))
            }
            (Assembly { id, .. }, _) => {
                let assembly = &self.printer.module.assemblies[id];
                let [template, constraints] =
                    [&assembly.template, &assembly.constraints].map(|text| Quoted(text.as_bytes()));
                format!("call {} asm sideeffect {template}, {constraints}({operands})", result_type(&assembly.results))
            }
            (CallIndirect, [callee, args @ ..]) => {
                format!(
                    "call {} {}({})",
                    result_type(&self.result_types(inst)),
                    self.value(*callee),
                    self.typed_list(args)
                )
            }
            (Result(index), &[call]) => match &self.result_types(call)[..] {
                [_] => format!("bitcast {ty} {call} to {ty}"),
                types => format!("extractvalue {} {call}, {index}", result_type(types)),
            },
            _ if let Some(text) = self.memory_operation(inst, &operands)? => text,
            _ => self.intrinsic_call(inst, &flags),
        })
    }

    /// LLVM changes between pointers and anything else only by way of integers of the same shape.
    fn bitcast(&mut self, inst: Value, value: Value) -> Result<String, fmt::Error> {
        let (from, to) = (self.func.ty(value), self.func.ty(inst));
        let plain = |ty: Type| if ty.is_ptr() { ty.with_element(Type::int(ty.element_bits())) } else { ty };
        let steps = [("ptrtoint", from, plain(from)), ("bitcast", plain(from), plain(to)), ("inttoptr", plain(to), to)];
        let mut text = None;
        for (index, (name, from, to)) in steps.into_iter().filter(|step| step.1 != step.2).enumerate() {
            let operand = match text {
                Some(earlier) => {
                    writeln!(self.printer.text, "  {inst}.{index} = {earlier}").map(|()| format!("{inst}.{index}"))?
                }
                None => self.value(value),
            };
            text = Some(format!("{name} {from} {operand} to {to}"));
        }
        Ok(text.unwrap_or_else(|| format!("bitcast {} to {to}", self.typed(value))))
    }

    /// Constant lanes go in the vector that the others are inserted into.
    fn build_vector(&mut self, inst: Value) -> Result<String, fmt::Error> {
        let (func, ty) = (self.func, self.func.ty(inst));
        let is_constant = |lane: Value| func.op(lane).is_constant();
        let lanes = func.args(inst);
        let initial =
            |&lane: &Value| if is_constant(lane) { self.typed(lane) } else { format!("{} undef", ty.element()) };
        let has_constants = lanes.iter().any(|&lane| is_constant(lane) && func.op(lane) != Opcode::Undef);
        let mut vector = if has_constants { format!("<{}>", join(lanes.iter().map(initial))) } else { "undef".into() };
        let mut text = None;
        for (index, &lane) in lanes.iter().enumerate().filter(|&(_, &lane)| !is_constant(lane)) {
            if let Some(earlier) = text {
                vector = format!("{inst}.{index}");
                writeln!(self.printer.text, "  {vector} = {earlier}")?;
            }
            text = Some(format!("insertelement {ty} {vector}, {}, i32 {index}", self.typed(lane)));
        }
        Ok(text.unwrap_or_else(|| format!("bitcast {ty} {vector} to {ty}")))
    }

    fn memory_operation(&mut self, inst: Value, operands: &str) -> Result<Option<String>, fmt::Error> {
        use Opcode::*;
        let ty = self.func.ty(inst);
        let head = |name: &str, access: Access| {
            let atomic = if access.ordering != Ordering::NotAtomic { " atomic" } else { "" };
            format!("{name}{atomic}{}", volatility(access))
        };
        let tail = |access| synchronisation(access) + &alignment_and_hints(access);
        Ok(Some(match (self.func.op(inst), self.func.args(inst)) {
            (Alloca { bytes, align_log2 }, args) => {
                let count = if args.is_empty() { String::new() } else { format!(", {operands}") };
                format!("alloca [{bytes} x i8]{count}, align {}, addrspace(5)", 1u64 << (align_log2 & 63))
            }
            (Load(access), _) => format!("{} {ty}, {operands}{}", head("load", access), tail(access)),
            (Store(access), &[pointer, value]) => {
                format!("{} {}{}", head("store", access), self.typed_list(&[value, pointer]), tail(access))
            }
            (Atomic(op, access), _) => {
                format!(
                    "atomicrmw{} {} {operands}{}",
                    volatility(access),
                    names::atomic_name(op).unwrap_or_default(),
                    tail(access)
                )
            }
            (CompareSwap(access), _) => {
                let failure = match access.ordering {
                    Ordering::SeqCst => "seq_cst",
                    ordering if ordering.acquires() => "acquire",
                    _ => "monotonic",
                };
                let (volatile, order, rest) =
                    (volatility(access), synchronisation(access), alignment_and_hints(access));
                writeln!(self.printer.text, "  {inst}.pair = cmpxchg{volatile} {operands}{order} {failure}{rest}")?;
                format!("extractvalue {{ {ty}, i1 }} {inst}.pair, 0")
            }
            (Fence(access), _) => {
                let local = if access.has(Access::LOCAL_ONLY) {
                    r#", !mmra !{!"amdgpu-synchronize-as", !"local"}"#
                } else {
                    ""
                };
                format!("fence{}{local}", synchronisation(access))
            }
            _ => return Ok(None),
        }))
    }

    fn intrinsic_call(&mut self, inst: Value, flags: &str) -> String {
        use Opcode::*;
        let (op, ty, args) = (self.func.op(inst), self.func.ty(inst), self.func.args(inst));
        let types: Vec<Type> = args.iter().map(|&arg| self.func.ty(arg)).collect();
        let at = |index: usize| types.get(index).copied().unwrap_or(Type::VOID);
        let generic = names::generic_name(op).unwrap_or("wavecc.invalid");
        let flag = |value: bool| Some((Type::I1, value.to_string()));
        // The name, the types that it is overloaded on, a last operand, and the accesses of the leading pointers.
        let (name, overloads, extra, accesses) = match op {
            Intrinsic(intrinsic) => (intrinsic.name(), overloads(intrinsic, ty, &types), None, vec![]),
            Ctlz | Cttz | Abs => {
                (generic, vec![ty], flag(self.func.values[inst].flags.contains(Flags::ZERO_IS_POISON)), vec![])
            }
            Powi | Ldexp => (generic, vec![ty, at(1)], None, vec![]),
            FpToUiSat | FpToSiSat => (generic, vec![ty, at(0)], None, vec![]),
            IsFpClass(mask) => ("is.fpclass", vec![at(0)], Some((Type::I32, mask.to_string())), vec![]),
            MemCopy { to, from, may_overlap } => {
                let volatile = to.has(Access::VOLATILE) || from.has(Access::VOLATILE);
                (if may_overlap { "memmove" } else { "memcpy" }, types.clone(), flag(volatile), vec![to, from])
            }
            MemSet(access) => ("memset", vec![at(0), at(2)], flag(access.has(Access::VOLATILE)), vec![access]),
            _ => (generic, vec![ty], None, vec![]),
        };
        let name = format!("@llvm.{name}{}", overloads.into_iter().map(type_suffix).collect::<String>());
        let operands = args.iter().enumerate().map(|(index, &arg)| match accesses.get(index) {
            Some(access) => format!("{} align {} {}", at(index), access.align(), self.value(arg)),
            None => self.typed(arg),
        });
        let operands = join(operands.chain(extra.iter().map(|(ty, value)| format!("{ty} {value}"))));
        let result = result_type(&self.result_types(inst));
        let declaration =
            format!("declare {result} {name}({})", join(types.iter().chain(extra.iter().map(|extra| &extra.0))));
        self.printer.intrinsics.insert(name.clone(), declaration);
        format!("call{flags} {result} {name}({operands})")
    }
}

/// Enough types to give each signature a name of its own. LLVM corrects the suffixes that it would write otherwise.
fn overloads(intrinsic: Intrinsic, result: Type, operands: &[Type]) -> Vec<Type> {
    if !intrinsic.is_overloaded() {
        return Vec::new();
    }
    let mut types = vec![result];
    if intrinsic.name().starts_with("wavecc.") || result == Type::VOID {
        types.extend(operands);
    } else {
        types.extend(operands.first().filter(|&&first| first != result));
    }
    types
}
