//! How much of each resource a processor has, and how many waves fit in it. Register counts are per lane.

use std::ops::RangeInclusive;

use super::Target;
use crate::{Family, Feature, Format, Generation, Op, Trait, Unit};

/// The most SGPRs, extra ones included, at which a SIMD holds 10, 9, 8... waves.
const GFX6_SGPR_STEPS: &[u32] = &[48, 56, 64, 72, 80];
const GFX8_SGPR_STEPS: &[u32] = &[80, 88, 100];

impl Target {
    /// The numbered SGPRs that an instruction can name.
    #[inline]
    pub fn addressable_sgprs(&self) -> u32 {
        match self.generation() {
            Generation::Gfx8 | Generation::Gfx9 => 102,
            generation if generation < Generation::Gfx8 => 104,
            _ => 106,
        }
    }

    /// The SGPRs to declare beyond the numbered ones, for VCC, FLAT_SCRATCH and XNACK_MASK.
    pub fn extra_sgprs(&self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        let vcc = if uses_vcc { 2 } else { 0 };
        match self.generation() {
            Generation::Gfx7 if uses_flat_scratch => 4,
            Generation::Gfx8 | Generation::Gfx9 if uses_flat_scratch || self.has(Feature::ArchitectedFlatScratch) => 6,
            Generation::Gfx8 | Generation::Gfx9 if self.xnack().may_be_on() => 4,
            _ => vcc,
        }
    }

    /// The numbered SGPRs that a kernel may use and still have room for all the extra ones.
    pub fn usable_sgprs(&self) -> u32 {
        match self.generation() {
            _ if self.has(Feature::SgprInitBug) => 96 - self.extra_sgprs(true, true),
            // Here the extra registers come out of the addressable ones.
            Generation::Gfx6 | Generation::Gfx7 => 100,
            _ => self.addressable_sgprs(),
        }
    }

    /// The unit of the descriptor's SGPR count, which is 0 from GFX10 on.
    pub fn sgpr_encoding_granule(&self) -> u32 {
        8
    }

    pub fn addressable_vgprs(&self) -> u32 {
        256
    }

    pub fn addressable_agprs(&self) -> u32 {
        if self.has(Feature::Mfma) { 256 } else { 0 }
    }

    /// The VGPRs that the waves of a SIMD share. With `Feature::UnifiedVgprFile` the AGPRs come out of these.
    pub fn vgprs_per_simd(&self) -> u32 {
        match self.generation() {
            _ if self.has(Feature::UnifiedVgprFile) => 512,
            generation if generation < Generation::Gfx10 => 256,
            _ => (if self.has(Feature::LargeVgprFile) { 768 } else { 512 }) * 64 / self.wave_size(),
        }
    }

    /// The unit in which a wave gets its VGPRs.
    pub fn vgpr_granule(&self) -> u32 {
        let in_wave64 = match self.family() {
            _ if self.has(Feature::LargeVgprFile) => 12,
            _ if self.has(Feature::UnifiedVgprFile) => 8,
            family if family >= Some(Family::Gfx10_3) => 8,
            _ => 4,
        };
        in_wave64 * 64 / self.wave_size()
    }

    /// What a kernel with these VGPRs and AGPRs takes from the register file.
    pub fn total_vgprs(&self, vgprs: u32, agprs: u32) -> u32 {
        if self.has(Feature::UnifiedVgprFile) && agprs > 0 {
            vgprs.next_multiple_of(4) + agprs
        } else {
            vgprs.max(agprs)
        }
    }

    /// The LDS that one work-group may use, in bytes.
    pub fn lds_bytes(&self) -> u32 {
        self.processor().lds_bytes
    }

    pub fn max_waves_per_simd(&self) -> u32 {
        match self.family() {
            _ if self.has(Feature::UnifiedVgprFile) => 8,
            Some(Family::Gfx10) => 20,
            _ if self.generation() >= Generation::Gfx10 => 16,
            _ => 10,
        }
    }

    /// The SIMDs that the waves of one work-group spread over.
    pub fn simds_per_cu(&self) -> u32 {
        if self.has(Feature::WgpMode) && self.cu_mode() { 2 } else { 4 }
    }

    /// `vgprs` as `total_vgprs` counts them.
    pub fn occupancy_with_vgprs(&self, vgprs: u32) -> u32 {
        let granules = vgprs.max(1).div_ceil(self.vgpr_granule());
        (self.vgprs_per_simd() / self.vgpr_granule() / granules).clamp(1, self.max_waves_per_simd())
    }

