//! Finds the spread of every value together with the places where lanes wait, since each depends on the other.
//!
//! It sweeps the blocks in order, optimistically, until a sweep teaches nothing about an earlier block. A parameter
//! diverges where waiting lanes are gathered; any value diverges after a loop that lanes leave at different times.

use super::layout::innermost_loop;
use super::{Flow, Position, Positions, Spread};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavecc_ir::{AddressSpace, Edge, Flags, Function, Opcode, Terminator, Uniformity, Value};

pub fn analyse(func: &mut Function, flow: &mut Flow, unit: impl Fn(&Function, Value, Spread) -> Spread) {
    flow.spreads.clear();
    flow.spreads.resize(func.values.len(), Spread::Scalar);
    flow.definitions.clear();
    flow.definitions.resize(func.values.len(), 0);
    if !func.is_kernel() {
        for (value, _) in func.blocks[Function::ENTRY].params.iter().zip(&func.params).filter(|(_, p)| !p.in_register) {
            flow.spreads[value.index()] = Spread::Divergent;
        }
    }
    let mut sweep = Sweep { func, flow, position: 0, must_repeat: true, after_divergent_loop: false };
    while std::mem::take(&mut sweep.must_repeat) {
        sweep.after_divergent_loop = false;
        sweep.flow.nodes.iter_mut().for_each(|node| node.waiting.clear());
        for position in 0..sweep.flow.nodes.len() as Position {
            sweep.position = position;
            sweep.enter_block();
            sweep.visit_values(&unit);
            sweep.leave_block();
        }
    }
    if sweep.after_divergent_loop {
        copy_values_out_of_loops(func, flow);
    }
}

struct Sweep<'a> {
    func: &'a Function,
    flow: &'a mut Flow,
    position: Position,
    must_repeat: bool,
    after_divergent_loop: bool,
}

impl Sweep<'_> {
    fn enter_block(&mut self) {
        let nodes = &mut self.flow.nodes;
        let outer = nodes[self.position as usize].enclosing_loop;
        let inherited = outer.map_or(Position::MAX, |header| nodes[header as usize].scalars_hold_until);
        let node = &mut nodes[self.position as usize];
        node.scalars_hold_until = node.latch.filter(|_| node.has_divergent_exit).unwrap_or(inherited);
        if node.has_divergent_exit {
            self.after_divergent_loop = true;
            let exits = node.exits.clone();
            merge(&mut node.waiting, &exits);
            exits.iter().for_each(|&exit| nodes[exit as usize].gathers = true);
        }
    }

    fn visit_values(&mut self, unit: &impl Fn(&Function, Value, Spread) -> Spread) {
        let node = self.flow.node(self.position);
        let (block, gathers) = (&self.func.blocks[node.block], node.gathers);
        for param in &block.params {
            self.flow.definitions[param.index()] = self.position;
            if gathers {
                self.flow.spreads[param.index()] = Spread::Divergent;
            }
        }
        for &value in &block.insts {
            if self.flow.spread(value) == Spread::Divergent {
                continue;
            }
            let args = self.func.args(value);
            let mut operands = Spread::Scalar;
            crate::for_each_operand(args, |arg| operands = operands.max(self.flow.spread(arg)));
            if self.after_divergent_loop
                && operands != Spread::Divergent
                && args.iter().any(|&arg| has_left_its_loop(self.flow, arg, self.position))
            {
                operands = Spread::Divergent;
            }
            self.flow.definitions[value.index()] = self.position;
            self.flow.spreads[value.index()] = match uniformity_of(self.func, value) {
                Uniformity::Never => Spread::Divergent,
                Uniformity::IfOperandsAre if operands == Spread::Divergent => Spread::Divergent,
                Uniformity::IfOperandsAre => unit(self.func, value, operands),
                Uniformity::Always => Spread::Scalar,
            };
        }
    }

    fn spread_here(&self, value: Value) -> Spread {
        if self.after_divergent_loop && has_left_its_loop(self.flow, value, self.position) {
            return Spread::Divergent;
        }
        self.flow.spread(value)
    }

    fn leave_block(&mut self) {
        let node = self.flow.node(self.position);
        let mut waiting = node.waiting.clone();
        match &self.func.blocks[node.block].terminator {
            Terminator::Jump(edge) => {
                self.pass_arguments(edge);
                let target = self.flow.position(edge.target);
                if target > self.position {
                    if waiting.first().is_some_and(|&first| first <= target) {
                        self.flow.nodes[target as usize].gathers = true;
                    }
                    merge(&mut waiting, &[target]);
                    self.go_to_first(&waiting);
                }
            }
            Terminator::Branch(condition, edges) => {
                let later = edges.iter().map(|edge| self.flow.position(edge.target)).max().unwrap_or(0);
                let is_blocked = waiting.first().is_some_and(|&first| first <= later);
                if is_blocked || self.spread_here(*condition) == Spread::Divergent {
                    self.flow.nodes[self.position as usize].splits = true;
                    self.flow.nodes[later as usize].gathers = true;
                    self.mark_loops_left_for(later);
                    merge(&mut waiting, &[later]);
                    self.go_to_first(&waiting);
                } else {
                    merge(&mut self.flow.nodes[later as usize].waiting, &waiting);
                }
                merge(&mut self.flow.nodes[self.position as usize + 1].waiting, &waiting);
            }
            Terminator::Return(_) | Terminator::Unreachable => {}
        }
        // A block that gathers may find no lanes, and is then skipped.
        let node = self.flow.node(self.position);
        if node.gathers && node.anchor.is_none() {
            self.go_to_first(&node.waiting.clone());
        }
    }

    fn pass_arguments(&mut self, edge: &Edge) {
        let goes_back = self.flow.position(edge.target) <= self.position;
        for (&arg, &param) in edge.args.iter().zip(&self.func.blocks[edge.target].params) {
            let spread = self.spread_here(arg);
            if spread > self.flow.spread(param) {
                self.flow.spreads[param.index()] = spread;
                self.must_repeat |= goes_back;
            }
        }
    }

    fn go_to_first(&mut self, targets: &[Position]) {
        if let [first, rest @ ..] = targets {
            merge(&mut self.flow.nodes[*first as usize].waiting, rest);
        }
    }

    fn mark_loops_left_for(&mut self, target: Position) {
        let mut left = innermost_loop(&self.flow.nodes, self.position);
        while let Some(header) = left.map(|h| &mut self.flow.nodes[h as usize]).filter(|h| h.latch < Some(target)) {
            self.must_repeat |= !std::mem::replace(&mut header.has_divergent_exit, true);
            left = header.enclosing_loop;
        }
    }
}

