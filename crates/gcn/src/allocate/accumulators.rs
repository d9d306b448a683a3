//! Moves the accumulators of matrix instructions from VGPRs to AGPRs, which little else can read or write.
//!
//! Selection and scheduling know only VGPRs. Here the results of the chosen instructions change file, and so do the
//! block parameters that they reach. Any other reader gets a copy just before it. Builds stay where they are: a reader
//! in AGPRs looks through them, and those that lose all their readers are dropped.

use super::describe::body;
use crate::mir::{Arg, Block, File, Inst, Kind, Program, Reg};
use crate::select::dead_code;
use smallvec::SmallVec;
use wavecc_isa::{Form, Modifiers, Op, Trait};

/// Which matrix instructions of each block to move, by the dwords of their accumulators.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// Accumulators that come from another block cost no copy, so they move up to this many.
    pub capacity: u32,
    /// The others move only until this many have.
    pub excess: u32,
}

impl Demand {
    pub const ALL: Demand = Demand { capacity: u32::MAX, excess: u32::MAX };
}

#[derive(Clone, Copy, Default)]
struct Piece {
    /// For a piece of a build: the constant, or the piece of another instruction, that it stands for.
    origin: Option<Arg>,
    /// The block of the instruction that defines it; none for a parameter.
    block: Option<Block>,
    /// For the result of a matrix instruction: the first of those in its block that add to one another.
    chain: Option<usize>,
    is_moved: bool,
    /// Its copy in the other file, and the block that has it.
    copy: Option<(Block, Reg)>,
}

/// Matrix instructions of one block, each adding to the result of the last.
struct Chain {
    is_carried: bool,
    results: Vec<Reg>,
}

struct Mover<'a> {
    program: &'a mut Program,
    pieces: Vec<Piece>,
    block: Block,
}

fn is_matrix(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Real(op) if op.info().has(Trait::Matrix))
}

fn vgprs(arg: &Arg) -> Option<Reg> {
    arg.reg().filter(|reg| reg.file() == File::Vector)
}

fn in_agprs(reg: Reg) -> Reg {
    Reg::new(File::Accumulator, reg.first_piece(), reg.dwords())
}

pub(super) fn move_to_agprs(program: &mut Program, demand: Demand) {
    let pieces = vec![Piece::default(); program.piece_count as usize];
    let mut mover = Mover { program, pieces, block: Block::from_u32(0) };
    for block in mover.program.blocks.keys() {
        let chains = mover.find_chains(block);
        mover.choose(chains, demand);
    }
    while mover.follow_edges() {}
    let insts = std::mem::take(&mut mover.program.insts);
    for block in mover.program.blocks.keys() {
        mover.rewrite(block, &insts);
    }
    dead_code::remove(program, &mut dead_code::Buffers::default());
}

