//! Collects tests. One whose references are absent shows as ignored, or fails if `WAVECC_REQUIRE_REFERENCES=1`.

mod confined;

use std::path::PathBuf;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use crate::{Need, files_in, shared, stem};

/// Any error that prints converts to [`Failed`] with `?`.
pub type Outcome<T = ()> = Result<T, Failed>;

type Register = fn(&mut Suite);

pub struct Suite {
    name: &'static str,
    trials: Vec<Trial>,
}

impl Suite {
    /// Adds the test `<suite>::<name>`.
    pub fn test(&mut self, name: impl AsRef<str>, needs: &[Need], run: impl FnOnce() -> Outcome + Send + 'static) {
        let name = format!("{}::{}", self.name, name.as_ref());
        let required = std::env::var_os("WAVECC_REQUIRE_REFERENCES").is_some_and(|value| value == "1");
        self.trials.push(match needs.iter().find(|need| !need.is_met()).copied() {
            None => Trial::test(name, run),
            Some(need) => {
                Trial::test(name, move || Err(format!("{need} is missing").into())).with_ignored_flag(!required)
            }
        });
    }

    /// Like [`Suite::test`], in a process of its own with little memory and stack, and so many seconds of CPU time.
    pub fn test_confined(
        &mut self,
        name: impl AsRef<str>,
        needs: &[Need],
        cpu_seconds: Option<u32>,
        run: impl FnOnce() -> Outcome + Send + 'static,
    ) {
        let full_name = format!("{}::{}", self.name, name.as_ref());
        self.test(name, &[needs, &[Need::Linux]].concat(), move || confined::run(&full_name, cpu_seconds, run));
    }

    /// Adds the test `<suite>::<name>::<stem>` for each file with an extension in a folder of the shared material.
    pub fn test_each_file(
        &mut self,
        name: &str,
        (folder, extension): (&str, &str),
        needs: &[Need],
        run: impl Fn(PathBuf) -> Outcome + Clone + Send + 'static,
    ) {
        let files = files_in(&shared(folder), extension);
        if files.is_empty() {
            let message = format!("the shared folder has no `{folder}/*.{extension}`");
            self.test(name, &[Need::Shared], || Err(message.into()));
        }
        for file in files {
            let run = run.clone();
            self.test(format!("{name}::{}", stem(&file)), needs, move || run(file));
        }
    }
}

pub fn main(suites: &[(&'static str, Register)]) -> ExitCode {
    let mut suite = Suite { name: "", trials: Vec::new() };
    let only = confined::current_test();
    for &(name, register) in suites.iter().filter(|(name, _)| only.as_ref().is_none_or(|test| test.starts_with(name))) {
        suite.name = name;
        register(&mut suite);
    }
    libtest_mimic::run(&Arguments::from_args(), suite.trials).exit_code()
}
