//! Prints a variable. Its type is gone, so it appears as runs of bytes between the addresses that it holds.

use super::{Name, Quoted, join, linkage_and_visibility};
use std::fmt::{self, Write};
use std::ops::Range;
use wavecc_ir::{AddressSpace, Alias, Global, GlobalReference, Linkage, Module, Symbol, Type, Visibility};

/// A type and a value of it.
type Piece = (String, String);

fn byte_runs(global: &Global, range: Range<u64>, pieces: &mut Vec<Piece>) {
    let clamp = |offset: u64| offset.min(global.data.len() as u64) as usize;
    let data = global.data.get(clamp(range.start)..clamp(range.end)).unwrap_or_default();
    let zeros = range.end.saturating_sub(range.start) - data.len() as u64;
    if !data.is_empty() {
        pieces.push((format!("[{} x i8]", data.len()), format!("c{}", Quoted(data))));
    }
    if zeros > 0 || global.bytes == 0 {
        let is_on_chip = matches!(global.space, AddressSpace::LOCAL | AddressSpace::REGION);
        pieces.push((format!("[{zeros} x i8]"), if is_on_chip { "poison" } else { "zeroinitializer" }.into()));
    }
}

fn address(module: &Module, reference: &GlobalReference) -> Piece {
    let ty = match reference.symbol {
        Symbol::Function(_) => Type::FLAT_PTR,
        Symbol::Global(id) => Type::ptr(module.globals[id].space),
    };
    let name = Name('@', module.symbol_name(reference.symbol));
    match reference.addend {
        0 => (ty.to_string(), name.to_string()),
        addend => (ty.to_string(), format!("getelementptr (i8, {ty} {name}, i64 {addend})")),
    }
}

pub fn write_alias(text: &mut String, module: &Module, alias: &Alias) -> fmt::Result {
    let (ty, value) =
        address(module, &GlobalReference { offset: 0, symbol: alias.symbol, addend: alias.offset as i64 });
    let linkage = linkage_and_visibility(alias.linkage, Visibility::Default, true);
    // An expression stands without its type.
    let aliasee = if alias.offset == 0 { format!("{ty} {value}") } else { value };
    writeln!(text, "{} = {linkage}alias i8, {aliasee}", Name('@', &alias.name))
}

pub fn write(text: &mut String, module: &Module, global: &Global) -> fmt::Result {
    let mut references = global.references.clone();
    references.sort_by_key(|reference| reference.offset);
    let (mut pieces, mut offset) = (Vec::new(), 0);
    for reference in &references {
        byte_runs(global, offset..reference.offset, &mut pieces);
        pieces.push(address(module, reference));
        offset = reference.offset + 8;
    }
    byte_runs(global, offset..global.bytes, &mut pieces);
    let (ty, value) = match &pieces[..] {
        [only] => only.clone(),
        _ => (
            format!("<{{ {} }}>", join(pieces.iter().map(|piece| &piece.0))),
            format!("<{{ {} }}>", join(pieces.iter().map(|(ty, value)| format!("{ty} {value}")))),
        ),
    };
    let external = if global.is_defined || global.linkage == Linkage::Weak { "" } else { "external " };
    let qualifiers = linkage_and_visibility(global.linkage, global.visibility, global.is_defined);
    let kind = if global.is_constant { "constant" } else { "global" };
    write!(
        text,
        "{} = {external}{qualifiers}addrspace({}) {kind} {ty}",
        Name('@', &global.name),
        global.space.wide().0
    )?;
    if global.is_defined {
        write!(text, " {value}")?;
    }
    writeln!(text, ", align {}", global.align)
}
