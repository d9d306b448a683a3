//! Global memory and scratch, with bounds and a shadow of undefined bits.
//!
//! Each allocation sits alone in a 64 GiB slot, so a stray address hits nothing. Buffers start just below a multiple
//! of 4 GiB, so that code which drops the carry of an address addition fails.

use super::wave::GARBAGE;
use crate::finding::{Fault, FindingKind};
use std::ops::Range;

const SLOT_BITS: u32 = 36;
const PAGE: u64 = 4096;
/// Scratch and the two apertures of flat addresses lie above every slot.
pub(super) const SCRATCH_BASE: u64 = 0x6fff_ffff_0000;
pub(crate) const SHARED_APERTURE: u64 = 0x1000 << 48;
pub(crate) const PRIVATE_APERTURE: u64 = 0x2000 << 48;
pub(super) const MAX_ALLOCATIONS: usize = (SCRATCH_BASE >> SLOT_BITS) as usize - 1;

/// Up to 16 bytes on their way between registers and memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Data {
    pub bits: u128,
    pub undefined: u128,
}

impl Data {
    pub fn undefined(size: usize) -> Data {
        Data { bits: u128::from_le_bytes([GARBAGE as u8; 16]) & byte_mask(size), undefined: byte_mask(size) }
    }
}

#[inline]
pub(super) fn byte_mask(bytes: usize) -> u128 {
    const MASKS: [u128; 17] = {
        let (mut masks, mut bytes) = ([0; 17], 1);
        while bytes <= 16 {
            masks[bytes] = u128::MAX >> (128 - 8 * bytes);
            bytes += 1;
        }
        masks
    };
    MASKS[bytes]
}

/// Bytes with 16 spare ones at the end, so that every access can be one unaligned 128-bit move.
#[derive(Clone, Default)]
pub(super) struct Plane(Vec<u8>);

impl Plane {
    pub fn filled(size: usize, byte: u8) -> Plane {
        Plane(vec![byte; size + 16])
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    /// `N` dwords, from the one with this number.
    #[inline]
    pub fn dwords<const N: usize>(&self, at: u32) -> [u32; N] {
        let dwords = &self.0.as_chunks().0[at as usize..at as usize + N];
        std::array::from_fn(|index| u32::from_le_bytes(dwords[index]))
    }

    #[inline]
    pub fn set_dwords<const N: usize>(&mut self, at: u32, dword: impl Fn(usize) -> u32) {
        let dwords = &mut self.0.as_chunks_mut().0[at as usize..at as usize + N];
        dwords.iter_mut().enumerate().for_each(|(index, bytes)| *bytes = dword(index).to_le_bytes());
    }

    #[inline]
    pub fn get(&self, at: usize) -> u128 {
        self.0[at..].first_chunk().map_or(0, |bytes| u128::from_le_bytes(*bytes))
    }

    #[inline]
    pub fn set(&mut self, at: usize, mask: u128, bits: u128) {
        let merged = self.get(at) & !mask | bits & mask;
        self.0[at..][..16].copy_from_slice(&merged.to_le_bytes());
    }
}

/// For each lane of a wave, the number of a dword.
pub(super) struct Places {
    dwords: [u32; 64],
    lanes: usize,
}

impl Default for Places {
    fn default() -> Places {
        Places { dwords: [0; 64], lanes: 0 }
    }
}

impl Places {
    /// Takes byte offsets. `None` if any is out of range or misaligned.
    #[inline]
    pub fn fill(&mut self, offsets: &[u64], range: Range<u64>, alignment: usize) -> Option<()> {
        // An offset that is out of range makes one of these differences negative.
        let (mut bits, mut margins) = (0, 0);
        for (dword, &offset) in self.dwords.iter_mut().zip(offsets) {
            bits |= offset;
            margins |= offset.wrapping_sub(range.start) | (range.end - 1).wrapping_sub(offset);
            *dword = offset as u32 / 4;
        }
        self.lanes = offsets.len();
        (margins >> 63 == 0 && bits >> 32 == 0 && bits & (alignment as u64 - 1) == 0).then_some(())
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (usize, u32)> {
        self.dwords[..self.lanes.min(64)].iter().copied().enumerate()
    }

    /// All the bits that a plane has in `N` dwords from each place, folded into one dword.
    #[inline]
    pub fn union<const N: usize>(&self, plane: &Plane) -> u32 {
        let mut union = [0; N];
        self.iter()
            .for_each(|(_, at)| union.iter_mut().zip(plane.dwords::<N>(at)).for_each(|(union, bits)| *union |= bits));
        union.into_iter().fold(0, |all, bits| all | bits)
    }
}

/// Memory and its shadow. The spare bytes are undefined.
#[derive(Clone, Default)]
pub(super) struct Bytes {
    bits: Plane,
    undefined: Plane,
    /// Spares a look at the shadow.
    is_all_defined: bool,
}

impl Bytes {
    pub fn undefined(size: usize) -> Bytes {
        Bytes { bits: Plane::filled(size, GARBAGE as u8), undefined: Plane::filled(size, 0xff), is_all_defined: false }
    }

