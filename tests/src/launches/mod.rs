//! Launches for the front ends' kernels, which come without expected values: LLVM's code gives those.

mod data;
mod tinygrad;

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use wavecc_sim::{self as sim, Arg, FindingKind, Launch, Options, Simulator};

use crate::{Outcome, ensure, shared, stem};

/// The rows of `launches.txt` for a file, each without its first word.
pub fn rows(file: &Path) -> impl Iterator<Item = &'static str> + use<> {
    let (folder, name) = (folder_of(file).to_owned(), format!("{}.", stem(file)));
    include_str!("launches.txt").lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        let (pattern, row) = line.split_once(' ')?;
        let (prefix, stem) = pattern.split_once('/')?;
        (folder.starts_with(prefix) && name.starts_with(&format!("{stem}."))).then_some(row)
    })
}

fn folder_of(file: &Path) -> &str {
    file.parent().and_then(Path::file_name).and_then(|name| name.to_str()).unwrap_or_default()
}

/// The file of the same name from another front end.
pub fn twin(file: &Path, folder: &str) -> PathBuf {
    shared(&format!("frontends/{folder}/{}.ll", stem(file)))
}

/// The first group of the first match.
fn find<'a>(text: &'a str, pattern: &str) -> Outcome<&'a str> {
    let groups = Regex::new(pattern)?.captures(text).ok_or_else(|| format!("the IR has no `{pattern}`"))?;
    Ok(groups.get(1).map_or("", |group| group.as_str()))
}

fn largest_group(text: &str) -> Outcome<u32> {
    let sizes = &text[text.find("\"amdgpu-flat-work-group-size\"").unwrap_or_default()..];
    Ok(find(sizes, r#"="\d+, ?(\d+)""#)?.parse()?)
}

fn kernel_name(text: &str) -> Outcome<&str> {
    find(&text[text.find("amdgpu_kernel ").unwrap_or_default()..], r"@(\w+)\(")
}

/// A launch, with what llc's code makes of it.
pub struct Experiment {
    pub launch: Launch,
    elements: Vec<data::Element>,
    pub expected: sim::Outcome,
}

impl Experiment {
    /// All that there are for a file of the shared `frontends` folder.
    pub fn all_for(file: &Path, reference: &mut Simulator) -> Outcome<Vec<Experiment>> {
        if folder_of(file).starts_with("tinygrad") {
            return Ok(vec![Experiment::for_tinygrad(file, reference)?]);
        }
        let text = fs::read_to_string(file)?;
        rows(file).map(|row| Experiment::from_row(&text, row, reference)).collect()
    }

    /// `row` is one of `launches.txt`, from its second word on.
    pub fn from_row(text: &str, row: &str, reference: &mut Simulator) -> Outcome<Experiment> {
        let words: Vec<_> = row.split_whitespace().collect();
        let kernel = if words[0] == "-" { kernel_name(text)? } else { words[0] };
        let items = if words[2] == "max" { largest_group(text)? } else { words[2].parse()? };
        let launch = Launch::new(kernel, [words[1].parse::<u32>()? * items, 1, 1], [items, 1, 1], Vec::new());
        Experiment::new(reference, launch, &words[3..])?.map_err(|error| format!("llc's code: {error}").into())
    }

    fn new(reference: &mut Simulator, mut launch: Launch, words: &[&str]) -> Outcome<Result<Experiment, sim::Error>> {
        let generated = words.iter().zip(0..).map(|(word, seed)| data::generate(word, seed));
        let elements;
        (launch.args, elements) = generated.collect::<Outcome<(Vec<_>, Vec<_>)>>()?;
        Ok(reference.run(&launch, &mut Options::default()).map(|expected| Experiment { launch, elements, expected }))
    }

    /// For each argument, the values that the reference wrote to it.
    fn written(&self) -> impl Iterator<Item = Vec<f64>> {
        (0..self.elements.len()).map(|index| match (&self.launch.args[index], self.expected.buffers.get(index)) {
            (Arg::Buffer(before), Some(Some(after))) => data::written(self.elements[index], before, &after.bytes),
            _ => Vec::new(),
        })
    }

    /// Runs another code object, which must leave the same values.
    pub fn repeat_on(&self, object: &[u8]) -> Outcome<sim::Outcome> {
        ensure!(self.written().flatten().any(f64::is_finite), "the launch gives nothing to compare");
        let found = Simulator::load(object)?.run(&self.launch, &mut Options::default())?;
        // A warning that llc's code also earns is the kernel's own.
        let is_shared = |kind: FindingKind| self.expected.warnings.iter().any(|warning| warning.kind == kind);
        if let Some(warning) = found.warnings.iter().find(|warning| !is_shared(warning.kind)) {
            return Err(warning.to_string().into());
        }
        for (index, (written, buffers)) in
            self.written().zip(self.expected.buffers.iter().zip(&found.buffers)).enumerate()
        {
            if let (Some(expected), Some(found)) = buffers {
                data::compare(self.elements[index], &written, expected, found)
                    .map_err(|error| format!("argument {index}: {}", error.message().unwrap_or_default()))?;
            }
        }
        Ok(found)
    }
}
