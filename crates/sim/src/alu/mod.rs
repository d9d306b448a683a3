//! What one lane of an arithmetic instruction computes. Scalar, vector and packed instructions share it.
//!
//! An operation is looked up by its mnemonic, once, when the instruction is decoded. The stem picks the function and
//! the suffixes pick the types, so `min3` is written once for all of `v_min3_{i,u}{16,32}`. Registers, lanes and
//! operand selection are the executor's business.

mod atomic;
mod convert;
mod integer;
mod real;
mod scalar;
mod undefined;

pub(crate) use convert::decode_fp8;
use real::min_max;
pub(crate) use undefined::scramble;

use crate::float::{Bf16, F16, Float};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Class {
    #[default]
    Unsigned,
    Signed,
    Float,
    Brain,
    Fp8,
    Bf8,
}

/// No bits means no operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Type {
    pub class: Class,
    pub bits: u8,
}

/// Calls a generic expression with `$format` standing for the float format of a type.
macro_rules! with_format {
    ($type:expr, $format:ident => $body:expr) => {
        match ($type.bits, $type.class) {
            (32, _) => {
                type $format = f32;
                $body
            }
            (64, _) => {
                type $format = f64;
                $body
            }
            (_, Class::Brain) => {
                type $format = Bf16;
                $body
            }
            _ => {
                type $format = F16;
                $body
            }
        }
    };
}
use with_format;

impl Type {
    pub const NONE: Type = Type::unsigned(0);
    pub const U32: Type = Type::unsigned(32);
    pub const F16: Type = Type { class: Class::Float, bits: 16 };
    pub const F32: Type = Type { class: Class::Float, bits: 32 };
    pub const F64: Type = Type { class: Class::Float, bits: 64 };

    pub const fn unsigned(bits: u8) -> Type {
        Type { class: Class::Unsigned, bits }
    }

    /// Reads a suffix of a mnemonic, such as `f32` or `iu8`.
    pub fn parse(suffix: &str) -> Option<Type> {
        let (letters, digits) = suffix.split_at(suffix.find(|c: char| c.is_ascii_digit())?);
        let bits = digits.parse().ok().filter(|&bits| bits <= 64)?;
        let class = match (letters, bits) {
            ("b" | "u" | "iu", _) => Class::Unsigned,
            ("i", _) => Class::Signed,
            ("f" | "xf", _) => Class::Float,
            ("bf", 16) => Class::Brain,
            ("fp", 8) => Class::Fp8,
            ("bf", 8) => Class::Bf8,
            _ => return None,
        };
        Some(Type { class, bits })
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::Brain)
    }

    #[inline]
    pub fn mask(self) -> u64 {
        low_bits(self.bits.into())
    }

    #[inline]
    pub fn sign(self) -> u64 {
        self.mask() ^ self.mask() >> 1
    }

    /// The integer that the low bits of `raw` stand for.
    #[inline]
    pub fn int(self, raw: u64) -> i128 {
        let sign = if self.class == Class::Signed { self.sign() } else { 0 };
        i128::from((raw & self.mask()) ^ sign) - i128::from(sign)
    }

    #[inline]
    pub fn float(self, raw: u64) -> f64 {
        with_format!(self, T => T::from_raw(raw).widen())
    }

    /// Rounds to nearest.
    #[inline]
    pub fn narrow(self, value: f64) -> u64 {
        with_format!(self, T => T::narrow(value).raw())
    }

    #[inline]
    pub fn flushed(self, raw: u64) -> u64 {
        with_format!(self, T => T::from_raw(raw).flushed().raw())
    }

    pub fn saturate(self, value: i128) -> u64 {
        let least = if self.class == Class::Signed { self.int(self.sign()) } else { 0 };
        value.clamp(least, least + i128::from(self.mask())) as u64 & self.mask()
    }
}

/// A mask of `count` bits, for counts from 0 up.
#[inline]
pub(crate) fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The MODE register, and what else changes a result without being an operand.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mode {
    pub register: u32,
    pub perturb: Option<u64>,
    /// The major version of the instruction set, 6 to 12.
    pub generation: u8,
    /// CDNA 3's 8-bit floats have one NaN, no infinity, no negative zero and a larger bias.
    pub fp8_fnuz: bool,
}

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;

    /// 0 is to nearest, 1 up, 2 down and 3 toward zero.
    #[inline]
    pub fn rounding(self, of: Type) -> u32 {
        self.register >> if of.bits == 32 { 0 } else { 2 } & 3
    }

    /// Bit 0 keeps denormal inputs and bit 1 denormal results.
    #[inline]
    pub fn denormals(self, of: Type) -> u32 {
        self.register >> if of.bits == 32 { 4 } else { 6 } & 3
    }
}

