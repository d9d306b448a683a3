//! What goes to memory when the file is full: the piece whose next use is furthest away (Belady's rule).
//!
//! A spilled piece is stored once, after its definition, and a constant is never stored. As Braun and Hack do, a use
//! beyond the current loop counts as far, and what a crowded loop does not use leaves before the loop starts.
//! Nothing here is computed until the first spill.

use super::Walk;
use super::file::{IN_MEMORY, as_register};
use super::slots::Slots;
use crate::function::{Function, Role, Value};
use crate::liveness::Liveness;
use crate::parallel::Copy;
use crate::{File, Place, Reg, RegSet, refill};

const BEYOND_LOOP: u32 = 1 << 28;

#[derive(Clone, Copy, Default)]
struct Piece {
    /// Its part of `Spills::uses`, and the first of those that the walk has not passed.
    first_use: u32,
    next_use: u32,
    end_use: u32,
    /// Its definition and its last use.
    lifetime: (u32, u32),
    constant: Option<u32>,
    slot: Option<u32>,
}

/// When each register is next read. A search for a victim looks again only at those that have changed since the last.
#[derive(Default)]
struct Forecast {
    due: Vec<u32>,
    valid: RegSet,
    /// How far the walk had come at the last search, in instructions and in copies.
    inst: usize,
    copies: usize,
}

#[derive(Default)]
pub struct Spills {
    forecast: Forecast,
    slots: Slots,
    pub is_ready: bool,
    pieces: Vec<Piece>,
    uses: Vec<u32>,
    /// The first and last instruction of each block's innermost loop.
    loops: Vec<Option<(u32, u32)>>,
    stored: Vec<u32>,
}

impl Spills {
    pub fn reset(&mut self) {
        self.is_ready = false;
        (self.forecast.valid, self.forecast.inst, self.forecast.copies) = (RegSet::EMPTY, 0, 0);
        self.stored.clear();
    }

    /// Each with its slot.
    pub fn stored(&self) -> impl Iterator<Item = (u32, u32)> {
        self.stored.iter().filter_map(|&piece| Some((piece, self.slot(piece as usize)?)))
    }

    pub fn slot(&self, piece: usize) -> Option<u32> {
        if self.stored.is_empty() { None } else { self.pieces[piece].slot }
    }

    fn prepare(&mut self, f: &Function) {
        if std::mem::replace(&mut self.is_ready, true) {
            return;
        }
        refill(&mut self.pieces, f.piece_count, Piece::default());
        f.insts.iter().flat_map(|inst| f.pieces(inst.uses())).for_each(|piece| self.pieces[piece].end_use += 1);
        self.forecast.due.resize(RegSet::CAPACITY as usize, 0);
        let mut total = 0;
        for piece in &mut self.pieces {
            let count = piece.end_use;
            (piece.first_use, piece.next_use, piece.end_use) = (total, total, total);
            total += count;
        }
        refill(&mut self.uses, total as usize, 0);
        for (at, inst) in (0..).zip(&f.insts) {
            for piece in f.pieces(inst.uses()) {
                let piece = &mut self.pieces[piece];
                self.uses[piece.end_use as usize] = at;
                (piece.end_use, piece.lifetime.1) = (piece.end_use + 1, at);
            }
            f.pieces(inst.defs()).for_each(|piece| self.pieces[piece].lifetime = (at, at));
            if inst.role == Role::Build {
                for (piece, value) in f.pieces(inst.defs()).zip(f.dwords(inst.uses())) {
                    self.pieces[piece].constant = if let Value::Const(bits) = value { Some(bits) } else { None };
                }
            }
        }
        self.find_loops(f);
    }

    fn find_loops(&mut self, f: &Function) {
        self.loops.clear();
        let mut open: Vec<(u32, u32)> = Vec::new();
        for (block, data) in f.blocks.iter().enumerate() {
            while open.pop_if(|&mut (_, end)| end < data.first as u32).is_some() {}
            open.extend(f.last_latch(block).map(|latch| (data.first as u32, f.blocks[latch].last as u32)));
            self.loops.push(open.last().copied());
        }
    }

    /// About how many instructions run before the piece is next read.
    fn distance(&mut self, piece: usize, block: usize, now: u32) -> u32 {
        let piece = &mut self.pieces[piece];
        while piece.next_use < piece.end_use && self.uses[piece.next_use as usize] < now {
            piece.next_use += 1;
        }
        let next = (piece.next_use < piece.end_use).then(|| self.uses[piece.next_use as usize]);
        let previous = (piece.next_use > piece.first_use).then(|| self.uses[piece.next_use as usize - 1]);
        let (start, end) = self.loops[block].unwrap_or((0, u32::MAX));
        let distance = match (next, previous) {
            (Some(next), _) if next <= end => next - now,
            (_, Some(previous)) if end != u32::MAX && previous >= start && piece.lifetime.0 < start => {
                (end - now) + (previous - start)
            }
            _ => BEYOND_LOOP + next.map_or(0, |next| next - now),
        };
        // A constant comes back for the price of a move.
        if piece.constant.is_some() { distance.saturating_mul(8) } else { distance }
    }

