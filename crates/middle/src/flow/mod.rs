//! Structurising: decides how one wave runs a control-flow graph whose lanes may part ways.
//!
//! The wave visits blocks in one order that is topological apart from back edges and keeps each loop and each
//! dominator subtree together. Lanes that take an edge which the wave cannot follow yet *wait* for its target, and the
//! wave always goes on to the earliest block that it or a waiting lane needs. A branch that no waiting lane stands
//! in the way of stays a plain jump. This is the partial linearisation of Moll and Hack (PLDI 2018). It takes any
//! reducible graph as it is, with no guard flags and no copied code, and it shows exactly where lanes rejoin,
//! which is what uniformity needs to know.

mod canonical;
mod diverge;
mod layout;
mod reducible;
mod uniformity;

pub use diverge::make_all_divergent;

use crate::cfg::Cfg;
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavecc_ir::{Block, Function, Value};

/// A block's place in the wave's order.
pub type Position = u32;

/// Positions in ascending order.
pub type Positions = SmallVec<[Position; 4]>;

/// How a value varies across a wave, and so where it can be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// The same in all lanes, and computed by the scalar unit.
    Scalar,
    /// The same in all lanes, but computed by the vector unit.
    Replicated,
    Divergent,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub block: Block,
    pub loop_depth: u16,
    /// For a loop header, the position of its only back edge, which ends the loop.
    pub latch: Option<Position>,
    /// For a loop header, the targets of the edges that leave the loop.
    pub exits: Positions,
    /// An earlier block that dominates this one and whose lanes all arrive here, with nothing else between.
    pub anchor: Option<Position>,
    /// The earliest block that a chain of anchors leads to.
    pub first_with_same_lanes: Position,
    /// Whether lanes wait for this block, so that it starts by enabling them.
    pub gathers: bool,
    /// Whether the branch that ends this block narrows the active lanes to those that enter the next block.
    pub splits: bool,
    /// The later blocks that lanes may be waiting for while this one runs.
    pub waiting: Positions,
    /// The last position at which a scalar defined here still holds what each lane saw.
    pub scalars_hold_until: Position,
    /// The header of the innermost loop around this block; for a header, around its loop.
    enclosing_loop: Option<Position>,
    /// For a loop header, whether lanes may leave the loop at different times.
    has_divergent_exit: bool,
}

/// The plan for one function. It keeps its buffers for the next.
#[derive(Default)]
pub struct Flow {
    pub nodes: Vec<Node>,
    positions: Vec<Position>,
    spreads: Vec<Spread>,
    definitions: Vec<Position>,
    cfg: Cfg,
    layout: layout::Buffers,
}

impl Flow {
    /// Reshapes the graph and orders its blocks.
    ///
    /// Afterwards it is reducible, and has one return, in the last block. Each loop has one entry edge, one back edge
    /// and an exit. The targets of a branch have no other predecessor and no parameters.
    pub fn structurise(&mut self, func: &mut Function) {
        self.cfg.compute(func);
        reducible::add_dispatch_headers(func, &mut self.cfg);
        canonical::reshape(func, &mut self.cfg);
        layout::order_blocks(func, self);
    }

    /// Finds which values and branches differ between lanes, and where lanes wait.
    ///
    /// `unit` tells where the target computes an instruction, given the widest spread of its operands. A value that
    /// is used after a loop with a divergent exit gets there through a `LaneCopy`.
    pub fn find_uniformity(&mut self, func: &mut Function, unit: impl Fn(&Function, Value, Spread) -> Spread) {
        uniformity::analyse(func, self, unit);
    }

    pub fn position(&self, block: Block) -> Position {
        self.positions[block.index()]
    }

    pub fn node(&self, position: Position) -> &Node {
        &self.nodes[position as usize]
    }

    #[inline]
    pub fn spread(&self, value: Value) -> Spread {
        self.spreads[value.index()]
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.spread(value) != Spread::Divergent
    }

    /// Where a value is defined; the entry for a constant.
    pub fn definition(&self, value: Value) -> Position {
        self.definitions[value.index()]
    }
}
