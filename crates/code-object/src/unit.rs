//! A code object before it has a file format: what the compiler and the assembler make, and the writers take.

use object::elf;
use wavecc_isa::{Os, Target};

use crate::read::{NOTE_OWNER, NT_AMDGPU_METADATA, OS_ABI_HSA};
use crate::{Section, Symbol};

/// How kernels are described to the driver. The operating system of the triple decides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// Kernel descriptors and a metadata note, in a code object version: 4, 5 or 6.
    Hsa(u8),
    /// A note with the pipeline's registers.
    Pal,
    /// Register settings in `.AMDGPU.config`, and a 256-byte header before each kernel.
    Mesa3d,
    /// Register settings in `.AMDGPU.config`.
    Bare,
}

impl Container {
    /// `EI_OSABI` and `EI_ABIVERSION`.
    pub(crate) fn elf_abi(self) -> (u8, u8) {
        match self {
            Self::Hsa(version) => (OS_ABI_HSA, version.saturating_sub(2)),
            Self::Pal => (OS_ABI_HSA + 1, 0),
            Self::Mesa3d => (OS_ABI_HSA + 2, 0),
            Self::Bare => (elf::ELFOSABI_NONE, 0),
        }
    }

    pub(crate) fn from_elf_abi(os_abi: u8, abi_version: u8) -> Self {
        let all = [Self::Hsa(abi_version.saturating_add(2)), Self::Pal, Self::Mesa3d];
        all.into_iter().find(|container| container.elf_abi().0 == os_abi).unwrap_or(Self::Bare)
    }

    pub(crate) fn os(self) -> Os {
        match self {
            Self::Hsa(_) => Os::AmdHsa,
            Self::Pal => Os::AmdPal,
            Self::Mesa3d => Os::Mesa3d,
            Self::Bare => Os::None,
        }
    }
}

/// The triple and the target ID, as in `amdgcn-amd-amdhsa--gfx90a:xnack-`.
pub(crate) fn isa_name(target: &Target) -> String {
    format!("{}--{target}", target.triple())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    /// MessagePack.
    Metadata,
    /// Outside HSA, the triple and the target ID.
    IsaName,
}

impl NoteKind {
    /// The note's owner and type.
    pub(crate) fn elf_name(self) -> (&'static [u8], u32) {
        match self {
            Self::Metadata => (NOTE_OWNER, NT_AMDGPU_METADATA),
            Self::IsaName => (b"AMD", 11),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub kind: NoteKind,
    pub contents: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub target: Target,
    pub container: Container,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub notes: Vec<Note>,
    /// The exact counts behind each descriptor, which itself holds them only rounded up.
    pub(crate) registers: Vec<(crate::SymbolId, crate::RegisterUse)>,
    /// Its code may be any bytes at all.
    pub(crate) is_from_file: bool,
}

impl Unit {
    /// `version` is the code object version, which only HSA has.
    pub fn new(target: &Target, version: u8) -> Self {
        let all = [Container::Hsa(version), Container::Pal, Container::Mesa3d];
        let container = all.into_iter().find(|container| container.os() == target.os()).unwrap_or(Container::Bare);
        Self {
            target: target.clone(),
            container,
            sections: Vec::new(),
            symbols: Vec::new(),
            notes: Vec::new(),
            registers: Vec::new(),
            is_from_file: false,
        }
    }
}
