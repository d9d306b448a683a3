//! Operations on one lane that take or give integers, written once for any width.
//!
//! A [`Number`] is a mathematical integer, at least twice as wide as the lane. Results wrap when they are stored.

use super::float::{narrow, widen};
use super::{GARBAGE, mask};
use crate::FindingKind;
use crate::finding::Fault;
use crate::float::{scale, split};
use num_bigint::{BigInt, Sign};
use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};
use wavecc_ir::{IntCC, Opcode, Type};

pub trait Number:
    Clone
    + Ord
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    fn of(value: u64) -> Self;
    fn read(words: &[u64]) -> Self;
    /// The lowest 64 bits, in two's complement.
    fn low(&self) -> u64;
    /// The bits needed for a number that is not negative.
    fn length(&self) -> usize;

    #[inline]
    fn write(mut self, bits: u32, words: &mut [u64]) {
        for (word, done) in words.iter_mut().zip((0..bits).step_by(64)) {
            *word = self.low() & mask(bits - done);
            self = self >> 64;
        }
    }

    #[inline]
    fn power(exponent: usize) -> Self {
        Self::of(1) << exponent
    }

    /// The value of these bits as a signed integer.
    #[inline]
    fn signed(self, bits: usize) -> Self {
        (self ^ Self::power(bits - 1)) - Self::power(bits - 1)
    }

    fn negated(self) -> Self {
        Self::of(0) - self
    }

    fn magnitude(self) -> Self {
        self.clone().max(self.negated())
    }

    fn bit(&self, position: usize) -> u64 {
        (self.clone() >> position).low() & 1
    }
}

/// Serves lanes of up to 64 bits.
pub type Narrow = Wrapping<i128>;

impl Number for Narrow {
    #[inline]
    fn of(value: u64) -> Self {
        Wrapping(value.into())
    }
    #[inline]
    fn read(words: &[u64]) -> Self {
        Self::of(words.first().copied().unwrap_or(0))
    }
    #[inline]
    fn low(&self) -> u64 {
        self.0 as u64
    }
    fn length(&self) -> usize {
        128 - self.0.leading_zeros() as usize
    }
}

impl Number for BigInt {
    fn of(value: u64) -> Self {
        value.into()
    }
    fn read(words: &[u64]) -> Self {
        BigInt::from_bytes_le(Sign::Plus, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }
    fn low(&self) -> u64 {
        let low = self.iter_u64_digits().next().unwrap_or(0);
        if self.sign() == Sign::Minus { low.wrapping_neg() } else { low }
    }
    fn length(&self) -> usize {
        self.bits() as usize
    }
}

/// The least and greatest values of a type.
fn limits<N: Number>(bits: usize, signed: bool) -> (N, N) {
    let least = if signed { N::power(bits - 1).negated() } else { N::of(0) };
    (least.clone(), least + N::power(bits) - N::of(1))
}

fn saturate<N: Number>(value: N, bits: usize, signed: bool) -> N {
    let (least, greatest) = limits(bits, signed);
    value.clamp(least, greatest)
}

/// `from` is the type of the first operand's lanes and `to` that of the result's. `None` for other operations.
#[inline]
pub fn evaluate<N: Number>(op: Opcode, from: Type, to: Type, [a, b, c]: [N; 3]) -> Result<Option<N>, Fault> {
    use Opcode::*;
    let bits = from.bits() as usize;
    let signed = |value: N| value.signed(bits);
    let count = |value: usize| N::of(value as u64);
    let reorder =
        |source: &dyn Fn(usize) -> usize| (0..bits).fold(N::of(0), |all, at| all | N::of(a.bit(source(at))) << at);
    Ok(Some(match op {
        Add | PtrAdd => a + b,
        Sub => a - b,
        Mul => a * b,
        UMulHigh => (a * b) >> bits,
        SMulHigh => (signed(a) * signed(b)) >> bits,
        UDiv | SDiv | URem | SRem if b == N::of(0) => {
            return Err(Fault::new(FindingKind::Undefined, "it divides by zero"));
        }
        UDiv => a / b,
        SDiv => signed(a) / signed(b),
        URem => a % b,
        SRem => signed(a) % signed(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl | LShr | AShr if b >= count(bits) => N::of(GARBAGE),
        Shl => a << b.low() as usize,
        LShr => a >> b.low() as usize,
        AShr => signed(a) >> b.low() as usize,
        FShl => (a << bits | b) >> (bits - (c % count(bits)).low() as usize),
        FShr => (a << bits | b) >> (c % count(bits)).low() as usize,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => signed(a).min(signed(b)),
        SMax => signed(a).max(signed(b)),
        Abs => signed(a).magnitude(),
        UAddSat => saturate(a + b, bits, false),
        USubSat => saturate(a - b, bits, false),
        SAddSat => saturate(signed(a) + signed(b), bits, true),
        SSubSat => saturate(signed(a) - signed(b), bits, true),
        Ctlz => count(bits - a.length()),
        Cttz => count((0..bits).take_while(|&at| a.bit(at) == 0).count()),
        Ctpop => N::of((0..bits).map(|at| a.bit(at)).sum()),
        BitReverse => reorder(&|at| bits - 1 - at),
        ByteSwap => reorder(&|at| (bits - 1 - at) ^ 7),
        ICmp(condition) => {
            let order = if condition.is_signed() { signed(a).cmp(&signed(b)) } else { a.cmp(&b) };
            N::of(u64::from(match condition {
                IntCC::Eq => order.is_eq(),
                IntCC::Ne => order.is_ne(),
                IntCC::Ult | IntCC::Slt => order.is_lt(),
                IntCC::Ule | IntCC::Sle => order.is_le(),
                IntCC::Ugt | IntCC::Sgt => order.is_gt(),
                IntCC::Uge | IntCC::Sge => order.is_ge(),
            }))
        }
        Trunc | ZExt => a,
        SExt => signed(a),
        // Beyond the range the result is poison. Saturating is what the hardware does, and programs count on it.
        FpToUi | FpToUiSat => from_float(widen(from, a.low()), to.bits() as usize, false),
        FpToSi | FpToSiSat => from_float(widen(from, a.low()), to.bits() as usize, true),
        UiToFp => N::of(to_float(a, to)),
        SiToFp => N::of(to_float(signed(a), to)),
        _ => return Ok(None),
    }))
}

fn from_float<N: Number>(value: f64, bits: usize, signed: bool) -> N {
    let (fraction, exponent) = split(value.abs());
    let significand = N::of(scale(fraction, 53) as u64);
    let magnitude = match usize::try_from(exponent) {
        _ if value.is_nan() => N::of(0),
        Ok(exponent) if exponent > bits || value.is_infinite() => N::power(bits),
        Ok(exponent) => (significand << exponent) >> 53,
        Err(_) => N::of(0),
    };
    saturate(if value < 0.0 { magnitude.negated() } else { magnitude }, bits, signed)
}

fn to_float<N: Number>(value: N, ty: Type) -> u64 {
    let magnitude = value.clone().magnitude();
    // Dropped bits are or-ed into the last one kept, so the one rounding that follows is correct.
    let dropped = magnitude.length().saturating_sub(if ty == Type::F64 { 64 } else { 53 });
    let kept = magnitude.clone() >> dropped;
    let is_inexact = kept.clone() << dropped != magnitude;
    let result = scale((kept.low() | u64::from(is_inexact)) as f64, dropped as i32);
    narrow(ty, if value < N::of(0) { -result } else { result })
}
