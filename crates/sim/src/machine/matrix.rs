//! MFMA and WMMA: matrix products whose operands are spread over the lanes of a wave.
//!
//! Products are summed exactly enough (in `f64`, or as integers) and rounded once. The hardware rounds at steps that
//! AMD does not document, so results can differ from it in the last bit.

use super::operand::{Place, Source};
use super::wave::{Value, Wave};
use crate::alu::{Class, Type, decode_fp8, low_bits};
use crate::finding::{Fault, FindingKind};
use crate::rules::MatrixShape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// `broadcast` and `block` are the `cbsz` and `abid` modifiers, and `pattern` is `blgp`.
    Mfma { broadcast: u8, block: u8, pattern: u8 },
    /// GFX11: every 16 lanes hold whole copies of the inputs, and a 16-bit result takes one half of a register.
    Replicated { high_half: bool },
    /// GFX12: the inputs are split over the lanes, and 16-bit results are packed.
    Split,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub shape: MatrixShape,
    pub layout: Layout,
    /// The first register of A, B and C, or a constant for every element of C.
    pub sources: [Source; 3],
    pub dest: u16,
    /// Bit `i` negates the even elements of input `i`, and bit `i + 4` the odd ones. For C they are neg and abs.
    pub negate: u8,
    pub clamp: bool,
    /// A sparse A keeps two of every four elements. This register says which, from this set of indices in it.
    pub sparsity: Option<(u16, usize)>,
    /// For A and B: a source, and which of its bytes is the biased exponent of a power of two to multiply by.
    pub scales: Option<[(Source, u8); 2]>,
}

/// An element's lane, and its number among that lane's elements.
type Position = (usize, usize);

impl Product {
    /// Where element `k` of row `i` of A lies, or likewise of column `i` of B.
    fn input_position(&self, input: usize, block: usize, i: usize, k: usize, lanes: usize) -> Position {
        let MatrixShape { m, blocks, k: depth, inputs, .. } = self.shape;
        match self.layout {
            Layout::Mfma { broadcast, block: chosen, pattern } => {
                let per_lane = depth * m * blocks / 64;
                let block = if input == 0 && broadcast > 0 {
                    block >> broadcast << broadcast | usize::from(chosen)
                } else {
                    block
                };
                let lane = i + m * (block % blocks + blocks * (k / per_lane));
                let lane = match pattern {
                    _ if input == 0 => lane,
                    0 => lane,
                    1 => lane % 32,
                    2 => lane % 32 + 32,
                    3 => (lane + 16) % 64,
                    _ => lane % 16 + 16 * usize::from(pattern & 3),
                };
                (lane, k % per_lane)
            }
            Layout::Replicated { .. } => (i + 16 * block, k),
            Layout::Split => {
                let per_lane = (depth * 16 / lanes).max(32 / usize::from(inputs[input].bits));
                (i + 16 * (k / per_lane), k % per_lane)
            }
        }
    }

    fn result_position(&self, block: usize, i: usize, j: usize, lanes: usize) -> Position {
        let MatrixShape { m, result, .. } = self.shape;
        match self.layout {
            Layout::Mfma { .. } if result.bits == 64 && m == 4 => (16 * i + 4 * block + j, 0),
            Layout::Mfma { .. } if result.bits == 64 => (16 * (i % 4) + j, i / 4),
            Layout::Mfma { .. } if m == 4 => (4 * block + j, i),
            // Rows go in fours, across the groups of lanes and then down the registers.
            Layout::Mfma { .. } => (m * (i / 4 % (64 / m)) + j, i % 4 + 4 * (i / (256 / m)) + block * m * m / 64),
            Layout::Replicated { high_half } => {
                let register = i / (lanes / 16);
                (
                    16 * (i % (lanes / 16)) + j,
                    if result.bits == 16 { 2 * register + usize::from(high_half) } else { register },
                )
            }
            Layout::Split if lanes == 32 => (16 * (i / 8) + j, i % 8),
            Layout::Split => (32 * (i / 4 % 2) + 16 * (i / 8) + j, i % 4),
        }
    }

    /// `None` if any of its bits is undefined. Integers are small enough to be exact as doubles.
    fn element(&self, wave: &Wave, input: usize, of: Type, (lane, item): Position) -> Option<f64> {
        let at = item * usize::from(of.bits);
        let raw = match self.sources[input].place {
            Place::Vector(first) => {
                wave.vector(first + (at / 32) as u16, of.bits == 64, lane).map(|bits| bits >> (at % 32) & of.mask())
            }
            _ => self.sources[input].read(wave, lane),
        };
        let value = match of.class {
            Class::Signed | Class::Unsigned => return (raw.undefined == 0).then_some(of.int(raw.bits) as f64),
            Class::Fp8 | Class::Bf8 => decode_fp8(of, raw.bits, wave.mode.fp8_fnuz),
            // xf32 keeps ten bits of the fraction.
            Class::Float if input < 2 && of.bits == 32 && self.shape.is_xdl => of.float(raw.bits & !low_bits(13)),
            Class::Float | Class::Brain => of.float(raw.bits),
        };
        let value = if input == 2 && self.negate & 1 << 6 != 0 { value.abs() } else { value };
        let is_negated = self.negate >> (input + if input < 2 { 4 * (item % 2) } else { 0 }) & 1 != 0;
        (raw.undefined == 0).then_some(if is_negated { -value } else { value })
    }

