//! Runs LLVM 22's tools. What `llc` makes is cached under `target/`, since it is slow and never changes.

use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use crate::{Need, Outcome, ensure, workspace_root};

pub const CLANG: Need = Need::Tool("clang-22");
pub const LLC: Need = Need::Tool("llc-22");
pub const LLD: Need = Need::Tool("ld.lld-22");
pub const MC: Need = Need::Tool("llvm-mc-22");
pub const READELF: Need = Need::Tool("llvm-readelf-22");

/// Runs a program and returns its standard output. Anything on its standard error is a failure too.
pub fn run(program: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome<Vec<u8>> {
    let output = Command::new(program).args(arguments).output().map_err(|error| format!("{program}: {error}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && complaints.is_empty(), "{program}: {}\n{complaints}", output.status);
    Ok(output.stdout)
}

/// Runs a program with `input` in a file as its last argument.
pub fn run_on(program: &str, arguments: &[&str], input: &[u8]) -> Outcome<Vec<u8>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, input)?;
    run(program, arguments.iter().map(OsStr::new).chain([file.path().as_os_str()]))
}

/// The output of `llc-22` for HSA: assembly, unless `flags` has `-filetype=obj`.
pub fn llc(source: &Path, processor: &str, flags: &[&str]) -> Outcome<Vec<u8>> {
    let text = fs::read(source)?;
    let mut hasher = DefaultHasher::new();
    (&text, processor, flags).hash(&mut hasher);
    let folder = workspace_root().join("target/llc-cache");
    let cached = folder.join(format!("{:016x}", hasher.finish()));
    if let Ok(output) = fs::read(&cached) {
        return Ok(output);
    }
    let cpu = format!("-mcpu={processor}");
    let output = run_on("llc-22", &[&["-mtriple=amdgcn-amd-amdhsa", &cpu, "-o", "-"], flags].concat(), &text)?;
    fs::create_dir_all(&folder)?;
    let file = tempfile::NamedTempFile::new_in(&folder)?;
    fs::write(&file, &output)?;
    file.persist(cached)?;
    Ok(output)
}

/// The IR that `clang-22 -g` makes of a file.
pub fn clang(source: &Path, flags: &[&str]) -> Outcome<Vec<u8>> {
    let all = [&["-g", "-nogpulib", "-emit-llvm", "-o", "-"], flags].concat();
    run("clang-22", all.iter().map(OsStr::new).chain([source.as_os_str()]))
}

/// The same for OpenCL, as optimised text.
pub fn opencl(source: &Path) -> Outcome<Vec<u8>> {
    clang(source, &["-target", "amdgcn-amd-amdhsa", "-O2", "-S"])
}

/// The relocatable object that `llvm-mc-22` makes for HSA.
pub fn assemble(assembly: &[u8], processor: &str, flags: &[&str]) -> Outcome<Vec<u8>> {
    let cpu = format!("-mcpu={processor}");
    run_on("llvm-mc-22", &[&["-triple=amdgcn-amd-amdhsa", &cpu, "-filetype=obj", "-o", "-"], flags].concat(), assembly)
}

/// The code object that `ld.lld-22` makes of a relocatable one.
pub fn link(object: &[u8]) -> Outcome<Vec<u8>> {
    run_on("ld.lld-22", &["-shared", "--threads=1", "-o", "-"], object)
}

/// LLVM's linked code object for a file of IR.
pub fn compile(source: &Path, processor: &str, flags: &[&str]) -> Outcome<Vec<u8>> {
    link(&llc(source, processor, &[flags, &["-filetype=obj"]].concat())?)
}

/// Fails if `llvm-readelf-22` has a warning about an object, or finds its metadata invalid.
pub fn check_elf(object: &[u8]) -> Outcome {
    let report = run_on("llvm-readelf-22", &["--all", "--hash-symbols", "--gnu-hash-table"], object)?;
    ensure!(
        !String::from_utf8_lossy(&report).contains("Invalid AMDGPU Metadata"),
        "llvm-readelf finds the metadata invalid"
    );
    Ok(())
}

/// Whether llc aborts on a shared case: two need flat addresses, which gfx600 lacks.
pub fn cannot_compile(source: &Path, processor: &str) -> bool {
    processor == "gfx600" && ["load-hi16-generic", "store-hi16-generic"].contains(&crate::stem(source))
}
