//! Builds functions from Rust, for programs that have no LLVM IR text.
//!
//! Result types follow from the operands. No method fails: a mistake is reported by [`verify`](crate::verify), which
//! the compiler runs on every module it is given.

use crate::{
    Access, AddressSpace, AtomicOp, Attributes, Block, CallingConvention, Dim, Edge, Flags, FloatCC, FuncId, Function,
    Global, IntCC, Intrinsic, Linkage, Module, Opcode, Ordering, Param, Scope, Span, Symbol, Terminator, Type, Value,
    ValueList, Visibility,
};

/// Appends to one function of a module.
///
/// ```
/// use wavecc_ir::{Dim, Module, Type};
///
/// let mut module = Module::new();
/// let (mut b, [out]) = module.kernel("iota", [Type::GLOBAL_PTR]);
/// let id = b.workitem_id(Dim::X);
/// let slot = b.element_ptr(Type::I32, out, id);
/// b.store(slot, id);
/// b.ret();
/// assert_eq!(wavecc_ir::verify(&module), Ok(()));
/// ```
pub struct FunctionBuilder<'m> {
    module: &'m mut Module,
    id: FuncId,
    block: Block,
    float_flags: Flags,
}

impl Module {
    pub fn new() -> Module {
        Module::default()
    }

    /// Starts a kernel, and gives its parameters.
    pub fn kernel<const N: usize>(&mut self, name: &str, params: [Type; N]) -> (FunctionBuilder<'_>, [Value; N]) {
        let builder = self.define(name, CallingConvention::Kernel, &params, &[]);
        let params = std::array::from_fn(|index| builder.params()[index]);
        (builder, params)
    }

    /// Starts a function that only this module can call, and gives its parameters.
    pub fn function<const N: usize>(
        &mut self,
        name: &str,
        params: [Type; N],
        results: &[Type],
    ) -> (FunctionBuilder<'_>, [Value; N]) {
        let mut builder = self.define(name, CallingConvention::Function, &params, results);
        builder.func().linkage = Linkage::Internal;
        let params = std::array::from_fn(|index| builder.params()[index]);
        (builder, params)
    }

    /// Starts a kernel or an external function whose number of parameters is known only at run time.
    pub fn define(
        &mut self,
        name: &str,
        convention: CallingConvention,
        params: &[Type],
        results: &[Type],
    ) -> FunctionBuilder<'_> {
        let describe = |types: &[Type]| types.iter().map(|&ty| Param { ty, ..Param::default() }).collect();
        let mut func = Function::new(name, convention);
        (func.params, func.results) = (describe(params), describe(results));
        let block = func.add_block();
        for &ty in params {
            func.add_param(block, ty);
        }
        let id = self.functions.push(func);
        FunctionBuilder { module: self, id, block, float_flags: Flags::NONE }
    }
}

/// Methods whose result has the type of their first operand.
macro_rules! operations {
    ($($method:ident($first:ident $(, $rest:ident)*) $op:ident,)*) => {$(
        #[doc = concat!("[`Opcode::", stringify!($op), "`].")]
        pub fn $method(&mut self, $first: Value $(, $rest: Value)*) -> Value {
            self.inst(Opcode::$op, self.type_of($first), &[$first $(, $rest)*])
        }
    )*};
}

macro_rules! conversions {
    ($($method:ident $op:ident,)*) => {$(
        #[doc = concat!("[`Opcode::", stringify!($op), "`].")]
        pub fn $method(&mut self, value: Value, to: Type) -> Value {
            self.inst(Opcode::$op, to, &[value])
        }
    )*};
}

/// The function itself.
impl FunctionBuilder<'_> {
    /// What [`call`](Self::call) needs to call this function.
    pub fn id(&self) -> FuncId {
        self.id
    }

    pub fn func(&mut self) -> &mut Function {
        &mut self.module.functions[self.id]
    }

    pub fn attributes(&mut self) -> &mut Attributes {
        &mut self.func().attributes
    }

    pub fn params(&self) -> &[Value] {
        &self.module.functions[self.id].blocks[Function::ENTRY].params
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.module.functions[self.id].values.get(value).map_or(Type::VOID, |inst| inst.ty)
    }

    /// Gives later floating-point instructions these flags, such as [`Flags::CONTRACT`].
    pub fn set_float_flags(&mut self, flags: Flags) {
        self.float_flags = flags;
    }

    /// Any instruction, for those with no method of their own.
    pub fn inst(&mut self, op: Opcode, ty: Type, args: &[Value]) -> Value {
        let is_float = ty.is_float() || matches!(op, Opcode::FCmp(_));
        self.inst_with_flags(op, ty, if is_float { self.float_flags } else { Flags::NONE }, args)
    }

    pub fn inst_with_flags(&mut self, op: Opcode, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let block = self.block;
        crate::Builder::new(self.func(), block).inst(op, ty, flags, args)
    }
}

