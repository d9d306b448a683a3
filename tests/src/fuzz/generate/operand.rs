//! Operands of any type: constants, inputs, earlier values and conversions of them; and what rearranges values.

use super::*;

/// The input has a section of this many bytes each for integers, halves, floats and doubles, and one to read past.
pub const SECTION: u32 = 256;

impl Generator {
    pub(super) fn operand(&mut self, ty: Type) -> String {
        if ty.is_pointer() {
            return self.pointer(ty);
        }
        let value = match self.random.below(16) {
            0..3 => self.constant(ty),
            3 | 4 => self.input(ty),
            5..8 if self.nesting < 3 => self.operation(ty),
            8 if ty.is_int() && self.nesting < 3 => self.field(ty),
            _ => self.variable(ty),
        };
        self.without_denormals(value, ty)
    }

    /// An operand that is no constant.
    pub(super) fn variable(&mut self, ty: Type) -> String {
        let fits = |value: &usize| {
            let facts = self.program.values[*value];
            facts.spread <= self.spread && !facts.ty.is_pointer()
        };
        let mut candidates: Vec<_> = self.body.scope.iter().copied().filter(fits).collect();
        let is_alike = |value: &usize| self.program.values[*value].ty == ty;
        if candidates.iter().any(is_alike) && !self.random.one_in(3) {
            candidates.retain(is_alike);
        }
        let reach = self.random.pick(&[1, 3, 6, usize::MAX]);
        if candidates.is_empty() {
            return self.input(ty);
        }
        let value = self.random.pick(&candidates[candidates.len().saturating_sub(reach)..]);
        self.is_used[value] = true;
        self.convert(name(value), self.program.values[value].ty, ty)
    }

