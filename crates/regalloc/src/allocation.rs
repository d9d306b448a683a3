//! The result of allocating one register file.

use crate::RegSet;
use crate::function::{Block, Function};

/// Where one dword is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(u32),
    /// A spill slot, numbered from zero.
    Slot(u32),
    Const(u32),
    External(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// At least one side is a register, and `to` is a register or a slot.
    Copy {
        to: Place,
        from: Place,
    },
    Swap(u32, u32),
}

#[derive(Clone, Debug, Default)]
pub struct Allocation {
    /// The first register of each operand of a real instruction.
    pub(crate) registers: Vec<u8>,
    pub(crate) moves: Vec<Move>,
    /// Where the moves of each instruction start, and then where the last ones end.
    pub(crate) move_starts: Vec<u32>,
    /// For the checker: the place of each piece of a parameter that is ever read.
    pub(crate) params: Vec<(u32, Place)>,
    /// Every register that is written.
    pub used: RegSet,
    pub slot_count: u32,
    /// How many dwords went to slots.
    pub spill_count: u32,
    /// The pieces that went to slots, each with its slot.
    pub spilled: Vec<(u32, u32)>,
    /// Each piece that comes back from its slot, with the instruction that it comes before.
    pub reloads: Vec<(u32, u32)>,
}

impl Allocation {
    pub(crate) fn clear(&mut self, operand_count: usize) {
        crate::refill(&mut self.registers, operand_count, 0);
        self.moves.clear();
        self.move_starts.clear();
        self.params.clear();
        self.spilled.clear();
        self.reloads.clear();
        (self.used, self.slot_count, self.spill_count) = (RegSet::EMPTY, 0, 0);
    }

    /// Starts the moves of the next instruction.
    #[inline]
    pub(crate) fn next_inst(&mut self) {
        self.move_starts.push(self.moves.len() as u32);
    }

    /// The first register of an operand. It means nothing for a `Build`, `Params` or `Edge`.
    #[inline]
    pub fn register(&self, operand: usize) -> u8 {
        self.registers[operand]
    }

    /// The same for an operand and all that follow it.
    #[inline]
    pub fn registers_from(&self, operand: usize) -> &[u8] {
        &self.registers[operand..]
    }

    /// The moves to run, in order, just before an instruction. `Params` has none.
    #[inline]
    pub fn moves_before(&self, inst: usize) -> &[Move] {
        let (end, start) = (self.move_starts[inst + 1] as usize, self.move_starts[inst] as usize);
        if start == end { &[] } else { &self.moves[start..end] }
    }

    /// The moves of all the instructions.
    pub fn all_moves(&self) -> &[Move] {
        &self.moves
    }

    /// The moves between registers, each counted eight times over for every loop around it.
    pub fn copy_cost(&self, f: &Function) -> u64 {
        let cost = |block: &Block| {
            let moves = &self.moves[self.move_starts[block.first] as usize..self.move_starts[block.last + 1] as usize];
            let copies = moves
                .iter()
                .filter(|step| !matches!(step, Move::Copy { from: Place::Const(_) | Place::External(_), .. }));
            (copies.count() as u64) << (3 * block.loop_depth.min(8))
        };
        f.blocks.iter().map(cost).sum()
    }
}
