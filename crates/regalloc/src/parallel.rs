//! Turns a parallel copy into a sequence of moves.

use crate::{Allocation, Move, Place, RegSet};

#[derive(Clone, Copy, Debug)]
pub struct Copy {
    pub to: Place,
    pub from: Place,
}

/// What a sequence may overwrite besides its destinations.
#[derive(Clone, Copy)]
pub struct Scratch {
    /// A register that holds nothing, before or after the copy.
    pub register: Option<u32>,
    /// Whether two registers can be exchanged in place.
    pub can_swap: bool,
    /// The first of two slots that hold nothing.
    pub slots: u32,
}

#[derive(Default)]
pub struct Sequencer {
    /// By register, then by slot: how many waiting copies read it, and one more than the copy that writes it.
    readers: Vec<u32>,
    writer: Vec<u32>,
}

fn key(place: Place) -> Option<usize> {
    match place {
        Place::Reg(reg) => Some(reg as usize),
        Place::Slot(slot) => Some((RegSet::CAPACITY + slot) as usize),
        Place::Const(_) | Place::External(_) => None,
    }
}

impl Sequencer {
    /// Appends moves with the effect of `copies`, which have distinct destinations. Order is kept where it can be,
    /// so that the halves of a wide move stay neighbours.
    pub fn run(&mut self, copies: &[Copy], scratch: Scratch, out: &mut Allocation) {
        let size = (RegSet::CAPACITY + scratch.slots) as usize;
        if self.readers.len() < size {
            self.readers.resize(size, 0);
            self.writer.resize(size, 0);
        }
        let target = |copy: &Copy| key(copy.to).expect("a copy writes a register or a slot");
        for (index, copy) in (1..).zip(copies).filter(|(_, copy)| copy.to != copy.from) {
            self.writer[target(copy)] = index;
            key(copy.from).into_iter().for_each(|from| self.readers[from] += 1);
        }
        for copy in copies {
            let mut free = Some(target(copy));
            while let Some(to) = free.filter(|&to| self.readers[to] == 0 && self.writer[to] != 0) {
                let ready = copies[std::mem::take(&mut self.writer[to]) as usize - 1];
                emit(ready, scratch, out);
                free = key(ready.from).inspect(|&from| self.readers[from] -= 1);
            }
        }
        // Only cycles are left.
        let mut cycle = smallvec::SmallVec::<[Copy; 8]>::new();
        for copy in copies {
            let mut next = Some(target(copy));
            while let Some(to) = next.filter(|&to| self.writer[to] != 0) {
                self.readers[to] = 0;
                cycle.push(copies[std::mem::take(&mut self.writer[to]) as usize - 1]);
                next = key(cycle[cycle.len() - 1].from);
            }
            rotate(&cycle, scratch, out);
            cycle.clear();
        }
    }
}

/// Emits a cycle in which each copy reads what the next one writes.
fn rotate(cycle: &[Copy], scratch: Scratch, out: &mut Allocation) {
    let Some((last, others)) = cycle.split_last() else { return };
    let in_registers = cycle.iter().all(|copy| matches!(copy.to, Place::Reg(_)));
    if in_registers && scratch.can_swap {
        for copy in others {
            if let (Place::Reg(to), Place::Reg(from)) = (copy.to, copy.from) {
                out.moves.push(Move::Swap(to, from));
            }
        }
        return;
    }
    let aside = scratch.register.filter(|_| in_registers).map_or(Place::Slot(scratch.slots), Place::Reg);
    emit(Copy { to: aside, from: last.from }, scratch, out);
    others.iter().for_each(|&copy| emit(copy, scratch, out));
    emit(Copy { to: last.to, from: aside }, scratch, out);
}

fn emit(Copy { to, from }: Copy, scratch: Scratch, out: &mut Allocation) {
    if !matches!((to, from), (Place::Reg(_), _) | (_, Place::Reg(_))) {
        // Nothing goes to memory except from a register. Without a free one, borrow one.
        let borrowed = out.used.first().unwrap_or(0);
        let (through, parking) = (Place::Reg(scratch.register.unwrap_or(borrowed)), Place::Slot(scratch.slots + 1));
        let steps = [(parking, through), (through, from), (to, through), (through, parking)];
        let needed = if scratch.register.is_some() { &steps[1..3] } else { &steps };
        return needed.iter().for_each(|&(to, from)| emit(Copy { to, from }, scratch, out));
    }
    match to {
        Place::Reg(reg) => out.used.insert(reg),
        Place::Slot(slot) => out.slot_count = out.slot_count.max(slot + 1),
        Place::Const(_) | Place::External(_) => {}
    }
    out.moves.push(Move::Copy { to, from });
}
