//! The R600 family against the shared material: LLVM's code in our simulator, our code, and how the two compare.
//!
//! `WAVECC_R600=all` tests all nine Evergreen and Northern Islands processors instead of Cypress and Cayman.

use std::fs;
use std::path::Path;

use wavecc_driver::code_object::r600::Object;
use wavecc_driver::ir::{Flags, Opcode};
use wavecc_driver::isa::r600::{Chip, Family};
use wavecc_driver::sim::r600::Simulator;
use wavecc_driver::sim::{Case, Options};
use wavecc_driver::{Compiler, Module, Target};
use wavecc_tests::{Need, Outcome, Suite, ensure, files_in, llvm, shared, stem};

/// The processors and kernels for which llc's code is wrong, by how their names start. docs/r600.md has the evidence.
const LLVM_FAULTS: [(&str, &str, &[&str]); 6] = [
    ("cayman", "atomic_cmpxchg-global", &["simple_", "threads_"]),
    ("c", "atomic_cmpxchg-global", &["simple_"]),
    ("c", "i32-stack-array", &["stack_array_write", "stack_array_indirect_write_if_else_read"]),
    ("c", "vload-char-global", &["vload3_"]),
    ("cayman", "scalar-arithmetic-int", &["sdiv", "srem"]),
    ("cayman", "scalar-arithmetic-uint", &["udiv", "urem"]),
];

pub fn register(suite: &mut Suite) {
    let wants_all = std::env::var("WAVECC_R600").is_ok_and(|value| value == "all");
    for chip in Chip::all().filter(|chip| chip.family() >= Family::Evergreen) {
        let name = chip.target().name();
        let is_usual = ["cypress", "cayman"].contains(&name);
        for folder in ["r600", "random", "opencl-atomics"].into_iter().filter(|_| is_usual || wants_all) {
            let files = (&*format!("cases/{folder}"), "ll");
            suite.test_each_file(&format!("results::{name}::{folder}"), files, &[], move |file| results(&file, name));
        }
        if is_usual {
            let test = move |file: std::path::PathBuf| llvm_code(&file, name);
            suite.test_each_file(&format!("llvm_code::{name}"), ("cases/r600", "ll"), &[llvm::LLC], test);
            suite.test(format!("bundles::{name}"), &[llvm::LLC, Need::Shared], move || bundles(name));
        }
    }
    suite.test("llvm_tests", &[Need::Shared], llvm_tests);
}

fn llc(file: &Path, processor: &str, kind: &str) -> Outcome<Vec<u8>> {
    llvm::llc(file, processor, &["-mtriple=r600", &format!("-filetype={kind}")])
}

/// The object, and the kernels from which 64-bit atomics were removed, since no processor of the family has them.
fn compile(file: &Path, processor: &str) -> Outcome<(Vec<u8>, Vec<String>)> {
    let target: Target = processor.parse()?;
    let (mut module, mut maimed) = (Module::read_for(&fs::read(file)?, &target)?, Vec::new());
    for func in module.functions.values_mut() {
        for value in func.values.keys() {
            if matches!(func.op(value), Opcode::Atomic(..) | Opcode::CompareSwap(_)) && func.ty(value).bits() == 64 {
                func.redefine(value, Opcode::Freeze, func.ty(value), Flags::NONE, &[func.args(value)[1]]);
                maimed.push(func.name.clone());
            }
        }
    }
    Ok((Compiler::new(&target).compile(module)?.into_bytes(), maimed))
}

/// The kernel and the complaint of each case that fails.
fn failures(object: &[u8], file: &Path, skipped: &[String], allows_warnings: bool) -> Outcome<Vec<(String, String)>> {
    let (mut simulator, mut failures) = (Simulator::load(object)?, Vec::new());
    for mut case in Case::parse_all(&fs::read_to_string(file.with_extension("json"))?)? {
        if case.launch.kernel == wavecc_tests::WRITES_PAST_ITS_BUFFER {
            (case.launch.grid[0], case.launch.block[0]) = (8, 8);
        }
        if skipped.contains(&case.launch.kernel) {
            continue;
        }
        let result = simulator.run(&case.launch, &mut Options::default()).map_err(|error| error.to_string());
        let result = result.and_then(|outcome| match outcome.warnings.first() {
            Some(warning) if !allows_warnings => Err(warning.to_string()),
            _ => case.check(&outcome),
        });
        failures.extend(result.err().map(|error| (case.launch.kernel, error)));
    }
    Ok(failures)
}

