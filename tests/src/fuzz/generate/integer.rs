//! Operations on integers, and conditions.

use super::*;

pub const ORDERS: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

impl Generator {
    pub(super) fn integer_operation(&mut self, ty: Type) -> String {
        let a = self.operand(ty);
        match self.random.below(32) {
            0..12 => {
                let op = self.random.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]);
                let b = self.operand(ty);
                define!(self, ty, "{op} {ty} {a}, {b}")
            }
            12..17 => {
                let (op, by) = (self.random.pick(&["shl", "lshr", "ashr"]), self.shift_amount(ty));
                define!(self, ty, "{op} {ty} {a}, {by}")
            }
            // A division of more than 64 bits is a long loop.
            17 | 18 if ty.width() > 2 && (ty.width() <= 64 || self.context.repeats == 1 && self.random.one_in(4)) => {
                self.division(a, ty)
            }
            19..22 => {
                let op = self.random.pick(&["umin", "umax", "smin", "smax"]);
                let b = self.operand(ty);
                define!(self, ty, "call {ty} @llvm.{op}({ty} {a}, {ty} {b})")
            }
            22 => {
                let op = self.random.pick(&["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat", "ushl.sat", "sshl.sat"]);
                let b = if op.contains("shl") { self.shift_amount(ty) } else { self.operand(ty) };
                define!(self, ty, "call {ty} @llvm.{op}({ty} {a}, {ty} {b})")
            }
            23 => {
                let b = if self.random.one_in(2) { a.clone() } else { self.operand(ty) };
                let (op, by) = (self.random.pick(&["fshl", "fshr"]), self.operand(ty));
                define!(self, ty, "call {ty} @llvm.{op}({ty} {a}, {ty} {b}, {ty} {by})")
            }
            24 | 25 => match self.random.pick(&["abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap"]) {
                op @ ("abs" | "ctlz" | "cttz") => define!(self, ty, "call {ty} @llvm.{op}({ty} {a}, i1 false)"),
                "bswap" if !ty.width().is_multiple_of(16) => define!(self, ty, "freeze {ty} {a}"),
                op => define!(self, ty, "call {ty} @llvm.{op}({ty} {a})"),
            },
            26 => self.with_overflow(a, ty),
            27 if ty.width() > 4 => self.with_promise(a, ty),
            28 if ty == I32 && self.abilities.is_gcn => self.target_operation(a),
            _ => self.idiom(a, ty),
        }
    }

    fn shift_amount(&mut self, ty: Type) -> String {
        let width = ty.width();
        if self.random.one_in(3) {
            let any = self.operand(ty);
            return define!(self, Guard: ty, "and {ty} {any}, {}", literal(ty, (width - 1).into()));
        }
        let amount =
            if self.random.one_in(2) { 8 * self.random.below(width.div_ceil(8)) } else { self.random.below(width) };
        literal(ty, amount.into())
    }

    /// The divisor is neither 0 nor -1.
    fn division(&mut self, a: String, ty: Type) -> String {
        let op = self.random.pick(&["udiv", "sdiv", "urem", "srem"]);
        let (b, flags, [one, three]) = (self.operand(ty), ty.flags(), [1, 3].map(|n| literal(ty, n)));
        let text = format!(
            "$.a = add {ty} {b}, {one}\n  $.t = icmp ule {ty} $.a, {one}\n  $ = select {flags} $.t, {ty} {three}, {ty} {b}"
        );
        let divisor = self.line(Role::Fixed, ty, text);
        define!(self, ty, "{op} {ty} {a}, {divisor}")
    }

    fn with_overflow(&mut self, a: String, ty: Type) -> String {
        let (op, b) = (self.random.pick(&["uadd", "usub", "umul", "sadd", "ssub", "smul"]), self.operand(ty));
        let (flags, pair) = (ty.flags(), format!("{{ {ty}, {} }}", ty.flags()));
        let text = format!(
            "$.p = call {pair} @llvm.{op}.with.overflow({ty} {a}, {ty} {b})\n  $.v = extractvalue {pair} $.p, 0
  $.o = extractvalue {pair} $.p, 1\n  $ = select {flags} $.o, {ty} {a}, {ty} $.v"
        );
        self.line(Role::Free, ty, text)
    }

    /// An operation with flags, on operands that are cut so that the flags hold.
    fn with_promise(&mut self, a: String, ty: Type) -> String {
        let (b, half) = (self.operand(ty), u64::from(ty.width() / 2 + 1));
        let (op, cuts, by) = self.random.pick(&[
            ("add nuw nsw", ["lshr", "lshr"], 2),
            ("add nuw", ["lshr", "lshr"], 1),
            ("add nsw", ["ashr", "ashr"], 1),
            ("sub nsw", ["ashr", "ashr"], 1),
            ("mul nsw", ["ashr", "ashr"], half),
            ("mul nuw", ["lshr", "lshr"], half),
            ("or disjoint", ["lshr", "shl"], half),
        ]);
        let by = literal(ty, by);
        let a = define!(self, Guard: ty, "{} {ty} {a}, {by}", cuts[0]);
        let b = define!(self, Guard: ty, "{} {ty} {b}, {by}", cuts[1]);
        define!(self, ty, "{op} {ty} {a}, {b}")
    }

    fn target_operation(&mut self, a: String) -> String {
        let (b, c) = (self.operand(I32), self.operand(I32));
        match self.random.pick(&["mul.u24", "mul.i24", "mulhi.u24", "mulhi.i24", "ubfe", "sbfe", "alignbyte", "perm"]) {
            "perm" if !self.abilities.permutes => define!(self, I32, "call i32 @llvm.amdgcn.sffbh(i32 {a})"),
            op if op.starts_with("mul") => define!(self, I32, "call i32 @llvm.amdgcn.{op}(i32 {a}, i32 {b})"),
            op => define!(self, I32, "call i32 @llvm.amdgcn.{op}(i32 {a}, i32 {b}, i32 {c})"),
        }
    }

    /// The shapes that selection has instructions for.
    fn idiom(&mut self, a: String, ty: Type) -> String {
        let (b, flags) = (self.operand(ty), ty.flags());
        let text = match self.random.below(7) {
            0 if ty.width() <= 64 => {
                let (wide, extend) = (Type::int(2 * ty.width()).vector(ty.lanes), self.random.pick(&["zext", "sext"]));
                let [a, b] = [a, b].map(|value| self.cast(extend, value, ty, wide));
                let product = define!(self, wide, "mul {wide} {a}, {b}");
                return self.resize(product, wide, ty);
            }
            1 => {
                let mask = self.operand(ty);
                format!("$.x = xor {ty} {a}, {b}\n  $.m = and {ty} $.x, {mask}\n  $ = xor {ty} $.m, {b}")
            }
            2 => {
                let mask = self.number(ty);
                let [keep, rest] = [mask, !mask].map(|bits| literal(ty, bits));
                format!("$.a = and {ty} {a}, {keep}\n  $.b = and {ty} {b}, {rest}\n  $ = or {ty} $.a, $.b")
            }
            3 => {
                let (sign, c) = (self.random.pick(&["u", "s"]), self.constant(ty));
                let [inner, outer] = [(); 2].map(|()| self.random.pick(&["min", "max"]));
                let call = |op, a: &str, b: &str| format!("call {ty} @llvm.{sign}{op}({ty} {a}, {ty} {b})");
                format!("$.m = {}\n  $ = {}", call(inner, &a, &b), call(outer, "$.m", &c))
            }
            4 => {
                let (x, y) = (self.field(ty), self.field(ty));
                format!("$.m = mul {ty} {x}, {y}\n  $ = add {ty} $.m, {a}")
            }
            5 => {
                let (op, by) = (self.random.pick(&["add", "or"]), self.shift_amount(ty));
                format!("$.s = shl {ty} {a}, {by}\n  $ = {op} {ty} $.s, {b}")
            }
            _ => {
                let order = self.random.pick(&ORDERS);
                format!("$.t = icmp {order} {ty} {a}, {b}\n  $ = select {flags} $.t, {ty} {a}, {ty} {b}")
            }
        };
        self.line(Role::Free, ty, text)
    }

    /// A byte, a half-word or other bits of a value, extended.
    pub(super) fn field(&mut self, ty: Type) -> String {
        let bits = self.random.pick(&[1, 4, 8, 8, 8, 16, 16, 16, 23, 24, 25, 32]).min(ty.width());
        let (whole, narrow) = (self.nested(|it| it.variable(ty)), Type::int(bits).vector(ty.lanes));
        if self.random.one_in(2) {
            let part = self.resize(whole, ty, narrow);
            return self.resize(part, narrow, ty);
        }
        let by = self.nested(|it| it.shift_amount(ty));
        let shifted = define!(self, ty, "lshr {ty} {whole}, {by}");
        define!(self, ty, "and {ty} {shifted}, {}", literal(ty, u64::MAX >> (64 - bits)))
    }

    /// An `i1` that is true about as often as not.
    pub(super) fn condition(&mut self) -> String {
        match self.random.below(12) {
            0 | 1 if self.nesting < 3 => {
                let [a, b] = [(); 2].map(|()| self.nested(Self::condition));
                match self.random.pick(&["and", "or", "xor", "not", "select"]) {
                    "not" => define!(self, I1, "xor i1 {a}, true"),
                    "select" => {
                        let c = self.nested(|it| it.operand(I1));
                        define!(self, I1, "select i1 {a}, i1 {b}, i1 {c}")
                    }
                    op => define!(self, I1, "{op} i1 {a}, {b}"),
                }
            }
            2 if self.spread == Spread::Divergent => {
                let (order, limit) = (self.random.pick(&ORDERS), self.random.pick(&[0, 1, 3, 8, 20, 32, 35, 64]));
                define!(self, I1, "icmp {order} i32 {}, {limit}", self.body.id)
            }
            3..6 => {
                let (value, order) = (self.variable(I32), self.random.pick(&["eq", "ne"]));
                let bit = define!(self, I32, "and i32 {value}, {}", self.random.pick(&[1, 1, 2, 3, 4, 256]));
                define!(self, I1, "icmp {order} i32 {bit}, 0")
            }
            6 | 7 => self.variable(I1),
            _ => self.comparison(0),
        }
    }

    pub(super) fn comparison(&mut self, lanes: u32) -> String {
        let ty = Some(self.some_type()).filter(|ty| (1..=64).contains(&ty.width()) || ty.width() > 0 && lanes == 0);
        let ty = ty.unwrap_or(I32).vector(lanes);
        let (a, b) = self.nested(|it| (it.variable(ty), it.operand(ty)));
        if ty.is_float() {
            return self.float_comparison(a, b, ty);
        }
        define!(self, ty.flags(), "icmp {} {ty} {a}, {b}", self.random.pick(&ORDERS))
    }
}
