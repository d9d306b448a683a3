//! LLVM's assembly syntax for one instruction. This file has what the printer and the parser must agree on: which
//! operands are written, in what order, and how each modifier is spelled.

mod bind;
mod cursor;
mod immediates;
mod modifiers;
mod operands;
mod parse;
mod print;
mod swizzle;

pub use cursor::ParseError;
pub use parse::{Parsed, parse, parse_register, parse_with};
pub use print::{print, print_dual};
use smallvec::SmallVec;
use wavecc_isa_tables::{Extension, SYMBOLS, SymbolKind};

use crate::shape::{DST_HALF, Shape};
use crate::{Format, Modifier, Modifiers, Role, Target, Trait, Type};

/// Something that is written in the list of operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Dst(usize),
    Src(usize),
    /// A scalar access's SGPR offset or, where it has none, its immediate one.
    EitherOffset(usize),
    /// A modifier that is written like an operand.
    Modifier(Modifier),
}

fn slots(shape: &Shape, mods: &Modifiers) -> SmallVec<[Slot; 8]> {
    let (info, format) = (shape.info, shape.layout.format);
    let mut slots = SmallVec::new();
    if shape.has_dst(mods) && !shape.returns_into_data() {
        slots.extend((0..info.dst.len()).map(Slot::Dst));
    }
    for (index, source) in info.src.iter().enumerate() {
        match (format, source.role) {
            (Format::DualX | Format::DualY, _) if source.ty == Type::Mask => {}
            (Format::Smem, Role::Soffset) if index + 1 == info.src.len() => slots.push(Slot::EitherOffset(index)),
            (Format::Smem, Role::Soffset) => slots.extend([Slot::Modifier(Modifier::Offset), Slot::Src(index)]),
            _ => slots.push(Slot::Src(index)),
        }
    }
    if format == Format::MfmaScale {
        slots.extend([Modifier::Scale0, Modifier::Scale1].map(Slot::Modifier));
    }
    slots
}

/// The bit of a per-operand modifier that each entry of its list stands for.
fn list_bits(shape: &Shape, modifier: Modifier) -> SmallVec<[u8; 4]> {
    let info = shape.info;
    let mut count = info.src.iter().filter(|source| source.ty != Type::Mask).count() as u8;
    if modifier != Modifier::OpSel || !matches!(shape.layout.format, Format::Vop3 | Format::Vinterp) {
        return (0..count).collect();
    }
    // A lane permutation uses the first two bits as `fi` and `bound_ctrl`.
    if info.has(Trait::CrossLane) {
        return (0..2).collect();
    }
    let accumulates = info.has(Trait::Tied) && info.has(Trait::Commutes);
    count += u8::from(shape.picks_dst_byte() || accumulates);
    let lists_dst =
        !info.has(Trait::Compare) || shape.layout.extension == Extension::None && shape.has_dst(&Modifiers::default());
    (0..count.min(3)).chain(lists_dst.then_some(DST_HALF)).collect()
}

/// The type by which assembly decides whether an integer is an inline constant.
fn spelled_type(shape: &Shape, ty: Type) -> Type {
    match ty {
        Type::F16 if shape.has(Trait::IntegerSyntax) => Type::B16,
        Type::B16 if shape.has(Trait::FloatSyntax) => Type::F16,
        _ => ty,
    }
}

fn symbol_name(target: &Target, kind: SymbolKind, value: u32) -> Option<&'static str> {
    let family = target.family()?;
    SYMBOLS.iter().find(|it| it.kind == kind && u32::from(it.value) == value && it.exists_in(family)).map(|it| it.name)
}

fn symbol_value(target: &Target, kind: SymbolKind, name: &str) -> Option<u32> {
    let family = target.family()?;
    // GFX12 put `WAVE_` in the names of hardware registers, and takes them without it too.
    let matches = |known: &str| {
        known == name || known.strip_prefix("HW_REG_WAVE_").is_some_and(|it| Some(it) == name.strip_prefix("HW_REG_"))
    };
    SYMBOLS.iter().find(|it| it.kind == kind && it.exists_in(family) && matches(it.name)).map(|it| it.value.into())
}

/// Writes `items` with `separator` between them.
fn join<T>(
    f: &mut std::fmt::Formatter,
    items: impl IntoIterator<Item = T>,
    separator: &str,
    mut write: impl FnMut(&mut std::fmt::Formatter, T) -> std::fmt::Result,
) -> std::fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { separator })?;
        write(f, item)
    })
}