/// Constants and arithmetic.
impl FunctionBuilder<'_> {
    /// An integer of any width, in every lane of a vector type.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        let is_wide = ty.element_bits() > 64;
        let mut scalar = self.func().constant(if is_wide { Type::I64 } else { ty.element() }, value as u64);
        if is_wide {
            scalar = self.sext(scalar, ty.element());
        }
        if ty.is_vector() { self.splat(scalar, ty.lanes()) } else { scalar }
    }

    pub fn i32(&mut self, value: i32) -> Value {
        self.int(Type::I32, value.into())
    }

    pub fn f32(&mut self, value: f32) -> Value {
        self.func().constant(Type::F32, value.to_bits().into())
    }

    pub fn f64(&mut self, value: f64) -> Value {
        self.func().constant(Type::F64, value.to_bits())
    }

    operations! {
        add(a, b) Add, sub(a, b) Sub, mul(a, b) Mul, udiv(a, b) UDiv, sdiv(a, b) SDiv, urem(a, b) URem, srem(a, b) SRem,
        and(a, b) And, or(a, b) Or, xor(a, b) Xor, shl(value, amount) Shl, lshr(value, amount) LShr,
        ashr(value, amount) AShr,
        umin(a, b) UMin, umax(a, b) UMax, smin(a, b) SMin, smax(a, b) SMax, abs(value) Abs,
        ctlz(value) Ctlz, cttz(value) Cttz, ctpop(value) Ctpop,
        fadd(a, b) FAdd, fsub(a, b) FSub, fmul(a, b) FMul, fdiv(a, b) FDiv, fneg(value) FNeg, fabs(value) FAbs,
        fma(a, b, addend) Fma, fmuladd(a, b, addend) FMulAdd, fmin(a, b) FMin, fmax(a, b) FMax,
        floor(value) Floor, ceil(value) Ceil, sqrt(value) Sqrt, exp(value) Exp, exp2(value) Exp2, log(value) Log,
        log2(value) Log2, sin(value) Sin, cos(value) Cos, insert_lane(vector, element, index) InsertLane,
    }

    conversions! {
        trunc Trunc, zext ZExt, sext SExt, fptrunc FpTrunc, fpext FpExt, fptoui FpToUi, fptosi FpToSi, uitofp UiToFp,
        sitofp SiToFp, bitcast Bitcast, addrspacecast AddrSpaceCast,
    }

    pub fn icmp(&mut self, condition: IntCC, a: Value, b: Value) -> Value {
        self.inst(Opcode::ICmp(condition), self.type_of(a).with_element(Type::I1), &[a, b])
    }

    pub fn fcmp(&mut self, condition: FloatCC, a: Value, b: Value) -> Value {
        self.inst(Opcode::FCmp(condition), self.type_of(a).with_element(Type::I1), &[a, b])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Opcode::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let element = lanes.first().map_or(Type::VOID, |&lane| self.type_of(lane));
        self.inst(Opcode::BuildVector, element.vector(lanes.len() as u32), lanes)
    }

    pub fn splat(&mut self, element: Value, lanes: u32) -> Value {
        self.vector(&vec![element; lanes as usize])
    }

    pub fn extract_lane(&mut self, vector: Value, index: Value) -> Value {
        self.inst(Opcode::ExtractLane, self.type_of(vector).element(), &[vector, index])
    }
}

/// The place in the grid. Each is an `i32`.
impl FunctionBuilder<'_> {
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        self.inst(Opcode::Intrinsic(intrinsic), ty, args)
    }

    pub fn workitem_id(&mut self, dim: Dim) -> Value {
        use Intrinsic::*;
        self.intrinsic([WorkitemIdX, WorkitemIdY, WorkitemIdZ][dim as usize], Type::I32, &[])
    }

    pub fn workgroup_id(&mut self, dim: Dim) -> Value {
        use Intrinsic::*;
        self.intrinsic([WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ][dim as usize], Type::I32, &[])
    }

    /// The size of a full work-group.
    pub fn workgroup_size(&mut self, dim: Dim) -> Value {
        let size = self.dispatch_field(Type::I16, 2 + dim as i32);
        self.zext(size, Type::I32)
    }

    /// Work-items in all.
    pub fn grid_size(&mut self, dim: Dim) -> Value {
        self.dispatch_field(Type::I32, 3 + dim as i32)
    }

    /// The work-item's index within the whole grid.
    pub fn global_id(&mut self, dim: Dim) -> Value {
        let (group, size, item) = (self.workgroup_id(dim), self.workgroup_size(dim), self.workitem_id(dim));
        let first = self.mul(group, size);
        self.add(first, item)
    }

    /// A field of the HSA dispatch packet, seen as an array of this type.
    fn dispatch_field(&mut self, ty: Type, index: i32) -> Value {
        let (packet, index) = (self.intrinsic(Intrinsic::DispatchPtr, Type::CONSTANT_PTR, &[]), self.i32(index));
        let field = self.element_ptr(ty, packet, index);
        self.inst(Opcode::Load(Access { hints: Access::INVARIANT, ..Access::aligned(ty.align()) }), ty, &[field])
    }
}

