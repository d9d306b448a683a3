//! `wavecc compile`.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use clap::{Args, ValueEnum};
use wavecc_driver::code_object::Bundle;
use wavecc_driver::{Emit, Output, Target};

use crate::console::{Source, is_stream};
use crate::failure::contain_panics;
use crate::options::CompileFlags;
use crate::{Console, Failure, Result};

/// As much as the main thread has, so that `--jobs` changes nothing but the time.
const STACK_BYTES: usize = 8 << 20;

#[derive(Args)]
pub(crate) struct Arguments {
    /// LLVM IR, as text or bitcode; `-` is standard input
    #[arg(required = true, value_name = "IN")]
    pub inputs: Vec<PathBuf>,
    /// The output file; `-` is standard output [default: <stem>.hsaco, or standard output for text]
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    pub output: Option<PathBuf>,
    /// Write DIR/<stem>.hsaco for each input
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// Threads, for several inputs or the kernels of one [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Format::Hsaco)]
    pub emit: Format,
    #[command(flatten)]
    pub flags: CompileFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    /// A code object that loads with no linker
    Hsaco,
    /// A relocatable object
    Obj,
    /// Assembly in LLVM's syntax
    Asm,
    /// The IR as the back end receives it
    Ir,
    /// A clang offload bundle, with a code object for each --target
    Bundle,
}

impl Format {
    pub fn emit(self) -> Emit {
        match self {
            Self::Hsaco | Self::Bundle => Emit::CodeObject,
            Self::Obj => Emit::Relocatable,
            Self::Asm => Emit::Assembly,
            Self::Ir => Emit::Ir,
        }
    }

    /// `<stem>.<extension>`.
    pub fn file_name(self, input: &Path) -> PathBuf {
        let mut name = input.file_stem().filter(|_| !is_stream(input)).unwrap_or("stdin".as_ref()).to_owned();
        name.push([".hsaco", ".o", ".s", ".ll", ".hipfb"][self as usize]);
        name.into()
    }

    pub fn default_output(self, input: &Path) -> PathBuf {
        if matches!(self, Self::Asm | Self::Ir) || is_stream(input) { "-".into() } else { self.file_name(input) }
    }
}

pub(crate) fn execute(arguments: &Arguments, console: &mut Console) -> Result {
    execute_with(arguments, None, console)
}

/// `only_input` is there if the caller has read it already.
pub(crate) fn execute_with(arguments: &Arguments, only_input: Option<Source>, console: &mut Console) -> Result {
    let outputs = output_paths(arguments)?;
    let mut targets = match arguments.emit {
        Format::Bundle => arguments.flags.target.all(console)?,
        _ => Vec::from_iter(arguments.flags.target.optional(console)?),
    };
    targets.iter().try_for_each(Target::require_back_end)?;
    Bundle::arrange(&mut targets).map_err(Failure::new)?;
    if let Some(folder) = &arguments.out_dir {
        std::fs::create_dir_all(folder)
            .map_err(|error| Failure::new(format!("cannot create `{}`: {error}", folder.display())))?;
    }
    let unread_stream = arguments.inputs.iter().find(|path| only_input.is_none() && is_stream(path));
    let stdin = unread_stream.map(|path| console.read(path)).transpose()?;
    let jobs = arguments.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let flags = CompileFlags { jobs: (jobs / outputs.len()).max(1), ..arguments.flags.clone() };
    let compile_one =
        |source: &Source, remarks: &mut String| compile_one(&flags, arguments.emit, source, &targets, remarks);
    let compile = |index: usize| {
        let (path, mut remarks) = (&arguments.inputs[index], String::new());
        let bytes = contain_panics(|| match only_input.as_ref().or(stdin.as_ref().filter(|_| is_stream(path))) {
            Some(source) => compile_one(source, &mut remarks),
            None => compile_one(&Source::from_file(path)?, &mut remarks),
        });
        (remarks, bytes)
    };
    let mut failures = 0;
    let mut only_failure = None;
    in_order(outputs.len(), jobs, compile, |index, (remarks, bytes)| {
        console.remark(&remarks);
        if let Err(failure) = bytes.and_then(|bytes| console.write(&outputs[index], &bytes)) {
            match outputs.len() {
                1 => only_failure = Some(failure),
                _ => failures += usize::from(console.report(&failure) != 0),
            }
        }
    });
    if failures > 0 {
        return Err(Failure::new(format!("{failures} of {} inputs failed", outputs.len())));
    }
    only_failure.map_or(Ok(()), Err)
}

fn output_paths(arguments: &Arguments) -> Result<Vec<PathBuf>> {
    let outputs = match (&arguments.inputs[..], &arguments.out_dir) {
        (inputs, Some(folder)) => inputs.iter().map(|input| folder.join(arguments.emit.file_name(input))).collect(),
        ([input], None) => vec![arguments.output.clone().unwrap_or_else(|| arguments.emit.default_output(input))],
        _ => return Err(Failure::Usage("several inputs need `--out-dir DIR`".into())),
    };
    let mut writers = HashMap::new();
    for (input, output) in arguments.inputs.iter().zip(&outputs).filter(|(_, output)| !is_stream(output)) {
        let (name, file) = (input.display(), output.display());
        if let Some(other) = writers.insert(output, input) {
            return Err(Failure::Usage(format!(
                "`{}` and `{name}` would both be written to `{file}`",
                other.display()
            )));
        }
        refuse_to_replace(input, output)?;
    }
    Ok(outputs)
}

pub(crate) fn refuse_to_replace(input: &Path, output: &Path) -> Result {
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        return Err(Failure::Usage(format!("the output `{}` would replace its input", output.display())));
    }
    Ok(())
}

fn compile_one(
    flags: &CompileFlags,
    format: Format,
    source: &Source,
    targets: &[Target],
    remarks: &mut String,
) -> Result<Vec<u8>> {
    let mut compile = |target| flags.compile(source, target, format.emit(), remarks).map(Output::into_bytes);
    if format != Format::Bundle {
        return compile(targets.first());
    }
    let objects = targets.iter().map(Some).map(compile).collect::<Result<Vec<_>>>()?;
    Ok(Bundle::new(targets.iter().zip(objects.iter().map(Vec::as_slice))).to_bytes())
}

/// Does `count` pieces of work on up to `jobs` threads, and hands over the results in order, on this thread.
fn in_order<T: Send>(count: usize, jobs: usize, work: impl Fn(usize) -> T + Sync, mut finish: impl FnMut(usize, T)) {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count);
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for sender in vec![sender; if jobs.min(count) > 1 { jobs.min(count) } else { 0 }] {
            let (take, work) = (&take, &work);
            let worker = move || std::iter::from_fn(take).for_each(|index| _ = sender.send((index, work(index))));
            // If no thread starts, the loop below does the work.
            _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        }
        let (mut early, mut due) = (HashMap::new(), 0);
        for (index, result) in receiver.iter().chain(std::iter::from_fn(take).map(|index| (index, work(index)))) {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                finish(due, result);
                due += 1;
            }
        }
    });
}
