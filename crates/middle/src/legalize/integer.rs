//! Operations on i32 and i64 that have no instruction, and expansions that serve every width.

use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Extension, IntCC::*, Opcode::*, Type, Value};

impl Rewriter<'_> {
    #[inline]
    pub(super) fn legalize_integer(&mut self, expr: Expr<'_>, ty: Type) -> Option<Value> {
        let is_dword = ty == Type::I32;
        match expr.op {
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | ICmp(_) | Select | Freeze | LaneCopy => None,
            Ctlz | Cttz | Ctpop => None,
            UDiv | SDiv | URem | SRem => Some(self.expand_division(expr)),
            UAddSat | USubSat if is_dword && self.capabilities.unsigned_saturation => None,
            SAddSat | SSubSat if is_dword && self.capabilities.signed_saturation => None,
            FShl if is_dword => Some(self.funnel_left(expr.args[0], expr.args[1], expr.args[2])),
            UAddSat | USubSat | SAddSat | SSubSat => Some(self.expand_generic(expr, ty)),
            _ if is_dword => None,
            _ => Some(self.expand_on_halves(expr).unwrap_or_else(|| self.expand_generic(expr, ty))),
        }
    }

    fn funnel_left(&mut self, high: Value, low: Value, amount: Value) -> Value {
        match self.func.as_const(amount).map(|by| by % 32) {
            Some(0) => high,
            Some(by) => build!(self, (FShr high low {32 - by})),
            None if high == low => build!(self, (FShr high low (Sub 0 amount))),
            None => build!(self, (FShr (LShr high 1) (FShr high low 1) (Xor amount {-1}))),
        }
    }

    fn expand_on_halves(&mut self, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, args, .. } = expr;
        let (low, high) = match op {
            BitReverse | ByteSwap => {
                let [low, high] = self.halves(args[0]);
                (build!(self, (op high)), build!(self, (op low)))
            }
            FShl | FShr => {
                let by = self.func.as_const(args[2])? % 64;
                let right = if op == FShl { 64 - by } else { by };
                let dwords = [self.halves(args[1]), self.halves(args[0])].concat();
                let mut shifted = |index: usize| match right % 32 {
                    0 => dwords[index],
                    within => build!(self, (FShr {dwords[index + 1]} {dwords[index]} within)),
                };
                (shifted(right as usize / 32), shifted(right as usize / 32 + 1))
            }
            UMulHigh => return Some(self.multiply_high(args[0], args[1])),
            _ => return None,
        };
        Some(self.join(low, high))
    }

    /// Four products of dwords; each sum fits in 64 bits and is one multiply-add.
    fn multiply_high(&mut self, a: Value, b: Value) -> Value {
        let [[a0, a1], [b0, b1]] = [a, b].map(|x| self.halves(x).map(|half| self.cast(ZExt, Type::I64, half)));
        let upper = |this: &mut Self, value| build!(this, ([ZExt {Type::I64}] {this.halves(value)[1]}));
        let lowest = build!(self, ([ZExt {Type::I64}] (UMulHigh ([Trunc {Type::I32}] a) ([Trunc {Type::I32}] b))));
        let first = build!(self, (Add (Mul a1 b0) lowest));
        let second = build!(self, (Add (Mul a0 b1) (And first {u32::MAX})));
        build!(self, (Add (Add (Mul a1 b1) {upper(self, first)}) {upper(self, second)}))
    }

    /// Expands an operation into simpler ones of the same width.
    pub(super) fn expand_generic(&mut self, expr: Expr<'_>, ty: Type) -> Value {
        let Expr { op, args, .. } = expr;
        let (a, b, width) = (args[0], args[usize::from(args.len() > 1)], ty.bits());
        match op {
            UMin => build!(self, (Select (Ult a b) a b)),
            UMax => build!(self, (Select (Ugt a b) a b)),
            SMin => build!(self, (Select (Slt a b) a b)),
            SMax => build!(self, (Select (Sgt a b) a b)),
            Abs => {
                let sign = self.sign_mask(a);
                self.negate_by_mask(a, sign)
            }
            UAddSat => build!(self, (Add (UMin a (Xor b {self.ones(ty)})) b)),
            USubSat => build!(self, (Sub (UMax a b) b)),
            SAddSat | SSubSat => {
                let (wrapped, falls) = match op {
                    SAddSat => (build!(self, (Add a b)), build!(self, (Slt b 0))),
                    _ => (build!(self, (Sub a b)), build!(self, (Sgt b 0))),
                };
                let limit = build!(self, (Xor {self.sign_mask(wrapped)} (Shl {self.constant(ty, 1)} {width - 1})));
                build!(self, (Select (Xor (Slt wrapped a) falls) limit wrapped))
            }
            FShl | FShr if width == 1 => args[usize::from(op == FShr)],
            FShl | FShr => {
                let by = self.remainder_of_width(args[2]);
                // Two steps, since one could be by the whole width.
                match (op, build!(self, (Sub {width - 1} by))) {
                    (FShl, rest) => build!(self, (Or (Shl a by) (LShr (LShr b 1) rest))),
                    (_, rest) => build!(self, (Or (Shl (Shl a 1) rest) (LShr b by))),
                }
            }
            UMulHigh if 2 * width <= Type::MAX_INT_BITS => {
                let double = Type::int(2 * width);
                build!(self, ([Trunc ty] (LShr (Mul ([ZExt double] a) ([ZExt double] b)) width)))
            }
            SMulHigh => {
                build!(self, (Sub (Sub (UMulHigh a b) (And {self.sign_mask(a)} b)) (And {self.sign_mask(b)} a)))
            }
            _ => self.unsupported(expr, ty),
        }
    }

    fn remainder_of_width(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if ty.bits().is_power_of_two() {
            return build!(self, (And value {ty.bits() - 1}));
        }
        // Horner's rule over the dwords, so that no wide division is needed.
        let whole = self.resize(value, Type::int(32 * ty.dwords()), Extension::Zero);
        let mut rest = self.constant(Type::I32, 0);
        for index in (0..ty.dwords()).rev() {
            let dword = self.dword(whole, index);
            rest = build!(self, ([Trunc {Type::I32}] (URem {self.join(dword, rest)} {ty.bits()})));
        }
        self.resize(rest, ty, Extension::Zero)
    }
}
