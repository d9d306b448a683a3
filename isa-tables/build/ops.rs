//! Reads `ops/*.txt`. An operation has one row, or several where its operands differ between families.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::formats::Layouts;
use crate::operands;
use crate::processors::Processors;
use crate::schema::{Family, Format, Implicit, OperandInfo, Trait, Type, Unit};
use crate::text::{Result, camel_case, columns, each_row, list, named, number, optional, words_for};

/// What the trait column says about one family.
#[derive(Clone, Default)]
struct Traits {
    set: u64,
    reads: Implicit,
    writes: Implicit,
    bytes: u8,
    dual: Option<u8>,
    swap: Option<String>,
    needs: Option<String>,
    renamed: Option<String>,
}

struct Cell {
    format: Option<Format>,
    opcode: u16,
    traits: Traits,
    /// A bit for each processor that has it.
    processors: u128,
}

struct Row {
    name: String,
    format: Format,
    operands: [Vec<OperandInfo>; 2],
    /// Those of all families together.
    traits: Traits,
    cells: BTreeMap<Family, Cell>,
}

pub struct Ops {
    /// The first row of each operation, and then the further rows.
    rows: Vec<Row>,
    count: usize,
    mnemonics: Vec<(String, String)>,
}

fn implicit(names: &str) -> Result<Implicit> {
    let known = [("scc", Implicit::SCC), ("vcc", Implicit::VCC), ("exec", Implicit::EXEC), ("m0", Implicit::M0)];
    let find = |name: &str| known.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    names.split(',').try_fold(Implicit::default(), |all, name| Ok(all | named(find, name)?))
}

impl Traits {
    fn read<'w>(words: impl IntoIterator<Item = &'w str>) -> Result<Self> {
        let mut traits = Self::default();
        for word in words {
            match word.split_once('=') {
                Some(("reads", names)) => traits.reads = implicit(names)?,
                Some(("writes", names)) => traits.writes = implicit(names)?,
                Some(("bytes", count)) => traits.bytes = number(count)?,
                Some(("dual", opcode)) => traits.dual = Some(number(opcode)?),
                Some(("swap", name)) => traits.swap = Some(name.to_owned()),
                Some(("needs", name)) => traits.needs = Some(name.to_owned()),
                Some(("as", name)) => traits.renamed = Some(name.to_owned()),
                _ => traits.set |= 1 << named(Trait::from_name, word)? as u8,
            }
        }
        Ok(traits)
    }

    fn has(&self, wanted: Trait) -> bool {
        self.set >> wanted as u8 & 1 != 0
    }
}

fn read_row(sections: &[Vec<&str>], processors: &Processors) -> Result<Row> {
    let ([name, format], opcodes) = columns(&sections[0])?;
    let (opcodes, _) = columns::<{ Family::COUNT }>(opcodes)?;
    let format = named(Format::from_name, format)?;
    let operands = operands::read(sections.get(1).ok_or("expected operands")?, format)?;
    let words = sections.get(2).map_or(&[][..], Vec::as_slice);
    let mut cells = BTreeMap::new();
    let mut text = "-";
    for (&family, written) in Family::ALL.iter().zip(opcodes) {
        text = if written == "\"" { text } else { written };
        let mut traits = Traits::read(words_for(family, words)?)?;
        traits.dual = traits.dual.filter(|_| family >= Family::Gfx11);
        let (format, opcode) = match text.split_once(':') {
            _ if text == "-" && traits.dual.is_none() => continue,
            _ if text == "-" => (None, 0),
            Some((format, opcode)) => (Some(named(Format::from_name, format)?), number(opcode)?),
            None => (Some(format), number(text)?),
        };
        let processors = processors.having(family, traits.needs.as_deref())?;
        cells.insert(family, Cell { format, opcode, traits, processors });
    }
    let traits = Traits::read(words.iter().filter_map(|word| word.split('@').next()))?;
    Ok(Row { name: name.to_owned(), format, operands, traits, cells })
}

