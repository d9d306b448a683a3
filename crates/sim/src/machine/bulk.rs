//! Shortcuts for the commonest vector operations, as loops that the host can vectorise.
//!
//! They give the same results as `alu`, which a test holds them to, and step aside when an input is undefined or the
//! rounding is not to nearest.

use super::arithmetic::Workspace;
use super::operand::{Place, Source};
use super::wave::Wave;
use crate::alu::Type;
use crate::float::Float;

type Loop = fn([&[u32]; 3], &mut [u32]);

#[derive(Clone, Copy)]
pub(super) enum Bulk {
    Integer(Loop),
    Single(Loop),
    Double(fn(f64, f64, f64) -> f64),
}

#[inline(always)]
fn each([a, b, c]: [&[u32]; 3], results: &mut [u32], function: impl Fn(u32, u32, u32) -> u32) {
    for (((result, &a), &b), &c) in results.iter_mut().zip(a).zip(b).zip(c) {
        *result = function(a, b, c);
    }
}

#[inline(always)]
fn each_float(inputs: [&[u32]; 3], results: &mut [u32], function: impl Fn(f32, f32, f32) -> f32) {
    each(inputs, results, |a, b, c| function(f32::from_bits(a), f32::from_bits(b), f32::from_bits(c)).to_bits());
}

/// Rounding to a double and then to a float is wrong only when the double lands on a tie between two floats.
fn fused(inputs @ [a, b, c]: [&[u32]; 3], results: &mut [u32]) {
    let wide = |bits: u32| f64::from(f32::from_bits(bits));
    let mut doubtful = false;
    for (((result, &a), &b), &c) in results.iter_mut().zip(a).zip(b).zip(c) {
        let sum = wide(a) * wide(b) + wide(c);
        *result = (sum as f32).to_bits();
        // Among the denormals ties lie elsewhere.
        let is_tiny = (*result & 0x7fff_ffff).wrapping_sub(1) < 0x80_0000 || (*result << 1 == 0 && sum.abs() > 0.0);
        doubtful |= ((sum.to_bits() as u32) << 3 == 1 << 31) | is_tiny;
    }
    if doubtful {
        each_float(inputs, results, f32::fused);
    }
}

fn flush(row: &mut [u32]) {
    row.iter_mut().for_each(|bits| *bits &= if *bits & 0x7f80_0000 == 0 { 1 << 31 } else { u32::MAX });
}

impl Bulk {
    /// `name` is a mnemonic without its `v_`.
    pub fn find(name: &str) -> Option<Bulk> {
        let body: Loop = match name {
            "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" => |x, out| out.copy_from_slice(x[0]),
            "add_nc_u32" => |x, out| each(x, out, |a, b, _| a.wrapping_add(b)),
            "sub_nc_u32" => |x, out| each(x, out, |a, b, _| a.wrapping_sub(b)),
            "add3_u32" => |x, out| each(x, out, |a, b, c| a.wrapping_add(b).wrapping_add(c)),
            "mul_lo_u32" => |x, out| each(x, out, |a, b, _| a.wrapping_mul(b)),
            "and_b32" => |x, out| each(x, out, |a, b, _| a & b),
            "or_b32" => |x, out| each(x, out, |a, b, _| a | b),
            "xor_b32" => |x, out| each(x, out, |a, b, _| a ^ b),
            "lshlrev_b32" => |x, out| each(x, out, |a, b, _| b.wrapping_shl(a)),
            "lshrrev_b32" => |x, out| each(x, out, |a, b, _| b.wrapping_shr(a)),
            "ashrrev_i32" => |x, out| each(x, out, |a, b, _| (b as i32).wrapping_shr(a) as u32),
            "lshl_add_u32" => |x, out| each(x, out, |a, b, c| a.wrapping_shl(b).wrapping_add(c)),
            "lshl_or_b32" => |x, out| each(x, out, |a, b, c| a.wrapping_shl(b) | c),
            "cndmask_b32" => |x, out| each(x, out, |a, b, c| if c != 0 { b } else { a }),
            "add_f32" => |x, out| each_float(x, out, |a, b, _| a + b),
            "sub_f32" => |x, out| each_float(x, out, |a, b, _| a - b),
            "mul_f32" => |x, out| each_float(x, out, |a, b, _| a * b),
            "fma_f32" | "fmac_f32" | "fmaak_f32" | "fmamk_f32" => fused,
            "add_f64" => return Some(Bulk::Double(|a, b, _| a + b)),
            "mul_f64" => return Some(Bulk::Double(|a, b, _| a * b)),
            "fma_f64" | "fmac_f64" => return Some(Bulk::Double(f64::mul_add)),
            _ => return None,
        };
        Some(if name.ends_with("f32") { Bulk::Single(body) } else { Bulk::Integer(body) })
    }

    /// Returns whether it could. The sources must be whole dwords.
    pub fn run(&self, sources: &[Source; 4], wave: &Wave, lanes: u64, space: &mut Workspace) -> bool {
        let (body, denormals) = match *self {
            Bulk::Integer(body) => (body, 3),
            Bulk::Single(body) if wave.mode.rounding(Type::F32) == 0 => (body, wave.mode.denormals(Type::F32)),
            _ => return false,
        };
        let mut inputs: [&[u32]; 3] = [&[]; 3];
        for ((source, copy), input) in sources.iter().zip(&mut space.bulk_inputs).zip(&mut inputs) {
            let (copy, keep, flip) = (&mut copy[..wave.lanes], source.keep as u32, source.flip as u32);
            match source.place {
                _ if keep == 0 => {}
                Place::Vector(register) if wave.row(register).tainted & lanes != 0 => return false,
                Place::Vector(register) if keep == u32::MAX && flip == 0 && denormals & 1 != 0 => {
                    *input = &wave.row(register).bits[..wave.lanes];
                    continue;
                }
                Place::Vector(register) => {
                    copy.iter_mut().zip(&wave.row(register).bits).for_each(|(copy, bits)| *copy = bits & keep ^ flip);
                }
                Place::MaskBit(register) => match wave.mask(register) {
                    mask if mask.undefined & lanes != 0 => return false,
                    mask => copy.iter_mut().enumerate().for_each(|(lane, copy)| *copy = (mask.bits >> lane & 1) as u32),
                },
                _ => match source.read(wave, 0) {
                    value if value.undefined != 0 => return false,
                    value => copy.fill(value.bits as u32),
                },
            }
            if denormals & 1 == 0 && keep != 0 {
                flush(copy);
            }
            *input = copy;
        }
        let results = &mut space.bulk_results[0][..wave.lanes];
        body(inputs, results);
        if denormals & 2 == 0 {
            flush(results);
        }
        true
    }

    /// Like [`Self::run`] for doubles, whose inputs are already fetched.
    pub fn run_wide(&self, wave: &Wave, [a, b, c, _]: &[[u64; 64]; 4], [low, high]: &mut [[u32; 64]; 2]) -> bool {
        let Bulk::Double(function) = *self else { return false };
        for lane in 0..wave.lanes.min(64) {
            let result = function(f64::from_bits(a[lane]), f64::from_bits(b[lane]), f64::from_bits(c[lane])).to_bits();
            (low[lane], high[lane]) = (result as u32, (result >> 32) as u32);
        }
        wave.mode.denormals(Type::F64) == 3
    }
}