/// Where an input comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// The next source operand.
    #[default]
    Operand,
    /// The destination's old value.
    Accumulator,
    /// SCC, or this lane's bit of a lane mask.
    Flag,
}

#[derive(Clone, Copy)]
enum Function {
    Value(fn(&Lane) -> u64),
    /// Also yields SCC, or this lane's bit of a lane mask.
    Flagged(fn(&Lane) -> (u64, bool)),
    /// Sets SCC if the result is not zero.
    Tested(fn(&Lane) -> u64),
}

/// A function with its signature, which has one letter per input:
///
/// | Letter | Input |
/// |---|---|
/// | `s`, `d` | an operand of the mnemonic's last or first type |
/// | `h`, `u`, `i`, `U` | an operand of type u16, u32, i32 or u64 |
/// | `D`, `A` | the old value of the destination, as the first type or as u32 |
/// | `n` | a shift count, as wide as the last type but at most 32 bits |
/// | `c` | the incoming flag |
///
/// The result has the mnemonic's first type, unless `>` names another, or none.
type Definition = (&'static str, Function);

fn value(signature: &'static str, function: fn(&Lane) -> u64) -> Definition {
    (signature, Function::Value(function))
}

fn flagged(signature: &'static str, function: fn(&Lane) -> (u64, bool)) -> Definition {
    (signature, Function::Flagged(function))
}

/// One arithmetic operation with its types and output modifiers.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    function: Function,
    pub inputs: [Type; 4],
    pub roles: [Role; 4],
    pub result: Type,
    /// The first and last type in the mnemonic, which for packed data are those of the elements.
    named: [Type; 2],
    /// The outcomes that a comparison accepts, a truth table, or which inputs of a dot product are signed.
    pub detail: u8,
    flushed_width: u8,
    pub clamp: bool,
    pub omod: u8,
}

impl Operation {
    /// `name` is a mnemonic without its `v_` or `s_`.
    pub fn find(name: &str, is_scalar: bool) -> Option<Operation> {
        let words = name.split('_').filter(|word| !matches!(*word, "nc" | "num"));
        let types: Vec<Type> = words.clone().filter_map(Type::parse).collect();
        let stem = words.filter(|word| Type::parse(word).is_none()).collect::<Vec<_>>().join("_");
        let named = [*types.first()?, *types.last()?];
        let [to, from] = if stem.starts_with("dot") { [named[0], *types.get(1)?] } else { named };
        // These have a carry out, though only GFX12 says so in the name.
        let stem = if stem == "mad" && to.bits == 64 { "mad_co".to_owned() } else { stem };
        let (mut detail, scalar) = (0, is_scalar.then(|| scalar::find(&stem, from)).flatten());
        let (signature, function) = match stem.split_once('_') {
            Some(("cmp" | "cmpx" | "cmps" | "cmpsx" | "cmpk", test)) if test != "class" => {
                detail = outcomes(test, from)?;
                flagged("ss>", |x| (0, x.op.detail & x.compare() != 0))
            }
            Some(("atomic", update)) => atomic::find(update, from)?,
            _ if stem.starts_with("cvt") || stem.starts_with("dot") => convert::find(&stem, to, from)?,
            _ if from.is_float() => real::find(&stem)?,
            _ => scalar.or_else(|| integer::find(&stem))?,
        };
        let (inputs, result) = signature.split_once('>').unwrap_or((signature, "d"));
        let type_of = |letter| match letter {
            's' => from,
            'd' | 'D' => to,
            'i' => Type { class: Class::Signed, bits: 32 },
            'h' => Type::unsigned(16),
            'U' => Type::unsigned(64),
            'n' => Type::unsigned(from.bits.min(32)),
            'c' => Type::unsigned(1),
            _ => Type::U32,
        };
        let role_of = |letter| match letter {
            Some('D' | 'A') => Role::Accumulator,
            Some('c') => Role::Flag,
            _ => Role::Operand,
        };
        Some(Operation {
            function,
            inputs: std::array::from_fn(|i| inputs.chars().nth(i).map_or(Type::NONE, type_of)),
            roles: std::array::from_fn(|i| role_of(inputs.chars().nth(i))),
            result: result.chars().next().map_or(Type::NONE, type_of),
            named: if stem.starts_with("dot") { [from, named[1]] } else { named },
            detail,
            flushed_width: real::flushed_width(&stem, from),
            clamp: false,
            omod: 0,
        })
    }

