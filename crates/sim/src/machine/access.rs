//! Runs loads, stores and atomics. They take effect at once; `rules::Waits` sees to it that nobody looks too early.

use super::address::{Addressing, Location, Resolver, ScratchPlace, scalar_address};
use super::arithmetic::evaluate;
use super::format::Components;
use super::lds::{Lds, Visitor};
use super::memory::{Data, Global, Scratch, byte_mask};
use super::operand::{Dest, Source};
use super::wave::{Value, Wave};
use crate::alu::{Mode, Operation, Type};
use crate::finding::{Fault, FindingKind};
use crate::registers::{M0, ones};
use crate::rules::{Machine, Reach, Warnings};
use std::ops::Range;
use wavecc_isa::Feature;

#[derive(Clone, Copy)]
pub(super) enum Transfer {
    /// `element` is what memory holds, if that is less than a dword.
    Load {
        to: Dest,
        element: Type,
        transposes: bool,
    },
    /// Into consecutive dwords of LDS from M0 plus the offset.
    LoadToLds {
        element: Type,
    },
    /// One register tuple per address.
    Store {
        from: [u16; 2],
        shift: u8,
    },
    Atomic {
        update: Operation,
        data: [Source; 2],
        returns: Option<Dest>,
    },
    /// The size is the format's, and not the access's.
    Formatted {
        components: Components,
        is_store: bool,
    },
    /// Adds this much to one counter for each active lane, and gives them all the count before.
    Count {
        to: Dest,
        step: i64,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub addressing: Addressing,
    /// Two for the DS instructions that have two addresses.
    pub offsets: (i32, Option<i32>),
    /// Bytes per address.
    pub size: usize,
    pub transfer: Transfer,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ScalarLoad {
    pub to: u16,
    pub base: u16,
    pub is_buffer: bool,
    pub soffset: Source,
    pub offset: i32,
    pub size: usize,
    pub element: Type,
}

pub(super) enum MemoryInstruction {
    Vector(Access),
    Scalar(ScalarLoad),
}

impl MemoryInstruction {
    pub fn run(&self, wave: &mut Wave, spaces: &mut Spaces) -> Result<(), Fault> {
        match self {
            MemoryInstruction::Vector(access) => access.run(wave, spaces),
            MemoryInstruction::Scalar(load) => load.run(wave, spaces),
        }
    }

    pub fn bytes_per_lane(&self) -> usize {
        match self {
            MemoryInstruction::Vector(access) => access.size << usize::from(access.offsets.1.is_some()),
            MemoryInstruction::Scalar(_) => 0,
        }
    }
}

/// The memories that one wave sees, and what one instruction did there.
pub(super) struct Spaces<'a> {
    pub machine: &'a Machine,
    pub global: &'a mut Global,
    pub lds: &'a mut Lds,
    pub visitor: Visitor,
    pub scratch: &'a mut Scratch,
    pub scratch_place: ScratchPlace,
    pub reach: Reach,
    /// The addresses that the wave's scalar loads in flight are reading.
    pub scalar_reads: &'a mut Vec<Range<u64>>,
    /// The address and lane of the first undefined value stored to global memory.
    pub undefined_store: Option<(u64, usize)>,
    pub warnings: &'a mut Warnings,
}

impl From<Value> for Data {
    fn from(value: Value) -> Data {
        Data { bits: value.bits.into(), undefined: value.undefined.into() }
    }
}

impl Data {
    /// The 64 bits from a dword on.
    #[inline]
    pub fn at(self, dword: u16) -> Value {
        Value { bits: (self.bits >> (32 * dword)) as u64, undefined: (self.undefined >> (32 * dword)) as u64 }
    }

    #[inline]
    fn insert(&mut self, dword: u16, part: Data) {
        self.bits |= part.bits << (32 * dword);
        self.undefined |= part.undefined << (32 * dword);
    }

