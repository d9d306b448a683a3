//! Reads `formats.txt` into one layout per family, format and extension.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::schema::{Bits, Extension, Family, Field, Files, Format, Modifier, Role};
use crate::text::{Families, Result, columns, each_row, list, named, number, optional, words_for};

/// Modifiers that reuse the bits of others, on operations that cannot take those.
const OVERLAYS: &[Modifier] = &[
    Modifier::Offset1,
    Modifier::Bitop3,
    Modifier::ByteSel,
    Modifier::DstByte,
    Modifier::MatrixNeg,
    Modifier::BoundCtrl,
    Modifier::Fi,
];

#[derive(Clone, Default)]
pub struct Layout {
    bytes: u8,
    mask: u128,
    pub pattern: u128,
    set: u128,
    pub opcode: Bits,
    pub promote: Option<u16>,
    offset: Field,
    modifiers: Vec<(Modifier, Bits)>,
    fields: [Field; Role::COUNT],
}

pub struct Layouts(BTreeMap<(Family, Format, Extension), Layout>);

/// Reads runs such as `59-60,14`, which count from bit `origin`.
fn bits(text: &str, origin: u8) -> Result<Bits> {
    let mut bits = Bits::default();
    for (index, run) in text.split(',').enumerate() {
        let (low, high) = run.split_once('-').unwrap_or((run, run));
        let (low, high) = (number::<u8>(low)?, number::<u8>(high)?);
        let length = high.checked_sub(low).ok_or("a run starts at its low bit")? + 1;
        *bits.0.get_mut(index).ok_or("a field has at most three runs")? = (origin + low, length);
    }
    Ok(bits)
}

/// Reads `runs:attribute:...`. Without runs it adds attributes to `old`.
fn field(text: &str, origin: u8, old: Field) -> Result<Field> {
    let mut parts = text.split(':');
    let runs = parts.next().unwrap_or_default();
    let mut field = if runs.is_empty() { old } else { Field { bits: bits(runs, origin)?, ..Field::default() } };
    for part in parts {
        let (word, digits) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap_or(part.len()));
        match word {
            "v" => field.vector = true,
            "agpr" => field.agpr = true,
            "signed" => field.signed = true,
            "by" => field.dropped = number::<u8>(digits)?.ilog2() as u8,
            "off" => field.off = Some(number(digits)?),
            "acc" => field.acc = Some(origin + number::<u8>(digits)?),
            "scalar" => field.scalar = Some(origin + number::<u8>(digits)?),
            "present" => field.present = Some(origin + number::<u8>(digits)?),
            _ => return Err(format!("unknown attribute `{part}`").into()),
        }
    }
    let is_simple = field
        == Field {
            bits: Bits([field.bits.0[0], (0, 0), (0, 0)]),
            vector: field.vector,
            simple: field.simple,
            off: field.off,
            ..Field::default()
        };
    field.simple = match field.bits.width() {
        _ if !is_simple => Files::default(),
        8 if field.vector => Files::VGPR,
        7 => Files::SGPR,
        8 => Files::SGPR | Files::INLINE,
        9 => Files::VGPR | Files::SGPR | Files::INLINE,
        _ => Files::default(),
    };
    Ok(field)
}

impl Layout {
    fn require(&mut self, bits: Bits, value: u32) {
        self.mask |= bits.scatter(u32::MAX);
        self.pattern |= bits.scatter(value);
    }