impl Mover<'_> {
    fn origin(&self, reg: Reg, dword: u32) -> Arg {
        let piece = reg.slice(dword, 1);
        self.pieces[piece.first_piece() as usize].origin.unwrap_or(Arg::Reg(piece))
    }

    fn is_moved(&self, reg: Reg) -> bool {
        self.pieces[reg.first_piece() as usize].is_moved
    }

    fn mark_moved(&mut self, reg: Reg) {
        self.pieces[reg.pieces()].iter_mut().for_each(|piece| piece.is_moved = true);
    }

    /// Also notes where each piece of the block comes from.
    fn find_chains(&mut self, block: Block) -> Vec<Chain> {
        let mut chains: Vec<Chain> = Vec::new();
        for at in self.program.blocks[block].insts.clone() {
            let inst = self.program.insts[at as usize];
            for reg in self.program.defs(&inst).iter().filter_map(vgprs) {
                self.pieces[reg.pieces()].iter_mut().for_each(|piece| piece.block = Some(block));
            }
            let Some(result) = self.program.defs(&inst).first().and_then(vgprs) else { continue };
            if inst.kind == Kind::Build {
                self.note_origins(result, &inst);
            } else if is_matrix(&inst) {
                let addend = self.program.uses(&inst).last().and_then(vgprs).and_then(|reg| self.origin(reg, 0).reg());
                let addend = addend.map(|reg| self.pieces[reg.first_piece() as usize]);
                let is_carried = addend.is_some_and(|piece| piece.block != Some(block));
                let chain = addend.and_then(|piece| piece.chain).filter(|_| !is_carried).unwrap_or_else(|| {
                    chains.push(Chain { is_carried, results: Vec::new() });
                    chains.len() - 1
                });
                chains[chain].results.push(result);
                self.pieces[result.pieces()].iter_mut().for_each(|piece| piece.chain = Some(chain));
            }
        }
        chains
    }

    /// A copy of a scalar stands for itself: it may hold what the scalar was when the lane left a loop.
    fn note_origins(&mut self, tuple: Reg, build: &Inst) {
        let mut pieces = tuple.pieces();
        for arg in self.program.uses(build) {
            for (dword, piece) in (0..arg.reg().map_or(1, Reg::dwords)).zip(&mut pieces) {
                self.pieces[piece].origin = match (*arg, vgprs(arg)) {
                    (Arg::Const(_) | Arg::Undef, _) => Some(*arg),
                    (_, source) => source.map(|reg| self.origin(reg, dword)),
                };
            }
        }
    }

    fn choose(&mut self, mut chains: Vec<Chain>, demand: Demand) {
        chains.sort_by_key(|chain| !chain.is_carried);
        let mut moved = 0u32;
        for chain in chains {
            let after = moved.saturating_add(chain.results[0].dwords());
            if after <= demand.capacity && (chain.is_carried || moved < demand.excess) {
                moved = after;
                chain.results.into_iter().for_each(|result| self.mark_moved(result));
            }
        }
    }

    /// Moves each parameter that an edge gives an accumulator, and says whether there was one.
    fn follow_edges(&mut self) -> bool {
        let mut changed = false;
        for block in self.program.blocks.keys() {
            for index in 0..self.program.blocks[block].vector_args.len() {
                let (param, arg) = (self.parameter(block, index), &self.program.blocks[block].vector_args[index]);
                let origin = vgprs(arg).and_then(|reg| self.origin(reg, 0).reg());
                if !self.is_moved(param) && origin.is_some_and(|reg| self.is_moved(reg)) {
                    self.mark_moved(param);
                    changed = true;
                }
            }
        }
        changed
    }

    fn parameter(&self, from: Block, index: usize) -> Reg {
        self.program.blocks[self.program.blocks[from].logical_successors[0]].vector_params[index]
    }

    fn rewrite(&mut self, block: Block, old: &[Inst]) {
        self.block = block;
        let (start, range) = (self.program.insts.len() as u32, self.program.blocks[block].insts.clone());
        let body = body(old, &self.program.args, &self.program.blocks[block]);
        body.clone().for_each(|at| self.rewrite_inst(old[at as usize]));
        for index in 0..self.program.blocks[block].vector_args.len() {
            let file = if self.is_moved(self.parameter(block, index)) { File::Accumulator } else { File::Vector };
            let arg = self.program.blocks[block].vector_args[index];
            self.program.blocks[block].vector_args[index] = self.operand(arg, file);
        }
        self.program.insts.extend(&old[body.end as usize..range.end as usize]);
        let data = &mut self.program.blocks[block];
        data.insts = start..self.program.insts.len() as u32;
        let moved = data.vector_params.iter_mut().filter(|param| self.pieces[param.first_piece() as usize].is_moved);
        moved.for_each(|param| *param = in_agprs(*param));
    }

    fn rewrite_inst(&mut self, inst: Inst) {
        let result = self.program.defs(&inst).first().and_then(vgprs).filter(|&reg| self.is_moved(reg));
        for at in inst.uses() {
            let is_addend = result.is_some() && at + 1 == inst.uses().end;
            self.program.args[at] =
                self.operand(self.program.args[at], if is_addend { File::Accumulator } else { File::Vector });
        }
        if let Some(result) = result {
            self.program.args[inst.defs().start] = Arg::Reg(in_agprs(result));
        }
        self.program.insts.push(inst);
    }

    /// An operand in the file that its reader needs.
    fn operand(&mut self, arg: Arg, file: File) -> Arg {
        let Some(reg) = vgprs(&arg) else { return arg };
        let reg = match (self.is_moved(reg), file) {
            (true, File::Accumulator) => in_agprs(reg),
            (false, File::Vector) => reg,
            _ => {
                let parts: SmallVec<[Arg; 16]> = (0..reg.dwords()).map(|dword| self.dword(reg, dword, file)).collect();
                match parts[..] {
                    [Arg::Reg(only)] => only,
                    _ => self.push(Kind::Build, file, reg.dwords(), &parts),
                }
            }
        };
        if let Arg::Pinned(_, at) = arg { Arg::Pinned(reg, at) } else { Arg::Reg(reg) }
    }

    fn dword(&mut self, reg: Reg, dword: u32, file: File) -> Arg {
        let origin = self.origin(reg, dword);
        let Some(source) = origin.reg() else { return origin };
        let (op, operand) = match (self.is_moved(source), file) {
            (true, File::Accumulator) => return Arg::Reg(in_agprs(source)),
            (true, _) => (Op::VAccvgprReadB32, in_agprs(source)),
            (false, _) => (Op::VAccvgprWriteB32, source),
        };
        let piece = source.first_piece() as usize;
        let copy = match self.pieces[piece].copy {
            Some((block, copy)) if block == self.block => copy,
            _ => self.push(Kind::Real(op), file, 1, &[Arg::Reg(operand)]),
        };
        self.pieces[piece].copy = Some((self.block, copy));
        Arg::Reg(copy)
    }

    fn push(&mut self, kind: Kind, file: File, dwords: u32, uses: &[Arg]) -> Reg {
        let (result, first_arg) = (self.program.new_reg(file, dwords), self.program.args.len() as u32);
        self.program.args.push(Arg::Reg(result));
        self.program.args.extend(uses);
        let (use_count, form, mods) = (uses.len() as u16, Form::Native, Modifiers::default());
        self.program.insts.push(Inst {
            kind,
            flags: 0,
            def_count: 1,
            use_count,
            first_arg,
            form,
            mods,
            origin: None.into(),
        });
        result
    }
}
