//! The list of shared passes, and the entry point that runs it over a module.

use crate::blocks::Substitution;
use crate::dead::DeadCode;
use crate::growth::Growth;
use crate::loops::{Loops, hoist::Hoister, rotate, sink, unroll};
use crate::memory::alias::{Aliases, Variable, describe_variables};
use crate::memory::{clobbers, constants, merge::Merger, reuse::Reuse, spaces};
use crate::rewrite::{Buffers, Mode, Rewriter};
use crate::{
    Capabilities, Cfg, Pass, Timings, blocks, branches, combine, expand, inline, launch, legalize, pairs, promote,
    signature,
};
use wavecc_ir::{Denormals, Diagnostic, Flags, FuncId, Function, Module, Opcode, Type};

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
    Pass::required("spaces", Optimizer::infer_spaces).when(|state, _| state.census.has_flat_accesses),
    Pass::optional("combine", Optimizer::combine)
        .when(|state, _| state.census.has_atomics && state.capabilities.lane_operations),
    Pass::required("expand", Optimizer::expand).when(|state, _| state.census.has_expansions),
    Pass::required("promote", Optimizer::promote).when(|state, _| state.census.has_slots),
    Pass::optional("unroll", Optimizer::unroll).when(|state, _| state.census.has_slots || state.census.asks_to_unroll),
    Pass::required("atomics", Optimizer::finish_atomics).when(|state, _| state.census.has_flat_atomics),
    Pass::optional("rotate", Optimizer::rotate).when(Optimizer::has_branches),
    Pass::required("legalize", Optimizer::legalize),
    Pass::optional("flatten", Optimizer::flatten).when(Optimizer::has_branches),
    Pass::optional("merge", Optimizer::merge),
    Pass::optional("hoist", Optimizer::hoist).when(Optimizer::has_branches),
    Pass::optional("pair", Optimizer::pair).when(Optimizer::may_pair),
    Pass::optional("refold", Optimizer::refold).when(|state, _| state.needs_folding),
    Pass::optional("sink", Optimizer::sink).when(Optimizer::has_branches),
];

/// A slot that holds the address of another is promoted first, which frees the other for the next round.
const PROMOTION_ROUNDS: usize = 4;
/// Each round unrolls one level of a nest of loops.
const UNROLLING_ROUNDS: usize = 6;

/// What a function contains, so that passes with nothing to do are skipped.
#[derive(Default)]
struct Census {
    has_expansions: bool,
    has_atomics: bool,
    has_flat_atomics: bool,
    has_slots: bool,
    asks_to_unroll: bool,
    has_halves: bool,
    has_truncations: bool,
    has_flat_accesses: bool,
    loads_flat_pointers: bool,
}

