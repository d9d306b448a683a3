//! Gives the arguments of a statement their places and types in the first form that can encode them, and turns the
//! encoder's complaints into columns.

use wavecc_isa_tables::Extension;

use super::cursor::{ParseError, Result, error};
use super::operands::{Half, from_float, from_integer};
use super::parse::{Argument, Statement, Value};
use super::{Slot, list_bits, modifiers, slots, spelled_type};
use crate::encode::{Encoder, FIRST_VGPR, scalar_code};
use crate::modifiers::MAX_FURTHER_ADDRESSES;
use crate::shape::{DST_HALF, Shape};
use crate::{
    EncodeError, Form, Format, Inst, Modifier, Operand, OperandInfo, Place, Problem, Role, Special, Target, Trait,
    Type, Unit, image,
};

/// An instruction with the position of each of its operands in the line.
struct Bound<'a> {
    statement: &'a Statement,
    shape: Shape<'a>,
    inst: Inst,
    dst_at: [usize; 2],
    src_at: [usize; 4],
}

/// The extension that the statement's modifiers ask for.
fn wanted_extension(statement: &Statement) -> Extension {
    let of = |modifier| match modifier {
        Modifier::DppCtrl => Some(Extension::Dpp),
        Modifier::Dpp8 => Some(Extension::Dpp8),
        Modifier::DstSel | Modifier::DstUnused | Modifier::Src0Sel | Modifier::Src1Sel => Some(Extension::Sdwa),
        _ => None,
    };
    let sdwa = statement.forms == [Form::Sdwa] || statement.arguments.iter().any(|argument| argument.sext);
    statement.modifiers.iter().find_map(|entry| of(entry.0)).unwrap_or(if sdwa {
        Extension::Sdwa
    } else {
        Extension::None
    })
}

pub(super) fn single(target: &Target, statement: &Statement) -> Result<Inst> {
    let extension = wanted_extension(statement);
    let is_short = target.has_short_form(statement.op);
    let mut last = error(statement.at, "the instruction has no form with this suffix and these modifiers here");
    for &form in statement.forms {
        // An operation that is always long has one name for each of its forms, the one that the decoder gives.
        let form = match form {
            Form::E64 if !is_short && statement.op.info().unit == Unit::Valu => Form::Native,
            Form::Dpp | Form::Dpp8 if !is_short => continue,
            _ => form,
        };
        let Some(shape) =
            Shape::of(target, statement.op, form, false).ok().filter(|it| it.layout.extension == extension)
        else {
            continue;
        };
        last = Bound::new(statement, shape, form).and_then(|bound| {
            crate::check(target, &bound.inst).map(|()| bound.inst).map_err(|error| bound.locate(error))
        });
        if last.is_ok() {
            break;
        }
    }
    last
}

pub(super) fn pair(target: &Target, statements: [&Statement; 2]) -> Result<[Inst; 2]> {
    let half = |index: usize, form| {
        let statement = statements[index];
        let shape = Shape::of(target, statement.op, form, false);
        Bound::new(statement, shape.or_else(|_| error(statement.at, "this can only be the second of a pair"))?, form)
    };
    let halves = [half(0, Form::DualX)?, half(1, Form::DualY)?];
    let [x, y] = [halves[0].inst, halves[1].inst];
    Encoder::pair(target, &x, &y).map(|_| [x, y]).map_err(|(index, error)| halves[index].locate(error))
}

impl<'a> Bound<'a> {
    fn new(statement: &'a Statement, shape: Shape<'a>, form: Form) -> Result<Self> {
        let inst = Inst::new(statement.op, &[], &[]).with_form(form);
        let mut bound = Self { statement, shape, inst, dst_at: [statement.at; 2], src_at: [statement.at; 4] };
        bound.modifiers()?;
        bound.arguments()?;
        Ok(bound)
    }

