//! Builds functions from Rust, for programs that have no LLVM IR.

mod arithmetic;
mod control;
mod grid;
mod memory;
mod types;

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher, RandomState};

use wavecc_driver::ir::{self, CallingConvention, Flags, FuncId, Linkage, Opcode, Param};

pub use self::control::{Block, Variable};
pub use self::types::{AtomicOp, Dim, FloatCC, IntCC, Ordering, Scope, Type};
use crate::{Error, Module};

/// A parameter, a constant or the result of an instruction. It belongs to one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    function: Stamp,
    inner: ir::Value,
}

/// Tells one built function from another. An index cannot, since every module's start at zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp(u32);

impl Stamp {
    fn new() -> Self {
        Self(RandomState::new().hash_one(()) as u32)
    }
}

/// It is random, so it must not decide the order of a caller's map.
impl Hash for Stamp {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// A function of a module, for [`FunctionBuilder::call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    id: FuncId,
    /// With this, another module's function of the same index is not called in its place.
    name_hash: u64,
    result_count: usize,
}

impl Function {
    fn new(id: FuncId, function: &ir::Function) -> Self {
        let name_hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&function.name);
        Self { id, name_hash, result_count: function.results.len() }
    }
}

/// Appends to one function of a module. [`Module::kernel`] and [`Module::function`] make one.
///
/// Operations mean what their LLVM namesakes mean, on scalars or lane by lane, and result types follow from the
/// operands. No method fails: a mistake, such as adding an integer to a float or leaving out [`ret`](Self::ret), is
/// reported when the module is compiled.
///
/// ```
/// use wavecc::{Compiler, Dim, Module, Type};
///
/// let mut module = Module::new();
/// let (mut b, [rows, sums, width]) = module.kernel("row_sums", [Type::GLOBAL_PTR, Type::GLOBAL_PTR, Type::I32]);
/// let row = b.global_id(Dim::X);
/// let (start, zero) = (b.mul(row, width), b.f32(0.0));
/// let end = b.add(start, width);
/// let [sum] = b.for_range(start, end, [zero], |b, index, [sum]| {
///     let element = b.element_ptr(Type::F32, rows, index);
///     let value = b.load(Type::F32, element);
///     [b.fadd(sum, value)]
/// });
/// let slot = b.element_ptr(Type::F32, sums, row);
/// b.store(slot, sum);
/// b.ret();
/// Compiler::new(&"gfx942".parse()?).compile(module)?;
/// # Ok::<(), wavecc::Error>(())
/// ```
pub struct FunctionBuilder<'m> {
    module: &'m mut ir::Module,
    draft: &'m mut Draft,
    mistake: &'m mut Option<Error>,
    block: ir::Block,
    float_flags: Flags,
    span: ir::Span,
}

/// What the builder knows of a function and the IR does not.
#[derive(Clone)]
pub(crate) struct Draft {
    id: FuncId,
    stamp: Stamp,
    /// For each block, whether it has been given its jump, branch or return.
    is_finished: Vec<bool>,
}

fn describe(types: &[Type]) -> Vec<Param> {
    types.iter().map(|ty| Param { ty: ty.0, ..Param::default() }).collect()
}

/// Building.
impl Module {
    /// Starts a kernel, and gives its parameters.
    pub fn kernel<const N: usize>(&mut self, name: &str, params: [Type; N]) -> (FunctionBuilder<'_>, [Value; N]) {
        let (builder, params) = self.kernel_with_params(name, &params);
        (builder, std::array::from_fn(|index| params[index]))
    }

    /// Like [`kernel`](Self::kernel), for a number of parameters that is known only at run time.
    pub fn kernel_with_params(&mut self, name: &str, params: &[Type]) -> (FunctionBuilder<'_>, Vec<Value>) {
        self.define(ir::Function::new(name, CallingConvention::Kernel), params, &[])
    }

