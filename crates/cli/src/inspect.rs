//! `wavecc inspect`: one program's kernels, or two programs side by side.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};
use wavecc_driver::KernelReport;

use crate::options::CompileFlags;
use crate::program::{Object, Program};
use crate::{Console, Failure, Result};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A code object or bundle from any compiler, or LLVM IR with --target
    program: PathBuf,
    /// A second program, to compare with the first kernel by kernel
    other: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: CompileFlags,
}

const COLUMNS: [&str; 8] = ["vgprs", "agprs", "sgprs", "spills", "scratch", "lds", "occupancy", "code_bytes"];

fn figures(kernel: &KernelReport) -> [u64; COLUMNS.len()] {
    let KernelReport { vgprs, agprs, sgprs, spills, scratch, lds, occupancy, code_bytes, .. } = *kernel;
    [vgprs.into(), agprs.into(), sgprs.into(), spills.into(), scratch.into(), lds.into(), occupancy.into(), code_bytes]
}

pub(crate) fn figures_by_name(kernel: &KernelReport) -> Value {
    COLUMNS.into_iter().zip(figures(kernel)).collect()
}

/// One code object.
struct Summary {
    target: String,
    title: String,
    kernels: Vec<KernelReport>,
}

impl Summary {
    fn read(path: &Path, flags: &CompileFlags, console: &mut Console) -> Result<Vec<Self>> {
        let source = console.read(path)?;
        let summarise = |Program { object, target, .. }| {
            let (kernels, version, lanes) = match &object {
                Object::Gcn(object) => {
                    let kernels = KernelReport::read(object).map_err(|error| source.blame(error))?;
                    (kernels, object.version(), target.wave_size())
                }
                Object::R600(object) => (KernelReport::read_r600(object), None, object.chip.lanes()),
            };
            let version = version.map(|version| format!(", code object version {version}")).unwrap_or_default();
            let title = format!("{}, {target}, wave{lanes}{version}", source.name);
            Ok(Self { target: target.to_string(), title, kernels })
        };
        Program::open(&source, flags, console)?.into_iter().map(summarise).collect()
    }

    fn kernel(&self, name: &str) -> Option<&KernelReport> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    fn record(&self, kernel: &KernelReport) -> Value {
        let mut record = figures_by_name(kernel);
        (record["name"], record["target"]) = (json!(kernel.name), json!(self.target));
        record
    }
}

pub(crate) fn execute(arguments: &Arguments, console: &mut Console) -> Result {
    let first = Summary::read(&arguments.program, &arguments.flags, console)?;
    let second = arguments.other.as_ref().map(|path| Summary::read(path, &arguments.flags, console)).transpose()?;
    let (text, records) = match (&first[..], second.as_deref()) {
        (all, None) => list(all),
        ([a], Some([b])) => compare(a, b),
        _ => return Err(Failure::Usage("choose a code object of the bundle with `--target`".into())),
    };
    console.print(&if arguments.json { format!("{}\n", json!({ "kernels": records })) } else { text })
}

fn list(summaries: &[Summary]) -> (String, Vec<Value>) {
    let (mut text, mut records) = (String::new(), Vec::new());
    for summary in summaries {
        let rows = summary
            .kernels
            .iter()
            .map(|kernel| (&*kernel.name, figures(kernel).map(|figure| figure.to_string()).into()));
        text += &format!("{}\n{}", summary.title, table(rows.collect()));
        records.extend(summary.kernels.iter().map(|kernel| summary.record(kernel)));
    }
    (text, records)
}

fn compare(a: &Summary, b: &Summary) -> (String, Vec<Value>) {
    let (mut rows, mut records) = (Vec::new(), Vec::new());
    for kernel in a.kernels.iter().chain(b.kernels.iter().filter(|kernel| a.kernel(&kernel.name).is_none())) {
        let (left, right) = (a.kernel(&kernel.name), b.kernel(&kernel.name));
        let change = |(from, to): (u64, u64)| if from == to { from.to_string() } else { format!("{from} -> {to}") };
        let cells = match (left, right) {
            (Some(left), Some(right)) => figures(left).into_iter().zip(figures(right)).map(change).collect(),
            _ => vec![format!("only in {}", if left.is_some() { 'A' } else { 'B' })],
        };
        rows.push((&*kernel.name, cells));
        records
            .push(json!({ "name": kernel.name, "a": left.map(|it| a.record(it)), "b": right.map(|it| b.record(it)) }));
    }
    (format!("A: {}\nB: {}\n{}", a.title, b.title, table(rows)), records)
}

fn table(mut rows: Vec<(&str, Vec<String>)>) -> String {
    rows.insert(0, ("kernel", COLUMNS.map(String::from).into()));
    let name_width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0).min(80);
    let width = |column| rows.iter().filter_map(|row| row.1.get(column)).map(String::len).max().unwrap_or(0);
    let widths: [usize; COLUMNS.len()] = std::array::from_fn(width);
    let line = |(name, cells): &(&str, Vec<String>)| {
        let cells: String = cells.iter().zip(widths).map(|(cell, width)| format!("  {cell:>width$}")).collect();
        format!("{name:name_width$}{cells}\n")
    };
    rows.iter().map(line).collect()
}
