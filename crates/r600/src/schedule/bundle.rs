//! One bundle in the making. An operation joins only if slots, read ports, literals and constants all allow it.
//!
//! GPRs are not chosen yet, so two registers of one channel are taken to be different GPRs, as they will be.

use smallvec::SmallVec;
use wavecc_isa::r600::{Family, Op, Slots, Source, TRANS};

use crate::mir::{ANY_CHANNEL, Datum, NONE, Operand, Reg};

/// For each bank swizzle, the cycle in which each source is read.
const VECTOR_CYCLES: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]];
const TRANS_CYCLES: [[usize; 3]; 4] = [[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]];

/// The register that each channel reads in each cycle.
type Ports = [[Reg; 4]; 3];
const IDLE: Ports = [[NONE; 4]; 3];

/// The buffer and the number of an aligned run of 32 constants.
pub type Window = (u8, u8);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seat {
    /// The vector slots that it takes, as bits.
    Vector(u8),
    /// Whichever vector slot is left over.
    Floating,
    Trans,
}

#[derive(Clone, Copy)]
pub struct Read {
    /// Its GPR, window or literal is still to be filled in.
    pub source: Source,
    pub operand: Operand,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub op: Op,
    pub result: Reg,
    pub channel: u8,
    pub writes_relative: bool,
    pub reads: [Read; 3],
    pub seat: Seat,
    pub swizzle: u8,
}

impl Entry {
    pub fn new(op: Op, result: Reg, channel: u8) -> Entry {
        let reads = [Read { source: Source::Inline(0), operand: Operand::ZERO }; 3];
        Entry { op, result, channel, writes_relative: false, reads, seat: Seat::Floating, swizzle: 0 }
    }

    pub fn reads(&self) -> &[Read] {
        &self.reads[..self.op.info().sources.into()]
    }

    fn swizzles(&self) -> u8 {
        let uses_cycles = |read: &Read| matches!(read.source, Source::Gpr { .. } | Source::Previous(_));
        match self.seat {
            _ if !self.reads().iter().any(uses_cycles) => 1,
            Seat::Trans => TRANS_CYCLES.len() as u8,
            _ => VECTOR_CYCLES.len() as u8,
        }
    }

    /// The ports with this operation's reads added, if they are free.
    fn reserve(&self, swizzle: u8, mut ports: Ports) -> Option<Ports> {
        let is_trans = self.seat == Seat::Trans;
        let cycles = if is_trans { TRANS_CYCLES[usize::from(swizzle)] } else { VECTOR_CYCLES[usize::from(swizzle)] };
        let is_constant = |read: &&Read| matches!(read.operand.datum, Datum::Const(_) | Datum::Cached { .. });
        // The trans slot reads its constants in its first cycles.
        let first_free = if is_trans { self.reads().iter().filter(is_constant).count() } else { 0 };
        for (read, cycle) in self.reads().iter().zip(cycles) {
            match (read.source, read.operand.as_reg()) {
                (Source::Gpr { .. } | Source::Previous(_), _) if cycle < first_free => return None,
                (Source::Gpr { channel, .. }, reg) => {
                    let (port, reg) = (&mut ports[cycle][usize::from(channel)], reg.unwrap_or(NONE - 1));
                    if *port != NONE && *port != reg {
                        return None;
                    }
                    *port = reg;
                }
                _ => {}
            }
        }
        (first_free <= 2).then_some(ports)
    }
}

/// What a bundle and its clause share besides ports.
#[derive(Clone, Copy, Default)]
pub struct Constants {
    pub literals: Few<u32, 4>,
    pub windows: Few<Window, 2>,
    cached: Few<(u8, u16), 4>,
}

/// A set of at most `N`.
#[derive(Clone, Copy)]
pub struct Few<T, const N: usize> {
    items: [T; N],
    count: usize,
}

impl<T: Copy + Default, const N: usize> Default for Few<T, N> {
    fn default() -> Self {
        Few { items: [T::default(); N], count: 0 }
    }
}

impl<T: Copy + PartialEq, const N: usize> Few<T, N> {
    pub fn items(&self) -> &[T] {
        &self.items[..self.count]
    }

    /// The index of an item, which is added if there is room.
    fn index(&mut self, item: T) -> Option<u8> {
        let index = self.items().iter().position(|&known| known == item).unwrap_or(self.count);
        *self.items.get_mut(index)? = item;
        self.count = self.count.max(index + 1);
        Some(index as u8)
    }
}

pub struct Bundle {
    family: Family,
    pub entries: SmallVec<[Entry; 5]>,
    pub constants: Constants,
    ports: Ports,
    /// The vector slots that are spoken for, as bits, and how many are left once the floating entries have theirs.
    pub taken: u8,
    vacant: u8,
    has_trans: bool,
}

