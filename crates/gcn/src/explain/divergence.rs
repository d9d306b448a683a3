//! Each branch at which lanes may part, with the shortest chain of values from its condition to where lanes first
//! differ. One breadth-first search from all those sources serves every branch.

use crate::trace::Trace;
use cranelift_entity::SecondaryMap;
use std::collections::{HashMap, VecDeque};
use wavecc_ir::{AddressSpace, Function, Opcode, Span, Terminator, Value};
use wavecc_middle::flow::Position;

/// A longer chain loses its middle.
const MAX_LINKS: usize = 32;

#[derive(Clone, Debug)]
pub struct DivergentBranch {
    /// From the condition to the source.
    pub chain: Vec<Link>,
    /// Whether links are left out before the last.
    pub is_shortened: bool,
    /// How many branches have this chain, as those of a `switch` or of an unrolled loop do.
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub span: Span,
    pub cause: Cause,
}

/// Why a value differs between lanes. The first three lead on to the next link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Operand,
    Join,
    LoopExit,
    WorkItemId,
    Intrinsic,
    Load,
    Atomic,
    Call,
    Argument,
    Assembly,
}

struct Search<'a> {
    trace: &'a Trace<'a>,
    /// The values that each makes divergent, and how.
    dependents: SecondaryMap<Value, Vec<(Value, Cause)>>,
    steps: SecondaryMap<Value, Option<Step>>,
    queue: VecDeque<Value>,
}

#[derive(Clone, Copy)]
struct Step {
    cause: Cause,
    next: Option<Value>,
    source: Value,
}

pub(super) fn explain(trace: &Trace) -> Vec<DivergentBranch> {
    let mut search =
        Search { trace, dependents: SecondaryMap::new(), steps: SecondaryMap::new(), queue: VecDeque::new() };
    let joins = search.connect();
    search.run();
    // These are joins for which no branch was found.
    joins.into_iter().for_each(|value| search.start_at(value, Cause::Join));
    search.run();
    let conditions = (0..trace.flow.nodes.len() as Position).filter_map(|position| search.condition(position));
    let (mut branches, mut indices) = (Vec::<DivergentBranch>::new(), HashMap::new());
    for branch in conditions.map(|condition| search.chain(condition)) {
        match *indices.entry(branch.chain.clone()).or_insert(branches.len()) {
            index if index < branches.len() => branches[index].count += 1,
            _ => branches.push(branch),
        }
    }
    branches
}

/// The cause of a value that differs between lanes whatever its operands are.
fn own_cause(func: &Function, value: Value) -> Option<Cause> {
    let is_per_lane =
        |ty: wavecc_ir::Type| matches!(ty.address_space(), Some(AddressSpace::PRIVATE | AddressSpace::FLAT));
    Some(match func.op(value) {
        Opcode::Intrinsic(intrinsic) if intrinsic.name().contains("workitem.id") => Cause::WorkItemId,
        Opcode::Intrinsic(intrinsic) if intrinsic.uniformity() == wavecc_ir::Uniformity::Never => Cause::Intrinsic,
        Opcode::Load(_) if is_per_lane(func.ty(func.args(value)[0])) => Cause::Load,
        Opcode::Atomic(..) | Opcode::CompareSwap(_) => Cause::Atomic,
        Opcode::Call(_) | Opcode::CallIndirect => Cause::Call,
        Opcode::Result(_) if matches!(func.op(func.args(value)[0]), Opcode::Assembly { .. }) => Cause::Assembly,
        _ => return None,
    })
}

impl Search<'_> {
    /// The condition of the branch that ends a block, if it is divergent.
    fn condition(&self, position: Position) -> Option<Value> {
        let Trace { func, flow, .. } = self.trace;
        let Terminator::Branch(condition, _) = func.blocks[flow.node(position).block].terminator else { return None };
        Some(condition).filter(|&condition| !flow.is_uniform(condition))
    }

    /// The condition of the last branch before a block whose lanes have not met again.
    fn parted_before(&self, mut position: Position) -> Option<Value> {
        loop {
            position = position.checked_sub(1)?;
            if let Some(condition) = self.condition(position) {
                return Some(condition);
            }
            position = self.trace.flow.node(position).first_with_same_lanes.min(position);
        }
    }

    /// Lists the dependents and the sources. Returns the values that depend on the path that a lane took.
    fn connect(&mut self) -> Vec<Value> {
        let (Trace { func, flow, .. }, mut joins) = (self.trace, Vec::new());
        let is_divergent = |value: &Value| !flow.is_uniform(*value);
        for (position, node) in (0..).zip(&flow.nodes) {
            let block = &func.blocks[node.block];
            let parted = (node.gathers && !block.params.is_empty()).then(|| self.parted_before(position)).flatten();
            for param in block.params.iter().copied().filter(is_divergent) {
                if position == 0 {
                    self.start_at(param, Cause::Argument);
                }
                parted.into_iter().for_each(|condition| self.dependents[condition].push((param, Cause::Join)));
                joins.extend(node.gathers.then_some(param));
            }
            for value in block.insts.iter().copied().filter(is_divergent) {
                if let Some(cause) = own_cause(func, value) {
                    self.start_at(value, cause);
                }
                func.args(value).iter().for_each(|&arg| self.dependents[arg].push((value, Cause::Operand)));
                if func.op(value) == Opcode::LaneCopy {
                    let exit =
                        self.parted_before(node.scalars_hold_until.saturating_add(1).min(flow.nodes.len() as u32));
                    exit.into_iter().for_each(|condition| self.dependents[condition].push((value, Cause::LoopExit)));
                    joins.push(value);
                }
            }
            for edge in block.terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&func.blocks[edge.target].params) {
                    self.dependents[arg].push((param, Cause::Operand));
                }
            }
        }
        joins
    }

    fn start_at(&mut self, value: Value, cause: Cause) {
        self.reach(value, Step { cause, next: None, source: value });
    }

    fn reach(&mut self, value: Value, step: Step) {
        if self.steps[value].is_none() {
            self.steps[value] = Some(step);
            self.queue.push_back(value);
        }
    }

    fn run(&mut self) {
        while let Some(value) = self.queue.pop_front() {
            let source = self.steps[value].map_or(value, |step| step.source);
            for (dependent, cause) in std::mem::take(&mut self.dependents[value]) {
                self.reach(dependent, Step { cause, next: Some(value), source });
            }
        }
    }

    fn chain(&self, condition: Value) -> DivergentBranch {
        let link = |value: Value| Link {
            span: self.trace.spans[value],
            cause: self.steps[value].map_or(Cause::Operand, |step| step.cause),
        };
        let (mut chain, mut next) = (Vec::<Link>::new(), Some(condition));
        while let Some(value) = next.filter(|_| chain.len() < MAX_LINKS) {
            // One instruction of the input may have become several.
            chain.pop_if(|last| last.span == link(value).span && last.cause == Cause::Operand);
            chain.push(link(value));
            next = self.steps[value].and_then(|step| step.next);
        }
        let source = next.and_then(|value| self.steps[value]).map(|step| step.source);
        chain.extend(source.map(link));
        DivergentBranch { chain, is_shortened: source != next, count: 1 }
    }
}
