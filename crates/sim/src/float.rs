//! Binary floating-point formats behind one trait, so that each operation is written once.
//!
//! Narrow formats compute in `f64` and round once. That is exact for products, and sums are rounded to odd first,
//! which makes the second rounding give the correctly rounded result.

/// A format with a sign, a biased exponent, denormals, infinities and NaNs.
pub(crate) trait Float: Copy + 'static {
    const EXPONENT_BITS: u32;
    const FRACTION_BITS: u32;
    const SIGN: u64 = 1 << (Self::EXPONENT_BITS + Self::FRACTION_BITS);
    const INFINITY: u64 = Self::SIGN - (1 << Self::FRACTION_BITS);
    const QUIET: u64 = 1 << (Self::FRACTION_BITS - 1);
    const BIAS: i32 = (1 << (Self::EXPONENT_BITS - 1)) - 1;

    /// Ignores bits above the format's width.
    fn from_raw(bits: u64) -> Self;
    fn raw(self) -> u64;

    fn widen(self) -> f64 {
        let fraction = self.raw() & (Self::QUIET * 2 - 1);
        let magnitude = match self.exponent() {
            0 => fraction as f64 * power_of_two(1 - Self::BIAS - Self::FRACTION_BITS as i32),
            _ if self.magnitude() >= Self::INFINITY => {
                f64::from_bits(0x7ff << 52 | fraction << (52 - Self::FRACTION_BITS))
            }
            exponent => {
                f64::from_bits(((exponent - Self::BIAS + 1023) as u64) << 52 | fraction << (52 - Self::FRACTION_BITS))
            }
        };
        if self.is_negative() { -magnitude } else { magnitude }
    }

    /// Rounds to nearest, ties to even.
    fn narrow(value: f64) -> Self {
        let sign = if value.is_sign_negative() { Self::SIGN } else { 0 };
        if value.is_nan() {
            let payload = (value.to_bits() >> (52 - Self::FRACTION_BITS)) & (Self::QUIET - 1);
            return Self::from_raw(sign | Self::INFINITY | Self::QUIET | payload);
        }
        Self::from_raw(sign | round_magnitude(value, Self::FRACTION_BITS, Self::BIAS).min(Self::INFINITY))
    }

    /// Rounds toward zero, so a finite value stays finite.
    fn truncate(value: f64) -> Self {
        let nearest = Self::narrow(value);
        if nearest.widen().abs() > value.abs() { Self::from_raw(nearest.raw() - 1) } else { nearest }
    }

    #[inline]
    fn fused(self, factor: Self, addend: Self) -> Self {
        Self::narrow(sum_to_odd(self.widen() * factor.widen(), addend.widen()))
    }

    #[inline]
    fn magnitude(self) -> u64 {
        self.raw() & (Self::SIGN - 1)
    }

    /// The biased exponent field.
    #[inline]
    fn exponent(self) -> i32 {
        (self.magnitude() >> Self::FRACTION_BITS) as i32
    }

    #[inline]
    fn is_negative(self) -> bool {
        self.raw() & Self::SIGN != 0
    }

    #[inline]
    fn nan(self) -> bool {
        self.magnitude() > Self::INFINITY
    }

    fn signals(self) -> bool {
        self.nan() && self.raw() & Self::QUIET == 0
    }

    fn quieted(self) -> Self {
        Self::from_raw(self.raw() | Self::QUIET)
    }

    fn is_denormal(self) -> bool {
        self.exponent() == 0 && self.magnitude() != 0
    }

    #[inline]
    fn flushed(self) -> Self {
        if self.exponent() == 0 { Self::from_raw(self.raw() & Self::SIGN) } else { self }
    }
}

/// The exponent and fraction fields nearest to `|value|`, with no upper limit on the exponent.
pub(crate) fn round_magnitude(value: f64, fraction_bits: u32, bias: i32) -> u64 {
    let exponent = (value.exponent() - 1023).clamp(1 - bias, 2 * bias);
    let steps = (value.abs() * power_of_two(fraction_bits as i32 - exponent)).round_ties_even() as u64;
    (((exponent + bias - 1) as u64) << fraction_bits).saturating_add(steps)
}

