//! Roots, exponentials, logarithms and sines, from the hardware's approximations.
//!
//! Those are good to about 1 ulp but flush f32 denormals, so operands and results near them are scaled.

use crate::rewrite::{Expr, Rewriter, build};
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};
use wavecc_ir::FloatCC::{Oeq, Ogt, Ole, Olt};
use wavecc_ir::{Extension, Flags, IntCC::Ne, Intrinsic, Intrinsic::Rsq, Opcode, Opcode::*, Type, Value};

const F32: Type = Type::F32;
const I32: Type = Type::I32;
const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;
/// Both zeros and positive infinity, which are their own roots.
const OWN_ROOT: Opcode = IsFpClass(0x260);

/// A constant as the sum of two f32s.
fn in_two_parts(constant: f64) -> (f64, f64) {
    let high = f64::from(constant as f32);
    (high, constant - high)
}

impl Rewriter<'_> {
    pub(super) fn expand_math(&mut self, expr: Expr<'_>) -> Value {
        let (Expr { op, ty, flags, args }, x) = (expr, expr.args[0]);
        let is_rough = flags.contains(Flags::AFN);
        match (op, ty) {
            (Powi, _) => self.integer_power(x, args[1]),
            (FRem, _) => build!(self, (Fma (FNeg (FTrunc {self.emit(FDiv, ty, flags, args)})) {args[1]} x)),
            (Sqrt, Type::F64) => self.root_f64(x),
            (_, Type::F64) => self.unsupported(expr, ty),
            (Sqrt, Type::F16) => build!(self, ({Intrinsic::Sqrt} x)),
            (_, Type::F16) => self.promote_float(Expr { flags: flags | Flags::AFN, ..expr }, ty),
            (Sqrt, _) if is_rough => build!(self, ({Intrinsic::Sqrt} x)),
            (Sqrt, _) if flags.contains(Flags::ULP_1) => {
                let is_tiny = self.is_below(x, LEAST_NORMAL);
                let root = build!(self, ({Intrinsic::Sqrt} {self.scale_if(is_tiny, x, 32)}));
                self.scale_if(is_tiny, root, -16)
            }
            (Sqrt, _) => self.exact_root_f32(x),
            (Exp2, _) => self.exp2(x),
            (Exp, _) => self.exponential(x, LOG2_E, is_rough),
            (Exp10, _) => self.exponential(x, LOG2_10, is_rough),
            (Log2, _) => self.log2(x),
            (Log, _) => self.logarithm(x, LN_2, is_rough),
            (Log10, _) => self.logarithm(x, LOG10_2, is_rough),
            (Sin | Cos, _) => {
                let turns = build!(self, (FMul x {TAU.recip()}));
                let turns =
                    if self.capabilities.full_trig_range { turns } else { build!(self, ({Intrinsic::Fract} turns)) };
                build!(self, ({if op == Sin { Intrinsic::Sin } else { Intrinsic::Cos }} turns))
            }
            (Pow, _) => self.power(x, args[1]),
            _ => self.unsupported(expr, ty),
        }
    }

    /// Whether an f32 is under a bound that matters only when denormals are kept.
    fn is_below(&mut self, x: Value, bound: f64) -> Value {
        let is_extended_half = self.operand_of(FpExt, x).is_some_and(|half| self.ty(half) == Type::F16);
        if self.func.attributes.flushes_denormals(F32) || is_extended_half && bound > 0.0 {
            return self.constant(Type::I1, 0);
        }
        build!(self, (Olt x bound))
    }

    fn scale_if(&mut self, condition: Value, x: Value, exponent: i32) -> Value {
        if self.func.as_const(condition) == Some(0) { x } else { build!(self, (Ldexp x (Select condition exponent 0))) }
    }

    /// The hardware's root is within 1 ulp; the signs of two residuals say whether a neighbour is nearer.
    fn exact_root_f32(&mut self, x: Value) -> Value {
        let is_tiny = build!(self, (Olt x {2f64.powi(-96)}));
        let x = self.scale_if(is_tiny, x, 32);
        let root = if self.func.attributes.flushes_denormals(F32) {
            self.refine_root(x, 1)
        } else {
            let root = build!(self, ({Intrinsic::Sqrt} x));
            let [below, above] = [-1, 1].map(|step| build!(self, ([Bitcast F32] (Add {self.as_int(root)} step))));
            let lower = build!(self, (Select (Ole (Fma (FNeg below) root x) 0.0) below root));
            build!(self, (Select (Ogt (Fma (FNeg above) root x) 0.0) above lower))
        };
        build!(self, (Select (OWN_ROOT x) x {self.scale_if(is_tiny, root, -16)}))
    }

    fn root_f64(&mut self, x: Value) -> Value {
        let is_tiny = build!(self, (Olt x {2f64.powi(-767)}));
        let x = self.scale_if(is_tiny, x, 256);
        let root = self.refine_root(x, 2);
        build!(self, (Select (OWN_ROOT x) x {self.scale_if(is_tiny, root, -128)}))
    }

    /// One step of Goldschmidt's method on the root and half its reciprocal, then corrections by the residual.
    fn refine_root(&mut self, x: Value, corrections: u32) -> Value {
        let inverse = build!(self, (Rsq x));
        let (root, half) = (build!(self, (FMul x inverse)), build!(self, (FMul inverse 0.5)));
        let error = build!(self, (Fma (FNeg half) root 0.5));
        let (root, half) = (build!(self, (Fma root error root)), build!(self, (Fma half error half)));
        (0..corrections).fold(root, |root, _| build!(self, (Fma (Fma (FNeg root) root x) half root)))
    }

    fn exp2(&mut self, x: Value) -> Value {
        let is_tiny = self.is_below(x, -126.0);
        // Unless the operand is tiny this adds nothing, so it may fuse with a product that allows it.
        let bias = build!(self, (Select is_tiny 64.0 {-0.0}));
        let raised = self.emit(FAdd, F32, Flags::CONTRACT, &[x, bias]);
        let result = build!(self, ({Intrinsic::Exp2} raised));
        self.scale_if(is_tiny, result, -64)
    }

    /// `2^(x * log2_base)`. The product's whole part goes to the exponent, and its rounding error is recovered.
    fn exponential(&mut self, x: Value, log2_base: f64, is_rough: bool) -> Value {
        let (high, low) = in_two_parts(log2_base);
        let product = build!(self, (FMul x high));
        if is_rough {
            return self.exp2(product);
        }
        let whole = build!(self, (RoundEven product));
        let fraction = build!(self, (Fma x low (Fma x high (FNeg whole))));
        let result = build!(self, (Ldexp ({Intrinsic::Exp2} fraction) ([FpToSiSat I32] whole)));
        build!(self, (Select (Ogt product 129.0) {f64::INFINITY} (Select (Olt product {-151.0}) 0.0 result)))
    }

    /// The logarithm of `x`, or if the flag that follows is set, of `x * 2^32`.
    fn scaled_log2(&mut self, x: Value) -> (Value, Value) {
        let is_tiny = self.is_below(x, LEAST_NORMAL);
        (build!(self, ({Intrinsic::Log2} {self.scale_if(is_tiny, x, 32)})), is_tiny)
    }

    fn log2(&mut self, x: Value) -> Value {
        let (log, is_tiny) = self.scaled_log2(x);
        build!(self, (FSub log (Select is_tiny 32.0 0.0)))
    }

    fn logarithm(&mut self, x: Value, log_of_2: f64, is_rough: bool) -> Value {
        let ((log, is_tiny), (high, low)) = (self.scaled_log2(x), in_two_parts(log_of_2));
        let result = match is_rough {
            true => build!(self, (FMul log high)),
            false => build!(self, (Select (Olt (FAbs log) {f64::INFINITY}) (Fma log high (FMul log low)) log)),
        };
        build!(self, (FSub result (Select is_tiny {32.0 * log_of_2} 0.0)))
    }

    /// A negative number has only whole powers, of which the odd ones are negative.
    fn power(&mut self, x: Value, y: Value) -> Value {
        if self.func.op(x) == FAbs || self.as_float(x).is_some_and(f64::is_sign_positive) {
            return self.positive_power(x, y);
        }
        let is_defined = build!(self, (Or (Oeq (FTrunc y) y) (Oeq x {f64::NEG_INFINITY})));
        let base = build!(self, (Select is_defined (FAbs x) x));
        let (magnitude, half) = (self.positive_power(base, y), build!(self, (FMul y 0.5)));
        build!(self, (Select (Oeq (FAbs (FSub half (FTrunc half))) 0.5) (CopySign magnitude x) magnitude))
    }

    /// `2^(y * log2 x)`, in which zero times anything is zero.
    fn positive_power(&mut self, x: Value, y: Value) -> Value {
        let log = self.log2(x);
        let is_one = build!(self, (Or (Oeq y 0.0) (Oeq log 0.0)));
        let exponent = build!(self, (Select is_one 0.0 (FMul y log)));
        self.exp2(exponent)
    }

    /// Squares and multiplies, for each bit that the exponent may have.
    fn integer_power(&mut self, x: Value, exponent: Value) -> Value {
        let exponent = self.resize(exponent, I32, Extension::Sign);
        let magnitude = build!(self, (Abs exponent));
        let one = self.constant(self.ty(x), crate::fold::float_bits(self.ty(x), 1.0));
        let (mut result, mut square) = (one, x);
        for bit in 0..self.known(magnitude).unsigned_bits() {
            result = build!(self, (Select (Ne (And magnitude {1u32 << bit}) 0) (FMul result square) result));
            square = build!(self, (FMul square square));
        }
        build!(self, (Select ({wavecc_ir::IntCC::Slt} exponent 0) (FDiv one result) result))
    }
}
