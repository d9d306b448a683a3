//! Vector operations become one operation per lane or packed pair, and a lane chosen at run time a chain of selects.

use super::bits::Values;
use super::{FAT_POINTER, RESOURCE, is_legal, raw_type};
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Extension, Flags, IntCC::Eq, Intrinsic, Opcode::*, Type, Value, ValueList};

/// The legal type with the size of an illegal one, if one access can move that much.
fn stand_in(ty: Type) -> Option<Type> {
    (!is_legal(ty) && matches!(ty.bits(), 8 | 16 | 32 | 64 | 96 | 128)).then(|| raw_type(ty.bits() / 8))
}

impl Rewriter<'_> {
    pub(super) fn legalize_vector(&mut self, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, ty, flags, args } = expr;
        if self.capabilities.packed_32
            && ty.element() == Type::F32
            && ty.lanes().is_multiple_of(2)
            && matches!(op, FAdd | FSub | FMul | Fma | FMulAdd)
        {
            return (ty.lanes() > 2).then(|| self.split_into_pairs(expr));
        }
        if !self.capabilities.packed_16 || ty.element_bits() != 16 || ty.lanes() == 1 {
            return Some(self.scalarize(expr));
        }
        let is_half = ty.element() == Type::F16;
        let unit = match op {
            FAdd | FSub | FMul | Fma | FMulAdd | FNeg | FAbs | FMin | FMax if is_half => ty.vector(2),
            Add | Sub | Mul | Shl | LShr | AShr | UMin | UMax | SMin | SMax => ty.vector(2),
            And | Or | Xor | Freeze => Type::I32,
            Select if self.ty(args[0]) == Type::I1 => Type::I32,
            _ => return Some(self.scalarize(expr)),
        };
        if unit == ty {
            return None;
        }
        let mut dwords = Values::new();
        for index in 0..ty.dwords() {
            let pick = |&arg: &Value| {
                if self.ty(arg) == ty { build!(self, ([Bitcast unit] {self.dword(arg, index)})) } else { arg }
            };
            let args: ValueList = args.iter().map(pick).collect();
            let pair = self.emit(op, unit, if is_half { flags } else { Flags::NONE }, &args);
            dwords.push(self.as_int(pair));
        }
        Some(self.assemble(ty, &dwords))
    }

    fn split_into_pairs(&mut self, expr: Expr<'_>) -> Value {
        let (mut lanes, pair) = (Values::new(), expr.ty.vector(2));
        for index in (0..expr.ty.lanes()).step_by(2) {
            let pick =
                |&arg: &Value| build!(self, ([BuildVector pair] (ExtractLane arg index) (ExtractLane arg {index + 1})));
            let args: ValueList = expr.args.iter().map(pick).collect();
            let both = self.emit(expr.op, pair, expr.flags, &args);
            lanes.extend([0, 1].map(|index| self.lane(both, index)));
        }
        self.emit(BuildVector, expr.ty, Flags::NONE, &lanes)
    }

    fn scalarize(&mut self, expr: Expr<'_>) -> Value {
        let mut lanes = Values::new();
        for index in 0..expr.ty.lanes() {
            // The walk ends with this instruction.
            if self.limit.is_passed(self.func) {
                return self.undef(expr.ty);
            }
            let pick = |&arg: &Value| if self.ty(arg).is_vector() { self.lane(arg, index) } else { arg };
            let args: ValueList = expr.args.iter().map(pick).collect();
            lanes.push(self.emit(expr.op, expr.ty.element(), expr.flags, &args));
        }
        self.emit(BuildVector, expr.ty, Flags::NONE, &lanes)
    }

    pub(super) fn legalize_extract(&mut self, vector: Value, index: Value) -> Option<Value> {
        if self.func.as_const(index).is_some() {
            return None;
        }
        let index = self.resize(index, Type::I32, Extension::Zero);
        // Each bit of the index halves the candidates, and takes one comparison.
        let mut lanes: Values = (0..self.ty(vector).lanes()).map(|lane| self.lane(vector, lane)).collect();
        let mut bit = 1u32;
        while lanes.len() > 1 {
            let is_even = build!(self, (Eq (And index bit) 0));
            lanes =
                lanes.chunks(2).map(|pair| build!(self, (Select is_even {pair[0]} {pair[pair.len() - 1]}))).collect();
            bit *= 2;
        }
        Some(lanes[0])
    }

    pub(super) fn insert_lane(&mut self, vector: Value, element: Value, index: Value) -> Value {
        let ty = self.ty(vector);
        let mut lanes = match self.func.op(vector) {
            BuildVector => Values::from_slice(self.func.args(vector)),
            _ => (0..ty.lanes()).map(|lane| self.lane(vector, lane)).collect(),
        };
        if let Some(index) = self.func.as_const(index) {
            lanes.get_mut(index as usize).into_iter().for_each(|lane| *lane = element);
        } else {
            let index = self.resize(index, Type::I32, Extension::Zero);
            for (number, lane) in (0u32..).zip(&mut lanes) {
                *lane = build!(self, (Select (Eq index number) element {*lane}));
            }
        }
        self.emit(BuildVector, ty, Flags::NONE, &lanes)
    }

    /// Moves between lanes and arithmetic fences work on one dword at a time.
    pub(super) fn legalize_intrinsic(&mut self, intrinsic: Intrinsic, expr: Expr<'_>) -> Option<Value> {
        let data: &[usize] = match intrinsic {
            Intrinsic::ReadFirstLane | Intrinsic::ReadLane | Intrinsic::ArithmeticFence => &[0],
            Intrinsic::WriteLane => &[0, 2],
            // The hint has had its chance, and nothing reads what replaces it.
            Intrinsic::Unroll => return Some(expr.args[0]),
            Intrinsic::MakeBufferResource if expr.ty == FAT_POINTER => {
                let resource = self.emit(expr.op, RESOURCE, expr.flags, expr.args);
                return Some(self.cast(AddrSpaceCast, FAT_POINTER, resource));
            }
            Intrinsic::LoadToLds if self.ty(expr.args[0]) == FAT_POINTER => return Some(self.buffer_load_to_lds(expr)),
            // These only move bytes, so any type of the same size serves.
            Intrinsic::RawBufferLoad
            | Intrinsic::StructBufferLoad
            | Intrinsic::RawAtomicBufferLoad
            | Intrinsic::StructAtomicBufferLoad
            | Intrinsic::ScalarBufferLoad
                if let Some(raw) = stand_in(expr.ty) =>
            {
                let loaded = self.emit(expr.op, raw, Flags::NONE, expr.args);
                return Some(self.cast(Bitcast, expr.ty, loaded));
            }
            Intrinsic::RawBufferStore | Intrinsic::StructBufferStore
                if let Some(raw) = stand_in(self.ty(expr.args[0])) =>
            {
                let mut args = ValueList::from_slice(expr.args);
                args[0] = self.cast(Bitcast, raw, args[0]);
                return Some(self.emit(expr.op, expr.ty, Flags::NONE, &args));
            }
            _ if !is_legal(expr.ty) => return Some(self.unsupported(expr, expr.ty)),
            _ if let Some(&odd) = expr.args.iter().find(|&&arg| !is_legal(self.ty(arg))) => {
                return Some(self.unsupported(expr, self.ty(odd)));
            }
            _ => return None,
        };
        if matches!(expr.ty, Type::I32 | Type::F32) {
            return None;
        }
        // LLVM's fence takes only floats.
        let unit = if intrinsic == Intrinsic::ArithmeticFence { Type::F32 } else { Type::I32 };
        let mut dwords = Values::new();
        for index in 0..expr.ty.dwords() {
            let mut args = ValueList::from_slice(expr.args);
            data.iter().for_each(|&arg| args[arg] = build!(self, ([Bitcast unit] {self.dword(args[arg], index)})));
            let result = self.emit(expr.op, unit, expr.flags, &args);
            dwords.push(self.as_int(result));
        }
        Some(self.assemble(expr.ty, &dwords))
    }
}
