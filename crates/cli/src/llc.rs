//! `wavecc llc`: turns llc's flags into those of `wavecc compile`, for scripts and tests written for LLVM.

use std::path::PathBuf;

use clap::Args;
use wavecc_driver::{Module, Target};

use crate::compile::{self, Format};
use crate::console::{Source, is_stream};
use crate::options::{CompileFlags, Contraction, Denormals};
use crate::{Console, Failure, Result};

const HELP: &str = "Usage: wavecc llc [FLAGS] [IN]

  -mtriple=TRIPLE  -march=amdgcn  -mcpu=ID  -mattr=+A,-B  -O0 ... -O3
  -filetype=asm|obj|null  -o FILE  -fp-contract=on|fast  -amdhsa-code-object-version=4|5|6
  -denormal-fp-math-f32=ieee|preserve-sign|positive-zero  -verify-machineinstrs  -time-passes
";

/// They choose among LLVM's own algorithms or comments, and do not change what the code means.
const IGNORED: [&str; 6] = [
    "global-isel",
    "global-isel-abort",
    "new-reg-bank-select",
    "asm-verbose",
    "show-mc-encoding",
    "amdgpu-scalarize-global-loads",
];
const WITH_VALUE: [&str; 9] = [
    "mtriple",
    "march",
    "mcpu",
    "mattr",
    "filetype",
    "o",
    "fp-contract",
    "denormal-fp-math-f32",
    "amdhsa-code-object-version",
];

#[derive(Args)]
pub(crate) struct Arguments {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

pub(crate) fn execute(arguments: &Arguments, console: &mut Console) -> Result {
    let flags = CompileFlags { level: 2, ..CompileFlags::default() };
    let mut command =
        compile::Arguments { inputs: Vec::new(), output: None, out_dir: None, jobs: None, emit: Format::Asm, flags };
    let (mut words, mut discards) = (arguments.words.iter(), false);
    while let Some(word) = words.next() {
        let flag = word.trim_start_matches('-');
        let (name, value) = match flag.split_once('=') {
            _ if flag == word || flag.is_empty() => ("", word.as_str()),
            Some(pair) => pair,
            None if WITH_VALUE.contains(&flag) => {
                (flag, words.next().ok_or_else(|| Failure::Usage(format!("`{word}` needs a value")))?.as_str())
            }
            None => flag.strip_prefix('O').map_or((flag, ""), |level| ("O", level)),
        };
        match (name, value) {
            ("h" | "help", _) => return console.print(HELP),
            ("filetype", "null") => discards = true,
            _ => apply(&mut command, name, value)
                .ok_or_else(|| Failure::Usage(format!("`{word}` is not supported\n\n{HELP}")))?,
        }
    }
    match &command.inputs[..] {
        [] => command.inputs.push("-".into()),
        [input] if !is_stream(input) => {
            _ = command.output.get_or_insert_with(|| input.with_file_name(command.emit.file_name(input)))
        }
        [_] => {}
        _ => return Err(Failure::Usage("llc takes one input".into())),
    }
    let source = console.read(&command.inputs[0])?;
    let target = &mut command.flags.target;
    if target.ids.is_empty() {
        target.ids.push(default_processor(target.triple.as_deref(), &source));
    }
    // llc too passes over a feature that it does not know.
    let probe: Target = target.ids[0].parse()?;
    target.features.retain(|feature| {
        probe
            .clone()
            .override_feature(feature)
            .inspect_err(|error| console.remark(&format!("warning: {error} (ignored)\n")))
            .is_ok()
    });
    if discards {
        command.output = Some("-".into());
        let mut silent = Console {
            input: console.input,
            output: &mut std::io::sink(),
            errors: console.errors,
            colour: console.colour,
        };
        return compile::execute_with(&command, Some(source), &mut silent);
    }
    compile::execute_with(&command, Some(source), console)
}

/// What llc takes without `-mcpu`: the processor that the IR names, or else the oldest for the triple.
fn default_processor(triple: Option<&str>, source: &Source) -> String {
    // Compiling will report whatever is wrong with the input.
    let module = Module::read(&source.bytes).unwrap_or_default();
    let triple = triple.or(module.triple.as_deref()).unwrap_or_default();
    let is_r600 = triple.starts_with("r600");
    match module.named_target() {
        Ok(Some(target)) if target.is_r600() == is_r600 => target.to_string(),
        _ if is_r600 => "r600".into(),
        _ if triple.contains("amdhsa") => "gfx700".into(),
        _ => "gfx600".into(),
    }
}

/// `None` for a flag or a value that is not supported.
fn apply(command: &mut compile::Arguments, name: &str, value: &str) -> Option<()> {
    let flags = &mut command.flags;
    match (name, value) {
        ("", _) => command.inputs.push(PathBuf::from(value)),
        ("o", _) => command.output = Some(PathBuf::from(value)),
        ("mtriple", _) => flags.target.triple = Some(value.into()),
        ("march", "amdgcn") => {}
        ("march", _) => _ = flags.target.triple.get_or_insert(value.into()),
        ("mcpu", "" | "generic" | "generic-hsa") => flags.target.ids.clear(),
        ("mcpu", _) => flags.target.ids = vec![value.into()],
        ("mattr", _) => {
            let signed = |name: &str| if name.starts_with(['+', '-']) { name.into() } else { format!("+{name}") };
            flags.target.features.extend(value.split(',').filter(|name| !name.is_empty()).map(signed));
        }
        ("O", "0" | "1" | "2" | "3") => flags.level = value.parse().ok()?,
        ("filetype", "asm") => command.emit = Format::Asm,
        ("filetype", "obj") => command.emit = Format::Obj,
        ("fp-contract", "on") => flags.fp_contract = Contraction::On,
        ("fp-contract", "fast") => flags.fp_contract = Contraction::Fast,
        ("denormal-fp-math-f32", "ieee") => flags.denormals = Denormals::Ieee,
        ("denormal-fp-math-f32", "preserve-sign" | "positive-zero") => flags.denormals = Denormals::Flush,
        ("amdhsa-code-object-version", "4" | "5" | "6") => flags.code_object_version = value.parse().ok(),
        ("verify-machineinstrs", _) => flags.verify = true,
        ("time-passes", _) => flags.time_passes = true,
        _ => return IGNORED.contains(&name).then_some(()),
    }
    Some(())
}
