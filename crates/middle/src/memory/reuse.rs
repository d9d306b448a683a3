//! Replaces a load by what an earlier block loaded or stored through the same pointer. `merge` does so within a block.
//!
//! One walk in reverse post-order carries a short list of what memory is known to hold. A join keeps what all its
//! predecessors agree on, and a loop's header what nothing in the loop may change.

use super::alias::{Aliases, Region, Touch};
use super::split_constant;
use crate::Cfg;
use crate::loops::Loops;
use crate::rewrite::is_invariant;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Flags, Function, Opcode::*, Value};

/// These bound the work for each access and block, and the registers that the pass keeps busy.
const MAX_KNOWN: usize = 32;
const MAX_WRITES: usize = 16;

const UNSEEN: u32 = u32::MAX;
const WANTED: u32 = u32::MAX - 1;

/// The bytes that an instruction may change.
#[derive(Clone, Copy, PartialEq)]
struct Extent {
    region: Region,
    /// A base, and where the bytes start and end from it.
    exactly: Option<(Value, i64, i64)>,
}

impl Extent {
    const ALL: Extent = Extent { region: Region::ANYWHERE, exactly: None };

    fn may_overlap(self, other: Extent) -> bool {
        match self.exactly.zip(other.exactly) {
            Some(((base, start, end), (other_base, from, to))) if base == other_base => start < to && from < end,
            _ => self.region.may_overlap(other.region),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Content {
    pointer: Value,
    value: Value,
    block: Block,
    /// None if nothing can change it.
    extent: Option<Extent>,
}

#[derive(Default)]
pub(crate) struct Reuse {
    /// By pointer: the first block that accesses it, or that a later one loads from it.
    seen: Vec<u32>,
}

fn forget(known: &mut Vec<Content>, write: Extent) {
    known.retain(|content| !content.extent.is_some_and(|extent| extent.may_overlap(write)));
}

/// What a plain load or store covers.
fn extent(func: &Function, region: Region, pointer: Value, data: Value) -> Extent {
    let (base, offset) = split_constant(func, pointer);
    Extent { region, exactly: Some((base, offset, offset + i64::from(func.ty(data).bytes()))) }
}

/// Whatever orders memory lets the writes of other lanes in.
#[inline]
fn written(func: &Function, aliases: &Aliases, value: Value) -> Option<Extent> {
    match (aliases.touch(func, value), func.op(value)) {
        (Touch::Writes(region), Store(access)) if access.is_plain() => {
            Some(extent(func, region, func.args(value)[0], func.args(value)[1]))
        }
        (Touch::Nothing, _) => None,
        (Touch::Reads(_), op) if !op.has_side_effects() => None,
        _ => Some(Extent::ALL),
    }
}

impl Reuse {
    /// Whether any block loads through a pointer that an earlier one has used. Mostly none does.
    pub fn has_work(&mut self, func: &Function, cfg: &Cfg) -> bool {
        crate::refill(&mut self.seen, func.values.len(), UNSEEN);
        let mut found = false;
        for &block in cfg.order() {
            for inst in func.blocks[block].insts.iter().map(|&value| &func.values[value]) {
                let (Load(_) | Store(_)) = inst.op else { continue };
                let seen = &mut self.seen[inst.arg(0).index()];
                if *seen == UNSEEN {
                    *seen = block.as_u32();
                } else if *seen != block.as_u32() && matches!(inst.op, Load(_)) {
                    (*seen, found) = (WANTED, true);
                }
            }
        }
        found
    }

    /// Follows [`Reuse::has_work`]. Says whether the function should be folded again.
    pub fn run(&self, func: &mut Function, cfg: &Cfg, loops: &Loops, aliases: &Aliases) -> bool {
        let writes = writes_of_loops(func, cfg, loops, aliases);
        let mut at_ends: Vec<Vec<Content>> = Vec::with_capacity(cfg.order().len());
        let mut changed = false;
        for &block in cfg.order() {
            let mut ends = cfg.predecessors(block).iter().filter_map(|&from| at_ends.get(cfg.rank(from)));
            let mut known = ends.next().cloned().unwrap_or_default();
            ends.for_each(|other| known.retain(|content| other.contains(content)));
            for &from in cfg.predecessors(block).iter().filter(|&&from| cfg.retreats(from, block)) {
                match loops.of(block).filter(|_| cfg.dominates(block, from)) {
                    Some(id) => writes[id].iter().for_each(|&write| forget(&mut known, write)),
                    None => known.clear(),
                }
            }
            for index in 0..func.blocks[block].insts.len() {
                changed |= self.visit(func, aliases, block, func.blocks[block].insts[index], &mut known);
            }
            at_ends.push(known);
        }
        changed
    }

    fn visit(
        &self,
        func: &mut Function,
        aliases: &Aliases,
        block: Block,
        value: Value,
        known: &mut Vec<Content>,
    ) -> bool {
        if let Some(write) = written(func, aliases, value) {
            forget(known, write);
        }
        let inst = func.values[value];
        let (Load(access) | Store(access)) = inst.op else { return false };
        let (pointer, is_load) = (inst.arg(0), matches!(inst.op, Load(_)));
        if !access.is_plain() || self.seen[pointer.index()] != WANTED {
            return false;
        }
        let holds = |content: &&Content| content.pointer == pointer && func.ty(content.value).bits() == inst.ty.bits();
        if let Some(content) = known.iter().find(holds).filter(|_| is_load) {
            let is_earlier = content.block != block;
            if is_earlier {
                func.redefine(value, Bitcast, inst.ty, Flags::NONE, &[content.value]);
            }
            return is_earlier;
        }
        let (region, data) = (aliases.region(func, pointer), if is_load { value } else { inst.arg(1) });
        let extent = (!(is_load && is_invariant(access, region.space))).then(|| extent(func, region, pointer, data));
        if known.len() == MAX_KNOWN {
            known.remove(0);
        }
        known.push(Content { pointer, value: data, block, extent });
        false
    }
}

/// By loop. A base that a known pointer shares is defined before the loop, so it is the same in every iteration.
fn writes_of_loops(func: &Function, cfg: &Cfg, loops: &Loops, aliases: &Aliases) -> Vec<Vec<Extent>> {
    let add = |writes: &mut Vec<Extent>, write: Extent| {
        let write = match writes.len() {
            ..MAX_WRITES => write,
            length if length < 2 * MAX_WRITES => Extent { exactly: None, ..write },
            _ => Extent::ALL,
        };
        writes.extend((!writes.contains(&write)).then_some(write));
    };
    let mut writes = vec![Vec::new(); loops.all.len()];
    for (block, id) in cfg.order().iter().filter_map(|&block| Some((block, loops.of(block)?))) {
        let own = func.blocks[block].insts.iter().filter_map(|&value| written(func, aliases, value));
        own.for_each(|write| add(&mut writes[id], write));
    }
    for (id, parent) in loops.nesting() {
        writes[id].clone().into_iter().for_each(|write| add(&mut writes[parent], write));
    }
    writes
}
