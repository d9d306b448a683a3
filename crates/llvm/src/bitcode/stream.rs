//! LLVM's bitstream container: nested blocks of records, each a code and a list of numbers.

use super::damaged;
use crate::Result;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How one operand of an abbreviated record is written.
#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Char6,
    /// A count, then that many of the next field.
    Array,
    Blob,
}

const MAX_LITERALS: usize = 16;

type Abbreviation = Rc<[Field]>;

/// The abbreviations that each kind of block starts with.
#[derive(Default)]
pub struct BlockInfo(FxHashMap<u32, Vec<Abbreviation>>);

/// A block that has not been entered.
#[derive(Clone, Copy)]
pub struct Nested<'a> {
    pub id: u32,
    id_width: u32,
    bytes: &'a [u8],
}

pub enum Entry<'a> {
    /// Its code. The operands have been appended to the caller's list.
    Record(u32),
    Block(Nested<'a>),
}

/// A position within one block.
pub struct Stream<'a> {
    bytes: &'a [u8],
    bit: usize,
    id_width: u32,
    abbreviations: Vec<Abbreviation>,
    /// The blob of the last record that had one.
    pub blob: &'a [u8],
}

impl<'a> Nested<'a> {
    pub fn enter(self, info: &BlockInfo) -> Stream<'a> {
        let abbreviations = info.0.get(&self.id).cloned().unwrap_or_default();
        Stream { id_width: self.id_width, abbreviations, ..Stream::new(self.bytes) }
    }

    pub fn size(self) -> usize {
        self.bytes.len()
    }

    /// Visits each record with its code, operands and blob, passing over inner blocks.
    pub fn for_each_record(
        self,
        info: &BlockInfo,
        mut visit: impl FnMut(u32, &[u64], &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut stream, mut operands) = (self.enter(info), Vec::new());
        while let Some(entry) = stream.next(&mut operands)? {
            if let Entry::Record(code) = entry {
                visit(code, &operands, stream.blob)?;
            }
            operands.clear();
        }
        Ok(())
    }
}

impl BlockInfo {
    pub fn read(&mut self, block: Nested) -> Result<()> {
        const SET_BLOCK: u32 = 1;
        let (mut stream, mut operands, mut subject) = (block.enter(&BlockInfo::default()), Vec::new(), None);
        loop {
            operands.clear();
            let entry = stream.next(&mut operands)?;
            self.0.entry(subject.unwrap_or(u32::MAX)).or_default().append(&mut stream.abbreviations);
            match entry {
                Some(Entry::Record(SET_BLOCK)) => subject = operands.first().map(|&id| id as u32),
                Some(_) => {}
                None => return Ok(()),
            }
        }
    }
}

