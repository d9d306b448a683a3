//! A strict AMDGPU simulator and an IR interpreter.

mod cases;
mod finding;
mod float;
mod launch;

pub use cases::Case;
pub use finding::{Error, Finding, FindingKind};
pub use launch::{Arg, Buffer, Launch, Options, Outcome, Progress, Step};
