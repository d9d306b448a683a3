//! The allocator's moves within the AGPRs. On gfx908 only a VGPR or an inline constant can be copied to an AGPR, and
//! memory cannot reach one, so most of them go through a VGPR that is kept for that.

use super::emit::{Emitter, register};
use crate::mir::File;
use wavecc_isa::{Feature, Op, Operand, Target, Type};
use wavecc_regalloc::{Move, Place};

/// How many VGPRs a move goes through.
pub(super) fn go_betweens(step: Move, target: &Target) -> u32 {
    let is_indirect = u32::from(!target.has(Feature::UnifiedVgprFile));
    match step {
        Move::Swap(..) => 1 + is_indirect,
        Move::Copy { from: Place::Const(bits), .. } => Operand::inline(bits.into(), Type::B32, target).is_none().into(),
        Move::Copy { .. } => is_indirect,
    }
}

pub(super) fn agpr(index: u32) -> Operand {
    register(File::Accumulator, index, 1)
}

impl Emitter<'_> {
    pub(super) fn agpr_move(&mut self, step: Move) {
        let is_direct = go_betweens(step, self.target) == 0;
        match step {
            Move::Swap(a, b) => {
                // The last go-between, which a plain copy leaves alone.
                let aside = self.go_between(go_betweens(step, self.target) - 1);
                self.push(Op::VAccvgprReadB32, aside, &[agpr(a)]);
                self.agpr_move(Move::Copy { to: Place::Reg(a), from: Place::Reg(b) });
                self.push(Op::VAccvgprWriteB32, agpr(b), &[aside]);
            }
            Move::Copy { to: Place::Slot(slot), from: Place::Reg(from) } if let Some(vgpr) = self.slot_vgpr(slot) => {
                self.push(Op::VAccvgprReadB32, vgpr, &[agpr(from)]);
            }
            Move::Copy { to: Place::Reg(to), from: Place::Slot(slot) } if let Some(vgpr) = self.slot_vgpr(slot) => {
                self.push(Op::VAccvgprWriteB32, agpr(to), &[vgpr]);
            }
            Move::Copy { to: Place::Slot(slot), from: Place::Reg(from) } => {
                let data = if is_direct { agpr(from) } else { self.through_vgpr(agpr(from)) };
                self.access_scratch(true, data, self.program.frame.base(), self.slot_offset(slot));
            }
            Move::Copy { to: Place::Reg(to), from: Place::Slot(slot) } => {
                let data = if is_direct { agpr(to) } else { self.go_between(0) };
                self.access_scratch(false, data, self.program.frame.base(), self.slot_offset(slot));
                if !is_direct {
                    self.push(Op::VAccvgprWriteB32, agpr(to), &[data]);
                }
            }
            Move::Copy { to: Place::Reg(to), from } => {
                let source = self.source(File::Accumulator, from);
                let source = if is_direct { source } else { self.through_vgpr(source) };
                let is_agpr = matches!(source, Operand::Agpr { .. });
                self.push(if is_agpr { Op::VAccvgprMovB32 } else { Op::VAccvgprWriteB32 }, agpr(to), &[source]);
            }
            Move::Copy { .. } => unreachable!("a move has a register on one side"),
        }
    }

    fn slot_vgpr(&self, slot: u32) -> Option<Operand> {
        self.frame.spill_vgprs.clone().nth(slot as usize).map(|index| register(File::Vector, index, 1))
    }

    fn slot_offset(&self, slot: u32) -> u32 {
        self.frame.first_agpr_slot + 4 * (slot - self.frame.spill_vgprs.len() as u32)
    }

    fn go_between(&self, index: u32) -> Operand {
        register(File::Vector, self.frame.lane_vgprs[self.frame.lane_vgprs.len() - 1 - index as usize], 1)
    }

    fn through_vgpr(&mut self, source: Operand) -> Operand {
        let vgpr = self.go_between(0);
        let op = if matches!(source, Operand::Agpr { .. }) { Op::VAccvgprReadB32 } else { Op::VMovB32 };
        self.push_shortest(op, vgpr, &[source]);
        vgpr
    }
}
