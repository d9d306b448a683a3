//! Within a block, merges loads or stores at constant offsets from one base into wider ones and LDS pairs, and drops
//! a load of what was just loaded or stored.
//!
//! One scan gathers accesses into groups whose members may all move to the first load or the last store. A group
//! closes when something may conflict with it.

use super::alias::{Aliases, Region, Touch, Variable};
use crate::legalize::{allows, at_offset};
use crate::raw::Raw;
use crate::rewrite::{build, is_invariant};
use crate::{Capabilities, Cfg, KnownBits};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::ops::Range;
use wavecc_ir::{Access, AddressSpace, Block, Function, Intrinsic, Opcode::*, Symbol, Type, Value, ValueList};

/// These bound the work for each access.
const MAX_OPEN_GROUPS: usize = 24;
const MAX_MEMBERS: usize = 256;

/// The offsets of an LDS pair count elements, or runs of 64 elements, in eight bits.
const PAIR_STRIDES: [i64; 2] = [1, 64];
const PAIR_OFFSETS: i64 = 256;

#[derive(Clone, Copy)]
struct Member {
    value: Value,
    position: u32,
    offset: i64,
    bytes: u32,
    access: Access,
}

impl Member {
    fn range(&self) -> Range<i64> {
        self.offset..self.offset + i64::from(self.bytes)
    }
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

struct Group {
    base: Value,
    region: Region,
    is_store: bool,
    is_invariant: bool,
    hints: u8,
    members: SmallVec<[Member; 4]>,
    /// For loads: the bytes that stores through the same base may have changed since the first of them.
    stored: SmallVec<[Range<i64>; 2]>,
}

/// Adjacent members that one access can cover.
#[derive(Clone)]
struct Piece {
    members: Range<usize>,
    offset: i64,
    bytes: u32,
    access: Access,
}

pub(crate) struct Merger<'a> {
    func: &'a mut Function,
    capabilities: &'a Capabilities,
    variables: &'a [Variable],
    known: &'a KnownBits,
    open: Vec<Group>,
    block: Block,
    /// Runs of new instructions, which collect in the block's emptied list, and the position that each goes to.
    insertions: Vec<(u32, Range<usize>)>,
    removed: Vec<bool>,
    /// Whether anything has changed.
    needs_folding: bool,
}

impl<'a> Merger<'a> {
    pub fn new(
        func: &'a mut Function,
        capabilities: &'a Capabilities,
        variables: &'a [Variable],
        known: &'a KnownBits,
    ) -> Self {
        let (open, insertions, removed) = Default::default();
        Merger {
            func,
            capabilities,
            variables,
            known,
            open,
            block: Function::ENTRY,
            insertions,
            removed,
            needs_folding: false,
        }
    }

    /// Says whether the function should be folded again.
    pub fn run(mut self, cfg: &Cfg, aliases: &Aliases) -> bool {
        for &block in cfg.order() {
            let insts = std::mem::take(&mut self.func.blocks[block].insts);
            self.block = block;
            crate::refill(&mut self.removed, insts.len(), false);
            for (position, &value) in (0..).zip(&insts) {
                match aliases.touch(self.func, value) {
                    Touch::Nothing => {}
                    touch => self.visit(value, position, touch),
                }
            }
            self.close_where(|_| true);
            self.rebuild(insts);
        }
        self.needs_folding
    }

    fn rebuild(&mut self, old: Vec<Value>) {
        let new = std::mem::take(&mut self.func.blocks[self.block].insts);
        if self.insertions.is_empty() {
            return self.func.blocks[self.block].insts = old;
        }
        self.insertions.sort_by_key(|(position, _)| *position);
        let mut insertions = self.insertions.drain(..).peekable();
        let insts = &mut self.func.blocks[self.block].insts;
        insts.reserve(old.len() + new.len());
        for (position, value) in (0..).zip(old) {
            while let Some((_, run)) = insertions.next_if(|(at, _)| *at == position) {
                insts.extend(&new[run]);
            }
            if !self.removed[position as usize] {
                insts.push(value);
            }
        }
    }

