//! Compares wavecc with LLVM on compile time and on the code that they make.

mod execute;
mod inputs;
mod llvm;
mod measure;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use wavecc_driver::Target;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Compiles IR text in memory to an object in memory, on one thread, with wavecc and with LLVM. Where a file has
/// launches, both results run in the simulator.
#[derive(Parser)]
struct Arguments {
    /// Files of LLVM IR, or folders of them [default: the benchmark's own kernels]
    paths: Vec<PathBuf>,
    /// For files whose names give no processor, as matmul.gfx942.ll does
    #[arg(long, short, value_name = "ID", default_value = "gfx1100")]
    target: Target,
    /// The whole comparison, on the shared folder's files
    #[arg(long, conflicts_with_all = ["paths", "target"])]
    all: bool,
    /// Only the rows whose group or name contains one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    /// For both compilers
    #[arg(short = 'O', default_value_t = 2)]
    level: u8,
    /// Report wavecc's best time of this many
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Report LLVM's best time of this many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    llvm_repeats: u32,
    /// LLVM's shared library
    #[arg(long, value_name = "FILE", default_value = "libLLVM-22.so")]
    llvm: String,
    /// Keep LLVM's objects and times here, and use them again. For quick work: such times are from another run
    #[arg(long, value_name = "DIR")]
    llvm_cache: Option<PathBuf>,
    /// Measure wavecc alone
    #[arg(long)]
    no_llvm: bool,
    /// Leave out the simulator
    #[arg(long)]
    no_run: bool,
}

fn main() -> ExitCode {
    run(&Arguments::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(arguments: &Arguments) -> Result {
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so its times mean little; use `cargo run --release`");
    }
    let inputs = inputs::find(arguments)?;
    let load = || {
        llvm::Llvm::load(&arguments.llvm)
            .inspect_err(|error| eprintln!("warning: measuring without LLVM: {error}"))
            .ok()
    };
    let llvm = (!arguments.no_llvm).then(load).flatten();
    report::print_header();
    let mut rows = Vec::new();
    for input in &inputs {
        match measure::measure(input, llvm.as_ref(), arguments) {
            Ok(row) => report::print_row(rows.push_mut(row)),
            Err(error) => eprintln!("{}: {error}", input.name),
        }
    }
    report::print_groups(&rows);
    report::print_worst(&rows);
    report::print_passes(&rows);
    match inputs.len() - rows.iter().filter(|row| !row.is_wrong).count() {
        0 => Ok(()),
        failures => Err(format!("wavecc failed on {failures} of {} files", inputs.len()).into()),
    }
}
