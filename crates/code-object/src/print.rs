//! Prints a [`Unit`] as assembly that llvm-mc and our assembler turn back into the same code.
//!
//! It works from the bytes, so a listing cannot differ from the object file. Branch targets become labels and relocated
//! fields become expressions. Whatever has no better spelling prints as data.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use crate::builder::KERNEL_ALIGN;
use crate::graphics_drivers::{HEADER_FIELDS, KERNEL_HEADER_SIZE, KernelHeader};
use crate::instructions::{Decoded, decode_all, is_reserved, nop_word};
use crate::unit::isa_name;
use crate::*;

/// Writing to a string cannot fail.
macro_rules! line {
    ($printer:expr, $($format:tt)*) => { _ = writeln!($printer.text, $($format)*) };
}

/// What follows each instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comments {
    None,
    AddressAndEncoding,
}

impl Unit {
    pub fn to_assembly(&self, comments: Comments) -> String {
        self.to_annotated_assembly(comments, &mut |_, _| {})
    }

    /// `annotate` may append whole lines before the instruction at each address.
    pub fn to_annotated_assembly(&self, comments: Comments, annotate: &mut dyn FnMut(u64, &mut String)) -> String {
        let descriptors = self.symbols.iter().filter_map(|it| Some((it.name.strip_suffix(".kd")?, it))).collect();
        let mut printer = Printer { unit: self, descriptors, comments, annotate, text: String::new(), functions: 0 };
        if matches!(self.container, Container::Hsa(_) | Container::Pal) {
            line!(printer, "\t.amdgcn_target \"{}\"", isa_name(&self.target));
        }
        if let Container::Hsa(version) = self.container {
            line!(printer, "\t.amdhsa_code_object_version {version}");
        }
        let mut order: Vec<_> = (0..).map(SectionId).zip(&self.sections).collect();
        // llvm-mc copies a kernel's linkage to its descriptor, so it must meet the code first.
        order.sort_by_key(|(_, section)| section.kind != SectionKind::Code);
        order.into_iter().for_each(|(id, section)| printer.section(id, section));
        for symbol in self.symbols.iter().filter(|symbol| !symbol.name.is_empty()) {
            match symbol.definition {
                Definition::Undefined => printer.linkage(symbol, symbol.visibility),
                Definition::Absolute(value) if symbol.binding != Binding::Local => {
                    printer.linkage(symbol, symbol.visibility);
                    line!(printer, "\t.set {}, {value}", spell(&symbol.name));
                }
                _ => {}
            }
        }
        self.notes.iter().for_each(|note| printer.note(note));
        printer.text
    }
}

/// A name, in quotes unless it is an identifier.
pub(crate) fn spell(name: &str) -> Cow<'_, str> {
    let is_identifier = name.chars().all(crate::assemble::is_name_character);
    if is_identifier && !name.starts_with(|c: char| c.is_ascii_digit()) && !matches!(name, "" | ".") {
        return name.into();
    }
    let escape = |c: char| match c {
        '\\' | '"' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if c.is_control() || c == char::REPLACEMENT_CHARACTER => {
            c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect()
        }
        _ => c.into(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>()).into()
}

struct Printer<'a> {
    unit: &'a Unit,
    /// By the name of their kernel.
    descriptors: HashMap<&'a str, &'a Symbol>,
    comments: Comments,
    annotate: &'a mut dyn FnMut(u64, &mut String),
    text: String,
    /// How many have been printed, to keep their labels apart.
    functions: usize,
}

/// A section, indexed for printing.
struct View<'a> {
    section: &'a Section,
    relocations: BTreeMap<u64, &'a Relocation>,
}

impl<'a> Printer<'a> {
    fn section(&mut self, id: SectionId, section: &'a Section) {
        match (&*section.name, section.kind) {
            (".text", SectionKind::Code) => line!(self, "\t.text"),
            (name, SectionKind::Code) => line!(self, "\t.section\t{},\"ax\",@progbits", spell(name)),
            (name, SectionKind::ReadOnly) => line!(self, "\t.section\t{},\"a\",@progbits", spell(name)),
            (name, SectionKind::Data) => line!(self, "\t.section\t{},\"aw\",@progbits", spell(name)),
            (name, SectionKind::Zeroed) => line!(self, "\t.section\t{},\"aw\",@nobits", spell(name)),
            (name, SectionKind::Unloaded) => line!(self, "\t.section\t{},\"\",@progbits", spell(name)),
        }
        line!(self, "\t.p2align\t{}", section.align.ilog2());
        let view = View {
            section,
            relocations: section.relocations.iter().map(|relocation| (relocation.offset, relocation)).collect(),
        };
        let place = |(index, symbol): (u32, &Symbol)| match symbol.definition {
            Definition::At { section: home, offset } if home == id && offset <= section.size() => {
                Some((offset, SymbolId(index)))
            }
            _ => None,
        };
        let mut starts: Vec<_> = (0..).zip(&self.unit.symbols).filter_map(place).collect();
        starts.sort();
        let mut position = 0;
        for (index, &(start, id)) in starts.iter().enumerate() {
            self.padding(&view, position, start);
            let next = starts.get(index + 1).map_or(section.size(), |&(offset, _)| offset);
            position = self.definition(&view, id, start, next);
        }
        self.padding(&view, position, section.size());
    }

