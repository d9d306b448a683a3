//! Predecessors, reverse post-order and dominators of the blocks that the entry reaches.

use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// Valid until an edge changes. Its tables are indexed by rank, the place in reverse post-order.
#[derive(Default)]
pub struct Cfg {
    order: Vec<Block>,
    rank: Vec<u32>,
    predecessor_starts: Vec<u32>,
    predecessors: Vec<Block>,
    idom: Vec<u32>,
    /// Each block's place in `preorder`, and the size of its dominator subtree.
    subtree: Vec<(u32, u32)>,
    preorder: Vec<Block>,
    stack: Vec<(Block, u8)>,
    cursors: Vec<u32>,
}

impl Cfg {
    pub fn compute(&mut self, func: &Function) {
        self.order_blocks(func);
        self.find_predecessors(func);
        crate::refill(&mut self.idom, self.order.len(), UNREACHED);
        self.idom[0] = 0;
        self.refine_dominators();
        self.number_dominator_tree();
        if !self.is_reducible() {
            while self.refine_dominators() {}
            self.number_dominator_tree();
        }
    }

    /// The reachable blocks in reverse post-order.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks in pre-order of the dominator tree, siblings in reverse post-order.
    pub fn dominator_order(&self) -> &[Block] {
        &self.preorder
    }

    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.rank[block.index()] as usize
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank.get(block.index()).is_some_and(|&rank| rank != UNREACHED)
    }

    /// One entry per edge, in reverse post-order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors_at(self.rank(block))
    }

    /// The entry block is its own immediate dominator.
    pub fn idom(&self, block: Block) -> Block {
        self.order[self.idom[self.rank(block)] as usize]
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, size) = self.subtree[self.rank(above)];
        self.subtree[self.rank(below)].0.wrapping_sub(start) < size
    }

    /// Whether an edge goes backwards in reverse post-order, as some edge of every cycle does.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.rank(to) <= self.rank(from)
    }

    #[inline]
    fn predecessors_at(&self, rank: usize) -> &[Block] {
        &self.predecessors[self.predecessor_starts[rank] as usize..self.predecessor_starts[rank + 1] as usize]
    }

    fn order_blocks(&mut self, func: &Function) {
        self.order.clear();
        self.rank.clear();
        self.rank.resize(func.blocks.len(), UNREACHED);
        self.rank[Function::ENTRY.index()] = 0;
        self.stack.push((Function::ENTRY, 0));
        while let Some((block, visited)) = self.stack.last_mut() {
            // The last successor is visited first, so the first one comes first in the reversed order.
            let Some(next) = func.successors(*block).nth_back(*visited as usize) else {
                self.order.push(*block);
                self.stack.pop();
                continue;
            };
            *visited += 1;
            if std::mem::replace(&mut self.rank[next.index()], 0) == UNREACHED {
                self.stack.push((next, 0));
            }
        }
        self.order.reverse();
        for (rank, block) in self.order.iter().enumerate() {
            self.rank[block.index()] = rank as u32;
        }
    }

    fn find_predecessors(&mut self, func: &Function) {
        let starts = &mut self.predecessor_starts;
        starts.clear();
        starts.resize(self.order.len() + 1, 0);
        for successor in self.order.iter().flat_map(|&block| func.successors(block)) {
            starts[self.rank[successor.index()] as usize] += 1;
        }
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        self.predecessors.resize(total as usize, Function::ENTRY);
        for &block in self.order.iter().rev() {
            for successor in func.successors(block) {
                let start = &mut starts[self.rank[successor.index()] as usize];
                *start -= 1;
                self.predecessors[*start as usize] = block;
            }
        }
    }

    /// A round of Cooper, Harvey and Kennedy's iteration; says whether it changed anything. The first sees no
    /// retreating edge, and is exact for a reducible graph.
    fn refine_dominators(&mut self) -> bool {
        let mut changed = false;
        for rank in 1..self.order.len() {
            let ranks = self.predecessors_at(rank).iter().map(|block| self.rank[block.index()]);
            let known = ranks.filter(|&rank| self.idom[rank as usize] != UNREACHED);
            let idom = known.rev().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(0);
            changed |= std::mem::replace(&mut self.idom[rank], idom) != idom;
        }
        changed
    }

    fn is_reducible(&self) -> bool {
        self.order.iter().all(|&block| {
            let mut latches = self.predecessors(block).iter().rev().take_while(|&&from| self.retreats(from, block));
            latches.all(|&latch| self.dominates(block, latch))
        })
    }

    fn common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.idom[*later as usize];
        }
        a
    }

    fn number_dominator_tree(&mut self) {
        let count = self.order.len();
        self.subtree.clear();
        self.subtree.resize(count, (0, 1));
        for rank in (1..count).rev() {
            self.subtree[self.idom[rank] as usize].1 += self.subtree[rank].1;
        }
        self.cursors.clear();
        self.cursors.resize(count, 1);
        self.preorder.clear();
        self.preorder.resize(count, Function::ENTRY);
        for rank in 1..count {
            let cursor = &mut self.cursors[self.idom[rank] as usize];
            let start = *cursor;
            *cursor += self.subtree[rank].1;
            self.subtree[rank].0 = start;
            self.cursors[rank] = start + 1;
            self.preorder[start as usize] = self.order[rank];
        }
    }
}
