//! Compares wavecc with LLVM on compile time and on the code that they make.

mod execute;
mod footprint;
mod heap;
mod inputs;
mod llvm;
mod measure;
mod plot;
mod report;
mod scaling;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use wavecc_driver::Target;

use inputs::Input;
use llvm::Llvm;
use measure::Row;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Compiles IR text in memory to an object in memory, on one thread, with wavecc and with LLVM. Where a file has
/// launches, both results run in the simulator.
#[derive(Clone, Parser)]
struct Arguments {
    /// Files of LLVM IR, or folders of them [default: the benchmark's own kernels]
    paths: Vec<PathBuf>,
    /// For files whose names give no processor, as matmul.gfx942.ll does
    #[arg(long, short, value_name = "ID", default_value = "gfx1100")]
    target: Target,
    /// The whole comparison: the shared folder's files at -O2 and -O0, scaling and footprint
    #[arg(long, conflicts_with_all = ["paths", "target", "level"])]
    all: bool,
    /// Only the rows whose group or name contains one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    /// Measure only how time and memory grow with a kernel's size
    #[arg(long, conflicts_with = "all")]
    scaling: bool,
    /// Draw the compile times into this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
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
    if arguments.scaling {
        return scaling::print(arguments);
    }
    let inputs = inputs::find(arguments)?;
    let load =
        || Llvm::load(&arguments.llvm).inspect_err(|error| eprintln!("warning: measuring without LLVM: {error}")).ok();
    let llvm = (!arguments.no_llvm).then(load).flatten();
    report::print_header();
    let rows = measure_all(&inputs, llvm.as_ref(), arguments, report::print_row);
    report::print_groups(&rows);
    report::print_worst(&rows);
    report::print_passes(&rows);
    if let Some(file) = &arguments.plot {
        std::fs::write(file, plot::svg(&rows)?)?;
    }
    check(&inputs, &rows)?;
    if arguments.all && arguments.only.is_empty() {
        println!("\nwith -O0 on both sides:");
        let rows =
            measure_all(&inputs, llvm.as_ref(), &Arguments { level: 0, no_run: true, ..arguments.clone() }, |_| ());
        report::print_groups(&rows);
        check(&inputs, &rows)?;
        scaling::print(arguments)?;
        footprint::print()?;
    }
    Ok(())
}

fn measure_all(inputs: &[Input], llvm: Option<&Llvm>, arguments: &Arguments, show: fn(&Row)) -> Vec<Row> {
    let measure = |input: &Input| {
        measure::measure(input, llvm, arguments).inspect_err(|error| eprintln!("{}: {error}", input.name)).ok()
    };
    inputs.iter().filter_map(measure).inspect(show).collect()
}

fn check(inputs: &[Input], rows: &[Row]) -> Result {
    match inputs.len() - rows.iter().filter(|row| !row.is_wrong).count() {
        0 => Ok(()),
        failures => Err(format!("wavecc failed on {failures} of {} files", inputs.len()).into()),
    }
}
