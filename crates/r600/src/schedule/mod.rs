//! A list scheduler that forms bundles and clauses, and gives each register its channel.
//!
//! It takes the instructions between two markers at a time, and looks only a window ahead of the oldest one left,
//! which bounds both its time and the registers that it keeps live. Arithmetic goes on for as long as it can, since
//! every change of clause costs about forty cycles.

mod bundle;
mod graph;

use std::ops::Range;

use wavecc_isa::Feature;
use wavecc_isa::r600::{Chip, Field, Format, Instruction, Op, Source};

use crate::mir::{ANY_CHANNEL, ARRAY_CHANNEL, Code, Datum, Inst, Kind, NONE, Operand, Reg};
use crate::refill;
pub use bundle::Window;
use bundle::{Bundle, Entry, Few, Read, Seat};
use graph::Graph;

/// Five operations and two pairs of literals.
const BUNDLE_SLOTS: u32 = 7;
/// How many ready operations may fail to fit before a bundle is closed.
const PATIENCE: u32 = 12;

/// An ALU operation that lacks only its GPRs.
#[derive(Clone, Copy)]
pub struct Placed {
    pub inst: Instruction,
    pub result: Reg,
    /// The sources that are read from GPRs.
    pub reads: [Reg; 3],
}

#[derive(Clone)]
pub enum Item {
    Bundle {
        ops: Range<u32>,
        literals: Few<u32, 4>,
    },
    /// Ends the clause of the bundles before it.
    EndClause(Few<Window, 2>),
    /// A fetch, a write, a fence or a marker. The predicate of a marker is set by the clause before.
    Inst(u32),
}

#[derive(Default)]
pub struct Schedule {
    pub items: Vec<Item>,
    pub ops: Vec<Placed>,
    pub channels: Vec<u8>,
}

#[derive(Default)]
pub struct Scheduler {
    pub schedule: Schedule,
    graph: Graph,
    /// The arithmetic that can go now, by rising priority, and then the other instructions.
    ready: Vec<u64>,
    ready_others: Vec<u32>,
    reads_left: Vec<u32>,
}

/// The state of one pass over a kernel.
struct Pass<'a> {
    chip: &'a Chip,
    code: &'a Code,
    s: &'a mut Scheduler,
    window: u32,
    run: Range<u32>,
    /// The first instruction that is not done, and the first beyond the window.
    oldest: u32,
    frontier: u32,
    left: u32,
    /// How many registers of each channel are live.
    load: [u32; 4],
    /// The register that each slot of the last bundle wrote.
    previous: [Reg; 5],
    clause_slots: u32,
    windows: Few<Window, 2>,
    /// An instruction whose second half must be in the next bundle.
    unfinished: Option<u32>,
}

impl Scheduler {
    pub fn run(&mut self, chip: &Chip, code: &Code, window: usize) {
        self.graph.reset(code);
        self.schedule.items.clear();
        self.schedule.ops.clear();
        self.schedule.channels.clear();
        self.schedule.channels.extend(code.regs.iter().map(|info| info.channel));
        refill(&mut self.reads_left, code.regs.len(), 0);
        code.insts.iter().flat_map(|inst| code.source_regs(inst)).for_each(|reg| self.reads_left[reg as usize] += 1);
        let mut pass = Pass {
            chip,
            code,
            s: self,
            window: window as u32,
            run: 0..0,
            oldest: 0,
            frontier: 0,
            left: 0,
            // Addresses and data for writes must be in X, so other values avoid it.
            load: [3, 2, 2, code.array_gprs + 2],
            previous: [NONE; 5],
            clause_slots: 0,
            windows: Few::default(),
            unfinished: None,
        };
        let mut start = 0;
        for run in code.insts.split_inclusive(|inst| inst.kind.is_marker()) {
            pass.schedule(start..start + run.len() as u32);
            start += run.len() as u32;
        }
    }
}

fn has_two_steps(inst: &Inst) -> bool {
    match inst.kind {
        Kind::Alu(op) => inst.results > 0 && op.info().format == Format::Lds,
        kind => matches!(kind, Kind::ReadIndexed | Kind::WriteIndexed),
    }
}