    /// Defines bytes that exist already.
    pub fn put(&mut self, at: usize, bytes: &[u8]) {
        self.bits.0[at..][..bytes.len()].copy_from_slice(bytes);
        self.undefined.0[at..][..bytes.len()].fill(0);
    }

    pub fn of(bytes: &[u8]) -> Bytes {
        let mut all = Bytes::undefined(bytes.len());
        all.put(0, bytes);
        Bytes { is_all_defined: true, ..all }
    }

    pub fn len(&self) -> usize {
        self.bits.0.len().saturating_sub(16)
    }

    #[inline]
    pub fn read(&self, at: usize, size: usize) -> Data {
        Data { bits: self.bits.get(at) & byte_mask(size), undefined: self.undefined.get(at) & byte_mask(size) }
    }

    #[inline]
    pub fn write(&mut self, at: usize, size: usize, data: Data) {
        self.bits.set(at, byte_mask(size), data.bits);
        self.undefined.set(at, byte_mask(size), data.undefined);
        self.is_all_defined &= data.undefined & byte_mask(size) == 0;
    }

    /// Reads one dword per row for every lane. `None` if any is undefined.
    pub fn gather<const N: usize>(&self, places: &Places, rows: &mut [[u32; 64]; N]) -> Option<()> {
        for (lane, at) in places.iter() {
            rows.iter_mut().zip(self.bits.dwords::<N>(at)).for_each(|(row, bits)| row[lane] = bits);
        }
        (self.is_all_defined || places.union::<N>(&self.undefined) == 0).then_some(())
    }

    /// Writes one defined dword per row for one lane, and says whether that changed anything.
    #[inline]
    pub fn replace<const N: usize>(&mut self, at: u32, lane: usize, rows: [&[u32; 64]; N]) -> bool {
        let new = std::array::from_fn(|dword| rows[dword][lane]);
        let changes = self.bits.dwords::<N>(at) != new || self.undefined.dwords(at) != [0; N];
        self.bits.set_dwords::<N>(at, |dword| new[dword]);
        self.undefined.set_dwords::<N>(at, |_| 0);
        changes
    }

    /// The contents and their shadow, which is empty if every bit is defined.
    pub fn into_parts(self) -> (Vec<u8>, Vec<u8>) {
        let (size, Bytes { bits: Plane(mut bits), undefined: Plane(mut undefined), .. }) = (self.len(), self);
        bits.truncate(size);
        undefined.truncate(if undefined[..size].iter().any(|&byte| byte != 0) { size } else { 0 });
        (bits, undefined)
    }
}

/// Whether a load of `size` bytes at `at` may run past `end`, which leaves the excess undefined. Compilers widen
/// aligned loads, which cannot fault since they stay within an aligned block that begins in bounds.
#[inline]
pub(super) fn may_overrun(at: u64, size: usize, end: u64) -> bool {
    at < end && at.is_multiple_of(size.next_power_of_two() as u64)
}

pub(super) struct Allocation {
    name: String,
    base: u64,
    pub bytes: Bytes,
    /// The mapped parts, and whether each can be written.
    parts: Vec<(Range<u64>, bool)>,
    /// The bytes that vector stores have written. Absent until one does.
    stored: Option<Plane>,
}

impl Allocation {
    pub fn scatter<const N: usize>(&mut self, places: &Places, rows: [&[u32; 64]; N]) {
        let stored = self.stored.get_or_insert_with(|| Plane::filled(self.bytes.len(), 0));
        for (lane, at) in places.iter() {
            self.bytes.replace(at, lane, rows);
            stored.set_dwords::<N>(at, |_| u32::MAX);
        }
    }
}

#[derive(Default)]
pub(super) struct Global {
    pub allocations: Vec<Allocation>,
}

impl Global {
    /// The middle of the slot that the `index`th allocation gets.
    pub const fn slot(index: usize) -> u64 {
        (index as u64 + 1) << SLOT_BITS
    }

    pub fn slot_of(address: u64) -> usize {
        ((address.wrapping_add(1 << (SLOT_BITS - 1)) >> SLOT_BITS) as usize).wrapping_sub(1)
    }

    /// Maps memory `before` bytes below the middle of the next slot, and returns its address.
    pub fn map(&mut self, name: String, before: u64, bytes: Bytes, parts: Vec<(Range<u64>, bool)>) -> u64 {
        let base = Global::slot(self.allocations.len()) - before;
        self.allocations.push(Allocation { name, base, bytes, parts, stored: None });
        base
    }

    pub fn allocate(&mut self, name: impl Into<String>, bytes: Bytes, writable: bool) -> u64 {
        let whole = 0..bytes.len() as u64;
        self.map(name.into(), 256, bytes, vec![(whole, writable)])
    }

    /// The allocation and the offset into it.
    #[inline]
    fn find(&self, address: u64, size: usize, writes: bool) -> Option<(usize, usize)> {
        let index = Global::slot_of(address);
        let allocation = self.allocations.get(index)?;
        let at = address.wrapping_sub(allocation.base);
        let allows = |(part, writable): &(Range<u64>, bool)| {
            let fits = part.contains(&at) && at + size as u64 <= part.end;
            if writes { fits && *writable } else { fits || (at >= part.start && may_overrun(at, size, part.end)) }
        };
        allocation.parts.iter().any(allows).then_some((index, at as usize))
    }

