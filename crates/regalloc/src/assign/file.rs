//! Which piece is in which register at one point of the walk.
//!
//! Copies of one value may share a register, so each register heads a list of pieces.

use crate::{Reg, RegSet, refill};

/// Locations that are not registers.
pub const DEAD: u16 = u16::MAX;
pub const IN_MEMORY: u16 = u16::MAX - 1;
pub const DISPLACED: u16 = u16::MAX - 2;

const END: u32 = u32::MAX;

#[derive(Default)]
pub struct RegisterFile {
    pub occupied: RegSet,
    /// Meaningful for live pieces only.
    locations: Vec<u16>,
    heads: Vec<u32>,
    next: Vec<u32>,
}

#[inline]
pub fn as_register(location: u16) -> Option<u32> {
    (location < DISPLACED).then_some(location.into())
}

impl RegisterFile {
    pub fn reset(&mut self, piece_count: usize) {
        refill(&mut self.locations, piece_count, DEAD);
        self.next.resize(piece_count, END);
        self.heads.resize(RegSet::CAPACITY as usize, END);
        self.occupied = RegSet::EMPTY;
    }

    #[inline]
    pub fn location(&self, piece: usize) -> u16 {
        self.locations[piece]
    }

    #[inline]
    pub fn register(&self, piece: usize) -> Option<u32> {
        as_register(self.locations[piece])
    }

    /// Where a tuple starts, if its pieces are in consecutive registers.
    #[inline]
    pub fn run_of(&self, reg: Reg) -> Option<u32> {
        if reg.dwords() == 1 {
            return self.register(reg.first_piece() as usize);
        }
        let locations = &self.locations[reg.pieces()];
        let first = as_register(locations[0])?;
        (first..).zip(locations).all(|(expected, &at)| expected == at.into()).then_some(first)
    }

    #[inline]
    pub fn occupants(&self, reg: u32) -> impl Iterator<Item = usize> {
        let head = self.occupied.contains(reg).then(|| self.heads[reg as usize]);
        std::iter::successors(head, |&piece| Some(self.next[piece as usize]).filter(|&next| next != END))
            .map(|piece| piece as usize)
    }

    /// Gives a location to a piece that is in no register.
    #[inline(always)]
    pub fn put(&mut self, piece: usize, location: u16) {
        self.locations[piece] = location;
        if let Some(reg) = as_register(location) {
            let head = &mut self.heads[reg as usize];
            self.next[piece] = if self.occupied.contains(reg) { *head } else { END };
            *head = piece as u32;
            self.occupied.insert(reg);
        }
    }

    /// Moves a live piece.
    #[inline(always)]
    pub fn relocate(&mut self, piece: usize, location: u16) {
        if let Some(reg) = self.register(piece) {
            let (head, next) = (self.heads[reg as usize] as usize, self.next[piece]);
            if head != piece {
                let before = self.occupants(reg).find(|&other| self.next[other] as usize == piece);
                self.next[before.expect("a piece is in the list of its register")] = next;
            } else if next == END {
                self.occupied.remove(reg);
            } else {
                self.heads[reg as usize] = next;
            }
        }
        self.put(piece, location);
    }
}
