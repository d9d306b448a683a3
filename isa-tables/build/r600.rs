//! Reads the tables of the R600 family, under `r600/`.

use std::fmt::Write;

use crate::text::{Result, camel_case, columns, each_row, list, number, optional};

const FAMILIES: usize = 4;

struct Field {
    name: String,
    /// The lowest bit and the width, which is zero where the field is absent.
    places: [(u8, u8); FAMILIES],
}

impl Field {
    fn mask(&self, family: usize) -> u128 {
        let (low, width) = self.places[family];
        ((1 << width) - 1) << low
    }
}

struct Format {
    name: String,
    stream: String,
    opcode: usize,
    fixed: Vec<(usize, u32)>,
    fields: Vec<usize>,
}

struct Op {
    name: String,
    format: usize,
    /// The bits that identify it, as a mask and a value.
    patterns: [Option<(u128, u128)>; FAMILIES],
    /// The source text of the other members.
    rest: String,
}

#[derive(Default)]
struct Tables {
    fields: Vec<Field>,
    formats: Vec<Format>,
    ops: Vec<Op>,
}

/// One word per family, with `"` resolved and `-` as `None`.
fn per_family<'w>(words: &[&'w str]) -> Result<[Option<&'w str>; FAMILIES]> {
    let (mut words, _) = columns::<FAMILIES>(words)?;
    for family in 1..FAMILIES {
        if words[family] == "\"" {
            words[family] = words[family - 1];
        }
    }
    Ok(words.map(|word| (word != "-").then_some(word)))
}

impl Tables {
    fn field(&self, name: &str) -> Result<usize> {
        self.fields.iter().position(|field| field.name == name).ok_or_else(|| format!("unknown field `{name}`").into())
    }

    fn read_field(&mut self, row: &[Vec<&str>]) -> Result<()> {
        let ([name], words) = columns(&row[0])?;
        let mut places = [(0, 0); FAMILIES];
        for (place, word) in places.iter_mut().zip(per_family(words)?) {
            let (low, width) = word.unwrap_or("0+0").split_once('+').ok_or("expected `bit+width`")?;
            *place = (number(low)?, number(width)?);
        }
        self.fields.push(Field { name: name.to_owned(), places });
        Ok(())
    }

    fn read_format(&mut self, row: &[Vec<&str>]) -> Result<()> {
        let ([name, stream, opcode], settings) = columns(&row[0])?;
        let opcode = self.field(opcode)?;
        let mut fixed = Vec::new();
        for setting in settings {
            let (field, value) = setting.split_once('=').ok_or("expected `field=value`")?;
            fixed.push((self.field(field)?, number(value)?));
        }
        let names = row.get(1).ok_or("expected fields")?;
        let fields = names.iter().map(|name| self.field(name)).collect::<Result<Vec<_>>>()?;
        for family in 0..FAMILIES {
            let mut taken = 0;
            for &field in fields.iter().chain(fixed.iter().map(|(field, _)| field)).chain([&opcode]) {
                let field = &self.fields[field];
                if taken & field.mask(family) != 0 {
                    return Err(format!("`{}` overlaps another field", field.name).into());
                }
                taken |= field.mask(family);
            }
        }
        self.formats.push(Format { name: name.to_owned(), stream: stream.to_owned(), opcode, fixed, fields });
        Ok(())
    }

    fn pattern(&self, format: &Format, family: usize, opcode: u32) -> Result<(u128, u128)> {
        let (mut mask, mut bits) = (0, 0);
        for &(field, value) in format.fixed.iter().chain([&(format.opcode, opcode)]) {
            let (low, width) = self.fields[field].places[family];
            if u64::from(value) >> width != 0 {
                return Err(format!("{value:#x} does not fit in `{}`", self.fields[field].name).into());
            }
            mask |= self.fields[field].mask(family);
            bits |= u128::from(value) << low;
        }
        let clashes = |other: &&Op| {
            self.formats[other.format].stream == format.stream
                && other.patterns[family].is_some_and(|(known, value)| (value ^ bits) & known & mask == 0)
        };
        match self.ops.iter().find(clashes) {
            Some(other) => Err(format!("the opcode clashes with that of `{}`", other.name).into()),
            None => Ok((mask, bits)),
        }
    }

