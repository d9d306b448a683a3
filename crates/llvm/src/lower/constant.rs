//! Constants: instructions within a function, and bytes with relocations in a variable's initial value.

use super::{Lowering, Operand, SymbolId, Values};
use crate::Result;
use crate::types::Ty;
use wavecc_ir::{AddressSpace, Flags, Global, GlobalReference, Opcode, Symbol, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Op(Opcode),
    PtrToInt,
    IntToPtr,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub ty: Ty,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Undef,
    Zero,
    /// A scalar of at most 64 bits.
    Bits(u64),
    /// A wider integer, low word first, with a word for every 64 bits of its type.
    Wide(Vec<u64>),
    /// An array of `i8`.
    Bytes(Vec<u8>),
    Elements(Vec<Constant>),
    Splat(Box<Constant>),
    Symbol(SymbolId),
    Cast(Cast, Box<Constant>),
    Binary(Opcode, Box<[Constant; 2]>),
    /// The source element type, then the pointer and its indices.
    ElementPtr(Ty, Flags, Vec<Constant>),
}

/// A scalar in an initial value: a number, or a symbol's address plus one.
#[derive(Clone, Copy)]
pub(super) struct Folded {
    pub symbol: Option<Symbol>,
    pub bits: u64,
}

fn sign_extend(bits: u64, width: u32) -> i64 {
    let unused = 64u32.saturating_sub(width);
    (bits << unused) as i64 >> unused
}

impl Lowering {
    /// Checks that a list of elements or bytes fits its type.
    pub fn check_elements(&self, constant: &Constant) -> Result<()> {
        let types = &self.types;
        let expected = |index| types.element(constant.ty).or_else(|| Some(types.member(constant.ty, index)?.ty));
        let (count, fits) = match &constant.shape {
            Shape::Elements(elements) => {
                (elements.len(), elements.iter().zip(0..).all(|(element, n)| expected(n) == Some(element.ty)))
            }
            Shape::Bytes(bytes) => (
                bytes.len(),
                types.shape(constant.ty).is_some() && types.element(constant.ty) == Some(Ty::Value(Type::I8)),
            ),
            Shape::Splat(element) if matches!(constant.ty, Ty::Value(_)) && expected(0) == Some(element.ty) => {
                return Ok(());
            }
            Shape::Splat(_) => (0, false),
            _ => return Ok(()),
        };
        if fits && types.len(constant.ty) == Some(count as u64) {
            return Ok(());
        }
        Err(self.error(format!("these elements do not make a `{}`", types.name(constant.ty))))
    }

    /// An integer in every lane, sign-extended to any width; or the bits of a float or pointer.
    pub(super) fn integer(&mut self, ty: Type, value: i64) -> Value {
        let element = ty.element();
        let scalar = if element.bits() <= 64 {
            self.func.constant(element, value as u64)
        } else {
            let low = self.func.constant(Type::I64, value as u64);
            let wide =
                self.plain(if value < 0 { Opcode::SExt } else { Opcode::ZExt }, Type::int(element.bits()), &[low]);
            self.bitcast(wide, element)
        };
        self.splat(scalar, ty)
    }

    fn wide_integer(&mut self, ty: Type, words: &[u64]) -> Value {
        let low = words[0] as i64;
        let top_bits = (ty.bits() - 1) % 64 + 1;
        let (&top, middle) = words[1..].split_last().unwrap_or((&0, &[]));
        if middle.iter().all(|&word| word as i64 == low >> 63) && sign_extend(top, top_bits) == low >> 63 {
            return self.integer(ty, low);
        }
        let words: Values = words.iter().map(|&word| self.func.constant(Type::I64, word)).collect();
        let vector = self.plain(Opcode::BuildVector, Type::I64.vector(words.len() as u32), &words);
        let whole = self.bitcast(vector, Type::int(words.len() as u32 * 64));
        self.resize(whole, ty, Opcode::ZExt)
    }

    fn constant_value(&mut self, constant: &Constant) -> Result<Value> {
        self.value_type(constant.ty)?;
        Ok(self.constant(constant)?.value())
    }

    /// Emits whatever instructions the constant needs.
    pub fn constant(&mut self, constant: &Constant) -> Result<Operand> {
        if let (&Shape::Bits(bits), Ty::Value(ty)) = (&constant.shape, constant.ty) {
            return Ok(Operand::new(ty, self.func.constant(ty, bits)));
        }
        self.check_growth()?;
        self.within_constant(|this| this.compound_constant(constant))
    }

