//! What one ALU operation computes in one lane. Float arithmetic flushes denormal operands and results.

use std::f64::consts::TAU;

use wavecc_isa::r600::{Family, Op, Op::*};

use super::Word;
use crate::float::{F16, Float};

pub(super) const SIGN: u32 = 1 << 31;

pub(super) fn real(bits: u32) -> f32 {
    f32::from_bits(if bits & 0x7f80_0000 == 0 { bits & SIGN } else { bits })
}

pub(super) fn rounded(value: f32) -> u32 {
    real(value.to_bits()).to_bits()
}

/// The product of Direct3D 9, in which zero times anything is zero.
pub(super) fn product(a: f32, b: f32, is_ieee: bool) -> f32 {
    if !is_ieee && (a == 0.0 || b == 0.0) { 0.0 } else { real((a * b).to_bits()) }
}

/// The outcome of an operation that compares its first two sources.
pub(super) fn comparison(op: Op, a: u32, b: u32) -> Option<bool> {
    Some(match op {
        Sete | SeteDx10 | PredSete | Kille => real(a) == real(b),
        Setgt | SetgtDx10 | PredSetgt | Killgt => real(a) > real(b),
        Setge | SetgeDx10 | PredSetge | Killge => real(a) >= real(b),
        Setne | SetneDx10 | PredSetne | Killne => real(a) != real(b),
        SeteInt | PredSeteInt => a == b,
        SetneInt | PredSetneInt => a != b,
        SetgtInt | PredSetgtInt => a as i32 > b as i32,
        SetgeInt | PredSetgeInt => a as i32 >= b as i32,
        SetgtUint | PredSetgtUint => a > b,
        SetgeUint | PredSetgeUint => a >= b,
        _ => return None,
    })
}

/// Whether a conditional move takes its second source.
fn choice(op: Op, a: u32) -> Option<bool> {
    Some(match op {
        Cnde => real(a) == 0.0,
        Cndgt => real(a) > 0.0,
        Cndge => real(a) >= 0.0,
        CndeInt => a == 0,
        CndgtInt => a as i32 > 0,
        CndgeInt => a as i32 >= 0,
        _ => return None,
    })
}

/// Operations that only move the bits of their first source about, as the other sources say.
fn rearranged(op: Op, a: u32, b: u32, c: u32) -> Option<u32> {
    let (offset, width) = (b % 32, (c % 32).min(32 - b % 32));
    Some(match op {
        Mov | MovaInt | MovaGprInt => a,
        Lshl => a << offset,
        Lshr => a >> offset,
        Ashr => (a as i32 >> offset) as u32,
        BfrevInt => a.reverse_bits(),
        BfeUint | BfeInt if width == 0 => 0,
        BfeUint => a << (32 - offset - width) >> (32 - width),
        BfeInt => ((a << (32 - offset - width)) as i32 >> (32 - width)) as u32,
        _ => return None,
    })
}

fn funnel(high: u32, low: u32, amount: u32) -> u32 {
    ((u64::from(high) << 32 | u64::from(low)) >> (amount % 32)) as u32
}

fn integer(op: Op, a: u32, b: u32, c: u32) -> Option<u32> {
    let (signed_a, signed_b) = (a as i32, b as i32);
    let short = || u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff);
    let signed_short = || (signed_a << 8 >> 8).wrapping_mul(signed_b << 8 >> 8) as u32;
    let found = |position: u32| if position == 32 { u32::MAX } else { position };
    Some(match op {
        AndInt => a & b,
        OrInt => a | b,
        XorInt => a ^ b,
        NotInt => !a,
        AddInt => a.wrapping_add(b),
        SubInt => a.wrapping_sub(b),
        MaxInt => signed_a.max(signed_b) as u32,
        MinInt => signed_a.min(signed_b) as u32,
        MaxUint => a.max(b),
        MinUint => a.min(b),
        AddcUint => a.overflowing_add(b).1.into(),
        SubbUint => (a < b).into(),
        MulloInt | MulloUint => a.wrapping_mul(b),
        MulhiInt => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
        MulhiUint => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        MulUint24 => short() as u32,
        MulhiUint24 => (short() >> 32) as u32,
        MuladdUint24 => (short() as u32).wrapping_add(c),
        MulInt24 => signed_short(),
        MulhiInt24 => ((i64::from(signed_a << 8 >> 8) * i64::from(signed_b << 8 >> 8)) >> 32) as u32,
        MuladdInt24 => signed_short().wrapping_add(c),
        RecipUint => (1u64 << 32).checked_div(a.into()).map_or(u32::MAX, |it| it.min(u32::MAX.into()) as u32),
        BfmInt => ((1 << (a % 32)) - 1) << (b % 32),
        BfiInt => a & b | !a & c,
        BitAlignInt => funnel(a, b, c),
        ByteAlignInt => funnel(a, b, c % 4 * 8),
        BcntInt => a.count_ones(),
        FfbhUint => found(a.leading_zeros()),
        FfbhInt => found((a ^ (signed_a >> 31) as u32).leading_zeros()),
        FfblInt => found(a.trailing_zeros()),
        AluNop | GroupBarrier => 0,
        _ => return None,
    })
}

