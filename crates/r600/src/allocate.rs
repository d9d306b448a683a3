//! Chooses a GPR for each register, whose channel the schedule has fixed, in one scan over live intervals.
//!
//! The schedule is final, so no copy can be added: if a channel overflows, the caller schedules again. A result that
//! only the next bundle reads comes through PV or PS and takes no GPR.

use wavecc_isa::r600::{Chip, Format};

use crate::mir::{ARRAY_CHANNEL, Code, Kind, NONE, Reg};
use crate::refill;
use crate::schedule::{Item, Schedule};

/// Items read before they write, so a register that ends at one may be taken by a register that starts there.
#[derive(Clone, Copy)]
struct Interval {
    start: u32,
    end: u32,
    /// The `Loop` marker of the outermost loop that it enters alive, and must outlast.
    outlasts: u32,
    needs_gpr: bool,
    next_in_group: Reg,
    next_ending: Reg,
}

#[derive(Default)]
pub struct Allocator {
    pub gprs: u32,
    assigned: Vec<Option<u8>>,
    intervals: Vec<Interval>,
    by_start: Vec<Reg>,
    open_loops: Vec<u32>,
    /// For each item: where it ends if it starts a loop, and a list of the registers that end at it.
    loop_ends: Vec<u32>,
    ending: Vec<Reg>,
}

impl Allocator {
    pub fn gpr(&self, reg: Reg) -> Option<u8> {
        self.assigned.get(reg as usize).copied().flatten()
    }

    /// Says whether the GPRs suffice.
    pub fn run(&mut self, code: &Code, schedule: &Schedule) -> bool {
        self.measure(code, schedule);
        refill(&mut self.assigned, code.regs.len(), None);
        refill(&mut self.ending, schedule.items.len() + 2, NONE);
        let mut free = [(1u128 << Chip::GPRS) - 1; 4];
        free[usize::from(ARRAY_CHANNEL)] &= u128::MAX << code.array_gprs;
        // The inputs arrive in the first two, whether or not they are read.
        self.gprs = code.array_gprs.max(2);
        for (reg, info) in (0..).zip(&code.regs) {
            match info.fixed_gpr {
                Some(gpr) if info.is_variable => self.assigned[reg as usize] = Some(gpr),
                Some(gpr) => self.take(reg, gpr, schedule, &mut free),
                None if info.group != NONE && info.group != reg && self.intervals[reg as usize].needs_gpr => {
                    let next = std::mem::replace(&mut self.intervals[info.group as usize].next_in_group, reg);
                    self.intervals[reg as usize].next_in_group = next;
                }
                None => {}
            }
        }
        let mut freed = 0;
        for index in 0..self.by_start.len() {
            let reg = self.by_start[index];
            let Interval { start, needs_gpr, .. } = self.intervals[reg as usize];
            if !needs_gpr || self.assigned[reg as usize].is_some() {
                continue;
            }
            for position in freed..=start {
                let mut ended = self.ending[position as usize];
                while let Some(gpr) = self.gpr(ended) {
                    free[usize::from(schedule.channels[ended as usize])] |= 1 << gpr;
                    ended = self.intervals[ended as usize].next_ending;
                }
            }
            freed = start + 1;
            let members = self.members(code, reg);
            let choices = members
                .iter()
                .fold(u128::MAX, |choices, &it| choices & free[usize::from(schedule.channels[it as usize])]);
            if choices == 0 {
                return false;
            }
            members
                .into_iter()
                .for_each(|member| self.take(member, choices.trailing_zeros() as u8, schedule, &mut free));
        }
        true
    }

    /// The registers that must share this one's GPR, itself included.
    fn members(&self, code: &Code, reg: Reg) -> smallvec::SmallVec<[Reg; 4]> {
        let first = Some(code.regs[reg as usize].group).filter(|&group| group != NONE).unwrap_or(reg);
        let next = |&member: &Reg| Some(self.intervals[member as usize].next_in_group).filter(|&next| next != NONE);
        std::iter::successors(Some(first), next).filter(|&member| self.intervals[member as usize].needs_gpr).collect()
    }

    fn take(&mut self, reg: Reg, gpr: u8, schedule: &Schedule, free: &mut [u128; 4]) {
        let interval = &mut self.intervals[reg as usize];
        let end = interval.end.max(self.loop_ends.get(interval.outlasts as usize).copied().unwrap_or(0));
        interval.next_ending = std::mem::replace(&mut self.ending[end as usize], reg);
        free[usize::from(schedule.channels[reg as usize])] &= !(1 << gpr);
        self.assigned[reg as usize] = Some(gpr);
        self.gprs = self.gprs.max(u32::from(gpr) + 1);
    }

    /// Positions count from one, since the inputs start at zero.
    fn measure(&mut self, code: &Code, schedule: &Schedule) {
        let unseen =
            Interval { start: 0, end: 0, outlasts: NONE, needs_gpr: false, next_in_group: NONE, next_ending: NONE };
        refill(&mut self.intervals, code.regs.len(), unseen);
        refill(&mut self.loop_ends, schedule.items.len() + 1, 0);
        self.by_start.clear();
        for (position, item) in (1..).zip(&schedule.items) {
            match item {
                Item::Bundle { ops, .. } => {
                    for op in &schedule.ops[ops.start as usize..ops.end as usize] {
                        op.reads.iter().filter(|&&reg| reg != NONE).for_each(|&reg| self.read(reg, position));
                        if op.result != NONE {
                            // An operation with three sources has no bit to mask its write.
                            self.write(op.result, position, op.inst.format() == Format::Alu3);
                        }
                    }
                }
                Item::Inst(index) => match &code.insts[*index as usize] {
                    inst if inst.kind == Kind::Loop => self.open_loops.push(position),
                    inst if inst.kind == Kind::EndLoop => {
                        self.loop_ends[self.open_loops.pop().unwrap_or(0) as usize] = position
                    }
                    inst if inst.kind.is_marker() => {}
                    inst => {
                        code.source_regs(inst).for_each(|reg| self.read(reg, position));
                        inst.results().for_each(|reg| self.write(reg, position, false));
                    }
                },
                Item::EndClause(_) => {}
            }
        }
    }

    fn read(&mut self, reg: Reg, position: u32) {
        let interval = &mut self.intervals[reg as usize];
        (interval.end, interval.needs_gpr) = (interval.end.max(position), true);
        if let Some(&entered) = self.open_loops.get(self.open_loops.partition_point(|&start| start < interval.start)) {
            interval.outlasts = entered;
        }
    }

    fn write(&mut self, reg: Reg, position: u32, needs_gpr: bool) {
        let interval = &mut self.intervals[reg as usize];
        if interval.start == 0 {
            interval.start = position;
            self.by_start.push(reg);
        }
        (interval.end, interval.needs_gpr) = (position + 1, interval.needs_gpr | needs_gpr);
    }
}
