//! Which tuples want to share registers, so that builds, block parameters and accumulators cost no move.
//!
//! One backward walk points each tuple at the last tuple that its value flows into: its *goal*. Tuples with one goal
//! form an affinity set. The first of them to get registers chooses a *home* with room for the goal, and the others
//! aim for it. Nothing here checks interference, since a home is only ever a hint.

use crate::function::{Function, Role};
use crate::liveness::Liveness;
use crate::{Reg, refill};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Goal {
    pub tuple: Reg,
    /// Where the wishing tuple starts within `tuple`. It may stick out at either end.
    pub offset: i32,
}

/// Kept at the first piece of each tuple.
#[derive(Clone, Copy, Default)]
pub struct Wish {
    pub goal: Option<Goal>,
    /// How much a move would cost there; the dearest wish is kept.
    weight: u16,
    pub home: Option<u8>,
    /// A loop parameter or a pinned value, whose home stays put once it is known.
    pub is_anchor: bool,
    /// It is read after an instruction with clobbers, so it had better keep out of them from the start.
    pub outlives_clobbers: bool,
}

impl Wish {
    #[inline]
    pub fn is_indifferent(&self) -> bool {
        self.goal.is_none() && self.home.is_none() && !self.outlives_clobbers
    }
}

#[derive(Default)]
pub struct Affinity {
    wishes: Vec<Wish>,
}

impl std::ops::Index<Reg> for Affinity {
    type Output = Wish;

    #[inline]
    fn index(&self, tuple: Reg) -> &Wish {
        &self.wishes[tuple.first_piece() as usize]
    }
}

impl std::ops::IndexMut<Reg> for Affinity {
    #[inline]
    fn index_mut(&mut self, tuple: Reg) -> &mut Wish {
        &mut self.wishes[tuple.first_piece() as usize]
    }
}

impl Affinity {
    pub fn compute(&mut self, f: &Function, live: &Liveness) {
        refill(&mut self.wishes, f.piece_count, Wish::default());
        for (block, data) in f.blocks.iter().enumerate().rev() {
            let weight = data.loop_depth.saturating_mul(2);
            if let &[successor] = f.successors(block) {
                let params = f.params(successor as usize);
                let is_back_edge = successor as usize <= block;
                f.regs(params.clone()).for_each(|(_, param)| self[param].is_anchor |= is_back_edge);
                self.link(f, live, f.insts[data.last].uses(), params, weight | u16::from(is_back_edge));
            }
            for inst in f.insts[data.first..data.last].iter().rev() {
                let (defs, uses) = (inst.defs(), inst.uses());
                match inst.role {
                    Role::Build => self.link(f, live, uses, defs, weight),
                    Role::Accumulates | Role::Tied | Role::TiedEarlyClobber => {
                        if live.dying[uses.end - 1] != 0 {
                            self.link(f, live, uses.end - 1..uses.end, defs, weight);
                        }
                    }
                    Role::Plain if !defs.is_empty() => {
                        self.follow_recurrence(f, live, f.reg(defs.start), uses.clone());
                        uses.for_each(|operand| self.note_pin(f, live, operand));
                    }
                    _ => uses.for_each(|operand| self.note_pin(f, live, operand)),
                }
            }
            if f.params(block).len() > 1 && f.last_latch(block).is_none() {
                for &from in f.predecessors(block) {
                    self.keep_parts_together(f, live, f.insts[f.blocks[from as usize].last].uses(), f.params(block));
                }
            }
        }
        if !f.clobbers.is_empty() {
            self.find_survivors(f, live);
        }
    }

    /// Parameters that take the parts of one tuple aim for that tuple's places, and so do their other arguments.
    /// Otherwise a guarded load would be waited for at once, only to be moved.
    fn keep_parts_together(&mut self, f: &Function, live: &Liveness, sources: Range<usize>, params: Range<usize>) {
        if sources.len() != params.len() {
            return;
        }
        for (source, (_, param)) in f.operands[sources].iter().zip(f.regs(params)) {
            let Some(part) = source.reg().filter(|part| part.dwords() == param.dwords()) else { continue };
            let tuple = live.pieces[part.first_piece() as usize].tuple;
            let has_no_place = self[param].goal.is_none_or(|goal| goal.tuple.dwords() <= param.dwords());
            if tuple.dwords() > part.dwords() && has_no_place && !self[param].is_anchor {
                self[param].goal = Some(Goal { tuple, offset: (part.first_piece() - tuple.first_piece()) as i32 });
            }
        }
    }

