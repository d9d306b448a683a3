//! Checks that IR is well formed: types, operand counts, edge arguments, and that definitions dominate their uses.
//!
//! It is one walk in reverse postorder and cheap enough to run on every input, so passes may rely on all of it.
//! Blocks that the entry does not reach are not looked at.

mod dominance;
mod signature;
mod typing;

use crate::{Block, Diagnostic, Edge, Function, Module, Opcode, Span, Symbol, Terminator, Type, Value};
use cranelift_entity::EntityRef;
use dominance::{Dominance, UNREACHED};

/// Checks every function and variable of a module.
pub fn verify(module: &Module) -> Result<(), Diagnostic> {
    verify_symbols(module)?;
    let mut verifier = Verifier::default();
    module.functions.values().try_for_each(|func| verifier.function(module, func))
}

/// Checks all but the functions themselves: that variables are sound and names are distinct.
pub fn verify_symbols(module: &Module) -> Result<(), Diagnostic> {
    for global in module.globals.values() {
        let fits = |end: Option<u64>| end.is_some_and(|end| end <= global.bytes);
        let references_fit = global.references.iter().all(|to| fits(to.offset.checked_add(8)) && module.has(to.symbol));
        if !global.align.is_power_of_two() || !fits(Some(global.data.len() as u64)) || !references_fit {
            let message = format!("the alignment or initial value of `@{}` is not valid", global.name);
            return Err(Diagnostic::error(global.span, message));
        }
    }
    let names =
        module.functions.values().map(|f| (&f.name, f.span)).chain(module.globals.values().map(|g| (&g.name, g.span)));
    let mut seen = rustc_hash::FxHashSet::default();
    for (name, span) in names {
        if !seen.insert(name) {
            return Err(Diagnostic::error(span, format!("`@{name}` is defined twice")));
        }
    }
    Ok(())
}

impl Module {
    fn has(&self, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Function(id) => self.functions.is_valid(id),
            Symbol::Global(id) => self.globals.is_valid(id),
        }
    }
}

/// Checks one function at a time, and keeps its buffers for the next.
#[derive(Default)]
pub struct Verifier {
    dominance: Dominance,
    /// For each value met so far, the position of its block in reverse postorder.
    home: Vec<u32>,
}

impl Verifier {
    /// The module supplies what the function calls and takes the address of.
    pub fn function(&mut self, module: &Module, func: &Function) -> Result<(), Diagnostic> {
        self.check(module, func).map_err(|error| error.note(format!("in `@{}`", func.name)))
    }

    /// Whether the entry reaches a block of the function last checked.
    pub fn reaches(&self, block: Block) -> bool {
        self.dominance.position[block.index()] != UNREACHED
    }

