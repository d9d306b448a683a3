//! The allocators' moves as instructions, none of which changes SCC or VCC. Neighbouring dwords move together.

use super::agpr_moves::agpr;
use super::describe::External;
use super::emit::{Emitter, register};
use crate::mir::File;
use wavecc_isa::{Op, Operand, Special, Type};
use wavecc_regalloc::{Move, Place};

/// One dword of a register that the allocators do not manage.
pub(super) fn dword_of(operand: Operand, dword: u32) -> Operand {
    let half = |halves: [Special; 2]| Operand::Special(halves[dword as usize]);
    match operand {
        Operand::Special(Special::Exec) => half([Special::ExecLo, Special::ExecHi]),
        Operand::Special(Special::Vcc) => half([Special::VccLo, Special::VccHi]),
        Operand::Sgpr { index, .. } => Operand::Sgpr { index: index + dword as u8, dwords: 1 },
        Operand::Ttmp { index, .. } => Operand::Ttmp { index: index + dword as u8, dwords: 1 },
        _ => {
            assert!(dword == 0, "{operand:?} cannot be copied as several dwords");
            operand
        }
    }
}

fn plus(place: Place, dwords: u32) -> Place {
    match place {
        Place::Reg(reg) => Place::Reg(reg + dwords),
        Place::Slot(slot) => Place::Slot(slot + dwords),
        _ => place,
    }
}

impl Emitter<'_> {
    pub(super) fn moves(&mut self, file: File, mut moves: &[Move]) {
        if file == File::Accumulator {
            return moves.iter().for_each(|&step| self.agpr_move(step));
        }
        while let Some(&first) = moves.first() {
            let done = match first {
                Move::Swap(a, b) => self.swap(register(file, a, 1), register(file, b, 1)),
                Move::Copy { to: Place::Slot(slot), from: Place::Reg(reg) } => self.spill(file, true, reg, slot, moves),
                Move::Copy { to: Place::Reg(reg), from: Place::Slot(slot) } => {
                    self.spill(file, false, reg, slot, moves)
                }
                Move::Copy { to: Place::Reg(to), from } => {
                    self.copy_pair(file, moves).unwrap_or_else(|| self.copy(file, to, from))
                }
                Move::Copy { .. } => unreachable!("a move has a register on one side"),
            };
            moves = &moves[done..];
        }
    }

    // Each of these returns how many moves it has dealt with.

    fn swap(&mut self, a: Operand, b: Operand) -> usize {
        self.push(Op::VSwapB32, a, &[b]);
        1
    }

    pub(super) fn access_lane(&mut self, stores: bool, sgpr: u32, slot: u32) {
        let lanes = self.target.wave_size();
        let vgpr = register(File::Vector, self.frame.lane_vgprs[(slot / lanes) as usize], 1);
        let (sgpr, lane) = (register(File::Scalar, sgpr, 1), self.constant(slot % lanes));
        if stores {
            self.push(Op::VWritelaneB32, vgpr, &[sgpr, lane])
        } else {
            self.push(Op::VReadlaneB32, sgpr, &[vgpr, lane])
        }
    }

    fn spill(&mut self, file: File, stores: bool, reg: u32, slot: u32, moves: &[Move]) -> usize {
        if file == File::Scalar {
            self.access_lane(stores, reg, slot);
            return 1;
        }
        let Some(slot_in_scratch) = slot.checked_sub(self.frame.spill_agprs.len() as u32) else {
            let (vgpr, agpr) = (register(file, reg, 1), agpr(self.frame.spill_agprs.start + slot));
            let (op, to, from) =
                if stores { (Op::VAccvgprWriteB32, agpr, vgpr) } else { (Op::VAccvgprReadB32, vgpr, agpr) };
            self.push(op, to, &[from]);
            return 1;
        };
        let Move::Copy { to, from } = moves[0] else { unreachable!("a spill is a copy") };
        let follows = |&(at, &step): &(u32, &Move)| step == Move::Copy { to: plus(to, at), from: plus(from, at) };
        let dwords = (0..self.frame.widest_access(reg)).zip(moves).take_while(follows).count();
        let (data, offset) = (register(file, reg, dwords as u32), self.frame.first_slot + 4 * slot_in_scratch);
        self.access_scratch(stores, data, self.program.frame.base(), offset);
        dwords
    }

    pub(super) fn constant(&self, bits: u32) -> Operand {
        Operand::inline(bits.into(), Type::B32, self.target).unwrap_or(Operand::Literal(bits))
    }

    pub(super) fn source(&self, file: File, from: Place) -> Operand {
        match from {
            Place::Reg(reg) => register(file, reg, 1),
            Place::Const(bits) => self.constant(bits),
            Place::External(token) => match self.externals[token as usize] {
                External::Scalar(operand) => {
                    Operand::Sgpr { index: self.files[0].allocation.register(operand), dwords: 1 }
                }
                External::Final(operand) => operand,
            },
            Place::Slot(_) => unreachable!("a slot is not an operand"),
        }
    }

    fn copy(&mut self, file: File, to: u32, from: Place) -> usize {
        let op = if file == File::Scalar { Op::SMovB32 } else { Op::VMovB32 };
        self.push_shortest(op, register(file, to, 1), &[self.source(file, from)]);
        1
    }

    fn copy_pair(&mut self, file: File, moves: &[Move]) -> Option<usize> {
        let &[Move::Copy { to: Place::Reg(to), from: low }, Move::Copy { to: next, from: high }, ..] = moves else {
            return None;
        };
        let op = if file == File::Scalar { Op::SMovB64 } else { Op::VMovB64 };
        if to % 2 != 0 || next != Place::Reg(to + 1) || matches!(high, Place::Slot(_)) || !self.target.supports(op) {
            return None;
        }
        let are_pair = |low: u8, high: u8| low.is_multiple_of(2) && high == low + 1;
        let pair = match (low, high, self.source(file, low), self.source(file, high)) {
            (Place::Const(low), Place::Const(high), ..) => {
                let bits = u64::from(high) << 32 | u64::from(low);
                let literal = (bits <= i32::MAX as u64).then_some(Operand::Literal(low));
                Operand::inline(bits, Type::B64, self.target).or(literal)?
            }
            (.., Operand::Sgpr { index, .. }, Operand::Sgpr { index: next, .. }) if are_pair(index, next) => {
                Operand::Sgpr { index, dwords: 2 }
            }
            (.., Operand::Vgpr { index, .. }, Operand::Vgpr { index: next, .. }) if are_pair(index, next) => {
                Operand::Vgpr { index, dwords: 2 }
            }
            (.., Operand::Special(Special::ExecLo), Operand::Special(Special::ExecHi)) => {
                Operand::Special(Special::Exec)
            }
            _ => return None,
        };
        self.push(op, register(file, to, 2), &[pair]);
        Some(2)
    }

    pub(super) fn push_shortest(&mut self, op: Op, dst: Operand, src: &[Operand]) {
        let mut inst = super::emit::instruction(op, dst, src);
        super::shorten::choose_form(&mut inst, self.target);
        self.code.items.push(crate::stream::Item::Inst(inst));
    }
}
