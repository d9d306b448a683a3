//! Buffer accesses that convert each component between a format in memory and 32 or 16 bits in a register.

use super::memory::Data;
use super::operand::{Dest, Rest};
use super::wave::{Value, Wave};
use crate::alu::{Class, Type};
use crate::finding::{Fault, FindingKind};
use crate::rules::Machine;

/// The selectors of a descriptor that leave each component where it is.
const IN_ORDER: u64 = 0xfac;

#[derive(Clone, Copy)]
pub(super) struct Components {
    pub register: u16,
    pub count: u16,
    /// 16 or 32, and the distance in bits from one to the next.
    pub bits: u8,
    pub stride: u16,
    /// The instruction's own format. Without one, the descriptor's applies.
    pub format: Option<u8>,
}

/// An element in memory, with what the descriptor says about it.
#[derive(Clone, Copy)]
pub(super) struct Element {
    count: u16,
    stored: Type,
    /// What an integer in memory is divided by to give a float, if it gives one.
    divisor: Option<f64>,
    selectors: u64,
}

impl Element {
    pub fn bytes(self) -> usize {
        usize::from(self.count) * usize::from(self.stored.bits / 8)
    }

    fn in_register(self, bits: u8) -> Type {
        Type { bits, class: if self.divisor.is_some() { Class::Float } else { self.stored.class } }
    }

    fn widen(self, raw: u64, to: Type) -> u64 {
        match self.divisor {
            Some(divisor) if divisor > 1.0 => to.narrow((self.stored.int(raw) as f64 / divisor).max(-1.0)),
            Some(_) => to.narrow(self.stored.int(raw) as f64),
            None if to.is_float() && to != self.stored => to.narrow(self.stored.float(raw)),
            None => self.stored.int(raw) as u64 & to.mask(),
        }
    }

    fn narrow(self, raw: u64, from: Type) -> u64 {
        match self.divisor {
            Some(divisor) if divisor > 1.0 => {
                self.stored.saturate((from.float(raw).clamp(-1.0, 1.0) * divisor).round_ties_even() as i128)
            }
            Some(_) => self.stored.saturate(from.float(raw) as i128),
            None if from == self.stored => raw,
            None if from.is_float() => self.stored.narrow(from.float(raw)),
            None => self.stored.saturate(from.int(raw)),
        }
    }
}

impl Components {
    /// `flags` is the descriptor's last dword.
    pub fn element(&self, machine: &Machine, flags: u64, is_store: bool) -> Result<Element, Fault> {
        let described = match machine.generation {
            ..=9 => flags >> 15 & 15 | (flags >> 12 & 7) << 4,
            10 => flags >> 12 & 0x7f,
            _ => flags >> 12 & 0x3f,
        };
        let code = self.format.unwrap_or(described as u8);
        let selectors = if self.format.is_some() { IN_ORDER } else { flags & 0xfff };
        let element = wavecc_isa::buffer_format(&machine.target, code).and_then(|(widths, number)| {
            let mut widths = widths.split('_');
            let first = widths.next().filter(|&first| widths.clone().all(|width| width == first))?;
            let class = match number.as_bytes()[0] {
                b'U' => Class::Unsigned,
                b'S' => Class::Signed,
                _ => Class::Float,
            };
            let stored = Type { class, bits: first.parse().ok().filter(|&bits| class != Class::Float || bits >= 16)? };
            let divisor = match &number[1..] {
                "NORM" => Some(stored.int(stored.saturate(i128::MAX)) as f64),
                "SCALED" => Some(1.0),
                "INT" | "LOAT" => None,
                _ => return None,
            };
            Some(Element { count: 1 + widths.count() as u16, stored, divisor, selectors })
        });
        let is_in_order = |it: &Element| (it.selectors ^ IN_ORDER) & ((1 << (3 * it.count)) - 1) == 0;
        element.filter(|it| !is_store || is_in_order(it)).ok_or_else(|| {
            Fault::new(FindingKind::Unmodelled, format!("buffer format {code} with the selectors {selectors:#x}"))
        })
    }

    fn place(&self, index: u16) -> (u16, u8) {
        (self.register + index * self.stride / 32, (index * self.stride % 32) as u8)
    }

    /// A component that memory lacks is zero, or one if it is the fourth.
    pub fn unpack(&self, element: Element, data: Data, wave: &mut Wave, lane: usize) {
        let to = element.in_register(self.bits);
        let one = if to.is_float() { to.narrow(1.0) } else { 1 };
        for index in 0..self.count {
            let value = match (element.selectors >> (3 * index) & 7) as u16 {
                selector @ 4.. if selector - 4 < element.count => {
                    let shift = u32::from(selector - 4) * u32::from(element.stored.bits);
                    let [raw, undefined] =
                        [data.bits, data.undefined].map(|all| (all >> shift) as u64 & element.stored.mask());
                    if undefined == 0 { element.widen(raw, to).into() } else { Value::UNDEFINED }
                }
                1 | 7 => one.into(),
                _ => Value::default(),
            };
            let (register, shift) = self.place(index);
            let rest = if shift == 0 { Rest::Undefined } else { Rest::Keep };
            Dest { register, shift, bits: self.bits, rest }.write(wave, lane, value);
        }
    }

    /// A component that the instruction does not give becomes undefined.
    pub fn pack(&self, element: Element, wave: &Wave, lane: usize) -> Data {
        let (from, mut data) = (element.in_register(self.bits), Data::default());
        for index in 0..element.count {
            let (register, shift) = self.place(index);
            let value =
                (index < self.count).then(|| wave.vector(register, false, lane).map(|all| all >> shift & from.mask()));
            let at = u32::from(index) * u32::from(element.stored.bits);
            match value.filter(|value| value.undefined == 0) {
                Some(value) => data.bits |= u128::from(element.narrow(value.bits, from)) << at,
                None => data.undefined |= u128::from(element.stored.mask()) << at,
            }
        }
        data
    }
}
