//! Lays out compiled functions, kernels and variables as a [`Unit`].

use wavecc_isa::{Feature, Generation, Target};

use crate::document::Encoder;
use crate::instructions::{code_end_word, nop_word};
use crate::unit::isa_name;
use crate::*;

pub(crate) const KERNEL_ALIGN: u64 = 256;

/// Machine code, with relocations whose offsets count from its start.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub bytes: &'a [u8],
    pub relocations: &'a [Relocation],
}

/// What a kernel has beyond a function. The builder copies the register counts into the other two.
#[derive(Clone, Debug)]
pub struct KernelDescription {
    pub registers: RegisterUse,
    pub descriptor: KernelDescriptor,
    pub metadata: KernelMetadata,
}

#[derive(Clone, Copy)]
pub struct Variable<'a> {
    pub is_constant: bool,
    pub size: u64,
    pub align: u64,
    /// The leading bytes of its value. The rest are zero.
    pub bytes: &'a [u8],
    pub relocations: &'a [Relocation],
}

impl Variable<'_> {
    /// Whether it goes in `.bss`, and so takes no room in the file. A constant does only if it is large, since that
    /// memory is writable.
    pub fn is_zero_filled(&self) -> bool {
        const LARGE: u64 = 64 << 10;
        (!self.is_constant || self.size > LARGE)
            && self.relocations.is_empty()
            && self.bytes.iter().all(|&byte| byte == 0)
    }
}

pub struct UnitBuilder {
    pub(crate) unit: Unit,
    pub(crate) kernels: Vec<KernelDescription>,
}

impl UnitBuilder {
    pub fn new(target: &Target, version: u8) -> Self {
        Self { unit: Unit::new(target, version), kernels: Vec::new() }
    }

    /// Adds a symbol, which stays undefined until it gets contents.
    pub fn declare(&mut self, name: String, binding: Binding, visibility: Visibility) -> SymbolId {
        self.unit.symbols.push(Symbol { name, binding, visibility, ..Symbol::default() });
        SymbolId(self.unit.symbols.len() as u32 - 1)
    }

    pub fn define_function(&mut self, id: SymbolId, code: Code) {
        self.define_code(id, code, 4);
    }

    /// Returns the finished metadata.
    pub fn define_kernel(&mut self, id: SymbolId, code: Code, mut kernel: KernelDescription) -> &KernelMetadata {
        let target = &self.unit.target;
        let KernelDescription { registers, descriptor, metadata } = &mut kernel;
        descriptor.set_registers(target, registers);
        if target.generation() >= Generation::Gfx11 {
            let field = if target.generation() == Generation::Gfx11 {
                Field::INST_PREF_SIZE_GFX11
            } else {
                Field::INST_PREF_SIZE
            };
            descriptor.set(field, (code.bytes.len().div_ceil(128) as u32).min(field.max()));
        }
        metadata.name.clone_from(&self.unit.symbols[id.index()].name);
        metadata.sgpr_count = registers.total_sgprs(target);
        metadata.vgpr_count = registers.total_vgprs(target);
        metadata.agpr_count = target.has(Feature::Mfma).then_some(registers.agprs);
        match self.unit.container {
            Container::Hsa(_) => {
                self.define_code(id, code, KERNEL_ALIGN);
                let section = self.section(".rodata", SectionKind::ReadOnly, KernelDescriptor::SIZE as u64);
                let symbol = self.unit.add_descriptor(section, id, descriptor);
                self.unit.registers.push((symbol, *registers));
                metadata.symbol.clone_from(&self.unit.symbols[symbol.index()].name);
            }
            _ => self.define_graphics_driver_kernel(id, code, &kernel),
        }
        &self.kernels.push_mut(kernel).metadata
    }

    pub fn define_variable(&mut self, id: SymbolId, variable: Variable) {
        let (name, kind) = match variable.is_constant {
            _ if variable.is_zero_filled() => (".bss", SectionKind::Zeroed),
            true if variable.relocations.is_empty() => (".rodata", SectionKind::ReadOnly),
            true => (".data.rel.ro", SectionKind::Data),
            false => (".data", SectionKind::Data),
        };
        let section = self.section(name, kind, variable.align.max(1));
        let offset = self.unit.sections[section.index()].size();
        self.define(id, SymbolKind::Object, section, variable.size, variable.relocations);
        let contents = &mut self.unit.sections[section.index()];
        if kind == SectionKind::Zeroed {
            contents.zeros += variable.size;
        } else {
            contents.bytes.extend(variable.bytes);
            contents.bytes.resize((offset + variable.size) as usize, 0);
        }
    }

    /// Adds a further name for a defined symbol, or for the rest of it from an offset on.
    pub fn define_alias(&mut self, name: String, binding: Binding, of: SymbolId, distance: u64) {
        let original = &self.unit.symbols[of.index()];
        let Definition::At { section, offset } = original.definition else { return };
        let (definition, size) = (Definition::At { section, offset: offset + distance }, original.size - distance);
        let visibility =
            if original.visibility == Visibility::Hidden { Visibility::Hidden } else { Visibility::Protected };
        self.unit.symbols.push(Symbol { name, definition, size, kind: original.kind, binding, visibility });
    }

    /// Only HSA's metadata has a place for the formats of `printf`.
    pub fn finish(mut self, printf_formats: &[String]) -> Unit {
        match self.unit.container {
            Container::Hsa(version) => self.add_hsa_metadata(version, printf_formats),
            _ => self.add_graphics_driver_notes(),
        }
        if matches!(self.unit.container, Container::Hsa(_) | Container::Pal) {
            self.pad_end_of_text();
        }
        self.unit
    }