    fn locate(&self, error: EncodeError) -> ParseError {
        let statement = self.statement;
        let on_source = |bits: u32| self.src_at.get(bits.trailing_zeros() as usize).copied().unwrap_or(self.dst_at[0]);
        let (at, message) = match error.place {
            Place::Whole => (statement.at, error.problem.to_string()),
            Place::Dst(index) => (self.dst_at[usize::from(index)], error.problem.to_string()),
            Place::Src(index) => (self.src_at[usize::from(index)], error.problem.to_string()),
            Place::Modifier(modifier) => {
                let written = statement.modifiers.iter().find(|entry| entry.0 == modifier).map(|entry| entry.2);
                let at = written.unwrap_or(match modifier {
                    Modifier::Neg | Modifier::Abs | Modifier::Sext | Modifier::OpSel => {
                        let bits = self.inst.mods.get(modifier);
                        on_source(Some(bits & !self.shape.allowed(modifier)).filter(|&bad| bad != 0).unwrap_or(bits))
                    }
                    Modifier::Offset => statement.arguments.last().map_or(statement.at, |argument| argument.at),
                    _ => statement.end,
                });
                (at, format!("`{}`: {}", modifiers::spelling(modifier), error.problem))
            }
        };
        ParseError { column: at + 1, message }
    }

    fn modifiers(&mut self) -> Result<()> {
        let (shape, mods) = (&self.shape, &mut self.inst.mods);
        let layout = shape.layout;
        for &(modifier, _) in layout.modifiers.iter().filter(|entry| entry.0 != Modifier::Offset) {
            mods.set(modifier, modifiers::default(shape, modifier));
        }
        for &(modifier, value, at) in &self.statement.modifiers {
            let name = modifiers::spelling(modifier);
            let in_layout = layout.bits_of(modifier).is_some()
                || modifier == Modifier::Fi && layout.extension == Extension::Dpp8
                || modifier == Modifier::Offset && value == 0 && shape.info.unit == Unit::Flat;
            if !in_layout || shape.allowed(modifier) == 0 {
                return error(at, format!("`{name}`: {}", Problem::NotAllowed));
            }
            let value = match modifier {
                Modifier::OpSel => {
                    (0..).zip(list_bits(shape, modifier)).fold(0, |all, (entry, bit)| all | (value >> entry & 1) << bit)
                }
                Modifier::OpSelHi | Modifier::NegLo | Modifier::NegHi => value & shape.source_bits(),
                _ => value,
            };
            mods.set(modifier, value);
            if mods.get(modifier) != value {
                return error(at, format!("`{name}`: {}", Problem::OutOfRange));
            }
            if modifier == Modifier::Offset && value == 0 && !layout.field(Role::Both).bits.is_empty() {
                mods.set(Modifier::ZeroOffset, 1);
            }
        }
        Ok(())
    }

