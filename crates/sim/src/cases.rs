//! Case files: launches with their inputs and expected outputs, in JSON. `docs/simulator.md` gives the format.

use crate::float::{F16, Float};
use crate::{Arg, Buffer, Error, FindingKind, Launch, Outcome};
use serde_json::Value;

/// A launch and what its buffers must hold afterwards.
#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub launch: Launch,
    expected: Vec<Option<Expected>>,
}

/// The type of a buffer's elements.
#[derive(Clone, Copy, Debug)]
struct Element {
    /// `i`, `u` or `f`.
    class: char,
    bytes: usize,
}

#[derive(Clone, Debug)]
struct Expected {
    element: Element,
    bytes: Vec<u8>,
    ulp: f64,
    atol: f64,
    rtol: f64,
    /// Only the first `lanes` of every `stride` elements count.
    stride: usize,
    lanes: usize,
}

impl Case {
    /// Reads every case of a case file.
    pub fn parse_all(json: &str) -> Result<Vec<Case>, Error> {
        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        let file: Value = serde_json::from_str(json).map_err(|error| Error::Input(format!("invalid JSON: {error}")))?;
        let cases = file["cases"].as_array().ok_or_else(|| Error::Input("expected a list named `cases`".into()))?;
        let mut total_bytes = 0;
        let parse = |(index, case)| {
            Case::parse(case, &mut total_bytes).map_err(|why| Error::Input(format!("case {index}: {why}")))
        };
        cases.iter().enumerate().map(parse).collect()
    }

    fn parse(case: &Value, total_bytes: &mut u64) -> Result<Case, String> {
        let list = case["args"].as_array().ok_or("`args` must be a list")?;
        let parse = |(index, arg)| parse_arg(arg, total_bytes).map_err(|why| format!("argument {index}: {why}"));
        let (args, expected) = list.iter().enumerate().map(parse).collect::<Result<(Vec<_>, Vec<_>), _>>()?;
        let mut launch = Launch::new(text(case, "kernel")?, triple(case, "global")?, triple(case, "local")?, args);
        if !case["offset"].is_null() {
            launch.offset = triple(case, "offset")?;
        }
        if !case["dims"].is_null() {
            launch.dims = integer(&case["dims"], "dims")?;
        }
        Ok(Case { name: text(case, "name")?.to_owned(), launch, expected })
    }

    /// Compares the buffers of a finished launch with the expected ones, and describes the first that differs.
    pub fn check(&self, outcome: &Outcome) -> Result<(), String> {
        // A read just past a buffer gives undefined bytes, and is forgiven only if they go nowhere.
        let overrun = outcome.warnings.iter().find(|warning| warning.kind == FindingKind::BadAccess);
        for (index, expected) in self.expected.iter().enumerate() {
            let verdict = match (expected, outcome.buffers.get(index).and_then(Option::as_ref)) {
                (Some(expected), Some(buffer)) => expected.check(buffer),
                (Some(_), None) => Err("no buffer came back".into()),
                (None, Some(buffer)) if overrun.is_some() && !buffer.undefined.is_empty() => {
                    Err("some is undefined".into())
                }
                (None, _) => Ok(()),
            };
            let cause = || overrun.map_or(String::new(), |overrun| format!("\n{overrun}"));
            verdict.map_err(|why| format!("argument {index}, {why}{}", cause()))?;
        }
        Ok(())
    }
}

/// `total_bytes` counts the buffers of the whole file, which are all held at once.
fn parse_arg(arg: &Value, total_bytes: &mut u64) -> Result<(Arg, Option<Expected>), String> {
    match text(arg, "kind")? {
        "value" => Ok((Arg::Value(hex(arg, "bytes")?.ok_or("`bytes` is missing")?), None)),
        "local" => Ok((Arg::Local(integer(&arg["size"], "size")?), None)),
        "buffer" => parse_buffer(arg, total_bytes),
        other => Err(format!("unknown kind `{other}`: expected `buffer`, `value` or `local`")),
    }
}

