//! Pulls loads forward, with the arithmetic that makes their addresses.
//!
//! The block is copied in its own order. Wherever the wave would wait, or has just waited, the loads ahead that need
//! nothing still in flight are issued first, as far as the registers allow. Where a VALU needs the result of the one
//! before, another that does not is pulled between them.

use super::facts::{Class, Facts};
use crate::mir::Inst;

/// How many loads ahead are considered at once, and how many instructions one may take with it.
const MAX_CANDIDATES: usize = 32;
const MAX_CONE: usize = 48;
/// After the registers have run out, this many instructions pass before the next try, so that loads go in groups.
const PAUSE: usize = 12;

/// How far ahead to look for a VALU to put between two dependent ones.
const FILLER_REACH: usize = 16;

/// How many instructions a load may pass: about what hides its latency.
fn reach(class: Class) -> usize {
    if class == Class::LdsLoad { 96 } else { 400 }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    /// Part of the cone that is being tried.
    Chosen,
    InFlight,
    Done,
}

#[derive(Default)]
pub(super) struct Buffers {
    states: Vec<State>,
    /// The loads that are still waiting, last first, each with the instruction before which it cannot go.
    loads: Vec<(u32, u32)>,
    /// By class, the loads in flight, in order.
    in_flight: [std::collections::VecDeque<u32>; 3],
    cone: Vec<u32>,
    batch: Vec<u32>,
    order: Vec<u32>,
    copy: Vec<Inst>,
}

struct Hoister<'a> {
    b: &'a mut Buffers,
    facts: &'a Facts,
    profiles: [&'a mut [i16]; 2],
    limits: [i16; 2],
    /// The last VALU, and the last `Build` that holds its result.
    last_valu: [u32; 2],
}

impl Buffers {
    pub fn run(
        &mut self,
        insts: &mut [Inst],
        facts: &Facts,
        profiles: [&mut [i16]; 2],
        limits: [u32; 2],
        interleaves: bool,
    ) {
        self.states.clear();
        self.states.resize(insts.len(), State::Waiting);
        self.loads.clear();
        let numbered = facts.insts.iter().enumerate().rev();
        self.loads.extend(numbered.filter(|(_, fact)| fact.is_load()).map(|(at, fact)| (at as u32, fact.earliest)));
        self.in_flight.iter_mut().for_each(|queue| queue.clear());
        self.order.clear();
        Hoister { b: self, facts, profiles, limits: limits.map(|limit| limit as i16), last_valu: [u32::MAX; 2] }
            .run(interleaves);
        self.copy.clear();
        self.copy.extend_from_slice(insts);
        insts.iter_mut().zip(&self.order).for_each(|(inst, &from)| *inst = self.copy[from as usize]);
    }
}

fn queue_of(class: Class) -> usize {
    class as usize - Class::ScalarLoad as usize
}

