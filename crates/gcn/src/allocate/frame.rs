//! The stack frame: where spills go, the prologue that makes scratch reachable, and the register totals.
//!
//! A lane's frame holds the stack arguments and slots, then spilled VGPRs and AGPRs, then the VGPRs saved for the
//! caller. Each of the two spills to what the other leaves first. SGPRs are spilled, and saved for the caller, in the lanes of VGPRs.
//! A kernel's set-up follows "Kernel Prolog" in LLVM's AMDGPUUsage.

use super::Budget;
use super::budget::{caller_saved_sgprs, caller_saved_vgprs};
use super::emit::{Emitter, instruction, register};
use crate::mir::{File, Frame};
use crate::stream::Item;
use std::ops::Range;
use wavecc_isa::{Feature, Op, Operand, Special};
use wavecc_regalloc::{Allocation, RegSet};

/// Every generation's scratch and buffer instructions hold an offset below this.
const OFFSET_LIMIT: u32 = 4096;

#[derive(Default)]
pub(super) struct Layout {
    /// Each holds a wave's worth of spilled SGPRs, one per lane. The last ones are for moves between AGPRs instead.
    pub lane_vgprs: Vec<u32>,
    /// These stand for the first spill slots of the VGPRs.
    pub spill_agprs: Range<u32>,
    /// And these for those of the AGPRs.
    pub spill_vgprs: Range<u32>,
    pub saves_lane_vgprs: bool,
    /// Kept for the caller. The SGPRs take the lanes after those of the spilled ones.
    saved_sgprs: RegSet,
    saved_vgprs: RegSet,
    /// Byte offsets of the spill slots and of the saved VGPRs.
    pub first_slot: u32,
    pub first_agpr_slot: u32,
    first_save: u32,
    pub scratch_bytes: u32,
    pub sets_flat_scratch: bool,
    pub sgprs: u32,
    pub vgprs: u32,
    /// Holds offsets that an instruction cannot.
    spare_sgpr: u32,
    has_buffer: bool,
    aligns_tuples: bool,
}

impl Layout {
    /// Returns how many VGPRs it takes to hold the SGPRs that are spilled or saved.
    pub fn plan_lanes(&mut self, budget: &Budget, scalar: &Allocation) -> u32 {
        self.saved_sgprs = budget.preserved(scalar.used, caller_saved_sgprs());
        if budget.frame.base() == Some(Frame::FRAME_POINTER) {
            self.saved_sgprs.insert(33);
        }
        (scalar.slot_count + self.saved_sgprs.count()).div_ceil(budget.target.wave_size())
    }

    /// Fails if there are not that many VGPRs for lanes.
    pub fn plan(
        &mut self,
        budget: &Budget,
        allocations: [&Allocation; 3],
        lane_vgprs: u32,
        spare_agprs: Range<u32>,
    ) -> Option<()> {
        let (frame, [scalar, vector, accumulators]) = (budget.frame, allocations);
        self.has_buffer = budget.has_scratch_buffer();
        self.aligns_tuples = budget.target.has(Feature::AlignedVgprTuples);
        self.lane_vgprs.clear();
        self.lane_vgprs.extend((budget.lane_vgprs() - vector.used).iter().take(lane_vgprs as usize));
        self.saves_lane_vgprs = !frame.is_kernel && lane_vgprs > 0;
        self.saved_vgprs = budget.preserved(vector.used, caller_saved_vgprs());
        self.first_slot = frame.stack_bytes.next_multiple_of(4);
        self.spill_agprs = spare_agprs.start..spare_agprs.end.min(spare_agprs.start + vector.slot_count);
        let in_use = vector.used.end().max(self.lane_vgprs.last().map_or(0, |last| last + 1));
        let end = if budget.stands_alone() { budget.all_vgprs().end().max(in_use) } else { in_use };
        self.spill_vgprs = in_use..end.min(in_use + accumulators.slot_count);
        self.first_agpr_slot = self.first_slot + 4 * (vector.slot_count - self.spill_agprs.len() as u32);
        self.first_save = self.first_agpr_slot + 4 * (accumulators.slot_count - self.spill_vgprs.len() as u32);
        let saved = self.saved_vgprs.count() + if self.saves_lane_vgprs { lane_vgprs } else { 0 };
        self.scratch_bytes = self.first_save + 4 * saved;
        self.spare_sgpr = (budget.spare_sgprs() - scalar.used).first().unwrap_or(0);
        self.vgprs = self.spill_vgprs.end;
        self.sgprs = scalar.used.end();
        if self.scratch_bytes > OFFSET_LIMIT && self.scratch_bytes > self.first_slot {
            self.sgprs = self.sgprs.max(self.spare_sgpr + 1);
        }
        if frame.moves_stack_pointer() {
            // It is never empty, so that its size alone says that scratch is in use.
            self.scratch_bytes = self.scratch_bytes.max(1).next_multiple_of(Frame::STACK_ALIGN);
        }
        if frame.moves_stack_pointer() || self.scratch_bytes > 0 && !frame.is_kernel {
            self.sgprs = self.sgprs.max(34);
        }
        let sets_up_buffer = frame.is_kernel && self.scratch_bytes > 0 && self.has_buffer;
        if sets_up_buffer {
            self.sgprs = self.sgprs.max(u32::from(frame.wave_offset) + 1);
        }
        self.sets_flat_scratch = sets_up_buffer && frame.flat_scratch_init.is_some();
        (self.lane_vgprs.len() == lane_vgprs as usize).then_some(())
    }

