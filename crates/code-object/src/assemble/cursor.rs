//! Splits assembly into statements, and reads the tokens of one.

use std::borrow::Cow;

use super::{AssemblyError, Result};

/// One line without its comment.
#[derive(Clone, Debug)]
pub(super) struct Statement<'a> {
    pub text: Cow<'a, str>,
    /// Where it starts in the source. Text from a macro has the place of the line that it came from.
    pub offset: usize,
    /// How many calls of macros it has come through.
    pub depth: u16,
}

/// The lines of a file that are not blank. Comments become spaces, so that columns keep their meaning.
pub(super) fn statements(source: &str) -> Vec<Statement<'_>> {
    let text = source.strip_prefix('\u{feff}').unwrap_or(source);
    let (mut offset, mut in_block_comment, mut in_yaml) = (source.len() - text.len(), false, false);
    let statement = |line| {
        let line: &str = line;
        // Between the two characters of a Windows line ending there is no line.
        let is_line = !(source[..offset].ends_with('\r') && source[offset..].starts_with('\n'));
        in_yaml &= !line.trim_start().starts_with(".end_amdgpu_");
        let text = if in_yaml { Cow::Borrowed(line) } else { strip_comments(line, &mut in_block_comment) };
        in_yaml |= matches!(text.trim(), ".amdgpu_metadata" | ".amdgpu_pal_metadata");
        offset += line.len() + 1;
        (if in_yaml { is_line } else { !text.trim().is_empty() }).then(|| Statement {
            text,
            offset: offset - line.len() - 1,
            depth: 0,
        })
    };
    text.split(['\n', '\r']).filter_map(statement).collect()
}

fn strip_comments<'a>(line: &'a str, in_block_comment: &mut bool) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(line);
    let (mut at, mut in_string) = (0, false);
    while at < line.len() {
        let rest = &line.as_bytes()[at..];
        if *in_block_comment || !in_string && rest.starts_with(b"/*") {
            let from = at + if *in_block_comment { 0 } else { 2 };
            let end = line[from..].find("*/").map(|length| from + length + 2);
            *in_block_comment = end.is_none();
            let end = end.unwrap_or(line.len());
            text.to_mut().replace_range(at..end, &" ".repeat(end - at));
            at = end;
            continue;
        }
        match rest {
            [b'\\', ..] if in_string => at += 1,
            [b'"', ..] => in_string = !in_string,
            [b'#', ..] if text.as_bytes()[..at].trim_ascii().is_empty() => return Cow::Borrowed(""),
            [b';', ..] | [b'/', b'/', ..] if !in_string => {
                return if let Cow::Owned(text) = text { text[..at].to_owned().into() } else { line[..at].into() };
            }
            _ => {}
        }
        at += 1;
    }
    text
}

pub(crate) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// Decimal, `0x` hexadecimal, `0b` binary, or octal with a leading zero.
pub(crate) fn parse_integer(text: &str) -> Option<u64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// A place in a statement. It always rests on a token or at the end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
    /// The source offset of the statement's end.
    end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(statement: &'a Statement) -> Self {
        let text = statement.text.trim_end();
        Self { rest: text.trim_start(), end: statement.offset + text.len() }
    }

    pub fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(AssemblyError { offset: self.offset(), message: message.into() })
    }

    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.fail(format!("expected `{token}`")) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { self.fail("expected the end of the line") }
    }

    /// An identifier or a number. It is empty if neither comes next.
    pub fn word(&mut self) -> &'a str {
        self.take(self.rest.find(|c| !is_name_character(c)).unwrap_or(self.rest.len()))
    }

    /// The name of a symbol, which may be in quotes.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        if self.rest.starts_with('"') {
            return Ok(String::from_utf8_lossy(&self.string()?).into_owned().into());
        }
        match self.word() {
            "" => self.fail("expected a name"),
            word => Ok(word.into()),
        }
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        let Some(mut rest) = self.rest.as_bytes().strip_prefix(b"\"") else { return self.fail("expected a string") };
        let mut bytes = Vec::new();
        loop {
            bytes.push(match rest.split_off_first() {
                None => return self.fail("this string has no closing quote"),
                Some(b'"') => break,
                Some(b'\\') => unescape(&mut rest),
                Some(&byte) => byte,
            });
        }
        let start = *self;
        if self.take(self.rest.len() - rest.len()).contains(char::REPLACEMENT_CHARACTER) {
            return start.fail("this string is not UTF-8 text: write other bytes as escapes, such as `\\351`");
        }
        Ok(bytes)
    }
}

/// Reads what follows a backslash.
fn unescape(rest: &mut &[u8]) -> u8 {
    let (radix, most) = if rest.starts_with(b"x") { (16, usize::MAX) } else { (8, 3) };
    let digits = &rest[usize::from(radix == 16)..];
    let values = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    let (count, value) = values
        .fold((0, 0u8), |(count, value), digit| (count + 1, value.wrapping_mul(radix as u8).wrapping_add(digit as u8)));
    if count > 0 {
        *rest = &digits[count..];
        return value;
    }
    match rest.split_off_first() {
        Some(b'n') => b'\n',
        Some(b't') => b'\t',
        Some(b'r') => b'\r',
        Some(b'b') => 8,
        Some(b'f') => 12,
        other => other.copied().unwrap_or(b'\\'),
    }
}
