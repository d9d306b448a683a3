//! Functions, and direct, indirect and recursive calls of them.

use super::output::EXACT;
use super::*;
use crate::fuzz::program::{Function, Phi, SHARE};

#[derive(Clone)]
pub struct Callee {
    /// One function, or two with the same type for a pointer to choose between.
    names: Vec<String>,
    /// Each with its attribute. The input, the output and a depth of recursion come before them.
    parameters: Vec<(Type, String)>,
    result: Type,
    needs_fixed_lanes: bool,
}

/// A callee may be called in a loop, so its own loops must be short.
const REPEATS: u32 = 8;

impl Generator {
    fn passable_type(&mut self) -> Type {
        let ty = self.random.pick(&self.palette);
        if ty.lanes > 0 && ty.width() <= 16 && !self.abilities.permutes { ty.scalar() } else { ty }
    }

    fn parameter(&mut self, is_direct: bool) -> (Type, String) {
        let ty = self.passable_type();
        match self.random.below(8) {
            0 => (Type::pointer(if self.abilities.flat { FLAT } else { PRIVATE }), String::new()),
            1 if is_direct && self.abilities.stores => {
                (Type::pointer(PRIVATE), format!("byval([{SHARE} x i8]) align 16 "))
            }
            2 if is_direct && ty.bits() <= 64 && ty.fills_its_bytes() => (ty, "inreg ".into()),
            3 if ty.is_int() && ty.lanes == 0 => (ty, self.random.pick(&["zeroext ", "signext "]).into()),
            _ => (ty, String::new()),
        }
    }

    pub(super) fn callee(&mut self) {
        let is_direct = !self.abilities.flat || !self.random.one_in(4);
        let count = self.random.pick(&[0, 1, 2, 3, 5, 12]);
        let mut callee = Callee {
            names: Vec::new(),
            parameters: (0..count).map(|_| self.parameter(is_direct)).collect(),
            result: self.passable_type(),
            needs_fixed_lanes: is_direct && self.random.one_in(2),
        };
        // With no scratch memory there is no room for an array in each callee, so they use the kernel's.
        if !self.abilities.stores {
            callee.parameters.push((Type::pointer(PRIVATE), String::new()));
        }
        for _ in 0..if is_direct { 1 } else { 2 } {
            callee.names.push(format!("@f{}_", self.program.functions.len()));
            self.function(&callee);
        }
        self.callees.push(callee);
    }

    /// Writes the last function that a callee names.
    fn function(&mut self, callee: &Callee) {
        let context = Context {
            depth: 1,
            repeats: REPEATS,
            is_convergent: false,
            has_fixed_lanes: callee.needs_fixed_lanes,
            may_return: true,
        };
        let (outer, own) =
            (std::mem::replace(&mut self.context, context), callee.names[callee.names.len() - 1].clone());
        self.open_body(Some(callee.result));
        let output = self.output_type();
        let [out, depth] =
            [output, I32].map(|ty| name(self.new_value(Facts { ty, spread: Spread::Divergent, is_loose: false })));
        let mut list = format!("ptr addrspace(1) %in, {output} {out}, i32 {depth}");
        self.body.outputs[EXACT] = out;
        for &(ty, ref attribute) in &callee.parameters {
            let spread = if attribute == "inreg " { Spread::Scalar } else { Spread::Divergent };
            let value = self.new_value(Facts { ty, spread, is_loose: !ty.is_int() && !ty.is_pointer() });
            list += &format!(", {ty} {attribute}{}", name(value));
            self.body.scope.push(value);
        }
        if self.abilities.stores {
            self.private_array();
        }
        self.budget = self.random.pick(&[0, 1, 2, 6]);
        self.write_statements(self.budget / 2);
        if self.abilities.flat && self.random.one_in(5) {
            self.recurse(callee, &own, &depth);
        }
        self.write_statements(self.budget);
        self.write_return();
        self.observe_unused(0);

        let inlining = if self.abilities.flat { self.random.pick(&["", " noinline", " noinline"]) } else { "" };
        let signature = format!("internal {} {own}({list}) convergent{inlining}{}", callee.result, self.float_mode());
        let blocks = std::mem::take(&mut self.body.blocks);
        self.program.functions.push(Function { name: own, signature, blocks });
        self.context = outer;
    }

    fn recurse(&mut self, callee: &Callee, own: &str, depth: &str) {
        let (before, [call, join]) = (self.body.current, [0, 1].map(|index| self.body.blocks.len() + index));
        self.body.blocks.resize_with(join + 1, Block::default);
        let (otherwise, test) = (self.operand(callee.result), define!(self, Fixed: I1, "icmp ne i32 {depth}, 0"));
        let block = self.block();
        (block.exit, block.targets, block.way_out) = (format!("br i1 {test}, ^, ^"), vec![call, join], Some(join));
        self.body.current = call;
        let less = define!(self, Guard: I32, "sub i32 {depth}, 1");
        let returned = self.write_call(callee, own, &less);
        (self.block().exit, self.block().targets) = ("br ^".into(), vec![join]);
        self.body.current = join;
        let value =
            self.new_value(Facts { ty: callee.result, spread: Spread::Divergent, is_loose: !callee.result.is_int() });
        self.block().phis.push(Phi { value, role: Role::Free, incoming: vec![(before, otherwise), (call, returned)] });
        self.body.scope.push(value);
    }

    pub(super) fn call(&mut self) {
        let is_allowed = |callee: &&Callee| self.context.has_fixed_lanes || !callee.needs_fixed_lanes;
        let callees: Vec<_> = self.callees.iter().filter(is_allowed).cloned().collect();
        if callees.is_empty() || self.context.repeats > REPEATS {
            return self.expression();
        }
        let callee = self.random.pick(&callees);
        let mut target = self.random.pick(&callee.names);
        if let [a, b] = &callee.names[..] {
            let spread = self.random_spread();
            let test = self.within(spread, Self::condition);
            target = define!(self, Fixed: Type::pointer(FLAT), "select i1 {test}, ptr {a}, ptr {b}");
        }
        let any = self.operand(I32);
        let depth = define!(self, Guard: I32, "and i32 {any}, {}", if self.context.repeats > 1 { 1 } else { 3 });
        let result = self.write_call(&callee, &target, &depth);
        self.publish(&result);
    }

    fn write_call(&mut self, callee: &Callee, target: &str, depth: &str) -> String {
        let mut list =
            format!("ptr addrspace(1) %in, {} {}, i32 {depth}", self.output_type(), self.body.outputs[EXACT]);
        for &(ty, ref attribute) in &callee.parameters {
            let spread = if attribute == "inreg " { Spread::Uniform } else { self.random_spread() };
            list += &format!(", {ty} {attribute}{}", self.within(spread, |it| it.operand(ty)));
        }
        let result = define!(self, Effect: callee.result, "call {} {target}({list})", callee.result);
        self.facts(&result).into_iter().for_each(|facts| facts.is_loose = !callee.result.is_int());
        result
    }
}
