//! Variables, blocks, calls and structured control flow.

use wavecc_driver::ir::{self, Edge, Flags, Opcode, Terminator};

use super::{Draft, Function, FunctionBuilder, IntCC, Stamp, Type, Value};
use crate::Error;

/// A basic block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    function: Stamp,
    inner: ir::Block,
}

/// A value that can be assigned many times. It lives in registers: the compiler constructs the SSA form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    /// Its address is never handed out, so `promote` always removes it, at `-O0` too.
    slot: Value,
    ty: Type,
}

/// Variables. They need no declaring of blocks or phis, and work across any control flow.
///
/// ```
/// # use wavecc::{IntCC, Module, Type};
/// # let mut module = Module::new();
/// let (mut b, [out, n]) = module.kernel("at_least_one", [Type::GLOBAL_PTR, Type::I32]);
/// let (result, one) = (b.variable(n), b.i32(1));
/// let is_small = b.icmp(IntCC::Slt, n, one);
/// b.if_then(is_small, |b| b.set(result, one));
/// let result = b.get(result);
/// b.store(out, result);
/// b.ret();
/// # module.to_ir().unwrap();
/// ```
impl FunctionBuilder<'_> {
    /// A new variable, which is set to `initial` here and keeps its type.
    pub fn variable(&mut self, initial: Value) -> Variable {
        let ty = self.type_of(initial);
        let variable = Variable { slot: self.private_array(ty, 1), ty };
        self.set(variable, initial);
        variable
    }

    /// What the variable holds here. It is undefined on a path that has not set it.
    pub fn get(&mut self, variable: Variable) -> Value {
        self.load(variable.ty, variable.slot)
    }

    /// Assigns the variable.
    pub fn set(&mut self, variable: Variable, value: Value) {
        if self.type_of(value) != variable.ty {
            self.complain(format!("a variable of type `{}` is set to a `{}`", variable.ty, self.type_of(value)));
        }
        self.store(variable.slot, value);
    }
}

/// Blocks and calls. Every block that can be reached must end in a jump, a branch, a return or `unreachable`.
/// After one of these, instructions go nowhere until [`switch_to`](Self::switch_to).
impl FunctionBuilder<'_> {
    /// A new block. Carry values into it with [variables](Self::variable).
    pub fn block(&mut self) -> Block {
        self.draft.is_finished.push(false);
        Block { function: self.draft.stamp, inner: self.func().add_block() }
    }

    /// Appends to this block from now on. It must not have ended.
    pub fn switch_to(&mut self, block: Block) {
        self.block = self.destination(block);
        if self.draft.is_finished[self.block.as_u32() as usize] {
            self.complain("`switch_to` is given a block that has ended");
        }
    }

    /// Goes to a block.
    pub fn jump(&mut self, target: Block) {
        self.jump_with(target, &[]);
    }

    /// Goes to one of two blocks, by an `i1`. Work-items may differ.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        let edges = [if_true, if_false].map(|block| Edge::new(self.destination(block), &[]));
        let condition = self.operand(condition);
        self.finish_block(Terminator::Branch(condition, edges));
    }

    /// Returns from a kernel, or from a function with no results.
    pub fn ret(&mut self) {
        self.ret_values(&[]);
    }

    /// Returns a function's results.
    pub fn ret_values(&mut self, values: &[Value]) {
        let values = self.operands(values);
        self.finish_block(Terminator::Return(values));
    }

    /// Promises that no work-item gets here.
    pub fn unreachable(&mut self) {
        self.finish_block(Terminator::Unreachable);
    }

    /// Calls a function of the same module, and gives its results.
    pub fn call(&mut self, callee: Function, args: &[Value]) -> Vec<Value> {
        let Some(function) = self.module.functions.get(callee.id).filter(|it| Function::new(callee.id, it) == callee)
        else {
            self.complain("a function of another module is called");
            return vec![self.i32(0); callee.result_count];
        };
        let results: Vec<_> = function.results.iter().map(|result| Type(result.ty)).collect();
        let call = self.inst(Opcode::Call(callee.id), Type::VOID, args);
        results.into_iter().zip(0..).map(|(ty, index)| self.inst(Opcode::Result(index), ty, &[call])).collect()
    }

    fn destination(&mut self, block: Block) -> ir::Block {
        if block.function == self.draft.stamp && self.func().blocks.is_valid(block.inner) {
            return block.inner;
        }
        self.complain("a block of another function is used");
        self.block
    }

    fn jump_with(&mut self, target: Block, args: &[Value]) {
        let edge = Edge { target: self.destination(target), args: self.operands(args) };
        self.finish_block(Terminator::Jump(edge));
    }

    fn finish_block(&mut self, terminator: Terminator) {
        let block = self.block;
        self.func().blocks[block].terminator = terminator;
        self.draft.is_finished[block.as_u32() as usize] = true;
        self.block = self.block().inner;
    }

    /// A new parameter of a block, of the type of `model`.
    fn param_like(&mut self, block: Block, model: Value) -> Value {
        let ty = self.type_of(model);
        let inner = self.func().add_param(block.inner, ty.0);
        self.wrap(inner)
    }
}

