//! Numbers in every spelling that LLVM has used.

use super::cursor::Cursor;
use crate::Result;
use wavecc_ir::{Scalar, Type};

/// The widths of a format's exponent and fraction.
fn format_of(ty: Type) -> (u32, u32) {
    match ty.scalar() {
        Scalar::F16 => (5, 10),
        Scalar::BF16 => (8, 7),
        Scalar::F32 => (8, 23),
        _ => (11, 52),
    }
}

/// A double's bits in another format, rounded to nearest. A NaN keeps the top of its payload.
fn narrow(double: u64, ty: Type) -> u64 {
    let (exponent_bits, fraction_bits) = format_of(ty);
    if fraction_bits == 52 {
        return double;
    }
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i64, double & ((1 << 52) - 1));
    if exponent == 0x7ff {
        return sign | infinity | (fraction >> (52 - fraction_bits)).max(u64::from(fraction != 0));
    }
    let biased = exponent - 1023 + (1 << (exponent_bits - 1)) - 1;
    let dropped = (i64::from(52 - fraction_bits) + (1 - biased).max(0)).min(60) as u32;
    let significand = fraction | u64::from(exponent != 0) << 52;
    let rounded = (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    sign | ((((biased - 1).max(0) as u64) << fraction_bits) + rounded).min(infinity)
}

/// A literal such as `0x1.8p+1`, without its sign and `0x`.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    Some(significand as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

fn float_bits(text: &str, ty: Type) -> Option<u64> {
    let hex = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let raw = |digits: &str| hex(digits).filter(|&bits| ty.bits() == 64 || bits >> ty.bits() == 0);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (exponent_bits, fraction_bits) = format_of(ty);
    let sign = u64::from(text.starts_with('-')) << (ty.bits() - 1);
    let (infinity, quiet) = (((1 << exponent_bits) - 1) << fraction_bits, 1 << (fraction_bits - 1));
    let payload = |prefix: &str| hex(unsigned.strip_prefix(prefix)?.strip_suffix(')')?).filter(|&bits| bits < quiet);
    match unsigned.as_bytes() {
        [b'0', b'x', b'H', ..] if ty == Type::F16 => raw(text.get(3..)?),
        [b'0', b'x', b'R', ..] if ty == Type::BF16 => raw(text.get(3..)?),
        [b'f', b'0', b'x', ..] => raw(text.get(3..)?),
        [b'0', b'x', ..] => match hex(text.get(2..)?) {
            Some(double) => Some(narrow(double, ty)),
            None => Some(sign | narrow(hexadecimal_float(&unsigned[2..])?.to_bits(), ty)),
        },
        [b'0'..=b'9', ..] => Some(narrow(text.parse::<f64>().ok()?.to_bits(), ty)),
        b"inf" => Some(sign | infinity),
        b"qnan" => Some(sign | infinity | quiet),
        [b's', ..] => Some(sign | infinity | payload("snan(0x").filter(|&bits| bits != 0)?),
        _ => Some(sign | infinity | quiet | payload("nan(0x")?),
    }
}

