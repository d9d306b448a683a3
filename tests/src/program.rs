//! Runs the `wavecc` program in this process.

use crate::{Outcome, ensure};

pub struct Finished {
    pub status: u8,
    pub output: Vec<u8>,
    pub errors: String,
}

pub fn run_wavecc(arguments: &[&str], mut input: &[u8]) -> Finished {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let mut console =
        wavecc_cli::Console { input: &mut input, output: &mut output, errors: &mut errors, colour: false };
    let status = wavecc_cli::main(["wavecc"].iter().chain(arguments), &mut console);
    Finished { status, output, errors: String::from_utf8_lossy(&errors).into_owned() }
}

/// The standard output of a command that must succeed. The words of `command` are split at spaces.
pub fn wavecc(command: &str, input: &[u8]) -> Outcome<Vec<u8>> {
    let finished = run_wavecc(&command.split_whitespace().collect::<Vec<_>>(), input);
    ensure!(finished.status == 0, "`wavecc {command}` exited with {}:\n{}", finished.status, finished.errors);
    Ok(finished.output)
}
