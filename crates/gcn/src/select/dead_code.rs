//! Drops the instructions whose results nothing uses: those that selection folded into their users, and unused
//! halves of wide values. Definitions come before their uses, so one backward walk finds them all.

use crate::mir::{Arg, Exit, Inst, Kind, Program};
use wavecc_isa::{Implicit, Op};

#[derive(Default)]
pub struct Buffers {
    is_used: Vec<bool>,
    keeps: Vec<bool>,
}

#[inline(always)]
fn mark(is_used: &mut [bool], args: &[Arg]) {
    for arg in args {
        if let Some(reg) = arg.reg() {
            reg.for_each_piece(|_, piece| is_used[piece] = true);
        }
    }
}

pub fn remove(program: &mut Program, Buffers { is_used, keeps }: &mut Buffers) {
    is_used.clear();
    is_used.resize(program.piece_count as usize, false);
    keeps.clear();
    keeps.resize(program.insts.len(), false);
    let (is_used, keeps) = (&mut is_used[..], &mut keeps[..]);
    for block in program.blocks.values().rev() {
        mark(is_used, &block.scalar_args);
        mark(is_used, &block.vector_args);
        let mut needs_scc = matches!(block.exit, Exit::Branch { op: Op::SCbranchScc0 | Op::SCbranchScc1, .. });
        let range = block.insts.start as usize..block.insts.end as usize;
        for (inst, keep) in program.insts[range.clone()].iter().zip(&mut keeps[range]).rev() {
            let (defs, uses) = program.operands(inst);
            let is_needed = |&def: &Arg| match def {
                Arg::Reg(reg) => {
                    is_used[reg.first_piece() as usize] || reg.pieces().skip(1).any(|piece| is_used[piece])
                }
                _ => true,
            };
            let reads_scc = || matches!(inst.kind, Kind::Real(op) if op.info().reads.contains(Implicit::SCC));
            let gives_scc =
                needs_scc && matches!(inst.kind, Kind::Real(op) if op.info().writes.contains(Implicit::SCC));
            if inst.has(Inst::SIDE_EFFECTS) || gives_scc || defs.iter().any(is_needed) {
                *keep = true;
                needs_scc = reads_scc() || needs_scc && !gives_scc;
                mark(is_used, uses);
            }
        }
    }
    let (insts, mut kept) = (&mut program.insts[..], 0);
    for block in program.blocks.values_mut() {
        let start = kept;
        for index in block.insts.clone().filter(|&index| keeps[index as usize]) {
            insts[kept as usize] = insts[index as usize];
            kept += 1;
        }
        block.insts = start..kept;
    }
    program.insts.truncate(kept as usize);
}