    /// Prints a symbol and what it covers before `next`, and returns where that ends.
    fn definition(&mut self, view: &View, id: SymbolId, start: u64, next: u64) -> u64 {
        let symbol = &self.unit.symbols[id.index()];
        let end = if symbol.size == 0 { next } else { next.min(start.saturating_add(symbol.size)) };
        if self.descriptor(view, id, start, end).is_some() {
            return end;
        }
        let name = self.name(id);
        let descriptor = self.descriptors.get(&*symbol.name).copied();
        self.linkage(symbol, descriptor.unwrap_or(symbol).visibility);
        match symbol.kind {
            SymbolKind::Function => line!(self, "\t.type\t{name},@function"),
            SymbolKind::Object => line!(self, "\t.type\t{name},@object"),
            SymbolKind::LegacyKernel => line!(self, "\t.amdgpu_hsa_kernel {name}"),
            SymbolKind::Label | SymbolKind::Section => {}
        }
        line!(self, "{name}:");
        let is_code = view.section.kind == SectionKind::Code && symbol.kind != SymbolKind::Object;
        if is_code {
            let header = view.section.bytes[start as usize..end as usize]
                .first_chunk()
                .filter(|_| symbol.kind == SymbolKind::LegacyKernel);
            header.into_iter().for_each(|bytes| self.kernel_header(&KernelHeader(*bytes)));
            self.code(view, start + header.map_or(0, |_| KERNEL_HEADER_SIZE as u64), end);
        } else {
            self.data(view, start, end);
        }
        if is_code && symbol.kind == SymbolKind::Function && symbol.size == end - start {
            line!(self, ".Lfunc_end{0}:\n\t.size\t{name}, .Lfunc_end{0}-{name}", self.functions - 1);
        } else if symbol.size > 0 {
            line!(self, "\t.size\t{name}, {}", symbol.size);
        }
        end
    }

    fn linkage(&mut self, symbol: &Symbol, visibility: Visibility) {
        let name = spell(&symbol.name);
        match visibility {
            Visibility::Default => {}
            Visibility::Hidden => line!(self, "\t.hidden\t{name}"),
            Visibility::Protected => line!(self, "\t.protected\t{name}"),
        }
        match symbol.binding {
            Binding::Local => {}
            Binding::Global => line!(self, "\t.globl\t{name}"),
            Binding::Weak => line!(self, "\t.weak\t{name}"),
        }
    }

