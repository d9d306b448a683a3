//! The static checker must pass LLVM's code and ours, and must notice when one wait or `s_nop` is taken out of it.

use std::path::{Path, PathBuf};

use wavecc_sim::Report;
use wavecc_tests::{
    Need, Outcome, Suite, THE_TWELVE, ensure, files_in, folders, llvm, processors, shared, stem, wavecc,
};

const FILES_PER_FOLDER: usize = 6;
const MUTANTS_PER_FILE: usize = 10;

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx900", "gfx1100"]) {
        for folder in folders(&["apps", "random"]) {
            let (name, cases) = (format!("llvm::{processor}::{folder}"), format!("cases/{folder}"));
            suite.test_each_file(&name, (&cases, "ll"), &[Need::Shared, llvm::LLC, llvm::LLD], move |source| {
                match llvm::compile(&source, processor, &[]) {
                    Err(_) if llvm::cannot_compile(&source, processor) => Ok(()),
                    compiled => finds_nothing(&compiled?).map(drop),
                }
            });
            let name = format!("ours::{processor}::{folder}");
            suite.test_each_file(&name, (&cases, "ll"), &[], move |source| {
                finds_nothing_at_all(&wavecc(&format!("compile - --target {processor} -o -"), &std::fs::read(source)?)?)
            });
        }
    }
    suite.test("mutants", &[Need::Shared, llvm::LLC, llvm::MC], catches_mutants);
}

/// Warnings are allowed: they concern rules that LLVM does not accept.
fn finds_nothing(object: &[u8]) -> Outcome<Report> {
    let report = wavecc_sim::check(object)?;
    ensure!(report.instructions > 0, "no code was examined");
    ensure!(report.findings.is_empty(), "{}", report.findings[0]);
    Ok(report)
}

/// Our own code obeys the disputed rules too.
pub fn finds_nothing_at_all(object: &[u8]) -> Outcome {
    finds_nothing(object)?.warnings.first().map_or(Ok(()), |warning| Err(warning.into()))
}

fn catches_mutants() -> Outcome {
    let (mut total, mut survivors) = (0, Vec::new());
    for processor in THE_TWELVE {
        for source in ["cases/apps", "cases/random", "cases/piglit"].into_iter().flat_map(sample_of) {
            total += mutate(&source, processor, &mut survivors)?;
        }
    }
    let caught = total - survivors.len();
    println!("{}\n{caught} of {total} mutants were caught", survivors.join("\n"));
    ensure!(total >= 1000, "only {total} mutants were made");
    ensure!(caught * 10 >= total * 9, "only {caught} of {total} mutants were caught");
    Ok(())
}

/// Evenly spaced among the files that LLVM compiles quickly.
fn sample_of(folder: &str) -> Vec<PathBuf> {
    let mut files = files_in(&shared(folder), "ll");
    files.retain(|file| file.metadata().is_ok_and(|metadata| metadata.len() < 100_000));
    spread(&files, FILES_PER_FOLDER).cloned().collect()
}

fn spread<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = most.min(items.len());
    (0..count).map(move |index| &items[(2 * index + 1) * items.len() / (2 * count)])
}

/// Returns how many mutants it made.
fn mutate(source: &Path, processor: &str, survivors: &mut Vec<String>) -> Outcome<usize> {
    let assembly = String::from_utf8(llvm::llc(source, processor, &[])?)?;
    let lines: Vec<&str> = assembly.lines().map(str::trim).collect();
    let complaints = |report: Report| report.findings.len() + report.warnings.len();
    // llvm-mc refuses some of llc's own output for GFX6.
    let Ok(original) = llvm::assemble(assembly.as_bytes(), processor, &[]) else { return Ok(0) };
    let before = complaints(wavecc_sim::check(&original)?);
    let is_site = |&index: &usize| lines[index].starts_with("s_wait") || lines[index].starts_with("s_nop");
    let sites: Vec<usize> = (0..lines.len()).filter(is_site).collect();
    for &site in spread(&sites, MUTANTS_PER_FILE) {
        let mutant =
            assembly.lines().enumerate().filter(|&(index, _)| index != site).flat_map(|(_, line)| [line, "\n"]);
        let object = llvm::assemble(mutant.collect::<String>().as_bytes(), processor, &[])?;
        if complaints(wavecc_sim::check(&object)?) <= before {
            let [previous, line, next] = [lines[site - 1], lines[site], lines[site + 1]];
            survivors.push(format!("{processor} {}:{}: {previous} [{line}] {next}", stem(source), site + 1));
        }
    }
    Ok(sites.len().min(MUTANTS_PER_FILE))
}
