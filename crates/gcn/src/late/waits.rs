//! Inserts the waits on memory counters: before a pending result is read or overwritten, where the memory model asks
//! for one, and at function boundaries.
//!
//! A counter drops as operations finish. Where they finish in order, a result has arrived once the counter is no
//! higher than the number of operations issued after it. Elsewhere only zero proves anything. A function waits at its
//! entry for all that its caller left pending, and before it returns for its own; only a separate store counter
//! stays outstanding across both.

use wavecc_isa::{Feature, Inst, Op, Operand, Special, Target, Trait};

use super::counters::{Counter, Counters, Limits};
use super::facts::{Facts, Unit};
use super::flow::{Flow, Insertions, Scoreboard};
use super::registers::{RegSet, Regs, grow};
use crate::stream::{Item, Stream, Wait};

/// How far into a loop to look for uses of what was loaded before it.
const LOOP_LOOKAHEAD: usize = 400;

/// The kinds of operation on a counter. Each of the first three finishes in order with its own kind.
const IN_ORDER: u8 = 1;
const FLAT: u8 = 1 << 1;
const STORE_DATA: u8 = 1 << 2;
const UNORDERED: u8 = 1 << 3;
/// A cache operation, which is waited for but not relied on to raise the counter.
const MAINTENANCE: u8 = 1 << 4;

pub(super) struct Rules {
    counters: Counters,
    flat_is_global: bool,
    flat_in_order: bool,
    loads_write_in_order: bool,
    stores_hold_data: bool,
    drains_at_barrier: bool,
    smem_corrupts_vccz: bool,
    half_writes_miss_vccz: bool,
    waits_after_everything: bool,
}

/// Registers that an operation has yet to write, or on the export counter, to read.
#[derive(Clone, Copy)]
struct Pending {
    regs: Regs,
    counter: Counter,
    kind: u8,
    /// The fewest operations of its kind issued since, on any path.
    younger: u8,
}

impl Pending {
    fn is_same(&self, other: &Pending) -> bool {
        self.regs == other.regs && self.counter == other.counter && self.kind == other.kind
    }
}

#[derive(Default)]
pub(super) struct Board {
    pending: Vec<Pending>,
    /// The registers in `pending`, which most instructions miss.
    busy: RegSet,
    /// The kinds that may be outstanding on each counter.
    kinds: [u8; Counter::COUNT],
    /// [`Wait`] bits to fold into the next instruction's wait.
    requested: u16,
    vccz_is_stale: bool,
    /// A pending scalar load reads memory that a store may overwrite.
    holds_stores: bool,
}

pub(super) fn insert(stream: &mut Stream, target: &Target, everywhere: bool, flow: &mut Flow, states: &mut Vec<Board>) {
    let rules = Rules {
        counters: Counters::of(target),
        flat_is_global: stream.flat_is_global,
        flat_in_order: target.has(Feature::FlatCountsInOrder),
        loads_write_in_order: target.has(Feature::VmemWritesInOrder),
        stores_hold_data: target.has(Feature::StoreDataNeedsExpcnt),
        drains_at_barrier: !target.has(Feature::BackOffBarrier),
        smem_corrupts_vccz: target.has(Feature::SmemVcczBug),
        half_writes_miss_vccz: target.has(Feature::PartialVccWriteBug),
        waits_after_everything: everywhere,
    };
    let mut entry = Board::default();
    if !stream.is_kernel {
        entry.cross_call(&rules);
    }
    flow.run(stream, entry, &rules, states);
    if let Some(first) = stream.items.iter().position(|item| matches!(item, Item::Wait(_))) {
        stream.items.extract_if(first.., |item| matches!(item, Item::Wait(_))).for_each(drop);
    }
    if !stream.is_kernel {
        let mut waits = Insertions::default();
        rules.counters.emit(rules.counters.across_calls(), &mut waits);
        waits.apply(&mut stream.items);
    }
}

impl Scoreboard for Board {
    type Rules = Rules;

    fn copy_from(&mut self, other: &Board) {
        self.pending.clone_from(&other.pending);
        (self.busy, self.kinds, self.requested, self.vccz_is_stale) = (other.busy, other.kinds, 0, other.vccz_is_stale);
        self.holds_stores = other.holds_stores;
    }

