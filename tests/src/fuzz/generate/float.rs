//! The float operations whose results are exact, and what keeps the rest of a program from seeing what is not.

use super::*;

impl Generator {
    /// A float whose bits are all determined: any NaN that it may have been is replaced.
    pub(super) fn exact(&mut self, value: String, ty: Type) -> String {
        if !self.facts(&value).is_some_and(|facts| facts.is_loose) {
            return value;
        }
        let (flags, eight) = (ty.flags(), literal(ty, power_of_two(ty, 3)));
        let text =
            format!("$.n = fcmp uno {ty} {value}, {value}\n  $ = select {flags} $.n, {ty} {eight}, {ty} {value}");
        let exact = self.line(Role::Guard, ty, text);
        self.facts(&exact).into_iter().for_each(|facts| facts.is_loose = false);
        exact
    }

    /// Where denormals are flushed, the IR does not say which operations do it. So none may meet one or pass one on.
    pub(super) fn without_denormals(&mut self, value: String, ty: Type) -> String {
        if !self.flushes_denormals || !matches!(ty.element, Element::Float | Element::BFloat) {
            return value;
        }
        let (flags, least) = (ty.flags(), literal(ty, power_of_two(ty, -125)));
        let text = format!(
            "$.a = call {ty} @llvm.fabs({ty} {value})\n  $.t = fcmp olt {ty} $.a, {least}
  $.z = call {ty} @llvm.copysign({ty} zeroinitializer, {ty} {value})\n  $ = select {flags} $.t, {ty} $.z, {ty} {value}"
        );
        self.line(Role::Guard, ty, text)
    }

    /// The result of arithmetic.
    fn computed(&mut self, ty: Type, text: String) -> String {
        let value = self.line(Role::Free, ty, text);
        self.facts(&value).into_iter().for_each(|facts| facts.is_loose = true);
        self.without_denormals(value, ty)
    }

    /// A whole number from -8 to 7. Sums and products of a few are exact, however they are grouped or fused.
    pub(super) fn tame(&mut self, ty: Type) -> String {
        let (wide, narrow) = (I32.vector(ty.lanes), Type::int(4).vector(ty.lanes));
        let any = self.operand(wide);
        self.line(Role::Guard, ty, format!("$.n = trunc {wide} {any} to {narrow}\n  $ = sitofp {narrow} $.n to {ty}"))
    }

    pub(super) fn float_operation(&mut self, ty: Type) -> String {
        let (a, choice) = (self.operand(ty), self.random.below(32));
        let call = |op: &str, operands: &[&str]| {
            let operands: Vec<_> = operands.iter().map(|operand| format!("{ty} {operand}")).collect();
            format!("call {ty} @llvm.{op}({})", operands.join(", "))
        };
        let operation = match choice {
            0..3 => return define!(self, ty, "fneg {ty} {a}"),
            3 | 4 => return define!(self, ty, "{}", call("fabs", &[&a])),
            5 => {
                let sign = self.operand(ty);
                let sign = self.exact(sign, ty);
                return define!(self, ty, "{}", call("copysign", &[&a, &sign]));
            }
            6..9 => call("fma", &[&a, &self.operand(ty), &self.operand(ty)]),
            9 | 10 => {
                let op = self.random.pick(&["minimum", "maximum", "minimumnum", "maximumnum"]);
                call(op, &[&a, &self.operand(ty)])
            }
            // These may do as they like with a signalling NaN.
            11 | 12 => {
                let quiet = define!(self, Guard: ty, "{}", call("canonicalize", &[&a]));
                let [inner, outer] = [(); 2].map(|()| self.random.pick(&["minnum", "maxnum"]));
                let bounds = [literal(ty, 0), literal(ty, power_of_two(ty, 0)), self.constant(ty), self.tame(ty)];
                let [low, high] = [(); 2].map(|()| self.random.pick(&bounds));
                let [low, high] = [low, high].map(|bound| self.without_denormals(bound, ty));
                let bounded = define!(self, Guard: ty, "{}", call(inner, &[&quiet, &low]));
                call(outer, &[&bounded, &high])
            }
            13 | 14 => call(self.random.pick(&["floor", "ceil", "trunc", "rint", "round", "roundeven"]), &[&a]),
            15 => call("sqrt", &[&a]),
            16 => format!("fdiv {ty} {a}, {}", self.operand(ty)),
            // A remainder is a loop with a round for each bit between the exponents.
            17 if ty.width() < 64 && self.context.repeats == 1 && self.random.one_in(3) => {
                format!("frem {ty} {a}, {}", self.operand(ty))
            }
            18 => {
                let exponents = I32.vector(ty.lanes);
                let exponent = if self.random.one_in(3) { self.operand(exponents) } else { self.field(exponents) };
                format!("call {ty} @llvm.ldexp({ty} {a}, {exponents} {exponent})")
            }
            19..22 => {
                let [x, y] = [(); 2].map(|()| self.tame(ty));
                if self.random.one_in(2) {
                    call("fmuladd", &[&x, &y, &a])
                } else {
                    let flags = self.random.pick(&["", "contract ", "contract "]);
                    let product = define!(self, Guard: ty, "fmul {flags}{ty} {x}, {y}");
                    let (op, mut sides) = (self.random.pick(&["fadd", "fsub"]), [product, a]);
                    sides.rotate_left(self.random.below(2) as usize);
                    format!("{op} {flags}{ty} {}, {}", sides[0], sides[1])
                }
            }
            _ => format!("{} {ty} {a}, {}", self.random.pick(&["fadd", "fsub", "fmul"]), self.operand(ty)),
        };
        self.computed(ty, format!("$ = {operation}"))
    }

