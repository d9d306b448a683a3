//! Integer and bitwise operations, as the vector unit has them.

use super::{Definition, Lane, flagged, low_bits, value};

pub(super) fn find(stem: &str) -> Option<Definition> {
    arithmetic(stem)
        .or_else(|| ordering(stem))
        .or_else(|| bitwise(stem))
        .or_else(|| shift(stem))
        .or_else(|| bytes(stem))
}

fn arithmetic(stem: &str) -> Option<Definition> {
    Some(match stem {
        "add" => value("ss", |x| x.fit(x.int(0) + x.int(1))),
        "sub" => value("ss", |x| x.fit(x.int(0) - x.int(1))),
        "subrev" => value("ss", |x| x.fit(x.int(1) - x.int(0))),
        "add_co" => flagged("ss", |x| carry(x, x.int(0) + x.int(1))),
        "sub_co" => flagged("ss", |x| carry(x, x.int(0) - x.int(1))),
        "subrev_co" => flagged("ss", |x| carry(x, x.int(1) - x.int(0))),
        "add_co_ci" | "addc" => flagged("ssc", |x| carry(x, x.int(0) + x.int(1) + x.int(2))),
        "sub_co_ci" | "subb" => flagged("ssc", |x| carry(x, x.int(0) - x.int(1) - x.int(2))),
        "subrev_co_ci" => flagged("ssc", |x| carry(x, x.int(1) - x.int(0) - x.int(2))),
        "add3" => value("sss", |x| x.raw[0] + x.raw[1] + x.raw[2]),
        "xad" => value("sss", |x| (x.raw[0] ^ x.raw[1]) + x.raw[2]),
        "mul" | "mul_lo" => value("ss", |x| x.fit(x.int(0).wrapping_mul(x.int(1)))),
        "mul_hi" => value("ss", |x| ((x.int(0) * x.int(1)) >> 32) as u64),
        "mad" | "mad_legacy" => value("ssd", |x| x.fit(x.int(0) * x.int(1) + x.int(2))),
        "mad_co" => flagged("ssd", |x| {
            let sum = x.int(0) * x.int(1) + x.int(2);
            (x.fit(sum), sum >> 64 & 1 != 0)
        }),
        _ => return None,
    })
}

/// The result, and whether it does not fit: a carry, a borrow or a signed overflow.
pub(super) fn carry(x: &Lane, exact: i128) -> (u64, bool) {
    (x.fit(exact), x.op.result.int(exact as u64) != exact)
}

fn ordering(stem: &str) -> Option<Definition> {
    Some(match stem {
        "min" => value("ss", |x| x.int(0).min(x.int(1)) as u64),
        "max" => value("ss", |x| x.int(0).max(x.int(1)) as u64),
        "min3" => value("sss", |x| x.int(0).min(x.int(1)).min(x.int(2)) as u64),
        "max3" => value("sss", |x| x.int(0).max(x.int(1)).max(x.int(2)) as u64),
        "minmax" => value("sss", |x| x.int(0).min(x.int(1)).max(x.int(2)) as u64),
        "maxmin" => value("sss", |x| x.int(0).max(x.int(1)).min(x.int(2)) as u64),
        "med3" => value("sss", |x| x.int(2).clamp(x.int(0).min(x.int(1)), x.int(0).max(x.int(1))) as u64),
        _ => return None,
    })
}

fn bitwise(stem: &str) -> Option<Definition> {
    Some(match stem {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => value("s", |x| x.raw[0]),
        "cndmask" => value("ssc", |x| x.raw[x.raw[2] as usize]),
        "not" => value("s", |x| !x.raw[0]),
        "and" => value("ss", |x| x.raw[0] & x.raw[1]),
        "or" => value("ss", |x| x.raw[0] | x.raw[1]),
        "xor" => value("ss", |x| x.raw[0] ^ x.raw[1]),
        "xnor" => value("ss", |x| !(x.raw[0] ^ x.raw[1])),
        "or3" => value("sss", |x| x.raw[0] | x.raw[1] | x.raw[2]),
        "xor3" => value("sss", |x| x.raw[0] ^ x.raw[1] ^ x.raw[2]),
        "and_or" => value("sss", |x| x.raw[0] & x.raw[1] | x.raw[2]),
        "bfi" => value("sss", |x| x.raw[0] & x.raw[1] | !x.raw[0] & x.raw[2]),
        "bitop3" => value("sss", |x| {
            let term = |row: u8, input: usize| if row & 4 >> input != 0 { x.raw[input] } else { !x.raw[input] };
            let rows = (0..8).filter(|row| x.op.detail >> row & 1 != 0);
            rows.fold(0, |bits, row| bits | term(row, 0) & term(row, 1) & term(row, 2))
        }),
        "bfrev" | "brev" => value("s", |x| x.raw[0].reverse_bits() >> (64 - x.width())),
        "bcnt" => value("ss", |x| u64::from(x.raw[0].count_ones()) + x.raw[1]),
        // The executor supplies the mask of the lanes below this one.
        "mbcnt_lo" | "mbcnt_hi" => value("sss", |x| u64::from((x.raw[0] & x.raw[2]).count_ones()) + x.raw[1]),
        "clz" => value("s", |x| leading_zeros(x.raw[0], x.width())),
        "cls" => value("s", |x| leading_zeros((x.int(0) ^ x.int(0) >> 127) as u64, x.width())),
        "ctz" => value("s", |x| trailing_zeros(x.raw[0])),
        "prng" => value("s", |x| (x.raw[0] << 1) ^ ((x.raw[0] >> 31) * 197)),
        _ => return None,
    })
}

