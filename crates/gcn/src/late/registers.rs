//! One numbering for every physical register, and the ranges and sets that the scoreboards keep over it.

use wavecc_isa::{Operand, Special};

const VGPRS: u16 = 128;
const AGPRS: u16 = VGPRS + 256;

/// Consecutive registers. An operand that is not a register is the empty range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Regs {
    pub first: u16,
    pub count: u16,
}

impl Regs {
    pub const NONE: Regs = Regs { first: 0, count: 0 };
    /// Generations that name it have no more than 104 SGPRs.
    const FLAT_SCRATCH: Regs = Regs { first: 104, count: 2 };
    pub const VCC: Regs = Regs { first: 106, count: 2 };
    pub const M0: Regs = Regs { first: 124, count: 1 };
    /// No register: it stands for the LDS that a direct load from memory writes.
    pub const LDS: Regs = Regs { first: 125, count: 1 };
    pub const EXEC: Regs = Regs { first: 126, count: 2 };
    /// Too long for a mask or a set.
    pub const VECTORS: Regs = Regs { first: VGPRS, count: 512 };
    const TTMPS: u16 = 108;
    /// Past every range, even one that runs off the end of its file.
    pub const END: usize = 704;

    #[inline]
    pub fn of(operand: Operand) -> Regs {
        let (base, index, dwords) = match operand {
            Operand::Vgpr { index, dwords } => (VGPRS, index, dwords),
            Operand::Sgpr { index, dwords } => (0, index, dwords),
            Operand::Agpr { index, dwords } => (AGPRS, index, dwords),
            Operand::Ttmp { index, dwords } => (Regs::TTMPS, index, dwords),
            Operand::Special(special) => return Regs::special(special),
            _ => return Regs::NONE,
        };
        Regs { first: base + u16::from(index), count: dwords.into() }
    }

    fn special(special: Special) -> Regs {
        match special {
            Special::Vcc | Special::Vccz => Regs::VCC,
            Special::VccLo => Regs::VCC.dword(0),
            Special::VccHi => Regs::VCC.dword(1),
            Special::Exec | Special::Execz => Regs::EXEC,
            Special::ExecLo => Regs::EXEC.dword(0),
            Special::ExecHi => Regs::EXEC.dword(1),
            Special::FlatScratch => Regs::FLAT_SCRATCH,
            Special::FlatScratchLo => Regs::FLAT_SCRATCH.dword(0),
            Special::FlatScratchHi => Regs::FLAT_SCRATCH.dword(1),
            Special::M0 => Regs::M0,
            _ => Regs::NONE,
        }
    }

    fn dword(self, index: u16) -> Regs {
        Regs { first: self.first + index, count: 1 }
    }

    pub fn indices(self) -> std::ops::Range<usize> {
        usize::from(self.first)..usize::from(self.first + self.count)
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    pub fn is_vector(self) -> bool {
        self.first >= VGPRS
    }

    pub fn is_agpr(self) -> bool {
        self.first >= AGPRS
    }

    /// The empty range starts at zero, so nothing overlaps it.
    #[inline]
    pub fn overlaps(self, other: Regs) -> bool {
        self.first < other.first + other.count && other.first < self.first + self.count
    }

    /// A bit for each scalar register in the range.
    #[inline]
    pub fn scalar_mask(self) -> u128 {
        if self.is_vector() { 0 } else { self.bits() << self.first }
    }

    fn bits(self) -> u128 {
        u128::from((1u64 << self.count) - 1)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct RegSet([u64; Regs::END / 64]);

impl RegSet {
    pub fn insert(&mut self, regs: Regs) {
        let (word, bits) = (usize::from(regs.first / 64), regs.bits() << (regs.first % 64));
        self.0[word] |= bits as u64;
        self.0[word + 1] |= (bits >> 64) as u64;
    }

    #[inline]
    pub fn overlaps(&self, regs: Regs) -> bool {
        if regs.count == 1 {
            return self.0[usize::from(regs.first / 64)] >> (regs.first % 64) & 1 != 0;
        }
        let (word, bits) = (usize::from(regs.first / 64), regs.bits() << (regs.first % 64));
        (self.0[word] & bits as u64) | (self.0[word + 1] & (bits >> 64) as u64) != 0
    }

    pub fn intersects(&self, other: &RegSet) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }

    /// Says whether the set grew.
    pub fn merge(&mut self, other: &RegSet) -> bool {
        self.0.iter_mut().zip(other.0).fold(false, |grew, (ours, theirs)| grow(ours, theirs) | grew)
    }
}

/// Adds the bits of `more`, and says whether any was new.
pub(super) fn grow<T: Copy + PartialEq + std::ops::BitOr<Output = T>>(bits: &mut T, more: T) -> bool {
    let before = *bits;
    *bits = before | more;
    *bits != before
}