fn conversion(op: Op, family: Family, a: u32) -> Option<u32> {
    // From Evergreen on these obey the rounding mode, which is why compilers truncate first.
    let whole = || if family >= Family::Evergreen { real(a).round_ties_even() } else { real(a) };
    Some(match op {
        FltToInt => whole() as i32 as u32,
        FltToUint => whole() as u32,
        FltToIntFloor => real(a).floor() as i32 as u32,
        IntToFlt => (a as i32 as f32).to_bits(),
        UintToFlt => (a as f32).to_bits(),
        Flt32ToFlt16 => F16::narrow(real(a).into()).raw() as u32,
        Flt16ToFlt32 => (F16::from_raw(a.into()).widen() as f32).to_bits(),
        _ => return None,
    })
}

fn exact(op: Op, a: f32, b: f32, c: f32) -> Option<f32> {
    Some(match op {
        Add => a + b,
        Mul | MulIeee => product(a, b, op == MulIeee),
        Muladd | MuladdIeee => product(a, b, op == MuladdIeee) + c,
        Fma => a.mul_add(b, c),
        Max => [b, a][usize::from(a >= b)],
        Min => [b, a][usize::from(a < b)],
        MaxDx10 => [b, a][usize::from(a >= b || b.is_nan())],
        MinDx10 => [b, a][usize::from(a < b || b.is_nan())],
        Fract => a - a.floor(),
        Trunc => a.trunc(),
        Ceil => a.ceil(),
        Floor => a.floor(),
        Rndne => a.round_ties_even(),
        _ => return None,
    })
}

fn approximate(op: Op, family: Family, a: f64) -> Option<f64> {
    let finite = |value: f64| value.clamp(f32::MIN.into(), f32::MAX.into());
    let radians = if family == Family::R600 { a } else { a * TAU };
    Some(match op {
        ExpIeee => a.exp2(),
        LogIeee => a.log2(),
        LogClamped => finite(a.log2()),
        RecipIeee => a.recip(),
        RecipClamped => finite(a.recip()),
        RecipsqrtIeee => a.sqrt().recip(),
        RecipsqrtClamped => finite(a.sqrt().recip()),
        SqrtIeee => a.sqrt(),
        Sin => radians.sin(),
        Cos => radians.cos(),
        _ => return None,
    })
}

