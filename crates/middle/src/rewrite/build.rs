//! A notation for what rules emit, and the helpers that many rules share.

use super::Rewriter;
use std::mem::discriminant;
use wavecc_ir::{Extension, Flags, FloatCC, IntCC, Intrinsic, Opcode, Opcode::*, Type, Value};

/// Emits a tree of operations written in prefix form: `build!(self, (Add (Mul a b) 1))`.
///
/// The head is an opcode, a condition or an intrinsic, or `[opcode type]` where the result's type is not that of the
/// operands. A number takes the type of the operands beside it. Braces hold a Rust expression.
macro_rules! build {
    ($emitter:ident, ([$op:tt $ty:tt] $($arg:tt)*)) => {{
        let operands = [$($crate::rewrite::Operand::from(build!($emitter, $arg))),*];
        $emitter.apply(build!($emitter, $op), Some(build!($emitter, $ty)), &operands)
    }};
    ($emitter:ident, ($op:tt $($arg:tt)*)) => {{
        let operands = [$($crate::rewrite::Operand::from(build!($emitter, $arg))),*];
        $emitter.apply(build!($emitter, $op), None, &operands)
    }};
    ($emitter:ident, {$value:expr}) => { $value };
    ($emitter:ident, $value:tt) => { $value };
}
pub(crate) use build;

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Value(Value),
    Int(u64),
    Float(f64),
}

macro_rules! operand_from {
    ($($source:ty => $variant:ident $(as $target:ty)?),*) => {$(
        impl From<$source> for Operand {
            fn from(value: $source) -> Operand {
                Operand::$variant(value $(as $target)?)
            }
        }
    )*};
}
operand_from!(Value => Value, i32 => Int as u64, u32 => Int as u64, i64 => Int as u64, u64 => Int, f64 => Float);

pub(crate) trait Operation {
    fn opcode(self) -> Opcode;
}

macro_rules! operations {
    ($($source:ty => $wrap:expr),*) => {$(
        impl Operation for $source {
            fn opcode(self) -> Opcode {
                $wrap(self)
            }
        }
    )*};
}
operations!(Opcode => std::convert::identity, IntCC => ICmp, FloatCC => FCmp, Intrinsic => Opcode::Intrinsic);

impl Operand {
    /// The type of the result of `op`, and its operands as values.
    #[inline]
    pub fn resolve<const N: usize>(
        func: &mut wavecc_ir::Function,
        op: Opcode,
        operands: &[Operand; N],
    ) -> (Type, [Value; N]) {
        let typed = operands.iter().skip(usize::from(matches!(op, Select))).find_map(|operand| match *operand {
            Operand::Value(value) => Some(func.ty(value)),
            _ => None,
        });
        let is_float = operands.iter().any(|operand| matches!(operand, Operand::Float(_)));
        let ty = typed.unwrap_or(if is_float { Type::F32 } else { Type::I32 });
        let integer = match ty.address_space() {
            Some(space) if matches!(op, PtrAdd) => space.index_type(),
            _ if ty.is_float() || matches!(op, ExtractLane) => Type::I32,
            _ => ty,
        };
        let mut args = [Value::from_u32(0); N];
        for (arg, operand) in args.iter_mut().zip(operands) {
            *arg = match *operand {
                Operand::Value(value) => value,
                Operand::Int(bits) => func.constant(integer, bits),
                Operand::Float(value) => func.constant(ty, crate::fold::float_bits(ty, value)),
            };
        }
        let result = match op {
            ICmp(_) | FCmp(_) | IsFpClass(_) => Type::I1,
            ExtractLane => ty.element(),
            _ => ty,
        };
        (result, args)
    }
}

impl Rewriter<'_> {
    pub fn apply<const N: usize>(&mut self, op: impl Operation, ty: Option<Type>, operands: &[Operand; N]) -> Value {
        self.apply_opcode(op.opcode(), ty, operands)
    }

    fn apply_opcode<const N: usize>(&mut self, op: Opcode, ty: Option<Type>, operands: &[Operand; N]) -> Value {
        let (inferred, args) = Operand::resolve(self.func, op, operands);
        self.buffers.known.cover(self.func);
        self.emit(op, ty.unwrap_or(inferred), Flags::NONE, &args)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    /// The first operand, if the value has this opcode, which carries no data.
    #[inline]
    pub fn operand_of(&self, op: Opcode, value: Value) -> Option<Value> {
        (discriminant(&self.func.values[value].op) == discriminant(&op)).then(|| self.func.args(value)[0])
    }

    /// The operands, if the value has this opcode and a constant on the right.
    #[inline]
    pub fn with_constant(&self, op: Opcode, value: Value) -> Option<(Value, u64)> {
        let inst = &self.func.values[value];
        if discriminant(&inst.op) == discriminant(&op) {
            Some((inst.arg(0), self.func.as_const(inst.arg(1))?))
        } else {
            None
        }
    }

    /// The condition of which this one is the negation.
    pub fn negated(&self, condition: Value) -> Option<Value> {
        self.with_constant(Xor, condition).filter(|&(_, bits)| bits == 1).map(|(inner, _)| inner)
    }

    pub fn cast(&mut self, op: Opcode, ty: Type, value: Value) -> Value {
        self.emit(op, ty, Flags::NONE, &[value])
    }

    /// An integer at another width. With no extension, the new bits are whatever is cheapest.
    pub fn resize(&mut self, value: Value, ty: Type, extension: Extension) -> Value {
        let from = self.ty(value);
        match extension {
            _ if from == ty => value,
            _ if from.bits() > ty.bits() => self.cast(Trunc, ty, value),
            Extension::Sign => self.cast(SExt, ty, value),
            Extension::Zero => self.cast(ZExt, ty, value),
            Extension::None => match self.func.op(value) {
                Trunc if from.bits() != 32 && from.bits() != 64 => self.resize(self.func.args(value)[0], ty, extension),
                Undef => self.undef(ty),
                // A small negative number is an inline constant.
                Const(_) if from != Type::I1 => self.cast(SExt, ty, value),
                _ => self.cast(ZExt, ty, value),
            },
        }
    }

    pub fn as_int(&mut self, value: Value) -> Value {
        self.cast(Bitcast, Type::int(self.ty(value).bits()), value)
    }

    pub fn lane(&mut self, vector: Value, index: u32) -> Value {
        build!(self, (ExtractLane vector index))
    }

    /// The low and high dwords of an i64.
    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        let pair = self.cast(Bitcast, Type::I32.vector(2), value);
        [self.cast(Trunc, Type::I32, value), self.lane(pair, 1)]
    }

    /// The i64 with these dwords.
    pub fn join(&mut self, low: Value, high: Value) -> Value {
        build!(self, ([Bitcast {Type::I64}] ([BuildVector {Type::I32.vector(2)}] low high)))
    }

    /// All ones if the integer is negative, otherwise zero.
    pub fn sign_mask(&mut self, value: Value) -> Value {
        build!(self, (AShr value {self.ty(value).bits() - 1}))
    }

    /// Negates the integer if the mask is all ones.
    pub fn negate_by_mask(&mut self, value: Value, mask: Value) -> Value {
        build!(self, (Sub (Xor value mask) mask))
    }

    /// All ones, at any width.
    pub fn ones(&mut self, ty: Type) -> Value {
        let bit = self.constant(Type::I1, 1);
        self.resize(bit, ty, Extension::Sign)
    }
}
