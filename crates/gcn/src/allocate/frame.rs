//! The stack frame: where spills go, the prologue that makes scratch reachable, and the register totals.
//!
//! A lane's scratch holds the stack slots, then spilled VGPRs, then (outside kernels) the caller's inactive lanes of
//! the VGPRs that hold spilled SGPRs. The set-up follows "Kernel Prolog" in LLVM's AMDGPUUsage.

use super::Budget;
use super::emit::{Emitter, instruction, register};
use crate::mir::File;
use crate::stream::Item;
use wavecc_isa::{Feature, Op, Operand, Special};
use wavecc_regalloc::Allocation;

/// Every generation's scratch and buffer instructions hold an offset below this.
const OFFSET_LIMIT: u32 = 4096;
const STACK_POINTER: Operand = Operand::Sgpr { index: 32, dwords: 1 };

#[derive(Default)]
pub(super) struct Layout {
    /// Each holds a wave's worth of spilled SGPRs, one per lane.
    pub lane_vgprs: Vec<u32>,
    pub saves_lane_vgprs: bool,
    /// Byte offsets of the spill slots and of the saved lane VGPRs.
    pub first_slot: u32,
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
    pub fn plan(&mut self, budget: &Budget, scalar: &Allocation, vector: &Allocation, lane_vgprs: u32) {
        let frame = budget.frame;
        self.has_buffer = budget.has_scratch_buffer();
        self.aligns_tuples = budget.target.has(Feature::AlignedVgprTuples);
        self.lane_vgprs.clear();
        self.lane_vgprs.extend((budget.all_vgprs() - vector.used).iter().take(lane_vgprs as usize));
        self.saves_lane_vgprs = !frame.is_kernel && lane_vgprs > 0;
        self.first_slot = frame.stack_bytes.next_multiple_of(4);
        self.first_save = self.first_slot + 4 * vector.slot_count;
        self.scratch_bytes = self.first_save + if self.saves_lane_vgprs { 4 * lane_vgprs } else { 0 };
        self.sets_flat_scratch =
            frame.is_kernel && self.scratch_bytes > 0 && frame.flat_reaches_stack && self.has_buffer;
        self.spare_sgpr = (budget.all_sgprs(true) - scalar.used).first().unwrap_or(0);
        self.vgprs = vector.used.end().max(self.lane_vgprs.last().map_or(0, |last| last + 1));
        self.sgprs = scalar.used.end();
        if self.scratch_bytes > OFFSET_LIMIT && self.scratch_bytes > self.first_slot {
            self.sgprs = self.sgprs.max(self.spare_sgpr + 1);
        }
        if self.scratch_bytes > 0 && !frame.is_kernel {
            self.sgprs = self.sgprs.max(33);
        } else if self.scratch_bytes > 0 && self.has_buffer {
            self.sgprs = self.sgprs.max(u32::from(frame.wave_offset) + 1);
        }
    }

    /// The most dwords that one instruction can spill from this VGPR on. A buffer interleaves lanes by the dword.
    pub fn widest_access(&self, vgpr: u32) -> u32 {
        if self.has_buffer || self.aligns_tuples && vgpr % 2 != 0 { 1 } else { 4 }
    }
}

fn sgpr(index: u32) -> Operand {
    register(File::Scalar, index, 1)
}

impl Emitter<'_> {
    pub(super) fn prologue(&mut self) {
        let frame = &self.program.frame;
        self.transfer_lane_vgprs(true);
        if !frame.is_kernel || self.frame.scratch_bytes == 0 || !self.frame.has_buffer {
            return;
        }
        let wave_offset = sgpr(frame.wave_offset.into());
        if let Some(init) = frame.flat_scratch_init.filter(|_| self.frame.sets_flat_scratch) {
            self.set_flat_scratch([sgpr(init.into()), sgpr(u32::from(init) + 1)], wave_offset);
        }
        self.add_to_pair([sgpr(0), sgpr(1)], [sgpr(0), sgpr(1)], wave_offset);
    }

    pub(super) fn epilogue(&mut self) {
        self.transfer_lane_vgprs(false);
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

    /// Saves or restores the inactive lanes of the VGPRs that hold SGPRs, since those lanes are the caller's.
    fn transfer_lane_vgprs(&mut self, stores: bool) {
        if !self.frame.saves_lane_vgprs {
            return;
        }
        let (invert, restore) = match self.target.wave_size() {
            32 => (Op::SXorSaveexecB32, Op::SMovB32),
            _ => (Op::SXorSaveexecB64, Op::SMovB64),
        };
        self.push(invert, self.target.vcc(), &[self.constant(u32::MAX)]);
        for (offset, &vgpr) in (self.frame.first_save..).step_by(4).zip(&self.frame.lane_vgprs) {
            self.access_scratch(stores, vgpr, 1, offset);
        }
        self.push(restore, self.target.exec(), &[self.target.vcc()]);
    }

    pub(super) fn access_scratch(&mut self, stores: bool, vgpr: u32, dwords: u32, offset: u32) {
        const LOADS: [Op; 4] = [Op::ScratchLoadB32, Op::ScratchLoadB64, Op::ScratchLoadB96, Op::ScratchLoadB128];
        const STORES: [Op; 4] = [Op::ScratchStoreB32, Op::ScratchStoreB64, Op::ScratchStoreB96, Op::ScratchStoreB128];
        let base = self.scratch_base(offset - offset % OFFSET_LIMIT);
        let (data, none, buffer) = (register(File::Vector, vgpr, dwords), Operand::None, register(File::Scalar, 0, 4));
        let mut inst = match (self.frame.has_buffer, stores) {
            (true, true) => instruction(Op::BufferStoreB32, none, &[data, none, buffer, base]),
            (true, false) => instruction(Op::BufferLoadB32, data, &[none, buffer, base]),
            (false, true) => instruction(STORES[dwords as usize - 1], none, &[none, data, base]),
            (false, false) => instruction(LOADS[dwords as usize - 1], data, &[none, base]),
        };
        inst.mods.offset = (offset % OFFSET_LIMIT) as i32;
        self.code.items.push(Item::Inst(inst));
    }

    /// The scalar operand that addresses `offset` bytes into each lane's frame.
    fn scratch_base(&mut self, offset: u32) -> Operand {
        // A buffer's scalar offset counts the bytes of the whole wave.
        let bytes = if self.frame.has_buffer { offset * self.target.wave_size() } else { offset };
        let (spare, zero) = (sgpr(self.frame.spare_sgpr), self.constant(0));
        match (self.program.frame.is_kernel, offset) {
            (true, 0) => return if self.frame.has_buffer { zero } else { Operand::None },
            (false, 0) => return STACK_POINTER,
            (true, _) => self.push_shortest(Op::SMovB32, spare, &[Operand::Literal(bytes)]),
            (false, _) => {
                // SCC rides in bit 0 of the sum, which is otherwise clear.
                self.push(Op::SAddcU32, spare, &[STACK_POINTER, Operand::Literal(bytes)]);
                self.push(Op::SBitcmp1B32, Operand::None, &[spare, zero]);
                self.push(Op::SBitset0B32, spare, &[zero]);
            }
        }
        spare
    }
}