fn parse_buffer(arg: &Value, total_bytes: &mut u64) -> Result<(Arg, Option<Expected>), String> {
    // Other keys are passed over, but one such as `expected` would leave a case that checks nothing and passes.
    for wanted in ["init", "expect"].into_iter().filter(|&key| arg.get(key).is_none()) {
        let mut keys = arg.as_object().into_iter().flat_map(|object| object.keys());
        if let Some(key) = keys.find(|key| key.trim().to_ascii_lowercase().starts_with(wanted)) {
            return Err(format!("unknown key `{key}`: did you mean `{wanted}`?"));
        }
    }
    let element = Element::parse(text(arg, "type")?)?;
    let size = integer::<u64>(&arg["count"], "count")?.saturating_mul(element.bytes as u64);
    *total_bytes = total_bytes.saturating_add(size);
    crate::check_memory(*total_bytes)?;
    let contents = |key| match hex(arg, key)? {
        Some(bytes) if bytes.len() as u64 != size => Err(format!("`{key}` has {} bytes, not {size}", bytes.len())),
        bytes => Ok(bytes),
    };
    let tolerance = |key: &str| match &arg[key] {
        Value::Null => Ok(0.0),
        value => value.as_f64().ok_or(format!("`{key}` must be a number")),
    };
    let count = |key: &str, default| if arg[key].is_null() { Ok(default) } else { integer(&arg[key], key) };
    let (ulp, atol, rtol) = (tolerance("ulp")?, tolerance("atol")?, tolerance("rtol")?);
    let stride = count("stride", 1)?;
    let lanes = count("lanes", stride)?;
    if lanes == 0 || lanes > stride {
        return Err("`lanes` must be between 1 and `stride`".into());
    }
    let expected = contents("expect")?.map(|bytes| Expected { element, bytes, ulp, atol, rtol, stride, lanes });
    Ok((Arg::Buffer(contents("init")?.unwrap_or_else(|| vec![0; size as usize])), expected))
}

fn text<'a>(object: &'a Value, key: &str) -> Result<&'a str, String> {
    object[key].as_str().ok_or_else(|| format!("`{key}` must be a string"))
}

fn integer<T: TryFrom<u64>>(value: &Value, key: &str) -> Result<T, String> {
    // Scripts often write a whole number as `64.0`.
    let with_point = || value.as_f64().filter(|n| n.fract() == 0.0 && (0.0..1e15).contains(n)).map(|n| n as u64);
    value
        .as_u64()
        .or_else(with_point)
        .and_then(|n| n.try_into().ok())
        .ok_or_else(|| format!("`{key}` needs a whole number in range"))
}

fn triple<T: TryFrom<u64>>(object: &Value, key: &str) -> Result<[T; 3], String> {
    match object[key].as_array().map(Vec::as_slice) {
        Some([x, y, z]) => Ok([integer(x, key)?, integer(y, key)?, integer(z, key)?]),
        _ => Err(format!("`{key}` must be a list of three numbers")),
    }
}

fn hex(object: &Value, key: &str) -> Result<Option<Vec<u8>>, String> {
    if object[key].is_null() {
        return Ok(None);
    }
    let digit = |pair: &[u8], at: usize| char::from(*pair.get(at)?).to_digit(16);
    let bytes =
        text(object, key)?.as_bytes().chunks(2).map(|pair| Some((digit(pair, 0)? << 4 | digit(pair, 1)?) as u8));
    bytes.collect::<Option<_>>().map(Some).ok_or_else(|| format!("`{key}` must be pairs of hexadecimal digits"))
}

impl Element {
    fn parse(name: &str) -> Result<Element, String> {
        let bits: Option<usize> = name.get(1..).and_then(|bits| bits.parse().ok());
        match (name.chars().next(), bits) {
            (Some(class @ ('i' | 'u')), Some(bits @ 8))
            | (Some(class @ ('i' | 'u' | 'f')), Some(bits @ (16 | 32 | 64))) => Ok(Element { class, bytes: bits / 8 }),
            _ => Err(format!("unknown type `{name}`: expected i8 to u64, f16, f32 or f64")),
        }
    }

    fn read(self, bytes: &[u8], index: usize) -> u64 {
        bytes[index * self.bytes..][..self.bytes].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    /// A number that neighbouring values differ in by one.
    fn rank(self, bits: u64) -> i128 {
        let (bits, sign) = (i128::from(bits), 1 << (self.bytes * 8 - 1));
        match self.class {
            'i' if bits >= sign => bits - 2 * sign,
            'f' if bits >= sign => sign - bits,
            _ => bits,
        }
    }

    fn value(self, bits: u64) -> f64 {
        match (self.class, self.bytes) {
            ('f', 2) => F16::from_raw(bits).widen(),
            ('f', 4) => f32::from_raw(bits).widen(),
            ('f', _) => f64::from_bits(bits),
            _ => self.rank(bits) as f64,
        }
    }

    fn show(self, bits: u64) -> String {
        match self.class {
            'f' => format!("{:?} ({bits:#x})", self.value(bits)),
            _ => format!("{} ({bits:#x})", self.rank(bits)),
        }
    }
}

impl Expected {
    fn matches(&self, got: u64, want: u64) -> bool {
        let steps = self.element.rank(got).abs_diff(self.element.rank(want)) as f64;
        let (got, want) = (self.element.value(got), self.element.value(want));
        if !got.is_finite() || !want.is_finite() {
            return got == want || (got.is_nan() && want.is_nan());
        }
        // Wide integers lose bits as floats, so their distance is counted in steps.
        let distance = if self.element.class == 'f' { (got - want).abs() } else { steps };
        steps <= self.ulp || distance <= self.atol + self.rtol * want.abs()
    }

