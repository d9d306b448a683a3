//! Prints an instruction as llvm-mc does. An illegal one prints too, as far as it can, for the sake of diagnostics.

use std::fmt::{self, Display, Formatter};

use wavecc_isa_tables::Extension;

use super::{Slot, immediates, join, modifiers, operands, slots, spelled_type};
use crate::decode::scalar_operand;
use crate::encode::FIRST_VGPR;
use crate::shape::{DST_HALF, Shape};
use crate::{
    Feature, Form, Format, Generation, Inst, Modifier, Operand, OperandInfo, Role, Special, Target, Trait, Type, Unit,
    image,
};

pub fn print(target: &Target, inst: &Inst) -> impl Display {
    fmt::from_fn(move |f| match Shape::of_inst(target, inst) {
        Ok(shape) => Printer { shape, inst }.write(f),
        Err(_) => {
            write!(f, "{} ", inst.op.name())?;
            let operands = inst.dst.iter().chain(&inst.src).filter(|&&operand| operand != Operand::None);
            join(f, operands, ", ", |f, operand| operand.fmt(f))
        }
    })
}

/// Prints a VOPD pair. The forms of the halves are ignored.
pub fn print_dual(target: &Target, x: &Inst, y: &Inst) -> impl Display {
    let (x, y) = (x.with_form(Form::DualX), y.with_form(Form::DualY));
    fmt::from_fn(move |f| write!(f, "{} :: {}", print(target, &x), print(target, &y)))
}

struct Printer<'a> {
    shape: Shape<'a>,
    inst: &'a Inst,
}

