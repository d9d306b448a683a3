//! Describes the program to the allocators: SGPRs on the linear graph, and VGPRs and AGPRs on the logical one.
//!
//! Each file sees only the instructions that touch it. Its operands come in the order of the program's arguments,
//! which is how [`super::emit`] finds them again.

use super::FileState;
use super::budget::{caller_saved_sgprs, caller_saved_vgprs};
use crate::mir::{Arg, Block, BlockData, Exit, File, Inst, Kind, Program, Reg};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::ops::Range;
use wavecc_isa::{Operand, Target, Trait, Unit};
use wavecc_regalloc::{Function, RegSet, Role, Value};

/// A dword that is copied into a file from outside it.
#[derive(Clone, Copy)]
pub(super) enum External {
    /// An operand of the scalar function.
    Scalar(usize),
    Final(Operand),
}

/// The position of an instruction that stands for the start or the end of a block.
const BOUNDARY: u32 = u32::MAX;

struct Describer<'a> {
    program: &'a Program,
    target: &'a Target,
    /// By [`File`].
    files: &'a mut [FileState; 3],
    /// The files with a value per lane that the program uses.
    per_lane: &'static [File],
    externals: &'a mut Vec<External>,
    block_end: u32,
    /// The current run of loads.
    run_length: u32,
    addresses: SmallVec<[Reg; 8]>,
}

pub(super) fn run(
    program: &Program,
    target: &Target,
    files: &mut [FileState; 3],
    per_lane: &'static [File],
    externals: &mut Vec<External>,
) {
    for file in files.iter_mut() {
        file.function.clear(program.piece_count);
        file.positions.clear();
    }
    externals.clear();
    // Logical blocks are numbered without the others.
    let mut count = 0;
    let number = |data: &BlockData| (count, count += u32::from(data.is_logical)).0;
    let logical_numbers: SmallVec<[u32; 64]> = program.blocks.values().map(number).collect();
    let mut describer = Describer {
        program,
        target,
        files,
        per_lane,
        externals,
        block_end: 0,
        run_length: 0,
        addresses: SmallVec::new(),
    };
    for data in program.blocks.values() {
        describer.block(data, &logical_numbers);
    }
    files.iter_mut().for_each(|file| file.function.finish());
}

/// The instructions of a block but for those that close it. The moves of its logical edge follow these.
pub(super) fn body(insts: &[Inst], args: &[Arg], data: &BlockData) -> Range<u32> {
    let insts = &insts[data.insts.start as usize..data.insts.end as usize];
    let is_scalar = |inst: &Inst| {
        args[inst.defs().start..inst.uses().end].iter().filter_map(file_of).all(|file| file == File::Scalar)
    };
    let closing = insts.iter().rev().take_while(|inst| inst.has(Inst::CLOSES_BLOCK) && is_scalar(inst)).count();
    data.insts.start..data.insts.end - closing as u32
}

/// By [`File`], the registers that an instruction overwrites besides its definitions.
fn clobbers(inst: &Inst) -> Option<[RegSet; 3]> {
    (inst.kind == Kind::Call).then(|| [caller_saved_sgprs(), caller_saved_vgprs(), RegSet::below(RegSet::CAPACITY)])
}

fn register(arg: &Arg) -> Option<(Reg, Option<u8>)> {
    match *arg {
        Arg::Reg(reg) => Some((reg, None)),
        Arg::Pinned(reg, index) => Some((reg, Some(index as u8))),
        _ => None,
    }
}

fn file_of(arg: &Arg) -> Option<File> {
    register(arg).map(|(reg, _)| reg.file())
}

impl FileState {
    #[inline(always)]
    fn end_inst(&mut self, role: Role, position: u32) {
        self.function.end_inst(role);
        self.positions.push(position);
    }

    fn start_block(&mut self, file: File, params: &[Reg]) {
        params.iter().filter(|param| param.file() == file).for_each(|&param| self.function.push_def(param, None));
        self.end_inst(Role::Params, BOUNDARY);
    }
}

