//! Makes values visible to the comparison.

use super::*;
use crate::fuzz::program::OUTPUTS;

/// The row of [`OUTPUTS`] for what must match to the bit.
pub const EXACT: usize = 3;

impl Generator {
    /// Stores the values of the scope, from this position on, that nothing has used.
    pub(super) fn observe_unused(&mut self, start: usize) {
        for position in start..self.body.scope.len() {
            let value = self.body.scope[position];
            if !self.is_used[value] {
                self.observe(name(value), self.program.values[value].ty);
            }
        }
    }

    pub(super) fn observe(&mut self, value: String, ty: Type) {
        for &(path, field) in ty.fields() {
            let part = define!(self, field, "extractvalue {ty} {value}, {path}");
            self.observe(part, field);
        }
        if ty.width() == 0 {
            return;
        }
        // A plain store in a loop shows only the last round.
        if !self.abilities.stores || self.context.repeats > 1 && self.random.one_in(2) {
            return self.add_to_checksum(value, ty);
        }
        let typed = [HALF, FLOAT, DOUBLE].iter().position(|&float| float == ty.scalar());
        if let Some(output) = typed.filter(|_| self.body.result.is_none()) {
            return self.store_result(output, ty, |at| format!("store {ty} {value}, {at}"));
        }
        let value = self.exact(value, ty);
        let stored = if ty.fills_its_bytes() { ty } else { Type::int(ty.bits().next_multiple_of(8)) };
        let value = if stored == ty { value } else { self.all_bits(value, ty, stored) };
        self.store_result(EXACT, stored, |at| format!("store {stored} {value}, {at}"));
    }

    fn all_bits(&mut self, value: String, ty: Type, wider: Type) -> String {
        let whole = Type::int(ty.bits());
        let bits = self.cast("bitcast", value, ty, whole);
        self.cast("zext", bits, whole, wider)
    }

    fn add_to_checksum(&mut self, value: String, ty: Type) {
        let (value, dwords) = (self.exact(value, ty), ty.bits().div_ceil(32));
        let (whole, parts) = (Type::int(32 * dwords), I32.vector(dwords));
        let mut folded = self.all_bits(value, ty, whole);
        if dwords > 1 {
            let vector = self.cast("bitcast", folded, whole, parts);
            folded = define!(self, I32, "call i32 @llvm.vector.reduce.add({parts} {vector})");
        }
        self.store_result(EXACT, I32, |at| {
            format!(
                "$.a = load i32, {at}\n  $.b = mul i32 $.a, 31\n  $.c = add i32 $.b, {folded}\n  store i32 $.c, {at}"
            )
        });
    }

    /// `write` gets a pointer to a new place in an output, with its alignment.
    fn store_result(&mut self, output: usize, ty: Type, write: impl FnOnce(&str) -> String) {
        let (pointer, bytes) = (self.output_type(), ty.bits() / 8);
        let offset = if self.abilities.stores { "#slot".into() } else { (4 * self.random.below(4)).to_string() };
        let access = write(&format!("{pointer} $.p, align {}", bytes.next_power_of_two().min(16)));
        self.effect(format!(
            "$.p = getelementptr i8, {pointer} {}, i32 {offset}\n  {access}",
            self.body.outputs[output]
        ));
        let slot = self.abilities.stores.then_some((output, bytes));
        self.block().lines.last_mut().into_iter().for_each(|line| line.slot = slot);
    }

    pub(super) fn output_type(&self) -> Type {
        Type::pointer(if self.abilities.stores { GLOBAL } else { PRIVATE })
    }

    /// Finds the work-item's part of each output. With no stores, results gather in private memory.
    pub(super) fn open_outputs(&mut self) {
        let (pointer, id) = (self.output_type(), self.body.global_id.clone());
        self.body.outputs = OUTPUTS.map(|(name, _)| {
            let text = match self.abilities.stores {
                true => format!("$ = getelementptr [#stride{name} x i8], {pointer} {name}, i32 {id}"),
                false => format!("$ = alloca <4 x i32>, addrspace(5)\n  store <4 x i32> zeroinitializer, {pointer} $"),
            };
            let part = self.line(Role::Fixed, pointer, text);
            self.with_spread(part, Spread::Divergent)
        });
    }
}
