//! Instruction selection and machine passes for GCN, CDNA and RDNA.

pub mod allocate;
mod assembly;
mod backend;
mod calls;
mod capabilities;
pub mod explain;
pub mod late;
pub mod memory_model;
pub mod mir;
mod output;
mod print;
pub mod schedule;
mod select;
pub mod stream;
mod trace;

pub use backend::{AfterPass, Backend, Options, Snapshot};
pub use calls::{add_callee_resources, is_reached_through_got};
pub use capabilities::capabilities;
pub use output::{CompiledFunction, KernelInputs, Relocation, Resources};
pub use trace::Tracing;
