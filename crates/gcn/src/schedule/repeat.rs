//! Rematerialisation: where values that pass through a block would spill, cheap ones are made again where they are read.
//!
//! A cheap value takes a few instructions from one VGPR and constants, as do the fields of a word and the offsets from
//! an index. Keeping that one register instead pays if it is live anyway, or stands in for several.

use super::facts::is_arithmetic;
use super::pressure::Pressure;
use crate::mir::{Arg, File, Inst, Kind, Program, Reg};
use rustc_hash::FxHashMap;
use wavecc_isa::{Form, Trait, Unit};

/// The most instructions that one value may take to make again.
const MAX_STEPS: usize = 3;

#[derive(Default)]
pub(super) struct Buffers {
    /// The register to keep, the reader that comes last, and the piece to drop.
    candidates: Vec<(u32, u32, u32)>,
    /// For each piece that is made again in every block but its own, the register that is kept instead.
    kept: Vec<Option<u32>>,
    /// The copies in the current block.
    copies: FxHashMap<Reg, Reg>,
    old: Vec<Inst>,
}

/// The only VGPR that a cheap instruction reads, or none if it sets a constant.
fn cheap_source(inst: &Inst, args: &[Arg]) -> Option<Option<Reg>> {
    let is_vgpr = |arg: &Arg| matches!(arg, Arg::Reg(reg) if reg.file() == File::Vector && reg.dwords() == 1);
    let (uses, has_one_result) = (&args[inst.uses()], matches!(&args[inst.defs()], [only] if is_vgpr(only)));
    let is_cheap = match inst.kind {
        Kind::Build => matches!(uses, [Arg::Const(_)]),
        Kind::Real(op) => {
            let info = op.info();
            let is_plain = matches!(inst.form, Form::Native | Form::Sdwa) && !info.has(Trait::CrossLane);
            // A float instruction depends on the mode, which may be another elsewhere.
            info.unit == Unit::Valu && is_plain && !info.src.iter().any(|src| src.ty.is_float())
        }
        _ => false,
    };
    let is_constant = |arg: &Arg| match arg {
        Arg::Final(operand) => operand.constant_bits(wavecc_isa::Type::B32).is_some(),
        other => matches!(other, Arg::Const(_)),
    };
    let mut variables = uses.iter().filter(|arg| !is_constant(arg));
    let source = variables.next();
    let has_one_source = source.is_none_or(is_vgpr) && variables.next().is_none();
    (has_one_result && is_cheap && has_one_source && is_arithmetic(inst, args)).then(|| source.and_then(Arg::reg))
}

impl Buffers {
    /// Takes about `excess` registers off the pressure at instruction `peak`, and says whether it found any.
    pub fn run(&mut self, program: &mut Program, pressure: &Pressure, peak: u32, excess: u32) -> bool {
        let block = program.blocks.values().find(|block| block.insts.contains(&peak));
        self.find_candidates(program, pressure, block.map_or(0, |block| block.insts.start), peak);
        self.kept.clear();
        self.kept.resize(program.piece_count as usize, None);
        let mut groups: Vec<_> = self.candidates.chunk_by(|a, b| a.0 == b.0).collect();
        // What is read last is the likeliest not to be read in the crowded loop at all.
        groups.sort_by_key(|group| std::cmp::Reverse(group[0].1));
        let mut saved = 0;
        for group in groups {
            let is_kept_anyway = pressure.intervals.get(group[0].0 as usize).is_none_or(|kept| kept.end > peak);
            let gain = group.len() as u32 - u32::from(!is_kept_anyway);
            if gain > 0 && saved < excess {
                saved += gain;
                group.iter().for_each(|&(kept, _, piece)| self.kept[piece as usize] = Some(kept));
            }
        }
        if saved > 0 {
            self.rewrite(program, pressure);
        }
        saved > 0
    }

    fn find_candidates(&mut self, program: &Program, pressure: &Pressure, block_start: u32, peak: u32) {
        self.candidates.clear();
        for (piece, interval) in (0..).zip(&pressure.intervals) {
            if interval.start < block_start
                && interval.end > peak
                && let Some(kept) = root(program, pressure, piece)
            {
                self.candidates.push((kept.map_or(u32::MAX, Reg::first_piece), interval.end, piece));
            }
        }
        self.candidates.sort_unstable();
    }

    fn rewrite(&mut self, program: &mut Program, pressure: &Pressure) {
        std::mem::swap(&mut self.old, &mut program.insts);
        program.insts.clear();
        for block in program.blocks.keys() {
            let (old, start) = (program.blocks[block].insts.clone(), program.insts.len() as u32);
            self.copies.clear();
            for at in old.clone() {
                let inst = self.old[at as usize];
                for operand in inst.uses().filter(|_| !inst.has(Inst::OPENS_BLOCK | Inst::CLOSES_BLOCK)) {
                    if let Arg::Reg(reg) = program.args[operand]
                        && let Some(kept) = self.kept[reg.first_piece() as usize]
                        && pressure.intervals[reg.first_piece() as usize].start < old.start
                    {
                        program.args[operand] = Arg::Reg(self.make_again(program, pressure, reg, kept));
                    }
                }
                program.insts.push(inst);
            }
            program.blocks[block].insts = start..program.insts.len() as u32;
        }
    }

    fn make_again(&mut self, program: &mut Program, pressure: &Pressure, reg: Reg, kept: u32) -> Reg {
        if let Some(&copy) = self.copies.get(&reg) {
            return copy;
        }
        let inst = self.old[pressure.intervals[reg.first_piece() as usize].start as usize];
        let mut uses: smallvec::SmallVec<[Arg; 3]> = program.uses(&inst).into();
        for arg in &mut uses {
            // A source that an earlier rewrite has replaced is new, and so has no interval.
            if let Arg::Reg(source) = *arg
                && source.pieces().start < pressure.intervals.len()
                && source.first_piece() != kept
            {
                *arg = Arg::Reg(self.make_again(program, pressure, source, kept));
            }
        }
        let (copy, first_arg) = (program.new_reg(File::Vector, 1), program.args.len() as u32);
        program.args.extend(std::iter::once(Arg::Reg(copy)).chain(uses));
        program.insts.push(Inst { first_arg, ..inst });
        self.copies.insert(reg, copy);
        copy
    }
}

/// The register from which a piece can be made again, if it can. A constant needs none.
fn root(program: &Program, pressure: &Pressure, piece: u32) -> Option<Option<Reg>> {
    let source_of = |piece: u32| {
        let interval = Some(&pressure.intervals[piece as usize]).filter(|it| !it.is_param && it.end > it.start)?;
        cheap_source(&program.insts[interval.start as usize], &program.args)
    };
    let further = |kept: &Option<Reg>| source_of(kept.as_ref()?.first_piece());
    std::iter::successors(source_of(piece), further).take(MAX_STEPS).last()
}
