//! Rules that expand what legal form forbids. Each takes one small step and leaves the rest to the others.
//!
//! A value of an illegal type is always a shell around legal ones: a vector is a `BuildVector` of its lanes, a narrow
//! integer a `Trunc` of an i32 or i64, and a wide integer a `BuildVector` of i64 parts whose unused bits are undefined.
//! Its users look inside the shell, so the shell ends up dead.

mod bits;
mod convert;
mod divide;
mod fat;
mod float;
mod integer;
mod math;
mod memory;
mod narrow;
mod params;
mod vector;
mod wide;

pub(crate) use fat::{FAT_POINTER, RESOURCE};
pub(crate) use memory::{allows, at_offset, raw_type};
pub(crate) use params::split_params;

use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Opcode::*, Type, Value};

const MAX_VECTOR_DWORDS: u32 = 32;

/// Whether the selector knows values of this type.
#[inline]
pub(crate) fn is_legal(ty: Type) -> bool {
    if ty.is_vector() {
        let fits = ty.bits().is_multiple_of(32) && ty.dwords() <= MAX_VECTOR_DWORDS && ty.lanes() > 1;
        fits && matches!(ty.element_bits(), 16 | 32 | 64)
    } else {
        !ty.is_int() && ty != FAT_POINTER || matches!(ty.bits(), 1 | 8 | 16 | 32 | 64)
    }
}

#[inline(always)]
fn is_wide(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector() && ty.element_bits() > 64 || ty == FAT_POINTER
}

/// The type in which arithmetic on an integer of at most 64 bits is done.
pub(crate) fn container(ty: Type) -> Type {
    if ty.bits() <= 32 { Type::I32 } else { Type::I64 }
}

impl Rewriter<'_> {
    #[inline(always)]
    pub(crate) fn legalize(&mut self, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, ty, args, .. } = expr;
        match op {
            Load(access) => {
                self.legalize_load(access, ty, args[0]).or_else(|| self.legalize_buffer_access(expr, access))
            }
            Store(access) => {
                self.legalize_store(access, args[0], args[1]).or_else(|| self.legalize_buffer_access(expr, access))
            }
            Atomic(_, access) | CompareSwap(access) => {
                self.legalize_atomic(expr, access).or_else(|| self.legalize_buffer_access(expr, access))
            }
            Intrinsic(intrinsic) => self.legalize_intrinsic(intrinsic, expr),
            Bitcast => self.legalize_bitcast(ty, args[0]),
            ExtractLane => self.legalize_extract(args[0], args[1]),
            InsertLane => Some(self.insert_lane(args[0], args[1], args[2])),
            BuildVector | Alloca { .. } | Fence(_) | Call(_) | CallIndirect | Assembly { .. } | Result(_) => None,
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr if matches!(ty, Type::I32 | Type::I64) => None,
            Trunc | ZExt | SExt
                if matches!((self.ty(args[0]), ty), (Type::I32, Type::I64) | (Type::I64, Type::I32)) =>
            {
                None
            }
            _ if ty.is_vector() => self.legalize_vector(expr),
            _ if args.is_empty() => None,
            PtrAdd | AddrSpaceCast => self.legalize_pointer(expr),
            FpTrunc | FpExt | FpToUi | FpToSi | FpToUiSat | FpToSiSat | UiToFp | SiToFp => {
                self.legalize_conversion(expr)
            }
            _ => {
                let from = self.ty(args[usize::from(matches!(op, Select))]);
                match from {
                    _ if is_wide(from) || is_wide(ty) => Some(self.legalize_wide(expr, from)),
                    _ if matches!(op, Trunc | ZExt | SExt) => self.legalize_resize(op, ty, args[0]),
                    Type::I32 | Type::I64 => self.legalize_integer(expr, from),
                    RESOURCE if matches!(op, ICmp(_)) => {
                        Some(build!(self, (op {self.as_int(args[0])} {self.as_int(args[1])})))
                    }
                    _ if from.is_int() => self.promote_integer(expr, from),
                    _ if from.is_float() => self.legalize_float(expr, from),
                    _ => None,
                }
            }
        }
    }

    #[cold]
    fn unsupported(&mut self, expr: Expr<'_>, on: Type) -> Value {
        let name = match expr.op {
            Intrinsic(intrinsic) => format!("llvm.{}", intrinsic.name()),
            Atomic(op, _) => format!("atomicrmw {op:?}").to_lowercase(),
            op => format!("{op:?}").to_lowercase(),
        };
        let message = format!("`{name}` is not supported on `{on}`");
        self.refuse(expr.ty, message, "use another type, or link a library that implements it")
    }
}
