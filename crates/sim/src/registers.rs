//! One numbering for every register of a wave, and sets of them.

use std::fmt;
use wavecc_isa::{Operand, Special};

pub(crate) const VCC: u16 = 106;
pub(crate) const TTMP: u16 = 108;
pub(crate) const M0: u16 = 124;
/// Reads as zero, whatever is written. The number after it is unused, so that it can be a pair.
pub(crate) const NULL: u16 = 132;
pub(crate) const EXEC: u16 = 126;
pub(crate) const FLAT_SCRATCH: u16 = 128;
pub(crate) const SCC: u16 = 130;
/// The first vector register, and so the number of scalar ones.
pub(crate) const VGPR: u16 = 192;
pub(crate) const AGPR: u16 = VGPR + 256;
const END: u16 = AGPR + 256;

/// Consecutive registers. Empty for an operand that is no register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub first: u16,
    pub count: u16,
}

impl Span {
    pub const fn new(first: u16, count: u16) -> Span {
        Span { first, count }
    }

    pub fn of(operand: Operand) -> Span {
        match operand {
            Operand::Sgpr { index, dwords } => Span::new(index.into(), dwords.into()),
            Operand::Vgpr { index, dwords } => Span::new(VGPR + u16::from(index), dwords.into()),
            Operand::Agpr { index, dwords } => Span::new(AGPR + u16::from(index), dwords.into()),
            Operand::Ttmp { index, dwords } => Span::new(TTMP + u16::from(index), dwords.into()),
            Operand::Special(special) => match special {
                Special::Vcc => Span::new(VCC, 2),
                Special::VccLo => Span::new(VCC, 1),
                Special::VccHi => Span::new(VCC + 1, 1),
                Special::Exec => Span::new(EXEC, 2),
                Special::ExecLo => Span::new(EXEC, 1),
                Special::ExecHi => Span::new(EXEC + 1, 1),
                Special::FlatScratch => Span::new(FLAT_SCRATCH, 2),
                Special::FlatScratchLo => Span::new(FLAT_SCRATCH, 1),
                Special::FlatScratchHi => Span::new(FLAT_SCRATCH + 1, 1),
                Special::M0 => Span::new(M0, 1),
                Special::Scc => Span::new(SCC, 1),
                _ => Span::default(),
            },
            _ => Span::default(),
        }
    }

    pub fn end(self) -> u16 {
        self.first + self.count
    }

    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    pub fn is_vector(self) -> bool {
        self.first >= VGPR
    }

    pub fn is_scalar(self) -> bool {
        !self.is_empty() && !self.is_vector()
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.first.max(other.first) < self.end().min(other.end())
    }

    pub fn iter(self) -> impl Iterator<Item = u16> {
        self.first..self.end()
    }
}

/// A register's name in assembly.
pub(crate) struct Name(pub u16);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let half = if self.0.is_multiple_of(2) { "lo" } else { "hi" };
        match self.0 {
            ..VCC => write!(f, "s{}", self.0),
            VCC..TTMP => write!(f, "vcc_{half}"),
            TTMP..M0 => write!(f, "ttmp{}", self.0 - TTMP),
            M0..EXEC => f.write_str("m0"),
            EXEC..FLAT_SCRATCH => write!(f, "exec_{half}"),
            FLAT_SCRATCH..SCC => write!(f, "flat_scratch_{half}"),
            SCC..NULL => f.write_str("scc"),
            NULL..VGPR => f.write_str("null"),
            VGPR..AGPR => write!(f, "v{}", self.0 - VGPR),
            AGPR.. => write!(f, "a{}", self.0 - AGPR),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct RegSet([u64; END as usize / 64]);

const SCALAR_WORDS: usize = VGPR as usize / 64;

impl RegSet {
    pub fn add(&mut self, span: Span) {
        for register in span.first..span.end().min(END) {
            self.0[usize::from(register / 64)] |= 1 << (register % 64);
        }
    }

    pub fn add_all(&mut self, other: &RegSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    pub fn has(&self, register: u16) -> bool {
        self.0.get(usize::from(register / 64)).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    pub fn has_any(&self, span: Span) -> bool {
        span.iter().any(|register| self.has(register))
    }

    #[inline]
    pub fn meets(&self, other: &RegSet) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | a & b) != 0
    }

    #[inline]
    pub fn meets_vectors(&self, other: &RegSet) -> bool {
        self.0.iter().zip(&other.0).skip(SCALAR_WORDS).fold(0, |common, (a, b)| common | a & b) != 0
    }

    /// The numbered SGPRs, VCC and the trap temporaries: bit `n` for register `n`.
    #[inline]
    pub fn sgprs(&self) -> u128 {
        (u128::from(self.0[1]) << 64 | u128::from(self.0[0])) & ((1 << M0) - 1)
    }

    /// [`Self::sgprs`] with M0 and EXEC.
    #[inline]
    pub fn scalars(&self) -> u128 {
        u128::from(self.0[1]) << 64 | u128::from(self.0[0])
    }

    pub fn has_vectors(&self) -> bool {
        self.0[SCALAR_WORDS..].iter().any(|&word| word != 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = u16> {
        (0..).step_by(64).zip(self.0).flat_map(|(base, word)| ones(word).map(move |bit| base + bit as u16))
    }
}

/// The positions of the set bits, lowest first.
#[inline]
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize & 63)?;
        mask &= mask - 1;
        Some(lowest)
    })
}
