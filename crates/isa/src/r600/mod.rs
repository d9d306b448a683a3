//! The R600 family: R600, R700, Evergreen and Northern Islands.
//!
//! A kernel is a control-flow program followed by its clauses. An ALU clause holds bundles of up to five operations
//! that run together; a fetch clause holds reads from memory. Addresses count units of 8 bytes from the kernel's start.

mod chip;
mod instruction;
mod print;
mod program;

pub use chip::{Chip, abi};
pub use instruction::{Instruction, Source, Swizzle};
pub use print::{show_alu, show_control, show_fetch};
pub use program::{Bundle, Clause, Malformed, Program, Step, TRANS};
pub use wavecc_isa_tables::r600::{Family, Field, Format, Op, Slots, Stream};
