//! A function's storage: one flat array of values, and blocks that list them in order.

use crate::{Attributes, Bits, CallingConvention, Flags, Linkage, Opcode, Param, Span, Symbol, Type, Visibility};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An instruction and its result, a constant, or a block parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "%v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

pub type ValueList = SmallVec<[Value; 4]>;

const INLINE_OPERANDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Opcode,
    pub ty: Type,
    pub flags: Flags,
    count: u16,
    /// The operands; or, if there are more than fit, their start in the function's pool.
    operands: [Value; INLINE_OPERANDS],
}

impl Inst {
    /// One of the first three operands of an instruction that has no more than three.
    #[inline]
    pub fn arg(&self, index: usize) -> Value {
        debug_assert!(index < self.count as usize && self.count as usize <= INLINE_OPERANDS);
        self.operands[index]
    }
}

/// A jump to a block, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub args: ValueList,
}

impl Edge {
    pub fn new(target: Block, args: &[Value]) -> Edge {
        Edge { target, args: ValueList::from_slice(args) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the condition holds.
    Branch(Value, [Edge; 2]),
    Return(ValueList),
    #[default]
    Unreachable,
}

impl Terminator {
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_mut(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Return(_) | Terminator::Unreachable => &mut [],
        }
    }

    /// The values that the terminator itself reads: its condition or what it returns.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch(condition, _) => std::slice::from_ref(condition),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        }
    }

    /// Visits the operands and the arguments of every edge.
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        self.operands().iter().copied().for_each(&mut visit);
        for edge in self.edges() {
            edge.args.iter().copied().for_each(&mut visit);
        }
    }

    pub fn for_each_use_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Terminator::Branch(condition, _) => visit(condition),
            Terminator::Return(values) => values.iter_mut().for_each(&mut visit),
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        for edge in self.edges_mut() {
            edge.args.iter_mut().for_each(&mut visit);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: ValueList,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
}

/// A definition, or a declaration if it has no blocks. Blocks that the entry does not reach are ignored.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub span: Span,
    pub convention: CallingConvention,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub attributes: Attributes,
    /// Describes the parameters of the entry block.
    pub params: Vec<Param>,
    pub results: Vec<Param>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, Inst>,
    spans: Vec<Span>,
    pool: Vec<Value>,
    numbers: FxHashMap<(u64, Type), Value>,
    /// Addresses and undefined values.
    constants: FxHashMap<(Opcode, Type), Value>,
}

impl Function {
    /// No edge leads here.
    pub const ENTRY: Block = Block(0);

    /// The kernels that the runtime launches when it loads a code object, and when it unloads it.
    pub const INIT_KERNEL: &str = "amdgcn.device.init";
    pub const FINI_KERNEL: &str = "amdgcn.device.fini";

    pub fn new(name: impl Into<String>, convention: CallingConvention) -> Function {
        Function { name: name.into(), convention, ..Function::default() }
    }

    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn is_kernel(&self) -> bool {
        self.convention == CallingConvention::Kernel
    }

    /// A measure of its memory: the values, with eight operands of long lists counting as one more.
    #[inline]
    pub fn size(&self) -> usize {
        self.values.len() + self.pool.len() / 8
    }