/// Runs the shared passes, and keeps their buffers from one module to the next.
#[derive(Default)]
pub struct Optimizer {
    options: Options,
    capabilities: Capabilities,
    has_implicit_sizes: bool,
    census: Census,
    growth: Growth,
    /// Whether a pass since legalisation has left something to fold.
    needs_folding: bool,
    variables: Vec<Variable>,
    aliases: Aliases,
    reuse: Reuse,
    loops: Loops,
    users: Vec<u32>,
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
        self.begin(module, capabilities, options, timings)?;
        module.functions.keys().try_for_each(|id| self.run_function(module, id, timings, after))
    }

    /// The passes over the whole module. After them, each function can be taken by itself.
    pub fn begin(
        &mut self,
        module: &mut Module,
        capabilities: &Capabilities,
        options: Options,
        timings: &mut Timings,
    ) -> Result<(), Diagnostic> {
        self.options = options;
        self.capabilities.clone_from(capabilities);
        self.has_implicit_sizes = module.code_object_version.is_some_and(|version| version >= 5);
        describe_variables(module, options.optimize, &mut self.variables);
        self.growth = Growth::new(module);
        timings.time("inline", || {
            constants::run(module);
            let may_call = inline::run(module, capabilities.calls);
            if options.optimize && may_call.contains(&true) {
                launch::mark_functions(module);
            }
            signature::legalize(module, capabilities, &may_call, &mut self.growth)
        })
    }

    /// Joins in the module that another optimiser has begun.
    pub fn follow(&mut self, leader: &Optimizer) {
        (self.options, self.has_implicit_sizes, self.growth) =
            (leader.options, leader.has_implicit_sizes, leader.growth);
        self.capabilities.clone_from(&leader.capabilities);
        self.variables.clone_from(&leader.variables);
    }

    pub fn growth(&mut self) -> &mut Growth {
        &mut self.growth
    }

    pub fn run_function(
        &mut self,
        module: &mut Module,
        id: FuncId,
        timings: &mut Timings,
        after: AfterPass<'_>,
    ) -> Result<(), Diagnostic> {
        if module.functions[id].is_declaration() {
            return Ok(());
        }
        let options = self.options;
        after("inline", module, id)?;
        timings.time("prepare", || self.prepare(&mut module.functions[id], options));
        for pass in PASSES {
            if pass.run(self, &mut module.functions[id], options.optimize, timings)? {
                after(pass.name, module, id)?;
            }
        }
        Ok(())
    }

    /// Applies the options, and takes the census.
    fn prepare(&mut self, func: &mut Function, options: Options) {
        func.attributes.f32_denormals.get_or_insert(options.f32_denormals);
        self.census = Census::default();
        let census = &mut self.census;
        for value in func.values.keys() {
            let inst = &func.values[value];
            let is_flat = |index| func.ty(inst.arg(index)) == Type::FLAT_PTR;
            census.has_halves |= inst.ty == Type::F16;
            match inst.op {
                Opcode::FAdd | Opcode::FSub | Opcode::FMul if options.contract => {
                    func.values[value].flags = inst.flags | Flags::CONTRACT;
                }
                Opcode::Load(_) | Opcode::Store(_) => {
                    census.has_flat_accesses |= is_flat(0);
                    census.loads_flat_pointers |= inst.ty == Type::FLAT_PTR;
                }
                Opcode::Atomic(..) | Opcode::CompareSwap(_) | Opcode::MemSet(_) | Opcode::MemCopy { .. } => {
                    census.has_flat_accesses |= is_flat(0) || is_flat(1);
                    census.has_atomics |= matches!(inst.op, Opcode::Atomic(..));
                    census.has_flat_atomics |= expand::is_flat_atomic(func, value);
                    // Once its address space is known, an atomic may turn out to need a loop.
                    census.has_expansions |= is_flat(0) || expand::is_needed(func, &self.capabilities, value);
                }
                Opcode::FRem | Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => {
                    census.has_expansions |= expand::is_needed(func, &self.capabilities, value);
                }
                Opcode::Intrinsic(intrinsic) if crate::lanewise::is_expanded(intrinsic) => census.has_expansions = true,
                Opcode::Intrinsic(_) => census.asks_to_unroll |= unroll::hint(func, value).is_some_and(|it| it != 1),
                Opcode::Alloca { .. } => census.has_slots = true,
                Opcode::Trunc => census.has_truncations |= func.ty(inst.arg(0)) == Type::I64,
                _ => {}
            }
        }
        self.cfg.compute(func);
    }

    fn has_branches(&self, _: &Function) -> bool {
        self.cfg.order().len() > 1
    }

    fn infer_spaces(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        spaces::run(func, &self.cfg);
        // A dead flat twin would make a stack slot seem to escape.
        self.dead_code.run(func, &self.cfg);
        Ok(())
    }

    fn unroll(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        if self.census.asks_to_unroll {
            self.rewrite(func, Mode::Simplify)?;
        }
        let mut room = unroll::MAX_GROWTH;
        for _ in 0..UNROLLING_ROUNDS {
            self.loops.compute(func, &self.cfg);
            if !self.growth.allow(func, |func, _| Ok(unroll::run(func, &self.cfg, &self.loops, &mut room)))? {
                break;
            }
            self.cfg.compute(func);
            promote::run(func, &self.cfg);
            self.rewrite(func, Mode::Simplify)?;
            self.promote(func)?;
        }
        Ok(())
    }

    fn may_pair(&self, _: &Function) -> bool {
        self.capabilities.packed_32 || self.capabilities.packed_16 && self.census.has_halves
    }

    fn pair(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.needs_folding |= pairs::run(func, &self.cfg, &self.capabilities);
        Ok(())
    }

    fn rotate(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.loops.compute(func, &self.cfg);
        let worthwhile =
            (0..self.loops.all.len()).filter(|&id| rotate::is_worthwhile(func, &self.cfg, &self.loops, id));
        let headers: Vec<_> = worthwhile.map(|id| self.loops.all[id].header).collect();
        if !headers.is_empty() {
            // What the test does not need, such as the counter's increment, should not be copied.
            sink::run(func, &self.cfg, &self.loops, &mut self.users);
            rotate::run(func, &self.cfg, &headers);
            self.cfg.compute(func);
            promote::run(func, &self.cfg);
        }
        Ok(())
    }

    fn flatten(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.tidy(func)?;
        if branches::run(func, &self.cfg) {
            self.needs_folding = true;
            self.cfg.compute(func);
            self.tidy(func)?;
        }
        Ok(())
    }

    fn merge(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.aliases.compute(func, &self.cfg, &self.variables);
        if func.is_kernel() {
            clobbers::run(func, &self.cfg, &self.aliases);
        }
        if self.has_branches(func) && self.reuse.has_work(func, &self.cfg) {
            self.loops.compute(func, &self.cfg);
            self.needs_folding |= self.reuse.run(func, &self.cfg, &self.loops, &self.aliases);
        }
        let known = self.buffers.known();
        self.needs_folding |=
            Merger::new(func, &self.capabilities, &self.variables, known).run(&self.cfg, &self.aliases);
        Ok(())
    }

    fn hoist(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.loops.compute(func, &self.cfg);
        if !self.loops.all.is_empty() {
            let (added_blocks, needs_folding) = Hoister::new(func, &self.cfg, &self.loops).run();
            self.needs_folding |= needs_folding;
            if added_blocks {
                self.cfg.compute(func);
                self.tidy(func)?;
            }
        }
        Ok(())
    }

    fn refold(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.rewrite(func, Mode::Refold)?;
        self.tidy(func)
    }

    fn sink(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.loops.compute(func, &self.cfg);
        sink::run(func, &self.cfg, &self.loops, &mut self.users);
        Ok(())
    }

    fn combine(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.growth.allow(func, |func, limit| combine::run(func, &self.capabilities, limit))?;
        self.cfg.compute(func);
        Ok(())
    }

    fn expand(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.growth.allow(func, |func, limit| expand::run(func, &self.capabilities, limit))?;
        self.cfg.compute(func);
        Ok(())
    }

    fn finish_atomics(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.growth.allow(func, |func, limit| expand::finish_atomics(func, &self.capabilities, limit))?;
        self.cfg.compute(func);
        Ok(())
    }

    fn promote(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        for round in 0..PROMOTION_ROUNDS {
            let (promoted, kept) = promote::run(func, &self.cfg);
            self.census.has_slots = kept > 0;
            if promoted > 0 && self.census.loads_flat_pointers {
                self.infer_spaces(func)?;
            }
            if kept == 0 || promoted == 0 && round > 0 {
                break;
            }
            self.rewrite(func, Mode::Simplify)?;
        }
        Ok(())
    }

    fn legalize(&mut self, func: &mut Function) -> Result<(), Diagnostic> {
        self.growth
            .allow(func, |func, limit| legalize::split_params(func, &self.cfg, self.capabilities.packed_16, limit))?;
        self.needs_folding = false;
        self.rewrite(func, Mode::Legalize)
    }

    fn rewrite(&mut self, func: &mut Function, mode: Mode) -> Result<(), Diagnostic> {
        let has_lost_edges = self.growth.allow(func, |func, limit| {
            let mut rewriter = Rewriter::new(func, &self.capabilities, &self.cfg, &mut self.buffers, mode, limit);
            rewriter.has_implicit_sizes = self.has_implicit_sizes;
            rewriter.has_truncations = self.census.has_truncations;
            rewriter.run()
        })?;
        if has_lost_edges {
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
