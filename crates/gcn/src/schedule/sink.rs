//! Lowers the pressure of a crowded block by making each value only when it is needed, and using it up at once.
//!
//! Front ends often load everything first and store everything last. Here a load, and arithmetic that frees no
//! register, wait until an instruction that does not wait reads them. Arithmetic that frees a register goes as soon as
//! its operands are there. Hoisting then brings the loads back as far as the registers allow.

use super::facts::{Class, Facts};
use super::pressure::Pressure;
use crate::mir::{Arg, File, Inst};

/// The longest chain that may wait, from a load on and otherwise.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    after_load: u16,
    otherwise: u16,
}

/// Short chains suit sums that share their terms' inputs, as in a matrix product. Long ones suit separate results.
pub(super) const STRATEGIES: [Patience; 2] =
    [Patience { after_load: 2, otherwise: 8 }, Patience { after_load: u16::MAX, otherwise: u16::MAX }];

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ahead,
    /// With how many more may wait behind it.
    Waiting(u16),
    Issued,
}

#[derive(Default)]
pub(super) struct Buffers {
    states: Vec<State>,
    /// For each instruction, how many of its producers have not issued.
    missing: Vec<u32>,
    /// For each piece that the block reads, how many reads are to come, and the sum of their instructions' numbers.
    reads: Vec<(u32, u32)>,
    /// The readers of each instruction, as a list through `links`.
    readers: Vec<u32>,
    links: Vec<(u32, u32)>,
    /// What waits for the next fence, store and write to SCC.
    waiting: [Vec<u32>; 3],
    stack: Vec<u32>,
    eager: Vec<u32>,
    pub order: Vec<u32>,
}

const ALL: usize = 0;
const LOADS: usize = 1;
const SCALARS: usize = 2;
const END: u32 = u32::MAX;

pub(super) struct Sinker<'a> {
    pub b: &'a mut Buffers,
    pub insts: &'a [Inst],
    pub args: &'a [Arg],
    pub facts: &'a Facts,
    pub pressure: &'a Pressure,
    /// Where the block ends in the program.
    pub end: u32,
    pub live: [i32; 2],
    pub peaks: [i32; 2],
}

/// Visits each piece that the uses name, with its file.
#[inline(always)]
fn for_each_read(uses: &[Arg], mut visit: impl FnMut(usize, usize)) {
    for arg in uses {
        let Some(reg) = arg.reg() else { continue };
        for piece in reg.pieces() {
            visit(piece, usize::from(reg.file() != File::Scalar));
        }
    }
}