    fn add(&mut self, word: &str, origin: u8) -> Result<()> {
        let (name, value) = word.split_once('=').ok_or_else(|| format!("expected `name=bits`, found `{word}`"))?;
        let constant = || -> Result<(Bits, u32)> {
            let (runs, value) = value.split_once(':').ok_or("expected `bits:value`")?;
            Ok((bits(runs, origin)?, number(value)?))
        };
        match (name, Role::from_name(name)) {
            ("match", _) => constant().map(|(bits, value)| self.require(bits, value))?,
            ("set", _) => constant().map(|(bits, value)| self.set |= bits.scatter(value))?,
            ("selector", _) => self.require(self.fields[Role::Src0 as usize].bits, number(value)?),
            ("op", _) => self.opcode = bits(value, origin)?,
            ("promote", _) => self.promote = Some(number(value)?),
            ("offset", _) => {
                self.offset = field(value, origin, self.offset)?;
                self.modifiers.push((Modifier::Offset, self.offset.bits));
            }
            (_, Some(role)) => self.fields[role as usize] = field(value, origin, self.fields[role as usize])?,
            (_, None) => self.modifiers.push((named(Modifier::from_name, name)?, bits(value, origin)?)),
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let flags = |pick: fn(&Field) -> Option<u8>| {
            self.fields.iter().filter_map(pick).fold(0, |all, position| all | 1 << position)
        };
        let modifiers = self.modifiers.iter().filter(|entry| !OVERLAYS.contains(&entry.0)).map(|entry| entry.1);
        let fields = self.fields.iter().map(|field| field.bits).chain(modifiers).chain([self.opcode]);
        let rest = [self.mask, self.set, flags(|it| it.acc), flags(|it| it.scalar), flags(|it| it.present)];
        let mut used = u128::MAX.checked_shl(u32::from(self.bytes) * 8).unwrap_or(0);
        for mask in fields.map(|bits| bits.scatter(u32::MAX)).chain(rest) {
            if used & mask != 0 {
                return Err(format!("bit {} is used twice or lies past the end", (used & mask).trailing_zeros()).into());
            }
            used |= mask;
        }
        Ok(())
    }
}

impl Layouts {
    fn define(&mut self, key: (Family, Format, Extension), mut layout: Layout, words: &[&str]) -> Result<()> {
        let origin = if key.2 == Extension::None { 0 } else { (layout.bytes - 4) * 8 };
        for word in words_for(key.0, words)? {
            layout.add(word, origin)?;
        }
        layout.check().map_err(|error| format!("{}: {error}", key.0.name()))?;
        self.0.insert(key, layout).map_or(Ok(()), |_| Err(format!("{} has this format twice", key.0.name()).into()))
    }

    fn add_row(&mut self, words: &[&str]) -> Result<()> {
        let ([name, families, size_or_bases], words) = columns(words)?;
        let families = Families::parse(families)?;
        for &family in Family::ALL.iter().filter(|&&family| families.contains(family)) {
            let Some(extension) = Extension::from_name(name) else {
                let key = (family, named(Format::from_name, name)?, Extension::None);
                self.define(key, Layout { bytes: number(size_or_bases)?, ..Layout::default() }, words)?;
                continue;
            };
            for base in size_or_bases.split(',') {
                let format = named(Format::from_name, base)?;
                let base = self.get(family, format)?;
                self.define((family, format, extension), Layout { bytes: base.bytes + 4, ..base.clone() }, words)?;
            }
        }
        Ok(())
    }

    pub fn get(&self, family: Family, format: Format) -> Result<&Layout> {
        let layout = self.0.get(&(family, format, Extension::None));
        layout.ok_or_else(|| format!("{} has no format {}", family.name(), format.name()).into())
    }

    pub fn emit(&self, out: &mut String) -> Result<()> {
        writeln!(out, "const UNUSED: Field = {:?};", Field::default())?;
        writeln!(out, "static LAYOUTS: [Layout; {}] = [", self.0.len())?;
        for ((_, format, extension), layout) in &self.0 {
            let Layout { bytes, mask, pattern, set, opcode, promote, offset, .. } = layout;
            let modifiers = list(&layout.modifiers, |(name, bits)| format!("(Modifier::{name:?}, {bits:?})"));
            let fields = list(layout.fields, |it| if it.bits.is_empty() { "UNUSED".into() } else { format!("{it:?}") });
            writeln!(
                out,
                "Layout {{ format: Format::{format:?}, extension: Extension::{extension:?}, bytes: {bytes}, \
                 mask: {mask}, pattern: {pattern}, fixed: {}, opcode: {opcode:?}, promote: {promote:?}, \
                 offset: {offset:?}, modifiers: &[{modifiers}], fields: [{fields}] }},",
                pattern | set
            )?;
        }
        Ok(writeln!(out, "];")?)
    }

    /// This file's members of `FamilyTables`.
    pub fn members(&self, family: Family) -> String {
        let mut own: Vec<_> = self.0.iter().enumerate().filter(|(_, (key, _))| key.0 == family).collect();
        own.sort_by_key(|(_, (_, layout))| std::cmp::Reverse(layout.mask.count_ones()));
        let by_format = list(Format::ALL, |&format| {
            let find = |&extension: &Extension| self.0.keys().position(|&key| key == (family, format, extension));
            format!("[{}]", list(Extension::ALL, |it| optional(find(it), |index| format!("&LAYOUTS[{index}]"))))
        });
        format!("layouts: &[{}], by_format: [{by_format}]", list(own, |(index, _)| format!("&LAYOUTS[{index}]")))
    }
}

pub fn read() -> Result<Layouts> {
    let mut layouts = Layouts(BTreeMap::new());
    each_row("formats.txt", |row| layouts.add_row(&row[0]))?;
    Ok(layouts)
}
