//! A short run of the differential fuzzer, the programs that it has found faults with, and its own parts.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread;

use wavecc_driver::{Compiler, Module, Options, Target};
use wavecc_tests::fuzz::{Abilities, Program, Setup, Trial, case_file, generate, shrink};
use wavecc_tests::{Need, Outcome, Suite, ensure, files_in, llvm, stem, wavecc, workspace_root};

pub fn register(suite: &mut Suite) {
    for part in 0..8 {
        suite.test(format!("seeds::{part}"), &[], move || seeds(100 * part..100 * (part + 1)));
    }
    for file in files_in(&workspace_root().join("tests/data/found"), "ll") {
        suite.test(format!("found::{}", stem(&file)), &[], move || passes(&file));
    }
    suite.test("llvm_accepts_the_programs", &[Need::Tool("llvm-as-22")], llvm_accepts_the_programs);
    suite.test("shrinking_leaves_a_small_test", &[], shrinking_leaves_a_small_test);
    for processor in ["gfx900", "gfx1100", "cypress"] {
        suite.test(format!("same_bytes::{processor}"), &[], move || same_bytes(processor));
    }
}

fn seeds(mut range: std::ops::Range<u64>) -> Outcome {
    let mut trial = Trial::default();
    range.try_for_each(|seed| {
        let setup = Setup::of_seed(seed, None);
        let result = trial.run(&generate(seed, Abilities::of(&setup.target)), &setup);
        result.map_err(|failure| format!("seed {seed} ({setup}): {failure}").into())
    })
}

/// Checks and runs a file with the flags of each of its `; FLAGS:` lines.
fn passes(file: &Path) -> Outcome {
    let (text, cases) = (fs::read_to_string(file)?, file.with_extension("json"));
    let all: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("; FLAGS:")).collect();
    ensure!(!all.is_empty(), "it has no `; FLAGS:` line");
    for flags in all {
        let object = wavecc(&format!("compile - {flags} -o -"), text.as_bytes())?;
        let report = String::from_utf8(wavecc("check -", &object)?)?;
        ensure!(report.contains(" 0 warnings"), "{report}");
        wavecc(&format!("run - --cases {}", cases.display()), &object)?;
    }
    Ok(())
}

fn program(seed: u64, target: &Target) -> Program {
    generate(seed, Abilities::of(target))
}

fn llvm_accepts_the_programs() -> Outcome {
    let target = "gfx1100".parse()?;
    (0..30).try_for_each(|seed| {
        let accepted = llvm::run_on("llvm-as-22", &["-disable-output"], program(seed, &target).render().0.as_bytes());
        accepted.map(drop).map_err(|error| format!("seed {seed}: {}", error.message().unwrap_or_default()).into())
    })
}

/// Takes a switch for the fault.
fn shrinking_leaves_a_small_test() -> Outcome {
    let setup = Setup::plain("gfx900".parse()?);
    let lines = |program: &Program| program.render().0.lines().count();
    let has_switch = |program: &Program| {
        let (text, launch) = program.render();
        text.contains("switch") && Trial::interpret(&text, &launch, &setup).is_ok()
    };
    let large = (0..200).map(|seed| program(seed, &setup.target)).find(|it| lines(it) > 300 && has_switch(it));
    let small = shrink(large.ok_or("no large program has a switch")?, has_switch);
    let (text, launch) = small.render();
    ensure!(has_switch(&small) && lines(&small) < 40, "it leaves:\n{text}");

    let folder = tempfile::tempdir()?;
    let file = folder.path().join("small.ll");
    fs::write(&file, format!("; FLAGS: {setup}\n{text}"))?;
    fs::write(file.with_extension("json"), case_file(&text, &launch, &Trial::interpret(&text, &launch, &setup)?))?;
    passes(&file)
}

/// With new compilers, with one compiler in the reverse order, on threads, and in other processes.
fn same_bytes(processor: &str) -> Outcome {
    const PROGRAMS: u64 = 40;
    let setup = Setup { verify: false, ..Setup::plain(processor.parse()?) };
    let texts: Vec<_> = (0..PROGRAMS).map(|seed| program(seed, &setup.target).render().0).collect();
    let compile_all = |texts: &mut dyn Iterator<Item = &String>| -> Vec<Vec<u8>> {
        let mut compiler = setup.compiler();
        let module = |text: &String| Module::read_for(text.as_bytes(), &setup.target).expect("it parses");
        texts.map(|text| compiler.compile(module(text)).expect("it compiles").into_bytes()).collect()
    };
    let alone: Vec<_> = texts.iter().flat_map(|text| compile_all(&mut [text].into_iter())).collect();
    ensure!(compile_all(&mut texts.iter().rev()).iter().rev().eq(&alone), "a reused compiler gives other bytes");
    let threaded: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = texts.chunks(5).map(|some| scope.spawn(|| compile_all(&mut some.iter()))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no thread panics")).collect()
    });
    ensure!(threaded == alone, "threads give other bytes");

    let renamed = |(index, text): (usize, &String)| {
        let rename = |text: String, name| text.replace(&format!("@{name}"), &format!("@p{index}.{name}"));
        let text = ["test", "table", "shares", "cells", "mail", "f"].into_iter().fold(text.clone(), rename);
        text.replace("target triple", ";")
    };
    let joined: String = texts.iter().filter(|text| !text.contains("!llvm.loop")).enumerate().map(renamed).collect();
    let [one, four] = [1, 4].map(|jobs| {
        let mut compiler = Compiler::with_options(&setup.target, Options { jobs, verify: false, ..Options::default() });
        Module::read_for(joined.as_bytes(), &setup.target).and_then(|module| compiler.compile(module))
    });
    ensure!(one?.bytes() == four?.bytes(), "a module's kernels on four threads give other bytes");

    let folder = tempfile::tempdir()?;
    let (place, mut inputs) = (folder.path().display(), String::new());
    for (seed, text) in texts.iter().enumerate() {
        fs::write(folder.path().join(format!("{seed}.ll")), text)?;
        inputs += &format!(" {place}/{seed}.ll");
    }
    for jobs in [1, 3] {
        wavecc(&format!("compile{inputs} --target {processor} --jobs {jobs} --out-dir {place}/{jobs}"), &[])?;
        let written = files_in(&folder.path().join(jobs.to_string()), "hsaco");
        let is_same = |file: &std::path::PathBuf| {
            stem(file).parse().is_ok_and(|seed: usize| fs::read(file).is_ok_and(|bytes| bytes == alone[seed]))
        };
        ensure!(written.len() == alone.len() && written.iter().all(is_same), "`--jobs {jobs}` gives other bytes");
    }

    let [first, second] = [(); 2].map(|()| {
        let arguments = ["seeds", "0", &PROGRAMS.to_string(), "--target", processor];
        Command::new(env!("CARGO_BIN_EXE_wavecc-fuzz")).args(arguments).output().map(|output| output.stdout)
    });
    let (first, second) = (String::from_utf8(first?)?, String::from_utf8(second?)?);
    ensure!(first.contains("digest") && first == second, "two processes differ:\n{first}{second}");
    Ok(())
}
