//! Natural loops, and the passes that move code around them. Irreducible cycles are left alone.

mod copy;
pub(crate) mod hoist;
pub(crate) mod rotate;
pub(crate) mod sink;
mod stride;
mod trips;
pub(crate) mod unroll;

use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Function};

#[derive(Clone, Copy)]
pub(crate) struct Loop {
    pub header: Block,
    pub parent: Option<usize>,
}

/// Inner loops come before those around them.
#[derive(Default)]
pub(crate) struct Loops {
    pub all: Vec<Loop>,
    innermost: Vec<Option<u32>>,
    /// For each loop, one around it that was outermost when last asked.
    outer: Vec<usize>,
}

impl Loops {
    pub fn compute(&mut self, func: &Function, cfg: &Cfg) {
        self.all.clear();
        self.outer.clear();
        crate::refill(&mut self.innermost, func.blocks.len(), None);
        let mut pending = Vec::new();
        for &header in cfg.order().iter().rev() {
            pending.extend(latches(cfg, header));
            if pending.is_empty() {
                continue;
            }
            let id = self.all.len();
            self.all.push(Loop { header, parent: None });
            self.outer.push(id);
            self.innermost[header.index()] = Some(id as u32);
            while let Some(block) = pending.pop() {
                let Some(mut inner) = self.of(block) else {
                    self.innermost[block.index()] = Some(id as u32);
                    pending.extend(cfg.predecessors(block));
                    continue;
                };
                while self.outer[inner] != inner {
                    inner = std::mem::replace(&mut self.outer[inner], id);
                }
                if inner != id {
                    (self.outer[inner], self.all[inner].parent) = (id, Some(id));
                    pending.extend(cfg.predecessors(self.all[inner].header));
                }
            }
        }
    }

    /// The innermost loop around a block.
    pub fn of(&self, block: Block) -> Option<usize> {
        self.innermost[block.index()].map(|id| id as usize)
    }

    /// Each inner loop with the one around it, innermost first.
    pub fn nesting(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.all.iter().enumerate().filter_map(|(id, each)| Some((id, each.parent?)))
    }

    pub fn contains(&self, id: usize, block: Block) -> bool {
        std::iter::successors(self.of(block), |&inner| self.all[inner].parent).find(|&around| around >= id) == Some(id)
    }
}

/// The blocks whose edges lead back to a header that dominates them.
fn latches(cfg: &Cfg, header: Block) -> impl Iterator<Item = Block> + '_ {
    cfg.predecessors(header).iter().copied().filter(move |&from| cfg.dominates(header, from))
}

/// Sends the edges that enter a loop to a new block instead, which takes the header's parameters.
fn redirect_entries(func: &mut Function, cfg: &Cfg, header: Block, to: Block) {
    for &from in cfg.predecessors(header).iter().filter(|&&from| !cfg.dominates(header, from)) {
        let edges = func.blocks[from].terminator.edges_mut().iter_mut();
        edges.filter(|edge| edge.target == header).for_each(|edge| edge.target = to);
    }
}
