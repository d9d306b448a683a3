//! Memory operations that may still be in flight, and the waits that retire them.
//!
//! A counter only says how many operations remain. So waiting until it is at most `n` retires an operation only if
//! `n` later ones on that counter are sure to finish after it.

use super::{Facts, Machine, Unit};
use crate::finding::{Fault, FindingKind};
use crate::registers::{Name, RegSet, Span};
use wavecc_isa::Feature;

/// Before GFX12 scalar memory counts on `Lds`, and before GFX10 stores count on `Load`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
    Export,
}

impl Counter {
    pub const ALL: [Counter; 5] = [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar, Counter::Export];

    fn name(self, machine: &Machine) -> &'static str {
        let names = match machine.has(Feature::SplitCounters) {
            true => ["loadcnt", "storecnt", "dscnt", "kmcnt", "expcnt"],
            false => ["vmcnt", "vscnt", "lgkmcnt", "lgkmcnt", "expcnt"],
        };
        names[self as usize]
    }

    /// A wave stalls rather than let the counter pass this.
    fn capacity(self, machine: &Machine) -> u8 {
        match (self, machine.generation) {
            (Counter::Export, _) => 7,
            (Counter::Load, ..9) | (Counter::Lds, ..10) => 15,
            _ => 63,
        }
    }
}

/// Operations of one order on one counter finish as they were issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Memory,
    Lds,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event {
    pub counter: Counter,
    pub order: Order,
    pub registers: Span,
    /// Otherwise the registers are being read, and only writing them must wait.
    pub is_result: bool,
}

/// The memories that a flat instruction's lanes point into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reach {
    pub memory: bool,
    pub lds: bool,
}

/// What a wait instruction lets remain on each counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Limits([Option<u8>; 5]);

impl Limits {
    pub fn of(machine: &Machine, name: &str, immediate: u16) -> Option<Limits> {
        let field = |at: u16, bits: u16| (immediate >> at & ((1 << bits) - 1)) as u8;
        let combined = |load, lds, export| [(Counter::Load, load), (Counter::Lds, lds), (Counter::Export, export)];
        let counts: &[(Counter, u8)] = match name {
            "s_waitcnt" => &match machine.generation {
                ..9 => combined(field(0, 4), field(8, 4), field(4, 3)),
                9 => combined(field(14, 2) << 4 | field(0, 4), field(8, 4), field(4, 3)),
                10 => combined(field(14, 2) << 4 | field(0, 4), field(8, 6), field(4, 3)),
                _ => combined(field(10, 6), field(4, 6), field(0, 3)),
            },
            "s_waitcnt_vmcnt" | "s_wait_loadcnt" => &[(Counter::Load, field(0, 6))],
            "s_waitcnt_vscnt" | "s_wait_storecnt" => &[(Counter::Store, field(0, 6))],
            "s_waitcnt_lgkmcnt" | "s_wait_dscnt" => &[(Counter::Lds, field(0, 6))],
            "s_waitcnt_expcnt" | "s_wait_expcnt" => &[(Counter::Export, field(0, 3))],
            "s_wait_kmcnt" => &[(Counter::Scalar, field(0, 5))],
            "s_wait_loadcnt_dscnt" => &[(Counter::Load, field(8, 6)), (Counter::Lds, field(0, 6))],
            "s_wait_storecnt_dscnt" => &[(Counter::Store, field(8, 6)), (Counter::Lds, field(0, 6))],
            "s_wait_idle" => &Counter::ALL.map(|counter| (counter, 0)),
            _ => return None,
        };
        let mut limits = Limits::default();
        counts.iter().for_each(|&(counter, count)| limits.0[counter as usize] = Some(count));
        Some(limits)
    }

