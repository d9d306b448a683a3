//! Integers narrower than their register: arithmetic is done at full width, extending only where high bits matter.

use super::{container, is_legal};
use crate::known::low_mask;
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Extension, Flags, IntCC::*, Intrinsic::SBfe, Opcode, Opcode::*, Type, Value, ValueList};

impl Rewriter<'_> {
    pub(super) fn legalize_resize(&mut self, op: Opcode, to: Type, value: Value) -> Option<Value> {
        let from = self.ty(value);
        let (source, target) = (container(from), container(to));
        let extension = if op == SExt { Extension::Sign } else { Extension::Zero };
        let held = match op {
            Trunc if to == Type::I1 => return Some(build!(self, (Ne (And {self.dword(value, 0)} 1) 0))),
            Trunc if from == target || (from, to) == (Type::I64, Type::I32) => return None,
            Trunc => self.resize(value, source, Extension::None),
            _ if is_legal(from) && to == source || (from, to) == (Type::I32, Type::I64) => return None,
            _ if to != source => self.resize(value, source, extension),
            _ => {
                let (held, spare) = (self.resize(value, source, Extension::None), source.bits() - from.bits());
                match op {
                    ZExt => build!(self, (And held {low_mask(from.bits())})),
                    _ if source == Type::I32 => build!(self, (SBfe held 0 {from.bits()})),
                    _ => build!(self, (AShr (Shl held spare) spare)),
                }
            }
        };
        let held = self.resize(held, target, extension);
        Some(self.resize(held, to, extension))
    }

    pub(super) fn promote_integer(&mut self, expr: Expr<'_>, from: Type) -> Option<Value> {
        let Expr { op, args, .. } = expr;
        match (op, from) {
            (And | Or | Xor | Select | Freeze, Type::I1) => return None,
            (Add | Sub | ICmp(Ne), Type::I1) => return Some(build!(self, (Xor {args[0]} {args[1]}))),
            (ICmp(Eq), Type::I1) => return Some(build!(self, (Xor (Xor {args[0]} {args[1]}) 1))),
            (FShl | FShr, _) => return Some(self.expand_generic(expr, from)),
            (Select, Type::I8 | Type::I16) if args[1..].iter().all(|&arg| self.func.op(arg) != Trunc) => return None,
            _ => {}
        }
        let is_multiply_high = matches!(op, UMulHigh | SMulHigh);
        let full =
            if is_multiply_high { Type::int((2 * from.bits()).max(32).next_power_of_two()) } else { container(from) };
        let extension = self.extension_for(expr);
        let held: ValueList = (0..args.len())
            .map(|index| match (op, index) {
                (Select, 0) => args[0],
                (Shl | LShr | AShr, 1) => self.resize(args[1], full, Extension::Zero),
                _ => self.resize(args[index], full, extension),
            })
            .collect();
        let (a, b, width) = (held[0], held[held.len() - 1], from.bits());
        let (spare, largest) = (full.bits() - width, low_mask(width - 1));
        let result = match op {
            ICmp(condition) => return Some(build!(self, (condition a b))),
            UMulHigh | SMulHigh => build!(self, (LShr (Mul a b) width)),
            UAddSat => build!(self, (UMin (Add a b) {low_mask(width)})),
            SAddSat | SSubSat => {
                build!(self, (SMax (SMin ({if op == SAddSat { Add } else { Sub }} a b) largest) {!largest}))
            }
            Ctlz => build!(self, (Sub {self.emit(Ctlz, full, expr.flags, &[a])} spare)),
            Cttz => {
                let stopped = build!(self, (Or a {1u64 << width}));
                self.emit(Cttz, full, Flags::ZERO_IS_POISON, &[stopped])
            }
            BitReverse | ByteSwap => build!(self, (LShr (op a) spare)),
            _ => self.emit(op, full, Flags::NONE, &held),
        };
        Some(self.resize(result, from, Extension::None))
    }

    fn extension_for(&self, expr: Expr<'_>) -> Extension {
        match expr.op {
            Add | Sub | Mul | And | Or | Xor | Shl | Select | Freeze | Cttz | BitReverse | ByteSwap => Extension::None,
            SDiv | SRem | SMulHigh | AShr | SMin | SMax | Abs | SAddSat | SSubSat => Extension::Sign,
            ICmp(condition) if condition.is_signed() => Extension::Sign,
            _ => Extension::Zero,
        }
    }
}
