//! Gives each cycle with several entries one header that dispatches on a selector.
//!
//! No code is copied, so a barrier stays one barrier. No entry of a cycle dominates another, so sending every edge
//! through the header leaves each definition dominating its uses.

use crate::cfg::Cfg;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use wavecc_ir::{Block, Builder, Edge, Flags, Function, IntCC, Opcode, Type, ValueList};

pub fn add_dispatch_headers(func: &mut Function, cfg: &mut Cfg) {
    while let Some(block) = entered_from_the_side(func, cfg) {
        let entries = cycle_entries(func, cfg, block);
        dispatch(func, cfg, &entries);
        cfg.compute(func);
    }
}

/// The target of a retreating edge that does not dominate its source.
fn entered_from_the_side(func: &Function, cfg: &Cfg) -> Option<Block> {
    let offender = |&from| func.successors(from).find(|&to| cfg.retreats(from, to) && !cfg.dominates(to, from));
    cfg.order().iter().find_map(offender)
}

/// The entries of the largest cycle through `start` that stays below its immediate dominator.
fn cycle_entries(func: &Function, cfg: &Cfg, start: Block) -> Vec<Block> {
    let top = cfg.idom(start);
    let (mut reached, mut cycle) = (EntitySet::new(), EntitySet::new());
    let mut stack = vec![start];
    while let Some(block) = stack.pop() {
        stack.extend(func.successors(block).filter(|&to| to != top && cfg.dominates(top, to) && reached.insert(to)));
    }
    stack.push(start);
    while let Some(block) = stack.pop() {
        stack.extend(cfg.predecessors(block).iter().filter(|&&from| reached.contains(from) && cycle.insert(from)));
    }
    cycle.iter().filter(|&block| cfg.predecessors(block).iter().any(|&from| !cycle.contains(from))).collect()
}

fn dispatch(func: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let header = func.add_block();
    let selector = func.add_param(header, Type::I32);
    let slots: Vec<_> = entries.iter().map(|&entry| share_params(func, header, entry)).collect();
    let params = func.blocks[header].params.clone();
    let undefined: ValueList = params.iter().map(|&param| func.undef(func.ty(param))).collect();
    for (index, (&entry, slots)) in entries.iter().zip(&slots).enumerate() {
        let choice = func.constant(Type::I32, index as u64);
        for &from in cfg.predecessors(entry) {
            for edge in func.blocks[from].terminator.edges_mut().iter_mut().filter(|edge| edge.target == entry) {
                let mut args = undefined.clone();
                args[0] = choice;
                slots.iter().zip(&edge.args).for_each(|(&slot, &arg)| args[slot] = arg);
                *edge = Edge { target: header, args };
            }
        }
    }

    let passed_on = |slots: &Vec<usize>| slots.iter().map(|&slot| params[slot]).collect();
    let onward = entries.iter().zip(&slots).map(|(&target, slots)| Edge { target, args: passed_on(slots) });
    let mut builder = Builder::new(func, header);
    for (index, edge) in onward.enumerate() {
        if index + 1 == entries.len() {
            builder.jump(edge.target, &edge.args);
            break;
        }
        let choice = builder.func.constant(Type::I32, index as u64);
        let chosen = builder.inst(Opcode::ICmp(IntCC::Eq), Type::I1, Flags::NONE, &[selector, choice]);
        let rest = builder.func.add_block();
        builder.branch(chosen, edge, Edge::new(rest, &[]));
        builder.block = rest;
    }
}

/// The header's parameter for each of an entry's. Only one entry is chosen at a time, so they can share them.
fn share_params(func: &mut Function, header: Block, entry: Block) -> Vec<usize> {
    let mut next_of_type = FxHashMap::default();
    let mut slots = Vec::new();
    for param in func.blocks[entry].params.clone() {
        let ty = func.ty(param);
        // The selector is not shared.
        let next = next_of_type.entry(ty).or_insert(1);
        let shared = &func.blocks[header].params;
        let slot = (*next..shared.len()).find(|&slot| func.ty(shared[slot]) == ty).unwrap_or(shared.len());
        if slot == shared.len() {
            func.add_param(header, ty);
        }
        *next = slot + 1;
        slots.push(slot);
    }
    slots
}