    /// An input matrix, by block, then row of A or column of B, then depth.
    fn input(&self, wave: &Wave, input: usize, blocks: usize) -> Vec<Option<f64>> {
        let MatrixShape { m, k, inputs, .. } = self.shape;
        let position = |at: usize| self.input_position(input, at / (m * k), at / k % m, at % k, wave.lanes);
        let element = |position| self.element(wave, input, inputs[input], position);
        let Some((register, set)) = self.sparsity.filter(|_| input == 0) else {
            return (0..blocks * m * k).map(|at| element(position(at))).collect();
        };
        let expanded = |(lane, item): Position| {
            let places = wave
                .vector(register, false, lane)
                .map(|bits| bits >> ((set * m * k / wave.lanes + item / 4 * 4) % 32) & 15);
            let kept = (0..2).filter(|kept| places.bits >> (2 * kept) & 3 == item as u64 % 4);
            kept.map(|kept| element((lane, item / 4 * 2 + kept))).sum::<Option<f64>>().filter(|_| places.undefined == 0)
        };
        (0..m * k).map(|at| expanded(position(at))).collect()
    }

    /// Which lane scales which part of a row is not modelled, so all the lanes of a row must agree.
    fn scaled(
        &self,
        wave: &Wave,
        mut input: Vec<Option<f64>>,
        (source, byte): (Source, u8),
    ) -> Result<Vec<Option<f64>>, Fault> {
        let exponent = |lane| source.read(wave, lane).map(|bits| bits >> (8 * byte) & 0xff);
        for (row, elements) in input.chunks_mut(self.shape.k).enumerate() {
            let Value { bits, undefined } = exponent(row);
            if (row..wave.lanes).step_by(self.shape.m).any(|lane| exponent(lane).bits != bits) {
                return Err(Fault::new(FindingKind::Unmodelled, "a scale that varies along a row"));
            }
            let factor = if bits == 0xff { f64::NAN } else { 2f64.powi(bits as i32 - 127) };
            elements.iter_mut().for_each(|it| *it = it.filter(|_| undefined == 0).map(|value| value * factor));
        }
        Ok(input)
    }

    pub fn run(&self, wave: &mut Wave) -> Result<(), Fault> {
        let MatrixShape { m, k, blocks, result: of, inputs, .. } = self.shape;
        let copies = if matches!(self.layout, Layout::Replicated { .. }) { wave.lanes / 16 } else { 1 };
        let [a, b] = [0, 1].map(|input| self.input(wave, input, blocks * copies));
        let [a, b] = match self.scales {
            Some([of_a, of_b]) => [self.scaled(wave, a, of_a)?, self.scaled(wave, b, of_b)?],
            None => [a, b],
        };
        let bits = |element: &Option<f64>| element.map(f64::to_bits);
        if copies > 1
            && [&a, &b]
                .iter()
                .any(|all| all.chunks(m * k).any(|copy| !copy.iter().map(bits).eq(all[..m * k].iter().map(bits))))
        {
            return Err(Fault::new(FindingKind::Illegal, "every 16 lanes must hold the same A and B"));
        }
        let sum = |at: usize| {
            let (block, i, j) = (at / (m * m), at / m % m, at % m);
            let position = self.result_position(block, i, j, wave.lanes);
            let mut terms = a[(block * m + i) * k..][..k].iter().zip(&b[(block * m + j) * k..][..k]);
            // The f32 and f64 forms are chains of fused multiply-adds.
            let add = |sum: f64, a: f64, b: f64| match inputs[0].bits {
                64 => a.mul_add(b, sum),
                32 if !self.shape.is_xdl => (a as f32).mul_add(b as f32, sum as f32).into(),
                _ => a * b + sum,
            };
            let sum = self
                .element(wave, 2, of, position)
                .and_then(|c| terms.try_fold(c, |sum, (a, b)| Some(add(sum, (*a)?, (*b)?))));
            let rounded = |sum: f64| match of.class {
                Class::Signed if self.clamp => of.saturate(sum as i128),
                Class::Signed => sum as i64 as u64,
                _ => of.narrow(sum),
            };
            (position, sum.map_or(Value::UNDEFINED, |sum| rounded(sum).into()))
        };
        for ((lane, item), value) in (0..blocks * m * m).map(sum).collect::<Vec<_>>() {
            let at = item * usize::from(of.bits);
            let (register, shift, rest) = (self.dest + (at / 32) as u16, (at % 32) as u8, super::operand::Rest::Keep);
            super::operand::Dest { register, shift, bits: of.bits, rest }.write(wave, lane, value);
        }
        Ok(())
    }
}
