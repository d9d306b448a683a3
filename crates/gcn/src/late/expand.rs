//! Turns single items into the sequences they stand for, early enough that waits and hazards see every instruction.

use wavecc_isa::{Feature, Inst, Op, Operand, Special, Target};

use super::flow::Insertions;
use super::immediate;
use super::registers::Regs;
use crate::stream::{Item, Label, Stream};

pub(super) fn run(stream: &mut Stream, target: &Target, out: &mut Insertions) {
    // The shift erratum needs the register after the amount to lie outside the wave's allocation.
    let last_vgpr = stream.vgprs.checked_sub(1).filter(|last| last % 8 == 7 && target.has(Feature::Shift64HighRegBug));
    let bad_amount = last_vgpr.map(|index| vgpr(index as u8));
    let may_ignore_trap = target.has(Feature::IgnoredTrapBug);
    for (position, item) in stream.items.iter_mut().enumerate() {
        out.position = position;
        match item {
            &mut Item::Address { sgpr, symbol } => *item = address(sgpr, symbol, target, out),
            Item::Inst(shift @ Inst { op: Op::VLshlrevB64 | Op::VLshrrevB64 | Op::VAshrrevI64, .. })
                if Some(shift.src[0]) == bad_amount =>
            {
                move_shift_amount(shift, out);
            }
            Item::Inst(trap @ Inst { op: Op::STrap, src: [Operand::Imm(2), ..], .. }) if may_ignore_trap => {
                out.push(*trap);
                *item = abort_queue(Label(stream.label_count), out);
                stream.label_count += 1;
            }
            _ => {}
        }
    }
    out.apply(&mut stream.items);
}

fn vgpr(index: u8) -> Operand {
    Operand::Vgpr { index, dwords: 1 }
}

/// Returns the last item of the sequence.
fn address(sgpr: u8, symbol: u32, target: &Target, out: &mut Insertions) -> Item {
    let [low, high] = [sgpr, sgpr + 1].map(|index| Operand::Sgpr { index, dwords: 1 });
    out.push(Inst::new(Op::SGetpcB64, &[Operand::Sgpr { index: sgpr, dwords: 2 }], &[]));
    if target.has(Feature::GetpcZeroExtends) {
        out.push(Inst::new(Op::SSextI32I16, &[high], &[high]));
    }
    // Not zero, so that a disassembly of the unrelocated code cannot be assembled to an inline constant.
    let field = Operand::Literal(0x8000_0000);
    out.push(Inst::new(Op::SAddU32, &[low], &[low, field]));
    out.push_item(Item::Relocation { symbol, is_high_half: false });
    out.push(Inst::new(Op::SAddcU32, &[high], &[high, field]));
    Item::Relocation { symbol, is_high_half: true }
}

/// Does the trap handler's work, for a wave that runs privileged and so takes `s_trap 2` for a no-op: tells the host
/// which queue to abort, and halts. Nothing is live, since it never returns. Returns the last item of the sequence.
fn abort_queue(halt: Label, out: &mut Insertions) -> Item {
    const GET_DOORBELL: i32 = 128;
    const INTERRUPT: u16 = 1;
    const WAVE_ABORT: u32 = 1 << 10;
    const FATAL_HALT: u16 = 5;
    let doorbell = Operand::Sgpr { index: 0, dwords: 1 };
    out.push(Inst::new(Op::SSendmsgRtnB32, &[doorbell], &[Operand::Imm(GET_DOORBELL)]));
    out.push(Inst::new(Op::SAndB32, &[doorbell], &[doorbell, Operand::Literal(WAVE_ABORT - 1)]));
    out.push(Inst::new(Op::SOrB32, &[Operand::Special(Special::M0)], &[doorbell, Operand::Literal(WAVE_ABORT)]));
    out.push(immediate(Op::SSendmsg, INTERRUPT));
    out.push_item(Item::Label(halt));
    out.push(immediate(Op::SSethalt, FATAL_HALT));
    Item::Branch(Op::SBranch, halt)
}

/// Swaps the pair that holds the amount with a low pair that the shift does not use, and back again.
fn move_shift_amount(shift: &mut Inst, out: &mut Insertions) {
    let Operand::Vgpr { index: amount, .. } = shift.src[0] else { return };
    let operands = [shift.dst[0], shift.src[1]].map(Regs::of);
    let is_free =
        |&index: &u8| !operands.iter().any(|regs| regs.overlaps(Regs::of(Operand::Vgpr { index, dwords: 2 })));
    // Two aligned operands cannot cover all three pairs.
    let (from, to) = (amount - 1, [0, 2].into_iter().find(is_free).unwrap_or(4));
    for operand in shift.dst.iter_mut().chain(&mut shift.src) {
        if let Operand::Vgpr { index, .. } = operand
            && *index >= from
        {
            *index -= from - to;
        }
    }
    for _ in 0..2 {
        (0..2).for_each(|half| out.push(Inst::new(Op::VSwapB32, &[vgpr(to + half)], &[vgpr(from + half)])));
        out.position += 1;
    }
}
