//! A shortcut for loads and stores of whole dwords in LDS or in one allocation, a register at a time.
//!
//! It takes only the case with nothing to report: defined, aligned addresses in bounds, defined data and no race.
//! Otherwise it leaves the instruction to `access`, which goes lane by lane and says what is wrong.

use super::access::{Access, Spaces, Transfer};
use super::address::Addressing;
use super::memory::Places;
use super::wave::Wave;
use crate::registers::{M0, ones};
use wavecc_isa::Feature;

/// With fewer lanes, going one by one is as fast.
const LEAST_LANES: u32 = 8;

impl Access {
    /// `None` if it does not apply.
    pub fn run_in_bulk(&self, wave: &mut Wave, spaces: &mut Spaces) -> Option<()> {
        match self.size {
            _ if wave.exec().count_ones() < LEAST_LANES => None,
            4 => self.transfer_all::<1>(wave, spaces),
            8 => self.transfer_all::<2>(wave, spaces),
            12 => self.transfer_all::<3>(wave, spaces),
            16 => self.transfer_all::<4>(wave, spaces),
            _ => None,
        }
    }

    fn transfer_all<const DWORDS: usize>(&self, wave: &mut Wave, spaces: &mut Spaces) -> Option<()> {
        let (exec, is_lds) = (wave.exec(), matches!(self.addressing, Addressing::Lds(_)));
        let limit = wave.scalar(M0, false);
        if is_lds && spaces.machine.has(Feature::LdsNeedsM0) && (limit.undefined != 0 || limit.bits < 1 << 16) {
            return None;
        }
        let mut places = [Places::default(), Places::default()];
        let places = &mut places[..1 + usize::from(self.offsets.1.is_some())];
        let slot = self.find_places(wave, spaces, places)?;
        match self.transfer {
            Transfer::Load { to, .. } => {
                let mut loaded = [[[0; 64]; DWORDS]; 2];
                for (places, rows) in places.iter().zip(&mut loaded) {
                    if is_lds {
                        spaces.lds.gather(spaces.visitor, places, rows)
                    } else {
                        spaces.global.allocations[slot].bytes.gather(places, rows)
                    }?;
                }
                let rows = loaded[..places.len()].iter().flatten();
                (to.register..).zip(rows).for_each(|(register, row)| wave.set_lanes(register, exec, row));
            }
            // Stores are the same if done twice, so it does no harm to give up between two addresses.
            Transfer::Store { from, .. } if exec == wave.all_lanes() && (is_lds || spaces.scalar_reads.is_empty()) => {
                for (places, first) in places.iter().zip(from) {
                    let rows: [_; DWORDS] = std::array::from_fn(|dword| wave.row(first + dword as u16));
                    rows.iter().all(|row| row.tainted & exec == 0).then_some(())?;
                    let rows = rows.map(|row| &row.bits);
                    if is_lds {
                        spaces.lds.scatter(spaces.visitor, places, rows)?
                    } else {
                        spaces.global.allocations[slot].scatter(places, rows)
                    };
                }
            }
            _ => return None,
        }
        (spaces.reach.lds, spaces.reach.memory) = (is_lds, !is_lds);
        Some(())
    }

    /// Checks every lane's address, and gives the allocation if they are global. Inactive lanes copy an active one.
    fn find_places(&self, wave: &Wave, spaces: &Spaces, places: &mut [Places]) -> Option<usize> {
        let (base, low, high) = match self.addressing {
            Addressing::Lds(Some(vector)) => (0.into(), vector, None),
            Addressing::Global { vector: Some(vector), base: Some(base) } => (wave.scalar(base, true), vector, None),
            Addressing::Global { vector: Some(vector), base: None } | Addressing::Flat(vector) => {
                (0.into(), vector, Some(vector + 1))
            }
            _ => return None,
        };
        let (exec, first) = (wave.exec(), wave.exec().trailing_zeros() as usize);
        let is_defined = |register| wave.row(register).tainted & exec == 0;
        (base.undefined == 0 && is_defined(low) && high.is_none_or(is_defined)).then_some(())?;
        let (low, high) = (&wave.row(low).bits, high.map_or(&[0; 64], |high| &wave.row(high).bits));
        let address = |lane: usize| u64::from(high[lane]) << 32 | u64::from(low[lane]);
        let mut slot = 0;
        for (places, offset) in places.iter_mut().zip([self.offsets.0, self.offsets.1.unwrap_or(0)]) {
            let start = base.bits.wrapping_add_signed(offset.into());
            let (origin, range, alignment) = if let Addressing::Lds(_) = self.addressing {
                (0, 0..spaces.lds.len() as u64, self.size.next_power_of_two())
            } else {
                let is_store = matches!(self.transfer, Transfer::Store { .. });
                let (index, origin, range) = spaces.global.part_at(start.wrapping_add(address(first)), is_store)?;
                slot = index;
                (origin, range, 4)
            };
            let mut offsets = [0; 64];
            let offsets = &mut offsets[..wave.lanes.min(64)];
            offsets
                .iter_mut()
                .enumerate()
                .for_each(|(lane, at)| *at = address(lane).wrapping_add(start.wrapping_sub(origin)));
            ones(!exec & wave.all_lanes()).for_each(|lane| offsets[lane] = offsets[first]);
            places.fill(offsets, range.start..range.end.checked_sub(self.size as u64)? + 1, alignment)?;
        }
        Some(slot)
    }
}
