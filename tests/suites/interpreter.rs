//! The reader, the printer and the interpreter together give the expected values of every shared case.

use std::fs;
use std::path::PathBuf;

use wavecc_ir::Module;
use wavecc_sim::{Case, Error, FindingKind, Options};
use wavecc_tests::{Outcome, Suite, WRITES_PAST_ITS_BUFFER, ensure};

pub fn register(suite: &mut Suite) {
    for folder in ["piglit", "apps", "random", "reports", "opencl-atomics"] {
        suite.test_each_file(folder, (&format!("cases/{folder}"), "ll"), &[], run_cases);
    }
}

fn run_cases(source: PathBuf) -> Outcome {
    let cases = Case::parse_all(&fs::read_to_string(source.with_extension("json"))?)?;
    let module = wavecc_llvm::parse(&fs::read_to_string(&source)?)?;
    check(&module, &cases, 64)?;
    check(&wavecc_llvm::parse(&wavecc_llvm::print(&module))?, &cases, 32)
}

fn check(module: &Module, cases: &[Case], wave_size: u32) -> Outcome {
    for case in cases {
        let outcome = wavecc_sim::interpret(module, &case.launch, wave_size, &mut Options::default());
        if case.name == WRITES_PAST_ITS_BUFFER {
            let is_caught = matches!(&outcome, Err(Error::Finding(finding)) if finding.kind == FindingKind::BadAccess);
            ensure!(is_caught, "{}: the store beyond the buffer was not reported", case.name);
            continue;
        }
        let verdict = outcome.map_err(|error| error.to_string()).and_then(|outcome| case.check(&outcome));
        verdict.map_err(|why| format!("{}, wave{wave_size}: {why}", case.name))?;
    }
    Ok(())
}
