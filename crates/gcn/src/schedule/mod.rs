//! Reorders the instructions of each block before allocation, so that loads are in flight early and together,
//! and arithmetic does not wait for the instruction just before it.
//!
//! The program is in SSA, so only memory and the physical registers constrain the order. No move takes the pressure
//! past the last register count that allows as many waves as the program had.

mod edges;
mod facts;
mod hoist;
mod pressure;

use crate::allocate::Budget;
use crate::mir::{Exit, Program};
use wavecc_isa::{Feature, Implicit, Target};

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Scheduler {
    edges: edges::Buffers,
    facts: facts::Facts,
    pressure: pressure::Pressure,
    hoist: hoist::Buffers,
}

impl Scheduler {
    pub fn run(&mut self, program: &mut Program, target: &Target) {
        self.edges.run(program);
        self.pressure.compute(program);
        let budget = Budget::new(&program.frame, target);
        let [sgprs, vgprs] = self.pressure.peaks();
        // The allocator loses some registers between tuples, and more SGPRs, since regalloc2 divides the file.
        let limits = [budget.sgpr_step(sgprs) * 2 / 3, (budget.vgpr_step(vgprs) * 15 / 16).saturating_sub(1)];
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
}
