//! The YAML form of a metadata [`Document`], as `.amdgpu_metadata` holds it.
//!
//! LLVM's dialect decides a scalar's type from its text, quoted or not, unless it has a tag such as `!str`.

use std::fmt::Write;

use yaml_rust2::parser::{Event, Parser};

use crate::Document;
use crate::document::MAX_DEPTH;

/// What is wrong, and on which line of the YAML text, counting from 0.
pub(crate) type YamlError = (usize, String);

/// Keys whose values are strings even if they read as numbers or booleans, like an argument called `n`.
const STRING_KEYS: [&str; 6] = [".name", ".symbol", ".type_name", ".language", ".vec_type_hint", ".entry_point_symbol"];

impl Document {
    pub fn to_yaml(&self) -> String {
        let mut text = String::from("---\n");
        self.write_block(&mut text, 0, false);
        text + "...\n"
    }

    /// Writes whole lines. `is_indented` says that the first one has been started.
    fn write_block(&self, text: &mut String, indent: usize, mut is_indented: bool) {
        let mut start_line = |text: &mut String| {
            if !std::mem::take(&mut is_indented) {
                _ = write!(text, "{:indent$}", "");
            }
        };
        match self {
            Self::Array(elements) if self.is_block() => {
                for element in elements {
                    start_line(text);
                    text.push_str("- ");
                    element.write_block(text, indent + 2, true);
                }
            }
            Self::Map(entries) if self.is_block() => {
                for (key, value) in entries {
                    start_line(text);
                    let key = key.scalar_text() + ":";
                    _ = if value.is_block() { writeln!(text, "{key}") } else { write!(text, "{key:16} ") };
                    value.write_block(text, indent + 2, !value.is_block());
                }
            }
            _ => _ = writeln!(text, "{}", self.scalar_text()),
        }
    }

    fn is_block(&self) -> bool {
        matches!(self, Self::Array(elements) if !elements.is_empty())
            || matches!(self, Self::Map(entries) if !entries.is_empty())
    }

    fn scalar_text(&self) -> String {
        match self {
            Self::Nil => "!nil ''".into(),
            Self::Bool(flag) => flag.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::String(text) if infer(text).is_some() => format!("!str {}", quote(text)),
            Self::String(text) => quote(text),
            Self::Array(_) => "[]".into(),
            Self::Map(_) => "{}".into(),
        }
    }

    pub(crate) fn from_yaml(text: &str) -> Result<Self, YamlError> {
        let mut parser = Parser::new_from_str(text);
        Ok(read_node(&mut parser, 0, false)?.unwrap_or(Self::Map(Vec::new())))
    }
}

fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.- ".contains(c);
    if text.chars().all(is_plain)
        && !text.starts_with(['-', ' '])
        && !text.ends_with(' ')
        && !matches!(text, "" | "null" | "...")
    {
        return text.into();
    }
    if !text.contains(char::is_control) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape = |c: char| if c.is_control() || "\"\\".contains(c) { format!("\\x{:02x}", c as u32) } else { c.into() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// The value of a scalar that is not a string.
fn infer(text: &str) -> Option<Document> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if let Some(number) = crate::assemble::parse_integer(digits) {
        return Some(Document::Int(if digits == text { number.into() } else { -i128::from(number) }));
    }
    match text.to_ascii_lowercase().as_str() {
        "y" | "yes" | "true" | "on" => Some(Document::Bool(true)),
        "n" | "no" | "false" | "off" => Some(Document::Bool(false)),
        _ => text.parse().ok().map(Document::Float),
    }
}

/// `None` is the end of the enclosing collection.
fn read_node(
    parser: &mut Parser<std::str::Chars>,
    depth: usize,
    wants_string: bool,
) -> Result<Option<Document>, YamlError> {
    loop {
        let (event, mark) =
            parser.next_token().map_err(|error| (error.marker().line().saturating_sub(1), error.info().to_string()))?;
        let fail = |message: &str| Err((mark.line().saturating_sub(1), message.to_string()));
        return Ok(Some(match event {
            Event::Nothing | Event::StreamStart | Event::DocumentStart => continue,
            Event::StreamEnd | Event::DocumentEnd | Event::SequenceEnd | Event::MappingEnd => return Ok(None),
            _ if depth > MAX_DEPTH => return fail("the metadata is nested too deeply"),
            Event::Alias(_) => return fail("the metadata cannot use YAML aliases"),
            Event::Scalar(text, _, _, tag) => match tag.as_ref().map(|tag| tag.suffix.as_str()) {
                Some("nil") => Document::Nil,
                Some("str") => Document::String(text),
                _ => infer(&text).filter(|_| !wants_string).unwrap_or(Document::String(text)),
            },
            Event::SequenceStart(..) => Document::Array(
                std::iter::from_fn(|| read_node(parser, depth + 1, false).transpose()).collect::<Result<_, _>>()?,
            ),
            Event::MappingStart(..) => read_map(parser, depth + 1)?,
        }));
    }
}

fn read_map(parser: &mut Parser<std::str::Chars>, depth: usize) -> Result<Document, YamlError> {
    let mut entries = Vec::new();
    while let Some(key) = read_node(parser, depth, false)? {
        let wants_string = key.as_str().is_some_and(|key| STRING_KEYS.contains(&key));
        // PAL's register numbers come with their names: `0x2e12 (COMPUTE_PGM_RSRC1)`.
        let key = key.as_str().and_then(|key| infer(key.split_once(" (")?.0)).unwrap_or(key);
        entries.push((key, read_node(parser, depth, wants_string)?.unwrap_or(Document::Nil)));
    }
    // LLVM sorts the keys, and the bytes should equal its bytes.
    entries.sort_by_cached_key(|(key, _)| (key.as_str().map(String::from), key.as_u32()));
    Ok(Document::Map(entries))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_strings_survive_yaml_and_msgpack() {
        let strings = ["n", "12", "1e5", "", "a: b", "it's", "tab\there", "- x", "float4*"];
        let list = Document::Array(strings.map(|text| Document::String(text.into())).to_vec());
        let nested = Document::Array(vec![list, Document::Int(-3), Document::Bool(false), Document::Array(Vec::new())]);
        let document = Document::Map(vec![(Document::String("key".into()), nested)]);
        assert_eq!(Document::from_yaml(&document.to_yaml()), Ok(document.clone()));
        assert_eq!(Document::from_msgpack(&document.to_msgpack()), Ok(document));
    }
}
