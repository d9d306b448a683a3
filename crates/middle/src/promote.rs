//! Turns stack slots into SSA values, when they are only loaded and stored at constant offsets.
//!
//! A slot is cut wherever an access starts or ends, and each slice becomes a variable. An access that covers several
//! slices joins or splits them with bitcasts. Parameters go on the iterated dominance frontier of the stores; the dead
//! ones are left to `dead`.

use crate::Cfg;
use crate::raw::Raw;
use cranelift_entity::EntityRef;
use std::ops::Range;
use wavecc_ir::{Block, Function, Opcode, Opcode::*, Type, Value, ValueList};

/// A place within a slot.
#[derive(Clone, Copy)]
struct Pointer {
    slot: usize,
    offset: i64,
}

struct Slot {
    bytes: i64,
    escapes: bool,
    /// Each access: where it starts, and its type.
    accesses: Vec<(u32, Type)>,
    slices: Range<usize>,
}

struct Slice {
    start: u32,
    end: u32,
    ty: Type,
}

#[derive(Default)]
struct Promotion {
    pointers: Vec<Option<Pointer>>,
    slots: Vec<Slot>,
    slices: Vec<Slice>,
    /// For each block, the slices that have gained a parameter there.
    merged: Vec<Vec<usize>>,
    current: Vec<Value>,
    /// Slices and the values they had, to restore on leaving a dominator subtree.
    undo: Vec<(usize, Value)>,
}

/// Says how many slots were promoted, and how many were not.
pub(crate) fn run(func: &mut Function, cfg: &Cfg) -> (usize, usize) {
    let mut promotion = Promotion { pointers: vec![None; func.values.len()], ..Promotion::default() };
    promotion.find_slots(func, cfg);
    let kept = promotion.slots.iter().filter(|slot| slot.escapes).count();
    if kept < promotion.slots.len() {
        promotion.cut_slots();
        promotion.place_params(func, cfg);
        promotion.rename(func, cfg);
    }
    (promotion.slots.len() - kept, kept)
}

impl Promotion {
    fn pointer(&self, value: Value) -> Option<Pointer> {
        *self.pointers.get(value.index())?
    }

    fn escape(&mut self, value: Value) {
        if let Some(pointer) = self.pointer(value) {
            self.slots[pointer.slot].escapes = true;
        }
    }

    fn find_slots(&mut self, func: &Function, cfg: &Cfg) {
        for data in cfg.order().iter().map(|&block| &func.blocks[block]) {
            for &value in &data.insts {
                let args = func.args(value);
                match (func.op(value), args.first().and_then(|&arg| self.pointer(arg))) {
                    (Alloca { bytes, .. }, _) if args.is_empty() => {
                        self.pointers[value.index()] = Some(Pointer { slot: self.slots.len(), offset: 0 });
                        self.slots.push(Slot {
                            bytes: bytes.into(),
                            escapes: false,
                            accesses: Vec::new(),
                            slices: 0..0,
                        });
                    }
                    (PtrAdd, Some(base)) if let Some(offset) = func.as_signed_const(args[1]) => {
                        self.pointers[value.index()] =
                            Some(Pointer { offset: base.offset.wrapping_add(offset), ..base });
                    }
                    (AddrSpaceCast | Bitcast, Some(base)) if func.ty(value).is_ptr() => {
                        self.pointers[value.index()] = Some(base)
                    }
                    (Load(access) | Store(access), Some(at)) if access.is_plain() => {
                        let (ty, slot) = (accessed_type(func, value), &mut self.slots[at.slot]);
                        slot.escapes |= at.offset < 0 || at.offset > slot.bytes - i64::from(ty.bytes());
                        // Slices are cut and joined through integers and vectors of bytes, which have their limits.
                        slot.escapes |= ty.bits() > Type::MAX_INT_BITS && !ty.bits().is_multiple_of(8);
                        slot.escapes |= ty.bytes() > Type::MAX_LANES;
                        slot.accesses.push((at.offset as u32, ty));
                        args[1..].iter().for_each(|&stored| self.escape(stored));
                    }
                    _ => args.iter().for_each(|&arg| self.escape(arg)),
                }
            }
            data.terminator.for_each_use(|value| self.escape(value));
        }
    }

    fn cut_slots(&mut self) {
        for slot in self.slots.iter_mut().filter(|slot| !slot.escapes) {
            let mut cuts: Vec<u32> =
                slot.accesses.iter().flat_map(|&(start, ty)| [start, start + ty.bytes()]).collect();
            cuts.sort_unstable();
            cuts.dedup();
            let first = self.slices.len();
            self.slices.extend(cuts.windows(2).map(|cut| Slice {
                start: cut[0],
                end: cut[1],
                ty: plain_type(cut[1] - cut[0]),
            }));
            slot.slices = first..self.slices.len();
            // The last type wins. A flat pointer kept as a global one would be taken for global by `spaces`.
            slot.accesses.sort_by_key(|&(_, ty)| (ty != Type::GLOBAL_PTR, ty == Type::FLAT_PTR));
            for &(start, ty) in &slot.accesses {
                let slice = &mut self.slices[first + cuts.partition_point(|&cut| cut < start)];
                if ty.bits() == 8 * (slice.end - slice.start) {
                    slice.ty = ty;
                }
            }
        }
    }

