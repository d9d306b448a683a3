//! Identities of integer arithmetic. Constants move to the right, and i64 operations shrink to i32 where they fit.

use super::constant;
use crate::known::{low_mask, sign_extend};
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Flags, Opcode, Opcode::*, Type, Value};

impl Rewriter<'_> {
    pub(super) fn fold_integer(&mut self, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, ty, flags, .. } = expr;
        let (a, b) = (expr.args[0], expr.args[1]);
        let simpler = match (self.func.as_const(a), self.func.as_const(b)) {
            (Some(_), Some(_)) => None,
            (Some(_), None) if !matches!(op, Sub | Shl | LShr | AShr) => Some(self.emit(op, ty, flags, &[b, a])),
            (Some(0), None) if op != Sub => Some(a),
            (_, Some(bits)) => self.fold_identity(op, ty, a, bits).or_else(|| self.fold_with_constant(expr, bits)),
            _ => self.fold_variables(op, ty, a, b),
        };
        simpler.or_else(|| match op {
            AShr if self.known(a).is_non_negative() => Some(self.emit(LShr, ty, flags, &[a, b])),
            _ if ty == Type::I64 => self.shrink(op, a, b),
            _ => None,
        })
    }

    /// Operations with a constant that give an operand or a constant.
    fn fold_identity(&mut self, op: Opcode, ty: Type, a: Value, bits: u64) -> Option<Value> {
        let (ones, known) = (low_mask(ty.bits()), self.known(a));
        let possible = known.possible_ones();
        let result = match op {
            Add | Sub | Or | Xor | Shl | LShr | AShr | UMax if bits == 0 => return Some(a),
            Mul if bits == 1 => return Some(a),
            And if possible & !bits == 0 => return Some(a),
            UMin if possible <= bits => return Some(a),
            SMax if known.is_non_negative() && sign_extend(bits, ty.bits()) <= 0 => return Some(a),
            SMin if known.is_non_negative() && sign_extend(bits, ty.bits()) >= possible as i64 => return Some(a),
            AShr if known.signed_bits() == 1 => return Some(a),
            Shl | LShr | AShr if bits >= ty.bits().into() => 0,
            Mul | UMin if bits == 0 => 0,
            UMulHigh if (u128::from(possible) * u128::from(bits)) >> ty.bits() == 0 => 0,
            And if possible & bits == 0 => 0,
            Shl if possible << bits & ones == 0 => 0,
            LShr if possible >> bits == 0 => 0,
            Or if possible & !bits == 0 => bits,
            _ => return None,
        };
        Some(self.constant(ty, result))
    }

    fn fold_with_constant(&mut self, expr: Expr<'_>, bits: u64) -> Option<Value> {
        let Expr { op, ty, flags, .. } = expr;
        let (a, width) = (expr.args[0], ty.bits());
        if let Some((inner, first)) = self.with_constant(op, a) {
            return self.merge_constants(expr, inner, first, bits);
        }
        let is_lowest = bits == 1 << (width - 1);
        let (op, flags, bits) = match op {
            Sub => (Add, if is_lowest { Flags::NONE } else { flags & Flags::NSW }, bits.wrapping_neg()),
            Mul if bits.is_power_of_two() => (Shl, if is_lowest { Flags::NONE } else { flags }, bits.ilog2().into()),
            Mul if bits == low_mask(width) => return Some(build!(self, (Sub 0 a))),
            Xor if ty == Type::I1 => return self.invert_comparison(a),
            And => return self.fold_mask(a, bits),
            Shl | LShr | AShr => return self.fold_shift_pair(op, a, bits as u32),
            _ => return None,
        };
        let constant = self.constant(ty, bits);
        Some(self.emit(op, ty, flags, &[a, constant]))
    }

    /// `(inner op first) op second`.
    fn merge_constants(&mut self, expr: Expr<'_>, inner: Value, first: u64, second: u64) -> Option<Value> {
        let Expr { op, ty, .. } = expr;
        let width = ty.bits();
        let shared = expr.flags & self.func.values[expr.args[0]].flags;
        let (bits, flags) = match op {
            Add => {
                let sum = i128::from(sign_extend(first, width)) + i128::from(sign_extend(second, width));
                let fits = sum == sign_extend(sum as u64, width).into();
                (sum as u64, if fits { shared } else { shared & Flags::NUW })
            }
            AShr => (first.saturating_add(second).min(u64::from(width) - 1), Flags::NONE),
            Shl | LShr => (first.saturating_add(second).min(width.into()), shared),
            Or => (first | second, shared),
            Mul | And | Xor | UMin | UMax | SMin | SMax => {
                (constant::integer(op, width, [first, second, 0])?, Flags::NONE)
            }
            _ => return None,
        };
        let constant = self.constant(ty, bits);
        Some(self.emit(op, ty, flags, &[inner, constant]))
    }

    /// Looks through the operations that change only bits that the mask clears.
    fn fold_mask(&mut self, a: Value, mut mask: u64) -> Option<Value> {
        let mut kept = a;
        while self.known(kept).possible_ones() & !mask != 0 {
            let inst = self.func.values[kept];
            kept = match inst.op {
                And if let Some(inner) = self.func.as_const(inst.arg(1)) => {
                    mask &= inner;
                    inst.arg(0)
                }
                Or | Xor if self.known(inst.arg(1)).possible_ones() & mask == 0 => inst.arg(0),
                Or | Xor if self.known(inst.arg(0)).possible_ones() & mask == 0 => inst.arg(1),
                SExt if inst.ty == Type::I32 && mask >> self.ty(inst.arg(0)).bits() == 0 => {
                    self.cast(ZExt, inst.ty, inst.arg(0))
                }
                _ => break,
            };
        }
        (kept != a).then(|| build!(self, (And kept mask)))
    }

    fn fold_shift_pair(&mut self, op: Opcode, a: Value, by: u32) -> Option<Value> {
        let ty = self.ty(a);
        if op == Shl {
            // Clearing low bits; or, if they are clear already, one shift.
            let (inner, first) = self.with_constant(LShr, a).or(self.with_constant(AShr, a))?;
            let is_exact = u64::from(self.known(inner).trailing_zeros()) >= first;
            return match first.cmp(&by.into()) {
                std::cmp::Ordering::Equal => Some(build!(self, (And inner {!low_mask(by)}))),
                std::cmp::Ordering::Less if is_exact => Some(build!(self, (Shl inner {u64::from(by) - first}))),
                _ => None,
            };
        }
        let (inner, first) = self.with_constant(Shl, a)?;
        match op {
            LShr if first == by.into() => Some(build!(self, (And inner {low_mask(ty.bits() - by)}))),
            AShr if first == by.into() && self.known(inner).sign_bits() > by => Some(inner),
            AShr if first == 32 && ty == Type::I64 && by <= 32 => {
                Some(build!(self, (Shl ([SExt ty] ([Trunc {Type::I32}] inner)) {32 - by})))
            }
            _ => None,
        }
    }

    fn fold_variables(&mut self, op: Opcode, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.func.values[a], self.func.values[b]);
        match op {
            Sub | Xor if a == b => Some(self.constant(ty, 0)),
            And | Or | UMin | UMax | SMin | SMax if a == b => Some(a),
            Add | Or if left.op == Undef => Some(b),
            Add | Or if right.op == Undef => Some(a),
            Add if right.op == Sub && self.func.as_const(right.arg(0)) == Some(0) => {
                Some(build!(self, (Sub a {right.arg(1)})))
            }
            Add if left.op == Sub && left.arg(1) == b => Some(left.arg(0)),
            Sub if left.op == Add && left.arg(1) == b => Some(left.arg(0)),
            Sub if left.op == Add && left.arg(0) == b => Some(left.arg(1)),
            Sub if right.op == Sub && right.arg(0) == a => Some(right.arg(1)),
            Or | Add if ty == Type::I64 => self.fold_halves(a, b).or_else(|| self.fold_halves(b, a)),
            _ => None,
        }
    }

    /// `high << 32 | low` is a pair of registers.
    fn fold_halves(&mut self, high: Value, low: Value) -> Option<Value> {
        if self.known(high).trailing_zeros() < 32 || self.known(low).leading_zeros() < 32 {
            return None;
        }
        let (low, high) = (self.cast(Trunc, Type::I32, low), self.halves(high)[1]);
        Some(self.join(low, high))
    }

    /// Does an i64 operation on i32 when its result has no high half.
    fn shrink(&mut self, op: Opcode, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.known(a).possible_ones(), self.known(b).possible_ones());
        let (bound, flags) = match op {
            Add => (left.checked_add(right)?, Flags::NUW),
            Mul => (left.checked_mul(right)?, Flags::NUW),
            Shl if right < 32 => (left.checked_mul(1 << right)?, Flags::NUW),
            LShr if right < 32 => (left, Flags::NONE),
            And => (left & right, Flags::NONE),
            Or | Xor | UMin | UMax => (left | right, Flags::NONE),
            // Twice the bound, so that the sign bit of an i32 is clear too.
            SMin | SMax => ((left | right).checked_mul(2)?, Flags::NONE),
            _ => return None,
        };
        u32::try_from(bound).ok()?;
        let args = [a, b].map(|arg| self.cast(Trunc, Type::I32, arg));
        let narrow = self.emit(op, Type::I32, flags, &args);
        Some(self.cast(ZExt, Type::I64, narrow))
    }
}
