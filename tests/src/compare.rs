//! Whether two code objects hold the same code: equal bytes, except that relocated fields need only reach the same place.

use std::collections::BTreeMap;

use wavecc_code_object::{Binding, CodeObject, Definition, RelocationKind, SectionKind, Unit};

use crate::{Outcome, ensure};

/// A function or variable, with zeros in its relocated fields.
#[derive(Debug, PartialEq)]
struct Contents {
    description: String,
    bytes: Vec<u8>,
    references: Vec<(u64, RelocationKind, String, i64)>,
}

/// Compares functions, variables, descriptors, the padding of the code, and metadata.
pub fn same_code(ours: &[u8], theirs: &[u8]) -> Outcome {
    let (ours, theirs) = (CodeObject::parse(ours)?, CodeObject::parse(theirs)?);
    ensure!((ours.e_flags, ours.container) == (theirs.e_flags, theirs.container), "the ELF headers differ");
    let [left, right] = [ours.to_unit(&ours.target()?), theirs.to_unit(&theirs.target()?)].map(|unit| contents(&unit));
    ensure!(left.keys().eq(right.keys()), "the symbols differ: {:?} and {:?}", left.keys(), right.keys());
    for ((name, ours), theirs) in left.iter().zip(right.values()) {
        ensure!(ours.description == theirs.description, "`{name}` is {}, not {}", ours.description, theirs.description);
        ensure!(
            ours.references == theirs.references,
            "`{name}` refers to {:?}, not {:?}",
            ours.references,
            theirs.references
        );
        if let Some(at) =
            (0..ours.bytes.len().max(theirs.bytes.len())).find(|&at| ours.bytes.get(at) != theirs.bytes.get(at))
        {
            let [ours, theirs] = [ours, theirs].map(|side| side.bytes.iter().skip(at & !3).take(8).collect::<Vec<_>>());
            return Err(format!("`{name}` differs at {at:#x}: {ours:02x?}, not {theirs:02x?}").into());
        }
    }
    let [ours, theirs] =
        [ours, theirs].map(|object| object.metadata.map(|document| document.to_yaml()).unwrap_or_default());
    let difference = ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs);
    ensure!(ours == theirs, "the metadata differs: {difference:?}");
    Ok(())
}

fn contents(unit: &Unit) -> BTreeMap<String, Contents> {
    let mut all = BTreeMap::new();
    for symbol in unit.symbols.iter().filter(|symbol| !symbol.name.is_empty()) {
        let Definition::At { section, offset } = symbol.definition else { continue };
        let linkage = (symbol.binding != Binding::Local).then_some((symbol.binding, symbol.visibility));
        let kind = unit.sections[section.index()].kind;
        let description = format!("{:?} of {} bytes in {kind:?}, {linkage:?}", symbol.kind, symbol.size);
        all.insert(symbol.name.clone(), extract(unit, section.index(), offset..offset + symbol.size, description));
    }
    // These have bytes that no symbol covers.
    for (index, section) in unit.sections.iter().enumerate().filter(|(_, section)| section.size() > 0) {
        if matches!(section.kind, SectionKind::Code | SectionKind::Unloaded) {
            all.insert(
                section.name.to_string(),
                extract(unit, index, 0..section.size(), format!("{} bytes", section.size())),
            );
        }
    }
    all
}

fn extract(unit: &Unit, section: usize, range: std::ops::Range<u64>, description: String) -> Contents {
    let section = &unit.sections[section];
    let mut bytes = section.bytes.get(range.start as usize..range.end as usize).unwrap_or_default().to_vec();
    let mut references = Vec::new();
    for relocation in section.relocations.iter().filter(|relocation| range.contains(&relocation.offset)) {
        let offset = relocation.offset - range.start;
        bytes[offset as usize..][..relocation.kind.size()].fill(0);
        let name = relocation.symbol.map(|id| unit.symbols[id.index()].name.clone());
        references.push((offset, relocation.kind, name.unwrap_or_default(), relocation.addend));
    }
    references.sort_by_key(|reference| reference.0);
    Contents { description, bytes, references }
}
