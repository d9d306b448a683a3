//! Inline constants and literals: which bit patterns an operand code stands for, by the type that reads it.

use crate::{Feature, Operand, Target, Type};

const ZERO: u8 = 128;
const FIRST_FLOAT: u8 = 240;
pub(crate) const INV_2_PI: u8 = 248;

/// Codes 240 to 248: ±0.5, ±1, ±2, ±4 and 1/(2 pi).
const F16: [u16; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const F32: [f32; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f32::from_bits(0x3e22_f983)];
const F64_INV_2_PI: u64 = 0x3fc4_5f30_6dc9_c882;

fn float_bits(index: usize, ty: Type) -> u64 {
    match ty {
        Type::F16 | Type::PkF16 => F16[index].into(),
        Type::SplatF16 => u64::from(F16[index]) * 0x1_0001,
        Type::Bf16 | Type::PkBf16 => (F32[index].to_bits() >> 16).into(),
        Type::B64 | Type::F64 if index == 8 => F64_INV_2_PI,
        Type::B64 | Type::F64 => f64::from(F32[index]).to_bits(),
        _ => F32[index].to_bits().into(),
    }
}

/// Rules out most constants at once: of the inline floats, only 1/(2 pi) is not a power of two.
fn has_fraction(bits: u64, ty: Type) -> bool {
    bits & if matches!(ty, Type::F16 | Type::PkF16 | Type::SplatF16 | Type::Bf16 | Type::PkBf16) {
        0x7f
    } else {
        0x7f_ffff
    } != 0
}

/// The low bits that an operand of this type takes from a constant.
fn truncate(bits: u64, ty: Type) -> u64 {
    match ty {
        Type::B64 | Type::F64 | Type::Mask => bits,
        _ if ty.is_16_bit() => bits & 0xffff,
        _ => bits & 0xffff_ffff,
    }
}

impl Operand {
    pub const ZERO: Self = Self::Inline(ZERO);

    /// The inline constant for an integer from -16 to 64.
    #[inline]
    pub const fn inline_int(value: i64) -> Option<Self> {
        match value {
            0..=64 => Some(Self::Inline(ZERO + value as u8)),
            -16..=-1 => Some(Self::Inline(192 + -value as u8)),
            _ => None,
        }
    }

    /// The inline constant that gives an operand of type `ty` these bits; those above its width are ignored.
    ///
    /// A packed operand gets one dword, which `op_sel` and `op_sel_hi` then pick from: an f16 constant fills only
    /// its low half, and a pair of f32 has only a low element.
    #[inline]
    pub fn inline(bits: u64, ty: Type, target: &Target) -> Option<Self> {
        let bits = truncate(bits, ty);
        let integer = match ty {
            Type::B64 | Type::F64 | Type::Mask => bits as i64,
            _ if ty.is_16_bit() => (bits as i16).into(),
            _ => (bits as i32).into(),
        };
        // A 16-bit integer operand sees the low half of an f32, which is of no use.
        if (-16..=64).contains(&integer) || matches!(ty, Type::B16 | Type::Mask) {
            return Self::inline_int(integer);
        }
        if has_fraction(bits, ty) && bits != float_bits(8, ty) {
            return None;
        }
        let floats = if target.has(Feature::Inv2Pi) { 9 } else { 8 };
        (0..floats).find(|&index| float_bits(index, ty) == bits).map(|index| Self::Inline(FIRST_FLOAT + index as u8))
    }

    /// An inline constant if there is one, else a literal if one can hold these bits.
    #[inline]
    pub fn constant(bits: u64, ty: Type, target: &Target) -> Option<Self> {
        Self::inline(bits, ty, target).or_else(|| match ty {
            Type::F64 => (bits as u32 == 0).then_some(Self::Literal((bits >> 32) as u32)),
            // Signed operations extend a literal's sign and the others do not, so take only what both agree on.
            Type::B64 | Type::Mask => (bits >> 31 == 0).then_some(Self::Literal(bits as u32)),
            _ => Some(Self::Literal(truncate(bits, ty) as u32)),
        })
    }

    /// The bits that an operand of type `ty` gets from an inline constant or a literal. The literal of a `B64` is
    /// zero-extended here; signed operations extend its sign instead.
    #[inline]
    pub fn constant_bits(self, ty: Type) -> Option<u64> {
        let bits = match self {
            Self::Inline(code @ ZERO..=192) => (code - ZERO).into(),
            Self::Inline(code @ 193..=208) => (192 - i64::from(code)) as u64,
            Self::Inline(code @ FIRST_FLOAT..=INV_2_PI) => float_bits((code - FIRST_FLOAT).into(), ty),
            Self::Literal(high) if ty == Type::F64 => u64::from(high) << 32,
            Self::Literal(bits) => bits.into(),
            _ => return None,
        };
        Some(truncate(bits, ty))
    }
}
