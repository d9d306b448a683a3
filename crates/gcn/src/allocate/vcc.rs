//! Gives VCC to lane masks that live within one block, since the short encodings can name no other mask.
//!
//! Walking a block backwards meets the masks by latest start, and taking each that fits is the greedy choice that
//! serves the most. Where the program names VCC itself, it is left alone.

use crate::mir::{Arg, File, Inst, Kind, Program, Reg};
use std::ops::{Range, RangeInclusive};
use wavecc_isa::{Feature, Implicit, Op, Operand, Special, Target, Type, Unit};

const UNUSED: u32 = u32::MAX;

/// Kept at the first piece of each scalar register.
#[derive(Clone, Copy)]
struct Mask {
    last_use: u32,
    /// It is read in another block, in part, or by something that cannot read VCC.
    is_barred: bool,
    /// A use would be shorter with VCC.
    gains: bool,
}

#[derive(Default)]
pub(super) struct Masks {
    masks: Vec<Mask>,
    /// The chosen masks, each with its home and the instructions from its definition to its last use.
    homes: Vec<(Reg, Special, RangeInclusive<u32>)>,
    pub uses_vcc: bool,
}

fn is_vcc(arg: &Arg) -> bool {
    matches!(arg, Arg::Final(Operand::Special(Special::Vcc | Special::VccLo | Special::VccHi)))
}

#[inline]
fn scalar(arg: &Arg) -> Option<Reg> {
    arg.reg().filter(|reg| reg.file() == File::Scalar)
}

/// The operation of an instruction that can take VCC for any scalar operand of a mask's width.
fn arithmetic(inst: &Inst) -> Option<Op> {
    let Kind::Real(op) = inst.kind else { return None };
    (op.info().unit == Unit::Salu || op.info().unit == Unit::Valu).then_some(op)
}

/// Whether the instruction has a short form if its masks are in VCC.
fn could_be_short(op: Op, inst: &Inst, uses: &[Arg], target: &Target) -> bool {
    let is_vgpr = |index: usize| matches!(uses.get(index), Some(Arg::Reg(reg)) if reg.file() == File::Vector);
    target.has_short_form(op)
        && !super::shorten::needs_long_form(&inst.mods)
        && (is_vgpr(1) || is_vgpr(0) && op.info().swapped.is_some())
}

impl Masks {
    /// Replaces the chosen masks with VCC in the program, and unused carries with null where that is no longer.
    pub fn assign(&mut self, program: &mut Program, target: &Target) {
        self.masks.clear();
        self.masks.resize(program.piece_count as usize, Mask { last_use: UNUSED, is_barred: false, gains: false });
        self.uses_vcc = false;
        for block in program.blocks.values() {
            let arguments = block.scalar_args.iter().chain(&block.vector_args);
            arguments.filter_map(scalar).for_each(|reg| self.bar(reg));
        }
        for block in program.blocks.values().rev() {
            self.choose(program, block.insts.clone(), target);
        }
        for (mask, home, lifetime) in self.homes.drain(..) {
            for inst in &program.insts[*lifetime.start() as usize..=*lifetime.end() as usize] {
                for arg in &mut program.args[inst.defs().start..inst.uses().end] {
                    if arg.reg() == Some(mask) {
                        *arg = Arg::Final(Operand::Special(home));
                    }
                }
            }
        }
    }

    fn bar(&mut self, reg: Reg) {
        self.masks[reg.pieces().start].is_barred = true;
    }

    fn choose(&mut self, program: &Program, insts: Range<u32>, target: &Target) {
        let dwords = target.wave_size() / 32;
        let vcc = if dwords == 1 { Special::VccLo } else { Special::Vcc };
        // VCC is free up to this instruction, which may still read it; `None` while the program holds a value in it.
        let mut free_until = insts.clone().next_back();
        for at in insts.rev() {
            let inst = &program.insts[at as usize];
            let ((defs, uses), op) = (program.operands(inst), arithmetic(inst));
            let is_short = || op.is_some_and(|op| could_be_short(op, inst, uses, target));
            if inst.kind == Kind::Call
                || defs.iter().any(is_vcc)
                || op.is_some_and(|op| op.info().writes.contains(Implicit::VCC))
            {
                (free_until, self.uses_vcc) = (Some(at), true);
            } else if let (Some(op), Some(&Arg::Reg(reg))) = (op, defs.last())
                && reg.file() == File::Scalar
                && reg.dwords() == dwords
            {
                let (mask, last) = (self.masks[reg.pieces().start], self.masks[reg.pieces().end - 1]);
                let is_whole = !mask.is_barred && !last.is_barred && !inst.has(Inst::TIED);
                let fits = free_until.is_some_and(|end| mask.last_use == UNUSED || mask.last_use <= end);
                let is_lane_mask = op.info().dst.last().is_some_and(|dst| dst.ty == Type::Mask);
                let is_unused_carry = is_whole && mask.last_use == UNUSED && defs.len() == 2;
                if is_whole && fits && (mask.gains || is_lane_mask && is_short()) {
                    self.homes.push((reg, vcc, at..=if mask.last_use == UNUSED { at } else { mask.last_use }));
                    (free_until, self.uses_vcc) = (Some(at), true);
                } else if is_unused_carry && target.has(Feature::NullRegister) {
                    self.homes.push((reg, Special::Null, at..=at));
                }
            }
            if op.is_some_and(|op| op.info().reads.contains(Implicit::VCC)) {
                (free_until, self.uses_vcc) = (None, true);
            }
            for (index, arg) in uses.iter().enumerate() {
                if is_vcc(arg) {
                    (free_until, self.uses_vcc) = (None, true);
                }
                let Some(reg) = scalar(arg) else { continue };
                let mask = &mut self.masks[reg.pieces().start];
                mask.is_barred |= op.is_none() || reg.dwords() != dwords || inst.has(Inst::TIED);
                mask.last_use = if mask.last_use == UNUSED { at } else { mask.last_use };
                mask.gains |= index == 2 && is_short();
            }
        }
    }
}