    #[inline]
    fn locate(&self, address: u64, size: usize, writes: bool) -> Result<(usize, usize), Fault> {
        self.find(address, size, writes).ok_or_else(|| self.refusal(address, size, writes))
    }

    #[cold]
    fn refusal(&self, address: u64, size: usize, writes: bool) -> Fault {
        let access = format!("{} of {size} bytes at {address:#x}", if writes { "write" } else { "read" });
        let message = match self.allocations.get(Global::slot_of(address)) {
            None => format!("{access}, where nothing is mapped"),
            Some(Allocation { name, base, bytes, .. }) => {
                let offset = address.wrapping_sub(*base) as i64;
                if writes && self.find(address, 1, false).is_some() && self.find(address, 1, true).is_none() {
                    format!("{access}: offset {offset} of {name} is read-only")
                } else {
                    format!("{access} is out of bounds: offset {offset} of {name}, which has {} bytes", bytes.len())
                }
            }
        };
        Fault::new(FindingKind::BadAccess, message)
    }

    #[inline]
    pub fn read(&self, address: u64, size: usize) -> Result<Data, Fault> {
        let (index, at) = self.locate(address, size, false)?;
        Ok(self.allocations[index].bytes.read(at, size))
    }

    #[inline]
    pub fn write(&mut self, address: u64, size: usize, data: Data, is_atomic: bool) -> Result<(), Fault> {
        let (index, at) = self.locate(address, size, true)?;
        let Allocation { bytes, stored, .. } = &mut self.allocations[index];
        bytes.write(at, size, data);
        // A stale value is only the first guess of a compare-and-swap loop, so atomics leave no mark.
        if !is_atomic {
            stored.get_or_insert_with(|| Plane::filled(bytes.len(), 0)).set(at, byte_mask(size), u128::MAX);
        }
        Ok(())
    }

    /// The allocation, its address and the mapped part of it that an address points into.
    pub fn part_at(&self, address: u64, writes: bool) -> Option<(usize, u64, Range<u64>)> {
        let (index, at) = self.find(address, 1, writes)?;
        let Allocation { base, parts, .. } = &self.allocations[index];
        parts.iter().find(|(part, _)| part.contains(&(at as u64))).map(|(part, _)| (index, *base, part.clone()))
    }

    /// Whether an address is so little past the end of a buffer that the hardware would probably not fault.
    pub fn is_just_past_end(&self, address: u64, size: usize) -> bool {
        self.allocations.get(Global::slot_of(address)).is_some_and(|allocation| {
            let end = address.wrapping_sub(allocation.base).saturating_add(size as u64);
            matches!(allocation.parts[..], [(_, true)]) && end <= allocation.bytes.len() as u64 + PAGE
        })
    }

    /// Whether the dispatch has written any of these bytes, so that the scalar cache may hold older ones.
    pub fn was_stored(&self, address: u64, size: usize) -> bool {
        self.find(address, size, false).is_some_and(|(index, at)| {
            self.allocations[index].stored.as_ref().is_some_and(|stored| stored.get(at) & byte_mask(size) != 0)
        })
    }
}

/// The private memory of one wave's lanes. A lane's part is made when it is first written.
pub(super) struct Scratch {
    bytes_per_lane: u32,
    lanes: Vec<Bytes>,
}

impl Scratch {
    pub fn new(bytes_per_lane: u32) -> Scratch {
        Scratch { bytes_per_lane, lanes: Vec::new() }
    }

    fn check(&self, at: u64, size: usize, writes: bool) -> Result<usize, Fault> {
        let end = u64::from(self.bytes_per_lane);
        if at.saturating_add(size as u64) <= end || (!writes && may_overrun(at, size, end)) {
            return Ok(at as usize);
        }
        let message = format!("{size} bytes at scratch offset {} are out of bounds: a lane has {end}", at as i64);
        Err(Fault::new(FindingKind::BadAccess, message))
    }

    pub fn read(&self, lane: usize, at: u64, size: usize) -> Result<Data, Fault> {
        let at = self.check(at, size, false)?;
        Ok(self
            .lanes
            .get(lane)
            .filter(|bytes| at < bytes.len())
            .map_or(Data::undefined(size), |bytes| bytes.read(at, size)))
    }

    pub fn write(&mut self, lane: usize, at: u64, size: usize, data: Data) -> Result<(), Fault> {
        let at = self.check(at, size, true)?;
        if self.lanes.len() <= lane {
            self.lanes.resize_with(lane + 1, Bytes::default);
        }
        let bytes = &mut self.lanes[lane];
        if bytes.len() < at + size {
            let room = (at + size).next_power_of_two().max(256) + 16;
            bytes.bits.0.resize(room, GARBAGE as u8);
            bytes.undefined.0.resize(room, 0xff);
        }
        bytes.write(at, size, data);
        Ok(())
    }
}
