//! Arrays of numbers: the text of their elements, and NumPy's `.npy` files.

use half::f16;

const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// A number type, as NumPy names it: `i`, `u` or `f`, and a size in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Element(char, pub usize);

impl Element {
    fn new(kind: char, size: usize) -> Option<Self> {
        matches!((kind, size), ('i' | 'u', 1 | 2 | 4 | 8) | ('f', 2 | 4 | 8)).then_some(Self(kind, size))
    }

    /// From `f32`, `u8` and the like.
    pub fn from_name(name: &str) -> Option<Self> {
        let bits = name.get(1..)?.parse::<usize>().ok().filter(|bits| bits % 8 == 0)?;
        Self::new(name.chars().next()?, bits / 8)
    }

    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let bits = match self {
            Self('f', 2) => f16::from_f64(text.parse().ok()?).to_bits().into(),
            Self('f', 4) => text.parse::<f32>().ok()?.to_bits().into(),
            Self('f', _) => text.parse::<f64>().ok()?.to_bits(),
            Self(kind, size) => {
                let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
                let values = 1i128 << (8 * size);
                let range = if kind == 'i' && radix == 10 { -values / 2..values / 2 } else { 0..values };
                i128::from_str_radix(digits, radix).ok().filter(|number| range.contains(number))? as u64
            }
        };
        Some(bits.to_le_bytes()[..self.1].to_vec())
    }

    fn show(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match self {
            Self('f', 2) => format!("{:?}", f16::from_bits(bits as u16).to_f32()),
            Self('f', 4) => format!("{:?}", f32::from_bits(bits as u32)),
            Self('f', _) => format!("{:?}", f64::from_bits(bits)),
            Self('i', size) => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)).to_string(),
            _ => bits.to_string(),
        }
    }
}

/// How the bytes of a buffer are to be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub(super) element: Element,
    pub(super) shape: Vec<usize>,
}

impl Layout {
    pub(super) fn bytes(&self) -> Option<usize> {
        self.shape.iter().try_fold(self.element.1, |size, &extent| size.checked_mul(extent))
    }

    /// The type and the leading elements, with `?` for those that the kernel left undefined.
    pub fn show(&self, bytes: &[u8], undefined: &[u8]) -> String {
        const SHOWN: usize = 256;
        let Element(kind, size) = self.element;
        let is_defined = |index| undefined.iter().skip(index * size).take(size).all(|&bits| bits == 0);
        let show = |(index, bytes)| if is_defined(index) { self.element.show(bytes) } else { "?".into() };
        let elements: Vec<_> = bytes.chunks(size).take(SHOWN).enumerate().map(show).collect();
        let rest =
            if bytes.len() > SHOWN * size { " ... (add @FILE.npy to the argument to save them all)" } else { "" };
        format!("{kind}{}{:?} = {}{rest}", 8 * size, self.shape, elements.join(" "))
    }

    pub fn to_npy(&self, data: &[u8]) -> Vec<u8> {
        let Element(kind, size) = self.element;
        let shape: String = self.shape.iter().map(|extent| format!("{extent},")).collect();
        let header = format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
        // The data starts at a multiple of 64 bytes.
        let length = (header.len() + 11).next_multiple_of(64) - 10;
        [NPY_MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes(), data]
            .concat()
    }

    pub fn from_npy(file: &[u8]) -> Result<(Self, &[u8]), &'static str> {
        const DAMAGED: &str = "this is not a valid .npy file";
        let (length, rest) = match file.strip_prefix(NPY_MAGIC).ok_or(DAMAGED)? {
            [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
            [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
            _ => return Err(DAMAGED),
        };
        let (header, data) = rest.split_at_checked(length as usize).ok_or(DAMAGED)?;
        let header = String::from_utf8_lossy(header).replace([' ', '\'', '"'], "");
        let field = |key: &str, end: &[char]| {
            header.split_once(key).and_then(|(_, rest)| rest.split(end).next()).ok_or(DAMAGED)
        };
        let element = match field("descr:", &[',', '}'])?.as_bytes() {
            [b'|', b'b', b'1'] => Element::new('u', 1),
            &[b'<' | b'|', kind, size @ b'1'..=b'8'] => Element::new(kind.into(), (size - b'0').into()),
            _ => None,
        };
        let element = element.ok_or("the array must hold little-endian integers or floats")?;
        if field("fortran_order:", &[',', '}'])? != "False" {
            return Err("the array must be in C order: save `numpy.ascontiguousarray` of it");
        }
        let shape: Option<_> =
            field("shape:(", &[')'])?.split_terminator(',').map(|extent| extent.parse().ok()).collect();
        let layout = Self { element, shape: shape.ok_or(DAMAGED)? };
        if layout.bytes() == Some(data.len()) {
            Ok((layout, data))
        } else {
            Err("the file's size does not match its shape")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn npy_files_round_trip_and_truncations_are_refused() {
        let (layout, data) = (Layout { element: Element('i', 2), shape: vec![2, 1] }, [1, 0, 0xff, 0xff]);
        let file = layout.to_npy(&data);
        assert_eq!(Layout::from_npy(&file), Ok((layout.clone(), &data[..])));
        assert_eq!(layout.show(&data, &[]), "i16[2, 1] = 1 -1");
        assert!((0..file.len()).all(|length| Layout::from_npy(&file[..length]).is_err()));
    }
}
