use std::io::{self, IsTerminal};
use std::process::ExitCode;

fn main() -> ExitCode {
    // A write beyond a limit on file size should fail like any other, and not end the process with a half-written file.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
    let mut console = wavecc_cli::Console {
        input: &mut io::stdin(),
        output: &mut io::stdout(),
        errors: &mut io::stderr(),
        colour: io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none(),
    };
    wavecc_cli::main(std::env::args_os(), &mut console).into()
}
