//! A processor with its modes: what the compiler, the assembler and the simulator ask about the hardware.
//!
//! A `Target` is a few words that point into the static tables, so making and cloning one costs nothing.

mod id;
mod limits;
mod macros;

pub use id::{Os, Setting, TargetError};
use wavecc_isa_tables::{Encoding, Extension, FamilyTables, FeatureSet, Layout};

use crate::{Family, Feature, Form, Format, Generation, Op, OpInfo, Operand, Processor, Special, Trait};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    processor: &'static Processor,
    family: Option<Family>,
    features: FeatureSet,
    xnack: Setting,
    sramecc: Setting,
    os: Os,
    wave_size: u8,
    cu_mode: bool,
    tg_split: bool,
    retired_name: Option<&'static str>,
}

impl Target {
    /// The processor in its default modes, for the HSA runtime if it is a GCN one.
    pub fn new(processor: &'static Processor) -> Self {
        let has = |feature| processor.features.contains(feature);
        let setting = |feature| if has(feature) { Setting::Any } else { Setting::Unsupported };
        Self {
            processor,
            family: processor.family,
            features: processor.features,
            xnack: setting(Feature::XnackSupport),
            sramecc: setting(Feature::SrameccSupport),
            os: if processor.generation < Generation::Gfx6 { Os::None } else { Os::AmdHsa },
            wave_size: if has(Feature::Wave32) { 32 } else { 64 },
            cu_mode: !has(Feature::WgpMode),
            tg_split: false,
            retired_name: None,
        }
    }

    pub fn processor(&self) -> &'static Processor {
        self.processor
    }

    /// The processor's name, without features. `Display` gives the whole target ID.
    pub fn name(&self) -> &'static str {
        self.processor.name
    }

    #[inline]
    pub fn generation(&self) -> Generation {
        self.processor.generation
    }

    /// Absent where the instruction tables do not cover the processor.
    #[inline]
    pub fn family(&self) -> Option<Family> {
        self.family
    }

    /// Whether the processor belongs to the `r600` architecture rather than to `amdgcn`.
    pub fn is_r600(&self) -> bool {
        self.generation() < Generation::Gfx6
    }

    /// Fails for a processor that wavecc knows by name alone.
    pub fn require_back_end(&self) -> Result<(), TargetError> {
        if self.is_r600() { Ok(()) } else { self.require_instructions() }
    }

    /// Fails unless the GCN instruction tables cover the processor.
    pub fn require_instructions(&self) -> Result<(), TargetError> {
        if self.is_r600() {
            return Err(TargetError::new(format!("`{}` is of the R600 family, which has no assembler", self.name())));
        }
        self.family.map(drop).ok_or_else(|| {
            TargetError::new(format!("`{}` is a known processor, but wavecc has no instructions for it", self.name()))
        })
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    pub fn features(&self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(|&feature| self.has(feature))
    }

    pub fn set_feature(&mut self, feature: Feature, on: bool) {
        self.features.set(feature, on);
    }

    #[inline]
    pub fn wave_size(&self) -> u32 {
        self.wave_size.into()
    }

    pub fn set_wave_size(&mut self, lanes: u32) -> Result<(), TargetError> {
        match lanes {
            32 if !self.has(Feature::Wave32) => Err(TargetError::new(format!("{} has no wave32", self.name()))),
            32 | 64 => {
                self.wave_size = lanes as u8;
                Ok(())
            }
            _ => Err(TargetError::new(format!("a wave has 32 or 64 lanes, not {lanes}"))),
        }
    }

    /// The dwords of a lane mask.
    #[inline]
    pub fn mask_dwords(&self) -> u8 {
        self.wave_size / 32
    }

    /// The part of VCC that the wave uses.
    #[inline]
    pub fn vcc(&self) -> Operand {
        Operand::Special(if self.wave_size == 32 { Special::VccLo } else { Special::Vcc })
    }

    /// The part of EXEC that the wave uses.
    #[inline]
    pub fn exec(&self) -> Operand {
        Operand::Special(if self.wave_size == 32 { Special::ExecLo } else { Special::Exec })
    }

    /// Whether a work-group stays on one compute unit. Always so without `Feature::WgpMode`.
    pub fn cu_mode(&self) -> bool {
        self.cu_mode
    }

    pub fn set_cu_mode(&mut self, on: bool) {
        self.cu_mode = on || !self.has(Feature::WgpMode);
    }

    pub fn tg_split(&self) -> bool {
        self.tg_split
    }

    #[inline]
    pub(crate) fn tables(&self) -> Option<&'static FamilyTables> {
        self.family.map(Family::tables)
    }

    /// The operation's cell, if the processor has the operation in any form.
    #[inline]
    pub(crate) fn encoding(&self, op: Op) -> Option<&'static Encoding> {
        Some(self.tables()?.encoding(op)).filter(|encoding| encoding.needs.is_none_or(|feature| self.has(feature)))
    }

    #[inline]
    pub(crate) fn layout(&self, format: Format) -> Option<&'static Layout> {
        self.tables()?.layout(format, Extension::None)
    }

    #[inline]
    pub fn supports(&self, op: Op) -> bool {
        self.format(op).is_some()
    }

    /// The format that `Form::Native` means for `op` here.
    #[inline]
    pub fn format(&self, op: Op) -> Option<Format> {
        self.encoding(op)?.format
    }

    /// Like `Op::info`, but right for the few operations whose operands differ between generations (WMMA).
    #[inline]
    pub fn info(&self, op: Op) -> &'static OpInfo {
        self.tables().map_or(op.info(), |tables| tables.encoding(op).info())
    }

    /// Whether `op` has the trait on this processor.
    #[inline]
    pub fn op_has(&self, op: Op, wanted: Trait) -> bool {
        self.encoding(op).is_some_and(|encoding| encoding.has(wanted))
    }

    /// The name of `op` in this processor's assembly.
    pub fn mnemonic(&self, op: Op) -> &'static str {
        self.tables().map_or(op.name(), |tables| tables.encoding(op).mnemonic())
    }

    /// Whether `op` has a four-byte vector encoding here.
    #[inline]
    pub fn has_short_form(&self, op: Op) -> bool {
        self.format(op).is_some_and(Format::is_short)
    }

    /// `Form::E64` counts as a form of the operations that are always long.
    pub fn has_form(&self, op: Op, form: Form) -> bool {
        crate::shape::Shape::of(self, op, form, false).is_ok()
    }
}