impl Cursor<'_> {
    pub fn float(&mut self, ty: Type) -> Result<u64> {
        let rest = self.rest();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let mut length = rest.iter().take_while(|byte| is_part(byte)).count();
        if rest[..length].ends_with(b"nan") && self.byte(length) == b'(' {
            length += rest[length..].iter().position(|&byte| byte == b')').map_or(0, |end| end + 1);
        }
        let bits = float_bits(self.slice(0, length), ty);
        let bits = bits.ok_or_else(|| self.expected(&format!("a value of type `{ty}`")))?;
        self.advance(length);
        Ok(bits)
    }

    /// A decimal integer of up to 19 digits, if one is here.
    #[inline(always)]
    pub fn short_integer(&mut self) -> Option<u64> {
        let sign = usize::from(self.peek() == b'-');
        let (value, length) = self.digits(sign);
        if length == 0 || !self.ends_word(sign + length) {
            return None;
        }
        self.advance(sign + length);
        Some(if sign == 1 { value.wrapping_neg() } else { value })
    }

    /// An integer of any width, low word first. As in LLVM, a literal too large for its type wraps.
    pub fn integer(&mut self, ty: Type) -> Result<Vec<u64>> {
        let word = self.peek_word();
        let (digits, radix) = match word {
            "true" if ty == Type::I1 => ("1", 10),
            "false" if ty == Type::I1 => ("0", 10),
            _ => match word.strip_prefix("u0x").or(word.strip_prefix("s0x")) {
                Some(digits) => (digits, 16),
                None => (word.strip_prefix('-').unwrap_or(word), 10),
            },
        };
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(self.expected(&format!("a value of type `{ty}`")));
        }
        let mut words = vec![0u64; ty.bits().div_ceil(64) as usize];
        for digit in digits.chars().filter_map(|digit| digit.to_digit(radix)) {
            words.iter_mut().fold(u128::from(digit), |carry, word| {
                let sum = u128::from(*word) * u128::from(radix) + carry;
                *word = sum as u64;
                sum >> 64
            });
        }
        if word.starts_with('-') {
            words.iter_mut().fold(true, |carry, word| {
                let overflowed;
                (*word, overflowed) = (!*word).overflowing_add(carry.into());
                overflowed
            });
        } else if word.starts_with('s')
            && let Some(top) = words.iter().rposition(|&word| word != 0)
        {
            // The highest bit that is set counts as the sign.
            words[top] |= u64::MAX << words[top].ilog2();
            words[top + 1..].fill(u64::MAX);
        }
        if let Some(top) = words.last_mut() {
            *top &= u64::MAX >> (ty.bits().wrapping_neg() % 64);
        }
        self.advance(word.len());
        Ok(words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_read_in_every_spelling() {
        for (text, ty, bits) in [
            ("1.0", Type::F16, 0x3c00),
            ("-2.500000e-01", Type::F32, 0xbe80_0000),
            ("65520.0", Type::F16, 0x7c00),
            ("5.960464477539063e-08", Type::F16, 1),
            ("0x36A0000000000000", Type::F32, 1),
            ("0x7FF4000000000000", Type::F32, 0x7fa0_0000),
            ("0x3FF0000000000000", Type::BF16, 0x3f80),
            ("0xH8001", Type::F16, 0x8001),
            ("0xR7FC0", Type::BF16, 0x7fc0),
            ("f0x3FB8AA3B", Type::F32, 0x3fb8_aa3b),
            ("-inf", Type::F32, 0xff80_0000),
            ("+qnan", Type::F64, 0x7ff8 << 48),
            ("+nan(0x3F)", Type::BF16, 0x7fff),
            ("-snan(0x1)", Type::F16, 0xfc01),
            ("-0x1.8p+1", Type::F32, 0xc040_0000),
            ("-0.0", Type::F16, 0x8000),
        ] {
            assert_eq!(float_bits(text, ty), Some(bits), "{text}");
        }
        for text in ["0xH3C00", "f0x100000000", "nan", "1.0.0", "-"] {
            assert_eq!(float_bits(text, Type::F32), None, "{text}");
        }
    }

    #[test]
    fn narrowing_agrees_with_the_host() {
        let mut state = 1u64;
        for _ in 0..100_000 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let double = (state & !(0x7ff << 52) & u64::MAX << (state >> 20 & 31)) | (860 + (state >> 33) % 310) << 52;
            assert_eq!(narrow(double, Type::F32), u64::from((f64::from_bits(double) as f32).to_bits()), "{double:#x}");
        }
    }

    #[test]
    fn wide_integers_wrap_to_their_type() {
        let read = |text, bits| Cursor::new(text).integer(Type::int(bits)).unwrap();
        assert_eq!(read("18446744073709551617", 128), [1, 1]);
        assert_eq!(read("-2", 65), [u64::MAX - 1, 1]);
        assert_eq!(read("u0xFF", 32), [255]);
        assert_eq!(read("s0x6", 8), [0xfe]);
    }
}
