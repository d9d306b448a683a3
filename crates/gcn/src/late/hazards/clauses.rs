//! Soft clauses: with xnack on or unknown, a run of SMEM or of VMEM instructions may be replayed from its start.
//!
//! So in a run of two or more, no member may write what any member reads, and a store may not follow a load. Any
//! other instruction ends the run.

use super::Cure;
use crate::late::facts::{Facts, Unit};
use crate::late::registers::{RegSet, grow};

const SCALAR: u8 = 1;
const VECTOR: u8 = 2;

#[derive(Clone, Copy, Default)]
pub(super) struct Clause {
    /// The kinds of run that may be open. The other fields mean nothing when there is none.
    open: u8,
    has_result: bool,
    reads: RegSet,
    writes: RegSet,
}

fn kind(facts: &Facts) -> u8 {
    match facts.unit {
        Unit::Smem => SCALAR,
        Unit::Vmem | Unit::Flat | Unit::Image => VECTOR,
        _ => 0,
    }
}

impl Clause {
    #[inline]
    pub fn check(&self, facts: &Facts, cure: &mut Cure) {
        if self.open & kind(facts) != 0 {
            let mut longer = *self;
            longer.add(facts);
            if (self.has_result && facts.writes_memory()) || longer.reads.intersects(&longer.writes) {
                cure.separate(1, 0);
            }
        }
    }

    #[inline]
    pub fn record(&mut self, facts: &Facts) {
        let kind = kind(facts);
        if kind != 0 {
            if self.open & kind == 0 {
                *self = Clause::default();
            }
            self.add(facts);
        }
        self.open = kind;
    }

    fn add(&mut self, facts: &Facts) {
        facts.for_each_read(|regs| self.reads.insert(regs));
        self.writes.insert(facts.result());
        self.has_result |= !facts.result().is_empty();
    }

    pub fn merge(&mut self, other: &Clause) -> bool {
        if other.open == 0 {
            return false;
        }
        if self.open == 0 {
            *self = Clause::default();
        }
        grow(&mut self.open, other.open)
            | grow(&mut self.has_result, other.has_result)
            | self.reads.merge(&other.reads)
            | self.writes.merge(&other.writes)
    }
}