    fn check(&self, buffer: &Buffer) -> Result<(), String> {
        let element = self.element;
        if buffer.bytes.len() != self.bytes.len() {
            return Err(format!("{} bytes came back, not {}", buffer.bytes.len(), self.bytes.len()));
        }
        let mut checked = (0..self.bytes.len() / element.bytes).filter(|index| index % self.stride < self.lanes);
        if buffer.undefined.len() == buffer.bytes.len()
            && let Some(index) = checked.clone().find(|&index| element.read(&buffer.undefined, index) != 0)
        {
            let store = buffer.undefined_store.as_ref().map_or(String::new(), |store| format!("\n{store}"));
            return Err(format!("element {index} is undefined{store}"));
        }
        let pair = |index| (element.read(&buffer.bytes, index), element.read(&self.bytes, index));
        let differs = |&index: &usize| !self.matches(pair(index).0, pair(index).1);
        let Some(first) = checked.find(differs) else { return Ok(()) };
        let (got, want) = (element.show(pair(first).0), element.show(pair(first).1));
        Err(format!("element {first}: got {got}, expected {want}; {} more differ", checked.filter(differs).count()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(buffer: &str, got: impl Into<Buffer>) -> Result<(), String> {
        let json = format!(
            r#"{{"cases": [{{"name": "n", "kernel": "k", "global": [1,1,1], "local": [1,1,1],
                "args": [{{"kind": "buffer", {buffer}}}]}}]}}"#
        );
        let cases = Case::parse_all(&json).map_err(|error| error.to_string())?;
        cases[0].check(&Outcome { buffers: vec![Some(got.into())], ..Outcome::default() })
    }

    #[test]
    fn floats_compare_by_value_and_steps() {
        let one = r#""type": "f32", "count": 1, "expect": "0000803f", "ulp": 1"#;
        assert_eq!(verdict(one, vec![1, 0, 0x80, 0x3f]), Ok(()));
        assert!(verdict(one, vec![2, 0, 0x80, 0x3f]).is_err());
        assert_eq!(verdict(r#""type": "f16", "count": 2, "expect": "0000007e""#, vec![0, 0x80, 1, 0xfe]), Ok(()));
        assert!(verdict(r#""type": "f16", "count": 1, "expect": "007c", "ulp": 4"#, vec![0xff, 0x7b]).is_err());
    }

    #[test]
    fn wide_integers_compare_exactly() {
        let big = r#""type": "u64", "count": 1, "expect": "00000000000000f0""#;
        assert!(verdict(big, vec![1, 0, 0, 0, 0, 0, 0, 0xf0]).is_err());
    }

    #[test]
    fn padding_is_unchecked_and_undefined_bits_fail() {
        let padded = r#""type": "u8", "count": 2, "expect": "0700", "stride": 2, "lanes": 1"#;
        let buffer = |undefined| Buffer { bytes: vec![7, 9], undefined, undefined_store: None };
        assert_eq!(verdict(padded, buffer(vec![0, 0xff])), Ok(()));
        assert_eq!(verdict(padded, buffer(vec![1, 0])), Err("argument 0, element 0 is undefined".into()));
    }

    #[test]
    fn malformed_files_say_where() {
        let error = verdict(r#""type": "u8", "count": 2, "init": "07""#, vec![]).unwrap_err();
        assert_eq!(error, "case 0: argument 0: `init` has 1 bytes, not 2");
        assert!(verdict(r#""type": "f8", "count": 1"#, vec![]).unwrap_err().contains("unknown type"));
        assert!(verdict(r#""type": "u8", "count": 1, "expected": "07""#, vec![0]).unwrap_err().contains("`expect`?"));
    }
}
