//! Pulls loads forward, with the arithmetic that makes their addresses.
//!
//! The block is copied in its own order. Wherever the wave would wait, or has just waited, the loads ahead that need
//! nothing still in flight are issued first, as far as the registers allow.

use super::Plan;
use super::facts::{Class, Facts};

/// How many loads ahead are considered at once, how many of them may be tried in vain, and how many instructions
/// one may take with it.
const MAX_CANDIDATES: usize = 96;
const MAX_FAILURES: usize = 24;
const MAX_CONE: usize = 48;
/// After the registers have run out, this many instructions pass before the next try, so that loads go in groups.
const PAUSE: usize = 12;
const SPILLED_FOR_LOADS: i16 = 20;

/// Rough cycles: of a scalar, an LDS and a vector load, and of a matrix product.
const LATENCIES: [u32; 3] = [40, 64, 320];
const MATRIX_CYCLES: u32 = 32;

/// What one attempt at a block comes to.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    pub cycles: u32,
    /// Whether a load was held back for want of VGPRs.
    pub is_starved: bool,
}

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
    /// By class, the loads in flight, in order, each with the cycle at which it arrives.
    in_flight: [std::collections::VecDeque<(u32, u32)>; 3],
    profiles: [Vec<i16>; 2],
    cone: Vec<u32>,
    batch: Vec<u32>,
    pub order: Vec<u32>,
}

struct Hoister<'a> {
    b: &'a mut Buffers,
    facts: &'a Facts,
    limits: [i16; 2],
    slot: u32,
    estimate: Estimate,
}

impl Buffers {
    /// Fills `order`.
    pub fn run(&mut self, facts: &Facts, profiles: [&[i16]; 2], plan: &Plan) -> Estimate {
        let (limits, slot) = (plan.limits(), plan.slot);
        self.states.clear();
        self.states.resize(facts.insts.len(), State::Waiting);
        self.loads.clear();
        let numbered = facts.insts.iter().enumerate().rev();
        self.loads.extend(numbered.filter(|(_, fact)| fact.is_load()).map(|(at, fact)| (at as u32, fact.earliest)));
        self.in_flight.iter_mut().for_each(|queue| queue.clear());
        self.order.clear();
        for (copy, profile) in self.profiles.iter_mut().zip(profiles) {
            copy.clear();
            copy.extend_from_slice(profile);
        }
        // Where values spill anyway, a few more are better than waiting for each load in turn.
        if plan.spills {
            self.profiles[1].iter_mut().for_each(|live| *live = (limits[1] - SPILLED_FOR_LOADS).min(*live));
        }
        let mut hoister = Hoister { b: self, facts, limits, slot, estimate: Estimate::default() };
        hoister.run();
        hoister.estimate
    }
}

impl Hoister<'_> {
    fn run(&mut self) {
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
                has_news |= self.wait_for_operands(at) || fact.class == Class::Fixed;
                // A matrix product takes as long as a pause.
                paused_until = if fact.is_matrix { 0 } else { paused_until };
                self.issue(at);
            }
        }
    }

    #[inline(always)]
    fn issue(&mut self, at: usize) {
        let fact = &self.facts.insts[at];
        self.b.order.push(at as u32);
        self.b.states[at] = if fact.is_load() { State::InFlight } else { State::Done };
        if let Some(queue) = fact.class.queue() {
            self.b.in_flight[queue].push_back((at as u32, self.estimate.cycles + LATENCIES[queue]));
        }
        self.estimate.cycles += if fact.is_matrix { MATRIX_CYCLES } else { self.slot * u32::from(!fact.is_build) };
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
        for &producer in self.facts.awaited(at) {
            if self.b.states[producer as usize] == State::InFlight
                && let class = self.facts.insts[producer as usize].class
                && let Some(queue) = class.queue()
            {
                while let Some((load, arrival)) = self.b.in_flight[queue].pop_front() {
                    self.estimate.cycles = self.estimate.cycles.max(arrival);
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
        let (mut has_room, mut held, mut failures) = ([true; 2], 0, 0);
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
                if self.b.profiles[1][now].saturating_add(held) >= self.limits[1] {
                    self.flush();
                    held = 0;
                }
                continue;
            }
            self.b.loads[index].1 = blocker.unwrap_or(earliest);
            has_room[file] &= blocker.is_some();
            self.estimate.is_starved |= blocker.is_none() && file == 1;
            failures += 1;
            if failures == MAX_FAILURES || has_room == [false; 2] {
                break;
            }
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
                    State::InFlight if !self.facts.awaited(inst as usize).contains(&other) => {}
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
        let peak = |file: usize| self.b.profiles[file][now..load].iter().fold(0, |peak, &live| live.max(peak));
        let fits = (0..2).all(|file| !grows[file] || peak(file) <= self.limits[file]);
        if !fits {
            self.shift(now, -1);
        }
        fits
    }

    fn shift(&mut self, now: usize, sign: i16) {
        for &inst in &self.b.cone {
            let fact = &self.facts.insts[inst as usize];
            for (file, profile) in self.b.profiles.iter_mut().enumerate() {
                let change = sign * (fact.born[file] - fact.dying[file]);
                if change != 0 {
                    profile[now..inst as usize].iter_mut().for_each(|live| *live = live.wrapping_add(change));
                }
            }
        }
    }
}
