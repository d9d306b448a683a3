//! Floating point in integer operations, correctly rounded and without branches.
//!
//! It serves for all of f64, and for the fused multiply-add, exact division and conversions of f32 and f16 where the
//! processor has none. f32 flushes denormals, as the hardware does; the other formats keep them.

use wavecc_ir::FloatCC;
use wavecc_isa::r600::Op::*;

use crate::builder::{Builder, build};
use crate::mir::Operand;
use crate::wide::{Wide, resized};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

pub const F16: Format = Format { exponent_bits: 5, fraction_bits: 10 };
pub const F32: Format = Format { exponent_bits: 8, fraction_bits: 23 };
pub const F64: Format = Format { exponent_bits: 11, fraction_bits: 52 };

/// An exponent below that of any number.
const LOWEST: i32 = -(1 << 20);
/// How many bits of a quotient one f32 estimate gives, with room to spare.
const DIGIT_BITS: u32 = 14;

impl Format {
    fn dwords(self) -> usize {
        self.fraction_bits.div_ceil(32) as usize
    }

    /// Where the exponent starts in the highest dword.
    fn point(self) -> u32 {
        self.fraction_bits % 32
    }

    fn sign(self) -> u32 {
        1 << (self.point() + self.exponent_bits)
    }

    fn infinity(self) -> u32 {
        self.sign() - (1 << self.point())
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The bits of the dwords that a significand leaves free.
    fn spare_bits(self) -> u32 {
        31 - self.point()
    }

    fn with_top(self, top: impl Into<Operand>) -> Wide {
        let mut bits = resized(&[], self.dwords() - 1);
        bits.push(top.into());
        bits
    }
}

/// `significand * 2^exponent`, unless one of the conditions holds.
#[derive(Clone)]
pub struct Real {
    is_negative: Operand,
    significand: Wide,
    exponent: Operand,
    is_infinite: Operand,
    /// This overrides the others.
    is_nan: Operand,
}

fn top(bits: &[Operand]) -> Operand {
    bits[bits.len() - 1]
}

impl Builder<'_> {
    /// The highest dword without its sign. Its last bit is also set if any lower one is.
    fn magnitude_key(&mut self, format: Format, bits: &[Operand]) -> Operand {
        let lower = self.any_bit(&bits[..bits.len() - 1]);
        build!(self, (OrInt (AndInt {top(bits)} {format.sign() - 1}) (MinUint lower 1)))
    }

    pub fn unpack(&mut self, format: Format, bits: &[Operand]) -> Real {
        let (high, key, implicit) = (top(bits), self.magnitude_key(format, bits), 1u32 << format.point());
        let field = build!(self, (Lshr (AndInt high {format.infinity()}) {format.point()}));
        let fraction = build!(self, (AndInt high {implicit - 1}));
        let mut significand = Wide::from_slice(&bits[..bits.len() - 1]);
        let denormal = if format == F32 { Operand::ZERO } else { fraction };
        significand.push(build!(self, (CndeInt field denormal (OrInt fraction implicit))));
        Real {
            is_negative: build!(self, (Ashr (Lshl high {format.sign().leading_zeros()}) 31)),
            significand,
            exponent: build!(self, (SubInt (MaxInt field 1) {format.bias() + format.fraction_bits as i32})),
            is_infinite: build!(self, (SeteInt key {format.infinity()})),
            is_nan: build!(self, (SetgtUint key {format.infinity()})),
        }
    }

    pub fn integer_as_real(&mut self, value: Operand, signed: bool) -> Real {
        let is_negative = if signed { build!(self, (Ashr value 31)) } else { Operand::ZERO };
        let (significand, no) = (self.negate_if(is_negative, &[value]), Operand::ZERO);
        Real { is_negative, significand, exponent: no, is_infinite: no, is_nan: no }
    }

    fn is_zero(&mut self, real: &Real) -> Operand {
        build!(self, (SeteInt {self.any_bit(&real.significand)} 0))
    }

