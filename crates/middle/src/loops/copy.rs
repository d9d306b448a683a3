//! Copies blocks. What they define then has several definitions, so it must first reach its other users through a
//! stack slot, and `promote` must follow.

use crate::Cfg;
use crate::raw::Raw;
use crate::rewrite::build;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavecc_ir::{Access, Block, Flags, Function, Opcode::*, Type, Value, ValueList};

/// Gives a slot to each value that is used outside the region that defines it. A block need be in no region.
pub(super) fn leave_through_slots(func: &mut Function, cfg: &Cfg, region_of: impl Fn(Block) -> Option<usize>) {
    // For each value of a region: its block, and its slot once it needs one.
    let mut homes: Vec<Option<(Block, Option<Value>)>> = vec![None; func.values.len()];
    for &block in cfg.order().iter().filter(|&&block| region_of(block).is_some()) {
        let data = &func.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|value| homes[value.index()] = Some((block, None)));
    }
    let mut leaving = Vec::new();
    for &block in cfg.order() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        let mut raw = Raw::new(func, block);
        let mut reload = |raw: &mut Raw<'_>, value: Value| match &mut homes[value.index()] {
            Some((home, slot)) if region_of(*home) != region_of(block) => {
                let ty = raw.ty(value);
                let slot = *slot.get_or_insert_with(|| {
                    let op = Alloca { bytes: ty.bytes(), align_log2: 0 };
                    let slot = raw.func.create(op, Type::PRIVATE_PTR, Flags::NONE, &[], raw.span);
                    leaving.push((*home, value, slot));
                    slot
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
    func.blocks[Function::ENTRY].insts.splice(0..0, leaving.iter().map(|&(.., slot)| slot));
    for (home, value, slot) in leaving {
        let mut raw = Raw::new(func, home);
        build!(raw, ([{Store(Access::default())} {Type::VOID}] slot value));
    }
}

/// Appends a copy of each block, and gives the first. They must be in an order in which definitions come before uses.
/// The copies' edges still lead to the originals.
pub(super) fn copy_blocks(func: &mut Function, blocks: &[Block]) -> Block {
    let (first, mut copies) = (func.blocks.next_key(), FxHashMap::default());
    for &block in blocks {
        let (mut data, copy) = (func.blocks[block].clone(), func.add_block());
        copies.extend(data.params.iter().map(|&param| (param, func.add_param(copy, func.ty(param)))));
        for value in &mut data.insts {
            let inst = func.values[*value];
            let args: ValueList = func.args(*value).iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
            let new = func.create(inst.op, inst.ty, inst.flags, &args, func.span_of(*value));
            copies.insert(std::mem::replace(value, new), new);
        }
        data.terminator.for_each_use_mut(|value| *value = *copies.get(value).unwrap_or(value));
        (func.blocks[copy].insts, func.blocks[copy].terminator) = (data.insts, data.terminator);
    }
    first
}
