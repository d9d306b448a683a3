//! Legal form, stated apart from the rules that produce it.

use wavecc_ir::{AddressSpace, Function, Opcode::*, Type, Value};
use wavecc_middle::Capabilities;
use wavecc_tests::{Outcome, ensure};

pub fn check(func: &Function, capabilities: &Capabilities) -> Outcome {
    if func.is_declaration() {
        return Ok(());
    }
    let mut cfg = wavecc_middle::cfg::Cfg::default();
    cfg.compute(func);
    for &value in cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
        let operands: Vec<Type> = func.args(value).iter().map(|&arg| func.ty(arg)).collect();
        let is_legal = operands.iter().chain([&func.ty(value)]).all(|&ty| is_known(ty))
            && is_selectable(func, value, capabilities);
        ensure!(
            is_legal,
            "`{:?}` from {operands:?} to {} is not legal, in `{}`",
            func.op(value),
            func.ty(value),
            func.name
        );
    }
    Ok(())
}

fn is_known(ty: Type) -> bool {
    match ty.element_bits() {
        16 | 32 | 64 if ty.is_vector() => ty.bits().is_multiple_of(32) && ty.dwords() <= 32,
        bits => !ty.is_vector() && (!ty.is_int() || [1, 8, 16, 32, 64].contains(&bits)),
    }
}

fn is_selectable(func: &Function, value: Value, capabilities: &Capabilities) -> bool {
    let (to, args) = (func.ty(value), func.args(value));
    let from = args.first().map_or(to, |&arg| func.ty(arg));
    let is_int = |ty| ty == Type::I32 || ty == Type::I64;
    let is_float = |ty| ty == Type::F32 || ty == Type::F64;
    let has_arithmetic = is_float(from) || from == Type::F16 && capabilities.f16;
    let is_narrow = |ty: Type| [Type::I1, Type::I8, Type::I16].contains(&ty);
    let is_pair = |element: Type| capabilities.packed_16 && to == element.vector(2);
    match func.op(value) {
        FAdd | FSub | FMul | Fma | FMulAdd | FNeg | FAbs | FMin | FMax if is_pair(Type::F16) => true,
        FAdd | FSub | FMul | Fma | FMulAdd if capabilities.packed_32 && to == Type::F32.vector(2) => true,
        Add | Sub | Mul | Shl | LShr | AShr | UMin | UMax | SMin | SMax if is_pair(Type::I16) => true,
        Add | Sub | Mul | Shl | LShr | AShr | Ctlz | Cttz | Ctpop => is_int(to),
        And | Or | Xor => is_int(to) || to == Type::I1,
        UMulHigh | SMulHigh | FShr | UMin | UMax | SMin | SMax | Abs | BitReverse | ByteSwap => to == Type::I32,
        UAddSat | USubSat => to == Type::I32 && capabilities.unsigned_saturation,
        SAddSat | SSubSat => to == Type::I32 && capabilities.signed_saturation,
        ICmp(_) => is_int(from) || from.is_ptr() && !from.is_vector(),
        Floor | Ceil | FTrunc | RoundEven => has_arithmetic && (to != Type::F64 || capabilities.f64_rounding),
        FAdd | FSub | FMul | Fma | FMulAdd | FNeg | FAbs | CopySign | FMin | FMax | Ldexp | Canonicalize => {
            has_arithmetic
        }
        FCmp(_) | IsFpClass(_) => has_arithmetic,
        FDiv => is_float(to),
        Trunc => (from, to) == (Type::I64, Type::I32) || from == Type::I32 && is_narrow(to) && to != Type::I1,
        ZExt | SExt => (from, to) == (Type::I32, Type::I64) || is_narrow(from) && to == Type::I32,
        FpExt => [(Type::F16, Type::F32), (Type::F32, Type::F64)].contains(&(from, to)),
        FpTrunc => [(Type::F16, Type::F32), (Type::F32, Type::F64)].contains(&(to, from)),
        FpToUi | FpToSi | FpToUiSat | FpToSiSat => is_float(from) && to == Type::I32,
        UiToFp | SiToFp => from == Type::I32 && is_float(to),
        Select | Freeze | PtrAdd | AddrSpaceCast => !to.is_vector(),
        ExtractLane => func.as_const(args[1]).is_some(),
        Load(access) | Store(access) => {
            let (space, bytes) =
                (from.address_space().unwrap(), args.get(1).map_or(to, |&stored| func.ty(stored)).bytes());
            capabilities.allows_access(space, bytes, access.align())
                || (bytes == 8 && access.ordering != wavecc_ir::Ordering::NotAtomic)
                || space == AddressSpace::CONSTANT && [32, 64].contains(&bytes)
        }
        Atomic(..) | CompareSwap(_) => [32, 64].contains(&to.bits()),
        Bitcast | BuildVector | Alloca { .. } | Fence(_) | Call(_) | CallIndirect | Result(_) | Intrinsic(_) => true,
        _ => false,
    }
}
