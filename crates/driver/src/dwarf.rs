//! Writes DWARF 5 through gimli: one compile unit with a line table, the functions, and the calls inlined into them.

use std::collections::HashMap;

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, FileId, LineProgram, LineString, Range, RangeList, RelocateWriter,
    RelocationTarget, Sections, UnitEntryId,
};
use gimli::{DwAt, Encoding, Format, LineEncoding, LittleEndian};
use wavecc_gcn::CompiledFunction;

use crate::code_object::*;
use crate::ir::{self, Location, LocationId, SourceMap, SubprogramId};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

/// Adds the debug sections. Nothing that is already in the unit changes.
pub(crate) fn add(
    unit: &mut Unit,
    module: &ir::Module,
    functions: &[(ir::FuncId, CompiledFunction)],
) -> gimli::write::Result<()> {
    let (Some(&(first, _)), map) = (functions.first(), &*module.source_map) else { return Ok(()) };
    let main_file = map.subprogram_of(&module.functions[first]).map(|id| &map.files[map.subprograms[id].file]);
    let mut writer = Writer::new(map, main_file.or(map.files.values().next()));
    let code = unit.symbols.iter().enumerate().filter(|(_, symbol)| symbol.kind != SymbolKind::Object);
    let symbols: HashMap<_, _> = code.map(|(index, symbol)| (&symbol.name, (index, symbol))).collect();
    let ranges = functions.iter().filter_map(|(id, compiled)| {
        let func = &module.functions[*id];
        Some(writer.function(func, compiled, *symbols.get(&func.name)?))
    });
    let ranges = RangeList(ranges.collect());
    let (root, ranges) = (writer.dwarf.unit.root(), writer.dwarf.unit.ranges.add(ranges));
    writer.set(root, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    writer.set(root, gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));

    let mut sections = Sections::new(Output { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    writer.dwarf.write(&mut sections)?;
    add_sections(unit, &sections)
}

#[derive(Clone)]
struct Output {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<gimli::write::Relocation>,
}

impl RelocateWriter for Output {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// An offset into another debug section is relocated too, because a linker joins the sections of several objects.
fn add_sections(unit: &mut Unit, sections: &Sections<Output>) -> gimli::write::Result<()> {
    let mut written = Vec::new();
    sections.for_each(|id, output| {
        written.extend((!output.bytes.slice().is_empty()).then_some((id, output)));
        gimli::write::Result::Ok(())
    })?;
    let first_symbol = unit.symbols.len();
    for (id, output) in &written {
        let relocate = |field: &gimli::write::Relocation| {
            let symbol = match field.target {
                RelocationTarget::Symbol(index) => Some(index),
                RelocationTarget::Section(id) => written.iter().position(|it| it.0 == id).map(|at| first_symbol + at),
            };
            let kind = if field.size == 8 { RelocationKind::Abs64 } else { RelocationKind::Abs32 };
            let symbol = symbol.map(|index| SymbolId(index as u32));
            Relocation { offset: field.offset as u64, kind, symbol, addend: field.addend }
        };
        let definition = Definition::At { section: SectionId(unit.sections.len() as u32), offset: 0 };
        unit.symbols.push(Symbol { definition, kind: SymbolKind::Section, ..Symbol::default() });
        unit.sections.push(Section {
            bytes: output.bytes.slice().to_vec(),
            relocations: output.relocations.iter().map(relocate).collect(),
            ..Section::new(id.name(), SectionKind::Unloaded)
        });
    }
    Ok(())
}

/// A string of DWARF ends at a null character.
fn terminable(text: &str) -> Vec<u8> {
    text.replace('\0', "\u{fffd}").into_bytes()
}

struct Writer<'a> {
    map: &'a SourceMap,
    dwarf: DwarfUnit,
    files: HashMap<ir::FileId, FileId>,
    /// The entries that inlined copies refer to.
    abstract_entries: HashMap<SubprogramId, UnitEntryId>,
}

/// One inlined copy of a subprogram, and the parts of the function's code that are its.
struct InlinedCopy {
    entry: UnitEntryId,
    ranges: Vec<(u64, u64)>,
}

#[derive(Default)]
struct Copies {
    all: Vec<InlinedCopy>,
    indices: HashMap<(LocationId, SubprogramId), usize>,
}

impl<'a> Writer<'a> {
    fn new(map: &'a SourceMap, main_file: Option<&ir::SourceFile>) -> Self {
        let mut dwarf = DwarfUnit::new(ENCODING);
        // The compile directory stays neutral: readers put it before every relative path.
        let (directory, name) = (".", main_file.map(ir::SourceFile::path).unwrap_or_default());
        let [home, file] = [directory, &name].map(|text| LineString::String(terminable(text)));
        let lines = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
        dwarf.unit.line_program = LineProgram::new(ENCODING, lines, home, None, file, None);
        let mut writer = Writer { map, dwarf, files: HashMap::new(), abstract_entries: HashMap::new() };
        let root = writer.dwarf.unit.root();
        writer.set_string(root, gimli::DW_AT_producer, concat!("wavecc ", env!("CARGO_PKG_VERSION")));
        writer.set_string(root, gimli::DW_AT_name, &name);
        writer.set_string(root, gimli::DW_AT_comp_dir, directory);
        writer
    }

    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    /// Each name is written once anyway, and a linker may reorder `.debug_str` in ways that assembly cannot follow.
    fn set_string(&mut self, entry: UnitEntryId, name: DwAt, text: &str) {
        self.set(entry, name, AttributeValue::String(terminable(text)));
    }

    fn set_line(&mut self, entry: UnitEntryId, names: [DwAt; 2], file: ir::FileId, line: u32) {
        let file = self.file(file);
        self.set(entry, names[0], AttributeValue::FileIndex(Some(file)));
        self.set(entry, names[1], AttributeValue::Udata(line.into()));
    }

    fn file(&mut self, id: ir::FileId) -> FileId {
        let lines = &mut self.dwarf.unit.line_program;
        let path = || LineString::String(terminable(&self.map.files[id].path()));
        *self.files.entry(id).or_insert_with(|| lines.add_file(path(), lines.default_directory(), None))
    }

    fn subprogram(&mut self, id: Option<SubprogramId>, symbol: Option<&str>) -> UnitEntryId {
        let root = self.dwarf.unit.root();
        let entry = self.dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        let source = id.map(|id| &self.map.subprograms[id]);
        let linkage_name = symbol.or(source.and_then(|source| source.linkage_name.as_deref()));
        let name = source.map(|source| &*source.name).filter(|name| !name.is_empty()).or(linkage_name);
        self.set_string(entry, gimli::DW_AT_name, name.unwrap_or_default());
        if let Some(linkage_name) = linkage_name.filter(|_| linkage_name != name) {
            self.set_string(entry, gimli::DW_AT_linkage_name, linkage_name);
        }
        if let Some(source) = source {
            self.set_line(entry, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line], source.file, source.line);
        }
        entry
    }

    /// Returns the range of its code.
    fn function(
        &mut self,
        func: &ir::Function,
        compiled: &CompiledFunction,
        (index, symbol): (usize, &Symbol),
    ) -> Range {
        let length = compiled.code.len() as u64;
        // A Mesa kernel has a header before its code.
        let begin = Address::Symbol { symbol: index, addend: symbol.size.saturating_sub(length) as i64 };
        let entry = self.subprogram(self.map.subprogram_of(func), Some(&symbol.name));
        self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(begin));
        self.set(entry, gimli::DW_AT_high_pc, AttributeValue::Udata(length));
        if symbol.binding != Binding::Local {
            self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
        if !compiled.lines.is_empty() {
            self.line_rows(begin, &compiled.lines, length);
            self.inlined_calls(entry, begin, &compiled.lines, length);
        }
        Range::StartLength { begin, length }
    }

    fn line_rows(&mut self, begin: Address, rows: &[(u32, LocationId)], length: u64) {
        self.dwarf.unit.line_program.begin_sequence(Some(begin));
        let mut previous = None;
        for &(offset, location) in rows {
            let &Location { file, line, column, .. } = self.map.location(location);
            let starts_line = previous.replace((file, line)) != Some((file, line));
            let file = self.file(file);
            let row = self.dwarf.unit.line_program.row();
            (row.address_offset, row.file, row.line, row.column) = (offset.into(), file, line.into(), column.into());
            row.is_statement = starts_line && line > 0;
            self.dwarf.unit.line_program.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(length);
    }

    fn inlined_calls(&mut self, function: UnitEntryId, begin: Address, rows: &[(u32, LocationId)], length: u64) {
        let mut copies = Copies::default();
        for (index, &(start, location)) in rows.iter().enumerate() {
            let (start, end) = (start.into(), rows.get(index + 1).map_or(length, |next| next.0.into()));
            let frames = self.map.frames(Some(location));
            let calls: Vec<_> = frames.filter_map(|frame| Some((frame.inlined_at?, frame.subprogram))).collect();
            let mut parent = function;
            for call in calls.into_iter().rev() {
                let index = *copies.indices.entry(call).or_insert(copies.all.len());
                if index == copies.all.len() {
                    copies.all.push(InlinedCopy { entry: self.inlined_call(parent, call), ranges: Vec::new() });
                }
                let copy = &mut copies.all[index];
                match copy.ranges.last_mut() {
                    Some(last) if last.1 == start => last.1 = end,
                    _ => copy.ranges.push((start, end)),
                }
                parent = copy.entry;
            }
        }
        for InlinedCopy { entry, ranges } in copies.all {
            let pairs = ranges.into_iter().map(|(begin, end)| Range::OffsetPair { begin, end });
            let list = RangeList([Range::BaseAddress { address: begin }].into_iter().chain(pairs).collect());
            let list = self.dwarf.unit.ranges.add(list);
            self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    fn inlined_call(&mut self, parent: UnitEntryId, (call, callee): (LocationId, SubprogramId)) -> UnitEntryId {
        let origin = self.abstract_entries.get(&callee).copied().unwrap_or_else(|| {
            let origin = self.subprogram(Some(callee), None);
            self.set(origin, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            self.abstract_entries.insert(callee, origin);
            origin
        });
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_inlined_subroutine);
        let &Location { file, line, column, .. } = self.map.location(call);
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        self.set_line(entry, [gimli::DW_AT_call_file, gimli::DW_AT_call_line], file, line);
        self.set(entry, gimli::DW_AT_call_column, AttributeValue::Udata(column.into()));
        entry
    }
}
