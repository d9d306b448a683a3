//! Rules that replace an operation by something no dearer. They apply before, during and after legalisation, so none
//! may undo what a legalisation rule does.

mod address;
mod cast;
mod compare;
mod constant;
mod float;
mod integer;
mod vector;

pub(crate) use compare::unsigned;
pub(crate) use constant::{float_bits, float_value, integer as evaluate_integer};

use crate::rewrite::{Expr, Rewriter};
use wavecc_ir::{Dim, Intrinsic, Opcode::*, Type, Value};

/// Whether constants and known bits can describe values of this type.
#[inline]
fn is_small_scalar(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64) || !ty.is_vector() && ty.element_bits() <= 64
}

impl Rewriter<'_> {
    #[inline(always)]
    pub(crate) fn fold(&mut self, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, ty, args, .. } = expr;
        match op {
            Bitcast => return self.fold_bitcast(ty, args[0]),
            BuildVector => return self.fold_build_vector(ty, args),
            ExtractLane => return self.fold_extract_lane(ty, args[0], args[1]),
            Select => return self.fold_select(ty, args[0], args[1], args[2]),
            Intrinsic(intrinsic) => return self.fold_intrinsic(intrinsic, expr),
            _ if args.is_empty() || !is_small_scalar(ty) || !is_small_scalar(self.ty(args[0])) => return None,
            _ => {}
        }
        if self.func.as_const(args[0]).is_some()
            && let Some(bits) = constant::evaluate(self.func, expr)
        {
            return Some(self.constant(ty, bits));
        }
        match op {
            Add | Sub | Mul | UMulHigh | And | Or | Xor | Shl | LShr | AShr | UMin | UMax | SMin | SMax => {
                self.fold_integer(expr)
            }
            Abs if self.known(args[0]).is_non_negative() => Some(args[0]),
            ICmp(condition) => self.fold_compare(condition, args[0], args[1]),
            Trunc => self.fold_trunc(ty, args[0]),
            ZExt | SExt => self.fold_extension(expr),
            PtrAdd => self.fold_address(ty, args[0], args[1]),
            AddrSpaceCast => self.fold_space_cast(ty, args[0]),
            Load(access) => self.fold_load(access, ty, args[0]),
            Freeze => self.fold_freeze(args[0]),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Fma | FMulAdd | CopySign | FCmp(_) | FpTrunc | SiToFp => {
                self.fold_float(expr)
            }
            _ => None,
        }
    }

    /// `Freeze` matters only as a barrier to what is deduced from flags.
    fn fold_freeze(&mut self, value: Value) -> Option<Value> {
        match self.func.op(value) {
            Undef => Some(self.constant(self.ty(value), 0)),
            Add | Sub | Mul | Shl | Or | ZExt if self.func.values[value].flags != wavecc_ir::Flags::NONE => None,
            // Users look inside these, and would trust what is known about the values there.
            Trunc => None,
            Bitcast if self.func.op(self.func.args(value)[0]) == BuildVector => None,
            Const(_) | Intrinsic(_) | Freeze => Some(value),
            _ => (self.known(value).sign_bits() == 1 && !self.known(value).is_non_negative()).then_some(value),
        }
    }

    fn fold_intrinsic(&mut self, intrinsic: Intrinsic, expr: Expr<'_>) -> Option<Value> {
        let is_single = |dim: Dim| self.func.attributes.max_workitem_id(dim as usize) == 0;
        let bits = match intrinsic {
            Intrinsic::WorkitemIdX if is_single(Dim::X) => 0,
            Intrinsic::WorkitemIdY if is_single(Dim::Y) => 0,
            Intrinsic::WorkitemIdZ if is_single(Dim::Z) => 0,
            Intrinsic::WavefrontSize if self.capabilities.wave_size != 0 => self.capabilities.wave_size.into(),
            Intrinsic::ReadFirstLane | Intrinsic::ReadLane => self.func.as_const(expr.args[0])?,
            Intrinsic::IsShared | Intrinsic::IsPrivate => return self.fold_space_test(intrinsic, expr.args[0]),
            _ => return None,
        };
        Some(self.constant(expr.ty, bits))
    }
}
