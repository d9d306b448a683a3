//! Gives spilled pieces their slots. Those whose lifetimes do not overlap share one, and a block parameter shares with
//! its arguments where it can, since a copy between slots takes a load, a wait and a store.

use crate::function::{Function, Value};
use crate::liveness::Liveness;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy)]
struct Tenant {
    is_stored: bool,
    /// The instructions between which the slot is taken. For the leader of a group, by any member.
    start: u32,
    end: u32,
    /// Where its own value is last needed. A loop's parameter is written again after that.
    last_needed: u32,
    leader: usize,
    is_alone: bool,
    slot: u32,
}

#[derive(Default)]
pub struct Slots {
    /// By piece.
    tenants: Vec<Tenant>,
    leaders: Vec<usize>,
}

impl Slots {
    /// `lifetimes` has the definition and the last use of each piece that is stored. Returns the number of slots.
    pub fn assign(
        &mut self,
        f: &Function,
        live: &Liveness,
        lifetimes: impl Iterator<Item = Option<(u32, u32)>>,
        stored: &[u32],
    ) -> u32 {
        self.tenants.clear();
        self.tenants.extend(lifetimes.enumerate().map(|(leader, lifetime)| {
            let (start, end) = lifetime.unwrap_or_default();
            Tenant { is_stored: lifetime.is_some(), start, end, last_needed: end, leader, is_alone: true, slot: 0 }
        }));
        (1..f.blocks.len()).for_each(|block| self.cover_edges(f, live, block));
        (1..f.blocks.len()).for_each(|block| self.join_arguments(f, block));
        self.leaders.clear();
        self.leaders.extend(stored.iter().map(|&piece| piece as usize).filter(|&at| self.tenants[at].leader == at));
        self.leaders.sort_unstable_by_key(|&leader| (self.tenants[leader].start, leader));
        let (mut count, mut busy, mut free) = (0, BinaryHeap::new(), BinaryHeap::new());
        for &leader in &self.leaders {
            let group = &mut self.tenants[leader];
            while let Some(&Reverse((_, slot))) = busy.peek().filter(|Reverse((end, _))| *end < group.start) {
                busy.pop();
                free.push(Reverse(slot));
            }
            group.slot = free.pop().map_or(count, |Reverse(slot)| slot);
            count = count.max(group.slot + 1);
            busy.push(Reverse((group.end, group.slot)));
        }
        count
    }

    pub fn of(&self, piece: usize) -> u32 {
        self.tenants[self.tenants[piece].leader].slot
    }

    fn cover_edges(&mut self, f: &Function, live: &Liveness, block: usize) {
        let mut edges = f.predecessors(block).iter().map(|&from| f.blocks[from as usize].last as u32);
        let (Some(earliest), Some(latest)) = (edges.clone().next(), edges.next_back()) else { return };
        let cover =
            |tenant: &mut Tenant| (tenant.start, tenant.end) = (earliest.min(tenant.start), latest.max(tenant.end));
        for &piece in live.live_in(block) {
            let tenant = &mut self.tenants[piece as usize];
            cover(tenant);
            tenant.last_needed = latest.max(tenant.last_needed);
        }
        f.pieces(f.params(block)).for_each(|piece| cover(&mut self.tenants[piece]));
    }

    /// A parameter takes over from an argument that dies on the first edge, and hands on to its next value round a loop.
    fn join_arguments(&mut self, f: &Function, block: usize) {
        let pairs = |from: usize| {
            let arguments = f.dwords(f.insts[f.blocks[from].last].uses());
            f.pieces(f.params(block)).zip(arguments).filter_map(|(param, argument)| match argument {
                Value::Reg(reg) => Some((param, reg.first_piece() as usize)),
                _ => None,
            })
        };
        for (param, argument) in f.predecessors(block).iter().take(1).flat_map(|&from| pairs(from as usize)) {
            if self.tenants[self.tenants[argument].leader].end <= self.tenants[param].start {
                self.join(argument, param);
            }
        }
        for (param, argument) in f.last_latch(block).into_iter().flat_map(pairs) {
            if self.tenants[param].last_needed <= self.tenants[argument].start {
                self.join(param, argument);
            }
        }
    }

    fn join(&mut self, member: usize, newcomer: usize) {
        let (leader, Tenant { is_stored, is_alone, end, .. }) = (self.tenants[member].leader, self.tenants[newcomer]);
        if is_stored && is_alone && self.tenants[member].is_stored && leader != newcomer {
            self.tenants[newcomer] = Tenant { leader, is_alone: false, ..self.tenants[newcomer] };
            let group = &mut self.tenants[leader];
            (group.end, group.is_alone) = (group.end.max(end), false);
        }
    }
}
