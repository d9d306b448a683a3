//! Conversions to and from floats that no single instruction does. Each rounds only once.

use crate::known::low_mask;
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{
    Extension, FloatCC,
    FloatCC::{Oge, Ogt, Olt, One, Uno},
    IntCC::*,
    Opcode,
    Opcode::*,
    Type, Value,
};

const F32: Type = Type::F32;
const F64: Type = Type::F64;
const I32: Type = Type::I32;
const I64: Type = Type::I64;
const TWO_32: f64 = 4_294_967_296.0;

impl Rewriter<'_> {
    pub(super) fn legalize_conversion(&mut self, expr: Expr<'_>) -> Option<Value> {
        let (Expr { op, ty: to, .. }, x) = (expr, expr.args[0]);
        let from = self.ty(x);
        match (op, from, to) {
            (FpExt, Type::F16, F32) | (FpExt, F32, F64) | (FpTrunc, F32, Type::F16) | (FpTrunc, F64, F32) => None,
            (FpExt, Type::BF16, F32) => Some(build!(self, ([Bitcast F32] (Shl {self.dword(x, 0)} 16)))),
            (FpExt, ..) => Some(build!(self, ([FpExt to] ([FpExt F32] x)))),
            (FpTrunc, F64, _) => Some(build!(self, ([FpTrunc to] {self.round_to_odd(x)}))),
            (FpTrunc, ..) => Some(self.round_to_bfloat(x)),
            (UiToFp | SiToFp, ..) => self.int_to_float(op, to, x),
            (_, Type::F16 | Type::BF16, _) => Some(build!(self, ([op to] ([FpExt F32] x)))),
            (_, _, I32) => None,
            (FpToUi | FpToSi, ..) => Some(self.float_to_int(op == FpToSi, to, x)),
            _ => Some(self.saturate(op == FpToSiSat, to, x)),
        }
    }

    /// An f32 whose last bit records that the f64 was inexact, so that it can be rounded again.
    fn round_to_odd(&mut self, x: Value) -> Value {
        let nearest = self.cast(FpTrunc, F32, x);
        let (bits, back) = (self.as_int(nearest), self.cast(FpExt, F64, nearest));
        let toward_zero = build!(self, (Add bits ([SExt I32] (Ogt (FAbs back) (FAbs x)))));
        build!(self, ([Bitcast F32] (Or toward_zero ([ZExt I32] (One back x)))))
    }

    fn round_to_bfloat(&mut self, x: Value) -> Value {
        let bits = self.as_int(x);
        let rounded = build!(self, (Add (Add bits (And (LShr bits 16) 1)) 0x7fff));
        let chosen = build!(self, (Select (Uno x x) (Or bits 0x40_0000) rounded));
        build!(self, ([Bitcast {Type::BF16}] ([Trunc {Type::I16}] (LShr chosen 16))))
    }

    fn int_to_float(&mut self, op: Opcode, to: Type, x: Value) -> Option<Value> {
        let (from, signed) = (self.ty(x), op == SiToFp);
        let bits = match from.bits() {
            65.. => from.bits(),
            _ if signed => self.known(x).signed_bits(),
            _ => self.known(x).unsigned_bits(),
        };
        let extension = if signed { Extension::Sign } else { Extension::Zero };
        Some(match (from, to) {
            (I32, F32 | F64) => return None,
            (Type::I1, _) => {
                let one = self.constant(to, crate::fold::float_bits(to, if signed { -1.0 } else { 1.0 }));
                build!(self, (Select x one 0.0))
            }
            // What an f32 must round is beyond the range of an f16.
            (_, Type::F16) => build!(self, ([FpTrunc to] ([op F32] x))),
            (_, Type::BF16) if bits <= 53 => build!(self, ([FpTrunc to] ([op {if bits <= 24 { F32 } else { F64 }}] x))),
            _ if bits <= 32 => build!(self, ([op to] {self.resize(x, I32, extension)})),
            _ if from.bits() < 64 => build!(self, ([op to] {self.resize(x, I64, extension)})),
            (I64, F64) => {
                let [low, high] = self.halves(x);
                build!(self, (Fma ([op F64] high) TWO_32 ([UiToFp F64] low)))
            }
            _ if signed => {
                let magnitude = build!(self, ([UiToFp to] (Abs x)));
                build!(self, (Select (Slt x 0) (FNeg magnitude) magnitude))
            }
            _ => self.normalize_to_float(to, x),
        })
    }

    /// Converts the leading bits of an unsigned integer, with a sticky bit for the others, and scales the result.
    fn normalize_to_float(&mut self, to: Type, x: Value) -> Value {
        let ty = self.ty(x);
        let (kept, exact) = match to {
            F64 => (I64, F64),
            F32 => (I32, F32),
            _ => (Type::int(24), F32),
        };
        let dropped = ty.bits() - kept.bits();
        let zeros = match (ty, kept) {
            (I64, I32) => build!(self, (Ctlz {self.halves(x)[1]})),
            _ => build!(self, (UMin ([Trunc I32] (Ctlz x)) dropped)),
        };
        let normal = build!(self, (Shl x ([ZExt ty] zeros)));
        let rest = self.resize(normal, Type::int(dropped), Extension::None);
        let sticky = if dropped == 32 && kept == I32 {
            build!(self, (UMin rest 1))
        } else {
            build!(self, ([ZExt kept] (Ne rest 0)))
        };
        let top = build!(self, (Or ([Trunc kept] (LShr normal dropped)) sticky));
        let scaled = build!(self, (Ldexp ([UiToFp exact] top) (Sub dropped zeros)));
        if to == exact { scaled } else { self.cast(FpTrunc, to, scaled) }
    }

    fn float_to_int(&mut self, signed: bool, to: Type, x: Value) -> Value {
        let from = self.ty(x);
        let op = if signed { FpToSi } else { FpToUi };
        match to.bits() {
            ..32 => build!(self, ([Trunc to] ([op I32] x))),
            32..64 => build!(self, ([Trunc to] ([op I64] x))),
            _ if signed => {
                let bits = self.dword(x, from.dwords() - 1);
                let sign = build!(self, ([SExt to] {self.sign_mask(bits)}));
                let magnitude = build!(self, ([FpToUi to] (FAbs x)));
                self.negate_by_mask(magnitude, sign)
            }
            _ => {
                // Peels off a dword at a time from the top; every step is exact.
                let (mut rest, mut dwords) = (x, super::bits::Values::new());
                for index in (0..to.dwords() as i32).rev() {
                    let weight = 2f64.powi(32 * index);
                    if weight > if from == F32 { f32::MAX.into() } else { f64::MAX } {
                        dwords.push(self.constant(I32, 0));
                        continue;
                    }
                    let dword = build!(self, ([FpToUiSat I32] (FMul rest {weight.recip()})));
                    rest = build!(self, (Fma ([UiToFp from] dword) {-weight} rest));
                    dwords.push(dword);
                }
                dwords.reverse();
                self.assemble(to, &dwords)
            }
        }
    }

    fn saturate(&mut self, signed: bool, to: Type, x: Value) -> Value {
        let magnitude_bits = to.bits() - u32::from(signed);
        let largest = low_mask(magnitude_bits);
        match (to.bits(), signed) {
            (..32, true) => return build!(self, ([Trunc to] (SMax (SMin ([FpToSiSat I32] x) largest) {!largest}))),
            (..32, false) => return build!(self, ([Trunc to] (UMin ([FpToUiSat I32] x) largest))),
            _ => {}
        }
        let limit = 2f64.powi(magnitude_bits as i32);
        let ones = self.ones(to);
        let highest = build!(self, (LShr ones {u32::from(signed)}));
        let capped = build!(self, (Select (Oge x limit) highest {self.float_to_int(signed, to, x)}));
        if !signed {
            return build!(self, (Select ({FloatCC::Ult} x 0.0) 0 capped));
        }
        let is_low = if limit > f32::MAX.into() { FloatCC::Ole } else { Olt };
        build!(self, (Select (Uno x x) 0 (Select (is_low x {-limit}) (Xor highest ones) capped)))
    }
}
