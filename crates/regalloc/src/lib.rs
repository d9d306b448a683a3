//! Spilling, register assignment and parallel copies for wavecc.

mod reg;

pub use reg::{File, Reg};