impl Bundle {
    pub fn new(family: Family, windows: Few<Window, 2>) -> Bundle {
        let (constants, has_trans) = (Constants { windows, ..Constants::default() }, family != Family::Cayman);
        Bundle { family, entries: SmallVec::new(), constants, ports: IDLE, taken: 0, vacant: 4, has_trans }
    }

    pub fn is_full(&self) -> bool {
        self.vacant == 0 && !self.has_trans
    }

    /// The encoding puts an operation in the trans slot only if it must be there or its channel's slot is taken.
    #[inline]
    pub fn seat(&self, op: Op, channel: u8) -> Option<Seat> {
        let slots = op.slots(self.family);
        let wanted = match slots {
            Slots::Trans => return self.has_trans.then_some(Seat::Trans),
            Slots::X => 1,
            Slots::Three if channel != 3 => 7,
            Slots::Three | Slots::Four => 15,
            _ if channel == ANY_CHANNEL && self.vacant > 0 => return Some(Seat::Floating),
            _ => 1u8 << channel,
        };
        match () {
            _ if self.taken & wanted == 0 && wanted.count_ones() <= self.vacant.into() => Some(Seat::Vector(wanted)),
            _ => (slots == Slots::Any && self.has_trans).then_some(Seat::Trans),
        }
    }

    /// Adds an entry that has a seat, if everything else fits.
    pub fn try_add(&mut self, mut entry: Entry) -> bool {
        let Some(constants) = self.with_constants(&mut entry) else { return false };
        self.entries.push(entry);
        let last = self.entries.len() - 1;
        let Some(ports) =
            find_swizzles(&mut self.entries[last..], self.ports).or_else(|| find_swizzles(&mut self.entries, IDLE))
        else {
            self.entries.pop();
            return false;
        };
        (self.ports, self.constants) = (ports, constants);
        match entry.seat {
            Seat::Vector(slots) => {
                (self.taken, self.vacant) = (self.taken | slots, self.vacant - slots.count_ones() as u8)
            }
            Seat::Floating => self.vacant -= 1,
            Seat::Trans => self.has_trans = false,
        }
        true
    }

    fn with_constants(&self, entry: &mut Entry) -> Option<Constants> {
        let mut constants = self.constants;
        // The first family reads any four constants; the others read two halves of vectors.
        let (width, limit) = if self.family == Family::R600 { (1, 4) } else { (2, 2) };
        for read in &mut entry.reads {
            match read.operand.datum {
                Datum::Const(bits) if matches!(read.source, Source::Literal(_)) => {
                    read.source = Source::Literal(constants.literals.index(bits)?);
                }
                Datum::Cached { bank, dword } => {
                    constants.cached.index((bank, dword / width)).filter(|&port| port < limit)?;
                    let window = constants.windows.index((bank, (dword / 128) as u8))?;
                    read.source = Source::Cached { window, index: (dword / 4 % 32) as u8, channel: (dword % 4) as u8 };
                }
                _ => {}
            }
        }
        Some(constants)
    }

    /// Settles each entry's channel, where it is open, on the one with the least `load`. Gives the entry in each slot.
    pub fn seat_all(&mut self, load: [u32; 4]) -> [Option<u8>; 5] {
        let mut slots = [None; 5];
        for (index, entry) in (0..).zip(&mut self.entries) {
            let choices = match entry.seat {
                Seat::Vector(slots) => slots,
                Seat::Floating => !self.taken,
                Seat::Trans => 15,
            };
            if entry.channel == ANY_CHANNEL {
                let channels = (0..4).rev().filter(|channel| choices >> channel & 1 != 0);
                entry.channel = channels.min_by_key(|&channel| load[usize::from(channel)]).expect("a slot is vacant");
            }
            let filled = match entry.seat {
                Seat::Vector(slots) => slots,
                Seat::Floating => 1 << entry.channel,
                Seat::Trans => 1 << TRANS,
            };
            self.taken |= filled;
            (0..5).filter(|slot| filled >> slot & 1 != 0).for_each(|slot| slots[slot] = Some(index));
        }
        slots
    }
}

/// Searches for bank swizzles with which all reads find a port. It changes none unless it succeeds.
fn find_swizzles(entries: &mut [Entry], ports: Ports) -> Option<Ports> {
    let Some((entry, others)) = entries.split_first_mut() else { return Some(ports) };
    let mut tried: SmallVec<[Ports; 6]> = SmallVec::new();
    for swizzle in 0..entry.swizzles() {
        let Some(reserved) = entry.reserve(swizzle, ports).filter(|reserved| !tried.contains(reserved)) else {
            continue;
        };
        if let Some(all) = find_swizzles(others, reserved) {
            entry.swizzle = swizzle;
            return Some(all);
        }
        tried.push(reserved);
    }
    None
}