    /// The reachable blocks of the function last checked.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.dominance.order
    }

    fn check(&mut self, module: &Module, func: &Function) -> Result<(), Diagnostic> {
        let fail = |message: &str| Err(Diagnostic::error(func.span, message));
        if func.params.iter().chain(&func.results).any(|param| param.ty.element() == Type::VOID) {
            return fail("a parameter or result cannot be `void`");
        }
        let is_address = |ty: Type| ty.is_ptr() && !ty.is_vector() && ty.bits() <= 64;
        if func.params.iter().any(|p| p.by_reference.or(p.by_value).is_some() && !is_address(p.ty)) {
            return fail("`byref` and `byval` apply only to pointers, and not to those into buffers");
        }
        if func.is_kernel() && !func.results.is_empty() {
            return fail("a kernel cannot return a value");
        }
        if func.is_declaration() {
            return Ok(());
        }
        let mut targets = func.blocks.keys().flat_map(|block| func.successors(block));
        if targets.any(|target| target == Function::ENTRY || !func.blocks.is_valid(target)) {
            return fail("an edge leads to the entry block or to no block");
        }
        self.dominance.compute(func);
        self.home.clear();
        self.home.resize(func.values.len(), UNREACHED);
        (0..self.dominance.order.len() as u32).try_for_each(|position| self.block(module, func, position))?;
        if !func.blocks[Function::ENTRY].params.iter().map(|&p| func.ty(p)).eq(func.params.iter().map(|p| p.ty)) {
            return fail("the parameters of the entry block differ from those of the function");
        }
        Ok(())
    }

    fn block(&mut self, module: &Module, func: &Function, position: u32) -> Result<(), Diagnostic> {
        let block = self.dominance.order[position as usize];
        let data = &func.blocks[block];
        for &param in &data.params {
            self.define(func, param, position)?;
            if func.op(param) != Opcode::Param || func.ty(param).element() == Type::VOID {
                return Err(Diagnostic::error(
                    func.span_of(param),
                    format!("{param} is not fit to be a parameter of {block}"),
                ));
            }
        }
        for &inst in &data.insts {
            if let Some(data) = func.values.get(inst) {
                let args = func.args(inst);
                for &arg in args {
                    if !self.is_usable(func, arg, position) {
                        self.check_use(module, func, arg, position, matches!(data.op, Opcode::Result(_)))
                            .map_err(|error| error.at(func.span_of(inst)))?;
                    }
                }
                typing::check(module, func, inst, data, args)?;
            }
            self.define(func, inst, position)?;
        }
        let terminator = &data.terminator;
        for &value in terminator.operands().iter().chain(terminator.edges().iter().flat_map(|edge| &edge.args)) {
            if !self.is_usable(func, value, position) {
                self.check_use(module, func, value, position, false)?;
            }
        }
        let types = |values| types_of(func, values);
        let problem = match terminator {
            Terminator::Branch(condition, _) if func.ty(*condition) != Type::I1 => {
                "its branch condition is not an `i1`"
            }
            Terminator::Return(values) if !types(values).eq(func.results.iter().map(|result| result.ty)) => {
                "what it returns differs from the results of the function"
            }
            _ if !terminator.edges().iter().all(|edge| edge_fits(func, edge)) => {
                "the arguments of an edge differ from the parameters of its target"
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::error(func.span, format!("block {block} is not valid: {problem}")))
    }

    #[inline]
    fn define(&mut self, func: &Function, value: Value, position: u32) -> Result<(), Diagnostic> {
        match self.home.get_mut(value.index()) {
            Some(home @ &mut UNREACHED) => {
                *home = position;
                Ok(())
            }
            _ => Err(Diagnostic::error(func.span, format!("{value} is placed twice, or belongs to another function"))),
        }
    }

    /// Whether a value has a result and is defined above this point. [`Self::check_use`] judges the rest.
    #[inline(always)]
    fn is_usable(&self, func: &Function, value: Value, position: u32) -> bool {
        self.home.get(value.index()).is_some_and(|&home| {
            (home == position || home == 0 || home != UNREACHED && self.dominance.dominates(home, position))
                && func.ty(value) != Type::VOID
        })
    }

    fn check_use(
        &mut self,
        module: &Module,
        func: &Function,
        value: Value,
        position: u32,
        may_be_void: bool,
    ) -> Result<(), Diagnostic> {
        match self.home.get(value.index()) {
            Some(&home) if home != UNREACHED && self.dominance.dominates(home, position) => {
                if func.ty(value) != Type::VOID || may_be_void {
                    return Ok(());
                }
                Err(Diagnostic::error(func.span_of(value), "an instruction with no result is used as a value"))
            }
            Some(_) if func.op(value).is_constant() => {
                self.home[value.index()] = 0;
                typing::check_constant(module, func, value)
            }
            Some(_) => Err(Diagnostic::error(
                func.span_of(value),
                "a value is used where its definition does not dominate the use",
            )
            .help("define it on every path to the use, with a `phi` where paths join")),
            None => Err(Diagnostic::error(Span::NONE, format!("{value} belongs to another function"))),
        }
    }
}

fn types_of<'f>(func: &'f Function, values: &'f [Value]) -> impl Iterator<Item = Type> + 'f {
    values.iter().map(|&value| func.values.get(value).map_or(Type::VOID, |inst| inst.ty))
}

fn edge_fits(func: &Function, edge: &Edge) -> bool {
    types_of(func, &edge.args).eq(types_of(func, &func.blocks[edge.target].params))
}
