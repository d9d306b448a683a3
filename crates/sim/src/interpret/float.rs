//! Operations on one floating-point lane. Narrow formats compute in `f64` and round once.

use crate::float::{Bf16, F16, Float, scale};
use wavecc_ir::{Opcode, Scalar, Type};

/// Evaluates an expression in which `$format` stands for the format of a type's elements.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        match $ty.scalar() {
            Scalar::F16 => {
                type $format = F16;
                $body
            }
            Scalar::BF16 => {
                type $format = Bf16;
                $body
            }
            Scalar::F32 => {
                type $format = f32;
                $body
            }
            _ => {
                type $format = f64;
                $body
            }
        }
    };
}

#[inline]
pub fn widen(ty: Type, bits: u64) -> f64 {
    in_format!(ty, F => F::from_raw(bits).widen())
}

#[inline]
pub fn narrow(ty: Type, value: f64) -> u64 {
    in_format!(ty, F => F::narrow(value).raw())
}

pub fn flush(ty: Type, bits: u64) -> u64 {
    in_format!(ty, F => F::from_raw(bits).flushed().raw())
}

/// The bit that `llvm.is.fpclass` has for a value's class.
pub fn class(ty: Type, bits: u64) -> u64 {
    in_format!(ty, F => {
        let value = F::from_raw(bits);
        let bounds = [1, F::QUIET * 2, <F as Float>::INFINITY];
        let size = bounds.iter().filter(|&&bound| value.magnitude() >= bound).count();
        let ordinary = if Float::is_negative(value) { 5 - size } else { 6 + size };
        1 << if value.nan() { usize::from(!value.signals()) } else { ordinary }
    })
}

/// The lesser or greater, with -0 below +0.
pub fn extreme(a: f64, b: f64, greatest: bool, ignores_nan: bool) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (false, false) if a.total_cmp(&b).is_gt() == greatest => a,
        (false, false) => b,
        (false, true) if ignores_nan => a,
        (true, false) if ignores_nan => b,
        _ => a + b,
    }
}

/// Operations that only look at bits, and so never flush. `None` for others.
#[inline]
pub fn evaluate_bitwise(op: Opcode, ty: Type, a: u64, b: u64) -> Option<u64> {
    let sign = 1 << (ty.bits() - 1);
    Some(match op {
        Opcode::FNeg => a ^ sign,
        Opcode::FAbs => a & !sign,
        Opcode::CopySign => a & !sign | b & sign,
        Opcode::IsFpClass(classes) => u64::from(class(ty, a) & u64::from(classes) != 0),
        _ => return None,
    })
}

/// `from` is the type of the first operand and `to` that of the result. `None` for other operations.
#[inline]
pub fn evaluate(op: Opcode, from: Type, to: Type, operands: [u64; 3], exponent: i32) -> Option<u64> {
    use Opcode::*;
    let (a, b) = (widen(from, operands[0]), widen(from, operands[1]));
    let result = match op {
        FAdd => a + b,
        FSub => a - b,
        FMul => a * b,
        FDiv => a / b,
        FRem => a % b,
        Fma | FMulAdd => {
            return Some(in_format!(to, F => {
                let [a, b, c] = operands.map(F::from_raw);
                a.fused(b, c).raw()
            }));
        }
        FMin | FMax | FMinimum | FMaximum => extreme(a, b, matches!(op, FMax | FMaximum), matches!(op, FMin | FMax)),
        Floor => a.floor(),
        Ceil => a.ceil(),
        FTrunc => a.trunc(),
        RoundEven => a.round_ties_even(),
        Round => a.round(),
        Sqrt => a.sqrt(),
        Exp => a.exp(),
        Exp2 => a.exp2(),
        Exp10 => 10f64.powf(a),
        Log => a.ln(),
        Log2 => a.log2(),
        Log10 => a.log10(),
        Sin => a.sin(),
        Cos => a.cos(),
        Pow => a.powf(b),
        Powi => a.powf(exponent.into()),
        Ldexp => scale(a, exponent),
        Canonicalize | FpTrunc | FpExt => {
            if a.is_nan() {
                a.quieted()
            } else {
                a
            }
        }
        FCmp(condition) => {
            let outcome = a.partial_cmp(&b).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            return Some(u64::from(condition as u8 & outcome != 0));
        }
        _ => return None,
    };
    Some(narrow(to, result))
}
