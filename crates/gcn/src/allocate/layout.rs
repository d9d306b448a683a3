//! Lays the blocks out as one stream, with as few branches and changes of EXEC as their final contents allow.
//!
//! Only after allocation is it known which edge blocks are empty. One backward walk threads jumps through those,
//! drops skips over short bodies, and drops writes to EXEC that nothing reads; each enables the others.

use crate::mir::{Block, Exit, Frame};
use crate::stream::{Item, Label, Stream};
use cranelift_entity::EntityRef;
use std::ops::Range;
use wavecc_isa::{Form, Implicit, Inst, Op, Operand, Special, Trait, Unit};

/// A body of up to this many instructions costs less to run with no lanes than to test for that.
const MAX_UNSKIPPED: usize = 8;

struct Node {
    items: Range<usize>,
    exit: Exit,
    /// Where a jump to this block may go instead.
    shortcut: Block,
    /// Whether EXEC may be read, from the start of the block on, before it is written.
    needs_exec: bool,
    is_reached: bool,
    label: Option<Label>,
}

#[derive(Default)]
pub(super) struct Code {
    pub items: Vec<Item>,
    /// The labels within inline assembly, and the first thing wrong with it.
    pub label_count: u32,
    pub fault: Option<wavecc_ir::Diagnostic>,
    nodes: Vec<Node>,
}

impl Code {
    pub fn clear(&mut self) {
        self.items.clear();
        self.nodes.clear();
        self.label_count = 0;
    }

    pub fn end_block(&mut self, exit: Exit) {
        let items = self.nodes.last().map_or(0, |node| node.items.end)..self.items.len();
        let shortcut = Block::new(self.nodes.len());
        self.nodes.push(Node { items, exit, shortcut, needs_exec: true, is_reached: false, label: None });
    }

    pub fn lay_out(&mut self, exec: Operand, optimise: bool, stream: &mut Stream) {
        if optimise {
            (1..self.nodes.len()).for_each(|block| self.branch_after_moves(block));
        }
        for block in (0..self.nodes.len()).rev() {
            self.simplify_exit(block, optimise);
            if optimise {
                self.drop_dead_exec_writes(block, exec);
            }
            if let Node { ref items, exit: Exit::Jump(next), .. } = self.nodes[block]
                && items.is_empty()
            {
                self.nodes[block].shortcut = next;
            }
        }
        self.nodes[0].is_reached = true;
        for block in 0..self.nodes.len() {
            if self.nodes[block].is_reached {
                successors(self.nodes[block].exit).for_each(|next| self.nodes[next.index()].is_reached = true);
            }
        }
        self.write(stream);
    }

    /// Where a loop ends when no lane is left, the moves of its way back can come before the test, which saves a jump.
    fn branch_after_moves(&mut self, latch: usize) {
        let Node { ref items, exit: Exit::Jump(header), .. } = self.nodes[latch] else { return };
        let Exit::Branch { op: op @ Op::SCbranchExecz, taken, otherwise } = self.nodes[latch - 1].exit else { return };
        let is_lane_move = |item: &Item| {
            matches!(item, Item::Inst(Inst { op: Op::VMovB32 | Op::VMovB64 | Op::VSwapB32, form: Form::Native, .. }))
        };
        let goes_round = otherwise.index() == latch && header.index() < latch && taken.index() > latch;
        if goes_round && !items.is_empty() && self.items[items.clone()].iter().all(is_lane_move) {
            self.nodes[latch - 1].exit = Exit::Jump(otherwise);
            self.nodes[latch].exit = Exit::Branch { op, taken, otherwise: header };
        }
    }

    /// Blocks after this one are final. A loop header is not, and still stands for itself and needs EXEC.
    fn simplify_exit(&mut self, block: usize, optimise: bool) {
        let thread = |next: Block| self.nodes[next.index()].shortcut;
        self.nodes[block].exit = match self.nodes[block].exit {
            Exit::Jump(next) => Exit::Jump(thread(next)),
            Exit::Branch { op, taken, otherwise } => match (op, thread(taken), thread(otherwise)) {
                (_, taken, otherwise) if taken == otherwise => Exit::Jump(taken),
                (Op::SCbranchExecz, skip, body) | (Op::SCbranchExecnz, body, skip)
                    if optimise && self.runs_cheaply_into(block, body, skip) =>
                {
                    Exit::Jump(body)
                }
                (op, taken, otherwise) => Exit::Branch { op, taken, otherwise },
            },
            Exit::End => Exit::End,
        };
    }

    /// Whether `body` leads straight on to `end`, through little code and none that needs a lane.
    fn runs_cheaply_into(&self, mut previous: usize, mut body: Block, end: Block) -> bool {
        let mut length = 0;
        while body.index() > previous && body < end {
            let Node { ref items, exit: Exit::Jump(next), .. } = self.nodes[body.index()] else { return false };
            length += items.len();
            if length > MAX_UNSKIPPED || !self.items[items.clone()].iter().all(is_harmless_without_lanes) {
                return false;
            }
            (previous, body) = (body.index(), next);
        }
        body == end
    }

