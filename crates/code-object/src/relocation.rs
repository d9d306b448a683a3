//! The relocations of AMDGPUUsage, "Relocation Records": one table, and one routine that applies them.

use crate::SymbolId;
use crate::error::{Result, bail};

/// A field of a section that depends on where a symbol lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// From the start of the section.
    pub offset: u64,
    pub kind: RelocationKind,
    /// `None` stands for address zero, or for the load address in [`RelocationKind::Relative64`].
    pub symbol: Option<SymbolId>,
    pub addend: i64,
}

/// The discriminants are the `R_AMDGPU_*` numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    GotPcRel = 7,
    GotPcRel32Lo = 8,
    GotPcRel32Hi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Relative64 = 13,
    Rel16 = 14,
}

use RelocationKind::*;

impl RelocationKind {
    const ALL: [Self; 13] = [
        Abs32Lo,
        Abs32Hi,
        Abs64,
        Rel32,
        Rel64,
        Abs32,
        GotPcRel,
        GotPcRel32Lo,
        GotPcRel32Hi,
        Rel32Lo,
        Rel32Hi,
        Relative64,
        Rel16,
    ];

    pub(crate) fn from_elf(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|&kind| kind as u32 == number)
    }

    /// What follows the symbol in assembly. The kinds with none come from plain data, labels and differences.
    pub(crate) fn specifier(self) -> &'static str {
        match self {
            Abs32Lo => "@abs32@lo",
            Abs32Hi => "@abs32@hi",
            GotPcRel => "@gotpcrel",
            GotPcRel32Lo => "@gotpcrel32@lo",
            GotPcRel32Hi => "@gotpcrel32@hi",
            Rel32Lo => "@rel32@lo",
            Rel32Hi => "@rel32@hi",
            Abs32 | Abs64 | Rel16 | Rel32 | Rel64 | Relative64 => "",
        }
    }

    /// The kind whose specifier starts the text.
    pub(crate) fn from_specifier(text: &str) -> Option<Self> {
        let matches = |kind: &Self| !kind.specifier().is_empty() && text.starts_with(kind.specifier());
        Self::ALL.into_iter().filter(matches).max_by_key(|kind| kind.specifier().len())
    }

    /// The size of the field in bytes.
    pub fn size(self) -> usize {
        match self {
            Abs64 | Rel64 | Relative64 => 8,
            Rel16 => 2,
            _ => 4,
        }
    }

    /// Whether the field reaches a table slot that holds the symbol's address, and not the symbol.
    pub fn uses_got(self) -> bool {
        matches!(self, GotPcRel | GotPcRel32Lo | GotPcRel32Hi)
    }

    /// Whether the field is a distance, and so does not depend on the load address.
    pub fn is_pc_relative(self) -> bool {
        !matches!(self, Abs32Lo | Abs32Hi | Abs64 | Abs32 | Relative64)
    }
}

impl Relocation {
    /// Fills in the field in `bytes`, a section that lies at `address`. `referent` is the address of the symbol, or
    /// of its table slot.
    pub(crate) fn apply(&self, bytes: &mut [u8], address: u64, referent: u64) -> Result<()> {
        let mut value = referent.wrapping_add_signed(self.addend);
        if self.kind.is_pc_relative() {
            value = value.wrapping_sub(address.wrapping_add(self.offset));
        }
        match self.kind {
            Abs32Hi | GotPcRel32Hi | Rel32Hi => value >>= 32,
            Rel16 => {
                let Ok(dwords) = i16::try_from((value as i64).wrapping_sub(4) / 4) else {
                    bail!("the branch at offset {:#x} cannot reach its target", self.offset);
                };
                value = dwords as u64;
            }
            _ => {}
        }
        let size = self.kind.size();
        let field = usize::try_from(self.offset).ok().and_then(|start| bytes.get_mut(start..)?.get_mut(..size));
        let Some(field) = field else { bail!("the relocation at offset {:#x} lies outside its section", self.offset) };
        field.copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }
}
