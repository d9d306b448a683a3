//! Measures one file with both compilers.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use wavecc_code_object::{CodeObject, SymbolKind, r600};
use wavecc_driver::{Compiler, KernelReport, Module, Options, Target, Timings};

use crate::execute::{self, Executed};
use crate::inputs::Input;
use crate::llvm::{Compiled, Llvm};
use crate::{Arguments, Result};

/// The CPU time of this thread, which other work on the machine disturbs least.
#[cfg(target_os = "linux")]
fn now() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

#[cfg(not(target_os = "linux"))]
fn now() -> Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = now();
    let result = work();
    (now().saturating_sub(start), result)
}

/// One compiler's result for a file.
pub struct Side {
    pub time: Duration,
    /// Of all functions, without padding.
    pub code_bytes: u64,
    pub kernels: Vec<KernelReport>,
    pub executed: Executed,
}

pub struct Row {
    pub name: String,
    pub group: String,
    pub ours: Side,
    pub passes: Timings,
    /// With its count of IR instructions.
    pub llvm: Option<(Side, usize)>,
    /// Our code failed a case.
    pub is_wrong: bool,
}

pub fn measure(input: &Input, llvm: Option<&Llvm>, arguments: &Arguments) -> Result<Row> {
    let (name, text) = (input.name.clone(), fs::read_to_string(&input.file)?);
    let mut target = input.target.clone();
    Module::read_for(text.as_bytes(), &target)?.apply_modes(&mut target)?;
    let (time, object, passes) = time_ours(&text, &target, arguments)?;
    let warn = |error| eprintln!("{name}: {error}");
    let theirs = llvm.and_then(|llvm| time_theirs(llvm, &text, &target, arguments).map_err(warn).ok());
    let executed = match arguments.no_run {
        true => Some(Default::default()),
        false => execute::run(&input.file, &object, theirs.as_ref().map(|run| &run.object[..])).map_err(warn).ok(),
    };
    let (is_wrong, [our_work, their_work]) = (executed.is_none(), executed.unwrap_or_default());
    let llvm = match theirs {
        Some(run) => Some((side(run.time, &run.object, their_work)?, run.ir_instructions)),
        None => None,
    };
    Ok(Row { name, group: input.group.clone(), ours: side(time, &object, our_work)?, passes, llvm, is_wrong })
}

fn time_theirs(llvm: &Llvm, text: &str, target: &Target, arguments: &Arguments) -> Result<Compiled> {
    let mut features: Vec<_> =
        target.named_features().map(|(name, on)| format!("{}{name}", if on { '+' } else { '-' })).collect();
    features.extend((!target.is_r600()).then(|| format!("+wavefrontsize{}", target.wave_size())));
    let mut hasher = DefaultHasher::new();
    (text, target.name(), &features, arguments.level).hash(&mut hasher);
    let cached = arguments.llvm_cache.as_ref().map(|folder| folder.join(format!("{:016x}", hasher.finish())));
    if let Some(run) = cached.as_ref().and_then(|file| Compiled::from_bytes(&fs::read(file).ok()?)) {
        return Ok(run);
    }
    let machine = llvm.machine(target.triple(), target.name(), &features.join(","), arguments.level > 0)?;
    let runs = (0..arguments.llvm_repeats).map(|_| machine.compile(text)).collect::<Result<Vec<_>>>()?;
    let best = runs.into_iter().min_by_key(|run| run.time).ok_or("no run")?;
    if let (Some(folder), Some(file)) = (&arguments.llvm_cache, cached) {
        fs::create_dir_all(folder)?;
        fs::write(file, best.to_bytes())?;
    }
    Ok(best)
}

/// The best time of a reused compiler. The passes are timed in runs of their own, since reading the clock costs too.
pub fn time_ours(text: &str, target: &Target, arguments: &Arguments) -> Result<(Duration, Vec<u8>, Timings)> {
    let mut compiler =
        Compiler::with_options(target, Options { optimize: arguments.level > 0, verify: false, ..Options::default() });
    let mut run = |timings: Timings| -> Result<_> {
        *compiler.timings() = timings;
        let (time, output) = timed(|| {
            let module = compiler.timings().time("parse", || Module::read_for(text.as_bytes(), target))?;
            compiler.compile(module)
        });
        Ok((time, output?.into_bytes(), std::mem::take(compiler.timings())))
    };
    let (mut best, object, _) = run(Timings::default())?;
    for _ in 1..arguments.repeats {
        best = best.min(run(Timings::default())?.0);
    }
    let profiles =
        (0..arguments.repeats / 3).map(|_| run(Timings::enabled()).map(|run| run.2)).collect::<Result<Vec<_>>>()?;
    let total = |timings: &Timings| timings.totals().iter().map(|&(_, time)| time).sum::<Duration>();
    Ok((best, object, profiles.into_iter().min_by_key(total).unwrap_or_default()))
}

fn side(time: Duration, bytes: &[u8], executed: Executed) -> Result<Side> {
    let (code_bytes, kernels) = if r600::Object::is_r600(bytes) {
        let kernels = KernelReport::read_r600(&r600::Object::parse(bytes)?);
        (kernels.iter().map(|kernel| kernel.code_bytes).sum(), kernels)
    } else {
        let object = CodeObject::parse(bytes)?;
        let functions = object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
        (functions.map(|symbol| symbol.size).sum(), KernelReport::read(&object)?)
    };
    Ok(Side { time, code_bytes, kernels, executed })
}
