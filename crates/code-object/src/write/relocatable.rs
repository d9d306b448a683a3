//! The relocatable form, for a linker to finish.

use object::write::elf::{Rel, Writer};
use object::{Endianness, elf};

use super::{Place, SymbolTable};
use crate::error::Result;
use crate::{Binding, Container, Definition, Section, SectionKind, Unit};

impl Unit {
    /// An `ET_REL` file, as `llc -filetype=obj` writes.
    pub fn write_relocatable(&self) -> Result<Vec<u8>> {
        self.check()?;
        let notes = self.note_bytes();
        let relocated = self.sections.iter().enumerate().filter(|(_, section)| !section.relocations.is_empty());
        let table_names: Vec<_> = relocated.clone().map(|(_, section)| format!(".rela{}", section.name)).collect();

        let mut file = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        writer.reserve_file_header();
        let mut reserve = |name, size: usize, align: u64| Place {
            offset: writer.reserve(size, align as usize),
            ..Place::reserve(&mut writer, name)
        };
        let align = |section: &Section| if section.kind == SectionKind::Zeroed { 1 } else { section.align };
        let places: Vec<_> =
            self.sections.iter().map(|section| reserve(&section.name, section.bytes.len(), align(section))).collect();
        let note = reserve(".note", notes.len(), 4);
        let table_sizes =
            relocated.clone().map(|(_, section)| section.relocations.len() * size_of::<elf::Rela64<Endianness>>());
        let tables: Vec<_> = table_names.iter().zip(table_sizes).map(|(name, size)| reserve(name, size, 8)).collect();
        let symbols = SymbolTable::reserve(&mut writer, &self.symbols, |symbol| {
            symbol.binding == Binding::Local && symbol.definition != Definition::Undefined
        });
        let mut symbol_numbers = vec![0; self.symbols.len()];
        (1..).zip(&symbols.entries).for_each(|(number, &(index, _))| symbol_numbers[index] = number);

        self.write_file_header(&mut writer, elf::ET_REL)?;
        for (place, bytes) in
            places.iter().zip(self.sections.iter().map(|section| &section.bytes)).chain([(&note, &notes)])
        {
            writer.pad_until(place.offset);
            writer.write(bytes);
        }
        for relocation in relocated.clone().flat_map(|(_, section)| &section.relocations) {
            let r_sym = relocation.symbol.map_or(0, |id| symbol_numbers[id.index()]);
            writer.write_align_relocation();
            writer.write_relocation(
                true,
                &Rel {
                    r_offset: relocation.offset,
                    r_sym,
                    r_type: relocation.kind as u32,
                    r_addend: relocation.addend,
                },
            );
        }
        symbols.write(&mut writer, &self.symbols, &places);

        writer.write_null_section_header();
        for (place, section) in places.iter().zip(&self.sections) {
            writer.write_section_header(&place.header_for(section));
        }
        let note_flags = if matches!(self.container, Container::Hsa(_)) { elf::SHF_ALLOC } else { 0 };
        writer.write_section_header(&note.header(elf::SHT_NOTE, note_flags, notes.len() as u64, 4));
        for (table, (index, section)) in tables.iter().zip(relocated) {
            let name = table.name.expect("every place has a name");
            writer.write_relocation_section_header(
                name,
                places[index].index,
                symbols.index,
                table.offset,
                section.relocations.len(),
                true,
            );
        }
        symbols.write_headers(&mut writer);
        Ok(file)
    }
}
