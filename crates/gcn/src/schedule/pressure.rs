//! An estimate of register pressure, from one interval per piece in the order of the instructions.
//!
//! It is exact for straight code and loops, and a little high where a value is live on one side of a branch only.

use super::facts::Fact;
use crate::mir::{Arg, Exit, File, Program, Reg};
use cranelift_entity::EntityRef;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Interval {
    /// The instruction that defines it, or the first of its block for a parameter.
    pub start: u32,
    /// The instruction that reads it last, or the first one at which it is dead.
    pub end: u32,
    pub is_param: bool,
    /// It lives on after the last instruction of some block that reads it.
    pub ends_on_edge: bool,
    /// Whether more than one operand reads it.
    pub is_shared: bool,
    is_read: bool,
    is_vector: bool,
}

const UNUSED: Interval = Interval {
    start: 0,
    end: 0,
    is_param: false,
    ends_on_edge: false,
    is_shared: false,
    is_read: false,
    is_vector: false,
};

#[derive(Default)]
pub(super) struct Pressure {
    pub intervals: Vec<Interval>,
    /// By file: the dwords that are live after each instruction.
    profiles: [Vec<i16>; 2],
    loop_ends: Vec<u32>,
    /// For the second side of a branch within one loop, where the block that branches ends.
    forks: Vec<Option<u32>>,
    /// The instructions of the loops around the current block, outermost first.
    open_loops: Vec<Range<u32>>,
}

impl Pressure {
    pub fn compute(&mut self, program: &Program) {
        self.intervals.clear();
        self.intervals.resize(program.piece_count as usize, UNUSED);
        self.loop_ends.clear();
        self.loop_ends.resize(program.blocks.len(), 0);
        for (block, data) in program.blocks.iter() {
            if let Exit::Jump(header) = data.exit
                && header <= block
            {
                self.loop_ends[header.index()] = data.insts.end;
            }
        }
        self.open_loops.clear();
        self.forks.clear();
        self.forks.resize(program.blocks.len(), None);
        for (block, data) in program.blocks.iter() {
            while self.open_loops.pop_if(|open| open.end <= data.insts.start).is_some() {}
            let end = self.loop_ends[block.index()];
            self.open_loops.extend((end > 0).then_some(data.insts.start..end));
            data.scalar_params
                .iter()
                .chain(&data.vector_params)
                .for_each(|&reg| self.define(reg, data.insts.start, true));
            for (at, inst) in data.insts.clone().zip(program.block_insts(block)) {
                let (defs, uses) = program.operands(inst);
                for arg in uses {
                    let Some(reg) = arg.reg() else { continue };
                    self.read(reg, at, false);
                }
                for arg in defs {
                    let Some(reg) = arg.reg() else { continue };
                    self.define(reg, at, false);
                }
            }
            // What one side of a branch only passes on leaves its VGPRs free for the other side.
            let fork = self.forks[block.index()].unwrap_or(data.insts.end);
            for reg in data.scalar_args.iter().chain(&data.vector_args).filter_map(Arg::reg) {
                let passes = reg.file() == File::Vector && self.intervals[reg.pieces().start].start < fork;
                self.read(reg, if passes { fork } else { data.insts.end }, true);
            }
            if let [first, second] = data.logical_successors[..] {
                let later = first.max(second);
                self.forks[later.index()] =
                    (program.blocks[later].loop_depth == data.loop_depth).then_some(data.insts.end);
            }
        }
        self.add_up(program.insts.len());
    }

    #[inline(always)]
    fn define(&mut self, reg: Reg, at: u32, is_param: bool) {
        let interval = Interval { start: at, end: at, is_param, is_vector: reg.file() != File::Scalar, ..UNUSED };
        reg.for_each_piece(|_, piece| self.intervals[piece] = interval);
    }

    #[inline(always)]
    fn read(&mut self, reg: Reg, at: u32, is_on_edge: bool) {
        // A value from outside a loop is needed until the loop ends.
        let intervals = &mut self.intervals[..];
        let start = intervals[reg.first_piece() as usize].start;
        let (end, ends_on_edge) = match self.open_loops.last() {
            Some(innermost) if start < innermost.start => {
                (self.open_loops[self.open_loops.partition_point(|open| open.start <= start)].end, true)
            }
            _ => (at, is_on_edge),
        };
        reg.for_each_piece(|_, piece| {
            let interval = &mut intervals[piece];
            interval.is_shared = std::mem::replace(&mut interval.is_read, true);
            if interval.end <= end {
                (interval.end, interval.ends_on_edge) = (end, ends_on_edge);
            }
        });
    }

    fn add_up(&mut self, inst_count: usize) {
        for profile in &mut self.profiles {
            profile.clear();
            profile.resize(inst_count + 1, 0);
        }
        // Wrapping is harmless: at such a pressure no estimate helps.
        let [scalar, vector] = self.profiles.each_mut().map(|profile| &mut profile[..inst_count + 1]);
        for interval in self.intervals.iter().filter(|interval| interval.start != interval.end) {
            let profile = if interval.is_vector { &mut *vector } else { &mut *scalar };
            profile[interval.start as usize] = profile[interval.start as usize].wrapping_add(1);
            profile[interval.end as usize] = profile[interval.end as usize].wrapping_sub(1);
        }
        for profile in &mut self.profiles {
            let mut live = 0i16;
            for change in profile {
                live = live.wrapping_add(*change);
                *change = live;
            }
        }
    }

    pub fn peaks(&self, insts: Range<usize>) -> [u32; 2] {
        let peak = |profile: &Vec<i16>| profile[insts.clone()].iter().fold(0, |peak, &live| live.max(peak)) as u32;
        self.profiles.each_ref().map(peak)
    }

    /// The first instruction after which this many VGPRs are live.
    pub fn place_of(&self, vgprs: u32) -> u32 {
        self.profiles[File::Vector as usize].iter().position(|&live| live as u32 == vgprs).unwrap_or(0) as u32
    }

    /// The pressure before the first instruction of a block, given what that does.
    pub fn on_entry(&self, at: usize, first: &Fact) -> [i16; 2] {
        [0, 1].map(|file| self.profiles[file][at].wrapping_sub(first.born[file] - first.dying[file]))
    }

    pub fn profiles(&self, insts: Range<usize>) -> [&[i16]; 2] {
        self.profiles.each_ref().map(|profile| &profile[insts.clone()])
    }
}
