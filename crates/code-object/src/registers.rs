//! From the registers that a kernel uses to the counts in its descriptor and metadata.

use wavecc_isa::{Feature, Generation, Target};

use crate::{Field, KernelDescriptor};

/// The count that the SGPR initialisation bug demands of every kernel.
const FIXED_SGPRS: u32 = 96;
pub(crate) const SGPR_GRANULE: u32 = 8;

/// Each count is one more than the highest register in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterUse {
    pub vgprs: u32,
    pub agprs: u32,
    /// Without the special registers.
    pub sgprs: u32,
    pub vcc: bool,
    pub flat_scratch: bool,
}

impl RegisterUse {
    /// With the special registers, which lie above the others before GFX10, in an order that makes each imply the last.
    pub fn total_sgprs(&self, target: &Target) -> u32 {
        if target.has(Feature::SgprInitBug) { FIXED_SGPRS } else { self.sgprs + self.extra_sgprs(target) }
    }

    pub(crate) fn extra_sgprs(&self, target: &Target) -> u32 {
        // llvm-mc reserves room for flat scratch even on GFX6, which has none.
        if self.flat_scratch && target.generation() == Generation::Gfx6 {
            4
        } else {
            target.extra_sgprs(self.vcc, self.flat_scratch)
        }
    }

    /// How much of the vector register file a wave takes.
    pub fn total_vgprs(&self, target: &Target) -> u32 {
        target.total_vgprs(self.vgprs, self.agprs)
    }

    pub(crate) fn sgpr_blocks(&self, target: &Target) -> u32 {
        if target.generation() >= Generation::Gfx10 { 0 } else { blocks(self.total_sgprs(target), SGPR_GRANULE) }
    }
}

pub(crate) fn blocks(count: u32, granule: u32) -> u32 {
    count.max(1).div_ceil(granule) - 1
}

impl KernelDescriptor {
    /// What an empty `.amdhsa_kernel` block gives, apart from the register counts.
    pub fn new(target: &Target) -> Self {
        let mut descriptor = Self::default();
        descriptor.set(Field::DENORM_MODE_16_64, 3u8);
        descriptor.set(Field::WORKGROUP_ID_X, true);
        descriptor.set(Field::DX10_CLAMP, target.has(Feature::IeeeMode));
        descriptor.set(Field::IEEE_MODE, target.has(Feature::IeeeMode));
        descriptor.set(Field::WAVE32, target.wave_size() == 32);
        descriptor.set(Field::WGP_MODE, !target.cu_mode());
        descriptor.set(Field::TG_SPLIT, target.tg_split());
        descriptor.set(Field::MEMORY_ORDERED, target.generation() >= Generation::Gfx10);
        descriptor.set(Field::FORWARD_PROGRESS, target.generation() >= Generation::Gfx10);
        descriptor
    }

    /// How many registers one unit of [`Field::VGPR_BLOCKS`] stands for.
    pub fn vgpr_granule(&self, target: &Target) -> u32 {
        if self.has(Field::WAVE32) || target.has(Feature::UnifiedVgprFile) { 8 } else { 4 }
    }

    /// The vector registers that a wave gets, AGPRs included where they share the file.
    pub fn allocated_vgprs(&self, target: &Target) -> u32 {
        (self.get(Field::VGPR_BLOCKS) + 1) * self.vgpr_granule(target)
    }

    /// Panics if no processor has that many registers.
    pub fn set_registers(&mut self, target: &Target, registers: &RegisterUse) {
        self.set(Field::VGPR_BLOCKS, blocks(registers.total_vgprs(target), self.vgpr_granule(target)));
        self.set(Field::SGPR_BLOCKS, registers.sgpr_blocks(target));
        if target.has(Feature::UnifiedVgprFile) {
            self.set(Field::ACCUM_OFFSET, blocks(registers.vgprs, 4));
        }
    }
}
