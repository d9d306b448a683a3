//! A shortcut for loads of whole dwords from LDS or from one allocation, a register at a time.
//!
//! It takes only the case with nothing to report: defined, aligned addresses in bounds, defined data and no race.
//! Otherwise it changes no register and leaves the instruction to `access`, which goes lane by lane.

use super::access::{Access, Spaces, Transfer};
use super::address::Addressing;
use super::wave::Wave;
use crate::registers::{M0, ones};
use wavecc_isa::Feature;

impl Access {
    /// `None` if it does not apply. Some lane must be active.
    pub fn load_in_bulk(&self, wave: &mut Wave, spaces: &mut Spaces) -> Option<()> {
        let Transfer::Load { to, .. } = self.transfer else { return None };
        let (exec, dwords) = (wave.exec(), self.size / 4);
        if dwords == 0 || exec.count_ones() < 8 {
            return None;
        }
        let mut addresses = [0; 64];
        let addresses = &mut addresses[..wave.lanes];
        self.addresses(wave, addresses)?;
        let stand_in = addresses[exec.trailing_zeros() as usize];
        ones(!exec & wave.all_lanes()).for_each(|lane| addresses[lane] = stand_in);
        let bits = addresses.iter().fold(0, |bits, address| bits | address);

        let mut rows = [[0; 64]; 4];
        let mut parts = rows.chunks_mut(dwords);
        let is_lds = matches!(self.addressing, Addressing::Lds(_));
        for offset in [self.offsets.0].into_iter().chain(self.offsets.1).map(i64::from) {
            let alignment = if is_lds { self.size.next_power_of_two() as u64 } else { 4 };
            (bits | offset as u64).is_multiple_of(alignment).then_some(())?;
            if is_lds {
                let limit = wave.scalar(M0, false);
                let is_limited = spaces.machine.has(Feature::LdsNeedsM0) && (limit.undefined != 0 || limit.bits < 1 << 16);
                (!is_limited).then_some(())?;
                spaces.lds.gather(spaces.visitor, addresses, offset as u64, parts.next()?)?;
            } else {
                spaces.global.gather(addresses, offset as u64, parts.next()?)?;
            }
        }
        (spaces.reach.lds, spaces.reach.memory) = (is_lds, !is_lds);
        let count = dwords << usize::from(self.offsets.1.is_some());
        (to.register..).zip(&rows[..count]).for_each(|(register, row)| wave.set_lanes(register, exec, row));
        Some(())
    }

    /// Each lane's address before the offset.
    fn addresses(&self, wave: &Wave, addresses: &mut [u64]) -> Option<()> {
        let (base, low, high) = match self.addressing {
            Addressing::Lds(Some(vector)) => (0.into(), vector, None),
            Addressing::Global { vector: Some(vector), base: Some(base) } => (wave.scalar(base, true), vector, None),
            Addressing::Global { vector: Some(vector), base: None } | Addressing::Flat(vector) => (0.into(), vector, Some(vector + 1)),
            _ => return None,
        };
        let is_defined = |register| wave.row(register).tainted & wave.exec() == 0;
        (base.undefined == 0 && is_defined(low) && high.is_none_or(is_defined)).then_some(())?;
        addresses.iter_mut().zip(&wave.row(low).bits).for_each(|(address, &low)| *address = base.bits.wrapping_add(low.into()));
        if let Some(high) = high {
            addresses.iter_mut().zip(&wave.row(high).bits).for_each(|(address, &high)| *address |= u64::from(high) << 32);
        }
        Some(())
    }
}