    fn compound_constant(&mut self, constant: &Constant) -> Result<Operand> {
        let ty = match (&constant.shape, constant.ty) {
            (Shape::Undef, ty) => return self.build(ty, |this, _, ty, _| this.func.undef(ty)),
            (Shape::Zero, ty) => return self.build(ty, |this, _, ty, _| this.integer(ty, 0)),
            (Shape::Bytes(bytes), ty) => {
                return self.build(ty, |this, n, ty, _| this.func.constant(ty, bytes[n].into()));
            }
            (Shape::Elements(elements), ty @ Ty::Composite(_)) => {
                self.leaves(ty)?;
                let mut values = Values::new();
                for element in elements {
                    let element = self.constant(element)?;
                    values.extend(self.flatten(element));
                }
                return Ok(self.gather(ty, &values));
            }
            (_, ty) => self.value_type(ty)?,
        };
        let value = match &constant.shape {
            Shape::Wide(words) => self.wide_integer(ty, words),
            Shape::Elements(lanes) => {
                let lanes = lanes.iter().map(|lane| self.constant_value(lane)).collect::<Result<Values>>()?;
                self.plain(Opcode::BuildVector, ty, &lanes)
            }
            Shape::Splat(element) => {
                let element = self.constant_value(element)?;
                self.splat(element, ty)
            }
            Shape::Symbol(symbol) => self.symbol_address(*symbol, ty)?,
            Shape::Cast(cast, operand) => {
                let operand = self.constant_value(operand)?;
                self.cast(*cast, Flags::NONE, operand, ty)?
            }
            Shape::Binary(op, operands) => {
                let operands = [self.constant_value(&operands[0])?, self.constant_value(&operands[1])?];
                self.plain(*op, ty, &operands)
            }
            Shape::ElementPtr(source, flags, operands) => {
                let operands =
                    operands.iter().map(|operand| self.constant_value(operand)).collect::<Result<Values>>()?;
                self.element_ptr(*source, *flags, &operands)?
            }
            Shape::Undef | Shape::Zero | Shape::Bits(_) | Shape::Bytes(_) => unreachable!("handled above"),
        };
        match self.func.ty(value) {
            found if found == ty => Ok(Operand::new(ty, value)),
            found => Err(self.mismatch(constant.ty, Ty::Value(found))),
        }
    }

    /// Writes a constant into a variable's initial value.
    pub(super) fn write_constant(&mut self, constant: &Constant, offset: u64, global: &mut Global) -> Result<()> {
        match (&constant.shape, constant.ty) {
            (Shape::Undef | Shape::Zero, _) => Ok(()),
            (Shape::Bytes(bytes), _) => self.write_bytes(bytes, offset, global),
            (Shape::Elements(elements), Ty::Composite(_)) => {
                elements.iter().zip(0..).try_for_each(|(element, index)| {
                    let within = self.types.member(constant.ty, index).map_or(0, |member| member.offset);
                    self.write_constant(element, offset + within, global)
                })
            }
            (Shape::Elements(lanes), _) => self.write_lanes(lanes.iter(), offset, global),
            (Shape::Splat(lane), Ty::Value(ty)) => {
                self.write_lanes(std::iter::repeat_n(&**lane, ty.lanes() as usize), offset, global)
            }
            (Shape::Wide(words), Ty::Value(ty)) => {
                let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                self.write_bytes(&bytes[..ty.bytes() as usize], offset, global)
            }
            (_, ty) => match (self.value_type(ty)?, self.fold(constant)?) {
                (ty, Folded { symbol: None, bits }) => {
                    self.write_bytes(&bits.to_le_bytes()[..ty.bytes() as usize], offset, global)
                }
                (ty, Folded { symbol: Some(symbol), bits }) if ty.bits() == 64 => {
                    global.references.push(GlobalReference { offset, symbol, addend: bits as i64 });
                    Ok(())
                }
                _ => Err(self.error("an address in an initial value must have 64 bits")),
            },
        }
    }

