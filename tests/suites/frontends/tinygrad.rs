//! tinygrad's kernels, whose names and typed pointers say how to launch them.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use wavecc_driver::sim::{Error, FindingKind, Launch};
use wavecc_tests::{Need, Outcome, Suite, ensure, files_in, llvm, shared, stem};

use super::{Experiment, compile, find, kernel_name, largest_group, processor, reference, twin};

pub fn register(suite: &mut Suite) {
    suite.test_each_file("results::tinygrad", ("frontends/tinygrad", "ll"), &[llvm::LLC, llvm::LLD], |file| {
        let optimised = twin(&file, "tinygrad-O2");
        let experiment = experiment(&fs::read_to_string(&file)?, &optimised)?;
        experiment.repeat_with(&file, processor(&file))?;
        experiment.repeat_with(&optimised, processor(&file)).map_err(|error| format!("after O2: {error:?}").into())
    });
    suite.test("tinygrad_needs_no_opt", &[Need::Shared, Need::Tool("opt-22"), llvm::LLC], needs_no_opt);
}

/// A name such as `r_8_2_8_16_4` lists the extents of the grid, then those of the work-group, then those of loops.
fn geometry(text: &str) -> Outcome<Launch> {
    let name = kernel_name(text)?;
    let count = |id: &str| ["x", "y", "z"].iter().filter(|axis| text.contains(&format!("{id}.id.{axis}"))).count();
    let extents: Vec<u32> = name.split('_').filter_map(|word| word.parse().ok()).skip(count("workgroup")).collect();
    let items = largest_group(text)?;
    let local = extents.windows(count("workitem")).find(|local| local.iter().product::<u32>() == items);
    let local = local.ok_or("the name does not give the work-group's shape")?;
    let block = [0, 1, 2].map(|axis| local.get(axis).copied().unwrap_or(1));
    let groups = if count("workgroup") > 0 { 2 } else { 1 };
    Ok(Launch::new(name, [groups * block[0], block[1], block[2]], block, Vec::new()))
}

fn argument(parameter: &str, count: usize, floats: &str) -> String {
    match parameter.split_whitespace().next().unwrap_or_default() {
        "half*" => format!("f16[{count}]:{floats}"),
        "bfloat*" => format!("bf16[{count}]:{floats}"),
        "float*" => format!("f32[{count}]:{floats}"),
        "double*" => format!("f64[{count}]:{floats}"),
        "i1*" => format!("u8[{count}]:0..2"),
        // These are indices.
        "i32*" => format!("i32[{count}]:0..29"),
        "i32" => "i32=7".into(),
        other => format!("{}[{count}]", other.trim_end_matches('*')),
    }
}

/// Grows the buffers until the kernel stays within them, and makes floats positive if it takes their roots.
fn experiment(text: &str, optimised: &Path) -> Outcome<Experiment> {
    let (launch, mut reference) = (geometry(text)?, reference(optimised, processor(optimised))?);
    let parameters = find(&text[text.find("amdgpu_kernel ").unwrap_or_default()..], r"\((.*)\)")?;
    // A long sum of halves depends on which steps are fused, unless every step is exact.
    let sums_halves = text.lines().any(|line| line.contains("= fadd ") && line.contains(" half %"));
    let (mut count, mut floats) = (1 << 16, if sums_halves { "-2..3:whole" } else { "-1..1" });
    while count <= 1 << 24 {
        let words: Vec<String> = parameters.split(',').map(|parameter| argument(parameter, count, floats)).collect();
        match Experiment::new(&mut reference, launch.clone(), &words.iter().map(String::as_str).collect::<Vec<_>>())? {
            Err(Error::Finding(finding)) if finding.kind == FindingKind::BadAccess => count *= 4,
            Err(error) => return Err(format!("llc's code: {error}").into()),
            Ok(run) if run.expected.warnings.iter().any(|warning| warning.kind == FindingKind::BadAccess) => count *= 4,
            Ok(run) if floats == "-1..1" && run.written().flatten().any(f64::is_nan) => floats = "0.05..0.95",
            Ok(run) => return Ok(run),
        }
    }
    Err("llc's code leaves even the largest buffers".into())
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

/// Kernels for which we still spill and LLVM does not.
const KNOWN_SPILLS: [&str; 1] = ["matvec_q4k.gfx1100"];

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
        if ours.has_flat && !theirs.has_flat || spills && !KNOWN_SPILLS.contains(&stem(file)) {
            writeln!(faults, "{} has flat accesses or scratch that LLVM avoids", stem(file))?;
        }
    }
    let mean = (sum / files.len() as f64).exp();
    println!("{mean:.3} is the geometric mean");
    ensure!(mean <= 1.1 && faults.is_empty(), "{mean:.3} times LLVM's instructions\n{faults}");
    Ok(())
}
