//! Taking apart a vector that was just put together, and the reverse.

use crate::rewrite::{Mode, Rewriter, build};
use wavecc_ir::{Opcode::*, Type, Value};

impl Rewriter<'_> {
    pub(super) fn fold_build_vector(&mut self, ty: Type, lanes: &[Value]) -> Option<Value> {
        if lanes.iter().all(|&lane| self.func.op(lane) == Undef) {
            return Some(self.undef(ty));
        }
        let (source, first) = self.with_constant(ExtractLane, lanes[0])?;
        let in_order =
            (first..).zip(lanes).all(|(index, &lane)| self.with_constant(ExtractLane, lane) == Some((source, index)));
        let is_dword = ty.bits() == 32 && lanes.len() == 2 && first % 2 == 0 && self.mode != Mode::Simplify;
        match () {
            _ if !in_order => None,
            _ if self.ty(source) == ty => (first == 0).then_some(source),
            _ => is_dword.then(|| build!(self, ([Bitcast ty] {self.dword(source, first as u32 / 2)}))),
        }
    }

    pub(super) fn fold_extract_lane(&mut self, ty: Type, vector: Value, index: Value) -> Option<Value> {
        let (inst, index) = (&self.func.values[vector], self.func.as_const(index)?);
        if matches!(inst.op, Undef) || index >= inst.ty.lanes().into() {
            return Some(self.undef(ty));
        }
        let offset = || index as u32 * ty.bits();
        match inst.op {
            BuildVector => Some(self.func.args(vector)[index as usize]),
            Bitcast => match self.func.op(inst.arg(0)) {
                Const(bits) if ty.bits() <= 64 => Some(self.constant(ty, bits.get().unbounded_shr(offset()))),
                BuildVector if self.mode != Mode::Simplify => Some(self.field(inst.arg(0), offset(), ty)),
                _ if ty == Type::I32 && self.ty(inst.arg(0)) == Type::I64 => match index {
                    0 => Some(self.cast(Trunc, ty, inst.arg(0))),
                    _ => self.fold_high_half(inst.arg(0)),
                },
                _ => None,
            },
            _ => None,
        }
    }

    fn fold_high_half(&mut self, value: Value) -> Option<Value> {
        let inst = self.func.values[value];
        if self.known(value).leading_zeros() >= 32 {
            return Some(self.constant(Type::I32, 0));
        }
        let low = |this: &mut Self, value| this.cast(Trunc, Type::I32, value);
        match inst.op {
            SExt if self.ty(inst.arg(0)).bits() <= 32 => Some(build!(self, (AShr {low(self, value)} 31))),
            AShr if self.func.as_const(inst.arg(1))? >= 31 => {
                Some(build!(self, (AShr {self.halves(inst.arg(0))[1]} 31)))
            }
            Shl => {
                let by = self.func.as_const(inst.arg(1))?.checked_sub(32)?;
                Some(build!(self, (Shl {low(self, inst.arg(0))} by)))
            }
            _ => None,
        }
    }
}
