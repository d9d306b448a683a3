//! Runs the waves of one work-group, in turns, until all have ended.

use super::access::Spaces;
use super::address::ScratchPlace;
use super::arithmetic::{Workspace, run_scalar, run_vector};
use super::code::{Action, Code};
use super::control::Flow;
use super::dispatch::Dispatch;
use super::lds::{Lds, Visitor};
use super::memory::{Global, Scratch};
use super::timing::{Clock, Totals};
use super::wave::Wave;
use crate::finding::{Fault, Finding, FindingKind};
use crate::registers::{EXEC, Name, VGPR, ones};
use crate::rules::{Hazards, Machine, Reach, Unit, Waits, Warnings};
use crate::{Options, Progress, Step};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use wavecc_isa::Feature;

/// Instructions in one turn: long enough to cost nothing, short enough for a wave that polls memory.
const TURN: u32 = 4096;
const INSTRUCTIONS_PER_PROGRESS_REPORT: u64 = 1 << 20;

/// A wave with all that the simulator keeps about it.
struct Thread {
    index: u32,
    wave: Wave,
    scratch: Scratch,
    scratch_place: ScratchPlace,
    visitor: Visitor,
    waits: Waits,
    scalar_reads: Vec<Range<u64>>,
    hazards: Hazards,
    clock: Clock,
    executed: u64,
    /// The instruction being executed, or else the last one.
    current: Option<u32>,
}

/// Sets of waves, by bit.
#[derive(Default)]
struct Barrier {
    live: u32,
    signalled: u32,
    waiting: u32,
    /// Their signal has been answered, so their next wait returns at once.
    released: u32,
}

/// The state of a dispatch that outlives its work-groups.
pub(super) struct Runner<'a, 'o> {
    pub machine: &'a Machine,
    pub code: &'a mut Code,
    pub global: Global,
    pub options: &'a mut Options<'o>,
    pub progress: Progress,
    pub log: Log,
}

#[derive(Default)]
pub(super) struct Log {
    pub totals: Totals,
    pub warnings: Vec<Finding>,
    /// By allocation, the first store of an undefined value.
    pub undefined_stores: FxHashMap<usize, Finding>,
    group: [u32; 3],
    warned: FxHashSet<(u64, FindingKind)>,
    fresh_warnings: Warnings,
    workspaces: Box<[Workspace; 2]>,
    last_report: u64,
}

impl Runner<'_, '_> {
    pub fn run_group(&mut self, dispatch: &Dispatch, group: [u32; 3]) -> Result<(), Box<Finding>> {
        self.log.group = group;
        let count = dispatch.group_size(group).iter().product::<u32>().div_ceil(self.machine.lanes as u32);
        let mut threads: Vec<Thread> = (0..count).map(|index| self.start(dispatch, index)).collect();
        let mut lds = Lds::new(dispatch.lds_bytes as usize, count);
        let mut barrier = Barrier { live: u32::MAX >> (32 - count), ..Barrier::default() };
        while barrier.live != 0 {
            if barrier.waiting == barrier.live {
                let fault =
                    Fault::new(FindingKind::Deadlock, "every wave waits at a barrier that not all have signalled");
                return Err(self.place(fault, &threads[barrier.live.trailing_zeros() as usize]).into());
            }
            for index in ones((barrier.live & !barrier.waiting).into()) {
                let thread = &mut threads[index];
                let turn =
                    self.take_turn(thread, &mut lds).and_then(|flow| self.check_limit(thread, &barrier).map(|()| flow));
                match turn.map_err(|fault| self.place(fault, thread))? {
                    Flow::End => barrier.live &= !(1 << index),
                    // In a group of one wave, barriers do nothing.
                    Flow::Barrier { signals, waits } if count > 1 => barrier.arrive(1 << index, signals, waits),
                    _ => {}
                }
                if barrier.signalled != 0 && barrier.live & !barrier.signalled == 0 {
                    self.release(&mut barrier, &mut threads, &mut lds);
                }
                self.report_progress(INSTRUCTIONS_PER_PROGRESS_REPORT);
            }
        }
        self.log.totals.finish_group(threads.iter().map(|thread| thread.clock.now).max().unwrap_or(0));
        self.progress.groups_done += 1;
        self.report_progress(0);
        Ok(())
    }

    fn start(&self, dispatch: &Dispatch, index: u32) -> Thread {
        let scratch_place = dispatch.scratch_place(index);
        Thread {
            index,
            wave: dispatch.start_wave(&self.global, self.log.group, index, self.options.perturb),
            scratch: Scratch::new(scratch_place.bytes_per_lane),
            scratch_place,
            visitor: Visitor::of_wave(index as usize),
            waits: Waits::default(),
            scalar_reads: Vec::new(),
            hazards: Hazards::default(),
            clock: Clock::default(),
            executed: 0,
            current: None,
        }
    }