    fn shifted_left(&mut self, real: &Real, by: Operand) -> Real {
        let significand = self.shl_wide(&real.significand, by);
        Real { significand, exponent: build!(self, (SubInt {real.exponent} by)), ..*real }
    }

    /// Moves the first set bit to just under `headroom` zeros.
    fn normalized(&mut self, real: &Real, headroom: u32) -> Real {
        let by = build!(self, (SubInt {self.leading_zeros(&real.significand)} headroom));
        self.shifted_left(real, by)
    }

    /// Brings an unpacked denormal into the form of the other numbers.
    fn without_denormals(&mut self, format: Format, real: &Real) -> Real {
        if format == F32 { real.clone() } else { self.normalized(real, format.spare_bits()) }
    }

    /// Sets the last bit if any that is shifted out was set.
    fn shift_right_sticky(&mut self, value: &[Operand], amount: Operand) -> Wide {
        let amount = build!(self, (MinUint amount {32 * value.len() as u32 - 1}));
        let mut shifted = self.shr_wide(Lshr, value, amount);
        let is_inexact = build!(self, (SetgtUint amount {self.count_zeros(FfblInt, value)}));
        shifted[0] = build!(self, (OrInt {shifted[0]} (AndInt is_inexact 1)));
        shifted
    }

    /// Rounds to nearest, ties to even. With `is_exact` the value must be zero or a normal number of the format.
    pub fn pack(&mut self, format: Format, real: &Real, is_exact: bool) -> Wide {
        let (dwords, spare, width) = (format.dwords(), format.spare_bits(), real.significand.len());
        let normal = self.normalized(real, 0);
        let mut field = build!(self, (AddInt {normal.exponent} {32 * width as i32 - 1 + format.bias()}));
        let mut kept = resized(&[], dwords.saturating_sub(width));
        let (dropped, upper) = normal.significand.split_at(width.saturating_sub(dwords));
        kept.extend_from_slice(upper);
        kept[0] = build!(self, (OrInt {kept[0]} (MinUint {self.any_bit(dropped)} 1)));

        let (mut is_zero, mut is_infinite) = (self.is_zero(real), real.is_infinite);
        if !is_exact && format == F32 {
            is_zero = build!(self, (OrInt is_zero (SetgtInt 1 field)));
        } else if !is_exact {
            let by = build!(self, (MaxInt (SubInt 1 field) 0));
            (kept, field) = (self.shift_right_sticky(&kept, by), build!(self, (MaxInt field 1)));
        }
        let mut bits = self.shr_wide(Lshr, &kept, spare.into());
        bits[dwords - 1] = build!(self, (AddInt {top(&bits)} (Lshl (SubInt field 1) {format.point()})));
        if !is_exact {
            let rest = build!(self, (AddInt (AndInt {kept[0]} {(1u32 << spare) - 1}) (AndInt {bits[0]} 1)));
            let up = build!(self, (Lshr (AddInt rest {(1u32 << (spare - 1)) - 1}) spare));
            bits = self.add_wide(&bits, &[up]);
            is_infinite = build!(self, (OrInt is_infinite (CndeInt is_zero (SetgtInt field {2 * format.bias()}) 0)));
        }
        let quiet = build!(self, (AndInt {real.is_nan} {1u32 << (format.point() - 1)}));
        let is_special = build!(self, (OrInt is_infinite {real.is_nan}));
        let special = format.with_top(build!(self, (OrInt (AndInt is_special {format.infinity()}) quiet)));
        let is_unusual = build!(self, (OrInt is_special is_zero));
        let mut bits = self.select_wide(is_unusual, &special, &bits);
        bits[dwords - 1] = build!(self, (OrInt {top(&bits)} (AndInt {real.is_negative} {format.sign()})));
        bits
    }

