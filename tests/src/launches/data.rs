//! Generates kernel arguments from the words of `launches.txt`, and compares what two programs leave in them.

use wavecc_sim::{Arg, Buffer};

use crate::{Outcome, ensure};

#[derive(Clone, Copy)]
pub struct Element {
    bytes: usize,
    /// `None` for an integer.
    fraction_bits: Option<i32>,
}

impl Element {
    fn named(name: &str) -> Outcome<Element> {
        let (bytes, fraction_bits) = match name {
            "f16" => (2, Some(10)),
            "bf16" => (2, Some(7)),
            "f32" => (4, Some(23)),
            "f64" => (8, Some(52)),
            _ => (name[1..].parse::<usize>()? / 8, None),
        };
        Ok(Element { bytes, fraction_bits })
    }

    fn bias(self, fraction_bits: i32) -> i32 {
        (1 << (8 * self.bytes as i32 - fraction_bits - 2)) - 1
    }

    /// Rounds towards zero, and flushes what would be denormal.
    fn encode(self, value: f64) -> u64 {
        let Some(fraction_bits) = self.fraction_bits else { return value.floor() as i64 as u64 };
        let bits = value.to_bits();
        let exponent = (bits >> 52 & 0x7ff) as i32 - 1023 + self.bias(fraction_bits);
        let magnitude = (exponent as u64) << fraction_bits | bits << 12 >> (64 - fraction_bits);
        if exponent <= 0 { 0 } else { bits >> 63 << (8 * self.bytes - 1) | magnitude }
    }

    fn decode(self, bytes: &[u8]) -> Option<f64> {
        let (fraction_bits, sign_at) = (self.fraction_bits?, 8 * self.bytes - 1);
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let (bias, exponent) = (self.bias(fraction_bits), ((bits & !(1 << sign_at)) >> fraction_bits) as i32);
        let fraction = (bits & ((1 << fraction_bits) - 1)) as f64 / 2f64.powi(fraction_bits);
        let magnitude = match exponent {
            0 => fraction * 2f64.powi(1 - bias),
            _ if exponent <= 2 * bias => (1.0 + fraction) * 2f64.powi(exponent - bias),
            _ if fraction == 0.0 => f64::INFINITY,
            _ => f64::NAN,
        };
        Some(if bits >> sign_at == 1 { -magnitude } else { magnitude })
    }
}

/// Long buffers repeat after this many elements. It is prime, so no stride of a tensor hides a wrong index.
const PERIOD: usize = 4099;

/// The argument that a word describes. `seed` tells arguments apart.
pub fn generate(word: &str, seed: u64) -> Outcome<(Arg, Element)> {
    let (name, rest) = word.split_at(word.find(['[', '=']).ok_or_else(|| format!("`{word}` is no argument"))?);
    if name == "lds" {
        return Ok((Arg::Local(rest[1..].parse()?), Element::named("u8")?));
    }
    let element = Element::named(name)?;
    let parts = word.split('+').map(|part| bytes_of(part, seed)).collect::<Outcome<Vec<_>>>()?;
    let is_buffer = parts.len() == 1 && rest.starts_with('[');
    Ok((if is_buffer { Arg::Buffer(parts.concat()) } else { Arg::Value(parts.concat()) }, element))
}

fn bytes_of(word: &str, seed: u64) -> Outcome<Vec<u8>> {
    if let Some((name, value)) = word.split_once('=') {
        let element = Element::named(name)?;
        return Ok(element.encode(value.parse()?).to_le_bytes()[..element.bytes].to_vec());
    }
    let parts: Vec<&str> = word.split(['[', ']']).collect();
    let (element, count) = (Element::named(parts[0])?, parts[1].parse::<usize>()?);
    let (range, is_whole) = parts[2].strip_suffix(":whole").map_or((parts[2], false), |range| (range, true));
    let round = |value: f64| if is_whole { value.floor() } else { value };
    let range = match range.trim_start_matches(':').split_once("..") {
        Some((low, high)) => Some((low.parse::<f64>()?, high.parse::<f64>()?)),
        None => element.fraction_bits.map(|_| (-1.0, 1.0)),
    };
    let mut state = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut period = Vec::new();
    for _ in 0..count.min(PERIOD) {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let unit = (state >> 11) as f64 / (1u64 << 53) as f64;
        let bits = range.map_or(state ^ state >> 32, |(low, high)| element.encode(round(low + unit * (high - low))));
        period.extend_from_slice(&bits.to_le_bytes()[..element.bytes]);
    }
    let mut bytes = period.repeat(count.div_ceil(PERIOD));
    bytes.truncate(count * element.bytes);
    Ok(bytes)
}

/// The indices of the elements in which two buffers differ.
fn differences<'a>(element: Element, a: &'a [u8], b: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    const PAGE: usize = 1024;
    let pages = a.chunks(PAGE).zip(b.chunks(PAGE)).enumerate().filter(|(_, (a, b))| a != b);
    pages.flat_map(move |(page, (a, b))| {
        let pairs = a.chunks(element.bytes).zip(b.chunks(element.bytes)).enumerate();
        pairs.filter(|(_, (a, b))| a != b).map(move |(index, _)| page * PAGE / element.bytes + index)
    })
}

/// The elements that a launch changed, as floats. An integer counts as 0.
pub fn written(element: Element, before: &[u8], after: &[u8]) -> Vec<f64> {
    let value = |index: usize| element.decode(&after[index * element.bytes..][..element.bytes]).unwrap_or(0.0);
    differences(element, before, after).map(value).collect()
}

/// Integers must be equal. Floats may differ as reordered and fused sums do: by two steps of a 16-bit result, or 64
/// of a wider one, measured at the result or at the mean size of those `written`, whichever is larger.
pub fn compare(element: Element, written: &[f64], expected: &Buffer, found: &Buffer) -> Outcome {
    if let Some(store) = found.undefined_store.as_ref().filter(|_| expected.undefined.is_empty()) {
        return Err(store.to_string().into());
    }
    let typical = written.iter().filter(|value| value.is_finite()).map(|value| value.abs()).sum::<f64>()
        / written.len().max(1) as f64;
    let steps = if element.bytes == 2 { 2.0 } else { 64.0 };
    let tolerance = steps / 2f64.powi(element.fraction_bits.unwrap_or(0));
    for index in differences(element, &expected.bytes, &found.bytes) {
        let [want, got] = [expected, found].map(|buffer| &buffer.bytes[index * element.bytes..][..element.bytes]);
        let Some((want, got)) = element.decode(want).zip(element.decode(got)) else {
            return Err(format!("element {index} is {got:02x?}, not {want:02x?}").into());
        };
        let is_close = want.is_finite() && (want - got).abs() <= tolerance * want.abs().max(typical);
        ensure!(is_close || want.is_nan() && got.is_nan(), "element {index} is {got}, not {want}");
    }
    Ok(())
}