    pub(super) fn float_comparison(&mut self, a: String, b: String, ty: Type) -> String {
        let (a, flags) = (self.without_denormals(a, ty), ty.flags());
        if self.random.one_in(6) {
            // Both kinds of NaN or neither.
            let classes = self.random.below(256) << 2 | self.random.pick(&[0, 3]);
            return define!(self, flags, "call {flags} @llvm.is.fpclass({ty} {a}, i32 {classes})");
        }
        let order = self.random.pick(&["eq", "ne", "lt", "le", "gt", "ge"]);
        let predicate = match self.random.below(8) {
            0 => self.random.pick(&["ord", "uno"]).into(),
            choice => format!("{}{order}", if choice < 5 { "o" } else { "u" }),
        };
        define!(self, flags, "fcmp {predicate} {ty} {a}, {b}")
    }

    /// Between types with as many lanes, of which at least one is a float.
    pub(super) fn convert_number(&mut self, value: String, from: Type, to: Type) -> String {
        let (value, sign) = (self.without_denormals(value, from), self.random.pick(&["s", "u"]));
        if from.is_int() {
            return define!(self, to, "{sign}itofp {from} {value} to {to}");
        }
        if to.is_int() && to.width() >= 8 && self.random.one_in(2) {
            // The plain conversion is poison out of range.
            let (flags, limit) = (from.flags(), literal(from, power_of_two(from, (to.width() as i32 - 1).min(15))));
            let text = format!(
                "$.a = call {from} @llvm.fabs({from} {value})\n  $.t = fcmp olt {from} $.a, {limit}
  $ = select {flags} $.t, {from} {}, {from} zeroinitializer",
                if sign == "s" { &value } else { "$.a" }
            );
            let in_range = self.line(Role::Guard, from, text);
            return define!(self, to, "fpto{sign}i {from} {in_range} to {to}");
        }
        if to.is_int() {
            return define!(self, to, "call {to} @llvm.fpto{sign}i.sat({from} {value})");
        }
        if from.width() == to.width() {
            let between = FLOAT.vector(to.lanes);
            let value = self.convert_number(value, from, between);
            return self.convert_number(value, between, to);
        }
        let op = if from.width() < to.width() { "fpext" } else { "fptrunc" };
        self.computed(to, format!("$ = {op} {from} {value} to {to}"))
    }

    /// A multiply-add in f32 of halves. Their product is exact, so fusing changes nothing.
    pub(super) fn mixed_precision(&mut self) {
        let [a, b, c] = [(); 3].map(|()| {
            let pair = self.operand(HALF.vector(2));
            let mut half = define!(self, HALF, "extractelement <2 x half> {pair}, i32 {}", self.random.below(2));
            if self.random.one_in(4) {
                half = define!(self, HALF, "fneg half {half}");
            }
            let wide = define!(self, Guard: FLOAT, "fpext half {half} to float");
            self.facts(&wide).into_iter().for_each(|facts| facts.is_loose = true);
            wide
        });
        let c = if self.random.one_in(2) { c } else { self.operand(FLOAT) };
        let text = match self.random.pick(&["fma", "fmuladd", "contract", ""]) {
            op if op.starts_with('f') => format!("$ = call float @llvm.{op}(float {a}, float {b}, float {c})"),
            flag => format!("$.p = fmul {flag} float {a}, {b}\n  $ = fadd {flag} float $.p, {c}"),
        };
        let mut result = self.computed(FLOAT, text);
        if self.random.one_in(2) {
            result = self.convert_number(result, FLOAT, HALF);
        }
        self.publish(&result);
    }

    /// The same operation on both halves of vectors, one at a time, as a packing pass would like to find it.
    pub(super) fn pair_of_operations(&mut self) {
        let scalar = self.random.pick(&[HALF, HALF, HALF, FLOAT, Type::int(16)]);
        let (ty, ops) =
            (scalar.vector(2), if scalar.is_int() { ["add", "sub", "mul"] } else { ["fadd", "fsub", "fmul"] });
        let (op, sources, swaps) = (self.random.pick(&ops), [self.operand(ty), self.operand(ty)], self.random.below(8));
        let mut result = "poison".to_owned();
        for lane in 0..2 {
            let [a, b] = [0, 1].map(|side| {
                let index = if swaps == side { self.random.below(2) } else { lane };
                define!(self, scalar, "extractelement {ty} {}, i32 {index}", sources[side as usize])
            });
            let text = format!("$ = {op} {scalar} {a}, {b}");
            let part = if scalar.is_int() { self.line(Role::Free, scalar, text) } else { self.computed(scalar, text) };
            result = define!(self, Guard: ty, "insertelement {ty} {result}, {scalar} {part}, i32 {lane}");
        }
        self.publish(&result);
    }
}
