//! The memory counters of each generation, and the instructions that wait on them.

use wavecc_isa::{Feature, Inst, Op, Operand, Target, Waitcnt};

use super::flow::Insertions;
use super::{immediate, store_wait};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counter {
    /// `vmcnt`, which also counts stores before GFX10.
    Load,
    Store,
    /// `lgkmcnt`, which also counts scalar loads before GFX12.
    Lds,
    Scalar,
    Export,
    Sample,
    Ray,
}

impl Counter {
    pub const COUNT: usize = 7;
    pub const ALL: [Counter; Counter::COUNT] =
        [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar, Counter::Export, Counter::Sample, Counter::Ray];
    /// GFX12's instruction for each.
    const WAITS: [Op; Counter::COUNT] = [
        Op::SWaitLoadcnt,
        Op::SWaitStorecnt,
        Op::SWaitDscnt,
        Op::SWaitKmcnt,
        Op::SWaitExpcnt,
        Op::SWaitSamplecnt,
        Op::SWaitBvhcnt,
    ];
}

/// The value that each counter must come down to. It is eight bytes so that it compares as one word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Limits([u8; 8]);

impl Limits {
    const ANY: u8 = u8::MAX;
    pub const NONE: Limits = Limits([Limits::ANY; 8]);

    pub fn get(self, counter: Counter) -> u8 {
        self.0[counter as usize]
    }

    pub fn lower(&mut self, counter: Counter, limit: u8) {
        self.0[counter as usize] = self.get(counter).min(limit);
    }

    fn take(&mut self, counter: Counter) -> Option<u8> {
        Some(std::mem::replace(&mut self.0[counter as usize], Limits::ANY)).filter(|&limit| limit != Limits::ANY)
    }
}

pub(super) struct Counters {
    target: Target,
    highest: Waitcnt,
    /// The counters that vector stores and scalar loads raise.
    pub store: Counter,
    pub scalar: Counter,
}

impl Counters {
    pub fn of(target: &Target) -> Counters {
        Counters {
            target: target.clone(),
            highest: Waitcnt::max(target),
            store: if target.has(Feature::Vscnt) { Counter::Store } else { Counter::Load },
            scalar: if target.has(Feature::SplitCounters) { Counter::Scalar } else { Counter::Lds },
        }
    }

    pub fn are_split(&self) -> bool {
        self.scalar == Counter::Scalar
    }

    pub fn highest(&self, counter: Counter) -> u8 {
        match counter {
            Counter::Load => self.highest.vm,
            Counter::Lds => self.highest.lgkm,
            Counter::Store | Counter::Sample => 63,
            Counter::Scalar => 31,
            Counter::Export | Counter::Ray => 7,
        }
    }

    /// What the calling convention has a function wait for when it is entered.
    pub fn across_calls(&self) -> Limits {
        let mut limits = Limits([0; 8]);
        limits.take(Counter::Store);
        limits
    }

    pub fn emit(&self, mut limits: Limits, out: &mut Insertions) {
        if self.are_split() {
            return emit_split(limits, out);
        }
        let none = self.highest;
        let wait = Waitcnt {
            vm: limits.take(Counter::Load).unwrap_or(none.vm),
            exp: limits.take(Counter::Export).unwrap_or(none.exp),
            lgkm: limits.take(Counter::Lds).unwrap_or(none.lgkm),
        };
        if wait != none {
            out.push(immediate(Op::SWaitcnt, wait.pack(&self.target)));
        }
        if let Some(limit) = limits.take(Counter::Store) {
            out.push(store_wait(limit));
        }
    }

    /// What a wait that the program itself asked for guarantees.
    #[inline]
    pub fn decode(&self, inst: &Inst) -> Option<Limits> {
        let Operand::Imm(field) = inst.src[0] else { return None };
        let mut limits = Limits::NONE;
        if inst.op == Op::SWaitcnt && !self.are_split() {
            let wait = Waitcnt::unpack(&self.target, field as u16);
            limits.lower(Counter::Load, wait.vm);
            limits.lower(Counter::Export, wait.exp);
            limits.lower(Counter::Lds, wait.lgkm);
        } else {
            let counter = Counter::WAITS.iter().position(|&op| op == inst.op)?;
            limits.lower(Counter::ALL[counter], u8::try_from(field).ok()?);
        }
        Some(limits)
    }
}

fn emit_split(mut limits: Limits, out: &mut Insertions) {
    for (counter, op) in [(Counter::Load, Op::SWaitLoadcntDscnt), (Counter::Store, Op::SWaitStorecntDscnt)] {
        if limits.get(counter) != Limits::ANY
            && let Some(lds) = limits.take(Counter::Lds)
        {
            out.push(immediate(op, u16::from_be_bytes([limits.get(counter), lds])));
            limits.take(counter);
        }
    }
    for (counter, op) in Counter::ALL.into_iter().zip(Counter::WAITS) {
        if let Some(limit) = limits.take(counter) {
            out.push(immediate(op, limit.into()));
        }
    }
}
