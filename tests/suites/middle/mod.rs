//! The shared passes reach legal form and keep a program's meaning, as the interpreter sees it.

mod decisions;
mod floats;
mod legal;

use std::fs;
use std::path::PathBuf;

use wavecc_ir::{Module, Verifier};
use wavecc_middle::{Capabilities, Optimizer, Options, Timings};
use wavecc_sim::{Arg, Case, Launch};
use wavecc_tests::fuzz::{Abilities, compare, generate};
use wavecc_tests::{Outcome, Suite, WRITES_PAST_ITS_BUFFER};

pub fn register(suite: &mut Suite) {
    for folder in ["piglit", "apps", "random", "reports", "opencl-atomics"] {
        suite.test_each_file(folder, (&format!("cases/{folder}"), "ll"), &[], run_cases);
    }
    decisions::register(suite);
    floats::register(suite);
    for part in 0..4 {
        suite.test(format!("generated::{part}"), &[], move || (25 * part..25 * (part + 1)).try_for_each(run_generated));
    }
}

fn everything() -> Capabilities {
    Capabilities {
        wave_size: 64,
        f16: true,
        packed_16: true,
        packed_32: true,
        unsigned_saturation: true,
        signed_saturation: true,
        f64_rounding: true,
        full_trig_range: true,
        three_dword_access: true,
        unaligned_global: true,
        unaligned_private: true,
        wide_private: true,
        wide_local: true,
        wide_flat: true,
        unaligned_wide_flat: true,
        local_pairs: true,
        ..Capabilities::default()
    }
}

/// Runs the passes, verifying after each, and checks the form of the result.
fn lower(module: &Module, capabilities: &Capabilities, optimize: bool) -> Outcome<Module> {
    let (mut module, options) = (module.clone(), Options { optimize, ..Options::default() });
    let mut verifier = Verifier::default();
    Optimizer::default().run(
        &mut module,
        capabilities,
        options,
        &mut Timings::default(),
        &mut |pass, module, id| {
            verifier.function(module, &module.functions[id]).map_err(|error| error.note(format!("after `{pass}`")))
        },
    )?;
    module.functions.values().try_for_each(|func| legal::check(func, capabilities))?;
    Ok(module)
}

/// Checks a module as lowered for the strongest and the weakest target, and without optimisation.
fn for_each_lowering(module: &Module, check: impl Fn(&Module) -> Outcome) -> Outcome {
    let weakest = Capabilities::default;
    for (name, capabilities, optimize) in
        [("strongest", everything(), true), ("weakest", weakest(), true), ("-O0", weakest(), false)]
    {
        let checked = lower(module, &capabilities, optimize).and_then(|lowered| check(&lowered));
        checked.map_err(|error| format!("{name}: {}", error.message().unwrap_or_default()))?;
    }
    Ok(())
}

/// Runs `@test` on buffers, with the approximate instructions as far off as they may be, and gives the first buffer.
fn run(module: &Module, items: u32, buffers: &[Vec<u8>]) -> Outcome<Vec<u8>> {
    let launch = Launch::new("test", [items, 1, 1], [items, 1, 1], buffers.iter().cloned().map(Arg::Buffer).collect());
    let mut options = wavecc_sim::Options { perturb: Some(1), ..Default::default() };
    let outcome = wavecc_sim::interpret(module, &launch, 64, &mut options)?;
    Ok(outcome.buffers.into_iter().flatten().next().ok_or("no buffer")?.bytes)
}

fn run_cases(source: PathBuf) -> Outcome {
    let cases = Case::parse_all(&fs::read_to_string(source.with_extension("json"))?)?;
    for_each_lowering(&wavecc_llvm::parse(&fs::read_to_string(&source)?)?, |module| {
        for case in cases.iter().filter(|case| case.name != WRITES_PAST_ITS_BUFFER) {
            let outcome = wavecc_sim::interpret(module, &case.launch, 64, &mut Default::default())?;
            case.check(&outcome).map_err(|why| format!("{}: {why}", case.name))?;
        }
        Ok(())
    })
}

fn run_generated(seed: u64) -> Outcome {
    let (text, launch) = generate(seed, Abilities { stores: true, is_gcn: true, flat: true, permutes: true }).render();
    let module = wavecc_llvm::parse(&text)?;
    let expected = wavecc_sim::interpret(&module, &launch, 64, &mut Default::default())?;
    for_each_lowering(&module, |lowered| {
        let found = wavecc_sim::interpret(lowered, &launch, 64, &mut Default::default())?;
        Ok(compare(&found, &expected).map_err(|failure| format!("seed {seed}: {failure}"))?)
    })
}
