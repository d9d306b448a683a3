//! Constants. They may refer to later ones, so their records are kept as they are and decoded when they are used.

use super::instruction::{binary, cast, element_ptr_flags};
use super::stream::{Nested, Operands, signed, string};
use super::{Reader, Slot, damaged, lookup, unsupported};
use crate::Result;
use crate::lower::{Callee, Constant, Shape};
use crate::types::{MAX_DEPTH, Ty};
use std::cell::Cell;
use wavecc_ir::{Flags, Type};

const SET_TYPE: u32 = 1;
const NULL: u32 = 2;
const UNDEF: u32 = 3;
const INTEGER: u32 = 4;
const WIDE_INTEGER: u32 = 5;
const FLOAT: u32 = 6;
const AGGREGATE: u32 = 7;
const STRING: u32 = 8;
const C_STRING: u32 = 9;
const BINARY: u32 = 10;
const CAST: u32 = 11;
const OLD_ELEMENT_PTR: u32 = 12;
const OLD_INBOUNDS_ELEMENT_PTR: u32 = 20;
const DATA: u32 = 22;
const OLD_RANGED_ELEMENT_PTR: u32 = 24;
const POISON: u32 = 26;
const LOCAL_EQUIVALENT: u32 = 27;
const ASSEMBLY: u32 = 30;
const RANGED_ELEMENT_PTR: u32 = 31;
const ELEMENT_PTR: u32 = 32;

/// Constants share their parts, so a short file could otherwise unfold into an enormous one. This is how
/// many parts one may have beyond those that the file spells out.
const MAX_PARTS: usize = 1 << 20;

/// How much further one constant may unfold.
#[derive(Clone, Copy)]
struct Budget<'b> {
    depth: u32,
    parts: &'b Cell<usize>,
}

/// A number in a scalar type, or in every lane of a vector.
fn number(ty: Type, words: &[u64]) -> Result<Shape> {
    let element = ty.element();
    let (&last, bits) = (words.last().ok_or_else(|| damaged("a constant has no value"))?, element.bits());
    if element == Type::VOID || element.is_ptr() {
        return Err(damaged("a number has the wrong kind of type"));
    }
    let mut shape = Shape::Bits(last & u64::MAX >> 64u32.saturating_sub(bits));
    if bits > 64 {
        // The writer leaves out high words that are zero.
        let mut words = words.to_vec();
        words.resize(bits.div_ceil(64) as usize, 0);
        shape = Shape::Wide(words);
    }
    Ok(if ty.is_vector() { Shape::Splat(Box::new(Constant { ty: Ty::Value(element), shape })) } else { shape })
}

impl<'a> Reader<'a> {
    pub(super) fn read_constants(&mut self, nested: Nested<'a>) -> Result<()> {
        let mut ty = u64::MAX;
        nested.for_each_record(&self.info, |code, operands, _| {
            if code == SET_TYPE {
                ty = Operands(operands).next()?;
            } else {
                let start = self.pool.len() as u32;
                self.pool.extend_from_slice(operands);
                self.values.push(Slot::Constant { ty, code, start, end: self.pool.len() as u32 });
            }
            Ok(())
        })
    }

    pub(super) fn constant(&self, id: u64) -> Result<Constant> {
        self.unfold(id, Budget { depth: MAX_DEPTH, parts: &Cell::new(MAX_PARTS + 2 * self.pool.len()) })
    }

    fn unfold(&self, id: u64, budget: Budget) -> Result<Constant> {
        let (ty, code, record) = match *lookup(&self.values, id, "value")? {
            Slot::Symbol(symbol, space) => {
                return Ok(Constant {
                    ty: Ty::Value(Type::ptr(self.out.address_space(space)?)),
                    shape: Shape::Symbol(symbol),
                });
            }
            Slot::Constant { ty, code, start, end } => {
                (self.ty(ty)?, code, Operands(&self.pool[start as usize..end as usize]))
            }
            Slot::Local(_) => return Err(damaged("a constant is expected in place of an instruction")),
        };
        let (Some(depth), Some(parts)) =
            (budget.depth.checked_sub(1), budget.parts.get().checked_sub(1 + record.0.len()))
        else {
            return Err(self.out.error("a constant is too large, or nests too deeply"));
        };
        budget.parts.set(parts);
        let constant = Constant { ty, shape: self.shape(ty, code, record, Budget { depth, ..budget })? };
        self.out.check_elements(&constant).map(|()| constant)
    }

