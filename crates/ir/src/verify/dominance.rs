//! Dominance between blocks, by the iteration of Cooper, Harvey and Kennedy. Blocks go by their reverse postorder.

use crate::{Block, Function};
use cranelift_entity::EntityRef;

pub const UNREACHED: u32 = u32::MAX;

#[derive(Default)]
pub struct Dominance {
    pub order: Vec<Block>,
    pub position: Vec<u32>,
    stack: Vec<(Block, usize)>,
    /// `(to, from)`, sorted.
    edges: Vec<(u32, u32)>,
    parent: Vec<u32>,
    /// The preorder numbers of each block's subtree in the dominator tree: the first, and how many.
    subtree: Vec<(u32, u32)>,
}

impl Dominance {
    pub fn compute(&mut self, func: &Function) {
        self.sort_blocks(func);
        self.find_parents(func);
        self.subtree.clear();
        self.subtree.resize(self.order.len(), (0, 1));
        // Children come after their parent, so one backward pass gives each its offset within the parent.
        for block in (1..self.order.len()).rev() {
            let parent = self.parent[block] as usize;
            self.subtree[block].0 = self.subtree[parent].1;
            self.subtree[parent].1 += self.subtree[block].1;
        }
        for block in 1..self.order.len() {
            self.subtree[block].0 += self.subtree[self.parent[block] as usize].0;
        }
    }

    #[inline]
    pub fn dominates(&self, above: u32, below: u32) -> bool {
        above == below || {
            let (first, count) = self.subtree[above as usize];
            self.subtree[below as usize].0.wrapping_sub(first) < count
        }
    }

    fn sort_blocks(&mut self, func: &Function) {
        self.order.clear();
        self.position.clear();
        self.position.resize(func.blocks.len(), UNREACHED);
        self.stack.push((Function::ENTRY, 0));
        while let Some((block, next)) = self.stack.pop() {
            self.position[block.index()] = 0;
            match func.blocks[block].terminator.edges().get(next) {
                Some(edge) => {
                    self.stack.push((block, next + 1));
                    if self.position[edge.target.index()] == UNREACHED {
                        self.stack.push((edge.target, 0));
                    }
                }
                None => self.order.push(block),
            }
        }
        self.order.reverse();
        self.order.iter().zip(0..).for_each(|(block, position)| self.position[block.index()] = position);
    }

    fn find_parents(&mut self, func: &Function) {
        self.edges.clear();
        for (&block, from) in self.order.iter().zip(0..) {
            self.edges.extend(func.successors(block).map(|to| (self.position[to.index()], from)));
        }
        self.edges.sort_unstable();
        let parent = &mut self.parent;
        parent.clear();
        parent.resize(self.order.len(), UNREACHED);
        parent[0] = 0;
        let has_cycles = self.edges.iter().any(|&(to, from)| to <= from);
        loop {
            let mut changed = false;
            for edges in self.edges.chunk_by(|a, b| a.0 == b.0) {
                // Taking the latest predecessor first keeps a ladder of exits to one block linear.
                let known = edges.iter().rev().map(|edge| edge.1).filter(|&from| parent[from as usize] != UNREACHED);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        (a, b) = (parent[a.max(b) as usize], a.min(b));
                    }
                    a
                });
                let common = common.unwrap_or(0);
                changed |= std::mem::replace(&mut parent[edges[0].0 as usize], common) != common;
            }
            if !(changed && has_cycles) {
                return;
            }
        }
    }
}
