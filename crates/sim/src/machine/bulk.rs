//! Shortcuts for the commonest vector operations, as loops that the host can vectorise.
//!
//! They give the same results as `alu`, which a test holds them to, and step aside when an input is undefined or the
//! mode is unusual.

use super::operand::{Place, Source};
use super::wave::Wave;
use crate::alu::{Operation, Type};
use crate::float::Float;

/// The low dwords of three inputs, then their high dwords, for every lane of the wave.
type Inputs<'a> = [&'a [u32]; 6];

/// Rows for the inputs that must be copied, and for the results.
pub(super) struct Rows {
    copies: [[u32; 64]; 6],
    pub results: [[u32; 64]; 2],
    /// One or zero per lane.
    flags: [u8; 64],
}

impl Default for Rows {
    fn default() -> Rows {
        Rows { copies: [[0; 64]; 6], results: [[0; 64]; 2], flags: [0; 64] }
    }
}

struct Outputs<'a> {
    low: &'a mut [u32],
    high: &'a mut [u32],
    flags: &'a mut [u8],
    /// The outcomes that a comparison accepts.
    outcomes: u8,
}

#[derive(Clone, Copy)]
pub(super) struct Bulk(fn(Inputs, Outputs));

/// The compiler drops the inputs and outputs that `function` does not use.
#[inline(always)]
fn each_lane<const WIDE: bool, const FLAGGED: bool>(
    inputs: Inputs,
    out: Outputs,
    function: impl Fn([u64; 3]) -> (u64, bool),
) {
    let lanes = out.low.len();
    let ([a, b, c, a_high, b_high, c_high], high, flags) = (inputs, &mut out.high[..lanes], &mut out.flags[..lanes]);
    let (a, b, c, a_high, b_high, c_high) =
        (&a[..lanes], &b[..lanes], &c[..lanes], &a_high[..lanes], &b_high[..lanes], &c_high[..lanes]);
    for lane in 0..lanes {
        let input =
            |low: &[u32], high: &[u32]| u64::from(low[lane]) | if WIDE { u64::from(high[lane]) << 32 } else { 0 };
        let (result, flag) = function([input(a, a_high), input(b, b_high), input(c, c_high)]);
        out.low[lane] = result as u32;
        if WIDE {
            high[lane] = (result >> 32) as u32;
        }
        if FLAGGED {
            flags[lane] = flag.into();
        }
    }
}

#[inline(always)]
fn each(inputs: Inputs, out: Outputs, function: impl Fn(u32, u32, u32) -> u32) {
    each_lane::<false, false>(inputs, out, |[a, b, c]| (function(a as u32, b as u32, c as u32).into(), false));
}

#[inline(always)]
fn each_flagged(inputs: Inputs, out: Outputs, function: impl Fn(u32, u32, u32) -> (u32, bool)) {
    each_lane::<false, true>(inputs, out, |[a, b, c]| {
        let (result, flag) = function(a as u32, b as u32, c as u32);
        (result.into(), flag)
    });
}

#[inline(always)]
fn each_wide(inputs: Inputs, out: Outputs, function: impl Fn(u64, u64, u64) -> u64) {
    each_lane::<true, false>(inputs, out, |[a, b, c]| (function(a, b, c), false));
}

#[inline(always)]
fn each_single(inputs: Inputs, out: Outputs, function: impl Fn(f32, f32, f32) -> f32) {
    each(inputs, out, |a, b, c| function(f32::from_bits(a), f32::from_bits(b), f32::from_bits(c)).to_bits());
}

#[inline(always)]
fn each_double(inputs: Inputs, out: Outputs, function: impl Fn(f64, f64, f64) -> f64) {
    each_wide(inputs, out, |a, b, c| function(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)).to_bits());
}

#[inline(always)]
fn compare<T: PartialOrd>(inputs: Inputs, out: Outputs, read: impl Fn(u32) -> T) {
    let [less, equal, greater, unordered] = [0, 1, 2, 3].map(|outcome| out.outcomes >> outcome & 1 != 0);
    each_flagged(inputs, out, |a, b, _| {
        let (is_less, is_equal, is_greater) = (read(a) < read(b), read(a) == read(b), read(a) > read(b));
        (0, less & is_less | equal & is_equal | greater & is_greater | unordered & !(is_less | is_equal | is_greater))
    });
}

/// Rounding to a double and then to a float is wrong only when the double lands on a tie between two floats.
fn fused(inputs @ [a, b, c, ..]: Inputs, out: Outputs) {
    const LEAST_NORMAL: u32 = 0x0080_0000;
    let wide = |bits: u32| f64::from(f32::from_bits(bits));
    let mut doubtful = 0;
    for (((result, &a), &b), &c) in out.low.iter_mut().zip(a).zip(b).zip(c) {
        let sum = wide(a) * wide(b) + wide(c);
        *result = (sum as f32).to_bits();
        // Among the denormals ties lie elsewhere. A sum that rounds to zero is exact as a double.
        let is_tiny = (*result & !(1 << 31)).wrapping_sub(1) < LEAST_NORMAL;
        doubtful |= u32::from((sum.to_bits() as u32) << 3 == 1 << 31) | u32::from(is_tiny);
    }
    if doubtful != 0 {
        each_single(inputs, out, f32::fused);
    }
}

fn flush(row: &mut [u32]) {
    row.iter_mut().for_each(|bits| *bits &= if *bits & 0x7f80_0000 == 0 { 1 << 31 } else { u32::MAX });
}

