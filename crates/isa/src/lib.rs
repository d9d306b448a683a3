//! AMDGPU targets and instructions: encode, decode, print and parse.

mod constants;
mod decode;
mod dpp;
mod encode;
mod error;
mod formats;
mod image;
mod inst;
mod modifiers;
pub mod r600;
mod rules;
mod shape;
mod spelling;
mod syntax;
mod target;
mod waitcnt;

pub use decode::{decode, decode_dual};
pub use encode::{check, check_dual, encode, encode_dual, encoded_size};
pub use error::{DecodeError, EncodeError, Place, Problem};
pub use formats::buffer_format;
pub use inst::{Form, Inst, Operand, Tag};
pub use modifiers::{Modifiers, RareModifiers};
pub use syntax::{ParseError, Parsed, parse, parse_register, parse_with, print, print_dual};
pub use target::{Os, Setting, Target, TargetError};
pub use waitcnt::Waitcnt;
pub use wavecc_isa_tables::{
    FEATURES, Family, Feature, FeatureInfo, Files, Format, Generation, Implicit, Modifier, NVPTX_FEATURES, Op, OpInfo,
    OperandInfo, PROCESSORS, Processor, Role, Special, Trait, Type, Unit,
};
