//! Choosing registers: homes for affinity sets, free runs, and the cheapest run to clear.

use super::Walk;
use crate::affinity::Goal;
use crate::{Reg, RegSet};

impl Walk<'_> {
    #[inline]
    pub(super) fn is_aligned(&self, first: u32, dwords: u32) -> bool {
        dwords == 1 || first & (self.registers.align(dwords) - 1) == 0
    }

    #[inline]
    pub(super) fn fits(&self, set: &RegSet, first: u32, dwords: u32) -> bool {
        self.is_aligned(first, dwords) && set.contains_run(first, dwords)
    }

    #[inline]
    pub(super) fn run_starts(&self, set: RegSet, dwords: u32) -> RegSet {
        if dwords == 1 { set } else { set.run_starts(dwords, self.registers.align(dwords)) }
    }

    /// A run within `free`, outside the homes of affinity sets if there is one.
    #[inline]
    pub(super) fn free_run(&self, free: RegSet, dwords: u32) -> Option<u32> {
        self.run_starts(free - self.wanted, dwords).first().or_else(|| self.run_starts(free, dwords).first())
    }

    /// Where a tuple starts if it is in its goal's home.
    #[inline]
    pub(super) fn home_of(&self, goal: Goal) -> Option<u32> {
        u32::from(self.s.affinity[goal.tuple].home?).checked_add_signed(goal.offset)
    }

    /// Finds free registers outside `avoid` for a new tuple. `hint` saves something, but less than a move.
    #[inline]
    pub(super) fn choose_free(&mut self, tuple: Reg, avoid: RegSet, hint: Option<u32>) -> Option<u32> {
        let free = self.free() - avoid;
        let (goal, dwords) = (self.s.affinity.deciding_goal(tuple), tuple.dwords());
        let home = self.home_of(goal);
        if self.s.affinity[tuple].outlives_clobbers {
            let safe = self.registers.usable - self.s.file.occupied - avoid - self.volatile;
            let first = home.filter(|&first| self.fits(&safe, first, dwords));
            if let Some(first) = first.or_else(|| self.free_run(safe, dwords)) {
                self.allowed.insert_run(first, dwords);
                return Some(first);
            }
        }
        if let Some(first) = home.filter(|&first| self.fits(&free, first, dwords)) {
            return Some(first);
        }
        if home.is_none() && goal.tuple.dwords() > dwords && goal.holds(tuple) {
            let starts = self.run_starts(free - self.wanted, goal.tuple.dwords());
            let around_hint = hint.and_then(|hint| hint.checked_sub(goal.offset as u32));
            let start = around_hint.filter(|&start| starts.contains(start)).or(starts.first());
            if let Some(first) = start.map(|start| start + goal.offset as u32).filter(|&at| self.is_aligned(at, dwords))
            {
                return Some(first);
            }
        }
        hint.filter(|&first| self.fits(&free, first, dwords))
            .or_else(|| self.in_other_bank(free).filter(|_| dwords == 1))
            .or_else(|| self.free_run(free, dwords))
    }

    /// The same for a single register that no other value cares about, as most are.
    #[inline(always)]
    pub(super) fn choose_any(&self, hint: Option<u32>) -> Option<u32> {
        let free = self.free();
        hint.filter(|&reg| free.contains(reg))
            .or_else(|| self.in_other_bank(free))
            .or_else(|| (free - self.wanted).first())
            .or_else(|| free.first())
    }

    /// A register that lets this result pair with the one before, if that takes no new one.
    #[inline]
    fn in_other_bank(&self, free: RegSet) -> Option<u32> {
        let bank = || RegSet::repeating(0xaaaa_aaaa_aaaa_aaaa >> (self.last_result & 1));
        self.registers.has_banks.then(|| ((free - self.wanted) & bank() & self.out.used).first())?
    }

    /// Tells the rest of a tuple's affinity set where it went.
    #[inline(always)]
    pub(super) fn note_placed(&mut self, tuple: Reg, first: u32) {
        let goal = self.s.affinity.deciding_goal(tuple);
        if goal.tuple == tuple {
            return self.release_home(tuple);
        }
        let wish = self.s.affinity[goal.tuple];
        // A home that has been missed follows the value, unless other parts of the goal may be there already.
        let follows = !wish.is_anchor && goal.tuple.dwords() == tuple.dwords();
        if let Some(start) = first.checked_add_signed(-goal.offset).filter(|_| wish.home.is_none() || follows)
            && self.fits(&self.allowed, start, goal.tuple.dwords())
        {
            self.set_home(goal.tuple, start);
        }
    }

    pub(super) fn set_home(&mut self, tuple: Reg, first: u32) {
        self.release_home(tuple);
        self.s.affinity[tuple].home = Some(first as u8);
        self.wanted.insert_run(first, tuple.dwords());
    }

    #[inline(always)]
    pub(super) fn release_home(&mut self, tuple: Reg) {
        if let Some(home) = self.s.affinity[tuple].home {
            self.wanted.remove_run(home.into(), tuple.dwords());
        }
    }

    /// Roughly the moves that it takes to empty a register. Breaking up a tuple costs more moves later.
    pub(super) fn clearing_cost(&self, reg: u32) -> u32 {
        let cost = |piece: usize| if self.live.pieces[piece].tuple.dwords() > 1 { 8 } else { 4 };
        self.s.file.occupants(reg).next().map_or(self.wanted.contains(reg).into(), cost)
    }

    /// The run outside `avoid` for which `cost(offset, register)` adds up to the least.
    pub(super) fn cheapest_run(
        &mut self,
        dwords: u32,
        avoid: RegSet,
        cost: impl Fn(&Self, u32, u32) -> u32,
    ) -> Option<u32> {
        loop {
            let starts = self.run_starts(self.allowed - avoid, dwords);
            let best = starts.iter().min_by_key(|first| (0..dwords).map(|at| cost(self, at, first + at)).sum::<u32>());
            if best.is_some() || !self.grow(avoid) {
                return best;
            }
        }
    }
}
