//! Writes each block as real instructions: the allocators' moves, then the instruction with its registers.

use super::describe::{External, body};
use super::layout::Code;
use super::{FileState, frame, shorten};
use crate::mir::{self, Arg, File, Frame, Kind, Program};
use crate::stream::{Item, Wait};
use std::ops::Range;
use wavecc_isa::{Form, Format, Inst, Op, Operand, Tag, Target, Trait};

pub(super) struct Emitter<'a> {
    pub program: &'a Program,
    pub target: &'a Target,
    /// By [`File`].
    pub files: &'a [FileState; 3],
    per_lane: &'static [File],
    pub externals: &'a [External],
    pub frame: &'a frame::Layout,
    pub code: &'a mut Code,
    /// The next instruction of each file's function.
    next_inst: [usize; 3],
    operands: Operands<'a>,
    /// One more than the position of the program's instruction that is being written.
    tag: Tag,
}

/// By [`File`], the registers of the current instruction's operands that have not been taken yet.
struct Operands<'a>([&'a [u8]; 3]);

impl Operands<'_> {
    #[inline(always)]
    fn take(&mut self, arg: &Arg) -> Operand {
        match *arg {
            Arg::Reg(reg) | Arg::Pinned(reg, _) => {
                let index = self.0[reg.file() as usize].split_off_first().expect("each operand has a register");
                register(reg.file(), (*index).into(), reg.dwords())
            }
            Arg::Final(operand) => operand,
            Arg::Const(_) | Arg::Undef => unreachable!("only a build or an edge takes {arg:?}"),
        }
    }

    #[inline(always)]
    fn fill<const N: usize>(&mut self, operands: &mut [Operand; N], args: &[Arg]) {
        for (index, operand) in operands.iter_mut().enumerate() {
            let Some(arg) = args.get(index) else { return };
            *operand = self.take(arg);
        }
    }
}

pub(super) fn register(file: File, index: u32, dwords: u32) -> Operand {
    let (index, dwords) = (index as u8, dwords as u8);
    match file {
        File::Scalar => Operand::Sgpr { index, dwords },
        File::Vector => Operand::Vgpr { index, dwords },
        File::Accumulator => Operand::Agpr { index, dwords },
    }
}

pub(super) fn instruction(op: Op, dst: Operand, src: &[Operand]) -> Inst {
    Inst::new(op, &[dst], src)
}

