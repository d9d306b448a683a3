//! Instruction selection and machine passes for GCN, CDNA and RDNA.

pub mod late;
mod assembly;
mod backend;
mod calls;
mod capabilities;
pub mod memory_model;
pub mod allocate;
pub mod mir;
mod output;
pub mod schedule;
mod print;
mod select;
pub mod stream;

pub use backend::{AfterPass, Backend, Options, Snapshot};
pub use calls::{add_callee_resources, is_reached_through_got};
pub use capabilities::capabilities;
pub use output::{CompiledFunction, KernelInputs, Relocation, Resources};