    /// Both significands need a clear bit on top and two at the bottom, and the larger exponent must belong to the
    /// larger number.
    fn sum(&mut self, a: &Real, b: &Real) -> Real {
        let [key_a, key_b] =
            [a, b].map(|real| real.significand.iter().copied().chain([real.exponent]).collect::<Wide>());
        let swaps = self.compare_wide(SetgtInt, &key_b, &key_a);
        let (large, small) = (self.select_wide(swaps, &key_b, &key_a), self.select_wide(swaps, &key_a, &key_b));
        let (width, gap) = (a.significand.len(), build!(self, (SubInt {top(&large)} {top(&small)})));
        let subtracts = build!(self, (XorInt {a.is_negative} {b.is_negative}));
        let aligned = self.shift_right_sticky(&small[..width], gap);
        let addend = self.negate_if(subtracts, &aligned);
        let significand = self.add_wide(&large[..width], &addend);

        let takes_b = build!(self, (CndeInt {a.is_infinite} (OrInt {b.is_infinite} swaps) 0));
        let sign = self.select([takes_b, b.is_negative, a.is_negative]);
        let is_infinite = build!(self, (OrInt {a.is_infinite} {b.is_infinite}));
        let is_nonzero = build!(self, (OrInt {self.any_bit(&significand)} is_infinite));
        let cancels = build!(self, (AndInt (AndInt {a.is_infinite} {b.is_infinite}) subtracts));
        Real {
            is_negative: build!(self, (CndeInt is_nonzero (AndInt {a.is_negative} {b.is_negative}) sign)),
            significand,
            exponent: top(&large),
            is_infinite,
            is_nan: build!(self, (OrInt (OrInt {a.is_nan} {b.is_nan}) cancels)),
        }
    }

    fn product(&mut self, a: &Real, b: &Real) -> Real {
        let [first, second] = [(a, b), (b, a)].map(|(x, y)| build!(self, (AndInt {x.is_infinite} {self.is_zero(y)})));
        Real {
            is_negative: build!(self, (XorInt {a.is_negative} {b.is_negative})),
            significand: self.mul_wide(&a.significand, &b.significand, 2 * a.significand.len()),
            exponent: build!(self, (AddInt {a.exponent} {b.exponent})),
            is_infinite: build!(self, (OrInt {a.is_infinite} {b.is_infinite})),
            is_nan: build!(self, (OrInt (OrInt {a.is_nan} {b.is_nan}) (OrInt first second))),
        }
    }

    pub fn soft_add(&mut self, format: Format, a: &[Operand], b: &[Operand]) -> Wide {
        let [a, b] = [a, b].map(|bits| {
            let real = self.unpack(format, bits);
            self.shifted_left(&real, (format.spare_bits() - 1).into())
        });
        let sum = self.sum(&a, &b);
        self.pack(format, &sum, false)
    }

    pub fn soft_mul(&mut self, format: Format, a: &[Operand], b: &[Operand]) -> Wide {
        let [a, b] = [a, b].map(|bits| self.unpack(format, bits));
        let product = self.product(&a, &b);
        self.pack(format, &product, false)
    }

    pub fn soft_fma(&mut self, format: Format, operands: [&[Operand]; 3]) -> Wide {
        let [a, b, mut c] = operands.map(|bits| self.unpack(format, bits));
        c.significand = resized(&c.significand, 2 * format.dwords());
        let [product, c] = [self.product(&a, &b), c].map(|real| {
            let (normal, is_zero) = (self.normalized(&real, 1), self.is_zero(&real));
            Real { exponent: self.select([is_zero, LOWEST.into(), normal.exponent]), ..normal }
        });
        let sum = self.sum(&product, &c);
        self.pack(format, &sum, false)
    }

    fn roughly(&mut self, value: &[Operand]) -> Operand {
        let dwords = value.iter().rev().map(|&dword| build!(self, (UintToFlt dword))).collect::<Wide>();
        dwords.into_iter().reduce(|high, low| build!(self, (MuladdIeee high {2f32.powi(32)} low))).expect("a dword")
    }