impl<'a> Emitter<'a> {
    pub fn new(
        program: &'a Program,
        target: &'a Target,
        files: &'a [FileState; 3],
        per_lane: &'static [File],
        externals: &'a [External],
        frame: &'a frame::Layout,
        code: &'a mut Code,
    ) -> Emitter<'a> {
        Emitter {
            program,
            target,
            files,
            per_lane,
            externals,
            frame,
            code,
            next_inst: [0; 3],
            operands: Operands([&[]; 3]),
            tag: Tag(0),
        }
    }

    pub fn push(&mut self, op: Op, dst: Operand, src: &[Operand]) {
        self.code.items.push(Item::Inst(Inst { tag: self.tag, ..instruction(op, dst, src) }));
    }

    pub fn run(&mut self) {
        self.code.clear();
        self.prologue();
        for data in self.program.blocks.values() {
            let body = body(&self.program.insts, &self.program.args, data);
            self.advance(File::Scalar);
            if data.is_logical {
                self.per_lane.iter().for_each(|&file| self.advance(file));
            }
            self.insts(body.clone());
            if data.is_logical {
                self.advance(File::Scalar);
                self.per_lane.iter().for_each(|&file| self.advance(file));
            }
            self.insts(body.end..data.insts.end);
            self.advance(File::Scalar);
            self.code.end_block(data.exit);
        }
    }

    /// Writes the moves before the next instruction of a file's function.
    #[inline(always)]
    fn advance(&mut self, file: File) {
        let (state, inst) = (&self.files[file as usize], self.next_inst[file as usize]);
        self.next_inst[file as usize] += 1;
        self.operands.0[file as usize] = state.allocation.registers_from(state.function.first_operand(inst));
        let moves = state.allocation.moves_before(inst);
        if !moves.is_empty() {
            self.moves(file, moves);
        }
    }

    #[inline(never)]
    fn insts(&mut self, range: Range<u32>) {
        for (at, source) in range.clone().zip(&self.program.insts[range.start as usize..range.end as usize]) {
            self.inst(at, source);
        }
    }

    /// Advances a file whose next instruction stands for the program's instruction `at`.
    #[inline(always)]
    fn catch_up(&mut self, file: File, at: u32) {
        if self.files[file as usize].positions.get(self.next_inst[file as usize]) == Some(&at) {
            self.advance(file);
        }
    }

    #[inline]
    fn inst(&mut self, at: u32, source: &mir::Inst) {
        self.tag = Tag(at + 1);
        self.catch_up(File::Scalar, at);
        self.catch_up(File::Vector, at);
        self.catch_up(File::Accumulator, at);
        let (defs, uses) = self.program.operands(source);
        match source.kind {
            Kind::Real(op) => {
                // It is filled in where it will stay, since it is large.
                let (dst, src) = ([Operand::None; 2], [Operand::None; 4]);
                let blank = Inst { op, form: source.form, dst, src, mods: source.mods, tag: self.tag };
                self.code.items.push(Item::Inst(blank));
                let Some(Item::Inst(inst)) = self.code.items.last_mut() else { unreachable!("it was just pushed") };
                self.operands.fill(&mut inst.dst, defs);
                if uses.len() > 4 && op.info().format == Format::MfmaScale {
                    return scaled_product(inst, std::array::from_fn(|index| self.operands.take(&uses[index])));
                }
                let is_tied = source.has(mir::Inst::TIED);
                self.operands.fill(&mut inst.src, if is_tied { &uses[..op.info().src.len()] } else { uses });
                if is_tied {
                    spread_tied_register(inst);
                }
                if source.form == Form::Native {
                    shorten::choose_form(inst, self.target);
                }
                if source.has(mir::Inst::PRECEDES_STORES) {
                    self.code.items.push(Item::Wait(Wait::SCALAR_LOADS_AT_STORE));
                }
            }
            Kind::Build | Kind::Entry => {}
            Kind::Call => {
                defs.iter().for_each(|def| _ = self.operands.take(def));
                let (link, callee) =
                    (register(File::Scalar, Frame::RETURN_ADDRESS.into(), 2), self.operands.take(&uses[0]));
                self.push(Op::SSwappcB64, link, &[callee]);
            }
            Kind::Return if self.program.frame.is_kernel => self.push(Op::SEndpgm, Operand::None, &[]),
            Kind::Return => {
                let address = self.operands.take(&uses[0]);
                self.epilogue();
                self.push(Op::SSetpcB64, Operand::None, &[address]);
            }
            Kind::Address(symbol) => {
                let Operand::Sgpr { index, .. } = self.operands.take(&defs[0]) else {
                    unreachable!("an address is scalar")
                };
                self.code.items.push(Item::Address { sgpr: index, symbol });
            }
            Kind::Wait(kinds) => self.code.items.push(Item::Wait(kinds)),
            Kind::Assembly(index) => {
                let args: Vec<Operand> = defs.iter().chain(uses).map(|arg| self.operands.take(arg)).collect();
                let Code { items, label_count, fault, .. } = self.code;
                let first = items.len();
                let outcome = self.program.templates[index as usize].expand(self.target, &args, label_count, items);
                *fault = fault.take().or(outcome.err());
                for item in &mut items[first..] {
                    if let Item::Inst(inst) = item {
                        inst.tag = self.tag;
                    }
                }
            }
        }
    }
}

/// Its uses are the two factors, their scales and the addend.
fn scaled_product(inst: &mut Inst, [a, b, scales @ .., c]: [Operand; 5]) {
    for (factor, scale) in scales.into_iter().enumerate() {
        let Operand::Vgpr { index, .. } = scale else { unreachable!("a scale is in a VGPR") };
        inst.mods.set_scale(factor, index);
    }
    inst.src[..3].copy_from_slice(&[a, b, c]);
}

/// Some instructions name their tied register in their first source too.
fn spread_tied_register(inst: &mut Inst) {
    let (info, Operand::Vgpr { index, .. }) = (inst.op.info(), inst.dst[0]) else { return };
    if info.has(Trait::Swaps) {
        // Both operands are written, so they were allocated as a pair.
        [inst.dst[0], inst.src[0]] = [index, index + 1].map(|index| Operand::Vgpr { index, dwords: 1 });
    } else if info.has(Trait::Atomic) {
        // A buffer atomic returns the old value at the start of its data.
        (inst.src[0], inst.dst[0]) = (inst.dst[0], Operand::Vgpr { index, dwords: info.dst[0].dwords });
    }
}
