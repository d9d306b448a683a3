//! Floating-point operations, for every width.

use super::{Class, Definition, Lane, Mode, Type, flagged, round_directed, scramble, value, with_format};
use crate::float::{Bf16, F16, Float, power_of_two, scale, split, sum_to_odd};
use std::f64::consts::TAU;

/// The first 1201 bits of the fraction of 2/pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

pub(super) fn find(stem: &str) -> Option<Definition> {
    arithmetic(stem).or_else(|| ordering(stem)).or_else(|| approximate(stem)).or_else(|| parts(stem))
}

/// The width of the floats whose denormals an operation flushes whatever the mode, or 0.
pub(super) fn flushed_width(stem: &str, of: Type) -> u8 {
    match stem.split('_').next() {
        Some("mad") if stem.contains("mix") => 32,
        Some("mad" | "mac" | "madak" | "madmk") => of.bits,
        Some("rcp" | "rsq" | "sqrt" | "exp" | "log") => 32,
        _ => 0,
    }
}

fn arithmetic(stem: &str) -> Option<Definition> {
    Some(match stem {
        "add" => value("ss", |x| x.round(sum(x, x.float(0), x.float(1)))),
        "sub" => value("ss", |x| x.round(sum(x, x.float(0), -x.float(1)))),
        "subrev" => value("ss", |x| x.round(sum(x, x.float(1), -x.float(0)))),
        "mul" => value("ss", |x| x.round(x.float(0) * x.float(1))),
        "fma" | "fmaak" | "fmamk" | "fma_legacy" | "fma_mix" => value("sss", |x| x.round(fused(x))),
        "fmac" => value("ssD", |x| x.round(fused(x))),
        // These round to f32 first, and then to f16.
        "fma_mixlo" | "fma_mixhi" => value("sss", |x| x.round(f64::from(fused(x) as f32))),
        "mad_mixlo" | "mad_mixhi" => value("sss", |x| {
            let single = |value: f64| x.float_as(Type::F32, Type::F32.narrow(value));
            x.round(single(sum(x, single(x.float(0) * x.float(1)), x.float(2))))
        }),
        "mad" | "madak" | "madmk" | "mad_mix" => value("sss", |x| unfused(x, x.float(0) * x.float(1))),
        "mac" => value("ssD", |x| unfused(x, x.float(0) * x.float(1))),
        "mul_dx9_zero" => value("ss", |x| x.round(zero_wins(x))),
        "fma_dx9_zero" => value("sss", |x| x.round(sum(x, zero_wins(x), x.float(2)))),
        "fmac_dx9_zero" => value("ssD", |x| x.round(sum(x, zero_wins(x), x.float(2)))),
        // The 16-bit one is "legacy" only in how it writes its destination.
        "mad_legacy" => {
            value("sss", |x| unfused(x, if x.width() == 16 { x.float(0) * x.float(1) } else { zero_wins(x) }))
        }
        "mac_legacy" => value("ssD", |x| unfused(x, zero_wins(x))),
        "mullit" => value("sss", |x| {
            let lowest = f64::from(f32::MIN);
            x.round(if x.float(1) > lowest && x.float(2) > 0.0 { zero_wins(x) } else { lowest })
        }),
        "div_scale" => flagged("sss", div_scale),
        "div_fmas" => value("sssc", div_fmas),
        "div_fixup" | "div_fixup_legacy" => value("sss", div_fixup),
        "cubeid" => value("sss", |x| x.round(cube(x)[0])),
        "cubesc" => value("sss", |x| x.round(cube(x)[1])),
        "cubetc" => value("sss", |x| x.round(cube(x)[2])),
        "cubema" => value("sss", |x| x.round(cube(x)[3])),
        _ => return None,
    })
}

#[inline]
fn sum(x: &Lane, a: f64, b: f64) -> f64 {
    match x.op.result.bits {
        64 => a + b,
        // Rounding down, opposite values cancel to a negative zero.
        _ if x.mode.rounding(x.op.result) == 2 => -sum_to_odd(-a, -b),
        _ => sum_to_odd(a, b),
    }
}

#[inline]
fn fused(x: &Lane) -> f64 {
    let [a, b, c] = [x.float(0), x.float(1), x.float(2)];
    if x.op.result.bits == 64 { a.mul_add(b, c) } else { sum(x, a * b, c) }
}

fn unfused(x: &Lane, product: f64) -> u64 {
    let of = x.op.result;
    x.round(sum(x, x.float_as(of, of.narrow(product)), x.float(2)))
}

/// A product in which zero times anything is zero.
fn zero_wins(x: &Lane) -> f64 {
    if x.float(0) == 0.0 || x.float(1) == 0.0 { 0.0 } else { x.float(0) * x.float(1) }
}

