//! Sections and symbols, as the reader, the writer and the assembler all see them.

use std::borrow::Cow;

use crate::Relocation;

/// An index into a list of sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub u32);

/// An index into a list of symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

impl SectionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl SymbolId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a section holds, in the order in which a linked object lays sections out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    ReadOnly,
    Code,
    Data,
    /// Writable, zero at load time and absent from the file.
    Zeroed,
    /// In the file but not in memory.
    Unloaded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub name: Cow<'static, str>,
    pub kind: SectionKind,
    /// A power of two.
    pub align: u64,
    /// Empty in a [`SectionKind::Zeroed`] section.
    pub bytes: Vec<u8>,
    /// The size of a [`SectionKind::Zeroed`] section.
    pub zeros: u64,
    /// The offset from the load address. Only a section that was read has one.
    pub address: u64,
    pub relocations: Vec<Relocation>,
}

impl Section {
    pub fn new(name: impl Into<Cow<'static, str>>, kind: SectionKind) -> Self {
        Self { name: name.into(), kind, align: 1, bytes: Vec::new(), zeros: 0, address: 0, relocations: Vec::new() }
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    #[default]
    Label,
    Function,
    Object,
    /// The start of a section, which relocations name in place of a local symbol.
    Section,
    /// A kernel that starts with an `amd_kernel_code_t` header, as Mesa's do.
    LegacyKernel,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// Where a symbol gets its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    /// From another object, at link or load time.
    #[default]
    Undefined,
    Absolute(u64),
    At {
        section: SectionId,
        offset: u64,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub definition: Definition,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}
