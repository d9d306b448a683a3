//! Collects tests. One whose references are absent shows as ignored, or fails if `WAVECC_REQUIRE_REFERENCES=1`.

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
    for &(name, register) in suites {
        suite.name = name;
        register(&mut suite);
    }
    libtest_mimic::run(&Arguments::from_args(), suite.trials).exit_code()
}