    /// The most VGPRs, as `total_vgprs` counts them, that leave room for `waves` waves on a SIMD.
    pub fn vgprs_for_occupancy(&self, waves: u32) -> u32 {
        let share = self.vgprs_per_simd() / waves.clamp(1, self.max_waves_per_simd());
        (share - share % self.vgpr_granule()).min(self.total_vgprs(self.addressable_vgprs(), self.addressable_agprs()))
    }

    fn sgpr_steps(&self) -> &'static [u32] {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => GFX6_SGPR_STEPS,
            Generation::Gfx8 | Generation::Gfx9 => GFX8_SGPR_STEPS,
            _ => &[],
        }
    }

    /// `sgprs` includes the extra ones.
    pub fn occupancy_with_sgprs(&self, sgprs: u32) -> u32 {
        match self.sgpr_steps() {
            [] => self.max_waves_per_simd(),
            steps => (10 - steps.partition_point(|&step| step < sgprs) as u32).min(self.max_waves_per_simd()),
        }
    }

    /// The most numbered SGPRs that leave room for `waves` waves on a SIMD, whichever extra ones are used.
    pub fn sgprs_for_occupancy(&self, waves: u32) -> u32 {
        let step = self.sgpr_steps().get(10 - waves.min(10) as usize);
        step.map_or(u32::MAX, |step| step - self.extra_sgprs(true, true)).min(self.usable_sgprs())
    }

    /// The waves per SIMD when each work-group has this many lanes and bytes of LDS.
    pub fn occupancy_with_lds(&self, lds_bytes: u32, workgroup_size: u32) -> u32 {
        let units = if self.cu_mode() { 1 } else { 2 };
        let waves_per_group = workgroup_size.max(1).div_ceil(self.wave_size());
        let by_slots = self.max_waves_per_simd() * self.simds_per_cu() / waves_per_group;
        // A work-group of one wave needs no barrier.
        let by_barriers = if waves_per_group == 1 { u32::MAX } else { 16 * units };
        let by_lds = self.lds_bytes() * units / lds_bytes.max(1);
        let groups = by_slots.min(by_barriers).min(by_lds);
        (groups * waves_per_group).div_ceil(self.simds_per_cu()).clamp(1, self.max_waves_per_simd())
    }

    /// Waves per SIMD under all three limits.
    pub fn occupancy(&self, vgprs: u32, sgprs: u32, lds_bytes: u32, workgroup_size: u32) -> u32 {
        let by_registers = self.occupancy_with_vgprs(vgprs).min(self.occupancy_with_sgprs(sgprs));
        by_registers.min(self.occupancy_with_lds(lds_bytes, workgroup_size))
    }

    /// How many different SGPRs and literals the vector operation may read, implicit ones included.
    #[inline]
    pub fn constant_bus_limit(&self, op: Op) -> u32 {
        if self.has(Feature::TwoConstantBusReads) && !op.info().has(Trait::OneScalar) { 2 } else { 1 }
    }

    /// The values of `mods.offset` that `op` can encode. Scalar offsets before GFX8 must also be multiples of 4.
    #[inline]
    pub fn encodable_offsets(&self, op: Op) -> RangeInclusive<i32> {
        let Some(layout) = self.format(op).and_then(|format| self.layout(format)) else { return 0..=0 };
        let field = &layout.offset;
        let width = field.bits.width() + u32::from(field.dropped);
        let info = op.info();
        match layout.format {
            Format::Ds if info.has(Trait::TwoOffsets) => 0..=255,
            // A literal holds what the field cannot.
            Format::Smem if self.generation() == Generation::Gfx7 => 0..=i32::MAX,
            Format::Smem
                if field.signed && info.src.iter().any(|it| it.role == crate::Role::Base && it.dwords == 4) =>
            {
                0..=(1 << (width - 1)) - 1
            }
            _ if field.signed => -(1 << (width - 1))..=(1 << (width - 1)) - 1,
            _ => 0..=(1 << width) - 1,
        }
    }

    /// The offsets that a compiler may fold into `op`: those it can encode, less those that an erratum spoils.
    #[inline]
    pub fn offset_range(&self, op: Op) -> RangeInclusive<i32> {
        let encodable = self.encodable_offsets(op);
        match op.info().unit {
            Unit::Flat if self.has(Feature::FlatSegmentOffsetBug) => 0..=0,
            Unit::Scratch
                if self.has(Feature::NegativeScratchOffsetBug)
                    || self.has(Feature::NegativeUnalignedScratchOffsetBug) =>
            {
                0..=*encodable.end()
            }
            _ => encodable,
        }
    }
}