    /// As on the hardware, waves that have ended no longer count.
    fn release(&mut self, barrier: &mut Barrier, threads: &mut [Thread], lds: &mut Lds) {
        let latest = ones(barrier.signalled.into()).map(|index| threads[index].clock.now).max().unwrap_or(0);
        ones(barrier.waiting.into()).for_each(|index| threads[index].clock.now = latest);
        if let Some(absent) = (0..threads.len()).find(|index| barrier.signalled >> index & 1 == 0) {
            let message = format!("wave {absent} ended without reaching this barrier; only AMD hardware carries on");
            self.warn(
                Fault::new(FindingKind::Deadlock, message),
                &threads[barrier.signalled.trailing_zeros() as usize],
            );
        }
        barrier.released |= barrier.signalled & !barrier.waiting;
        (barrier.signalled, barrier.waiting) = (0, 0);
        lds.pass_barrier();
    }

    fn check_limit(&self, thread: &Thread, barrier: &Barrier) -> Result<(), Fault> {
        let limit = self.options.wave_instruction_limit;
        match ones(barrier.waiting.into()).next() {
            _ if thread.executed <= limit => Ok(()),
            None => {
                Err(Fault::new(FindingKind::Runaway, format!("the wave is still running after {limit} instructions")))
            }
            Some(other) => {
                let message =
                    format!("wave {other} waits at a barrier, which this one has not reached in {limit} instructions");
                Err(Fault::new(FindingKind::Deadlock, message))
            }
        }
    }

    fn report_progress(&mut self, interval: u64) {
        if let Some(hook) = &mut self.options.progress
            && self.progress.instructions - self.log.last_report >= interval
        {
            self.log.last_report = self.progress.instructions;
            hook(self.progress);
        }
    }