    /// The most dwords that one instruction can spill from this VGPR on. A buffer interleaves lanes by the dword.
    pub fn widest_access(&self, vgpr: u32) -> u32 {
        if self.has_buffer || self.aligns_tuples && !vgpr.is_multiple_of(2) { 1 } else { 4 }
    }
}

fn sgpr(index: u32) -> Operand {
    register(File::Scalar, index, 1)
}

impl Emitter<'_> {
    pub(super) fn prologue(&mut self) {
        let frame = &self.program.frame;
        if frame.is_kernel && self.frame.scratch_bytes > 0 && self.frame.has_buffer {
            let wave_offset = sgpr(frame.wave_offset.into());
            if let Some(init) = frame.flat_scratch_init {
                self.set_flat_scratch([sgpr(init.into()), sgpr(u32::from(init) + 1)], wave_offset);
            }
            self.add_to_pair([sgpr(0), sgpr(1)], [sgpr(0), sgpr(1)], wave_offset);
        }
        self.transfer_vgprs(true);
        self.transfer_sgprs(true);
        if !frame.moves_stack_pointer() {
            return;
        }
        let size = self.constant(self.in_stack_units(self.frame.scratch_bytes));
        if frame.is_kernel {
            self.push_shortest(Op::SMovB32, Frame::STACK_POINTER, &[size]);
        } else {
            self.push(Op::SMovB32, Frame::FRAME_POINTER, &[Frame::STACK_POINTER]);
            self.push_shortest(Op::SAddI32, Frame::STACK_POINTER, &[Frame::STACK_POINTER, size]);
        }
    }

    pub(super) fn epilogue(&mut self) {
        if self.program.frame.moves_stack_pointer() {
            self.push(Op::SMovB32, Frame::STACK_POINTER, &[Frame::FRAME_POINTER]);
        }
        self.transfer_sgprs(false);
        self.transfer_vgprs(false);
    }

    /// A buffer's scalar offset counts the bytes of the whole wave.
    fn in_stack_units(&self, bytes: u32) -> u32 {
        if self.frame.has_buffer { bytes * self.target.wave_size() } else { bytes }
    }

    fn transfer_sgprs(&mut self, saves: bool) {
        let first_slot = self.files[File::Scalar as usize].allocation.slot_count;
        self.frame.saved_sgprs.iter().zip(first_slot..).for_each(|(sgpr, slot)| self.access_lane(saves, sgpr, slot));
    }

    fn add_to_pair(&mut self, sum: [Operand; 2], pair: [Operand; 2], addend: Operand) {
        self.push(Op::SAddU32, sum[0], &[pair[0], addend]);
        self.push(Op::SAddcU32, sum[1], &[pair[1], self.constant(0)]);
    }

    fn set_flat_scratch(&mut self, init: [Operand; 2], wave_offset: Operand) {
        let halves = [Special::FlatScratchLo, Special::FlatScratchHi].map(Operand::Special);
        if !self.target.has(Feature::ScratchInsts) {
            self.push(Op::SMovB32, halves[0], &[init[1]]);
            self.push(Op::SAddU32, init[0], &[init[0], wave_offset]);
            self.push(Op::SLshrB32, halves[1], &[init[0], self.constant(8)]);
        } else if self.target.has(Feature::NullRegister) {
            // The operand codes went to other registers, and only `s_setreg` reaches it.
            const FLAT_SCR_LO: i32 = 20;
            const ALL_32_BITS: i32 = 31 << 11;
            self.add_to_pair(init, init, wave_offset);
            for (id, half) in (FLAT_SCR_LO..).zip(init) {
                self.push(Op::SSetregB32, Operand::None, &[Operand::Imm(id | ALL_32_BITS), half]);
            }
        } else {
            self.add_to_pair(halves, init, wave_offset);
        }
    }

    /// Saves or restores the caller's VGPRs. Those that hold SGPRs are written in inactive lanes too.
    fn transfer_vgprs(&mut self, saves: bool) {
        let mut offsets = (self.frame.first_save..).step_by(4);
        for (vgpr, offset) in self.frame.saved_vgprs.iter().zip(&mut offsets) {
            self.access_scratch(saves, register(File::Vector, vgpr, 1), Some(Frame::STACK_POINTER), offset);
        }
        if !self.frame.saves_lane_vgprs {
            return;
        }
        let (enable_all, restore) = match self.target.wave_size() {
            32 => (Op::SOrSaveexecB32, Op::SMovB32),
            _ => (Op::SOrSaveexecB64, Op::SMovB64),
        };
        self.push(enable_all, self.target.vcc(), &[self.constant(u32::MAX)]);
        for (&vgpr, offset) in self.frame.lane_vgprs.iter().zip(offsets) {
            self.access_scratch(saves, register(File::Vector, vgpr, 1), Some(Frame::STACK_POINTER), offset);
        }
        self.push(restore, self.target.exec(), &[self.target.vcc()]);
    }

    pub(super) fn access_scratch(&mut self, stores: bool, data: Operand, base: Option<Operand>, offset: u32) {
        const LOADS: [Op; 4] = [Op::ScratchLoadB32, Op::ScratchLoadB64, Op::ScratchLoadB96, Op::ScratchLoadB128];
        const STORES: [Op; 4] = [Op::ScratchStoreB32, Op::ScratchStoreB64, Op::ScratchStoreB96, Op::ScratchStoreB128];
        let base = self.scratch_base(base, offset - offset % OFFSET_LIMIT);
        let (dwords, none, buffer) = (data.dwords(), Operand::None, Frame::SCRATCH_BUFFER);
        let mut inst = match (self.frame.has_buffer, stores) {
            (true, true) => instruction(Op::BufferStoreB32, none, &[data, none, buffer, base]),
            (true, false) => instruction(Op::BufferLoadB32, data, &[none, buffer, base]),
            (false, true) => instruction(STORES[dwords as usize - 1], none, &[none, data, base]),
            (false, false) => instruction(LOADS[dwords as usize - 1], data, &[none, base]),
        };
        inst.mods.offset = (offset % OFFSET_LIMIT) as i32;
        self.code.items.push(Item::Inst(inst));
    }

    /// The scalar operand that addresses `offset` bytes past `base` in each lane.
    fn scratch_base(&mut self, base: Option<Operand>, offset: u32) -> Operand {
        let (spare, zero) = (sgpr(self.frame.spare_sgpr), self.constant(0));
        let distance = Operand::Literal(self.in_stack_units(offset));
        match (base, offset) {
            (None, 0) => return if self.frame.has_buffer { zero } else { Operand::None },
            (Some(base), 0) => return base,
            (None, _) => self.push_shortest(Op::SMovB32, spare, &[distance]),
            (Some(base), _) => {
                // SCC rides in bit 0 of the sum, which is otherwise clear.
                self.push(Op::SAddcU32, spare, &[base, distance]);
                self.push(Op::SBitcmp1B32, Operand::None, &[spare, zero]);
                self.push(Op::SBitset0B32, spare, &[zero]);
            }
        }
        spare
    }
}
