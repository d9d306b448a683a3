//! The spelling of registers and constants, both ways.

use std::fmt;

use super::cursor::{Cursor, Result, error};
use crate::constants::INV_2_PI;
use crate::{Feature, Operand, OperandInfo, Role, Special, Target, Type};

impl fmt::Display for Operand {
    /// Writes a constant as an f32 operand would have it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, index, dwords) = match *self {
            Self::None => return f.write_str("off"),
            Self::Sgpr { index, dwords } => ("s", index, dwords),
            Self::Vgpr { index, dwords } => ("v", index, dwords),
            Self::Agpr { index, dwords } => ("a", index, dwords),
            Self::Ttmp { index, dwords } => ("ttmp", index, dwords),
            Self::Special(special) => return f.write_str(special.name()),
            Self::Inline(code) => {
                return match self.constant_bits(Type::F32) {
                    Some(bits) if code < 240 => write!(f, "{}", bits as i32),
                    Some(bits) => write!(f, "{:?}", f32::from_bits(bits as u32)),
                    None => write!(f, "<operand code {code}>"),
                };
            }
            Self::Literal(bits) => return write!(f, "{bits:#x}"),
            Self::Imm(value) => return write!(f, "{value}"),
        };
        match dwords {
            1 => write!(f, "{file}{index}"),
            _ => write!(f, "{file}[{index}:{}]", i32::from(index) + i32::from(dwords) - 1),
        }
    }
}

pub(super) fn write(f: &mut fmt::Formatter, target: &Target, operand: Operand, info: &OperandInfo) -> fmt::Result {
    let ty = widened(info.ty);
    let inlinable = |bits: u32| matches!(from_integer(target, bits.into(), ty, false), Some(Operand::Inline(_)));
    match operand {
        Operand::Inline(_) if info.role == Role::Literal => {
            write!(f, "{:#x}", operand.constant_bits(info.ty).unwrap_or(0))
        }
        Operand::Inline(INV_2_PI) if matches!(info.ty, Type::B64 | Type::F64) => f.write_str("0.15915494309189532"),
        // Bare, it would assemble to the inline constant.
        Operand::Literal(bits) if info.role != Role::Literal && inlinable(bits) => write!(f, "lit({operand})"),
        _ => write!(f, "{operand}"),
    }
}

/// Which half of a VGPR an operand names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Half {
    Low,
    High,
}

fn special(name: &str) -> Option<Special> {
    Special::from_name(name)
        .or_else(|| Special::ALL.iter().copied().find(|it| it.name().strip_prefix("src_") == Some(name)))
}

/// Reads a register or `off`, if one comes next.
pub(super) fn register(cursor: &mut Cursor) -> Result<Option<(Operand, Option<Half>)>> {
    let (at, mut ahead) = (cursor.at, *cursor);
    let word = ahead.word();
    let (word, half) = match word.split_once('.') {
        Some((word, "l")) => (word, Some(Half::Low)),
        Some((word, "h")) => (word, Some(Half::High)),
        _ => (word, None),
    };
    let (file, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
    let named = special(word).map(Operand::Special).or((word == "off").then_some(Operand::None));
    let (first, last) = match file {
        _ if named.is_some() && half.is_none() => {
            *cursor = ahead;
            return Ok(named.map(|operand| (operand, None)));
        }
        "s" | "v" | "a" | "acc" | "ttmp" if digits.is_empty() && ahead.eat("[") => {
            let first = ahead.integer()?;
            let last = if ahead.eat(":") { ahead.integer()? } else { first };
            ahead.expect("]")?;
            (first, last)
        }
        "s" | "v" | "a" | "acc" | "ttmp" if !digits.is_empty() && digits.bytes().all(|c| c.is_ascii_digit()) => {
            let index = digits.parse().unwrap_or(i64::MAX);
            (index, index)
        }
        _ => return Ok(None),
    };
    if first < 0 || last > 255 || !(0..32).contains(&last.saturating_sub(first)) {
        return error(at, "no such register or range of registers");
    }
    let (index, dwords) = (first as u8, (last - first + 1) as u8);
    *cursor = ahead;
    let operand = match file {
        "s" => Operand::Sgpr { index, dwords },
        "v" => Operand::Vgpr { index, dwords },
        "ttmp" => Operand::Ttmp { index, dwords },
        _ => Operand::Agpr { index, dwords },
    };
    Ok(Some((operand, half)))
}

/// In assembly a 16-bit integer operand has the constants of a 32-bit one: -1 is inline, and 0xffff is not.
fn widened(ty: Type) -> Type {
    if ty == Type::B16 { Type::B32 } else { ty }
}

/// The constant for an integer, which must fit the operand as a signed or an unsigned number.
pub(super) fn from_integer(target: &Target, value: i64, ty: Type, force_literal: bool) -> Option<Operand> {
    let bits = if ty.is_16_bit() { 16 } else { 32 };
    let fits = (-(1 << (bits - 1))..1 << bits).contains(&value);
    let literal = match widened(ty) {
        Type::F16 | Type::Bf16 if fits => Some(Operand::Literal((value as u16).into())),
        _ if fits => Some(Operand::Literal(value as u32)),
        Type::F64 if value as u32 == 0 => Some(Operand::Literal((value >> 32) as u32)),
        _ => None,
    };
    let inline = |bits| Operand::inline(bits, widened(ty), target);
    match ty {
        _ if force_literal => literal,
        // A number that fits a dword is also the high half of an f64.
        Type::F64 => inline(value as u64).or_else(|| inline(literal?.constant_bits(ty)?)).or(literal),
        Type::B64 => inline(value as u64).or(literal),
        _ => literal.map(|literal| inline(value as u64).unwrap_or(literal)),
    }
}

/// Rounds to the nearest float with these exponent and fraction widths; `None` if that is infinite.
fn narrow(value: f64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let bias = (1 << (exponent_bits - 1)) - 1;
    let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(1 - bias);
    let units = (value.abs() * 2f64.powi(fraction_bits as i32 - exponent)).round_ties_even() as u64;
    // A carry out of the fraction, and the hidden bit, add to the exponent.
    let magnitude = (((exponent + bias - 1) as u64) << fraction_bits).saturating_add(units);
    let sign = u64::from(value.is_sign_negative()) << (exponent_bits + fraction_bits);
    (magnitude >> fraction_bits < (1 << exponent_bits) - 1).then_some(sign | magnitude)
}

/// The constant for a float, rounded to the operand's precision.
pub(super) fn from_float(target: &Target, value: f64, ty: Type, force_literal: bool) -> Option<Operand> {
    let (bits, read_as) = match ty {
        Type::B64 | Type::F64 => (value.to_bits(), Type::F64),
        Type::F16 | Type::PkF16 => (narrow(value, 5, 10)?, Type::F16),
        Type::SplatF16 => (narrow(value, 5, 10)?, ty),
        Type::Bf16 | Type::PkBf16 => (narrow(value, 8, 7)?, Type::Bf16),
        _ => (narrow(value, 8, 23)?, Type::F32),
    };
    let is_inv_2_pi = value as f32 == 0.15915494 && target.has(Feature::Inv2Pi) && read_as == Type::Bf16;
    let inline = Operand::inline(bits, read_as, target).or(is_inv_2_pi.then_some(Operand::Inline(INV_2_PI)));
    inline.filter(|_| !force_literal).or(match ty {
        Type::B64 => None,
        Type::F64 => Some(Operand::Literal((bits >> 32) as u32)),
        _ => Some(Operand::Literal(bits as u32)),
    })
}