/// Structured control flow. A closure may use blocks and variables too, and may return or jump out.
impl FunctionBuilder<'_> {
    /// Runs `then` for the work-items where `condition` holds.
    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let (inside, after) = (self.block(), self.block());
        self.branch(condition, inside, after);
        self.switch_to(inside);
        then(self);
        self.jump(after);
        self.switch_to(after);
    }

    /// Runs one of two arms, and gives the values of the one that ran.
    pub fn if_else<const N: usize>(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self) -> [Value; N],
        if_false: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let (true_block, false_block, join) = (self.block(), self.block(), self.block());
        self.branch(condition, true_block, false_block);
        self.switch_to(true_block);
        let values = if_true(self);
        let results = values.map(|value| self.param_like(join, value));
        self.jump_with(join, &values);
        self.switch_to(false_block);
        let values = if_false(self);
        self.jump_with(join, &values);
        self.switch_to(join);
        results
    }

    /// Repeats `body`, which gives the next state, while `condition` holds of the state. Gives the last state.
    pub fn while_loop<const N: usize>(
        &mut self,
        initial: [Value; N],
        condition: impl FnOnce(&mut Self, [Value; N]) -> Value,
        body: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let header = self.block();
        let state = initial.map(|value| self.param_like(header, value));
        self.jump_with(header, &initial);
        self.switch_to(header);
        let goes_on = condition(self, state);
        self.finish_loop(header, goes_on, |b| body(b, state).to_vec());
        state
    }

    /// `for index in start..end`, signed, with a state as in [`while_loop`](Self::while_loop).
    pub fn for_range<const N: usize>(
        &mut self,
        start: Value,
        end: Value,
        initial: [Value; N],
        body: impl FnOnce(&mut Self, Value, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let (header, ty) = (self.block(), self.type_of(start));
        let state = initial.map(|value| self.param_like(header, value));
        let index = self.param_like(header, start);
        self.jump_with(header, &[&initial[..], &[start]].concat());
        self.switch_to(header);
        let goes_on = self.icmp(IntCC::Slt, index, end);
        self.finish_loop(header, goes_on, |b| {
            let (next, one) = (body(b, index, state), b.int(ty, 1));
            [&next[..], &[b.inst_with_flags(Opcode::Add, ty, Flags::NSW, &[index, one])]].concat()
        });
        state
    }

    fn finish_loop(&mut self, header: Block, goes_on: Value, body: impl FnOnce(&mut Self) -> Vec<Value>) {
        let (inside, after) = (self.block(), self.block());
        self.branch(goes_on, inside, after);
        self.switch_to(inside);
        let next = body(self);
        self.jump_with(header, &next);
        self.switch_to(after);
    }
}

impl Draft {
    /// Fails if the entry reaches a block that was left open.
    pub(crate) fn check_finished(&self, module: &ir::Module) -> Result<(), Error> {
        let function = &module.functions[self.id];
        let (mut pending, mut is_seen) = (vec![ir::Function::ENTRY], vec![false; self.is_finished.len()]);
        while let Some(block) = pending.pop() {
            if !self.is_finished[block.as_u32() as usize] {
                return Err(Error::new(format!(
                    "a block of `@{}` does not end in `ret`, `jump` or `branch`",
                    function.name
                )));
            }
            let is_new = |next: &ir::Block| !std::mem::replace(&mut is_seen[next.as_u32() as usize], true);
            pending.extend(function.successors(block).filter(is_new));
        }
        Ok(())
    }
}
