//! Runs both compilers' code in the simulator, checks the results and counts the work.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use wavecc_code_object::r600;
use wavecc_sim::{self as sim, Case, Simulator};
use wavecc_tests::launches::Experiment;
use wavecc_tests::{Failed, llvm};

use crate::Result;

#[derive(Clone, Copy, Default)]
pub struct Work {
    pub instructions: u64,
    pub cycles: u64,
}

/// Summed over the launches of each kernel.
pub type Executed = BTreeMap<String, Work>;

/// wavecc's work and LLVM's. An error means that wavecc's code is wrong.
pub fn run(file: &Path, ours: &[u8], theirs: Option<&[u8]>) -> Result<[Executed; 2]> {
    let warn = |error| eprintln!("{}: LLVM's code: {error}", file.display());
    if let Ok(json) = fs::read_to_string(file.with_extension("json")) {
        let cases = Case::parse_all(&json)?;
        let theirs = theirs.and_then(|object| run_cases(object, &cases).map_err(warn).ok());
        return Ok([run_cases(ours, &cases)?, theirs.unwrap_or_default()]);
    }
    let mut both = [Executed::new(), Executed::new()];
    for experiment in theirs.and_then(|object| experiments(file, object).map_err(warn).ok()).unwrap_or_default() {
        let found = experiment.repeat_on(ours).map_err(message)?;
        for (executed, outcome) in both.iter_mut().zip([&found, &experiment.expected]) {
            add(executed, &experiment.launch.kernel, outcome);
        }
    }
    Ok(both)
}

fn add(executed: &mut Executed, kernel: &str, outcome: &sim::Outcome) {
    let work = executed.entry(kernel.to_owned()).or_default();
    work.instructions += outcome.instructions;
    work.cycles += outcome.cycles;
}

fn run_cases(object: &[u8], cases: &[Case]) -> Result<Executed> {
    let mut executed = Executed::new();
    for case in cases {
        let (launch, options) = (&case.launch, &mut sim::Options::default());
        let outcome = match r600::Object::is_r600(object) {
            true => sim::r600::Simulator::load(object)?.run(launch, options)?,
            false => Simulator::load(object)?.run(launch, options)?,
        };
        case.check(&outcome)?;
        add(&mut executed, &launch.kernel, &outcome);
    }
    Ok(executed)
}

fn experiments(file: &Path, relocatable: &[u8]) -> Result<Vec<Experiment>> {
    let mut reference = Simulator::load(&llvm::link(relocatable).map_err(message)?)?;
    Ok(Experiment::all_for(file, &mut reference).map_err(message)?)
}

fn message(error: Failed) -> String {
    error.message().unwrap_or_default().to_owned()
}