fn leading_zeros(bits: u64, width: u32) -> u64 {
    if bits == 0 { u64::MAX } else { (bits.leading_zeros() + width - 64).into() }
}

pub(super) fn trailing_zeros(bits: u64) -> u64 {
    if bits == 0 { u64::MAX } else { bits.trailing_zeros().into() }
}

fn shift(stem: &str) -> Option<Definition> {
    Some(match stem {
        "lshl" => value("su", |x| x.raw[0] << x.count(1)),
        "lshr" | "ashr" => value("su", |x| (x.int(0) >> x.count(1)) as u64),
        "lshlrev" => value("ns", |x| x.raw[1] << x.count(0)),
        "lshrrev" | "ashrrev" => value("ns", |x| (x.int(1) >> x.count(0)) as u64),
        "lshl_or" => value("sus", |x| x.raw[0] << x.count(1) | x.raw[2]),
        "lshl_add" => value("sus", |x| {
            let count = if x.width() == 64 { x.count(1) & 7 } else { x.count(1) };
            (x.raw[0] << count).wrapping_add(x.raw[2])
        }),
        "add_lshl" => value("ssu", |x| (x.raw[0] + x.raw[1]) << x.count(2)),
        "alignbit" => value("ssu", |x| (x.raw[0] << 32 | x.raw[1]) >> x.count(2)),
        "alignbyte" => value("ssu", |x| (x.raw[0] << 32 | x.raw[1]) >> (8 * (x.raw[2] & 3))),
        "bfm" => value("uu", |x| low_bits(x.count(0)) << x.count(1)),
        "bfe" => value("suu", |x| extract(x, x.count(1), x.count(2))),
        "ashr_pk" => value("ssu>h", |x| {
            let byte = |input| x.op.named[0].saturate(x.int(input) >> (x.raw[2] & 31));
            byte(1) << 8 | byte(0)
        }),
        _ => return None,
    })
}

/// A field of the first input, extended as its type says.
pub(super) fn extract(x: &Lane, offset: u32, width: u32) -> u64 {
    let field = super::Type { bits: width.min(64) as u8, ..x.op.inputs[0] };
    field.int((x.int(0) >> offset) as u64) as u64
}

fn bytes(stem: &str) -> Option<Definition> {
    Some(match stem {
        "perm" => value("sss", |x| gather_bytes(|at| permute(x.raw[0] << 32 | x.raw[1], byte(x.raw[2], at)))),
        "lerp" => value("uuu>u", |x| {
            gather_bytes(|at| (byte(x.raw[0], at) + byte(x.raw[1], at) + (byte(x.raw[2], at) & 1)) >> 1)
        }),
        "sad" => {
            value("uuu>u", |x| x.fit((differences(x.raw[0], x.raw[1], x.op.named[1].bits, false) + x.raw[2]).into()))
        }
        "msad" => value("uuu>u", |x| x.fit((differences(x.raw[0], x.raw[1], 8, true) + x.raw[2]).into())),
        "sad_hi" => value("uuu>u", |x| x.fit(((differences(x.raw[0], x.raw[1], 8, false) << 16) + x.raw[2]).into())),
        "qsad_pk" => value("UuU>U", |x| sliding_differences(x, false)),
        "mqsad_pk" => value("UuU>U", |x| sliding_differences(x, true)),
        "sat_pk" => value("u>h", |x| {
            let [to, from] = x.op.named;
            to.saturate(from.int(x.raw[0] >> 16)) << 8 | to.saturate(from.int(x.raw[0]))
        }),
        _ => return None,
    })
}

fn byte(bits: u64, at: u64) -> u64 {
    bits >> (8 * at) & 0xff
}

fn gather_bytes(byte_at: impl Fn(u64) -> u64) -> u64 {
    (0..4).fold(0, |bits, at| bits | byte_at(at) << (8 * at))
}

fn permute(bytes: u64, selector: u64) -> u64 {
    match selector {
        0..8 => byte(bytes, selector),
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    }
}

/// The sum of absolute differences. A masked one skips elements whose reference is zero.
fn differences(data: u64, reference: u64, bits: u8, masked: bool) -> u64 {
    let element = |word: u64, at: u32| word >> at & low_bits(bits.into());
    let counted = (0..32).step_by(bits.into()).filter(|&at| !masked || element(reference, at) != 0);
    counted.map(|at| element(data, at).abs_diff(element(reference, at))).sum()
}

fn sliding_differences(x: &Lane, masked: bool) -> u64 {
    (0..4).fold(0, |sums, at| {
        let sum = differences(x.raw[0] >> (8 * at), x.raw[1], 8, masked) + (x.raw[2] >> (16 * at) & 0xffff);
        sums | if x.op.clamp { sum.min(0xffff) } else { sum & 0xffff } << (16 * at)
    })
}