    fn take_turn(&mut self, thread: &mut Thread, lds: &mut Lds) -> Result<Flow, Fault> {
        for _ in 0..TURN {
            let exec = thread.wave.exec();
            let flow = self.step(thread, lds)?;
            if self.options.trace.is_some() {
                self.trace(thread, exec);
            }
            if let Flow::Barrier { signals: true, .. } | Flow::Deallocate = flow {
                self.check_drained(thread, flow)?;
            }
            if !self.log.fresh_warnings.is_empty() {
                std::mem::take(&mut self.log.fresh_warnings).into_iter().for_each(|warning| self.warn(warning, thread));
            }
            match flow {
                Flow::Next | Flow::Deallocate => {}
                Flow::Jumped => thread.clock.take_branch(),
                Flow::End | Flow::Barrier { .. } => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    #[inline]
    fn step(&mut self, thread: &mut Thread, lds: &mut Lds) -> Result<Flow, Fault> {
        let machine = self.machine;
        // A wild jump is the fault of the instruction before, and bytes that do not decode are their own.
        let mut index = self.code.fetch(machine, thread.wave.pc).inspect_err(|fault| {
            thread.current = thread.current.filter(|_| fault.0.0 != FindingKind::Illegal);
        })?;
        thread.current = Some(index);
        if thread.wave.indexes_vgprs || matches!(self.code.entry(index).action, Action::Relative) {
            index = self.code.resolve_relative(machine, index, &thread.wave)?;
        }
        let (book, entry) = (&self.code.book, self.code.entry(index));
        thread.waits.check(machine, &book.facts, &book.facts[index as usize])?;
        thread.hazards.step(machine, book, index, &mut self.log.fresh_warnings)?;
        thread.wave.pc += entry.size;
        let (mut flow, mut reach, mut undefined_store) = (Flow::Next, Reach::default(), None);
        match &entry.action {
            Action::Scalar(parts) => run_scalar(parts, &mut thread.wave),
            Action::Vector(parts, dpp) => run_vector(parts, dpp.as_ref(), &mut thread.wave, &mut self.log.workspaces)?,
            Action::Shuffle(shuffle) => shuffle.run(&mut thread.wave)?,
            Action::Matrix(product) => product.run(&mut thread.wave)?,
            Action::Control(control) => flow = control.run(&mut thread.wave, thread.clock.now)?,
            Action::Memory(instruction) => {
                let Thread { wave, scratch, scratch_place, visitor, waits, scalar_reads, .. } = thread;
                // Scalar loads finish in any order, so one wait retires them all.
                if !scalar_reads.is_empty()
                    && !waits.in_flight(&book.facts).any(|facts| facts.unit == Unit::ScalarMemory)
                {
                    scalar_reads.clear();
                }
                let (global, warnings) = (&mut self.global, &mut self.log.fresh_warnings);
                let (visitor, scratch_place) = (*visitor, *scratch_place);
                let mut spaces = Spaces {
                    machine,
                    global,
                    lds,
                    visitor,
                    scratch,
                    scratch_place,
                    reach,
                    scalar_reads,
                    undefined_store,
                    warnings,
                };
                instruction.run(wave, &mut spaces)?;
                (reach, undefined_store) = (spaces.reach, spaces.undefined_store);
                self.log.fresh_warnings.extend(lds.suspected_race.take());
            }
            Action::Refuse(kind, message) => return Err(Fault::new(*kind, message)),
            Action::Relative => {}
        }
        if entry.writes_exec {
            let exec = thread.wave.mask(EXEC);
            exec.deciding("whether a lane is active", EXEC)
                .map_err(|fault| fault.in_lane(exec.undefined.trailing_zeros() as usize))?;
        }
        thread.waits.step(machine, &book.facts, index, reach);
        thread.clock.step(machine, &book.facts[index as usize], &entry.cost, &mut self.log.totals);
        thread.executed += 1;
        self.progress.instructions += 1;
        if let Some((address, lane)) = undefined_store {
            self.note_undefined_store(thread, address, lane);
        }
        Ok(flow)
    }

    /// Barriers and the freeing of VGPRs need certain operations to have finished.
    fn check_drained(&mut self, thread: &Thread, flow: Flow) -> Result<(), Fault> {
        let drains_all = !self.machine.has(Feature::BackOffBarrier);
        let Some(late) = thread.waits.in_flight(&self.code.book.facts).find(|facts| match flow {
            Flow::Deallocate => facts.name.starts_with("scratch_store"),
            _ => drains_all || (facts.unit == Unit::Lds && !facts.data.is_empty()),
        }) else {
            return Ok(());
        };
        let fault = Fault::new(
            FindingKind::MissingWait,
            format!("`{}` at {:#x} may still be in flight", late.name, late.address),
        );
        if flow == Flow::Deallocate {
            return Err(fault);
        }
        self.log.fresh_warnings.push(fault);
        Ok(())
    }

    #[cold]
    fn note_undefined_store(&mut self, thread: &Thread, address: u64, lane: usize) {
        if !self.log.undefined_stores.contains_key(&Global::slot_of(address)) {
            let fault = Fault::new(FindingKind::Undefined, "stores uninitialised bits").in_lane(lane);
            let finding = self.place(fault, thread);
            self.log.undefined_stores.insert(Global::slot_of(address), finding);
        }
    }

    #[cold]
    fn warn(&mut self, fault: Fault, thread: &Thread) {
        let address = thread.current.map_or(0, |index| self.code.book.facts[index as usize].address);
        if self.log.warned.insert((address, fault.0.0)) {
            self.log.warnings.push(self.place(fault, thread));
        }
    }

    #[cold]
    fn place(&self, fault: Fault, thread: &Thread) -> Finding {
        let finding = self.code.place(self.machine, fault, thread.current.ok_or(thread.wave.pc));
        Finding { wave: Some((self.log.group, thread.index)), ..finding }
    }

    #[cold]
    fn trace(&mut self, thread: &Thread, exec: u64) {
        let (Some(hook), Some(index)) = (&mut self.options.trace, thread.current) else { return };
        let facts = &self.code.book.facts[index as usize];
        let show = |value: super::wave::Value| {
            if value.undefined == 0 { format!("{:#x}", value.bits) } else { format!("{:#x}?", value.bits) }
        };
        let results = facts.writes.iter().map(|register| {
            if register < VGPR {
                return format!("{}={}", Name(register), show(thread.wave.scalar(register, false)));
            }
            let mut lanes: Vec<_> =
                ones(exec).take(4).map(|lane| show(thread.wave.vector(register, false, lane))).collect();
            lanes.extend((exec.count_ones() > 4).then(|| "..".to_owned()));
            format!("{}=[{}]", Name(register), lanes.join(" "))
        });
        let (results, instruction) = (&results.collect::<Vec<_>>().join(" "), &facts.text(self.machine));
        hook(&Step { group: self.log.group, wave: thread.index, address: facts.address, exec, instruction, results });
    }
}

impl Barrier {
    fn arrive(&mut self, wave: u32, signals: bool, waits: bool) {
        if signals {
            self.signalled |= wave;
        }
        if waits {
            self.waiting |= wave & !self.released;
            self.released &= !wave;
        }
    }
}
