//! A processor as one kernel's descriptor sets it up.

use wavecc_code_object::{Field, KernelDescriptor};
use wavecc_isa::{Feature, Target};

#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub target: Target,
    /// The major version of the instruction set, 6 to 12.
    pub generation: u8,
    pub lanes: usize,
    pub wgp_mode: bool,
    /// Memory instructions may be replayed: xnack is on or "any".
    pub may_replay: bool,
    /// Registers have error correction: sramecc is on or "any".
    pub may_have_ecc: bool,
    pub vgprs: u16,
    pub agprs: u16,
    /// With those that hold VCC and the like. From GFX10 a wave always has them all.
    pub sgprs: Option<u16>,
}

impl Machine {
    pub fn new(target: &Target, descriptor: &KernelDescriptor) -> Machine {
        let mut target = target.clone();
        let generation = target.isa_version()[0] as u8;
        let is_wave32 = descriptor.has(Field::WAVE32) && target.set_wave_size(32).is_ok();
        let lanes = if !is_wave32 && target.set_wave_size(64).is_ok() { 64 } else { 32 };
        let unified = target.has(Feature::UnifiedVgprFile);
        let granule = if unified || lanes == 32 { 8 } else { 4 };
        let total = (descriptor.get(Field::VGPR_BLOCKS) as u16 + 1) * granule;
        let (vgprs, agprs) = if unified {
            let vgprs = total.min((descriptor.get(Field::ACCUM_OFFSET) as u16 + 1) * 4);
            (vgprs, total - vgprs)
        } else {
            (total, if target.has(Feature::Mfma) { total } else { 0 })
        };
        Machine {
            generation,
            lanes,
            wgp_mode: generation >= 10 && descriptor.has(Field::WGP_MODE),
            may_replay: target.xnack().may_be_on(),
            may_have_ecc: target.sramecc().may_be_on(),
            vgprs: vgprs.min(256),
            agprs: agprs.min(256),
            sgprs: (generation < 10).then(|| (descriptor.get(Field::SGPR_BLOCKS) as u16 + 1) * 8),
            target,
        }
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }

    pub fn lds_bytes(&self) -> u64 {
        self.target.lds_bytes().into()
    }

    /// 1 to 4 for gfx908, gfx90a, gfx942 and gfx950, and 0 for the rest.
    pub fn cdna(&self) -> u8 {
        let steps = [Feature::Mfma, Feature::UnifiedVgprFile, Feature::ScopeBits, Feature::Cdna4Insts];
        steps.into_iter().filter(|&feature| self.has(feature)).count() as u8
    }
}