    fn read_op(&mut self, row: &[Vec<&str>]) -> Result<()> {
        let ([name, format, sources], opcodes) = columns(&row[0])?;
        let format = self.formats.iter().position(|known| known.name == format).ok_or("unknown format")?;
        let mut patterns = [None; FAMILIES];
        for (family, opcode) in per_family(opcodes)?.into_iter().enumerate() {
            patterns[family] =
                opcode.map(|text| self.pattern(&self.formats[format], family, number(text)?)).transpose()?;
        }
        let slots = row.get(1).filter(|words| !words.is_empty()).map(|words| per_family(words)).transpose()?;
        let slots = list(slots.unwrap_or_default(), |word| format!("Slots::{}", camel_case(word.unwrap_or("any"))));
        let note = |key| row.get(2).and_then(|words| words.iter().find_map(|word| word.strip_prefix(key)));
        let spelling = note("as=").map_or_else(|| name.to_uppercase(), str::to_owned);
        let needs = optional(note("needs="), |feature| format!("Feature::{}", camel_case(feature)));
        let sources: u8 = number(sources)?;
        let rest = format!("spelling: {spelling:?}, sources: {sources}, slots: [{slots}], needs: {needs}");
        self.ops.push(Op { name: name.to_owned(), format, patterns, rest });
        Ok(())
    }

    fn emit(&self, out: &mut String) -> Result<()> {
        emit_enum(out, "Field", self.fields.iter().map(|field| &field.name))?;
        emit_enum(out, "Format", self.formats.iter().map(|format| &format.name))?;
        emit_enum(out, "Op", self.ops.iter().map(|op| &op.name))?;
        let places = list(&self.fields, |field| format!("{:?}", field.places));
        writeln!(out, "pub(super) static PLACES: [[(u8, u8); {FAMILIES}]; {}] = [{places}];", self.fields.len())?;
        let formats = list(&self.formats, |format| {
            let fields = list(&format.fields, |&field| format!("Field::{}", camel_case(&self.fields[field].name)));
            format!("(Stream::{}, &[{fields}])", camel_case(&format.stream))
        });
        writeln!(out, "pub(super) static FORMATS: [(Stream, &[Field]); {}] = [{formats}];", self.formats.len())?;
        writeln!(out, "pub(super) static OPS: [OpInfo; {}] = [", self.ops.len())?;
        for Op { format, patterns, rest, .. } in &self.ops {
            let format = camel_case(&self.formats[*format].name);
            writeln!(out, "OpInfo {{ format: Format::{format}, patterns: {patterns:?}, {rest} }},")?;
        }
        Ok(writeln!(out, "];")?)
    }
}

fn emit_enum<'a>(out: &mut String, name: &str, rows: impl Iterator<Item = &'a String>) -> Result<()> {
    let variants: Vec<String> = rows.map(|row| camel_case(row)).collect();
    writeln!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)] pub enum {name} {{ {} }}", variants.join(", "))?;
    let all = list(&variants, |variant| format!("{name}::{variant}"));
    Ok(writeln!(out, "impl {name} {{ pub const ALL: &[{name}] = &[{all}]; }}")?)
}

pub fn generate() -> Result<String> {
    let (mut tables, mut out) = (Tables::default(), String::new());
    each_row("r600/fields.txt", |row| tables.read_field(row))?;
    each_row("r600/formats.txt", |row| tables.read_format(row))?;
    for path in ["r600/control.txt", "r600/alu.txt", "r600/fetch.txt"] {
        each_row(path, |row| tables.read_op(row))?;
    }
    tables.emit(&mut out)?;
    Ok(out)
}
