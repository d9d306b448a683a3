//! The directives that span lines and describe kernels: descriptors, Mesa's kernel headers and metadata.

use super::cursor::{Cursor, Statement};
use super::expression::Expression;
use super::{Assembler, AssemblyError, FixupKind, Meaning, Place, Result};
use crate::graphics_drivers::{HEADER_FIELDS, KernelHeader};
use crate::kernel_directives::{self, directives};
use crate::unit::isa_name;
use crate::*;

impl<'a> Assembler<'a> {
    /// Takes the lines up to `.end_<directive>`.
    fn block(&mut self, directive: &str, at: Cursor) -> Result<Vec<Statement<'a>>> {
        let end = format!(".end_{}", &directive[1..]);
        let Some(last) = self.input.iter().rposition(|statement| statement.text.trim() == end) else {
            return at.fail(format!("this block has no `{end}`"));
        };
        Ok(self.input.drain(last..).skip(1).rev().collect())
    }

    pub(super) fn kernel_block(&mut self, at: Cursor, cursor: &mut Cursor) -> Result<()> {
        let Container::Hsa(version) = self.unit.container else {
            return at.fail("`.amdhsa_kernel` needs the amdhsa triple");
        };
        if self.unit.sections[self.section.index()].kind == SectionKind::Zeroed {
            return at.fail("a kernel descriptor belongs in `.rodata`");
        }
        self.make_room(at, KernelDescriptor::SIZE as u64)?;
        let name = cursor.name()?;
        let mut settings: Vec<(kernel_directives::Meaning, Expression, usize)> = Vec::new();
        for statement in self.block(".amdhsa_kernel", at)?.iter().filter(|statement| !statement.text.trim().is_empty())
        {
            let mut cursor = Cursor::new(statement);
            let (start, word) = (cursor, cursor.word());
            let row = directives(&self.unit.target, version).find(|row| Some(row.0) == word.strip_prefix(".amdhsa_"));
            let Some((_, meaning)) = row else {
                return start.fail(format!(
                    "`{word}` is not a kernel directive of {} in code object version {version}",
                    self.unit.target
                ));
            };
            if settings.iter().any(|setting| setting.0 == meaning) {
                return start.fail(format!("`{word}` is given twice"));
            }
            let offset = cursor.offset();
            settings.push((meaning, self.expression(&mut cursor)?, offset));
            cursor.expect_end()?;
        }
        let (kernel, place) = (self.symbol(&name), self.place());
        let id = self.define_label(&format!("{name}.kd"), at)?;
        self.unit.add_descriptor(self.section, kernel, &KernelDescriptor::default());
        // The name may have been used before, so the new symbol takes the place of that one.
        self.unit.symbols.swap_remove(id.index());
        debug_assert!(matches!(self.meanings[id.index()], Meaning::Address));
        self.defer(at, Expression::Number(0), FixupKind::Descriptor(place, settings));
        Ok(())
    }

    pub(super) fn settle_descriptor(
        &mut self,
        place: Place,
        settings: &[(kernel_directives::Meaning, Expression, usize)],
        block: usize,
    ) -> Result<()> {
        let mut values = Vec::new();
        for (meaning, expression, offset) in settings {
            let number = self
                .evaluate_number(expression)
                .and_then(|number| u32::try_from(number).map_err(|_| format!("{number} is out of range")));
            values.push((*meaning, number.map_err(|message| AssemblyError { offset: *offset, message })?));
        }
        let descriptor = kernel_directives::evaluate(&self.unit.target, &values).map_err(|(index, message)| {
            AssemblyError { offset: index.map_or(block, |index| settings[index].2), message }
        })?;
        self.patch(place, &descriptor.to_bytes()).map_err(|message| AssemblyError { offset: block, message })
    }

    pub(super) fn kernel_header_block(&mut self, at: Cursor) -> Result<()> {
        let place = self.place();
        self.emit(at, &KernelHeader::new(&self.unit.target).0, 1)?;
        for statement in
            self.block(".amd_kernel_code_t", at)?.iter().filter(|statement| !statement.text.trim().is_empty())
        {
            let mut cursor = Cursor::new(statement);
            let (start, word) = (cursor, cursor.word());
            let Some(&(name, ..)) = HEADER_FIELDS.iter().find(|field| field.0 == word) else {
                return start.fail(format!("`amd_kernel_code_t` has no field `{word}`"));
            };
            cursor.expect("=")?;
            let value = self.expression(&mut cursor)?;
            cursor.expect_end()?;
            self.defer(start, value, FixupKind::HeaderField(place, name));
        }
        Ok(())
    }

    pub(super) fn settle_header_field(&mut self, (section, offset): Place, name: &str, value: i64) {
        if let Some(bytes) = self.unit.sections[section.index()].bytes[offset as usize..].first_chunk_mut() {
            let mut header = KernelHeader(*bytes);
            header.set(name, value as u64);
            *bytes = header.0;
        }
    }

    pub(super) fn metadata_block(&mut self, directive: &str, at: Cursor) -> Result<()> {
        let lines = self.block(directive, at)?;
        let text: String = lines.iter().flat_map(|line| [&*line.text, "\n"]).collect();
        let mut document = Document::from_yaml(&text).map_err(|(line, message)| AssemblyError {
            offset: lines.get(line).map_or(at.offset(), |line| Cursor::new(line).offset()),
            message: format!("invalid metadata: {message}"),
        })?;
        if directive == ".amdgpu_metadata" {
            let Some(kernels) = document.get("amdhsa.kernels").filter(|_| document.get("amdhsa.version").is_some())
            else {
                return at.fail("the metadata needs `amdhsa.version` and `amdhsa.kernels`");
            };
            kernels
                .elements()
                .iter()
                .try_for_each(|kernel| KernelMetadata::read(kernel).map(drop))
                .or_else(|error| at.fail(error.to_string()))?;
            add_target(&mut document, isa_name(&self.unit.target));
        }
        self.unit.notes.push(Note { kind: NoteKind::Metadata, contents: document.to_msgpack() });
        Ok(())
    }
}

/// Code object version 4 and later require `amdhsa.target`, which assembly written by hand often leaves out.
fn add_target(document: &mut Document, isa_name: String) {
    const KEY: &str = "amdhsa.target";
    if let (None, Document::Map(entries)) = (document.get(KEY).map(drop), document) {
        let position = entries.partition_point(|(key, _)| key.as_str() < Some(KEY));
        entries.insert(position, (Document::String(KEY.into()), Document::String(isa_name)));
    }
}
