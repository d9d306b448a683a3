//! `wavecc inspect`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value, json};
use wavecc::KernelReport;

use crate::options::CompileFlags;
use crate::program::{Object, Program};
use crate::{Console, Result};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A code object or bundle from any compiler, or LLVM IR with --target
    program: PathBuf,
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

pub(crate) fn execute(arguments: &Arguments, console: &mut Console) -> Result {
    let source = console.read(&arguments.program)?;
    let (mut text, mut records) = (String::new(), Vec::new());
    for program in Program::open(&source, &arguments.flags, console)? {
        let (kernels, version, lanes) = match &program.object {
            Object::Gcn(object) => {
                let kernels = KernelReport::read(object).map_err(|error| source.blame(error))?;
                (kernels, object.version(), program.target.wave_size())
            }
            Object::R600(object) => (KernelReport::read_r600(object), None, object.chip.lanes()),
        };
        let width = kernels.iter().map(|kernel| kernel.name.chars().count()).fold("kernel".len(), usize::max).min(80);
        let version = version.map(|version| format!(", code object version {version}"));
        _ = writeln!(text, "{}, wave{lanes}{}", program.target, version.unwrap_or_default());
        _ = writeln!(text, "{:width$}{}", "kernel", COLUMNS.map(|title| format!("  {title:>6}")).concat());
        for kernel in &kernels {
            let cells = COLUMNS.into_iter().zip(figures(kernel));
            let row: String =
                cells.clone().map(|(title, figure)| format!("  {figure:>0$}", title.len().max(6))).collect();
            _ = writeln!(text, "{:width$}{row}", kernel.name);
            let names = [("name", json!(kernel.name)), ("target", json!(program.target.to_string()))];
            let fields = names.into_iter().chain(cells.map(|(title, figure)| (title, figure.into())));
            records.push(Value::Object(fields.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>()));
        }
    }
    console.print(&if arguments.json { format!("{}\n", json!({ "kernels": records })) } else { text })
}