/// Memory. Accesses assume the natural alignment of their type.
impl FunctionBuilder<'_> {
    /// The address of `array[index]`. The index is signed, and the element must lie within the allocation.
    pub fn element_ptr(&mut self, element: Type, array: Value, mut index: Value) -> Value {
        let ty = self.type_of(array);
        let offset_type = ty.address_space().map_or(Type::I64, AddressSpace::index_type);
        if self.type_of(index) != offset_type {
            let op = if self.type_of(index).bits() < offset_type.bits() { Opcode::SExt } else { Opcode::Trunc };
            index = self.inst(op, offset_type, &[index]);
        }
        let stride = self.int(offset_type, element.stride().into());
        let offset = self.inst_with_flags(Opcode::Mul, offset_type, Flags::NSW, &[index, stride]);
        self.inst_with_flags(Opcode::PtrAdd, ty, Flags::NSW, &[array, offset])
    }

    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.inst(Opcode::Load(Access::aligned(ty.align())), ty, &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.inst(Opcode::Store(Access::aligned(self.type_of(value).align())), Type::VOID, &[pointer, value]);
    }

    /// An array that the work-items of a work-group share, in LDS. It starts undefined.
    pub fn local_array(&mut self, name: &str, element: Type, count: u32) -> Value {
        self.variable(name, AddressSpace::LOCAL, u64::from(element.stride()) * u64::from(count), element.align(), &[])
    }

    /// Read-only data in the code object, aligned to 16 bytes.
    pub fn constant_array(&mut self, name: &str, data: &[u8]) -> Value {
        self.variable(name, AddressSpace::CONSTANT, data.len() as u64, 16, data)
    }

    fn variable(&mut self, name: &str, space: AddressSpace, bytes: u64, align: u32, data: &[u8]) -> Value {
        let id = self.module.globals.push(Global {
            name: format!("{}.{name}", self.module.functions[self.id].name),
            span: Span::NONE,
            linkage: Linkage::Internal,
            visibility: Visibility::Default,
            space,
            is_constant: space == AddressSpace::CONSTANT,
            is_defined: true,
            bytes,
            align,
            data: data.to_vec(),
            references: Vec::new(),
        });
        self.func().address(Type::ptr(space), Symbol::Global(id))
    }

    /// An array that each work-item has to itself. It starts undefined.
    pub fn private_array(&mut self, element: Type, count: u32) -> Value {
        let op =
            Opcode::Alloca { bytes: element.stride().saturating_mul(count), align_log2: element.align().ilog2() as u8 };
        crate::Builder::new(self.func(), Function::ENTRY).inst(op, Type::PRIVATE_PTR, Flags::NONE, &[])
    }

    /// Waits for the whole work-group, and makes its earlier stores visible within it.
    pub fn barrier(&mut self) {
        self.fence(Ordering::Release, Scope::Workgroup);
        self.intrinsic(Intrinsic::Barrier, Type::VOID, &[]);
        self.fence(Ordering::Acquire, Scope::Workgroup);
    }

    pub fn fence(&mut self, ordering: Ordering, scope: Scope) {
        self.inst(Opcode::Fence(Access { ordering, scope, ..Access::default() }), Type::VOID, &[]);
    }

    /// A relaxed atomic at agent scope, like OpenCL's `atomic_add` and its kin. Gives the old value.
    pub fn atomic(&mut self, op: AtomicOp, pointer: Value, value: Value) -> Value {
        self.ordered_atomic(op, pointer, value, Ordering::Monotonic, Scope::Agent)
    }

    pub fn ordered_atomic(
        &mut self,
        op: AtomicOp,
        pointer: Value,
        value: Value,
        ordering: Ordering,
        scope: Scope,
    ) -> Value {
        let ty = self.type_of(value);
        self.inst(Opcode::Atomic(op, Access { ordering, scope, ..Access::aligned(ty.align()) }), ty, &[pointer, value])
    }

    /// OpenCL's `atomic_cmpxchg`: relaxed, at agent scope. Gives the old value.
    pub fn compare_swap(&mut self, pointer: Value, expected: Value, new: Value) -> Value {
        let ty = self.type_of(new);
        let access = Access { ordering: Ordering::Monotonic, scope: Scope::Agent, ..Access::aligned(ty.align()) };
        self.inst(Opcode::CompareSwap(access), ty, &[pointer, expected, new])
    }
}

