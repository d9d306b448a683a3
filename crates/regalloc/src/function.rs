//! What a program does to one register file, as flat arrays.
//!
//! The function is in strict SSA. Its blocks are in topological order apart from back edges, with each loop
//! together, and no edge is critical. Every block opens with [`Role::Params`] and closes with [`Role::Edge`].

use crate::{Reg, RegSet};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Reg(Reg),
    /// This and the following are one dword each, and only the uses of a `Build` or an `Edge`.
    Const(u32),
    /// Something outside the file, which the back end knows by this number.
    External(u32),
    Undef,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub value: Value,
    /// The register at which the operand must start.
    pub pin: Option<u8>,
    pub is_def: bool,
}

impl Operand {
    #[inline]
    pub(crate) fn reg(self) -> Option<Reg> {
        if let Value::Reg(reg) = self.value { Some(reg) } else { None }
    }

    #[inline]
    pub(crate) fn dwords(self) -> u32 {
        self.reg().map_or(1, Reg::dwords)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reads its uses, then writes its definitions.
    Plain,
    /// Like `Plain`, but better if the first definition takes the register of the last use.
    Accumulates,
    /// No definition may overlap a use.
    EarlyClobber,
    /// The first definition takes the register of the last use.
    Tied,
    /// Both `Tied` and, for the other uses, `EarlyClobber`.
    TiedEarlyClobber,
    /// Defines one tuple as its uses laid end to end. The allocation's moves do all its work.
    Build,
    /// Defines the block's parameters.
    Params,
    /// Its uses, laid end to end, go to the parameters of the only successor.
    Edge,
}

impl Role {
    #[inline]
    pub(crate) fn is_tied(self) -> bool {
        matches!(self, Role::Tied | Role::TiedEarlyClobber)
    }

    #[inline]
    pub(crate) fn clobbers_early(self) -> bool {
        matches!(self, Role::EarlyClobber | Role::TiedEarlyClobber)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst {
    pub role: Role,
    pub has_clobbers: bool,
    first_def: u32,
    first_use: u32,
    end: u32,
}

impl Inst {
    #[inline]
    pub fn defs(self) -> Range<usize> {
        self.first_def as usize..self.first_use as usize
    }

    #[inline]
    pub fn uses(self) -> Range<usize> {
        self.first_use as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// The `Params` and the `Edge` instruction.
    pub first: usize,
    pub last: usize,
    pub loop_depth: u16,
    successors: Range<usize>,
    predecessors: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) blocks: Vec<Block>,
    pub(crate) insts: Vec<Inst>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) piece_count: usize,
    /// The instructions that overwrite registers besides their definitions, in order.
    pub(crate) clobbers: Vec<(usize, RegSet)>,
    successors: Vec<u32>,
    predecessors: Vec<u32>,
    /// Of the instruction that has not ended yet.
    pending_start: u32,
    pending_defs: u32,
    has_pending_clobbers: bool,
}

impl Function {
    pub fn clear(&mut self, piece_count: u32) {
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.successors.clear();
        self.clobbers.clear();
        (self.piece_count, self.pending_start) = (piece_count as usize, 0);
    }

    /// Adds a definition to the next instruction. Definitions come before uses.
    #[inline]
    pub fn push_def(&mut self, reg: Reg, pin: Option<u8>) {
        self.pending_defs += 1;
        self.operands.push(Operand { value: Value::Reg(reg), pin, is_def: true });
    }

    #[inline]
    pub fn push_use(&mut self, value: Value, pin: Option<u8>) {
        self.operands.push(Operand { value, pin, is_def: false });
    }

    /// Says that the next instruction overwrites these registers, after it has read its uses.
    pub fn set_clobbers(&mut self, registers: RegSet) {
        self.clobbers.push((self.insts.len(), registers));
        self.has_pending_clobbers = true;
    }

    /// The clobbers of the instructions in a range.
    pub(crate) fn clobbers_within(&self, insts: Range<usize>) -> &[(usize, RegSet)] {
        let [start, end] = [insts.start, insts.end].map(|at| self.clobbers.partition_point(|&(inst, _)| inst < at));
        &self.clobbers[start..end.max(start)]
    }