    pub fn reserve(&mut self, values: usize) {
        self.values.reserve(values);
        self.spans.reserve(values);
        self.numbers.reserve(values / 8);
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Opcode::Param, ty, Flags::NONE, &[], Span::NONE);
        self.blocks[block].params.push(param);
        param
    }

    /// Makes an instruction that is not yet in any block. It takes at most 65,535 operands.
    #[inline]
    pub fn create(&mut self, op: Opcode, ty: Type, flags: Flags, args: &[Value], span: Span) -> Value {
        let inst = self.make_inst(op, ty, flags, args);
        self.spans.push(span);
        self.values.push(inst)
    }

    /// Changes what a value computes, keeping its place and its uses.
    pub fn redefine(&mut self, value: Value, op: Opcode, ty: Type, flags: Flags, args: &[Value]) {
        self.values[value] = self.make_inst(op, ty, flags, args);
    }

    #[inline]
    fn make_inst(&mut self, op: Opcode, ty: Type, flags: Flags, args: &[Value]) -> Inst {
        let operands = match *args {
            [] => [Value(0); INLINE_OPERANDS],
            [a] => [a, Value(0), Value(0)],
            [a, b] => [a, b, Value(0)],
            [a, b, c] => [a, b, c],
            _ => {
                let start = Value(self.pool.len() as u32);
                self.pool.extend_from_slice(args);
                [start, Value(0), Value(0)]
            }
        };
        Inst { op, ty, flags, count: args.len() as u16, operands }
    }

    /// The one value for a scalar constant. Bits beyond the type's width are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = if ty.bits() >= 64 { bits } else { bits & ((1 << ty.bits()) - 1) };
        match self.numbers.get(&(bits, ty)) {
            Some(&known) => known,
            None => self.new_constant(ty, bits),
        }
    }

    #[inline(never)]
    fn new_constant(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.create(Opcode::Const(Bits::new(bits)), ty, Flags::NONE, &[], Span::NONE);
        self.numbers.insert((bits, ty), value);
        value
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Opcode::Undef, ty)
    }

    pub fn address(&mut self, ty: Type, symbol: Symbol) -> Value {
        self.intern(Opcode::Address(symbol), ty)
    }

    fn intern(&mut self, op: Opcode, ty: Type) -> Value {
        let next = self.values.next_key();
        let value = *self.constants.entry((op, ty)).or_insert(next);
        if value == next {
            self.create(op, ty, Flags::NONE, &[], Span::NONE);
        }
        value
    }

    /// Makes every call and address refer to another symbol, as moving the function to another module needs.
    /// A function must be replaced by a function.
    pub fn replace_symbols<E>(&mut self, mut replace: impl FnMut(Symbol) -> Result<Symbol, E>) -> Result<(), E> {
        self.constants.retain(|(op, _), _| !matches!(op, Opcode::Address(_)));
        for (value, inst) in &mut self.values {
            match inst.op {
                Opcode::Address(symbol) => {
                    inst.op = Opcode::Address(replace(symbol)?);
                    self.constants.insert((inst.op, inst.ty), value);
                }
                Opcode::Call(callee) if let Symbol::Function(callee) = replace(Symbol::Function(callee))? => {
                    inst.op = Opcode::Call(callee)
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    pub fn op(&self, value: Value) -> Opcode {
        self.values[value].op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// Where the value was written, or failing that its function.
    #[inline]
    pub fn span_of(&self, value: Value) -> Span {
        Some(self.spans[value.0 as usize]).filter(|&span| span != Span::NONE).unwrap_or(self.span)
    }

    #[inline]
    pub fn set_span(&mut self, value: Value, span: Span) {
        self.spans[value.0 as usize] = span;
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self.values[value];
        match inst.count as usize {
            count @ ..=INLINE_OPERANDS => &inst.operands[..count],
            count => &self.pool[inst.operands[0].0 as usize..][..count],
        }
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.values[value];
        match inst.count as usize {
            count @ ..=INLINE_OPERANDS => &mut inst.operands[..count],
            count => &mut self.pool[inst.operands[0].0 as usize..][..count],
        }
    }

    /// A constant's bits, zero-extended.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Opcode::Const(bits) => Some(bits.get()),
            _ => None,
        }
    }

    /// A constant's bits, sign-extended.
    #[inline]
    pub fn as_signed_const(&self, value: Value) -> Option<i64> {
        let bits = self.as_const(value)?;
        let unused = 64u32.saturating_sub(self.ty(value).bits());
        Some((bits << unused) as i64 >> unused)
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks[block].terminator.edges().iter().map(|edge| edge.target)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_instruction_is_half_a_cache_line() {
        assert_eq!(size_of::<super::Inst>(), 32);
    }
}
