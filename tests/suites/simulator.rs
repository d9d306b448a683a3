//! The simulator must run LLVM's code to the expected values, with no false alarm.

use std::fs;
use std::path::Path;

use wavecc_sim::{Case, Options, Simulator};
use wavecc_tests::{Need, Outcome, Suite, llvm, processors};

const NEEDS: &[Need] = &[Need::Shared, llvm::LLC, llvm::LLD];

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
    let mut simulator = Simulator::load(&llvm::compile(source, processor, flags)?)?;
    for case in Case::parse_all(&fs::read_to_string(source.with_extension("json"))?)? {
        let outcome = simulator.run(&case.launch, &mut Options::default()).map_err(|error| error.to_string());
        outcome.and_then(|outcome| case.check(&outcome)).map_err(|why| format!("{}: {why}", case.name))?;
    }
    Ok(())
}
