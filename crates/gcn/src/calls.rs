//! What calls need before and after a function is compiled: one address for the whole wave, and a kernel that has
//! the registers and the stack of everything it may call.

use crate::allocate::Budget;
use crate::mir::Frame;
use crate::{CompiledFunction, Resources};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavecc_ir::{
    Block, Edge, Flags, FuncId, Function, IntCC, Intrinsic, Module, Opcode, Symbol, Terminator, Type, Value, Visibility,
};
use wavecc_isa::Target;

/// Code object version 4 cannot say that the stack is unbounded, so it asks for as much as LLVM does.
const ASSUMED_STACK_BYTES: u32 = 16 << 10;

/// Whether another object may define the symbol, so that its address has to come from the global offset table.
pub fn is_reached_through_got(module: &Module, symbol: Symbol) -> bool {
    let (is_defined, visibility) = match symbol {
        Symbol::Function(id) => (!module.functions[id].is_declaration(), module.functions[id].visibility),
        Symbol::Global(id) => (module.globals[id].is_defined, module.globals[id].visibility),
    };
    !is_defined && visibility == Visibility::Default
}

/// The `Result` instructions of a call, which follow it in its block, in order.
pub(crate) fn results_of(func: &Function, block: Block, call: Value) -> SmallVec<[Value; 4]> {
    let insts = func.blocks[block].insts.iter().copied().skip_while(|&value| value != call).skip(1);
    let before_next_call = insts.take_while(|&value| !matches!(func.op(value), Opcode::Call(_) | Opcode::CallIndirect));
    before_next_call
        .filter(|&value| matches!(func.op(value), Opcode::Result(_)) && func.args(value)[0] == call)
        .collect()
}

/// Gives every indirect call a uniform address, and returns the callees.
pub(crate) fn prepare(func: &mut Function) -> Vec<Option<FuncId>> {
    let mut callees = Vec::new();
    for block in func.blocks.keys() {
        // Backwards, since a loop takes the rest of the block with it.
        for index in (0..func.blocks[block].insts.len()).rev() {
            let call = func.blocks[block].insts[index];
            match func.op(call) {
                Opcode::Call(callee) => callees.push(Some(callee)),
                Opcode::CallIndirect => match func.op(func.args(call)[0]) {
                    Opcode::Address(Symbol::Function(callee)) => callees.push(Some(callee)),
                    _ => {
                        callees.push(None);
                        call_each_address(func, block, index);
                    }
                },
                _ => {}
            }
        }
    }
    callees.sort_unstable();
    callees.dedup();
    callees
}

/// Puts a call in a loop. Each round, the lanes that agree with the first one make the call and leave.
fn call_each_address(func: &mut Function, block: Block, index: usize) {
    let call = func.blocks[block].insts[index];
    let (results, pointer, span) = (results_of(func, block, call), func.args(call)[0], func.span_of(call));
    let [header, calling, latch, after] = std::array::from_fn(|_| func.add_block());
    let mut rest: Vec<Value> = func.blocks[block].insts.drain(index..).skip(1).collect();
    rest.retain(|value| !results.contains(value));
    func.blocks[after].insts.extend(rest);
    func.blocks[after].terminator =
        std::mem::replace(&mut func.blocks[block].terminator, Terminator::Jump(Edge::new(header, &[])));

    let address = func.create(Opcode::Bitcast, Type::I64, Flags::NONE, &[pointer], span);
    let first = func.create(Opcode::Intrinsic(Intrinsic::ReadFirstLane), Type::I64, Flags::NONE, &[address], span);
    let agrees = func.create(Opcode::ICmp(IntCC::Eq), Type::I1, Flags::NONE, &[first, address], span);
    let callee = func.create(Opcode::Bitcast, func.ty(pointer), Flags::NONE, &[first], span);
    func.blocks[header].insts.extend([address, first, agrees, callee]);
    func.args_mut(call)[0] = callee;
    func.blocks[calling].insts.push(call);

    // The old results become parameters of the latch, so their uses need no change.
    let (mut returned, mut undefined) = (Vec::new(), Vec::new());
    for result in results {
        let (op, ty) = (func.op(result), func.ty(result));
        returned.push(func.create(op, ty, Flags::NONE, &[call], span));
        undefined.push(func.undef(ty));
        func.redefine(result, Opcode::Param, ty, Flags::NONE, &[]);
        func.blocks[latch].params.push(result);
    }
    func.blocks[calling].insts.extend_from_slice(&returned);
    func.blocks[header].terminator =
        Terminator::Branch(agrees, [Edge::new(calling, &[]), Edge::new(latch, &undefined)]);
    func.blocks[calling].terminator = Terminator::Jump(Edge::new(latch, &returned));
    func.blocks[latch].terminator = Terminator::Branch(agrees, [Edge::new(after, &[]), Edge::new(header, &[])]);
}

