//! Lets an instruction read a byte or half of a register itself, instead of having it shifted and masked first.
//!
//! Stores have forms for the high half, 16-bit operands have `op_sel`, and GFX8 to GFX10 have SDWA. An extraction goes
//! only if all its readers can do without it, which is known once dead code is gone.

use crate::mir::{Arg, File, Inst, Kind, Program, Reg};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Form, Format, Modifier, Modifiers, Operand, Role, Target, Trait, Type, Unit};

/// SDWA takes a second dword, so a field with more such readers is shorter to extract once.
const MAX_SDWA_READERS: u8 = 2;
const WHOLE_DWORD: u32 = 6;

#[rustfmt::skip]
const HIGH_HALF_STORES: [(Op, Op); 10] = [
    (GlobalStoreB16,  GlobalStoreD16HiB16),  (GlobalStoreB8,  GlobalStoreD16HiB8),
    (FlatStoreB16,    FlatStoreD16HiB16),    (FlatStoreB8,    FlatStoreD16HiB8),
    (BufferStoreB16,  BufferStoreD16HiB16),  (BufferStoreB8,  BufferStoreD16HiB8),
    (ScratchStoreB16, ScratchStoreD16HiB16), (ScratchStoreB8, ScratchStoreD16HiB8),
    (DsStoreB16,      DsStoreB16D16Hi),      (DsStoreB8,      DsStoreB8D16Hi),
];

#[derive(Clone, Copy)]
struct Field {
    whole: Reg,
    offset: u32,
    width: u32,
    is_signed: bool,
    /// Where its block ends. Further off, the whole register might live longer than the field does.
    block_end: u32,
    sdwa_readers: u8,
    is_needed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// The instruction ignores the other bits anyway.
    Direct,
    Store(Op),
    HighHalf,
    Sdwa,
}

#[derive(Default)]
pub struct Fields {
    fields: Vec<Field>,
    /// For each piece, its place in `fields` counted from one, or zero.
    numbers: Vec<u32>,
    /// The instruction, its source, the field and how it would be read.
    readers: Vec<(u32, u8, u32, Reading)>,
}

impl Fields {
    /// Says whether it has left dead code.
    pub fn fold(&mut self, program: &mut Program, target: &Target) -> bool {
        self.fields.clear();
        self.readers.clear();
        for block in program.blocks.values() {
            for at in block.insts.clone() {
                let inst = &program.insts[at as usize];
                if !self.fields.is_empty() {
                    self.note_readers(program, at, target);
                }
                if let Some((result, field)) = extraction(program, inst, block.insts.end) {
                    if self.fields.is_empty() {
                        self.numbers.clear();
                        self.numbers.resize(program.piece_count as usize, 0);
                    }
                    // What it reads may be a field too, and must then stay.
                    self.keep(field.whole);
                    self.fields.push(field);
                    self.numbers[result.first_piece() as usize] = self.fields.len() as u32;
                }
            }
            if !self.fields.is_empty() {
                block.vector_args.iter().filter_map(Arg::reg).for_each(|reg| self.keep(reg));
            }
        }
        self.readers.retain(|&(.., field, _)| !self.fields[field as usize].is_needed);
        for &(at, index, field, reading) in &self.readers {
            let (inst, field) = (&mut program.insts[at as usize], &self.fields[field as usize]);
            program.args[inst.uses().start + usize::from(index)] = Arg::Reg(field.whole);
            apply(inst, index, field, reading);
        }
        !self.readers.is_empty()
    }

    fn keep(&mut self, reg: Reg) {
        if let Some(number) = self.numbers[reg.first_piece() as usize].checked_sub(1) {
            self.fields[number as usize].is_needed = true;
        }
    }

    #[inline]
    fn note_readers(&mut self, program: &Program, at: u32, target: &Target) {
        let inst = &program.insts[at as usize];
        let uses = program.uses(inst);
        for (index, arg) in uses.iter().enumerate() {
            let Some(number) = arg.reg().and_then(|reg| self.numbers[reg.first_piece() as usize].checked_sub(1)) else {
                continue;
            };
            let field = &mut self.fields[number as usize];
            if field.is_needed {
                continue;
            }
            let reading = reading(inst, uses, index, field, target).filter(|_| at < field.block_end);
            field.sdwa_readers += u8::from(reading == Some(Reading::Sdwa));
            field.is_needed = reading.is_none() || field.sdwa_readers > MAX_SDWA_READERS;
            self.readers.extend(reading.map(|reading| (at, index as u8, number, reading)));
        }
    }
}

