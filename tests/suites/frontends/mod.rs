//! What real front ends emit: it compiles unchanged, and in the simulator our code does what llc's does.

mod tinygrad;

use std::fs;
use std::path::Path;

use regex_lite::{Captures, Regex};
use wavecc_driver::code_object::CodeObject;
use wavecc_driver::sim::{self, Arg, Launch, Options, Simulator};
use wavecc_tests::launches::{self, Experiment, twin};
use wavecc_tests::{Need, Outcome, Suite, ensure, files_in, llvm, same_code, shared, stem, wavecc, workspace_root};

const FOLDERS: [&str; 7] = ["hip", "iree", "rustc", "tinygrad", "tinygrad-O2", "triton-3.6", "triton-3.9"];

pub fn register(suite: &mut Suite) {
    for folder in FOLDERS {
        let files = (&*format!("frontends/{folder}"), "ll");
        suite.test_each_file(&format!("compiles::{folder}"), files, &[llvm::MC, llvm::LLD], |file| compiles(&file));
    }
    for folder in FOLDERS {
        for file in files_in(&shared(&format!("frontends/{folder}")), "ll") {
            for row in launches::rows(&file) {
                let (file, kernel) = (file.clone(), row.split_whitespace().next().unwrap_or_default());
                let name = format!("results::{folder}::{}::{kernel}", stem(&file));
                suite.test(name.trim_end_matches("::-"), &[llvm::LLC, llvm::LLD], move || {
                    results(&file, processor(&file), row)
                });
            }
        }
    }
    register_selection_tests(suite);
    tinygrad::register(suite);
    suite.test("preload_has_a_fallback", &[], preload_has_a_fallback);
    suite.test("links_libclc", &[Need::Tool("clang-22"), Need::Libclc], links_libclc);
}

/// A FileCheck test may also have lines `; LAUNCH: processors row`, with the rest of a row of `launches.txt`.
fn register_selection_tests(suite: &mut Suite) {
    let folders = ["select", "optimizer"].map(|folder| workspace_root().join("tests/filecheck").join(folder));
    for file in folders.iter().flat_map(|folder| files_in(folder, "ll")) {
        let text: &str = fs::read_to_string(&file).unwrap_or_default().leak();
        for (processors, row) in text.lines().filter_map(|line| line.strip_prefix("; LAUNCH: ")?.split_once(' ')) {
            for processor in processors.split(',') {
                let (file, kernel) = (file.clone(), row.split(' ').next().unwrap_or_default());
                let name = format!("intrinsics::{}::{kernel}::{processor}", stem(&file));
                suite.test(name, &[llvm::LLC, llvm::LLD], move || results(&file, processor, row));
            }
        }
    }
}

fn processor(file: &Path) -> &str {
    stem(file).rsplit('.').next().unwrap_or_default()
}

fn compile(file: &Path, processor: &str, format: &str) -> Outcome<Vec<u8>> {
    let flags = std::env::var("WAVECC_FLAGS").unwrap_or_default();
    wavecc(&format!("compile - --target {processor} --emit {format} {flags}"), &fs::read(file)?)
}

fn compiles(file: &Path) -> Outcome {
    let object = compile(file, processor(file), "hsaco")?;
    let text = fs::read(file)?;
    if String::from_utf8_lossy(&text).contains("\"target-cpu\"") && std::env::var_os("WAVECC_FLAGS").is_none() {
        ensure!(wavecc("compile -", &text)? == object, "without `--target` the code differs");
    }
    let report = sim::check(&object)?;
    if let Some(finding) = report.findings.iter().chain(&report.warnings).next() {
        return Err(finding.to_string().into());
    }
    let wave = format!("-mattr=+wavefrontsize{}", CodeObject::parse(&object)?.target()?.wave_size());
    same_code(
        &object,
        &llvm::link(&llvm::assemble(&compile(file, processor(file), "asm")?, processor(file), &[&wave])?)?,
    )
}