    fn merge(&mut self, other: &Board) -> bool {
        let mut changed = grow(&mut self.vccz_is_stale, other.vccz_is_stale);
        changed |= grow(&mut self.holds_stores, other.holds_stores);
        for (ours, theirs) in self.kinds.iter_mut().zip(other.kinds) {
            changed |= grow(ours, theirs);
        }
        // The two lists usually share their order, so each search starts where the last one ended.
        let mut next = 0;
        for theirs in &other.pending {
            let mut places = (next..self.pending.len()).chain(0..next);
            if let Some(found) = places.find(|&index| self.pending[index].is_same(theirs)) {
                let ours = &mut self.pending[found];
                changed |= theirs.younger < ours.younger;
                ours.younger = ours.younger.min(theirs.younger);
                next = found + 1;
            } else {
                self.pending.push(*theirs);
                self.busy.insert(theirs.regs);
                changed = true;
            }
        }
        changed
    }

    #[inline]
    fn step(&mut self, inst: &Inst, rules: &Rules, out: &mut Insertions) {
        let facts = Facts::of(inst);
        let mut limits = Limits::NONE;
        if !self.pending.is_empty() {
            self.wait_for_operands(&facts, rules, &mut limits);
        }
        if self.requested != 0 || rules.waits_after_everything {
            self.take_request(rules, &mut limits);
        }
        if self.holds_stores && lets_memory_change(&facts) {
            self.drain(rules.counters.scalar, &mut limits);
        }
        let is_control = matches!(facts.unit, Unit::Control | Unit::Salu);
        if is_control {
            self.wait_for_control(inst, rules, &mut limits);
        }
        self.wait(limits, rules, out);
        if is_control {
            self.pass_control(inst, rules, out);
        } else if facts.unit != Unit::Valu {
            self.issue(&facts, rules);
        }
        if rules.half_writes_miss_vccz {
            self.track_vccz(&facts, rules);
        }
    }

    fn request_wait(&mut self, bits: u16) {
        self.requested |= bits;
        self.holds_stores |= bits & Wait::SCALAR_LOADS_AT_STORE != 0;
    }

    fn fall_through(&mut self, loop_body: &[Item], rules: &Rules, out: &mut Insertions) {
        let mut limits = Limits::NONE;
        self.take_request(rules, &mut limits);
        if !loop_body.is_empty() && !self.pending.is_empty() {
            self.wait_before_loop(loop_body, rules, &mut limits);
        }
        self.wait(limits, rules, out);
    }
}

/// A store, or a barrier behind which another wave may store.
fn lets_memory_change(facts: &Facts) -> bool {
    facts.is_vector_memory() && facts.writes_memory() || matches!(facts.inst.op, Op::SBarrier | Op::SBarrierSignal)
}

impl Board {
    #[inline]
    fn wait_for_operands(&self, facts: &Facts, rules: &Rules, limits: &mut Limits) {
        let mut read = |regs: Regs| {
            if self.busy.overlaps(regs) {
                self.wait_for(regs, rules, limits, |pending| pending.counter != Counter::Export);
            }
        };
        let lands_in_order = facts.unit == Unit::Vmem && rules.loads_write_in_order;
        // A load into half a register keeps the other half as it lands, and does not read it.
        if lands_in_order && facts.info.has(Trait::Tied) && facts.info.has(Trait::Load) {
            facts.inst.src.into_iter().for_each(|src| read(Regs::of(src)));
        } else {
            facts.for_each_read(&mut read);
        }
        if matches!(facts.unit, Unit::Lds | Unit::Flat) {
            read(Regs::LDS);
        }
        if facts.indexes_registers() {
            self.pending.iter().for_each(|pending| limits.lower(pending.counter, 0));
        }
        facts.for_each_write(|regs| {
            if self.busy.overlaps(regs) {
                let lands_first = |pending: &Pending| pending.counter == Counter::Load && pending.kind == IN_ORDER;
                self.wait_for(regs, rules, limits, |pending| !(lands_in_order && lands_first(pending)));
            }
        });
    }

    fn wait_for(&self, regs: Regs, rules: &Rules, limits: &mut Limits, matters: impl Fn(&Pending) -> bool) {
        for pending in self.pending.iter().filter(|pending| pending.regs.overlaps(regs) && matters(pending)) {
            let ordered = self.is_ordered(pending.counter, rules);
            limits.lower(pending.counter, if ordered { pending.younger } else { 0 });
        }
    }

    fn is_ordered(&self, counter: Counter, rules: &Rules) -> bool {
        self.kinds[counter as usize] & (UNORDERED | if rules.flat_in_order { 0 } else { FLAT }) == 0
    }