/// The result of an instruction that only takes a byte or a half out of a VGPR.
#[inline]
fn extraction(program: &Program, inst: &Inst, block_end: u32) -> Option<(Reg, Field)> {
    let Kind::Real(op @ (VLshrrevB32 | VAshrrevI32 | VAndB32 | VBfeU32 | VBfeI32)) = inst.kind else { return None };
    let constant = |arg: Arg| match arg {
        Arg::Final(operand) => operand.constant_bits(Type::B32).map(|bits| bits as u32),
        _ => None,
    };
    let (whole, offset, width) = match (op, program.uses(inst)) {
        (VAndB32, &[Arg::Reg(whole), mask] | &[mask, Arg::Reg(whole)]) => {
            (whole, 0, constant(mask).filter(|mask| matches!(mask, 0xff | 0xffff))?.count_ones())
        }
        (VBfeU32 | VBfeI32, &[Arg::Reg(whole), offset, width]) => (whole, constant(offset)?, constant(width)?),
        (VLshrrevB32 | VAshrrevI32, &[amount, Arg::Reg(whole)]) => {
            (whole, constant(amount)?, 32u32.checked_sub(constant(amount)?)?)
        }
        _ => return None,
    };
    let is_plain = inst.form == Form::Native && inst.mods == Modifiers::default();
    let is_field = matches!(width, 8 | 16) && offset % width == 0 && offset < 32 && whole.file() == File::Vector;
    let is_signed = matches!(op, VAshrrevI32 | VBfeI32);
    let field = Field { whole, offset, width, is_signed, block_end, sdwa_readers: 0, is_needed: false };
    program.defs(inst)[0].reg().filter(|_| is_plain && is_field).map(|result| (result, field))
}

/// How an instruction could take a field as one of its sources.
fn reading(inst: &Inst, uses: &[Arg], index: usize, field: &Field, target: &Target) -> Option<Reading> {
    let Kind::Real(op) = inst.kind else { return None };
    let (info, source) = (op.info(), op.info().src.get(index)?);
    if inst.form != Form::Native || inst.has(Inst::TIED) || info.has(Trait::CrossLane) || info.has(Trait::Matrix) {
        return None;
    }
    if info.unit != Unit::Valu {
        let row = HIGH_HALF_STORES.iter().position(|&(plain, _)| plain == op).filter(|_| source.role == Role::Data)?;
        let (high, stored_bits) = (HIGH_HALF_STORES[row].1, if row % 2 == 0 { 16 } else { 8 });
        return match field.offset {
            _ if field.width < stored_bits => None,
            0 => Some(Reading::Direct),
            16 => target.supports(high).then_some(Reading::Store(high)),
            _ => None,
        };
    }
    let bit = 1 << index;
    let is_half = match info.format {
        Format::Mix => inst.mods.op_sel_hi & bit != 0,
        Format::Vop3p => inst.mods.op_sel_hi & bit == 0 && source.ty == Type::PkF16 && !info.has(Trait::Dot),
        _ => source.ty == Type::F16,
    };
    if inst.mods.op_sel & bit != 0 || source.ty.is_float() && !(is_half && field.width == 16) {
        return None;
    }
    match () {
        _ if is_half && field.width == 16 && field.offset == 0 => Some(Reading::Direct),
        _ if is_half && field.width == 16 && target.op_has(op, Trait::OpSel) => Some(Reading::HighHalf),
        _ if source.ty == Type::B32 || is_half => takes_sdwa(inst, op, uses, target).then_some(Reading::Sdwa),
        _ => None,
    }
}

fn takes_sdwa(inst: &Inst, op: Op, uses: &[Arg], target: &Target) -> bool {
    let (info, takes_scalars) = (op.info(), target.has(Feature::SdwaScalar));
    let fits = |arg: &Arg| match *arg {
        Arg::Reg(reg) => reg.dwords() == 1 && (takes_scalars || reg.file() == File::Vector),
        Arg::Final(Operand::Inline(_)) => takes_scalars,
        _ => false,
    };
    // A mask could only be VCC, but for the result of a comparison from GFX9 on.
    let has_free_result = matches!(info.dst, [only] if only.ty != Type::Mask || takes_scalars);
    target.has(Feature::Sdwa)
        && target.has_form(op, Form::Sdwa)
        && has_free_result
        && uses.len() <= 2
        && uses.iter().all(fits)
        && !info.has(Trait::Tied)
        && !info.has(Trait::WholeDst)
        && Modifiers { neg: 0, abs: 0, ..inst.mods } == Modifiers::default()
}

fn apply(inst: &mut Inst, index: u8, field: &Field, reading: Reading) {
    let (Kind::Real(op), mods) = (inst.kind, &mut inst.mods) else { return };
    match reading {
        Reading::Direct => {}
        Reading::Store(high) => inst.kind = Kind::Real(high),
        Reading::HighHalf => {
            mods.op_sel |= 1 << index;
            mods.op_sel_hi |= u8::from(op.info().format == Format::Vop3p) << index;
        }
        Reading::Sdwa => {
            let selectors = [Modifier::Src0Sel, Modifier::Src1Sel];
            if std::mem::replace(&mut inst.form, Form::Sdwa) != Form::Sdwa {
                selectors[..op.info().src.len()].iter().for_each(|&selector| mods.set(selector, WHOLE_DWORD));
                if op.info().dst[0].ty != Type::Mask {
                    mods.set(Modifier::DstSel, WHOLE_DWORD);
                }
            }
            // The bytes are 0 to 3, and the halves 4 and 5.
            mods.set(selectors[usize::from(index)], field.offset / field.width + if field.width == 16 { 4 } else { 0 });
            let extends = field.is_signed && op.info().src[usize::from(index)].ty == Type::B32;
            mods.set(Modifier::Sext, mods.get(Modifier::Sext) | u32::from(extends) << index);
        }
    }
}
