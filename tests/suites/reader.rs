//! The reader on the shared files: bitcode agrees with text, and what is not read gets a diagnostic that names it.

use std::fs;
use std::path::PathBuf;

use wavecc_llvm::{parse, print, read};
use wavecc_tests::{Need, Outcome, Suite, ensure, files_in, llvm, shared};

pub fn register(suite: &mut Suite) {
    for folder in ["apps", "reports"] {
        let needs = [Need::Tool("llvm-as-22")];
        suite.test_each_file(&format!("bitcode::{folder}"), (&format!("cases/{folder}"), "ll"), &needs, bitcode_agrees);
    }
    for front_end in ["tinygrad", "tinygrad-O2", "triton-3.6", "triton-3.9", "hip", "rustc", "iree"] {
        suite.test(front_end, &[Need::Shared], move || syntax_is_understood(front_end));
    }
}

/// LLVM also accepts what the printer writes.
fn bitcode_agrees(source: PathBuf) -> Outcome {
    let assemble = |text: &str| llvm::run_on("llvm-as-22", &["-o", "-"], text.as_bytes());
    let text = fs::read_to_string(source)?;
    let printed = print(&parse(&text)?);
    ensure!(print(&read(&assemble(&text)?)?) == printed, "the bitcode gives other IR than the text");
    assemble(&printed).map(drop)
}

/// Target intrinsics become ordinary functions here, so that one that is missing does not hide the rest of its file.
fn syntax_is_understood(front_end: &str) -> Outcome {
    let files = files_in(&shared(&format!("frontends/{front_end}")), "ll");
    ensure!(!files.is_empty(), "there are no files");
    for file in files {
        let mut text = fs::read_to_string(&file)?;
        if text.contains("\ndeclare ") {
            text = text.replace("@llvm.amdgcn.", "@amdgcn.");
        }
        match parse(&text) {
            Ok(module) => drop(parse(&print(&module))?),
            Err(error) => {
                let is_named = ["unsupported intrinsic `@llvm.amdgcn.", "inline assembly"]
                    .iter()
                    .any(|what| error.message().contains(what));
                ensure!(is_named, "{}: {error}", file.display());
            }
        }
    }
    Ok(())
}
