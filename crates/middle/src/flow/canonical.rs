//! Brings a reducible graph into the shape that `Flow::structurise` promises.

use crate::cfg::Cfg;
use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use wavecc_ir::{Block, Edge, Function, Terminator, Type, ValueList};

pub fn reshape(func: &mut Function, cfg: &mut Cfg) {
    let is_one_block = matches!(func.blocks[Function::ENTRY].terminator, Terminator::Return(_));
    if is_one_block {
        return;
    }
    let has_loops = cfg.order().iter().any(|&from| func.successors(from).any(|to| cfg.retreats(from, to)));
    let exit = merge_returns(func, cfg, has_loops);
    if has_loops {
        cfg.compute(func);
        merge_loop_edges(func, cfg);
        cfg.compute(func);
        open_endless_loops(func, cfg, exit);
    }
    cfg.compute(func);
    split_branch_edges(func, cfg);
    cfg.compute(func);
}

/// Leaves one block that returns, and no `unreachable`.
fn merge_returns(func: &mut Function, cfg: &Cfg, has_loops: bool) -> Block {
    let ends: SmallVec<[Block; 4]> =
        cfg.order().iter().copied().filter(|&block| func.successors(block).next().is_none()).collect();
    if let [only] = ends[..]
        && matches!(func.blocks[only].terminator, Terminator::Return(_))
        && !has_loops
    {
        return only;
    }
    // With loops the block is a new one, since an endless loop may get an edge to it.
    let exit = func.add_block();
    let results = (0..func.results.len()).map(|index| func.add_param(exit, func.results[index].ty)).collect();
    func.blocks[exit].terminator = Terminator::Return(results);
    for block in ends {
        let args = match std::mem::take(&mut func.blocks[block].terminator) {
            Terminator::Return(values) => values,
            _ => undefined_args(func, exit),
        };
        func.blocks[block].terminator = Terminator::Jump(Edge { target: exit, args });
    }
    exit
}

fn undefined_args(func: &mut Function, target: Block) -> ValueList {
    func.blocks[target].params.clone().iter().map(|&param| func.undef(func.ty(param))).collect()
}

/// Leaves each loop header one edge from outside and one back edge.
fn merge_loop_edges(func: &mut Function, cfg: &Cfg) {
    for &header in cfg.order() {
        let predecessors = cfg.predecessors(header);
        let (entering, returning) = predecessors.split_at(predecessors.partition_point(|&p| !cfg.retreats(p, header)));
        if returning.is_empty() {
            continue;
        }
        for sources in [entering, returning].into_iter().filter(|sources| sources.len() > 1) {
            let merged = func.add_block();
            let params = func.blocks[header].params.clone();
            let args = params.iter().map(|&param| func.add_param(merged, func.ty(param))).collect();
            func.blocks[merged].terminator = Terminator::Jump(Edge { target: header, args });
            for &source in sources {
                let edges = func.blocks[source].terminator.edges_mut();
                edges.iter_mut().filter(|edge| edge.target == header).for_each(|edge| edge.target = merged);
            }
        }
    }
}

/// Gives each loop that never reaches the return an exit that is never taken, so that the return comes last.
fn open_endless_loops(func: &mut Function, cfg: &Cfg, exit: Block) {
    let mut returns = EntitySet::new();
    let mut stack = Vec::new();
    let mut mark = |returns: &mut EntitySet<Block>, start| {
        returns.insert(start);
        stack.push(start);
        while let Some(block) = stack.pop() {
            stack.extend(cfg.predecessors(block).iter().filter(|&&from| returns.insert(from)));
        }
    };
    if cfg.is_reachable(exit) {
        mark(&mut returns, exit);
    }
    for &latch in cfg.order().iter().rev() {
        if returns.contains(latch) {
            continue;
        }
        let Some(slot) = func.successors(latch).position(|to| cfg.retreats(latch, to)) else { continue };
        let gate = func.add_block();
        let back = std::mem::replace(&mut func.blocks[latch].terminator.edges_mut()[slot], Edge::new(gate, &[]));
        let out = Edge { target: exit, args: undefined_args(func, exit) };
        func.blocks[gate].terminator = Terminator::Branch(func.constant(Type::I1, 1), [back, out]);
        mark(&mut returns, latch);
    }
}

/// Puts a block on each edge of a branch that would otherwise have no place for its copies.
fn split_branch_edges(func: &mut Function, cfg: &Cfg) {
    for &block in cfg.order() {
        if !matches!(func.blocks[block].terminator, Terminator::Branch(..)) {
            continue;
        }
        for slot in 0..2 {
            let edge = &func.blocks[block].terminator.edges()[slot];
            if cfg.predecessors(edge.target).len() > 1 || !edge.args.is_empty() {
                let between = func.add_block();
                let edge = &mut func.blocks[block].terminator.edges_mut()[slot];
                let onward = std::mem::replace(edge, Edge::new(between, &[]));
                func.blocks[between].terminator = Terminator::Jump(onward);
            }
        }
    }
}
