//! The linked form, which a runtime loads as it is. This does the little that a linker would do for one object.
//!
//! The layout is lld's: a read-only segment with the headers, notes, dynamic tables and constants, then the code, then
//! the writable data. The file has no gaps between them; each starts a page further on in memory instead.
//! A symbol that the unit defines is never preempted, so only stored addresses need the loader.

use object::write::StringId;
use object::write::elf::{ProgramHeader, Rel, SectionHeader, Writer};
use object::{Endianness, elf};

use super::{Place, SymbolTable, symbol_entry, value_of};
use crate::error::{Result, bail};
use crate::*;

const PAGE: u64 = 0x1000;
const RELA_SIZE: usize = size_of::<elf::Rela64<Endianness>>();
const SYMBOL_SIZE: usize = size_of::<elf::Sym64<Endianness>>();
const DYNAMIC_ENTRY_SIZE: usize = size_of::<elf::Dyn64<Endianness>>();
const BLOOM_SHIFT: u32 = 26;

impl Unit {
    /// An `ET_DYN` file, as `ld.lld -shared` writes.
    pub fn write_linked(&self) -> Result<Vec<u8>> {
        self.check()?;
        let mut file = Vec::new();
        let mut linker = Linker::new(self, Writer::new(Endianness::Little, true, &mut file))?;
        linker.reserve_tables();
        linker.reserve_contents();
        let symbols = SymbolTable::reserve(&mut linker.writer, &self.symbols, |symbol| !is_exported(symbol));
        linker.write_program_headers()?;
        linker.write_tables();
        linker.write_contents()?;
        symbols.write(&mut linker.writer, &self.symbols, &linker.places);
        linker.write_section_headers();
        symbols.write_headers(&mut linker.writer);
        Ok(file)
    }
}

fn is_exported(symbol: &Symbol) -> bool {
    symbol.definition == Definition::Undefined
        || symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden
}

/// A field that the loader fills in.
struct LoaderRelocation {
    /// `None` is the global offset table.
    section: Option<usize>,
    relocation: Relocation,
}

struct Export {
    symbol: usize,
    name: StringId,
    gnu_hash: u32,
}

/// The places of the sections that the linker adds.
#[derive(Default)]
struct Tables {
    note: Place,
    dynsym: usize,
    gnu_hash: usize,
    hash: usize,
    dynstr: usize,
    relocations: Place,
    dynamic: Place,
    got: Place,
}

struct Linker<'a> {
    unit: &'a Unit,
    writer: Writer<'a>,
    notes: Vec<u8>,
    /// Section indices in the order of the file.
    order: Vec<usize>,
    places: Vec<Place>,
    tables: Tables,
    /// The undefined symbols, then the defined ones by hash bucket.
    exports: Vec<Export>,
    undefined_count: usize,
    /// By symbol.
    got_slots: Vec<Option<u32>>,
    got_size: u64,
    loader_relocations: Vec<LoaderRelocation>,
    loads: Vec<ProgramHeader>,
}

fn segment(p_type: u32, p_flags: u32, place: Place, size: usize, p_align: u64) -> ProgramHeader {
    let (p_offset, p_vaddr, size) = (place.offset as u64, place.address, size as u64);
    ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz: size, p_memsz: size, p_align }
}

impl<'a> Linker<'a> {
    fn new(unit: &'a Unit, writer: Writer<'a>) -> Result<Self> {
        let mut order: Vec<usize> = (0..unit.sections.len()).collect();
        order.sort_by_key(|&index| unit.sections[index].kind);
        let mut linker = Self {
            unit,
            writer,
            notes: unit.note_bytes(),
            order,
            places: vec![Place::default(); unit.sections.len()],
            tables: Tables::default(),
            exports: Vec::new(),
            undefined_count: 0,
            got_slots: vec![None; unit.symbols.len()],
            got_size: 0,
            loader_relocations: Vec::new(),
            loads: Vec::with_capacity(3),
        };
        for (index, section) in unit.sections.iter().enumerate() {
            section.relocations.iter().try_for_each(|relocation| linker.plan_relocation(index, relocation))?;
        }
        linker.choose_exports();
        Ok(linker)
    }

