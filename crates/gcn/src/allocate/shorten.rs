//! Chooses the shortest encoding of an instruction, now that its registers are known.

use wavecc_isa::{Feature, Form, Format, Inst, Modifiers, Op, Operand, OperandInfo, Special, Target, Trait, Type};

/// A multiply-add, its form that adds to the destination, and those with a constant factor and a constant addend.
const MULTIPLY_ADDS: [(Op, Op, Option<[Op; 2]>); 5] = [
    (Op::VFmaF32, Op::VFmacF32, Some([Op::VFmamkF32, Op::VFmaakF32])),
    (Op::VMadF32, Op::VMacF32, Some([Op::VMadmkF32, Op::VMadakF32])),
    (Op::VFmaF16, Op::VFmacF16, Some([Op::VFmamkF16, Op::VFmaakF16])),
    (Op::VMadF16, Op::VMacF16, Some([Op::VMadmkF16, Op::VMadakF16])),
    (Op::VFmaF64, Op::VFmacF64, None),
];

#[inline]
pub(super) fn is_multiply_add(op: Op) -> bool {
    MULTIPLY_ADDS.iter().any(|row| row.0 == op)
}

pub(super) fn needs_long_form(mods: &Modifiers) -> bool {
    mods.neg | mods.abs | mods.op_sel | mods.omod != 0 || mods.clamp
}

fn is_vgpr(operand: Operand) -> bool {
    matches!(operand, Operand::Vgpr { .. })
}

#[inline]
pub(super) fn choose_form(inst: &mut Inst, target: &Target) {
    match target.format(inst.op) {
        Some(Format::Vop1 | Format::Vop2 | Format::Vopc) => {
            if !make_short(inst, target) {
                inst.form = Form::E64;
            }
            reverse_constant(inst, target);
        }
        Some(Format::Vop3) => shorten_multiply_add(inst, target),
        Some(Format::Sop1 | Format::Sop2 | Format::Sopc) => shorten_scalar(inst, target),
        _ => {}
    }
}

/// Commutes if that helps, and says whether the instruction then fits VOP1, VOP2 or VOPC.
fn make_short(inst: &mut Inst, target: &Target) -> bool {
    let info = inst.op.info();
    if target.op_has(inst.op, Trait::NoE64) {
        return true;
    }
    let fits = |ty: Type, operand: Operand| match operand {
        _ if ty == Type::Mask => matches!(operand, Operand::Special(Special::Vcc | Special::VccLo)),
        // The top bit of the field names the half.
        Operand::Vgpr { index: 128.., .. } => !ty.is_16_bit() || !target.has(Feature::True16),
        _ => true,
    };
    // Where the field names the half, the long form is not needed for that.
    let names_halves = target.has(Feature::True16) && target.op_has(inst.op, Trait::True16);
    let mods = Modifiers { op_sel: if names_halves { 0 } else { inst.mods.op_sel }, ..inst.mods };
    let all_fit = |infos: &[OperandInfo], operands: &[Operand]| {
        infos.iter().zip(operands).all(|(info, &operand)| fits(info.ty, operand))
    };
    if needs_long_form(&mods) || !all_fit(info.dst, &inst.dst) || !all_fit(info.src, &inst.src) {
        return false;
    }
    if info.src.len() < 2 || is_vgpr(inst.src[1]) {
        return true;
    }
    let is_short = |op: Op| target.format(op) == target.format(inst.op);
    let Some(commuted) = info.swapped.filter(|&op| is_vgpr(inst.src[0]) && is_short(op) && inst.mods.op_sel == 0)
    else {
        return false;
    };
    inst.op = commuted;
    inst.src.swap(0, 1);
    true
}

