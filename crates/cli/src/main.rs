use std::io::{self, IsTerminal};
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut console = wavecc_cli::Console {
        input: &mut io::stdin(),
        output: &mut io::stdout(),
        errors: &mut io::stderr(),
        colour: io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none(),
    };
    wavecc_cli::main(std::env::args_os(), &mut console).into()
}
