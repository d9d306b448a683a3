//! Appends instructions to a block exactly as given, for passes that run outside the folding walk.

use crate::growth::{Bounded, SizeLimit};
use crate::rewrite::{Operand, Operation, build};
use wavecc_ir::Opcode::ExtractLane;
use wavecc_ir::{Block, Edge, Flags, Function, Opcode, Span, Terminator, Type, Value, ValueList};

pub(crate) struct Raw<'f> {
    pub func: &'f mut Function,
    pub block: Block,
    pub span: Span,
}

impl<'f> Raw<'f> {
    pub fn new(func: &'f mut Function, block: Block) -> Raw<'f> {
        Raw { func, block, span: Span::NONE }
    }

    /// Has `expand` replace each instruction that `is_wanted`. It may add blocks.
    pub fn replace_all(
        func: &mut Function,
        limit: SizeLimit,
        is_wanted: impl Fn(&Function, Value) -> bool,
        expand: impl Fn(&mut Raw<'_>, Value),
    ) -> Bounded {
        for block in func.blocks.keys() {
            if !func.blocks[block].insts.iter().any(|&value| is_wanted(func, value)) {
                continue;
            }
            let insts = std::mem::take(&mut func.blocks[block].insts);
            let terminator = std::mem::take(&mut func.blocks[block].terminator);
            let mut raw = Raw::new(func, block);
            for value in insts {
                if is_wanted(raw.func, value) {
                    expand(&mut raw, value)
                } else {
                    raw.push(value)
                }
                limit.check(raw.func)?;
            }
            raw.end(terminator, block);
        }
        Ok(())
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
    pub fn apply<const N: usize>(&mut self, op: impl Operation, ty: Option<Type>, operands: &[Operand; N]) -> Value {
        let op = op.opcode();
        let wide = operands.iter().find_map(|operand| match *operand {
            Operand::Value(value) => {
                Some(self.ty(value)).filter(|ty| ty.is_int() && ty.element_bits() > 64 && !ty.is_vector())
            }
            _ => None,
        });
        let widen = |&operand: &Operand| match (operand, wide) {
            (Operand::Int(bits), Some(ty)) => {
                let narrow = self.func.constant(Type::I64, bits);
                Operand::Value(self.inst(Opcode::SExt, ty, &[narrow]))
            }
            _ => operand,
        };
        let operands = operands.each_ref().map(widen);
        let (inferred, args) = Operand::resolve(self.func, op, &operands);
        self.inst(op, ty.unwrap_or(inferred), &args)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    /// An integer of any width.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let narrow = self.func.constant(Type::int(ty.bits().min(64)), bits);
        self.resize(narrow, ty)
    }

    pub fn param(&mut self, ty: Type) -> Value {
        let param = self.func.add_param(self.block, ty);
        self.func.set_span(param, self.span);
        param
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

    /// A bitcast that first cuts or zero-extends the bits to size.
    pub fn reinterpret(&mut self, mut value: Value, ty: Type) -> Value {
        let (from, to) = (self.ty(value).bits(), ty.bits());
        if from != to && from.max(to) > Type::MAX_INT_BITS {
            // No integer is this wide. Only an odd number of 16-bit lanes comes here, on its way to or from dwords.
            let mut halves = self.lanes_of(value, Type::I16);
            halves.resize(to as usize / 16, self.func.constant(Type::I16, 0));
            value = self.concatenate(&halves, Type::I16);
        } else if from != to {
            let int = self.bitcast(value, Type::int(from));
            value = self.resize(int, Type::int(to));
        }
        self.bitcast(value, ty)
    }

    /// The bytes of a value, cut into integers of one size.
    pub fn lanes_of(&mut self, value: Value, unit: Type) -> ValueList {
        match self.ty(value).bytes() / unit.bytes() {
            1 => ValueList::from_elem(self.reinterpret(value, unit), 1),
            lanes => {
                let vector = self.reinterpret(value, unit.vector(lanes));
                (0..lanes).map(|lane| build!(self, (ExtractLane vector lane))).collect()
            }
        }
    }

    /// The bytes of several values in a row, as a vector of `unit`; or the only value as it is.
    pub fn concatenate(&mut self, values: &[Value], unit: Type) -> Value {
        if let [only] = *values {
            return only;
        }
        let lanes: ValueList = values.iter().flat_map(|&value| self.lanes_of(value, unit)).collect();
        self.inst(Opcode::BuildVector, unit.vector(lanes.len() as u32), &lanes)
    }

    /// Makes `old` a bitcast of `new`, placed here. Folding removes it if the types are the same.
    pub fn define(&mut self, old: Value, new: Value) {
        self.func.redefine(old, Opcode::Bitcast, self.ty(old), Flags::NONE, &[new]);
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
