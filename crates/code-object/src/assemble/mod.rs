//! The assembler for whole files in LLVM's syntax: labels, expressions, sections, data, macros, kernels and metadata.
//!
//! One pass lays everything out, since no instruction's size depends on a later line. What does depend on one is noted
//! as a [`Fixup`] and settled at the end, by a value or a relocation. `wavecc-isa` reads the instructions.

mod blocks;
mod cursor;
mod directives;
mod expression;
mod instruction;
mod macros;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fmt;

use wavecc_isa::Target;

use crate::kernel_directives;
use crate::read::MAX_IMAGE_SIZE;
use crate::write::MAX_STORED_BYTES;
use crate::*;
use cursor::{Cursor, Statement};
pub(crate) use cursor::{is_name_character, parse_integer};
use expression::{Expression, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssemblyError {
    /// In bytes from the start of the source.
    pub offset: usize,
    pub message: String,
}

impl fmt::Display for AssemblyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for AssemblyError {}

type Result<T> = std::result::Result<T, AssemblyError>;

impl Unit {
    /// Assembles a file. Its own `.amdhsa_code_object_version` overrides `version`.
    pub fn assemble(source: &str, target: &Target, version: u8) -> Result<Self> {
        let mut unit = Unit::new(target, version);
        let section = unit.section_named(".text".into(), SectionKind::Code);
        unit.align(section, 4);
        let mut assembler = Assembler {
            unit,
            input: cursor::statements(source).into_iter().rev().collect(),
            macros: macros::Macros::default(),
            section,
            section_stack: Vec::new(),
            names: HashMap::new(),
            bound: HashSet::new(),
            meanings: Vec::new(),
            label_counts: HashMap::new(),
            fixups: Vec::new(),
            stored_bytes: 0,
            fuel: Cell::new(expression::FUEL + 16 * source.len() as u64),
        };
        assembler.predefine();
        while let Some(statement) = assembler.input.pop() {
            assembler.macros.depth = statement.depth;
            assembler.statement(Cursor::new(&statement))?;
        }
        assembler.finish()
    }
}

/// What the assembler knows of a symbol beyond its entry in the unit.
enum Meaning {
    /// A label, or nothing yet.
    Address,
    Equals(Expression),
}

/// Something that needs a value from further on.
struct Fixup {
    source_offset: usize,
    expression: Expression,
    kind: FixupKind,
}

enum FixupKind {
    Data {
        place: Place,
        size: usize,
    },
    /// The dword after an instruction.
    Literal(Place),
    Branch(Place),
    Size(SymbolId),
    /// The value of a `.set` symbol.
    Definition(SymbolId),
    /// The expression is unused: each setting has its own, and its source offset.
    Descriptor(Place, Vec<(kernel_directives::Meaning, Expression, usize)>),
    HeaderField(Place, &'static str),
}

type Place = (SectionId, u64);

struct Assembler<'a> {
    unit: Unit,
    /// The statements still to be read, last first, so that a macro can push its own.
    input: Vec<Statement<'a>>,
    macros: macros::Macros<'a>,
    section: SectionId,
    section_stack: Vec<SectionId>,
    names: HashMap<String, SymbolId>,
    /// The symbols whose binding a directive has given.
    bound: HashSet<SymbolId>,
    /// By symbol.
    meanings: Vec<Meaning>,
    /// How often each numbered label, such as `1:`, has been defined.
    label_counts: HashMap<String, u32>,
    fixups: Vec<Fixup>,
    /// In all sections but those of zeros.
    stored_bytes: u64,
    /// The steps that evaluation has left, since definitions that each use the last one twice take exponential time.
    fuel: Cell<u64>,
}

impl Assembler<'_> {
    fn predefine(&mut self) {
        let [major, minor, stepping] = self.unit.target.isa_version();
        let names = [
            "gfx_generation_number",
            "gfx_generation_minor",
            "gfx_generation_stepping",
            "next_free_vgpr",
            "next_free_sgpr",
        ];
        for (name, value) in names.into_iter().zip([major, minor, stepping, 0, 0]) {
            let id = self.symbol(&format!(".amdgcn.{name}"));
            self.meanings[id.index()] = Meaning::Equals(Expression::Number(value.into()));
        }
    }

    fn statement(&mut self, mut cursor: Cursor) -> Result<()> {
        while !cursor.rest.is_empty() {
            let start = cursor;
            let name = cursor.name().or_else(|_| start.fail("expected a label, a directive or an instruction"))?;
            if cursor.eat(":") {
                self.define_label(&name, start)?;
                continue;
            }
            if cursor.eat("=") {
                self.assign(&name, start, &mut cursor)?;
            } else if self.macros.contains(&name) {
                return self.expand_macro(&name, start, cursor);
            } else if name.starts_with('.') {
                self.directive(&name, start, &mut cursor)?;
            } else {
                return self.instruction(start);
            }
            return cursor.expect_end();
        }
        Ok(())
    }

    fn new_symbol(&mut self, name: String) -> SymbolId {
        self.unit.symbols.push(Symbol { name, ..Symbol::default() });
        self.meanings.push(Meaning::Address);
        SymbolId(self.unit.symbols.len() as u32 - 1)
    }

    fn symbol(&mut self, name: &str) -> SymbolId {
        self.names.get(name).copied().unwrap_or_else(|| {
            let id = self.new_symbol(name.into());
            self.names.insert(name.into(), id);
            id
        })
    }

    fn place(&self) -> Place {
        (self.section, self.unit.sections[self.section.index()].size())
    }

    fn place_of(&self, id: SymbolId) -> Option<Place> {
        let Definition::At { section, offset } = self.unit.symbols[id.index()].definition else { return None };
        Some((section, offset))
    }

    /// A nameless label at the current place.
    fn here(&mut self) -> SymbolId {
        let (id, (section, offset)) = (self.new_symbol(String::new()), self.place());
        self.unit.symbols[id.index()].definition = Definition::At { section, offset };
        id
    }

    /// `1b` is the last `1:`, and `1f` the next.
    fn numbered_label(&mut self, reference: &str) -> Option<SymbolId> {
        let number =
            reference.strip_suffix(['b', 'f']).filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))?;
        let count = self.label_counts.get(number).copied().unwrap_or(0) + u32::from(reference.ends_with('f'));
        Some(self.symbol(&format!(".L{number}:{count}")))
    }

    fn is_defined(&self, id: SymbolId) -> bool {
        self.place_of(id).is_some() || matches!(self.meanings[id.index()], Meaning::Equals(_))
    }

    fn define_label(&mut self, name: &str, at: Cursor) -> Result<SymbolId> {
        let numbered = at
            .rest
            .starts_with(|c: char| c.is_ascii_digit())
            .then(|| self.numbered_label(&format!("{name}f")))
            .flatten();
        if numbered.is_some() {
            *self.label_counts.entry(name.into()).or_default() += 1;
        }
        let id = numbered.unwrap_or_else(|| self.symbol(name));
        if self.is_defined(id) {
            return at.fail(format!("`{name}` is already defined"));
        }
        let (section, offset) = self.place();
        self.unit.symbols[id.index()].definition = Definition::At { section, offset };
        Ok(id)
    }

    fn assign(&mut self, name: &str, at: Cursor, cursor: &mut Cursor) -> Result<()> {
        let (expression, id) = (self.expression(cursor)?, self.symbol(name));
        if self.place_of(id).is_some() {
            return at.fail(format!("`{name}` is already a label"));
        }
        if !self.is_defined(id) {
            self.defer(at, Expression::Symbol(id, None), FixupKind::Definition(id));
        }
        self.meanings[id.index()] =
            Meaning::Equals(self.evaluate_number(&expression).map_or(expression, Expression::Number));
        Ok(())
    }

    fn defer(&mut self, at: Cursor, expression: Expression, kind: FixupKind) {
        self.fixups.push(Fixup { source_offset: at.offset(), expression, kind });
    }

    /// Checks that the current section may grow by so much, and gives its new size.
    fn make_room(&mut self, at: Cursor, bytes: u64) -> Result<u64> {
        let section = &self.unit.sections[self.section.index()];
        let size = section.size().saturating_add(bytes);
        if section.kind != SectionKind::Zeroed {
            self.stored_bytes = self.stored_bytes.saturating_add(bytes);
        }
        match () {
            () if self.stored_bytes > MAX_STORED_BYTES => at.fail("this brings the code and data to more than 192 MiB"),
            () if size > MAX_IMAGE_SIZE => at.fail(format!("this makes `{}` larger than 1 TiB", section.name)),
            () => Ok(size),
        }
    }

    /// Appends `count` copies of a pattern to the current section.
    fn emit(&mut self, at: Cursor, pattern: &[u8], count: u64) -> Result<()> {
        let size = self.make_room(at, count.saturating_mul(pattern.len() as u64))?;
        let section = &mut self.unit.sections[self.section.index()];
        if section.kind == SectionKind::Zeroed && pattern.iter().any(|&byte| byte != 0) {
            return at.fail(format!("`{}` can hold only zeros", section.name));
        }
        if size > section.size() {
            section.fill_to(size, pattern);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Unit> {
        for fixup in std::mem::take(&mut self.fixups) {
            let at = |message| AssemblyError { offset: fixup.source_offset, message };
            match &fixup.kind {
                FixupKind::Descriptor(place, settings) => {
                    self.settle_descriptor(*place, settings, fixup.source_offset)?
                }
                _ => self.settle(&fixup).map_err(at)?,
            }
        }
        let mut unit = self.unit;
        for symbol in &mut unit.symbols {
            let is_private = symbol.name.starts_with(".L") || symbol.name.starts_with(".amdgcn.");
            if symbol.binding == Binding::Local && is_private {
                symbol.name.clear();
            }
        }
        // A name that was only mentioned, in an `.ifdef` or an unused `.set`, is no import.
        unit.drop_symbols(|symbol| {
            symbol.name.is_empty() || symbol.definition == Definition::Undefined && symbol.binding == Binding::Local
        });
        Ok(unit)
    }

    fn settle(&mut self, fixup: &Fixup) -> std::result::Result<(), String> {
        match fixup.kind {
            FixupKind::Size(id) => self.unit.symbols[id.index()].size = self.evaluate_number(&fixup.expression)? as u64,
            FixupKind::Definition(id) => match self.evaluate(&fixup.expression) {
                Ok(value) => self.settle_definition(id, value),
                Err(why) if self.fuel.get() == 0 => return Err(why),
                // One that has no value is an error only where it is used.
                Err(_) => {}
            },
            FixupKind::HeaderField(place, name) => {
                self.settle_header_field(place, name, self.evaluate_number(&fixup.expression)?)
            }
            FixupKind::Data { place, size } => {
                self.settle_field(place, size, self.evaluate(&fixup.expression)?, false)?
            }
            FixupKind::Literal(place) => self.settle_field(place, 4, self.evaluate(&fixup.expression)?, true)?,
            FixupKind::Branch(place) => self.settle_branch(place, self.evaluate(&fixup.expression)?)?,
            FixupKind::Descriptor(..) => {}
        }
        Ok(())
    }

    fn settle_definition(&mut self, id: SymbolId, value: Value) {
        let base = value.plus.filter(|_| value.minus.is_none()).and_then(|base| self.place_of(base));
        self.unit.symbols[id.index()].definition = match (value.as_number(), base) {
            (Some(number), _) => Definition::Absolute(number as u64),
            (None, Some((section, offset))) => {
                Definition::At { section, offset: offset.wrapping_add_signed(value.number) }
            }
            (None, None) => Definition::Undefined,
        };
    }

    fn patch(&mut self, (section, offset): Place, bytes: &[u8]) -> std::result::Result<(), String> {
        let section = &mut self.unit.sections[section.index()];
        let field = section.bytes.get_mut(offset as usize..offset as usize + bytes.len());
        field.map(|field| field.copy_from_slice(bytes)).ok_or_else(|| format!("`{}` can hold only zeros", section.name))
    }

    fn settle_field(
        &mut self,
        place: Place,
        size: usize,
        value: Value,
        is_literal: bool,
    ) -> std::result::Result<(), String> {
        if let Some(number) = value.as_number() {
            let bits = 8 * size as u32;
            if !(-1i128 << (bits - 1)..1 << bits).contains(&number.into()) {
                return Err(format!("{number} does not fit {bits} bits"));
            }
            return self.patch(place, &number.to_le_bytes()[..size]);
        }
        // llvm-mc makes a relocation of any stray word, which hides a misspelt register.
        let stray = value.plus.filter(|&id| is_literal && value.kind.is_none() && !self.is_defined(id));
        if let Some(symbol) =
            stray.map(|id| &self.unit.symbols[id.index()]).filter(|symbol| symbol.binding == Binding::Local)
        {
            return Err(format!("unknown operand `{}`", symbol.name));
        }
        let mut addend = value.number;
        if let Some(minus) = value.minus {
            let start =
                self.place_of(minus).filter(|start| start.0 == place.0 && value.kind.is_none() && value.plus.is_some());
            let (_, start) = start.ok_or("only a label of this section can be subtracted here")?;
            addend = addend.wrapping_add(place.1.wrapping_sub(start) as i64);
        }
        let kind = match (value.kind, size, value.minus.is_some() || is_literal) {
            (Some(kind), _, _) if kind.size() == size => kind,
            (None, 4, true) => RelocationKind::Rel32,
            (None, 8, true) => RelocationKind::Rel64,
            (None, 4, false) => RelocationKind::Abs32,
            (None, 8, false) => RelocationKind::Abs64,
            _ => return Err(format!("this address does not go in a field of {size} bytes")),
        };
        self.relocate(place, kind, value.plus, addend)
    }

    fn settle_branch(&mut self, place: Place, value: Value) -> std::result::Result<(), String> {
        let (Some(label), None, None) = (value.plus, value.minus, value.kind) else {
            return self.settle_field(place, 2, value, false);
        };
        match self.place_of(label) {
            Some((section, offset)) if section == place.0 => {
                let relocation =
                    Relocation { offset: place.1, kind: RelocationKind::Rel16, symbol: None, addend: value.number };
                let applied = relocation.apply(&mut self.unit.sections[section.index()].bytes, 0, offset);
                applied.map_err(|_| "this branch cannot reach its target, which must be within 128 KiB".into())
            }
            None if self.unit.symbols[label.index()].binding == Binding::Local => {
                Err(format!("there is no label `{}`", self.unit.symbols[label.index()].name))
            }
            _ => self.relocate(place, RelocationKind::Rel16, value.plus, value.number),
        }
    }

    fn relocate(
        &mut self,
        place: Place,
        kind: RelocationKind,
        symbol: Option<SymbolId>,
        addend: i64,
    ) -> std::result::Result<(), String> {
        if let Some(id) = symbol.filter(|&id| !self.is_defined(id)) {
            let symbol = &mut self.unit.symbols[id.index()];
            if symbol.name.starts_with(".L") {
                return Err(format!("there is no label `{}`", symbol.name));
            }
            if symbol.binding == Binding::Local {
                symbol.binding = Binding::Global;
            }
        }
        self.patch(place, &[0; 8][..kind.size()])?;
        self.unit.sections[place.0.index()].relocations.push(Relocation { offset: place.1, kind, symbol, addend });
        Ok(())
    }
}