fn add_registers(total: &mut Resources, other: &Resources) {
    total.sgprs = total.sgprs.max(other.sgprs);
    total.vgprs = total.vgprs.max(other.vgprs);
    total.agprs = total.agprs.max(other.agprs);
    total.uses_vcc |= other.uses_vcc;
    total.has_dynamic_stack |= other.has_dynamic_stack;
}

/// Raises each kernel's resources to cover what it calls.
///
/// The stack is that of the deepest chain of direct calls; recursion and unknown callees make it dynamic. An indirect
/// call may reach any function of the module. A function from elsewhere may use every register that the kernel could.
pub fn add_callee_resources(functions: &mut [(FuncId, CompiledFunction)], module: &Module, target: &Target) {
    let needs_totals = |compiled: &CompiledFunction| {
        compiled.inputs.is_some() && (!compiled.callees.is_empty() || compiled.resources.has_dynamic_stack)
    };
    let mut indices = SecondaryMap::new();
    functions.iter().enumerate().for_each(|(index, &(id, _))| indices[id] = Some(index));
    for kernel in (0..functions.len()).filter(|&index| needs_totals(&functions[index].1)).collect::<Vec<_>>() {
        let mut reach = Reach::from(kernel, functions, &indices);
        if reach.is_indirect {
            for (_, other) in functions.iter().filter(|(_, other)| other.inputs.is_none()) {
                add_registers(&mut reach.total, &other.resources);
                reach.total.scratch_bytes = reach
                    .total
                    .scratch_bytes
                    .max(functions[kernel].1.resources.scratch_bytes + other.resources.scratch_bytes);
                reach.is_external |= other.callees.iter().flatten().any(|&callee| indices[callee].is_none());
            }
            reach.is_external |= functions.iter().all(|(_, other)| other.inputs.is_some());
        }
        if reach.is_external {
            let attributes = &module.functions[functions[kernel].0].attributes;
            let frame = Frame { is_kernel: true, makes_calls: true, ..Frame::for_attributes(attributes) };
            let budget = Budget::new(&frame, target);
            let (sgprs, vgprs) = (budget.sgpr_step(u32::MAX), budget.vgpr_step(u32::MAX));
            let agprs = budget.agpr_count();
            add_registers(&mut reach.total, &Resources { sgprs, vgprs, agprs, uses_vcc: true, ..Resources::default() });
        }
        reach.total.has_dynamic_stack |= reach.is_indirect || reach.is_external;
        if reach.total.has_dynamic_stack && module.code_object_version == Some(4) {
            reach.total.scratch_bytes += ASSUMED_STACK_BYTES;
        }
        functions[kernel].1.resources = reach.total;
    }
}

/// What a kernel and the functions that it calls directly need together.
struct Reach {
    total: Resources,
    is_indirect: bool,
    is_external: bool,
}

impl Reach {
    fn from(
        kernel: usize,
        functions: &[(FuncId, CompiledFunction)],
        indices: &SecondaryMap<FuncId, Option<usize>>,
    ) -> Reach {
        let mut reach = Reach { total: functions[kernel].1.resources, is_indirect: false, is_external: false };
        // By function: whether the walk has come to it, and once it has left, the stack from there down.
        let (mut is_seen, mut depths) = (vec![false; functions.len()], vec![None; functions.len()]);
        let mut path = vec![(kernel, 0, 0u32)];
        while let Some(&mut (function, ref mut next, ref mut deepest)) = path.last_mut() {
            let compiled = &functions[function].1;
            match compiled.callees.get(*next).map(|callee| callee.map(|id| indices[id])) {
                None => {
                    add_registers(&mut reach.total, &compiled.resources);
                    depths[function] = Some(deepest.saturating_add(compiled.resources.scratch_bytes));
                    path.pop();
                    continue;
                }
                Some(Some(Some(callee))) if !std::mem::replace(&mut is_seen[callee], true) => {
                    path.push((callee, 0, 0));
                    continue;
                }
                Some(Some(Some(callee))) => {
                    reach.total.has_dynamic_stack |= depths[callee].is_none();
                    *deepest = depths[callee].unwrap_or(0).max(*deepest);
                }
                Some(Some(None)) => reach.is_external = true,
                Some(None) => reach.is_indirect = true,
            }
            *next += 1;
        }
        reach.total.scratch_bytes = depths[kernel].unwrap_or(0);
        reach
    }
}