/// Control flow. After a jump, branch or return, instructions go nowhere until [`switch_to`](Self::switch_to).
impl FunctionBuilder<'_> {
    /// A new block, and its parameters.
    pub fn block<const N: usize>(&mut self, params: [Type; N]) -> (Block, [Value; N]) {
        let func = self.func();
        let block = func.add_block();
        (block, params.map(|ty| func.add_param(block, ty)))
    }

    /// Appends to this block from now on. It must be a block of this function.
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    fn terminate(&mut self, terminator: Terminator) {
        let block = self.block;
        self.func().blocks[block].terminator = terminator;
        self.block = self.func().add_block();
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(target, args)));
    }

    /// Goes to one of two blocks that have no parameters.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(Terminator::Branch(condition, [Edge::new(if_true, &[]), Edge::new(if_false, &[])]));
    }

    pub fn ret(&mut self) {
        self.ret_values(&[]);
    }

    pub fn ret_values(&mut self, values: &[Value]) {
        self.terminate(Terminator::Return(ValueList::from_slice(values)));
    }

    /// Gives the callee's results.
    pub fn call(&mut self, callee: FuncId, args: &[Value]) -> Vec<Value> {
        let results = self.module.functions.get(callee).map_or(Vec::new(), |callee| callee.results.clone());
        let call = self.inst(Opcode::Call(callee), Type::VOID, args);
        results.iter().zip(0..).map(|(result, index)| self.inst(Opcode::Result(index), result.ty, &[call])).collect()
    }

    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let arm = |b: &mut Self| {
            then(b);
            []
        };
        self.if_else(condition, arm, |_| []);
    }

    /// Gives the values of the arm that ran.
    pub fn if_else<const N: usize>(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self) -> [Value; N],
        if_false: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let ((true_block, []), (false_block, [])) = (self.block([]), self.block([]));
        self.branch(condition, true_block, false_block);
        self.switch_to(true_block);
        let values = if_true(self);
        let (join, results) = self.block(values.map(|value| self.type_of(value)));
        self.jump(join, &values);
        self.switch_to(false_block);
        let values = if_false(self);
        self.jump(join, &values);
        self.switch_to(join);
        results
    }

    /// Repeats `body`, which gives the next state, while `condition` holds of the state. Gives the last state.
    pub fn while_loop<const N: usize>(
        &mut self,
        initial: [Value; N],
        condition: impl FnOnce(&mut Self, [Value; N]) -> Value,
        body: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let (header, state) = self.block(initial.map(|value| self.type_of(value)));
        self.jump(header, &initial);
        self.switch_to(header);
        let goes_on = condition(self, state);
        self.finish_loop(header, goes_on, |b| body(b, state).to_vec());
        state
    }

    /// `for index in start..end`, signed, with a state as in [`while_loop`](Self::while_loop).
    pub fn for_range<const N: usize>(
        &mut self,
        start: Value,
        end: Value,
        initial: [Value; N],
        body: impl FnOnce(&mut Self, Value, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let ty = self.type_of(start);
        let (header, state) = self.block(initial.map(|value| self.type_of(value)));
        let index = self.func().add_param(header, ty);
        self.jump(header, &[&initial[..], &[start]].concat());
        self.switch_to(header);
        let goes_on = self.icmp(IntCC::Slt, index, end);
        self.finish_loop(header, goes_on, |b| {
            let (next, one) = (body(b, index, state), b.int(ty, 1));
            [&next[..], &[b.inst_with_flags(Opcode::Add, ty, Flags::NSW, &[index, one])]].concat()
        });
        state
    }

    fn finish_loop(&mut self, header: Block, goes_on: Value, body: impl FnOnce(&mut Self) -> Vec<Value>) {
        let ((inside, []), (after, [])) = (self.block([]), self.block([]));
        self.branch(goes_on, inside, after);
        self.switch_to(inside);
        let next = body(self);
        self.jump(header, &next);
        self.switch_to(after);
    }
}
