//! The directives that take one line: sections, symbols, data and alignment.

use super::cursor::Cursor;
use super::expression::Expression;
use super::{Assembler, FixupKind, Result};
use crate::instructions::nop_word;
use crate::unit::isa_name;
use crate::write::MAX_SECTIONS;
use crate::*;

/// They describe the source or the tool that wrote it, and change nothing that is loaded.
const IGNORED: [&str; 7] = [".ident", ".file", ".loc", ".addrsig", ".addrsig_sym", ".cg_profile", ".warning"];

impl Assembler<'_> {
    pub(super) fn directive(&mut self, name: &str, at: Cursor, cursor: &mut Cursor) -> Result<()> {
        match name {
            ".text" | ".data" | ".rodata" | ".bss" => {
                self.section = self.unit.section_named(name.to_owned().into(), usual_kind(name))
            }
            ".section" => self.switch_section(cursor)?,
            ".pushsection" => {
                self.section_stack.push(self.section);
                self.switch_section(cursor)?;
            }
            ".popsection" => {
                self.section = self.section_stack.pop().map_or_else(|| at.fail("no section was pushed"), Ok)?
            }

            ".globl" | ".global" | ".extern" => self.bind(cursor, Binding::Global)?,
            ".weak" => self.bind(cursor, Binding::Weak)?,
            ".local" => self.bind(cursor, Binding::Local)?,
            ".hidden" | ".internal" => self.mark(cursor, |symbol| symbol.visibility = Visibility::Hidden)?,
            ".protected" => self.mark(cursor, |symbol| symbol.visibility = Visibility::Protected)?,
            ".amdgpu_hsa_kernel" => self.mark(cursor, |symbol| symbol.kind = SymbolKind::LegacyKernel)?,
            ".type" => self.symbol_type(cursor)?,
            ".size" => {
                let id = self.symbol_and_comma(cursor)?;
                let (start, size) = (*cursor, self.expression(cursor)?);
                self.defer(start, size, FixupKind::Size(id));
            }
            ".set" | ".equ" | ".equiv" => {
                let (start, name) = (*cursor, cursor.name()?);
                cursor.expect(",")?;
                self.assign(&name, start, cursor)?;
            }
            ".comm" | ".lcomm" => self.common(cursor, name == ".lcomm")?,

            ".byte" => self.integers(cursor, 1)?,
            ".short" | ".2byte" | ".hword" | ".value" => self.integers(cursor, 2)?,
            ".long" | ".int" | ".4byte" => self.integers(cursor, 4)?,
            ".quad" | ".8byte" => self.integers(cursor, 8)?,
            ".uleb128" | ".sleb128" => self.list(cursor, |this, cursor| {
                // The size depends on the value, so that must be known here.
                let number = this.number(cursor)?;
                this.emit(at, &leb128(number, name == ".sleb128"), 1)
            })?,
            ".float" | ".single" => self.floats(cursor, |text| Some(text.parse::<f32>().ok()?.to_le_bytes()))?,
            ".double" => self.floats(cursor, |text| Some(text.parse::<f64>().ok()?.to_le_bytes()))?,
            ".ascii" | ".asciz" | ".string" => self.list(cursor, |this, cursor| {
                let mut bytes = cursor.string()?;
                bytes.extend((name != ".ascii").then_some(0));
                this.emit(at, &bytes, 1)
            })?,
            ".zero" | ".space" | ".skip" => {
                let (count, byte) = (self.count(cursor)?, self.optional_number(cursor)?);
                self.emit(at, &[byte.unwrap_or(0) as u8], count)?;
            }
            ".fill" => {
                let (count, size, value) =
                    (self.count(cursor)?, self.optional_number(cursor)?, self.optional_number(cursor)?);
                let pattern = u64::from(value.unwrap_or(0) as u32).to_le_bytes();
                self.emit(at, &pattern[..size.unwrap_or(1).clamp(0, 8) as usize], count)?;
            }
            ".p2align" | ".p2alignw" | ".p2alignl" | ".balign" | ".balignw" | ".balignl" | ".align" => {
                self.align(name, cursor)?
            }

            ".amdgcn_target" | ".amd_amdgpu_isa" => self.isa_name(cursor, name == ".amd_amdgpu_isa")?,
            ".amdhsa_code_object_version" => match self.number(cursor)? {
                version @ 4..=6 if matches!(self.unit.container, Container::Hsa(_)) => {
                    self.unit.container = Container::Hsa(version as u8)
                }
                4..=6 => {}
                version => return at.fail(format!("code object version {version} is not supported: use 4, 5 or 6")),
            },
            ".amdhsa_kernel" => self.kernel_block(at, cursor)?,
            ".amd_kernel_code_t" => self.kernel_header_block(at)?,
            ".amdgpu_metadata" | ".amdgpu_pal_metadata" => self.metadata_block(name, at)?,
            ".error" => return at.fail(String::from_utf8_lossy(&cursor.string()?)),
            ".end" => self.input.clear(),
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => cursor.rest = "",
            _ => self.macro_directive(name, at, cursor)?,
        }
        Ok(())
    }

    fn list(&mut self, cursor: &mut Cursor, mut item: impl FnMut(&mut Self, &mut Cursor) -> Result<()>) -> Result<()> {
        item(self, cursor)?;
        while cursor.eat(",") {
            item(self, cursor)?;
        }
        Ok(())
    }

    pub(super) fn count(&mut self, cursor: &mut Cursor) -> Result<u64> {
        let start = *cursor;
        u64::try_from(self.number(cursor)?).or_else(|_| start.fail("this cannot be negative"))
    }

    /// A further argument, which may be left empty.
    fn optional_number(&mut self, cursor: &mut Cursor) -> Result<Option<i64>> {
        if cursor.eat(",") && !cursor.rest.starts_with(',') { self.number(cursor).map(Some) } else { Ok(None) }
    }

    fn symbol_and_comma(&mut self, cursor: &mut Cursor) -> Result<SymbolId> {
        let id = self.symbol(&cursor.name()?);
        cursor.expect(",").map(|()| id)
    }

    fn mark(&mut self, cursor: &mut Cursor, change: fn(&mut Symbol)) -> Result<()> {
        self.list(cursor, |this, cursor| {
            let id = this.symbol(&cursor.name()?);
            change(&mut this.unit.symbols[id.index()]);
            Ok(())
        })
    }

    fn bind(&mut self, cursor: &mut Cursor, binding: Binding) -> Result<()> {
        self.list(cursor, |this, cursor| {
            let id = this.symbol(&cursor.name()?);
            this.unit.symbols[id.index()].binding = binding;
            this.bound.insert(id);
            Ok(())
        })
    }

    fn symbol_type(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (id, start) = (self.symbol_and_comma(cursor)?, *cursor);
        _ = cursor.eat("@") || cursor.eat("%");
        self.unit.symbols[id.index()].kind = match &*cursor.name()? {
            "function" | "STT_FUNC" => SymbolKind::Function,
            "object" | "STT_OBJECT" => SymbolKind::Object,
            "notype" | "STT_NOTYPE" => SymbolKind::Label,
            _ => return start.fail("expected `@function` or `@object`"),
        };
        Ok(())
    }

    fn switch_section(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = *cursor;
        let name = match cursor.rest.find([',', ' ', '\t']).unwrap_or(cursor.rest.len()) {
            length @ 1.. if !cursor.rest.starts_with('"') => cursor.take(length).into(),
            _ => cursor.name()?.into_owned(),
        };
        let flags = if cursor.eat(",") && cursor.rest.starts_with('"') { cursor.string()? } else { Vec::new() };
        let kind = match usual_kind(&name) {
            _ if cursor.rest.contains("nobits") => SectionKind::Zeroed,
            _ if flags.contains(&b'x') => SectionKind::Code,
            SectionKind::ReadOnly | SectionKind::Unloaded if flags.contains(&b'w') => SectionKind::Data,
            SectionKind::Unloaded if flags.contains(&b'a') => SectionKind::ReadOnly,
            kind => kind,
        };
        // The entry size and the group matter only to a linker that joins several objects.
        cursor.rest = "";
        self.section = self.unit.section_named(name.into(), kind);
        if self.section.index() < MAX_SECTIONS {
            Ok(())
        } else {
            start.fail(format!("a code object can have at most {MAX_SECTIONS} sections"))
        }
    }

    /// `.comm name, size, align`. A code object is the whole program, so the variable goes straight into `.bss`.
    fn common(&mut self, cursor: &mut Cursor, is_local: bool) -> Result<()> {
        let (start, name) = (*cursor, cursor.name()?);
        cursor.expect(",")?;
        let (size, align) = (self.count(cursor)?, self.optional_number(cursor)?.unwrap_or(1));
        let outer = std::mem::replace(&mut self.section, self.unit.section_named(".bss".into(), SectionKind::Zeroed));
        let align = checked_alignment(align as u64, start)?;
        self.make_room(start, align)?;
        self.unit.align(self.section, align);
        let id = self.define_label(&name, start)?;
        let symbol = &mut self.unit.symbols[id.index()];
        (symbol.kind, symbol.size) = (SymbolKind::Object, size);
        // llc writes `.local` first if it means that.
        if !is_local && !self.bound.contains(&id) {
            symbol.binding = Binding::Global;
        }
        self.emit(start, &[0], size)?;
        self.section = outer;
        Ok(())
    }

    fn integers(&mut self, cursor: &mut Cursor, size: usize) -> Result<()> {
        self.list(cursor, |this, cursor| {
            let (start, expression, place) = (*cursor, this.expression(cursor)?, this.place());
            if !matches!(expression, Expression::Number(0)) {
                this.defer(start, expression, FixupKind::Data { place, size });
            }
            this.emit(start, &[0], size as u64)
        })
    }

    fn floats<const N: usize>(&mut self, cursor: &mut Cursor, parse: fn(&str) -> Option<[u8; N]>) -> Result<()> {
        self.list(cursor, |this, cursor| {
            let start = *cursor;
            let text = cursor.take(cursor.rest.find(',').unwrap_or(cursor.rest.len()));
            parse(text.trim())
                .map_or_else(|| start.fail("expected a decimal number"), |bytes| this.emit(start, &bytes, 1))
        })
    }

    fn align(&mut self, directive: &str, cursor: &mut Cursor) -> Result<()> {
        let start = *cursor;
        let (amount, fill, most) = (self.count(cursor)?, self.optional_number(cursor)?, self.optional_number(cursor)?);
        let align =
            checked_alignment(if directive.starts_with(".p2") { 1 << amount.min(63) } else { amount.max(1) }, start)?;
        let section = &mut self.unit.sections[self.section.index()];
        section.align = section.align.max(align);
        let padding = section.size().next_multiple_of(align) - section.size();
        if most.is_some_and(|most| padding > most as u64) {
            return Ok(());
        }
        let size = self.make_room(start, padding)?;
        let section = &mut self.unit.sections[self.section.index()];
        let width = [("l", 4), ("w", 2)]
            .into_iter()
            .find(|(suffix, _)| directive.ends_with(suffix))
            .map_or(1, |(_, width)| width);
        match fill {
            None if section.kind == SectionKind::Code => section.fill_to(size, &nop_word(&self.unit.target)),
            _ => section.fill_to(size, &fill.unwrap_or(0).to_le_bytes()[..width]),
        }
        Ok(())
    }

    fn isa_name(&mut self, cursor: &mut Cursor, adds_note: bool) -> Result<()> {
        let (start, contents) = (*cursor, cursor.string()?);
        let (found, expected) = (String::from_utf8_lossy(&contents), isa_name(&self.unit.target));
        if found != expected {
            return start.fail(format!("this file is for `{found}`, but the target is `{expected}`"));
        }
        self.unit.notes.extend(adds_note.then_some(Note { kind: NoteKind::IsaName, contents }));
        Ok(())
    }
}

fn leb128(number: i64, is_signed: bool) -> Vec<u8> {
    let mut rest = if is_signed { i128::from(number) } else { (number as u64).into() };
    let last = if is_signed { -64..64 } else { 0..128 };
    let mut bytes = Vec::new();
    while !last.contains(&rest) {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8 & 0x7f);
    bytes
}

fn checked_alignment(align: u64, at: Cursor) -> Result<u64> {
    if align.is_power_of_two() && align <= 1 << 24 {
        Ok(align)
    } else {
        at.fail("an alignment must be a power of two, up to 16 MiB")
    }
}

/// The kind that a section's name implies.
fn usual_kind(name: &str) -> SectionKind {
    match name.split('.').nth(1) {
        Some("text") => SectionKind::Code,
        Some("rodata") => SectionKind::ReadOnly,
        Some("data") => SectionKind::Data,
        Some("bss") => SectionKind::Zeroed,
        _ => SectionKind::Unloaded,
    }
}
