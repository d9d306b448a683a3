//! Drops the instructions whose results nothing uses: those that selection folded into their users, and unused
//! halves of wide values. Definitions come before their uses, so one backward walk finds them all.

use crate::mir::{Arg, Exit, Inst, Kind, Program};
use wavecc_isa::{Implicit, Op};

#[derive(Default)]
pub struct Buffers {
    is_used: Vec<bool>,
    keeps: Vec<bool>,
}

pub fn remove(program: &mut Program, Buffers { is_used, keeps }: &mut Buffers) {
    is_used.clear();
    is_used.resize(program.piece_count as usize, false);
    keeps.clear();
    keeps.resize(program.insts.len(), false);
    let mark = |is_used: &mut [bool], args: &[Arg]| {
        for &arg in args {
            if let Arg::Reg(reg) | Arg::Pinned(reg, _) = arg {
                reg.for_each_piece(|_, piece| is_used[piece] = true);
            }
        }
    };
    for block in program.blocks.values().rev() {
        mark(is_used, &block.scalar_args);
        mark(is_used, &block.vector_args);
        let mut needs_scc = matches!(block.exit, Exit::Branch { op: Op::SCbranchScc0 | Op::SCbranchScc1, .. });
        for index in block.insts.clone().rev().map(|index| index as usize) {
            let inst = &program.insts[index];
            let (reads_scc, writes_scc) = match inst.kind {
                Kind::Real(op) => (op.info().reads.contains(Implicit::SCC), op.info().writes.contains(Implicit::SCC)),
                _ => (false, false),
            };
            let is_needed = |&def: &Arg| match def {
                Arg::Reg(reg) => reg.pieces().any(|piece| is_used[piece]),
                _ => true,
            };
            if inst.has(Inst::SIDE_EFFECTS) || writes_scc && needs_scc || program.defs(inst).iter().any(is_needed) {
                keeps[index] = true;
                needs_scc = reads_scc || needs_scc && !writes_scc;
                mark(is_used, program.uses(inst));
            }
        }
    }
    let mut kept = 0;
    for block in program.blocks.values_mut() {
        let start = kept;
        for index in block.insts.clone().filter(|&index| keeps[index as usize]) {
            program.insts[kept as usize] = program.insts[index as usize];
            kept += 1;
        }
        block.insts = start..kept;
    }
    program.insts.truncate(kept as usize);
}