impl<'a> Pass<'a> {
    fn inst(&self, index: u32) -> &'a Inst {
        &self.code.insts[index as usize]
    }

    fn schedule(&mut self, run: Range<u32>) {
        self.s.graph.build(self.code, run.clone());
        let last = run.end - 1;
        let (ends_in_marker, tests) = match self.inst(last).kind {
            Kind::If(_) | Kind::BreakIf(_) => (true, true),
            kind => (kind.is_marker(), false),
        };
        // The marker itself is never ready: its test joins the last bundle if it can.
        self.run = run.start..run.end - u32::from(ends_in_marker);
        (self.oldest, self.frontier, self.left) = (run.start, run.start, self.run.len() as u32);
        let mut test = tests.then_some(last);
        while self.left > 0 || test.is_some() {
            self.widen_window();
            if self.unfinished.is_none() && self.prefers_memory() {
                self.issue_others();
            } else {
                self.issue_bundle(&mut test);
            }
        }
        self.end_clause();
        self.s.schedule.items.extend(ends_in_marker.then_some(Item::Inst(last)));
    }

    fn widen_window(&mut self) {
        while self.oldest < self.run.end && self.s.graph.nodes[self.oldest as usize].is_done {
            self.oldest += 1;
        }
        while self.frontier < self.run.end.min(self.oldest + self.window) {
            self.frontier += 1;
            self.consider(self.frontier - 1);
        }
    }

    fn consider(&mut self, index: u32) {
        let node = self.s.graph.nodes[index as usize];
        if node.waits_for > 0 || index >= self.frontier {
            return;
        }
        if matches!(self.inst(index).kind, Kind::Fetch(_) | Kind::Write(_) | Kind::Fence) {
            return self.s.ready_others.push(index);
        }
        let key = u64::from(node.height) << 32 | u64::from(!index);
        self.s.ready.insert(self.s.ready.partition_point(|&other| other < key), key);
    }

    /// Lets the successors on the weak or the strong links of an instruction go.
    fn release(&mut self, index: u32, weak: bool) {
        let mut cursor = self.s.graph.first_link(index);
        while let Some((next, is_weak)) = self.s.graph.follow(&mut cursor) {
            if is_weak == weak {
                self.s.graph.nodes[next as usize].waits_for -= 1;
                self.consider(next);
            }
        }
    }

    /// Notes that an instruction has read its sources.
    fn consume(&mut self, index: u32) {
        for reg in self.code.source_regs(self.inst(index)) {
            self.s.reads_left[reg as usize] -= 1;
            if self.s.reads_left[reg as usize] == 0
                && let Some(load) = self.load.get_mut(usize::from(self.s.schedule.channels[reg as usize]))
            {
                *load = load.saturating_sub(1);
            }
        }
        self.s.graph.nodes[index as usize].is_done = true;
        self.left -= 1;
        self.release(index, true);
    }

    fn prefers_memory(&self) -> bool {
        let (ready, others) = (&self.s.ready, &self.s.ready_others);
        let is_fetch = |&index: &u32| matches!(self.inst(index).kind, Kind::Fetch(_));
        let leads_to_fetch = |&key: &u64| self.s.graph.nodes[!(key as u32) as usize].leads_to_fetch;
        let is_starved = self.frontier < self.run.end && ready.len() < 4 && others.contains(&self.oldest);
        !others.is_empty()
            && (ready.is_empty() || is_starved || others.iter().any(is_fetch) && !ready.iter().any(leads_to_fetch))
    }

    /// Issues the fetches, writes and fences that are ready.
    fn issue_others(&mut self) {
        let count = self.s.ready_others.len();
        self.s.ready_others.sort_unstable();
        for at in 0..count {
            let index = self.s.ready_others[at];
            self.end_clause();
            self.s.schedule.items.push(Item::Inst(index));
            for reg in self.inst(index).results() {
                let lightest = (0..4).rev().min_by_key(|&channel| self.load[usize::from(channel)]).unwrap_or(0);
                let channel = self.s.schedule.channels[reg as usize];
                self.settle(reg, if channel == ANY_CHANNEL { lightest } else { channel });
            }
            self.consume(index);
            self.release(index, false);
        }
        self.s.ready_others.drain(..count);
    }

    fn settle(&mut self, reg: Reg, channel: u8) {
        let known = std::mem::replace(&mut self.s.schedule.channels[reg as usize], channel);
        let is_new = known == ANY_CHANNEL || !self.code.regs[reg as usize].is_variable;
        self.load[usize::from(channel)] += u32::from(is_new && self.s.reads_left[reg as usize] > 0);
    }

    fn end_clause(&mut self) {
        if std::mem::take(&mut self.clause_slots) > 0 {
            self.s.schedule.items.push(Item::EndClause(std::mem::take(&mut self.windows)));
            self.previous = [NONE; 5];
        }
    }

    fn issue_bundle(&mut self, test: &mut Option<u32>) {
        // The second half of an instruction, with its NOPs, must still fit in the clause.
        if self.unfinished.is_none() && self.clause_slots + 2 * BUNDLE_SLOTS + 2 > Chip::CLAUSE_SLOTS {
            self.end_clause();
        }
        let (mut bundle, mut done) =
            (Bundle::new(self.chip.family(), self.windows), smallvec::SmallVec::<[u32; 6]>::new());
        let finishing = self.unfinished.take();
        if let Some(index) = finishing {
            assert!(self.add_second_step(&mut bundle, index), "an empty bundle takes any second step");
            self.consume(index);
            done.push(index);
        }
        let (mut at, mut failures, mut has_barrier) = (self.s.ready.len(), 0, false);
        while at > 0 && failures < PATIENCE && !bundle.is_full() && !has_barrier {
            at -= 1;
            let (index, before) = (!(self.s.ready[at] as u32), self.s.ready.len());
            let inst = self.inst(index);
            let uses_lds = matches!(inst.kind, Kind::Alu(op) if op.info().format == Format::Lds);
            let is_busy = finishing.or(self.unfinished).is_some() && (uses_lds || has_two_steps(inst));
            if is_busy || !self.add(&mut bundle, inst) {
                failures += 1;
                continue;
            }
            self.s.ready.remove(at);
            has_barrier = inst.kind == Kind::Alu(Op::GroupBarrier);
            if has_two_steps(inst) {
                self.unfinished = Some(index);
                continue;
            }
            self.consume(index);
            done.push(index);
            // What a weak link has just freed may go in this bundle too.
            at = if self.s.ready.len() >= before { self.s.ready.len() } else { at };
        }
        if let Some(index) =
            test.filter(|&index| self.left == 0 && self.s.graph.nodes[index as usize].waits_for == 0 && !has_barrier)
            && self.add(&mut bundle, self.inst(index))
        {
            *test = None;
        }
        if bundle.entries.is_empty() {
            assert!(
                self.clause_slots > 0,
                "only the clause's constant windows keep an operation out of an empty bundle"
            );
            return self.end_clause();
        }
        self.close(bundle);
        done.into_iter().for_each(|index| self.release(index, false));
        if has_barrier {
            self.end_clause();
        }
    }

    fn read(&mut self, operand: Operand) -> Read {
        let source = match operand.datum {
            Datum::Reg(reg) => match self.previous.iter().position(|&written| written == reg) {
                Some(slot) => Source::Previous(slot as u8),
                None => Source::Gpr { index: 0, channel: self.s.schedule.channels[reg as usize], relative: false },
            },
            Datum::Const(bits) if Source::INLINE.contains(&bits) => Source::Inline(bits),
            Datum::Const(_) | Datum::Cached { .. } => Source::Literal(0),
            Datum::WaveId => Source::WaveId,
            Datum::EngineId => Source::EngineId,
        };
        Read { source, operand }
    }

    fn channel(&self, result: Reg) -> u8 {
        self.s.schedule.channels.get(result as usize).copied().unwrap_or(ANY_CHANNEL)
    }

    fn add_entry(&mut self, bundle: &mut Bundle, op: Op, result: Reg, sources: &[Operand]) -> bool {
        let channel = self.channel(result);
        let Some(seat) = bundle.seat(op, channel) else { return false };
        let mut entry = Entry { seat, ..Entry::new(op, result, channel) };
        entry.reads.iter_mut().zip(sources).for_each(|(read, &source)| *read = self.read(source));
        bundle.try_add(entry)
    }

    /// Adds an instruction, or its first step.
    fn add(&mut self, bundle: &mut Bundle, inst: &Inst) -> bool {
        let (sources, is_empty) = (self.code.sources(inst), bundle.entries.is_empty());
        let result = if inst.results == 0 || has_two_steps(inst) { NONE } else { inst.result };
        match inst.kind {
            Kind::Alu(Op::GroupBarrier) if !is_empty => false,
            Kind::Alu(op) | Kind::If(op) | Kind::BreakIf(op) => self.add_entry(bundle, op, result, sources),
            Kind::Gang(op) if is_empty => (0..).zip(sources.chunks(2)).all(|(slot, pair): (u8, _)| {
                let op = if op == Op::Mbcnt32loAccumPrevInt && slot == 1 { Op::Mbcnt32hiInt } else { op };
                let result = if slot < inst.results { inst.result + u32::from(slot) } else { NONE };
                let mut entry = Entry { seat: Seat::Vector(1 << slot), ..Entry::new(op, result, slot) };
                entry.reads.iter_mut().zip(pair).for_each(|(read, &source)| *read = self.read(source));
                bundle.try_add(entry)
            }),
            Kind::ReadIndexed | Kind::WriteIndexed if self.chip.has(Feature::NopBeforeRelativeRead) => {
                if is_empty && inst.kind == Kind::ReadIndexed {
                    self.add_nop();
                }
                is_empty && self.add_entry(bundle, Op::MovaGprInt, NONE, &sources[..1])
            }
            Kind::ReadIndexed | Kind::WriteIndexed => self.add_entry(bundle, Op::MovaInt, NONE, &sources[..1]),
            _ => false,
        }
    }

    fn add_second_step(&mut self, bundle: &mut Bundle, index: u32) -> bool {
        let inst = self.inst(index);
        let mut entry = Entry::new(Op::Mov, inst.result, self.channel(inst.result));
        match inst.kind {
            Kind::ReadIndexed => {
                entry.reads[0].source = Source::Gpr { index: 0, channel: ARRAY_CHANNEL, relative: true }
            }
            Kind::WriteIndexed => {
                entry = Entry { writes_relative: true, ..Entry::new(Op::Mov, NONE, ARRAY_CHANNEL) };
                entry.reads[0] = self.read(self.code.sources(inst)[1]);
            }
            _ => entry.reads[0].source = Source::LdsQueue,
        }
        bundle.seat(Op::Mov, entry.channel).is_some_and(|seat| bundle.try_add(Entry { seat, ..entry }))
    }

    fn add_nop(&mut self) {
        let mut bundle = Bundle::new(self.chip.family(), self.windows);
        self.add_entry(&mut bundle, Op::AluNop, NONE, &[]);
        self.close(bundle);
    }

    fn close(&mut self, mut bundle: Bundle) {
        let (slots, start) = (bundle.seat_all(self.load), self.s.schedule.ops.len());
        self.previous = [NONE; 5];
        for (slot, index) in (0..).zip(slots) {
            let Some(entry) = index.map(|index| &bundle.entries[usize::from(index)]) else { continue };
            // An operation that is repeated over several slots writes from one.
            let is_copy = entry.seat != Seat::Trans && slot != entry.channel;
            let result = if is_copy { NONE } else { entry.result };
            if result != NONE {
                self.settle(result, entry.channel);
                self.previous[usize::from(slot)] = result;
            }
            self.s.schedule.ops.push(self.place(entry, if is_copy { slot } else { entry.channel }, result));
        }
        let Schedule { items, ops, .. } = &mut self.s.schedule;
        ops.last_mut().expect("a bundle has an operation").inst.set(Field::Last, true);
        let literals = bundle.constants.literals;
        self.clause_slots += (ops.len() - start + literals.items().len().div_ceil(2)) as u32;
        self.windows = bundle.constants.windows;
        items.push(Item::Bundle { ops: start as u32..ops.len() as u32, literals });
        if self.chip.has(Feature::NopAfterRelativeWrite) && bundle.entries.iter().any(|entry| entry.writes_relative) {
            self.add_nop();
        }
    }

    fn place(&self, entry: &Entry, channel: u8, result: Reg) -> Placed {
        let mut inst = Instruction::new(self.chip.family(), entry.op).with(Field::Channel, channel);
        inst.set(Field::BankSwizzle, entry.swizzle);
        let mut reads = [NONE; 3];
        for (index, Read { source, operand }) in entry.reads().iter().enumerate() {
            inst.set_source(index, *source);
            if let Source::Gpr { .. } = source {
                reads[index] = operand.as_reg().unwrap_or(NONE);
            }
            if operand.negate {
                inst.set(Instruction::NEGATE[index], true);
            }
            if operand.absolute {
                inst.set(Instruction::ABSOLUTE[index], true);
            }
        }
        if entry.writes_relative {
            inst = inst.with(Field::Relative, true).with(Field::Write, true);
        }
        if entry.op.info().spelling.starts_with("PRED") {
            inst = inst.with(Field::UpdateExec, true).with(Field::UpdatePredicate, true);
        }
        Placed { inst, result, reads }
    }
}
