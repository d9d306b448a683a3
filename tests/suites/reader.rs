//! The reader on the shared files: bitcode agrees with text.

use std::fs;
use std::path::PathBuf;

use wavecc_llvm::{print, read, read_narrow};
use wavecc_tests::{Need, Outcome, Suite, ensure, folders, llvm, wavecc};

pub fn register(suite: &mut Suite) {
    for folder in folders(&["apps", "reports"]) {
        let needs = [Need::Tool("llvm-as-22")];
        suite.test_each_file(&format!("bitcode::{folder}"), (&format!("cases/{folder}"), "ll"), &needs, bitcode_agrees);
    }
}

/// LLVM also accepts what the printer writes for amdgcn.
fn bitcode_agrees(source: PathBuf) -> Outcome {
    let assemble = |text: &str| llvm::run_on("llvm-as-22", &["-o", "-"], text.as_bytes());
    let text = fs::read_to_string(source)?;
    let is_r600 = text.contains("triple = \"r600");
    let read = if is_r600 { read_narrow } else { read };
    let printed = print(&read(text.as_bytes())?);
    let bitcode = assemble(&text)?;
    ensure!(print(&read(&bitcode)?) == printed, "the bitcode gives other IR than the text");
    let processor = if is_r600 { "cypress" } else { "gfx1100" };
    let compile = |input: &[u8]| wavecc(&format!("compile - --target {processor}"), input);
    ensure!(compile(&bitcode)? == compile(text.as_bytes())?, "the bitcode gives another code object than the text");
    if is_r600 { Ok(()) } else { assemble(&printed).map(drop) }
}
