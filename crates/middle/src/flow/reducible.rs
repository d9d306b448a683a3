//! Gives each cycle with several entries one header that dispatches on a selector.
//!
//! No code is copied, so a barrier stays one barrier. No entry of a cycle dominates another, so sending every edge
//! through the header leaves each definition dominating its uses.

use crate::cfg::Cfg;
use cranelift_entity::EntitySet;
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
    let mut onward = Vec::new();
    for &entry in entries {
        let params = func.blocks[entry].params.clone();
        let args = params.iter().map(|&param| func.add_param(header, func.ty(param))).collect();
        onward.push(Edge { target: entry, args });
    }

    let undefined: ValueList = func.blocks[header].params.clone().iter().map(|&p| func.undef(func.ty(p))).collect();
    let mut first_param = 1;
    for (index, &entry) in entries.iter().enumerate() {
        let choice = func.constant(Type::I32, index as u64);
        for &from in cfg.predecessors(entry) {
            for edge in func.blocks[from].terminator.edges_mut().iter_mut().filter(|edge| edge.target == entry) {
                let mut args = undefined.clone();
                args[0] = choice;
                args[first_param..][..edge.args.len()].copy_from_slice(&edge.args);
                *edge = Edge { target: header, args };
            }
        }
        first_param += func.blocks[entry].params.len();
    }

    let mut builder = Builder::new(func, header);
    for (index, edge) in onward.into_iter().enumerate() {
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
