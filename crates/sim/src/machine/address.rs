//! Where each lane of a memory instruction points.

use super::memory::{PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE};
use super::operand::Source;
use super::wave::Wave;
use crate::finding::{Fault, FindingKind};
use crate::registers::{FLAT_SCRATCH, M0};
use crate::rules::Machine;
use wavecc_isa::Feature;

/// How an instruction forms addresses. The numbers are registers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Addressing {
    /// With no register, M0 plus the lane's number of dwords.
    Lds(Option<u16>),
    Flat(u16),
    /// With a scalar base the vector part has 32 bits, or if absent is the lane's number of dwords.
    Global {
        vector: Option<u16>,
        base: Option<u16>,
    },
    Scratch {
        vector: Option<u16>,
        base: Option<u16>,
    },
    Buffer {
        descriptor: u16,
        soffset: Source,
        index: Option<u16>,
        offset: Option<u16>,
        address: Option<u16>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Global(u64),
    Lds(u64),
    Scratch {
        lane: usize,
        offset: u64,
    },
    /// Fails a buffer's range check: reads give zero and writes are dropped.
    OutOfRange,
}

/// Where a wave's scratch lies, from [`SCRATCH_BASE`].
#[derive(Clone, Copy, Debug)]
pub(super) struct ScratchPlace {
    pub wave_offset: u32,
    pub bytes_per_lane: u32,
}

/// What all the lanes of one instruction share.
pub(super) struct Resolver<'a> {
    machine: &'a Machine,
    addressing: &'a Addressing,
    scratch: ScratchPlace,
    base: u64,
    /// The second half of a buffer descriptor, or the LDS limit.
    limits: u64,
    soffset: u64,
}

fn bad(message: impl Into<String>) -> Fault {
    Fault::new(FindingKind::BadAccess, message)
}

pub(super) fn scalar_address(wave: &Wave, register: u16, wide: bool) -> Result<u64, Fault> {
    wave.scalar(register, wide).deciding("the address", register)
}

/// The private segment buffer that the runtime hands to a kernel: swizzled by dword, with the lane as the index.
pub(super) fn scratch_descriptor(machine: &Machine) -> [u64; 2] {
    let element_size = if machine.generation <= 8 { 1 << 19 } else { 0 };
    let index_stride = if machine.lanes == 64 { 3 << 21 } else { 2 << 21 };
    let unchecked = if machine.generation >= 10 { 2 << 28 } else { 0 };
    [SCRATCH_BASE | 1 << 63, (unchecked | 1 << 23 | index_stride | element_size | 0xfac) << 32 | 0xffff_ffff]
}

impl<'a> Resolver<'a> {
    pub fn new(
        machine: &'a Machine,
        addressing: &'a Addressing,
        scratch: ScratchPlace,
        wave: &Wave,
    ) -> Result<Self, Fault> {
        let mut resolver = Resolver { machine, addressing, scratch, base: 0, limits: u64::MAX, soffset: 0 };
        match *addressing {
            Addressing::Lds(None) => resolver.base = scalar_address(wave, M0, false)? & 0xffff,
            Addressing::Lds(_) if machine.has(Feature::LdsNeedsM0) => {
                resolver.limits = wave.scalar(M0, false).deciding("the LDS limit", M0)?;
            }
            Addressing::Global { base: Some(base), .. } => resolver.base = scalar_address(wave, base, true)?,
            Addressing::Scratch { base, .. } => {
                resolver.check_flat_scratch(wave)?;
                resolver.base = base.map_or(Ok(0), |base| scalar_address(wave, base, false))?;
            }
            Addressing::Buffer { descriptor, soffset, .. } => {
                resolver.base = scalar_address(wave, descriptor, true)?;
                resolver.limits = scalar_address(wave, descriptor + 2, true)?;
                resolver.soffset = soffset.read(wave, 0).deciding("the address", soffset.register())?;
            }
            _ => {}
        }
        Ok(resolver)
    }

    fn check_flat_scratch(&self, wave: &Wave) -> Result<(), Fault> {
        let offset = u64::from(self.scratch.wave_offset);
        let expected = match self.machine.generation {
            _ if self.machine.has(Feature::ArchitectedFlatScratch) => return Ok(()),
            ..=8 => {
                (offset + u64::from(super::dispatch::FLAT_SCRATCH_OFFSET)) >> 8 << 32
                    | u64::from(self.scratch.bytes_per_lane)
            }
            _ => SCRATCH_BASE + offset,
        };
        match scalar_address(wave, FLAT_SCRATCH, true)? {
            found if found == expected => Ok(()),
            found => Err(bad(format!("flat_scratch is {found:#x}, but this wave's scratch needs {expected:#x}"))),
        }
    }

    /// The last dword of a buffer's descriptor.
    pub fn buffer_flags(&self) -> u64 {
        self.limits >> 32
    }

    /// Whether the dwords of one lane's access may lie apart, or be range-checked differently.
    pub fn is_piecewise(&self) -> bool {
        matches!(self.addressing, Addressing::Buffer { address: None, .. })
    }