    fn drain(&self, counter: Counter, limits: &mut Limits) {
        if self.kinds[counter as usize] != 0 {
            limits.lower(counter, 0);
        }
    }

    fn take_request(&mut self, rules: &Rules, limits: &mut Limits) {
        let requested = std::mem::take(&mut self.requested);
        if rules.waits_after_everything {
            return Counter::ALL.into_iter().for_each(|counter| self.drain(counter, limits));
        }
        // A release may be published through LDS, and then it is another wave that stores.
        let scalar_loads = Wait::SCALAR_LOADS | if self.holds_stores { Wait::VECTOR_LOADS } else { 0 };
        let counters = [
            (Wait::VECTOR_LOADS, Counter::Load),
            (Wait::VECTOR_LOADS, Counter::Sample),
            (Wait::VECTOR_LOADS, Counter::Ray),
            (Wait::VECTOR_STORES, rules.counters.store),
            (Wait::LDS, Counter::Lds),
            (scalar_loads, rules.counters.scalar),
        ];
        for (_, counter) in counters.into_iter().filter(|(bit, _)| requested & bit != 0) {
            self.drain(counter, limits);
        }
        if requested & Wait::LDS != 0 && self.busy.overlaps(Regs::LDS) {
            self.wait_for(Regs::LDS, rules, limits, |_| true);
        }
    }

    /// A wait inside a loop runs on every trip, so one for a value loaded before the loop goes ahead of it. A
    /// register that the loop itself loads needs its wait there anyway.
    fn wait_before_loop(&self, body: &[Item], rules: &Rules, limits: &mut Limits) {
        let (mut touched, mut loaded) = (RegSet::default(), RegSet::default());
        for item in body.iter().take(LOOP_LOOKAHEAD) {
            let Item::Inst(inst) = item else { continue };
            let facts = Facts::of(inst);
            facts.for_each_read(|regs| touched.insert(regs));
            let written = if matches!(facts.unit, Unit::Salu | Unit::Valu) { &mut touched } else { &mut loaded };
            facts.for_each_write(|regs| written.insert(regs));
        }
        for pending in &self.pending {
            if touched.overlaps(pending.regs) && !loaded.overlaps(pending.regs) {
                let ordered = self.is_ordered(pending.counter, rules);
                limits.lower(pending.counter, if ordered { pending.younger } else { 0 });
            }
        }
    }

    fn wait_for_control(&self, inst: &Inst, rules: &Rules, limits: &mut Limits) {
        match inst.op {
            Op::SBarrier if rules.drains_at_barrier => {
                Counter::ALL.into_iter().for_each(|counter| self.drain(counter, limits));
            }
            Op::SSetpcB64 => {
                let finished = Counter::ALL.into_iter().filter(|&counter| counter != Counter::Store);
                finished.for_each(|counter| self.drain(counter, limits));
            }
            Op::SCbranchVccz | Op::SCbranchVccnz
                if rules.smem_corrupts_vccz && self.vccz_is_stale && self.has_scalar_load(rules) =>
            {
                limits.lower(rules.counters.scalar, 0);
            }
            _ => {}
        }
    }

    #[inline]
    fn wait(&mut self, limits: Limits, rules: &Rules, out: &mut Insertions) {
        if limits != Limits::NONE {
            rules.counters.emit(limits, out);
            self.retire(limits, rules);
        }
    }

    fn retire(&mut self, limits: Limits, rules: &Rules) {
        let ordered = Counter::ALL.map(|counter| self.is_ordered(counter, rules));
        let mut busy = RegSet::default();
        self.pending.retain(|pending| {
            let limit = limits.get(pending.counter);
            let has_arrived = limit == 0 || (ordered[pending.counter as usize] && pending.younger >= limit);
            if !has_arrived {
                busy.insert(pending.regs);
            }
            !has_arrived
        });
        self.busy = busy;
        self.holds_stores &= limits.get(rules.counters.scalar) != 0;
        for counter in Counter::ALL.into_iter().filter(|&counter| limits.get(counter) == 0) {
            self.kinds[counter as usize] = 0;
        }
    }

