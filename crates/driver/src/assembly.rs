//! Assembly in LLVM's syntax, to and from code objects.

use std::fmt::Write;

use crate::code_object::{CodeObject, Comments, Printable, SourceLine, Unit};
use crate::compiler::{DEFAULT_VERSION, general_error, write_unit};
use crate::ir::Span;
use crate::ir::input::{self, Kind};
use crate::{Diagnostic, Emit, Target, isa};

/// Assembles a file. [`Emit::CodeObject`] gives one that loads with no linker. A diagnostic's span is in the
/// [decoded](input::decode) source.
pub fn assemble(source: impl AsRef<[u8]>, target: &Target, emit: Emit) -> Result<Vec<u8>, Diagnostic> {
    target.require_instructions().map_err(general_error)?;
    let source = source.as_ref();
    input::check_size(source)?;
    let unit = Unit::assemble(&input::decode(source), target, DEFAULT_VERSION)
        .map_err(|error| Kind::Assembly.explain(source, Diagnostic::error(Span::at(error.offset), error.message)))?;
    write_unit(&unit, emit)
}

/// Assembly that assembles back to the same code. `target` is usually [`CodeObject::target`].
pub fn disassemble(object: &CodeObject, target: &Target, comments: Comments) -> Result<String, Diagnostic> {
    disassemble_with_source(object, target, comments, &mut |_| None)
}

/// Where the object has debug information, a comment names each source line, and quotes what `text_of` finds for it.
pub fn disassemble_with_source(
    object: &CodeObject,
    target: &Target,
    comments: Comments,
    text_of: &mut dyn FnMut(&SourceLine) -> Option<String>,
) -> Result<String, Diagnostic> {
    target.require_instructions().map_err(general_error)?;
    Ok(with_source_lines(&object.to_unit(target), object, comments, text_of))
}

/// `object` has the debug information for the unit's addresses.
pub(crate) fn with_source_lines(
    unit: &Unit,
    object: &CodeObject,
    comments: Comments,
    text_of: &mut dyn FnMut(&SourceLine) -> Option<String>,
) -> String {
    let Some(lines) = object.source_lines() else { return unit.to_assembly(comments) };
    let mut previous = Vec::new();
    unit.to_annotated_assembly(comments, &mut |address, text| {
        let frames: Vec<_> = lines.at(address).into_iter().map(|line| SourceLine { column: 0, ..line }).collect();
        if let Some((line, calls)) = frames.split_first().filter(|(line, _)| line.line > 0 && frames != previous) {
            _ = write!(text, "; {line}");
            calls.iter().for_each(|call| _ = write!(text, ", inlined at {call}"));
            text.push('\n');
            text_of(line).into_iter().for_each(|source| _ = writeln!(text, ";     {}", Printable(source.trim())));
            previous = frames;
        }
    })
}

/// The bytes of one instruction that names no symbol.
pub fn assemble_instruction(line: &str, target: &Target) -> Result<Vec<u8>, Diagnostic> {
    let parsed = isa::parse(target, line)
        .map_err(|error| Diagnostic::error(Span::at(error.column.saturating_sub(1)), error.message))?;
    let mut bytes = Vec::new();
    parsed.encode(target, &mut bytes).map(|()| bytes).map_err(general_error)
}

/// The text of bytes that are exactly one instruction.
pub fn disassemble_instruction(bytes: &[u8], target: &Target) -> Result<String, Diagnostic> {
    let (inst, size) = isa::decode(target, bytes).map_err(general_error)?;
    if size < bytes.len() {
        return Err(general_error(format!("the instruction ends after {size} of these {} bytes", bytes.len())));
    }
    if inst.form != isa::Form::DualX {
        return Ok(isa::print(target, &inst).to_string());
    }
    let ([first, second], _) = isa::decode_dual(target, bytes).map_err(general_error)?;
    Ok(isa::print_dual(target, &first, &second).to_string())
}
