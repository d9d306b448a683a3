//! A full disk or a closed pipe ends each command cleanly, and leaves no partial file. These run the real program,
//! since signals and limits belong to a process.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

const KERNEL: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 1, ptr addrspace(1) %p ret void }";
const CASES: &str = r#"{"cases": [{"name": "n", "kernel": "k", "global": [1, 1, 1], "local": [1, 1, 1],
    "args": [{"kind": "buffer", "type": "u32", "count": 1}]}]}"#;

/// `OUT` is a file, or `-`.
const WRITERS: &[&str] = &[
    "compile k.ll -t gfx900 -o OUT",
    "compile k.ll -t gfx900 --emit obj -o OUT",
    "compile k.ll -t gfx900 --emit asm -o OUT",
    "compile k.ll -t gfx900 -t gfx1100 --emit bundle -o OUT",
    "llc k.ll -mcpu=gfx900 -o OUT",
    "asm k.s -t gfx900 -o OUT",
    "asm k.s -t gfx900 --hex -o OUT",
    "disasm k.hsaco -o OUT",
    "explain k.ll -t gfx900 --html -o OUT",
    "run k.hsaco --arg u32[1000]@OUT",
];
const PRINTERS: &[&str] =
    &["run k.hsaco --cases k.json", "inspect k.hsaco", "check k.hsaco", "targets", "targets gfx900 --json", "--help"];

fn inputs() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("k.ll", KERNEL), ("k.json", CASES), ("k.s", &"s_nop 0\n".repeat(200))] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(run(folder.path(), "", "compile k.ll -t gfx900", Stdio::null()), (Some(0), String::new()));
    folder
}

/// Gives the exit status, which a signal leaves absent, and standard error.
fn run(folder: &Path, prelude: &str, command: &str, output: impl Into<Stdio>) -> (Option<i32>, String) {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{prelude}exec \"$@\""), "sh", env!("CARGO_BIN_EXE_wavecc")]).args(command.split(' '));
    let finished = shell.current_dir(folder).stdout(output).output().unwrap();
    (finished.status.code(), String::from_utf8(finished.stderr).unwrap())
}

fn to_standard_output() -> impl Iterator<Item = String> {
    WRITERS.iter().chain(PRINTERS).map(|command| command.replace("OUT", "-"))
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_full_device_is_an_error() {
    let folder = inputs();
    for command in to_standard_output().chain(WRITERS.iter().map(|command| command.replace("OUT", "/dev/full"))) {
        let output =
            if command.contains("/dev/full") { Stdio::null() } else { File::create("/dev/full").unwrap().into() };
        let (status, errors) = run(folder.path(), "", &command, output);
        assert!(status == Some(1) && errors.contains("No space left"), "{command}: {status:?} {errors}");
    }
}

#[test]
fn a_closed_pipe_is_none() {
    let folder = inputs();
    for command in to_standard_output() {
        assert_eq!(run(folder.path(), "", &command, closed_pipe()), (Some(0), String::new()), "{command}");
    }
}

#[test]
fn a_closed_pipe_hides_no_failure_and_loses_no_file() {
    let folder = inputs();
    let wrong = CASES.replace("\"count\": 1", "\"count\": 1, \"expect\": \"02000000\"");
    fs::write(folder.path().join("wrong.json"), wrong).unwrap();
    for command in ["run k.hsaco --cases wrong.json", "check k.hsaco k.json", "asm k.ll --hex -t gfx900"] {
        assert_eq!(run(folder.path(), "", command, closed_pipe()).0, Some(1), "{command}");
    }
    assert_eq!(run(folder.path(), "", "run k.hsaco --arg u32[1]@saved.npy", closed_pipe()).0, Some(0));
    assert!(folder.path().join("saved.npy").exists());
}

#[test]
fn an_output_never_replaces_its_input() {
    let folder = inputs();
    for (command, name) in [
        ("compile -t gfx900", "k.ll"),
        ("explain -t gfx900", "k.ll"),
        ("asm -t gfx900", "k.s"),
        ("asm -t gfx900 --hex", "k.s"),
        ("disasm", "k.hsaco"),
    ] {
        let before = fs::read(folder.path().join(name)).unwrap();
        let (status, errors) = run(folder.path(), "", &format!("{command} {name} -o ./{name}"), Stdio::null());
        assert!(status == Some(2) && errors.contains("would replace its input"), "{command}: {status:?} {errors}");
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), before, "{command}");
    }
}

#[test]
fn a_write_that_stops_half_way_leaves_files_as_they_were() {
    let folder = inputs();
    fs::write(folder.path().join("old"), "before").unwrap();
    let commands = WRITERS.iter().flat_map(|command| ["old", "new"].map(|name| command.replace("OUT", name)));
    for command in commands.chain(["compile k.ll -t gfx1100 --out-dir .".into()]) {
        let contents = || {
            let files = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
            files.map(|path| (fs::read(&path).unwrap(), path)).collect::<std::collections::BTreeSet<_>>()
        };
        let before = contents();
        let (status, errors) = run(folder.path(), "ulimit -f 1; ", &command, Stdio::null());
        assert!(status == Some(1) && errors.contains("cannot write"), "{command}: {status:?} {errors}");
        assert!(contents() == before, "{command}");
    }
}
