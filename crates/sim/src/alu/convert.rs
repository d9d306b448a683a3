//! Conversions and dot products: the operations whose inputs and result differ in kind.

use super::{Class, Definition, Lane, Type, round_directed, value};
use crate::float::{Float, power_of_two, round_magnitude, sum_to_odd};

pub(super) fn find(stem: &str, to: Type, from: Type) -> Option<Definition> {
    let is_byte = |of: Type| matches!(of.class, Class::Fp8 | Class::Bf8);
    Some(match stem {
        // The executor picks the byte or half that these read.
        "cvt" if is_byte(from) => value("s", |x| x.round(decode_fp8(x.op.inputs[0], x.raw[0], x.mode.fp8_fnuz))),
        "cvt" if from.class == Class::Brain => value("s", |x| x.raw[0] << 16),
        "cvt" => match (to.is_float(), from.is_float()) {
            (true, true) => value("s", |x| x.round(x.float(0))),
            (true, false) => value("s", |x| x.round(x.int(0) as f64)),
            (false, true) => value("s", |x| x.op.result.saturate(x.float(0) as i128)),
            (false, false) => value("s", |x| x.int(0) as u64),
        },
        "cvt_hi" => value("u", |x| x.round(x.float_as(Type::F16, x.raw[0] >> 16))),
        "cvt_ubyte0" => value("u", |x| x.round((x.raw[0] & 0xff) as f64)),
        "cvt_ubyte1" => value("u", |x| x.round((x.raw[0] >> 8 & 0xff) as f64)),
        "cvt_ubyte2" => value("u", |x| x.round((x.raw[0] >> 16 & 0xff) as f64)),
        "cvt_ubyte3" => value("u", |x| x.round((x.raw[0] >> 24) as f64)),
        "cvt_off" => value("s", |x| x.round(x.int(0) as f64 / 16.0)),
        "cvt_floor" => value("s", |x| x.op.result.saturate(x.float(0).floor() as i128)),
        "cvt_nearest" => value("s", |x| x.op.result.saturate((x.float(0) + 0.5).floor() as i128)),
        "cvt_norm" => value("s", |x| normalised(x, 0)),
        "cvt_pk_norm" => value("ss>u", |x| pair(x, |input| normalised(x, input))),
        "cvt_pk_rtz" => value("ss>u", |x| {
            let flushed = |raw| if x.denormals(Type::F16) & 2 == 0 { Type::F16.flushed(raw) } else { raw };
            pair(x, |input| flushed(round_directed(Type::F16, x.float(input), false)))
        }),
        "cvt_pk" if is_byte(to) => value("ss>h", |x| pair(x, |input| encode_fp8(x, x.float(input)))),
        "cvt_sr" if is_byte(to) => value("su", stochastic),
        "cvt_pk" if to.bits == 8 => value("suu>u", insert_byte),
        "cvt_pkaccum" => value("suA>u", insert_byte),
        "cvt_pk" if to.is_float() => value("ss>u", |x| pair(x, |input| x.round_as(x.op.named[0], x.float(input)))),
        "cvt_pk" if from.is_float() => {
            value("ss>u", |x| pair(x, |input| x.op.named[0].saturate(x.float(input) as i128)))
        }
        "cvt_pk" => value("ss>u", |x| pair(x, |input| x.op.named[0].saturate(x.int(input)))),
        "dot2" | "dot4" | "dot8" => value("uud", if to.is_float() { float_dot } else { integer_dot }),
        "dot2acc" | "dot2c" | "dot4c" | "dot8c" => value("uuD", if to.is_float() { float_dot } else { integer_dot }),
        _ => return None,
    })
}

fn pair(x: &Lane, element: impl Fn(usize) -> u64) -> u64 {
    element(1) << x.op.named[0].bits | element(0)
}

fn normalised(x: &Lane, input: usize) -> u64 {
    let to = x.op.named[0];
    let steps = to.saturate(i128::MAX) as f64;
    to.saturate((x.float(input).clamp(-1.0, 1.0) * steps).round_ties_even() as i128)
}