/// A random kernel's atomics all go to its third buffer, so the first can be checked without them.
fn results(file: &Path, processor: &str) -> Outcome {
    let ((object, maimed), is_random) = (compile(file, processor)?, stem(file).starts_with("random"));
    let mut failures = failures(&object, file, if is_random { &[] } else { &maimed }, false)?;
    failures.retain(|(kernel, error)| !(maimed.contains(kernel) && error.starts_with("argument 2,")));
    ensure!(failures.is_empty(), "{}: {}", failures[0].0, failures[0].1);
    Ok(())
}

/// The arithmetic of a listing, without what llc spells in its own way.
fn operations(listing: &str) -> Vec<String> {
    let is_arithmetic = |line: &&str| line.starts_with("\t  ") && !line.contains("VTX_READ") && !line.contains("LDS_");
    let words =
        |line: &str| line.split([' ', '\t', ',', '*']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    listing.replace("BS:", " BS:").lines().filter(is_arithmetic).map(words).collect()
}

fn llvm_code(file: &Path, processor: &str) -> Outcome {
    let object = llc(file, processor, "obj")?;
    let (ours, theirs) = (Object::parse(&object)?.listing()?, String::from_utf8(llc(file, processor, "asm")?)?);
    let (ours, theirs) = (operations(&ours), operations(&theirs));
    let difference = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs);
    ensure!(ours.len() == theirs.len() && difference.is_none(), "the listing differs from llc's: {difference:?}");
    let known = LLVM_FAULTS.iter().find(|fault| processor.starts_with(fault.0) && fault.1 == stem(file));
    let failures = failures(&object, file, &[], true)?;
    let is_known = |kernel: &str| known.is_some_and(|fault| fault.2.iter().any(|start| kernel.starts_with(start)));
    let new = failures.iter().find(|(kernel, _)| !is_known(kernel));
    ensure!(new.is_none() && failures.is_empty() == known.is_none(), "the faults are not those listed: {failures:?}");
    Ok(())
}

fn bundles(processor: &str) -> Outcome {
    let count = |bytes: &[u8]| -> Outcome<f64> {
        let object = Object::parse(bytes)?;
        let programs = object.kernels.iter().flat_map(|kernel| object.decode(kernel));
        Ok(programs.map(|program| program.bundles().count() as f64).sum())
    };
    let (files, mut logarithms) = (files_in(&shared("cases/r600"), "ll"), 0.0);
    for file in &files {
        logarithms += (count(&compile(file, processor)?.0)? / count(&llc(file, processor, "obj")?)?).ln();
    }
    let ratio = (logarithms / files.len() as f64).exp();
    println!("{processor}: {ratio:.3} times llc's bundles over {} files", files.len());
    ensure!(ratio <= 1.1, "{ratio:.3} times llc's bundles");
    Ok(())
}

/// What compiles must pass the static check, and the rest must be refused without a panic.
fn llvm_tests() -> Outcome {
    let (target, files) = ("cypress".parse::<Target>()?, files_in(&shared("llvm-tests/codegen-r600"), "ll"));
    let (mut compiler, mut compiled) = (Compiler::new(&target), 0);
    for file in &files {
        match Module::read_for(&fs::read(file)?, &target).and_then(|module| compiler.compile(module)) {
            Err(error) => println!("{}: {}", stem(file), error.message()),
            Ok(output) => {
                let report = wavecc_driver::sim::check(output.bytes())?;
                ensure!(report.findings.is_empty(), "{}: {}", stem(file), report.findings[0]);
                compiled += 1;
            }
        }
    }
    println!("{compiled} of {} compile", files.len());
    ensure!(10 * compiled >= 9 * files.len(), "only {compiled} of {} compile", files.len());
    Ok(())
}
