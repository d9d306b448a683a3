//! Marks runs of loads or stores from one base with `s_clause`, so that other waves do not break up their use of
//! the cache.

use wavecc_isa::{self as isa, Generation, Op, Operand, Role, Target, Trait};

use crate::late::facts::{Facts, Unit};
use crate::late::flow::Insertions;
use crate::late::immediate;

/// What the members of a clause have in common.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    unit: isa::Unit,
    is_store: bool,
    /// The SGPR base or descriptor, or failing that the VGPR address.
    base: Operand,
}

pub(super) struct Run {
    kind: Option<Kind>,
    start: usize,
    length: u16,
    longest: u16,
    takes_stores: bool,
}

impl Run {
    pub fn new(target: &Target) -> Run {
        let takes_stores = target.generation() >= Generation::Gfx11;
        Run { kind: None, start: 0, length: 0, longest: if takes_stores { 32 } else { 63 }, takes_stores }
    }

    #[inline]
    pub fn step(&mut self, facts: &Facts, out: &mut Insertions) {
        let kind = if matches!(facts.unit, Unit::Smem | Unit::Vmem | Unit::Flat) { self.kind_of(facts) } else { None };
        if self.kind.is_some() && (kind != self.kind || self.length == self.longest) {
            self.end(out);
        }
        if kind.is_some() {
            if self.kind.is_none() {
                (self.kind, self.start, self.length) = (kind, out.position, 0);
            }
            self.length += 1;
        }
    }

    fn kind_of(&self, facts: &Facts) -> Option<Kind> {
        let is_store = facts.info.has(Trait::Store);
        let base = match facts.source(Role::Base) {
            Operand::None if facts.info.unit != isa::Unit::Scratch => facts.source(Role::Addr),
            base => base,
        };
        let is_member = facts.info.has(Trait::Load) || (is_store && self.takes_stores);
        is_member.then_some(Kind { unit: facts.info.unit, is_store, base })
    }

    /// Nothing else is inserted inside a run, so going back to its start keeps the insertions in order.
    pub fn end(&mut self, out: &mut Insertions) {
        if self.kind.take().is_some() && self.length > 1 {
            let position = std::mem::replace(&mut out.position, self.start);
            out.push(immediate(Op::SClause, self.length - 1));
            out.position = position;
        }
    }
}
