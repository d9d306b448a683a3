//! Why an instruction cannot be encoded or decoded. The errors are small and `Copy`, since a compiler asks often
//! whether a form is legal and mostly ignores the reason.

use std::fmt;

use crate::{Form, Modifier, Op};

/// The part of an instruction that is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Whole,
    Dst(u8),
    Src(u8),
    Modifier(Modifier),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    UnsupportedOp,
    UnsupportedForm(Form),
    /// A half of a VOPD pair on its own.
    LoneHalf,
    MissingOperand,
    ExtraOperand,
    /// The field cannot hold this kind of operand.
    WrongKind,
    MustBeVcc,
    /// The dwords it should have.
    WrongWidth(u8),
    /// The alignment it should have.
    Misaligned(u8),
    NoSuchRegister,
    OnlyLow128,
    MixedFiles,
    ResultMustBeData,
    LiteralNotAllowed,
    SecondLiteral,
    ConstantBus,
    OutOfRange,
    NotAllowed,
    Required,
    AddressMode,
    /// The parts that an image address should have.
    AddressParts(u8),
    SameBank,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnsupportedOp => "this processor does not have the instruction",
            Self::UnsupportedForm(form) => return write!(f, "the instruction has no {} form here", form.name()),
            Self::LoneHalf => "a dual instruction needs both its halves",
            Self::MissingOperand => "this operand is required",
            Self::ExtraOperand => "the instruction takes no operand here",
            Self::WrongKind => "this kind of operand cannot be encoded here",
            Self::MustBeVcc => "this form can only use VCC as its lane mask",
            Self::WrongWidth(1) => "expected a single register",
            Self::WrongWidth(dwords) => return write!(f, "expected {dwords} registers"),
            Self::Misaligned(to) => return write!(f, "the first register must be a multiple of {to}"),
            Self::NoSuchRegister => "this processor has no such register or constant",
            Self::OnlyLow128 => "a 16-bit operand of a short form reaches only v0 to v127",
            Self::MixedFiles => "these operands must all be VGPRs or all be AGPRs",
            Self::ResultMustBeData => "the atomic returns into its data registers",
            Self::LiteralNotAllowed => "a literal cannot be encoded here",
            Self::SecondLiteral => "an instruction has room for only one literal",
            Self::ConstantBus => "too many SGPRs and literals for the constant bus",
            Self::OutOfRange => "the value does not fit its field",
            Self::NotAllowed => "the instruction does not take this modifier here",
            Self::Required => "the instruction needs this modifier with these operands",
            Self::AddressMode => "this processor cannot address memory with these operands",
            Self::AddressParts(count) => return write!(f, "with these modifiers the address is a list of {count}"),
            Self::SameBank => "the two halves must use different VGPR banks",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodeError {
    pub op: Op,
    pub place: Place,
    pub problem: Problem,
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot encode {}", self.op.name())?;
        match self.place {
            Place::Whole => Ok(()),
            Place::Dst(index) => write!(f, ", destination {index}"),
            Place::Src(index) => write!(f, ", source {index}"),
            Place::Modifier(modifier) => write!(f, ", `{}`", modifier.name()),
        }?;
        write!(f, ": {}", self.problem)
    }
}

impl std::error::Error for EncodeError {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The instruction goes on past the end of the bytes.
    Truncated,
    UnknownOpcode,
    InvalidOperand(Op),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated => f.write_str("the bytes end in the middle of an instruction"),
            Self::UnknownOpcode => f.write_str("not an instruction of this processor"),
            Self::InvalidOperand(op) => write!(f, "{} with an operand that it cannot have", op.name()),
        }
    }
}

impl std::error::Error for DecodeError {}
