//! One walk in reverse post-order that folds, legalises and numbers every instruction.
//!
//! Whatever a rule emits goes through the same three steps at once, so an expansion is itself folded, expanded
//! further and shared, and nothing iterates. The walk leaves dead instructions behind: `dead` must follow it.

mod build;
mod demand;
mod numbering;

pub(crate) use build::{Operand, Operation, build};

use crate::growth::SizeLimit;
use crate::known::{Known, KnownBits, around_loop};
use crate::{Capabilities, Cfg};
use cranelift_entity::EntityRef;
use numbering::Numbering;
use wavecc_ir::{Access, AddressSpace, Block, Diagnostic, Flags, Function, Opcode, Span, Terminator, Type, Value};

#[derive(Default)]
pub(crate) struct Buffers {
    known: KnownBits,
    numbering: Numbering,
    /// What each of the function's original values has become.
    replacements: Vec<Value>,
    /// Whether a value is new or replaced since the last walk, so that its users may fold.
    is_fresh: Vec<bool>,
    used_halves: Vec<u8>,
    visited: Vec<bool>,
    reached: Vec<bool>,
    /// The instructions of the current block, so far.
    output: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Simplify,
    /// Also expands what legal form forbids.
    Legalize,
    /// Legalises again, but looks only at what has been added since the last walk, at bitcasts, and at their users.
    Refold,
}

pub(crate) struct Rewriter<'a> {
    pub func: &'a mut Function,
    pub capabilities: &'a Capabilities,
    pub mode: Mode,
    /// Whether the implicit arguments have the layout of code object version 5 and later.
    pub has_implicit_sizes: bool,
    /// Whether anything may leave half of an i64 unused.
    pub has_truncations: bool,
    folded_branches: bool,
    pub limit: SizeLimit,
    cfg: &'a Cfg,
    buffers: &'a mut Buffers,
    block: Block,
    /// The instruction that is being rewritten.
    origin: Option<Value>,
    error: Option<Diagnostic>,
}

/// An operation that may not yet exist as an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Expr<'a> {
    pub op: Opcode,
    pub ty: Type,
    pub flags: Flags,
    pub args: &'a [Value],
}

impl Buffers {
    /// What the last walk learnt. It still holds for the values that have not been redefined.
    pub fn known(&self) -> &KnownBits {
        &self.known
    }
}

impl<'a> Rewriter<'a> {
    pub fn new(
        func: &'a mut Function,
        capabilities: &'a Capabilities,
        cfg: &'a Cfg,
        buffers: &'a mut Buffers,
        mode: Mode,
        limit: SizeLimit,
    ) -> Self {
        Rewriter {
            func,
            capabilities,
            mode,
            limit,
            has_implicit_sizes: false,
            has_truncations: false,
            folded_branches: false,
            cfg,
            buffers,
            block: Function::ENTRY,
            origin: None,
            error: None,
        }
    }

    /// Says whether the graph has lost an edge.
    pub fn run(mut self) -> Result<bool, Diagnostic> {
        let buffers = &mut *self.buffers;
        let settled = if self.mode == Mode::Refold { buffers.known.covered() } else { 0 };
        buffers.known.keep_only(self.func, settled);
        buffers.numbering.reset(self.func.values.len() - settled);
        crate::refill(&mut buffers.is_fresh, settled, false);
        buffers.is_fresh.resize(self.func.values.len(), true);
        buffers.used_halves.clear();
        if self.mode == Mode::Legalize && self.has_truncations {
            demand::find_used_halves(self.func, self.cfg, &mut buffers.used_halves);
        }
        buffers.replacements.clear();
        buffers.replacements.extend((0..self.func.values.len() as u32).map(Value::from_u32));
        crate::refill(&mut buffers.visited, self.func.blocks.len(), false);
        crate::refill(&mut buffers.reached, self.func.blocks.len(), false);
        for &block in self.cfg.dominator_order() {
            if self.is_reachable(block) {
                self.rewrite_block(block)?;
            } else {
                self.func.blocks[block].insts.clear();
                self.func.blocks[block].terminator = Terminator::Unreachable;
            }
            self.buffers.visited[block.index()] = true;
        }

        self.error.map_or(Ok(self.folded_branches), Err)
    }

