//! Reorders the instructions of each block before allocation, so that loads are in flight early and together,
//! and arithmetic does not wait for the instruction just before it.
//!
//! The program is in SSA, so only memory and the physical registers constrain the order. No move takes the pressure
//! past the last register count that allows as many waves as the program had.

mod edges;
mod facts;
mod hoist;
mod pressure;
mod sink;

use crate::allocate::Budget;
use crate::mir::{Exit, Inst, Program};
use wavecc_isa::{Feature, Implicit, Target};

/// Up to this many VGPRs, the order that the program came in is worth more than the waves that another might gain.
const CROWDED: u32 = 96;

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Scheduler {
    edges: edges::Buffers,
    facts: facts::Facts,
    pressure: pressure::Pressure,
    hoist: hoist::Buffers,
    sink: sink::Buffers,
    unsunk: Vec<Inst>,
}

impl Scheduler {
    pub fn run(&mut self, program: &mut Program, target: &Target) {
        self.edges.run(program);
        self.pressure.compute(program);
        let frame = program.frame;
        let budget = Budget::new(&frame, target);
        let [sgprs, mut vgprs] = self.pressure.peaks();
        let crowded = budget.vgpr_step(u32::MAX).min(CROWDED);
        if vgprs > crowded {
            self.relieve(program, crowded);
            vgprs = self.pressure.peaks()[1].max(crowded);
        }
        // The allocator loses some registers between tuples, and more SGPRs, since regalloc2 divides the file.
        let limits = [budget.sgpr_step(sgprs) * 2 / 3, (budget.vector_room(vgprs) * 15 / 16).saturating_sub(1)];
        // RDNA issues a VALU every cycle, but its result takes several.
        let interleaves = target.has(Feature::Wave32);
        for block in program.blocks.values() {
            let range = block.insts.start as usize..block.insts.end as usize;
            let insts = &mut program.insts[range.clone()];
            if insts.len() > 2 && (interleaves && insts.len() > 5 || insts.iter().any(facts::is_load)) {
                self.facts.compute(insts, &program.args, range.start, &self.pressure);
                if matches!(block.exit, Exit::Branch { op, .. } if op.info().reads.contains(Implicit::SCC)) {
                    self.facts.keep_scc_to_end();
                }
                self.hoist.run(insts, &self.facts, self.pressure.profiles(range), limits, interleaves);
            }
        }
    }

    /// Sinks in each block whose pressure is above `crowded`, and keeps the new order where it has less.
    fn relieve(&mut self, program: &mut Program, crowded: u32) {
        self.unsunk.clone_from(&program.insts);
        let ranges = program.blocks.values().map(|block| block.insts.start as usize..block.insts.end as usize);
        let peaks = ranges.map(|range| (self.pressure.vector_peak(range.clone()), range));
        let mut changed: Vec<_> = peaks.filter(|&(peak, _)| peak > crowded).collect();
        for (_, range) in &changed {
            let old = &self.unsunk[range.clone()];
            self.facts.compute(old, &program.args, range.start, &self.pressure);
            self.sink.run(old, &mut program.insts[range.clone()], &self.facts);
        }
        self.pressure.compute(program);
        changed.retain(|(peak, range)| self.pressure.vector_peak(range.clone()) >= *peak);
        for (_, range) in &changed {
            program.insts[range.clone()].copy_from_slice(&self.unsunk[range.clone()]);
        }
        if !changed.is_empty() {
            self.pressure.compute(program);
        }
    }
}