    fn plan_relocation(&mut self, section: usize, relocation: &Relocation) -> Result<()> {
        let Some(id) = relocation.symbol else { return Ok(()) };
        let symbol = &self.unit.symbols[id.index()];
        let is_undefined = symbol.definition == Definition::Undefined;
        let is_absolute = matches!(symbol.definition, Definition::Absolute(_));
        let is_direct = relocation.kind.is_pc_relative() && !relocation.kind.uses_got();
        if is_undefined && (is_direct || symbol.visibility != Visibility::Default) {
            bail!("`{}` is used but not defined, and a linked code object cannot leave it open", symbol.name);
        }
        if is_absolute && relocation.kind.is_pc_relative() {
            bail!("`{}` is a number, so it has no distance from the code", symbol.name);
        }
        if relocation.kind.uses_got() {
            if self.got_slots[id.index()].is_none() {
                self.got_slots[id.index()] = Some(self.got_size as u32);
                let slot =
                    Relocation { offset: self.got_size, kind: RelocationKind::Abs64, symbol: Some(id), addend: 0 };
                self.loader_relocations.push(LoaderRelocation { section: None, relocation: slot });
                self.got_size += 8;
            }
        } else if self.is_left_to_loader(section, relocation) {
            if relocation.kind != RelocationKind::Abs64 && !is_exported(symbol) {
                bail!("the address of `{}` is not known until load time: use `@rel32`, or make it global", symbol.name);
            }
            self.loader_relocations.push(LoaderRelocation { section: Some(section), relocation: *relocation });
        }
        Ok(())
    }

    fn is_left_to_loader(&self, section: usize, relocation: &Relocation) -> bool {
        let moves = |id: SymbolId| !matches!(self.unit.symbols[id.index()].definition, Definition::Absolute(_));
        !relocation.kind.is_pc_relative()
            && relocation.symbol.is_some_and(moves)
            && self.unit.sections[section].kind != SectionKind::Unloaded
    }

    fn choose_exports(&mut self) {
        for (index, symbol) in
            self.unit.symbols.iter().enumerate().filter(|(_, symbol)| is_exported(symbol) && !symbol.name.is_empty())
        {
            let name = symbol.name.as_bytes();
            self.exports.push(Export {
                symbol: index,
                name: self.writer.add_dynamic_string(name),
                gnu_hash: elf::gnu_hash(name),
            });
        }
        let (symbols, buckets) = (&self.unit.symbols, self.bucket_count());
        let is_defined = |export: &Export| symbols[export.symbol].definition != Definition::Undefined;
        self.exports.sort_by_key(|export| (is_defined(export), export.gnu_hash % buckets));
        self.undefined_count = self.exports.partition_point(|export| !is_defined(export));
    }

    fn bucket_count(&self) -> u32 {
        self.exports.len() as u32 / 2 + 1
    }

    fn bloom_count(&self) -> u32 {
        (self.exports.len() as u32 / 8).next_power_of_two()
    }

    fn has_code(&self) -> bool {
        self.unit.sections.iter().any(|section| section.kind == SectionKind::Code)
    }

    fn program_header_count(&self) -> usize {
        5 + usize::from(self.has_code())
    }

    fn dynamic_size(&self) -> usize {
        DYNAMIC_ENTRY_SIZE * if self.loader_relocations.is_empty() { 7 } else { 10 }
    }

    fn reserve_tables(&mut self) {
        let (buckets, blooms, exports) = (self.bucket_count(), self.bloom_count(), self.exports.len() as u32);
        self.writer.reserve_file_header();
        self.writer.reserve_program_headers(self.program_header_count() as u32);
        self.loads.push(segment(elf::PT_LOAD, elf::PF_R, Place::default(), 0, PAGE));
        self.tables.note = self.reserve_section(".note", self.notes.len(), 4);
        let (writer, tables) = (&mut self.writer, &mut self.tables);
        writer.reserve_dynsym_section_index();
        writer.reserve_null_dynamic_symbol_index();
        (0..exports).for_each(|_| _ = writer.reserve_dynamic_symbol_index());
        tables.dynsym = writer.reserve_dynsym();
        writer.reserve_gnu_hash_section_index();
        tables.gnu_hash = writer.reserve_gnu_hash(blooms, buckets, exports - self.undefined_count as u32);
        writer.reserve_hash_section_index();
        tables.hash = writer.reserve_hash(buckets, exports + 1);
        writer.reserve_dynstr_section_index();
        writer.require_dynstr();
        tables.dynstr = writer.reserve_dynstr();
        if !self.loader_relocations.is_empty() {
            self.tables.relocations = self.reserve_section(".rela.dyn", self.loader_relocations.len() * RELA_SIZE, 8);
        }
    }

    /// Adds a section to the last segment.
    fn reserve_section(&mut self, name: &'a str, size: usize, align: u64) -> Place {
        let offset = self.writer.reserve(size, align as usize);
        let load = self.loads.last_mut().expect("the first segment starts with the file");
        let address = load.p_vaddr + (offset as u64 - load.p_offset);
        Place { offset, address, ..Place::reserve(&mut self.writer, name) }
    }

