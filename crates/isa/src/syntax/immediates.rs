//! The symbolic spellings of immediate operands, such as `vmcnt(0)` and `hwreg(HW_REG_MODE, 0, 4)`, both ways.

use std::fmt::{self, Formatter};

use smallvec::SmallVec;
use wavecc_isa_tables::{Bits, SymbolKind};

use super::cursor::{Cursor, Result, error};
use super::{join, symbol_name, symbol_value};
use crate::waitcnt::counter_bits;
use crate::{Family, Generation, Target, Type};

const GPR_IDX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
const MSG_GS: u32 = 2;
const MSG_GS_DONE: u32 = 3;
const MSG_SYSMSG: u32 = 15;

/// A part of an immediate that is written `name(value)`, and the names of its values.
type Part = (&'static str, Bits, Option<SymbolKind>);

fn parts(target: &Target, ty: Type) -> SmallVec<[Part; 7]> {
    let part = |name, at, length, names| (name, Bits([(at, length), (0, 0), (0, 0)]), names);
    match ty {
        Type::Waitcnt => ["vmcnt", "expcnt", "lgkmcnt"]
            .into_iter()
            .zip(counter_bits(target))
            .map(|(name, bits)| (name, bits, None))
            .collect(),
        Type::Depctr => [
            part("depctr_hold_cnt", 7, 1, None),
            part("depctr_sa_sdst", 0, 1, None),
            part("depctr_va_vdst", 12, 4, None),
            part("depctr_va_sdst", 9, 3, None),
            part("depctr_va_ssrc", 8, 1, None),
            part("depctr_va_vcc", 1, 1, None),
            part("depctr_vm_vsrc", 2, 3, None),
        ][usize::from(target.family() < Some(Family::Gfx10_3))..]
            .into(),
        _ => [
            part("instid0", 0, 4, Some(SymbolKind::Delay)),
            part("instskip", 4, 3, Some(SymbolKind::Skip)),
            part("instid1", 7, 4, Some(SymbolKind::Delay)),
        ][..]
            .into(),
    }
}

fn all_ones(parts: &[Part]) -> u32 {
    parts.iter().fold(0, |all, part| all | part.1.scatter(u32::MAX) as u32)
}

/// Writes the parts that differ from their default, or all of them if none does.
fn write_parts(f: &mut Formatter, target: &Target, ty: Type, value: u32) -> fmt::Result {
    let parts = parts(target, ty);
    let default = if ty == Type::Delay { 0 } else { all_ones(&parts) };
    let get = |part: &Part, word: u32| part.1.gather(word.into());
    let unnamed =
        parts.iter().any(|part| part.2.is_some_and(|kind| symbol_name(target, kind, get(part, value)).is_none()));
    match ty {
        Type::Delay if value == 0 => return f.write_str("0"),
        _ if unnamed || value & !all_ones(&parts) != 0 => return write!(f, "{value:#x}"),
        _ => {}
    }
    let shown = parts.iter().filter(|part| value == default || get(part, value) != get(part, default));
    join(f, shown, if ty == Type::Delay { " | " } else { " " }, |f, part| {
        match part.2.and_then(|kind| symbol_name(target, kind, get(part, value))) {
            Some(name) => write!(f, "{}({name})", part.0),
            None => write!(f, "{}({})", part.0, get(part, value)),
        }
    })
}

fn read_parts(cursor: &mut Cursor, target: &Target, ty: Type) -> Result<Option<u32>> {
    let parts = parts(target, ty);
    let find = |word: &str| parts.iter().find(|part| part.0 == word.strip_suffix("_sat").unwrap_or(word));
    let mut value = None;
    while let Some(&(_, bits, names)) = find(cursor.peek_word()) {
        let saturates = cursor.word().ends_with("_sat");
        cursor.expect("(")?;
        let most = (1 << bits.width()) - 1;
        let count = match names {
            Some(kind) => named(cursor, target, kind, most)?,
            None => cursor.integer_up_to(if saturates { u32::MAX } else { most })?.min(most),
        };
        cursor.expect(")")?;
        let old = value.unwrap_or(if ty == Type::Delay { 0 } else { all_ones(&parts) });
        value = Some(old & !(bits.scatter(most) as u32) | bits.scatter(count) as u32);
        let _ = cursor.eat("&") || cursor.eat("|") || cursor.eat(",");
    }
    Ok(value)
}

/// A symbol of `kind`, or a number.
pub(super) fn named(cursor: &mut Cursor, target: &Target, kind: SymbolKind, most: u32) -> Result<u32> {
    let word = cursor.peek_word();
    match symbol_value(target, kind, word) {
        Some(value) => Ok((cursor.word(), value).1),
        None if word.starts_with(|c: char| c.is_ascii_uppercase()) && (cursor.symbols)(word).is_none() => {
            error(cursor.at, format!("{} has no `{word}` here", target.name()))
        }
        None => cursor.integer_up_to(most),
    }
}

fn write_hwreg(f: &mut Formatter, target: &Target, value: u32) -> fmt::Result {
    let (id, offset, width) = (value & 63, value >> 6 & 31, (value >> 11) + 1);
    match symbol_name(target, SymbolKind::Hwreg, id) {
        Some(name) => write!(f, "hwreg({name}")?,
        None => write!(f, "hwreg({id}")?,
    }
    if (offset, width) == (0, 32) { f.write_str(")") } else { write!(f, ", {offset}, {width})") }
}

fn read_hwreg(cursor: &mut Cursor, target: &Target) -> Result<u32> {
    let id = named(cursor, target, SymbolKind::Hwreg, 63)?;
    if !cursor.eat(",") {
        return Ok(id | 31 << 11);
    }
    let offset = cursor.integer_up_to(31)?;
    cursor.expect(",")?;
    let at = cursor.at;
    match cursor.integer_up_to(32)? {
        0 => error(at, "a field is at least one bit wide"),
        width => Ok(id | offset << 6 | (width - 1) << 11),
    }
}

/// The names of a message's operations, if it has any.
fn operations(target: &Target, id: u32) -> Option<SymbolKind> {
    match id {
        _ if target.generation() >= Generation::Gfx11 && id != MSG_SYSMSG => None,
        MSG_GS | MSG_GS_DONE => Some(SymbolKind::GsOp),
        MSG_SYSMSG => Some(SymbolKind::SystemOp),
        _ => None,
    }
}

fn message_mask(target: &Target) -> u32 {
    if target.generation() >= Generation::Gfx11 { 0xff } else { 0xf }
}

fn write_message(f: &mut Formatter, target: &Target, value: u32) -> fmt::Result {
    let id = value & message_mask(target);
    let (operation, stream) = if message_mask(target) == 0xff { (0, 0) } else { (value >> 4 & 7, value >> 8 & 3) };
    if value != id | operation << 4 | stream << 8 {
        return write!(f, "{value}");
    }
    let kind = operations(target, id);
    let operation_name =
        kind.and_then(|kind| symbol_name(target, kind, operation)).filter(|_| (id, operation) != (MSG_GS, 0));
    let has_stream = kind == Some(SymbolKind::GsOp) && operation != 0;
    match (symbol_name(target, SymbolKind::Message, id), operation_name) {
        (Some(name), None) if kind.is_none() && value == id => write!(f, "sendmsg({name})"),
        (Some(name), Some(operation)) if has_stream => write!(f, "sendmsg({name}, {operation}, {stream})"),
        (Some(name), Some(operation)) if stream == 0 => write!(f, "sendmsg({name}, {operation})"),
        _ => write!(f, "sendmsg({id}, {operation}, {stream})"),
    }
}

fn read_message(cursor: &mut Cursor, target: &Target) -> Result<u32> {
    let id = named(cursor, target, SymbolKind::Message, message_mask(target))?;
    let kind = operations(target, id).unwrap_or(SymbolKind::GsOp);
    let operation = if cursor.eat(",") { named(cursor, target, kind, 7)? } else { 0 };
    let stream = if cursor.eat(",") { cursor.integer_up_to(3)? } else { 0 };
    Ok(id | operation << 4 | stream << 8)
}

fn read_gpr_idx(cursor: &mut Cursor) -> Result<u32> {
    let mut modes = 0;
    while let Some(bit) = GPR_IDX_MODES.iter().position(|&mode| mode == cursor.peek_word()) {
        cursor.word();
        cursor.eat(",");
        modes |= 1 << bit;
    }
    Ok(modes)
}

pub(super) fn write(f: &mut Formatter, target: &Target, ty: Type, value: i32) -> fmt::Result {
    let value = u32::from(value as u16);
    match ty {
        Type::Waitcnt | Type::Depctr | Type::Delay => write_parts(f, target, ty, value),
        Type::Hwreg => write_hwreg(f, target, value),
        Type::Sendmsg => write_message(f, target, value),
        Type::GprIdx if value < 16 => {
            f.write_str("gpr_idx(")?;
            join(f, (0..4).filter(|bit| value >> bit & 1 != 0), ",", |f, bit| f.write_str(GPR_IDX_MODES[bit]))?;
            f.write_str(")")
        }
        Type::Attr => write!(f, "attr{}.{}", value >> 2, CHANNELS[value as usize & 3]),
        Type::Param if value < 3 => f.write_str(PARAMETERS[value as usize]),
        Type::Label | Type::Optional => write!(f, "{value}"),
        Type::Count if value <= 64 => write!(f, "{value}"),
        _ => write!(f, "{value:#x}"),
    }
}

/// Reads the symbolic spelling of a `ty`, if that comes next.
pub(super) fn read(cursor: &mut Cursor, target: &Target, ty: Type) -> Result<Option<u32>> {
    let word = cursor.peek_word();
    let value = match ty {
        Type::Waitcnt | Type::Depctr | Type::Delay => return read_parts(cursor, target, ty),
        Type::Hwreg if cursor.eat_call("hwreg") => read_hwreg(cursor, target)?,
        Type::Sendmsg if cursor.eat_call("sendmsg") => read_message(cursor, target)?,
        Type::GprIdx if cursor.eat_call("gpr_idx") => read_gpr_idx(cursor)?,
        _ => {
            let value = match ty {
                Type::Param => PARAMETERS.iter().position(|&name| name == word).map(|index| index as u32),
                Type::Attr => attribute(word),
                Type::Version => [("UC_VERSION_GFX10", 4), ("UC_VERSION_GFX11", 6), ("UC_VERSION_GFX12", 9)]
                    .into_iter()
                    .find_map(|(name, value)| (name == word).then_some(value)),
                _ => None,
            };
            return Ok(value.inspect(|_| cursor.advance(word.len())));
        }
    };
    cursor.expect(")").map(|()| Some(value))
}

fn attribute(word: &str) -> Option<u32> {
    let (number, channel) = word.strip_prefix("attr")?.split_once('.')?;
    Some(u32::from(number.parse::<u8>().ok()?) << 2 | CHANNELS.iter().position(|&name| name == channel)? as u32)
}
