//! The simulator must run LLVM's code to the expected values, with no false alarm.

use std::fs;
use std::path::Path;

use wavecc_sim::{Case, FindingKind, Options, Simulator};
use wavecc_tests::{Need, Outcome, Suite, WRITES_PAST_ITS_BUFFER, ensure, llvm, processors};

const NEEDS: &[Need] = &[Need::Shared, llvm::LLC, llvm::LLD];

/// Cases that must fail, with a phrase of the report. `docs/simulator.md` gives the evidence.
const KNOWN_FAULTS: &[(&str, &str)] =
    &[(WRITES_PAST_ITS_BUFFER, "out of bounds"), ("seed 21", "expected"), ("seed 24", "expected")];

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx900", "gfx1100"]) {
        let has_two_wave_sizes = processor.len() == "gfx1010".len();
        let variants: &[(&str, &[&str])] = &[("", &[]), ("-wave64", &["-mattr=+wavefrontsize64"])];
        for &(suffix, flags) in &variants[..1 + usize::from(has_two_wave_sizes)] {
            for folder in ["apps", "random", "piglit"] {
                let (name, cases) = (format!("{processor}{suffix}::{folder}"), format!("cases/{folder}"));
                suite.test_each_file(&name, (&cases, "ll"), NEEDS, move |source| passes(&source, processor, flags));
            }
        }
    }
}

fn passes(source: &Path, processor: &str, flags: &[&str]) -> Outcome {
    let compiled = llvm::compile(source, processor, flags);
    if llvm::cannot_compile(source, processor) {
        return compiled.map_or(Ok(()), |_| Err("LLVM compiles this now".into()));
    }
    let mut simulator = Simulator::load(&compiled?)?;
    for case in Case::parse_all(&fs::read_to_string(source.with_extension("json"))?)? {
        let verdict = run(&mut simulator, &case, None).and_then(|()| run(&mut simulator, &case, Some(1)));
        match KNOWN_FAULTS.iter().find(|(name, _)| *name == case.name) {
            Some((_, phrase)) => {
                ensure!(verdict.is_err_and(|why| why.contains(phrase)), "{}: the known fault went unnoticed", case.name)
            }
            None => verdict.map_err(|why| format!("{}: {why}", case.name))?,
        }
    }
    Ok(())
}

fn run(simulator: &mut Simulator, case: &Case, perturb: Option<u64>) -> Result<(), String> {
    let outcome = simulator
        .run(&case.launch, &mut Options { perturb, ..Options::default() })
        .map_err(|error| error.to_string())?;
    // LLVM ignores the disputed hazards, and some sources read past a buffer.
    let unexpected =
        outcome.warnings.iter().find(|warning| !matches!(warning.kind, FindingKind::Hazard | FindingKind::BadAccess));
    unexpected.map_or_else(|| case.check(&outcome), |warning| Err(warning.to_string()))
}
