//! Evaluates operations on constants. It declines wherever the float mode or a NaN's payload could matter.

use crate::known::{low_mask, sign_extend};
use crate::rewrite::Expr;
use wavecc_ir::{Function, IntCC, Opcode, Opcode::*, Type};

/// The bits of a number that is zero, infinite, a NaN or normal in the type. Only f32 and f64 round.
pub(crate) fn float_bits(ty: Type, value: f64) -> u64 {
    let single = u64::from((value as f32).to_bits());
    match ty {
        Type::F64 => value.to_bits(),
        Type::BF16 => single >> 16,
        Type::F16 => {
            let magnitude = ((single & 0x7fff_ffff) >> 13).saturating_sub(112 << 10);
            single >> 31 << 15 | if value.is_finite() { magnitude } else { 0x7c00 | magnitude & 0x3ff }
        }
        _ => single,
    }
}

/// The number with these bits, unless it is denormal or a NaN.
pub(crate) fn float_value(ty: Type, bits: u64) -> Option<f64> {
    let single = match ty {
        Type::F64 => return Some(f64::from_bits(bits)).filter(|value| !value.is_subnormal() && !value.is_nan()),
        Type::F32 => bits,
        Type::BF16 => bits << 16,
        Type::F16 => {
            let magnitude = match bits & 0x7fff {
                0 => 0,
                0x7c00 => 0x7f80_0000,
                normal @ 0x400..0x7c00 => (normal + (112 << 10)) << 13,
                _ => return None,
            };
            bits >> 15 << 31 | magnitude
        }
        _ => return None,
    };
    Some(f32::from_bits(single as u32)).filter(|value| !value.is_subnormal() && !value.is_nan()).map(f64::from)
}

pub(super) fn evaluate(func: &Function, expr: Expr<'_>) -> Option<u64> {
    let mut args = [0; 3];
    for (bits, &arg) in args.iter_mut().zip(expr.args) {
        *bits = func.as_const(arg)?;
    }
    let from = func.ty(expr.args[0]);
    if from.is_float() || expr.ty.is_float() {
        float(expr.op, from, expr.ty, args)
    } else {
        integer(expr.op, from.bits(), args)
    }
}

pub(super) fn compare(condition: IntCC, width: u32, a: u64, b: u64) -> bool {
    let order = if condition.is_signed() { sign_extend(a, width).cmp(&sign_extend(b, width)) } else { a.cmp(&b) };
    match condition {
        IntCC::Eq => order.is_eq(),
        IntCC::Ne => order.is_ne(),
        IntCC::Ult | IntCC::Slt => order.is_lt(),
        IntCC::Ule | IntCC::Sle => order.is_le(),
        IntCC::Ugt | IntCC::Sgt => order.is_gt(),
        IntCC::Uge | IntCC::Sge => order.is_ge(),
    }
}

/// The result may have stray bits above its width.
pub(crate) fn integer(op: Opcode, width: u32, [a, b, c]: [u64; 3]) -> Option<u64> {
    let (signed_a, signed_b) = (sign_extend(a, width), sign_extend(b, width));
    let amount = (b < width.into()).then_some(b);
    let funnel = u128::from(a) << width | u128::from(b);
    Some(match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UMulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SDiv => signed_a.checked_div(signed_b)? as u64,
        SRem => signed_a.checked_rem(signed_b)? as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << amount?,
        LShr => a >> amount?,
        AShr => (signed_a >> amount?) as u64,
        FShl => (funnel << (c % u64::from(width)) >> width) as u64,
        FShr => (funnel >> (c % u64::from(width))) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => signed_a.min(signed_b) as u64,
        SMax => signed_a.max(signed_b) as u64,
        Abs => signed_a.unsigned_abs(),
        UAddSat => a.saturating_add(b).min(low_mask(width)),
        USubSat => a.saturating_sub(b),
        Ctlz => (a.leading_zeros() - (64 - width)).into(),
        Cttz => a.trailing_zeros().min(width).into(),
        Ctpop => a.count_ones().into(),
        BitReverse => a.reverse_bits() >> (64 - width),
        ByteSwap => a.swap_bytes() >> (64 - width),
        ICmp(condition) => compare(condition, width, a, b).into(),
        Trunc | ZExt => a,
        SExt => signed_a as u64,
        _ => return None,
    })
}

fn float(op: Opcode, from: Type, to: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
    let sign = 1 << (from.bits() - 1);
    let (x, y) = (float_value(from, a), float_value(from, b));
    // An f64 holds the sum, product, quotient or root of f32s closely enough to round a second time.
    let result = match op {
        FNeg => return Some(a ^ sign),
        FAbs => return Some(a & !sign),
        CopySign => return Some(a & !sign | b & sign),
        FCmp(condition) => {
            return Some(u64::from(condition as u8) >> [2, 0, 1][(x?.partial_cmp(&y?)? as i8 + 1) as usize] & 1);
        }
        FpToSi => return Some(x? as i64 as u64),
        FpToUi => return Some(x? as u64),
        UiToFp if a < 1 << 53 => a as f64,
        SiToFp if sign_extend(a, from.bits()).unsigned_abs() < 1 << 53 => sign_extend(a, from.bits()) as f64,
        FAdd => x? + y?,
        FSub => x? - y?,
        FMul => x? * y?,
        FDiv => x? / y?,
        Sqrt => x?.sqrt(),
        Fma | FMulAdd if to == Type::F32 => (x? as f32).mul_add(y? as f32, float_value(from, c)? as f32).into(),
        Fma | FMulAdd if to == Type::F64 => x?.mul_add(y?, float_value(from, c)?),
        FMin | FMinimum => std::cmp::min_by(x?, y?, f64::total_cmp),
        FMax | FMaximum => std::cmp::max_by(x?, y?, f64::total_cmp),
        Floor => x?.floor(),
        Ceil => x?.ceil(),
        FTrunc => x?.trunc(),
        RoundEven => x?.round_ties_even(),
        Round => x?.round(),
        FpExt | FpTrunc | Canonicalize => x?,
        _ => return None,
    };
    let bits = float_bits(to, result) & low_mask(to.bits());
    float_value(to, bits).filter(|&rounded| to.bits() > 16 || rounded == result).map(|_| bits)
}