fn exponent(x: &Lane, input: usize) -> i32 {
    with_format!(x.op.inputs[input], T => T::from_raw(x.raw[input]).exponent())
}

/// Scales the numerator or the denominator (input 0 is one of them) so that no step of a division leaves the
/// normal range. The flag says that only one was scaled, which `div_fmas` must undo.
fn div_scale(x: &Lane) -> (u64, bool) {
    let [operand, denominator, numerator] = [x.float(0), x.float(1), x.float(2)];
    let (step, near_overflow, tiny, least) =
        if x.width() == 64 { (128, 768, 53, f64::MIN_POSITIVE) } else { (64, 96, 23, f32::MIN_POSITIVE.into()) };
    if numerator == 0.0 || denominator == 0.0 {
        return (x.round(f64::NAN), false);
    }
    let only = |which: f64, by: i32| (if operand == which { by } else { 0 }, true);
    let (by, flag) = match ((1.0 / denominator).abs() < least, (numerator / denominator).abs() < least) {
        _ if exponent(x, 2) - exponent(x, 1) >= near_overflow => only(denominator, step),
        _ if denominator.abs() < least => (step, false),
        (true, true) => only(denominator, -step),
        (true, false) => (-step, false),
        (false, true) => only(numerator, step),
        (false, false) => (if exponent(x, 2) <= tiny { step } else { 0 }, false),
    };
    (x.round(scale(operand, by)), flag)
}

fn div_fmas(x: &Lane) -> u64 {
    let [a, b, c] = [0, 1, 2].map(|input| x.op.result.float(x.raw[input]));
    let by = x.raw[3] as i32 * 2 * x.width() as i32 * if c.abs() >= 1.0 { 1 } else { -1 };
    if x.width() == 32 {
        return x.round(scale(sum(x, a * b, c), by));
    }
    // Scaling into the denormals rounds a second time, which goes wrong only on a tie that the first rounding made.
    let rounded = a.mul_add(b, c);
    let (error, half_step) = (a.mul_add(b, c - rounded), power_of_two(128 - 1075));
    let false_tie = by < 0 && error != 0.0 && (scale(scale(rounded, by), -by) - rounded).abs() == half_step;
    x.round(scale(if false_tie { rounded + half_step.copysign(error) } else { rounded }, by))
}

fn div_fixup(x: &Lane) -> u64 {
    let [quotient, denominator, numerator] = [x.float(0), x.float(1), x.float(2)];
    let is_special = |value: f64| value == 0.0 || !value.is_finite();
    if is_special(numerator) || is_special(denominator) {
        return x.round(numerator / denominator);
    }
    let underflows = exponent(x, 2) - exponent(x, 1) < if x.width() == 64 { -1075 } else { -150 };
    let magnitude = match quotient {
        _ if underflows => 0.0,
        _ if quotient.is_nan() => f64::INFINITY,
        _ => quotient.abs(),
    };
    x.round(magnitude * numerator.signum() * denominator.signum())
}

/// The face of a cube map, the two coordinates on it, and twice the major axis.
fn cube(lane: &Lane) -> [f64; 4] {
    let [x, y, z] = [lane.float(0), lane.float(1), lane.float(2)];
    let flip = |value: f64, axis: f64| if axis < 0.0 { -value } else { value };
    let face = |first: f64, axis: f64| if axis < 0.0 { first + 1.0 } else { first };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [face(4.0, z), flip(x, z), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [face(2.0, y), x, flip(z, y), 2.0 * y]
    } else {
        [face(0.0, x), flip(-z, x), -y, 2.0 * x]
    }
}

fn ordering(stem: &str) -> Option<Definition> {
    const MIN: bool = false;
    const MAX: bool = true;
    Some(match stem {
        "min" => value("ss", |x| chain(x, &[MIN], number)),
        "max" => value("ss", |x| chain(x, &[MAX], number)),
        "min3" => value("sss", |x| chain(x, &[MIN, MIN], number)),
        "max3" => value("sss", |x| chain(x, &[MAX, MAX], number)),
        "minmax" => value("sss", |x| chain(x, &[MIN, MAX], number)),
        "maxmin" => value("sss", |x| chain(x, &[MAX, MIN], number)),
        "minimum" => value("ss", |x| chain(x, &[MIN], nan_wins)),
        "maximum" => value("ss", |x| chain(x, &[MAX], nan_wins)),
        "minimum3" => value("sss", |x| chain(x, &[MIN, MIN], nan_wins)),
        "maximum3" => value("sss", |x| chain(x, &[MAX, MAX], nan_wins)),
        "minimummaximum" => value("sss", |x| chain(x, &[MIN, MAX], nan_wins)),
        "maximumminimum" => value("sss", |x| chain(x, &[MAX, MIN], nan_wins)),
        "min_legacy" => value("ss", |x| selected(x, x.raw[if x.float(0) < x.float(1) { 0 } else { 1 }])),
        "max_legacy" => value("ss", |x| selected(x, x.raw[if x.float(0) > x.float(1) { 0 } else { 1 }])),
        "med3" => value("sss", |x| {
            if (0..3).any(|input| x.float(input).is_nan()) {
                return chain(x, &[MIN, MIN], number);
            }
            let [a, b, c, _] = x.raw;
            selected(x, number(x, number(x, a, b, MIN), number(x, number(x, a, b, MAX), c, MIN), MAX))
        }),
        _ => return None,
    })
}

