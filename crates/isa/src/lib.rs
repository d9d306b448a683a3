//! AMDGPU targets and instructions: encode, decode, print and parse.

mod constants;
mod error;
mod image;
mod inst;
mod modifiers;
mod shape;
mod spelling;
mod target;
mod waitcnt;

pub use error::{DecodeError, EncodeError, Place, Problem};
pub use inst::{Form, Inst, Operand};
pub use modifiers::{Modifiers, RareModifiers};
pub use target::{Os, Setting, Target, TargetError};
pub use waitcnt::Waitcnt;
pub use wavecc_isa_tables::{
    FEATURES, Family, Feature, FeatureInfo, Files, Format, Generation, Implicit, Modifier, NVPTX_FEATURES, Op, OpInfo,
    OperandInfo, PROCESSORS, Processor, Role, Special, Trait, Type, Unit,
};