    /// Gives each stored piece a slot. Returns their number.
    pub fn assign_slots(&mut self, f: &Function, live: &Liveness) -> u32 {
        if self.stored.is_empty() {
            return 0;
        }
        let lifetimes = self.pieces.iter().map(|piece| piece.slot.map(|_| piece.lifetime));
        let count = self.slots.assign(f, live, lifetimes, &self.stored);
        for &piece in &self.stored {
            self.pieces[piece as usize].slot = Some(self.slots.of(piece as usize));
        }
        count
    }
}

impl Walk<'_> {
    /// Where to read a piece that is at `location`.
    #[inline]
    pub(super) fn place_of(&self, piece: usize, location: u16) -> Place {
        match as_register(location) {
            Some(reg) => Place::Reg(reg),
            None => self.s.spills.pieces[piece].constant.map_or(Place::Slot(piece as u32), Place::Const),
        }
    }

    pub(super) fn spill(&mut self, piece: usize) {
        self.s.spills.prepare(self.f);
        self.s.file.relocate(piece, IN_MEMORY);
        let info = &mut self.s.spills.pieces[piece];
        if info.constant.is_none() && info.slot.replace(0).is_none() {
            self.s.spills.stored.push(piece as u32);
        }
    }

    fn distance(&mut self, piece: usize) -> u32 {
        self.s.spills.prepare(self.f);
        self.s.spills.distance(piece, self.block, self.inst as u32)
    }

    /// The occupied register outside `keep` that is next read last, and how far off that is.
    fn furthest(&mut self, keep: RegSet) -> Option<(u32, u32)> {
        self.s.spills.prepare(self.f);
        self.update_forecast();
        let (due, reg) = ((self.s.file.occupied & self.allowed) - keep).highest(&self.s.spills.forecast.due)?;
        Some((due.saturating_sub(self.inst as u32), reg))
    }

    fn update_forecast(&mut self) {
        let Forecast { mut valid, inst, copies, .. } = self.s.spills.forecast;
        if inst < self.f.blocks[self.block].first {
            valid = RegSet::EMPTY;
        } else if inst < self.inst {
            valid -= self.registers_of(self.f.first_operand(inst)..self.f.first_operand(self.inst));
        }
        for copy in &self.s.copies[copies..] {
            if let Place::Reg(reg) = copy.to {
                valid.remove(reg);
            }
        }
        let (file, spills, now) = (&self.s.file, &mut self.s.spills, self.inst as u32);
        valid = valid & file.occupied;
        for reg in (file.occupied - valid).iter() {
            let distance = file.occupants(reg).map(|piece| spills.distance(piece, self.block, now)).min();
            spills.forecast.due[reg as usize] = now.saturating_add(distance.unwrap_or(0));
            // A constant's distance is weighted, so it does not count down in step with the others.
            if file.occupants(reg).all(|piece| spills.pieces[piece].constant.is_none()) {
                valid.insert(reg);
            }
        }
        (spills.forecast.valid, spills.forecast.inst, spills.forecast.copies) = (valid, self.inst, self.s.copies.len());
    }

    fn spill_register(&mut self, reg: u32) {
        self.s.spills.forecast.valid.remove(reg);
        loop {
            let Some(piece) = self.s.file.occupants(reg).next() else { return };
            self.spill(piece);
        }
    }

    /// Frees `count` registers outside `keep`, or as many as there are.
    pub(super) fn make_room(&mut self, count: u32, keep: RegSet) {
        while (self.free() - keep).count() < count {
            if !self.grow(keep) {
                let Some((_, reg)) = self.furthest(keep) else { return };
                self.spill_register(reg);
            }
        }
    }

    /// In a full file, single victims leave gaps that a wide tuple can use only by moving its neighbours about. So a
    /// whole run goes to memory when the first part of such a tuple is defined, if one is not needed for a while.
    #[cold]
    pub(super) fn spill_for_goal(&mut self, tuple: Reg, avoid: RegSet) {
        /// In instructions.
        const A_WHILE: u32 = 200;
        let goal = self.s.affinity.deciding_goal(tuple);
        let (dwords, free) = (goal.tuple.dwords(), self.free() - avoid - self.wanted);
        let is_full = self.live.block_pressure[self.block] > self.registers.usable.count() && free.count() < 3 * dwords;
        if dwords < 4 || !is_full || self.home_of(goal).is_some() || self.run_starts(free, dwords).first().is_some() {
            return;
        }
        self.update_forecast();
        let (occupied, due) = (self.s.file.occupied, &self.s.spills.forecast.due);
        let next_read = |first: u32| {
            (first..first + dwords).filter(|&reg| occupied.contains(reg)).map(|reg| due[reg as usize]).min()
        };
        let starts = self.run_starts(((occupied & self.allowed) - avoid) | free, dwords);
        let best = starts.iter().filter_map(|first| Some((next_read(first)?, first))).max();
        if let Some((_, first)) = best.filter(|&(due, _)| due > self.inst as u32 + A_WHILE) {
            (first..first + dwords).for_each(|reg| self.spill_register(reg));
            if goal.tuple != tuple && goal.holds(tuple) {
                self.set_home(goal.tuple, first);
            }
        }
    }

    /// An empty register outside `keep`, unless every piece there is needed sooner than this one.
    pub(super) fn register_for(&mut self, piece: usize, keep: RegSet) -> Option<u32> {
        while (self.free() - keep).first().is_none() && self.grow(keep) {}
        (self.free() - keep).first().or_else(|| {
            let (distance, reg) = self.furthest(keep)?;
            (distance > self.distance(piece)).then(|| self.spill_register(reg))?;
            Some(reg)
        })
    }

    /// A reload from memory keeps the wave waiting, so values that are needed soon come with it. A tuple comes
    /// only if there is room for it as it is.
    #[cold]
    pub(super) fn reload_ahead(&mut self, mut busy: RegSet) {
        const REACH: usize = 96;
        const MOST: usize = 12;
        let f = self.f;
        for copy in self.pending_copies() {
            if let Place::Reg(reg) = copy.to {
                busy.insert(reg);
            }
        }
        let ahead = &f.insts[self.inst + 1..f.blocks[self.block].last.min(self.inst + 1 + REACH)];
        let operands = ahead.iter().flat_map(|inst| f.regs(inst.uses())).map(|(_, reg)| reg);
        let mut count = 0;
        for reg in operands.filter(|reg| reg.file() == File::Vector) {
            // The location of a piece that is yet to be defined means nothing.
            let is_away = |piece: usize| {
                let info = &self.s.spills.pieces[piece];
                info.slot.is_some()
                    && (info.lifetime.0 as usize) < self.inst
                    && self.s.file.location(piece) == IN_MEMORY
            };
            if !reg.pieces().all(is_away) {
                continue;
            }
            let first = match reg.dwords() {
                1 => self.register_for(reg.first_piece() as usize, busy),
                dwords => self.run_starts(self.free() - busy - self.wanted, dwords).first(),
            };
            for (to, piece) in first.into_iter().flat_map(|first| (first..).zip(reg.pieces())) {
                self.s.copies.push(Copy { to: Place::Reg(to), from: Place::Slot(piece as u32) });
                self.s.file.put(piece, to as u16);
                self.out.used.insert(to);
                busy.insert(to);
            }
            count += 1;
            if count == MOST {
                return;
            }
        }
    }

    /// How many more registers than there are the loop from here to `latch` needs.
    fn loop_excess(&self, latch: usize) -> i64 {
        let pressure = self.live.block_pressure[self.block..=latch].iter().copied().max().unwrap_or(0);
        let live_in = self.live.live_in(self.block).iter();
        let away = live_in.filter(|&&piece| self.s.file.location(piece as usize) == IN_MEMORY).count();
        i64::from(pressure) - away as i64 - i64::from(self.registers.usable.count())
    }

    pub(super) fn spill_around_loop(&mut self, latch: usize) {
        if self.live.pressure <= self.registers.usable.count() {
            return;
        }
        // What the loop reads from memory should take the place of what it does not read at all.
        let wanted = self.loop_reloads().len() as i64;
        for _ in 0..self.loop_excess(latch) + wanted {
            match self.furthest(RegSet::EMPTY) {
                Some((distance, reg)) if distance >= BEYOND_LOOP => self.spill_register(reg),
                _ => break,
            }
        }
    }

    fn loop_reloads(&mut self) -> Vec<usize> {
        let live_in = self.live.live_in(self.block).iter().map(|&piece| piece as usize);
        live_in
            .filter(|&piece| self.s.file.location(piece) == IN_MEMORY && self.distance(piece) < BEYOND_LOOP)
            .collect()
    }

    /// Loads what the loop reads before it starts, as far as that can stay in registers throughout.
    pub(super) fn reload_for_loop(&mut self, latch: usize) {
        if !self.s.spills.is_ready {
            return;
        }
        let room = (-self.loop_excess(latch)).max(0) as usize;
        let mut reloads = self.loop_reloads();
        reloads.truncate(room);
        for part in reloads.chunk_by(|&a, &b| a + 1 == b && self.live.pieces[a].tuple == self.live.pieces[b].tuple) {
            if let Some(first) = self.run_starts(self.free(), part.len() as u32).first() {
                (first..).zip(part).for_each(|(reg, &piece)| self.s.file.put(piece, reg as u16));
            }
        }
    }
}