fn merge(into: &mut Positions, from: &[Position]) {
    if into.is_empty() {
        into.extend_from_slice(from);
    } else if into[..] != *from {
        for &position in from {
            if let Err(place) = into.binary_search(&position) {
                into.insert(place, position);
            }
        }
    }
}

#[inline]
fn uniformity_of(func: &Function, value: Value) -> Uniformity {
    match func.op(value) {
        Opcode::Intrinsic(intrinsic) => intrinsic.uniformity(),
        Opcode::Result(index) if let Opcode::Assembly { uniform_results, .. } = func.op(func.args(value)[0]) => {
            if uniform_results.checked_shr(index).unwrap_or(0) & 1 != 0 {
                Uniformity::Always
            } else {
                Uniformity::Never
            }
        }
        Opcode::Load(_) => match func.ty(func.args(value)[0]).address_space() {
            Some(AddressSpace::PRIVATE | AddressSpace::FLAT) => Uniformity::Never,
            _ => Uniformity::IfOperandsAre,
        },
        Opcode::Atomic(..) | Opcode::CompareSwap(_) | Opcode::Call(_) | Opcode::CallIndirect | Opcode::LaneCopy => {
            Uniformity::Never
        }
        _ => Uniformity::IfOperandsAre,
    }
}

fn has_left_its_loop(flow: &Flow, value: Value, user: Position) -> bool {
    flow.node(flow.definition(value)).scalars_hold_until < user
}

/// The wave goes on iterating after a lane has left, so the lane's own last value must be kept in the lane.
fn copy_values_out_of_loops(func: &mut Function, flow: &mut Flow) {
    let mut copies = FxHashMap::default();
    for position in 0..flow.nodes.len() as Position {
        let block = flow.node(position).block;
        let mut copy_of = |func: &mut Function, flow: &mut Flow, value: Value| {
            if !has_left_its_loop(flow, value, position) {
                return value;
            }
            *copies.entry(value).or_insert_with(|| {
                let copy = func.create(Opcode::LaneCopy, func.ty(value), Flags::NONE, &[value], func.span_of(value));
                let definition = flow.definition(value);
                func.blocks[flow.node(definition).block].insts.push(copy);
                flow.spreads.push(Spread::Divergent);
                flow.definitions.push(definition);
                copy
            })
        };
        for index in 0..func.blocks[block].insts.len() {
            let user = func.blocks[block].insts[index];
            if !func.args(user).iter().any(|&arg| has_left_its_loop(flow, arg, position)) {
                continue;
            }
            for slot in 0..func.args(user).len() {
                func.args_mut(user)[slot] = copy_of(func, flow, func.args(user)[slot]);
            }
        }
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        terminator.for_each_use_mut(|value| *value = copy_of(func, flow, *value));
        func.blocks[block].terminator = terminator;
    }
}
