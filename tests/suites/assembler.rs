//! The file assembler, the ELF writers and the disassembler, against llvm-mc and lld.

use std::fs;
use std::path::Path;

use wavecc_tests::{Need, Outcome, Suite, THE_TWELVE, llvm, processors, same_code, wavecc, workspace_root};

const TOOLS: &[Need] = &[llvm::LLC, llvm::MC, llvm::LLD, llvm::READELF];

pub fn register(suite: &mut Suite) {
    let data = |name| workspace_root().join("tests/data").join(name);
    suite.test("line_endings", &[], move || {
        let source = fs::read_to_string(data("handwritten.s"))?;
        let assemble = |ending| wavecc("asm --target gfx900", source.replace('\n', ending).as_bytes());
        ["\r\n", "\r"].into_iter().try_for_each(|ending| same_code(&assemble(ending)?, &assemble("\n")?))
    });
    for processor in processors(&["gfx900", "gfx1100"]) {
        suite.test_each_file(&format!("apps::{processor}"), ("cases/apps", "ll"), TOOLS, move |file| {
            llc_output(&file, processor, &[])
        });
    }
    for processor in THE_TWELVE {
        suite.test(format!("linkage::{processor}"), TOOLS, move || llc_output(&data("linkage.ll"), processor, &[]));
    }
    for flag in ["--amdhsa-code-object-version=4", "--amdhsa-code-object-version=5"] {
        suite.test(format!("linkage::{}", &flag[9..]), TOOLS, move || {
            llc_output(&data("linkage.ll"), "gfx906", &[flag])
        });
    }
    suite.test("handwritten", TOOLS, move || agree(&fs::read(data("handwritten.s"))?, "gfx900"));
    for triple in ["amdgcn-amd-amdpal", "amdgcn-mesa-mesa3d", "amdgcn--"] {
        for processor in ["gfx803", "gfx1030"] {
            suite.test(format!("containers::{triple}::{processor}"), TOOLS, move || {
                container(&data("copy.ll"), triple, processor)
            });
        }
    }
}

fn llc_output(file: &Path, processor: &str, flags: &[&str]) -> Outcome {
    let assembly = llvm::llc(file, processor, flags)?;
    // llvm-mc refuses some of llc's own gfx600 output, for its SGPR count. So must we.
    if processor == "gfx600" && llvm::assemble(&assembly, processor, &[]).is_err() {
        return wavecc("asm --target gfx600", &assembly)
            .map_or(Ok(()), |_| Err("llvm-mc refuses this, but we accept it".into()));
    }
    agree(&assembly, processor)
}

fn agree(assembly: &[u8], processor: &str) -> Outcome {
    let theirs = llvm::link(&llvm::assemble(assembly, processor, &[])?)?;
    let ours = wavecc(&format!("asm --target {processor}"), assembly)?;
    same_code(&ours, &theirs)?;
    llvm::check_elf(&ours)?;
    same_code(&llvm::link(&wavecc(&format!("asm --target {processor} --emit obj"), assembly)?)?, &theirs)?;

    let listing = wavecc("disasm", &theirs)?;
    same_code(&wavecc(&format!("asm --target {processor}"), &listing)?, &theirs)?;
    same_code(&llvm::link(&llvm::assemble(&listing, processor, &[])?)?, &theirs)
}

/// We assemble llc's container as llc writes it, and llvm-mc assembles ours as we write it.
fn container(file: &Path, triple: &str, processor: &str) -> Outcome {
    let target = format!("--target {processor} --triple {triple}");
    let llvm_mc = |assembly: &[u8]| llvm::assemble(assembly, processor, &[&format!("-triple={triple}")]);
    let llc = |format| llvm::llc(file, processor, &[&format!("-mtriple={triple}"), format]);
    same_code(&wavecc(&format!("asm --emit obj {target}"), &llc("-filetype=asm")?)?, &llc("-filetype=obj")?)?;

    let compile = |format| wavecc(&format!("compile - --emit {format} {target}"), &fs::read(file)?);
    llvm::check_elf(&compile("obj")?)?;
    same_code(&compile("obj")?, &wavecc(&format!("asm --emit obj {target}"), &compile("asm")?)?)?;
    // From GFX10 on, llvm-mc sets a reserved bit in Mesa's kernel header (bit 31 of RSRC2) that llc leaves clear.
    if triple.ends_with("mesa3d") && processor == "gfx1030" {
        return Ok(());
    }
    same_code(&compile("obj")?, &llvm_mc(&compile("asm")?)?)
}
