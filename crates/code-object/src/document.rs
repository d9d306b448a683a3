//! A MessagePack document as a tree, for metadata whose keys this crate need not know.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use crate::error::{Result, bail};

/// Real metadata nests five deep. The limit keeps a damaged file from overflowing the stack.
pub(crate) const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Document {
    Nil,
    Bool(bool),
    Int(i128),
    Float(f64),
    String(String),
    Array(Vec<Document>),
    Map(Vec<(Document, Document)>),
}

impl Document {
    pub fn from_msgpack(bytes: &[u8]) -> Result<Self> {
        match Decoder(bytes).value(0) {
            Some(document) => Ok(document),
            None => bail!("the metadata note is not valid MessagePack"),
        }
    }

    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut encoder = Encoder::default();
        encoder.document(self);
        encoder.finish()
    }

    /// The value under a key of a map.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(k, _)| k.as_str() == Some(key)).map(|(_, value)| value)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// A number that fits 32 bits, with `true` as 1.
    pub fn as_u32(&self) -> Option<u32> {
        match *self {
            Self::Int(number) => number.try_into().ok(),
            Self::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    /// The elements of an array, and none for any other value.
    pub fn elements(&self) -> &[Self] {
        if let Self::Array(elements) = self { elements } else { &[] }
    }
}

struct Decoder<'a>(&'a [u8]);

impl Decoder<'_> {
    fn unsigned(&mut self, size: usize) -> Option<u64> {
        Some(self.0.split_off(..size)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn signed(&mut self, size: usize) -> Option<Document> {
        let unused = 64 - 8 * size;
        Some(Document::Int((((self.unsigned(size)? << unused) as i64) >> unused).into()))
    }

    fn value(&mut self, depth: usize) -> Option<Document> {
        use Marker::*;
        if depth > MAX_DEPTH {
            return None;
        }
        let marker = Marker::from_u8(*self.0.split_off_first()?);
        let number = match marker {
            FixPos(number) | FixStr(number) | FixArray(number) | FixMap(number) => number.into(),
            U8 | Str8 | Bin8 => self.unsigned(1)?,
            U16 | Str16 | Bin16 | Array16 | Map16 => self.unsigned(2)?,
            U32 | F32 | Str32 | Bin32 | Array32 | Map32 => self.unsigned(4)?,
            U64 | F64 => self.unsigned(8)?,
            _ => 0,
        };
        Some(match marker {
            Null => Document::Nil,
            True | False => Document::Bool(marker == True),
            FixPos(_) | U8 | U16 | U32 | U64 => Document::Int(number.into()),
            FixNeg(number) => Document::Int(number.into()),
            I8 => self.signed(1)?,
            I16 => self.signed(2)?,
            I32 => self.signed(4)?,
            I64 => self.signed(8)?,
            F32 => Document::Float(f32::from_bits(number as u32).into()),
            F64 => Document::Float(f64::from_bits(number)),
            FixStr(_) | Str8 | Str16 | Str32 | Bin8 | Bin16 | Bin32 => {
                Document::String(String::from_utf8_lossy(self.0.split_off(..number as usize)?).into_owned())
            }
            FixArray(_) | Array16 | Array32 => {
                Document::Array((0..number).map(|_| self.value(depth + 1)).collect::<Option<_>>()?)
            }
            FixMap(_) | Map16 | Map32 => Document::Map(
                (0..number).map(|_| Some((self.value(depth + 1)?, self.value(depth + 1)?))).collect::<Option<_>>()?,
            ),
            _ => return None,
        })
    }
}

/// Writes MessagePack to memory, where no write can fail.
#[derive(Default)]
pub(crate) struct Encoder(ByteBuf);

impl Encoder {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(ByteBuf::with_capacity(bytes))
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_vec()
    }

    pub fn string(&mut self, text: &str) {
        _ = encode::write_str(&mut self.0, text);
    }

    pub fn unsigned(&mut self, number: u64) {
        _ = encode::write_uint(&mut self.0, number);
    }

    pub fn boolean(&mut self, flag: bool) {
        _ = encode::write_bool(&mut self.0, flag);
    }

    pub fn array(&mut self, length: usize) {
        _ = encode::write_array_len(&mut self.0, length as u32);
    }

    pub fn map(&mut self, length: usize) {
        _ = encode::write_map_len(&mut self.0, length as u32);
    }

    fn document(&mut self, document: &Document) {
        match document {
            Document::Nil => _ = encode::write_nil(&mut self.0),
            Document::Bool(flag) => self.boolean(*flag),
            Document::Int(number @ 0..) => self.unsigned(*number as u64),
            Document::Int(number) => _ = encode::write_sint(&mut self.0, *number as i64),
            Document::Float(number) => _ = encode::write_f64(&mut self.0, *number),
            Document::String(text) => self.string(text),
            Document::Array(elements) => {
                self.array(elements.len());
                elements.iter().for_each(|element| self.document(element));
            }
            Document::Map(entries) => {
                self.map(entries.len());
                for (key, value) in entries {
                    self.document(key);
                    self.document(value);
                }
            }
        }
    }
}
