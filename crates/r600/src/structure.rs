//! Nests the blocks of any reducible graph into ifs and loops, without copying any.
//!
//! Blocks come in the order of [`Flow`]. A *scope* is a run of them that only the lanes of its first block can reach.
//! The two sides of a branch are scopes that its condition opens. Where other lanes are still waiting for a later block,
//! a scope opens with a *guard*: each lane holds the position that it is heading for, and the guard compares that.
//! Only edges that meet a guard need to set it, so structured code pays nothing.

use wavecc_ir::{Function, Terminator};
use wavecc_middle::flow::{Flow, Position};

use crate::refill;

/// Beyond this depth a scope holds one block, so that a long chain of branches does not fill the stack.
const MAX_NESTING: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Block(Position),
    /// Opens the scope of the block that follows a branch.
    Then,
    /// Leaves the innermost loop if the branch of the last block does not lead to the next.
    Break,
    Else,
    Guard(Position),
    EndIf,
    Loop,
    EndLoop,
    /// Leaves the innermost loop if the lane is heading beyond this position.
    BreakBeyond(Position),
}

#[derive(Clone, Copy)]
struct Scope {
    start: Position,
    /// The last position for which one of its lanes is waiting.
    reach: Position,
    opened_by: Step,
}

#[derive(Default)]
pub struct Structure {
    pub steps: Vec<Step>,
    /// For each position, how many tests of where lanes are heading come before its block.
    tests: Vec<u32>,
    first_predecessor: Vec<Position>,
    scopes: Vec<Scope>,
    /// The header and the latch of each open loop.
    loops: Vec<(Position, Position)>,
}

impl Structure {
    pub fn plan(&mut self, func: &Function, flow: &Flow) {
        let successors = |at: Position| func.successors(flow.node(at).block).map(|block| flow.position(block));
        let count = flow.nodes.len() as Position;
        refill(&mut self.first_predecessor, count as usize, 0);
        for at in (0..count).rev() {
            successors(at).for_each(|to| self.first_predecessor[to as usize] = at);
        }
        refill(&mut self.tests, count as usize + 1, 0);
        refill(&mut self.scopes, 1, Scope { start: 0, reach: 0, opened_by: Step::Block(0) });
        self.steps.clear();
        let mut forks = false;
        for at in 0..count {
            self.enter(at, forks);
            self.tests[at as usize + 1] = self.tests[at as usize];
            if let Some(latch) = flow.node(at).latch {
                self.open(Step::Loop, at);
                self.loops.push((at, latch));
            }
            self.steps.push(Step::Block(at));
            let leaves = self.head_for(successors(at));
            self.steps.extend(leaves.then_some(Step::Break));
            forks = !leaves && matches!(func.blocks[flow.node(at).block].terminator, Terminator::Branch(..));
            if let Some((header, _)) = self.loops.pop_if(|(_, latch)| *latch == at) {
                while self.close().opened_by != Step::Loop {}
                if self.head_for(flow.node(header).exits.iter().copied()) {
                    self.steps.push(Step::BreakBeyond(self.latch()));
                    self.tests[at as usize + 1] += 1;
                }
            }
        }
        while self.scopes.len() > 1 {
            self.close();
        }
    }

    /// Whether a lane that goes from one block to another must say so.
    pub fn meets_test(&self, from: Position, to: Position) -> bool {
        self.tests[to as usize] > self.tests[from as usize]
    }

    fn latch(&self) -> Position {
        self.loops.last().map_or(Position::MAX, |&(_, latch)| latch)
    }

    fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function's scope stays open")
    }

    /// Notes where lanes go on to, and says whether some leave the innermost loop.
    fn head_for(&mut self, targets: impl Iterator<Item = Position>) -> bool {
        let (latch, mut leaves) = (self.latch(), false);
        let scope = self.innermost();
        for target in targets {
            leaves |= target > latch;
            scope.reach = scope.reach.max(if target > latch { 0 } else { target });
        }
        leaves
    }

    fn open(&mut self, opened_by: Step, start: Position) {
        self.steps.push(opened_by);
        self.scopes.push(Scope { start, reach: 0, opened_by });
    }

    fn close(&mut self) -> Scope {
        let scope = self.scopes.pop().expect("a scope is open");
        self.steps.push(if scope.opened_by == Step::Loop { Step::EndLoop } else { Step::EndIf });
        self.innermost().reach = self.innermost().reach.max(scope.reach);
        scope
    }

    /// Makes the lanes of a block the active ones.
    fn enter(&mut self, at: Position, follows_fork: bool) {
        let (from, mut closed) = (self.first_predecessor[at as usize], None);
        while self.innermost().start > from
            || self.scopes.len() > MAX_NESTING && self.innermost().opened_by != Step::Loop
        {
            closed = Some(self.close());
        }
        match closed {
            // Nothing else leads to the targets of a branch.
            Some(Scope { start, opened_by: Step::Then, .. }) if start == from + 1 => {
                self.steps.pop();
                self.open(Step::Else, at);
            }
            _ if self.innermost().reach <= at => {}
            None if follows_fork => self.open(Step::Then, at),
            _ => {
                self.open(Step::Guard(at), at);
                self.tests[at as usize] += 1;
            }
        }
    }
}
