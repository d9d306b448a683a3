//! Appends instructions to a function.

use crate::{Block, Edge, Flags, Function, Opcode, Span, Terminator, Type, Value};

pub struct Builder<'f> {
    pub func: &'f mut Function,
    pub block: Block,
    /// Given to every new instruction.
    pub span: Span,
}

impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Function, block: Block) -> Builder<'f> {
        Builder { func, block, span: Span::NONE }
    }

    #[inline]
    pub fn inst(&mut self, op: Opcode, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let value = self.func.create(op, ty, flags, args, self.span);
        self.func.blocks[self.block].insts.push(value);
        value
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.func.blocks[self.block].terminator = Terminator::Jump(Edge::new(target, args));
    }

    pub fn branch(&mut self, condition: Value, if_true: Edge, if_false: Edge) {
        self.func.blocks[self.block].terminator = Terminator::Branch(condition, [if_true, if_false]);
    }
}
