//! Takes each function of a module through the passes, with the kernels on several threads if that is wanted.
//!
//! A kernel's code depends on the other functions but on no other kernel. So those go first, and then each thread
//! compiles kernels in its own copy of what is left of the module.

use std::sync::Mutex;
use std::thread;

use wavecc_gcn::{Backend, CompiledFunction, Snapshot};
use wavecc_middle::Optimizer;

use crate::ir::{FuncId, Function, Module};
use crate::observer::Observer;
use crate::{Diagnostic, Options, Target, Timings};

/// Starting a thread takes about as long as compiling this many values.
const VALUES_PER_THREAD: usize = 256;

type Compiled = (FuncId, CompiledFunction);

/// The buffers of one thread.
pub(crate) struct Worker {
    pub optimizer: Optimizer,
    pub timings: Timings,
    pub observer: Observer,
    backend: Backend,
}

/// A kernel that a thread has taken through the passes.
struct Finished {
    id: FuncId,
    kernel: Function,
    growth: usize,
    code: Result<CompiledFunction, Diagnostic>,
}

fn defined(module: &Module, kernels: bool) -> Vec<FuncId> {
    let functions = module.functions.iter().filter(|(_, func)| func.is_kernel() == kernels && !func.is_declaration());
    functions.map(|(id, _)| id).collect()
}

/// At least one.
pub(crate) fn useful_threads(module: &Module, jobs: usize) -> usize {
    let kernels = module.functions.values().filter(|func| func.is_kernel() && !func.is_declaration());
    let values: usize = kernels.clone().map(|kernel| kernel.values.len()).sum();
    jobs.min(kernels.count()).min(values / VALUES_PER_THREAD).max(1)
}

/// Leaves what other code may know of a kernel: its name, and that it is defined.
fn take_body(kernel: &mut Function) -> Function {
    let mut outline = Function::new(kernel.name.clone(), kernel.convention);
    (outline.linkage, outline.visibility) = (kernel.linkage, kernel.visibility);
    outline.add_block();
    std::mem::replace(kernel, outline)
}

impl Worker {
    pub fn new(options: &Options) -> Self {
        let observer = Observer::new(options);
        Self { optimizer: Optimizer::default(), timings: Timings::default(), observer, backend: Backend::default() }
    }

    /// For a module that this worker's optimiser has begun. The results are in the module's order.
    pub fn compile_all(
        &mut self,
        helpers: &mut [Worker],
        target: &Target,
        module: &mut Module,
        options: wavecc_gcn::Options,
    ) -> Result<Vec<Compiled>, Diagnostic> {
        let (functions, kernels) = (defined(module, false), defined(module, true));
        functions.iter().try_for_each(|&id| self.optimize(module, id))?;
        crate::lds::hide_users(module);
        let mut compiled = Vec::new();
        for id in functions {
            compiled.push((id, self.generate(target, module, id, options)?));
        }
        let compile = |worker: &mut Worker, module: &mut Module, id| {
            worker.optimize(module, id).and_then(|()| worker.generate(target, module, id, options))
        };
        if helpers.is_empty() {
            for id in kernels {
                compiled.push((id, compile(self, module, id)?));
            }
        } else {
            self.share(helpers, module, kernels, &compile, &mut compiled)?;
        }
        compiled.sort_unstable_by_key(|&(id, _)| id);
        Ok(compiled)
    }

    fn share(
        &mut self,
        helpers: &mut [Worker],
        module: &mut Module,
        kernels: Vec<FuncId>,
        compile: &(dyn Fn(&mut Worker, &mut Module, FuncId) -> Result<CompiledFunction, Diagnostic> + Sync),
        compiled: &mut Vec<Compiled>,
    ) -> Result<(), Diagnostic> {
        let mut queue: Vec<_> = kernels.into_iter().map(|id| (id, take_body(&mut module.functions[id]))).collect();
        // The largest go first, so that the threads end together.
        queue.sort_by_key(|(_, kernel)| kernel.values.len());
        let (queue, mut budget) = (Mutex::new(queue), *self.optimizer.growth());
        helpers.iter_mut().for_each(|helper| helper.optimizer.follow(&self.optimizer));
        let work = |worker: &mut Worker| {
            let mut own = module.clone();
            let finish = |(id, kernel)| {
                let before = worker.optimizer.growth().left();
                own.functions[id] = kernel;
                let code = compile(worker, &mut own, id);
                let growth = before.saturating_sub(worker.optimizer.growth().left());
                Finished { id, kernel: take_body(&mut own.functions[id]), growth, code }
            };
            std::iter::from_fn(|| queue.lock().ok()?.pop()).map(finish).collect::<Vec<_>>()
        };
        let mut finished = thread::scope(|scope| {
            // If no thread starts, this one does all the work.
            let start = |helper| thread::Builder::new().spawn_scoped(scope, || work(helper)).ok();
            let threads: Vec<_> = helpers.iter_mut().filter_map(start).collect();
            let mut finished = work(self);
            for thread in threads {
                finished.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            finished
        });
        finished.sort_unstable_by_key(|finished| finished.id);
        for Finished { id, kernel, growth, code } in finished {
            budget.spend(growth, &kernel)?;
            compiled.push((id, code?));
            module.functions[id] = kernel;
        }
        Ok(())
    }

    fn optimize(&mut self, module: &mut Module, id: FuncId) -> Result<(), Diagnostic> {
        let after = &mut |pass, module: &Module, id| self.observer.after_ir_pass(pass, module, id);
        self.optimizer.run_function(module, id, &mut self.timings, after)
    }

    fn generate(
        &mut self,
        target: &Target,
        module: &mut Module,
        id: FuncId,
        options: wavecc_gcn::Options,
    ) -> Result<CompiledFunction, Diagnostic> {
        let after = &mut |pass, snapshot: Snapshot| self.observer.after_machine_pass(pass, snapshot);
        self.backend.compile(target, module, id, options, &mut self.timings, after)
    }
}
