//! Orders the blocks of a canonical graph, and finds its loops and anchors.
//!
//! The order is a pre-order of the dominator tree in which a block that follows a loop hangs from the loop's header,
//! after the blocks of the loop itself.

use super::{Flow, Node, Position, Positions};
use crate::cfg::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Function, Terminator};

/// A block, indexed by its rank in reverse post-order.
#[derive(Clone, Copy, Default)]
struct Ranked {
    /// The header of the innermost loop around it; for a header, around its loop.
    enclosing_loop: Option<u32>,
    /// A shortcut towards the outermost loop found so far.
    outermost: u32,
    is_header: bool,
    depth: u16,
    parent: u32,
    follows_parent_loop: bool,
    size: u32,
    /// How many of its descendants come after its loop.
    size_after_loop: u32,
    /// The next free positions for children inside and after its loop.
    cursors: [Position; 2],
    position: Position,
    /// The latest position that an edge from its subtree leads to.
    reach: Position,
}

#[derive(Default)]
pub struct Buffers {
    ranked: Vec<Ranked>,
    stack: Vec<u32>,
    rank_at: Vec<u32>,
    reach_so_far: Vec<Position>,
}

pub fn order_blocks(func: &Function, flow: &mut Flow) {
    let Flow { cfg, layout, positions, .. } = flow;
    layout.ranked.clear();
    layout.ranked.extend((0..cfg.order().len() as u32).map(|outermost| Ranked {
        outermost,
        size: 1,
        ..Ranked::default()
    }));
    find_loops(cfg, layout);
    build_tree(cfg, &mut layout.ranked);
    place(func, cfg, &mut layout.ranked);
    positions.resize(func.blocks.len(), 0);
    layout.rank_at.resize(cfg.order().len(), 0);
    for (rank, (block, ranked)) in cfg.order().iter().zip(&layout.ranked).enumerate() {
        positions[block.index()] = ranked.position;
        layout.rank_at[ranked.position as usize] = rank as u32;
    }
    make_nodes(flow);
    find_anchors(func, flow);
}

/// Walks back from each latch, inner loops first, stepping over the loops already found.
fn find_loops(cfg: &Cfg, Buffers { ranked, stack, .. }: &mut Buffers) {
    for (header, &block) in cfg.order().iter().enumerate().rev() {
        let Some(&latch) = cfg.predecessors(block).last().filter(|&&from| cfg.retreats(from, block)) else { continue };
        ranked[header].is_header = true;
        stack.push(cfg.rank(latch) as u32);
        while let Some(start) = stack.pop() {
            let mut member = start as usize;
            while ranked[member].outermost as usize != member {
                member = std::mem::replace(&mut ranked[member].outermost, header as u32) as usize;
            }
            if member != header {
                ranked[member].enclosing_loop = Some(header as u32);
                ranked[member].outermost = header as u32;
                stack.extend(cfg.predecessors(cfg.order()[member]).iter().map(|&from| cfg.rank(from) as u32));
            }
        }
    }
}

fn build_tree(cfg: &Cfg, ranked: &mut [Ranked]) {
    for rank in 1..ranked.len() {
        let own_loop = ranked[rank].enclosing_loop;
        let outer_depth = own_loop.map_or(0, |header| ranked[header as usize].depth);
        ranked[rank].depth = outer_depth.saturating_add(ranked[rank].is_header as u16);
        let mut parent = cfg.rank(cfg.idom(cfg.order()[rank])) as u32;
        let mut left =
            if ranked[parent as usize].is_header { Some(parent) } else { ranked[parent as usize].enclosing_loop };
        while let Some(header) = left.filter(|_| left != own_loop) {
            parent = header;
            ranked[rank].follows_parent_loop = true;
            left = ranked[header as usize].enclosing_loop;
        }
        ranked[rank].parent = parent;
    }
    for rank in (1..ranked.len()).rev() {
        let Ranked { parent, size, follows_parent_loop, .. } = ranked[rank];
        ranked[parent as usize].size += size;
        ranked[parent as usize].size_after_loop += if follows_parent_loop { size } else { 0 };
    }
}

