//! Removes the instructions and block parameters that nothing with an effect depends on, cycles of them included.

use crate::{Cfg, for_each_operand};
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Function, Opcode, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    Live,
    /// The sweep has passed it and found no use, though an edge that leads back may yet have one.
    Passed,
}

#[derive(Default)]
pub(crate) struct DeadCode {
    states: Vec<State>,
    /// For a parameter, its block and position.
    places: Vec<(u32, u32)>,
    pending: Vec<Value>,
}

impl DeadCode {
    pub fn run(&mut self, func: &mut Function, cfg: &Cfg) {
        self.mark(func, cfg);
        let states = &self.states[..];
        let is_live = |value: &Value| states[value.index()] == State::Live;
        for &block in cfg.order() {
            func.blocks[block].insts.retain(is_live);
            if func.blocks[block].terminator.edges().iter().all(|edge| edge.args.is_empty()) {
                continue;
            }
            let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                let mut params = func.blocks[edge.target].params.iter();
                edge.args.retain(|_| params.next().is_some_and(is_live));
            }
            func.blocks[block].terminator = terminator;
        }
        for &block in &cfg.order()[1..] {
            func.blocks[block].params.retain(|param| is_live(param));
        }
    }

    /// One backward sweep sees every use before its definition, except those on edges that lead back.
    fn mark(&mut self, func: &Function, cfg: &Cfg) {
        crate::refill(&mut self.states, func.values.len(), State::Unseen);
        self.places.resize(self.places.len().max(func.values.len()), (0, 0));
        for &block in cfg.order().iter().rev() {
            let (data, states) = (&func.blocks[block], &mut self.states[..func.values.len()]);
            data.terminator.operands().iter().for_each(|value| states[value.index()] = State::Live);
            for &value in data.insts.iter().rev() {
                // A call keeps all its results, which say where each is returned.
                let is_root = |op: Opcode| op.has_side_effects() || matches!(op, Opcode::Result(_));
                if states[value.index()] == State::Live || is_root(func.op(value)) {
                    states[value.index()] = State::Live;
                    for_each_operand(func.args(value), |arg| states[arg.index()] = State::Live);
                } else {
                    states[value.index()] = State::Passed;
                }
            }
            for (index, &param) in (0..).zip(&data.params) {
                self.places[param.index()] = (block.as_u32(), index);
                match &mut states[param.index()] {
                    State::Live => self.pending.push(param),
                    state => *state = State::Passed,
                }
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
        if std::mem::replace(&mut self.states[value.index()], State::Live) == State::Passed {
            self.pending.push(value);
        }
    }
}
