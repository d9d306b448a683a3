//! Removes the instructions and block parameters that nothing with an effect depends on, cycles of them included.

use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Function, Opcode, Value};

#[derive(Default)]
pub(crate) struct DeadCode {
    live: Vec<bool>,
    is_swept: Vec<bool>,
    /// For a parameter, its block and position.
    places: Vec<(u32, u32)>,
    pending: Vec<Value>,
}

impl DeadCode {
    pub fn run(&mut self, func: &mut Function, cfg: &Cfg) {
        self.mark(func, cfg);
        let live = &self.live;
        for &block in cfg.order() {
            func.blocks[block].insts.retain(|value| live[value.index()]);
            if func.blocks[block].terminator.edges().iter().all(|edge| edge.args.is_empty()) {
                continue;
            }
            let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                let mut params = func.blocks[edge.target].params.iter();
                edge.args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
            }
            func.blocks[block].terminator = terminator;
        }
        for &block in &cfg.order()[1..] {
            func.blocks[block].params.retain(|param| live[param.index()]);
        }
    }

    /// One backward sweep sees every use before its definition, except those on edges that lead back.
    fn mark(&mut self, func: &Function, cfg: &Cfg) {
        crate::refill(&mut self.live, func.values.len(), false);
        crate::refill(&mut self.is_swept, func.values.len(), false);
        self.places.resize(self.places.len().max(func.values.len()), (0, 0));
        for &block in cfg.order().iter().rev() {
            let data = &func.blocks[block];
            data.terminator.operands().iter().for_each(|value| self.live[value.index()] = true);
            for &value in data.insts.iter().rev() {
                self.is_swept[value.index()] = true;
                // A call keeps all its results, which say where each is returned.
                let is_root = |op: Opcode| op.has_side_effects() || matches!(op, Opcode::Result(_));
                if self.live[value.index()] || is_root(func.op(value)) {
                    self.live[value.index()] = true;
                    func.args(value).iter().for_each(|arg| self.live[arg.index()] = true);
                }
            }
            for (index, &param) in (0..).zip(&data.params) {
                (self.places[param.index()], self.is_swept[param.index()]) = ((block.as_u32(), index), true);
                self.pending.extend(self.live[param.index()].then_some(param));
            }
            self.follow_pending(func, cfg);
        }
    }

    fn follow_pending(&mut self, func: &Function, cfg: &Cfg) {
        while let Some(value) = self.pending.pop() {
            if !matches!(func.op(value), Opcode::Param) {
                func.args(value).iter().for_each(|&arg| self.keep(arg));
                continue;
            }
            let (block, index) = self.places[value.index()];
            let block = Block::from_u32(block);
            for &from in cfg.predecessors(block) {
                for edge in func.blocks[from].terminator.edges().iter().filter(|edge| edge.target == block) {
                    self.keep(edge.args[index as usize]);
                }
            }
        }
    }

    #[inline]
    fn keep(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[value.index()], true) && self.is_swept[value.index()] {
            self.pending.push(value);
        }
    }
}