impl Bulk {
    /// `name` is a mnemonic without its `v_`.
    pub fn find(name: &str) -> Option<Bulk> {
        Some(Bulk(match name {
            "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" => |x, out| out.low.copy_from_slice(x[0]),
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
            "add_co_u32" => |x, out| each_flagged(x, out, |a, b, _| (a.wrapping_add(b), a > !b)),
            "add_co_ci_u32" => |x, out| {
                each_flagged(x, out, |a, b, c| (a.wrapping_add(b).wrapping_add(c), (a > !b) | (a == !b) & (c != 0)))
            },
            "mov_b64" => |x, out| each_wide(x, out, |a, _, _| a),
            "lshlrev_b64" => |x, out| each_wide(x, out, |a, b, _| b.wrapping_shl(a as u32)),
            "lshl_add_u64" => |x, out| each_wide(x, out, |a, b, c| (a << (b & 7)).wrapping_add(c)),
            "mad_u64_u32" => |x, out| each_lane::<true, true>(x, out, |[a, b, c]| a.wrapping_mul(b).overflowing_add(c)),
            "add_f32" => |x, out| each_single(x, out, |a, b, _| a + b),
            "sub_f32" => |x, out| each_single(x, out, |a, b, _| a - b),
            "mul_f32" => |x, out| each_single(x, out, |a, b, _| a * b),
            "fma_f32" | "fmac_f32" | "fmaak_f32" | "fmamk_f32" => fused,
            "add_f64" => |x, out| each_double(x, out, |a, b, _| a + b),
            "mul_f64" => |x, out| each_double(x, out, |a, b, _| a * b),
            "fma_f64" | "fmac_f64" => |x, out| each_double(x, out, f64::mul_add),
            _ if !name.starts_with("cmp") || name.contains("class") => return None,
            _ if name.ends_with("u32") => |x, out| compare(x, out, |bits| bits),
            _ if name.ends_with("i32") => |x, out| compare(x, out, |bits| bits as i32),
            _ if name.ends_with("f32") => |x, out| compare(x, out, f32::from_bits),
            _ => return None,
        }))
    }

    /// Gives the flags, or `None` if it cannot run. The sources must be whole registers.
    pub fn run(
        &self,
        operation: &Operation,
        sources: &[Source; 4],
        wave: &Wave,
        lanes: u64,
        rows: &mut Rows,
    ) -> Option<u64> {
        let of = operation.inputs[0];
        let denormals = if of.is_float() { wave.mode.denormals(of) } else { 3 };
        if of.is_float() && (wave.mode.rounding(of) != 0 || (of == Type::F64 && denormals != 3)) {
            return None;
        }
        const ZEROS: &[u32] = &[0; 64];
        let mut inputs = [ZEROS; 6];
        let (low_copies, high_copies) = rows.copies.split_at_mut(3);
        for (input, (low, high)) in low_copies.iter_mut().zip(high_copies).enumerate() {
            let source = &sources[input];
            match source.place {
                _ if source.keep == 0 => break,
                Place::Vector(register) if (source.keep, source.flip, denormals & 1) == (u32::MAX.into(), 0, 1) => {
                    inputs[input] =
                        &Some(wave.row(register)).filter(|row| row.tainted & lanes == 0)?.bits[..wave.lanes];
                    continue;
                }
                _ => inputs[input] = fetch(source, false, wave, lanes, denormals & 1 == 0, &mut low[..wave.lanes])?,
            }
            if source.keep >> 32 != 0 {
                inputs[input + 3] = fetch(source, true, wave, lanes, false, &mut high[..wave.lanes])?;
            }
        }
        let [low, high] = &mut rows.results;
        self.0(
            inputs,
            Outputs { low: &mut low[..wave.lanes], high, flags: &mut rows.flags, outcomes: operation.detail },
        );
        if denormals & 2 == 0 {
            flush(&mut low[..wave.lanes]);
        }
        // The multiplication gathers the low bits of eight bytes in the top one.
        let pack = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let groups = if operation.sets_flag() { rows.flags.as_chunks().0 } else { &[] };
        Some(groups.iter().rev().fold(0, |flags, bytes| flags << 8 | pack(bytes)) & lanes)
    }
}

/// One dword of a source for every lane: the register itself, or `copy`. `None` if an active lane's is undefined.
#[inline(never)]
fn fetch<'a>(
    source: &Source,
    is_high: bool,
    wave: &'a Wave,
    lanes: u64,
    flushes: bool,
    copy: &'a mut [u32],
) -> Option<&'a [u32]> {
    let dword = |bits: u64| (bits >> (32 * u32::from(is_high))) as u32;
    let (keep, flip) = (dword(source.keep), dword(source.flip));
    match source.place {
        Place::Vector(register) => {
            let row = Some(wave.row(register + u16::from(is_high))).filter(|row| row.tainted & lanes == 0)?;
            if keep == u32::MAX && flip == 0 && !flushes {
                return Some(&row.bits[..wave.lanes]);
            }
            copy.iter_mut().zip(&row.bits).for_each(|(copy, bits)| *copy = bits & keep ^ flip);
        }
        Place::MaskBit(register) => {
            let mask = Some(wave.mask(register)).filter(|mask| mask.undefined & lanes == 0)?;
            for (copy, bits) in copy.chunks_mut(32).zip([mask.bits as u32, (mask.bits >> 32) as u32]) {
                copy.iter_mut().enumerate().for_each(|(lane, copy)| *copy = u32::from(bits & 1 << lane != 0));
            }
        }
        _ => copy.fill(dword(Some(source.read(wave, 0)).filter(|value| value.undefined == 0)?.bits)),
    }
    if flushes {
        flush(copy);
    }
    Some(copy)
}
