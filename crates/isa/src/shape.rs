//! What an operation looks like in one form on one processor: its layout, the widths of its operands and the
//! modifiers it takes. Encoding, decoding, printing and parsing all ask here, so they cannot disagree.

use wavecc_isa_tables::{Encoding, Extension, Layout};

use crate::{
    Feature, Form, Format, Generation, Implicit, Inst, Modifier, Modifiers, Op, OpInfo, Operand, OperandInfo, Problem,
    Role, Target, Trait, Type, Unit,
};

/// The bit of `op_sel` that belongs to the destination.
pub(crate) const DST_HALF: u8 = 3;

#[derive(Clone, Copy)]
pub(crate) struct Shape<'t> {
    pub target: &'t Target,
    pub encoding: &'static Encoding,
    pub info: &'static OpInfo,
    pub layout: &'static Layout,
    pub opcode: u16,
}

impl<'t> Shape<'t> {
    /// `fetch_inactive` matters to DPP8 alone, where it picks the layout.
    #[inline(always)]
    pub fn of(target: &'t Target, op: Op, form: Form, fetch_inactive: bool) -> Result<Self, Problem> {
        let (Some(tables), Some(encoding)) = (target.tables(), target.encoding(op)) else {
            return Err(Problem::UnsupportedOp);
        };
        let info = encoding.info();
        let no_form = Problem::UnsupportedForm(form);
        let (format, opcode) = match (form, encoding.format) {
            (Form::DualX, _) => (Format::DualX, encoding.dual_opcode.filter(|&it| it < 16).ok_or(no_form)?.into()),
            (Form::DualY, _) => (Format::DualY, encoding.dual_opcode.ok_or(no_form)?.into()),
            (_, None) => return Err(Problem::UnsupportedOp),
            (Form::E64 | Form::E64Dpp | Form::E64Dpp8, Some(format)) if format.is_short() => {
                let promote = tables.layout(format, Extension::None).and_then(|layout| layout.promote);
                let promote = promote.filter(|_| !encoding.has(Trait::NoE64)).ok_or(no_form)?;
                (format.promoted(info.dst.len() == 2), encoding.opcode + promote)
            }
            (Form::E64, _) if info.unit != Unit::Valu => return Err(no_form),
            (_, Some(Format::Vop3)) if info.dst.len() == 2 => (Format::Vop3b, encoding.opcode),
            (_, Some(format)) => (format, encoding.opcode),
        };
        let extension = match form {
            Form::Native | Form::E64 | Form::DualX | Form::DualY => Extension::None,
            Form::Sdwa if encoding.has(Trait::Sdwa) => Extension::Sdwa,
            Form::Dpp | Form::E64Dpp if encoding.has(Trait::Dpp) => Extension::Dpp,
            Form::Dpp8 | Form::E64Dpp8 if encoding.has(Trait::Dpp) => {
                if fetch_inactive {
                    Extension::Dpp8FetchInactive
                } else {
                    Extension::Dpp8
                }
            }
            _ => return Err(no_form),
        };
        let layout = tables.layout(format, extension).ok_or(no_form)?;
        Ok(Self { target, encoding, info, layout, opcode })
    }

    #[inline(always)]
    pub fn of_inst(target: &'t Target, inst: &Inst) -> Result<Self, Problem> {
        let fetch_inactive = matches!(inst.form, Form::Dpp8 | Form::E64Dpp8) && inst.mods.is_set(Modifier::Fi);
        Self::of(target, inst.op, inst.form, fetch_inactive)
    }

    #[inline]
    pub fn has(&self, wanted: Trait) -> bool {
        self.encoding.has(wanted)
    }

    #[inline]
    pub fn takes_literal(&self) -> bool {
        self.layout.extension == Extension::None
            && match self.layout.format {
                Format::Vop3 | Format::Vop3b | Format::Vop3p | Format::Mix => self.target.has(Feature::Vop3Literal),
                format => {
                    self.info.unit == Unit::Salu || format.is_short() || matches!(format, Format::DualX | Format::DualY)
                }
            }
    }

