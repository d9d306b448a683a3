//! The list of shared passes, and the entry point that runs it over a module.

use crate::blocks::Substitution;
use crate::dead::DeadCode;
use crate::rewrite::{Buffers, Rewriter};
use crate::{Capabilities, Cfg, Pass, Timings, blocks, expand, inline, legalize, promote};
use cranelift_entity::EntityRef;
use wavecc_ir::{Denormals, Diagnostic, Flags, FuncId, Function, Module, Opcode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// `-O2` rather than `-O0`.
    pub optimize: bool,
    /// For functions whose attributes do not say.
    pub f32_denormals: Denormals,
    /// `--fp-contract fast`: any multiply and add may fuse.
    pub contract: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { optimize: true, f32_denormals: Denormals::Ieee, contract: false }
    }
}

/// Called after a pass has run on a function, with the name of the pass: the place to verify or print.
pub type AfterPass<'a> = &'a mut dyn FnMut(&'static str, &Module, FuncId) -> Result<(), Diagnostic>;

/// Each pass finds `cfg` up to date and leaves it so.
const PASSES: &[Pass<Optimizer, Function>] = &[
    Pass::required("expand", Optimizer::expand).when(|state, _| state.census.has_expansions),
    Pass::required("promote", Optimizer::promote).when(|state, _| state.census.has_slots),
    Pass::required("legalize", Optimizer::legalize),
    Pass::optional("tidy", Optimizer::tidy).when(|state, _| state.cfg.order().len() > 1),
];

/// A slot that holds the address of another is promoted first, which frees the other for the next round.
const PROMOTION_ROUNDS: usize = 4;

/// What a function contains, so that passes with nothing to do are skipped.
#[derive(Default)]
struct Census {
    has_expansions: bool,
    has_slots: bool,
}

/// Runs the shared passes, and keeps their buffers from one module to the next.
#[derive(Default)]
pub struct Optimizer {
    capabilities: Capabilities,
    census: Census,
    cfg: Cfg,
    buffers: Buffers,
    dead_code: DeadCode,
    substitution: Substitution,
}

impl Optimizer {
    /// Leaves every function that must be emitted in legal form, and turns the others into declarations.
    pub fn run(
        &mut self,
        module: &mut Module,
        capabilities: &Capabilities,
        options: Options,
        timings: &mut Timings,
        after: AfterPass<'_>,
    ) -> Result<(), Diagnostic> {
        self.capabilities.clone_from(capabilities);
        let emitted = timings.time("inline", || inline_all(module));
        for id in module.functions.keys() {
            if !emitted[id.index()] {
                module.functions[id].blocks.clear();
            }
        }
        for id in module.functions.keys() {
            if module.functions[id].is_declaration() {
                continue;
            }
            after("inline", module, id)?;
            timings.time("prepare", || self.prepare(&mut module.functions[id], options));
            for pass in PASSES {
                if pass.run(self, &mut module.functions[id], options.optimize, timings)? {
                    after(pass.name, module, id)?;
                }
            }
        }
        Ok(())
    }

    /// Applies the options, and takes the census.
    fn prepare(&mut self, func: &mut Function, options: Options) {
        func.attributes.f32_denormals.get_or_insert(options.f32_denormals);
        self.census = Census::default();
        for value in func.values.keys() {
            match func.op(value) {
                Opcode::FAdd | Opcode::FSub | Opcode::FMul if options.contract => {
                    func.values[value].flags = func.values[value].flags | Flags::CONTRACT;
                }
                Opcode::Alloca { .. } => self.census.has_slots = true,
                _ => self.census.has_expansions |= expand::is_needed(func, &self.capabilities, value),
            }
        }
        self.cfg.compute(func);
    }

    fn expand(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        expand::run(func, &self.capabilities);
        self.cfg.compute(func);
        Ok(())
    }

    fn promote(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        for round in 0..PROMOTION_ROUNDS {
            let (promoted, kept) = promote::run(func, &self.cfg);
            if kept == 0 || promoted == 0 && round > 0 {
                break;
            }
            self.rewrite(func, false)?;
        }
        Ok(())
    }

    fn legalize(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        legalize::split_params(func, &self.cfg);
        self.rewrite(func, true)
    }

    fn rewrite(&mut self, func: &mut Function, legalizing: bool) -> Result<(), Diagnostic> {
        let folded_branches =
            Rewriter::new(func, &self.capabilities, &self.cfg, &mut self.buffers, legalizing).run()?;
        if folded_branches {
            self.cfg.compute(func);
        }
        self.dead_code.run(func, &self.cfg);
        Ok(())
    }

    fn tidy(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        if blocks::tidy(func, &self.cfg, &mut self.substitution) {
            self.cfg.compute(func);
        }
        Ok(())
    }
}

/// Inlines into every function that must be emitted, and says which those are.
fn inline_all(module: &mut Module) -> Vec<bool> {
    let mut emitted = vec![false; module.functions.len()];
    let mut pending = inline::roots(module);
    let mentions_function = |op| matches!(op, Opcode::Call(_) | Opcode::Address(wavecc_ir::Symbol::Function(_)));
    while let Some(id) = pending.pop() {
        let func = &mut module.functions[id];
        if std::mem::replace(&mut emitted[id.index()], true)
            || !func.values.values().any(|inst| mentions_function(inst.op))
        {
            continue;
        }
        let mut func = std::mem::take(func);
        inline::run(&mut func, id, module);
        inline::referenced(&func, func.blocks.keys(), &mut pending);
        module.functions[id] = func;
    }
    emitted
}