    /// Starts a function that only this module can call, and gives its parameters.
    /// [`FunctionBuilder::id`] gives what a call needs.
    pub fn function(&mut self, name: &str, params: &[Type], results: &[Type]) -> (FunctionBuilder<'_>, Vec<Value>) {
        let mut function = ir::Function::new(name, CallingConvention::Function);
        function.linkage = Linkage::Internal;
        self.define(function, params, results)
    }

    /// A function that was parsed or built already, or that [`function`](Self::function) or [`link`](Self::link) will
    /// define. The types must be those of the definition.
    pub fn declare(&mut self, name: &str, params: &[Type], results: &[Type]) -> Function {
        let existing = self.inner.functions.iter().find(|(_, function)| function.name == name);
        if let Some((id, function)) = existing {
            if !has_signature(function, params, results) {
                self.mistake.get_or_insert_with(|| Error::new(format!("`@{name}` already has another type")));
            }
            return Function { result_count: results.len(), ..Function::new(id, function) };
        }
        let mut function = ir::Function::new(name, CallingConvention::Function);
        (function.params, function.results) = (describe(params), describe(results));
        let id = self.inner.functions.push(function);
        Function::new(id, &self.inner.functions[id])
    }

    fn define(
        &mut self,
        mut function: ir::Function,
        params: &[Type],
        results: &[Type],
    ) -> (FunctionBuilder<'_>, Vec<Value>) {
        if function.name.is_empty() || function.name.contains('\0') || function.name.starts_with("llvm.") {
            self.mistake.get_or_insert_with(|| Error::new(format!("{:?} cannot name a function", function.name)));
        }
        (function.params, function.results) = (describe(params), describe(results));
        let block = function.add_block();
        let values: Vec<_> = params.iter().map(|ty| function.add_param(block, ty.0)).collect();
        let module: &mut ir::Module = &mut self.inner;
        // Any other namesake is left for the verifier to report.
        let declares = |other: &ir::Function| {
            other.is_declaration() && other.name == function.name && has_signature(other, params, results)
        };
        let declared = module.functions.iter().find(|(_, other)| !function.is_kernel() && declares(other));
        let id = declared.map(|(id, _)| id).unwrap_or_else(|| module.functions.push(ir::Function::default()));
        module.functions[id] = function;
        let stamp = Stamp::new();
        let draft = self.drafts.push_mut(Draft { id, stamp, is_finished: vec![false] });
        let (mistake, float_flags, span) = (&mut self.mistake, Flags::NONE, ir::Span::NONE);
        let builder = FunctionBuilder { module, draft, mistake, block, float_flags, span };
        (builder, values.into_iter().map(|inner| Value { function: stamp, inner }).collect())
    }
}

fn has_signature(function: &ir::Function, params: &[Type], results: &[Type]) -> bool {
    let same = |described: &[Param], types: &[Type]| described.iter().map(|it| Type(it.ty)).eq(types.iter().copied());
    !function.is_kernel() && same(&function.params, params) && same(&function.results, results)
}

