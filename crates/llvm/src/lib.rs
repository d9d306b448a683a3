//! Reads and prints LLVM IR for wavecc.

mod lower;
mod names;
mod print;
mod text;
mod types;

pub use print::{print, print_function};
pub use text::parse;

type Result<T> = std::result::Result<T, wavecc_ir::Diagnostic>;