    fn reserve_sections(&mut self, kind: SectionKind) {
        for (index, section) in self.unit.sections.iter().enumerate().filter(|(_, section)| section.kind == kind) {
            self.places[index] = self.reserve_section(&section.name, section.bytes.len(), section.align);
        }
        let load = self.loads.last_mut().expect("the first segment starts with the file");
        load.p_filesz = self.writer.reserved_len() as u64 - load.p_offset;
        load.p_memsz = load.p_filesz;
    }

    fn start_segment(&mut self, flags: u32, align: u64) {
        let offset = self.writer.reserve(0, 256);
        let address = offset as u64 + align * self.loads.len() as u64;
        self.loads.push(segment(elf::PT_LOAD, flags, Place { offset, address, ..Place::default() }, 0, align));
    }

    fn reserve_contents(&mut self) {
        let sections = &self.unit.sections;
        let align = sections.iter().map(|section| section.align).fold(PAGE, u64::max);
        self.loads[0].p_align = align;
        self.reserve_sections(SectionKind::ReadOnly);
        if self.has_code() {
            self.start_segment(elf::PF_R | elf::PF_X, align);
            self.reserve_sections(SectionKind::Code);
        }
        self.start_segment(elf::PF_R | elf::PF_W, align);
        let load = self.loads.last().expect("one was just started");
        self.writer.reserve_dynamic(self.dynamic_size() / DYNAMIC_ENTRY_SIZE);
        self.writer.reserve_dynamic_section_index();
        self.tables.dynamic = Place { offset: load.p_offset as usize, address: load.p_vaddr, ..Place::default() };
        if self.got_size > 0 {
            self.tables.got = self.reserve_section(".got", self.got_size as usize, 8);
        }
        self.reserve_sections(SectionKind::Data);
        let load = self.loads.last_mut().expect("one was just started");
        for &index in self.order.iter().filter(|&&index| sections[index].kind >= SectionKind::Zeroed) {
            let section = &sections[index];
            let mut place = Place::reserve(&mut self.writer, &section.name);
            if section.kind == SectionKind::Zeroed {
                place.offset = self.writer.reserved_len();
                place.address = (load.p_vaddr + load.p_memsz).next_multiple_of(section.align);
                load.p_memsz = place.address + section.size() - load.p_vaddr;
            } else {
                place.offset = self.writer.reserve(section.bytes.len(), section.align as usize);
            }
            self.places[index] = place;
        }
    }