    /// Judges by the order of the instructions alone, which is enough for a hint.
    fn find_survivors(&mut self, f: &Function, live: &Liveness) {
        let mut clobbers_before_def = vec![0; f.piece_count];
        let mut clobbers = 0u32;
        for inst in &f.insts {
            for piece in f.pieces(inst.uses()).filter(|&piece| clobbers_before_def[piece] < clobbers) {
                let tuple = live.pieces[piece].tuple;
                self[tuple] = Wish { outlives_clobbers: true, home: None, ..self[tuple] };
            }
            clobbers += u32::from(inst.has_clobbers);
            f.pieces(inst.defs()).for_each(|piece| clobbers_before_def[piece] = clobbers);
        }
    }

    /// The home of a loop parameter is empty from its last use to the definition of its next value. The values that
    /// lead up to that one may have it meanwhile, which costs nothing and saves a register.
    #[inline]
    fn follow_recurrence(&mut self, f: &Function, live: &Liveness, result: Reg, uses: Range<usize>) {
        let Some(goal) = self[result].goal else { return };
        let hands_over = |&(operand, reg): &(usize, Reg)| {
            let is_whole = live.pieces[reg.first_piece() as usize].tuple == reg && reg.dwords() == result.dwords();
            is_whole && live.dying[operand].count_ones() == reg.dwords() && self[reg].goal.is_none()
        };
        // The oldest is the likeliest to come from the parameter.
        let oldest = f.regs(uses).filter(hands_over).map(|(_, reg)| reg).min_by_key(|reg| reg.first_piece());
        // The other way round, a parameter that is changed only to join a tuple had better be in that tuple's place.
        let joins_tuple = goal.tuple.dwords() > result.dwords();
        if let Some(reg) =
            oldest.filter(|&reg| if self[reg].is_anchor { joins_tuple } else { self[goal.tuple].is_anchor })
        {
            self[reg].goal = Some(goal);
        }
    }

    #[inline]
    fn note_pin(&mut self, f: &Function, live: &Liveness, operand: usize) {
        let Some(pin) = f.operands[operand].pin else { return };
        let piece = f.reg(operand).first_piece();
        let tuple = live.pieces[piece as usize].tuple;
        let home = pin.checked_sub((piece - tuple.first_piece()) as u8);
        self[tuple] = Wish { goal: None, weight: 0, home, is_anchor: true, ..Wish::default() };
    }

    /// Records that the `sources`, laid end to end, are copied to the `targets`.
    fn link(&mut self, f: &Function, live: &Liveness, sources: Range<usize>, mut targets: Range<usize>, weight: u16) {
        let mut at = 0;
        for source in &f.operands[sources] {
            let target = f.reg(targets.start);
            if let Some(reg) = source.reg() {
                let tuple = live.pieces[reg.first_piece() as usize].tuple;
                let offset = at as i32 - (reg.first_piece() - tuple.first_piece()) as i32;
                self.wish(tuple, Goal { tuple: target, offset }, weight);
            }
            at += source.dwords();
            if at >= target.dwords() {
                (at, targets.start) = (0, targets.start + 1);
            }
        }
    }

    fn wish(&mut self, tuple: Reg, mut goal: Goal, mut weight: u16) {
        let next = self[goal.tuple];
        if let Some(further) = next.goal.filter(|further| !next.is_anchor && further.holds(goal.tuple)) {
            goal = Goal { tuple: further.tuple, offset: further.offset + goal.offset };
            weight |= u16::from(self[goal.tuple].is_anchor);
        }
        let old = self[tuple];
        if goal.tuple == tuple || old.goal.is_some() && old.weight > weight {
            return;
        }
        // A value that goes both round a loop and out of it hands its second wish to the loop's parameter.
        let anchor = &mut self[goal.tuple];
        if let Some(displaced) = old.goal.filter(|old| anchor.is_anchor && old.tuple != goal.tuple) {
            anchor.goal.get_or_insert(Goal { tuple: displaced.tuple, offset: displaced.offset - goal.offset });
        }
        self[tuple] = Wish { goal: Some(goal), weight, ..old };
    }

    /// The goal that decides where `tuple` goes: the nearest that has a home, or else the last that holds them all.
    #[inline(always)]
    pub fn deciding_goal(&self, tuple: Reg) -> Goal {
        const MAX_HOPS: usize = 6;
        let mut goal = Goal { tuple, offset: 0 };
        for _ in 0..MAX_HOPS {
            let Wish { goal: Some(next), home: None, .. } = self[goal.tuple] else { break };
            if !next.holds(goal.tuple) && self[next.tuple].home.is_none() {
                break;
            }
            goal = Goal { tuple: next.tuple, offset: next.offset + goal.offset };
        }
        goal
    }
}

impl Goal {
    #[inline]
    pub fn holds(self, tuple: Reg) -> bool {
        self.offset >= 0 && self.offset as u32 + tuple.dwords() <= self.tuple.dwords()
    }
}
