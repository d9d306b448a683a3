//! Runs the `RUN` lines of every file under `tests/filecheck/`, in this process, and tests the matcher itself.
//!
//! A line is a pipeline of `wavecc`, `llc` (which is `wavecc llc`) and `FileCheck`. `not` expects exit status 1.
//! It may use `%s` (the file), `%S` (its folder), `%t` (a temporary name), `< FILE` and `2>&1`.

use std::fs;
use std::path::{Path, PathBuf};

use wavecc_tests::{Need, Outcome, Suite, ensure, filecheck, llvm, run_wavecc, workspace_root};

const FILECHECK: &str = "FileCheck-22";

/// Directives, an input that they accept, and one that they refuse.
const EXAMPLES: &[(&str, &str, &str)] = &[
    ("CHECK: a\nCHECK: b", "a\nx\nb", "b\na"),
    ("CHECK: a  b", "a\t b", "ab"),
    ("CHECK: a\nCHECK-NEXT: b", "a\nb", "a\n\nb"),
    ("CHECK: a\nCHECK-NEXT: b", "a\n b", "a b\nb"),
    ("CHECK: a\nCHECK-SAME: b", "a b", "a\nb"),
    ("CHECK: a\nCHECK-EMPTY:\nCHECK-NEXT: b", "a\n\nb", "a\nx\n\nb"),
    ("CHECK: a\nCHECK-NOT: x\nCHECK: b", "x a b x", "a x b"),
    ("CHECK: a\nCHECK-NOT: x", "x a", "a\nx"),
    ("CHECK-DAG: a\nCHECK-DAG: b\nCHECK: c", "b a c", "b c a"),
    ("CHECK-DAG: a\nCHECK-DAG: a", "a a", "a"),
    ("CHECK-DAG: a\nCHECK-NOT: x\nCHECK-DAG: b", "a b x", "b a"),
    ("CHECK-LABEL: f:\nCHECK: a\nCHECK-LABEL: g:", "f: a g:", "f: g: a g:"),
    ("CHECK-COUNT-3: a", "a a\na", "a a"),
    ("CHECK: {{^}}v{{[0-9]+}}{{$}}", "x\nv12\n", "xv12\n"),
    ("CHECK: v[[[R:[0-9]+]]:\nCHECK: v[[R]],", "v[4:5] v4,", "v[4:5] v5,"),
    ("CHECK: [[R:v[0-9]+]], [[R]];", "v1, v2; v3, v3;", "v1, v2;"),
    ("\nCHECK: line [[@LINE+1]]", "line 3", "line 2"),
    ("COM: CHECK: a\nOTHER-CHECK: a\nCHECK: b", "b", "a"),
];

pub fn register(suite: &mut Suite) {
    let root = workspace_root().join("tests/filecheck");
    for file in files_under(&root) {
        let name = file.strip_prefix(&root).unwrap_or(&file).display().to_string();
        suite.test(name, &[], move || run_file(&file));
    }
    suite.test("matcher", &[], || check_examples(|checks, input| Ok(filecheck::check(checks, input, &[]).is_ok())));
    suite.test("matcher_examples_hold_in_llvm", &[Need::Tool(FILECHECK)], || {
        check_examples(|checks, input| {
            let file = tempfile::NamedTempFile::new()?;
            fs::write(&file, input)?;
            Ok(llvm::run_on(FILECHECK, &[&format!("--input-file={}", file.path().display())], checks.as_bytes())
                .is_ok())
        })
    });
}

fn check_examples(accepts: impl Fn(&str, &str) -> Outcome<bool>) -> Outcome {
    for (checks, good, bad) in EXAMPLES {
        ensure!(
            accepts(checks, good)? && !accepts(checks, bad)?,
            "{checks:?} should accept {good:?} and refuse {bad:?}"
        );
    }
    Ok(())
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.into()] };
    let mut files: Vec<_> = entries.flatten().flat_map(|entry| files_under(&entry.path())).collect();
    files.sort();
    files
}

fn run_file(file: &Path) -> Outcome {
    let (text, scratch) = (fs::read_to_string(file)?, tempfile::tempdir()?);
    let lines: String =
        text.lines().filter_map(|line| line.split_once("RUN:")).flat_map(|(_, line)| [line.trim_end(), "\n"]).collect();
    ensure!(!lines.is_empty(), "the file has no RUN line");
    let paths = [("%s", file), ("%S", file.parent().unwrap_or(file)), ("%t", &scratch.path().join("t"))];
    let substitute = |word: &str| {
        paths.iter().fold(word.to_owned(), |word, (name, path)| word.replace(name, &path.to_string_lossy()))
    };
    for line in lines.replace("\\\n", " ").lines() {
        let mut stream = Vec::new();
        for command in line.split(" | ") {
            let words: Vec<String> = command.split_whitespace().map(substitute).collect();
            stream = run_command(words.iter().map(String::as_str).collect(), stream)
                .map_err(|error| format!("RUN:{line}\n{}", error.message().unwrap_or_default()))?;
        }
    }
    Ok(())
}

fn run_command(mut words: Vec<&str>, mut input: Vec<u8>) -> Outcome<Vec<u8>> {
    if let Some(at) = words.iter().position(|&word| word == "<") {
        input = fs::read(words.get(at + 1).ok_or("`<` needs a file")?)?;
        words.drain(at..at + 2);
    }
    let shows_errors = words.pop_if(|word| *word == "2>&1").is_some();
    let (expected, words) = words.strip_prefix(&["not"]).map_or((0, &words[..]), |rest| (1, rest));
    let mut finished = match words {
        ["wavecc", arguments @ ..] => run_wavecc(arguments, &input),
        ["llc", ..] => run_wavecc(words, &input),
        ["FileCheck", arguments @ ..] if expected == 0 => {
            let (flags, files): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| word.starts_with('-'));
            ensure!(files.len() == 1 && !input.is_empty(), "FileCheck needs one file, and an input that is not empty");
            filecheck::check(&fs::read_to_string(files[0])?, &String::from_utf8_lossy(&input), &flags)?;
            return Ok(Vec::new());
        }
        _ => return Err(format!("cannot run {words:?}").into()),
    };
    ensure!(finished.status == expected, "exit status {}:\n{}", finished.status, finished.errors);
    finished.output.extend(finished.errors.bytes().filter(|_| shows_errors));
    Ok(finished.output)
}