    pub fn sets_flag(&self) -> bool {
        !matches!(self.function, Function::Value(_))
    }

    /// The type of the elements of the inputs, which decides what an inline constant means.
    pub fn element(&self) -> Type {
        self.named[1]
    }

    /// Whether the host can give the result that the mode asks for: it rounds doubles only to nearest.
    pub fn is_modelled_in(&self, mode: Mode) -> bool {
        !(self.result.is_float() && self.result.bits == 64 && mode.rounding(self.result) != 0)
    }

    /// `raw` holds the inputs, each cut to its type's width.
    #[inline]
    pub fn apply(&self, raw: [u64; 4], mode: &Mode) -> (u64, bool) {
        let lane = Lane { raw, op: self, mode };
        let (result, flag) = match self.function {
            Function::Flagged(function) => function(&lane),
            Function::Value(function) | Function::Tested(function) => (function(&lane), false),
        };
        let result = result & self.result.mask();
        (result, flag || (matches!(self.function, Function::Tested(_)) && result != 0))
    }
}

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

fn outcomes(test: &str, of: Type) -> Option<u8> {
    const IN_ORDER: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
    let test = match test {
        "tru" => "t",
        "ne" if !of.is_float() => "lg",
        other => other,
    };
    IN_ORDER.iter().position(|&name| name == test).map(|mask| mask as u8)
}

/// The inputs of one lane.
struct Lane<'a> {
    raw: [u64; 4],
    op: &'a Operation,
    mode: &'a Mode,
}

impl Lane<'_> {
    #[inline]
    fn int(&self, input: usize) -> i128 {
        self.op.inputs[input].int(self.raw[input])
    }

    /// The width of the first input.
    #[inline]
    fn width(&self) -> u32 {
        self.op.inputs[0].bits.into()
    }

    /// An input as a shift count for the result's width.
    #[inline]
    fn count(&self, input: usize) -> u32 {
        self.raw[input] as u32 & (u32::from(self.op.result.bits) - 1)
    }

    /// An integer result, which wraps unless the instruction clamps.
    #[inline]
    fn fit(&self, value: i128) -> u64 {
        if self.op.clamp { self.op.result.saturate(value) } else { value as u64 }
    }

    #[inline]
    fn denormals(&self, of: Type) -> u32 {
        match of.class {
            _ if self.op.flushed_width == of.bits => 0,
            Class::Brain => 3,
            _ => self.mode.denormals(of),
        }
    }

    #[inline]
    fn float_as(&self, of: Type, raw: u64) -> f64 {
        of.float(if self.denormals(of) & 1 == 0 { of.flushed(raw) } else { raw })
    }

    #[inline]
    fn float(&self, input: usize) -> f64 {
        self.float_as(self.op.inputs[input], self.raw[input])
    }

    /// A float result. For narrow types `value` must be exact or rounded to odd.
    #[inline]
    fn round(&self, value: f64) -> u64 {
        self.round_as(self.op.result, value)
    }

    fn round_as(&self, to: Type, mut value: f64) -> u64 {
        let keeps_denormals = self.denormals(to) & 2 != 0;
        // The hardware ignores the output modifier unless it may flush and need not honour NaNs.
        if self.op.omod != 0 && !keeps_denormals && self.mode.register & Mode::IEEE == 0 {
            value *= [1.0, 2.0, 4.0, 0.5][usize::from(self.op.omod & 3)];
        }
        if self.op.clamp && (!value.is_nan() || self.mode.register & Mode::DX10_CLAMP != 0) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        if to == Type::F16 && self.mode.register & Mode::FP16_OVERFLOW != 0 && value.is_finite() {
            value = value.clamp(-65504.0, 65504.0);
        }
        let raw = match self.mode.rounding(to) {
            0 => to.narrow(value),
            direction => round_directed(to, value, direction == if value < 0.0 { 2 } else { 1 }),
        };
        if keeps_denormals { raw } else { to.flushed(raw) }
    }

    fn compare(&self) -> u8 {
        let order = if self.op.inputs[0].is_float() {
            self.float(0).partial_cmp(&self.float(1))
        } else {
            Some(self.int(0).cmp(&self.int(1)))
        };
        order.map_or(UNORDERED, |order| [LESS, EQUAL, GREATER][(order as i8 + 1) as usize])
    }
}

/// Rounds toward zero or away from it.
fn round_directed(to: Type, value: f64, away: bool) -> u64 {
    let toward_zero = with_format!(to, T => T::truncate(value).raw());
    toward_zero + u64::from(away && to.float(toward_zero).abs() < value.abs())
}

#[cfg(test)]
mod tests;
