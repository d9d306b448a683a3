//! Float identities that hold exactly, or that the instruction's flags allow.

use super::{float_bits, float_value};
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Flags, FloatCC, Opcode::*, Type, Value};

impl Rewriter<'_> {
    pub(crate) fn as_float(&self, value: Value) -> Option<f64> {
        float_value(self.ty(value), self.func.as_const(value)?)
    }

    pub(super) fn fold_float(&mut self, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, ty, flags, args } = expr;
        let a = args[0];
        let inner = self.func.values[a];
        match (op, inner.op) {
            (FNeg, FNeg) => return Some(inner.arg(0)),
            (FAbs, FNeg | FAbs | CopySign) => {
                let mut source = a;
                while matches!(self.func.op(source), FNeg | FAbs | CopySign) {
                    source = self.func.args(source)[0];
                }
                return Some(self.cast(FAbs, ty, source));
            }
            (FpTrunc, FpExt) if self.ty(inner.arg(0)) == ty => return Some(inner.arg(0)),
            (SiToFp, _) if self.known(a).is_non_negative() => return Some(self.cast(UiToFp, ty, a)),
            (FCmp(FloatCC::False), _) => return Some(self.constant(Type::I1, 0)),
            (FCmp(FloatCC::True), _) => return Some(self.constant(Type::I1, 1)),
            (FNeg | FAbs | FpTrunc | SiToFp | FCmp(_), _) => return None,
            _ => {}
        }
        let b = args[1];
        // Adding -0.0 changes nothing; adding 0.0 changes only -0.0.
        let is_neutral = |addend: f64| addend == 0.0 && (addend.is_sign_negative() || flags.contains(Flags::NSZ));
        if matches!(op, Fma | FMulAdd) && self.as_float(args[2]).is_some_and(is_neutral) {
            return Some(self.emit(FMul, ty, flags, &[a, b]));
        }
        match (op, self.as_float(a), self.as_float(b)) {
            (FAdd | FMul, Some(_), None) if self.func.as_const(b).is_none() => Some(self.emit(op, ty, flags, &[b, a])),
            (FAdd, _, Some(addend)) if is_neutral(addend) => Some(a),
            (FSub, _, Some(subtrahend)) if is_neutral(-subtrahend) => Some(a),
            (FSub, Some(minuend), _) if is_neutral(minuend) => Some(self.cast(FNeg, ty, b)),
            (FMul | FDiv, _, Some(1.0)) => Some(a),
            (FMul | FDiv, _, Some(-1.0)) => Some(self.cast(FNeg, ty, a)),
            (FMul, _, Some(0.0)) if flags.contains(Flags::NNAN | Flags::NSZ) => Some(b),
            (Fma | FMulAdd, Some(1.0), _) => Some(self.emit(FAdd, ty, flags, &[b, args[2]])),
            (Fma | FMulAdd, _, Some(1.0)) => Some(self.emit(FAdd, ty, flags, &[a, args[2]])),
            (CopySign, _, Some(sign)) if sign.is_sign_negative() => Some(build!(self, (FNeg (FAbs a)))),
            (CopySign, _, Some(_)) => Some(build!(self, (FAbs a))),
            (FDiv, _, Some(divisor)) => {
                let bits = float_bits(ty, divisor.recip());
                let reciprocal = float_value(ty, bits).filter(|value| value.is_normal())?;
                let is_exact = divisor.to_bits() << 12 == 0 && reciprocal == divisor.recip();
                (is_exact || ty.bits() > 16 && (flags.contains(Flags::ARCP) || flags.contains(Flags::ULP_2_5))).then(
                    || {
                        let reciprocal = self.constant(ty, bits);
                        self.emit(FMul, ty, flags, &[a, reciprocal])
                    },
                )
            }
            _ => None,
        }
    }
}
