//! Any value as a sequence of dwords, and back: the one mechanism behind bitcasts, memory accesses and arguments.

use super::{container, is_legal, is_wide};
use crate::rewrite::{Rewriter, build};
use smallvec::SmallVec;
use wavecc_ir::{Extension, Flags, Opcode::*, Type, Value};

pub(super) type Values = SmallVec<[Value; 16]>;

impl Rewriter<'_> {
    pub(super) fn legalize_bitcast(&mut self, ty: Type, value: Value) -> Option<Value> {
        (!is_legal(ty) || !is_legal(self.ty(value))).then(|| {
            let dwords = self.dwords(value);
            self.assemble(ty, &dwords)
        })
    }

    pub(super) fn dwords(&mut self, value: Value) -> Values {
        (0..self.ty(value).dwords()).map(|index| self.dword(value, index)).collect()
    }

    /// One dword of a value. Bits beyond the value's end are undefined.
    pub(crate) fn dword(&mut self, value: Value, index: u32) -> Value {
        let ty = self.ty(value);
        match self.func.op(value) {
            Undef => self.undef(Type::I32),
            _ if is_wide(ty) => {
                let part = self.parts(value)[index as usize / 2];
                self.dword(part, index % 2)
            }
            BuildVector => self.pack_lanes(value, index),
            _ if ty.is_vector() || ty.bits() > 64 => match ty.dwords() {
                1 => self.as_int(value),
                dwords => build!(self, (ExtractLane ([Bitcast {Type::I32.vector(dwords)}] value) index)),
            },
            _ => {
                let int = self.as_int(value);
                let held = self.resize(int, container(ty), Extension::None);
                if ty.bits() <= 32 { held } else { self.halves(held)[index as usize] }
            }
        }
    }

    fn pack_lanes(&mut self, vector: Value, index: u32) -> Value {
        let (ty, start) = (self.ty(vector), index * 32);
        let width = ty.element_bits();
        let (first, end) = (start / width, (start + 32).div_ceil(width).min(ty.lanes()));
        let lanes = Values::from_slice(&self.func.args(vector)[first as usize..end as usize]);
        if width.is_multiple_of(32) {
            return self.dword(lanes[0], index % (width / 32));
        }
        if let Some(source) = self.unpacked_from(&lanes, width) {
            return source;
        }
        if width == 16 && lanes.len() == 2 {
            let pair = self.emit(BuildVector, ty.vector(2), Flags::NONE, &lanes);
            return self.as_int(pair);
        }
        let mut packed = self.constant(Type::I32, 0);
        for (position, lane) in (first..).map(|lane| lane * width).zip(lanes) {
            if self.func.op(lane) != Undef {
                let int = build!(self, (LShr {self.as_int(lane)} {start.saturating_sub(position)}));
                let is_last = position + width >= (start + 32).min(ty.bits());
                let held = self.resize(int, Type::I32, if is_last { Extension::None } else { Extension::Zero });
                packed = build!(self, (Or packed (Shl held {position.saturating_sub(start)})));
            }
        }
        packed
    }

    /// The dword from which these lanes were shifted out, in order.
    fn unpacked_from(&self, lanes: &[Value], width: u32) -> Option<Value> {
        let source = self.operand_of(Trunc, lanes[0]).filter(|&source| self.ty(source) == Type::I32)?;
        let shifted = |lane| self.with_constant(LShr, self.operand_of(Trunc, lane)?);
        let in_order = (1..).zip(&lanes[1..]).all(|(n, &lane)| shifted(lane) == Some((source, u64::from(n * width))));
        (in_order && 32 % width == 0).then_some(source)
    }

    /// The scalar of this type at a bit offset within a value.
    pub(crate) fn field(&mut self, value: Value, offset: u32, ty: Type) -> Value {
        let whole = self.ty(value);
        if self.func.op(value) == BuildVector && whole.element_bits() == ty.bits() && whole.is_vector() {
            return self.cast(Bitcast, ty, self.func.args(value)[(offset / ty.bits()) as usize]);
        }
        let dwords: Values = (offset / 32..(offset + ty.bits()).div_ceil(32)).map(|n| self.dword(value, n)).collect();
        self.scalar_at(&dwords, offset % 32, ty)
    }

    /// The value of this type whose bits start these dwords.
    pub(super) fn assemble(&mut self, ty: Type, dwords: &[Value]) -> Value {
        if !ty.is_vector() {
            return self.scalar_at(dwords, 0, ty);
        }
        if is_legal(ty) {
            let tuple = self.tuple(dwords);
            return self.cast(Bitcast, ty, tuple);
        }
        let offsets = (0..ty.lanes()).map(|lane| lane * ty.element_bits());
        let lanes: Values =
            offsets.map(|at| self.scalar_at(&dwords[at as usize / 32..], at % 32, ty.element())).collect();
        self.emit(BuildVector, ty, Flags::NONE, &lanes)
    }

    /// An i32, or a vector of them.
    pub(super) fn tuple(&mut self, dwords: &[Value]) -> Value {
        match *dwords {
            [only] => only,
            _ => self.emit(BuildVector, Type::I32.vector(dwords.len() as u32), Flags::NONE, dwords),
        }
    }

    fn scalar_at(&mut self, dwords: &[Value], shift: u32, ty: Type) -> Value {
        if ty.is_float() && ty.bits() == 16 && self.func.op(dwords[0]) == Bitcast {
            let pair = self.func.args(dwords[0])[0];
            if self.func.op(pair) == BuildVector && self.ty(pair).element_bits() == 16 {
                return self.field(pair, shift, ty);
            }
        }
        let shifted: Values = (0..ty.dwords() as usize)
            .map(|n| match dwords.get(n + 1).filter(|_| shift > 0 && shift + ty.bits() > 32 * (n as u32 + 1)) {
                Some(&above) => build!(self, (FShr above {dwords[n]} shift)),
                None => build!(self, (LShr {dwords[n]} shift)),
            })
            .collect();
        let int = match *shifted {
            [only] => only,
            [low, high] => self.join(low, high),
            _ if is_wide(ty) => {
                let spare = self.undef(Type::I32);
                let parts: Values =
                    shifted.chunks(2).map(|pair| self.join(pair[0], *pair.get(1).unwrap_or(&spare))).collect();
                return self.wide(ty, &parts);
            }
            _ => return build!(self, ([Bitcast ty] {self.tuple(&shifted)})),
        };
        let exact = self.resize(int, Type::int(ty.bits()), Extension::None);
        self.cast(Bitcast, ty, exact)
    }
}
