//! The list of machine passes, and the entry point that runs it on one function.

use crate::mir::Program;
use crate::schedule::Scheduler;
use crate::select::{self, dead_code};
use crate::stream::Stream;
use crate::trace::{Trace, spans_of_values};
use crate::{CompiledFunction, Resources, Tracing, allocate, explain, late};
use wavecc_ir::{Diagnostic, FuncId, Function, Module};
use wavecc_isa::Target;
use wavecc_middle::flow::Flow;
use wavecc_middle::{Pass, Timings};

#[rustfmt::skip]
const fn passes<'a>() -> [Pass<Backend, Job<'a>>; 14] {
    [
        Pass::required("structurise", Backend::structurise),
        Pass::required("uniformity",  Backend::find_uniformity),
        Pass::required("select",      Backend::select),
        Pass::required("dead-code",   Backend::remove_dead_code),
        Pass::optional("fields",      Backend::fold_fields),
        Pass::optional("schedule",    Backend::schedule),
        Pass::required("operands",    Backend::describe_operands),
        Pass::required("allocate",    Backend::allocate),
        Pass::required("expand",      Backend::expand),
        Pass::required("waits",       Backend::insert_waits),
        Pass::optional("dual-issue",  Backend::pair_dual_issue),
        Pass::required("hazards",     Backend::resolve_hazards), // Nothing may be reordered after this.
        Pass::optional("hints",       Backend::add_hints),
        Pass::required("encode",      Backend::encode),
    ]
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// `-O2` rather than `-O0`.
    pub optimize: bool,
    /// Checks register allocation with regalloc2's checker.
    pub verify: bool,
    /// Stress switches: force spills, and wait for everything after each instruction.
    pub max_sgprs: Option<u32>,
    pub max_vgprs: Option<u32>,
    pub force_all_waits: bool,
    /// A stress switch: takes every argument, branch and block parameter to differ between lanes.
    pub all_divergent: bool,
    pub tracing: Tracing,
}

/// The code as a pass has left it.
pub enum Snapshot<'a> {
    Ir(&'a Module, FuncId),
    Machine(&'a dyn std::fmt::Display),
}

/// Called after each pass that ran, with its name: the place to verify or print.
pub type AfterPass<'a> = &'a mut dyn FnMut(&'static str, Snapshot<'_>) -> Result<(), Diagnostic>;

#[derive(Clone, Copy)]
enum Stage {
    Ir,
    Selected,
    Allocated,
}

/// One function on its way through the passes.
struct Job<'a> {
    target: &'a Target,
    options: Options,
    module: &'a mut Module,
    id: FuncId,
    stage: Stage,
    output: CompiledFunction,
}

impl Job<'_> {
    fn func(&mut self) -> &mut Function {
        &mut self.module.functions[self.id]
    }

    fn allocation_options(&self) -> allocate::Options {
        let Options { optimize, verify, max_sgprs, max_vgprs, .. } = self.options;
        allocate::Options { verify, optimise: optimize, max_sgprs, max_vgprs }
    }
}

/// Runs the machine passes, and keeps their buffers from one function to the next.
#[derive(Default)]
pub struct Backend {
    flow: Flow,
    select: select::Buffers,
    dead_code: dead_code::Buffers,
    fields: select::fields::Fields,
    program: Program,
    scheduler: Scheduler,
    allocator: allocate::Allocator,
    stream: Stream,
    late: late::Buffers,
}

type Outcome = Result<(), Diagnostic>;

impl Backend {
    /// Compiles a function that the shared passes have left in legal form. It reshapes the function's blocks.
    pub fn compile(
        &mut self,
        target: &Target,
        module: &mut Module,
        id: FuncId,
        options: Options,
        timings: &mut Timings,
        after: AfterPass<'_>,
    ) -> Result<CompiledFunction, Diagnostic> {
        self.late.force_all_waits = options.force_all_waits;
        let mut job = Job { target, options, module, id, stage: Stage::Ir, output: CompiledFunction::default() };
        for pass in &passes() {
            if pass.run(self, &mut job, options.optimize, timings)? {
                match job.stage {
                    Stage::Ir => after(pass.name, Snapshot::Ir(job.module, id)),
                    Stage::Selected => after(pass.name, Snapshot::Machine(&self.program)),
                    Stage::Allocated => {
                        after(pass.name, Snapshot::Machine(&crate::print::Listing(target, &self.stream)))
                    }
                }?;
            }
        }
        if options.tracing != Tracing::Off {
            timings.time("trace", || self.trace(&mut job));
        }
        Ok(job.output)
    }