    /// Long division in digits that an f32 estimates from below, so that the remainder stays under twice the divisor.
    pub fn soft_div(&mut self, format: Format, a: &[Operand], b: &[Operand]) -> Wide {
        let [a, b] = [a, b].map(|bits| {
            let real = self.unpack(format, bits);
            self.without_denormals(format, &real)
        });
        let (dwords, digits) = (format.dwords(), (format.fraction_bits + 3).div_ceil(DIGIT_BITS));
        let just_under = (1 << DIGIT_BITS) as f32 * (1.0 - 2f32.powi(-19));
        let scale = build!(self, (MulIeee (RecipIeee {self.roughly(&b.significand)}) just_under));
        let (mut quotient, mut rest) = (resized(&[], dwords), a.significand.clone());
        for _ in 0..digits {
            let digit = build!(self, (FltToInt (Trunc (MulIeee {self.roughly(&rest)} scale))));
            let [shifted, raised] = [&quotient, &rest].map(|value| self.shl_wide(value, DIGIT_BITS.into()));
            let taken = self.mul_wide(&b.significand, &[digit], dwords);
            (quotient, rest) = (self.add_wide(&shifted, &[digit]), self.sub_wide(&raised, &taken));
        }
        let is_short = self.compare_wide(SetgeUint, &rest, &b.significand);
        let is_inexact =
            build!(self, (AndInt (SetneInt {self.any_bit(&rest)} 0) {self.differs(&rest, &b.significand)}));
        let tail = build!(self, (OrInt (AndInt is_short 2) (AndInt is_inexact 1)));
        let doubled = self.shl_wide(&quotient, 1.into());
        let (significand, zero) = (self.add_wide(&doubled, &[tail]), resized(&[], dwords));

        let [a_is_zero, b_is_zero] = [&a, &b].map(|real| self.is_zero(real));
        let is_undefined = build!(self, (OrInt (AndInt a_is_zero b_is_zero) (AndInt {a.is_infinite} {b.is_infinite})));
        let real = Real {
            is_negative: build!(self, (XorInt {a.is_negative} {b.is_negative})),
            significand: self.select_wide(b.is_infinite, &zero, &significand),
            exponent: build!(self, (SubInt (SubInt {a.exponent} {b.exponent}) {digits * DIGIT_BITS + 1})),
            is_infinite: build!(self, (OrInt {a.is_infinite} b_is_zero)),
            is_nan: build!(self, (OrInt (OrInt {a.is_nan} {b.is_nan}) is_undefined)),
        };
        self.pack(format, &real, false)
    }

    /// As accurate as the f32 operation, which is all that the refinement of a root needs.
    pub fn soft_rough_rsq(&mut self, bits: &[Operand]) -> Wide {
        let (fraction, exponent) = self.soft_frexp(F64, bits);
        let narrow = self.soft_convert(F64, F32, &fraction)[0];
        let even = build!(self, (CndeInt (AndInt exponent 1) narrow (Add narrow narrow)));
        let root = build!(self, (RecipsqrtIeee even));
        let mut real = self.unpack(F32, &[root]);
        real.exponent = build!(self, (SubInt {real.exponent} (Ashr exponent 1)));
        self.pack(F64, &real, true)
    }

    pub fn soft_convert(&mut self, from: Format, to: Format, bits: &[Operand]) -> Wide {
        let real = self.unpack(from, bits);
        self.pack(to, &real, to.fraction_bits > from.fraction_bits)
    }

    /// Truncates, and saturates. A NaN gives zero.
    pub fn soft_to_integer(&mut self, format: Format, bits: &[Operand], signed: bool) -> Operand {
        let real = self.unpack(format, bits);
        let by = build!(self, (MinInt (MaxInt (SubInt 0 {real.exponent}) 0) 63));
        let whole = self.shr_wide(Lshr, &real.significand, by);
        let limit = match signed {
            true => build!(self, (SubInt {i32::MAX} {real.is_negative})),
            false => build!(self, (NotInt {real.is_negative})),
        };
        let magnitude = build!(self, (CndeInt {whole[1]} (MinUint {whole[0]} limit) limit));
        build!(self, (CndeInt {real.is_nan} {self.negate_if(real.is_negative, &[magnitude])[0]} 0))
    }

