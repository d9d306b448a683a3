//! Reads linked and relocatable code objects from any compiler. Nothing in the file is trusted.

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex};
use wavecc_isa::{Target, TargetError};

use crate::error::{Result, bail};
use crate::*;

type Header = FileHeader64<LE>;

/// More than any GPU's memory. Zeros count, but take no room in the file or in this process.
pub(crate) const MAX_IMAGE_SIZE: u64 = 1 << 40;
pub(crate) const OS_ABI_HSA: u8 = 64;
pub(crate) const STT_AMDGPU_HSA_KERNEL: u8 = 10;
pub(crate) const NOTE_OWNER: &[u8] = b"AMDGPU";
pub(crate) const NT_AMDGPU_METADATA: u32 = 32;

/// A code object that was read. Addresses count from the load address.
#[derive(Clone, Debug)]
pub struct CodeObject {
    pub e_flags: u32,
    pub container: Container,
    pub is_relocatable: bool,
    /// The sections with code or data. Those of a relocatable object get addresses one after another.
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub kernels: Vec<Kernel>,
    /// The whole metadata note.
    pub metadata: Option<Document>,
    pub(crate) segments: Vec<Segment>,
}

#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub region: Region,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// Its entry offset is filled in even if the object is relocatable.
    pub descriptor: KernelDescriptor,
    pub descriptor_address: u64,
    /// The address of the first instruction.
    pub entry: u64,
    /// Without the functions that it calls.
    pub code_size: u64,
    /// Assembly written by hand may have none.
    pub metadata: Option<KernelMetadata>,
}