impl<'a> Stream<'a> {
    /// The outermost level, after the magic number.
    pub fn new(bytes: &'a [u8]) -> Stream<'a> {
        Stream { bytes, bit: 0, id_width: 2, abbreviations: Vec::new(), blob: &[] }
    }

    pub fn bits_left(&self) -> usize {
        self.bytes.len() * 8 - self.bit
    }

    /// At most 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> Result<u64> {
        let rest = &self.bytes[self.bit / 8..];
        let window = match rest.first_chunk() {
            Some(&chunk) => u64::from_le_bytes(chunk),
            None if self.bits_left() < width as usize => return Err(damaged("it ends too early")),
            None => rest.iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)),
        };
        let value = window >> (self.bit % 8) & ((1 << width) - 1);
        self.bit += width as usize;
        Ok(value)
    }

    /// A number in chunks of 2 to 32 bits, the top bit of each saying that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let (more, mut value, mut shift) = (1 << (width - 1), 0, 0);
        while shift < 64 {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(damaged("a number is too long"))
    }

    /// The length of a list. It is bounded by the input, so that a short file cannot claim much memory.
    fn count(&mut self, width: u32) -> Result<usize> {
        let count = self.variable(width)?;
        usize::try_from(count)
            .ok()
            .filter(|&count| count <= self.bits_left())
            .ok_or_else(|| damaged("it ends too early"))
    }

    fn align(&mut self) {
        self.bit = self.bit.next_multiple_of(32).min(self.bytes.len() * 8);
    }

    fn take_bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.align();
        let bytes = self.bytes[self.bit / 8..].get(..length).ok_or_else(|| damaged("it ends too early"))?;
        self.bit += length * 8;
        self.align();
        Ok(bytes)
    }

    /// `None` at the end of the block.
    #[inline]
    pub fn next(&mut self, operands: &mut Vec<u64>) -> Result<Option<Entry<'a>>> {
        loop {
            match self.fixed(self.id_width)? {
                0 => return Ok(None),
                1 => {
                    let (id, id_width) = (self.variable(8)? as u32, self.variable(4)?);
                    self.align();
                    let words = self.fixed(32)? as usize;
                    if !(2..=32).contains(&id_width) {
                        return Err(damaged("a block has a bad header"));
                    }
                    return Ok(Some(Entry::Block(Nested {
                        id,
                        id_width: id_width as u32,
                        bytes: self.take_bytes(words * 4)?,
                    })));
                }
                2 => self.define_abbreviation()?,
                3 => {
                    let code = self.variable(6)? as u32;
                    for _ in 0..self.count(6)? {
                        operands.push(self.variable(6)?);
                    }
                    return Ok(Some(Entry::Record(code)));
                }
                id => return self.abbreviated_record(id as usize - 4, operands).map(|code| Some(Entry::Record(code))),
            }
        }
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let mut fields = Vec::new();
        for _ in 0..self.count(5)? {
            let kind = if self.fixed(1)? == 1 { None } else { Some(self.fixed(3)?) };
            fields.push(match kind {
                None => Field::Literal(self.variable(8)?),
                Some(kind @ (1 | 2)) => match (kind, self.variable(5)?) {
                    (_, 0) => Field::Literal(0),
                    (1, width @ ..=32) => Field::Fixed(width as u32),
                    (2, width @ 2..=32) => Field::Variable(width as u32),
                    _ => return Err(damaged("a field is too wide")),
                },
                Some(3) => Field::Array,
                Some(4) => Field::Char6,
                Some(5) => Field::Blob,
                Some(_) => return Err(damaged("a field has an unknown encoding")),
            });
        }
        // A literal takes no bits, so many of them would let a few bytes fill the memory.
        let is_literal = |field: &&Field| matches!(field, Field::Literal(_));
        if fields.iter().filter(is_literal).count() > MAX_LITERALS
            || fields.windows(2).any(|pair| matches!(pair, [Field::Array, Field::Literal(_)]))
        {
            return Err(damaged("an abbreviation has too many literals"));
        }
        self.abbreviations.push(fields.into());
        Ok(())
    }

    #[inline]
    fn scalar(&mut self, field: Option<&Field>) -> Result<u64> {
        match field {
            Some(&Field::Literal(value)) => Ok(value),
            Some(&Field::Fixed(width)) => self.fixed(width),
            Some(&Field::Variable(width)) => self.variable(width),
            Some(Field::Char6) => {
                Ok(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[self.fixed(6)? as usize].into())
            }
            _ => Err(damaged("an abbreviation is malformed")),
        }
    }

    #[inline]
    fn abbreviated_record(&mut self, index: usize, operands: &mut Vec<u64>) -> Result<u32> {
        let abbreviation = self.abbreviations.get(index).ok_or_else(|| damaged("an abbreviation is missing"))?.clone();
        let mut fields = abbreviation.iter();
        let code = self.scalar(fields.next())? as u32;
        while let Some(field) = fields.next() {
            match field {
                Field::Array => {
                    let element = fields.next();
                    for _ in 0..self.count(6)? {
                        operands.push(self.scalar(element)?);
                    }
                }
                Field::Blob => self.blob = self.count(6).and_then(|length| self.take_bytes(length))?,
                _ => operands.push(self.scalar(Some(field))?),
            }
        }
        Ok(code)
    }
}

/// A record's operands, taken from the front.
#[derive(Clone, Copy)]
pub struct Operands<'r>(pub &'r [u64]);

impl<'r> Operands<'r> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(|| damaged("a record is too short"))
    }

    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    pub fn array<const COUNT: usize>(&mut self) -> Result<[u64; COUNT]> {
        self.take(COUNT as u64).map(|operands| std::array::from_fn(|index| operands[index]))
    }

    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        self.0.split_off(..count as usize).ok_or_else(|| damaged("a record is too short"))
    }

    /// Characters up to a zero.
    pub fn terminated_string(&mut self) -> Result<String> {
        let length = self.0.iter().position(|&byte| byte == 0).unwrap_or(self.0.len());
        self.take(length as u64 + 1).map(|bytes| string(&bytes[..length]))
    }

    /// Passes the bounds of a range of integers of this width.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words = if bits > 64 { self.next().map(|counts| (counts >> 32) + (counts & 0xffff_ffff))? } else { 2 };
        self.take(words).map(drop)
    }
}

pub fn string(characters: &[u64]) -> String {
    String::from_utf8_lossy(&characters.iter().map(|&byte| byte as u8).collect::<Vec<_>>()).into_owned()
}

/// A number whose lowest bit is its sign.
pub fn signed(encoded: u64) -> u64 {
    match encoded {
        1 => 1 << 63,
        _ if encoded & 1 == 1 => (encoded >> 1).wrapping_neg(),
        _ => encoded >> 1,
    }
}
