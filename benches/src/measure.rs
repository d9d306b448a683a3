//! Measures one file with both compilers.

use std::fs;
use std::path::Path;
use std::time::Duration;

use wavecc_driver::code_object::{CodeObject, SymbolKind, r600};
use wavecc_driver::sim::{self, Case, Simulator};
use wavecc_driver::{Compiler, KernelReport, Module, Options, Target, Timings};

use crate::llvm::Llvm;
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
    /// Instructions and cycles over all cases, if the file has any and they pass.
    pub executed: Option<(u64, u64)>,
}

pub struct Row {
    pub name: String,
    pub ours: Side,
    pub passes: Timings,
    /// With its count of IR instructions.
    pub llvm: Option<(Side, usize)>,
    /// Our code failed a case.
    pub is_wrong: bool,
}

pub fn measure(file: &Path, target: &Target, llvm: Option<&Llvm>, arguments: &Arguments) -> Result<Row> {
    let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let text = fs::read_to_string(file)?;
    let cases = match fs::read_to_string(file.with_extension("json")) {
        Ok(json) if !arguments.no_run => Case::parse_all(&json)?,
        _ => Vec::new(),
    };
    let mut target = target.clone();
    Module::read_for(text.as_bytes(), &target)?.apply_modes(&mut target)?;
    let (time, object, passes) = time_ours(&text, &target, arguments)?;
    let ours = side(time, &object, &cases, &format!("{name}: wavecc"))?;
    let theirs = llvm.map(|llvm| -> Result<_> {
        let mut features: Vec<_> =
            target.named_features().map(|(name, on)| format!("{}{name}", if on { '+' } else { '-' })).collect();
        features.extend((!target.is_r600()).then(|| format!("+wavefrontsize{}", target.wave_size())));
        let machine = llvm.machine(target.triple(), target.name(), &features.join(","), arguments.level > 0)?;
        let runs = (0..arguments.llvm_repeats).map(|_| machine.compile(&text)).collect::<Result<Vec<_>>>()?;
        let best = runs.into_iter().min_by_key(|run| run.time).ok_or("no run")?;
        Ok((side(best.time, &best.object, &cases, &format!("{name}: LLVM"))?, best.ir_instructions))
    });
    let llvm = theirs.and_then(|theirs| theirs.inspect_err(|error| eprintln!("{name}: {error}")).ok());
    Ok(Row { is_wrong: ours.executed.is_none() && !cases.is_empty(), name, ours, passes, llvm })
}

/// The best time of a reused compiler. The passes are timed in runs of their own, since reading the clock costs too.
fn time_ours(text: &str, target: &Target, arguments: &Arguments) -> Result<(Duration, Vec<u8>, Timings)> {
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
        (0..arguments.repeats.min(5)).map(|_| run(Timings::enabled()).map(|run| run.2)).collect::<Result<Vec<_>>>()?;
    let total = |timings: &Timings| timings.totals().iter().map(|&(_, time)| time).sum::<Duration>();
    Ok((best, object, profiles.into_iter().min_by_key(total).unwrap_or_default()))
}

fn side(time: Duration, bytes: &[u8], cases: &[Case], label: &str) -> Result<Side> {
    let (code_bytes, kernels) = if r600::Object::is_r600(bytes) {
        let kernels = KernelReport::read_r600(&r600::Object::parse(bytes)?);
        (kernels.iter().map(|kernel| kernel.code_bytes).sum(), kernels)
    } else {
        let object = CodeObject::parse(bytes)?;
        let functions = object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
        (functions.map(|symbol| symbol.size).sum(), KernelReport::read(&object)?)
    };
    let executed =
        (!cases.is_empty()).then(|| execute(bytes, cases).inspect_err(|error| eprintln!("{label}: {error}")).ok());
    Ok(Side { time, code_bytes, kernels, executed: executed.flatten() })
}

fn execute(bytes: &[u8], cases: &[Case]) -> Result<(u64, u64)> {
    cases.iter().try_fold((0, 0), |(instructions, cycles), case| {
        let (launch, options) = (&case.launch, &mut sim::Options::default());
        let outcome = match r600::Object::is_r600(bytes) {
            true => sim::r600::Simulator::load(bytes)?.run(launch, options)?,
            false => Simulator::load(bytes)?.run(launch, options)?,
        };
        case.check(&outcome)?;
        Ok((instructions + outcome.instructions, cycles + outcome.cycles))
    })
}