fn place(func: &Function, cfg: &Cfg, ranked: &mut [Ranked]) {
    let take_place = |ranked: &mut [Ranked], rank: usize| {
        let Ranked { parent, size, follows_parent_loop, position, .. } = ranked[rank];
        if position == 0 && rank != 0 {
            let cursor = &mut ranked[parent as usize].cursors[follows_parent_loop as usize];
            *cursor += size;
            ranked[rank].position = *cursor - size;
        }
    };
    for (rank, &block) in cfg.order().iter().enumerate() {
        take_place(ranked, rank);
        let this = &mut ranked[rank];
        this.cursors = [this.position + 1, this.position + this.size - this.size_after_loop];
        // An empty side goes second, where it often costs nothing.
        if let Terminator::Branch(_, [first, second]) = &func.blocks[block].terminator {
            let side = &func.blocks[first.target];
            let second = cfg.rank(second.target);
            if side.insts.is_empty() && ranked[cfg.rank(first.target)].size == 1 && !ranked[second].follows_parent_loop
            {
                take_place(ranked, second);
            }
        }
    }
}

fn make_nodes(Flow { cfg, layout, nodes, positions, .. }: &mut Flow) {
    nodes.clear();
    nodes.extend(layout.rank_at.iter().map(|&rank| {
        let (ranked, block) = (&layout.ranked[rank as usize], cfg.order()[rank as usize]);
        Node {
            block,
            loop_depth: ranked.depth,
            latch: cfg.predecessors(block).last().filter(|_| ranked.is_header).map(|latch| positions[latch.index()]),
            exits: Positions::new(),
            anchor: None,
            first_with_same_lanes: ranked.position,
            gathers: false,
            splits: false,
            waiting: Positions::new(),
            scalars_hold_until: Position::MAX,
            enclosing_loop: ranked.enclosing_loop.map(|header| layout.ranked[header as usize].position),
            has_divergent_exit: false,
        }
    }));
    for position in 1..nodes.len() as Position {
        let &[from] = cfg.predecessors(nodes[position as usize].block) else { continue };
        let mut left = innermost_loop(nodes, positions[from.index()]);
        while let Some(header) = left.map(|header| &mut nodes[header as usize]).filter(|h| h.latch < Some(position)) {
            header.exits.push(position);
            left = header.enclosing_loop;
        }
    }
}

/// The header of the innermost loop that contains a block, which may be the block itself.
pub fn innermost_loop(nodes: &[Node], position: Position) -> Option<Position> {
    let node = &nodes[position as usize];
    if node.latch.is_some() { Some(position) } else { node.enclosing_loop }
}

/// A block is anchored to its parent in the tree if no edge from between them leads past it.
fn find_anchors(func: &Function, Flow { layout, nodes, positions, .. }: &mut Flow) {
    let Buffers { ranked, rank_at, reach_so_far, .. } = layout;
    reach_so_far.clear();
    reach_so_far.extend(
        nodes.iter().map(|node| func.successors(node.block).map(|to| positions[to.index()]).max().unwrap_or(0)),
    );
    for (&rank, &own_reach) in rank_at.iter().zip(reach_so_far.iter()).rev() {
        let this = &mut ranked[rank as usize];
        this.reach = this.reach.max(own_reach);
        let Ranked { parent, reach, .. } = *this;
        ranked[parent as usize].reach = ranked[parent as usize].reach.max(reach);
    }
    for (position, &rank) in rank_at.iter().enumerate().skip(1) {
        let this = ranked[rank as usize];
        let parent = ranked[this.parent as usize].position;
        if reach_so_far[parent as usize] <= position as Position && !this.is_header {
            // The lanes of a loop are those of the block before its header.
            let anchor = parent - this.follows_parent_loop as Position;
            nodes[position].anchor = Some(anchor);
            nodes[position].first_with_same_lanes = nodes[anchor as usize].first_with_same_lanes;
        }
        reach_so_far[parent as usize] = reach_so_far[parent as usize].max(this.reach);
    }
}
