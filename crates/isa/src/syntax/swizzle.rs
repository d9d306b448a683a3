//! The offset of `ds_swizzle_b32`, which is a permutation of lanes, both ways.

use std::fmt::{self, Formatter};

use super::cursor::{Cursor, Result, error};
use crate::{Generation, Target};

const QUAD_PERM: u32 = 0x8000;
const ROTATE: u32 = 0xc000;
const FFT: u32 = 0xe000;

fn bitmask(and: u32, or: u32, xor: u32) -> u32 {
    and | or << 5 | xor << 10
}

/// What each letter of a `BITMASK_PERM` does to a bit of the lane number.
const LETTERS: [(char, u32); 4] = [('0', 0), ('1', 1 << 5), ('p', 1), ('i', 1 | 1 << 10)];

pub(super) fn write(f: &mut Formatter, target: &Target, value: u32) -> fmt::Result {
    let (and, or, xor) = (value & 31, value >> 5 & 31, value >> 10 & 31);
    let has_rotate = target.generation() >= Generation::Gfx9;
    match value {
        FFT.. if has_rotate => write!(f, "swizzle(FFT,{and})"),
        ROTATE.. if has_rotate => write!(f, "swizzle(ROTATE,{},{or})", xor & 1),
        QUAD_PERM..=0x80ff => {
            write!(f, "swizzle(QUAD_PERM,{},{},{},{})", value & 3, value >> 2 & 3, value >> 4 & 3, value >> 6 & 3)
        }
        0x8100.. => write!(f, "{value}"),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => write!(f, "swizzle(SWAP,{xor})"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            write!(f, "swizzle(REVERSE,{})", xor + 1)
        }
        _ if and < 31 && (32 - and).is_power_of_two() && or < 32 - and && xor == 0 => {
            write!(f, "swizzle(BROADCAST,{},{or})", 32 - and)
        }
        _ => {
            let letter = |bit: u32| LETTERS.iter().find(|letter| letter.1 == value >> bit & bitmask(1, 1, 1));
            // Some masks have no letters that assemble back to them.
            match (0..5).rev().map(|bit| letter(bit).map(|letter| letter.0)).collect::<Option<String>>() {
                Some(letters) => write!(f, "swizzle(BITMASK_PERM,\"{letters}\")"),
                None => write!(f, "{value}"),
            }
        }
    }
}

fn argument(cursor: &mut Cursor, most: u32) -> Result<u32> {
    cursor.expect(",")?;
    cursor.integer_up_to(most)
}

fn group_size(cursor: &mut Cursor, least: u32, most: u32) -> Result<u32> {
    let at = cursor.at;
    let size = argument(cursor, most)?;
    if size >= least && size.is_power_of_two() {
        Ok(size)
    } else {
        error(at, format!("expected a power of two from {least} to {most}"))
    }
}

/// Reads what follows `swizzle(`.
pub(super) fn read(cursor: &mut Cursor, target: &Target) -> Result<u32> {
    let at = cursor.at;
    let has_rotate = target.generation() >= Generation::Gfx9;
    let value = match cursor.word() {
        "FFT" if has_rotate => FFT | argument(cursor, 31)?,
        "ROTATE" if has_rotate => ROTATE | argument(cursor, 1)? << 10 | argument(cursor, 31)? << 5,
        "QUAD_PERM" => (0..4).try_fold(QUAD_PERM, |all, lane| Ok(all | argument(cursor, 3)? << (2 * lane)))?,
        "SWAP" => bitmask(31, 0, group_size(cursor, 1, 16)?),
        "REVERSE" => bitmask(31, 0, group_size(cursor, 2, 32)? - 1),
        "BROADCAST" => {
            let size = group_size(cursor, 2, 32)?;
            bitmask(32 - size, argument(cursor, size - 1)?, 0)
        }
        "BITMASK_PERM" => {
            cursor.expect(",")?;
            cursor.expect("\"")?;
            let (at, letters) = (cursor.at, cursor.word());
            let value = letters.chars().try_fold(0, |all, c| Some(all << 1 | LETTERS.iter().find(|it| it.0 == c)?.1));
            cursor.expect("\"")?;
            value.filter(|_| letters.len() == 5).map_or_else(|| error(at, "expected five of 0, 1, p and i"), Ok)?
        }
        _ => return error(at, "expected a swizzle mode of this processor"),
    };
    cursor.expect(")").map(|()| value)
}
