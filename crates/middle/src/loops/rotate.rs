//! Rotates a loop that tests at the top, by copying its header in front of it. The original then closes each iteration.
//!
//! As after any copy, `promote` must follow.

use super::copy::{copy_blocks, leave_through_slots};
use super::{Loops, latches, redirect_entries};
use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Flags, Function, IntCC, Opcode::*, Terminator, Value};

const MAX_HEADER: usize = 12;

pub(crate) fn is_worthwhile(func: &Function, cfg: &Cfg, loops: &Loops, id: usize) -> bool {
    let header = loops.all[id].header;
    let data = &func.blocks[header];
    let may_copy =
        |&value: &Value| func.op(value).is_pure() || matches!(func.op(value), Load(access) if access.is_plain());
    let is_plain_latch = |latch| matches!(func.blocks[latch].terminator, Terminator::Jump(_));
    latches(cfg, header).all(is_plain_latch)
        && data.insts.len() <= MAX_HEADER
        && data.insts.iter().all(may_copy)
        && func.successors(header).any(|target| !loops.contains(id, target))
        // Two headers side by side would each have to know of the other's copy.
        && func.successors(header).all(|target| cfg.predecessors(target).len() == 1 || latches(cfg, target).next().is_none())
}

pub(crate) fn run(func: &mut Function, cfg: &Cfg, headers: &[Block]) {
    let mut is_header = vec![false; func.blocks.len()];
    for &header in headers {
        promise_no_wrap(func, cfg, header);
        is_header[header.index()] = true;
    }
    leave_through_slots(func, cfg, |block| is_header[block.index()].then_some(block.index()));
    for &header in headers {
        let copy = copy_blocks(func, &[header]);
        redirect_entries(func, cfg, header, copy);
    }
}

/// A counter that goes up by one only while it is below a bound cannot wrap, which addresses can then rely on.
fn promise_no_wrap(func: &mut Function, cfg: &Cfg, header: Block) -> Option<()> {
    let Terminator::Branch(test, [body, _]) = &func.blocks[header].terminator else { return None };
    let (test, body) = (func.values[*test], body.target);
    let flags = match test.op {
        ICmp(IntCC::Slt) => Flags::NSW,
        ICmp(IntCC::Ult) if func.as_signed_const(test.arg(1)).is_some_and(|bound| bound >= 0) => {
            Flags::NSW | Flags::NUW
        }
        ICmp(IntCC::Ult) => Flags::NUW,
        _ => return None,
    };
    for latch in latches(cfg, header).filter(|&latch| cfg.predecessors(body).len() == 1 && cfg.dominates(body, latch)) {
        for value in func.blocks[latch].insts.clone() {
            let inst = func.values[value];
            if inst.op == Add && inst.arg(0) == test.arg(0) && func.as_const(inst.arg(1)) == Some(1) {
                func.values[value].flags = inst.flags | flags;
            }
        }
    }
    Some(())
}
