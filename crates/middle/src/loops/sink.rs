//! Moves a cheap instruction down into the one block that uses it, within the same loop.
//!
//! That shortens live ranges, spares the paths that do not need it, and puts a comparison beside its branch. Float
//! arithmetic stays: its operands are usually loads, which would stay live instead.

use super::Loops;
use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Function, Opcode::*, Value};

const UNUSED: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;

fn is_cheap(func: &Function, value: Value) -> bool {
    let variables = || func.args(value).iter().filter(|&&arg| !func.op(arg).is_constant()).count();
    match func.op(value) {
        PtrAdd | ICmp(_) | Add | Mul | Shl => true,
        // It would turn one live lane into a live vector.
        ExtractLane => false,
        op => op.is_pure() && variables() <= 1,
    }
}

pub(crate) fn run(func: &mut Function, cfg: &Cfg, loops: &Loops, users: &mut Vec<u32>) {
    crate::refill(users, func.values.len(), UNUSED);
    let note = |users: &mut [u32], value: Value, block: Block| {
        let user = &mut users[value.index()];
        *user = if *user == UNUSED || *user == block.as_u32() { block.as_u32() } else { SEVERAL };
    };
    // In reverse, so that a chain follows its last link. What arrives in a block collects in reverse too.
    let mut arrivals: Vec<(Block, Value)> = Vec::new();
    for &block in cfg.order().iter().rev() {
        func.blocks[block].terminator.for_each_use(|value| note(users, value, block));
        let before = arrivals.len();
        for &value in func.blocks[block].insts.iter().rev() {
            let user = Some(users[value.index()])
                .filter(|&user| user < SEVERAL && user != block.as_u32())
                .map(Block::from_u32);
            let target = user.filter(|&user| loops.of(user) == loops.of(block) && is_cheap(func, value));
            arrivals.extend(target.map(|target| (target, value)));
            users[value.index()] = if target.is_some() { UNUSED } else { SEVERAL };
            func.args(value).iter().for_each(|&arg| note(users, arg, target.unwrap_or(block)));
        }
        if arrivals.len() > before {
            func.blocks[block].insts.retain(|value| users[value.index()] != UNUSED);
        }
    }
    arrivals.sort_by_key(|&(block, _)| block);
    for run in arrivals.chunk_by(|a, b| a.0 == b.0) {
        func.blocks[run[0].0].insts.splice(0..0, run.iter().rev().map(|&(_, value)| value));
    }
}
