//! The spelling of modifiers, both ways. The formats table says which an instruction has, and in what order.

use std::fmt::{self, Formatter};

use wavecc_isa_tables::SymbolKind;

use super::cursor::{Cursor, Result, error};
use super::immediates::named;
use super::{join, list_bits, swizzle, symbol_name, symbol_value};
use crate::encode::WHOLE_DWORD;
use crate::image::{DIMENSIONS, ray_modifier};
use crate::shape::Shape;
use crate::{Format, Generation, Inst, Modifier, OpInfo, Target, Trait, Type, Unit, dpp};

const SELECTORS: &[&str] = &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const OUTPUT_MODIFIERS: [&str; 4] = ["", "mul:2", "mul:4", "div:2"];
const SCOPE_SYS: u32 = 3;
/// The name, first number and count of each kind of export target.
const EXPORT_TARGETS: [(&str, u32, u32); 7] = [
    ("mrt", 0, 8),
    ("mrtz", 8, 1),
    ("null", 9, 1),
    ("pos", 12, 5),
    ("prim", 20, 1),
    ("dual_src_blend", 21, 2),
    ("param", 32, 32),
];

enum Style {
    Flag,
    Decimal,
    Hex,
    Named(&'static [&'static str]),
    /// A 0 or a 1 for each operand.
    PerOperand,
    /// Not written as `name:value`, or not with one of the values above.
    Irregular,
}

