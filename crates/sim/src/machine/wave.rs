//! The registers of one wave. Every bit has a shadow that says whether it is undefined.

use crate::alu::{Mode, low_bits};
use crate::finding::{Fault, FindingKind};
use crate::registers::{EXEC, NULL, Name, VGPR, ones};

/// What undefined registers and memory hold, so that using them rarely works by luck.
pub(super) const GARBAGE: u32 = 0xdead_beef;

/// Up to 64 bits, and which of them are undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Value {
    pub bits: u64,
    pub undefined: u64,
}

impl From<u64> for Value {
    #[inline]
    fn from(bits: u64) -> Value {
        Value { bits, undefined: 0 }
    }
}

impl Value {
    pub const UNDEFINED: Value = Value { bits: (GARBAGE as u64) << 32 | GARBAGE as u64, undefined: u64::MAX };

    /// Applies a function that only moves, copies or clears bits.
    #[inline]
    pub fn map(self, function: impl Fn(u64) -> u64) -> Value {
        Value { bits: function(self.bits), undefined: function(self.undefined) }
    }

    /// Like [`Self::map`], with bits from two values.
    #[inline]
    pub fn merge(self, other: Value, function: impl Fn(u64, u64) -> u64) -> Value {
        Value { bits: function(self.bits, other.bits), undefined: function(self.undefined, other.undefined) }
    }

    /// The bits, where they decide `what` and so must all be defined.
    #[inline]
    pub fn deciding(self, what: &str, register: u16) -> Result<u64, Fault> {
        if self.undefined == 0 { Ok(self.bits) } else { Err(self.undefined_fault(what, register)) }
    }

    #[cold]
    fn undefined_fault(self, what: &str, register: u16) -> Fault {
        let message = format!("{what} depends on uninitialised bits ({:#x}) of {}", self.undefined, Name(register));
        Fault::new(FindingKind::Undefined, message)
    }

    /// Whether it is zero, which is known as soon as one defined bit is set.
    pub fn is_zero(self) -> Value {
        let is_known = self.undefined == 0 || self.bits & !self.undefined != 0;
        Value { bits: (self.bits == 0).into(), undefined: (!is_known).into() }
    }
}

/// One vector register.
#[derive(Clone)]
pub(super) struct Row {
    pub bits: [u32; 64],
    /// The lanes that have undefined bits. Only their entries in `undefined` mean anything.
    pub tainted: u64,
    undefined: [u32; 64],
}

impl Row {
    pub const UNDEFINED: Row = Row { bits: [GARBAGE; 64], tainted: u64::MAX, undefined: [u32::MAX; 64] };

    #[inline]
    pub fn get(&self, lane: usize) -> Value {
        let undefined = if self.tainted >> lane & 1 != 0 { self.undefined[lane] } else { 0 };
        Value { bits: self.bits[lane].into(), undefined: undefined.into() }
    }

    /// Takes the low 32 bits.
    #[inline]
    pub fn set(&mut self, lane: usize, value: Value) {
        self.bits[lane] = value.bits as u32;
        self.tainted &= !(1 << lane);
        if value.undefined as u32 != 0 {
            self.undefined[lane] = value.undefined as u32;
            self.tainted |= 1 << lane;
        }
    }
}

pub(super) struct Wave {
    scalars: [Value; VGPR as usize],
    /// The VGPRs, then from 256 the AGPRs.
    rows: Vec<Row>,
    pub lanes: usize,
    /// The address of the next instruction.
    pub pc: u64,
    pub mode: Mode,
    /// Which operands `s_set_gpr_idx_on` has made relative to M0.
    pub indexes_vgprs: bool,
}

impl Wave {
    /// A wave in which every register is undefined.
    pub fn new(lanes: usize, rows: usize, pc: u64, mode: Mode) -> Wave {
        let scalars = [Value::UNDEFINED.map(|bits| bits >> 32); VGPR as usize];
        let mut wave = Wave { scalars, rows: vec![Row::UNDEFINED; rows], lanes, pc, mode, indexes_vgprs: false };
        wave.scalars[usize::from(NULL)..][..2].fill(Value::default());
        wave
    }

    #[inline]
    pub fn scalar(&self, register: u16, wide: bool) -> Value {
        let low = self.scalars[usize::from(register)];
        if wide { low.merge(self.scalars[usize::from(register) + 1], |low, high| high << 32 | low) } else { low }
    }

    #[inline]
    pub fn set_scalar(&mut self, register: u16, wide: bool, value: Value) {
        if register != NULL {
            self.scalars[usize::from(register)] = value.map(|bits| bits & 0xffff_ffff);
            if wide {
                self.scalars[usize::from(register) + 1] = value.map(|bits| bits >> 32);
            }
        }
    }

    /// A lane mask: one register or two, by the wave's size.
    #[inline]
    pub fn mask(&self, register: u16) -> Value {
        self.scalar(register, self.lanes == 64)
    }

    pub fn set_mask(&mut self, register: u16, value: Value) {
        self.set_scalar(register, self.lanes == 64, value);
    }

    /// The active lanes. The step loop stops a wave as soon as they are undefined.
    #[inline]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC).bits
    }

    pub fn all_lanes(&self) -> u64 {
        low_bits(self.lanes as u32)
    }

    #[inline]
    pub fn row(&self, register: u16) -> &Row {
        &self.rows[usize::from(register - VGPR)]
    }

    #[inline]
    pub fn row_mut(&mut self, register: u16) -> &mut Row {
        &mut self.rows[usize::from(register - VGPR)]
    }

    #[inline]
    pub fn vector(&self, register: u16, wide: bool, lane: usize) -> Value {
        let low = self.row(register).get(lane);
        if wide { low.merge(self.row(register + 1).get(lane), |low, high| high << 32 | low) } else { low }
    }

    /// Gives some lanes of a register defined values.
    #[inline]
    pub fn set_lanes(&mut self, register: u16, lanes: u64, bits: &[u32; 64]) {
        let is_whole = lanes == self.all_lanes();
        let row = self.row_mut(register);
        row.tainted &= !lanes;
        if is_whole {
            row.bits = *bits;
        } else {
            ones(lanes).for_each(|lane| row.bits[lane] = bits[lane]);
        }
    }

    #[inline]
    pub fn set_vector(&mut self, register: u16, wide: bool, lane: usize, value: Value) {
        self.row_mut(register).set(lane, value);
        if wide {
            self.row_mut(register + 1).set(lane, value.map(|bits| bits >> 32));
        }
    }
}
