//! The SSA IR of wavecc: types, functions, verifier and diagnostics.
//!
//! An instruction and its result are one [`Value`]. Blocks take parameters instead of holding phis. There are no
//! aggregates, switches or `getelementptr`: they become scalars, branches and [`Opcode::PtrAdd`] as they are built.

mod assembly;
mod builder;
mod diagnostic;
mod function;
pub mod input;
mod intrinsic;
mod module;
mod opcode;
mod source_map;
mod types;
mod verify;

pub use assembly::{Assembly, AssemblyId, Constraint, Direction};
pub use builder::Builder;
pub use diagnostic::{Diagnostic, Span};
pub use function::{Block, BlockData, Edge, Function, Inst, Terminator, Value, ValueList};
pub use intrinsic::{BufferOperands, Effects, Intrinsic, Uniformity};
pub use module::{
    Alias, Attributes, CallingConvention, Denormals, Extension, FuncId, Global, GlobalId, GlobalReference, Inlining,
    Linkage, Module, Param, Symbol, Visibility,
};
pub use opcode::{Access, AtomicOp, Bits, Dim, Flags, FloatCC, IntCC, Opcode, Ordering, Scope};
pub use source_map::{FileId, Location, LocationId, Site, SourceFile, SourceMap, Subprogram, SubprogramId};
pub use types::{AddressSpace, Scalar, Type};
pub use verify::{Verifier, verify, verify_symbols};