    /// Whether every register, other than a lane mask or a VGPR address, is whole and as wide as the row says.
    #[inline]
    pub fn has_simple_registers(&self) -> bool {
        let varies = matches!(self.info.unit, Unit::Image | Unit::Mubuf | Unit::Mtbuf | Unit::Smem);
        !varies && !self.info.has(Trait::Matrix) && !self.info.has(Trait::True16)
    }

    /// Whether the operand names half a VGPR.
    #[inline]
    pub fn is_half(&self, operand: &OperandInfo) -> bool {
        operand.ty.is_16_bit() && self.target.has(Feature::True16) && self.info.has(Trait::True16)
    }

    /// Whether the top bit of the operand's VGPR index picks the half.
    #[inline]
    pub fn half_is_in_index(&self, operand: &OperandInfo) -> bool {
        self.layout.format.is_short() && self.is_half(operand)
    }

    pub fn source_bits(&self) -> u32 {
        (1 << self.info.src.len()) - 1
    }

    /// Whether the result goes back into the registers that held the data.
    #[inline]
    pub fn returns_into_data(&self) -> bool {
        self.info.has(Trait::Atomic) && self.info.dst.first().is_some_and(|dst| dst.role == Role::Data)
    }

    /// Whether the instruction has a destination at all, given its modifiers.
    #[inline]
    pub fn has_dst(&self, mods: &Modifiers) -> bool {
        match self.info.unit {
            Unit::Salu | Unit::Ds => true,
            Unit::Valu => !(self.info.writes.contains(Implicit::EXEC) && self.target.has(Feature::NoSdstCmpx)),
            _ if self.info.has(Trait::Atomic) => mods.glc || mods.th & 1 != 0,
            _ => !mods.is_set(Modifier::Lds),
        }
    }

    /// The registers that an operand must span; 0 if it must be absent.
    #[inline]
    pub fn dwords(&self, inst: &Inst, operand: &OperandInfo) -> u8 {
        match self.info.unit {
            _ if operand.ty == Type::Mask => self.target.mask_dwords(),
            Unit::Valu if self.info.has(Trait::Matrix) => self.matrix_dwords(&inst.mods, operand),
            Unit::Salu | Unit::Valu | Unit::Smem | Unit::Ds => operand.dwords,
            Unit::Image => crate::image::dwords(self, inst, operand),
            _ => self.memory_dwords(inst, operand),
        }
    }

    fn matrix_dwords(&self, mods: &Modifiers, operand: &OperandInfo) -> u8 {
        // fp8, bf8, fp6, bf6 and fp4.
        let by_format = |modifier| *[8, 8, 6, 6, 4].get(mods.get(modifier) as usize).unwrap_or(&8);
        match operand.role {
            Role::Src0 if self.info.has(Trait::MixedFormats) => by_format(Modifier::Cbsz),
            Role::Src1 if self.info.has(Trait::MixedFormats) => by_format(Modifier::Blgp),
            _ if operand.halves_in_wave64 => operand.dwords / self.target.mask_dwords(),
            _ => operand.dwords,
        }
    }

    #[inline]
    fn memory_dwords(&self, inst: &Inst, operand: &OperandInfo) -> u8 {
        let mods = &inst.mods;
        match (operand.role, self.info.unit) {
            (Role::Addr, Unit::Mubuf | Unit::Mtbuf) if mods.addr64 => 2,
            (Role::Addr, Unit::Mubuf | Unit::Mtbuf) => u8::from(mods.offen) + u8::from(mods.idxen),
            (Role::Addr, Unit::Global) if inst.src[self.info.src.len() - 1] != Operand::None => 1,
            (Role::Data, Unit::Mubuf | Unit::Mtbuf) => {
                let packed = operand.ty == Type::D16 && !self.target.has(Feature::UnpackedD16);
                (if packed { operand.dwords.div_ceil(2) } else { operand.dwords }) + mods.get(Modifier::Tfe) as u8
            }
            _ => operand.dwords,
        }
    }