    pub fn soft_ldexp(&mut self, format: Format, bits: &[Operand], by: Operand) -> Wide {
        let (mut real, by) = (self.unpack(format, bits), build!(self, (MinInt (MaxInt by LOWEST) {-LOWEST})));
        if format != F32 {
            real.exponent = build!(self, (AddInt {real.exponent} by));
            return self.pack(format, &real, false);
        }
        let (x, field) = (bits[0], build!(self, (BfeUint {bits[0]} 23 8)));
        let new_field = build!(self, (CndeInt field 0 (MinInt (MaxInt (AddInt field by) 0) 255)));
        let kept = build!(self, (CndeInt (SetgtUint (SubInt new_field 1) 253) {!F32.infinity()} {F32.sign()}));
        let scaled = build!(self, (OrInt (AndInt x kept) (Lshl new_field 23)));
        F32.with_top(build!(self, (CndeInt (XorInt field 255) x scaled)))
    }

    /// A fraction from a half up to one, and the exponent. Zeros, infinities and NaNs stay, with an exponent of zero.
    pub fn soft_frexp(&mut self, format: Format, bits: &[Operand]) -> (Wide, Operand) {
        let real = self.unpack(format, bits);
        let stays = build!(self, (OrInt (OrInt {real.is_infinite} {real.is_nan}) {self.is_zero(&real)}));
        let Real { mut significand, exponent, .. } = self.without_denormals(format, &real);
        let head = build!(self, (OrInt (AndInt {top(bits)} {format.sign()}) {(format.bias() - 1) << format.point()}));
        significand[format.dwords() - 1] =
            build!(self, (BfiInt {(1u32 << format.point()) - 1} {top(&significand)} head));
        let exponent = build!(self, (CndeInt stays (AddInt exponent {format.fraction_bits + 1}) 0));
        (self.select_wide(stays, bits, &significand), exponent)
    }

    pub fn soft_compare(&mut self, format: Format, condition: FloatCC, a: &[Operand], b: &[Operand]) -> Operand {
        // Two's complement orders the numbers, and makes the zeros equal.
        let [(a, a_is_nan), (b, b_is_nan)] = [a, b].map(|bits| {
            let (real, mut magnitude) = (self.unpack(format, bits), Wide::from_slice(bits));
            magnitude[bits.len() - 1] = build!(self, (AndInt {top(bits)} {format.sign() - 1}));
            (self.negate_if(real.is_negative, &magnitude), real.is_nan)
        });
        let ordered = match FloatCC::ALL[condition as usize % 8] {
            FloatCC::Oeq => build!(self, (NotInt {self.differs(&a, &b)})),
            FloatCC::One => self.differs(&a, &b),
            FloatCC::Ogt => self.compare_wide(SetgtInt, &a, &b),
            FloatCC::Oge => self.compare_wide(SetgeInt, &a, &b),
            FloatCC::Olt => self.compare_wide(SetgtInt, &b, &a),
            FloatCC::Ole => self.compare_wide(SetgeInt, &b, &a),
            other => (-i32::from(other == FloatCC::Ord)).into(),
        };
        build!(self, (CndeInt (OrInt a_is_nan b_is_nan) ordered {-(condition as i32 / 8)}))
    }

    /// The mask is that of `llvm.is.fpclass`. Each class is a range of keys, and neighbours merge.
    pub fn classify(&mut self, format: Format, mask: u32, bits: &[Operand]) -> Operand {
        let (infinity, normal) = (format.infinity(), 1 << format.point());
        let bounds = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, format.sign()];
        let key = self.magnitude_key(format, bits);
        let [positive, negative] = [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]].map(|classes| {
            let (wanted, mut holds, mut at) = (classes.map(|class| mask >> class & 1 != 0), Operand::ZERO, 0);
            for run in wanted.chunk_by(|a, b| a == b) {
                let (start, end) = (bounds[at], bounds[at + run.len()]);
                at += run.len();
                if run[0] {
                    holds = build!(self, (OrInt holds (SetgtUint {end - start} (SubInt key start))));
                }
            }
            holds
        });
        build!(self, (CndeInt (AndInt {top(bits)} {format.sign()}) positive negative))
    }
}
