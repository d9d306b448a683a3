//! Integer operations that only the scalar unit has, or that differ there because they write SCC.

use super::integer::{self, carry, extract, trailing_zeros};
use super::{Definition, Function, Lane, Type, flagged, value};

fn tested(signature: &'static str, function: fn(&Lane) -> u64) -> Definition {
    (signature, Function::Tested(function))
}

pub(super) fn find(stem: &str, of: Type) -> Option<Definition> {
    Some(match stem {
        "and" | "or" | "xor" | "xnor" | "not" | "lshl" | "lshr" | "ashr" => match integer::find(stem)? {
            (signature, Function::Value(function)) => tested(signature, function),
            other => other,
        },
        "nand" => tested("ss", |x| !(x.raw[0] & x.raw[1])),
        "nor" => tested("ss", |x| !(x.raw[0] | x.raw[1])),
        "and_not0" => tested("ss", |x| !x.raw[0] & x.raw[1]),
        "and_not1" => tested("ss", |x| x.raw[0] & !x.raw[1]),
        "or_not0" => tested("ss", |x| !x.raw[0] | x.raw[1]),
        "or_not1" => tested("ss", |x| x.raw[0] | !x.raw[1]),
        "add" if of.bits == 32 => flagged("ss", |x| carry(x, x.int(0) + x.int(1))),
        "sub" if of.bits == 32 => flagged("ss", |x| carry(x, x.int(0) - x.int(1))),
        "addk" => flagged("Ds", |x| carry(x, x.int(0) + x.int(1))),
        "mulk" => value("Ds", |x| (x.int(0) * x.int(1)) as u64),
        "lshl1_add" => flagged("ss", |x| carry(x, x.int(0) * 2 + x.int(1))),
        "lshl2_add" => flagged("ss", |x| carry(x, x.int(0) * 4 + x.int(1))),
        "lshl3_add" => flagged("ss", |x| carry(x, x.int(0) * 8 + x.int(1))),
        "lshl4_add" => flagged("ss", |x| carry(x, x.int(0) * 16 + x.int(1))),
        "min" => flagged("ss", |x| (x.int(0).min(x.int(1)) as u64, x.int(0) < x.int(1))),
        "max" => flagged("ss", |x| (x.int(0).max(x.int(1)) as u64, x.int(0) > x.int(1))),
        "abs" => tested("s", |x| x.int(0).unsigned_abs() as u64),
        "absdiff" => tested("ss", |x| ((x.int(0) - x.int(1)) as i32).unsigned_abs().into()),
        "movk" | "sext" => value("s", |x| x.int(0) as u64),
        "cmov" | "cmovk" => value("Dsc", |x| x.raw[x.raw[2] as usize]),
        "cselect" => value("ssc", |x| x.raw[1 - x.raw[2] as usize]),
        "bfe" => tested("su", |x| extract(x, x.count(1), x.raw[1] as u32 >> 16 & 0x7f)),
        _ => return bits(stem),
    })
}

fn bits(stem: &str) -> Option<Definition> {
    Some(match stem {
        "bcnt0" => tested("s", |x| (x.width() - x.raw[0].count_ones()).into()),
        "bcnt1" => tested("s", |x| x.raw[0].count_ones().into()),
        "ff0" => value("s", |x| trailing_zeros(!x.raw[0] & x.op.inputs[0].mask())),
        "bitcmp0" => flagged("su>", |x| (0, x.raw[0] >> (x.raw[1] as u32 % x.width()) & 1 == 0)),
        "bitcmp1" => flagged("su>", |x| (0, x.raw[0] >> (x.raw[1] as u32 % x.width()) & 1 == 1)),
        "bitset0" => value("Du", |x| x.raw[0] & !(1 << x.count(1))),
        "bitset1" => value("Du", |x| x.raw[0] | 1 << x.count(1)),
        "bitreplicate" => value("s", |x| (0..32).fold(0, |bits, at| bits | ((x.raw[0] >> at & 1) * 3) << (2 * at))),
        "wqm" => tested("s", |x| occupied_quads(x).fold(0, |bits, quad| bits | 15 << (4 * quad))),
        "quadmask" => tested("s", |x| occupied_quads(x).fold(0, |bits, quad| bits | 1 << quad)),
        "pack_ll" => value("uu", |x| x.raw[1] << 16 | x.raw[0] & 0xffff),
        "pack_lh" => value("uu", |x| x.raw[1] & !0xffff | x.raw[0] & 0xffff),
        "pack_hl" => value("uu", |x| x.raw[1] << 16 | x.raw[0] >> 16),
        "pack_hh" => value("uu", |x| x.raw[1] & !0xffff | x.raw[0] >> 16),
        _ => return None,
    })
}

fn occupied_quads(x: &Lane) -> impl Iterator<Item = u32> {
    (0..16).filter(|quad| x.raw[0] >> (4 * quad) & 15 != 0)
}