fn chain(x: &Lane, steps: &[bool], pick: fn(&Lane, u64, u64, bool) -> u64) -> u64 {
    selected(x, steps.iter().zip(&x.raw[1..]).fold(x.raw[0], |best, (&max, &next)| pick(x, best, next, max)))
}

/// Finishes a result that is one of the inputs. Before GFX9 these ignore the denormal mode.
fn selected(x: &Lane, raw: u64) -> u64 {
    let plain = !x.op.clamp && x.op.omod == 0;
    if plain && x.mode.generation < 9 { raw } else { x.round(x.float_as(x.op.result, raw)) }
}

/// The lesser or greater of two floats, with -0 below +0. A NaN loses.
pub(super) fn min_max(of: Type, a: u64, b: u64, max: bool) -> u64 {
    let (left, right) = (of.float(a), of.float(b));
    if right.is_nan() || (!left.is_nan() && left.total_cmp(&right).is_gt() == max) { a } else { b }
}

/// In IEEE mode a signalling NaN wins, and comes out quiet.
fn number(x: &Lane, a: u64, b: u64, max: bool) -> u64 {
    let quieted =
        |raw| with_format!(x.op.result, T => Some(T::from_raw(raw)).filter(|v| v.signals()).map(|v| v.quieted().raw()));
    let signal = if x.mode.register & Mode::IEEE != 0 { quieted(a).or(quieted(b)) } else { None };
    signal.unwrap_or_else(|| min_max(x.op.result, a, b, max))
}

fn nan_wins(x: &Lane, a: u64, b: u64, max: bool) -> u64 {
    [a, b].into_iter().find(|&raw| x.op.result.float(raw).is_nan()).unwrap_or_else(|| min_max(x.op.result, a, b, max))
}

fn approximate(stem: &str) -> Option<Definition> {
    Some(match stem {
        "rcp" | "rcp_iflag" => value("s", |x| estimate(x, x.float(0).recip())),
        "rsq" => value("s", |x| estimate(x, x.float(0).sqrt().recip())),
        "sqrt" => value("s", |x| estimate(x, x.float(0).sqrt())),
        "exp" | "exp_legacy" => value("s", |x| estimate(x, x.float(0).exp2())),
        "log" | "log_legacy" => value("s", |x| estimate(x, x.float(0).log2())),
        "sin" => value("s", |x| estimate(x, sine(x, 0.0))),
        "cos" => value("s", |x| estimate(x, sine(x, 1.0))),
        "rcp_clamp" => value("s", |x| finite(x, estimate(x, x.float(0).recip()))),
        "rsq_clamp" => value("s", |x| finite(x, estimate(x, x.float(0).sqrt().recip()))),
        "log_clamp" => value("s", |x| finite(x, estimate(x, x.float(0).log2()))),
        "rcp_legacy" => value("s", |x| infinity_to_zero(x, estimate(x, x.float(0).recip()))),
        "rsq_legacy" => value("s", |x| infinity_to_zero(x, estimate(x, x.float(0).sqrt().recip()))),
        _ => return None,
    })
}

/// Rounds the true value, or when perturbing returns another within the documented error: one step for `f32` and
/// 2^29 steps for `f64`. The 0.51 steps of `f16` leave no room. Equal inputs give equal results, as on hardware.
fn estimate(x: &Lane, exact: f64) -> u64 {
    let Some(seed) = x.mode.perturb.filter(|_| exact.is_normal()) else { return x.round(exact) };
    let noise = scramble(x.raw[0] ^ scramble(seed));
    x.round(match x.width() {
        32 if (exact as f32).is_normal() => Type::F32.float(round_directed(Type::F32, exact, noise & 1 != 0)),
        64 if split(exact).0.abs() != 0.5 => exact * (1.0 + f64::from(noise as i32) * power_of_two(-31 - 24)),
        _ => exact,
    })
}