    pub(crate) fn define_code(&mut self, id: SymbolId, code: Code, align: u64) {
        let text = self.section(".text", SectionKind::Code, align);
        self.define(id, SymbolKind::Function, text, code.bytes.len() as u64, code.relocations);
        self.unit.sections[text.index()].bytes.extend(code.bytes);
    }

    /// Puts a symbol at the end of a section.
    fn define(&mut self, id: SymbolId, kind: SymbolKind, section: SectionId, size: u64, relocations: &[Relocation]) {
        let contents = &mut self.unit.sections[section.index()];
        let offset = contents.size();
        contents.relocations.extend(
            relocations.iter().map(|relocation| Relocation { offset: offset + relocation.offset, ..*relocation }),
        );
        let symbol = &mut self.unit.symbols[id.index()];
        (symbol.kind, symbol.size, symbol.definition) = (kind, size, Definition::At { section, offset });
    }

    /// Finds or makes a section, and aligns its end.
    pub(crate) fn section(&mut self, name: &'static str, kind: SectionKind, align: u64) -> SectionId {
        let id = self.unit.section_named(name.into(), kind);
        self.unit.align(id, align);
        id
    }

    /// The instruction prefetcher reads past the last instruction, and must find harmless ones there.
    fn pad_end_of_text(&mut self) {
        let target = &self.unit.target;
        let (word, line, lines) = match target.generation() {
            _ if target.has(Feature::UnifiedVgprFile) => (nop_word(target), 64, 16),
            Generation::Gfx10 => (code_end_word(target), 64, 3),
            generation if generation > Generation::Gfx10 => (code_end_word(target), 128, 3),
            _ => return,
        };
        if let Some(text) = self.unit.sections.iter_mut().find(|section| section.kind == SectionKind::Code) {
            text.align = text.align.max(line);
            text.fill_to(text.size().next_multiple_of(line) + line * lines, &word);
        }
    }

    fn add_hsa_metadata(&mut self, version: u8, printf_formats: &[String]) {
        let mut out = Encoder::with_capacity(2048);
        out.map(3 + usize::from(!printf_formats.is_empty()));
        out.string("amdhsa.kernels");
        out.array(self.kernels.len());
        self.kernels.iter().for_each(|kernel| kernel.metadata.encode(&mut out));
        if !printf_formats.is_empty() {
            out.string("amdhsa.printf");
            out.array(printf_formats.len());
            printf_formats.iter().for_each(|format| out.string(format));
        }
        out.string("amdhsa.target");
        out.string(&isa_name(&self.unit.target));
        out.string("amdhsa.version");
        out.array(2);
        out.unsigned(1);
        out.unsigned(if version < 5 { 1 } else { 2 });
        self.unit.notes.push(Note { kind: NoteKind::Metadata, contents: out.finish() });
    }
}

impl Section {
    /// Repeats a pattern up to a size, after zeros for any odd bytes.
    pub(crate) fn fill_to(&mut self, size: u64, pattern: &[u8]) {
        if self.kind == SectionKind::Zeroed {
            self.zeros = size;
            return;
        }
        let missing = size as usize - self.bytes.len();
        self.bytes.resize(self.bytes.len() + missing % pattern.len(), 0);
        match missing / pattern.len() {
            1 => self.bytes.extend_from_slice(pattern),
            count => self.bytes.append(&mut pattern.repeat(count)),
        }
    }
}

/// What the builder and the assembler both do.
impl Unit {
    pub(crate) fn section_named(&mut self, name: std::borrow::Cow<'static, str>, kind: SectionKind) -> SectionId {
        let index = self.sections.iter().position(|section| section.name == name).unwrap_or_else(|| {
            self.sections.push(Section::new(name, kind));
            self.sections.len() - 1
        });
        SectionId(index as u32)
    }

    pub(crate) fn align(&mut self, section: SectionId, align: u64) {
        let section = &mut self.sections[section.index()];
        section.align = section.align.max(align);
        let size = section.size().next_multiple_of(align);
        if size > section.size() {
            section.fill_to(size, &if section.kind == SectionKind::Code { nop_word(&self.target) } else { [0; 4] });
        }
    }

    /// Appends a kernel's descriptor to a section, under the symbol `<kernel>.kd`.
    pub(crate) fn add_descriptor(
        &mut self,
        section: SectionId,
        kernel: SymbolId,
        descriptor: &KernelDescriptor,
    ) -> SymbolId {
        let contents = &mut self.sections[section.index()];
        let (offset, field) = (contents.size(), KernelDescriptor::ENTRY_FIELD);
        contents.bytes.extend(descriptor.to_bytes());
        contents.relocations.push(Relocation {
            offset: offset + field,
            kind: RelocationKind::Rel64,
            symbol: Some(kernel),
            addend: field as i64,
        });
        let code = &mut self.symbols[kernel.index()];
        let symbol = Symbol {
            name: format!("{}.kd", code.name),
            definition: Definition::At { section, offset },
            size: KernelDescriptor::SIZE as u64,
            kind: SymbolKind::Object,
            ..*code
        };
        // A linker fills in the entry offset only if no other object can replace the code.
        if code.visibility == Visibility::Default {
            code.visibility = Visibility::Protected;
        }
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }
}