    fn extended(self, element: Type) -> Value {
        self.at(0).map(|bits| element.int(bits) as u64)
    }
}

impl Spaces<'_> {
    #[inline]
    fn read(&mut self, location: Location, size: usize) -> Result<Data, Fault> {
        self.admit(location, size)?;
        match location {
            Location::Global(address) => {
                self.global.read(address, size).or_else(|fault| self.overrun(address, size, fault))
            }
            Location::Lds(address) => self.lds.read(self.visitor, address, size),
            Location::Scratch { lane, offset } => self.scratch.read(lane, offset, size),
            Location::OutOfRange => Ok(Data::default()),
        }
    }

    #[inline]
    fn write(&mut self, location: Location, size: usize, data: Data, lane: usize) -> Result<(), Fault> {
        self.admit(location, size)?;
        match location {
            Location::Global(address) => self.write_global(address, size, data, lane, false),
            Location::Lds(address) => self.lds.write(self.visitor, address, size, data),
            Location::Scratch { lane, offset } => self.scratch.write(lane, offset, size, data),
            Location::OutOfRange => Ok(()),
        }
    }

    fn write_global(
        &mut self,
        address: u64,
        size: usize,
        data: Data,
        lane: usize,
        is_atomic: bool,
    ) -> Result<(), Fault> {
        if data.undefined & byte_mask(size) != 0 {
            self.undefined_store.get_or_insert((address, lane));
        }
        if let Some(at) = self
            .scalar_reads
            .iter()
            .position(|read| address < read.end && read.start < address.saturating_add(size as u64))
        {
            let message = format!("a scalar load of {address:#x} is still in flight, and this store may overtake it");
            self.warnings.push(Fault::new(FindingKind::MissingWait, message));
            self.scalar_reads.swap_remove(at);
        }
        self.global.write(address, size, data, is_atomic)
    }

    /// Real programs read a little past a buffer and drop the value. That gets a warning and undefined bytes, so it
    /// becomes an error as soon as the value matters.
    #[cold]
    fn overrun(&mut self, address: u64, size: usize, fault: Fault) -> Result<Data, Fault> {
        if !self.global.is_just_past_end(address, size) {
            return Err(fault);
        }
        self.warnings.push(fault);
        let bytes = (0..size).map(|byte| self.global.read(address + byte as u64, 1).unwrap_or(Data::undefined(1)));
        Ok(bytes.rev().fold(Data::default(), |all, byte| Data {
            bits: all.bits << 8 | byte.bits,
            undefined: all.undefined << 8 | byte.undefined,
        }))
    }

    /// Notes which memory is reached, and refuses an alignment that the processor cannot do.
    #[inline]
    fn admit(&mut self, location: Location, size: usize) -> Result<(), Fault> {
        let (address, natural, is_free) = match location {
            Location::Lds(address) => {
                self.reach.lds = true;
                (address, size.next_power_of_two(), Feature::UnalignedDsAccess)
            }
            Location::Global(address) => (address, size.min(4), Feature::UnalignedBufferAccess),
            Location::Scratch { offset, .. } => (offset, size.min(4), Feature::UnalignedScratchAccess),
            Location::OutOfRange => return Ok(()),
        };
        self.reach.memory |= is_free != Feature::UnalignedDsAccess;
        if address & (natural as u64 - 1) == 0 {
            return Ok(());
        }
        let hits_erratum = natural > 4 && self.machine.wgp_mode && self.machine.has(Feature::LdsMisalignedBug);
        if self.machine.has(is_free) && !hits_erratum { Ok(()) } else { Err(misaligned(address, natural)) }
    }

    fn update(
        &mut self,
        location: Location,
        size: usize,
        lane: usize,
        change: impl Fn(Data) -> Data,
    ) -> Result<Data, Fault> {
        match location {
            Location::Global(at) | Location::Lds(at) if !at.is_multiple_of(size as u64) => Err(misaligned(at, size)),
            Location::Lds(address) => {
                self.reach.lds = true;
                self.lds.update(self.visitor, address, size, change)
            }
            Location::Scratch { .. } => Err(Fault::new(FindingKind::BadAccess, "atomics do not work on scratch")),
            Location::OutOfRange => Ok(Data::default()),
            Location::Global(address) => {
                self.reach.memory = true;
                let old = self.global.read(address, size)?;
                self.write_global(address, size, change(old), lane, true)?;
                Ok(old)
            }
        }
    }
}

