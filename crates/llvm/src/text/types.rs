//! The syntax of types. Typed pointers (`float*`) are read as `ptr`, and a named struct stands for its members.

use super::Parser;
use super::cursor::{Cursor, Name, starts_token};
use crate::Result;
use crate::types::{Composite, MAX_DEPTH, Signature, Ty};
use wavecc_ir::{AddressSpace, Type};

/// How far a named type has been read.
#[derive(Clone, Copy)]
pub enum NamedType {
    /// Its definition starts at this position.
    Unread(usize),
    Read(Ty),
}

/// The integer or float type that a text seems to start with, and its length.
#[inline(always)]
fn leading_scalar(text: &[u8]) -> Option<(Type, usize)> {
    Some(match text.first_chunk()? {
        [b'i', b'3', b'2', _] => (Type::I32, 3),
        [b'i', b'6', b'4', _] => (Type::I64, 3),
        [b'i', b'1', b'6', _] => (Type::I16, 3),
        [b'i', b'1', ..] => (Type::I1, 2),
        [b'i', b'8', ..] => (Type::I8, 2),
        [b'f', ..] if text.starts_with(b"float") => (Type::F32, 5),
        [b'h', ..] if text.starts_with(b"half") => (Type::F16, 4),
        [b'd', ..] if text.starts_with(b"double") => (Type::F64, 6),
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Ty> {
        match self.usual_type() {
            Some(ty) => Ok(Ty::Value(ty)),
            None => self.any_type(),
        }
    }

    /// Reads a common scalar or vector, spaced as LLVM prints it, without taking it apart into tokens.
    pub(super) fn usual_type(&mut self) -> Option<Type> {
        let text = self.cursor.window()?;
        let pointer = |space| Type::ptr(self.out.in_layout(space));
        let (ty, length) = match *text {
            [b'<', first @ b'1'..=b'9', second, ..] if self.depth < MAX_DEPTH => {
                let (lanes, end) = if second.is_ascii_digit() {
                    ((first - b'0') * 10 + (second - b'0'), 3)
                } else {
                    (first - b'0', 2)
                };
                let (element, length) = leading_scalar(text[end..].strip_prefix(b" x ")?)?;
                (text[end + 3 + length] == b'>').then_some((element.vector(lanes.into()), end + length + 4))?
            }
            [b'p', b't', b'r', ..] => match text[3..].strip_prefix(b" addrspace(") {
                Some([digit @ b'0'..=b'8', b')', ..]) => (pointer(AddressSpace(digit - b'0')), 16),
                _ => (pointer(AddressSpace::FLAT), 3),
            },
            _ => leading_scalar(text)?,
        };
        let (ty, length) = if text[length] == b'*' { (pointer(AddressSpace::FLAT), length + 1) } else { (ty, length) };
        self.cursor.position += match (text[length], text[length + 1]) {
            // These may begin a suffix.
            (b' ', b'*' | b'(' | b'a') => return None,
            (b' ', next) if starts_token(next) => length + 1,
            (b',' | b')', _) => length,
            _ => return None,
        };
        Some(ty)
    }

    fn any_type(&mut self) -> Result<Ty> {
        let ty = self.base_type()?;
        if matches!(self.cursor.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty) } else { Ok(ty) }
    }

    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Type> {
        match self.usual_type() {
            Some(ty) => Ok(ty),
            None => self.any_value_type(),
        }
    }

    fn any_value_type(&mut self) -> Result<Type> {
        let start = self.cursor.span();
        let ty = self.any_type()?;
        self.out.value_type(ty).map_err(|error| error.at(start))
    }

    #[inline]
    fn base_type(&mut self) -> Result<Ty> {
        let cursor = &mut self.cursor;
        let ty = match cursor.peek() {
            b'i' => {
                let (bits, length) = cursor.digits(1);
                if length == 0 || !cursor.ends_word(length + 1) {
                    return Err(cursor.expected("a type"));
                }
                let ty = self.out.integer_type(bits).map_err(|error| error.at(cursor.span()))?;
                cursor.advance(length + 1);
                ty
            }
            b'p' if cursor.eat_word("ptr") => {
                Type::ptr(self.address_space()?.unwrap_or(self.out.in_layout(AddressSpace::FLAT)))
            }
            b'f' if cursor.eat_word("float") => Type::F32,
            b'h' if cursor.eat_word("half") => Type::F16,
            b'd' if cursor.eat_word("double") => Type::F64,
            b'v' if cursor.eat_word("void") => Type::VOID,
            b'b' if cursor.eat_word("bfloat") => Type::BF16,
            _ => return self.nested(Self::compound_type),
        };
        Ok(Ty::Value(ty))
    }

    fn compound_type(&mut self) -> Result<Ty> {
        let start = self.cursor;
        match self.cursor.peek() {
            b'<' => {
                self.cursor.advance(1);
                let ty = if self.cursor.peek() == b'{' { self.struct_type(true)? } else { self.vector_type()? };
                self.cursor.expect(b'>').map(|()| ty)
            }
            b'[' => {
                self.cursor.advance(1);
                let count = self.cursor.number()?;
                self.cursor.expect(b'x')?;
                let element = self.ty()?;
                self.cursor.expect(b']')?;
                self.out.composite(Composite::Array(element, count))
            }
            b'{' => self.struct_type(false),
            b'%' => {
                let name = self.cursor.name()?;
                if self.cursor.peek() == b'*' || self.cursor.at_word("addrspace") {
                    // What a typed pointer points at does not matter, and may be the type that is being defined.
                    return Ok(Ty::Opaque);
                }
                self.named_type(name).unwrap_or_else(|| Err(start.error(format!("the type `%{name}` is not defined"))))
            }
            _ => match self.cursor.word() {
                "label" => Ok(Ty::Label),
                "metadata" => Ok(Ty::Metadata),
                "token" => Ok(Ty::Token),
                "opaque" => Ok(Ty::Opaque),
                name @ ("fp128" | "x86_fp80" | "ppc_fp128" | "x86_amx" | "x86_mmx" | "target") => {
                    Err(start.error(format!("the type `{name}` is not supported")))
                }
                _ => Err(start.expected("a type")),
            },
        }
    }

    fn vector_type(&mut self) -> Result<Ty> {
        let start = self.cursor;
        if self.cursor.peek() == b'v' && self.cursor.at_word("vscale") {
            return Err(start.error("scalable vectors are not supported"));
        }
        let lanes = self.cursor.number()?;
        self.cursor.expect(b'x')?;
        let element = self.ty()?;
        self.out.vector_type(lanes, element).map(Ty::Value).map_err(|error| error.at(start.span()))
    }

    fn struct_type(&mut self, packed: bool) -> Result<Ty> {
        self.cursor.expect(b'{')?;
        let mut members = Vec::new();
        while self.cursor.more_items(b'}', members.is_empty())? {
            members.push(self.ty()?);
        }
        self.out.composite(Composite::Struct { members, packed })
    }

    fn type_suffixes(&mut self, mut ty: Ty) -> Result<Ty> {
        loop {
            let mut ahead = self.cursor;
            if self.cursor.eat(b'*') {
                ty = Ty::Value(Type::ptr(self.out.in_layout(AddressSpace::FLAT)));
            } else if self.cursor.peek() == b'(' {
                ty = self.nested(|this| this.function_type(ty))?;
            } else if ahead.eat_word("addrspace") && ahead.skip_arguments().is_ok() && ahead.peek() == b'*' {
                ty = Ty::Value(Type::ptr(self.address_space()?.unwrap_or(self.out.in_layout(AddressSpace::FLAT))));
                self.cursor = ahead;
                self.cursor.advance(1);
            } else {
                return Ok(ty);
            }
        }
    }

    fn function_type(&mut self, result: Ty) -> Result<Ty> {
        self.cursor.expect(b'(')?;
        let mut signature = Signature { result, params: Vec::new(), variadic: false };
        while self.cursor.more_items(b')', signature.params.is_empty() && !signature.variadic)? {
            if self.cursor.eat_word("...") {
                signature.variadic = true;
            } else {
                signature.params.push(self.ty()?);
            }
        }
        self.out.composite(Composite::Function(signature))
    }

    /// `addrspace(N)`, if it is here.
    #[inline]
    pub(super) fn address_space(&mut self) -> Result<Option<AddressSpace>> {
        if !self.cursor.rest().starts_with(b"addrspace") {
            return Ok(None);
        }
        // The usual spelling needs no tokens.
        if let [b'(', digit @ b'0'..=b'8', b')'] = [9, 10, 11].map(|ahead| self.cursor.byte(ahead)) {
            self.cursor.advance(12);
            return Ok(Some(self.out.in_layout(AddressSpace(digit - b'0'))));
        }
        if !self.cursor.eat_word("addrspace") {
            return Ok(None);
        }
        self.cursor.expect(b'(')?;
        let start = self.cursor;
        let number = match self.cursor.peek() {
            b'"' => match self.cursor.raw_string()? {
                "A" => 5,
                "G" => 1,
                "P" => 0,
                _ => return Err(start.expected("an address space")),
            },
            _ => self.cursor.number()?,
        };
        self.cursor.expect(b')')?;
        self.out.address_space(number).map(Some).map_err(|error| error.at(start.span()))
    }

    /// `None` if no type has this name.
    pub(super) fn named_type(&mut self, name: Name<'a>) -> Option<Result<Ty>> {
        if !self.named_types.contains_key(&name) && !std::mem::replace(&mut self.searched_for_types, true) {
            self.find_type_definitions();
        }
        let position = match *self.named_types.get(&name)? {
            NamedType::Read(ty) => return Some(Ok(ty)),
            NamedType::Unread(position) => position,
        };
        // Within its own definition a type can only be pointed at, so its members do not matter there.
        self.named_types.insert(name, NamedType::Read(Ty::Opaque));
        let ty = self.detour(position, Self::ty);
        if let Ok(ty) = ty {
            self.named_types.insert(name, NamedType::Read(ty));
        }
        Some(ty)
    }

    /// Notes every line that defines a type, for a module that uses one before its definition.
    fn find_type_definitions(&mut self) {
        let mut line: Cursor = self.start;
        while !line.at_end() {
            let mut ahead = line;
            if line.peek() == b'%'
                && let Ok(name) = ahead.name()
                && ahead.eat(b'=')
                && ahead.eat_word("type")
            {
                self.named_types.entry(name).or_insert(NamedType::Unread(ahead.position));
            }
            line.advance(line.line_length());
        }
    }
}