fn signed_hex(f: &mut Formatter, value: i32) -> fmt::Result {
    write!(f, "{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

impl Printer<'_> {
    fn suffix(&self) -> &'static str {
        let shape = &self.shape;
        let (format, no_operands) = (shape.layout.format, shape.info.src.is_empty());
        let is_promoted = shape.encoding.format.is_some_and(Format::is_short);
        match shape.layout.extension {
            // LLVM prints the long `v_nop` like the short one, which would not assemble back to it.
            Extension::None if no_operands && is_promoted && !format.is_short() => "_e64",
            _ if no_operands => "",
            Extension::None if format.is_short() => {
                if shape.has(Trait::Bare) {
                    ""
                } else {
                    "_e32"
                }
            }
            Extension::None => {
                if is_promoted || shape.has(Trait::Suffixed) {
                    "_e64"
                } else {
                    ""
                }
            }

            Extension::Sdwa if format == Format::Vopc && !shape.target.has(Feature::SdwaScalar) => "",
            Extension::Sdwa => "_sdwa",
            _ if format == Format::Vopc => "",
            _ if format.is_short() => "_dpp",
            _ => "_e64_dpp",
        }
    }

    fn write(&self, f: &mut Formatter) -> fmt::Result {
        let Self { shape, inst } = self;
        let mnemonic = shape.encoding.mnemonic();
        match shape.layout.format {
            Format::DualX | Format::DualY => write!(f, "v_dual{}", &mnemonic[1..])?,
            _ => write!(f, "{mnemonic}{}", self.suffix())?,
        }
        if shape.info.unit == Unit::Export {
            f.write_str(" ")?;
            modifiers::write_export_target(f, inst.mods.get(Modifier::Target))?;
        }
        let mut slots = slots(shape, &inst.mods);
        if shape.info.src.first().is_some_and(|it| it.ty == Type::Optional)
            && matches!(inst.src[0], Operand::None | Operand::Imm(0))
        {
            slots.clear();
        }
        f.write_str(if slots.is_empty() { "" } else { " " })?;
        // llvm-mc puts a second space in these.
        let is_sampled =
            shape.info.src.iter().any(|it| it.role == Role::Sampler) && shape.layout.format == Format::Mimg;
        f.write_str(if is_sampled && inst.mods.further_addresses().len() > 0 { " " } else { "" })?;
        join(f, slots, ", ", |f, slot| self.slot(f, slot))?;
        // An `lds` that the operation implies comes straight after the offset.
        let early = |modifier| shape.has(Trait::Lds) && matches!(modifier, Modifier::Offset | Modifier::Lds);
        let names = shape.layout.modifiers.iter().map(|entry| entry.0);
        let mut ordered = names.clone().filter(|&it| early(it)).chain(names.filter(|&it| !early(it)));
        ordered.try_for_each(|modifier| modifiers::write(f, shape, inst, modifier))?;
        f.write_str(if shape.layout.extension == Extension::Dpp8FetchInactive { " fi:1" } else { "" })
    }

    fn slot(&self, f: &mut Formatter, slot: Slot) -> fmt::Result {
        let Self { shape, inst } = self;
        let mods = &inst.mods;
        match slot {
            Slot::Dst(index) => self.operand(f, inst.dst[index], &shape.info.dst[index], DST_HALF + index as u8),
            Slot::Src(index) => self.source(f, index),
            Slot::EitherOffset(index) if inst.src[index] != Operand::None => {
                write!(f, "{}", inst.src[index])?;
                let always = shape.target.generation() >= Generation::Gfx12;
                if mods.offset == 0 && !mods.is_set(Modifier::ZeroOffset) && !always {
                    return Ok(());
                }
                f.write_str(" offset:")?;
                signed_hex(f, mods.offset)
            }
            Slot::EitherOffset(_) if mods.is_set(Modifier::ZeroOffset) => f.write_str(Special::Null.name()),
            Slot::EitherOffset(_) | Slot::Modifier(Modifier::Offset) => {
                signed_hex(f, mods.offset >> shape.layout.offset.dropped)
            }
            Slot::Modifier(scale) => match mods.get(scale) {
                code @ FIRST_VGPR.. => write!(f, "v{}", code - FIRST_VGPR),
                code => scalar_operand(shape.target, code as u8, 1).unwrap_or_default().fmt(f),
            },
        }
    }

    fn source(&self, f: &mut Formatter, index: usize) -> fmt::Result {
        let Self { shape, inst } = self;
        let (operand, info) = (inst.src[index], &shape.info.src[index]);
        let has = |modifier| shape.layout.bits_of(modifier).is_some() && inst.mods.get(modifier) >> index & 1 != 0;
        let (open, close) = match (has(Modifier::Neg), has(Modifier::Abs)) {
            _ if has(Modifier::Sext) => ("sext(", ")"),
            // A minus sign would become part of the number.
            (true, false) if matches!(operand, Operand::Inline(_) | Operand::Literal(_)) => ("neg(", ")"),
            (true, false) => ("-", ""),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (false, false) => ("", ""),
        };
        f.write_str(open)?;
        self.operand(f, operand, info, index as u8)?;
        f.write_str(close)
    }

    fn operand(&self, f: &mut Formatter, operand: Operand, info: &OperandInfo, position: u8) -> fmt::Result {
        let Self { shape, inst } = self;
        let target = shape.target;
        match operand {
            Operand::Imm(value) => immediates::write(f, target, info.ty, value),
            Operand::Literal(bits) if shape.layout.format == Format::Sopk => {
                Operand::inline(bits.into(), info.ty, target).unwrap_or(operand).fmt(f)
            }
            Operand::None if shape.info.unit == Unit::Smem => f.write_str(Special::Null.name()),
            Operand::Vgpr { .. }
                if info.role == Role::Addr
                    && shape.info.unit == Unit::Image
                    && inst.mods.further_addresses().len() > 0 =>
            {
                let parts = image::address_parts(shape, &inst.mods);
                write!(f, "[{operand}")?;
                for (index, &dwords) in inst.mods.further_addresses().zip(&parts[1..]) {
                    write!(f, ", {}", Operand::Vgpr { index, dwords })?;
                }
                f.write_str("]")
            }
            Operand::Vgpr { .. } if shape.is_half(info) && self.spells_halves() => {
                write!(f, "{operand}.{}", if inst.mods.op_sel >> position & 1 != 0 { 'h' } else { 'l' })
            }
            _ => operands::write(f, target, operand, &OperandInfo { ty: spelled_type(shape, info.ty), ..*info }),
        }
    }

    /// Without `.h`, a short form has no way to name a high half.
    fn spells_halves(&self) -> bool {
        self.shape.target.has(Feature::RealTrue16) || self.shape.layout.format.is_short() && self.inst.mods.op_sel != 0
    }
}
