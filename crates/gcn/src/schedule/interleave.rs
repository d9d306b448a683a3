//! Puts independent VALUs between dependent ones. RDNA issues a VALU every cycle, but its result takes several.
//!
//! This is a list scheduler over a sliding window, with one bit for each instruction in it. It takes the oldest
//! instruction whose operands are ready, so a block with no stall keeps its order. Only arithmetic moves.

use super::facts::{Class, Fact, Facts};

const WINDOW: usize = 64;
/// How many instructions should issue from a VALU to the first that reads it.
const LATENCY: u32 = 6;
/// More clock values than can be pending.
const WHEEL: usize = 16;

#[derive(Clone, Copy, Default)]
struct Node {
    /// The instructions in the window that read it.
    readers: u64,
    /// How many of its producers are yet to issue.
    missing: u32,
    /// By class, the latest run of loads that it reads.
    runs: [u32; 3],
}

#[derive(Clone, Copy)]
struct Place {
    position: u32,
    /// The clock at which it can issue, and afterwards at which its result is there.
    ready: u32,
    /// For a load, the number of its run of neighbours. Waiting for one is much the same as waiting for them all.
    run: u32,
}

#[derive(Default)]
pub(super) struct Buffers {
    places: Vec<Place>,
    /// By file, the dwords that are live after each position.
    profiles: [Vec<i16>; 2],
    input: Vec<u32>,
}

/// Each mask has a bit for every position in the window, modulo its size.
struct Window<'a> {
    facts: &'a Facts,
    b: &'a mut Buffers,
    limits: [i16; 2],
    nodes: [Node; WINDOW],
    /// The oldest position that has not issued, and the first that has not entered.
    head: usize,
    end: usize,
    waiting: u64,
    /// Those that may go early, and the scalar ones among them.
    movable: u64,
    scalar: u64,
    /// Those whose operands are there, and those whose operands will be at each clock.
    ready: u64,
    wheel: [u64; WHEEL],
    /// Those that would wait for a load sooner than the block does.
    unloaded: u64,
    awaited: [u32; 3],
    clock: u32,
}

fn bit(position: usize) -> u64 {
    1 << (position % WINDOW)
}

fn slots(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || (mask != 0).then(|| (mask.trailing_zeros() as usize, mask &= mask - 1).0))
}

impl Buffers {
    /// `live` is the pressure at the start of the block.
    pub fn run(&mut self, order: &mut Vec<u32>, facts: &Facts, mut live: [i16; 2], limits: [i16; 2]) {
        std::mem::swap(order, &mut self.input);
        order.clear();
        self.places.resize(self.input.len(), Place { position: 0, ready: 0, run: 0 });
        self.profiles.iter_mut().for_each(Vec::clear);
        let mut run = 1;
        for (position, &at) in (0..).zip(&self.input) {
            let fact = &facts.insts[at as usize];
            run += u32::from(fact.is_valu);
            self.places[at as usize] = Place { position, ready: 0, run };
            for (file, live) in live.iter_mut().enumerate() {
                *live = live.wrapping_add(fact.born[file] - fact.dying[file]);
                self.profiles[file].push(*live);
            }
        }
        let mut window = Window {
            facts,
            b: self,
            limits,
            nodes: [Node::default(); WINDOW],
            head: 0,
            end: 0,
            waiting: 0,
            movable: 0,
            scalar: 0,
            ready: 0,
            wheel: [0; WHEEL],
            unloaded: 0,
            awaited: [0; 3],
            clock: 0,
        };
        while window.head < window.b.input.len() {
            window.fill();
            let position = window.choose();
            order.push(window.b.input[position]);
            window.issue(position);
        }
    }
}

