//! Tokens, read straight from the bytes as the grammar asks for them. The cursor always rests on the start of a token.

use crate::Result;
use memchr::{memchr, memchr2, memchr3, memrchr3};
use std::borrow::Cow;
use wavecc_ir::{Diagnostic, Span};

/// The bytes of keywords and unquoted names.
static IS_NAME_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$');
        byte += 1;
    }
    table
};

/// The bytes that may begin space or a comment.
static STARTS_SPACE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] = matches!(byte as u8, b' ' | b'\n' | b'\t' | b'\r' | b';' | b'/');
        byte += 1;
    }
    table
};

/// Enough of the text ahead to recognise a usual spelling, with one check of bounds.
pub type Window = [u8; 24];

#[inline(always)]
pub fn starts_token(byte: u8) -> bool {
    !STARTS_SPACE[byte as usize]
}

/// What follows `%` or `@`. A quoted name is kept as it is written, escapes included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(&'a str),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(text) => text.fmt(f),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    pub position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        let mut cursor = Cursor { text, position: 0 };
        cursor.advance(if text.starts_with('\u{feff}') { 3 } else { 0 });
        cursor
    }

    /// Zero beyond the end.
    #[inline(always)]
    pub fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.position + ahead).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(0)
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    /// `None` near the end, where the general rules must serve.
    #[inline(always)]
    pub fn window(&self) -> Option<&'a Window> {
        self.text.as_bytes().get(self.position..self.position + size_of::<Window>())?.first_chunk()
    }

    pub fn at_end(&self) -> bool {
        self.position == self.text.len()
    }

    #[inline]
    pub fn span(&self) -> Span {
        Span::at(self.position)
    }

    /// Passes this many bytes, and then any space and comments.
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.position += bytes;
        if !starts_token(self.peek()) {
            if self.peek() == b' ' && starts_token(self.byte(1)) {
                self.position += 1;
            } else {
                self.skip_line_break();
            }
        }
    }

    #[inline(never)]
    fn skip_line_break(&mut self) {
        match self.window() {
            // How LLVM ends one instruction and indents the next.
            Some(&[b'\n', b' ', b' ', next, ..]) if starts_token(next) => self.position += 3,
            _ => self.skip_space(),
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\n' | b'\t' | b'\r' => self.position += 1,
                b';' => self.position += self.line_length(),
                b'/' if self.byte(1) == b'*' => match memchr::memmem::find(&self.rest()[2..], b"*/") {
                    Some(length) => self.position += length + 4,
                    None => return,
                },
                _ => return,
            }
        }
    }

    /// Whether only space precedes the token on its line.
    pub fn starts_line(&self) -> bool {
        let before = self.text.as_bytes()[..self.position].iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
        matches!(before, Some(b'\n' | b'\r'))
    }

    pub fn line_length(&self) -> usize {
        memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len())
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span(), message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Diagnostic {
        let rest = self.text.get(self.position..).unwrap_or_default();
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#'));
        let found = match (rest.chars().next(), sigil + self.name_length(sigil)) {
            (None, _) => "the end of the input".into(),
            (Some(symbol), 0) => format!("`{}`", symbol.escape_debug()),
            (_, length) => format!("`{}`", &rest[..length.min(60)]),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    #[inline(always)]
    pub fn eat(&mut self, symbol: u8) -> bool {
        let found = self.peek() == symbol;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, symbol: u8) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected_symbol(symbol)) }
    }

    #[cold]
    fn expected_symbol(&self, symbol: u8) -> Diagnostic {
        self.expected(&format!("`{}`", symbol as char))
    }

    #[inline(always)]
    fn name_length(&self, start: usize) -> usize {
        let rest = self.text.as_bytes().get(self.position + start..).unwrap_or_default();
        rest.iter().position(|&byte| !IS_NAME_BYTE[byte as usize]).unwrap_or(rest.len())
    }

    #[inline(always)]
    pub fn slice(&self, start: usize, length: usize) -> &'a str {
        self.text.get(self.position + start..self.position + start + length).unwrap_or_default()
    }

    /// The keyword, number or label here; empty before anything else.
    #[inline(always)]
    pub fn peek_word(&self) -> &'a str {
        self.slice(0, self.name_length(0))
    }

    #[inline(always)]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Reads a word that `lookup` knows.
    #[inline]
    pub fn eat_known<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = lookup(word)?;
        self.advance(word.len());
        Some(found)
    }

    /// Reads a word that `lookup` finds at the start of the text ahead, which spares a search for its end.
    #[inline(always)]
    pub fn eat_leading<T>(&mut self, lookup: impl FnOnce(&Window) -> Option<(T, usize)>) -> Option<T> {
        let (found, length) = lookup(self.window()?)?;
        self.advance(length);
        Some(found)
    }

    /// Like [`Self::eat_word`], where a label cannot stand.
    #[inline(always)]
    pub fn eat_keyword(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes()) && !IS_NAME_BYTE[self.byte(word.len()) as usize];
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn at_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && self.ends_word(word.len())
    }

    /// Whether a word stops this many bytes ahead, and is not a label.
    #[inline(always)]
    pub fn ends_word(&self, ahead: usize) -> bool {
        !IS_NAME_BYTE[self.byte(ahead) as usize] && self.byte(ahead) != b':'
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// The value and length of up to 19 digits that start this many bytes ahead.
    #[inline(always)]
    pub fn digits(&self, start: usize) -> (u64, usize) {
        let (mut value, mut length) = (0u64, 0);
        while length < 19 && self.byte(start + length).is_ascii_digit() {
            value = value * 10 + u64::from(self.byte(start + length) - b'0');
            length += 1;
        }
        (value, length)
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let (value, length) = self.digits(0);
        if length == 0 || self.byte(length).is_ascii_digit() {
            return Err(self.expected("a number"));
        }
        self.advance(length);
        Ok(value)
    }

    /// After the sigil here, a name that is a number of up to seven digits; and the bytes up to its end.
    #[inline(always)]
    pub fn short_number(&self) -> Option<(u32, usize)> {
        const EACH: u64 = u64::MAX / 255;
        let name = &self.window()?[1..];
        let digits = u64::from_le_bytes(*name.first_chunk()?) ^ (EACH * u64::from(b'0'));
        let above_nine = (digits | digits.wrapping_add(EACH * (0x80 - 10))) & (EACH * 0x80);
        let length = above_nine.trailing_zeros() as usize / 8;
        if !(1..8).contains(&length) || IS_NAME_BYTE[name[length] as usize] {
            return None;
        }
        // Each product joins neighbouring groups of digits.
        let pairs = (digits << (64 - 8 * length)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
        Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length + 1))
    }

    /// After the sigil here, a word of up to seven bytes as [`pack`] gives it; and the bytes up to its end.
    #[inline(always)]
    pub fn short_word(&self) -> Option<(u64, usize)> {
        let name = self.window()?[1..].first_chunk::<8>()?;
        let length = name.iter().position(|&byte| !IS_NAME_BYTE[byte as usize])?;
        let end = 1 << (8 * length);
        (length > 0 && !name[0].is_ascii_digit()).then_some((u64::from_le_bytes(*name) & (end - 1) | end, length + 1))
    }

    /// A name that starts this many bytes ahead, and the bytes up to its end.
    #[inline(always)]
    pub fn peek_name(&self, start: usize) -> Option<(Name<'a>, usize)> {
        let (value, length) = self.digits(start);
        if (1..10).contains(&length) && !IS_NAME_BYTE[self.byte(start + length) as usize] {
            return Some((Name::Number(value as u32), start + length));
        }
        match self.name_length(start) {
            0 if self.byte(start) == b'"' => {
                let length = memchr(b'"', &self.rest()[start + 1..])?;
                Some((Name::Text(self.slice(start + 1, length)), start + length + 2))
            }
            0 => None,
            length => Some((Name::Text(self.slice(start, length)), start + length)),
        }
    }

    /// The name after the sigil here.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        let Some((name, length)) = self.peek_name(1) else { return Err(self.expected("a name")) };
        self.advance(length);
        Ok(name)
    }

    /// What lies between quotes, with its escapes.
    pub fn raw_string(&mut self) -> Result<&'a str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let length = memchr(b'"', &self.rest()[1..]).ok_or_else(|| self.error("this string has no closing quote"))?;
        let text = self.slice(1, length);
        self.advance(length + 2);
        Ok(text)
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        self.raw_string().map(unescape_text)
    }

    /// Passes the bracketed group that starts here, without reading its tokens.
    pub fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        let start = *self;
        if self.peek() != open {
            return Err(self.expected_symbol(open));
        }
        let unclosed = || start.error(format!("this `{}` is never closed", open as char));
        let mut depth = 1usize;
        self.position += 1;
        loop {
            let rest = self.rest();
            let (found, in_comment) = if let [b' ' | b'=', b'"', ..] = rest {
                (1, false)
            } else {
                let found = memchr3(open, close, b'"', rest).ok_or_else(unclosed)?;
                (found, memrchr3(b';', b'\n', b'\r', &rest[..found]).is_some_and(|before| rest[before] == b';'))
            };
            self.position += found;
            self.position += match rest[found] {
                _ if in_comment => self.line_length(),
                b'"' => {
                    memchr(b'"', &rest[found + 1..]).ok_or_else(|| self.error("this string has no closing quote"))? + 2
                }
                bracket => {
                    depth = if bracket == open { depth + 1 } else { depth - 1 };
                    1
                }
            };
            if depth == 0 {
                self.advance(0);
                return Ok(());
            }
        }
    }

    /// Passes `(...)` if it is here.
    #[inline]
    pub fn skip_arguments(&mut self) -> Result<()> {
        if self.peek() == b'(' { self.skip_group(b'(', b')') } else { Ok(()) }
    }

    /// Whether another item follows in a list that `close` ends. Consumes the comma or the bracket.
    #[inline(always)]
    pub fn more_items(&mut self, close: u8, is_first: bool) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{}`", close as char)))
        }
    }
}

/// The bytes of a short name, and then a one, as a number that is quick to hash and compare.
#[inline]
pub fn pack(name: &str) -> Option<u64> {
    (name.len() < 8).then(|| name.bytes().rfold(1, |packed, byte| packed << 8 | u64::from(byte)))
}

/// Decodes `\\` and `\` with two hexadecimal digits.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    let digit = |byte: &u8| (*byte as char).to_digit(16);
    while let [first, ..] = rest {
        let (byte, length) = match rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high * 16 + low) as u8, 3)
            }
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

pub fn unescape_text(text: &str) -> Cow<'_, str> {
    if text.contains('\\') { String::from_utf8_lossy(&unescape(text)).into_owned().into() } else { text.into() }
}