impl Sinker<'_> {
    /// Fills `Buffers::order`, and gives the highest pressures.
    pub fn run(mut self, patience: Patience) -> [i32; 2] {
        self.prepare();
        for (at, fact) in self.facts.insts.iter().enumerate() {
            if self.b.states[at] != State::Ahead {
                continue;
            }
            // Nothing can be hoisted while SCC is live, so its last writer stays late.
            if fact.is_fence || fact.sets_exit {
                self.release(ALL, at);
            } else if fact.is_store {
                self.release(LOADS, at);
            }
            if fact.last_scc_reader as usize != at {
                self.release(SCALARS, at);
            }
            let Some(slack) = self.may_wait(at, patience) else {
                self.pull(at as u32, at);
                continue;
            };
            self.b.states[at] = State::Waiting(slack);
            self.b.waiting[ALL].push(at as u32);
            self.b.waiting[LOADS].extend(fact.is_load().then_some(at as u32));
            self.b.waiting[SCALARS].extend(fact.is_loose_scalar.then_some(at as u32));
        }
        self.release(ALL, self.insts.len());
        self.peaks
    }

    fn prepare(&mut self) {
        let count = self.insts.len();
        self.b.states.clear();
        self.b.states.resize(count, State::Ahead);
        self.b.readers.clear();
        self.b.readers.resize(count, END);
        self.b.reads.resize(self.pressure.intervals.len(), (0, 0));
        self.b.missing.clear();
        self.b.links.clear();
        self.b.order.clear();
        self.b.waiting.iter_mut().for_each(Vec::clear);
        for at in 0..count {
            // Each run takes its reads away again, so these start at zero.
            for_each_read(&self.args[self.insts[at].uses()], |piece, _| {
                let (reads, sum) = &mut self.b.reads[piece];
                (*reads, *sum) = (*reads + 1, sum.wrapping_add(at as u32));
            });
            self.b.missing.push(self.facts.producers(at).len() as u32);
            for &producer in self.facts.producers(at) {
                let next = std::mem::replace(&mut self.b.readers[producer as usize], self.b.links.len() as u32);
                self.b.links.push((at as u32, next));
            }
        }
    }

    fn may_wait(&self, at: usize, patience: Patience) -> Option<u16> {
        let fact = &self.facts.insts[at];
        let slack = |&producer: &u32| match self.b.states[producer as usize] {
            State::Waiting(slack) => Some(slack),
            _ => None,
        };
        let inherited = self.facts.producers(at).iter().filter_map(slack).min();
        let is_light = fact.is_valu && fact.born[1] <= 2 || fact.is_loose_scalar && !fact.splits_scc;
        match (fact.class, inherited) {
            (Class::LdsLoad | Class::VectorLoad, _) => Some(patience.after_load),
            (Class::Arithmetic, _) if fact.is_build => Some(inherited.unwrap_or(patience.otherwise)),
            (Class::Arithmetic, Some(slack)) if is_light => slack.checked_sub(1),
            (Class::Arithmetic, None) if is_light => (self.growth(at) >= 0).then_some(patience.otherwise),
            _ => None,
        }
    }

    fn dies_here(&self, piece: usize) -> bool {
        let interval = &self.pressure.intervals[piece];
        interval.end < self.end && !interval.ends_on_edge
    }

    /// The dwords that issuing an instruction now would add, a VGPR counting double.
    fn growth(&self, at: usize) -> i32 {
        let [sgprs, vgprs] = self.facts.insts[at].born.map(i32::from);
        let mut growth = sgprs + 2 * vgprs;
        for_each_read(&self.args[self.insts[at].uses()], |piece, file| {
            if self.b.reads[piece].0 == 1 && self.dies_here(piece) {
                growth -= 1 + file as i32;
            }
        });
        growth
    }

    fn release(&mut self, list: usize, now: usize) {
        (0..self.b.waiting[list].len()).for_each(|index| self.pull(self.b.waiting[list][index], now));
        self.b.waiting[list].clear();
    }

    /// Issues an instruction, unless it has gone already, after those that it reads.
    fn pull(&mut self, root: u32, now: usize) {
        self.b.stack.push(root);
        while let Some(&at) = self.b.stack.last() {
            let is_waiting = |&&producer: &&u32| producer != at && self.b.states[producer as usize] != State::Issued;
            // The longest chain first, so that nothing else is held while it runs.
            let slack = |&&producer: &&u32| match self.b.states[producer as usize] {
                State::Waiting(slack) => slack,
                _ => 0,
            };
            if self.b.missing[at as usize] != 0
                && let Some(&producer) = self.facts.producers(at as usize).iter().filter(is_waiting).min_by_key(slack)
            {
                self.b.stack.push(producer);
                continue;
            }
            self.b.stack.pop();
            if self.b.states[at as usize] != State::Issued {
                self.issue(at as usize);
                self.use_up(now);
            }
        }
    }

    /// Issues the arithmetic that has come to free registers.
    fn use_up(&mut self, now: usize) {
        while let Some(at) = self.b.eager.pop() {
            let (at, fact) = (at as usize, &self.facts.insts[at as usize]);
            let can_go = self.b.states[at] != State::Issued && self.b.missing[at] == 0 && fact.earliest as usize <= now;
            if can_go && fact.is_valu && fact.class == Class::Arithmetic && self.growth(at) <= 0 {
                self.issue(at);
            }
        }
    }

    fn issue(&mut self, at: usize) {
        self.b.states[at] = State::Issued;
        self.b.order.push(at as u32);
        for_each_read(&self.args[self.insts[at].uses()], |piece, file| {
            let dies_here = self.dies_here(piece);
            let (reads, sum) = &mut self.b.reads[piece];
            (*reads, *sum) = (*reads - 1, sum.wrapping_sub(at as u32));
            match *reads {
                0 if dies_here => self.live[file] -= 1,
                1 if dies_here => self.b.eager.push(*sum),
                _ => {}
            }
        });
        for file in 0..2 {
            self.live[file] += i32::from(self.facts.insts[at].born[file]);
            self.peaks[file] = self.peaks[file].max(self.live[file]);
        }
        let mut link = self.b.readers[at];
        while let Some(&(reader, next)) = self.b.links.get(link as usize) {
            self.b.missing[reader as usize] -= 1;
            if self.b.missing[reader as usize] == 0 {
                self.b.eager.push(reader);
            }
            link = next;
        }
    }
}
