//! Turns a file that was read back into a [`Unit`], so that it can be printed, changed or written again.
//!
//! A linker leaves plain numbers where relocations were. They are recovered from the two places where compilers put
//! them: a descriptor's entry offset, and the two additions that follow `s_getpc_b64`.

use std::collections::BTreeMap;

use wavecc_isa::Target;

use crate::instructions::{decode_all, pc_relative_address};
use crate::unit::isa_name;
use crate::*;

impl CodeObject {
    /// `target` says how to decode. It is usually [`CodeObject::target`].
    pub fn to_unit(&self, target: &Target) -> Unit {
        let mut unit = Unit::new(target, self.version().unwrap_or_default());
        unit.is_from_file = true;
        unit.sections.clone_from(&self.sections);
        unit.symbols.clone_from(&self.symbols);
        if !self.is_relocatable {
            self.recover_relocations(&mut unit);
        }
        name_section_relative_references(&mut unit);
        drop_linker_sections(&mut unit);
        if !matches!(self.container, Container::Hsa(_)) {
            unit.notes.push(Note { kind: NoteKind::IsaName, contents: isa_name(target).into_bytes() });
        }
        unit.notes.extend(
            self.metadata.iter().map(|document| Note { kind: NoteKind::Metadata, contents: document.to_msgpack() }),
        );
        unit
    }

    fn recover_relocations(&self, unit: &mut Unit) {
        // The symbol of section `i`, against which a reference to an address is first expressed.
        let section_symbols = unit.symbols.len() as u32;
        let start = |section| Symbol {
            definition: Definition::At { section, offset: 0 },
            kind: SymbolKind::Section,
            ..Symbol::default()
        };
        unit.symbols.extend((0..self.sections.len() as u32).map(SectionId).map(start));
        let refer = |address| {
            self.locate(address).map(|(section, offset)| (Some(SymbolId(section_symbols + section.0)), offset as i64))
        };

        for relocation in unit.sections.iter_mut().flat_map(|section| &mut section.relocations) {
            if let (RelocationKind::Relative64, Some((symbol, addend))) =
                (relocation.kind, refer(relocation.addend as u64))
            {
                *relocation = Relocation { kind: RelocationKind::Abs64, symbol, addend, ..*relocation };
            }
        }
        let mut found = Vec::new();
        for kernel in &self.kernels {
            let field = KernelDescriptor::ENTRY_FIELD;
            if let (Some((section, offset)), Some((symbol, addend))) =
                (self.locate(kernel.descriptor_address + field), refer(kernel.entry))
            {
                found.push((
                    section.index(),
                    Relocation { offset, kind: RelocationKind::Rel64, symbol, addend: addend + field as i64 },
                ));
            }
        }
        for (index, text) in self.sections.iter().enumerate().filter(|(_, section)| section.kind == SectionKind::Code) {
            let instructions = decode_all(&unit.target, &text.bytes, 0, text.size());
            for address in (0..instructions.len()).filter_map(|first| pc_relative_address(&instructions[first..])) {
                let pointee = text.address.wrapping_add(address.pc).wrapping_add(address.distance);
                let slot = self.locate(pointee).filter(|(section, _)| self.sections[section.index()].name == ".got");
                let slot = slot.and_then(|(got, offset)| {
                    unit.sections[got.index()].relocations.iter().find(|slot| slot.offset == offset)
                });
                let (kinds, referent) = match slot.copied() {
                    Some(slot) => (
                        [RelocationKind::GotPcRel32Lo, RelocationKind::GotPcRel32Hi],
                        Some((exact_symbol(unit, &slot), 0)),
                    ),
                    None => ([RelocationKind::Rel32Lo, RelocationKind::Rel32Hi], refer(pointee)),
                };
                let Some((symbol, addend)) = referent else { continue };
                for (kind, offset) in kinds.into_iter().zip(address.fields) {
                    found.push((
                        index,
                        Relocation { offset, kind, symbol, addend: addend + (offset - address.pc) as i64 },
                    ));
                }
            }
        }
        found.into_iter().for_each(|(section, relocation)| unit.sections[section].relocations.push(relocation));
    }
}

/// The named symbol of a section that most closely precedes an offset, and its own offset.
fn enclosing_symbol(symbols: &[Symbol], home: SectionId, wanted: i64) -> Option<(SymbolId, i64)> {
    let candidates = (0..).map(SymbolId).zip(symbols).filter(|(_, symbol)| !symbol.name.is_empty());
    let places = candidates.filter_map(|(id, symbol)| match symbol.definition {
        Definition::At { section, offset } if section == home && offset as i64 <= wanted => Some((id, offset as i64)),
        _ => None,
    });
    // Among aliases, a local name is the one that an assembler replaces. Tables differ in order, so names decide the rest.
    places.max_by_key(|&(id, offset)| {
        let symbol = &symbols[id.index()];
        (offset, symbol.binding == crate::Binding::Local, &symbol.name)
    })
}