impl<'a> Window<'a> {
    fn fact(&self, position: usize) -> &'a Fact {
        &self.facts.insts[self.b.input[position] as usize]
    }

    fn position(&self, slot: usize) -> usize {
        self.head + slot.wrapping_sub(self.head) % WINDOW
    }

    #[inline]
    fn fill(&mut self) {
        while self.end < self.b.input.len().min(self.head + WINDOW)
            && (self.end == self.head || !self.fact(self.end - 1).is_fence)
        {
            self.enter(self.end);
            self.end += 1;
        }
    }

    #[inline]
    fn enter(&mut self, position: usize) {
        let (at, fact, bit) = (self.b.input[position] as usize, self.fact(position), bit(position));
        let (mut node, mut ready) = (Node::default(), 0);
        for &producer in self.facts.producers(at).iter().filter(|&&producer| producer as usize != at) {
            let (place, class) = (self.b.places[producer as usize], self.facts.insts[producer as usize].class);
            let slot = place.position as usize % WINDOW;
            if let Some(queue) = class.queue().filter(|_| !fact.continues_load) {
                node.runs[queue] = node.runs[queue].max(place.run);
            }
            if (place.position as usize) < self.head || self.waiting >> slot & 1 == 0 {
                ready = ready.max(place.ready);
            } else if self.nodes[slot].readers & bit == 0 {
                self.nodes[slot].readers |= bit;
                node.missing += 1;
            }
        }
        (self.nodes[position % WINDOW], self.b.places[at].ready) = (node, ready);
        self.waiting |= bit;
        // Scalar arithmetic moves only to let a VALU through, as in logic on masks.
        let is_logic = fact.is_loose_scalar && fact.dying[0] >= fact.born[0];
        self.movable |=
            if fact.class == Class::Arithmetic && (fact.is_valu || fact.is_build || is_logic) { bit } else { 0 };
        self.scalar |= if is_logic { bit } else { 0 };
        self.unloaded |= if self.has_loaded(&node) { 0 } else { bit };
        if node.missing == 0 {
            self.release(bit, ready);
        }
    }

    fn has_loaded(&self, node: &Node) -> bool {
        node.runs.iter().zip(self.awaited).all(|(&run, awaited)| run <= awaited)
    }

    fn release(&mut self, bit: u64, ready: u32) {
        *(if ready <= self.clock { &mut self.ready } else { &mut self.wheel[ready as usize % WHEEL] }) |= bit;
    }

    fn tick(&mut self) {
        self.clock += 1;
        self.ready |= std::mem::take(&mut self.wheel[self.clock as usize % WHEEL]);
    }

    #[inline]
    fn choose(&mut self) -> usize {
        let (head, fact) = (self.head, self.fact(self.head));
        if !fact.is_valu {
            return head;
        }
        while self.ready & bit(head) == 0 {
            let barred = self.unloaded | if fact.splits_scc { self.scalar } else { 0 };
            let candidates = (self.ready & self.movable & !barred).rotate_right(head as u32 % WINDOW as u32);
            if candidates == 0 {
                self.tick();
                continue;
            }
            let position = head + candidates.trailing_zeros() as usize;
            if self.reserve(position) {
                return position;
            }
            self.movable &= !bit(position);
        }
        head
    }

    /// Adds the results of an instruction that goes early to the pressure, unless that passes a limit.
    fn reserve(&mut self, position: usize) -> bool {
        let fact = self.fact(position);
        let growth = [0, 1].map(|file| fact.born[file] - fact.freed[file]);
        let passed = self.head..position;
        let fits = |file: usize| {
            let peak = || self.b.profiles[file][passed.clone()].iter().fold(0, |peak, &live| live.max(peak));
            growth[file] <= 0 || peak().saturating_add(growth[file]) <= self.limits[file]
        };
        if !(fits(0) && fits(1)) {
            return false;
        }
        for (profile, growth) in self.b.profiles.iter_mut().zip(growth).filter(|&(_, growth)| growth != 0) {
            profile[passed.clone()].iter_mut().for_each(|live| *live = live.wrapping_add(growth));
        }
        true
    }

    #[inline]
    fn issue(&mut self, position: usize) {
        let (at, fact, node) = (self.b.input[position] as usize, self.fact(position), self.nodes[position % WINDOW]);
        let (bit, start) = (bit(position), self.b.places[at].ready);
        let ready = match () {
            _ if fact.is_valu => self.clock + LATENCY,
            _ if fact.is_build => start,
            _ => 0,
        };
        self.b.places[at].ready = ready;
        if self.unloaded & bit != 0 {
            self.awaited = [0, 1, 2].map(|queue| self.awaited[queue].max(node.runs[queue]));
            let arrived = slots(self.unloaded).filter(|&slot| self.has_loaded(&self.nodes[slot]));
            self.unloaded &= !arrived.fold(0, |mask, slot| mask | 1 << slot);
        }
        let pending = &mut self.wheel[start as usize % WHEEL];
        [pending, &mut self.waiting, &mut self.movable, &mut self.scalar, &mut self.ready]
            .into_iter()
            .for_each(|mask| *mask &= !bit);
        for slot in slots(node.readers) {
            let reader = self.b.input[self.position(slot)] as usize;
            let place = &mut self.b.places[reader];
            place.ready = place.ready.max(ready);
            self.nodes[slot].missing -= 1;
            if self.nodes[slot].missing == 0 {
                self.release(1 << slot, self.b.places[reader].ready);
            }
        }
        if fact.is_valu {
            self.tick();
        }
        let gone = self.waiting.rotate_right(self.head as u32 % WINDOW as u32).trailing_zeros();
        self.head = self.end.min(self.head + gone as usize);
    }
}
