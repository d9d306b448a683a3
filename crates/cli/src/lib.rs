//! The `wavecc` program, as a function of its arguments and streams so that tests can call it in process.

mod assemble;
mod check;
mod compile;
mod console;
mod explain;
mod failure;
mod inspect;
mod llc;
mod options;
mod program;
mod run;
mod sources;
mod targets;

use std::ffi::OsString;

use clap::Parser;
pub use console::Console;
use failure::{Failure, Result};
pub use run::array::Layout;

/// An AMDGPU back end: LLVM IR in, code objects out. It also assembles, disassembles and simulates.
#[derive(Parser)]
#[command(name = "wavecc", version, after_help = "Start with: wavecc run --example saxpy --target gfx1100")]
enum Command {
    /// Compile LLVM IR to a code object
    Compile(compile::Arguments),
    /// Run a kernel in the simulator
    Run(run::Arguments),
    /// Show each kernel's registers, memory and occupancy
    Inspect(inspect::Arguments),
    /// Say why each kernel has the occupancy, registers, spills and divergent branches that it has
    Explain(explain::Arguments),
    /// Find missing waits, hazards and descriptor mismatches without running anything
    Check(check::Arguments),
    /// Assemble LLVM's assembly syntax to a code object
    Asm(assemble::AsmArguments),
    /// Print a code object or bundle as assembly
    Disasm(assemble::DisasmArguments),
    /// List the processors, or describe one target
    Targets(targets::Arguments),
    /// Compile, with the flags of LLVM's llc
    #[command(disable_help_flag = true)]
    Llc(llc::Arguments),
}

/// Runs a command line, whose first word is the program's name, and returns the exit status.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>, console: &mut Console) -> u8 {
    let result = match Command::try_parse_from(arguments) {
        Ok(command) => failure::contain_panics(|| execute(command, console)),
        Err(usage) if usage.use_stderr() => {
            let text = usage.render();
            console.remark(&if console.colour { text.ansi().to_string() } else { text.to_string() });
            return failure::WRONG_USAGE;
        }
        Err(help) => console.print(&help.to_string()),
    };
    result.map_or_else(|failure| console.report(&failure), |()| 0)
}

fn execute(command: Command, console: &mut Console) -> Result {
    match command {
        Command::Compile(arguments) => compile::execute(&arguments, console),
        Command::Run(arguments) => run::execute(arguments, console),
        Command::Inspect(arguments) => inspect::execute(&arguments, console),
        Command::Explain(arguments) => explain::execute(arguments, console),
        Command::Check(arguments) => check::execute(arguments, console),
        Command::Asm(arguments) => assemble::asm(&arguments, console),
        Command::Disasm(arguments) => assemble::disasm(&arguments, console),
        Command::Targets(arguments) => targets::execute(&arguments, console),
        Command::Llc(arguments) => llc::execute(&arguments, console),
    }
}
