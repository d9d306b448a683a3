//! Which files are measured, and for which processors.

use std::path::{Path, PathBuf};

use wavecc_driver::Target;
use wavecc_tests::{files_in, shared, stem, workspace_root};

use crate::{Arguments, Result};

const APP_PROCESSORS: [&str; 6] = ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"];
const FRONT_ENDS: [&str; 4] = ["tinygrad-O2", "triton-3.6", "hip", "rustc"];

pub struct Input {
    pub file: PathBuf,
    pub target: Target,
    /// The file's stem, which ends with the processor.
    pub name: String,
    /// Rows of one group share a line of the summary.
    pub group: String,
}

pub fn find(arguments: &Arguments) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    if arguments.all {
        for processor in APP_PROCESSORS {
            add(&mut inputs, &shared("cases/apps"), &processor.parse()?)?;
        }
        for folder in FRONT_ENDS {
            add(&mut inputs, &shared(&format!("frontends/{folder}")), &arguments.target)?;
        }
    } else if arguments.paths.is_empty() {
        add(&mut inputs, &workspace_root().join("benches/kernels"), &arguments.target)?;
    }
    for path in &arguments.paths {
        add(&mut inputs, path, &arguments.target)?;
    }
    let is_wanted = |input: &Input, text: &String| input.name.contains(text) || input.group.contains(text);
    inputs.retain(|input| arguments.only.is_empty() || arguments.only.iter().any(|text| is_wanted(input, text)));
    Ok(inputs)
}

fn add(inputs: &mut Vec<Input>, path: &Path, default: &Target) -> Result {
    let files = if path.is_file() { vec![path.to_owned()] } else { files_in(path, "ll") };
    if files.is_empty() {
        return Err(format!("{} has no .ll file to measure", path.display()).into());
    }
    for file in files {
        let folder = file.parent().and_then(Path::file_name).unwrap_or_default().display();
        let named = stem(&file).rsplit_once('.').and_then(|(_, processor)| processor.parse().ok());
        let (name, group, target) = match named {
            Some(target) => (stem(&file).to_owned(), folder.to_string(), target),
            None => (format!("{}.{default}", stem(&file)), format!("{folder}, {default}"), default.clone()),
        };
        inputs.push(Input { file, target, name, group });
    }
    Ok(())
}
