//! Integer comparisons and selects.

use super::constant::compare;
use crate::known::low_mask;
use crate::rewrite::{Rewriter, build};
use wavecc_ir::{IntCC, IntCC::*, Opcode::*, Type, Value};

pub(crate) fn unsigned(condition: IntCC) -> IntCC {
    match condition {
        Slt => Ult,
        Sle => Ule,
        Sgt => Ugt,
        Sge => Uge,
        _ => condition,
    }
}

impl Rewriter<'_> {
    pub(super) fn fold_compare(&mut self, condition: IntCC, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if a == b {
            return Some(self.constant(Type::I1, compare(condition, 1, 0, 0).into()));
        }
        if self.func.as_const(a).is_some() {
            return Some(build!(self, ({condition.swapped()} b a)));
        }
        if let Some(bits) = self.func.as_const(b)
            && let Some(simpler) = self.compare_with_constant(condition, a, bits)
        {
            return Some(simpler);
        }
        if ty != Type::I64 {
            return None;
        }
        let both = self.known(a).either(self.known(b));
        let condition = match condition {
            _ if both.signed_bits() <= 32 => condition,
            _ if both.unsigned_bits() > 32 => return self.compare_high_halves(condition, a, b),
            _ => unsigned(condition),
        };
        Some(build!(self, (condition ([Trunc {Type::I32}] a) ([Trunc {Type::I32}] b))))
    }

    /// A bound that lies on a multiple of 2^32, such as zero, says nothing about the low half.
    fn compare_high_halves(&mut self, condition: IntCC, a: Value, b: Value) -> Option<Value> {
        let bound = self.func.as_const(b)?;
        let edge = match condition {
            Ult | Uge | Slt | Sge => 0,
            Ule | Ugt | Sle | Sgt => u32::MAX,
            Eq | Ne => return None,
        };
        (bound as u32 == edge).then(|| build!(self, (condition {self.halves(a)[1]} {bound >> 32})))
    }

    fn compare_with_constant(&mut self, condition: IntCC, a: Value, bits: u64) -> Option<Value> {
        let inst = self.func.values[a];
        let (known, width) = (self.known(a), inst.ty.bits());
        let holds = |value| compare(condition, width, value, bits);
        let (lowest, highest) = match condition.is_signed() && !known.is_non_negative() {
            true => (!low_mask(known.signed_bits() - 1), low_mask(known.signed_bits() - 1)),
            false => (0, known.possible_ones()),
        };
        let is_equality = matches!(condition, Eq | Ne);
        if if is_equality { bits & !known.possible_ones() != 0 } else { holds(lowest) == holds(highest) } {
            return Some(self.constant(Type::I1, holds(lowest).into()));
        }
        // A choice between two constants, tested: the choice's own condition.
        let (if_true, if_false) = match inst.op {
            ZExt if self.ty(inst.arg(0)) == Type::I1 => (1, 0),
            SExt if self.ty(inst.arg(0)) == Type::I1 => (low_mask(width), 0),
            Select => (self.func.as_const(inst.arg(1))?, self.func.as_const(inst.arg(2))?),
            Sub | Xor if is_equality && bits == 0 => {
                return Some(build!(self, (condition {inst.arg(0)} {inst.arg(1)})));
            }
            _ => return None,
        };
        let [if_true, if_false] = [if_true, if_false].map(|value| self.constant(Type::I1, holds(value).into()));
        Some(build!(self, (Select {inst.arg(0)} if_true if_false)))
    }

    pub(super) fn invert_comparison(&mut self, value: Value) -> Option<Value> {
        let inst = self.func.values[value];
        let inverse = match inst.op {
            ICmp(condition) => ICmp(condition.inverse()),
            FCmp(condition) => FCmp(condition.inverse()),
            _ => return None,
        };
        Some(self.emit(inverse, inst.ty, inst.flags, &[inst.arg(0), inst.arg(1)]))
    }

    pub(super) fn fold_select(&mut self, ty: Type, condition: Value, a: Value, b: Value) -> Option<Value> {
        let test = self.func.values[condition];
        match (test.op, self.func.op(a), self.func.op(b)) {
            (Const(bits), ..) => return Some(if bits.get() != 0 { a } else { b }),
            (_, Undef, _) => return Some(b),
            (Undef, ..) | (.., Undef) => return Some(a),
            _ if a == b => return Some(a),
            (_, Select, _) if self.func.args(a)[0] == condition => {
                return Some(build!(self, (Select condition {self.func.args(a)[1]} b)));
            }
            (.., Select) if self.func.args(b)[0] == condition => {
                return Some(build!(self, (Select condition a {self.func.args(b)[2]})));
            }
            _ => {}
        }
        if let Some(inverse) = self.negated(condition) {
            return Some(build!(self, (Select inverse b a)));
        }
        match (ty, test.op) {
            (Type::I1, _) => match (self.func.as_const(a), self.func.as_const(b)) {
                (_, Some(0)) => Some(build!(self, (And condition a))),
                (Some(1), _) => Some(build!(self, (Or condition b))),
                (Some(_), _) => Some(build!(self, (And (Xor condition 1) b))),
                (_, Some(_)) => Some(build!(self, (Or (Xor condition 1) a))),
                _ => None,
            },
            (Type::I32, ICmp(order)) => {
                let order = match [test.arg(0), test.arg(1)] {
                    compared if compared == [a, b] => order,
                    compared if compared == [b, a] => order.swapped(),
                    _ => return None,
                };
                Some(match order {
                    Eq => b,
                    Ne => a,
                    Ult | Ule => build!(self, (UMin a b)),
                    Ugt | Uge => build!(self, (UMax a b)),
                    Slt | Sle => build!(self, (SMin a b)),
                    Sgt | Sge => build!(self, (SMax a b)),
                })
            }
            _ => None,
        }
    }
}
