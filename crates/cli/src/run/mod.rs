//! `wavecc run`: a file of cases, one launch by hand, or the built-in example.

pub mod array;
mod engine;
mod values;

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use wavecc_driver::ir::input::Kind;
use wavecc_driver::sim::{self, Arg, Case, Launch, Outcome, Step};

use crate::console::Source;
use crate::options::{CompileFlags, Purpose};
use crate::{Console, Failure, Result};
use engine::Engine;
use values::Argument;

const ARGUMENT_FORMS: &str = "Forms of --arg:
  f32:2.5           a scalar: i8 to i64, u8 to u64, f16, f32 or f64
  i32:1,2,3,4       a vector or a structure, by value
  f32[]:1,2,3       a buffer with these elements
  f32[64]           a buffer of zeros; f32[8,8] also has a shape
  f32[64]:1,2       a buffer filled by repeating the elements
  x.npy             a buffer from a NumPy file
  f32[64]@out.npy   any buffer, saved afterwards; other buffers are printed if they change
  local:1024        that many bytes of LDS; after the last argument, the size of the dynamic LDS";

const EXAMPLE_ARGUMENTS: [&str; 4] = ["u32:8", "f32:2.5", "f32[]:1,2,3,4,5,6,7,8", "f32[8]:100"];

#[derive(Args)]
#[command(after_help = ARGUMENT_FORMS)]
pub(crate) struct Arguments {
    /// LLVM IR with --target, or a code object or bundle from any compiler
    #[arg(required_unless_present = "example")]
    program: Option<PathBuf>,
    /// Compile and launch a built-in kernel
    #[arg(long, value_parser = ["saxpy"], num_args = 0..=1, default_missing_value = "saxpy", conflicts_with = "program")]
    example: Option<String>,
    /// Run and check every launch of a case file
    #[arg(long, value_name = "FILE.json", conflicts_with_all = ["kernel", "grid", "block", "arguments"])]
    cases: Option<PathBuf>,
    /// Run only the cases whose names contain this
    #[arg(long, value_name = "TEXT", requires = "cases")]
    only: Option<String>,
    /// The kernel to launch [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Work-items in all, not work-groups [default: one work-group]
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_size)]
    grid: Option<[u32; 3]>,
    /// Work-items per work-group [default: the size that the kernel requires, or 64]
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_size)]
    block: Option<[u32; 3]>,
    /// The next kernel argument
    #[arg(long = "arg", value_name = "VALUE")]
    arguments: Vec<String>,
    /// Run the IR in the interpreter instead of compiling it
    #[arg(long)]
    interpret: bool,
    /// Print a JSON object per launch
    #[arg(long)]
    json: bool,
    /// Print every executed instruction, with its results, on standard error
    #[arg(long)]
    trace: bool,
    /// Stop a wave after this many instructions
    #[arg(long, value_name = "N", default_value_t = sim::Options::default().wave_instruction_limit)]
    limit: u64,
    /// Move approximate results within their documented error
    #[arg(long, value_name = "SEED")]
    perturb: Option<u64>,
    #[command(flatten)]
    flags: CompileFlags,
}

fn parse_size(text: &str) -> std::result::Result<[u32; 3], &'static str> {
    let extents: Option<Vec<u32>> =
        text.split(',').map(|extent| extent.trim().parse().ok().filter(|&extent| extent > 0)).collect();
    let extents =
        extents.filter(|extents| extents.len() <= 3).ok_or("expected one to three positive numbers, with commas")?;
    Ok(std::array::from_fn(|dim| extents.get(dim).copied().unwrap_or(1)))
}

pub(crate) fn execute(mut arguments: Arguments, console: &mut Console) -> Result {
    let source = match &arguments.program {
        Some(path) => console.read(path)?,
        None => Source { name: "saxpy.ll".into(), bytes: include_bytes!("saxpy.ll").into() },
    };
    if arguments.example.is_some() && arguments.arguments.is_empty() && arguments.cases.is_none() {
        arguments.arguments = EXAMPLE_ARGUMENTS.map(String::from).into();
        console.remark(&format!(
            "saxpy(n, a, x, y) sets y = a * x + y, with --arg {}\n",
            EXAMPLE_ARGUMENTS.join(" --arg ")
        ));
    }
    arguments.flags.purpose = Purpose::FindingFaults;
    let engine = match arguments.interpret {
        true => Engine::interpreter(&source, &arguments.flags, console)?,
        false => Engine::simulator(&source, &arguments.flags, console)?,
    };
    let mut runner = Runner { arguments: &arguments, engine, console };
    match &arguments.cases {
        Some(path) => runner.run_cases(path),
        None => runner.run_by_hand(),
    }
}

struct Runner<'a, 'c> {
    arguments: &'a Arguments,
    engine: Engine,
    console: &'a mut Console<'c>,
}