/// Spells the IR of a newer LLVM as LLVM 22 does.
fn for_llvm_22(text: &str) -> Outcome<String> {
    let as_double = |bits: u32| format!("0x{:016X}", f64::from(f32::from_bits(bits)).to_bits());
    let literal = Regex::new(r"f0x([0-9A-F]{8})|\+nan\(0x([0-9A-F]+)\)|-inf\b")?;
    let records = Regex::new(r"rsrc\.p7\.p1\.i32(\(.*, i16[^,]*), i32")?;
    let mut older = String::new();
    for line in text.lines().filter(|line| !line.starts_with("target ")) {
        let mut line = line.replace("\"uniform-work-group-size\" ", "\"uniform-work-group-size\"=\"true\" ");
        line = line.replace("bfloat +nan(0x3F)", "bfloat 0xR7FFF");
        if ["f0x", "+nan", "-inf"].iter().any(|start| line.contains(start)) && !line.starts_with("attributes") {
            let hex = |groups: &Captures, index| u32::from_str_radix(groups.get(index)?.as_str(), 16).ok();
            let spell = |groups: &Captures| match (hex(groups, 1), hex(groups, 2)) {
                (Some(bits), _) => as_double(bits),
                (_, Some(payload)) => as_double(0x7fc0_0000 | payload),
                _ => as_double(f32::NEG_INFINITY.to_bits()),
            };
            line = literal.replace_all(&line, spell).into_owned();
        }
        if line.contains("rsrc.p7") {
            line = records.replace(&line, "rsrc.p7.p1$1, i64").into_owned();
        }
        older += &(line + "\n");
    }
    Ok(older)
}

/// llc's code for a file. Where no spelling would make llc take it, its code for the same kernel from an older Triton.
fn reference(file: &Path, processor: &str) -> Outcome<Simulator> {
    let mut text = fs::read_to_string(file)?;
    if text.contains(".load.async.lds") {
        text = fs::read_to_string(twin(file, "triton-3.6"))?;
    }
    let older = tempfile::NamedTempFile::new()?;
    fs::write(&older, for_llvm_22(&text)?)?;
    Ok(Simulator::load(&llvm::compile(older.path(), processor, &[])?)?)
}

fn results(file: &Path, processor: &str, row: &str) -> Outcome {
    let experiment = Experiment::from_row(&fs::read_to_string(file)?, row, &mut reference(file, processor)?)?;
    experiment.repeat_on(&compile(file, processor, "hsaco")?).map(drop)
}

/// Firmware that cannot preload arguments starts a kernel as if its descriptor asked for none.
fn preload_has_a_fallback() -> Outcome {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) inreg %to, i32 inreg %x) {
        store i32 %x, ptr addrspace(1) %to
        ret void
    }";
    let assembly = String::from_utf8(wavecc("compile - --target gfx942 --emit asm", source.as_bytes())?)?;
    let without = assembly.replace("kernarg_preload_length 3", "kernarg_preload_length 0");
    ensure!(without != assembly, "nothing is preloaded:\n{assembly}");
    for text in [assembly, without] {
        let launch = Launch::new("k", [1; 3], [1; 3], vec![Arg::Buffer(vec![0; 4]), Arg::Value(vec![1, 2, 3, 4])]);
        let object = wavecc("asm - --target gfx942 -o -", text.as_bytes())?;
        let outcome = Simulator::load(&object)?.run(&launch, &mut Options::default())?;
        ensure!(outcome.buffers[0].as_ref().is_some_and(|it| it.bytes == [1, 2, 3, 4]), "{:?}", outcome.buffers);
    }
    Ok(())
}

fn links_libclc() -> Outcome {
    const SOURCE: &str = "kernel void wave(global float *x) { x[get_local_id(0)] = sin(x[get_local_id(0)]); }";
    let flags = "-x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2 -c -emit-llvm -o -";
    let bitcode = llvm::run_on("clang-22", &flags.split(' ').collect::<Vec<_>>(), SOURCE.as_bytes())?;
    // Arguments up to 2^30 reach the slow range reduction too.
    let inputs: Vec<f32> = (0..64).map(|index| (-1.39f32).powi(index)).collect();
    let bytes: Vec<u8> = inputs.iter().flat_map(|input| input.to_le_bytes()).collect();
    for processor in wavecc_tests::processors(&["gfx900", "gfx1100"]) {
        let command = format!("compile - --target {processor} --link {}", wavecc_tests::libclc().display());
        let launch = Launch::new("wave", [64, 1, 1], [64, 1, 1], vec![Arg::Buffer(bytes.clone())]);
        let outcome = Simulator::load(&wavecc(&command, &bitcode)?)?.run(&launch, &mut Options::default())?;
        for (&input, found) in inputs.iter().zip(outcome.buffers[0].as_ref().ok_or("no buffer")?.bytes.chunks(4)) {
            let (found, exact) = (f32::from_le_bytes(found.try_into()?), f64::from(input).sin());
            // OpenCL allows four steps.
            let allowed = 4.0 * f64::from(f32::EPSILON) * exact.abs();
            ensure!((f64::from(found) - exact).abs() <= allowed, "{processor}: sin({input}) is {found}, not {exact}");
        }
    }
    Ok(())
}
