//! The instruction tables of the R600 family.

use crate::Feature;

#[allow(clippy::all)]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/r600.rs"));
}

pub use generated::{Field, Format, Op};

/// A column of the tables. The Northern Islands processors other than Cayman use Evergreen's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    R600,
    R700,
    Evergreen,
    Cayman,
}

/// Where an instruction may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Control,
    Alu,
    Fetch,
}

/// The slots of a bundle that can run an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slots {
    Any,
    Vector,
    Trans,
    X,
    /// It fills X, Y and Z, and W too if it writes that channel.
    Three,
    Four,
}

#[derive(Debug)]
pub struct OpInfo {
    /// The name in LLVM's listings.
    pub spelling: &'static str,
    pub format: Format,
    pub sources: u8,
    pub needs: Option<Feature>,
    slots: [Slots; 4],
    patterns: [Option<(u64, u64)>; 4],
}

impl Op {
    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &generated::OPS[self as usize]
    }

    #[inline]
    pub fn slots(self, family: Family) -> Slots {
        self.info().slots[family as usize]
    }

    /// The mask and the value of the bits that identify the operation, if the family has it.
    #[inline]
    pub fn pattern(self, family: Family) -> Option<(u64, u64)> {
        self.info().patterns[family as usize]
    }
}

impl Format {
    pub fn stream(self) -> Stream {
        generated::FORMATS[self as usize].0
    }

    /// All but those that identify the operation.
    pub fn fields(self) -> &'static [Field] {
        generated::FORMATS[self as usize].1
    }
}

impl Field {
    /// The lowest bit and the width, which is zero if the family lacks the field.
    #[inline]
    pub fn place(self, family: Family) -> (u8, u8) {
        generated::PLACES[self as usize][family as usize]
    }
}
