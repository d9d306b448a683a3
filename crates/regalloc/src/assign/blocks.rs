//! The state of the file at the ends of blocks, and registers for block parameters.

use super::Walk;
use super::file::{DEAD, IN_MEMORY, as_register};
use crate::function::Value;
use crate::{Reg, RegSet};
use smallvec::SmallVec;

impl Walk<'_> {
    /// Takes over the registers of a predecessor, so that its edge needs no moves but for parameters.
    pub(super) fn enter_block(&mut self) {
        let (f, block) = (self.f, self.block);
        let (live_in, entries) = (self.live.live_in(block), self.live.live_in_range(block));
        // The shortest predecessor is often empty, and vanishes if it stays so.
        let forward = f.predecessors(block).iter().map(|&from| from as usize).filter(|&from| from < block);
        let model = forward.min_by_key(|&from| f.blocks[from].last - f.blocks[from].first);
        let model = model.filter(|&from| f.successors(from).len() == 1);
        if let Some(model) = model {
            let start = self.s.exit_starts[model] as usize;
            self.s.entries[entries.clone()].copy_from_slice(&self.s.exits[start..start + live_in.len()]);
        }
        self.s.file.occupied = RegSet::EMPTY;
        for (&piece, &location) in live_in.iter().zip(&self.s.entries[entries.clone()]) {
            self.s.file.put(piece as usize, location);
        }
        let Some(model) = model else { return };
        let latch = f.last_latch(block);
        if let Some(latch) = latch {
            self.spill_around_loop(latch);
            if !f.clobbers_within(self.inst..f.blocks[latch].last).is_empty() {
                self.vacate(self.volatile);
                self.settle_displaced(self.volatile);
            }
        }
        self.assign_params(model, latch.is_some());
        if let Some(latch) = latch {
            self.reload_for_loop(latch);
        }
        for (&piece, entry) in live_in.iter().zip(&mut self.s.entries[entries]) {
            *entry = self.s.file.location(piece as usize);
        }
        for piece in f.pieces(f.params(block)) {
            self.s.birthplaces[piece] = self.s.file.location(piece);
        }
        self.out.used |= self.s.file.occupied;
    }

    /// Where `predecessor` leaves the dword of its arguments at `offset`.
    fn argument_register(&self, predecessor: usize, offset: usize) -> Option<u32> {
        let start = *self.s.exit_starts.get(predecessor)? as usize;
        as_register(self.s.exits[start + self.live.live_in(self.block).len() + offset])
    }

    /// Parameters that can stay where an argument is choose first.
    fn assign_params(&mut self, model: usize, is_loop: bool) {
        let f = self.f;
        let mut waiting = SmallVec::<[(usize, Reg); 16]>::new();
        let mut offset = 0;
        for (operand, tuple) in f.regs(f.params(self.block)) {
            let is_exposed = self.s.affinity[tuple].outlives_clobbers;
            let free = if is_exposed { self.free() - self.volatile } else { self.free() };
            let goal = self.s.affinity.deciding_goal(tuple);
            let others = f.predecessors(self.block).iter().take(4).map(|&from| from as usize);
            let arguments = [model].into_iter().chain(others).filter_map(|from| self.argument_register(from, offset));
            // In a nested loop, the outer parameter's home saves a move on each side.
            let home = self.home_of(goal).filter(|_| is_loop);
            match home.into_iter().chain(arguments).find(|&first| self.fits(&free, first, tuple.dwords())) {
                Some(first) => self.define_param(operand, tuple, first, is_loop),
                None => waiting.push((operand, tuple)),
            }
            offset += tuple.dwords() as usize;
        }
        waiting.sort_by_key(|(_, tuple)| std::cmp::Reverse(tuple.dwords()));
        for (operand, tuple) in waiting {
            if let Some(first) = self.choose_free(tuple, RegSet::EMPTY, None) {
                self.define_param(operand, tuple, first, is_loop);
                continue;
            }
            for (_, piece) in self.live.live_pieces(operand, tuple) {
                let reg = self.register_for(piece, RegSet::EMPTY);
                self.s.file.put(piece, reg.map_or(IN_MEMORY, |reg| reg as u16));
                if reg.is_none() {
                    self.spill(piece);
                }
            }
        }
    }

    fn define_param(&mut self, operand: usize, tuple: Reg, first: u32, is_loop: bool) {
        for (at, piece) in self.live.live_pieces(operand, tuple) {
            self.s.file.put(piece, (first + at) as u16);
        }
        self.note_placed(tuple, first);
        if is_loop {
            self.set_home(tuple, first);
        }
    }

    pub(super) fn leave_block(&mut self) {
        let (f, s) = (self.f, &mut *self.s);
        s.exit_starts.push(s.exits.len() as u32);
        let &[successor] = f.successors(self.block) else {
            for &successor in f.successors(self.block) {
                let entries = &mut s.entries[self.live.live_in_range(successor as usize)];
                for (entry, &piece) in entries.iter_mut().zip(self.live.live_in(successor as usize)) {
                    *entry = s.file.location(piece as usize);
                }
            }
            return;
        };
        let successor = successor as usize;
        s.exits.extend(self.live.live_in(successor).iter().map(|&piece| s.file.location(piece as usize)));
        s.exits.extend(f.dwords(f.insts[self.inst].uses()).map(|value| match value {
            Value::Reg(reg) => s.file.location(reg.first_piece() as usize),
            _ => DEAD,
        }));
        if f.last_latch(successor) == Some(self.block) {
            for (_, param) in f.regs(f.params(successor)) {
                let goal = self.s.affinity[param].goal;
                // The home stays wanted if an outer loop or a later tuple has it too.
                if goal.is_none_or(|goal| self.home_of(goal) != self.s.affinity[param].home.map(u32::from)) {
                    self.release_home(param);
                }
            }
        }
    }
}
