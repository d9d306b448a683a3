//! Rotates a loop that tests at the top, by copying its header in front of it. The original then closes each iteration.
//!
//! The header's values now have two definitions, so those used elsewhere go through stack slots: `promote` must follow.

use super::{Loops, latches, redirect_entries};
use crate::Cfg;
use crate::raw::Raw;
use crate::rewrite::build;
use cranelift_entity::EntityRef;
use wavecc_ir::{Access, Block, Flags, Function, IntCC, Opcode::*, Terminator, Type, Value, ValueList};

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
    // For each value of a header: that header, and its slot once it needs one.
    let mut homes: Vec<Option<(Block, Option<Value>)>> = vec![None; func.values.len()];
    for &header in headers {
        promise_no_wrap(func, cfg, header);
        let data = &func.blocks[header];
        data.params.iter().chain(&data.insts).for_each(|value| homes[value.index()] = Some((header, None)));
    }
    let mut slots = Vec::new();
    for &block in cfg.order() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        let mut raw = Raw::new(func, block);
        let mut reload = |raw: &mut Raw<'_>, value: Value| match &mut homes[value.index()] {
            Some((home, slot)) if *home != block => {
                let ty = raw.ty(value);
                let slot = *slot.get_or_insert_with(|| {
                    let op = Alloca { bytes: ty.bytes(), align_log2: 0 };
                    slots.push(raw.func.create(op, Type::PRIVATE_PTR, Flags::NONE, &[], raw.span));
                    slots[slots.len() - 1]
                });
                raw.inst(Load(Access::default()), ty, &[slot])
            }
            _ => value,
        };
        for value in insts {
            for index in 0..raw.func.args(value).len() {
                let arg = raw.func.args(value)[index];
                raw.func.args_mut(value)[index] = reload(&mut raw, arg);
            }
            raw.push(value);
        }
        terminator.for_each_use_mut(|value| *value = reload(&mut raw, *value));
        raw.end(terminator, block);
    }
    func.blocks[Function::ENTRY].insts.splice(0..0, slots);
    for &header in headers {
        let data = func.blocks[header].clone();
        let mut raw = Raw::new(func, header);
        for &value in data.params.iter().chain(&data.insts) {
            if let Some(Some((_, Some(slot)))) = homes.get(value.index()) {
                build!(raw, ([{Store(Access::default())} {Type::VOID}] {*slot} value));
            }
        }
        let copy = copy_block(func, header);
        redirect_entries(func, cfg, header, copy);
    }
}

fn copy_block(func: &mut Function, block: Block) -> Block {
    let (data, copy) = (func.blocks[block].clone(), func.add_block());
    let mut copies: rustc_hash::FxHashMap<Value, Value> =
        data.params.iter().map(|&param| (param, func.add_param(copy, func.ty(param)))).collect();
    for value in data.insts {
        let inst = func.values[value];
        let args: ValueList = func.args(value).iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
        let new = func.create(inst.op, inst.ty, inst.flags, &args, func.span_of(value));
        func.blocks[copy].insts.push(new);
        copies.insert(value, new);
    }
    let mut terminator = data.terminator;
    terminator.for_each_use_mut(|value| *value = *copies.get(value).unwrap_or(value));
    func.blocks[copy].terminator = terminator;
    copy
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
