//! Runs a test as a JIT's host might run wavecc: with 1 GB of address space, on a thread with 512 KB of stack.
//!
//! The test binary starts itself again for that one test, since running out of either ends the process.

use std::process::{Command, Stdio};
use std::{env, thread};

use crate::{Outcome, ensure};

const MEMORY_KIB: u64 = 1_000_000_000 / 1024;
const STACK_BYTES: usize = 512_000;
/// Names the test, in the process that is to run it.
const VARIABLE: &str = "WAVECC_CONFINED_TEST";

pub(crate) fn current_test() -> Option<String> {
    env::var(VARIABLE).ok()
}

pub(crate) fn run(name: &str, cpu_seconds: Option<u32>, test: impl FnOnce() -> Outcome + Send + 'static) -> Outcome {
    if current_test().is_some() {
        return thread::Builder::new().stack_size(STACK_BYTES).spawn(test)?.join().map_err(|_| "it panicked")?;
    }
    let time = cpu_seconds.map_or(String::new(), |seconds| format!("ulimit -t {seconds} && "));
    let output = Command::new("sh")
        .args(["-c", &format!("ulimit -v {MEMORY_KIB} && ulimit -c 0 && {time}exec \"$@\""), "sh"])
        .arg(env::current_exe()?)
        .args(["--exact", name, "--test-threads=1"])
        .env(VARIABLE, name)
        .stderr(Stdio::inherit())
        .output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success() && report.contains(" 1 passed"), "{}\n{report}", output.status);
    Ok(())
}