    fn name(&self, id: SymbolId) -> Cow<'a, str> {
        let name = &self.unit.symbols[id.index()].name;
        if name.is_empty() { format!(".Ltmp{}", id.0).into() } else { spell(name) }
    }

    fn expression(&self, relocation: &Relocation) -> String {
        let Some(symbol) = relocation.symbol else { return relocation.addend.to_string() };
        let name = self.name(symbol);
        let quote = if !name.starts_with(['"', '.']) && is_reserved(&self.unit.target, &name) { "\"" } else { "" };
        let mut text = format!("{quote}{name}{quote}{}", relocation.kind.specifier());
        if relocation.addend != 0 {
            _ = write!(text, "{:+}", relocation.addend);
        }
        text
    }

    /// The bytes that no symbol covers.
    fn padding(&mut self, view: &View, start: u64, end: u64) {
        if view.section.kind != SectionKind::Code || start == end {
            return self.data(view, start, end);
        }
        let (words, odd) = view.section.bytes[start as usize..end as usize].as_chunks::<4>();
        if !odd.is_empty()
            || words.iter().any(|word| *word != words[0])
            || view.relocations.range(start..end).next().is_some()
        {
            self.code(view, start, end);
        } else if words[0] == nop_word(&self.unit.target)
            && start.next_multiple_of(KERNEL_ALIGN) == end
            && view.section.align >= KERNEL_ALIGN
        {
            line!(self, "\t.p2align\t{}", KERNEL_ALIGN.ilog2());
        } else {
            line!(self, "\t.fill {}, 4, {:#x}", words.len(), u32::from_le_bytes(words[0]));
        }
    }

    fn code(&mut self, view: &View, start: u64, end: u64) {
        let target = &self.unit.target;
        let instructions = decode_all(target, &view.section.bytes, start, end);
        let is_boundary = |offset: &u64| {
            *offset == end || instructions.binary_search_by_key(offset, |decoded| decoded.offset).is_ok()
        };
        let mut labels: Vec<u64> = instructions.iter().filter_map(Decoded::branch_target).filter(is_boundary).collect();
        labels.sort_unstable();
        labels.dedup();
        let function = self.functions;
        self.functions += 1;
        let label = |offset| labels.binary_search(&offset).ok().map(|number| format!(".LBB{function}_{}", number + 1));
        line!(self, "; %bb.0:");
        for decoded in &instructions {
            label(decoded.offset).into_iter().for_each(|label| line!(self, "{label}:"));
            (self.annotate)(view.section.address + decoded.offset, &mut self.text);
            let relocation = view.relocations.range(decoded.offset..decoded.end).next();
            let expression = relocation
                .map(|(_, relocation)| self.expression(relocation))
                .or_else(|| label(decoded.branch_target()?));
            let Some(text) = decoded.print(target, expression.as_deref()) else {
                self.data(view, decoded.offset, decoded.end);
                continue;
            };
            let bytes = &view.section.bytes[decoded.offset as usize..decoded.end as usize];
            let is_doubtful = self.unit.is_from_file && expression.is_none();
            if relocation.is_none() && !decoded.is_canonical(target, bytes)
                || is_doubtful && !Decoded::reads_back(target, &text, bytes)
            {
                line!(self, "\t; {text}, in an encoding that assembly cannot spell:");
                self.data(view, decoded.offset, decoded.end);
                continue;
            }
            if self.comments == Comments::None {
                line!(self, "\t{text}");
                continue;
            }
            _ = write!(self.text, "\t{text:58} ; {:06x}:", view.section.address + decoded.offset);
            for word in bytes.as_chunks().0 {
                _ = write!(self.text, " {:08x}", u32::from_le_bytes(*word));
            }
            self.text.push('\n');
        }
        label(end).into_iter().for_each(|label| line!(self, "{label}:"));
    }

    fn data(&mut self, view: &View, mut start: u64, end: u64) {
        if view.section.kind == SectionKind::Zeroed && start < end {
            return line!(self, "\t.zero\t{}", end - start);
        }
        while start < end {
            let relocation = view.relocations.range(start..end).next().map(|(_, &relocation)| relocation);
            let plain_end = relocation.map_or(end, |relocation| relocation.offset);
            self.plain_data(&view.section.bytes[start as usize..plain_end as usize]);
            start = plain_end;
            if let Some(relocation) = relocation {
                let directive = [".short", ".long", ".quad"][relocation.kind.size().ilog2() as usize - 1];
                let here =
                    if matches!(relocation.kind, RelocationKind::Rel32 | RelocationKind::Rel64) { "-." } else { "" };
                let expression = self.expression(relocation);
                line!(self, "\t{directive}\t{expression}{here}");
                start += relocation.kind.size() as u64;
            }
        }
    }

    fn plain_data(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            let length = if zeros >= 16 {
                line!(self, "\t.zero\t{}", zeros & !3);
                zeros & !3
            } else if let Some(word) = bytes.first_chunk() {
                line!(self, "\t.long\t{:#010x}", u32::from_le_bytes(*word));
                4
            } else {
                line!(self, "\t.byte\t{:#04x}", bytes[0]);
                1
            };
            bytes = &bytes[length..];
        }
    }

    /// Prints a symbol as an `.amdhsa_kernel` block, if it is a descriptor that one can express.
    fn descriptor(&mut self, view: &View, id: SymbolId, start: u64, end: u64) -> Option<()> {
        let Container::Hsa(version) = self.unit.container else { return None };
        let kernel = self.unit.symbols[id.index()].name.strip_suffix(".kd")?;
        let entry = view.relocations.get(&(start + KernelDescriptor::ENTRY_FIELD))?;
        if self.unit.symbols[entry.symbol?.index()].name != kernel
            || entry.addend as u64 != KernelDescriptor::ENTRY_FIELD
        {
            return None;
        }
        let mut descriptor =
            KernelDescriptor::from_bytes(view.section.bytes.get(start as usize..end as usize)?.try_into().ok()?);
        descriptor.set_entry_offset(0);
        let registers = self.unit.registers.iter().find(|(owner, _)| *owner == id).map(|&(_, registers)| registers);
        let settings = kernel_directives::describe(&self.unit.target, version, &descriptor, registers)?;
        line!(self, "\t.amdhsa_kernel {}", spell(kernel));
        settings.into_iter().for_each(|(name, value)| line!(self, "\t\t.amdhsa_{name} {value}"));
        line!(self, "\t.end_amdhsa_kernel");
        Some(())
    }

    fn kernel_header(&mut self, header: &KernelHeader) {
        line!(self, "\t.amd_kernel_code_t");
        for &(name, first_bit, width) in HEADER_FIELDS {
            let value = header.get(first_bit, width);
            line!(self, "\t\t{name} = {}", if width == 32 { (value as i32).into() } else { value as i64 });
        }
        line!(self, "\t.end_amd_kernel_code_t");
    }

    fn note(&mut self, note: &Note) {
        let directive = if self.unit.container == Container::Pal { "amdgpu_pal_metadata" } else { "amdgpu_metadata" };
        match note.kind {
            NoteKind::IsaName => line!(self, "\t.amd_amdgpu_isa \"{}\"", String::from_utf8_lossy(&note.contents)),
            NoteKind::Metadata => match Document::from_msgpack(&note.contents) {
                Ok(document) => line!(self, "\t.{directive}\n{}\t.end_{directive}", document.to_yaml()),
                Err(error) => line!(self, "; {error}"),
            },
        }
    }
}
