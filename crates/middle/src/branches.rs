//! Replaces short branches by selects, and two tests in a row with a common target by one.
//!
//! A branch that lanes may disagree on costs about four instructions, so a few run needlessly are still a gain.

use crate::Cfg;
use crate::raw::Raw;
use crate::rewrite::build;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Edge, Function, Opcode::*, Terminator, Type, Value, ValueList};

/// The most instructions, selects included, that may replace a branch.
const BUDGET: u32 = 6;

/// What it costs to run a block whether or not it is needed, if that is harmless and cheap.
fn speculation_cost(func: &Function, block: Block) -> Option<u32> {
    let data = &func.blocks[block];
    let cost = |total: u32, &value: &Value| {
        let own = match func.op(value) {
            Bitcast | Trunc | ExtractLane | BuildVector | FNeg | FAbs | Freeze => 0,
            FDiv => return None,
            op if op.is_pure() => func.ty(value).dwords(),
            _ => return None,
        };
        Some(total + own).filter(|&total| total <= BUDGET)
    };
    data.insts.iter().try_fold(0, cost).filter(|_| data.params.is_empty())
}

fn select_cost(func: &Function, a: &Edge, b: &Edge) -> u32 {
    a.args
        .iter()
        .zip(&b.args)
        .filter(|(a, b)| a != b)
        .map(|(&a, _)| if func.ty(a).is_vector() { BUDGET + 1 } else { func.ty(a).dwords() })
        .sum()
}

/// Says whether the graph changed. Inner branches go first, so that what is left of them may vanish too.
pub(crate) fn run(func: &mut Function, cfg: &Cfg) -> bool {
    let mut entries = crate::blocks::count_entries(func, cfg);
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        while flatten(func, block, &mut entries).or_else(|| combine(func, cfg, block, &mut entries)).is_some() {
            changed = true;
        }
    }
    changed
}

fn absorb(raw: &mut Raw<'_>, arm: Block) {
    let insts = std::mem::take(&mut raw.func.blocks[arm]).insts;
    raw.func.blocks[raw.block].insts.extend(insts);
}

/// One edge in place of two to the same block.
fn choose(raw: &mut Raw<'_>, condition: Value, a: &Edge, b: &Edge) -> Edge {
    let select = |(&a, &b): (&Value, &Value)| if a == b { a } else { build!(raw, (Select condition a b)) };
    Edge { target: a.target, args: a.args.iter().zip(&b.args).map(select).collect::<ValueList>() }
}

fn flatten(func: &mut Function, block: Block, entries: &mut [u32]) -> Option<()> {
    let Terminator::Branch(condition, edges) = &func.blocks[block].terminator else { return None };
    let through = |edge: &Edge| match &func.blocks[edge.target].terminator {
        Terminator::Jump(onward) if entries[edge.target.index()] == 1 => {
            Some((onward, Some(edge.target), speculation_cost(func, edge.target)?))
        }
        _ => None,
    };
    let [(a, first, first_cost), (b, second, second_cost)] =
        edges.each_ref().map(|edge| through(edge).unwrap_or((edge, None, 0)));
    if a.target != b.target || first_cost + second_cost + select_cost(func, a, b) > BUDGET {
        return None;
    }
    let (condition, a, b) = (*condition, a.clone(), b.clone());
    let mut raw = Raw::new(func, block);
    first.into_iter().chain(second).for_each(|arm| absorb(&mut raw, arm));
    let edge = choose(&mut raw, condition, &a, &b);
    entries[edge.target.index()] -= 1;
    raw.end(Terminator::Jump(edge), block);
    Some(())
}

/// `if a { if b { x } }` becomes `if a && b { x }`.
fn combine(func: &mut Function, cfg: &Cfg, block: Block, entries: &mut [u32]) -> Option<()> {
    let Terminator::Branch(outer, edges) = &func.blocks[block].terminator else { return None };
    let (side, inner, inner_side, inner_edges) = (0..2).find_map(|side| {
        let (arm, common) = (edges[side].target, &edges[1 - side]);
        let Terminator::Branch(inner, inner_edges) = &func.blocks[arm].terminator else { return None };
        let inner_side = inner_edges.iter().position(|edge| edge.target != common.target)?;
        let shared = &inner_edges[1 - inner_side];
        let is_simple =
            entries[arm.index()] == 1 && shared.target == common.target && !cfg.retreats(block, common.target);
        (is_simple && speculation_cost(func, arm)? + select_cost(func, common, shared) < BUDGET - 1)
            .then(|| (side, *inner, inner_side, inner_edges.clone()))
    })?;
    let (outer, edges) = (*outer, edges.clone());
    let mut raw = Raw::new(func, block);
    absorb(&mut raw, edges[side].target);
    let [outer, inner] = [(outer, side), (inner, inner_side)]
        .map(|(test, side)| if side == 0 { test } else { build!(raw, (Xor test 1)) });
    let common = choose(&mut raw, outer, &inner_edges[1 - inner_side], &edges[1 - side]);
    let both = raw.inst(And, Type::I1, &[outer, inner]);
    entries[common.target.index()] -= 1;
    raw.end(Terminator::Branch(both, [inner_edges[inner_side].clone(), common]), block);
    Some(())
}
