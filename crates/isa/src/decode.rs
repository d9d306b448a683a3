//! Bytes to instructions: find the layout by its fixed bits and the operation by its opcode, then gather the fields.
//!
//! Bits that an operation does not use are ignored, as the hardware ignores them. Whatever decodes can be printed,
//! and can be encoded again unless it overloads the constant bus or a VGPR bank.

use wavecc_isa_tables::{Extension, Layout};

use crate::encode::{END_OF_TTMPS, Encoder, FIRST_VGPR, LITERAL, NO_ADDRESS};
use crate::modifiers::Packed;
use crate::shape::{DST_HALF, Shape};
use crate::{
    DecodeError, Feature, Files, Form, Format, Generation, Inst, Modifier, Op, Operand, OperandInfo, Role, Special,
    Target, Trait, Type, Unit, image,
};

/// Reads the instruction at the start of `bytes`, and gives its size. Of a VOPD pair it gives the first half, as
/// `Form::DualX`, and the size of both: `decode_dual` has the other.
pub fn decode(target: &Target, bytes: &[u8]) -> Result<(Inst, usize), DecodeError> {
    let word = first_bits(bytes)?;
    let tables = target.tables().ok_or(DecodeError::UnknownOpcode)?;
    for layout in tables.matching(word) {
        if matches!(layout.format, Format::DualX | Format::DualY) {
            return decode_dual(target, bytes).map(|([x, _], size)| (x, size));
        }
        if let Some((op, form, shape)) = identify(target, layout, word) {
            return Decoder { shape, bytes, word, size: layout.bytes.into() }.finish(op, form);
        }
    }
    Err(DecodeError::UnknownOpcode)
}

/// Reads both halves of a VOPD pair.
pub fn decode_dual(target: &Target, bytes: &[u8]) -> Result<([Inst; 2], usize), DecodeError> {
    let word = first_bits(bytes)?;
    let half = |format| {
        let layout = target.layout(format).filter(|layout| word & layout.mask == layout.pattern);
        let (op, form, shape) = layout.and_then(|it| identify(target, it, word)).ok_or(DecodeError::UnknownOpcode)?;
        Decoder { shape, bytes, word, size: shape.layout.bytes.into() }.finish(op, form)
    };
    let ((x, x_size), (mut y, y_size)) = (half(Format::DualX)?, half(Format::DualY)?);
    if let (Operand::Vgpr { index: first, .. }, Operand::Vgpr { index, .. }) = (x.dst[0], &mut y.dst[0]) {
        *index |= !first & 1;
    }
    Ok(([x, y], x_size.max(y_size)))
}

fn first_bits(bytes: &[u8]) -> Result<u128, DecodeError> {
    let mut padded = [0; 16];
    let length = bytes.len().min(16);
    padded[..length].copy_from_slice(&bytes[..length]);
    if length < 4 { Err(DecodeError::Truncated) } else { Ok(u128::from_le_bytes(padded)) }
}

fn identify<'t>(target: &'t Target, layout: &'static Layout, word: u128) -> Option<(Op, Form, Shape<'t>)> {
    // The halves of a pair number their operations alike.
    let numbered_as = if layout.format == Format::DualX { Format::DualY } else { layout.format };
    target.tables()?.ops(numbered_as, layout.opcode.gather(word) as u16).find_map(|op| {
        let long = !layout.format.is_short();
        let form = match (layout.extension, layout.format) {
            (_, Format::DualX) => Form::DualX,
            (_, Format::DualY) => Form::DualY,
            (Extension::None, _) if long && target.has_short_form(op) => Form::E64,
            (Extension::None, _) => Form::Native,
            (Extension::Sdwa, _) => Form::Sdwa,
            (Extension::Dpp, _) if long => Form::E64Dpp,
            (Extension::Dpp, _) => Form::Dpp,
            _ if long => Form::E64Dpp8,
            _ => Form::Dpp8,
        };
        let shape = Shape::of(target, op, form, layout.extension == Extension::Dpp8FetchInactive).ok()?;
        Some((op, form, shape))
    })
}

