//! Tidies the graph: skips empty blocks, and joins a block to its only predecessor.

use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Edge, Function, Terminator, Value};

/// Old values and the ones that take their place, applied to a whole function in one sweep.
#[derive(Default)]
pub(crate) struct Substitution {
    map: Vec<Value>,
}

impl Substitution {
    pub fn add(&mut self, old: Value, new: Value) {
        self.map.extend((self.map.len()..=old.index()).map(Value::new));
        self.map[old.index()] = new;
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.map.get(value.index()).filter(|&&next| next != value) {
            value = next;
        }
        value
    }

    pub fn apply(&mut self, func: &mut Function, blocks: &[Block]) {
        if self.map.is_empty() {
            return;
        }
        for &block in blocks {
            for index in 0..func.blocks[block].insts.len() {
                func.args_mut(func.blocks[block].insts[index]).iter_mut().for_each(|arg| *arg = self.resolve(*arg));
            }
            func.blocks[block].terminator.for_each_use_mut(|value| *value = self.resolve(*value));
        }
        self.map.clear();
    }
}

/// How many edges lead to each block.
pub(crate) fn count_entries(func: &Function, cfg: &Cfg) -> Vec<u32> {
    let mut entries = vec![0; func.blocks.len()];
    cfg.order().iter().for_each(|&block| entries[block.index()] = cfg.predecessors(block).len() as u32);
    entries
}

/// Says whether the graph changed.
pub(crate) fn tidy(func: &mut Function, cfg: &Cfg, substitution: &mut Substitution) -> bool {
    let mut entries = count_entries(func, cfg);
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        changed |= skip_empty_targets(func, cfg, block, &mut entries);
    }
    for &block in cfg.order() {
        if block != Function::ENTRY && entries[block.index()] == 0 {
            func.blocks[block] = Default::default();
        }
        while let Terminator::Jump(edge) = &func.blocks[block].terminator
            && entries[edge.target.index()] == 1
            && edge.target != block
        {
            let Edge { target, args } = edge.clone();
            let next = std::mem::take(&mut func.blocks[target]);
            next.params.iter().zip(args).for_each(|(&param, arg)| substitution.add(param, arg));
            func.blocks[block].insts.extend(next.insts);
            func.blocks[block].terminator = next.terminator;
            changed = true;
        }
    }
    substitution.apply(func, cfg.order());
    changed
}

fn skip_empty_targets(func: &mut Function, cfg: &Cfg, block: Block, entries: &mut [u32]) -> bool {
    let mut changed = false;
    for index in 0..func.blocks[block].terminator.edges().len() {
        let via = func.blocks[block].terminator.edges()[index].target;
        let data = &func.blocks[via];
        // An empty latch stays: it is where lanes meet before the next iteration. So does an empty header, or its loop
        // could become one with the loop within it, and lanes would no longer meet after that.
        if let Terminator::Jump(onward) = &data.terminator
            && data.insts.is_empty()
            && data.params.is_empty()
            && (!cfg.retreats(via, onward.target) || cfg.predecessors(via).len() == 1)
            && !cfg.predecessors(via).last().is_some_and(|&from| cfg.retreats(from, via))
        {
            let onward = onward.clone();
            entries[via.index()] -= 1;
            entries[onward.target.index()] += u32::from(entries[via.index()] != 0);
            func.blocks[block].terminator.edges_mut()[index] = onward;
            changed = true;
        }
    }
    if let Terminator::Branch(_, [first, second]) = &func.blocks[block].terminator
        && first == second
    {
        entries[first.target.index()] -= 1;
        func.blocks[block].terminator = Terminator::Jump(first.clone());
        changed = true;
    }
    changed
}