    /// Whether a block may still run now that branches before it have been folded.
    fn is_reachable(&mut self, block: Block) -> bool {
        let Buffers { visited, reached, .. } = &mut *self.buffers;
        let enters_cycle = |&from: &Block| !visited[from.index()] && !self.cfg.dominates(block, from);
        reached[block.index()] = match self.cfg.idom(block) {
            _ if block == Function::ENTRY => true,
            dominator if !reached[dominator.index()] => false,
            _ => reached[block.index()] || self.cfg.predecessors(block).iter().any(enters_cycle),
        };
        reached[block.index()]
    }

    fn rewrite_block(&mut self, block: Block) -> Result<(), Diagnostic> {
        self.block = block;
        let mut insts = std::mem::take(&mut self.func.blocks[block].insts);
        self.buffers.output.clear();
        if block != Function::ENTRY {
            self.rewrite_params(block);
        }
        let mut rest = &insts[..];
        while let [value, others @ ..] = self.keep_settled(rest) {
            self.rewrite_inst(*value);
            self.limit.check(self.func)?;
            rest = others;
        }
        self.rewrite_terminator(block);
        insts.clone_from(&self.buffers.output);
        self.func.blocks[block].insts = insts;
        Ok(())
    }

    /// Learns what the edges seen so far say about each parameter, and replaces one that always gets the same value.
    fn rewrite_params(&mut self, block: Block) {
        for index in 0..self.func.blocks[block].params.len() {
            let param = self.func.blocks[block].params[index];
            let (mut only, mut unique, mut known) = (None, true, None::<Known>);
            for arg in self.incoming(block, index, true) {
                unique &= *only.get_or_insert(arg) == arg;
                known = Some(known.map_or(self.known(arg), |known| known.either(self.known(arg))));
            }
            for arg in self.incoming(block, index, false) {
                unique &= arg == param;
                known = known.map(|known| around_loop(self.func, param, known, arg));
            }
            match (only, known) {
                (Some(only), _) if unique => self.replace(param, only),
                (_, Some(known)) => self.buffers.known.set(param, known),
                _ => {}
            }
        }
    }

