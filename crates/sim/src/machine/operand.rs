//! Operands as the executor wants them: a place, and the part of it that counts.
//!
//! SDWA, `op_sel`, packed halves, d16 and the `neg` and `abs` modifiers all come down to these few fields.

use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::wave::{Value, Wave};
use crate::alu::{Class, Type, low_bits};
use crate::registers::{EXEC, NULL, Span, VCC, VGPR};
use std::f64::consts::TAU;
use wavecc_isa::{Operand, Special};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Constant(u64),
    Scalar(u16),
    Vector(u16),
    /// Each lane's own bit of a lane mask.
    MaskBit(u16),
    /// Whether a lane mask is empty.
    IsZero(u16),
    /// A mask of the lanes below each lane.
    LanesBelow,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub place: Place,
    /// Reads two registers.
    pub wide: bool,
    /// The lowest bit of the field.
    pub shift: u8,
    /// A signed field is extended to the operand's width.
    pub field: Type,
    pub keep: u64,
    pub flip: u64,
}

impl Source {
    pub const ZERO: Source = Source::new(Place::Constant(0), Type::NONE);

    pub const fn new(place: Place, of: Type) -> Source {
        let keep = if of.bits == 0 { 0 } else { u64::MAX >> (64 - of.bits) };
        Source { place, wide: of.bits > 32, shift: 0, field: Type::unsigned(64), keep, flip: 0 }
    }

    /// An operand of type `of`. Constants are spelled in the type of its elements.
    pub fn of(operand: Operand, of: Type, element: Type) -> Source {
        let place = match operand {
            Operand::Inline(code) => Place::Constant(inline_constant(code, element)),
            Operand::Literal(bits) if element.bits == 64 && element.is_float() => {
                Place::Constant(u64::from(bits) << 32)
            }
            Operand::Literal(bits) if element.bits == 64 => {
                Place::Constant(Type { bits: 32, ..of }.int(bits.into()) as u64)
            }
            Operand::Literal(bits) => Place::Constant(bits.into()),
            Operand::Imm(number) => Place::Constant(Type { bits: 16, ..of }.int(number as u64) as u64),
            Operand::Special(Special::Vccz) => Place::IsZero(VCC),
            Operand::Special(Special::Execz) => Place::IsZero(EXEC),
            // Only a 64-bit read gives an aperture; a 32-bit one gives its low half.
            Operand::Special(Special::SharedBase) => Place::Constant(SHARED_APERTURE),
            Operand::Special(Special::SharedLimit) => Place::Constant(SHARED_APERTURE | 0xffff_ffff),
            Operand::Special(Special::PrivateBase) => Place::Constant(PRIVATE_APERTURE),
            Operand::Special(Special::PrivateLimit) => Place::Constant(PRIVATE_APERTURE | 0xffff_ffff),
            _ => match Span::of(operand) {
                span if span.is_empty() => Place::Constant(0),
                span if span.is_vector() => Place::Vector(span.first),
                span => Place::Scalar(span.first),
            },
        };
        Source { wide: of.bits > 32 && Span::of(operand).count > 1, ..Source::new(place, of) }
    }

    pub fn dword(operand: Operand) -> Source {
        Source::of(operand, Type::U32, Type::U32)
    }

    /// Moves the field up by `bits`, into the next register if need be.
    pub fn shifted(mut self, bits: u8) -> Source {
        match &mut self.place {
            Place::Scalar(register) | Place::Vector(register) if bits == 32 => *register += 1,
            Place::Constant(constant) => *constant >>= bits,
            _ => self.shift += bits,
        }
        self
    }

    pub fn modified(self, sign: u64, abs: bool, neg: bool) -> Source {
        Source { keep: self.keep & !(sign * u64::from(abs)), flip: self.flip ^ (sign * u64::from(neg)), ..self }
    }

    /// The first register that it reads, for reports.
    pub fn register(&self) -> u16 {
        match self.place {
            Place::Scalar(register) | Place::Vector(register) | Place::MaskBit(register) | Place::IsZero(register) => {
                register
            }
            Place::Constant(_) | Place::LanesBelow => NULL,
        }
    }

    /// Cuts the field out. Applied to a shadow, it gives the field's shadow.
    #[inline]
    pub fn select(&self, raw: u64) -> u64 {
        let unused = 64 - u32::from(self.field.bits);
        let raised = raw >> self.shift << unused;
        self.keep & if self.field.class == Class::Signed { (raised as i64 >> unused) as u64 } else { raised >> unused }
    }

    #[inline]
    pub fn read(&self, wave: &Wave, lane: usize) -> Value {
        let raw = match self.place {
            Place::Constant(constant) => constant.into(),
            Place::Scalar(register) => wave.scalar(register, self.wide),
            Place::Vector(register) => wave.vector(register, self.wide, lane),
            Place::MaskBit(register) => wave.mask(register).map(|mask| mask >> lane),
            Place::IsZero(register) => wave.mask(register).is_zero(),
            Place::LanesBelow => low_bits(lane as u32).into(),
        };
        Value { bits: self.select(raw.bits) ^ self.flip, undefined: self.select(raw.undefined) }
    }
}

fn inline_constant(code: u8, of: Type) -> u64 {
    let float = match code {
        ..=192 => return u64::from(code.saturating_sub(128)),
        193..240 => return (192 - i64::from(code)) as u64 & low_bits(of.bits.max(32).into()),
        240..248 => [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0][usize::from(code - 240)],
        // The hardware's double is one step below the nearest.
        248.. => f64::from_bits(TAU.recip().to_bits() - 1),
    };
    match of {
        Type { bits: 64, .. } => float.to_bits(),
        Type::F16 => of.narrow(float),
        Type { class: Class::Brain, .. } => Type::F32.narrow(float) >> 16,
        _ => Type::F32.narrow(float),
    }
}

/// What becomes of the rest of a register when a field is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rest {
    Zero,
    /// Sign bits above the field and zeros below.
    Sign,
    Keep,
    Undefined,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dest {
    pub register: u16,
    pub shift: u8,
    pub bits: u8,
    pub rest: Rest,
}

impl Dest {
    pub fn whole(register: u16, bits: u8) -> Dest {
        Dest { register, shift: 0, bits, rest: Rest::Zero }
    }

    /// A scalar operand that is no register takes nothing.
    pub fn of(operand: Operand, bits: u8) -> Dest {
        let span = Span::of(operand);
        Dest::whole(if span.is_empty() { NULL } else { span.first }, bits)
    }

    pub fn half(register: u16, high: bool, rest: Rest) -> Dest {
        Dest { register, shift: 16 * u8::from(high), bits: 16, rest }
    }

    #[inline]
    pub fn write(&self, wave: &mut Wave, lane: usize, mut value: Value) {
        if self.bits < 32 {
            let field = low_bits(self.bits.into()) << self.shift;
            let around = |rest: Value| value.merge(rest, |new, old| new << self.shift & field | old & !field);
            value = match self.rest {
                Rest::Zero => around(Value::default()),
                Rest::Sign => {
                    value.map(|bits| (Type { class: Class::Signed, bits: self.bits }.int(bits) as u64) << self.shift)
                }
                Rest::Keep => around(wave.vector(self.register, false, lane)),
                Rest::Undefined => around(Value::UNDEFINED),
            };
        }
        if self.register >= VGPR {
            wave.set_vector(self.register, self.bits > 32, lane, value);
        } else {
            wave.set_scalar(self.register, self.bits > 32, value);
        }
    }
}
