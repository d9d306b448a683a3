//! The formats of buffer elements, and the scales of a matrix product: modifiers that stand for more than a number.

use wavecc_isa_tables::{SYMBOLS, SymbolKind};

use crate::{Format, Generation, Inst, Modifier, Modifiers, Operand, Target};

/// The widths of the components and the kind of number that a format stands for, such as `8_8` and `UNORM`.
pub fn buffer_format(target: &Target, code: u8) -> Option<(&'static str, &'static str)> {
    let name = |kind, value, prefix| {
        let is_it = |it: &&wavecc_isa_tables::Symbol| it.kind == kind && it.value == value;
        let mut symbols = SYMBOLS.iter().filter(is_it);
        symbols.find(|it| target.family().is_some_and(|family| it.exists_in(family)))?.name.strip_prefix(prefix)
    };
    if target.generation() >= Generation::Gfx10 {
        return name(SymbolKind::Format, code, "BUF_FMT_")?.rsplit_once('_');
    }
    name(SymbolKind::DataFormat, code & 15, "BUF_DATA_FORMAT_").zip(name(
        SymbolKind::NumberFormat,
        code >> 4,
        "BUF_NUM_FORMAT_",
    ))
}

const SCALES: [Modifier; 2] = [Modifier::Scale0, Modifier::Scale1];
/// Operand codes.
const SGPRS: std::ops::Range<u32> = 0..102;
const INLINE_CONSTANTS: std::ops::Range<u32> = 128..249;
const FIRST_VGPR: u32 = 256;

impl Inst {
    /// Where a scaled matrix product has the scales of its two factors. Special registers are left out.
    #[inline]
    pub fn scales(&self) -> Option<[Operand; 2]> {
        let operand = |scale| match self.mods.get(scale) {
            code @ FIRST_VGPR.. => Operand::Vgpr { index: (code - FIRST_VGPR) as u8, dwords: 1 },
            code if SGPRS.contains(&code) => Operand::Sgpr { index: code as u8, dwords: 1 },
            code if INLINE_CONSTANTS.contains(&code) => Operand::Inline(code as u8),
            _ => Operand::None,
        };
        (self.op.info().format == Format::MfmaScale).then(|| SCALES.map(operand))
    }
}

impl Modifiers {
    /// Names the VGPR with the scale of a matrix product's first or second factor.
    pub fn set_scale(&mut self, factor: usize, vgpr: u8) {
        self.set(SCALES[factor], FIRST_VGPR + u32::from(vgpr));
    }
}
