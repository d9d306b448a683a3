//! A strict AMDGPU simulator and an IR interpreter.

mod alu;
mod cases;
mod check;
mod finding;
mod float;
mod interpret;
mod launch;
mod machine;
pub mod r600;
mod registers;
mod rules;

pub use cases::Case;
pub use check::{Report, check};
pub use finding::{Error, Finding, FindingKind};
pub use interpret::interpret;
pub use launch::{Arg, Buffer, Launch, Options, Outcome, Progress, Step, check_memory};
pub use machine::Simulator;