impl Describer<'_> {
    fn function(&mut self, file: File) -> &mut Function {
        &mut self.files[file as usize].function
    }

    fn scalar(&mut self) -> &mut FileState {
        &mut self.files[File::Scalar as usize]
    }

    fn block(&mut self, data: &BlockData, logical_numbers: &[u32]) {
        let program = self.program;
        self.block_end = data.insts.end;
        self.scalar().start_block(File::Scalar, &data.scalar_params);
        let body = body(&program.insts, &program.args, data);
        if data.is_logical {
            self.per_lane.iter().for_each(|&file| self.files[file as usize].start_block(file, &data.vector_params));
        }
        self.insts(body.clone());
        if data.is_logical {
            let params = data.logical_successors.first().map_or(&[][..], |&next| &program.blocks[next].vector_params);
            params
                .iter()
                .zip(&data.vector_args)
                .for_each(|(&param, arg)| self.sources(param, std::slice::from_ref(arg)));
            // Always there, so that `emit` need not ask whether any argument is scalar.
            self.scalar().end_inst(Role::Plain, BOUNDARY);
            for &file in self.per_lane {
                self.files[file as usize].end_inst(Role::Edge, BOUNDARY);
                let successors = data.logical_successors.iter().map(|next| logical_numbers[next.index()]);
                self.function(file).end_block(data.loop_depth, successors);
            }
        }
        self.insts(body.end..data.insts.end);
        let successors: &[Block] = match data.exit {
            Exit::Jump(next) => {
                let params = &program.blocks[next].scalar_params;
                params
                    .iter()
                    .zip(&data.scalar_args)
                    .for_each(|(&param, arg)| self.sources(param, std::slice::from_ref(arg)));
                &[next]
            }
            Exit::Branch { taken, otherwise, .. } => &[taken, otherwise],
            Exit::End => &[],
        };
        self.scalar().end_inst(Role::Edge, BOUNDARY);
        self.scalar().function.end_block(data.loop_depth, successors.iter().map(|next| next.index() as u32));
    }

    #[inline(never)]
    fn insts(&mut self, range: Range<u32>) {
        for (at, inst) in range.clone().zip(&self.program.insts[range.start as usize..range.end as usize]) {
            self.inst(at, inst);
        }
    }

    #[inline]
    fn inst(&mut self, at: u32, inst: &Inst) {
        let (defs, uses) = self.program.operands(inst);
        if inst.kind == Kind::Build {
            return self.build(at, defs, uses);
        }
        // A bit for each file.
        let (mut written, mut read) = (0u32, 0u32);
        for arg in defs {
            let Some((reg, pin)) = register(arg) else { continue };
            self.function(reg.file()).push_def(reg, pin);
            written |= 1 << reg.file() as u32;
        }
        for arg in uses {
            let Some((reg, pin)) = register(arg) else { continue };
            self.function(reg.file()).push_use(Value::Reg(reg), pin);
            read |= 1 << reg.file() as u32;
        }
        if let Some(clobbers) = clobbers(inst) {
            for &file in [File::Scalar].iter().chain(self.per_lane) {
                self.function(file).set_clobbers(clobbers[file as usize]);
                written |= 1 << file as u32;
            }
        }
        let replayed = self.extend_replayed_run(at, inst);
        read |= replayed.map_or(0, |file| 1 << file as u32);
        self.end_inst(File::Scalar, at, inst, [written, read], replayed);
        self.end_inst(File::Vector, at, inst, [written, read], replayed);
        self.end_inst(File::Accumulator, at, inst, [written, read], replayed);
    }

    /// Ends the instruction in `file`, if that is among those that it writes or reads.
    #[inline(always)]
    fn end_inst(&mut self, file: File, at: u32, inst: &Inst, [written, read]: [u32; 2], replayed: Option<File>) {
        let bit = 1 << file as u32;
        if (written | read) & bit != 0 {
            let role = match written & read & bit != 0 {
                true if replayed == Some(file) => Role::EarlyClobber,
                true => self.role(inst, file),
                false => Role::Plain,
            };
            self.files[file as usize].end_inst(role, at);
        }
    }

    /// The file that a plain load writes, if a page fault could replay it.
    #[inline]
    fn replayable(&self, inst: &Inst) -> Option<File> {
        let Kind::Real(op) = inst.kind else { return None };
        let info = op.info();
        let replays =
            info.has(Trait::Load) && (info.unit == Unit::Smem || info.unit.is_vmem()) && !inst.has(Inst::TIED);
        replays.then(|| self.program.defs(inst).first().and_then(file_of))?
    }

    /// Neighbouring loads replay together, so none may overwrite an address of any: the last one reads them all.
    /// Otherwise they would have to be kept apart by `s_nop`. Returns the file if the instruction ends such a run.
    #[inline]
    fn extend_replayed_run(&mut self, at: u32, inst: &Inst) -> Option<File> {
        const MAX_HELD: u32 = 8;
        let file = self.target.xnack().may_be_on().then(|| self.replayable(inst))??;
        let uses = self.program.uses(inst).iter().filter_map(register);
        for (reg, _) in uses.filter(|(reg, _)| reg.file() == file) {
            if !self.addresses.contains(&reg) {
                self.addresses.push(reg);
            }
        }
        self.run_length += 1;
        let held: u32 = self.addresses.iter().map(|reg| reg.dwords()).sum();
        if at + 1 < self.block_end
            && self.replayable(&self.program.insts[at as usize + 1]) == Some(file)
            && held < MAX_HELD
        {
            return None;
        }
        // A scalar load of several dwords may also be replayed in part.
        let is_run = std::mem::take(&mut self.run_length) > 1 || file == File::Scalar;
        for reg in std::mem::take(&mut self.addresses) {
            self.function(file).push_use(Value::Reg(reg), None);
        }
        is_run.then_some(file)
    }

    /// The role in a file that the instruction both reads and writes.
    #[inline(always)]
    fn role(&self, inst: &Inst, file: File) -> Role {
        if let Kind::Assembly(index) = inst.kind {
            return self.program.templates[index as usize].roles[file as usize];
        }
        let ends_in_file = || {
            let (defs, uses) = self.program.operands(inst);
            defs.first().and_then(file_of) == Some(file) && uses.last().and_then(file_of) == Some(file)
        };
        let Kind::Real(op) = inst.kind else { return Role::Plain };
        match (inst.has(Inst::TIED) && ends_in_file(), inst.has(Inst::EARLY_CLOBBER)) {
            (true, true) => Role::TiedEarlyClobber,
            (true, false) => Role::Tied,
            (false, true) => Role::EarlyClobber,
            _ if super::shorten::is_multiply_add(op) && ends_in_file() => Role::Accumulates,
            _ => Role::Plain,
        }
    }

    fn build(&mut self, at: u32, defs: &[Arg], uses: &[Arg]) {
        let (tuple, pin) = register(&defs[0]).expect("a build defines a register");
        let scalar_operands = self.scalar().function.operand_count();
        self.function(tuple.file()).push_def(tuple, pin);
        self.sources(tuple, uses);
        if tuple.file() == File::Scalar {
            return self.scalar().end_inst(Role::Build, at);
        }
        if self.scalar().function.operand_count() > scalar_operands {
            self.scalar().end_inst(Role::Plain, at);
        }
        self.files[tuple.file() as usize].end_inst(Role::Build, at);
    }

    /// Lists the dwords that are copied to `tuple`. The last argument fills what the others leave.
    fn sources(&mut self, tuple: Reg, args: &[Arg]) {
        let (file, mut left) = (tuple.file(), tuple.dwords());
        for (index, arg) in args.iter().enumerate() {
            let reg = register(arg).map(|(reg, _)| reg);
            let dwords = reg.map_or(if index + 1 == args.len() { left } else { 1 }, Reg::dwords);
            left -= dwords;
            if let Some(reg) = reg.filter(|reg| reg.file() == file) {
                self.function(file).push_use(Value::Reg(reg), None);
                continue;
            }
            for dword in 0..dwords {
                let value = match *arg {
                    Arg::Const(bits) => Value::Const(if dword == 0 { bits } else { (bits as i32 >> 31) as u32 }),
                    Arg::Undef => Value::Undef,
                    Arg::Final(operand) => self.external(External::Final(super::moves::dword_of(operand, dword))),
                    Arg::Reg(reg) | Arg::Pinned(reg, _) => {
                        assert!(reg.file() == File::Scalar, "{tuple:?} cannot be a copy of {reg:?}");
                        self.scalar().function.push_use(Value::Reg(reg.slice(dword, 1)), None);
                        let operand = self.scalar().function.operand_count() - 1;
                        self.external(External::Scalar(operand))
                    }
                };
                self.function(file).push_use(value, None);
            }
        }
    }

    fn external(&mut self, external: External) -> Value {
        self.externals.push(external);
        Value::External(self.externals.len() as u32 - 1)
    }
}