    fn shape(&self, ty: Ty, code: u32, mut record: Operands, budget: Budget) -> Result<Shape> {
        let part = |id: u64| self.unfold(id, budget);
        Ok(match code {
            _ if matches!(ty, Ty::VOID | Ty::Label) => return Err(damaged("a constant has the wrong kind of type")),
            NULL => Shape::Zero,
            UNDEF | POISON => Shape::Undef,
            INTEGER => number(self.out.value_type(ty)?, &[signed(record.next()?)])?,
            WIDE_INTEGER => {
                number(self.out.value_type(ty)?, &record.0.iter().map(|&word| signed(word)).collect::<Vec<_>>())?
            }
            FLOAT => number(self.out.value_type(ty)?, &[record.next()?])?,
            AGGREGATE => Shape::Elements(record.0.iter().map(|&id| part(id)).collect::<Result<_>>()?),
            STRING | C_STRING if !matches!(ty, Ty::Value(_)) => {
                Shape::Bytes(record.0.iter().map(|&byte| byte as u8).chain((code == C_STRING).then_some(0)).collect())
            }
            DATA => {
                let ty = self.out.types.element(ty).unwrap_or(Ty::Opaque);
                let element = |&bits: &u64| Ok(Constant { ty, shape: number(self.out.value_type(ty)?, &[bits])? });
                Shape::Elements(record.0.iter().map(element).collect::<Result<_>>()?)
            }
            BINARY => {
                let [op, left, right] = record.array()?;
                Shape::Binary(binary(op, self.out.value_type(ty)?)?, Box::new([part(left)?, part(right)?]))
            }
            CAST => record.array().and_then(|[op, _, operand]| Ok(Shape::Cast(cast(op)?, Box::new(part(operand)?))))?,
            LOCAL_EQUIVALENT => record.array().and_then(|[_, symbol]| part(symbol)).and_then(|symbol| {
                if symbol.ty == ty { Ok(symbol.shape) } else { Err(self.out.mismatch(ty, symbol.ty)) }
            })?,
            OLD_ELEMENT_PTR | OLD_INBOUNDS_ELEMENT_PTR | OLD_RANGED_ELEMENT_PTR | RANGED_ELEMENT_PTR | ELEMENT_PTR => {
                let source = self.ty(record.next()?)?;
                let flags = match code {
                    OLD_ELEMENT_PTR => Flags::NONE,
                    OLD_INBOUNDS_ELEMENT_PTR => Flags::NSW,
                    OLD_RANGED_ELEMENT_PTR => element_ptr_flags(record.next()? & 1),
                    _ => element_ptr_flags(record.next()?),
                };
                if code == RANGED_ELEMENT_PTR {
                    record.next().and_then(|bits| record.skip_range(bits))?;
                }
                // Each operand has its type before it.
                Shape::ElementPtr(
                    source,
                    flags,
                    record.0.iter().skip(1).step_by(2).map(|&id| part(id)).collect::<Result<_>>()?,
                )
            }
            _ => return Err(unsupported(&format!("a constant of kind {code}"))),
        })
    }

    /// The callee, if the value is a symbol or inline assembly.
    pub(super) fn constant_callee(&self, id: u64) -> Result<Option<Callee>> {
        Ok(match self.values.get(id as usize) {
            Some(&Slot::Symbol(symbol, _)) => Some(Callee::Symbol(symbol)),
            Some(&Slot::Constant { code: ASSEMBLY, start, end, .. }) => {
                let mut record = Operands(&self.pool[start as usize..end as usize]);
                let [_signature, _flags] = record.array()?;
                let mut text = || record.next().and_then(|length| record.take(length)).map(string);
                Some(Callee::Assembly { template: text()?, constraints: text()? })
            }
            _ => None,
        })
    }
}
