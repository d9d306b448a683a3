//! Marks a kernel's global loads `UNCLOBBERED` if no write to the same place can come before them, and `INVARIANT` if
//! there is no such write at all.
//!
//! A barrier only passes on writes that precede it. With atomics, though, a write anywhere can reach a load that
//! follows an acquire, and a release lets others overwrite what was loaded before it.

use super::alias::{Aliases, Region, Touch};
use crate::Cfg;
use wavecc_ir::{Access, AddressSpace, Function, Opcode, Opcode::*, Ordering};

/// Beyond this many regions, the others count as anywhere.
const MAX_REGIONS: usize = 32;

pub(crate) fn run(func: &mut Function, cfg: &Cfg, aliases: &Aliases) {
    let horizons = horizons(func, cfg);
    // Each region with the first time, as (rank, index), that it is written.
    let mut writes: Vec<(Region, (usize, usize))> = Vec::new();
    let (mut first_acquire, mut has_atomics, mut releases, mut loads) = (None, false, false, Vec::new());
    for (rank, &block) in cfg.order().iter().enumerate() {
        for (index, &value) in func.blocks[block].insts.iter().enumerate() {
            let touch = aliases.touch(func, value);
            if matches!(touch, Touch::Nothing) {
                continue;
            }
            let op = func.op(value);
            if let Load(access) | Store(access) | Atomic(_, access) | CompareSwap(access) | Fence(access) = op {
                has_atomics |=
                    !matches!(op, Fence(_)) && (access.ordering != Ordering::NotAtomic || access.has(Access::VOLATILE));
                first_acquire = first_acquire.or(access.ordering.acquires().then_some((rank, index)));
                releases |= access.ordering.releases();
            }
            match (touch, op) {
                (Touch::Reads(region), Load(access)) if region.space == AddressSpace::GLOBAL && access.is_plain() => {
                    loads.push((
                        value,
                        access,
                        region,
                        horizons[rank].map_or((rank, index), |last| (last, usize::MAX)),
                    ));
                }
                (Touch::Writes(region), _) => {
                    let region = if writes.len() < MAX_REGIONS { region } else { Region::ANYWHERE };
                    if writes.iter().all(|&(known, _)| known != region) {
                        writes.push((region, (rank, index)));
                    }
                }
                _ => {}
            }
        }
    }
    let others_write = first_acquire.or(releases.then_some((usize::MAX, 0)));
    writes.extend(others_write.filter(|_| has_atomics).map(|time| (Region::ANYWHERE, time)));
    for (value, mut access, region, time) in loads {
        access.hints |= match writes.iter().filter(|write| write.0.may_overlap(region)).map(|write| write.1).min() {
            None => Access::UNCLOBBERED | Access::INVARIANT,
            Some(first) if first > time => Access::UNCLOBBERED,
            Some(_) => 0,
        };
        func.values[value].op = Opcode::Load(access);
    }
}

/// For each block within a cycle, the last rank from which control may come back to it.
fn horizons(func: &Function, cfg: &Cfg) -> Vec<Option<usize>> {
    let mut horizons = vec![None; cfg.order().len()];
    let (mut start, mut end) = (usize::MAX, 0);
    for (rank, &block) in cfg.order().iter().enumerate().rev() {
        if let Some(target) =
            func.successors(block).map(|target| cfg.rank(target)).min().filter(|&target| target <= rank)
        {
            (start, end) = (start.min(target), if rank < start { rank } else { end });
        }
        horizons[rank] = (rank >= start).then_some(end);
    }
    horizons
}
