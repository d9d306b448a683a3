//! Float arithmetic that the target lacks: 16-bit types, roundings, and the divisions that may be inexact.

use crate::known::low_mask;
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::FloatCC::{Oge, Ogt, Olt, Uno};
use wavecc_ir::Intrinsic::{DivFixup, FrexpExp, FrexpMant, Rcp};
use wavecc_ir::{Extension, Flags, IntCC::*, Opcode, Opcode::*, Type, Value, ValueList};

const F32: Type = Type::F32;
const I32: Type = Type::I32;

impl Rewriter<'_> {
    #[inline]
    pub(super) fn legalize_float(&mut self, expr: Expr<'_>, ty: Type) -> Option<Value> {
        let Expr { op, flags, args, .. } = expr;
        let is_native = ty.bits() > 16 || ty == Type::F16 && self.capabilities.f16;
        match op {
            Select | Freeze | LaneCopy => None,
            Ldexp if self.ty(args[1]) != I32 => Some(build!(self, (Ldexp {args[0]} {self.exponent(args[1])}))),
            CopySign if self.ty(args[1]) != ty => Some(self.edit_sign(expr)),
            _ if !is_native => Some(self.promote_float(expr, ty)),
            Floor | Ceil | FTrunc | RoundEven if ty == Type::F64 && !self.capabilities.f64_rounding => {
                Some(self.round_f64(op, args[0]))
            }
            FAdd | FSub | FMul | Fma | FMulAdd | FNeg | FAbs | CopySign | FMin | FMax | Floor | Ceil | FTrunc => None,
            RoundEven | Ldexp | Canonicalize | FCmp(_) | IsFpClass(_) => None,
            FDiv => self.expand_float_division(ty, flags, args[0], args[1]),
            Round => {
                let (x, whole) = (args[0], build!(self, (FTrunc {args[0]})));
                let one = self.constant(ty, crate::fold::float_bits(ty, 1.0));
                Some(build!(self, (FAdd whole (CopySign (Select (Oge (FAbs (FSub x whole)) 0.5) one 0.0) x))))
            }
            FMinimum | FMaximum => {
                let number = self.emit(if op == FMinimum { FMin } else { FMax }, ty, flags, args);
                let checks = !flags.contains(Flags::NNAN);
                Some(if checks { build!(self, (Select (Uno {args[0]} {args[1]}) {f64::NAN} number)) } else { number })
            }
            _ => Some(self.expand_math(expr)),
        }
    }

    fn exponent(&mut self, value: Value) -> Value {
        let clamped = match self.ty(value).bits() {
            ..=32 => value,
            _ => build!(self, (SMax (SMin value {i32::MAX}) ([SExt {self.ty(value)}] {self.constant(I32, 1 << 31)}))),
        };
        self.resize(clamped, I32, Extension::Sign)
    }

    pub(super) fn promote_float(&mut self, expr: Expr<'_>, ty: Type) -> Value {
        match expr.op {
            FNeg | FAbs | CopySign => return self.edit_sign(expr),
            IsFpClass(mask) => return self.classify(mask, expr.args[0]),
            _ => {}
        }
        // An f32 would round the sum of a fused multiply-add a second time.
        let is_fused = expr.op == Fma && (ty == Type::F16 || !expr.flags.contains(Flags::AFN));
        let full = if is_fused { Type::F64 } else { F32 };
        let extend = |&arg: &Value| if self.ty(arg) == ty { self.cast(FpExt, full, arg) } else { arg };
        let args: ValueList = expr.args.iter().map(extend).collect();
        if expr.ty != ty {
            return self.emit(expr.op, expr.ty, expr.flags, &args);
        }
        let result = match args[..] {
            [a, b, c] if is_fused && ty != Type::F16 => self.sticky_multiply_add(a, b, c),
            _ => self.emit(expr.op, full, expr.flags, &args),
        };
        self.cast(FpTrunc, ty, result)
    }

    /// The range of a bfloat is so wide that even an f64 could lose the addend that breaks a tie. So a tiny one grows
    /// to where the sum keeps it, which is still far too small to do anything else.
    fn sticky_multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = build!(self, (FMul a b));
        let least = build!(self, (FMul (FAbs product) {0.5f64.powi(30)}));
        let is_tiny = build!(self, (And (And (Olt (FAbs c) least) (Ogt (FAbs c) 0.0)) (Olt least {f64::INFINITY})));
        build!(self, (FAdd product (Select is_tiny (CopySign least c) c)))
    }

    fn edit_sign(&mut self, expr: Expr<'_>) -> Value {
        let (bits, width) = (self.as_int(expr.args[0]), expr.ty.bits());
        let sign = 1u64 << (width - 1);
        let edited = match expr.op {
            FNeg => build!(self, (Xor bits sign)),
            FAbs => build!(self, (And bits {sign - 1})),
            _ => {
                let other = self.as_int(expr.args[1]);
                let is_negative = build!(self, (LShr other {self.ty(other).bits() - 1}));
                let moved = self.resize(is_negative, Type::int(width), Extension::None);
                build!(self, (Or (And bits {sign - 1}) (Shl moved {width - 1})))
            }
        };
        self.cast(Bitcast, expr.ty, edited)
    }

    /// `IsFpClass` of a 16-bit float. Each class is a range of its bits.
    fn classify(&mut self, mask: u16, x: Value) -> Value {
        let fraction = if self.ty(x) == Type::F16 { 10 } else { 7 };
        let (normal, infinity) = (1u32 << fraction, 0x7fff >> fraction << fraction);
        let bits = build!(self, ([ZExt I32] {self.as_int(x)}));
        let magnitude = build!(self, (And bits 0x7fff));
        let quiet = infinity + normal / 2;
        let ranges = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)];
        let nans = [(infinity + 1, quiet), (quiet, 0x8000)].map(|(start, end)| (magnitude, start, end));
        let negative = ranges.iter().rev().map(|&(start, end)| (bits, start + 0x8000, end + 0x8000));
        let classes = nans.into_iter().chain(negative).chain(ranges.map(|(start, end)| (bits, start, end)));
        let mut result = self.constant(Type::I1, 0);
        for (_, (value, start, end)) in classes.enumerate().filter(|(class, _)| mask >> class & 1 != 0) {
            result = build!(self, (Or result (Ult (Sub value start) {end - start})));
        }
        result
    }

    /// From 2^52 on every f64 is whole, so adding and removing it rounds to even.
    fn round_f64(&mut self, op: Opcode, x: Value) -> Value {
        const ALL_WHOLE: f64 = (1u64 << 52) as f64;
        let magnitude = build!(self, (FAbs x));
        let nearest = build!(self, (FSub (FAdd magnitude ALL_WHOLE) ALL_WHOLE));
        let signed = build!(self, (CopySign nearest x));
        let rounded = match op {
            FTrunc => build!(self, (Select (Ogt nearest magnitude) (FSub nearest 1.0) nearest)),
            Floor => build!(self, (Select (Ogt signed x) (FSub signed 1.0) signed)),
            Ceil => build!(self, (Select (Olt signed x) (FAdd signed 1.0) signed)),
            _ => nearest,
        };
        build!(self, (Select (Olt magnitude ALL_WHOLE) (CopySign rounded x) x))
    }

    fn expand_float_division(&mut self, ty: Type, flags: Flags, a: Value, b: Value) -> Option<Value> {
        let is_reciprocal = self.as_float(a).is_some_and(|a| a.abs() == 1.0);
        let flushes = self.func.attributes.flushes_denormals(ty);
        let is_rough = flags.contains(Flags::AFN)
            || ty == Type::F16 && (is_reciprocal && flags.contains(Flags::ULP_1) || flags.contains(Flags::ARCP));
        let allows_reciprocal = flags.contains(Flags::ULP_1) && (is_reciprocal || flags.contains(Flags::ARCP));
        Some(match ty {
            Type::F64 if is_rough => {
                let mut inverse = build!(self, (Rcp b));
                for _ in 0..2 {
                    inverse = build!(self, (Fma (Fma (FNeg b) inverse 1.0) inverse inverse));
                }
                let quotient = build!(self, (FMul a inverse));
                build!(self, (Fma (Fma (FNeg b) quotient a) inverse quotient))
            }
            Type::F64 => return None,
            _ if is_rough => build!(self, (FMul a (Rcp b))),
            Type::F16 => self.divide_f16(a, b),
            _ if allows_reciprocal && flushes => build!(self, (FMul a (Rcp b))),
            _ if allows_reciprocal => {
                let (fraction, exponent) = self.frexp(b);
                build!(self, (FMul a (Ldexp (Rcp fraction) (Sub 0 exponent))))
            }
            _ if !flags.contains(Flags::ULP_2_5) => return None,
            _ if flushes => {
                // The reciprocal of a huge divisor would be flushed.
                let scale = build!(self, (Select (Ogt (FAbs b) {2f64.powi(96)}) {2f64.powi(-32)} 1.0));
                build!(self, (FMul scale (FMul a (Rcp (FMul b scale)))))
            }
            _ => {
                let ((top, above), (bottom, below)) = (self.frexp(a), self.frexp(b));
                build!(self, (Ldexp (FMul top (Rcp bottom)) (Sub above below)))
            }
        })
    }

    fn frexp(&mut self, x: Value) -> (Value, Value) {
        if let Some(value) = self.as_float(x).filter(|value| value.is_normal()) {
            let exponent = (value.to_bits() >> 52 & low_mask(11)) as i32 - 1022;
            let fraction = crate::fold::float_bits(F32, value * 2f64.powi(-exponent));
            return (self.constant(F32, fraction), self.constant(I32, exponent as u64));
        }
        (build!(self, (FrexpMant x)), build!(self, ([FrexpExp I32] x)))
    }

    /// One correction in f32 leaves the quotient exact whenever it is a tie between two f16s.
    fn divide_f16(&mut self, a: Value, b: Value) -> Value {
        let (top, bottom) = (self.cast(FpExt, F32, a), self.cast(FpExt, F32, b));
        let inverse = build!(self, (Rcp bottom));
        let estimate = build!(self, (FMul top inverse));
        let quotient = build!(self, (Fma (Fma (FNeg bottom) estimate top) inverse estimate));
        build!(self, (DivFixup ([FpTrunc {Type::F16}] quotient) b a))
    }
}
