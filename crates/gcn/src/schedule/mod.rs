//! Reorders the instructions of each block before allocation, so that loads are in flight early and together.
//!
//! The program is in SSA, so only memory and the physical registers constrain the order. No move takes the pressure
//! past the last register count that allows as many waves as the program had.

mod facts;
mod hoist;
mod pressure;

use crate::allocate::Budget;
use crate::mir::{Exit, Program};
use wavecc_isa::{Implicit, Target};

/// Registers left free for the allocator, which loses some to alignment.
const MARGIN: u32 = 2;

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Scheduler {
    facts: facts::Facts,
    pressure: pressure::Pressure,
    hoist: hoist::Buffers,
}

impl Scheduler {
    pub fn run(&mut self, program: &mut Program, target: &Target) {
        self.pressure.compute(program);
        let budget = Budget::new(&program.frame, target);
        let [sgprs, vgprs] = self.pressure.peaks();
        // Scalar tuples lose more to alignment, and regalloc2 divides the file.
        let limits = [budget.sgpr_step(sgprs) * 2 / 3, budget.vgpr_step(vgprs).saturating_sub(MARGIN)];
        for block in program.blocks.values() {
            let range = block.insts.start as usize..block.insts.end as usize;
            let insts = &mut program.insts[range.clone()];
            if insts.len() > 2 && insts.iter().any(facts::is_load) {
                self.facts.compute(insts, &program.args, range.start, &self.pressure);
                if matches!(block.exit, Exit::Branch { op, .. } if op.info().reads.contains(Implicit::SCC)) {
                    self.facts.keep_scc_to_end();
                }
                self.hoist.run(insts, &self.facts, self.pressure.profiles(range), limits);
            }
        }
    }
}