    pub fn get(&self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pending {
    event: Event,
    /// The instruction, as an index into the facts.
    issuer: u32,
    /// How many later operations are sure to finish after this one.
    followers: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Waits {
    pending: Vec<Pending>,
    /// The registers of all that is pending.
    busy: RegSet,
}

impl Waits {
    /// Refuses an instruction that touches a register too early.
    #[inline]
    pub fn check(&self, machine: &Machine, code: &[Facts], facts: &Facts) -> Result<(), Fault> {
        if self.pending.is_empty() || !(self.busy.meets(&facts.reads) || self.busy.meets(&facts.writes)) {
            return Ok(());
        }
        self.pending.iter().try_for_each(|pending| pending.admit(machine, &code[pending.issuer as usize], facts))
    }

    /// Steps over the instruction `code[index]`.
    #[inline]
    pub fn step(&mut self, machine: &Machine, code: &[Facts], index: u32, reach: Reach) {
        let facts = &code[index as usize];
        if let Some(limits) = facts.limits {
            self.retire(|pending| limits.get(pending.event.counter).is_some_and(|limit| pending.followers >= limit));
        }
        for &event in &facts.events {
            if facts.unit != Unit::Flat {
                self.issue(machine, event, index);
            } else if reach.lds && !machine.has(Feature::FlatCountsInOrder) {
                if reach.memory || event.order == Order::Lds {
                    self.issue(machine, Event { order: Order::None, ..event }, index);
                }
            } else if event.order == Order::Memory {
                // With no lane in memory it still counts there, but brings nothing back that way.
                let registers = if reach.lds && !reach.memory { Span::default() } else { event.registers };
                self.issue(machine, Event { registers, ..event }, index);
            } else if machine.has(Feature::FlatCountsInOrder) {
                self.issue(
                    machine,
                    Event { registers: if reach.lds { event.registers } else { Span::default() }, ..event },
                    index,
                );
            }
        }
    }

    fn issue(&mut self, machine: &Machine, event: Event, issuer: u32) {
        let capacity = event.counter.capacity(machine);
        let mut any_left = false;
        for pending in &mut self.pending {
            let is_followed = event.order != Order::None
                && (pending.event.counter, pending.event.order) == (event.counter, event.order);
            pending.followers += u8::from(is_followed);
            any_left |=
                (is_followed && pending.followers >= capacity) || (pending.issuer == issuer && pending.event == event);
        }
        if any_left {
            // The same instruction in flight twice is done when the later one is.
            self.retire(|pending| {
                pending.event.counter == event.counter
                    && (pending.followers >= capacity || (pending.issuer, pending.event) == (issuer, event))
            });
        }
        self.pending.push(Pending { event, issuer, followers: 0 });
        self.busy.add(event.registers);
    }

    fn retire(&mut self, is_done: impl Fn(&Pending) -> bool) {
        self.pending.retain(|pending| !is_done(pending));
        self.busy = RegSet::default();
        self.pending.iter().for_each(|pending| self.busy.add(pending.event.registers));
    }

    /// The instructions that may still be in flight.
    pub fn in_flight<'a>(&self, code: &'a [Facts]) -> impl Iterator<Item = &'a Facts> {
        self.pending.iter().map(|pending| &code[pending.issuer as usize])
    }

    /// Adds what may be in flight on another path to the same place. Returns whether that changed anything.
    pub fn join(&mut self, other: &Waits) -> bool {
        let mut changed = false;
        for theirs in &other.pending {
            match self.pending.iter_mut().find(|ours| (ours.issuer, ours.event) == (theirs.issuer, theirs.event)) {
                Some(ours) if ours.followers <= theirs.followers => continue,
                Some(ours) => ours.followers = theirs.followers,
                None => self.pending.push(*theirs),
            }
            changed = true;
        }
        self.busy.add_all(&other.busy);
        changed
    }
}

impl Pending {
    fn admit(&self, machine: &Machine, issuer: &Facts, facts: &Facts) -> Result<(), Fault> {
        let Event { counter, order, registers, is_result } = self.event;
        // A later load may reuse the registers if its own result is sure to arrive after this one.
        let in_order = order == Order::Lds || (order == Order::Memory && machine.has(Feature::VmemWritesInOrder));
        let mut results = facts.events.iter().filter(|event| event.is_result).peekable();
        let follows = is_result && in_order && results.peek().is_some() && results.all(|event| event.order == order);
        let read = registers.iter().find(|&register| is_result && facts.reads.has(register));
        let written = registers.iter().find(|&register| !follows && facts.writes.has(register));
        let Some((verb, register)) =
            read.map(|register| ("reads", register)).or(written.map(|register| ("overwrites", register)))
        else {
            return Ok(());
        };
        let message = format!(
            "{verb} {} while `{}` at {:#x} may still be {} it; wait for {}({})",
            Name(register),
            issuer.inst.op.name(),
            issuer.address,
            if is_result { "loading" } else { "sending" },
            counter.name(machine),
            self.followers,
        );
        Err(Fault::new(FindingKind::MissingWait, message))
    }
}