    fn write_program_headers(&mut self) -> Result<()> {
        self.unit.write_file_header(&mut self.writer, elf::ET_DYN)?;
        let offset = size_of::<elf::FileHeader64<Endianness>>();
        let place = Place { offset, address: offset as u64, ..Place::default() };
        let size = self.program_header_count() * size_of::<elf::ProgramHeader64<Endianness>>();
        let own = [segment(elf::PT_PHDR, elf::PF_R, place, size, 8)];
        let others = [
            segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, self.tables.dynamic, self.dynamic_size(), 8),
            segment(elf::PT_NOTE, elf::PF_R, self.tables.note, self.notes.len(), 4),
        ];
        own.iter().chain(&self.loads).chain(&others).for_each(|header| self.writer.write_program_header(header));
        Ok(())
    }

    fn write_tables(&mut self) {
        let (buckets, blooms) = (self.bucket_count(), self.bloom_count());
        let (writer, symbols, exports) = (&mut self.writer, &self.unit.symbols, &self.exports);
        writer.write(&self.notes);
        writer.write_null_dynamic_symbol();
        let mut export_numbers = vec![0; symbols.len()];
        for (number, export) in (1..).zip(exports) {
            writer.write_dynamic_symbol(&symbol_entry(&symbols[export.symbol], Some(export.name), false, &self.places));
            export_numbers[export.symbol] = number;
        }
        let defined = &exports[self.undefined_count..];
        let first_defined = self.undefined_count as u32 + 1;
        writer.write_gnu_hash(first_defined, BLOOM_SHIFT, blooms, buckets, defined.len() as u32, |i| {
            defined[i as usize].gnu_hash
        });
        writer.write_hash(buckets, exports.len() as u32 + 1, |i| {
            Some(elf::hash(symbols[exports[i.checked_sub(1)? as usize].symbol].name.as_bytes()))
        });
        writer.write_dynstr();
        for LoaderRelocation { section, relocation } in &self.loader_relocations {
            let index = relocation.symbol.expect("only symbols move").index();
            let r_offset = section.map_or(self.tables.got, |section| self.places[section]).address + relocation.offset;
            let mut entry = Rel {
                r_offset,
                r_sym: export_numbers[index],
                r_type: relocation.kind as u32,
                r_addend: relocation.addend,
            };
            if relocation.kind == RelocationKind::Abs64 && symbols[index].definition != Definition::Undefined {
                let r_addend = value_of(&symbols[index], &self.places).wrapping_add_signed(relocation.addend) as i64;
                entry = Rel { r_offset, r_sym: 0, r_type: RelocationKind::Relative64 as u32, r_addend };
            }
            writer.write_align_relocation();
            writer.write_relocation(true, &entry);
        }
    }

    /// How many sections of `order` come before `.dynamic`.
    fn unwritable_count(&self) -> usize {
        self.order.partition_point(|&index| self.unit.sections[index].kind < SectionKind::Data)
    }

    fn write_contents(&mut self) -> Result<()> {
        let mut patched = Vec::new();
        let unwritable = self.unwritable_count();
        (0..unwritable).try_for_each(|position| self.write_section(self.order[position], &mut patched))?;
        self.write_dynamic();
        (unwritable..self.order.len()).try_for_each(|position| self.write_section(self.order[position], &mut patched))
    }

    fn write_section(&mut self, index: usize, patched: &mut Vec<u8>) -> Result<()> {
        let (section, place) = (&self.unit.sections[index], self.places[index]);
        patched.clone_from(&section.bytes);
        for relocation in section.relocations.iter().filter(|relocation| !self.is_left_to_loader(index, relocation)) {
            let referent = relocation.symbol.map_or(0, |id| match self.got_slots[id.index()] {
                Some(slot) if relocation.kind.uses_got() => self.tables.got.address + u64::from(slot),
                _ => value_of(&self.unit.symbols[id.index()], &self.places),
            });
            relocation.apply(patched, place.address, referent)?;
        }
        self.writer.pad_until(place.offset);
        self.writer.write(patched);
        Ok(())
    }

    fn write_dynamic(&mut self) {
        let (writer, tables) = (&mut self.writer, &self.tables);
        let relocations = [
            (elf::DT_RELA, tables.relocations.offset),
            (elf::DT_RELASZ, self.loader_relocations.len() * RELA_SIZE),
            (elf::DT_RELAENT, RELA_SIZE),
        ];
        let symbols = [
            (elf::DT_SYMTAB, tables.dynsym),
            (elf::DT_SYMENT, SYMBOL_SIZE),
            (elf::DT_STRTAB, tables.dynstr),
            (elf::DT_STRSZ, writer.dynstr_len()),
            (elf::DT_GNU_HASH, tables.gnu_hash),
            (elf::DT_HASH, tables.hash),
            (elf::DT_NULL, 0),
        ];
        writer.pad_until(tables.dynamic.offset);
        for (tag, value) in relocations.into_iter().filter(|_| !self.loader_relocations.is_empty()).chain(symbols) {
            writer.write_dynamic(tag, value as u64);
        }
        writer.pad_until(writer.len() + self.got_size as usize);
    }

    fn write_section_headers(&mut self) {
        let (unwritable, writable) = self.order.split_at(self.unwritable_count());
        let (writer, tables) = (&mut self.writer, &self.tables);
        let header = |&index: &usize| self.places[index].header_for(&self.unit.sections[index]);
        writer.write_null_section_header();
        writer.write_section_header(&tables.note.header(elf::SHT_NOTE, elf::SHF_ALLOC, self.notes.len() as u64, 4));
        writer.write_dynsym_section_header(tables.dynsym as u64, 1);
        writer.write_gnu_hash_section_header(tables.gnu_hash as u64);
        writer.write_hash_section_header(tables.hash as u64);
        writer.write_dynstr_section_header(tables.dynstr as u64);
        if !self.loader_relocations.is_empty() {
            let size = (self.loader_relocations.len() * RELA_SIZE) as u64;
            let header = tables.relocations.header(elf::SHT_RELA, elf::SHF_ALLOC, size, 8);
            let sh_link = writer.dynsym_index().0;
            writer.write_section_header(&SectionHeader { sh_link, sh_entsize: RELA_SIZE as u64, ..header });
        }
        unwritable.iter().for_each(|index| writer.write_section_header(&header(index)));
        writer.write_dynamic_section_header(tables.dynamic.address);
        if self.got_size > 0 {
            writer.write_section_header(&tables.got.header(
                elf::SHT_PROGBITS,
                elf::SHF_ALLOC | elf::SHF_WRITE,
                self.got_size,
                8,
            ));
        }
        writable.iter().for_each(|index| writer.write_section_header(&header(index)));
    }
}
