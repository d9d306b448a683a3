//! Finds the source line of an address in the DWARF of a code object from any compiler.

use std::fmt::{self, Write};
use std::rc::Rc;

use gimli::{AttributeValue, EndianRcSlice, LittleEndian, Reader, UnitOffset};

use crate::{CodeObject, SectionKind};

type Slice = EndianRcSlice<LittleEndian>;

/// Lines and columns count from 1, and 0 is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceLine {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Text from a file, with its control characters spelled out, so that it can end no line and steer no terminal.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| if c.is_control() { c.escape_default().fmt(f) } else { f.write_char(c) })
    }
}

/// `file:line:column`.
impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Printable(&self.file).fmt(f)?;
        [self.line, self.column].iter().take_while(|&&number| number > 0).try_for_each(|number| write!(f, ":{number}"))
    }
}

pub struct SourceLines(addr2line::Context<Slice>);

impl CodeObject {
    /// `None` if it has no debug information, or none that can be read.
    pub fn source_lines(&self) -> Option<SourceLines> {
        let find = |name| self.sections.iter().find(|it| it.kind == SectionKind::Unloaded && it.name == name);
        find(".debug_info")?;
        let load = |id: gimli::SectionId| {
            let mut bytes = find(id.name()).map_or(Vec::new(), |section| section.bytes.clone());
            for relocation in find(id.name()).into_iter().flat_map(|section| &section.relocations) {
                let referent = relocation.symbol.and_then(|id| self.address_of(&self.symbols[id.index()]));
                relocation.apply(&mut bytes, 0, referent.unwrap_or(0))?;
            }
            Ok::<_, crate::Error>(Slice::new(Rc::from(bytes), LittleEndian))
        };
        addr2line::Context::from_dwarf(gimli::Dwarf::load(load).ok()?).ok().map(SourceLines)
    }
}

impl SourceLines {
    /// The line of the instruction at an address, and then each call that it was inlined at.
    pub fn at(&self, address: u64) -> Vec<SourceLine> {
        let mut lines = Vec::new();
        let Ok(mut frames) = self.0.find_frames(address).skip_all_loads() else { return lines };
        while let Ok(Some(frame)) = frames.next() {
            let Some(addr2line::Location { file: Some(file), line, column }) = frame.location else { continue };
            let linkage_name = || Some(frame.function?.raw_name().ok()?.into_owned());
            let name = frame.dw_die_offset.and_then(|entry| self.plain_name(address, entry)).or_else(linkage_name);
            lines.push(SourceLine {
                function: name.unwrap_or_default(),
                file: file.trim_start_matches("./").into(),
                line: line.unwrap_or(0),
                column: column.unwrap_or(0),
            });
        }
        lines
    }

    /// The name in the source, which needs no demangling. It may be on a declaration that the entry refers to.
    fn plain_name(&self, address: u64, mut offset: UnitOffset) -> Option<String> {
        let unit = self.0.find_dwarf_and_unit(address).skip_all_loads()?;
        for _ in 0..3 {
            let entry = unit.entry(offset).ok()?;
            if let Some(name) = entry.attr_value(gimli::DW_AT_name) {
                return Some(unit.attr_string(name).ok()?.to_string_lossy().ok()?.into_owned());
            }
            let origin =
                entry.attr_value(gimli::DW_AT_abstract_origin).or(entry.attr_value(gimli::DW_AT_specification));
            let AttributeValue::UnitRef(origin) = origin? else { return None };
            offset = origin;
        }
        None
    }
}