    /// The slices that a load or store covers, if its slot is promoted.
    fn covered(&self, func: &Function, value: Value) -> Option<Range<usize>> {
        let (Load(_) | Store(_)) = func.op(value) else { return None };
        let at = self.pointer(func.args(value)[0]).filter(|at| !self.slots[at.slot].escapes)?;
        let all = &self.slots[at.slot].slices;
        let index = |offset| all.start + self.slices[all.clone()].partition_point(|slice| slice.start < offset);
        Some(index(at.offset as u32)..index(at.offset as u32 + accessed_type(func, value).bytes()))
    }

    fn place_params(&mut self, func: &Function, cfg: &Cfg) {
        let mut stores = vec![Vec::new(); self.slices.len()];
        let mut crosses_blocks = vec![false; self.slices.len()];
        for &block in cfg.order() {
            for &value in &func.blocks[block].insts {
                for slice in self.covered(func, value).unwrap_or_default() {
                    match (func.op(value), stores[slice].last() == Some(&block)) {
                        (_, true) => {}
                        (Store(_), _) => stores[slice].push(block),
                        _ => crosses_blocks[slice] = true,
                    }
                }
            }
        }
        let frontiers = dominance_frontiers(func, cfg);
        self.merged = vec![Vec::new(); func.blocks.len()];
        for (slice, mut pending) in stores.into_iter().enumerate().filter(|&(slice, _)| crosses_blocks[slice]) {
            while let Some(block) = pending.pop() {
                for &join in &frontiers[block.index()] {
                    if self.merged[join.index()].last() != Some(&slice) {
                        self.merged[join.index()].push(slice);
                        pending.push(join);
                    }
                }
            }
        }
    }

    fn assign(&mut self, slice: usize, value: Value) {
        self.undo.push((slice, std::mem::replace(&mut self.current[slice], value)));
    }

    fn rename(&mut self, func: &mut Function, cfg: &Cfg) {
        self.current = self.slices.iter().map(|slice| func.undef(slice.ty)).collect();
        let mut scopes: Vec<(Block, usize)> = Vec::new();
        for &block in cfg.dominator_order() {
            while let Some((_, length)) = scopes.pop_if(|(above, _)| !cfg.dominates(*above, block)) {
                self.undo.drain(length..).rev().for_each(|(slice, value)| self.current[slice] = value);
            }
            scopes.push((block, self.undo.len()));
            for slice in self.merged[block.index()].clone() {
                let param = func.add_param(block, self.slices[slice].ty);
                self.assign(slice, param);
            }
            let insts = std::mem::take(&mut func.blocks[block].insts);
            let mut raw = Raw::new(func, block);
            for value in insts {
                match (self.covered(raw.func, value), raw.func.op(value)) {
                    (Some(slices), Store(_)) => self.store(&mut raw, slices, value),
                    (Some(slices), _) => self.load(&mut raw, slices, value),
                    (None, _) if self.pointer(value).is_some_and(|at| !self.slots[at.slot].escapes) => {}
                    (None, _) => raw.push(value),
                }
            }
            for edge in func.blocks[block].terminator.edges_mut() {
                edge.args.extend(self.merged[edge.target.index()].iter().map(|&slice| self.current[slice]));
            }
        }
    }

    /// The widest lane into which all these slices divide.
    fn unit(&self, slices: Range<usize>) -> Type {
        let sizes = self.slices[slices].iter().fold(4, |sizes, slice| sizes | (slice.end - slice.start));
        Type::int(8 << sizes.trailing_zeros())
    }

    fn load(&mut self, raw: &mut Raw<'_>, slices: Range<usize>, load: Value) {
        let ty = raw.ty(load);
        let whole = raw.concatenate(&self.current[slices.clone()], self.unit(slices));
        let result = raw.reinterpret(whole, ty);
        raw.define(load, result);
    }

    fn store(&mut self, raw: &mut Raw<'_>, slices: Range<usize>, store: Value) {
        let value = raw.func.args(store)[1];
        if slices.len() == 1 {
            let value = raw.reinterpret(value, self.slices[slices.start].ty);
            return self.assign(slices.start, value);
        }
        let unit = self.unit(slices.clone());
        let mut lanes = raw.lanes_of(value, unit).into_iter();
        for slice in slices {
            let ty = self.slices[slice].ty;
            let lanes: ValueList = lanes.by_ref().take((ty.bits() / unit.bits()) as usize).collect();
            let piece = raw.concatenate(&lanes, unit);
            let piece = raw.bitcast(piece, ty);
            self.assign(slice, piece);
        }
    }
}

fn accessed_type(func: &Function, access: Value) -> Type {
    func.ty(if let Opcode::Store(_) = func.op(access) { func.args(access)[1] } else { access })
}

/// A type for bytes that no access covers exactly.
fn plain_type(bytes: u32) -> Type {
    match bytes {
        1 | 2 | 4 => Type::int(8 * bytes),
        _ if bytes.is_multiple_of(4) => Type::I32.vector(bytes / 4),
        _ => Type::I8.vector(bytes),
    }
}

fn dominance_frontiers(func: &Function, cfg: &Cfg) -> Vec<Vec<Block>> {
    let mut frontiers = vec![Vec::new(); func.blocks.len()];
    for &join in cfg.order() {
        for &(mut block) in cfg.predecessors(join) {
            while block != cfg.idom(join) && frontiers[block.index()].last() != Some(&join) {
                frontiers[block.index()].push(join);
                block = cfg.idom(block);
            }
        }
    }
    frontiers
}
