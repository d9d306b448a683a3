//! Reorders the instructions of each block before allocation, so that loads are in flight early and together,
//! and arithmetic does not wait for the instruction just before it.
//!
//! The program is in SSA, so only memory and the physical registers constrain the order. Crowded blocks are first
//! put in an order that needs few registers. Later moves then fill the registers that the occupancy leaves.

mod edges;
mod facts;
mod hoist;
mod interleave;
mod pressure;
mod repeat;
mod sink;

use crate::allocate::Budget;
use crate::mir::{BlockData, Inst, Program};
use crate::select::dead_code;
use wavecc_isa::{Feature, Target};

/// Up to this many SGPRs and VGPRs, the order that the program came in is worth more than what another might gain.
const CROWDED: [u32; 2] = [80, 96];
/// How often rematerialisation looks for the next peak.
const REPEAT_ROUNDS: usize = 3;
/// How many lower occupancies are tried for a block whose loads lack registers.
const WIDER_STEPS: u32 = 2;
/// What interleaving may add to the peak, if that costs no wave.
const INTERLEAVED_VGPRS: u32 = 6;

/// The registers that the function may fill, and a guess at how long one wave then takes.
#[derive(Clone, Copy)]
struct Plan {
    sgprs: u32,
    vgprs: u32,
    /// Whether it needs more than those in any case.
    spills: bool,
    /// The cycles in which one instruction issues.
    slot: u32,
    cycles: u64,
}

impl Plan {
    /// The allocator loses some registers between tuples, and more SGPRs, since regalloc2 divides the file.
    fn limits(&self) -> [i16; 2] {
        [self.sgprs * 2 / 3, (self.vgprs * 15 / 16).saturating_sub(1)].map(|limit| limit as i16)
    }
}

