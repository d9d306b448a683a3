//! Chains of casts. A change of width between i64 and less than i32 keeps its stop at i32, as legal form wants.

use super::is_small_scalar;
use crate::known::low_mask;
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Extension, Flags, Opcode::*, Type, Value};

impl Rewriter<'_> {
    pub(super) fn fold_trunc(&mut self, ty: Type, value: Value) -> Option<Value> {
        let inst = self.func.values[value];
        let within_stop = inst.ty.bits() <= 32 || ty.bits() >= 32;
        match inst.op {
            Undef => Some(self.undef(ty)),
            ZExt | SExt if self.ty(inst.arg(0)) == ty => Some(inst.arg(0)),
            ZExt | SExt if self.ty(inst.arg(0)).bits() > ty.bits().max(31) => Some(self.cast(Trunc, ty, inst.arg(0))),
            ZExt | SExt if ty == Type::I32 => Some(self.cast(inst.op, ty, inst.arg(0))),
            Trunc if inst.ty != Type::I32 && inst.ty != Type::I64 => Some(self.cast(Trunc, ty, inst.arg(0))),
            And if within_stop
                && self.func.as_const(inst.arg(1)).is_some_and(|mask| !mask & low_mask(ty.bits()) == 0) =>
            {
                Some(self.cast(Trunc, ty, inst.arg(0)))
            }
            _ if (inst.ty, ty) == (Type::I64, Type::I32) => self.fold_low_half(value),
            _ => None,
        }
    }

    fn fold_low_half(&mut self, value: Value) -> Option<Value> {
        let inst = self.func.values[value];
        match inst.op {
            Bitcast if self.func.op(inst.arg(0)) == BuildVector => Some(self.dword(inst.arg(0), 0)),
            LShr | AShr => {
                let by = self.func.as_const(inst.arg(1))?;
                let [low, high] = self.halves(inst.arg(0));
                Some(if by >= 32 { build!(self, ({inst.op} high {by - 32})) } else { build!(self, (FShr high low by)) })
            }
            _ if self.known(value).trailing_zeros() >= 32 => Some(self.constant(Type::I32, 0)),
            _ => None,
        }
    }

    pub(super) fn fold_extension(&mut self, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, ty, .. } = expr;
        let value = expr.args[0];
        let inst = self.func.values[value];
        if op == SExt && self.known(value).is_non_negative() {
            return Some(self.emit(ZExt, ty, Flags::NNEG, &[value]));
        }
        match inst.op {
            Undef => Some(self.constant(ty, 0)),
            ZExt | SExt if inst.op == op && inst.ty != Type::I32 => Some(self.cast(op, ty, inst.arg(0))),
            Trunc if is_small_scalar(self.ty(inst.arg(0))) => {
                let (source, known) = (inst.arg(0), self.known(inst.arg(0)));
                match op {
                    ZExt if known.unsigned_bits() <= inst.ty.bits() => Some(self.resize(source, ty, Extension::Zero)),
                    SExt if known.signed_bits() <= inst.ty.bits() => Some(self.resize(source, ty, Extension::Sign)),
                    ZExt if ty == Type::I32 && self.ty(source) == ty => {
                        Some(build!(self, (And source {low_mask(inst.ty.bits())})))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub(super) fn fold_bitcast(&mut self, ty: Type, value: Value) -> Option<Value> {
        let inst = self.func.values[value];
        match inst.op {
            _ if inst.ty == ty => Some(value),
            Undef => Some(self.undef(ty)),
            Const(bits) if is_small_scalar(ty) => Some(self.constant(ty, bits.get())),
            Bitcast => Some(self.cast(Bitcast, ty, inst.arg(0))),
            BuildVector if is_small_scalar(ty) && inst.ty.is_vector() => {
                let lanes = self.func.args(value);
                let push =
                    |bits: u64, &lane| Some(bits.unbounded_shl(inst.ty.element_bits()) | self.func.as_const(lane)?);
                match (lanes.iter().rev().try_fold(0, push), lanes) {
                    (Some(bits), _) => Some(self.constant(ty, bits)),
                    (None, &[low, high]) if ty == Type::I64 && self.ty(low) == Type::I32 => self.fold_pair(low, high),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn fold_pair(&mut self, low: Value, high: Value) -> Option<Value> {
        if self.func.as_const(high) == Some(0) {
            return Some(self.cast(ZExt, Type::I64, low));
        }
        let whole = self.operand_of(Trunc, low).filter(|&whole| self.ty(whole) == Type::I64)?;
        let (pair, index) = self.with_constant(ExtractLane, high)?;
        (index == 1 && self.operand_of(Bitcast, pair) == Some(whole)).then_some(whole)
    }
}
