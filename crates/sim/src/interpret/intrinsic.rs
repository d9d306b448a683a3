//! The target's intrinsics, as exact mathematics where the hardware approximates.

use super::float::{class, extreme, narrow, widen};
use super::integer::Number;
use super::mask;
use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::float::{F16, Float, scale, split};
use num_bigint::BigInt;
use std::f64::consts::TAU;
use std::sync::LazyLock;
use wavecc_ir::{Intrinsic, Type};

/// Those that depend only on their operands and the lane. `from` is the type of the first operand.
pub fn evaluate(intrinsic: Intrinsic, from: Type, to: Type, [a, b, c]: [u64; 3], lane: u32) -> Option<u64> {
    use Intrinsic::*;
    let signed = |value: u64, bits: u32| ((value << (64 - bits)) as i64) >> (64 - bits);
    let lanes_below = mask(lane);
    Some(match intrinsic {
        IsShared => u64::from(a >> 32 == SHARED_APERTURE >> 32),
        IsPrivate => u64::from(a >> 32 == PRIVATE_APERTURE >> 32),
        MulU24 => (a & mask(24)) * (b & mask(24)),
        MulI24 => (signed(a, 24) * signed(b, 24)) as u64,
        MulHighU24 => ((a & mask(24)) * (b & mask(24))) >> 32,
        MulHighI24 => ((signed(a, 24) * signed(b, 24)) >> 32) as u64,
        UBfe | SBfe => match (b as u32 % to.bits(), c as u32 % to.bits()) {
            (_, 0) => 0,
            (offset, width) if intrinsic == UBfe => a >> offset & mask(width),
            (offset, width) => signed((signed(a, to.bits()) >> offset) as u64, width) as u64,
        },
        SignBits => match (a as i32 ^ (a as i32) >> 31).leading_zeros() {
            32 => u64::MAX,
            count => count.into(),
        },
        Perm => {
            (0..4).fold(0, |result, byte| result | permuted_byte(a << 32 | b, c >> (8 * byte) & 0xff) << (8 * byte))
        }
        AlignByte => (a << 32 | b) >> (8 * (c & 3)),
        MbcntLo => b + u64::from((a & lanes_below).count_ones()),
        MbcntHi => b + u64::from((a & lanes_below >> 32).count_ones()),
        Class => u64::from(class(from, a) & b != 0),
        FrexpExp => split(widen(from, a)).1 as u64,
        CvtPkRtz => F16::truncate(widen(from, a)).raw() | F16::truncate(widen(from, b)).raw() << 16,
        TrigPreop => two_over_pi_segment(f64::from_bits(a), b as usize % 32).to_bits(),
        Fract => {
            let value = widen(from, a);
            let (fraction, one) = (narrow(to, value - value.floor()), narrow(to, 1.0));
            if fraction == one { one - 1 } else { fraction }
        }
        _ if from.is_float() => narrow(to, real(intrinsic, [a, b, c].map(|bits| widen(from, bits)))?),
        _ => return None,
    })
}

fn real(intrinsic: Intrinsic, [a, b, c]: [f64; 3]) -> Option<f64> {
    use Intrinsic::*;
    let (least, greatest) = (|a, b| extreme(a, b, false, true), |a, b| extreme(a, b, true, true));
    Some(match intrinsic {
        Rcp => 1.0 / a,
        Rsq => 1.0 / a.sqrt(),
        Sqrt => a.sqrt(),
        Exp2 => a.exp2(),
        Log2 => a.log2(),
        // The operand counts whole turns.
        Sin if (a * 2.0).fract() == 0.0 => 0.0 * a,
        Sin => (a.fract() * TAU).sin(),
        Cos if (a * 2.0).fract().abs() == 0.5 => 0.0,
        Cos => (a.fract() * TAU).cos(),
        FrexpMant => split(a).0,
        FMed3 if a.is_nan() || b.is_nan() || c.is_nan() => least(least(a, b), c),
        FMed3 => greatest(least(a, b), least(greatest(a, b), c)),
        // `a` is a quotient of `c` and `b`. It stands only if both are ordinary numbers.
        DivFixup if [b, c].iter().all(|value| value.is_finite() && *value != 0.0) && !a.is_nan() => a.copysign(c / b),
        DivFixup => c / b,
        _ => return None,
    })
}