    /// The arguments for a block's parameter, on the edges that have or have not been rewritten.
    fn incoming(&self, block: Block, index: usize, visited: bool) -> impl Iterator<Item = Value> + '_ {
        let from =
            self.cfg.predecessors(block).iter().filter(move |from| self.buffers.visited[from.index()] == visited);
        let edges = from.flat_map(|&from| self.func.blocks[from].terminator.edges());
        edges.filter(move |edge| edge.target == block).map(move |edge| edge.args[index])
    }

    /// Keeps the leading instructions that a refold need not look at, and gives the rest.
    #[inline]
    fn keep_settled<'i>(&mut self, insts: &'i [Value]) -> &'i [Value] {
        if self.mode != Mode::Refold {
            return insts;
        }
        let (func, is_fresh) = (&*self.func, &mut self.buffers.is_fresh[..]);
        let is_settled = |value: &&Value| {
            is_fresh[value.index()] |= matches!(func.op(**value), Opcode::Bitcast);
            !is_fresh[value.index()] && !func.args(**value).iter().any(|arg| is_fresh[arg.index()])
        };
        let (settled, rest) = insts.split_at(insts.iter().take_while(is_settled).count());
        if !settled.is_empty() {
            self.buffers.output.extend_from_slice(settled);
        }
        rest
    }

    #[inline]
    fn rewrite_inst(&mut self, value: Value) {
        let replacements = &self.buffers.replacements[..];
        let replace = |arg: &mut Value| {
            *arg = replacements[arg.index()];
            *arg
        };
        let (few, many);
        let args = match self.func.args_mut(value) {
            [a, b] => {
                few = [replace(a), replace(b), value];
                &few[..2]
            }
            [a] => {
                few = [replace(a), value, value];
                &few[..1]
            }
            [a, b, c] => {
                few = [replace(a), replace(b), replace(c)];
                &few[..]
            }
            args => {
                args.iter_mut().for_each(|arg| *arg = replacements[arg.index()]);
                many = smallvec::SmallVec::<[Value; 16]>::from_slice(args);
                &many[..]
            }
        };
        let inst = &self.func.values[value];
        let expr = Expr { op: inst.op, ty: inst.ty, flags: inst.flags, args };
        self.origin = Some(value);
        let half = if expr.ty == Type::I64 { self.compute_used_half(value, expr) } else { None };
        let result = match half.or_else(|| self.reduce(expr)) {
            Some(simpler) => simpler,
            None => self.place(value),
        };
        if result != value {
            self.replace(value, result);
        }
    }

    fn span(&self) -> Span {
        self.origin.map_or(self.func.span, |value| self.func.span_of(value))
    }

    fn rewrite_terminator(&mut self, block: Block) {
        let mut terminator = std::mem::take(&mut self.func.blocks[block].terminator);
        terminator.for_each_use_mut(|value| *value = self.buffers.replacements[value.index()]);
        if let Terminator::Branch(condition, edges) = &mut terminator {
            if let Some(inverse) = self.negated(*condition) {
                *condition = inverse;
                edges.swap(0, 1);
            }
            let same = edges[0] == edges[1] || self.func.op(*condition) == Opcode::Undef;
            if let Some(holds) = self.func.as_const(*condition).or(same.then_some(1)) {
                self.folded_branches = true;
                terminator = Terminator::Jump(edges[usize::from(holds == 0)].clone());
            }
        }
        for edge in terminator.edges() {
            self.buffers.reached[edge.target.index()] = true;
        }
        self.func.blocks[block].terminator = terminator;
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.buffers.is_fresh[old.index()] = true;
        self.buffers.replacements[old.index()] = new;
    }

    #[inline]
    fn reduce(&mut self, expr: Expr<'_>) -> Option<Value> {
        if self.is_plain_float_arithmetic(expr) { None } else { self.apply_rules(expr) }
    }

    /// The commonest operations of all, to which no rule applies unless an operand is a constant.
    #[inline]
    fn is_plain_float_arithmetic(&self, expr: Expr<'_>) -> bool {
        use Opcode::*;
        matches!(expr.op, FAdd | FSub | FMul | Fma | FMulAdd)
            && matches!(expr.ty, Type::F32 | Type::F64)
            && expr.args.iter().all(|&arg| self.func.as_const(arg).is_none())
    }

    #[inline(never)]
    fn apply_rules(&mut self, expr: Expr<'_>) -> Option<Value> {
        match self.fold(expr) {
            None if self.mode != Mode::Simplify => self.legalize(expr),
            folded => folded,
        }
    }

    /// The value of an operation, with as few new instructions as the rules can find.
    pub fn emit(&mut self, op: Opcode, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let expr = Expr { op, ty, flags, args };
        self.reduce(expr).unwrap_or_else(|| self.emit_exactly(expr))
    }

    /// The value of an operation, with no rule applied.
    pub fn emit_exactly(&mut self, expr: Expr<'_>) -> Value {
        let value = self.func.create(expr.op, expr.ty, expr.flags, expr.args, self.span());
        self.buffers.known.cover(self.func);
        self.place(value)
    }

    /// Appends an instruction to the block, unless an equal one dominates it.
    #[inline(always)]
    fn place(&mut self, value: Value) -> Value {
        let (func, Buffers { numbering, output, known, .. }) = (&mut *self.func, &mut *self.buffers);
        let result =
            if is_repeatable(func, value) { numbering.find_or_add(func, self.cfg, value, self.block) } else { value };
        if result == value {
            output.push(value);
        } else {
            func.values[result].flags = func.values[result].flags & func.values[value].flags;
        }
        // For a repeat too: what was known may have rested on a flag that has just been dropped.
        known.update(func, result);
        result
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.func.constant(ty, bits);
        self.buffers.known.cover(self.func);
        value
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        let value = self.func.undef(ty);
        self.buffers.known.cover(self.func);
        value
    }

    #[inline]
    pub fn known(&self, value: Value) -> Known {
        self.buffers.known.of(value)
    }

    /// Records that the current instruction cannot be compiled, and gives a value to carry on with.
    #[cold]
    pub fn refuse(&mut self, ty: Type, message: String, help: &str) -> Value {
        let span = self.span();
        self.error.get_or_insert_with(|| Diagnostic::error(span, message).help(help));
        self.undef(ty)
    }
}

/// Whether a load gives the same value whenever it runs.
pub(crate) fn is_invariant(access: Access, space: AddressSpace) -> bool {
    access.is_plain()
        && (access.has(Access::INVARIANT) || matches!(space.wide(), AddressSpace::CONSTANT | AddressSpace::CONSTANT_32))
}

/// Whether an instruction gives the same value wherever its operands are the same.
#[inline(always)]
pub(crate) fn is_repeatable(func: &Function, value: Value) -> bool {
    match func.op(value) {
        Opcode::Load(access) => is_invariant(access, crate::space_of(func, func.args(value)[0])),
        // An intrinsic with several results must stay just before them.
        op => op.is_pure() && func.ty(value) != Type::VOID,
    }
}
