//! The processor and instruction tables as static data.
//!
//! The `.txt` files beside this crate are the only place where encodings are written down. The build script checks
//! them and emits arrays, so every query here is an index or a binary search and start-up does no work.

pub mod r600;
#[rustfmt::skip]
mod schema;

pub use schema::*;

#[allow(clippy::all)]
mod generated {
    use super::*;

    const fn operand(ty: Type, dwords: u8, files: u8, role: Role, halves_in_wave64: bool) -> OperandInfo {
        OperandInfo { ty, dwords, files: Files(files), role, halves_in_wave64 }
    }

    const fn absent(info: u16, mnemonic: u16) -> Encoding {
        Encoding { format: None, opcode: 0, dual_opcode: None, needs: None, traits: 0, info, mnemonic }
    }

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

pub use generated::{FEATURES, Feature, NVPTX_FEATURES, Op, PROCESSORS, SYMBOLS};

/// What an operation reads, writes and does, in every generation that has it.
#[derive(Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub unit: Unit,
    /// The format in the generation that gave the name. `Target::format` has that of a processor.
    pub format: Format,
    pub dst: &'static [OperandInfo],
    pub src: &'static [OperandInfo],
    /// Without the M0 of `Feature::LdsNeedsM0`, and without the VCC of short forms, which is an operand.
    pub reads: Implicit,
    pub writes: Implicit,
    /// The operation that gives the same result with the first two sources exchanged: itself if it commutes.
    pub swapped: Option<Op>,
    /// The bytes that a lane moves per address; 0 where that is not fixed.
    pub bytes: u8,
    /// A bit for each source that takes `neg` and `abs`.
    pub float_mods: u8,
    traits: u64,
}

impl OpInfo {
    /// Whether the operation has the trait in any generation.
    #[inline]
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits >> wanted as u8 & 1 != 0
    }
}

impl Op {
    pub const COUNT: usize = generated::ALL_OPS.len();
    pub const ALL: &'static [Op] = &generated::ALL_OPS;

    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &generated::INFOS[self as usize]
    }

    /// The GFX11 mnemonic, or that of the newest generation that has the operation.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::spelled(name).find(|op| op.name() == name)
    }

    /// The operations that have this mnemonic in some generation.
    pub fn spelled(name: &str) -> impl Iterator<Item = Op> {
        let all = &generated::MNEMONICS;
        let first = all.partition_point(|entry| entry.0 < name);
        all[first..].iter().take_while(move |entry| entry.0 == name).map(|entry| entry.1)
    }
}

/// An operation in one family: a cell of the instruction tables.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    /// Absent if the family lacks the operation, or has it in VOPD alone.
    pub format: Option<Format>,
    pub opcode: u16,
    pub dual_opcode: Option<u8>,
    pub needs: Option<Feature>,
    traits: u16,
    info: u16,
    mnemonic: u16,
}

impl Encoding {
    #[inline]
    pub fn info(&self) -> &'static OpInfo {
        &generated::INFOS[usize::from(self.info)]
    }

    pub fn mnemonic(&self) -> &'static str {
        generated::MNEMONICS[usize::from(self.mnemonic)].0
    }

    #[inline]
    pub fn has(&self, wanted: Trait) -> bool {
        if wanted <= Trait::Suffixed { self.traits >> wanted as u8 & 1 != 0 } else { self.info().has(wanted) }
    }
}

/// The bits of a format, with its extension, in one family.
#[derive(Debug)]
pub struct Layout {
    pub format: Format,
    pub extension: Extension,
    pub bytes: u8,
    /// The bits that identify the layout, and their value.
    pub mask: u128,
    pub pattern: u128,
    /// `pattern`, and the bits that are always written but mean nothing.
    pub fixed: u128,
    pub opcode: Bits,
    /// What to add to an opcode to get that of the long form.
    pub promote: Option<u16>,
    pub offset: Field,
    /// In the order they print.
    pub modifiers: &'static [(Modifier, Bits)],
    fields: [Field; Role::COUNT],
}

impl Layout {
    #[inline]
    pub fn field(&self, role: Role) -> &Field {
        &self.fields[role as usize]
    }