    fn drop_dead_exec_writes(&mut self, block: usize, exec: Operand) {
        let Node { exit, ref items, .. } = self.nodes[block];
        let (mut needs_exec, mut needs_scc) = match exit {
            Exit::Branch { op, .. } => {
                (op.info().reads.contains(Implicit::EXEC), op.info().reads.contains(Implicit::SCC))
            }
            _ => (false, false),
        };
        needs_exec |= successors(exit).any(|next| self.nodes[next.index()].needs_exec);
        let (items, mut kept) = (items.clone(), items.end);
        for at in items.clone().rev() {
            if let Item::Inst(inst) = &self.items[at] {
                let info = inst.op.info();
                let replaces_exec = info.unit == Unit::Salu && inst.dst[0] == exec;
                if replaces_exec && !needs_exec && !(info.writes.contains(Implicit::SCC) && needs_scc) {
                    continue;
                }
                needs_exec = needs_exec && !replaces_exec || reads_exec(inst);
                needs_scc = needs_scc && !info.writes.contains(Implicit::SCC)
                    || info.reads.contains(Implicit::SCC)
                    || inst.src.iter().any(|src| matches!(src, Operand::Special(Special::Scc)));
            } else if let Item::Branch(..) = self.items[at] {
                (needs_exec, needs_scc) = (true, true);
            }
            kept -= 1;
            if kept != at {
                self.items[kept] = self.items[at];
            }
        }
        (self.nodes[block].items, self.nodes[block].needs_exec) = (kept..items.end, needs_exec);
    }

    /// The branches that end a block, given the block that follows it.
    fn branches(&self, block: usize) -> impl Iterator<Item = (Op, Block)> + use<> {
        let following = (block + 1..self.nodes.len()).find(|&next| self.nodes[next].is_reached).map(Block::new);
        let (conditional, last) = match self.nodes[block].exit {
            Exit::Jump(next) => (None, Some(next)),
            // Of two branches, the one that goes round a loop comes first.
            Exit::Branch { op, taken, otherwise } if Some(taken) == following || otherwise.index() <= block => {
                (Some((inverse(op), otherwise)), Some(taken))
            }
            Exit::Branch { op, taken, otherwise } => (Some((op, taken)), Some(otherwise)),
            Exit::End => (None, None),
        };
        conditional.into_iter().chain(last.filter(|&next| Some(next) != following).map(|next| (Op::SBranch, next)))
    }

    fn write(&mut self, stream: &mut Stream) {
        stream.items.clear();
        stream.label_count = self.label_count;
        for block in 0..self.nodes.len() {
            if self.nodes[block].is_reached {
                self.branches(block).for_each(|(_, next)| self.nodes[next.index()].label = Some(Label(0)));
            }
        }
        for label in self.nodes.iter_mut().filter_map(|node| node.label.as_mut()) {
            *label = Label(stream.label_count);
            stream.label_count += 1;
        }
        for (block, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_reached) {
            stream.items.extend(node.label.map(Item::Label));
            stream.items.extend_from_slice(&self.items[node.items.clone()]);
            let to_item = |(op, next): (Op, Block)| Some(Item::Branch(op, self.nodes[next.index()].label?));
            stream.items.extend(self.branches(block).filter_map(to_item));
        }
    }
}

fn successors(exit: Exit) -> impl Iterator<Item = Block> {
    let both = match exit {
        Exit::Jump(next) => [Some(next), None],
        Exit::Branch { taken, otherwise, .. } => [Some(taken), Some(otherwise)],
        Exit::End => [None, None],
    };
    both.into_iter().flatten()
}

fn inverse(branch: Op) -> Op {
    match branch {
        Op::SCbranchScc0 => Op::SCbranchScc1,
        Op::SCbranchScc1 => Op::SCbranchScc0,
        Op::SCbranchExecz => Op::SCbranchExecnz,
        Op::SCbranchExecnz => Op::SCbranchExecz,
        Op::SCbranchVccz => Op::SCbranchVccnz,
        Op::SCbranchVccnz => Op::SCbranchVccz,
        _ => unreachable!("{branch:?} does not end a block"),
    }
}

/// Anything but scalar arithmetic, a scalar load and the end of a kernel is taken to read it.
fn reads_exec(inst: &Inst) -> bool {
    let info = inst.op.info();
    let names_exec = |&src: &Operand| {
        matches!(src, Operand::Special(Special::Exec | Special::ExecLo | Special::ExecHi | Special::Execz))
    };
    let is_scalar = info.unit == Unit::Salu && !info.has(Trait::Branch) && !info.has(Trait::Call)
        || info.unit == Unit::Smem
        || inst.op == Op::SEndpgm;
    !is_scalar || info.reads.contains(Implicit::EXEC) || inst.src.iter().any(names_exec)
}

/// A matrix instruction ignores EXEC. Memory instructions would be harmless, but still wait their turn.
fn is_harmless_without_lanes(item: &Item) -> bool {
    let Item::Inst(inst) = item else { return false };
    let info = inst.op.info();
    let has_result = inst.dst[0] != Operand::None || info.writes.contains(Implicit::SCC);
    let computes =
        info.unit == Unit::Salu && has_result && !info.has(Trait::Call) && inst.dst[0] != Frame::STACK_POINTER;
    computes || info.unit == Unit::Valu && !info.has(Trait::CrossLane) && !info.has(Trait::Matrix)
}
