//! The types that each opcode takes and gives.

use super::{signature, types_of};
use crate::{
    Access, AtomicOp, Constraint, Diagnostic, Direction, Function, Inst, Module, Opcode, Ordering, Scalar, Symbol,
    Type, Value,
};

pub fn check_constant(module: &Module, func: &Function, value: Value) -> Result<(), Diagnostic> {
    let ty = func.ty(value);
    let is_valid = match func.op(value) {
        Opcode::Const(bits) => {
            !ty.is_vector() && (ty.bits() == 64 || (1..64).contains(&ty.bits()) && bits.get() >> ty.bits() == 0)
        }
        Opcode::Address(Symbol::Function(id)) => module.functions.is_valid(id) && ty == Type::FLAT_PTR,
        Opcode::Address(Symbol::Global(id)) => {
            module.globals.get(id).is_some_and(|global| ty == Type::ptr(global.space))
        }
        _ => ty.element() != Type::VOID,
    };
    if is_valid {
        Ok(())
    } else {
        Err(Diagnostic::error(func.span, format!("{:?} cannot have type `{ty}`", func.op(value))))
    }
}

/// Needs the operands to exist.
#[inline]
pub fn check(module: &Module, func: &Function, inst: Value, data: &Inst, args: &[Value]) -> Result<(), Diagnostic> {
    match rule(module, func, inst, data, args) {
        (true, _) => Ok(()),
        (false, rule) => Err(complaint(func, inst, rule)),
    }
}

#[cold]
fn complaint(func: &Function, inst: Value, rule: &str) -> Diagnostic {
    let operands: Vec<_> = types_of(func, func.args(inst)).map(|ty| ty.to_string()).collect();
    let signature = format!("{} ({})", func.ty(inst), operands.join(", "));
    let (message, rule) = match func.op(inst) {
        Opcode::Intrinsic(intrinsic) => {
            (format!("`@llvm.{}` cannot be called as `{signature}`", intrinsic.name()), signature::describe(intrinsic))
        }
        op => {
            let name = format!("{op:?}").to_lowercase();
            let name = name.split(['(', ' ']).next().unwrap_or_default();
            (format!("`{name}` is not valid as `{signature}`"), rule.into())
        }
    };
    Diagnostic::error(func.span_of(inst), message).note(format!("it needs {rule}"))
}

fn is_pointer(ty: Type) -> bool {
    ty.is_ptr() && !ty.is_vector()
}