fn style(modifier: Modifier) -> Style {
    use Modifier::*;
    match modifier {
        Clamp | Glc | Slc | Dlc | Scc | Sc0 | Nt | Sc1 | Offen | Idxen | Addr64 | Gds | Lds | Tfe | High | Unorm
        | R128 | A16 | Lwe | Da | D16 | Done | Compr | Vm | RowEn => Style::Flag,
        Offset1 | BoundCtrl | Fi | ByteSel | DstByte | Cbsz | Abid | Blgp | IndexKey | WaitExp | WaitVdst
        | WaitVaVdst | WaitVmVsrc => Style::Decimal,
        RowMask | BankMask | Dmask | Bitop3 => Style::Hex,
        DstSel | Src0Sel | Src1Sel => Style::Named(SELECTORS),
        DstUnused => Style::Named(&["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]),
        Scope => Style::Named(&["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"]),
        OpSel | OpSelHi | NegLo | NegHi | MatrixNeg => Style::PerOperand,
        _ => Style::Irregular,
    }
}

pub(super) fn spelling(modifier: Modifier) -> &'static str {
    match modifier {
        Modifier::DstByte => "byte_sel",
        Modifier::MatrixNeg => "neg",
        _ => modifier.name(),
    }
}

/// The value that a modifier has when assembly leaves it out.
pub(super) fn default(shape: &Shape, modifier: Modifier) -> u32 {
    match modifier {
        Modifier::OpSelHi if shape.layout.format == Format::Vop3p => shape.allowed(modifier),
        Modifier::DstSel | Modifier::Src0Sel | Modifier::Src1Sel => WHOLE_DWORD & shape.allowed(modifier),
        Modifier::DstUnused => 2 & shape.allowed(modifier),
        Modifier::RowMask | Modifier::BankMask => 0xf,
        Modifier::Format => 1,
        Modifier::Gds => shape.has(Trait::GdsOnly).into(),
        Modifier::Lds => (shape.has(Trait::Lds) && shape.info.unit == Unit::Mubuf).into(),
        _ if shape.has(Trait::Ray) => ray_modifier(modifier),
        _ => 0,
    }
}

fn is_always_written(modifier: Modifier) -> bool {
    use Modifier::*;
    matches!(modifier, DstSel | DstUnused | Src0Sel | Src1Sel | RowMask | BankMask | DppCtrl | Dpp8 | Gds | Lds)
        || matches!(modifier, WaitExp | WaitVdst | WaitVaVdst | WaitVmVsrc)
}

/// The prefix and the names of the temporal hints of this kind of access.
fn hints(info: &OpInfo, scope: u32) -> (&'static str, [&'static str; 8]) {
    let bypass = |otherwise| if scope == SCOPE_SYS { "BYPASS" } else { otherwise };
    match () {
        _ if info.has(Trait::Atomic) => {
            ("TH_ATOMIC_", ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""])
        }
        _ if info.has(Trait::Store) => {
            ("TH_STORE_", ["RT", "NT", "HT", bypass("WB"), "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
        }
        _ => ("TH_LOAD_", ["RT", "NT", "HT", bypass("LU"), "NT_RT", "RT_NT", "NT_HT", ""]),
    }
}

fn write_list(f: &mut Formatter, name: &str, values: impl IntoIterator<Item = u32>) -> fmt::Result {
    write!(f, " {name}:[")?;
    join(f, values, ",", |f, value| write!(f, "{value}"))?;
    f.write_str("]")
}

fn write_format(f: &mut Formatter, target: &Target, value: u32) -> fmt::Result {
    let names = match target.generation() {
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 => {
            [symbol_name(target, SymbolKind::Format, value), None]
        }
        _ => [
            symbol_name(target, SymbolKind::DataFormat, value & 15).filter(|_| value & 15 != 1),
            symbol_name(target, SymbolKind::NumberFormat, value >> 4).filter(|_| value >> 4 != 0),
        ],
    };
    if names == [None; 2] {
        return write!(f, " format:{value}");
    }
    f.write_str(" format:[")?;
    join(f, names.into_iter().flatten(), ",", |f, name| f.write_str(name))?;
    f.write_str("]")
}

fn write_irregular(f: &mut Formatter, shape: &Shape, inst: &Inst, modifier: Modifier, value: u32) -> fmt::Result {
    let target = shape.target;
    match modifier {
        // That of a scalar access is among the operands.
        Modifier::Offset if shape.info.unit == Unit::Smem => Ok(()),
        Modifier::Offset if shape.has(Trait::TwoOffsets) => write!(f, " offset0:{value}"),
        Modifier::Offset if shape.has(Trait::Swizzle) => {
            f.write_str(" offset:").and_then(|()| swizzle::write(f, target, value))
        }
        Modifier::Offset => write!(f, " offset:{}", value as i32),
        Modifier::Omod => write!(f, " {}", OUTPUT_MODIFIERS[value as usize & 3]),
        Modifier::Format => write_format(f, target, value),
        Modifier::Dim => write!(f, " dim:SQ_RSRC_IMG_{}", DIMENSIONS[value as usize].0),
        Modifier::Dpp8 => write_list(f, "dpp8", (0..8).map(|lane| value >> (3 * lane) & 7)),
        Modifier::DppCtrl => match dpp::control_of(target, value).map(|control| (control, control.arguments)) {
            Some(_) if value <= 0xff => write_list(f, dpp::QUAD_PERM, (0..4).map(|lane| value >> (2 * lane) & 3)),
            Some((control, Some((first, _)))) => write!(f, " {}:{}", control.name, value - control.first + first),
            Some((control, None)) => write!(f, " {}", control.name),
            None => write!(f, " dpp_ctrl:{value:#x}"),
        },
        Modifier::Th => {
            let (prefix, names) = hints(shape.info, inst.mods.scope.into());
            match names.get(value as usize).filter(|name| !name.is_empty()) {
                Some(name) => write!(f, " th:{prefix}{name}"),
                None => write!(f, " th:{value:#x}"),
            }
        }
        // The rest are written with or as operands.
        _ => Ok(()),
    }
}

/// Writes a space and the modifier, unless it goes without saying.
pub(super) fn write(f: &mut Formatter, shape: &Shape, inst: &Inst, modifier: Modifier) -> fmt::Result {
    let (allowed, default) = (shape.allowed(modifier), default(shape, modifier));
    let implied = if matches!(modifier, Modifier::Gds | Modifier::Lds) { default } else { 0 };
    let value = (inst.mods.get(modifier) | implied) & allowed;
    let (never, always) = match modifier {
        Modifier::Dim => (shape.has(Trait::Ray), true),
        // The halves of a selection show in its operands alone.
        Modifier::OpSel => (shape.info.src.last().is_some_and(|it| it.ty == Type::Mask), false),
        Modifier::OpSelHi => (false, shape.layout.format == Format::MfmaScale),
        _ => (false, is_always_written(modifier)),
    };
    if allowed == 0 || never || value == default && !always {
        return Ok(());
    }
    let name = spelling(modifier);
    match style(modifier) {
        Style::Flag if value == 0 => Ok(()),
        Style::Flag => write!(f, " {name}"),
        Style::Hex if modifier != Modifier::Bitop3 || value > 10 => write!(f, " {name}:{value:#x}"),
        Style::Named(names) if (value as usize) < names.len() => write!(f, " {name}:{}", names[value as usize]),
        Style::Decimal | Style::Hex | Style::Named(_) => write!(f, " {name}:{value}"),
        Style::PerOperand => write_list(f, name, list_bits(shape, modifier).into_iter().map(|bit| value >> bit & 1)),
        Style::Irregular => write_irregular(f, shape, inst, modifier, value),
    }
}

pub(super) fn write_export_target(f: &mut Formatter, value: u32) -> fmt::Result {
    match EXPORT_TARGETS.iter().find(|(_, first, count)| (*first..first + count).contains(&value)) {
        Some((name, _, 1)) => f.write_str(name),
        Some((name, first, _)) => write!(f, "{name}{}", value - first),
        None => write!(f, "invalid_target_{value}"),
    }
}

pub(super) fn read_export_target(cursor: &mut Cursor) -> Result<u32> {
    let (at, word) = (cursor.at, cursor.word());
    let value = EXPORT_TARGETS.iter().find_map(|&(name, first, count)| match word.strip_prefix(name)? {
        "" if count == 1 => Some(first),
        number => number.parse::<u32>().ok().filter(|&number| count > 1 && number < count).map(|number| first + number),
    });
    value.map_or_else(|| error(at, "expected an export target"), Ok)
}

/// Reads `[a,b,...]` into fields of `width` bits, the first lowest.
fn read_list(cursor: &mut Cursor, width: u32, lengths: std::ops::RangeInclusive<u32>) -> Result<u32> {
    let at = cursor.at;
    cursor.expect("[")?;
    let (mut value, mut length) = (0, 0);
    while length < *lengths.end() && (length == 0 || cursor.eat(",")) {
        value |= cursor.integer_up_to((1 << width) - 1)? << (length * width);
        length += 1;
    }
    cursor.expect("]")?;
    if lengths.contains(&length) { Ok(value) } else { error(at, format!("expected {} values", lengths.start())) }
}

/// One of `names`, with `prefix` before it, or a number.
fn read_choice(cursor: &mut Cursor, prefix: &str, names: &[&str]) -> Result<u32> {
    let word = cursor.peek_word();
    let bare = word.strip_prefix(prefix).unwrap_or(word);
    match names.iter().position(|&name| name == bare && !name.is_empty()) {
        Some(index) => Ok((cursor.word(), index as u32).1),
        None if word.starts_with(|c: char| c.is_ascii_digit()) => cursor.integer_up_to(names.len() as u32 - 1),
        None => error(cursor.at, format!("expected a value such as `{prefix}{}`", names[1])),
    }
}

fn read_format(cursor: &mut Cursor, target: &Target) -> Result<u32> {
    if !cursor.eat("[") {
        return cursor.integer_up_to(127);
    }
    let mut value = 1;
    loop {
        value = match symbol_value(target, SymbolKind::NumberFormat, cursor.peek_word()) {
            Some(_) => value & 15 | named(cursor, target, SymbolKind::NumberFormat, 7)? << 4,
            None if target.generation() >= Generation::Gfx10 => named(cursor, target, SymbolKind::Format, 127)?,
            None => value & !15 | named(cursor, target, SymbolKind::DataFormat, 15)?,
        };
        if !cursor.eat(",") {
            return cursor.expect("]").map(|()| value);
        }
    }
}

fn from_spelling(name: &str, info: &OpInfo) -> Option<Modifier> {
    match name {
        "mul" | "div" => Some(Modifier::Omod),
        "offset0" if info.has(Trait::TwoOffsets) => Some(Modifier::Offset),
        "byte_sel" if info.src.len() > 1 => Some(Modifier::DstByte),
        "neg" => Some(Modifier::MatrixNeg),
        _ if dpp::is_control(name) => Some(Modifier::DppCtrl),
        _ => Modifier::from_name(name).filter(|&modifier| {
            use Modifier::*;
            !matches!(style(modifier), Style::Irregular) || matches!(modifier, Offset | Format | Dim | Dpp8 | Th)
        }),
    }
}

fn read_value(cursor: &mut Cursor, target: &Target, info: &OpInfo, name: &str, modifier: Modifier) -> Result<u32> {
    let at = cursor.at;
    let value = match (style(modifier), modifier) {
        // Both values have always meant that lanes out of bounds read zero.
        (_, Modifier::BoundCtrl) => cursor.integer_up_to(1).map(|_| Some(1))?,
        (Style::Named(names), _) => Some(read_choice(cursor, "", names)?),
        (Style::PerOperand, _) => Some(read_list(cursor, 1, 1..=4)?),
        (_, Modifier::Offset) if info.has(Trait::Swizzle) && cursor.eat_call("swizzle") => {
            Some(swizzle::read(cursor, target)?)
        }
        (_, Modifier::Offset) => i32::try_from(cursor.integer()?).ok().map(|offset| offset as u32),
        (_, Modifier::Omod) => match (name, cursor.integer()?) {
            (_, 1) => Some(0),
            ("mul", factor @ (2 | 4)) => Some(factor as u32 / 2),
            ("div", 2) => Some(3),
            _ => None,
        },
        (_, Modifier::Format) => Some(read_format(cursor, target)?),
        (_, Modifier::Dim) => Some(read_choice(cursor, "SQ_RSRC_IMG_", &DIMENSIONS.map(|dimension| dimension.0))?),
        (_, Modifier::Dpp8) => Some(read_list(cursor, 3, 8..=8)?),
        (_, Modifier::DppCtrl) if name == dpp::QUAD_PERM => Some(read_list(cursor, 2, 4..=4)?),
        (_, Modifier::DppCtrl) => dpp::value_of(target, name, Some(cursor.integer_up_to(31)?)),
        (_, Modifier::Th) if cursor.eat("TH_DEFAULT") => Some(0),
        (_, Modifier::Th) => {
            let (prefix, names) = hints(info, if cursor.peek_word().ends_with("BYPASS") { SCOPE_SYS } else { 0 });
            Some(read_choice(cursor, prefix, &names)?)
        }
        _ => u32::try_from(cursor.integer()?).ok(),
    };
    value.map_or_else(|| error(at, format!("`{name}` cannot have this value here")), Ok)
}

/// Reads a modifier, if one comes next. After a comma, only `name:value` counts as one.
pub(super) fn read(
    cursor: &mut Cursor,
    target: &Target,
    info: &OpInfo,
    after_comma: bool,
) -> Result<Option<(Modifier, u32)>> {
    let (at, mut ahead) = (cursor.at, *cursor);
    let word = ahead.word();
    let has_value = !ahead.rest().starts_with("::") && ahead.eat(":");
    let negated = word.strip_prefix("no").and_then(|name| from_spelling(name, info));
    let value = match from_spelling(word, info).or(negated) {
        None if has_value => return error(at, format!("unknown modifier `{word}`")),
        Some(modifier) if has_value && !matches!(style(modifier), Style::Flag) => {
            (modifier, read_value(&mut ahead, target, info, word, modifier)?)
        }
        _ if after_comma || has_value => return Ok(None),
        // As an operand, `scc` is short for `src_scc`.
        Some(Modifier::Scc) if !info.unit.is_vmem() => return Ok(None),
        // Outside an image instruction, `a16` is a register.
        Some(Modifier::A16) if info.unit != crate::Unit::Image => return Ok(None),
        Some(Modifier::DppCtrl) => match dpp::value_of(target, word, None) {
            Some(value) => (Modifier::DppCtrl, value),
            None => return error(ahead.at, "expected `:` and a value"),
        },
        Some(modifier) if matches!(style(modifier), Style::Flag) => (modifier, negated.is_none().into()),
        _ => return Ok(None),
    };
    *cursor = ahead;
    Ok(Some(value))
}