fn insert_byte(x: &Lane) -> u64 {
    let at = 8 * (x.raw[1] & 3);
    x.raw[2] & !(0xff << at) | Type::unsigned(8).saturate(x.float(0).round_ties_even() as i128) << at
}

/// The fraction bits and the bias of an 8-bit float.
fn fp8_layout(of: Type, fnuz: bool) -> (u32, i32) {
    let (fraction_bits, bias) = if of.class == Class::Fp8 { (3, 7) } else { (2, 15) };
    (fraction_bits, bias + i32::from(fnuz))
}

pub(crate) fn decode_fp8(of: Type, raw: u64, fnuz: bool) -> f64 {
    let (fraction_bits, bias) = fp8_layout(of, fnuz);
    let (exponent, fraction) = ((raw & 0x7f) >> fraction_bits, raw & ((1 << fraction_bits) - 1));
    let magnitude = match (fnuz, of.class, raw & 0x7f) {
        (true, _, 0) if raw & 0x80 != 0 => f64::NAN,
        (false, Class::Fp8, 0x7f) | (false, Class::Bf8, 0x7d..) => f64::NAN,
        (false, Class::Bf8, 0x7c) => f64::INFINITY,
        _ => {
            let significand = fraction | u64::from(exponent != 0) << fraction_bits;
            significand as f64 * power_of_two(exponent.max(1) as i32 - bias - fraction_bits as i32)
        }
    };
    if raw & 0x80 != 0 { -magnitude } else { magnitude }
}

fn encode_fp8(x: &Lane, value: f64) -> u64 {
    let (to, fnuz) = (x.op.named[0], x.mode.fp8_fnuz);
    let (fraction_bits, bias) = fp8_layout(to, fnuz);
    let (largest, overflow, nan) = match to.class {
        _ if fnuz => (0x7f, 0x80, 0x80),
        Class::Fp8 => (0x7e, 0x7f, 0x7f),
        _ => (0x7b, 0x7c, 0x7e),
    };
    let saturates = x.mode.register & super::Mode::FP16_OVERFLOW != 0 && value.is_finite();
    let magnitude = match round_magnitude(value, fraction_bits, bias) {
        _ if value.is_nan() => nan,
        magnitude if magnitude <= largest => magnitude,
        _ if saturates => largest,
        _ => overflow,
    };
    if value.is_sign_negative() && !(fnuz && magnitude == 0) { 0x80 | magnitude } else { magnitude }
}

/// Adds random bits below the last kept one, then truncates.
fn stochastic(x: &Lane) -> u64 {
    let (fraction_bits, bias) = fp8_layout(x.op.named[0], x.mode.fp8_fnuz);
    let value = x.float(0);
    let step = power_of_two((value.exponent() - 1023).clamp(1 - bias, 128) - fraction_bits as i32);
    let noise = (x.raw[1] >> (9 + fraction_bits)) as f64 * power_of_two(fraction_bits as i32 - 23);
    encode_fp8(x, ((value.abs() / step + noise).floor() * step).copysign(value))
}

fn integer_dot(x: &Lane) -> u64 {
    let element = |input: usize, at| {
        let of = x.op.named[input];
        if x.op.detail >> input & 1 != 0 { Type { class: Class::Signed, ..of } } else { of }.int(x.raw[input] >> at)
    };
    let products = (0..32).step_by(x.op.named[0].bits.into()).map(|at| element(0, at) * element(1, at));
    x.fit(products.sum::<i128>() + x.int(2))
}

fn float_dot(x: &Lane) -> u64 {
    let element = |input: usize, at: u32| match x.op.named[input] {
        of if of.bits == 8 => decode_fp8(of, x.raw[input] >> at & 0xff, x.mode.fp8_fnuz),
        of => of.float(x.raw[input] >> at),
    };
    let products = (0..32).step_by(x.op.named[0].bits.into()).map(|at| element(0, at) * element(1, at));
    x.round(sum_to_odd(products.sum(), x.float(2)))
}
