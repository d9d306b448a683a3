//! LLVM's own code generation inputs: nearly all compile, to code that llvm-mc agrees on, and none breaks the compiler.

use std::fs;

use wavecc_tests::{
    Need, Outcome, Suite, ensure, files_in, llvm, processors, run_wavecc, same_code, shared, stem, wavecc,
};

/// A few files name a triple with no runtime.
const TRIPLE: &str = "amdgcn-amd-amdhsa";

pub fn register(suite: &mut Suite) {
    // With the processors named, every file goes through llvm-mc; otherwise a sample does.
    let step = if std::env::var_os("WAVECC_PROCESSORS").is_some() { 1 } else { 10 };
    for processor in processors(&["gfx900", "gfx1100"]) {
        suite.test(processor, &[Need::Shared, llvm::MC], move || most_compile(processor, step));
    }
}

fn most_compile(processor: &str, step: usize) -> Outcome {
    let least_percent = match processor {
        // The files were chosen for these two processors.
        "gfx900" | "gfx1100" => 97,
        // One file in ten needs flat pointers or 16-bit instructions, and GFX6 has neither.
        _ if processor.starts_with("gfx6") => 85,
        _ => 90,
    };
    let files = files_in(&shared("llvm-tests/codegen"), "ll");
    let (mut compiled, mut faults) = (0, Vec::new());
    for (index, file) in files.iter().enumerate() {
        let source = fs::read(file)?;
        let finished = run_wavecc(
            &["compile", "-", "--target", processor, "--triple", TRIPLE, "--emit", "obj", "--verify"],
            &source,
        );
        let is_ours = ["internal error", "cannot encode"].iter().any(|phrase| finished.errors.contains(phrase));
        let verdict = match finished.status {
            0 if index % step == 0 => assembles_alike(&finished.output, &source, processor),
            0 | 1 if !is_ours => Ok(()),
            _ => Err(finished.errors.lines().take(2).collect::<String>().into()),
        };
        compiled += usize::from(finished.status == 0);
        faults.extend(verdict.err().map(|why| format!("{}: {}", stem(file), why.message().unwrap_or_default())));
    }
    println!("{compiled} of {} files compile for {processor}", files.len());
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    ensure!(
        compiled > 0 && 100 * compiled >= least_percent * files.len(),
        "only {compiled} of {} compile",
        files.len()
    );
    Ok(())
}

fn assembles_alike(object: &[u8], source: &[u8], processor: &str) -> Outcome {
    let assembly = wavecc(&format!("compile - --target {processor} --triple {TRIPLE} --emit asm"), source)?;
    let wave = format!(
        "-mattr=+wavefrontsize{}",
        wavecc_driver::code_object::CodeObject::parse(object)?.target()?.wave_size()
    );
    same_code(object, &llvm::assemble(&assembly, processor, &[&wave])?)
}