#[cold]
fn misaligned(address: u64, alignment: usize) -> Fault {
    Fault::new(FindingKind::BadAccess, format!("address {address:#x} must be a multiple of {alignment}"))
}

impl Access {
    fn run(&self, wave: &mut Wave, spaces: &mut Spaces) -> Result<(), Fault> {
        if wave.exec() == 0 || self.run_in_bulk(wave, spaces).is_some() {
            self.transpose(wave);
            return Ok(());
        }
        let resolver = Resolver::new(spaces.machine, &self.addressing, spaces.scratch_place, wave)?;
        // Each lane reads its address and data before it writes its result, and lanes share no registers.
        for lane in ones(wave.exec()) {
            let warned = spaces.warnings.len();
            self.run_lane(&resolver, wave, spaces, lane).map_err(|fault| fault.in_lane(lane))?;
            spaces.warnings[warned..].iter_mut().for_each(|warning| warning.0.2 = Some(lane as u32));
        }
        self.transpose(wave);
        Ok(())
    }

    /// Every 16 lanes have read a 4 by 16 block of halves, four lanes to a row. Gives each lane a column instead.
    fn transpose(&self, wave: &mut Wave) {
        let Transfer::Load { to, transposes: true, .. } = self.transfer else { return };
        let loaded: Vec<Value> = (0..wave.lanes).map(|lane| wave.vector(to.register, true, lane)).collect();
        for lane in ones(wave.exec()) {
            let halves = (0..4).map(|row| {
                loaded[(lane & !15) + 4 * row + lane % 16 / 4]
                    .map(|bits| (bits >> (16 * (lane % 4)) & 0xffff) << (16 * row))
            });
            wave.set_vector(
                to.register,
                true,
                lane,
                halves.fold(Value::default(), |column, half| column.merge(half, |a, b| a | b)),
            );
        }
    }

    /// The accesses that one lane makes: the offset, the size, and the first dword of the data.
    #[inline]
    fn pieces(&self, resolver: &Resolver) -> impl Iterator<Item = (i32, usize, u16)> {
        let (first, second) = self.offsets;
        let (count, size, step) = match second {
            Some(second) => (2, self.size, second - first),
            None if resolver.is_piecewise() && self.size > 4 => (self.size / 4, 4, 4),
            None => (1, self.size, 0),
        };
        (0..count).map(move |piece| (first + step * piece as i32, size, (piece * size / 4) as u16))
    }

    #[inline]
    fn load(&self, resolver: &Resolver, wave: &Wave, spaces: &mut Spaces, lane: usize) -> Result<Data, Fault> {
        let mut data = Data::default();
        for (offset, size, dword) in self.pieces(resolver) {
            data.insert(dword, spaces.read(resolver.locate(wave, lane, offset, size)?, size)?);
        }
        Ok(data)
    }