    /// Lanes lie end to end, even those that are not whole bytes.
    fn write_lanes<'c>(
        &mut self,
        lanes: impl Iterator<Item = &'c Constant>,
        offset: u64,
        global: &mut Global,
    ) -> Result<()> {
        for (lane, index) in lanes.zip(0u64..) {
            let width = u64::from(self.value_type(lane.ty)?.bits());
            if width % 8 == 0 {
                self.write_constant(lane, offset + index * width / 8, global)?;
                continue;
            }
            let bits = self.fold(lane)?.bits;
            for position in (0..width).filter(|bit| bits >> bit & 1 != 0).map(|bit| index * width + bit) {
                let old = global.data.get((offset + position / 8) as usize).copied().unwrap_or(0);
                self.write_bytes(&[old | 1 << (position % 8)], offset + position / 8, global)?;
            }
        }
        Ok(())
    }

    fn write_bytes(&mut self, bytes: &[u8], offset: u64, global: &mut Global) -> Result<()> {
        let end = offset + bytes.len() as u64;
        self.spend_data(end.saturating_sub(global.data.len() as u64))?;
        global.data.resize(global.data.len().max(end as usize), 0);
        global.data[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    }

    pub(super) fn fold(&mut self, constant: &Constant) -> Result<Folded> {
        if !matches!(constant.shape, Shape::Undef | Shape::Zero | Shape::Bits(_)) {
            self.spend(1)?;
        }
        self.within_constant(|this| this.fold_shape(constant))
    }

    fn fold_shape(&mut self, constant: &Constant) -> Result<Folded> {
        let unsupported = |this: &Self| this.error("this constant expression is not supported in an initial value");
        let ty = self.value_type(constant.ty)?;
        if ty.is_vector() || ty.bits() > 64 {
            return Err(unsupported(self));
        }
        let number = |bits| Folded { symbol: None, bits };
        let folded = match &constant.shape {
            Shape::Undef | Shape::Zero => number(0),
            Shape::Bits(bits) => number(*bits),
            Shape::Symbol(symbol) => match self.aliasee(*symbol) {
                Some(aliasee) => self.fold(&aliasee)?,
                None => Folded { symbol: Some(self.relocatable_symbol(*symbol, ty)?), bits: 0 },
            },
            Shape::Cast(Cast::Op(Opcode::AddrSpaceCast), operand) => {
                let from = self.value_type(operand.ty)?;
                let null = |ty: Type| ty.address_space().map(AddressSpace::null);
                match self.fold(operand)? {
                    Folded { symbol: None, bits } if Some(bits) == null(from) => number(null(ty).unwrap_or(0)),
                    same if from.bits() == 64 && ty.bits() == 64 => same,
                    _ => return Err(unsupported(self)),
                }
            }
            Shape::Cast(Cast::PtrToInt | Cast::IntToPtr | Cast::Op(Opcode::Bitcast | Opcode::Trunc), operand) => {
                self.fold(operand)?
            }
            Shape::Binary(op, operands) => match (op, self.fold(&operands[0])?, self.fold(&operands[1])?) {
                (Opcode::Add, a, b) if a.symbol.is_none() || b.symbol.is_none() => {
                    Folded { symbol: a.symbol.or(b.symbol), bits: a.bits.wrapping_add(b.bits) }
                }
                (Opcode::Sub, a, b) if b.symbol.is_none() => Folded { bits: a.bits.wrapping_sub(b.bits), ..a },
                (Opcode::Sub, a, b) if a.symbol == b.symbol => number(a.bits.wrapping_sub(b.bits)),
                _ => return Err(unsupported(self)),
            },
            Shape::ElementPtr(source, _, operands) if !operands.is_empty() => {
                let mut pointer = self.fold(&operands[0])?;
                let mut within = *source;
                for (position, index) in operands[1..].iter().enumerate() {
                    let Folded { symbol: None, bits } = self.fold(index)? else {
                        return Err(unsupported(self));
                    };
                    let index = sign_extend(bits, self.value_type(index.ty)?.bits());
                    let (offset, stride) = self.step_into(&mut within, position, Some(index))?;
                    pointer.bits = pointer.bits.wrapping_add(offset).wrapping_add(stride.wrapping_mul(index as u64));
                }
                pointer
            }
            _ => return Err(unsupported(self)),
        };
        if folded.symbol.is_some() && ty.bits() != 64 {
            return Err(self.error("an address in an initial value must have 64 bits"));
        }
        Ok(Folded { bits: folded.bits & u64::MAX >> (64 - ty.bits()), ..folded })
    }
}
