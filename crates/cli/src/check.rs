//! `wavecc check`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::options::{CompileFlags, Purpose};
use crate::program::Program;
use crate::{Console, Failure, Result};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Code objects or bundles from any compiler, or LLVM IR with --target
    #[arg(required = true, value_name = "OBJECT")]
    objects: Vec<PathBuf>,
    #[command(flatten)]
    flags: CompileFlags,
}

pub(crate) fn execute(mut arguments: Arguments, console: &mut Console) -> Result {
    arguments.flags.purpose = Purpose::FindingFaults;
    let mut result = Ok(());
    for path in &arguments.objects {
        match check_file(path, &arguments.flags, console) {
            Ok(0) => {}
            Ok(_) => result = Err(Failure::Reported),
            Err(failure @ Failure::Input(..)) => {
                console.report(&failure);
                result = Err(Failure::Reported);
            }
            Err(failure) => return Err(failure),
        }
    }
    result
}

/// Returns the number of findings.
fn check_file(path: &Path, flags: &CompileFlags, console: &mut Console) -> Result<usize> {
    let (source, mut total) = (console.read(path)?, 0);
    for program in Program::open(&source, flags, console)? {
        let report = wavecc_driver::sim::check(&program.bytes).map_err(|error| source.blame(error))?;
        report.findings.iter().for_each(|finding| console.remark(&format!("error: {finding}\n")));
        report.warnings.iter().for_each(|finding| console.remark(&format!("warning: {finding}\n")));
        let (errors, warnings) = (report.findings.len(), report.warnings.len());
        let scope = format!("{} instructions in {} functions", report.instructions, report.functions);
        console
            .print(&format!("{} ({}): {scope}, {errors} errors, {warnings} warnings\n", source.name, program.target))?;
        total += errors;
    }
    Ok(total)
}