fn shorten_multiply_add(inst: &mut Inst, target: &Target) {
    let Some(&(_, accumulating, with_constant)) = MULTIPLY_ADDS.iter().find(|row| row.0 == inst.op) else { return };
    let [a, b, c, none] = inst.src;
    let is_literal = |operand| matches!(operand, Operand::Literal(_));
    let is_high = |operand| matches!(operand, Operand::Vgpr { index: 128.., .. });
    let is_out_of_reach = inst.op.info().dst[0].ty.is_16_bit() && [inst.dst[0], a, b, c].into_iter().any(is_high);
    // If either factor is a VGPR, `b` is.
    let (a, b) = if is_vgpr(b) { (a, b) } else { (b, a) };
    let (op, src) = match with_constant {
        _ if needs_long_form(&inst.mods) || !is_vgpr(b) || is_out_of_reach => return,
        _ if c == inst.dst[0] && target.supports(accumulating) => (accumulating, [a, b, none, none]),
        Some([factor, _]) if is_literal(a) && is_vgpr(c) => (factor, [b, a, c, none]),
        Some([_, addend]) if is_literal(c) && !is_literal(a) => (addend, [a, b, c, none]),
        _ => return,
    };
    if target.supports(op) {
        (inst.op, inst.src) = (op, src);
    }
}

/// A literal that is an inline constant backwards, such as the sign bit, needs no second dword.
fn reverse_constant(inst: &mut Inst, target: &Target) {
    let (Op::VMovB32 | Op::SMovB32, Operand::Literal(bits)) = (inst.op, inst.src[0]) else { return };
    if let Some(inline) = Operand::inline(bits.reverse_bits().into(), Type::B32, target) {
        (inst.op, inst.src[0]) = (if inst.op == Op::VMovB32 { Op::VBfrevB32 } else { Op::SBrevB32 }, inline);
    }
}

/// Moves a literal that fits 16 bits into the instruction.
fn shorten_scalar(inst: &mut Inst, target: &Target) {
    let (op, other, bits) = match (inst.src[0], inst.src[1], inst.op.info().swapped) {
        (Operand::Literal(bits), Operand::None, _) => (inst.op, Operand::None, bits),
        (Operand::Literal(bits), other @ Operand::Sgpr { .. }, Some(commuted)) => (commuted, other, bits),
        (other @ Operand::Sgpr { .. }, Operand::Literal(bits), _) => (inst.op, other, bits),
        _ => return,
    };
    let (signed, unsigned) = (i16::try_from(bits as i32).is_ok(), u16::try_from(bits).is_ok());
    let short = match op {
        Op::SMovB32 if signed => Op::SMovkI32,
        Op::SMovB32 => return reverse_constant(inst, target),
        Op::SAddI32 if signed && other == inst.dst[0] => Op::SAddkI32,
        Op::SMulI32 if signed && other == inst.dst[0] => Op::SMulkI32,
        Op::SCmpEqU32 | Op::SCmpEqI32 if signed => Op::SCmpkEqI32,
        Op::SCmpLgU32 | Op::SCmpLgI32 if signed => Op::SCmpkLgI32,
        Op::SCmpEqU32 | Op::SCmpEqI32 if unsigned => Op::SCmpkEqU32,
        Op::SCmpLgU32 | Op::SCmpLgI32 if unsigned => Op::SCmpkLgU32,
        Op::SCmpLtI32 if signed => Op::SCmpkLtI32,
        Op::SCmpLeI32 if signed => Op::SCmpkLeI32,
        Op::SCmpGtI32 if signed => Op::SCmpkGtI32,
        Op::SCmpGeI32 if signed => Op::SCmpkGeI32,
        Op::SCmpLtU32 if unsigned => Op::SCmpkLtU32,
        Op::SCmpLeU32 if unsigned => Op::SCmpkLeU32,
        Op::SCmpGtU32 if unsigned => Op::SCmpkGtU32,
        Op::SCmpGeU32 if unsigned => Op::SCmpkGeU32,
        _ => return,
    };
    if target.supports(short) {
        let immediate = Operand::Imm(bits as i32);
        let sources = if inst.dst[0] == Operand::None { [other, immediate] } else { [immediate, Operand::None] };
        (inst.op, inst.src[0], inst.src[1]) = (short, sources[0], sources[1]);
    }
}