/// The function itself.
impl FunctionBuilder<'_> {
    /// What [`call`](Self::call) needs to call this function.
    pub fn id(&self) -> Function {
        Function::new(self.draft.id, &self.module.functions[self.draft.id])
    }

    /// The type of one of this function's values.
    pub fn type_of(&self, value: Value) -> Type {
        let inst = self.module.functions[self.draft.id].values.get(value.inner);
        inst.filter(|_| value.function == self.draft.stamp).map_or(Type::VOID, |inst| Type(inst.ty))
    }

    /// Promises that the kernel is launched only with work-groups of this size.
    /// Otherwise the compiler allows for 1,024 work-items, which leaves each fewer registers.
    pub fn set_workgroup_size(&mut self, size: [u32; 3]) {
        self.set_max_workgroup_size(size.iter().fold(1, |product, &extent| extent.saturating_mul(product)));
        self.func().attributes.required_workgroup_size = Some(size);
    }

    /// Promises that the kernel's work-groups have no more work-items than this.
    pub fn set_max_workgroup_size(&mut self, items: u32) {
        if !(1..=1024).contains(&items) {
            self.complain(format!("a work-group has 1 to 1024 work-items, not {items}"));
        }
        let attributes = &mut self.func().attributes;
        (attributes.flat_workgroup_size, attributes.required_workgroup_size) = (Some((1, items)), None);
    }

    /// Names a parameter in the code object's metadata. No two may have the same name.
    pub fn set_param_name(&mut self, param: Value, name: &str) {
        self.change_param(param, |param| param.name = None);
        if name.contains('\0') || self.func().params.iter().any(|other| other.name.as_deref() == Some(name)) {
            self.complain(format!("{name:?} is taken, or cannot name a parameter"));
        }
        self.change_param(param, |param| param.name = (!name.is_empty()).then(|| name.into()));
    }

    /// Promises that no other pointer reaches what is written through this parameter, or writes what is read through
    /// it: C's `restrict`.
    pub fn set_no_alias(&mut self, param: Value) {
        self.change_param(param, |param| param.no_alias = true);
    }

    /// Gives later floating-point instructions LLVM's `fast` flag, or takes it away. It is off at first.
    pub fn set_fast_math(&mut self, on: bool) {
        self.float_flags = if on { Flags::FAST } else { Flags::NONE };
    }

    /// Says where later instructions come from, for debug information and for errors. Lines and columns count from 1.
    pub fn set_location(&mut self, file: &str, line: u32, column: u32) {
        self.span = self.module.source_map.locate(&mut self.module.functions[self.draft.id], file, line, column);
    }

    fn change_param(&mut self, param: Value, change: impl FnOnce(&mut Param)) {
        let param = self.operand(param);
        match self.func().blocks[ir::Function::ENTRY].params.iter().position(|&other| other == param) {
            Some(index) => change(&mut self.func().params[index]),
            None => self.complain("a value that is no parameter is described as one"),
        }
    }

    fn func(&mut self) -> &mut ir::Function {
        &mut self.module.functions[self.draft.id]
    }

    /// Only the first mistake is kept, since it may cause the others.
    #[cold]
    fn complain(&mut self, message: impl fmt::Display) {
        let name = &self.module.functions[self.draft.id].name;
        let diagnostic = ir::Diagnostic::error(self.span, message.to_string()).note(format!("in `@{name}`"));
        self.mistake.get_or_insert(Error::in_source(self.module.source_map.place(diagnostic), &[]));
    }

    fn wrap(&self, inner: ir::Value) -> Value {
        Value { function: self.draft.stamp, inner }
    }

    fn operand(&mut self, value: Value) -> ir::Value {
        if value.function == self.draft.stamp && self.func().values.is_valid(value.inner) {
            return value.inner;
        }
        self.complain("a value of another function is used");
        self.func().undef(ir::Type::I32)
    }

    fn operands(&mut self, values: &[Value]) -> ir::ValueList {
        if values.len() > usize::from(u16::MAX) {
            self.complain(format!("{} operands are too many", values.len()));
        }
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn inst(&mut self, op: Opcode, ty: Type, args: &[Value]) -> Value {
        let is_float = ty.is_float() || matches!(op, Opcode::FCmp(_));
        self.inst_with_flags(op, ty, if is_float { self.float_flags } else { Flags::NONE }, args)
    }

    fn inst_with_flags(&mut self, op: Opcode, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let (args, block, span) = (self.operands(args), self.block, self.span);
        let inner = ir::Builder { func: self.func(), block, span }.inst(op, ty.0, flags, &args);
        self.wrap(inner)
    }
}

impl fmt::Debug for FunctionBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.module.functions[self.draft.id].name;
        f.debug_struct("FunctionBuilder").field("function", name).finish_non_exhaustive()
    }
}
