//! How many registers a function may use, and how many it can use without losing a wave.

use crate::mir::Frame;
use std::ops::Range;
use wavecc_isa::{Feature, Op, Target};
use wavecc_regalloc::{RegSet, Registers};

#[derive(Clone, Copy)]
pub(crate) struct Budget<'a> {
    pub frame: &'a Frame,
    pub target: &'a Target,
    /// The waves per SIMD that must fit, and those beyond which nothing is gained.
    min_waves: u32,
    max_waves: u32,
}

impl<'a> Budget<'a> {
    pub fn new(frame: &'a Frame, target: &'a Target) -> Budget<'a> {
        let (at_least, at_most) = frame.waves_per_simd;
        let per_group = frame.max_workgroup_size.div_ceil(target.wave_size() * target.simds_per_cu());
        let min_waves = per_group.max(at_least).clamp(1, target.max_waves_per_simd());
        let by_lds = target.occupancy_with_lds(frame.lds_bytes, frame.max_workgroup_size);
        let max_waves = if at_most == 0 { by_lds } else { at_most.min(by_lds) }.max(min_waves);
        Budget { frame, target, min_waves, max_waves }
    }

    /// The most registers that allow as many waves as `pressure` does.
    fn step(&self, pressure: u32, registers_at: impl Fn(u32) -> u32) -> u32 {
        let most = registers_at(self.min_waves);
        if pressure > most {
            return most;
        }
        (self.min_waves..=self.max_waves)
            .rev()
            .map(registers_at)
            .find(|&registers| registers >= pressure)
            .unwrap_or(most)
    }

    pub fn vgpr_step(&self, pressure: u32) -> u32 {
        self.step(pressure, |waves| self.target.vgprs_for_occupancy(waves).min(RegSet::CAPACITY))
    }

    pub fn waves_with(&self, vgprs: u32) -> u32 {
        let fits = |&waves: &u32| self.target.vgprs_for_occupancy(waves) >= vgprs;
        (self.min_waves..=self.max_waves).rev().find(fits).unwrap_or(self.min_waves)
    }

    pub fn sgpr_step(&self, pressure: u32) -> u32 {
        self.step(pressure, |waves| self.target.sgprs_for_occupancy(waves))
    }

    /// How many AGPRs there is room for. Where they share a file with the VGPRs, those come first; and since the
    /// calling convention has callees save most of them there, they are left to kernels that make no calls.
    pub fn agpr_count(&self) -> u32 {
        let total = self.target.vgprs_for_occupancy(self.min_waves);
        match self.target.has(Feature::UnifiedVgprFile) {
            true if self.stands_alone() => total.saturating_sub(RegSet::CAPACITY),
            true => 0,
            false => total.min(self.target.addressable_agprs()),
        }
    }

    pub fn stands_alone(&self) -> bool {
        self.frame.is_kernel && !self.frame.makes_calls
    }

    /// The pressure that scheduling may go up to. Beyond the VGPRs, it counts on the accumulators leaving them.
    pub fn vector_room(&self, pressure: u32) -> u32 {
        const FOR_LOADS: u32 = 96;
        let step = self.vgpr_step(pressure);
        if pressure > step && self.frame.has_matrices {
            (pressure + FOR_LOADS).min(step + self.agpr_count())
        } else {
            step
        }
    }

    pub fn agprs(&self, pressure: u32, limit: Option<u32>) -> Registers {
        let usable = RegSet::range(self.frame.agprs..self.agpr_count().min(limit.unwrap_or(u32::MAX)));
        let comfortable = self.vgpr_step(self.frame.agprs + pressure);
        Registers {
            usable,
            comfortable,
            costly: RegSet::EMPTY,
            max_align: self.vector_align(),
            can_swap: true,
            has_banks: false,
        }
    }

    /// The AGPRs that can hold spilled VGPRs, given those that hold accumulators.
    pub fn spare_agprs(&self, used: RegSet, limit: Option<u32>) -> Range<u32> {
        let first = used.end().max(self.frame.agprs);
        let end = if self.stands_alone() { self.agpr_count().min(limit.unwrap_or(u32::MAX)) } else { 0 };
        first..end.max(first)
    }

    fn vector_align(&self) -> u32 {
        if self.target.has(Feature::AlignedVgprTuples) { 2 } else { 1 }
    }

    pub fn all_vgprs(&self) -> RegSet {
        RegSet::below(self.vgpr_step(u32::MAX))
    }

    pub fn all_sgprs(&self, uses_scratch: bool) -> RegSet {
        let mut all = RegSet::below(self.sgpr_step(u32::MAX));
        if self.has_scratch_buffer() && (uses_scratch || !self.frame.is_kernel) {
            all -= RegSet::below(4);
        }
        if !self.frame.is_kernel || self.frame.moves_stack_pointer() {
            all -= RegSet::range(32..34);
        }
        all
    }

    pub fn has_scratch_buffer(&self) -> bool {
        !self.target.has(Feature::ArchitectedFlatScratch)
    }

    /// Those of `all` that the function must give back as it found them.
    pub fn preserved(&self, all: RegSet, caller_saved: RegSet) -> RegSet {
        if self.frame.is_kernel { RegSet::EMPTY } else { all - caller_saved }
    }

    /// The VGPRs that can hold spilled SGPRs: calls must leave them alone.
    pub fn lane_vgprs(&self) -> RegSet {
        if self.frame.makes_calls { self.all_vgprs() - caller_saved_vgprs() } else { self.all_vgprs() }
    }

    /// The SGPRs that can hold an offset for a moment, anywhere from the prologue to the epilogue.
    pub fn spare_sgprs(&self) -> RegSet {
        let all = self.all_sgprs(true);
        all - self.preserved(all, caller_saved_sgprs())
    }

    /// `reserved` VGPRs are left for spilled SGPRs, and for moves between AGPRs.
    pub fn vgprs(&self, pressure: u32, reserved: u32, limit: Option<u32>) -> Registers {
        let all = self.all_vgprs() - highest(self.lane_vgprs(), reserved);
        let usable = all & RegSet::below(limit.unwrap_or(u32::MAX));
        // A call may write everything below v40 anyway.
        let floor = if self.frame.makes_calls { 40 } else { 0 };
        let comfortable = self.vgpr_step(pressure.max(floor) + reserved).saturating_sub(reserved);
        Registers {
            usable,
            comfortable,
            costly: self.preserved(all, caller_saved_vgprs()),
            max_align: self.vector_align(),
            can_swap: self.target.supports(Op::VSwapB32),
            has_banks: self.target.has(Feature::Vopd) && self.target.wave_size() == 32,
        }
    }

    /// With scratch, one SGPR is left for offsets that an instruction cannot hold.
    pub fn sgprs(&self, pressure: u32, uses_scratch: bool, limit: Option<u32>) -> Registers {
        let all = self.all_sgprs(uses_scratch) - highest(self.spare_sgprs(), uses_scratch.into());
        let usable = all & RegSet::below(limit.unwrap_or(u32::MAX));
        let comfortable = self.sgpr_step(pressure + all.first().unwrap_or(0));
        Registers {
            usable,
            comfortable,
            costly: self.preserved(all, caller_saved_sgprs()),
            max_align: 4,
            can_swap: false,
            has_banks: false,
        }
    }
}

/// In LLVM's convention: s0-s31, and every second group of eight from s40 to s95.
pub(super) fn caller_saved_sgprs() -> RegSet {
    RegSet::below(32) | every_second_eight(40) & RegSet::below(96)
}

/// In LLVM's convention: v0-v39, and every second group of eight from v48.
pub(super) fn caller_saved_vgprs() -> RegSet {
    RegSet::below(40) | every_second_eight(48)
}

fn every_second_eight(from: u32) -> RegSet {
    RegSet::repeating(0x00ff_00ff_00ff_00ff << (from % 16)) - RegSet::below(from)
}

fn highest(set: RegSet, count: u32) -> RegSet {
    set - (0..count).fold(set, |rest, _| rest & RegSet::below(rest.end().saturating_sub(1)))
}
