//! Mends branches whose offset cannot be used: one beyond 16 bits, or 0x3f on GFX10.1.
//!
//! A long branch hops along islands of `s_branch`, which the code around them jumps over. Unlike a computed jump, that
//! needs no free SGPRs and keeps SCC, and since it only lengthens paths, the waits and hazard cures still hold.

use std::collections::BTreeMap;

use wavecc_isa::{Feature, Form, Op, Operand, Target};

use super::encode::Layout;
use super::flow::Insertions;
use super::{immediate, store_wait};
use crate::stream::{Item, Label, Stream};

/// In bytes: half the reach of a branch, which leaves the other half for the islands themselves.
const ISLAND_SPACING: u32 = 64 << 10;
/// In dwords: branches this long are rerouted along with those out of reach, since the islands will lengthen them.
const LONG: u32 = 28 << 10;

struct Island {
    position: usize,
    address: u32,
    /// For each final target, the label of its hop here and where that goes next.
    hops: BTreeMap<u32, (Label, Label)>,
}

pub(super) fn route_through_islands(stream: &mut Stream, target: &Target, layout: &Layout, out: &mut Insertions) {
    let mut islands = sites(stream, layout);
    let mut new_label = || {
        stream.label_count += 1;
        Label(stream.label_count - 1)
    };
    for branch in layout.branches.iter().filter(|branch| layout.offset(branch).unsigned_abs() > LONG) {
        let destination = layout.labels[branch.target.0 as usize];
        let [here, there] = [branch.address, destination].map(|at| islands.partition_point(|site| site.address <= at));
        let mut next = branch.target;
        let mut hop = |island: &mut Island| {
            next = island.hops.entry(branch.target.0).or_insert_with(|| (new_label(), next)).0;
        };
        // The chain is built from the target back to the branch.
        if here < there {
            islands[here..there].iter_mut().rev().for_each(&mut hop);
        } else {
            islands[there..here].iter_mut().for_each(&mut hop);
        }
        stream.items[branch.position] = Item::Branch(branch.op, next);
    }
    for island in islands.iter().filter(|island| !island.hops.is_empty()) {
        out.position = island.position;
        let shore = new_label();
        out.push_item(Item::Branch(Op::SBranch, shore));
        for &(label, next) in island.hops.values() {
            out.push_item(Item::Label(label));
            out.push_item(Item::Branch(Op::SBranch, next));
        }
        out.push_item(Item::Label(shore));
        // The jump over the island may be the first branch between an LDS and a VMEM access.
        if target.has(Feature::LdsBranchVmemWarHazard) {
            out.push(store_wait(0));
        }
    }
}

/// Evenly spaced places before an instruction, outside any clause.
fn sites(stream: &Stream, layout: &Layout) -> Vec<Island> {
    let mut islands = Vec::new();
    let (mut due, mut left_in_clause) = (ISLAND_SPACING, 0);
    for (position, (item, &address)) in stream.items.iter().zip(&layout.items).enumerate() {
        let Item::Inst(inst) = item else { continue };
        if inst.form == Form::DualY {
            continue;
        } else if left_in_clause > 0 {
            left_in_clause -= 1;
        } else if address >= due {
            islands.push(Island { position, address, hops: BTreeMap::new() });
            due = address + ISLAND_SPACING;
        }
        if let (Op::SClause, Operand::Imm(length)) = (inst.op, inst.src[0]) {
            left_in_clause = (length & 0x3f) + 1;
        }
    }
    islands
}

/// Puts an `s_nop` after each such branch. That lengthens only the branches before it, so these go last to first.
pub(super) fn avoid_offset_3f(layout: &Layout, out: &mut Insertions) {
    let mut padded = Vec::new();
    for (index, branch) in layout.branches.iter().enumerate().rev() {
        let destination = layout.labels[branch.target.0 as usize];
        let nearest_first = padded.iter().rev().map(|&later: &usize| layout.branches[later].address);
        let pads_between = nearest_first.take_while(|&address| address < destination).count();
        if layout.offset(branch) + pads_between as i32 == 0x3f {
            padded.push(index);
        }
    }
    for &index in padded.iter().rev() {
        out.position = layout.branches[index].position + 1;
        out.push(immediate(Op::SNop, 0));
    }
}
