//! The limits of one processor, and the conventions that its kernels share with the driver.

use super::{Family, Op};
use crate::{Feature, Generation, PROCESSORS, Processor, Target};

/// Where Mesa's compute driver puts things.
pub mod abi {
    /// Constant buffer 0 starts with three dwords each of group counts, global size and group size.
    pub const GROUP_COUNT: u32 = 0;
    pub const GLOBAL_SIZE: u32 = 12;
    pub const GROUP_SIZE: u32 = 24;
    pub const ARGUMENTS: u32 = 36;

    /// The random-access target through which global memory is written.
    pub const GLOBAL_RAT: u32 = 0;
    /// The resources from which a fetch reads global memory, the code section and constant buffer 0.
    pub const GLOBAL_RESOURCE: u32 = 1;
    pub const CODE_RESOURCE: u32 = 2;
    pub const ARGUMENT_RESOURCE: u32 = 3;
    /// Where atomics on [`GLOBAL_RAT`] leave old values: a dword for each lane of each wave of each shader engine.
    pub const RETURN_RESOURCE: u32 = 160;
    pub const WAVES_PER_ENGINE: u32 = 256;
}

/// A processor of the R600 family.
#[derive(Clone, Debug)]
pub struct Chip {
    target: Target,
    family: Family,
}

impl Chip {
    /// The GPRs from here on are clause temporaries.
    pub const GPRS: u32 = 124;
    /// An ALU clause's operations and pairs of literals.
    pub const CLAUSE_SLOTS: u32 = 128;
    pub const STACK_ENTRIES: u32 = 255;

    pub fn new(target: &Target) -> Option<Chip> {
        let family = match target.generation() {
            _ if !target.is_r600() => return None,
            _ if target.has(Feature::Vliw4) => Family::Cayman,
            Generation::R600 => Family::R600,
            Generation::R700 => Family::R700,
            _ => Family::Evergreen,
        };
        Some(Chip { target: target.clone(), family })
    }

    pub fn all() -> impl Iterator<Item = Chip> {
        PROCESSORS.iter().filter_map(|processor: &'static Processor| Chip::new(&Target::new(processor)))
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    #[inline]
    pub fn family(&self) -> Family {
        self.family
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }

    #[inline]
    pub fn supports(&self, op: Op) -> bool {
        op.pattern(self.family).is_some() && op.info().needs.is_none_or(|feature| self.has(feature))
    }

    pub fn lanes(&self) -> u32 {
        match () {
            _ if self.has(Feature::QuarterWave) => 16,
            _ if self.has(Feature::HalfWave) => 32,
            _ => 64,
        }
    }

    pub fn fetches_per_clause(&self) -> u32 {
        if self.family == Family::R600 { 8 } else { 16 }
    }

    /// The channel in which a compare-and-swap on global memory takes the expected value.
    pub fn compare_channel(&self) -> usize {
        if self.family == Family::Cayman { 2 } else { 3 }
    }

    /// The elements of the branch stack that a loop takes; a push takes one.
    pub fn loop_elements(&self) -> u32 {
        if self.lanes() < 64 { 8 } else { 4 }
    }

    /// The waves that one SIMD holds, out of its 256 GPRs less two sets of clause temporaries.
    pub fn occupancy(&self, gprs: u32) -> u32 {
        (2 * Chip::GPRS / gprs.max(1)).min(32)
    }
}