    fn info(&self, slot: Slot) -> Option<&'static OperandInfo> {
        match slot {
            Slot::Dst(index) => Some(&self.shape.info.dst[index]),
            Slot::Src(index) | Slot::EitherOffset(index) => Some(&self.shape.info.src[index]),
            Slot::Modifier(_) => None,
        }
    }

    fn arguments(&mut self) -> Result<()> {
        let (shape, statement) = (self.shape, self.statement);
        let (info, arguments) = (shape.info, &statement.arguments);
        let mut slots = slots(&shape, &self.inst.mods);
        // What may go unwritten: VCC where it is the only choice, and a last number that is 0.
        let masks = |operands: &mut [Operand], infos: &[OperandInfo]| {
            operands
                .iter_mut()
                .zip(infos)
                .filter(|(_, info)| info.ty == Type::Mask)
                .for_each(|(it, _)| *it = shape.target.vcc());
        };
        masks(&mut self.inst.src, info.src);
        masks(&mut self.inst.dst, if shape.has_dst(&self.inst.mods) { info.dst } else { &[] });
        if arguments.len() < slots.len() && shape.layout.format.is_short() {
            slots.retain(|&mut slot| self.info(slot).is_none_or(|info| info.ty != Type::Mask));
        }
        match slots.last().copied() {
            Some(Slot::EitherOffset(_)) if arguments.len() + 1 == slots.len() => drop(slots.pop()),
            Some(Slot::Src(0)) if arguments.is_empty() && info.src[0].ty == Type::Optional => {
                self.inst.src[0] = Operand::Imm(0);
                slots.clear();
            }
            _ => {}
        }
        match arguments.get(slots.len()) {
            Some(_) if info.has(Trait::Atomic) && !shape.has_dst(&self.inst.mods) && !shape.returns_into_data() => {
                let (place, problem) = crate::rules::must_return(shape.target);
                return Err(self.locate(EncodeError { op: statement.op, place, problem }));
            }
            Some(extra) => return error(extra.at, "too many operands"),
            None if arguments.len() < slots.len() => return error(statement.end, "too few operands"),
            None => slots.iter().zip(arguments).try_for_each(|(&slot, argument)| {
                self.argument(slot, self.folded(slot, argument).as_ref().unwrap_or(argument))
            })?,
        }
        if shape.returns_into_data() && shape.has_dst(&self.inst.mods) {
            self.inst.dst[0] = self.inst.src[0].with_dwords(shape.dwords(&self.inst, &info.dst[0]));
        }
        Ok(())
    }

    /// A form without `neg` and `abs` can still take them on a constant, by changing its sign.
    fn folded(&self, slot: Slot, argument: &Argument) -> Option<Argument> {
        let ty = self.info(slot)?.ty;
        let has_modifiers = self.shape.layout.bits_of(Modifier::Neg).is_some();
        if !(argument.neg || argument.abs) || has_modifiers || !self.shape.layout.format.is_short() || !ty.is_float() {
            return None;
        }
        let apply = |bits: u64, sign: u64| bits & !(sign * u64::from(argument.abs)) ^ (sign * u64::from(argument.neg));
        let value = match argument.value {
            Value::Float(value) => Value::Float(f64::from_bits(apply(value.to_bits(), 1 << 63))),
            Value::Integer(bits @ 0..) if matches!(ty, Type::F16 | Type::F32) => {
                Value::Integer(apply(bits as u64, if ty == Type::F16 { 1 << 15 } else { 1 << 31 }) as i64)
            }
            _ => return None,
        };
        Some(Argument { value, neg: false, abs: false, ..*argument })
    }

    fn argument(&mut self, slot: Slot, argument: &Argument) -> Result<()> {
        let at = argument.at;
        let decorations =
            [(Modifier::Neg, argument.neg), (Modifier::Abs, argument.abs), (Modifier::Sext, argument.sext)];
        for (modifier, _) in decorations.into_iter().filter(|entry| entry.1) {
            match slot {
                Slot::Src(index) if self.shape.layout.bits_of(modifier).is_some() => {
                    self.inst.mods.set(modifier, self.inst.mods.get(modifier) | 1 << index);
                }
                _ => return error(at, format!("`{}`: {}", modifier.name(), Problem::NotAllowed)),
            }
        }
        match (slot, &argument.value) {
            (Slot::EitherOffset(_) | Slot::Modifier(Modifier::Offset), &Value::Integer(offset)) => {
                let bytes = offset.checked_mul(1 << self.shape.layout.offset.dropped).and_then(|it| it.try_into().ok());
                let written_twice = self.statement.modifiers.iter().any(|entry| entry.0 == Modifier::Offset);
                self.inst.mods.offset =
                    bytes.filter(|_| !written_twice).map_or_else(|| error(at, Problem::OutOfRange.to_string()), Ok)?;
            }
            (Slot::Modifier(Modifier::Offset), _) => return error(at, "expected an offset"),
            (Slot::Modifier(scale), _) => {
                let code = match self.operand(argument, &OperandInfo { ty: Type::B32, ..self.shape.info.src[0] }, 0)? {
                    Operand::Vgpr { index, dwords: 1 } => Ok(FIRST_VGPR + u32::from(index)),
                    scalar => scalar_code(self.shape.target, scalar, 1).map(u32::from),
                };
                self.inst.mods.set(scale, code.or_else(|problem| error(at, problem.to_string()))?);
            }
            (Slot::Dst(index), _) => {
                self.inst.dst[index] = self.operand(argument, &self.shape.info.dst[index], DST_HALF + index as u8)?;
                self.dst_at[index] = at;
            }
            (Slot::Src(index) | Slot::EitherOffset(index), _) => {
                self.inst.src[index] = self.operand(argument, &self.shape.info.src[index], index as u8)?;
                self.src_at[index] = at;
            }
        }
        Ok(())
    }

    fn operand(&mut self, argument: &Argument, info: &OperandInfo, position: u8) -> Result<Operand> {
        let shape = self.shape;
        let literal = argument.literal || info.role == Role::Literal;
        let operand = match argument.value {
            Value::Register(Operand::Vgpr { .. }, Some(_)) if !shape.is_half(info) => {
                return error(argument.at, "this operand is not half a register");
            }
            Value::Register(operand @ Operand::Vgpr { .. }, half) => {
                self.inst.mods.op_sel |= u8::from(half == Some(Half::High)) << position;
                Some(operand)
            }
            Value::Register(Operand::Special(Special::Null), None)
                if shape.layout.field(info.role).off.is_some()
                    && shape.layout.format == Format::Smem
                    && shape.target.has(crate::Feature::NullRegister) =>
            {
                Some(Operand::None)
            }
            Value::Register(operand, half) => half.is_none().then_some(operand),
            Value::List(ref parts)
                if shape.info.unit == Unit::Image && info.role == Role::Addr && image::has_dim(&shape) =>
            {
                return self.address(parts, argument.at);
            }
            Value::List(ref parts) => tuple(parts),
            // A branch offset prints as an unsigned number.
            Value::Integer(value @ 0x8000..=0xffff) if matches!(info.ty, Type::Label | Type::Signed) => {
                Some(Operand::Imm((value as i16).into()))
            }
            Value::Integer(value) if info.ty.is_immediate() => value.try_into().ok().map(Operand::Imm),
            Value::Integer(value @ -0x8000..0) if info.role == Role::Literal => Some(Operand::Literal(value as u32)),
            Value::Integer(value) => from_integer(shape.target, value, spelled_type(&shape, info.ty), literal),
            Value::Float(value) => from_float(shape.target, value, info.ty, literal),
        };
        operand.map_or_else(|| error(argument.at, "this value does not fit the operand"), Ok)
    }

    fn address(&mut self, parts: &[Operand], at: usize) -> Result<Operand> {
        let wanted = image::address_parts(&self.shape, &self.inst.mods);
        if parts.len() != wanted.len() || parts.len() > MAX_FURTHER_ADDRESSES + 1 {
            return error(at, Problem::AddressParts(wanted.len() as u8).to_string());
        }
        let indices = parts.iter().zip(wanted).map(|(&part, wanted)| match part {
            Operand::Vgpr { index, dwords } if dwords == wanted => Ok(index),
            _ => error(at, format!("`{part}` should be {wanted} VGPRs")),
        });
        self.inst.mods.set_further_addresses(&indices.collect::<Result<Vec<u8>>>()?[1..]);
        Ok(parts[0])
    }
}

/// The tuple that a list of consecutive registers such as `[s2, s3]` spells.
fn tuple(parts: &[Operand]) -> Option<Operand> {
    let next = |operand| match operand {
        Operand::Sgpr { index, dwords: 1 } => Some(Operand::Sgpr { index: index.checked_add(1)?, dwords: 1 }),
        Operand::Vgpr { index, dwords: 1 } => Some(Operand::Vgpr { index: index.checked_add(1)?, dwords: 1 }),
        Operand::Agpr { index, dwords: 1 } => Some(Operand::Agpr { index: index.checked_add(1)?, dwords: 1 }),
        Operand::Ttmp { index, dwords: 1 } => Some(Operand::Ttmp { index: index.checked_add(1)?, dwords: 1 }),
        _ => None,
    };
    let consecutive = parts.len() <= 32 && parts.windows(2).all(|pair| next(pair[0]) == Some(pair[1]));
    consecutive.then(|| if parts.len() == 1 { parts[0] } else { parts[0].with_dwords(parts.len() as u8) })
}
