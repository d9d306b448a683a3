//! `wavecc explain`. The facts come from the compiler; `report` puts them into words, for the terminal and the page.

mod html;
mod json;
mod report;
mod terminal;

use std::path::PathBuf;

use clap::Args;
use wavecc_driver::Emit;

use crate::options::{CompileFlags, Purpose};
use crate::program::Program;
use crate::sources::Sources;
use crate::{Console, Failure, Result};

#[derive(Args)]
pub(crate) struct Arguments {
    /// LLVM IR, as text or bitcode; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Explain only this kernel or function
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The LDS that each launch adds, for the kernels that use dynamic LDS
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// List every value by itself, and leave nothing out of long lists
    #[arg(long)]
    all: bool,
    /// Write one JSON object
    #[arg(long)]
    json: bool,
    /// Write one self-contained web page, with register pressure along the code and source beside assembly
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// The output file
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    flags: CompileFlags,
}

pub(crate) fn execute(mut arguments: Arguments, console: &mut Console) -> Result {
    crate::compile::refuse_to_replace(&arguments.input, &arguments.output)?;
    let (target, source) = (arguments.flags.target.optional(console)?, console.read(&arguments.input)?);
    if Program::is_binary(&source) {
        return Err(source.blame("`explain` needs LLVM IR: for a code object, use `wavecc inspect`"));
    }
    arguments.flags.purpose = Purpose::Explaining;
    let mut remarks = String::new();
    let output = arguments.flags.compile(&source, target.as_ref(), Emit::Relocatable, &mut remarks);
    console.remark(&remarks);
    let mut explained = output?
        .into_explanation()
        .ok_or_else(|| source.blame("`explain` does not cover the R600 family: use `wavecc inspect`"))?;
    if let Some(name) = &arguments.kernel {
        let names: Vec<_> = explained.functions.iter().map(|function| format!("`{}`", function.name)).collect();
        explained.functions.retain(|function| function.name == *name);
        if explained.functions.is_empty() {
            let others = if names.is_empty() { String::new() } else { format!(", only {}", names.join(", ")) };
            return Err(Failure::new(format!("there is no kernel `{name}`{others}")));
        }
    }
    explained.add_dynamic_lds(arguments.dynamic_lds).map_err(|error| source.diagnose(error))?;
    let mut sources = Sources::new(&source);
    let text = match arguments {
        Arguments { json: true, .. } => format!("{}\n", json::write(&explained)),
        Arguments { html: true, all, .. } => html::write(&explained, &source.name, &mut sources, all),
        Arguments { all, .. } => terminal::write(&explained, &mut sources, all),
    };
    console.write(&arguments.output, text.as_bytes())
}
