//! What the hardware demands of an instruction stream, apart from the values that flow through it.
//!
//! Nothing here executes anything. [`Facts`] describe one instruction, and [`Waits`] and [`Hazards`] are states that
//! step over facts. The simulator steps them along the path that a wave takes; they can also be joined where paths
//! meet. The rules are written from the hardware's documented behaviour and share no table with the compiler.

mod cures;
mod facts;
mod hazards;
mod limits;
mod machine;
mod spacing;
mod waits;

pub(crate) use facts::{Facts, MatrixShape, Unit, decode_at};
pub(crate) use hazards::{Hazards, Rulebook};
pub(crate) use limits::{RegisterUse, check_descriptor, check_instruction};
pub(crate) use machine::Machine;
pub(crate) use waits::{Counter, Reach, Waits};

use crate::finding::Fault;

/// Where a rule puts what it finds: an error stops the wave, and a warning is a breach of a disputed rule.
pub(crate) type Warnings = Vec<Fault>;