    #[inline]
    pub(crate) fn clobbers_of(&self, inst: usize) -> RegSet {
        if self.insts[inst].has_clobbers { self.clobbers_within(inst..inst + 1)[0].1 } else { RegSet::EMPTY }
    }

    #[inline]
    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    #[inline]
    pub fn first_operand(&self, inst: usize) -> usize {
        self.insts[inst].first_def as usize
    }

    /// Ends an instruction that has the operands pushed since the last one.
    #[inline]
    pub fn end_inst(&mut self, role: Role) {
        let end = self.operands.len() as u32;
        let first_def = std::mem::replace(&mut self.pending_start, end);
        let first_use = first_def + std::mem::take(&mut self.pending_defs);
        let has_clobbers = std::mem::take(&mut self.has_pending_clobbers);
        self.insts.push(Inst { role, has_clobbers, first_def, first_use, end });
    }

    /// Ends a block that has the instructions since the last one. Blocks are numbered in order.
    pub fn end_block(&mut self, loop_depth: u16, successors: impl IntoIterator<Item = u32>) {
        let start = self.successors.len();
        self.successors.extend(successors);
        let (first, last) = (self.blocks.last().map_or(0, |block| block.last + 1), self.insts.len() - 1);
        debug_assert!(self.insts[first].role == Role::Params && self.insts[last].role == Role::Edge);
        let successors = start..self.successors.len();
        self.blocks.push(Block { first, last, loop_depth, successors, predecessors: 0..0 });
    }

    /// Derives the predecessors, once every block is there.
    pub fn finish(&mut self) {
        for &successor in &self.successors {
            self.blocks[successor as usize].predecessors.end += 1;
        }
        let mut start = 0;
        for block in &mut self.blocks {
            let count = block.predecessors.end;
            block.predecessors = start..start;
            start += count;
        }
        crate::refill(&mut self.predecessors, start, 0);
        for block in 0..self.blocks.len() {
            for edge in self.blocks[block].successors.clone() {
                let range = &mut self.blocks[self.successors[edge] as usize].predecessors;
                self.predecessors[range.end] = block as u32;
                range.end += 1;
            }
        }
    }

    #[inline]
    pub(crate) fn successors(&self, block: usize) -> &[u32] {
        &self.successors[self.blocks[block].successors.clone()]
    }

    /// In block order, so back edges come last.
    #[inline]
    pub(crate) fn predecessors(&self, block: usize) -> &[u32] {
        &self.predecessors[self.blocks[block].predecessors.clone()]
    }

    /// The last block that jumps back to `block`, if that is a loop header.
    #[inline]
    pub(crate) fn last_latch(&self, block: usize) -> Option<usize> {
        self.predecessors(block).last().map(|&last| last as usize).filter(|&last| last >= block)
    }

    #[inline]
    pub(crate) fn params(&self, block: usize) -> Range<usize> {
        self.insts[self.blocks[block].first].defs()
    }

    /// The operands of all the instructions of a block.
    #[inline]
    pub(crate) fn operands_in(&self, block: &Block) -> &[Operand] {
        &self.operands[self.insts[block.first].first_def as usize..self.insts[block.last].end as usize]
    }

    /// The register of an operand that is known to be one.
    #[inline]
    pub(crate) fn reg(&self, operand: usize) -> Reg {
        self.operands[operand].reg().expect("only a build or an edge has operands that are not registers")
    }

    /// The register operands in a range, with their indices.
    #[inline]
    pub(crate) fn regs(&self, operands: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Reg)> {
        operands.filter_map(|operand| Some((operand, self.operands[operand].reg()?)))
    }

    /// The operands in a range, one dword at a time.
    #[inline]
    pub(crate) fn dwords(&self, operands: Range<usize>) -> impl Iterator<Item = Value> {
        self.operands[operands].iter().flat_map(|operand| {
            (0..operand.dwords()).map(|at| operand.reg().map_or(operand.value, |reg| Value::Reg(reg.slice(at, 1))))
        })
    }

    #[inline]
    pub(crate) fn pieces(&self, operands: Range<usize>) -> impl Iterator<Item = usize> {
        self.regs(operands).flat_map(|(_, reg)| reg.pieces())
    }
}
