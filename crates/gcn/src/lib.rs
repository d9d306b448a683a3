//! Instruction selection and machine passes for GCN, CDNA and RDNA.

pub mod late;
pub mod memory_model;
pub mod allocate;
pub mod mir;
mod output;
pub mod schedule;
pub mod stream;

pub use output::{CompiledFunction, KernelInputs, Relocation, Resources};
