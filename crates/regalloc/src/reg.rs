//! Virtual registers: runs of 32-bit pieces.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// One value per wave. It lives along linear edges.
    Scalar,
    /// One value per lane. It lives along logical edges.
    Vector,
    /// A second file with one value per lane, for matrix instructions.
    Accumulator,
}

/// Up to 32 pieces that need consecutive registers.
///
/// Pieces are numbered through the whole function. A definition writes a whole tuple; a use names the tuple or a
/// part of it, so splitting takes no instruction and each piece can die by itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(u32);

impl Reg {
    pub const MAX_PIECES: u32 = 1 << 25;
    pub const MAX_DWORDS: u32 = 32;

    #[inline]
    pub const fn new(file: File, first_piece: u32, dwords: u32) -> Reg {
        Reg(first_piece << 7 | (dwords - 1) << 2 | file as u32)
    }

    #[inline]
    pub const fn file(self) -> File {
        // As a match on both bits, this takes twice the instructions.
        if self.0 & 2 != 0 {
            File::Accumulator
        } else if self.0 & 1 != 0 {
            File::Vector
        } else {
            File::Scalar
        }
    }

    #[inline]
    pub const fn first_piece(self) -> u32 {
        self.0 >> 7
    }

    #[inline]
    pub const fn dwords(self) -> u32 {
        (self.0 >> 2 & 31) + 1
    }

    #[inline]
    pub const fn pieces(self) -> std::ops::Range<usize> {
        self.first_piece() as usize..(self.first_piece() + self.dwords()) as usize
    }

    /// Visits each piece with its offset. Most registers have one, for which setting up a loop costs most of the time.
    #[inline(always)]
    pub fn for_each_piece(self, mut visit: impl FnMut(u32, usize)) {
        let first = self.first_piece() as usize;
        if self.dwords() == 1 {
            visit(0, first)
        } else {
            (0..self.dwords()).for_each(|at| visit(at, first + at as usize))
        }
    }

    #[inline]
    pub const fn slice(self, offset: u32, dwords: u32) -> Reg {
        debug_assert!(offset + dwords <= self.dwords());
        Reg::new(self.file(), self.first_piece() + offset, dwords)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = ['s', 'v', 'a'][self.file() as usize];
        match self.dwords() {
            1 => write!(f, "%{file}{}", self.first_piece()),
            dwords => write!(f, "%{file}[{}:{}]", self.first_piece(), self.first_piece() + dwords - 1),
        }
    }
}
