//! Moves a cheap instruction down into the one block that uses it, within the same loop. A lane of a vector
//! may also be taken out after the loop.
//!
//! That shortens live ranges, spares the paths that do not need it, and puts a comparison beside its branch.
//!
//! In a block that loads, float arithmetic moves too, although its operands then stay live instead: the wave need not
//! wait for them before it has issued the loads of later blocks. So do LDS loads that only the next block reads.

use super::Loops;
use crate::Cfg;
use cranelift_entity::EntityRef;
use std::cell::LazyCell;
use wavecc_ir::{AddressSpace, Block, Function, Opcode::*, Value};

const UNUSED: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;

/// How many more values the float arithmetic that moves to one block may keep live.
const MAX_HELD: usize = 80;

fn is_float_arithmetic(func: &Function, value: Value) -> bool {
    matches!(func.op(value), FAdd | FSub | FMul | Fma | FMulAdd)
}

fn is_lds_load(func: &Function, value: Value) -> bool {
    match func.op(value) {
        Load(access) => access.is_plain() && crate::space_of(func, func.args(value)[0]) == AddressSpace::LOCAL,
        op => op == Intrinsic(wavecc_ir::Intrinsic::LdsLoadPair),
    }
}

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
    let users = &mut users[..];
    let note = |users: &mut [u32], value: Value, block: Block| {
        let user = &mut users[value.index()];
        *user = if *user == UNUSED || *user == block.as_u32() { block.as_u32() } else { SEVERAL };
    };
    // In reverse, so that a chain follows its last link. What arrives in a block collects in reverse too.
    let mut arrivals: Vec<(Block, Value)> = Vec::new();
    let mut held: Vec<usize> = Vec::new();
    for &block in cfg.order().iter().rev() {
        func.blocks[block].terminator.for_each_use(|value| note(users, value, block));
        let before = arrivals.len();
        let insts = &func.blocks[block].insts;
        let loads =
            LazyCell::new(|| insts.iter().any(|&value| matches!(func.op(value), Load(_)) || is_lds_load(func, value)));
        let mut passes_effects = false;
        for &value in insts.iter().rev() {
            let user = Some(users[value.index()])
                .filter(|&user| user < SEVERAL && user != block.as_u32())
                .map(Block::from_u32);
            let target = user.filter(|&user| match func.op(value) {
                op if loops.of(user) != loops.of(block) => {
                    let leaves_loop = loops.of(user).is_none_or(|outer| loops.contains(outer, block));
                    leaves_loop && matches!(op, ExtractLane | Bitcast)
                }
                ExtractLane | BuildVector => *loads,
                op if is_float_arithmetic(func, value) && *loads => {
                    let is_leaf = |&&arg: &&Value| {
                        !func.op(arg).is_constant()
                            && !is_float_arithmetic(func, arg)
                            && users[arg.index()] != user.as_u32()
                    };
                    held.resize(func.blocks.len(), 0);
                    let leaves = func.args(value).iter().filter(is_leaf).count();
                    // A product stays with its sum, to fuse with it.
                    let fits = held[user.index()] < MAX_HELD + if op == FMul { 4 } else { 0 };
                    held[user.index()] += leaves * func.ty(value).dwords() as usize;
                    fits
                }
                _ if is_lds_load(func, value) => !passes_effects && cfg.predecessors(user) == [block],
                _ => is_cheap(func, value),
            });
            passes_effects = passes_effects || func.op(value).has_side_effects();
            users[value.index()] = SEVERAL;
            if let Some(target) = target {
                arrivals.push((target, value));
                users[value.index()] = UNUSED;
            }
            crate::for_each_operand(func.args(value), |arg| note(users, arg, target.unwrap_or(block)));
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