impl Hoister<'_> {
    fn run(&mut self, interleaves: bool) {
        let (mut has_news, mut paused_until) = (true, 0);
        for (at, fact) in self.facts.insts.iter().enumerate() {
            if self.b.states[at] != State::Waiting {
                continue;
            }
            let has_loads = !self.b.loads.is_empty();
            if has_loads && !fact.splits_scc && (fact.is_load() || has_news && at >= paused_until) {
                let is_full = !self.pull_loads(at);
                (has_news, paused_until) = (is_full, if is_full { at + PAUSE } else { 0 });
            }
            if self.b.states[at] == State::Waiting {
                if interleaves && fact.is_valu && self.needs_last_valu(at) {
                    self.pull_filler(at);
                }
                has_news |= self.wait_for_operands(at) || fact.class == Class::Fixed;
                self.issue(at);
            }
        }
    }

    fn issue(&mut self, at: usize) {
        let fact = &self.facts.insts[at];
        self.b.order.push(at as u32);
        if fact.is_valu {
            self.last_valu = [at as u32; 2];
        } else if fact.is_build && self.needs_last_valu(at) {
            self.last_valu[1] = at as u32;
        }
        self.b.states[at] = if fact.is_load() { State::InFlight } else { State::Done };
        if fact.is_load() {
            self.b.in_flight[queue_of(fact.class)].push_back(at as u32);
        }
    }

    fn needs_last_valu(&self, at: usize) -> bool {
        self.facts.producers(at).iter().any(|producer| self.last_valu.contains(producer))
    }

    /// Issues a later VALU whose operands are ready. One that makes a lane mask stays, or masks would compete for VCC.
    fn pull_filler(&mut self, now: usize) {
        let facts = self.facts;
        for (at, fact) in facts.insts.iter().enumerate().skip(now + 1).take(FILLER_REACH) {
            if fact.earliest as usize > now {
                return;
            }
            if !fact.is_valu
                || fact.class != Class::Arithmetic
                || fact.born[0] > 0
                || self.b.states[at] != State::Waiting
            {
                continue;
            }
            let is_ready =
                |producer: &u32| self.b.states[*producer as usize] == State::Done && !self.last_valu.contains(producer);
            let can_come = |producer: &u32| {
                let fact = &facts.insts[*producer as usize];
                let is_waiting_build = fact.is_build
                    && fact.class == Class::Arithmetic
                    && self.b.states[*producer as usize] == State::Waiting;
                is_ready(producer) || is_waiting_build && facts.producers(*producer as usize).iter().all(is_ready)
            };
            if !facts.producers(at).iter().all(can_come) {
                continue;
            }
            let is_complete = self.choose_cone(at, now).is_ok();
            if self.take_cone(is_complete, at, now) {
                self.issue(at);
            }
            return;
        }
    }

    /// Issues what the chosen cone's `root` needs if there are registers for it all, and otherwise puts the cone back.
    fn take_cone(&mut self, is_complete: bool, root: usize, now: usize) -> bool {
        let is_taken = is_complete && self.reserve(root, now);
        if is_taken {
            self.b.cone.sort_unstable();
            (0..self.b.cone.len() - 1).for_each(|index| self.issue(self.b.cone[index] as usize));
        } else {
            self.b.cone.iter().for_each(|&inst| self.b.states[inst as usize] = State::Waiting);
        }
        is_taken
    }

    /// Says whether the instruction waits. Loads return in order, but for scalar ones, which are waited for together.
    fn wait_for_operands(&mut self, at: usize) -> bool {
        let mut waits = false;
        for &producer in self.facts.producers(at) {
            if self.b.states[producer as usize] == State::InFlight {
                let class = self.facts.insts[producer as usize].class;
                while let Some(load) = self.b.in_flight[queue_of(class)].pop_front() {
                    self.b.states[load as usize] = State::Done;
                    if load == producer && class != Class::ScalarLoad {
                        break;
                    }
                }
                waits = true;
            }
        }
        waits
    }

    /// Issues the loads that can go before instruction `now`. Says whether there were registers for them all.
    fn pull_loads(&mut self, now: usize) -> bool {
        while self.b.loads.pop_if(|&mut (load, _)| self.b.states[load as usize] != State::Waiting).is_some() {}
        let (mut has_room, mut held) = ([true; 2], 0);
        for index in (0..self.b.loads.len()).rev().take(MAX_CANDIDATES) {
            let (load, earliest) = self.b.loads[index];
            let (load, fact) = (load as usize, &self.facts.insts[load as usize]);
            let file = usize::from(fact.class != Class::ScalarLoad);
            if earliest as usize > now || self.b.states[load] != State::Waiting || !has_room[file] {
                continue;
            }
            if load - now > reach(fact.class) {
                has_room[file] = false;
                continue;
            }
            let blocker = self.choose_cone(load, now).err();
            if self.take_cone(blocker.is_none(), load, now) {
                // The addresses of a batch are all live until its loads go.
                held += fact.dying[1];
                self.b.batch.push(load as u32);
                self.b.states[load] = State::InFlight;
                if self.profiles[1][now].saturating_add(held) >= self.limits[1] {
                    self.flush();
                    held = 0;
                }
                continue;
            }
            self.b.loads[index].1 = blocker.unwrap_or(earliest);
            has_room[file] &= blocker.is_some();
        }
        self.flush();
        has_room == [true; 2]
    }

    fn flush(&mut self) {
        self.b.batch.sort_unstable_by_key(|&load| (self.facts.insts[load as usize].class as u8, load));
        (0..self.b.batch.len()).for_each(|index| self.issue(self.b.batch[index] as usize));
        self.b.batch.clear();
    }

    /// Collects the load and what must go with it, or gives the place before which trying again is useless.
    fn choose_cone(&mut self, load: usize, now: usize) -> Result<(), u32> {
        self.b.cone.clear();
        self.b.cone.push(load as u32);
        let mut next = 0;
        while let Some(&inst) = self.b.cone.get(next) {
            let fact = &self.facts.insts[inst as usize];
            for &other in self.facts.producers(inst as usize).iter().chain([&fact.last_scc_reader]) {
                let can_move = self.facts.insts[other as usize].class == Class::Arithmetic && (other as usize) < load;
                match self.b.states[other as usize] {
                    _ if other == inst => {}
                    State::Done | State::Chosen => {}
                    State::InFlight => return Err(now as u32 + 1),
                    State::Waiting if !can_move => {
                        return Err(if self.facts.insts[other as usize].is_load() { now as u32 } else { other } + 1);
                    }
                    State::Waiting if self.b.cone.len() == MAX_CONE => return Err((now + PAUSE) as u32),
                    State::Waiting => {
                        self.b.states[other as usize] = State::Chosen;
                        self.b.cone.push(other);
                    }
                }
            }
            next += 1;
        }
        Ok(())
    }

    /// Adds the cone's results to the pressure from `now` on, unless that passes a limit.
    fn reserve(&mut self, load: usize, now: usize) -> bool {
        let mut grows = [false; 2];
        self.shift(now, 1);
        self.b
            .cone
            .iter()
            .for_each(|&inst| (0..2).for_each(|file| grows[file] |= self.facts.insts[inst as usize].born[file] > 0));
        let peak = |file: usize| self.profiles[file][now..load].iter().fold(0, |peak, &live| live.max(peak));
        let fits = (0..2).all(|file| !grows[file] || peak(file) <= self.limits[file]);
        if !fits {
            self.shift(now, -1);
        }
        fits
    }

    fn shift(&mut self, now: usize, sign: i16) {
        for &inst in &self.b.cone {
            let fact = &self.facts.insts[inst as usize];
            for (file, profile) in self.profiles.iter_mut().enumerate() {
                let change = sign * (fact.born[file] - fact.dying[file]);
                if change != 0 {
                    profile[now..inst as usize].iter_mut().for_each(|live| *live = live.wrapping_add(change));
                }
            }
        }
    }
}
