//! The differential fuzzer: random programs, run in the IR interpreter and, compiled, in the simulator.
//!
//! A seed gives a [`Setup`] and a program that the setup's processor can run. [`Trial`] compares the two runs, and
//! [`shrink`] cuts a failing program down.

mod generate;
mod program;
mod setup;
mod shrink;
mod trial;
mod types;

pub use generate::{Abilities, generate};
pub use program::Program;
pub use setup::Setup;
pub use shrink::shrink;
pub use trial::{Failure, Trial, case_file, catch_panics, compare};
