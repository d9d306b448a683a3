//! Puts constants and scalars in the registers that an instruction needs, sharing the copies and keeping them out
//! of loops.

use super::Selector;
use super::emit::{Source, Src};
use crate::mir::{Arg, Block, File, Inst, Kind, Program, Reg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecc_isa::Op;
use wavecc_middle::flow::Position;

/// A copy older than this many instructions is made again, which keeps a long block from holding many.
const LIFETIME: u32 = 96;
/// How many SGPRs and VGPRs a loop may spend on copies that are made before it.
const HOISTED_DWORDS: [u32; 2] = [24, 8];
/// How many pointers with a constant added a block keeps for its later accesses.
const SHARED_BASES: usize = 16;

type Base = (wavecc_ir::Value, i64, File);

#[derive(Clone, Copy)]
enum Scope {
    /// The rest of the block, from this instruction.
    Block(u32),
    /// Every block up to this one.
    Loop(Position),
}

struct Loop {
    preheader: Block,
    latch: Position,
    /// Pieces below this number are defined before the loop.
    first_piece: u32,
    room: [u32; 2],
}

#[derive(Default)]
pub struct Copies {
    made: FxHashMap<(Source, File, u8), (Reg, Scope)>,
    addresses: SmallVec<[(u32, Reg); 4]>,
    /// The one used last comes last.
    bases: Vec<(Base, Reg)>,
    block_start: u32,
    loops: Vec<Loop>,
    hoisted: Vec<(Block, Inst)>,
}

impl Copies {
    pub fn reset(&mut self) {
        self.made.clear();
        self.loops.clear();
        self.hoisted.clear();
    }

    /// Making a copy again is cheaper than keeping it over a call.
    pub fn forget(&mut self) {
        self.made.clear();
        self.addresses.clear();
        self.bases.clear();
    }

    pub fn recent_base(&mut self, base: Base) -> Option<Reg> {
        let index = self.bases.iter().rposition(|&(known, _)| known == base)?;
        self.bases[index..].rotate_left(1);
        self.bases.last().map(|&(_, reg)| reg)
    }

    pub fn add_base(&mut self, base: Base, reg: Reg) {
        if self.bases.len() == SHARED_BASES {
            self.bases.remove(0);
        }
        self.bases.push((base, reg));
    }

    pub fn open_block(&mut self, position: Position, first_inst: u32) {
        self.addresses.clear();
        self.bases.clear();
        self.block_start = first_inst;
        while self.loops.pop_if(|innermost| innermost.latch < position).is_some() {}
    }

    pub fn open_loop(&mut self, preheader: Block, latch: Position, first_piece: u32) {
        self.loops.push(Loop { preheader, latch, first_piece, room: HOISTED_DWORDS });
    }

    /// Appends each hoisted copy to its block, shifting the later blocks up from the last.
    pub fn place_hoisted(&mut self, program: &mut Program) {
        self.hoisted.sort_by_key(|&(block, _)| block);
        program.insts.extend(self.hoisted.iter().map(|&(_, inst)| inst));
        for (block, data) in program.blocks.iter_mut().rev() {
            let (start, end) = (data.insts.start as usize, data.insts.end as usize);
            data.insts.end += self.hoisted.len() as u32;
            while let Some((_, inst)) = self.hoisted.pop_if(|(home, _)| *home == block) {
                program.insts[end + self.hoisted.len()] = inst;
            }
            if self.hoisted.is_empty() {
                return;
            }
            data.insts.start += self.hoisted.len() as u32;
            program.insts.copy_within(start..end, data.insts.start as usize);
        }
    }
}

impl Selector<'_> {
    /// An operand in a register of one file. Only a uniform value may go from a VGPR to an SGPR.
    #[inline]
    pub(super) fn in_file(&mut self, src: Src, file: File, dwords: u32) -> Reg {
        match src.value {
            Source::Reg(reg) if reg.file() == file => reg,
            source => self.copy(source, file, dwords),
        }
    }

    fn copy(&mut self, source: Source, file: File, dwords: u32) -> Reg {
        let now = self.program.insts.len() as u32;
        let key = (source, file, dwords as u8);
        match self.copies.made.get(&key) {
            Some(&(reg, Scope::Block(made))) if made >= self.copies.block_start && now - made < LIFETIME => return reg,
            Some(&(reg, Scope::Loop(latch))) if self.position <= latch => return reg,
            _ => {}
        }
        let reg = match source {
            Source::Reg(reg) if file == File::Scalar => self.first_lane(reg),
            Source::Reg(reg) => self.build(file, dwords, &[Arg::Reg(reg)]),
            Source::Const(bits) => {
                let halves = [Arg::Const(bits as u32), Arg::Const((bits >> 32) as u32)];
                self.build(file, dwords, &halves[..dwords as usize])
            }
            // These change, so a copy is never shared.
            Source::Final(_) => {
                let copy = self.salu(if dwords == 1 { Op::SMovB32 } else { Op::SMovB64 }, &[source.into()]);
                return self.in_file(copy, file, dwords);
            }
        };
        let scope = self.hoist_last(source, reg).unwrap_or(Scope::Block(now));
        self.copies.made.insert(key, (reg, scope));
        reg
    }

    /// Moves the copy just made in front of the innermost loop, if its source is there and the loop has room.
    fn hoist_last(&mut self, source: Source, copy: Reg) -> Option<Scope> {
        let innermost = self.copies.loops.last_mut()?;
        if matches!(source, Source::Reg(reg) if reg.file() == File::Vector || reg.first_piece() >= innermost.first_piece)
        {
            return None;
        }
        let room = &mut innermost.room[copy.file() as usize];
        *room = room.checked_sub(copy.dwords())?;
        self.copies.hoisted.push((innermost.preheader, Inst { flags: 0, ..self.program.insts.pop()? }));
        Some(Scope::Loop(innermost.latch))
    }

    fn first_lane(&mut self, reg: Reg) -> Reg {
        let mut parts: SmallVec<[Arg; 2]> = SmallVec::new();
        for index in 0..reg.dwords() {
            let part = self.with_result(Op::VReadfirstlaneB32, File::Scalar, &[Arg::Reg(reg.slice(index, 1))]);
            if reg.dwords() == 1 {
                return part;
            }
            parts.push(Arg::Reg(part));
        }
        self.build(File::Scalar, reg.dwords(), &parts)
    }

    pub(super) fn vgpr(&mut self, src: Src) -> Arg {
        Arg::Reg(self.in_file(src, File::Vector, 1))
    }

    pub(super) fn sgpr(&mut self, src: Src) -> Arg {
        Arg::Reg(self.in_file(src, File::Scalar, 1))
    }

    /// The address of `Program::symbols[symbol]`.
    pub(super) fn address_of(&mut self, symbol: u32) -> Reg {
        if let Some(&(_, reg)) = self.copies.addresses.iter().rev().take(8).find(|&&(known, _)| known == symbol) {
            return reg;
        }
        let address = self.new_reg(File::Scalar, 2);
        self.copies.addresses.push((symbol, address));
        self.push(Kind::Address(symbol), &[Arg::Reg(address)], &[]);
        address
    }
}