    /// The bits of a number of this type, or of its lanes.
    pub(super) fn number(&mut self, ty: Type) -> u64 {
        let Some(fraction) = ty.fraction() else {
            let top = 1 << (ty.width().min(64) - 1);
            return match self.random.below(4) {
                0 => self.random.pick(&[0, 1, u64::MAX, top, top - 1, 0xff, 0xff00, 0xffff, 0xffff_0000, 0xff_ffff]),
                1 => u64::from(self.random.below(84)).wrapping_sub(18),
                2 => self.random.edgy() >> self.random.pick(&[32, 48]),
                _ => self.random.edgy(),
            };
        };
        let sign = u64::from(self.random.one_in(3)) << (ty.width() - 1);
        let infinity = (u64::MAX >> (65 - ty.width())) >> fraction << fraction;
        match self.random.below(8) {
            0 => sign,
            1..4 => sign | power_of_two(ty, self.random.pick(&[-1, 0, 0, 1, 2])),
            _ => match self.random.float(ty.width(), fraction) {
                // No constant signals.
                nan if nan & infinity == infinity && nan << (64 - fraction) != 0 => nan | 1 << (fraction - 1),
                bits => bits,
            },
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> String {
        if ty.lanes > 0 && self.random.one_in(2) {
            let lanes: Vec<_> =
                (0..ty.lanes).map(|_| format!("{} {}", ty.scalar(), self.constant(ty.scalar()))).collect();
            return format!("<{}>", lanes.join(", "));
        }
        literal(ty, if ty.width() == 0 { 0 } else { self.number(ty) })
    }

    /// A value from memory that nothing writes.
    pub(super) fn input(&mut self, ty: Type) -> String {
        if !ty.fills_its_bytes() && (ty.width() > 0 || ty.fields().iter().any(|field| field.1 == I1)) {
            let whole = Type::int(ty.bits().next_multiple_of(8).max(8));
            let loaded = self.input(whole);
            return self.convert(loaded, whole, ty);
        }
        let natural = (ty.bits().max(8) / 8).next_power_of_two().min(16);
        let align = if self.random.one_in(8) { self.random.pick(&[1, 2, 4]) } else { natural };
        let section = if ty.is_float() { ty.width().ilog2() - 3 } else { 0 };
        let (space, base) = match self.random.below(8) {
            0 => (4, "@table"),
            1 if self.body.result.is_none() => (4, "%constants"),
            _ => (GLOBAL, "%in"),
        };
        let (pointer, count) = (Type::pointer(space), SECTION / 2 / align);
        let index = match self.random.below(4) {
            0 if self.nesting < 3 => self.nested(|it| it.operand(I32)),
            _ if self.spread == Spread::Divergent && !self.random.one_in(6) => self.body.global_id.clone(),
            _ => self.random.below(count).to_string(),
        };
        let index = if index.starts_with('%') {
            define!(self, Guard: I32, "and i32 {index}, {}", count - 1)
        } else {
            self.random.below(count).to_string()
        };
        let offset = section * SECTION + align * self.random.below(count);
        let row = define!(self, Fixed: pointer, "getelementptr inbounds [{align} x i8], {pointer} {base}, i32 {index}");
        let at = define!(self, Fixed: pointer, "getelementptr inbounds i8, {pointer} {row}, i32 {offset}");
        let hint = self.random.pick(&["", "", "", "", ", !invariant.load !{}", ", !nontemporal !{i32 1}"]);
        define!(self, ty, "load {ty}, {pointer} {at}, align {align}{hint}")
    }

    pub(super) fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting += 1;
        let written = write(self);
        self.nesting -= 1;
        written
    }

    pub(super) fn operation(&mut self, ty: Type) -> String {
        self.nested(|it| match it.random.below(10) {
            _ if ty == I1 => it.condition(),
            0 => it.choice(ty),
            1 | 2 if ty.lanes > 0 => it.rearranged(ty),
            1 if ty.width() > 0 => it.lane_or_reduction(ty),
            _ if ty.is_int() => it.integer_operation(ty),
            _ if ty.is_float() => it.float_operation(ty),
            _ => {
                let (whole, (path, field)) = (it.operand(ty), it.random.pick(ty.fields()));
                let part = it.operand(field);
                define!(it, ty, "insertvalue {ty} {whole}, {field} {part}, {path}")
            }
        })
    }

    fn choice(&mut self, ty: Type) -> String {
        let flags = if self.random.one_in(2) { I1 } else { ty.flags() };
        let test = if flags == I1 { self.condition() } else { self.comparison(flags.lanes) };
        let (a, b) = (self.operand(ty), self.operand(ty));
        define!(self, ty, "select {flags} {test}, {ty} {a}, {ty} {b}")
    }

    fn lane_index(&mut self, lanes: u32) -> String {
        if !self.random.one_in(4) {
            return self.random.below(lanes).to_string();
        }
        let any = self.operand(I32);
        define!(self, Guard: I32, "urem i32 {any}, {lanes}")
    }

    fn rearranged(&mut self, ty: Type) -> String {
        let (a, scalar) = (self.operand(ty), ty.scalar());
        if self.random.one_in(2) {
            let (lane, index) = (self.operand(scalar), self.lane_index(ty.lanes));
            return define!(self, ty, "insertelement {ty} {a}, {scalar} {lane}, i32 {index}");
        }
        let b = self.operand(ty);
        self.shuffle([a, b], ty, ty.lanes)
    }

    fn shuffle(&mut self, [a, b]: [String; 2], from: Type, lanes: u32) -> String {
        let picks: Vec<_> = (0..lanes).map(|_| format!("i32 {}", self.random.below(2 * from.lanes))).collect();
        define!(
            self,
            from.vector(lanes),
            "shufflevector {from} {a}, {from} {b}, <{lanes} x i32> <{}>",
            picks.join(", ")
        )
    }

    fn lane_or_reduction(&mut self, ty: Type) -> String {
        let vector = ty.vector(if ty.width() > 64 { 2 } else { self.random.pick(&[2, 2, 3, 4]) });
        let whole = self.operand(vector);
        if ty.is_int() && self.random.one_in(3) {
            let op = self.random.pick(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
            return define!(self, ty, "call {ty} @llvm.vector.reduce.{op}({vector} {whole})");
        }
        let index = self.lane_index(vector.lanes);
        define!(self, ty, "extractelement {vector} {whole}, i32 {index}")
    }

    pub(super) fn cast(&mut self, op: &str, value: String, from: Type, to: Type) -> String {
        if from == to { value } else { define!(self, to, "{op} {from} {value} to {to}") }
    }

    /// Turns a value into one of another type, by any route.
    pub(super) fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        if from == to {
            value
        } else if !from.fields().is_empty() {
            let (path, field) = self.random.pick(from.fields());
            let part = define!(self, field, "extractvalue {from} {value}, {path}");
            self.convert(part, field, to)
        } else if !to.fields().is_empty() {
            to.fields().iter().fold("poison".into(), |whole, &(path, field)| {
                let part = self.convert(value.clone(), from, field);
                define!(self, Guard: to, "insertvalue {to} {whole}, {field} {part}, {path}")
            })
        } else if self.random.one_in(if from.lanes == to.lanes { 5 } else { 2 }) {
            let (whole, wanted) = (Type::int(from.bits()), Type::int(to.bits()));
            let value = self.exact(value, from);
            let bits = self.cast("bitcast", value, from, whole);
            let resized = self.resize(bits, whole, wanted);
            self.cast("bitcast", resized, wanted, to)
        } else if from.lanes != to.lanes {
            let relaned = self.with_lanes(value, from, to.lanes);
            self.convert(relaned, from.vector(to.lanes), to)
        } else if from.is_int() && to.is_int() {
            self.resize(value, from, to)
        } else {
            self.convert_number(value, from, to)
        }
    }

    fn with_lanes(&mut self, value: String, from: Type, lanes: u32) -> String {
        let to = from.vector(lanes);
        match (from.lanes, lanes) {
            (_, 0) => define!(self, to, "extractelement {from} {value}, i32 {}", self.random.below(from.lanes)),
            (0, _) => (0..lanes).fold("poison".into(), |whole, index| {
                let is_same = index == 0 || self.nesting > 3 || self.random.one_in(2);
                let lane = if is_same { value.clone() } else { self.nested(|it| it.nested(|it| it.operand(from))) };
                define!(self, Guard: to, "insertelement {to} {whole}, {from} {lane}, i32 {index}")
            }),
            _ => self.shuffle([value.clone(), value], from, lanes),
        }
    }

    /// Extends an integer, or takes some part of it.
    pub(super) fn resize(&mut self, mut value: String, from: Type, to: Type) -> String {
        let Some(spare) = from.width().checked_sub(to.width()) else {
            let op = self.random.pick(&["zext", "sext"]);
            return self.cast(op, value, from, to);
        };
        let step = self.random.pick(&[8, to.width()]);
        let offset = step * self.random.below(spare / step + 1);
        if offset > 0 {
            value = define!(self, from, "lshr {from} {value}, {}", literal(from, offset.into()));
        }
        self.cast("trunc", value, from, to)
    }
}
