//! After the walk: stores for spilled pieces, copies on edges, and every parallel copy as a sequence.

use super::Walk;
use super::file::{DEAD, as_register};
use crate::function::{Inst, Value};
use crate::parallel::{Copy, Scratch};
use crate::{Move, Place, RegSet};

impl Walk<'_> {
    pub(super) fn resolve(&mut self, usable: RegSet) {
        let f = self.f;
        let slots = self.s.spills.assign_slots(f, self.live);
        self.out.spilled.extend(self.s.spills.stored());
        (self.out.slot_count, self.out.spill_count) = (slots, self.out.spilled.len() as u32);
        let spare = (usable - self.out.used).first().filter(|_| !self.registers.can_swap);
        let scratch = Scratch { register: spare, can_swap: self.registers.can_swap, slots };
        let mut copies = std::mem::take(&mut self.s.edge_copies);
        for (block, data) in f.blocks.iter().enumerate() {
            self.out.next_inst();
            self.record_params(block);
            // Most blocks have no moves before their edge.
            let is_still = slots == 0 && self.s.copy_starts[data.first + 1] == self.s.copy_starts[data.last];
            let start = if is_still { data.last } else { data.first + 1 };
            self.out.move_starts.resize(start, self.out.moves.len() as u32);
            for inst in start..data.last + 1 {
                self.out.next_inst();
                if slots > 0 {
                    self.store_definitions(f.insts[inst - 1]);
                }
                let own = self.s.copy_starts[inst] as usize..self.s.copy_starts[inst + 1] as usize;
                if inst != data.last && own.is_empty() {
                    continue;
                }
                let mut scratch = scratch;
                if inst == data.last {
                    let busy = self.edge_copies(block, &mut copies);
                    scratch.register = ((self.out.used & usable) - busy).first().or(spare);
                } else {
                    copies.extend_from_slice(&self.s.copies[own]);
                }
                if !copies.is_empty() {
                    for copy in &mut copies {
                        if let (Place::Slot(piece), Place::Reg(_)) = (copy.from, copy.to) {
                            self.out.reloads.push((piece, inst as u32));
                        }
                        *copy = Copy { to: self.real(copy.to), from: self.real(copy.from) };
                    }
                    self.s.sequencer.run(&copies, scratch, self.out);
                    copies.clear();
                }
            }
        }
        self.out.next_inst();
        self.s.edge_copies = copies;
    }

    /// Turns the number of a spilled piece into its slot.
    fn real(&self, place: Place) -> Place {
        match place {
            Place::Slot(piece) => Place::Slot(self.s.spills.slot(piece as usize).expect("a spilled piece has a slot")),
            _ => place,
        }
    }

    fn record_params(&mut self, block: usize) {
        for piece in self.f.pieces(self.f.params(block)).filter(|&piece| self.s.birthplaces[piece] != DEAD) {
            let place = self.real(self.place_of(piece, self.s.birthplaces[piece]));
            self.out.params.push((piece as u32, place));
        }
    }

    fn store_definitions(&mut self, inst: Inst) {
        for piece in self.f.pieces(inst.defs()) {
            if let (Some(slot), Some(reg)) = (self.s.spills.slot(piece), as_register(self.s.birthplaces[piece])) {
                self.out.moves.push(Move::Copy { to: Place::Slot(slot), from: Place::Reg(reg) });
            }
        }
    }

    /// Lists the copies from the end of a block to its only successor, and returns the registers they involve.
    fn edge_copies(&self, block: usize, copies: &mut Vec<Copy>) -> RegSet {
        let f = self.f;
        let &[successor] = f.successors(block) else { return RegSet::EMPTY };
        let successor = successor as usize;
        let live_in = self.live.live_in(successor);
        let (exits, arguments) = self.s.exits[self.s.exit_starts[block] as usize..].split_at(live_in.len());
        let entries = &self.s.entries[self.live.live_in_range(successor)];
        let mut busy = RegSet::EMPTY;
        // Without copies, the free registers are of no interest.
        if exits == entries && f.params(successor).is_empty() {
            return busy;
        }
        for ((&piece, &exit), &entry) in live_in.iter().zip(exits).zip(entries) {
            // Pieces that share a register hold one value, so one of them speaks for all.
            if let Some(to) = as_register(entry).filter(|&to| !busy.contains(to)) {
                busy.insert(to);
                if exit != entry {
                    copies.push(Copy { to: Place::Reg(to), from: self.place_of(piece as usize, exit) });
                }
            }
        }
        let values = f.dwords(f.insts[f.blocks[block].last].uses());
        for ((param, value), &exit) in f.pieces(f.params(successor)).zip(values).zip(arguments) {
            let from = match value {
                _ if self.s.birthplaces[param] == DEAD => continue,
                Value::Undef => continue,
                Value::Reg(reg) => self.place_of(reg.first_piece() as usize, exit),
                Value::Const(bits) => Place::Const(bits),
                Value::External(token) => Place::External(token),
            };
            copies.push(Copy { to: self.place_of(param, self.s.birthplaces[param]), from });
        }
        for place in copies.iter().flat_map(|copy| [copy.to, copy.from]) {
            if let Place::Reg(reg) = place {
                busy.insert(reg);
            }
        }
        busy
    }
}
