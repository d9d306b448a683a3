//! Takes a module through the shared passes, a back end and the object writer.
//!
//! The `wavecc` program, the tests and the benchmark use this crate and what it re-exports. It may change in any
//! release: the stable API is the crate `wavecc`.
#![warn(missing_docs)]

mod arguments;
mod assembly;
mod compiler;
mod dwarf;
mod emit;
#[allow(missing_docs)]
pub mod explanation;
mod lds;
mod module;
mod observer;
#[allow(missing_docs)]
mod occupancy;
mod r600;
mod report;
mod workers;

pub use assembly::{assemble, assemble_instruction, disassemble, disassemble_instruction, disassemble_with_source};
pub use compiler::{Compiler, Emit, Options, Output, Stress};
pub use module::Module;
pub use report::KernelReport;
pub use wavecc_code_object as code_object;
pub use wavecc_ir as ir;
pub use wavecc_ir::{Denormals, Diagnostic, Type};
pub use wavecc_isa as isa;
pub use wavecc_isa::Target;
pub use wavecc_llvm::LinkError;
pub use wavecc_middle::Timings;
#[cfg(feature = "simulator")]
pub use wavecc_sim as sim;