    #[inline]
    fn run_lane(&self, resolver: &Resolver, wave: &mut Wave, spaces: &mut Spaces, lane: usize) -> Result<(), Fault> {
        let dwords = self.size.div_ceil(4) as u16;
        match &self.transfer {
            Transfer::Load { to, element, .. } => {
                let data = self.load(resolver, wave, spaces, lane)?;
                if self.size < 4 {
                    to.write(wave, lane, data.extended(*element));
                } else {
                    let dwords = dwords << u16::from(self.offsets.1.is_some());
                    (0..dwords).for_each(|dword| wave.row_mut(to.register + dword).set(lane, data.at(dword)));
                }
            }
            Transfer::LoadToLds { element } => {
                let data = self.load(resolver, wave, spaces, lane)?;
                let data = if self.size < 4 { data.extended(*element).into() } else { data };
                let start = (scalar_address(wave, M0, false)? & 0x3ffff).wrapping_add_signed(self.offsets.0.into());
                let address = start.wrapping_add((lane * self.size.max(4).next_power_of_two()) as u64);
                spaces.lds.write(spaces.visitor, address, self.size.max(4), data)?;
            }
            Transfer::Store { from, shift } => {
                for (offset, size, first) in self.pieces(resolver) {
                    let from = if first >= dwords { from[1] } else { from[0] + first };
                    let mut data = Data::from(wave.row(from).get(lane).map(|bits| bits >> shift));
                    (1..size as u16 / 4).for_each(|dword| data.insert(dword, wave.row(from + dword).get(lane).into()));
                    spaces.write(resolver.locate(wave, lane, offset, size)?, size, data, lane)?;
                }
            }
            Transfer::Atomic { update, data, returns } => {
                let location = resolver.locate(wave, lane, self.offsets.0, self.size)?;
                let [first, second] = data.map(|source| source.read(wave, lane));
                let mode = atomic_mode(spaces.machine, wave.mode, location);
                let change = |old: Data| evaluate(update, [old.at(0), first, second, Value::default()], &mode).0.into();
                let old = spaces.update(location, self.size, lane, change)?;
                if let Some(dest) = returns {
                    spaces.lds.note_returning_atomic();
                    dest.write(wave, lane, old.at(0));
                }
            }
            &Transfer::Formatted { components, is_store } => {
                let element = components.element(spaces.machine, resolver.buffer_flags(), is_store)?;
                let location = resolver.locate(wave, lane, self.offsets.0, element.bytes())?;
                if is_store {
                    spaces.write(location, element.bytes(), components.pack(element, wave, lane), lane)?;
                } else {
                    components.unpack(element, spaces.read(location, element.bytes())?, wave, lane);
                }
            }
            Transfer::Count { to, step } if lane == wave.exec().trailing_zeros() as usize => {
                let (location, exec) = (resolver.locate(wave, 0, self.offsets.0, 4)?, wave.exec());
                let add = |old: Data| Data {
                    bits: old.bits.wrapping_add((step * i64::from(exec.count_ones())) as u128),
                    ..old
                };
                let old = spaces.update(location, 4, lane, add)?;
                spaces.lds.note_returning_atomic();
                ones(exec).for_each(|lane| to.write(wave, lane, old.at(0)));
            }
            Transfer::Count { .. } => {}
        }
        Ok(())
    }
}

/// Float atomics round to nearest. Those on LDS follow the wave's denormal mode, and the others their own.
fn atomic_mode(machine: &Machine, mode: Mode, location: Location) -> Mode {
    let denormals = match location {
        Location::Lds(_) => mode.register & 0xf0,
        _ if machine.has(Feature::AtomicFaddDenormals) => 0xf0,
        _ => 0xc0,
    };
    Mode { register: denormals, ..mode }
}

impl ScalarLoad {
    fn run(&self, wave: &mut Wave, spaces: &mut Spaces) -> Result<(), Fault> {
        let soffset = self.soffset.read(wave, 0).deciding("the address", self.soffset.register())?;
        let offset = soffset.wrapping_add_signed(self.offset.into());
        let (mut base, mut limit) = (scalar_address(wave, self.base, true)?, None);
        if self.is_buffer {
            limit = Some(scalar_address(wave, self.base + 2, false)? * (base >> 48 & 0x3fff).max(1));
            base &= 0xffff_ffff_ffff;
        }
        let (start, piece) = (base.wrapping_add(offset), self.size.min(4));
        if !start.is_multiple_of(piece as u64) {
            return Err(misaligned(start, piece));
        }
        spaces.scalar_reads.push(start..start.saturating_add(self.size as u64));
        for dword in 0..self.size.div_ceil(4) as u64 {
            let address = start.wrapping_add(4 * dword);
            let value = match spaces.global.read(address, piece) {
                _ if limit.is_some_and(|limit| offset.saturating_add(4 * dword) >= limit) => Value::default(),
                Ok(data) => data.extended(self.element),
                // A widened load may run past the end, within the aligned block where it begins.
                Err(_) if dword > 0 && start.is_multiple_of(self.size.next_power_of_two() as u64) => Value::UNDEFINED,
                Err(fault) => spaces.overrun(address, piece, fault)?.extended(self.element),
            };
            if spaces.global.was_stored(address, piece) {
                let message = format!("a vector store has written {address:#x}, and the scalar cache may not see it");
                spaces.warnings.push(Fault::new(FindingKind::Race, message));
            }
            wave.set_scalar(self.to + dword as u16, false, value);
        }
        Ok(())
    }
}
