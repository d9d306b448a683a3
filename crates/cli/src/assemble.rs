//! `wavecc asm` and `wavecc disasm`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use wavecc_driver::Target;
use wavecc_driver::code_object::{Comments, SourceLine};
use wavecc_driver::ir::{Diagnostic, Span};

use crate::compile::{Format, refuse_to_replace};
use crate::console::Source;
use crate::options::TargetFlags;
use crate::program::{Object, Program};
use crate::sources::Sources;
use crate::{Console, Failure, Result};

#[derive(Args)]
pub(crate) struct AsmArguments {
    /// Assembly; `-` is standard input
    #[arg(value_name = "IN", default_value = "-")]
    input: PathBuf,
    /// The output file [default: <stem>.hsaco, or standard output with --hex]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t = ObjectFormat::Hsaco)]
    emit: ObjectFormat,
    /// Turn each line's instruction into a line of hexadecimal bytes
    #[arg(long, conflicts_with = "emit")]
    hex: bool,
    #[command(flatten)]
    target: TargetFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ObjectFormat {
    /// A code object that loads with no linker
    Hsaco,
    /// A relocatable object
    Obj,
}

#[derive(Args)]
pub(crate) struct DisasmArguments {
    /// A code object or bundle from any compiler; `-` is standard input
    #[arg(value_name = "OBJECT", default_value = "-")]
    input: PathBuf,
    /// The output file
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Turn each line's hexadecimal bytes into an instruction
    #[arg(long)]
    hex: bool,
    /// Leave out the address and encoding after each instruction
    #[arg(long)]
    no_encoding: bool,
    #[command(flatten)]
    target: TargetFlags,
}

pub(crate) fn asm(arguments: &AsmArguments, console: &mut Console) -> Result {
    let format = if arguments.emit == ObjectFormat::Obj { Format::Obj } else { Format::Hsaco };
    let default_output = || if arguments.hex { "-".into() } else { format.default_output(&arguments.input) };
    let output = arguments.output.clone().unwrap_or_else(default_output);
    refuse_to_replace(&arguments.input, &output)?;
    let (target, source) = (arguments.target.one(console)?, console.read(&arguments.input)?);
    if arguments.hex {
        return line_by_line(&source, &target, &output, console, |line| {
            let bytes = wavecc_driver::assemble_instruction(line, &target)?;
            Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "))
        });
    }
    let bytes =
        wavecc_driver::assemble(&source.bytes, &target, format.emit()).map_err(|error| source.diagnose(error))?;
    console.write(&output, &bytes)
}

pub(crate) fn disasm(arguments: &DisasmArguments, console: &mut Console) -> Result {
    refuse_to_replace(&arguments.input, &arguments.output)?;
    if arguments.hex {
        let (target, source) = (arguments.target.one(console)?, console.read(&arguments.input)?);
        return line_by_line(&source, &target, &arguments.output, console, |line| {
            let bytes =
                parse_hex(line).ok_or_else(|| Diagnostic::error(Span::at(0), "expected bytes in hexadecimal"))?;
            wavecc_driver::disassemble_instruction(&bytes, &target)
        });
    }
    let (wanted, source) = (arguments.target.optional(console)?, console.read(&arguments.input)?);
    let comments = if arguments.no_encoding { Comments::None } else { Comments::AddressAndEncoding };
    let (mut listings, mut sources) = (Vec::new(), Sources::new(&source));
    let text_of = &mut |at: &SourceLine| sources.line(&at.file, at.line).map(String::from);
    for Program { object, target, .. } in Program::open_binary(&source, wanted)? {
        listings.push(match object {
            Object::Gcn(object) => {
                wavecc_driver::disassemble_with_source(&object, &arguments.target.adjust(target)?, comments, text_of)
                    .map_err(|error| source.diagnose(error))?
            }
            Object::R600(object) => object.listing().map_err(|error| source.blame(error))?,
        });
    }
    console.write(&arguments.output, listings.join("\n").as_bytes())
}

/// Takes `ff 0f`, `ff0f` and llvm-mc's `[0xff,0x0f]`.
fn parse_hex(line: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for word in line.split([' ', '\t', ',', '[', ']']) {
        let word = word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word);
        let digits: Vec<u8> = word.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?;
        match digits.as_chunks() {
            ([], &[only]) => bytes.push(only),
            (pairs, []) => bytes.extend(pairs.iter().map(|[high, low]| high << 4 | low)),
            _ => return None,
        }
    }
    Some(bytes)
}

/// Writes exactly one line for each line of the input, so that a script can pair them.
fn line_by_line(
    source: &Source,
    target: &Target,
    output: &std::path::Path,
    console: &mut Console,
    convert: impl Fn(&str) -> std::result::Result<String, Diagnostic>,
) -> Result {
    target.require_instructions()?;
    let (mut text, mut errors) = (String::new(), String::new());
    for (number, line) in
        (1..).zip(source.text().trim_start_matches('\u{feff}').replace("\r\n", "\n").split_terminator(['\n', '\r']))
    {
        match if line.trim().is_empty() { Ok(String::new()) } else { convert(line) } {
            Ok(converted) => text += &converted,
            Err(error) => {
                let column = error.span().offset().unwrap_or(0) + 1;
                let message = format!("error: {}:{number}:{column}: {}", source.name, error.message());
                errors.extend([&message, "\n"]);
                text += &message;
            }
        }
        text.push('\n');
    }
    if errors.is_empty() || crate::console::is_stream(output) {
        console.write(output, text.as_bytes())?;
    } else {
        console.remark(&errors);
    }
    if errors.is_empty() {
        Ok(())
    } else {
        Err(Failure::new(format!("{} of {} lines failed", errors.lines().count(), text.lines().count())))
    }
}