    fn pass_control(&mut self, inst: &Inst, rules: &Rules, out: &mut Insertions) {
        match inst.op {
            Op::SCbranchVccz | Op::SCbranchVccnz if self.vccz_is_stale => {
                let vcc = Operand::Special(Special::Vcc);
                out.push(Inst::new(Op::SMovB64, &[vcc], &[vcc]));
                self.vccz_is_stale = false;
            }
            Op::SSwappcB64 | Op::SCallB64 => self.cross_call(rules),
            Op::SSendmsg | Op::SSendmsghalt | Op::SSendmsgRtnB32 | Op::SSendmsgRtnB64 => {
                self.count(rules.counters.scalar, UNORDERED, Regs::of(inst.dst[0]), rules);
            }
            _ => {
                if let Some(limits) = rules.counters.decode(inst) {
                    self.retire(limits, rules);
                }
            }
        }
    }

    /// The state on entering a function, or on coming back from one.
    fn cross_call(&mut self, rules: &Rules) {
        self.retire(rules.counters.across_calls(), rules);
        if rules.counters.store == Counter::Store {
            self.kinds[Counter::Store as usize] |= IN_ORDER;
        }
        self.vccz_is_stale = rules.half_writes_miss_vccz;
    }

    fn issue(&mut self, facts: &Facts, rules: &Rules) {
        let result = if facts.loads_to_lds() { Regs::LDS } else { facts.result() };
        let counter = if result.is_empty() { rules.counters.store } else { Counter::Load };
        match facts.unit {
            Unit::Smem => self.count(rules.counters.scalar, UNORDERED, result, rules),
            Unit::Lds if !facts.is_gds() => self.count(Counter::Lds, IN_ORDER, result, rules),
            Unit::Lds => self.count(Counter::Lds, UNORDERED, result, rules),
            Unit::Vmem if facts.accesses_memory() => self.count(counter, IN_ORDER, result, rules),
            Unit::Vmem => match facts.inst.op {
                Op::BufferWbl2 | Op::GlobalWb | Op::GlobalWbinv => self.kinds[counter as usize] |= MAINTENANCE,
                Op::GlobalInv => self.kinds[Counter::Load as usize] |= MAINTENANCE,
                _ => {}
            },
            Unit::Flat if rules.flat_is_global => self.count(counter, IN_ORDER, result, rules),
            Unit::Flat => {
                self.count(counter, FLAT, result, rules);
                self.count(Counter::Lds, FLAT, result, rules);
            }
            Unit::Image => {
                self.count(counter, UNORDERED, result, rules);
                if rules.counters.are_split() && !result.is_empty() {
                    self.count(Counter::Sample, UNORDERED, result, rules);
                    self.count(Counter::Ray, UNORDERED, result, rules);
                }
            }
            Unit::Export | Unit::Salu | Unit::Control | Unit::Valu => {}
        }
        if facts.unit == Unit::Export || facts.is_gds() {
            for regs in facts.inst.src.map(Regs::of).into_iter().filter(|regs| regs.is_vector()) {
                self.count(Counter::Export, UNORDERED, regs, rules);
            }
        } else if rules.stores_hold_data && facts.unit != Unit::Lds && facts.stored_data().is_vector() {
            self.count(Counter::Export, STORE_DATA, facts.stored_data(), rules);
        }
    }

    fn count(&mut self, counter: Counter, kind: u8, regs: Regs, rules: &Rules) {
        self.kinds[counter as usize] |= kind;
        let new = Pending { regs, counter, kind, younger: 0 };
        if self.busy.overlaps(regs) {
            self.pending.retain(|pending| !pending.is_same(&new));
        }
        if kind != UNORDERED {
            // A field's highest value means no wait.
            let cap = rules.counters.highest(counter) - 1;
            for pending in self.pending.iter_mut().filter(|pending| pending.counter == counter && pending.kind == kind)
            {
                pending.younger = (pending.younger + 1).min(cap);
            }
        }
        if !regs.is_empty() {
            self.pending.push(new);
            self.busy.insert(regs);
        }
    }

    fn has_scalar_load(&self, rules: &Rules) -> bool {
        self.kinds[rules.counters.scalar as usize] & UNORDERED != 0
    }

    #[inline]
    fn track_vccz(&mut self, facts: &Facts, rules: &Rules) {
        let is_smem = facts.unit == Unit::Smem;
        for dst in facts.inst.dst {
            match dst {
                Operand::Special(Special::Vcc) => {
                    self.vccz_is_stale = is_smem || (rules.smem_corrupts_vccz && self.has_scalar_load(rules));
                }
                Operand::Special(Special::VccLo | Special::VccHi) => self.vccz_is_stale = true,
                _ => {}
            }
        }
        self.vccz_is_stale |= is_smem && rules.smem_corrupts_vccz;
    }
}
