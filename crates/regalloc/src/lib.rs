//! Spilling, register assignment and parallel copies for wavecc.
//!
//! The crate knows no instruction set. A back end describes what its program does to one register file as a
//! [`Function`], and gets back an [`Allocation`]: a register for each operand and the moves before each instruction.

mod affinity;
mod allocation;
mod assign;
mod check;
mod function;
mod ion;
mod liveness;
mod parallel;
mod pressure;
mod reg;
mod set;
mod view;

pub use allocation::{Allocation, Move, Place};
pub use assign::{Registers, SsaAllocator, TooFewRegisters};
pub use check::check;
pub use function::{Function, Operand, Role, Value};
pub use ion::IonAllocator;
pub use pressure::Pressure;
pub use reg::{File, Reg};
pub use set::RegSet;

/// Makes `table` hold `len` copies of `value`, keeping its buffer.
fn refill<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
