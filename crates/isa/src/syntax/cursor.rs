//! Reads words, numbers and constant expressions from one line.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// Counts bytes, from 1.
    pub column: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {}: {}", self.column, self.message)
    }
}

impl std::error::Error for ParseError {}

pub(super) type Result<T> = std::result::Result<T, ParseError>;

pub(super) fn error<T>(at: usize, message: impl Into<String>) -> Result<T> {
    Err(ParseError { column: at + 1, message: message.into() })
}

/// The binary operators with their precedence, which is that of GNU as. Longer spellings come first.
const OPERATORS: [(&str, u8); 10] =
    [("<<", 3), (">>", 3), ("*", 3), ("/", 3), ("%", 3), ("|", 2), ("&", 2), ("^", 2), ("+", 1), ("-", 1)];
const MAX_NESTING: u32 = 64;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    line: &'a str,
    /// Always past any white space.
    pub at: usize,
    pub symbols: &'a dyn Fn(&str) -> Option<i64>,
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a str, symbols: &'a dyn Fn(&str) -> Option<i64>) -> Self {
        let end = [";", "//"].iter().filter_map(|comment| line.find(comment)).min().unwrap_or(line.len());
        let mut cursor = Self { line: &line[..end], at: 0, symbols };
        cursor.advance(0);
        cursor
    }

    pub fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at = self.line.len() - self.line[self.at + bytes..].trim_start().len();
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        if found {
            self.advance(text.len());
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { error(self.at, format!("expected `{text}`")) }
    }

    /// The name or number that comes next, which may be empty.
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c)).unwrap_or(rest.len())]
    }

    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Consumes `name(`.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.word() == name && ahead.eat("(");
        if found {
            *self = ahead;
        }
        found
    }

    /// A number with a point or an exponent.
    pub fn float(&mut self) -> Option<f64> {
        let rest = self.rest();
        let mut previous = 'e';
        let in_number = |c: char| {
            let signed = std::mem::replace(&mut previous, c).eq_ignore_ascii_case(&'e');
            !(c.is_ascii_digit() || ".eE".contains(c) || signed && "+-".contains(c))
        };
        let text = &rest[..rest.find(in_number).unwrap_or(rest.len())];
        let value = text.parse().ok().filter(|_| text.contains(['.', 'e', 'E']))?;
        self.advance(text.len());
        Some(value)
    }

    pub fn integer(&mut self) -> Result<i64> {
        self.binary(1, 0)
    }

    /// An integer that a `|` ends, as one does between the bars of an absolute value.
    pub fn term(&mut self) -> Result<i64> {
        self.binary(3, 0)
    }

    pub fn integer_up_to(&mut self, most: u32) -> Result<u32> {
        let at = self.at;
        let value = u32::try_from(self.integer()?).ok().filter(|&value| value <= most);
        value.map_or_else(|| error(at, format!("expected a number from 0 to {most}")), Ok)
    }

    fn binary(&mut self, lowest: u8, depth: u32) -> Result<i64> {
        let mut left = self.unary(depth)?;
        while let Some(&(operator, precedence)) =
            OPERATORS.iter().find(|(operator, precedence)| *precedence >= lowest && self.rest().starts_with(operator))
        {
            let at = self.at;
            self.advance(operator.len());
            let right = self.binary(precedence + 1, depth)?;
            left = match operator {
                "/" | "%" if right == 0 => return error(at, "division by zero"),
                "<<" => left.wrapping_shl(right as u32),
                ">>" => (left as u64).wrapping_shr(right as u32) as i64,
                "*" => left.wrapping_mul(right),
                "/" => left.wrapping_div(right),
                "%" => left.wrapping_rem(right),
                "|" => left | right,
                "&" => left & right,
                "^" => left ^ right,
                "+" => left.wrapping_add(right),
                _ => left.wrapping_sub(right),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, depth: u32) -> Result<i64> {
        let at = self.at;
        match () {
            _ if depth > MAX_NESTING => return error(at, "the expression is nested too deeply"),
            _ if self.eat("-") => return self.unary(depth + 1).map(i64::wrapping_neg),
            _ if self.eat("~") => return self.unary(depth + 1).map(|value| !value),
            _ if self.eat("+") => return self.unary(depth + 1),
            _ if self.eat("(") => return self.binary(1, depth + 1).and_then(|value| self.expect(")").map(|()| value)),
            _ => {}
        }
        let word = self.word();
        let (digits, radix) = match word.as_bytes() {
            [] => return error(at, "expected an operand"),
            [b'0', b'x' | b'X', ..] => (&word[2..], 16),
            [b'0', b'b' | b'B', ..] => (&word[2..], 2),
            [b'0', _, ..] => (word, 8),
            [b'0'..=b'9', ..] => (word, 10),
            _ => return (self.symbols)(word).map_or_else(|| error(at, format!("unknown operand `{word}`")), Ok),
        };
        u64::from_str_radix(digits, radix)
            .map_or_else(|_| error(at, format!("`{word}` is not a 64-bit integer")), |it| Ok(it as i64))
    }
}