fn permuted_byte(source: u64, selector: u64) -> u64 {
    match selector {
        0..8 => source >> (8 * selector) & 0xff,
        8..12 => (source >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    }
}

const TWO_OVER_PI_BITS: usize = 1201;

/// The leading bits of 2/π, from Machin's formula.
static TWO_OVER_PI: LazyLock<BigInt> = LazyLock::new(|| {
    let precision = TWO_OVER_PI_BITS + 64;
    let arccotangent = |n: u32| -> BigInt {
        let powers = std::iter::successors(Some(BigInt::power(precision) / n), |power| Some(-power / (n * n)));
        powers.take_while(|power| power.bits() > 0).zip((1u32..).step_by(2)).map(|(power, odd)| power / odd).sum()
    };
    BigInt::power(precision + TWO_OVER_PI_BITS + 1) / (arccotangent(5) * 16 - arccotangent(239) * 4)
});

/// The 53 bits of 2/π that a range reduction of `value` needs in this step.
fn two_over_pi_segment(value: f64, segment: usize) -> f64 {
    let skipped = segment * 53 + (value.exponent() - 1077).max(0) as usize;
    let bits = ((&*TWO_OVER_PI << (skipped + 53)) >> TWO_OVER_PI_BITS).low() & mask(53);
    scale(bits as f64, if value.exponent() >= 1968 { 128 } else { 0 } - 53 - skipped as i32)
}

/// One active lane's part in an operation of the whole wave.
pub struct Participant {
    pub lane: u32,
    pub operands: Vec<Vec<u64>>,
}

/// The result for one of the active lanes, which come in order.
pub fn evaluate_collective(
    intrinsic: Intrinsic,
    ty: Type,
    own: &Participant,
    active: &[Participant],
    wave_size: u32,
) -> Option<Vec<u64>> {
    use Intrinsic::*;
    let scalar = |lane: &Participant, operand: usize| lane.operands[operand][0];
    let wrapped = |lane: u64| (lane % u64::from(wave_size)) as u32;
    let read = |lane: u32, operand: usize| {
        active.iter().find(|other| other.lane == lane).map(|other| other.operands[operand].clone())
    };
    let all = || active.iter().map(|other| scalar(other, 0));
    let signed = |value: &u64| (value << (64 - ty.bits().clamp(1, 64))) as i64;
    let fold_floats = |start: f64, step: fn(f64, f64) -> f64| {
        vec![all().fold(narrow(ty, start), |total, next| narrow(ty, step(widen(ty, total), widen(ty, next))))]
    };
    Some(match intrinsic {
        WaveReduceAdd => vec![all().fold(0, u64::wrapping_add)],
        WaveReduceSub => vec![all().fold(0, u64::wrapping_sub)],
        WaveReduceSMin => vec![all().min_by_key(signed)?],
        WaveReduceSMax => vec![all().max_by_key(signed)?],
        WaveReduceUMin => vec![all().min()?],
        WaveReduceUMax => vec![all().max()?],
        WaveReduceAnd => vec![all().reduce(|a, b| a & b)?],
        WaveReduceOr => vec![all().reduce(|a, b| a | b)?],
        WaveReduceXor => vec![all().reduce(|a, b| a ^ b)?],
        WaveReduceFAdd => fold_floats(-0.0, |a, b| a + b),
        WaveReduceFSub => fold_floats(0.0, |a, b| a - b),
        WaveReduceFMin => fold_floats(f64::NAN, |a, b| extreme(a, b, false, true)),
        WaveReduceFMax => fold_floats(f64::NAN, |a, b| extreme(a, b, true, true)),
        UpdateDpp => {
            let is_enabled = scalar(own, 3) >> (own.lane / 16) & scalar(own, 4) >> (own.lane / 4 % 4) & 1 != 0;
            match place_in_row(own.lane % 16, scalar(own, 2) as u32)?.and_then(|place| read(own.lane & !15 | place, 1))
            {
                Some(data) if is_enabled => data,
                None if is_enabled && scalar(own, 5) != 0 => vec![0; own.operands[0].len()],
                _ => own.operands[0].clone(),
            }
        }
        WaveBarrier => Vec::new(),
        Ballot => vec![active.iter().fold(0, |ballot, other| ballot | scalar(other, 0) << other.lane)],
        InverseBallot => vec![scalar(own, 0) >> own.lane & 1],
        ReadFirstLane => active.first()?.operands[0].clone(),
        // An inactive lane holds no defined value, which an empty result stands for.
        ReadLane => read(wrapped(scalar(own, 1)), 0).unwrap_or_default(),
        WriteLane => own.operands[if wrapped(scalar(own, 1)) == own.lane { 0 } else { 2 }].clone(),
        DsBpermute => read(wrapped(scalar(own, 0) / 4), 1).unwrap_or(vec![0]),
        DsPermute => vec![
            active.iter().rfind(|other| wrapped(scalar(other, 0) / 4) == own.lane).map_or(0, |other| scalar(other, 1)),
        ],
        DsSwizzle => read(swizzled_lane(own.lane, scalar(own, 1) as u32 & 0xffff)?, 0).unwrap_or(vec![0]),
        _ => return None,
    })
}

/// Where in its row of 16 a DPP control sends a lane for data, if anywhere. `None` for the controls that cross rows.
fn place_in_row(place: u32, control: u32) -> Option<Option<u32>> {
    let count = control % 16;
    Some(match control {
        ..=0xff => Some(place / 4 * 4 + (control >> (place % 4 * 2)) % 4),
        0x101..=0x10f => Some(place + count).filter(|&from| from < 16),
        0x111..=0x11f => place.checked_sub(count),
        0x121..=0x12f => Some(place.wrapping_sub(count) % 16),
        0x140 => Some(15 - place),
        0x141 => Some(place / 8 * 8 + 7 - place % 8),
        _ => return None,
    })
}

/// `None` for the mode that serves Fourier transforms.
fn swizzled_lane(lane: u32, pattern: u32) -> Option<u32> {
    let field = |position: u32| pattern >> position & 31;
    Some(match pattern {
        ..0x8000 => lane & 32 | (lane & field(0) | field(5)) ^ field(10),
        0x8000..0xc000 => lane & !3 | field(2 * (lane & 3)) & 3,
        0xc000..0xe000 => {
            let moved = if field(10) & 1 == 0 { lane + field(5) } else { lane.wrapping_sub(field(5)) };
            lane & (32 | field(0)) | moved & 31 & !field(0)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_segments_of_two_over_pi_add_up() {
        let [first, second] = [0, 1].map(|segment| super::two_over_pi_segment(1.0, segment));
        assert_eq!(first.to_bits(), 0x3fe4_5f30_6dc9_c882);
        assert_eq!(first + second, std::f64::consts::FRAC_2_PI);
    }
}