impl CodeObject {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(&elf::ELFMAG) {
            bail!("not a code object: the ELF magic number is missing");
        }
        let header = Header::parse(bytes)?;
        header.endian()?;
        if header.e_machine(LE) != elf::EM_AMDGPU {
            bail!("not an AMDGPU code object: its ELF machine is {}", header.e_machine(LE));
        }
        let object = Self {
            e_flags: header.e_flags(LE),
            container: Container::from_elf_abi(header.e_ident.os_abi, header.e_ident.abi_version),
            is_relocatable: header.e_type(LE) == elf::ET_REL,
            sections: Vec::new(),
            symbols: Vec::new(),
            kernels: Vec::new(),
            metadata: None,
            segments: Vec::new(),
        };
        let (table, allowance) = (header.sections(LE, bytes)?, Allowance::new(bytes));
        let mut reader = Reader { file: bytes, table, allowance, section_ids: Vec::new(), object };
        reader.sections()?;
        reader.segments(header)?;
        reader.symbols_and_relocations()?;
        let mut object = reader.object;
        object.kernels = object.find_kernels()?;
        Ok(object)
    }

    /// The HSA code object version: 2 to 6.
    pub fn version(&self) -> Option<u8> {
        if let Container::Hsa(version) = self.container { Some(version) } else { None }
    }

    /// The processor and target-ID features of `e_flags`, with the wave size of the kernels.
    pub fn target(&self) -> Result<Target> {
        if self.e_flags & 0xff == 0 {
            return Err(Error::new("the object names no processor: give `-mcpu` to the compiler that made it"));
        }
        let unknown = |error: TargetError| Error::new(error.to_string());
        let mut target = Target::from_e_flags(self.e_flags).map_err(unknown)?;
        target.set_os(self.container.os());
        if let Some(Kernel { descriptor, .. }) = self.kernels.first() {
            target.set_wave_size(if descriptor.has(Field::WAVE32) { 32 } else { 64 }).map_err(unknown)?;
            target.set_cu_mode(!descriptor.has(Field::WGP_MODE));
        }
        Ok(target)
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// `None` for a symbol that is undefined or absolute.
    pub fn address_of(&self, symbol: &Symbol) -> Option<u64> {
        let Definition::At { section, offset } = symbol.definition else { return None };
        Some(self.sections[section.index()].address.wrapping_add(offset))
    }

    /// The bytes of a function or variable as they are in the file.
    pub fn bytes_of(&self, symbol: &Symbol) -> Option<&[u8]> {
        let Definition::At { section, offset } = symbol.definition else { return None };
        self.sections[section.index()].bytes.get(usize::try_from(offset).ok()?..)?.get(..symbol.size as usize)
    }

    /// The function whose code includes an address.
    pub fn function_at(&self, address: u64) -> Option<&Symbol> {
        self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function).find(|symbol| {
            self.address_of(symbol).is_some_and(|start| address == start || address.wrapping_sub(start) < symbol.size)
        })
    }

    /// The loaded section that includes an address, and the offset into it.
    pub fn locate(&self, address: u64) -> Option<(SectionId, u64)> {
        let mut loaded = (0..).zip(&self.sections).filter(|(_, section)| section.kind != SectionKind::Unloaded);
        let (id, section) = loaded.find(|(_, section)| address.wrapping_sub(section.address) < section.size())?;
        Some((SectionId(id), address - section.address))
    }

    fn find_kernels(&self) -> Result<Vec<Kernel>> {
        let listed = self.metadata.as_ref().and_then(|metadata| metadata.get("amdhsa.kernels"));
        let mut kernels = Vec::new();
        for entry in listed.map_or(&[][..], Document::elements) {
            let metadata = KernelMetadata::read(entry)?;
            let Some(symbol) = self.symbol(&metadata.symbol) else {
                bail!("the metadata names the kernel descriptor `{}`, which is missing", metadata.symbol);
            };
            kernels.push(self.kernel_at(symbol, metadata.name.clone(), Some(metadata))?);
        }
        for symbol in self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Object) {
            if let (Some(name), Some(address)) = (symbol.name.strip_suffix(".kd"), self.address_of(symbol))
                && symbol.size == KernelDescriptor::SIZE as u64
                && kernels.iter().all(|kernel| kernel.descriptor_address != address)
            {
                kernels.push(self.kernel_at(symbol, name.into(), None)?);
            }
        }
        Ok(kernels)
    }

    fn kernel_at(&self, symbol: &Symbol, name: String, metadata: Option<KernelMetadata>) -> Result<Kernel> {
        let (Definition::At { section, offset }, Some(Ok(bytes))) =
            (symbol.definition, self.bytes_of(symbol).map(<[u8; KernelDescriptor::SIZE]>::try_from))
        else {
            bail!("`{}` is not a 64-byte kernel descriptor", symbol.name);
        };
        let section = &self.sections[section.index()];
        let descriptor_address = section.address + offset;
        let mut descriptor = KernelDescriptor::from_bytes(&bytes);
        let field = KernelDescriptor::ENTRY_FIELD;
        if let Some(relocation) = section.relocations.iter().find(|relocation| relocation.offset == offset + field)
            && let Some(code) = relocation.symbol.and_then(|id| self.address_of(&self.symbols[id.index()]))
        {
            let distance = code.wrapping_add_signed(relocation.addend).wrapping_sub(descriptor_address + field);
            descriptor.set_entry_offset(distance as i64);
        }
        let entry = descriptor_address.wrapping_add_signed(descriptor.entry_offset());
        let code = self.locate(entry).map(|(id, offset)| (&self.sections[id.index()], offset));
        let Some((text, offset)) = code.filter(|(text, _)| text.kind == SectionKind::Code) else {
            bail!("the descriptor of kernel `{name}` does not point at code");
        };
        let rest = text.size() - offset;
        let code_size = self.function_at(entry).map(|function| function.size).filter(|&size| size > 0).unwrap_or(rest);
        Ok(Kernel { name, descriptor, descriptor_address, entry, code_size: code_size.min(rest), metadata })
    }
}

struct Reader<'a> {
    file: &'a [u8],
    table: SectionTable<'a, Header>,
    allowance: Allowance,
    /// By ELF section index.
    section_ids: Vec<Option<SectionId>>,
    object: CodeObject,
}

/// What a reader may still copy. Sections, names and entries that overlap could make a small file fill the memory.
pub(crate) struct Allowance(usize);

impl Allowance {
    pub fn new(file: &[u8]) -> Self {
        Self(file.len().saturating_mul(8))
    }

    pub fn take<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        let Some(left) = self.0.checked_sub(bytes.len()) else { bail!("damaged file: its parts overlap many times") };
        self.0 = left;
        Ok(bytes)
    }
}

fn end_of(address: u64, size: u64) -> Result<u64> {
    match address.checked_add(size) {
        Some(end) if end <= MAX_IMAGE_SIZE => Ok(end),
        _ => bail!("damaged ELF file: it would take more than 1 TiB of memory"),
    }
}