fn is_integer(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

fn same_shape(a: Type, b: Type) -> bool {
    a.with_element(b) == b
}

/// Whether an instruction obeys its rule, and the rule in words.
#[inline]
fn rule(module: &Module, func: &Function, inst: Value, data: &Inst, args: &[Value]) -> (bool, &'static str) {
    use Opcode::*;
    let ty = data.ty;
    let arg = |index: usize| args.get(index).map_or(Type::VOID, |&arg| func.ty(arg));
    let alike = |count: usize| args.len() == count && args.iter().all(|&arg| func.ty(arg) == ty);
    let compares = || args.len() == 2 && arg(0) == arg(1) && ty == arg(0).with_element(Type::I1);
    match data.op {
        Add | Sub | Mul | UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr
        | UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat => {
            (ty.is_int() && alike(2), "two integers of the result's type")
        }
        FShl | FShr => (ty.is_int() && alike(3), "three integers of the result's type"),
        Abs | Ctlz | Cttz | Ctpop | BitReverse => (ty.is_int() && alike(1), "one integer of the result's type"),
        ByteSwap => (
            ty.is_int() && alike(1) && ty.element_bits().is_multiple_of(16),
            "one integer with an even number of bytes",
        ),
        ICmp(_) => (compares() && !arg(0).is_float(), "two integers or pointers of one type"),
        FAdd | FSub | FMul | FDiv | FRem | CopySign | FMin | FMax | FMinimum | FMaximum | Pow => {
            (ty.is_float() && alike(2), "two floats of the result's type")
        }
        Fma | FMulAdd => (ty.is_float() && alike(3), "three floats of the result's type"),
        FNeg | FAbs | Floor | Ceil | FTrunc | RoundEven | Round | Sqrt | Exp | Exp2 | Exp10 | Log | Log2 | Log10
        | Sin | Cos | Canonicalize => (ty.is_float() && alike(1), "one float of the result's type"),
        op @ (Powi | Ldexp) => {
            let exponent_fits = arg(1).is_int() && (same_shape(ty, arg(1)) || op == Powi && !arg(1).is_vector());
            (args.len() == 2 && ty.is_float() && arg(0) == ty && exponent_fits, "a float and an integer")
        }
        FCmp(_) => (compares() && arg(0).is_float(), "two floats of one type"),
        IsFpClass(_) => (args.len() == 1 && arg(0).is_float() && ty == arg(0).with_element(Type::I1), "one float"),
        Bitcast => (args.len() == 1 && ty.bits() == arg(0).bits(), "two types of one size"),
        op @ (Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | FpToUiSat | FpToSiSat | UiToFp | SiToFp
        | AddrSpaceCast) => {
            let (holds, rule) = conversion_rule(op, arg(0), ty);
            (holds && args.len() == 1 && same_shape(arg(0), ty), rule)
        }
        Select => {
            let condition_fits = arg(0) == Type::I1 || arg(0) == ty.with_element(Type::I1);
            (args.len() == 3 && condition_fits && arg(1) == ty && arg(2) == ty, "an `i1` and two values of one type")
        }
        Freeze | LaneCopy => (alike(1), "one operand of the result's type"),
        BuildVector => {
            let lanes_fit = args.len() == ty.lanes() as usize && args.iter().all(|&arg| func.ty(arg) == ty.element());
            (ty.is_vector() && lanes_fit, "one element for each lane")
        }
        ExtractLane => (
            args.len() == 2 && arg(0).is_vector() && arg(0).element() == ty && is_integer(arg(1)),
            "a vector and an integer",
        ),
        InsertLane => (
            args.len() == 3 && ty.is_vector() && arg(0) == ty && arg(1) == ty.element() && is_integer(arg(2)),
            "a vector, an element for it and an integer",
        ),
        PtrAdd => (
            args.len() == 2
                && arg(0) == ty
                && ty.address_space().is_some_and(|space| arg(1) == ty.with_element(space.index_type())),
            "a pointer and an offset of its index type",
        ),
        Call(callee) => (
            ty == Type::VOID
                && module.functions.get(callee).is_some_and(|callee| {
                    !callee.is_kernel() && types_of(func, args).eq(callee.params.iter().map(|param| param.ty))
                }),
            "a function that is not a kernel, and an operand for each of its parameters",
        ),
        CallIndirect => (ty == Type::VOID && arg(0) == Type::FLAT_PTR, "a flat pointer to the callee"),
        Assembly { id, .. } => {
            let inputs = |it: &crate::Assembly| {
                Constraint::list(&it.constraints).filter(|it| it.direction == Direction::Input).count()
            };
            (
                ty == Type::VOID && module.assemblies.get(id).map(inputs) == Some(args.len()),
                "an operand for each input constraint",
            )
        }
        Result(index) => {
            let exists = args.len() == 1
                && arg(0) == Type::VOID
                && match func.op(args[0]) {
                    Call(callee) => {
                        module.functions[callee].results.get(index as usize).is_some_and(|result| result.ty == ty)
                    }
                    CallIndirect => ty != Type::VOID,
                    Assembly { id, .. } => module.assemblies[id].results.get(index as usize) == Some(&ty),
                    Intrinsic(intrinsic) => signature::has_result(func, args[0], intrinsic, index, ty),
                    _ => false,
                };
            (exists, "a call that has such a result")
        }
        Intrinsic(intrinsic) => (signature::holds(func, inst, intrinsic), ""),
        Param | Const(_) | Undef | Address(_) => (false, "to stay out of a block's instructions"),
        op => memory_rule(op, ty, args.len(), [arg(0), arg(1), arg(2)]),
    }
}

fn conversion_rule(op: Opcode, from: Type, to: Type) -> (bool, &'static str) {
    use Opcode::*;
    let (integers, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let (narrows, widens) = (to.element_bits() < from.element_bits(), to.element_bits() > from.element_bits());
    match op {
        Trunc => (integers && narrows, "an integer wider than the result, with as many lanes"),
        ZExt | SExt => (integers && widens, "an integer narrower than the result, with as many lanes"),
        FpTrunc => (floats && narrows, "a float wider than the result, with as many lanes"),
        FpExt => (floats && widens, "a float narrower than the result, with as many lanes"),
        UiToFp | SiToFp => (from.is_int() && to.is_float(), "an integer and a float result, with as many lanes"),
        AddrSpaceCast => (from.is_ptr() && to.is_ptr() && from != to, "pointers into two different address spaces"),
        _ => (from.is_float() && to.is_int(), "a float and an integer result, with as many lanes"),
    }
}

#[inline]
fn memory_rule(op: Opcode, ty: Type, count: usize, [first, second, third]: [Type; 3]) -> (bool, &'static str) {
    use Opcode::*;
    let takes = |operands: usize| count == operands && is_pointer(first);
    let has_atomic_size = |ty: Type| ty.bits() >= 8 && ty.bits().is_power_of_two();
    let may_access = |access: Access, ty: Type, forbidden: Ordering| match access.ordering {
        Ordering::NotAtomic => ty.element() != Type::VOID,
        ordering => ordering != forbidden && ordering != Ordering::AcqRel && has_atomic_size(ty),
    };
    let may_update = |access: Access| {
        !matches!(access.ordering, Ordering::NotAtomic | Ordering::Unordered) && has_atomic_size(ty) && second == ty
    };
    match op {
        Alloca { align_log2, .. } => (
            ty == Type::PRIVATE_PTR && align_log2 < 32 && (count == 0 || count == 1 && is_integer(first)),
            "a private pointer as its result, and at most a count",
        ),
        Load(access) => (
            takes(1) && may_access(access, ty, Ordering::Release),
            "a pointer; if atomic, also a size that is a power of two and an ordering that does not release",
        ),
        Store(access) => (
            takes(2) && ty == Type::VOID && may_access(access, second, Ordering::Acquire),
            "a pointer and a value; if atomic, a size that is a power of two and an ordering that does not acquire",
        ),
        Atomic(op, access) => {
            use AtomicOp::*;
            let kind_fits = match op {
                Xchg => true,
                FAdd | FSub | FMax | FMin | FMaximum | FMinimum => ty.is_float(),
                _ => is_integer(ty),
            };
            (
                takes(2) && may_update(access) && kind_fits,
                "a pointer, an ordering, and a value that suits the operation",
            )
        }
        CompareSwap(access) => (
            takes(3)
                && may_update(access)
                && third == ty
                && !ty.is_vector()
                && matches!(ty.scalar(), Scalar::Int(_) | Scalar::Ptr(_)),
            "a pointer, an ordering, and two integers or pointers of one type",
        ),
        Fence(access) => (
            count == 0 && ty == Type::VOID && (access.ordering.acquires() || access.ordering.releases()),
            "an ordering that acquires or releases",
        ),
        MemCopy { .. } => {
            (takes(3) && ty == Type::VOID && is_pointer(second) && is_integer(third), "two pointers and a length")
        }
        MemSet(_) => {
            (takes(3) && ty == Type::VOID && second == Type::I8 && is_integer(third), "a pointer, an `i8` and a length")
        }
        // An opcode with no rule here is taken on trust.
        _ => (true, ""),
    }
}
