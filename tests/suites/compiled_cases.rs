//! Our code for the shared cases: it gives the expected results, and LLVM's and ROCm's tools accept it.

use std::fs;
use std::path::Path;

use wavecc_driver::code_object::CodeObject;
use wavecc_driver::sim::{Case, Error, FindingKind, Options, Simulator};
use wavecc_tests::{
    Need, Outcome, Suite, WRITES_PAST_ITS_BUFFER, comgr, ensure, folders, llvm, processors, reads_past_a_buffer,
    same_code, wavecc, workspace_root,
};

type Check = fn(&Path, &str) -> Outcome;

const CHECKS: [(&str, &[Need], Check); 3] = [
    ("results", &[], results),
    ("llvm_tools", &[llvm::MC, llvm::LLD, llvm::READELF], llvm_tools),
    ("comgr", &[Need::Comgr], comgr_reads),
];

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx900", "gfx1100"]) {
        // comgr 6.3 is older than gfx950.
        for (name, needs, check) in CHECKS.into_iter().filter(|check| (check.0, processor) != ("comgr", "gfx950")) {
            for folder in folders(&["apps", "random"]) {
                let files = (&*format!("cases/{folder}"), "ll");
                suite.test_each_file(&format!("{name}::{processor}::{folder}"), files, needs, move |file| {
                    check(&file, processor)
                });
            }
            for file in wavecc_tests::files_in(&workspace_root().join("benches/kernels"), "ll") {
                suite.test(format!("{name}::{processor}::own::{}", wavecc_tests::stem(&file)), needs, move || {
                    check(&file, processor)
                });
            }
        }
    }
}

/// `WAVECC_FLAGS` adds flags such as `-O0` or `--max-vgprs 24`.
fn compile(file: &Path, processor: &str, format: &str) -> Outcome<Vec<u8>> {
    let flags = std::env::var("WAVECC_FLAGS").unwrap_or_default();
    wavecc(&format!("compile - --target {processor} --emit {format} --verify {flags}"), &fs::read(file)?)
}

fn results(file: &Path, processor: &str) -> Outcome {
    let mut simulator = Simulator::load(&compile(file, processor, "hsaco")?)?;
    for case in Case::parse_all(&fs::read_to_string(file.with_extension("json"))?)? {
        let outcome = simulator.run(&case.launch, &mut Options::default());
        if case.name == WRITES_PAST_ITS_BUFFER {
            let is_caught = matches!(outcome, Err(Error::Finding(finding)) if finding.kind == FindingKind::BadAccess);
            ensure!(is_caught, "{}: the store beyond the buffer was not reported", case.name);
            continue;
        }
        let outcome = outcome.map_err(|error| format!("{}: {error}", case.name))?;
        case.check(&outcome).map_err(|error| format!("{}: {error}", case.name))?;
        // A race is the kernel's own, like the reads listed. Any other warning is the compiler's.
        let is_the_kernels =
            |kind| kind == FindingKind::Race || kind == FindingKind::BadAccess && reads_past_a_buffer(file);
        if let Some(warning) = outcome.warnings.iter().find(|warning| !is_the_kernels(warning.kind)) {
            return Err(format!("{}: {warning}", case.name).into());
        }
    }
    Ok(())
}

fn llvm_tools(file: &Path, processor: &str) -> Outcome {
    let (linked, relocatable) = (compile(file, processor, "hsaco")?, compile(file, processor, "obj")?);
    let wave = format!("-mattr=+wavefrontsize{}", CodeObject::parse(&linked)?.target()?.wave_size());
    same_code(&linked, &llvm::link(&llvm::assemble(&compile(file, processor, "asm")?, processor, &[&wave])?)?)?;
    same_code(&linked, &llvm::link(&relocatable)?)?;
    llvm::check_elf(&linked)?;
    llvm::check_elf(&relocatable)
}

fn comgr_reads(file: &Path, processor: &str) -> Outcome {
    let bytes = compile(file, processor, "hsaco")?;
    let (reading, object) = (comgr::read(&bytes)?, CodeObject::parse(&bytes)?);
    let kernels: Vec<_> = object.kernels.iter().map(|kernel| (kernel.name.clone(), kernel.code_size, 64)).collect();
    ensure!(!kernels.is_empty() && reading.kernels == kernels, "comgr finds {:?}, not {kernels:?}", reading.kernels);
    ensure!(reading.isa_name == format!("amdgcn-amd-amdhsa--{processor}"), "the ISA name is {}", reading.isa_name);
    Ok(())
}