fn section_kind(header: &elf::SectionHeader64<LE>) -> Option<SectionKind> {
    let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
    Some(match header.sh_type(LE) {
        elf::SHT_NOBITS => SectionKind::Zeroed,
        elf::SHT_PROGBITS | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY => match () {
            () if !has(elf::SHF_ALLOC) => SectionKind::Unloaded,
            () if has(elf::SHF_EXECINSTR) => SectionKind::Code,
            () if has(elf::SHF_WRITE) => SectionKind::Data,
            () => SectionKind::ReadOnly,
        },
        _ => return None,
    })
}

impl Reader<'_> {
    fn sections(&mut self) -> Result<()> {
        for header in self.table.iter() {
            self.allowance.take(header.data(LE, self.file).unwrap_or_default())?;
            self.notes(header)?;
            let kind = section_kind(header);
            self.section_ids.push(kind.map(|_| SectionId(self.object.sections.len() as u32)));
            let Some(kind) = kind else { continue };
            let name = self.allowance.take(self.table.section_name(LE, header)?)?;
            let mut section = Section::new(String::from_utf8_lossy(name).into_owned(), kind);
            section.align = header.sh_addralign(LE).max(1);
            if !section.align.is_power_of_two() || section.align > MAX_IMAGE_SIZE {
                bail!("damaged ELF file: section `{}` has alignment {}", section.name, section.align);
            }
            section.bytes = header.data(LE, self.file)?.to_vec();
            if kind == SectionKind::Zeroed {
                section.zeros = header.sh_size(LE);
            }
            section.address = if kind == SectionKind::Unloaded { 0 } else { header.sh_addr(LE) };
            self.object.sections.push(section);
        }
        // The zeros come last, so that an image can leave them out.
        let mut loaded: Vec<_> =
            self.object.sections.iter_mut().filter(|it| it.kind != SectionKind::Unloaded).collect();
        loaded.sort_by_key(|section| section.kind == SectionKind::Zeroed);
        let mut next_address = 0u64;
        for section in loaded {
            if self.object.is_relocatable {
                section.address = next_address.next_multiple_of(section.align.max(256));
            }
            next_address = end_of(section.address, section.size())?;
        }
        Ok(())
    }

    fn notes(&mut self, header: &elf::SectionHeader64<LE>) -> Result<()> {
        let Some(mut notes) = header.notes(LE, self.file)? else { return Ok(()) };
        while let Some(note) = notes.next()? {
            if note.name() != NOTE_OWNER || note.n_type(LE) != NT_AMDGPU_METADATA {
                continue;
            }
            let document = Document::from_msgpack(note.desc())?;
            match &mut self.object.metadata {
                Some(earlier) => add_kernels(earlier, &document),
                None => self.object.metadata = Some(document),
            }
        }
        Ok(())
    }

    fn segments(&mut self, header: &Header) -> Result<()> {
        let segments = &mut self.object.segments;
        if self.object.is_relocatable {
            for section in self.object.sections.iter().filter(|section| section.kind != SectionKind::Unloaded) {
                let region = Region {
                    range: section.address..section.address + section.size(),
                    writable: section.kind >= SectionKind::Data,
                    executable: section.kind == SectionKind::Code,
                };
                segments.push(Segment { region, bytes: section.bytes.clone() });
            }
            return Ok(());
        }
        for segment in header.program_headers(LE, self.file)?.iter().filter(|s| s.p_type(LE) == elf::PT_LOAD) {
            let bytes = segment.data(LE, self.file).ok().filter(|bytes| bytes.len() as u64 <= segment.p_memsz(LE));
            let Some(bytes) = bytes else { bail!("damaged ELF file: a segment has an impossible size or offset") };
            let region = Region {
                range: segment.p_vaddr(LE)..end_of(segment.p_vaddr(LE), segment.p_memsz(LE))?,
                writable: segment.p_flags(LE) & elf::PF_W != 0,
                executable: segment.p_flags(LE) & elf::PF_X != 0,
            };
            segments.push(Segment { region, bytes: self.allowance.take(bytes)?.to_vec() });
        }
        Ok(())
    }

    /// Merges the dynamic and the static symbol table, since either may be missing.
    fn symbols_and_relocations(&mut self) -> Result<()> {
        let mut exported = std::collections::HashSet::new();
        for table_type in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
            let table = self.table.symbols(LE, self.file, table_type)?;
            let mut ids = vec![None];
            for entry in table.iter().skip(1) {
                let name = self.allowance.take(table.symbol_name(LE, entry)?)?;
                let is_repeat = table_type == elf::SHT_SYMTAB && !entry.is_local() && exported.contains(name);
                if table_type == elf::SHT_DYNSYM {
                    exported.insert(name);
                }
                let is_kept = !is_repeat && entry.st_type() != elf::STT_FILE;
                let symbol = self.symbol(entry, name).filter(|_| is_kept);
                ids.push(symbol.as_ref().map(|_| SymbolId(self.object.symbols.len() as u32)));
                self.object.symbols.extend(symbol);
            }
            if self.object.is_relocatable == (table_type == elf::SHT_SYMTAB) {
                self.relocations(table.section(), &ids)?;
            }
        }
        Ok(())
    }

    fn section_id(&self, index: usize) -> Option<SectionId> {
        *self.section_ids.get(index)?
    }

    /// `None` for a symbol in the file's own bookkeeping, such as `_DYNAMIC`.
    fn symbol(&self, entry: &elf::Sym64<LE>, name: &[u8]) -> Option<Symbol> {
        let definition = match entry.st_shndx(LE) {
            elf::SHN_ABS => Definition::Absolute(entry.st_value(LE)),
            elf::SHN_UNDEF | elf::SHN_LORESERVE.. => Definition::Undefined,
            index => {
                let section = self.section_id(index.into())?;
                let start = if self.object.is_relocatable { 0 } else { self.object.sections[section.index()].address };
                Definition::At { section, offset: entry.st_value(LE).wrapping_sub(start) }
            }
        };
        Some(Symbol {
            name: String::from_utf8_lossy(name).into_owned(),
            definition,
            size: entry.st_size(LE),
            kind: match entry.st_type() {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_OBJECT => SymbolKind::Object,
                elf::STT_SECTION => SymbolKind::Section,
                STT_AMDGPU_HSA_KERNEL => SymbolKind::LegacyKernel,
                _ => SymbolKind::Label,
            },
            binding: match entry.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
            visibility: match entry.st_visibility() {
                elf::STV_DEFAULT => Visibility::Default,
                elf::STV_PROTECTED => Visibility::Protected,
                _ => Visibility::Hidden,
            },
        })
    }

    /// Reads the relocations that refer to one symbol table.
    fn relocations(&mut self, symbol_table: SectionIndex, ids: &[Option<SymbolId>]) -> Result<()> {
        for header in self.table.iter() {
            let patched = self.section_id(header.sh_info(LE) as usize);
            let is_loaded = |id: SectionId| self.object.sections[id.index()].kind != SectionKind::Unloaded;
            if header.sh_type(LE) == elf::SHT_REL && patched.is_none_or(is_loaded) {
                bail!("relocations without addends (SHT_REL) are not supported");
            }
            let Some((entries, _)) = header.rela(LE, self.file)?.filter(|&(_, link)| link == symbol_table) else {
                continue;
            };
            for entry in entries.iter().filter(|entry| entry.r_type(LE, false) != 0) {
                let Some(kind) = RelocationKind::from_elf(entry.r_type(LE, false)) else {
                    bail!("unknown relocation type {}", entry.r_type(LE, false));
                };
                let place = match self.object.is_relocatable {
                    true => patched.map(|section| (section, entry.r_offset(LE))),
                    false => self.object.locate(entry.r_offset(LE)),
                };
                let index = entry.r_sym(LE, false) as usize;
                let symbol = ids.get(index).copied().flatten();
                let fits = |&(id, offset): &(SectionId, u64)| {
                    offset.saturating_add(kind.size() as u64) <= self.object.sections[id.index()].size()
                };
                let Some((section, offset)) = place.filter(fits).filter(|_| symbol.is_some() || index == 0) else {
                    bail!("damaged ELF file: a relocation has a bad offset or symbol");
                };
                let relocation = Relocation { offset, kind, symbol, addend: entry.r_addend(LE) };
                self.object.sections[section.index()].relocations.push(relocation);
            }
        }
        Ok(())
    }
}

/// A linker that joins several objects keeps the note of each.
fn add_kernels(metadata: &mut Document, more: &Document) {
    let (Document::Map(entries), Some(more)) = (metadata, more.get("amdhsa.kernels")) else { return };
    if let Some((_, Document::Array(kernels))) =
        entries.iter_mut().find(|(key, _)| key.as_str() == Some("amdhsa.kernels"))
    {
        kernels.extend_from_slice(more.elements());
    }
}
