//! Instructions that move data between lanes, and DPP, which does so for another instruction's first source.

use super::operand::{Dest, Source};
use super::wave::{Value, Wave};
use crate::finding::Fault;
use crate::registers::ones;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dpp {
    /// The `dpp_ctrl` field, or for DPP8 eight lane numbers of three bits.
    pub control: u32,
    pub is_dpp8: bool,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane with no source reads zero, rather than being left alone.
    pub bound_control: bool,
    pub fetch_inactive: bool,
}

impl Dpp {
    /// `None` if it is out of range or inactive.
    pub fn source_lane(&self, wave: &Wave, lane: usize) -> Option<usize> {
        let (control, row, place) = (self.control as usize, lane & !15, lane & 15);
        let count = control & 15;
        let from = match control {
            _ if self.is_dpp8 => lane & !7 | control >> (3 * (lane & 7)) & 7,
            ..0x100 => lane & !3 | control >> (2 * (lane & 3)) & 3,
            0x100..0x110 => (place + count < 16).then_some(lane + count)?,
            0x110..0x120 => row + place.checked_sub(count)?,
            0x120..0x130 => row + (place + 16 - count) % 16,
            0x130 => (lane < 63).then_some(lane + 1)?,
            0x134 => (lane + 1) % 64,
            0x138 => lane.checked_sub(1)?,
            0x13c => (lane + 63) % 64,
            0x140 => lane ^ 15,
            0x141 => lane ^ 7,
            0x142 => row.checked_sub(1)?,
            0x143 => (lane >= 32).then_some(31)?,
            0x150..0x160 => row + count,
            0x160..0x170 => lane ^ count,
            _ => return None,
        };
        (self.fetch_inactive || wave.exec() >> from & 1 != 0).then_some(from)
    }

    pub fn written_lanes(&self, wave: &Wave) -> u64 {
        let enabled = |&lane: &usize| {
            let selected = self.row_mask >> (lane / 16) & self.bank_mask >> (lane / 4 % 4) & 1 != 0;
            self.is_dpp8 || (selected && (self.bound_control || self.source_lane(wave, lane).is_some()))
        };
        ones(wave.exec()).filter(enabled).fold(0, |lanes, lane| lanes | 1 << lane)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern {
    ReadFirst,
    Read,
    Write,
    /// Within a row of 16, or from the neighbouring row. The selectors are four bits per lane of two scalars, or a
    /// vector of their own.
    Row {
        across: bool,
        per_lane: bool,
        fetch_inactive: bool,
        bound_control: bool,
    },
    OtherHalf,
    /// Exchanges the odd groups of this size in the destination with the even ones in the source.
    Swap(usize),
    Swizzle(u16),
    /// Each lane pulls from, or pushes to, the lane whose byte address it has, within a group of `span` lanes.
    Pull {
        offset: u32,
        span: usize,
        fetch_inactive: bool,
    },
    Push {
        offset: u32,
        span: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shuffle {
    pub pattern: Pattern,
    pub dest: Dest,
    pub data: Source,
    pub selectors: [Source; 2],
}

impl Shuffle {
    pub fn run(&self, wave: &mut Wave) -> Result<(), Fault> {
        let exec = wave.exec();
        let chosen = || {
            let lane = self.selectors[0].read(wave, 0).map(|lane| lane % wave.lanes as u64);
            lane.deciding("the lane", self.selectors[0].register()).map(|lane| lane as usize)
        };
        match self.pattern {
            Pattern::ReadFirst => self.dest.write(wave, 0, self.data.read(wave, ones(exec).next().unwrap_or(0))),
            Pattern::Read => {
                let value = self.data.read(wave, chosen()?);
                self.dest.write(wave, 0, value);
            }
            Pattern::Write => {
                let (lane, value) = (chosen()?, self.data.read(wave, 0));
                self.dest.write(wave, lane, value);
            }
            Pattern::Swap(size) => self.swap(wave, size),
            _ => {
                let mut results = [None; 64];
                ones(exec).for_each(|lane| results[lane] = self.fetch(wave, lane));
                for (lane, result) in results.into_iter().enumerate() {
                    result.into_iter().for_each(|value| self.dest.write(wave, lane, value));
                }
            }
        }
        Ok(())
    }

    fn swap(&self, wave: &mut Wave, size: usize) {
        let (exec, other) = (wave.exec(), self.data.register());
        for even in (0..wave.lanes).filter(|lane| lane & size == 0) {
            let (up, down) = (wave.vector(other, false, even), wave.vector(self.dest.register, false, even + size));
            for (register, lane, value) in [(self.dest.register, even + size, up), (other, even, down)] {
                if exec >> lane & 1 != 0 {
                    wave.set_vector(register, false, lane, value);
                }
            }
        }
    }

    /// What an active lane receives. `None` leaves it as it is.
    fn fetch(&self, wave: &Wave, lane: usize) -> Option<Value> {
        let is_active = |lane: usize| wave.exec() >> lane & 1 != 0;
        let from =
            |lane: usize, always: bool| if always || is_active(lane) { self.data.read(wave, lane) } else { 0.into() };
        let addressed = |by: usize, offset: u32, span: usize| {
            let address = self.selectors[0].read(wave, by);
            let is_defined = address.undefined & (span as u64 * 4 - 1) == 0;
            is_defined.then_some(by & !(span - 1) | ((address.bits as usize + offset as usize) / 4 % span))
        };
        Some(match self.pattern {
            Pattern::Row { across, per_lane, fetch_inactive, bound_control } => {
                let (selector, at) = if per_lane { (0, 0) } else { (lane / 8 % 2, 4 * (lane % 8)) };
                let place = self.selectors[selector].read(wave, lane).map(|bits| bits >> at & 15);
                let source = (lane & !15 ^ (16 * usize::from(across))) + place.bits as usize;
                match place.undefined {
                    0 if !fetch_inactive && !bound_control && !is_active(source) => return None,
                    0 => from(source, fetch_inactive),
                    _ => Value::UNDEFINED,
                }
            }
            Pattern::OtherHalf if wave.lanes == 64 => from(lane ^ 32, true),
            Pattern::Swizzle(control) => from(lane & 32 | swizzle(control.into(), lane & 31), false),
            Pattern::Pull { offset, span, fetch_inactive } => {
                addressed(lane, offset, span).map_or(Value::UNDEFINED, |source| from(source, fetch_inactive))
            }
            Pattern::Push { offset, span } => {
                let senders = ones(wave.exec()).map(|sender| (sender, addressed(sender, offset, span)));
                match senders.filter(|&(_, target)| target.is_none_or(|target| target == lane)).last() {
                    Some((_, None)) => Value::UNDEFINED,
                    last => last.map_or(0.into(), |(sender, _)| from(sender, true)),
                }
            }
            _ => return None,
        })
    }
}

/// The lane that `ds_swizzle_b32` reads, within a group of 32.
fn swizzle(control: usize, lane: usize) -> usize {
    let [low, middle, high] = [0, 5, 10].map(|at| control >> at & 31);
    match control {
        0xe000.. => usize::from((lane as u8).reverse_bits() >> 3) >> low.count_ones() | lane & low,
        0xc000.. => lane & low | (lane + if high & 1 != 0 { 32 - middle } else { middle }) & !low & 31,
        0x8000.. => lane & !3 | control >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    }
}
