//! Turns a [`Unit`] into an ELF file, linked or relocatable. This module holds what the two forms share.

mod linked;
mod relocatable;

use object::elf;
use object::write::StringId;
use object::write::elf::{FileHeader, SectionHeader, SectionIndex, Sym, Writer};

use crate::error::{Error, Result, bail};
use crate::read::{MAX_IMAGE_SIZE, STT_AMDGPU_HSA_KERNEL};
use crate::{Binding, Definition, Section, SectionKind, Symbol, SymbolKind, Unit, Visibility};

/// It leaves room below `SHN_LORESERVE` for a relocation section each.
pub(crate) const MAX_SECTIONS: usize = 10_000;
/// For code, data and their alignment. Writing a file takes a few times as much memory.
pub(crate) const MAX_STORED_BYTES: u64 = 192 << 20;

impl Unit {
    /// Refuses what ELF cannot hold.
    fn check(&self) -> Result<()> {
        if self.sections.len() > MAX_SECTIONS {
            bail!("a code object can have at most {MAX_SECTIONS} sections");
        }
        let add = |sum: u64, section: &Section| sum.saturating_add(section.size()).saturating_add(section.align);
        if self.sections.iter().fold(0, add) > MAX_IMAGE_SIZE {
            bail!("the code object would take more than 1 TiB of memory");
        }
        if self.sections.iter().filter(|section| section.kind != SectionKind::Zeroed).fold(0, add) > MAX_STORED_BYTES {
            bail!("the code object would hold more than 192 MiB of code and data");
        }
        let names =
            self.symbols.iter().map(|symbol| &*symbol.name).chain(self.sections.iter().map(|section| &*section.name));
        match names.into_iter().find(|name| name.contains('\0')) {
            Some(name) => bail!("the name {name:?} has a null character, which ELF cannot hold"),
            None => Ok(()),
        }
    }

    fn write_file_header(&self, writer: &mut Writer, e_type: u16) -> Result<()> {
        let (os_abi, abi_version) = self.container.elf_abi();
        let header = FileHeader {
            os_abi,
            abi_version,
            e_type,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: self.target.e_flags(),
        };
        writer.write_file_header(&header).map_err(|error| Error::new(error.to_string()))
    }

    /// The contents of `.note`.
    fn note_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.notes.iter().map(|note| note.contents.len() + 24).sum());
        for note in &self.notes {
            let (owner, number) = note.kind.elf_name();
            for field in [owner.len() as u32 + 1, note.contents.len() as u32, number] {
                bytes.extend(field.to_le_bytes());
            }
            bytes.extend(owner);
            bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
            bytes.extend(&note.contents);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
        bytes
    }
}

/// Where a section went.
#[derive(Clone, Copy, Default)]
struct Place {
    index: SectionIndex,
    name: Option<StringId>,
    offset: usize,
    address: u64,
}

impl Place {
    fn reserve<'a>(writer: &mut Writer<'a>, name: &'a str) -> Self {
        let name = Some(writer.add_section_name(name.as_bytes()));
        Self { index: writer.reserve_section_index(), name, ..Self::default() }
    }

    fn header(&self, sh_type: u32, flags: u32, sh_size: u64, sh_addralign: u64) -> SectionHeader {
        SectionHeader {
            name: self.name,
            sh_type,
            sh_flags: flags.into(),
            sh_addr: self.address,
            sh_offset: self.offset as u64,
            sh_size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign,
            sh_entsize: 0,
        }
    }

    fn header_for(&self, section: &Section) -> SectionHeader {
        let (sh_type, flags) = match section.kind {
            SectionKind::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            SectionKind::Code => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            SectionKind::Data => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Zeroed => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Unloaded => (elf::SHT_PROGBITS, 0),
        };
        self.header(sh_type, flags, section.size(), section.align)
    }
}

/// The value of a symbol, given the place of each section.
fn value_of(symbol: &Symbol, places: &[Place]) -> u64 {
    match symbol.definition {
        Definition::Undefined => 0,
        Definition::Absolute(value) => value,
        Definition::At { section, offset } => places[section.index()].address.wrapping_add(offset),
    }
}

fn symbol_entry(symbol: &Symbol, name: Option<StringId>, is_local: bool, places: &[Place]) -> Sym {
    let binding = match symbol.binding {
        _ if is_local => elf::STB_LOCAL,
        Binding::Weak => elf::STB_WEAK,
        _ => elf::STB_GLOBAL,
    };
    let kind = match symbol.kind {
        SymbolKind::Label => elf::STT_NOTYPE,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Object => elf::STT_OBJECT,
        SymbolKind::Section => elf::STT_SECTION,
        SymbolKind::LegacyKernel => STT_AMDGPU_HSA_KERNEL,
    };
    let (section, st_shndx) = match symbol.definition {
        Definition::Undefined => (None, elf::SHN_UNDEF),
        Definition::Absolute(_) => (None, elf::SHN_ABS),
        Definition::At { section, .. } => (Some(places[section.index()].index), 0),
    };
    let st_other = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let st_value = value_of(symbol, places);
    Sym { name, section, st_info: binding << 4 | kind, st_other, st_shndx, st_value, st_size: symbol.size }
}

/// `.symtab`, `.strtab` and `.shstrtab`, which end both forms of file.
struct SymbolTable {
    /// Indices into the unit's symbols, the local ones first, as ELF demands.
    entries: Vec<(usize, Option<StringId>)>,
    locals: usize,
    index: SectionIndex,
}

impl SymbolTable {
    /// Reserves the rest of the file, the section headers included.
    fn reserve<'a>(writer: &mut Writer<'a>, symbols: &'a [Symbol], is_local: impl Fn(&Symbol) -> bool) -> Self {
        let index = writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();
        writer.reserve_null_symbol_index();
        let mut entries = Vec::with_capacity(symbols.len());
        let mut locals = 0;
        for wanted in [true, false] {
            locals = entries.len();
            for (index, symbol) in symbols.iter().enumerate().filter(|(_, symbol)| is_local(symbol) == wanted) {
                writer.reserve_symbol_index(None);
                entries.push((index, (!symbol.name.is_empty()).then(|| writer.add_string(symbol.name.as_bytes()))));
            }
        }
        writer.reserve_symtab();
        writer.reserve_strtab();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();
        Self { entries, locals, index }
    }

    fn write(&self, writer: &mut Writer, symbols: &[Symbol], places: &[Place]) {
        writer.write_null_symbol();
        for (position, &(index, name)) in self.entries.iter().enumerate() {
            writer.write_symbol(&symbol_entry(&symbols[index], name, position < self.locals, places));
        }
        writer.write_strtab();
        writer.write_shstrtab();
    }

    fn write_headers(&self, writer: &mut Writer) {
        writer.write_symtab_section_header(self.locals as u32 + 1);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}
