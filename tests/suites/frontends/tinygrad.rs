//! tinygrad's kernels, raw and after LLVM's optimiser.

use std::fmt::Write;
use std::fs;

use wavecc_tests::launches::{Experiment, twin};
use wavecc_tests::{Need, Outcome, Suite, ensure, files_in, llvm, shared, stem};

use super::{compile, processor, reference};

pub fn register(suite: &mut Suite) {
    suite.test_each_file("results::tinygrad", ("frontends/tinygrad", "ll"), &[llvm::LLC, llvm::LLD], |file| {
        let optimised = twin(&file, "tinygrad-O2");
        let experiment = Experiment::for_tinygrad(&file, &mut reference(&optimised, processor(&file))?)?;
        experiment.repeat_on(&compile(&file, processor(&file), "hsaco")?)?;
        let outcome = experiment.repeat_on(&compile(&optimised, processor(&file), "hsaco")?);
        outcome.map(drop).map_err(|error| format!("after O2: {error:?}").into())
    });
    suite.test("tinygrad_needs_no_opt", &[Need::Shared, Need::Tool("opt-22"), llvm::LLC], needs_no_opt);
}

struct Census {
    /// Without waits, no-ops and hints.
    instructions: usize,
    has_flat: bool,
    has_scratch: bool,
}

fn census(assembly: &[u8]) -> Census {
    let text = String::from_utf8_lossy(assembly);
    let starts = |word: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    let words = || text.lines().filter_map(|line| line.split_whitespace().next());
    let counted = words()
        .filter(|word| starts(word, &["s_", "v_", "ds_", "global_", "flat_", "buffer_", "scratch_"]))
        .filter(|word| !starts(word, &["s_wait", "s_nop", "s_clause", "s_delay_alu", "s_code_end"]));
    let mut sizes = text.lines().filter_map(|line| line.trim().strip_prefix(".amdhsa_private_segment_fixed_size"));
    Census {
        instructions: counted.count(),
        has_flat: words().any(|word| word.starts_with("flat_")),
        has_scratch: sizes.any(|size| size.trim() != "0"),
    }
}

/// From the raw IR we come within a tenth of `opt -O2` without unrolling, and llc. `--nocapture` shows each kernel.
fn needs_no_opt() -> Outcome {
    let (files, mut sum, mut faults) = (files_in(&shared("frontends/tinygrad"), "ll"), 0.0, String::new());
    for file in &files {
        let cpu = format!("-mcpu={}", processor(file));
        // The verifier would refuse its allocas, which are gone by the end.
        let flags =
            ["-mtriple=amdgcn-amd-amdhsa", &cpu, "-O2", "-disable-verify", "-disable-loop-unrolling", "-S", "-o", "-"];
        let text = String::from_utf8(llvm::run_on("opt-22", &flags, &fs::read(file)?)?)?;
        // The first lines name a temporary file, which would defeat the cache.
        let optimised = tempfile::NamedTempFile::new()?;
        fs::write(&optimised, &text[text.find("target ").unwrap_or_default()..])?;
        let theirs = census(&llvm::llc(optimised.path(), processor(file), &[])?);
        let ours = census(&compile(file, processor(file), "asm")?);
        let ratio = ours.instructions as f64 / theirs.instructions as f64;
        let spills = ours.has_scratch && !theirs.has_scratch;
        let remark = if spills { " (scratch)" } else { "" };
        println!("{ratio:.2} {:5} {:5} {}{remark}", ours.instructions, theirs.instructions, stem(file));
        sum += ratio.ln();
        if ours.has_flat && !theirs.has_flat || spills {
            writeln!(faults, "{} has flat accesses or scratch that LLVM avoids", stem(file))?;
        }
    }
    let mean = (sum / files.len() as f64).exp();
    println!("{mean:.3} is the geometric mean");
    ensure!(mean <= 1.1 && faults.is_empty(), "{mean:.3} times LLVM's instructions\n{faults}");
    Ok(())
}