impl Runner<'_, '_> {
    fn launch(&mut self, launch: &Launch) -> std::result::Result<Outcome, sim::Error> {
        let mut trace = |step: &Step| {
            let Step { group, wave, address, exec, instruction, results } = step;
            self.console
                .remark(&format!("{group:?} wave {wave} {address:06x} exec {exec:x}  {instruction}  {results}\n"));
        };
        let mut options = sim::Options {
            wave_instruction_limit: self.arguments.limit,
            perturb: self.arguments.perturb,
            ..sim::Options::default()
        };
        if self.arguments.trace {
            options.trace = Some(&mut trace);
        }
        let outcome = self.engine.run(launch, &mut options)?;
        outcome.warnings.iter().for_each(|warning| self.console.remark(&format!("warning: {warning}\n")));
        Ok(outcome)
    }

    fn print_result(&mut self, name: &str, outcome: Option<&Outcome>, error: Option<&str>) -> Result {
        let (instructions, cycles) = outcome.map_or((0, 0), |outcome| (outcome.instructions, outcome.cycles));
        let mut record = json!({ "name": name, "ok": error.is_none(), "instructions": instructions, "cycles": cycles });
        error.into_iter().for_each(|error| record["error"] = error.into());
        self.console.print(&match error {
            _ if self.arguments.json => format!("{record}\n"),
            None => format!("ok    {name}: {instructions} instructions, {cycles} cycles\n"),
            Some(_) => format!("FAIL  {name}\n"),
        })?;
        error.into_iter().for_each(|error| self.console.remark(&format!("error: {name}: {error}\n")));
        Ok(())
    }

    fn run_cases(&mut self, path: &Path) -> Result {
        let file = self.console.read(path)?;
        let mut cases = Case::parse_all(&file.text()).map_err(|error| file.blame_as(Kind::Json, error))?;
        cases.retain(|case| self.arguments.only.as_ref().is_none_or(|text| case.name.contains(text)));
        if cases.is_empty() {
            return Err(file.blame("there is no case to run"));
        }
        let mut failures = 0;
        for case in &cases {
            let outcome = self.launch(&case.launch);
            let error = outcome.as_ref().map_err(ToString::to_string).and_then(|outcome| case.check(outcome)).err();
            failures += usize::from(error.is_some());
            self.print_result(&case.name, outcome.as_ref().ok(), error.as_deref())?;
        }
        if failures > 0 { Err(Failure::new(format!("{failures} of {} cases failed", cases.len()))) } else { Ok(()) }
    }

    fn run_by_hand(&mut self) -> Result {
        let kernels = self.engine.kernels();
        let names = || kernels.iter().map(|kernel| format!("`{}`", kernel.name)).collect::<Vec<_>>().join(", ");
        let kernel = match (&self.arguments.kernel, &kernels[..]) {
            (_, []) => return Err(Failure::new("the program has no kernel")),
            (None, [only]) => only,
            (None, _) => return Err(Failure::Usage(format!("choose a kernel with `--kernel`: {}", names()))),
            (Some(name), _) => kernels
                .iter()
                .find(|kernel| kernel.name == *name)
                .ok_or_else(|| Failure::new(format!("there is no kernel `{name}`, only {}", names())))?,
        };
        let block = self.arguments.block.or(kernel.required_size).unwrap_or([kernel.max_size.min(64), 1, 1]);
        let mut total_bytes = 0;
        let parse = |text: &String| Argument::parse(text, &mut total_bytes);
        let values = self.arguments.arguments.iter().map(parse).collect::<Result<Vec<_>>>()?;
        let launch = Launch::new(
            &kernel.name,
            self.arguments.grid.unwrap_or(block),
            block,
            values.iter().map(|it| it.value.clone()).collect(),
        );
        let outcome = match self.launch(&launch).and_then(refuse_stray_reads) {
            Ok(outcome) => outcome,
            Err(error) => {
                return self.print_result(&kernel.name, None, Some(&error.to_string())).and(Err(Failure::Reported));
            }
        };
        self.print_result(&kernel.name, Some(&outcome), None)?;
        for (index, (argument, buffer)) in values.iter().zip(&outcome.buffers).enumerate() {
            let (Arg::Buffer(before), Some(layout), Some(buffer)) = (&argument.value, &argument.layout, buffer) else {
                continue;
            };
            buffer.undefined_store.iter().for_each(|finding| self.console.remark(&format!("warning: {finding}\n")));
            let name = kernel.parameters.get(index).cloned().flatten().unwrap_or(format!("argument {index}"));
            match &argument.save_as {
                Some(path) => self.console.write(path, &layout.to_npy(&buffer.bytes))?,
                None if self.arguments.json || *before == buffer.bytes && buffer.undefined.is_empty() => {}
                None => self.console.print(&format!("{name}: {}\n", layout.show(&buffer.bytes, &buffer.undefined)))?,
            }
        }
        Ok(())
    }
}

/// A read just past a buffer is only a warning, unless what it read may have reached an output.
fn refuse_stray_reads(outcome: Outcome) -> std::result::Result<Outcome, sim::Error> {
    let is_tainted = outcome.buffers.iter().flatten().any(|buffer| buffer.undefined.iter().any(|&bits| bits != 0));
    match outcome.warnings.iter().find(|warning| is_tainted && warning.kind == sim::FindingKind::BadAccess) {
        Some(stray) => Err(stray.clone().into()),
        None => Ok(outcome),
    }
}
