//! Which pieces are live into each block, where each dies, and the register pressure.
//!
//! Each piece that crosses a block is followed from its uses up to its definition, so the cost is the size of the
//! answer, whatever the depth of the loops.

use crate::function::{Function, Role};
use crate::{File, Reg, refill};
use std::ops::Range;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Piece {
    /// The tuple that its definition writes.
    pub tuple: Reg,
    pub block: u32,
    /// The head of its list in `Liveness::far_uses`.
    far_use: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub pieces: Vec<Piece>,
    /// For each operand, a bit per piece that is dead after the instruction.
    pub dying: Vec<u32>,
    pub block_pressure: Vec<u32>,
    pub pressure: u32,
    live_in: Vec<u32>,
    live_in_starts: Vec<u32>,
    /// A block that uses a piece defined elsewhere, and the next such entry of that piece.
    far_uses: Vec<(u32, u32)>,
    crossing: Vec<u32>,
    pairs: Vec<(u32, u32)>,
    marks: Vec<u32>,
    stack: Vec<u32>,
}

impl Liveness {
    pub fn compute(&mut self, f: &Function) {
        self.find_far_uses(f);
        self.trace_live_ins(f);
        refill(&mut self.marks, f.piece_count, NONE);
        refill(&mut self.dying, f.operands.len(), 0);
        self.block_pressure.clear();
        for block in 0..f.blocks.len() {
            let pressure = self.mark_deaths(f, block);
            self.block_pressure.push(pressure);
        }
        self.pressure = self.block_pressure.iter().copied().max().unwrap_or(0);
    }

    /// Where a block's pieces are in the list of all live-in pieces.
    #[inline]
    pub fn live_in_range(&self, block: usize) -> Range<usize> {
        self.live_in_starts[block] as usize..self.live_in_starts[block + 1] as usize
    }

    /// The pieces live into a block, without its parameters.
    #[inline]
    pub fn live_in(&self, block: usize) -> &[u32] {
        &self.live_in[self.live_in_range(block)]
    }

    pub fn live_in_total(&self) -> usize {
        self.live_in.len()
    }

    /// The pieces of a definition that are read, with their offsets.
    #[inline]
    pub fn live_pieces(&self, operand: usize, reg: Reg) -> impl Iterator<Item = (u32, usize)> + use<> {
        let dying = self.dying[operand];
        (0..).zip(reg.pieces()).filter(move |(at, _)| dying >> at & 1 == 0)
    }

    #[inline(never)]
    fn find_far_uses(&mut self, f: &Function) {
        let unknown = Piece { tuple: Reg::new(File::Scalar, 0, 1), block: NONE, far_use: NONE };
        refill(&mut self.pieces, f.piece_count, unknown);
        self.far_uses.clear();
        self.crossing.clear();
        for (block, data) in (0..).zip(&f.blocks) {
            for operand in f.operands_in(data) {
                let Some(reg) = operand.reg() else { continue };
                if operand.is_def {
                    reg.for_each_piece(|_, piece| self.pieces[piece] = Piece { tuple: reg, block, far_use: NONE });
                } else {
                    reg.for_each_piece(|_, piece| self.note_use(piece, block));
                }
            }
        }
    }

    #[inline(always)]
    fn note_use(&mut self, piece: usize, block: u32) {
        if self.pieces[piece].block != block {
            self.note_far_use(piece, block);
        }
    }

    #[inline(never)]
    fn note_far_use(&mut self, piece: usize, block: u32) {
        let info = &mut self.pieces[piece];
        assert!(info.block != NONE, "piece {piece} is used in block {block} before it is defined");
        if info.far_use == NONE {
            self.crossing.push(piece as u32);
        } else if self.far_uses[info.far_use as usize].0 == block {
            return;
        }
        self.far_uses.push((block, info.far_use));
        info.far_use = self.far_uses.len() as u32 - 1;
    }

    fn trace_live_ins(&mut self, f: &Function) {
        refill(&mut self.marks, f.blocks.len(), NONE);
        refill(&mut self.live_in_starts, f.blocks.len() + 2, 0);
        self.pairs.clear();
        for &piece in &self.crossing {
            let Piece { block: home, mut far_use, .. } = self.pieces[piece as usize];
            self.marks[home as usize] = piece;
            while let Some(&(block, next)) = self.far_uses.get(far_use as usize) {
                self.stack.push(block);
                far_use = next;
            }
            while let Some(block) = self.stack.pop() {
                if std::mem::replace(&mut self.marks[block as usize], piece) != piece {
                    assert!(block != 0, "the definition of piece {piece} does not dominate its uses");
                    self.pairs.push((block, piece));
                    self.live_in_starts[block as usize + 2] += 1;
                    f.predecessors(block as usize).iter().for_each(|&predecessor| self.stack.push(predecessor));
                }
            }
        }
        // A counting sort by block, after which each cursor has become the next block's start.
        for block in 2..self.live_in_starts.len() {
            self.live_in_starts[block] += self.live_in_starts[block - 1];
        }
        refill(&mut self.live_in, self.pairs.len(), 0);
        for &(block, piece) in &self.pairs {
            let cursor = &mut self.live_in_starts[block as usize + 1];
            self.live_in[*cursor as usize] = piece;
            *cursor += 1;
        }
    }

    /// Walks a block backwards with the live pieces marked, and returns its highest pressure.
    #[inline(never)]
    fn mark_deaths(&mut self, f: &Function, block: usize) -> u32 {
        let (stamp, mut live, marks) = (block as u32, 0, &mut self.marks[..]);
        for &successor in f.successors(block) {
            let [start, end] = [0, 1].map(|side| self.live_in_starts[successor as usize + side] as usize);
            for &piece in &self.live_in[start..end] {
                live += u32::from(std::mem::replace(&mut marks[piece as usize], stamp) != stamp);
            }
        }
        let (operands, dying, mut highest) = (&f.operands[..], &mut self.dying[..f.operands.len()], live);
        for inst in f.insts[f.blocks[block].first..f.blocks[block].last + 1].iter().rev() {
            let mut written = 0;
            for operand in inst.defs() {
                let Some(reg) = operands[operand].reg() else { continue };
                reg.for_each_piece(|at, piece| {
                    if std::mem::replace(&mut marks[piece], NONE) == stamp {
                        live -= 1;
                    } else {
                        dying[operand] |= 1 << at;
                    }
                    written += 1;
                });
            }
            highest = highest.max(live + written);
            for operand in inst.uses() {
                let Some(reg) = operands[operand].reg() else { continue };
                reg.for_each_piece(|at, piece| {
                    if marks[piece] != stamp {
                        marks[piece] = stamp;
                        dying[operand] |= 1 << at;
                        live += 1;
                    }
                });
            }
            highest = highest.max(if inst.role == Role::EarlyClobber { live + written } else { live });
        }
        highest
    }
}