/// A symbol for exactly the address that a table slot holds, since `@gotpcrel` takes no offset.
fn exact_symbol(unit: &mut Unit, slot: &Relocation) -> Option<SymbolId> {
    let Definition::At { section, offset } = unit.symbols[slot.symbol?.index()].definition else { return slot.symbol };
    let offset = offset.wrapping_add_signed(slot.addend);
    match enclosing_symbol(&unit.symbols, section, offset as i64) {
        Some((id, start)) if start as u64 == offset => Some(id),
        _ => {
            unit.symbols.push(Symbol { definition: Definition::At { section, offset }, ..Symbol::default() });
            Some(SymbolId(unit.symbols.len() as u32 - 1))
        }
    }
}

/// Replaces `.text+0x104` by `function+4`.
fn name_section_relative_references(unit: &mut Unit) {
    for section in unit.sections.iter_mut().filter(|section| !section.relocations.is_empty()) {
        let distances = distances_from_pc(&unit.target, section);
        for relocation in &mut section.relocations {
            let distance = distances.get(&relocation.offset).copied();
            let bias = match relocation.kind {
                RelocationKind::Rel32Lo => distance.unwrap_or(4),
                RelocationKind::Rel32Hi => distance.unwrap_or(12),
                RelocationKind::Rel64 => KernelDescriptor::ENTRY_FIELD as i64,
                _ => 0,
            };
            if let Some(Symbol { kind: SymbolKind::Section, definition: Definition::At { section, .. }, .. }) =
                relocation.symbol.map(|id| &unit.symbols[id.index()])
                && let Some((id, start)) =
                    enclosing_symbol(&unit.symbols, *section, relocation.addend.saturating_sub(bias))
            {
                (relocation.symbol, relocation.addend) = (Some(id), relocation.addend.wrapping_sub(start));
            }
        }
    }
}

/// By field, its distance from `s_getpc_b64`. Code adds that to the addend, but it is no part of the address.
fn distances_from_pc(target: &Target, section: &Section) -> BTreeMap<u64, i64> {
    let size = if section.kind == SectionKind::Code { section.size() } else { 0 };
    let instructions = decode_all(target, &section.bytes, 0, size);
    let addresses = (0..instructions.len()).filter_map(|first| pc_relative_address(&instructions[first..]));
    addresses.flat_map(|address| address.fields.map(|field| (field, (field - address.pc) as i64))).collect()
}

/// Drops what a linker or an assembler adds by itself, and the nameless symbols that nothing uses.
fn drop_linker_sections(unit: &mut Unit) {
    let is_kept = |section: &Section| match section.kind {
        SectionKind::Unloaded => section.name == ".AMDGPU.config",
        _ => section.name != ".got" && section.name != ".relro_padding",
    };
    let section_numbers = renumber(unit.sections.iter().map(is_kept));
    unit.sections.retain(is_kept);
    for symbol in &mut unit.symbols {
        if let Definition::At { section, offset } = symbol.definition {
            match section_numbers[section.index()] {
                Some(number) => symbol.definition = Definition::At { section: SectionId(number), offset },
                None => *symbol = Symbol { definition: Definition::Absolute(0), ..Symbol::default() },
            }
        }
    }
    unit.drop_symbols(|symbol| symbol.name.is_empty());
}

impl Unit {
    /// Drops the symbols that pass a test, unless a relocation uses them.
    pub(crate) fn drop_symbols(&mut self, is_needless: impl Fn(&Symbol) -> bool) {
        let mut is_kept: Vec<bool> = self.symbols.iter().map(|symbol| !is_needless(symbol)).collect();
        for id in
            self.sections.iter().flat_map(|section| &section.relocations).filter_map(|relocation| relocation.symbol)
        {
            is_kept[id.index()] = true;
        }
        let numbers = renumber(is_kept.iter().copied());
        let mut is_kept = is_kept.into_iter();
        self.symbols.retain(|_| is_kept.next() == Some(true));
        for relocation in self.sections.iter_mut().flat_map(|section| &mut section.relocations) {
            relocation.symbol = relocation.symbol.and_then(|id| numbers[id.index()]).map(SymbolId);
        }
    }
}

/// The index that each element has once the others are gone.
fn renumber(is_kept: impl Iterator<Item = bool>) -> Vec<Option<u32>> {
    let mut numbers = 0..;
    is_kept.map(|is_kept| if is_kept { numbers.next() } else { None }).collect()
}