/// A guess at how often a block runs.
fn weight(block: &BlockData) -> u64 {
    8u64.pow(block.loop_depth.min(4).into())
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Scheduler {
    edges: edges::Buffers,
    facts: facts::Facts,
    pressure: pressure::Pressure,
    hoist: hoist::Buffers,
    interleave: interleave::Buffers,
    sink: sink::Buffers,
    repeat: repeat::Buffers,
    dead_code: dead_code::Buffers,
    best_order: Vec<u32>,
    copy: Vec<Inst>,
}

impl Scheduler {
    pub fn run(&mut self, program: &mut Program, target: &Target) {
        self.edges.run(program);
        self.pressure.compute(program);
        let frame = program.frame;
        let budget = Budget::new(&frame, target);
        let [sgprs, vgprs] = self.lower_pressure(program, &budget);
        let is_rdna = target.has(Feature::Wave32);
        let slot = if is_rdna { 1 } else { 4 };
        let cycles = program.blocks.values().map(|block| weight(block) * block.insts.len() as u64).sum::<u64>();
        let mut plan = Plan {
            sgprs: budget.sgpr_step(sgprs),
            vgprs: budget.vector_room(vgprs),
            spills: vgprs > budget.vector_room(vgprs),
            slot,
            cycles: cycles * u64::from(slot),
        };
        for block in program.blocks.values() {
            let range = block.insts.start as usize..block.insts.end as usize;
            let interleaves = is_rdna && range.len() > 5;
            let has_loads = program.insts[range.clone()].iter().any(facts::is_load);
            if range.len() > 2 && (interleaves || has_loads) {
                self.facts.compute(program, block, &self.pressure);
                if has_loads {
                    self.hoist_loads(block, &budget, &mut plan);
                } else {
                    self.hoist.order.clear();
                    self.hoist.order.extend(0..range.len() as u32);
                }
                if interleaves {
                    let live = self.pressure.on_entry(range.start, &self.facts.insts[0]);
                    // A few single registers fit wherever there are any.
                    let [sgprs, for_loads] = plan.limits();
                    let vgprs = for_loads.max((vgprs + INTERLEAVED_VGPRS).min(plan.vgprs.saturating_sub(2)) as i16);
                    self.interleave.run(&mut self.hoist.order, &self.facts, live, [sgprs, vgprs]);
                }
                reorder(&mut program.insts[range], &self.hoist.order, &mut self.copy);
            }
        }
    }

    /// Gives up waves for registers if each wave then saves more time than the lost ones would have filled.
    fn hoist_loads(&mut self, block: &BlockData, budget: &Budget, plan: &mut Plan) {
        let profiles = self.pressure.profiles(block.insts.start as usize..block.insts.end as usize);
        let others = plan.cycles - weight(block) * u64::from(plan.slot) * block.insts.len() as u64;
        let mut estimate = self.hoist.run(&self.facts, profiles, plan);
        plan.cycles = others + weight(block) * u64::from(estimate.cycles);
        let mut wider = *plan;
        for _ in 0..WIDER_STEPS {
            let vgprs = budget.vgpr_step(wider.vgprs + 1);
            let (waves, fewer) = (u64::from(budget.waves_with(plan.vgprs)), u64::from(budget.waves_with(vgprs)));
            // With a bias to the faster wave, since many launches are too small to fill the processor.
            let pays = |cycles: u64| cycles * waves * 16 < plan.cycles * fewer * 17;
            let least = others + weight(block) * u64::from(plan.slot) * block.insts.len() as u64;
            // Any other function would have to save the further registers.
            if !estimate.is_starved || !budget.frame.is_kernel || vgprs <= wider.vgprs || !pays(least) {
                return;
            }
            wider.vgprs = vgprs;
            std::mem::swap(&mut self.best_order, &mut self.hoist.order);
            estimate = self.hoist.run(&self.facts, profiles, &wider);
            wider.cycles = others + weight(block) * u64::from(estimate.cycles);
            if pays(wider.cycles) {
                *plan = wider;
            } else {
                std::mem::swap(&mut self.best_order, &mut self.hoist.order);
            }
        }
    }

    /// Gives the pressures whose occupancy the program is to keep.
    fn lower_pressure(&mut self, program: &mut Program, budget: &Budget) -> [u32; 2] {
        let most = budget.vgpr_step(u32::MAX);
        let crowded = [CROWDED[0], most.min(CROWDED[1])];
        let before = self.pressure.peaks(0..program.insts.len());
        if before[0] <= crowded[0] && before[1] <= crowded[1] {
            return before;
        }
        let mut after = self.relieve(program, crowded);
        for _ in 0..REPEAT_ROUNDS {
            let room = budget.vector_room(after[1]).max(most) * 7 / 8;
            let peak = self.pressure.place_of(after[1]);
            if after[1] <= room || !self.repeat.run(program, &self.pressure, peak, after[1] - room) {
                break;
            }
            dead_code::remove(program, &mut self.dead_code);
            self.pressure.compute(program);
            after = self.relieve(program, crowded);
        }
        [0, 1].map(|file| after[file].max(before[file].min(crowded[file])))
    }

    /// Gives each block whose pressure is above `crowded` the order in which it has least, and returns the new peaks.
    fn relieve(&mut self, program: &mut Program, crowded: [u32; 2]) -> [u32; 2] {
        // A spilled SGPR costs less than a VGPR does.
        let excess = |[sgprs, vgprs]: [u32; 2]| sgprs.saturating_sub(crowded[0]) + 4 * vgprs.saturating_sub(crowded[1]);
        for block in program.blocks.values() {
            let range = block.insts.start as usize..block.insts.end as usize;
            let mut least = excess(self.pressure.peaks(range.clone()));
            if least == 0 || range.len() <= 2 {
                continue;
            }
            self.facts.compute(program, block, &self.pressure);
            self.best_order.clear();
            for patience in sink::STRATEGIES {
                let live = self.pressure.on_entry(range.start, &self.facts.insts[0]).map(i32::from);
                let sinker = sink::Sinker {
                    b: &mut self.sink,
                    insts: &program.insts[range.clone()],
                    args: &program.args,
                    facts: &self.facts,
                    pressure: &self.pressure,
                    end: block.insts.end,
                    live,
                    peaks: live,
                };
                let peaks = sinker.run(patience).map(|peak| peak.max(0) as u32);
                if excess(peaks) < least {
                    least = excess(peaks);
                    std::mem::swap(&mut self.best_order, &mut self.sink.order);
                }
                if least == 0 {
                    break;
                }
            }
            reorder(&mut program.insts[range], &self.best_order, &mut self.copy);
        }
        self.pressure.compute(program);
        self.pressure.peaks(0..program.insts.len())
    }
}

/// An empty order changes nothing. What is already in place at the start is not copied.
fn reorder(insts: &mut [Inst], order: &[u32], copy: &mut Vec<Inst>) {
    let Some(first) = (0..).zip(order).position(|(to, &from)| to != from) else { return };
    copy.clear();
    copy.extend(order[first..].iter().map(|&from| insts[from as usize]));
    insts[first..order.len()].copy_from_slice(copy);
}