fn finite(x: &Lane, raw: u64) -> u64 {
    raw - u64::from(x.op.result.float(raw).is_infinite())
}

fn infinity_to_zero(x: &Lane, raw: u64) -> u64 {
    if x.op.result.float(raw).is_infinite() { raw & x.op.result.sign() } else { raw }
}

/// The sine of the input, in turns, plus some quarter turns. Before GFX9 inputs beyond 256 turns count as zero.
fn sine(x: &Lane, quarters: f64) -> f64 {
    let turns = x.float(0);
    let turns = if x.mode.generation < 9 && turns.is_finite() && turns.abs() > 256.0 { 0.0 } else { turns };
    let nearest = (turns * 4.0).round();
    let angle = (turns - nearest / 4.0) * TAU;
    match (nearest % 4.0 + quarters).rem_euclid(4.0) as u8 {
        0 if turns == 0.0 => turns,
        0 => angle.sin(),
        1 => angle.cos(),
        2 => 0.0 - angle.sin(),
        _ => -angle.cos(),
    }
}

/// Like all arithmetic, rounding quiets a signalling NaN. The host's library may not.
fn whole(x: &Lane, round: fn(f64) -> f64) -> u64 {
    let operand = x.float(0);
    x.round(if operand.is_nan() { operand.quieted() } else { round(operand) })
}

fn parts(stem: &str) -> Option<Definition> {
    Some(match stem {
        "floor" => value("s", |x| whole(x, f64::floor)),
        "ceil" => value("s", |x| whole(x, f64::ceil)),
        "trunc" => value("s", |x| whole(x, f64::trunc)),
        "rndne" => value("s", |x| whole(x, f64::round_ties_even)),
        "fract" => value("s", |x| {
            let (fraction, of) = (sum(x, x.float(0), -x.float(0).floor()), x.op.result);
            // GFX6 forgets to stay below one.
            let limit = of.float(of.narrow(1.0) - u64::from(x.mode.generation > 6));
            x.round(if fraction > limit { limit } else { fraction })
        }),
        "frexp_mant" => value("s", |x| x.round(if is_gfx6_infinity(x) { f64::NAN } else { split(x.float(0)).0 })),
        "frexp_exp" => value("s", |x| if is_gfx6_infinity(x) { u64::MAX } else { split(x.float(0)).1 as u64 }),
        "ldexp" => value("sn", |x| {
            let by = Type { class: Class::Signed, ..x.op.inputs[1] }.int(x.raw[1]) as i32;
            // Narrow results must not overflow or vanish before they are rounded.
            x.round(scale(x.float(0), if x.width() == 64 { by } else { by.clamp(-400, 400) }))
        }),
        "trig_preop" => value("su", trig_preop),
        "cmp_class" | "cmpx_class" => flagged("sn>", |x| (0, x.raw[1] >> class(x) & 1 != 0)),
        "pack" => value("ss", |x| {
            let half =
                |input: usize| if x.denormals(Type::F16) == 3 { x.raw[input] } else { Type::F16.flushed(x.raw[input]) };
            half(1) << 16 | half(0)
        }),
        _ => return None,
    })
}

/// GFX6 does not pass infinities through `frexp`.
fn is_gfx6_infinity(x: &Lane) -> bool {
    x.mode.generation == 6 && x.float(0).is_infinite()
}

/// The bit of a class mask that the first input belongs to.
fn class(x: &Lane) -> u32 {
    fn of<T: Float>(value: T) -> u32 {
        let from_zero = match value.magnitude() {
            _ if value.nan() => return u32::from(!value.signals()),
            0 => 0,
            _ if value.is_denormal() => 1,
            magnitude if magnitude < T::INFINITY => 2,
            _ => 3,
        };
        if value.is_negative() { 5 - from_zero } else { 6 + from_zero }
    }
    with_format!(x.op.inputs[0], T => of(T::from_raw(x.raw[0])))
}

/// A 53-bit window of 2/pi, placed for reducing the first input.
fn trig_preop(x: &Lane) -> u64 {
    let start = (x.raw[1] & 31) as i32 * 53 + (exponent(x, 0) - 1077).max(0);
    let bit = |at: i32| TWO_OVER_PI.get(at as usize / 64).map_or(0, |word| word >> (63 - at % 64) & 1);
    let window = (start..start + 53).fold(0, |bits, at| bits << 1 | bit(at));
    x.round(scale(window as f64, -53 - start + if exponent(x, 0) >= 1968 { 128 } else { 0 }))
}
