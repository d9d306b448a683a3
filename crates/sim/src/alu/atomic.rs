//! The updates of atomic instructions. The inputs are the old value, the data, and for some a second operand.

use super::{Definition, Lane, Type, min_max, value};

pub(super) fn find(stem: &str, of: Type) -> Option<Definition> {
    Some(match stem {
        "swap" | "storexchg" => value("ss", |x| x.raw[1]),
        "cmpswap" | "cmpstore" => value("sss", |x| x.raw[usize::from(equal(x, 2))]),
        "cmpst" => value("sss", |x| x.raw[2 * usize::from(equal(x, 1))]),
        "min" if of.is_float() => value("ss", |x| min_max(x.op.result, x.raw[0], x.raw[1], false)),
        "max" if of.is_float() => value("ss", |x| min_max(x.op.result, x.raw[0], x.raw[1], true)),
        "add" if of.is_float() => return super::real::find(stem),
        "pk_add" => value("uu>u", |x| {
            let of = x.op.named[0];
            let half = |at: u32| of.narrow(of.float(x.raw[0] >> at) + of.float(x.raw[1] >> at)) << at;
            half(0) | half(16)
        }),
        "add" | "sub" | "and" | "or" | "xor" | "min" | "max" => return super::integer::find(stem),
        "rsub" => return super::integer::find("subrev"),
        "inc" => value("ss", |x| if x.raw[0] >= x.raw[1] { 0 } else { x.raw[0] + 1 }),
        "dec" => value("ss", |x| if x.raw[0] == 0 || x.raw[0] > x.raw[1] { x.raw[1] } else { x.raw[0] - 1 }),
        "csub" | "sub_clamp" => value("ss", |x| x.raw[0].saturating_sub(x.raw[1])),
        "cond_sub" => value("ss", |x| x.raw[0].checked_sub(x.raw[1]).unwrap_or(x.raw[0])),
        "wrap" => value("sss", |x| x.raw[0].checked_sub(x.raw[1]).unwrap_or(x.raw[0] + x.raw[2])),
        "mskor" => value("sss", |x| x.raw[0] & !x.raw[1] | x.raw[2]),
        _ => return None,
    })
}

/// Whether the old value equals an operand.
fn equal(x: &Lane, input: usize) -> bool {
    if x.op.result.is_float() { x.float(0) == x.float(input) } else { x.raw[0] == x.raw[input] }
}
