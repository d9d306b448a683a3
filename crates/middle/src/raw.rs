//! Appends instructions to a block exactly as given, for passes that run outside the folding walk.

use crate::rewrite::{Operand, Operation};
use wavecc_ir::{Block, Edge, Flags, Function, Opcode, Span, Terminator, Type, Value};

pub(crate) struct Raw<'f> {
    pub func: &'f mut Function,
    pub block: Block,
    pub span: Span,
}

impl<'f> Raw<'f> {
    pub fn new(func: &'f mut Function, block: Block) -> Raw<'f> {
        Raw { func, block, span: Span::NONE }
    }

    pub fn inst(&mut self, op: Opcode, ty: Type, args: &[Value]) -> Value {
        let value = self.func.create(op, ty, Flags::NONE, args, self.span);
        self.push(value);
        value
    }

    pub fn push(&mut self, value: Value) {
        self.func.blocks[self.block].insts.push(value);
    }

    /// What `build!` calls.
    pub fn apply(&mut self, op: impl Operation, ty: Option<Type>, operands: &[Operand]) -> Value {
        let op = op.opcode();
        let (inferred, args) = Operand::resolve(self.func, op, operands);
        self.inst(op, ty.unwrap_or(inferred), &args)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    pub fn param(&mut self, ty: Type) -> Value {
        self.func.add_param(self.block, ty)
    }

    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.inst(Opcode::Bitcast, ty, &[value]) }
    }

    /// Truncates or zero-extends an integer.
    pub fn resize(&mut self, value: Value, ty: Type) -> Value {
        match self.ty(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.inst(Opcode::ZExt, ty, &[value]),
            std::cmp::Ordering::Greater => self.inst(Opcode::Trunc, ty, &[value]),
        }
    }

    /// Makes `old` a copy of `new`, placed here. Folding removes the copy.
    pub fn define(&mut self, old: Value, new: Value) {
        self.func.redefine(old, Opcode::Bitcast, self.ty(new), Flags::NONE, &[new]);
        self.push(old);
    }

    /// Runs `body` at least once, and again while the condition that it gives holds. Gives its last values.
    pub fn repeat<const N: usize>(
        &mut self,
        initial: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> (Value, [Value; N]),
    ) -> [Value; N] {
        let header = self.func.add_block();
        self.end(Terminator::Jump(Edge::new(header, &initial)), header);
        let params = initial.map(|value| self.param(self.ty(value)));
        let (again, next) = body(self, params);
        let exit = self.func.add_block();
        self.end(Terminator::Branch(again, [Edge::new(header, &next), Edge::new(exit, &[])]), exit);
        next
    }

    /// Runs `body` if the condition holds. Gives its values, or else `otherwise`.
    pub fn when<const N: usize>(
        &mut self,
        condition: Value,
        otherwise: [Value; N],
        body: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let (then, join) = (self.func.add_block(), self.func.add_block());
        self.end(Terminator::Branch(condition, [Edge::new(then, &[]), Edge::new(join, &otherwise)]), then);
        let values = body(self);
        self.end(Terminator::Jump(Edge::new(join, &values)), join);
        otherwise.map(|value| self.param(self.ty(value)))
    }

    /// Ends the current block and carries on in another.
    pub fn end(&mut self, terminator: Terminator, next: Block) {
        self.func.blocks[self.block].terminator = terminator;
        self.block = next;
    }
}
