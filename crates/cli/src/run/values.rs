//! The arguments of a launch by hand.

use std::path::{Path, PathBuf};

use wavecc_driver::ir::input::Kind;
use wavecc_driver::sim::{Arg, check_memory};

use super::array::{Element, Layout};
use crate::console::Source;
use crate::{Failure, Result};

/// One `--arg`.
pub(super) struct Argument {
    pub value: Arg,
    /// For a buffer.
    pub layout: Option<Layout>,
    pub save_as: Option<PathBuf>,
}

impl Argument {
    /// `total_bytes` counts the buffers so far.
    pub fn parse(text: &str, total_bytes: &mut u64) -> Result<Self> {
        let wrong = |why: &str| Failure::Usage(format!("`--arg {text}`: {why}; `wavecc run --help` shows the forms"));
        let (source, save_as) = match text.rsplit_once('@') {
            Some((source, file)) if source.ends_with(".npy") || source.contains(['[', ':']) => {
                (source, Some(PathBuf::from(file)))
            }
            _ => (text, None),
        };
        let (value, layout) = if source.ends_with(".npy") {
            let file = Source::from_file(Path::new(source))?;
            let (layout, data) = Layout::from_npy(&file.bytes).map_err(|why| file.blame_as(Kind::Npy, why))?;
            count(data.len(), total_bytes).map_err(|why| file.blame(why))?;
            (Arg::Buffer(data.to_vec()), Some(layout))
        } else {
            inline(source, total_bytes).map_err(|why| wrong(&why))?
        };
        if save_as.is_some() && layout.is_none() {
            return Err(wrong("only a buffer can be saved"));
        }
        Ok(Self { value, layout, save_as })
    }
}

fn count(bytes: usize, total_bytes: &mut u64) -> std::result::Result<(), String> {
    *total_bytes = total_bytes.saturating_add(bytes as u64);
    check_memory(*total_bytes)
}

fn inline(text: &str, total_bytes: &mut u64) -> std::result::Result<(Arg, Option<Layout>), String> {
    let (ty, list) = text.split_once(':').unwrap_or((text, ""));
    if ty == "local" {
        return Ok((Arg::Local(list.parse().map_err(|_| "expected a size in bytes")?), None));
    }
    let (name, extents) = ty
        .strip_suffix(']')
        .and_then(|ty| ty.split_once('['))
        .map_or((ty, None), |(name, extents)| (name, Some(extents)));
    let element =
        Element::from_name(name).ok_or(format!("`{name}` is not one of i8 to i64, u8 to u64, f16, f32 and f64"))?;
    let encode =
        |number: &str| element.encode(number.trim()).ok_or(format!("`{number}` is not a value of type {name}"));
    let bytes = list.split_terminator(',').map(encode).collect::<std::result::Result<Vec<_>, _>>()?.concat();
    let shape = match extents {
        None | Some("") if bytes.is_empty() => return Err("it has no value".into()),
        None => return Ok((Arg::Value(bytes), None)),
        Some("") => vec![bytes.len() / element.1],
        Some(extents) => extents
            .split(',')
            .map(|extent| extent.trim().parse().ok())
            .collect::<Option<_>>()
            .ok_or("expected a count in the brackets")?,
    };
    let layout = Layout { element, shape };
    let size = layout.bytes().unwrap_or(usize::MAX);
    count(size, total_bytes)?;
    if bytes.len() > size {
        return Err("it has more values than elements".into());
    }
    let contents = if bytes.is_empty() { vec![0; size] } else { bytes.into_iter().cycle().take(size).collect() };
    Ok((Arg::Buffer(contents), Some(layout)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inline_forms() {
        let inline = |text| inline(text, &mut 0);
        assert_eq!(inline("f32:2.5"), Ok((Arg::Value(2.5f32.to_le_bytes().to_vec()), None)));
        assert_eq!(inline("i16:-2,0xffff").unwrap().0, Arg::Value(vec![0xfe, 0xff, 0xff, 0xff]));
        assert_eq!(inline("u8[5]:1,2").unwrap().0, Arg::Buffer(vec![1, 2, 1, 2, 1]));
        assert_eq!(inline("f16[]:1").unwrap().0, Arg::Buffer(vec![0, 0x3c]));
        for wrong in ["u8:256", "i8:128", "f8:1", "f32", "u8[1]:1,2", "u64[99999999999999999999]", "local:x", "", "é"]
        {
            assert!(inline(wrong).is_err(), "{wrong}");
        }
    }
}
