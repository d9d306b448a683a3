//! Registers for the operands of one instruction.
//!
//! Uses are gathered first, dying pieces leave, definitions claim their registers, and whatever was in the way finds
//! a new place. All the moves of these steps form one parallel copy, whose sources are the places before it.

use super::file::{DEAD, DISPLACED};
use super::{TooFewRegisters, Walk};
use crate::function::{Inst, Role, Value};
use crate::parallel::Copy;
use crate::{Place, Reg, RegSet};
use smallvec::SmallVec;
use std::ops::Range;

/// The cost of one move, on the scale of [`Walk::clearing_cost`].
const MOVE: u32 = 3;

type Sources = SmallVec<[Option<Place>; 16]>;

impl Walk<'_> {
    pub(super) fn assign_inst(&mut self) -> Result<(), TooFewRegisters> {
        let inst = self.f.insts[self.inst];
        let is_ordinary = matches!(inst.role, Role::Plain | Role::Accumulates) && inst.defs().len() <= 1;
        if is_ordinary && !inst.has_clobbers && self.find_uses(inst.uses()) {
            return self.assign_ordinary(inst);
        }
        let busy = if inst.role == Role::Build { self.assign_build(inst)? } else { self.assign_operands(inst)? };
        if !self.s.displaced.is_empty() {
            self.settle_displaced(busy);
        }
        if self.pending_copies().iter().any(|copy| matches!(copy.from, Place::Slot(_))) {
            self.reload_ahead(busy);
        }
        Ok(())
    }

    /// The usual case: the uses are in place, and at most one result may go anywhere.
    #[inline]
    fn assign_ordinary(&mut self, inst: Inst) -> Result<(), TooFewRegisters> {
        self.remove_dying(inst.uses());
        let Some(operand) = inst.defs().next() else { return Ok(()) };
        let hint = (inst.role == Role::Accumulates).then(|| self.out.registers[inst.uses().end - 1].into());
        let (tuple, pin) = (self.f.reg(operand), self.f.operands[operand].pin);
        if tuple.dwords() == 1
            && pin.is_none()
            && !self.s.spills.is_ready
            && self.s.affinity[tuple].is_indifferent()
            && let Some(reg) = self.choose_any(hint)
        {
            self.occupy(operand, tuple, reg);
            self.out.used.insert(reg);
        } else {
            let first = self.claim(operand, RegSet::EMPTY, hint)?;
            self.define(operand, first);
            self.out.used.insert_run(first, tuple.dwords());
        }
        if !self.s.displaced.is_empty() {
            self.settle_displaced(self.registers_of(operand..inst.uses().end));
        }
        Ok(())
    }

    /// Returns the registers that the instruction reads or writes.
    #[inline(never)]
    fn assign_operands(&mut self, inst: Inst) -> Result<RegSet, TooFewRegisters> {
        let (mut defs, mut uses) = (inst.defs(), inst.uses());
        let mut tied = Sources::new();
        if inst.role.is_tied() {
            uses.end -= 1;
            tied = self.sources(uses.end..uses.end + 1);
        }
        let apart = if inst.role.is_tied() || inst.role.clobbers_early() { self.f.reg(defs.start).dwords() } else { 0 };
        let read = match self.find_uses(uses.clone()).then(|| self.registers_of(uses.clone())) {
            Some(read) if self.leaves_room(read, apart) => read,
            _ => self.gather_uses(uses.clone(), apart)?,
        };
        self.remove_dying(inst.uses());
        let (mut written, mut clobbered) = (RegSet::EMPTY, RegSet::EMPTY);
        if inst.has_clobbers {
            clobbered = self.f.clobbers_of(self.inst);
            self.vacate(clobbered);
        }
        if defs.len() > 1 {
            for (operand, reg) in self.f.regs(defs.clone()) {
                self.f.operands[operand].pin.into_iter().for_each(|pin| written.insert_run(pin.into(), reg.dwords()));
            }
        }
        if inst.role.is_tied() {
            let first = self.assign_tied(inst, &tied, read)?;
            self.out.registers[uses.end] = first as u8;
            written.insert_run(first, tied.len() as u32);
            defs.start += 1;
        }
        let hint = (inst.role == Role::Accumulates).then(|| self.out.registers[uses.end - 1].into());
        for operand in defs {
            let avoid = if inst.role.clobbers_early() { read | written } else { written };
            let first = self.claim(operand, avoid, hint)?;
            self.define(operand, first);
            written.insert_run(first, self.f.reg(operand).dwords());
        }
        self.out.used |= written;
        Ok(read | written | clobbered)
    }

    /// Where a tuple starts, if an instruction can read it there.
    #[inline(always)]
    fn readable_at(&self, operand: usize) -> Option<u32> {
        let reg = self.f.reg(operand);
        let first = self.s.file.run_of(reg)?;
        let pin = self.f.operands[operand].pin;
        pin.map_or_else(|| self.is_aligned(first, reg.dwords()), |pin| first == pin.into()).then_some(first)
    }

    /// Says whether every use can be read where it is.
    #[inline(always)]
    fn find_uses(&mut self, uses: Range<usize>) -> bool {
        for operand in uses {
            let Some(first) = self.readable_at(operand) else { return false };
            self.out.registers[operand] = first as u8;
        }
        true
    }

    /// Those that have been chosen for some operands.
    pub(super) fn registers_of(&self, operands: Range<usize>) -> RegSet {
        self.f.regs(operands).fold(RegSet::EMPTY, |all, (operand, reg)| {
            let first = self.out.registers[operand].into();
            all | RegSet::range(first..first + reg.dwords())
        })
    }

    fn leaves_room(&self, read: RegSet, dwords: u32) -> bool {
        dwords == 0 || self.run_starts(self.registers.usable - read, dwords).first().is_some()
    }

    /// Brings every use into consecutive registers, leaving a run of `apart` others. Returns the registers read.
    #[cold]
    fn gather_uses(&mut self, uses: Range<usize>, apart: u32) -> Result<RegSet, TooFewRegisters> {
        let (mut missing, mut resident) = (0, RegSet::EMPTY);
        for piece in self.f.pieces(uses.clone()) {
            self.s.file.register(piece).map_or_else(|| missing += 1, |reg| resident.insert(reg));
        }
        self.make_room(missing, resident);
        let read = self.plan_uses(uses.clone(), None).filter(|&read| self.leaves_room(read, apart));
        let read = read.or_else(|| self.plan_uses(uses.clone(), Some(apart))).ok_or(TooFewRegisters)?;
        let (mut written, mut arrivals) = (RegSet::EMPTY, SmallVec::<[(usize, u32); 16]>::new());
        for (operand, reg) in self.f.regs(uses) {
            for (to, piece) in (self.out.registers[operand].into()..).zip(reg.pieces()) {
                if self.s.file.register(piece) != Some(to) && !written.contains(to) {
                    written.insert(to);
                    arrivals.push((piece, to));
                }
            }
        }
        let sources: Sources = arrivals.iter().map(|&(piece, _)| Some(self.source(piece))).collect();
        self.vacate(written);
        let clobbered = self.f.clobbers_of(self.inst);
        for (&(piece, to), from) in arrivals.iter().zip(sources.into_iter().flatten()) {
            self.s.copies.push(Copy { to: Place::Reg(to), from });
            if !clobbered.contains(to) {
                self.s.file.relocate(piece, to as u16);
            }
        }
        self.out.used |= written;
        Ok(read)
    }

    /// Chooses the registers of the uses. In a file too small to do otherwise, `repack_after` sets that many
    /// registers aside and ignores where the uses are.
    fn plan_uses(&mut self, uses: Range<usize>, repack_after: Option<u32>) -> Option<RegSet> {
        let (f, repack) = (self.f, repack_after.is_some());
        let mut aside = RegSet::EMPTY;
        if let Some(dwords @ 1..) = repack_after {
            aside.insert_run(self.run_starts(self.registers.usable, dwords).first()?, dwords);
        }
        let mut order: SmallVec<[usize; 8]> = uses.collect();
        order.sort_by_key(|&operand| {
            let must_move = repack || self.readable_at(operand).is_none();
            (f.operands[operand].pin.is_none(), must_move, std::cmp::Reverse(f.reg(operand).dwords()))
        });
        let (mut read, mut pinned) = (RegSet::EMPTY, RegSet::EMPTY);
        for (done, &operand) in order.iter().enumerate() {
            let reg = f.reg(operand);
            let run = |first: u32| RegSet::range(first..first + reg.dwords());
            let twin = order[..done].iter().find(|&&other| f.reg(other) == reg);
            let stays = self.readable_at(operand).filter(|&first| !repack && run(first) & pinned == RegSet::EMPTY);
            let first = match (f.operands[operand].pin, twin, stays) {
                (Some(pin), ..) => {
                    pinned |= run(pin.into());
                    pin.into()
                }
                (_, Some(&twin), _) => self.out.registers[twin].into(),
                (.., Some(first)) => first,
                _ if !repack
                    && reg.pieces().all(|piece| self.s.file.register(piece).is_none())
                    && let Some(first) = self.free_run(self.free() - read, reg.dwords()) =>
                {
                    first
                }
                _ => self.cheapest_run(reg.dwords(), read | aside, |walk, at, to| {
                    let is_there = walk.s.file.register((reg.first_piece() + at) as usize) == Some(to);
                    if repack || is_there { 0 } else { MOVE + walk.clearing_cost(to) }
                })?,
            };
            self.out.registers[operand] = first as u8;
            read |= run(first);
        }
        Some(read)
    }

    #[inline(always)]
    fn remove_dying(&mut self, uses: Range<usize>) {
        for operand in uses {
            let mut dying = self.live.dying[operand];
            while dying != 0 {
                self.s.file.relocate((self.f.reg(operand).first_piece() + dying.trailing_zeros()) as usize, DEAD);
                dying &= dying - 1;
            }
        }
    }

    /// Finds registers outside `avoid` for a definition, and empties them.
    #[inline(always)]
    fn claim(&mut self, operand: usize, avoid: RegSet, hint: Option<u32>) -> Result<u32, TooFewRegisters> {
        let (tuple, pin) = (self.f.reg(operand), self.f.operands[operand].pin);
        if self.s.spills.is_ready && pin.is_none() {
            self.spill_for_goal(tuple, avoid);
        }
        match pin {
            None if let Some(first) = self.choose_free(tuple, avoid, hint) => Ok(first),
            _ => self.clear_run(tuple.dwords(), pin, avoid),
        }
    }

    #[inline(never)]
    fn clear_run(&mut self, dwords: u32, pin: Option<u8>, avoid: RegSet) -> Result<u32, TooFewRegisters> {
        let first = match pin {
            Some(pin) => pin.into(),
            None => {
                self.make_room(dwords, avoid);
                self.free_run(self.free() - avoid, dwords)
                    .or_else(|| self.cheapest_run(dwords, avoid, |walk, _, reg| walk.clearing_cost(reg)))
                    .ok_or(TooFewRegisters)?
            }
        };
        (first..first + dwords).for_each(|reg| self.displace(reg));
        Ok(first)
    }

    #[inline(always)]
    fn define(&mut self, operand: usize, first: u32) {
        let tuple = self.f.reg(operand);
        self.occupy(operand, tuple, first);
        self.note_placed(tuple, first);
    }

    #[inline(always)]
    fn occupy(&mut self, operand: usize, tuple: Reg, first: u32) {
        let dead = self.live.dying[operand];
        self.out.registers[operand] = first as u8;
        self.last_result = first;
        for at in 0..tuple.dwords() {
            let piece = (tuple.first_piece() + at) as usize;
            if dead >> at & 1 == 0 {
                self.s.file.put(piece, (first + at) as u16);
                self.s.birthplaces[piece] = (first + at) as u16;
            }
        }
    }

    /// Defines a tuple in the registers of the tied use if that dies, and in a copy of it otherwise.
    fn assign_tied(&mut self, inst: Inst, sources: &Sources, read: RegSet) -> Result<u32, TooFewRegisters> {
        let (operand, dwords) = (inst.defs().start, sources.len() as u32);
        let mut open = self.free();
        // Gathering the other uses may have overwritten it.
        for copy in self.pending_copies() {
            if let Place::Reg(reg) = copy.to {
                open.remove(reg);
            }
        }
        if inst.role.clobbers_early() {
            open -= read;
        }
        let is_run = |first: u32| (first..).zip(sources).all(|(reg, &from)| from == Some(Place::Reg(reg)));
        let first = match sources[0] {
            Some(Place::Reg(first)) if is_run(first) && self.fits(&open, first, dwords) => first,
            _ => {
                let first = self.claim(operand, read, None)?;
                self.copy_into(first, sources);
                first
            }
        };
        self.define(operand, first);
        Ok(first)
    }

    /// Places a tuple over as many of its sources as it can. A source that lives on shares its register.
    #[inline(never)]
    fn assign_build(&mut self, inst: Inst) -> Result<RegSet, TooFewRegisters> {
        let operand = inst.defs().start;
        let (tuple, dead) = (self.f.reg(operand), self.live.dying[operand]);
        let mut sources = self.sources(inst.uses());
        for (at, source) in sources.iter_mut().enumerate() {
            *source = source.filter(|_| dead >> at & 1 == 0);
        }
        self.remove_dying(inst.uses());
        if dead.count_ones() == tuple.dwords() {
            return Ok(RegSet::EMPTY);
        }
        let first = match self.f.operands[operand].pin {
            Some(pin) => pin.into(),
            None => self.place_build(tuple, &sources)?,
        };
        for (reg, &source) in (first..).zip(&sources) {
            if source != Some(Place::Reg(reg)) {
                self.displace(reg);
            }
        }
        self.copy_into(first, &sources);
        self.define(operand, first);
        let written = RegSet::range(first..first + tuple.dwords());
        self.out.used |= written;
        Ok(written)
    }

    fn place_build(&mut self, tuple: Reg, sources: &Sources) -> Result<u32, TooFewRegisters> {
        let (dwords, free) = (tuple.dwords(), self.free());
        let goal = self.s.affinity.deciding_goal(tuple);
        let home = self.home_of(goal).filter(|_| goal.tuple != tuple);
        let is_exposed = self.s.affinity[tuple].outlives_clobbers;
        let cost = |walk: &Self, at: u32, reg: u32| {
            let must_leave = home.is_some_and(|home| home + at != reg) || is_exposed && walk.volatile.contains(reg);
            let later = if must_leave { MOVE + 1 } else { 0 };
            let clearing = if home.is_some() && free.contains(reg) { 0 } else { walk.clearing_cost(reg) };
            later + if sources[at as usize] == Some(Place::Reg(reg)) { 0 } else { MOVE + clearing }
        };
        let over_sources = (0..).zip(sources).filter_map(|(at, source)| match source {
            Some(Place::Reg(reg)) => reg.checked_sub(at),
            _ => None,
        });
        let elsewhere = self.choose_free(tuple, RegSet::EMPTY, None);
        let mut best = None;
        for first in over_sources.chain(elsewhere) {
            if best.is_none_or(|(_, known)| known != first) && self.fits(&self.allowed, first, dwords) {
                let total: u32 = (0..dwords).map(|at| cost(self, at, first + at)).sum();
                best = best.filter(|&(least, _)| least <= total).or(Some((total, first)));
            }
        }
        if let Some((_, first)) = best {
            return Ok(first);
        }
        self.make_room(dwords, RegSet::EMPTY);
        self.cheapest_run(dwords, RegSet::EMPTY, cost).ok_or(TooFewRegisters)
    }

    fn copy_into(&mut self, first: u32, sources: &Sources) {
        for (to, from) in (first..).map(Place::Reg).zip(sources) {
            self.s.copies.extend(from.filter(|&from| from != to).map(|from| Copy { to, from }));
        }
    }

    fn source(&self, piece: usize) -> Place {
        self.place_of(piece, self.s.file.location(piece))
    }

    fn sources(&self, operands: Range<usize>) -> Sources {
        let mut sources = Sources::new();
        for operand in &self.f.operands[operands] {
            match operand.value {
                Value::Reg(reg) => reg.pieces().for_each(|piece| sources.push(Some(self.source(piece)))),
                Value::Const(bits) => sources.push(Some(Place::Const(bits))),
                Value::External(token) => sources.push(Some(Place::External(token))),
                Value::Undef => sources.push(None),
            }
        }
        sources
    }

    pub(super) fn pending_copies(&self) -> &[Copy] {
        &self.s.copies[self.s.copy_starts[self.inst] as usize..]
    }

    pub(super) fn vacate(&mut self, registers: RegSet) {
        (registers & self.s.file.occupied).iter().for_each(|reg| self.displace(reg));
    }

    /// Empties a register; its pieces wait for [`Walk::settle_displaced`].
    fn displace(&mut self, reg: u32) {
        loop {
            let Some(piece) = self.s.file.occupants(reg).next() else { return };
            let arrival = self.pending_copies().iter().find(|copy| copy.to == Place::Reg(reg));
            self.s.displaced.push((piece as u32, arrival.map_or(Place::Reg(reg), |copy| copy.from)));
            self.s.file.relocate(piece, DISPLACED);
        }
    }

    /// Moves the displaced pieces to registers outside `busy`, or failing that to memory.
    #[cold]
    pub(super) fn settle_displaced(&mut self, mut busy: RegSet) {
        let mut displaced = std::mem::take(&mut self.s.displaced);
        let mut last: Option<(Place, u32)> = None;
        for (index, &(piece, from)) in displaced.iter().enumerate() {
            let piece = piece as usize;
            if self.s.file.location(piece) != DISPLACED {
                continue;
            }
            if let Some((_, reg)) = last.filter(|&(place, _)| place == from) {
                self.s.file.put(piece, reg as u16);
                continue;
            }
            let free = self.free() - busy;
            // Neighbours in a tuple stay neighbours if they can.
            let tuple = self.live.pieces[piece].tuple;
            let run =
                (piece..tuple.pieces().end).zip(&displaced[index..]).take_while(|(a, b)| *a == b.0 as usize).count();
            let follows =
                last.map(|(_, reg)| reg + 1).filter(|&reg| piece > tuple.pieces().start && free.contains(reg));
            match follows.or(self.free_run(free, run as u32)).or_else(|| self.register_for(piece, busy)) {
                Some(reg) => {
                    self.s.file.put(piece, reg as u16);
                    self.s.copies.push(Copy { to: Place::Reg(reg), from });
                    self.out.used.insert(reg);
                    busy.insert(reg);
                    last = Some((from, reg));
                }
                None => self.spill(piece),
            }
        }
        displaced.clear();
        self.s.displaced = displaced;
    }
}
