//! One work-group's LDS, with a detector for races between its waves.
//!
//! Two accesses race if they come from different waves between the same two barriers, touch the same byte, and one
//! changes it. Each wave has a code with four of eight bits set, and each byte collects the codes of its readers and
//! writers by OR. No code contains another, so a bit outside a wave's own code means that another wave was here.

use super::memory::{Bytes, Data, Places, Plane, byte_mask, may_overrun};
use crate::finding::{Fault, FindingKind};

/// A wave's code, in each of 16 bytes.
#[derive(Clone, Copy)]
pub(super) struct Visitor(u128);

fn codes() -> impl Iterator<Item = u8> {
    (0..=u8::MAX).filter(|code| code.count_ones() == 4)
}

impl Visitor {
    pub fn of_wave(wave: usize) -> Visitor {
        Visitor(u128::from_le_bytes([codes().nth(wave).unwrap_or(u8::MAX); 16]))
    }

    /// Whether this wave is among the visitors of every byte that has any.
    #[cold]
    fn is_among_all(self, visitors: u128) -> bool {
        visitors.to_le_bytes().iter().all(|&seen| seen == 0 || !seen & self.0 as u8 == 0)
    }
}

pub(super) struct Lds {
    bytes: Bytes,
    readers: Plane,
    writers: Plane,
    /// Atomics race with plain writes only: a plain read may be an atomic load, which looks the same.
    updaters: Plane,
    /// The work-group has one wave, so nothing can race.
    is_private: bool,
    /// Whether `writers` may hold anything.
    is_written: bool,
    /// Since the last barrier an atomic has returned a value, so waves may be ordering themselves with a lock.
    may_be_locked: bool,
    /// A race that such a lock might excuse.
    pub suspected_race: Option<Fault>,
}

impl Lds {
    pub fn new(size: usize, waves: u32) -> Lds {
        let [readers, writers, updaters] = std::array::from_fn(|_| Plane::filled(size, 0));
        Lds {
            bytes: Bytes::undefined(size),
            readers,
            writers,
            updaters,
            is_private: waves == 1,
            is_written: false,
            may_be_locked: false,
            suspected_race: None,
        }
    }

    pub fn pass_barrier(&mut self) {
        [&mut self.readers, &mut self.writers, &mut self.updaters].into_iter().for_each(Plane::clear);
        (self.is_written, self.may_be_locked) = (false, false);
    }

    #[inline]
    fn check_bounds(&self, at: u64, size: usize, writes: bool) -> Result<usize, Fault> {
        let end = self.bytes.len() as u64;
        if at.saturating_add(size as u64) <= end || (!writes && may_overrun(at, size, end)) {
            return Ok(at as usize);
        }
        let message = format!("{size} bytes at LDS address {at:#x} are out of bounds: the work-group has {end}");
        Err(Fault::new(FindingKind::BadAccess, message))
    }

    /// `seen` holds the codes that other waves left on the bytes from `at`.
    #[cold]
    fn race(&mut self, at: usize, seen: u128, me: Visitor, [mine, theirs]: [&str; 2]) -> Result<(), Fault> {
        let byte = (seen & !me.0).trailing_zeros() as usize / 8;
        let other = codes().position(|code| code == seen.to_le_bytes()[byte]);
        let other = other.map_or("another wave".to_owned(), |wave| format!("wave {wave}"));
        let message = format!("{mine} LDS address {:#x}, which {other} {theirs} with no barrier between", at + byte);
        let fault = Fault::new(FindingKind::Race, message);
        if !self.may_be_locked {
            return Err(fault);
        }
        self.suspected_race = Some(fault);
        Ok(())
    }

    #[inline]
    pub fn read(&mut self, me: Visitor, at: u64, size: usize) -> Result<Data, Fault> {
        let (at, mask) = (self.check_bounds(at, size, false)?, byte_mask(size));
        let writers = self.writers.get(at) & mask;
        if writers & !me.0 != 0 && !me.is_among_all(writers) {
            self.race(at, writers, me, ["reads", "wrote"])?;
        }
        let readers = self.readers.get(at);
        if !readers & me.0 & mask != 0 {
            self.readers.set(at, mask, readers | me.0);
        }
        Ok(self.bytes.read(at, size))
    }

    /// [`Bytes::gather`], which also gives up if another wave has written any of the dwords.
    pub fn gather<const N: usize>(&mut self, me: Visitor, places: &Places, rows: &mut [[u32; 64]; N]) -> Option<()> {
        self.bytes.gather(places, rows)?;
        if !self.is_private {
            (!self.is_written || places.union::<N>(&self.writers) & !me.0 as u32 == 0).then_some(())?;
            for (_, at) in places.iter() {
                let readers = self.readers.dwords::<N>(at);
                self.readers.set_dwords::<N>(at, |dword| readers[dword] | me.0 as u32);
            }
        }
        Some(())
    }

    /// Writes one dword per row for every lane, unless another wave has been to any of them.
    pub fn scatter<const N: usize>(&mut self, me: Visitor, places: &Places, rows: [&[u32; 64]; N]) -> Option<()> {
        let is_alone = |plane| places.union::<N>(plane) & !me.0 as u32 == 0;
        (self.is_private || [&self.writers, &self.readers, &self.updaters].into_iter().all(is_alone)).then_some(())?;
        self.is_written = true;
        for (lane, at) in places.iter() {
            if self.bytes.replace(at, lane, rows) {
                self.writers.set_dwords::<N>(at, |_| me.0 as u32);
            }
        }
        Some(())
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn write(&mut self, me: Visitor, at: u64, size: usize, data: Data) -> Result<(), Fault> {
        let (at, mask) = (self.check_bounds(at, size, true)?, byte_mask(size));
        // Storing what is there already changes nothing that another wave could see. If another has just stored
        // it, this wave may now read it back as its own.
        if self.bytes.read(at, size) == (Data { bits: data.bits & mask, undefined: data.undefined & mask }) {
            let writers = self.writers.get(at);
            self.writers.set(
                at,
                mask,
                u128::from_le_bytes(writers.to_le_bytes().map(|seen| if seen == 0 { 0 } else { seen | me.0 as u8 })),
            );
            return Ok(());
        }
        let earlier = [(&self.writers, "wrote"), (&self.readers, "read"), (&self.updaters, "updated")];
        let mut earlier = earlier.map(|(plane, what)| (plane.get(at) & mask, what)).into_iter();
        if let Some((seen, what)) = earlier.find(|(seen, _)| seen & !me.0 != 0) {
            self.race(at, seen, me, ["writes", what])?;
        }
        self.is_written = true;
        self.writers.set(at, mask, self.writers.get(at) | me.0);
        self.bytes.write(at, size, data);
        Ok(())
    }

    /// Applies an atomic operation and returns the old value.
    pub fn update(&mut self, me: Visitor, at: u64, size: usize, change: impl Fn(Data) -> Data) -> Result<Data, Fault> {
        let (at, mask) = (self.check_bounds(at, size, true)?, byte_mask(size));
        let writers = self.writers.get(at) & mask;
        if writers & !me.0 != 0 {
            self.race(at, writers, me, ["updates", "wrote"])?;
        }
        self.updaters.set(at, mask, self.updaters.get(at) | me.0);
        let old = self.bytes.read(at, size);
        self.bytes.write(at, size, change(old));
        Ok(old)
    }

    pub fn note_returning_atomic(&mut self) {
        self.may_be_locked = true;
    }
}
