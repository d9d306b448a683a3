//! Division of i32 and i64 without branches: by magic numbers for constants, otherwise from a float reciprocal.

use crate::known::{low_mask, sign_extend};
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Flags, IntCC::*, Intrinsic::Rcp, Opcode::*, Type, Value};

const F32: Type = Type::F32;
const F64: Type = Type::F64;
const I32: Type = Type::I32;
const I64: Type = Type::I64;

/// For a dividend `n` of this many bits, `(n + 0.5) / d` is further from any integer than an f32 estimate errs.
const FLOAT_EXACT_BITS: u32 = 20;

/// The least `shift`, with `ceil(2^(width + shift) / divisor)`, that divides all numbers up to `largest`.
fn magic(width: u32, divisor: u64, largest: u64) -> Option<(u64, u32)> {
    (0..width).find_map(|shift| {
        let power = 1u128 << (width + shift);
        let factor = power.div_ceil(divisor.into());
        let error = factor * u128::from(divisor) - power;
        (factor >> width == 0 && error * u128::from(largest) < power).then_some((factor as u64, shift))
    })
}

impl Rewriter<'_> {
    pub(super) fn expand_division(&mut self, expr: Expr<'_>) -> Value {
        let Expr { op, ty, flags, .. } = expr;
        let (n, d) = (expr.args[0], expr.args[1]);
        let (top, bottom) = (self.known(n), self.known(d));
        let (signed, is_remainder) = (matches!(op, SDiv | SRem), matches!(op, URem | SRem));
        if signed && top.either(bottom).is_non_negative() {
            return self.emit(if is_remainder { URem } else { UDiv }, ty, flags, &[n, d]);
        }
        let fits = if signed {
            top.signed_bits() < 32 && bottom.signed_bits() <= 32
        } else {
            top.either(bottom).unsigned_bits() <= 32
        };
        if ty == I64 && fits {
            return build!(self, ([{if signed { SExt } else { ZExt }} ty] (op ([Trunc I32] n) ([Trunc I32] d))));
        }
        if ty == I64 && !signed && top.unsigned_bits() <= 32 && self.func.as_const(d).is_none() {
            let ([n, _], [low, high]) = (self.halves(n), self.halves(d));
            let beyond = if is_remainder { n } else { self.constant(I32, 0) };
            return build!(self, ([ZExt ty] (Select (Eq high 0) (op n low) beyond)));
        }
        let is_power_of_two = self.func.as_const(d).is_some_and(u64::is_power_of_two)
            || self.operand_of(Shl, d).is_some_and(|one| self.func.as_const(one) == Some(1));
        let quotient = match self.func.as_const(d) {
            Some(0) => return self.undef(ty),
            _ if op == URem && is_power_of_two => return build!(self, (And n (Sub d 1))),
            Some(bits) if signed => self.signed_by_constant(n, sign_extend(bits, ty.bits()), flags),
            Some(bits) => self.unsigned_by_constant(n, bits),
            None if op == UDiv && is_power_of_two => build!(self, (LShr n {self.func.args(d)[1]})),
            None if ty == I32 && !signed && top.unsigned_bits() <= FLOAT_EXACT_BITS => {
                build!(self, ([FpToUi ty] (FMul (FAdd ([UiToFp F32] n) 0.5) (Rcp ([UiToFp F32] d)))))
            }
            None if ty == I32 && signed && top.signed_bits() <= FLOAT_EXACT_BITS => {
                let n = self.cast(SiToFp, F32, n);
                build!(self, ([FpToSi ty] (FMul (FAdd n (CopySign 0.5 n)) (Rcp ([SiToFp F32] d)))))
            }
            None if signed => return self.divide_magnitudes(is_remainder, n, d),
            None => return self.divide_unsigned(is_remainder, n, d),
        };
        if is_remainder { build!(self, (Sub n (Mul quotient d))) } else { quotient }
    }

    fn unsigned_by_constant(&mut self, n: Value, divisor: u64) -> Value {
        let (ty, largest) = (self.ty(n), self.known(n).possible_ones());
        let width = ty.bits();
        if divisor.is_power_of_two() {
            return build!(self, (LShr n {divisor.ilog2()}));
        }
        if divisor > largest / 2 {
            return build!(self, ([ZExt ty] (Uge n divisor)));
        }
        // A small dividend needs only a 24-bit multiply, which is four times as fast.
        let shift = self.known(n).unsigned_bits() + divisor.ilog2() + 1;
        if self.known(n).unsigned_bits() <= 15 {
            return build!(self, (LShr (Mul n {(1u64 << shift).div_ceil(divisor)}) shift));
        }
        if let Some((factor, shift)) = magic(width, divisor, largest) {
            return build!(self, (LShr (UMulHigh n factor) shift));
        }
        let twos = divisor.trailing_zeros();
        if twos > 0 {
            let halved = build!(self, (LShr n twos));
            return self.unsigned_by_constant(halved, divisor >> twos);
        }
        // The factor has one bit too many, which an averaging step supplies.
        let factor = (1u128 << (width + divisor.ilog2() + 1)).div_ceil(divisor.into()) as u64 & low_mask(width);
        let high = build!(self, (UMulHigh n factor));
        build!(self, (LShr (Add (LShr (Sub n high) 1) high) {divisor.ilog2()}))
    }

    fn signed_by_constant(&mut self, n: Value, divisor: i64, flags: Flags) -> Value {
        let (width, magnitude) = (self.ty(n).bits(), divisor.unsigned_abs());
        let quotient = if magnitude.is_power_of_two() {
            let shift = magnitude.ilog2();
            match shift {
                _ if flags.contains(Flags::EXACT) || self.known(n).trailing_zeros() >= shift => {
                    build!(self, (AShr n shift))
                }
                1 => build!(self, (AShr (Add n (LShr n {width - 1})) 1)),
                _ => build!(self, (AShr (Add n (LShr {self.sign_mask(n)} {width - shift})) shift)),
            }
        } else {
            let (factor, shift) =
                magic(width, magnitude, 1 << (width - 1)).expect("a factor of this width always fits");
            let high = build!(self, (SMulHigh n factor));
            let high = if factor >> (width - 1) != 0 { build!(self, (Add high n)) } else { high };
            build!(self, (Add (AShr high shift) (LShr n {width - 1})))
        };
        if divisor < 0 { build!(self, (Sub 0 quotient)) } else { quotient }
    }

    fn divide_magnitudes(&mut self, is_remainder: bool, n: Value, d: Value) -> Value {
        let (top, bottom) = (build!(self, (Abs n)), build!(self, (Abs d)));
        let magnitude = self.divide_unsigned(is_remainder, top, bottom);
        let decides_sign = match () {
            _ if is_remainder || self.known(d).is_non_negative() => n,
            _ if self.known(n).is_non_negative() => d,
            _ => build!(self, (Xor n d)),
        };
        let sign = self.sign_mask(decides_sign);
        self.negate_by_mask(magnitude, sign)
    }

    fn divide_unsigned(&mut self, is_remainder: bool, n: Value, d: Value) -> Value {
        let ty = self.ty(n);
        let (mut quotient, mut rest, corrections) =
            if ty == I32 { self.estimate_32(n, d) } else { self.estimate_64(n, d) };
        for _ in 0..corrections {
            let (is_short, less) = (build!(self, (Uge rest d)), build!(self, (Sub rest d)));
            quotient = build!(self, (Add quotient ([ZExt ty] is_short)));
            rest = if ty == I32 { build!(self, (UMin rest less)) } else { build!(self, (Select is_short less rest)) };
        }
        if is_remainder { rest } else { quotient }
    }

    /// A quotient at most two short, from `2^32 / d` rounded down and refined by one step of Newton's method
    /// (Rodeheffer, "Software Integer Division").
    fn estimate_32(&mut self, n: Value, d: Value) -> (Value, Value, u32) {
        const JUST_UNDER_2_32: f64 = 4_294_966_784.0;
        let inverse = build!(self, ([FpToUiSat I32] (FMul (Rcp ([UiToFp F32] d)) JUST_UNDER_2_32)));
        let inverse = build!(self, (Add inverse (UMulHigh inverse (Mul (Sub 0 d) inverse))));
        let quotient = build!(self, (UMulHigh n inverse));
        (quotient, build!(self, (Sub n (Mul quotient d))), 2)
    }

    /// A quotient at most one short. An f64 reciprocal that errs low by less than 2^-47 gives all but 17 bits of it,
    /// and applied to what remains it gives the others.
    fn estimate_64(&mut self, n: Value, d: Value) -> (Value, Value, u32) {
        if self.capabilities.slow_f64 {
            return self.estimate_64_in_f32(n, d);
        }
        const JUST_UNDER_1: f64 = 1.0 - 16.0 * f64::EPSILON;
        let divisor = self.cast(UiToFp, F64, d);
        let mut inverse = build!(self, (Rcp divisor));
        for target in [1.0, JUST_UNDER_1] {
            inverse = build!(self, (Fma (Fma (FNeg divisor) inverse target) inverse inverse));
        }
        let coarse = build!(self, ([FpToUi I64] (FMul ([UiToFp F64] n) inverse)));
        let rest = build!(self, (Sub n (Mul coarse d)));
        let fine = build!(self, ([ZExt I64] ([FpToUi I32] (FMul ([UiToFp F64] rest) inverse))));
        (build!(self, (Add coarse fine)), build!(self, (Sub rest (Mul fine d))), 1)
    }

    /// A quotient at most one short, in four steps. Each takes all but 2^-19 of what remains, and never too much.
    fn estimate_64_in_f32(&mut self, n: Value, d: Value) -> (Value, Value, u32) {
        const TWO_32: f64 = 4_294_967_296.0;
        const JUST_UNDER_1: f64 = 1.0 - 1.0 / 1_048_576.0;
        let roughly = |this: &mut Self, x: Value| {
            let [low, high] = this.halves(x);
            build!(this, (FMulAdd ([UiToFp F32] high) TWO_32 ([UiToFp F32] low)))
        };
        let inverse = build!(self, (FMul (Rcp {roughly(self, d)}) JUST_UNDER_1));
        let (mut quotient, mut rest) = (self.constant(I64, 0), n);
        for fits in [I64, I64, I32, I32] {
            let part = build!(self, ([FpToUi fits] (FMul {roughly(self, rest)} inverse)));
            let part = self.resize(part, I64, wavecc_ir::Extension::Zero);
            (quotient, rest) = (build!(self, (Add quotient part)), build!(self, (Sub rest (Mul part d))));
        }
        (quotient, rest, 1)
    }
}