    /// Where the layout keeps a modifier, if it has it.
    pub fn bits_of(&self, modifier: Modifier) -> Option<Bits> {
        self.modifiers.iter().find(|entry| entry.0 == modifier).map(|entry| entry.1)
    }
}

/// Everything about one family.
#[derive(Debug)]
pub struct FamilyTables {
    pub first_ttmp: u8,
    encodings: &'static [Encoding; Op::COUNT],
    /// Those that fix the most bits come first, which is the order to try them in.
    layouts: &'static [&'static Layout],
    by_format: [[Option<&'static Layout>; Extension::COUNT]; Format::COUNT],
    opcodes: &'static [(Format, u16, Op)],
    specials: [Option<u8>; Special::COUNT],
}

impl FamilyTables {
    #[inline]
    pub fn encoding(&self, op: Op) -> &'static Encoding {
        &self.encodings[op as usize]
    }

    #[inline]
    pub fn layout(&self, format: Format, extension: Extension) -> Option<&'static Layout> {
        self.by_format[format as usize][extension as usize]
    }

    /// The layouts whose fixed bits `word` has, the most specific first.
    pub fn matching(&self, word: u128) -> impl Iterator<Item = &'static Layout> {
        self.layouts.iter().copied().filter(move |layout| word & layout.mask == layout.pattern)
    }

    /// The operations with this opcode: more than one only if no processor has two of them.
    pub fn ops(&self, format: Format, opcode: u16) -> impl Iterator<Item = Op> {
        let all = self.opcodes;
        let first = all.partition_point(|entry| (entry.0, entry.1) < (format, opcode));
        all[first..].iter().take_while(move |entry| (entry.0, entry.1) == (format, opcode)).map(|entry| entry.2)
    }

    #[inline]
    pub fn special_code(&self, special: Special) -> Option<u8> {
        self.specials[special as usize]
    }
}

impl Family {
    #[inline]
    pub fn tables(self) -> &'static FamilyTables {
        &generated::FAMILIES[self as usize]
    }
}

impl Special {
    /// 0 for those that fit an operand of any width.
    #[inline]
    pub fn dwords(self) -> u8 {
        generated::SPECIAL_DWORDS[self as usize]
    }
}

#[derive(Debug)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub value: u8,
    pub name: &'static str,
    families: u16,
}

impl Symbol {
    pub fn exists_in(&self, family: Family) -> bool {
        self.families >> family as u8 & 1 != 0
    }
}

/// A row of a feature table.
#[derive(Debug)]
pub struct FeatureInfo {
    pub name: &'static str,
    pub llvm_name: Option<&'static str>,
    pub description: &'static str,
}

impl Feature {
    pub const ALL: &'static [Feature] = &generated::ALL_FEATURES;

    pub fn info(self) -> &'static FeatureInfo {
        &FEATURES[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Takes our name or LLVM's.
    pub fn from_name(name: &str) -> Option<Feature> {
        Self::ALL.iter().copied().find(|feature| feature.name() == name || feature.info().llvm_name == Some(name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FeatureSet([u64; 4]);

impl FeatureSet {
    #[inline]
    pub fn contains(&self, feature: Feature) -> bool {
        self.0[feature as usize / 64] >> (feature as usize % 64) & 1 != 0
    }

    pub fn set(&mut self, feature: Feature, on: bool) {
        let (word, bit) = (&mut self.0[feature as usize / 64], 1 << (feature as usize % 64));
        *word = if on { *word | bit } else { *word & !bit };
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Processor {
    pub name: &'static str,
    pub generation: Generation,
    /// Absent where the instruction tables do not cover the processor.
    pub family: Option<Family>,
    /// `EF_AMDGPU_MACH`.
    pub mach: u8,
    /// `APU` or `dGPU`; absent for a generic processor.
    pub kind: Option<&'static str>,
    /// The LDS that one work-group may use.
    pub lds_bytes: u32,
    pub aliases: &'static [&'static str],
    pub retired_names: &'static [&'static str],
    /// The processors that a generic one stands for.
    pub covers: &'static [&'static str],
    pub products: &'static [&'static str],
    pub features: FeatureSet,
}
