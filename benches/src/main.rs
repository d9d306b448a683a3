//! Compares wavecc with LLVM on compile time and on the code that they make.

mod llvm;
mod measure;
mod report;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use wavecc_driver::Target;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Compiles IR text in memory to an object in memory, on one thread, with wavecc and with LLVM. Where NAME.json lies
/// beside NAME.ll, both results run in the simulator.
#[derive(Parser)]
struct Arguments {
    /// Files of LLVM IR, or folders of them [default: the benchmark's own kernels]
    paths: Vec<PathBuf>,
    /// For files whose names give no processor, as matmul.gfx942.ll does
    #[arg(long, short, value_name = "ID", default_value = "gfx1100")]
    target: Target,
    /// For both compilers
    #[arg(short = 'O', default_value_t = 2)]
    level: u8,
    /// Report wavecc's best time of this many
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Report LLVM's best time of this many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    llvm_repeats: u32,
    /// LLVM's shared library
    #[arg(long, value_name = "FILE", default_value = "libLLVM-22.so")]
    llvm: String,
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
    let own = [Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")];
    let files = find_files(if arguments.paths.is_empty() { &own } else { &arguments.paths })?;
    let load = || {
        llvm::Llvm::load(&arguments.llvm)
            .inspect_err(|error| eprintln!("warning: measuring without LLVM: {error}"))
            .ok()
    };
    let llvm = (!arguments.no_llvm).then(load).flatten();
    report::print_header();
    let mut rows = Vec::new();
    for file in &files {
        let named =
            Path::new(file.file_stem().unwrap_or_default()).extension().and_then(|name| name.to_str()?.parse().ok());
        match measure::measure(file, named.as_ref().unwrap_or(&arguments.target), llvm.as_ref(), arguments) {
            Ok(row) => report::print_row(rows.push_mut(row)),
            Err(error) => eprintln!("{}: {error}", file.display()),
        }
    }
    report::print_summary(&rows);
    report::print_passes(&rows);
    match files.len() - rows.iter().filter(|row| !row.is_wrong).count() {
        0 => Ok(()),
        failures => Err(format!("wavecc failed on {failures} of {} files", files.len()).into()),
    }
}

fn find_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let Ok(entries) = path.read_dir() else {
            files.push(path.clone());
            continue;
        };
        let first = files.len();
        files.extend(
            entries
                .flatten()
                .map(|entry| entry.path())
                .filter(|file| file.extension().is_some_and(|extension| extension == "ll")),
        );
        files[first..].sort();
    }
    if files.is_empty() { Err("there is no .ll file to measure".into()) } else { Ok(files) }
}