pub fn read(processors: &Processors) -> Result<Ops> {
    println!("cargo::rerun-if-changed=ops");
    let paths: std::io::Result<BTreeSet<_>> = std::fs::read_dir("ops")?.map(|entry| Ok(entry?.path())).collect();
    let (mut rows, mut further, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for path in paths? {
        each_row(&path.to_string_lossy(), |sections| {
            let row = read_row(sections, processors)?;
            if seen.insert(row.name.clone()) { &mut rows } else { &mut further }.push(row);
            Ok(())
        })?;
    }
    let count = rows.len();
    rows.append(&mut further);
    let mut mnemonics = BTreeSet::new();
    for row in &rows {
        let renames = row.cells.values().filter_map(|cell| cell.traits.renamed.as_ref());
        mnemonics.extend(renames.chain([&row.name]).map(|name| (name.clone(), row.name.clone())));
    }
    Ok(Ops { rows, count, mnemonics: mnemonics.into_iter().collect() })
}

fn op(name: &str) -> String {
    format!("Op::{}", camel_case(name))
}

impl Row {
    fn info(&self) -> String {
        let Self { name, format, traits, operands: [dst, src], .. } = self;
        let show = |operands: &[OperandInfo]| {
            list(operands, |OperandInfo { ty, dwords, files, role, halves_in_wave64 }| {
                format!("operand(Type::{ty:?}, {dwords}, {}, Role::{role:?}, {halves_in_wave64})", files.0)
            })
        };
        let unit = format.unit();
        let per_lane = !matches!(unit, Unit::Salu | Unit::Smem) && !traits.has(Trait::IgnoresExec);
        let reads = if per_lane { traits.reads | Implicit::EXEC } else { traits.reads };
        let swapped = optional(traits.swap.as_ref().or(traits.has(Trait::Commutes).then_some(name)), |name| op(name));
        let any_float = src.iter().any(|operand| operand.ty.is_float());
        let takes_mods = |ty: Type| traits.has(Trait::Mods) && if any_float { ty.is_float() } else { ty < Type::Mask };
        let float_mods = src.iter().rev().fold(0, |bits, operand| bits << 1 | u8::from(takes_mods(operand.ty)));
        format!(
            "OpInfo {{ name: {name:?}, unit: Unit::{unit:?}, format: Format::{format:?}, dst: &[{}], src: &[{}], \
             reads: {reads:?}, writes: {:?}, swapped: {swapped}, bytes: {}, float_mods: {float_mods}, traits: {} }}\n",
            show(dst),
            show(src),
            traits.writes,
            traits.bytes,
            traits.set
        )
    }

    /// Each format and opcode under which `cell` decodes.
    fn opcodes(&self, family: Family, cell: &Cell, layouts: &Layouts) -> Result<Vec<(Format, u16)>> {
        let mut all = Vec::new();
        if let Some(format) = cell.format {
            let long = format.promoted(self.operands[0].len() == 2);
            all.push((if format.is_short() { format } else { long }, cell.opcode));
            let promote = layouts.get(family, format)?.promote.filter(|_| !cell.traits.has(Trait::NoE64));
            all.extend(promote.map(|promote| (long, cell.opcode + promote)));
        }
        for &(format, opcode) in &all {
            if u32::from(opcode) >> layouts.get(family, format)?.opcode.width() != 0 {
                return Err(format!("the opcode of {} does not fit {}", self.name, family.name()).into());
            }
        }
        all.extend(cell.traits.dual.map(|opcode| (Format::DualY, opcode.into())));
        Ok(all)
    }
}

impl Ops {
    pub fn emit(&self, out: &mut String) -> Result<()> {
        let first_rows = &self.rows[..self.count];
        writeln!(out, "/// An operation, whatever its name and encoding in a given generation.")?;
        writeln!(out, "#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)] #[repr(u16)]")?;
        writeln!(out, "pub enum Op {{ {} }}", list(first_rows, |row| camel_case(&row.name)))?;
        writeln!(out, "pub const ALL_OPS: [Op; {}] = [{}];", self.count, list(first_rows, |row| op(&row.name)))?;
        writeln!(out, "pub static INFOS: [OpInfo; {}] = [{}];", self.rows.len(), list(&self.rows, Row::info))?;
        let mnemonics = list(&self.mnemonics, |(mnemonic, name)| format!("({mnemonic:?}, {})\n", op(name)));
        Ok(writeln!(out, "pub static MNEMONICS: [(&str, Op); {}] = [{mnemonics}];", self.mnemonics.len())?)
    }

    /// The source text of the `Encoding` of row `index`, or of a family's lack of it.
    fn encoding(&self, index: usize, cell: Option<&Cell>) -> String {
        let name = &self.rows[index].name;
        let spelled = cell.and_then(|cell| cell.traits.renamed.as_ref()).unwrap_or(name);
        let mnemonic = self.mnemonics.partition_point(|entry| (&entry.0, &entry.1) < (spelled, name));
        let Some(Cell { format, opcode, traits, .. }) = cell else { return format!("absent({index}, {mnemonic})") };
        format!(
            "Encoding {{ format: {}, opcode: {opcode}, dual_opcode: {:?}, needs: {}, traits: {}, info: {index}, \
             mnemonic: {mnemonic} }}\n",
            optional(*format, |format| format!("Format::{format:?}")),
            traits.dual,
            optional(traits.needs.as_ref(), |name| format!("Feature::{}", camel_case(name))),
            traits.set as u16
        )
    }

    /// This file's members of `FamilyTables`.
    pub fn members(&self, family: Family, layouts: &Layouts) -> Result<String> {
        let mut row_of = BTreeMap::new();
        let mut opcodes = Vec::new();
        let mut owners = BTreeMap::<_, (u128, &str)>::new();
        for (index, row) in self.rows.iter().enumerate() {
            let Some(cell) = row.cells.get(&family) else { continue };
            if row_of.insert(&row.name, index).is_some() {
                return Err(format!("{} has two rows for {}", row.name, family.name()).into());
            }
            for (format, opcode) in row.opcodes(family, cell, layouts)? {
                // Formats with the same fixed bits share their opcodes.
                let owner = owners.entry((layouts.get(family, format)?.pattern, opcode)).or_default();
                if owner.0 & cell.processors != 0 {
                    return Err(format!("{} and {} share an opcode in {}", owner.1, row.name, family.name()).into());
                }
                *owner = (owner.0 | cell.processors, &row.name);
                opcodes.push((format, opcode, &row.name));
            }
        }
        opcodes.sort();
        let encodings = list(0..self.count, |first| {
            let index = row_of.get(&self.rows[first].name).copied().unwrap_or(first);
            self.encoding(index, self.rows[index].cells.get(&family))
        });
        let opcodes = list(opcodes, |(format, opcode, name)| format!("(Format::{format:?}, {opcode}, {})", op(name)));
        Ok(format!("encodings: &[{encodings}], opcodes: &[{opcodes}]"))
    }
}