/// The nearest f32, or with a seed either neighbour of the true value.
fn perturbed(value: f64, seed: Option<u64>) -> f32 {
    let nearest = value as f32;
    let strays = seed.is_some_and(|seed| (seed ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 != 0);
    match f64::from(nearest).partial_cmp(&value).filter(|_| strays && nearest.is_finite()) {
        Some(std::cmp::Ordering::Less) => nearest.next_up(),
        Some(std::cmp::Ordering::Greater) => nearest.next_down(),
        _ => nearest,
    }
}

fn bits(op: Op, family: Family, seed: Option<u64>, [a, b, c]: [u32; 3]) -> Option<u32> {
    let truth = |holds: bool| match op {
        Sete | Setgt | Setge | Setne => f32::from(holds).to_bits(),
        _ if op.info().spelling.starts_with("PRED") => f32::from(!holds).to_bits(),
        _ => u32::from(holds).wrapping_neg(),
    };
    integer(op, a, b, c)
        .or_else(|| rearranged(op, a, b, c))
        .or_else(|| choice(op, a).map(|first| if first { b } else { c }))
        .or_else(|| comparison(op, a, b).map(truth))
        .or_else(|| exact(op, real(a), real(b), real(c)).map(rounded))
        .or_else(|| conversion(op, family, a))
        .or_else(|| approximate(op, family, real(a).into()).map(|value| rounded(perturbed(value, seed))))
}

fn undefined_bits(op: Op, [a, b, c]: [Word; 3]) -> u32 {
    let may_be_set = |word: Word| word.bits | word.undefined;
    let may_be_clear = |word: Word| !word.bits | word.undefined;
    let any = a.undefined | b.undefined | c.undefined;
    let is_decided = a.undefined == 0 || op == CndeInt && a.bits & !a.undefined != 0;
    match (op, choice(op, a.bits), rearranged(op, a.undefined, b.bits, c.bits)) {
        (_, Some(first), _) if is_decided => [c, b][usize::from(first)].undefined,
        (_, _, Some(moved)) if (b.undefined | c.undefined) % 32 == 0 => moved,
        (AndInt, ..) => any & may_be_set(a) & may_be_set(b),
        (OrInt, ..) => any & may_be_clear(a) & may_be_clear(b),
        (XorInt | NotInt, ..) => any,
        (BfiInt, ..) => a.undefined | a.bits & b.undefined | !a.bits & c.undefined,
        (BitAlignInt, ..) if c.undefined % 32 == 0 => funnel(a.undefined, b.undefined, c.bits),
        (AddInt | SubInt | MulloInt | MulloUint | MulUint24 | MuladdUint24, ..) => any | any.wrapping_neg(),
        (Flt16ToFlt32, ..) if any as u16 == 0 => 0,
        _ => u32::MAX,
    }
}

/// `None` if the operation is not modelled. Sources that it does not take must be defined.
pub(super) fn evaluate(op: Op, family: Family, seed: Option<u64>, sources: [Word; 3]) -> Option<Word> {
    let is_defined = sources.iter().all(|source| source.undefined == 0);
    let undefined = if is_defined { 0 } else { undefined_bits(op, sources) };
    Some(Word { bits: bits(op, family, seed, sources.map(|source| source.bits))?, undefined })
}

/// What an atomic on LDS or global memory leaves there. `b` and `c` are its data.
pub(super) fn atomic(op: Op, old: Word, b: Word, c: Word) -> Option<Word> {
    let apply = |op, a, b, c| evaluate(op, Family::Evergreen, None, [a, b, c]);
    let binary = |op, a, b| apply(op, a, b, Word::of(0));
    let unless = |test: Option<Word>, otherwise, then| apply(CndeInt, test?, otherwise, then);
    match op {
        LdsXchgRet | RatXchgIntRtn => Some(b),
        LdsAdd | LdsAddRet | RatAdd | RatAddRtn => binary(AddInt, old, b),
        LdsSub | LdsSubRet | RatSub | RatSubRtn => binary(SubInt, old, b),
        LdsRsub | LdsRsubRet | RatRsub | RatRsubRtn => binary(SubInt, b, old),
        LdsMinInt | LdsMinIntRet | RatMinInt | RatMinIntRtn => binary(MinInt, old, b),
        LdsMaxInt | LdsMaxIntRet | RatMaxInt | RatMaxIntRtn => binary(MaxInt, old, b),
        LdsMinUint | LdsMinUintRet | RatMinUint | RatMinUintRtn => binary(MinUint, old, b),
        LdsMaxUint | LdsMaxUintRet | RatMaxUint | RatMaxUintRtn => binary(MaxUint, old, b),
        LdsAnd | LdsAndRet | RatAnd | RatAndRtn => binary(AndInt, old, b),
        LdsOr | LdsOrRet | RatOr | RatOrRtn => binary(OrInt, old, b),
        LdsXor | LdsXorRet | RatXor | RatXorRtn => binary(XorInt, old, b),
        LdsMskor | LdsMskorRet | RatMskor | RatMskorRtn => binary(OrInt, apply(BfiInt, b, Word::of(0), old)?, c),
        LdsCmpStore | LdsCmpXchgRet | RatCmpxchgInt | RatCmpxchgIntRtn => unless(binary(SeteInt, old, b), old, c),
        LdsInc | LdsIncRet | RatIncUint | RatIncUintRtn => {
            unless(binary(SetgeUint, old, b), binary(AddInt, old, Word::of(1))?, Word::of(0))
        }
        LdsDec | LdsDecRet | RatDecUint | RatDecUintRtn => binary(MinUint, binary(SubInt, old, Word::of(1))?, b),
        _ => None,
    }
}