    fn visit(&mut self, value: Value, position: u32, touch: Touch) {
        let (op, is_store) = (self.func.op(value), matches!(touch, Touch::Writes(_)));
        let (access, region) = match (op, touch) {
            (Load(access) | Store(access), Touch::Reads(region) | Touch::Writes(region)) if access.is_plain() => {
                (access, region)
            }
            _ => return self.close_where(|group| !group.is_invariant),
        };
        let args = self.func.args(value);
        let bytes = self.func.ty(if is_store { args[1] } else { value }).bytes();
        let (base, offset) = super::split_constant(self.func, args[0]);
        let member = Member { value, position, offset, bytes, access };
        let is_invariant = !is_store && is_invariant(access, region.space);
        if !is_invariant {
            if !is_store && self.forward_store(base, member) {
                return;
            }
            self.close_conflicts(base, region, is_store, member.range());
        }
        let is_same = |group: &Group| (group.base, group.is_store, group.hints) == (base, is_store, access.hints);
        if let Some(group) = self.open.iter_mut().find(|group| is_same(group) && group.members.len() < MAX_MEMBERS) {
            return group.members.push(member);
        }
        if self.open.len() == MAX_OPEN_GROUPS {
            let oldest = self.open.remove(0);
            self.close(oldest);
        }
        // A store that is still open may yet move down past this load.
        let sinking = self.open.iter().filter(|group| group.is_store && group.base == base && !is_store);
        let stored = sinking.flat_map(|group| &group.members).map(Member::range).collect();
        let members = SmallVec::from_slice(&[member]);
        self.open.push(Group { base, region, is_store, is_invariant, hints: access.hints, members, stored });
    }

    fn close_conflicts(&mut self, base: Value, region: Region, is_store: bool, range: Range<i64>) {
        self.close_where(|group| match (group.base == base, group.is_store, is_store) {
            _ if group.is_invariant => false,
            (false, false, false) => false,
            (false, ..) => group.region.may_overlap(region),
            (true, true, _) => group.members.iter().any(|member| overlap(&member.range(), &range)),
            (true, false, false) => group.stored.iter().any(|stored| overlap(stored, &range)),
            (true, false, true) => {
                group.stored.push(range.clone());
                group.stored.len() > MAX_MEMBERS
            }
        });
    }

    /// Replaces a load by the value of an open store to exactly the same bytes.
    fn forward_store(&mut self, base: Value, load: Member) -> bool {
        let mut stores =
            self.open.iter().filter(|group| group.is_store && group.base == base).flat_map(|group| &group.members);
        let Some(store) = stores.find(|store| store.range() == load.range()) else { return false };
        let stored = self.func.args(store.value)[1];
        self.func.redefine(load.value, Bitcast, self.func.ty(load.value), Default::default(), &[stored]);
        self.needs_folding = true;
        true
    }

    fn close_where(&mut self, mut conflicts: impl FnMut(&mut Group) -> bool) {
        let mut index = 0;
        while index < self.open.len() {
            if conflicts(&mut self.open[index]) {
                let group = self.open.remove(index);
                self.close(group);
            } else {
                index += 1;
            }
        }
    }

    fn close(&mut self, mut group: Group) {
        if group.members.len() < 2 {
            return;
        }
        group.members.sort_unstable_by_key(|member| (member.offset, member.bytes, member.position));
        group.members.dedup_by(|repeat, first| {
            let is_repeat = repeat.range() == first.range();
            if is_repeat {
                self.func.redefine(
                    repeat.value,
                    Bitcast,
                    self.func.ty(repeat.value),
                    Default::default(),
                    &[first.value],
                );
                self.needs_folding = true;
            }
            is_repeat
        });
        let may_pair = group.region.space == AddressSpace::LOCAL && self.capabilities.local_pairs;
        let mut waiting: [Option<Piece>; 2] = [None, None];
        let mut next = 0;
        while next < group.members.len() {
            let piece = self.widest_piece(&group, next);
            next = piece.members.end;
            let unpaired = match piece.bytes {
                4 | 8 if may_pair => match waiting[piece.bytes as usize / 8].take() {
                    Some(first) if let Some(rebase) = pair_base(&first, &piece) => {
                        self.emit(&group, &[first, piece], Some(rebase));
                        None
                    }
                    first => {
                        waiting[piece.bytes as usize / 8] = Some(piece.clone());
                        first
                    }
                },
                _ => Some(piece),
            };
            self.emit(&group, unpaired.as_slice(), None);
        }
        waiting.iter().for_each(|piece| self.emit(&group, piece.as_slice(), None));
    }

    fn widest_piece(&self, group: &Group, start: usize) -> Piece {
        let first = group.members[start];
        let base = Access { align_log2: self.align_log2(group.base, 4).min(6) as u8, ..first.access };
        let access =
            Access { align_log2: at_offset(base, first.offset as u64).align_log2.max(first.access.align_log2), ..base };
        let mut piece = Piece { members: start..start + 1, offset: first.offset, bytes: first.bytes, access };
        let mut bytes = first.bytes;
        for (end, member) in (start + 2..).zip(&group.members[start + 1..]) {
            if member.offset != first.offset + i64::from(bytes) || bytes >= 64 {
                break;
            }
            bytes += member.bytes;
            // A scalar load needs its alignment, which a wide unaligned access would give up.
            if bytes >= 4
                && access.align() >= 4
                && allows(self.capabilities, group.region.space, access, bytes, !group.is_store)
            {
                piece = Piece { members: start..end, bytes, ..piece };
            }
        }
        piece
    }