/// For exponents of normal numbers only.
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `value * 2^exponent`, rounded once.
pub(crate) fn scale(value: f64, exponent: i32) -> f64 {
    if value == 0.0 || !value.is_finite() {
        return value + value;
    }
    let (fraction, own) = split(value);
    match own.saturating_add(exponent) {
        total @ -1021.. => fraction * 2.0 * power_of_two((total - 1).min(1023)) * if total > 1024 { 2.0 } else { 1.0 },
        total => fraction * power_of_two(total.max(-1100) + 128) * power_of_two(-128),
    }
}

/// C's `frexp`. Zero, infinity and NaN come back unchanged with exponent 0.
pub(crate) fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, shift) = if value.is_denormal() { (value * power_of_two(64), 64) } else { (value, 0) };
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), normal.exponent() - 1022 - shift)
}

/// `a + b`, with the last bit set whenever the sum is inexact.
#[inline]
pub(crate) fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let from_b = sum - a;
    let error = (a - (sum - from_b)) + (b - from_b);
    // A NaN error, from an infinite sum, compares false both ways.
    let inexact = u64::from(error.abs() > 0.0);
    let too_large = inexact & ((error.to_bits() ^ sum.to_bits()) >> 63);
    f64::from_bits((sum.to_bits() - too_large) | inexact)
}

macro_rules! narrow_formats {
    ($($name:ident: $exponent:literal $fraction:literal,)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub(crate) struct $name(u16);

        impl Float for $name {
            const EXPONENT_BITS: u32 = $exponent;
            const FRACTION_BITS: u32 = $fraction;
            fn from_raw(bits: u64) -> Self {
                $name(bits as u16)
            }
            fn raw(self) -> u64 {
                self.0.into()
            }
        }
    )*};
}
narrow_formats! { F16: 5 10, Bf16: 8 7, }

macro_rules! host_format {
    ($name:ident in $bits:ident: $exponent:literal $fraction:literal $($rest:item)*) => {
        impl Float for $name {
            const EXPONENT_BITS: u32 = $exponent;
            const FRACTION_BITS: u32 = $fraction;
            #[inline]
            fn from_raw(bits: u64) -> Self {
                $name::from_bits(bits as $bits)
            }
            #[inline]
            fn raw(self) -> u64 {
                self.to_bits().into()
            }
            #[inline]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline]
            fn narrow(value: f64) -> Self {
                value as $name
            }
            $($rest)*
        }
    };
}
host_format!(f32 in u32: 8 23);
host_format!(f64 in u64: 11 52
    #[inline]
    fn fused(self, factor: f64, addend: f64) -> f64 {
        self.mul_add(factor, addend)
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip_and_ties_go_to_even() {
        for bits in 0..0x7c00 {
            let (low, high) = (F16::from_raw(bits).widen(), F16::from_raw(bits + 1).widen().min(65536.0));
            assert_eq!(F16::narrow(low).raw(), bits);
            assert_eq!(F16::narrow(-(low + high) / 2.0).raw(), 0x8000 | (bits + 1) & !1);
            assert_eq!(F16::truncate((low + 3.0 * high) / 4.0).raw(), bits);
        }
        assert_eq!(F16::narrow(1e300).raw(), 0x7c00);
        assert_eq!(Bf16::narrow(f64::INFINITY).raw(), 0x7f80);
    }

    #[test]
    fn fused_multiply_add_rounds_once() {
        let mut state = 1u64;
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Few fraction bits make ties common.
            f32::from_bits((state >> 32) as u32 & 0xffc0_0803)
        };
        for _ in 0..200_000 {
            let (a, b, c) = (next(), next(), next());
            let (ours, host) = (a.fused(b, c), a.mul_add(b, c));
            assert!(ours.raw() == host.raw() || (ours.nan() && host.nan()), "{a} * {b} + {c}");
        }
    }

    #[test]
    fn scaling_reaches_both_ends_of_the_range() {
        assert_eq!(scale(1.5, -1074), 2.0 * f64::from_bits(1));
        assert_eq!(scale(f64::from_bits(1), 2097), power_of_two(1023));
        assert_eq!(scale(-1.0, 1024), f64::NEG_INFINITY);
        assert_eq!(scale(1.0, i32::MIN), 0.0);
    }
}
