//! The memory of the `wavecc` process and the size of the C library. It builds both, and needs GNU `time` and `strip`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::process::Command;

use wavecc_tests::workspace_root;

use crate::{Result, scaling};

/// Gives what the command wrote to its standard error.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{}: {error}", command.get_program().display()))?;
    let complaints = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() { Ok(complaints) } else { Err(complaints.into()) }
}

pub fn print() -> Result {
    let build = |flags: &str| {
        run(Command::new(env!("CARGO"))
            .current_dir(workspace_root())
            .args(["build", "--release"])
            .args(flags.split(' ')))
    };
    build("-p wavecc-cli")?;
    build("-p wavecc-capi --no-default-features")?;
    let built = std::env::current_exe()?.with_file_name("");
    let scratch = tempfile::tempdir()?;
    let [kernel, object, library] = ["kernel.ll", "kernel.hsaco", "library"].map(|name| scratch.path().join(name));
    fs::write(&kernel, scaling::generate("straight", 500)?)?;
    let mut compile = Command::new("time");
    compile.arg("--format=%M").arg(built.join("wavecc")).args(["compile", "--target", "gfx1100"]);
    let kibibytes: f64 = run(compile.arg(kernel).arg("-o").arg(object))?.trim().parse()?;
    println!("\nthe wavecc process, on 500 instructions: {:.1} MB resident at most", kibibytes * 1024.0 / 1e6);
    run(Command::new("strip").arg(built.join(format!("{DLL_PREFIX}wavecc_c{DLL_SUFFIX}"))).arg("-o").arg(&library))?;
    println!("the stripped C library, without the simulator: {:.1} MB", fs::metadata(library)?.len() as f64 / 1e6);
    Ok(())
}