    fn align_log2(&self, pointer: Value, depth: u32) -> u32 {
        let inst = &self.func.values[pointer];
        match inst.op {
            PtrAdd if depth > 0 => {
                self.align_log2(inst.arg(0), depth - 1).min(self.known.of(inst.arg(1)).trailing_zeros())
            }
            AddrSpaceCast if self.func.op(inst.arg(0)) != AddrSpaceCast => self.align_log2(inst.arg(0), depth),
            Address(Symbol::Global(id)) => self.variables[id.index()].align.max(1).ilog2(),
            Alloca { align_log2, .. } => align_log2.into(),
            Param => {
                let index = self.func.blocks[Function::ENTRY].params.iter().position(|&param| param == pointer);
                index.and_then(|index| self.func.params[index].align).map_or(0, |align| align.max(1).ilog2())
            }
            _ => 0,
        }
    }

    /// Emits one access for one piece, or for two as a pair whose offsets count from `rebase`.
    fn emit(&mut self, group: &Group, pieces: &[Piece], rebase: Option<i64>) {
        let members = || pieces.iter().flat_map(|piece| &group.members[piece.members.clone()]);
        if members().count() < 2 {
            return;
        }
        let positions = members().map(|member| member.position);
        let position = if group.is_store { positions.max() } else { positions.min() }.unwrap_or(0);
        members().for_each(|member| self.removed[member.position as usize] = true);
        let unit = Type::int(8 << members().fold(4, |sizes, member| sizes | member.bytes).trailing_zeros());

        let start = self.func.blocks[self.block].insts.len();
        let mut raw = Raw::new(self.func, self.block);
        raw.span = raw.func.span_of(group.members[pieces[0].members.start].value);
        let at = rebase.unwrap_or(pieces[0].offset);
        let pointer = if at == 0 { group.base } else { build!(raw, (PtrAdd {group.base} at)) };
        let mut args = ValueList::from_slice(&[pointer]);
        for piece in pieces.iter().filter(|_| group.is_store) {
            let stored: ValueList =
                group.members[piece.members.clone()].iter().map(|m| raw.func.args(m.value)[1]).collect();
            let whole = raw.concatenate(&stored, unit);
            args.push(raw.bitcast(whole, crate::legalize::raw_type(piece.bytes)));
        }
        args.extend(
            pieces.iter().filter_map(|piece| Some(raw.func.constant(Type::I32, (piece.offset - rebase?) as u64))),
        );
        let loaded = crate::legalize::raw_type(members().map(|member| member.bytes).sum());
        let (op, ty) = match (group.is_store, rebase) {
            (true, None) => (Store(pieces[0].access), Type::VOID),
            (true, Some(_)) => (Intrinsic(Intrinsic::LdsStorePair), Type::VOID),
            (false, None) => (Load(pieces[0].access), loaded),
            (false, Some(_)) => (Intrinsic(Intrinsic::LdsLoadPair), loaded),
        };
        let whole = raw.inst(op, ty, &args);
        if !group.is_store {
            let mut lanes = raw.lanes_of(whole, unit).into_iter();
            for member in members() {
                let lanes: ValueList = lanes.by_ref().take((member.bytes / unit.bytes()) as usize).collect();
                lanes.iter().for_each(|&lane| raw.func.set_span(lane, raw.func.span_of(member.value)));
                let part = raw.concatenate(&lanes, unit);
                raw.define(member.value, part);
            }
        }
        self.needs_folding = true;
        self.insertions.push((position, start..self.func.blocks[self.block].insts.len()));
    }
}

/// What to add to the base so that one pair reaches both pieces: nothing, or a round number that others can share.
fn pair_base(first: &Piece, second: &Piece) -> Option<i64> {
    let size = i64::from(first.bytes);
    let reaches = |base: i64| {
        let fits = |piece: &Piece, step: i64| {
            (piece.offset - base) % step == 0 && (0..PAIR_OFFSETS * step).contains(&(piece.offset - base))
        };
        PAIR_STRIDES.iter().any(|stride| fits(first, stride * size) && fits(second, stride * size))
    };
    let round = |step: i64| first.offset.div_euclid(step) * step + first.offset.rem_euclid(size);
    [0, round(PAIR_OFFSETS * size), first.offset.rem_euclid(64 * size), first.offset]
        .into_iter()
        .find(|&base| reaches(base))
}
