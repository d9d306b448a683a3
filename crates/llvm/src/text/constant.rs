//! The syntax of constants and constant expressions.

use super::Parser;
use super::cursor::unescape;
use crate::lower::{Cast, Constant, Shape};
use crate::types::Ty;
use crate::{Result, names};
use wavecc_ir::Flags;

#[inline]
pub fn cast(name: &str) -> Option<Cast> {
    match name {
        "ptrtoint" | "ptrtoaddr" => Some(Cast::PtrToInt),
        "inttoptr" => Some(Cast::IntToPtr),
        _ => names::cast(name).map(Cast::Op),
    }
}

impl Parser<'_> {
    pub(super) fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: Ty) -> Result<Constant> {
        let start = self.cursor.span();
        if matches!(ty, Ty::VOID | Ty::Label) {
            return Err(self.cursor.error(format!("there are no constants of type `{}`", self.out.types.name(ty))));
        }
        let constant = Constant { ty, shape: self.nested(|this| this.shape(ty))? };
        self.out.check_elements(&constant).map_err(|error| error.at(start))?;
        Ok(constant)
    }

    fn shape(&mut self, ty: Ty) -> Result<Shape> {
        match (self.cursor.peek(), self.cursor.byte(1)) {
            (b'@', _) => return self.symbol().map(Shape::Symbol),
            (b'[', _) => return self.elements(b']'),
            (b'{', _) => return self.elements(b'}'),
            (b'<', _) if matches!(ty, Ty::Value(_)) => return self.elements(b'>'),
            (b'<', _) => {
                self.cursor.advance(1);
                let members =
                    if self.cursor.peek() == b'{' { self.elements(b'}')? } else { Err(self.cursor.expected("`{`"))? };
                return self.cursor.expect(b'>').map(|()| members);
            }
            (b'c', b'"') => {
                self.cursor.advance(1);
                return Ok(Shape::Bytes(unescape(self.cursor.raw_string()?)));
            }
            (b'a'..=b'z', _) if let Some(shape) = self.keyword_shape(ty)? => return Ok(shape),
            _ => {}
        }
        match ty {
            Ty::Value(ty) if ty.is_float() && !ty.is_vector() => self.cursor.float(ty).map(Shape::Bits),
            Ty::Value(ty) if ty.is_int() && !ty.is_vector() => {
                if ty.bits() > 64 {
                    return self.cursor.integer(ty).map(Shape::Wide);
                }
                self.cursor.short_integer().map_or_else(|| Ok(self.cursor.integer(ty)?[0]), Ok).map(Shape::Bits)
            }
            _ => Err(self.cursor.expected(&format!("a value of type `{}`", self.out.types.name(ty)))),
        }
    }

    fn keyword_shape(&mut self, ty: Ty) -> Result<Option<Shape>> {
        let start = self.cursor;
        Ok(Some(match self.cursor.word() {
            "undef" | "poison" => Shape::Undef,
            "zeroinitializer" => Shape::Zero,
            "null" if matches!(ty, Ty::Value(ty) if ty.is_ptr()) => Shape::Zero,
            "none" if ty == Ty::Token => Shape::Zero,
            "dso_local_equivalent" | "no_cfi" => Shape::Symbol(self.symbol()?),
            "splat" => {
                self.cursor.expect(b'(')?;
                let element = self.typed_constant()?;
                self.cursor.expect(b')')?;
                Shape::Splat(Box::new(element))
            }
            "getelementptr" => self.constant_element_ptr()?,
            "blockaddress" => return Err(start.error("`blockaddress` is not supported")),
            word if let Some(cast) = cast(word) => {
                self.cursor.expect(b'(')?;
                let operand = self.typed_constant()?;
                self.cursor.expect_word("to")?;
                let to = self.ty()?;
                if to != ty {
                    return Err(self.out.mismatch(ty, to).at(start.span()));
                }
                self.cursor.expect(b')')?;
                Shape::Cast(cast, Box::new(operand))
            }
            word if let Some(op) = names::binary(word) => {
                self.flags();
                self.cursor.expect(b'(')?;
                let left = self.typed_constant()?;
                self.cursor.expect(b',')?;
                let right = self.typed_constant()?;
                self.cursor.expect(b')')?;
                Shape::Binary(op, Box::new([left, right]))
            }
            _ => {
                self.cursor = start;
                return Ok(None);
            }
        }))
    }

    fn constant_element_ptr(&mut self) -> Result<Shape> {
        let flags = self.flags();
        if self.cursor.eat_word("inrange") {
            self.cursor.skip_arguments()?;
        }
        self.cursor.expect(b'(')?;
        let source = self.ty()?;
        let mut operands = Vec::new();
        while self.cursor.more_items(b')', false)? {
            self.cursor.eat_word("inrange");
            operands.push(self.typed_constant()?);
        }
        Ok(Shape::ElementPtr(source, flags & (Flags::NSW | Flags::NUW), operands))
    }

    /// The list that opens here.
    fn elements(&mut self, close: u8) -> Result<Shape> {
        self.cursor.advance(1);
        let mut elements = Vec::new();
        while self.cursor.more_items(close, elements.is_empty())? {
            elements.push(self.typed_constant()?);
        }
        Ok(Shape::Elements(elements))
    }

    /// Any words such as `nsw` or `fast` that stand here.
    #[inline(always)]
    pub(super) fn flags(&mut self) -> Flags {
        if self.may_be_at_flag() { self.read_flags() } else { Flags::NONE }
    }

    /// No type starts like a flag, so two bytes rule out most words without reading them.
    #[inline(always)]
    fn may_be_at_flag(&self) -> bool {
        matches!(
            self.cursor.rest(),
            [b'n' | b'a' | b'c' | b'r', ..]
                | [b'i', b'n', ..]
                | [b'd', b'i', ..]
                | [b'f' | b's', b'a', ..]
                | [b'e', b'x', ..]
        )
    }

    fn read_flags(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        while self.may_be_at_flag()
            && let Some(flag) =
                self.cursor.eat_leading(names::leading_flag).or_else(|| self.cursor.eat_known(names::flag))
        {
            flags = flags | flag;
        }
        flags
    }
}