    /// The bits of a modifier of the layout that this operation may set.
    pub fn allowed(&self, modifier: Modifier) -> u32 {
        let (info, layout) = (self.info, self.layout);
        let all = |allowed: bool| if allowed { u32::MAX } else { 0 };
        let sdwa = layout.extension == Extension::Sdwa;
        let is_f64_matrix = || self.target.has(Feature::ScopeBits) && info.dst[0].ty == Type::F64;
        let accesses = || info.has(Trait::Load) || info.has(Trait::Store) || info.has(Trait::Atomic);
        match modifier {
            Modifier::Neg | Modifier::Abs => info.float_mods.into(),
            Modifier::Sext => self.source_bits() & !u32::from(info.float_mods),
            Modifier::NegLo | Modifier::NegHi => {
                self.source_bits() & all(info.dst.iter().chain(info.src).all(|it| it.files != crate::Files::AGPR))
            }
            Modifier::OpSel if layout.format == Format::Vop3 || layout.format == Format::Vinterp => {
                (self.source_bits() | 1 << DST_HALF | u32::from(self.picks_dst_byte()) << 2)
                    & all(self.has(Trait::OpSel))
            }
            Modifier::OpSel | Modifier::OpSelHi => self.source_bits() & all(self.has(Trait::OpSel)),
            Modifier::Clamp => all(sdwa || self.has(Trait::Clamp)),
            Modifier::Omod if sdwa => all(info.dst.first().is_some_and(|dst| dst.ty.is_float())),
            Modifier::Omod => all(self.has(Trait::Omod)),
            Modifier::DstSel | Modifier::DstUnused => all(!info.has(Trait::WholeDst)),
            Modifier::BoundCtrl | Modifier::Fi => all(layout.extension != Extension::None || info.has(Trait::Swaps)),
            Modifier::Src1Sel => all(info.src.len() > 1),
            Modifier::Bitop3 => all(info.has(Trait::TruthTable)),
            Modifier::ByteSel => all(self.has(Trait::ByteSel) && info.src.len() == 1),
            Modifier::DstByte => all(self.has(Trait::ByteSel) && info.src.len() > 1),
            Modifier::High => all(info.has(Trait::High)),
            Modifier::IndexKey => all(info.has(Trait::Sparse)),
            Modifier::Blgp => all(!is_f64_matrix() && !info.has(Trait::Sparse)),
            Modifier::MatrixNeg => all(is_f64_matrix()),
            Modifier::Offset => all(!info.src.is_empty() || info.unit == Unit::Ds),
            Modifier::Offset1 => all(info.has(Trait::TwoOffsets)),
            Modifier::Gds => all(self.target.has(Feature::Gds) || info.has(Trait::GdsOnly)),
            Modifier::Lds => all(info.has(Trait::Lds) && info.unit == Unit::Mubuf || self.may_load_to_lds()),
            Modifier::Tfe => all(info.unit == Unit::Image || accesses()),
            Modifier::Offen | Modifier::Idxen | Modifier::Addr64 => {
                all(info.src.iter().any(|it| it.role == Role::Addr))
            }
            _ => u32::MAX,
        }
    }

    /// Whether bits 2 and 3 of `op_sel` pick a byte of the destination, as in CDNA's narrowing conversions.
    pub fn picks_dst_byte(&self) -> bool {
        self.target.generation() == Generation::Gfx9 && self.info.has(Trait::PicksByte)
    }

    fn may_load_to_lds(&self) -> bool {
        let wide = self.target.has(Feature::Cdna4Insts);
        let info = self.info;
        info.has(Trait::Load)
            && !info.has(Trait::Tied)
            && info.dst.first().is_some_and(|dst| dst.dwords == 1 || wide && dst.dwords > 2)
    }
}

impl Target {
    /// The registers that `operand`, one of those of `self.info(inst.op)`, spans in `inst`. That can depend on the
    /// wave size, the modifiers and the other operands. 0 means that it is absent.
    pub fn operand_dwords(&self, inst: &Inst, operand: &OperandInfo) -> u8 {
        Shape::of_inst(self, inst).map_or(operand.dwords, |shape| shape.dwords(inst, operand))
    }
}