/// The register or inline constant with this operand code.
pub(crate) fn scalar_operand(target: &Target, code: u8, dwords: u8) -> Option<Operand> {
    let tables = target.tables()?;
    match code {
        _ if u32::from(code) < target.addressable_sgprs() => Some(Operand::Sgpr { index: code, dwords }),
        _ if (tables.first_ttmp..END_OF_TTMPS).contains(&code) => {
            Some(Operand::Ttmp { index: code - tables.first_ttmp, dwords })
        }
        128..=208 | 240..=248 => Some(Operand::Inline(code)),
        _ => {
            let fits = |it: &&Special| tables.special_code(**it) == Some(code) && [0, dwords].contains(&it.dwords());
            Special::ALL.iter().find(fits).map(|&special| Operand::Special(special))
        }
    }
}

struct Decoder<'a> {
    shape: Shape<'a>,
    bytes: &'a [u8],
    word: u128,
    size: usize,
}

impl Decoder<'_> {
    fn finish(mut self, op: Op, form: Form) -> Result<(Inst, usize), DecodeError> {
        let mut inst = Inst { mods: self.modifiers().unpack(), ..Inst::new(op, &[], &[]).with_form(form) };
        let valid = self.operands(&mut inst).is_some();
        match () {
            _ if self.size > self.bytes.len() => Err(DecodeError::Truncated),
            _ if valid && Encoder::default().add(self.shape.target, &inst).is_ok() => Ok((inst, self.size)),
            _ => Err(DecodeError::InvalidOperand(op)),
        }
    }

    fn field(&self, role: Role) -> u32 {
        self.shape.layout.field(role).bits.gather(self.word)
    }

    fn flag(&self, position: Option<u8>) -> Option<bool> {
        position.map(|position| self.word >> position & 1 != 0)
    }

    /// The dwords after the fixed part.
    fn trailing(&mut self, dwords: usize) -> Option<&[u8]> {
        let start = usize::from(self.shape.layout.bytes);
        self.size = start + 4 * dwords;
        self.bytes.get(start..self.size)
    }

    fn literal(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.trailing(1)?.try_into().ok()?))
    }

    fn modifiers(&self) -> Packed {
        let Self { shape, word, .. } = self;
        let mut mods = Packed::default();
        for &(modifier, bits) in shape.layout.modifiers {
            let allowed = shape.allowed(modifier);
            if allowed != 0 {
                mods.set(modifier, bits.gather(*word) & allowed);
            }
        }
        let (field, offset) = (&shape.layout.offset, mods.get(Modifier::Offset));
        let offset = match () {
            _ if field.signed => sign_extend(offset, field.bits.width()) as u32,
            _ if shape.has(Trait::TwoOffsets) => offset & 0xff,
            _ => offset << field.dropped,
        };
        mods.set(Modifier::Offset, offset);
        if shape.layout.extension == Extension::Dpp8FetchInactive {
            mods.set(Modifier::Fi, 1);
        }
        mods
    }

    fn operands(&mut self, inst: &mut Inst) -> Option<()> {
        let info = self.shape.info;
        if info.unit == Unit::Image {
            self.further_addresses(inst)?;
        }
        // Backwards, because the width of a VGPR address depends on the SGPR address after it.
        for (index, source) in info.src.iter().enumerate().rev() {
            inst.src[index] = match (source.role, info.unit) {
                (Role::Soffset, Unit::Smem) => self.scalar_offset(inst)?,
                (Role::Addr, Unit::Scratch) if self.scratch_lacks_vgpr(inst) => Operand::None,
                (Role::Base, Unit::Scratch) if self.scratch_lacks_address() => Operand::None,
                _ => self.operand(inst, source, index as u8)?,
            };
        }
        let dst = if self.shape.has_dst(&inst.mods) { info.dst } else { &[] };
        for (index, result) in dst.iter().enumerate() {
            inst.dst[index] = if self.shape.returns_into_data() {
                inst.src[0].with_dwords(self.shape.dwords(inst, result))
            } else {
                self.operand(inst, result, DST_HALF + index as u8)?
            };
        }
        if info.unit == Unit::Export && inst.mods.is_set(Modifier::Compr) {
            let pair = |present: Operand, role| match present {
                Operand::None => Operand::None,
                _ => Operand::Vgpr { index: self.field(role) as u8, dwords: 1 },
            };
            let (first, second) = (pair(inst.src[0], Role::Src0), pair(inst.src[2], Role::Src1));
            inst.src = [first, first, second, second];
        }
        Some(())
    }

    fn scratch_lacks_address(&self) -> bool {
        let has_flag = self.shape.layout.field(Role::Addr).present.is_some();
        !has_flag && self.shape.target.has(Feature::ScratchNoAddress) && self.field(Role::Base) == NO_ADDRESS
    }

    fn scratch_lacks_vgpr(&self, inst: &Inst) -> bool {
        let has_sgpr = inst.src[self.shape.info.src.len() - 1] != Operand::None;
        self.shape.layout.field(Role::Addr).present.is_none() && has_sgpr || self.scratch_lacks_address()
    }

    fn further_addresses(&mut self, inst: &mut Inst) -> Option<()> {
        let count = image::address_parts(&self.shape, &inst.mods).len() - 1;
        let in_place = self.field(Role::Addresses).to_le_bytes();
        let registers = match self.field(Role::Tail) {
            0 if self.shape.layout.field(Role::Addresses).bits.is_empty() => &[],
            0 => in_place.get(..count)?,
            dwords => self.trailing(dwords as usize)?.get(..count)?,
        };
        inst.mods.set_further_addresses(registers);
        Some(())
    }

    fn scalar_offset(&mut self, inst: &mut Inst) -> Option<Operand> {
        let (target, layout) = (self.shape.target, self.shape.layout);
        let (soffset, offset) = (self.field(Role::Soffset) as u8, layout.offset.bits.gather(self.word));
        if let Some(off) = layout.field(Role::Soffset).off {
            let spelled_null = soffset == off && offset == 0 && target.generation() < Generation::Gfx12;
            inst.mods.set(Modifier::ZeroOffset, spelled_null.into());
            return if soffset == off { Some(Operand::None) } else { scalar_operand(target, soffset, 1) };
        }
        match (self.field(Role::Immediate) != 0, self.field(Role::Both) != 0) {
            (true, false) => Some(Operand::None),
            (false, false) if layout.bytes == 4 && offset == LITERAL.into() => {
                inst.mods.offset = i32::try_from(self.literal()?).ok()?.checked_mul(4)?;
                Some(Operand::None)
            }
            (false, both) => {
                inst.mods.offset = 0;
                scalar_operand(target, if both { soffset } else { offset as u8 & 0x7f }, 1)
            }
            (true, true) => {
                inst.mods.set(Modifier::ZeroOffset, (offset == 0).into());
                scalar_operand(target, soffset, 1)
            }
        }
    }

    fn operand(&mut self, inst: &mut Inst, info: &OperandInfo, position: u8) -> Option<Operand> {
        let shape = self.shape;
        let field = shape.layout.field(info.role);
        let (value, dwords) = (self.field(info.role) << field.dropped, shape.dwords(inst, info));
        let absent = field.bits.is_empty() || self.flag(field.present) == Some(false);
        match info.ty {
            Type::Signed | Type::Label => return Some(Operand::Imm(sign_extend(value, 16))),
            ty if ty.is_immediate() => return Some(Operand::Imm(value as i32)),
            _ if info.role == Role::Literal => return self.literal().map(Operand::Literal),
            Type::Mask if absent => return Some(shape.target.vcc()),
            _ if absent || dwords == 0 || field.off.map(u32::from) == Some(value) => return Some(Operand::None),
            _ => {}
        }
        let holds_vector = field.vector && info.files.intersects(Files::VGPR | Files::AGPR);
        if !(holds_vector && self.flag(field.scalar) != Some(true)) && value < FIRST_VGPR {
            return match value as u8 {
                LITERAL => self.literal().map(Operand::Literal),
                code => scalar_operand(shape.target, code, dwords),
            };
        }
        let mut index = value as u8;
        if shape.half_is_in_index(info) {
            inst.mods.op_sel |= (index >> 7) << position;
            index &= 0x7f;
        }
        let agpr = info.files.contains(Files::AGPR)
            && (!info.files.contains(Files::VGPR) || self.flag(field.acc).unwrap_or(field.agpr));
        Some(if agpr { Operand::Agpr { index, dwords } } else { Operand::Vgpr { index, dwords } })
    }
}

fn sign_extend(value: u32, width: u32) -> i32 {
    (value << (32 - width)) as i32 >> (32 - width)
}
