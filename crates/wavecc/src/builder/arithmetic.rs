//! Constants, arithmetic, conversions and vectors.

use wavecc_driver::ir::Opcode;

use super::{FloatCC, FunctionBuilder, IntCC, Type, Value};

/// Methods whose result has the type of their first operand.
macro_rules! operations {
    ($($method:ident($first:ident $(, $rest:ident)*) $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $method(&mut self, $first: Value $(, $rest: Value)*) -> Value {
            self.inst(Opcode::$op, self.type_of($first), &[$first $(, $rest)*])
        }
    )*};
}

macro_rules! conversions {
    ($($method:ident $op:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        pub fn $method(&mut self, value: Value, to: Type) -> Value {
            self.inst(Opcode::$op, to, &[value])
        }
    )*};
}

/// Constants. They may be used anywhere in the function.
impl FunctionBuilder<'_> {
    /// An integer of any width, from the low bits of `value`. For a vector type it is [`splat`](Self::splat) of that,
    /// which is an instruction.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        if !ty.is_int() || ty.element().bits() > 64 {
            self.complain(format!("`int` cannot make a constant of type `{ty}`"));
        }
        let scalar = self.constant(ty.element(), value as u64);
        if ty.0.is_vector() { self.splat(scalar, ty.lanes()) } else { scalar }
    }

    /// An `i32`.
    pub fn i32(&mut self, value: i32) -> Value {
        self.int(Type::I32, value.into())
    }

    /// An `f32`. For a narrower float, [`fptrunc`](Self::fptrunc) it.
    pub fn f32(&mut self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits().into())
    }

    /// An `f64`.
    pub fn f64(&mut self, value: f64) -> Value {
        self.constant(Type::F64, value.to_bits())
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let inner = self.func().constant(ty.0, bits);
        self.wrap(inner)
    }
}

/// Integers. Both operands have one type. A division by zero, or a shift by the width or more, gives no defined result.
impl FunctionBuilder<'_> {
    operations! {
        add(a, b) Add "The sum, wrapping.",
        sub(a, b) Sub "The difference, wrapping.",
        mul(a, b) Mul "The product, wrapping.",
        udiv(a, b) UDiv "The unsigned quotient.",
        sdiv(a, b) SDiv "The signed quotient, rounded towards zero.",
        urem(a, b) URem "The unsigned remainder.",
        srem(a, b) SRem "The signed remainder, with the sign of `a`.",
        and(a, b) And "Bitwise and.",
        or(a, b) Or "Bitwise or.",
        xor(a, b) Xor "Bitwise exclusive or.",
        shl(value, amount) Shl "Shifts left.",
        lshr(value, amount) LShr "Shifts right, filling with zeros.",
        ashr(value, amount) AShr "Shifts right, filling with the sign.",
        umin(a, b) UMin "The unsigned minimum.",
        umax(a, b) UMax "The unsigned maximum.",
        smin(a, b) SMin "The signed minimum.",
        smax(a, b) SMax "The signed maximum.",
        abs(value) Abs "The magnitude, wrapping.",
        ctlz(value) Ctlz "The number of leading zeros.",
        cttz(value) Cttz "The number of trailing zeros.",
        ctpop(value) Ctpop "The number of ones.",
    }

    /// Compares integers or pointers, and gives an `i1`.
    pub fn icmp(&mut self, condition: IntCC, a: Value, b: Value) -> Value {
        self.compare(Opcode::ICmp(condition.inner()), a, b)
    }

    fn compare(&mut self, op: Opcode, a: Value, b: Value) -> Value {
        self.inst(op, Type(self.type_of(a).0.with_element(Type::I1.0)), &[a, b])
    }
}

/// Floats. All operands have one type. For `f64`, take the exponentials, logarithms and sines from a library.
impl FunctionBuilder<'_> {
    operations! {
        fadd(a, b) FAdd "The sum.",
        fsub(a, b) FSub "The difference.",
        fmul(a, b) FMul "The product.",
        fdiv(a, b) FDiv "The quotient.",
        fneg(value) FNeg "Flips the sign.",
        fabs(value) FAbs "Clears the sign.",
        copysign(magnitude, sign) CopySign "The magnitude of one with the sign of the other.",
        fma(a, b, addend) Fma "`a * b + addend`, rounded once.",
        fmuladd(a, b, addend) FMulAdd "`a * b + addend`, rounded once or twice, whichever is faster.",
        fmin(a, b) FMin "The minimum. A NaN operand is ignored.",
        fmax(a, b) FMax "The maximum. A NaN operand is ignored.",
        floor(value) Floor "Rounds down to a whole number.",
        ceil(value) Ceil "Rounds up to a whole number.",
        ftrunc(value) FTrunc "Rounds towards zero to a whole number.",
        round_even(value) RoundEven "Rounds to the nearest whole number, and ties to the even one.",
        sqrt(value) Sqrt "The square root.",
        exp(value) Exp "e to this power.",
        exp2(value) Exp2 "2 to this power.",
        log(value) Log "The natural logarithm.",
        log2(value) Log2 "The logarithm to base 2.",
        sin(value) Sin "The hardware's sine of radians, which loses accuracy as the angle grows.",
        cos(value) Cos "The hardware's cosine of radians, which loses accuracy as the angle grows.",
    }

    /// Compares floats, and gives an `i1`.
    pub fn fcmp(&mut self, condition: FloatCC, a: Value, b: Value) -> Value {
        self.compare(Opcode::FCmp(condition.inner()), a, b)
    }
}

/// Conversions, choices and vectors.
impl FunctionBuilder<'_> {
    conversions! {
        trunc Trunc "To a narrower integer.",
        zext ZExt "To a wider integer, filling with zeros.",
        sext SExt "To a wider integer, filling with the sign.",
        fptrunc FpTrunc "To a narrower float.",
        fpext FpExt "To a wider float.",
        fptoui FpToUi "A float to an unsigned integer, towards zero. It must be in range.",
        fptosi FpToSi "A float to a signed integer, towards zero. It must be in range.",
        uitofp UiToFp "An unsigned integer to a float.",
        sitofp SiToFp "A signed integer to a float.",
        bitcast Bitcast "The same bits as another type of that width, between pointers and integers too.",
        addrspacecast AddrSpaceCast "A pointer to the same place, to or from [`Type::FLAT_PTR`].",
    }

    /// One of two values, by an `i1`. Both are computed.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Opcode::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    /// A vector of these scalars.
    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let element = lanes.first().map_or(Type::VOID, |&lane| self.type_of(lane));
        self.inst(Opcode::BuildVector, element.vector(lanes.len() as u16), lanes)
    }

    /// A vector with one scalar in every lane.
    pub fn splat(&mut self, element: Value, lanes: u16) -> Value {
        self.vector(&vec![element; lanes.into()])
    }

    /// One lane of a vector.
    pub fn extract_lane(&mut self, vector: Value, index: Value) -> Value {
        self.inst(Opcode::ExtractLane, self.type_of(vector).element(), &[vector, index])
    }

    operations! {
        insert_lane(vector, element, index) InsertLane "The vector with one lane replaced.",
    }
}