    fn trace(&self, job: &mut Job<'_>) {
        let (func, Backend { flow, program, stream, .. }) = (&job.module.functions[job.id], self);
        let (map, offsets, spans) = (&*job.module.source_map, self.late.offsets(), spans_of_values(func, flow));
        let trace = Trace { func, flow, program, stream, map, offsets, spans };
        job.output.lines = trace.lines();
        let explain = || explain::explain(&trace, job.module, job.target, job.options, &self.select, &self.allocator);
        job.output.explanation = (job.options.tracing == Tracing::Explanation).then(explain).map(Box::new);
    }

    fn structurise(&mut self, job: &mut Job<'_>) -> Outcome {
        job.output.callees = crate::calls::prepare(job.func());
        if job.options.all_divergent {
            wavecc_middle::flow::make_all_divergent(job.func());
        }
        self.flow.structurise(job.func());
        Ok(())
    }

    fn find_uniformity(&mut self, job: &mut Job<'_>) -> Outcome {
        self.flow.find_uniformity(job.func(), select::unit_of);
        // A loop's result differs between lanes, and may itself be a descriptor.
        while wavecc_middle::make_descriptors_uniform(job.func(), &self.flow) {
            self.flow.structurise(job.func());
            self.flow.find_uniformity(job.func(), select::unit_of);
        }
        Ok(())
    }

    fn select(&mut self, job: &mut Job<'_>) -> Outcome {
        let func = &job.module.functions[job.id];
        job.output.inputs =
            select::select(job.target, job.module, func, &self.flow, &mut self.select, &mut self.program)?;
        job.stage = Stage::Selected;
        Ok(())
    }

    fn remove_dead_code(&mut self, _: &mut Job<'_>) -> Outcome {
        dead_code::remove(&mut self.program, &mut self.dead_code);
        Ok(())
    }

    fn fold_fields(&mut self, job: &mut Job<'_>) -> Outcome {
        if self.fields.fold(&mut self.program, job.target) {
            dead_code::remove(&mut self.program, &mut self.dead_code);
        }
        Ok(())
    }

    fn schedule(&mut self, job: &mut Job<'_>) -> Outcome {
        self.scheduler.run(&mut self.program, job.target);
        Ok(())
    }

    fn describe_operands(&mut self, job: &mut Job<'_>) -> Outcome {
        self.allocator.describe(&mut self.program, job.target, &job.allocation_options());
        Ok(())
    }

    fn allocate(&mut self, job: &mut Job<'_>) -> Outcome {
        self.allocator.assign(&self.program, job.target, &job.allocation_options())
    }

    fn expand(&mut self, job: &mut Job<'_>) -> Outcome {
        let report = self.allocator.expand(&self.program, job.target, &job.allocation_options(), &mut self.stream)?;
        job.output.resources.agprs = report.agprs;
        job.output.resources.uses_flat_scratch = report.uses_flat_scratch;
        job.output.resources.sgprs_by_regalloc2 = report.sgprs_by_regalloc2;
        self.stream.flat_is_global = !self.program.has_flat_access;
        job.stage = Stage::Allocated;
        Ok(())
    }

    fn insert_waits(&mut self, job: &mut Job<'_>) -> Outcome {
        late::insert_waits(&mut self.stream, job.target, &mut self.late);
        Ok(())
    }

    fn resolve_hazards(&mut self, job: &mut Job<'_>) -> Outcome {
        late::resolve_hazards(&mut self.stream, job.target, &mut self.late);
        Ok(())
    }

    fn pair_dual_issue(&mut self, job: &mut Job<'_>) -> Outcome {
        late::pair_dual_issue(&mut self.stream, job.target, &mut self.late);
        Ok(())
    }

    fn add_hints(&mut self, job: &mut Job<'_>) -> Outcome {
        late::add_hints(&mut self.stream, job.target, &mut self.late);
        Ok(())
    }

    fn encode(&mut self, job: &mut Job<'_>) -> Outcome {
        late::encode(&mut self.stream, job.target, &self.program.symbols, &mut self.late, &mut job.output)?;
        let Stream { sgprs, vgprs, uses_vcc, scratch_bytes, sgpr_spills, vgpr_spills, .. } = self.stream;
        let lds_bytes = self.program.frame.lds_bytes;
        job.output.resources = Resources {
            sgprs,
            vgprs,
            uses_vcc,
            scratch_bytes,
            lds_bytes,
            has_dynamic_stack: self.program.frame.has_dynamic_stack,
            sgpr_spills,
            vgpr_spills,
            ..job.output.resources
        };
        Ok(())
    }
}