    #[inline]
    pub fn locate(&self, wave: &Wave, lane: usize, offset: i32, size: usize) -> Result<Location, Fault> {
        let read = |register: u16, wide| wave.vector(register, wide, lane).deciding("the address", register);
        let or_lane = |register: Option<u16>| register.map_or(Ok(4 * lane as u64), |register| read(register, false));
        let plus_offset = |address: u64| address.wrapping_add_signed(offset.into());
        match *self.addressing {
            Addressing::Lds(register) => self.lds(self.base + or_lane(register)?, offset, size),
            Addressing::Global { vector: Some(vector), base: None } => {
                Ok(Location::Global(plus_offset(read(vector, true)?)))
            }
            Addressing::Global { vector, .. } => {
                Ok(Location::Global(plus_offset(self.base.wrapping_add(or_lane(vector)?))))
            }
            // The aperture is chosen before the offset is added.
            Addressing::Flat(register) => match read(register, true)? {
                address if address >> 32 == SHARED_APERTURE >> 32 => {
                    Ok(Location::Lds(plus_offset(address) & 0xffff_ffff))
                }
                address if address >> 32 == PRIVATE_APERTURE >> 32 => {
                    self.check_flat_scratch(wave)?;
                    Ok(Location::Scratch { lane, offset: plus_offset(address & 0xffff_ffff) })
                }
                address => Ok(Location::Global(plus_offset(address))),
            },
            Addressing::Scratch { vector, base } => {
                let varying = vector.map_or(Ok(0), |vector| read(vector, false))?;
                let carries = (varying & 3) + (plus_offset(self.base) & 3) > 3;
                if carries && base.is_some() && self.machine.has(Feature::ScratchSwizzleBug) {
                    let message = "the scalar and vector parts of this scratch address carry out of bit 1";
                    return Err(Fault::new(FindingKind::Hazard, message));
                }
                // Before GFX12 the registers are unsigned, so a negative one does not come back into range.
                let sum = plus_offset(self.base + varying);
                Ok(Location::Scratch {
                    lane,
                    offset: if self.machine.generation >= 12 { sum & 0xffff_ffff } else { sum },
                })
            }
            Addressing::Buffer { address: Some(address), .. } => {
                let sum = self.base.wrapping_add(read(address, true)?).wrapping_add(self.soffset);
                Ok(Location::Global(plus_offset(sum) & 0xffff_ffff_ffff))
            }
            Addressing::Buffer { index, offset: varying, .. } => {
                let or_zero = |register: Option<u16>| register.map_or(Ok(0), |register| read(register, false));
                let sum = plus_offset(or_zero(varying)?);
                let sum = if self.machine.generation >= 9 { sum & 0xffff_ffff } else { sum };
                self.buffer(lane, index.is_some(), or_zero(index)?, sum, size as u64)
            }
        }
    }

    #[inline]
    fn lds(&self, base: u64, offset: i32, size: usize) -> Result<Location, Fault> {
        let address = u64::from((base as u32).wrapping_add_signed(offset));
        if address < base && self.machine.has(Feature::DsOffsetBug) {
            return Err(bad(format!("this processor cannot add an offset to the negative LDS address {base:#x}")));
        }
        if address + size as u64 > self.limits {
            return Err(bad(format!("LDS address {address:#x} is beyond the limit of {:#x} in m0", self.limits)));
        }
        Ok(Location::Lds(address))
    }

    fn buffer(&self, lane: usize, indexed: bool, index: u64, offset: u64, size: u64) -> Result<Location, Fault> {
        let generation = self.machine.generation;
        let (stride, records, flags) = (self.base >> 48 & 0x3fff, self.limits & 0xffff_ffff, self.limits >> 32);
        let swizzled = self.base >> if generation >= 11 { 62 } else { 63 } != 0;
        let adds_lane = flags >> 23 & 1 != 0;
        let index = index + if adds_lane { lane as u64 } else { 0 };
        let out_of_range = match (generation, flags >> 28 & 3) {
            (10.., 0) => index >= records || offset + size > stride,
            (10.., 1) => index >= records,
            (10.., 2) => records == 0,
            _ if adds_lane && !indexed => false,
            (10.., _) if swizzled && stride != 0 => index >= records || offset + size > stride,
            (8, _) if !swizzled => index * stride + offset + size > records,
            (..10, _) if stride != 0 && indexed => index >= records,
            _ => offset + size > records,
        };
        if out_of_range {
            return Ok(Location::OutOfRange);
        }
        let element = match generation {
            ..=8 => 2 << (flags >> 19 & 3),
            11.. => 2 << (self.base >> 62),
            _ => 4,
        };
        let group = 8 << (flags >> 21 & 3);
        let within = match swizzled {
            true => {
                (index / group * stride + offset / element * element) * group
                    + index % group * element
                    + offset % element
            }
            false => index * stride + offset,
        };
        let address = (self.base & 0xffff_ffff_ffff) + self.soffset + within;
        if address < SCRATCH_BASE { Ok(Location::Global(address)) } else { self.unswizzle(address, lane) }
    }

    /// Turns an address in the scratch of all waves into an offset in this lane's.
    fn unswizzle(&self, address: u64, lane: usize) -> Result<Location, Fault> {
        let lanes = self.machine.lanes as u64;
        match address.checked_sub(SCRATCH_BASE + u64::from(self.scratch.wave_offset)) {
            Some(at) if at / 4 % lanes == lane as u64 => {
                Ok(Location::Scratch { lane, offset: at / (4 * lanes) * 4 + at % 4 })
            }
            Some(_) => Err(bad("the address is in another lane's scratch: scalar offsets count bytes per wave")),
            None => Err(bad("the address is below this wave's scratch: the wave's offset must be added to the base")),
        }
    }
}
