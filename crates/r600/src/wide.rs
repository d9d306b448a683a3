//! Integers of several dwords, lowest first. Both i64 and the software floats are built on these.

use smallvec::SmallVec;
use wavecc_isa::r600::{Op, Op::*};

use crate::builder::{Builder, build};
use crate::mir::Operand;

pub type Wide = SmallVec<[Operand; 4]>;

/// Cuts a number off, or extends it with zeros.
pub fn resized(value: &[Operand], dwords: usize) -> Wide {
    (0..dwords).map(|index| value.get(index).copied().unwrap_or(Operand::ZERO)).collect()
}

impl Builder<'_> {
    pub fn each(&mut self, op: Op, a: &[Operand], b: &[Operand]) -> Wide {
        a.iter().zip(b).map(|(&a, &b)| build!(self, (op a b))).collect()
    }

    pub fn select_wide(&mut self, condition: Operand, then: &[Operand], otherwise: &[Operand]) -> Wide {
        then.iter().zip(otherwise).map(|(&then, &otherwise)| self.select([condition, then, otherwise])).collect()
    }

    /// Not zero if any bit is set.
    pub fn any_bit(&mut self, value: &[Operand]) -> Operand {
        value.iter().fold(Operand::ZERO, |any, &dword| build!(self, (OrInt any dword)))
    }

    /// `b` may be the shorter.
    fn ripple(&mut self, op: Op, carries: Op, a: &[Operand], b: &[Operand]) -> Wide {
        let (mut carry, mut result) = (Operand::ZERO, Wide::new());
        for (index, (&x, y)) in a.iter().zip(resized(b, a.len())).enumerate() {
            let partial = build!(self, (op x y));
            result.push(build!(self, (op partial carry)));
            if index + 1 < a.len() {
                carry = build!(self, (OrInt (carries x y) (carries partial carry)));
            }
        }
        result
    }

    pub fn add_wide(&mut self, a: &[Operand], b: &[Operand]) -> Wide {
        self.ripple(AddInt, AddcUint, a, b)
    }

    pub fn sub_wide(&mut self, a: &[Operand], b: &[Operand]) -> Wide {
        self.ripple(SubInt, SubbUint, a, b)
    }

    pub fn negate_if(&mut self, condition: Operand, value: &[Operand]) -> Wide {
        let mask = Wide::from_elem(condition, value.len());
        let flipped = self.each(XorInt, value, &mask);
        self.sub_wide(&flipped, &mask)
    }

    /// The low dwords of the product.
    pub fn mul_wide(&mut self, a: &[Operand], b: &[Operand], dwords: usize) -> Wide {
        let mut total = resized(&[], dwords);
        for (i, &x) in a.iter().enumerate() {
            for (at, &y) in (i..dwords).zip(b) {
                let low = build!(self, (MulloInt x y));
                let high = if at + 1 < dwords { build!(self, (MulhiUint x y)) } else { Operand::ZERO };
                let sum = self.add_wide(&total[at..], &[low, high]);
                total[at..].copy_from_slice(&sum);
            }
        }
        total
    }

    /// Moves whole dwords towards index zero, as far as the amount's upper bits say.
    fn shift_dwords(&mut self, mut value: Wide, amount: Operand, fill: Operand) -> Wide {
        let dwords = value.len();
        for step in (0..).map(|bit| 1 << bit).take_while(|&step| step < dwords) {
            let test = build!(self, (AndInt amount {32 * step as u32}));
            let moved: Wide = (step..step + dwords).map(|at| value.get(at).copied().unwrap_or(fill)).collect();
            value = self.select_wide(test, &moved, &value);
        }
        value
    }

    /// As with all shifts here, the amount counts modulo the width. `op` is `Lshr` or `Ashr`.
    pub fn shr_wide(&mut self, op: Op, value: &[Operand], amount: Operand) -> Wide {
        let top = value[value.len() - 1];
        let mut shifted: Wide =
            value.windows(2).map(|pair| self.alu(BitAlignInt, &[pair[1], pair[0], amount])).collect();
        shifted.push(build!(self, (op top amount)));
        let fill = if op == Ashr { build!(self, (Ashr top 31)) } else { Operand::ZERO };
        self.shift_dwords(shifted, amount, fill)
    }

    pub fn shl_wide(&mut self, value: &[Operand], amount: Operand) -> Wide {
        let mut shifted = Wide::new();
        for pair in value.windows(2).rev() {
            let (low, high) = (pair[0], pair[1]);
            shifted.push(match amount.as_const().map(|by| by % 32) {
                Some(0) => high,
                Some(by) => build!(self, (BitAlignInt high low {32 - by})),
                None => build!(self, (BitAlignInt (Lshr high 1) (BitAlignInt high low 1) (NotInt amount))),
            });
        }
        shifted.push(build!(self, (Lshl {value[0]} amount)));
        self.shift_dwords(shifted, amount, Operand::ZERO).into_iter().rev().collect()
    }

    pub fn differs(&mut self, a: &[Operand], b: &[Operand]) -> Operand {
        let parts = self.each(SetneInt, a, b);
        self.any_bit(&parts)
    }

    /// `op` is one of the four integer `SETGT` and `SETGE`.
    pub fn compare_wide(&mut self, op: Op, a: &[Operand], b: &[Operand]) -> Operand {
        let mut holds = Operand::ZERO;
        for (index, (&x, &y)) in a.iter().zip(b).enumerate() {
            let unsigned = if matches!(op, SetgtInt | SetgtUint) { SetgtUint } else { SetgeUint };
            let op = if index + 1 == a.len() { op } else { unsigned };
            let here = build!(self, (op x y));
            holds = if index == 0 { here } else { build!(self, (CndeInt (XorInt x y) holds here)) };
        }
        holds
    }

    /// The zeros before the first set bit, given the dwords in the order searched by `FfbhUint` or `FfblInt`.
    pub fn count_zeros(&mut self, op: Op, dwords: &[Operand]) -> Operand {
        (0..dwords.len() as u32).zip(dwords).rev().fold(
            Operand::from(32 * dwords.len() as u32),
            |beyond, (index, &x)| match index {
                0 => build!(self, (MinUint (op x) beyond)),
                _ => build!(self, (CndeInt x beyond (AddInt (op x) {32 * index}))),
            },
        )
    }

    pub fn leading_zeros(&mut self, value: &[Operand]) -> Operand {
        self.count_zeros(FfbhUint, &value.iter().rev().copied().collect::<Wide>())
    }
}
