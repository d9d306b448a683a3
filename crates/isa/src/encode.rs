//! Instructions to bytes. One routine scatters any operation's operands into its layout and checks them on the
//! way, so nothing that does not fit is ever dropped in silence.

use wavecc_isa_tables::{Extension, Field};

use crate::constants::INV_2_PI;
use crate::modifiers::Packed;
use crate::shape::{DST_HALF, Shape};
use crate::{
    EncodeError, Feature, Files, Form, Format, Implicit, Inst, Modifier, Operand, OperandInfo, Place, Problem, Role,
    Special, Target, Trait, Type, Unit, image, rules,
};

pub(crate) const LITERAL: u8 = 255;
pub(crate) const FIRST_VGPR: u32 = 256;
pub(crate) const END_OF_TTMPS: u8 = 124;
/// As the SGPR address of a GFX10.3 scratch access: there is no VGPR address either.
pub(crate) const NO_ADDRESS: u32 = 127;

/// The SDWA selector that picks all of a register.
pub(crate) const WHOLE_DWORD: u32 = 6;

pub(crate) type Fault = (Place, Problem);

/// An instruction, or both halves of a pair, on the way to its bytes.
#[derive(Default)]
pub(crate) struct Encoder {
    word: u128,
    bytes: usize,
    literal: Option<u32>,
    /// The dwords of image addresses after the instruction.
    tail: usize,
    /// The different values on the constant bus, and the source that added the last.
    scalars: [u16; 4],
    scalar_count: usize,
    last_scalar: u8,
    /// The `acc` bits that some operand has decided.
    decided: u128,
}

/// Appends the instruction's bytes; on an error, nothing.
pub fn encode(target: &Target, inst: &Inst, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    let mut encoder = Encoder::default();
    encoder.single(target, inst).map(|()| encoder.write(inst, out))
}

/// Whether the instruction can be encoded: its form, register files, widths, alignment, literals, constant bus and
/// modifiers.
pub fn check(target: &Target, inst: &Inst) -> Result<(), EncodeError> {
    Encoder::default().single(target, inst)
}

/// Appends a VOPD pair. The forms of the halves are ignored.
pub fn encode_dual(target: &Target, x: &Inst, y: &Inst, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    Encoder::pair(target, x, y).map(|encoder| encoder.write(x, out)).map_err(|(_, error)| error)
}

/// Whether the two can issue as a VOPD pair. Whether one depends on the other is the caller's concern.
pub fn check_dual(target: &Target, x: &Inst, y: &Inst) -> Result<(), EncodeError> {
    Encoder::pair(target, x, y).map(drop).map_err(|(_, error)| error)
}

/// The bytes of a legal instruction, found without checking it. A VOPD pair is as large as its larger half.
pub fn encoded_size(target: &Target, inst: &Inst) -> usize {
    let Ok(shape) = Shape::of(target, inst.op, inst.form, false) else { return 0 };
    let extra = match shape.info.unit {
        Unit::Smem => usize::from(needs_offset_literal(&shape, inst)),
        Unit::Image => tail_dwords(&shape, inst),
        _ => {
            let is_literal = |(operand, info): (&Operand, &OperandInfo)| {
                matches!(operand, Operand::Literal(_)) || info.role == Role::Literal
            };
            usize::from(inst.src.iter().zip(shape.info.src).any(is_literal))
        }
    };
    usize::from(shape.layout.bytes) + 4 * extra
}

fn needs_offset_literal(shape: &Shape, inst: &Inst) -> bool {
    shape.layout.bytes == 4 && inst.mods.offset >> 2 > 0xff
}

fn tail_dwords(shape: &Shape, inst: &Inst) -> usize {
    if shape.layout.field(Role::Tail).bits.is_empty() { 0 } else { inst.mods.further_addresses().len().div_ceil(4) }
}

/// The operand code of a scalar register or an inline constant that stands for `dwords` registers.
#[inline]
pub(crate) fn scalar_code(target: &Target, operand: Operand, dwords: u8) -> Result<u8, Problem> {
    let tables = target.tables().ok_or(Problem::UnsupportedOp)?;
    let tuple = |first: u8, index: u8, width: u8, end: u32| {
        let alignment = if width > 2 { 4 } else { width };
        match () {
            _ if width != dwords => Err(Problem::WrongWidth(dwords)),
            _ if u32::from(first) + u32::from(index) + u32::from(width) > end => Err(Problem::NoSuchRegister),
            _ if index & alignment.wrapping_sub(1) != 0 => Err(Problem::Misaligned(alignment)),
            _ => Ok(first + index),
        }
    };
    match operand {
        Operand::Sgpr { index, dwords } => tuple(0, index, dwords, target.addressable_sgprs()),
        Operand::Ttmp { index, dwords } => tuple(tables.first_ttmp, index, dwords, END_OF_TTMPS.into()),
        Operand::Special(special) if special.dwords() != 0 && special.dwords() != dwords => {
            Err(Problem::WrongWidth(dwords))
        }
        Operand::Special(special) => tables.special_code(special).ok_or(Problem::NoSuchRegister),
        Operand::Inline(INV_2_PI) if !target.has(Feature::Inv2Pi) => Err(Problem::NoSuchRegister),
        Operand::Inline(code @ (128..=208 | 240..=INV_2_PI)) => Ok(code),
        _ => Err(Problem::WrongKind),
    }
}

impl Encoder {
    #[inline(always)]
    fn single(&mut self, target: &Target, inst: &Inst) -> Result<(), EncodeError> {
        let result = match inst.form {
            Form::DualX | Form::DualY => Err((Place::Whole, Problem::LoneHalf)),
            _ => self.add_checked(target, inst),
        };
        result.map_err(|(place, problem)| EncodeError { op: inst.op, place, problem })
    }

    /// An error comes with the index of the half at fault.
    pub(crate) fn pair(target: &Target, x: &Inst, y: &Inst) -> Result<Self, (usize, EncodeError)> {
        let mut encoder = Self::default();
        let halves = [x.with_form(Form::DualX), y.with_form(Form::DualY)];
        let blame = |half: usize| move |(place, problem)| (half, EncodeError { op: halves[half].op, place, problem });
        for (index, half) in halves.iter().enumerate() {
            encoder.add_checked(target, half).map_err(blame(index))?;
        }
        rules::check_pair(target, x, y).map(|()| encoder).map_err(blame(1))
    }

    #[inline]
    fn write(&self, inst: &Inst, out: &mut Vec<u8>) {
        // Copies of a fixed size are much cheaper than one of the right size.
        let end = out.len() + self.bytes;
        out.extend_from_slice(&self.word.to_le_bytes());
        out.truncate(end);
        if let Some(literal) = self.literal {
            out.extend_from_slice(&literal.to_le_bytes());
        }
        if self.tail != 0 {
            out.extend(inst.mods.further_addresses());
            out.resize(end + 4 * self.tail, 0);
        }
    }

    #[inline(always)]
    fn add_checked(&mut self, target: &Target, inst: &Inst) -> Result<(), Fault> {
        self.add(target, inst)?;
        self.check_bus(target, inst)
    }

    /// Everything but the constant bus, which the decoder leaves for others to judge.
    pub(crate) fn add(&mut self, target: &Target, inst: &Inst) -> Result<(), Fault> {
        let shape = &Shape::of_inst(target, inst).map_err(|problem| (Place::Whole, problem))?;
        let (info, layout) = (shape.info, shape.layout);
        self.word |= layout.fixed | layout.opcode.scatter(shape.opcode.into());
        self.bytes = layout.bytes.into();
        let mut mods = inst.mods.pack();
        let dst = if shape.has_dst(&inst.mods) { info.dst } else { &[] };
        if dst.len() < info.dst.len() && layout.format == Format::Vop3 {
            // A v_cmpx that writes EXEC alone still names it.
            self.word |= layout
                .field(Role::Dst)
                .bits
                .scatter(scalar_code(target, target.exec(), target.mask_dwords()).unwrap_or(0).into());
        }
        let simple = shape.has_simple_registers();
        for (index, operand) in (0..).zip(&inst.dst) {
            match dst.get(usize::from(index)) {
                Some(info) if simple && self.simple_operand(shape, info, operand, None) => continue,
                Some(_) if shape.returns_into_data() => rules::check_returned(inst, *operand),
                Some(info) => self.operand(shape, inst, info, *operand, DST_HALF + index, &mut mods),
                None if matches!(operand, Operand::None) => continue,
                None if info.has(Trait::Atomic) && index == 0 => return Err(rules::must_return(target)),
                None => Err(Problem::ExtraOperand),
            }
            .map_err(|problem| (Place::Dst(index), problem))?;
        }
        for (index, operand) in (0..).zip(&inst.src) {
            match info.src.get(usize::from(index)) {
                Some(info) if simple && self.simple_operand(shape, info, operand, Some(index)) => continue,
                Some(info) if info.role == Role::Soffset && layout.format == Format::Smem => {
                    self.scalar_offset(shape, inst, *operand, &mut mods)
                }
                Some(info) => self.operand(shape, inst, info, *operand, index, &mut mods),
                None if matches!(operand, Operand::None) => continue,
                None => Err(Problem::ExtraOperand),
            }
            .map_err(|problem| (Place::Src(index), problem))?;
        }
        if rules::apply_to(shape) {
            rules::check(shape, inst)?;
            self.add_implied(shape, inst, &mut mods);
        }
        if mods.is_empty() { Ok(()) } else { self.modifiers(shape, inst, mods) }
    }

    #[inline(always)]
    fn check_bus(&mut self, target: &Target, inst: &Inst) -> Result<(), Fault> {
        let info = inst.op.info();
        let implicit = info.reads.intersects(Implicit::VCC | Implicit::M0);
        if self.scalar_count + usize::from(implicit) <= 1 || info.unit != Unit::Valu {
            return Ok(());
        }
        let last = self.last_scalar;
        let m0 = Operand::Special(Special::M0);
        for (register, operand) in [(Implicit::VCC, target.vcc()), (Implicit::M0, m0)] {
            if info.reads.contains(register) {
                self.read_scalar(scalar_code(target, operand, operand.dwords()).unwrap_or(0), operand.dwords(), last);
            }
        }
        // A lane number in M0 does not go over the bus.
        let free = usize::from(info.has(Trait::IgnoresExec) && inst.src[1] == m0);
        let fits = self.scalar_count - free <= target.constant_bus_limit(inst.op) as usize;
        if fits { Ok(()) } else { Err((Place::Src(last), Problem::ConstantBus)) }
    }

    #[inline]
    fn read_scalar(&mut self, code: u8, dwords: u8, source: u8) {
        let key = u16::from_le_bytes([code, dwords]);
        if !self.scalars.contains(&key) {
            self.scalars[self.scalar_count % 4] = key;
            self.scalar_count += 1;
            self.last_scalar = source;
        }
    }

    #[inline]
    fn set_flag(&mut self, position: Option<u8>) {
        self.word |= position.map_or(0, |position| 1 << position);
    }

    /// Takes the operands that make up most code, if they are legal, several times faster than `operand` does.
    /// Anything else it leaves untouched.
    #[inline(always)]
    fn simple_operand(&mut self, shape: &Shape, info: &OperandInfo, operand: &Operand, source: Option<u8>) -> bool {
        let field = shape.layout.field(info.role);
        let files = Files(field.simple.0 & info.files.0);
        let fits = |index: u8, dwords: u8, end: u32, alignment: u8| {
            dwords == info.dwords && u32::from(index) + u32::from(dwords) <= end && index & (alignment - 1) == 0
        };
        let code = match *operand {
            Operand::Vgpr { index, dwords } if files.contains(Files::VGPR) && info.role != Role::Addr => {
                let is_aligned = dwords > 1 && shape.target.has(Feature::AlignedVgprTuples);
                if !fits(index, dwords, 256, 1 + u8::from(is_aligned)) {
                    return false;
                }
                u32::from(index) | if field.vector { 0 } else { FIRST_VGPR }
            }
            Operand::Sgpr { index, dwords: dwords @ 1..=2 } if files.contains(Files::SGPR) && info.ty != Type::Mask => {
                if !fits(index, dwords, shape.target.addressable_sgprs(), dwords) {
                    return false;
                }
                source.into_iter().for_each(|source| self.read_scalar(index, dwords, source));
                index.into()
            }
            Operand::Inline(code @ (128..=208 | 240..INV_2_PI)) if files.contains(Files::INLINE) => code.into(),
            _ => return false,
        };
        self.word |= u128::from(code) << (field.bits.0[0].0 & 127);
        true
    }

    /// `position` is the source's index, or `DST_HALF` and up for a destination.
    #[inline(never)]
    fn operand(
        &mut self,
        shape: &Shape,
        inst: &Inst,
        info: &OperandInfo,
        operand: Operand,
        position: u8,
        mods: &mut Packed,
    ) -> Result<(), Problem> {
        let field = shape.layout.field(info.role);
        let dwords = shape.dwords(inst, info);
        match operand {
            Operand::None => self.absent(shape, info, field, dwords),
            _ if dwords == 0 => Err(Problem::ExtraOperand),
            Operand::Vgpr { index, dwords: width } | Operand::Agpr { index, dwords: width } => {
                self.vector_file(shape, info, field, matches!(operand, Operand::Agpr { .. }))?;
                let mut index = rules::vector_index(shape, info, index, width, dwords)?;
                if shape.half_is_in_index(info) {
                    let op_sel = mods.get(Modifier::OpSel);
                    index =
                        (index < 128).then_some(index | (op_sel >> position & 1) << 7).ok_or(Problem::OnlyLow128)?;
                    mods.set(Modifier::OpSel, op_sel & !(1 << position));
                }
                // A field of eight bits drops the offset again.
                self.word |=
                    field.bits.scatter((if field.vector { index } else { FIRST_VGPR | index }) >> field.dropped);
                self.set_flag(field.present);
                Ok(())
            }
            Operand::Imm(value) if info.ty.is_immediate() => {
                let width = field.bits.width();
                let lowest = if width == 16 { -0x8000 } else { 0 };
                let range = if info.ty == Type::Label { lowest..0x8000 } else { lowest..1 << width };
                self.word |= field.bits.scatter(value as u32);
                if range.contains(&value) { Ok(()) } else { Err(Problem::OutOfRange) }
            }
            _ => self.scalar(shape, info, field, operand, dwords, position),
        }
    }

    fn absent(&mut self, shape: &Shape, info: &OperandInfo, field: &Field, dwords: u8) -> Result<(), Problem> {
        self.word |= field.bits.scatter(field.off.unwrap_or(0).into());
        let optional = dwords == 0
            || field.off.is_some()
            || field.present.is_some() && info.ty != Type::Mask
            || info.ty == Type::Optional
            || info.role == Role::Data
                && shape.info.src.iter().any(|it| it.role == Role::Sampler)
                && image::has_dim(shape)
            || info.role == Role::Addr && shape.info.unit == Unit::Scratch;
        if optional { Ok(()) } else { Err(Problem::MissingOperand) }
    }

    #[inline]
    fn vector_file(&mut self, shape: &Shape, info: &OperandInfo, field: &Field, agpr: bool) -> Result<(), Problem> {
        if !info.files.contains(if agpr { Files::AGPR } else { Files::VGPR }) || field.bits.is_empty() {
            return Err(Problem::WrongKind);
        }
        if !info.files.contains(Files::AGPR | Files::VGPR) {
            return Ok(());
        }
        let Some(position) = field.acc else {
            return if agpr == field.agpr && (!agpr || shape.target.has(Feature::Mfma)) {
                Ok(())
            } else {
                Err(Problem::WrongKind)
            };
        };
        let bit = 1 << position;
        if self.decided & bit != 0 && (self.word & bit != 0) != agpr {
            return Err(Problem::MixedFiles);
        }
        self.decided |= bit;
        self.word |= if agpr { bit } else { 0 };
        Ok(())
    }

    fn use_literal(&mut self, value: u32) -> Result<(), Problem> {
        if *self.literal.get_or_insert(value) == value { Ok(()) } else { Err(Problem::SecondLiteral) }
    }

    #[inline]
    fn scalar(
        &mut self,
        shape: &Shape,
        info: &OperandInfo,
        field: &Field,
        operand: Operand,
        dwords: u8,
        position: u8,
    ) -> Result<(), Problem> {
        let target = shape.target;
        let is_source = !matches!(info.role, Role::Dst | Role::Dst1);
        if info.role == Role::Literal {
            let bits =
                if let Operand::Literal(bits) = operand { Some(bits.into()) } else { operand.constant_bits(info.ty) };
            self.read_scalar(LITERAL, 0, position);
            return self.use_literal(bits.ok_or(Problem::WrongKind)? as u32);
        }
        let implied =
            info.ty == Type::Mask && (field.bits.is_empty() || field.present.is_some() && operand == target.vcc());
        if implied && operand != target.vcc() {
            return Err(if operand.dwords() == dwords { Problem::MustBeVcc } else { Problem::WrongWidth(dwords) });
        }
        if field.vector && info.files.intersects(Files::VGPR | Files::AGPR) && field.scalar.is_none() {
            return Err(Problem::WrongKind);
        }
        let (code, file) = match operand {
            Operand::Literal(_) if !shape.takes_literal() || !info.files.contains(Files::LITERAL) => {
                return Err(Problem::LiteralNotAllowed);
            }
            Operand::Literal(value) => (self.use_literal(value).map(|()| LITERAL)?, Files::LITERAL),
            Operand::Inline(_) => (scalar_code(target, operand, dwords)?, Files::INLINE),
            Operand::Special(special) => {
                let file = rules::file_of_special(shape, info, special, is_source)?;
                (scalar_code(target, operand, dwords)?, file)
            }
            _ => (scalar_code(target, operand, dwords)?, Files::SGPR),
        };
        let is_null = operand == Operand::Special(Special::Null);
        let stored = u32::from(code) >> field.dropped;
        if !info.files.contains(file)
            || !implied && stored >> field.bits.width() != 0
            || field.off == Some(code) && !is_null
        {
            return Err(Problem::WrongKind);
        }
        if is_source && !is_null && file.intersects(Files::SGPR | Files::LITERAL) {
            self.read_scalar(code, operand.dwords(), position);
        }
        if !implied {
            self.word |= field.bits.scatter(stored);
            self.set_flag(field.scalar);
            self.set_flag(field.present);
        }
        Ok(())
    }

    /// The SGPR offset of a scalar access. Before GFX10 it competes with the immediate one for a field.
    fn scalar_offset(
        &mut self,
        shape: &Shape,
        inst: &Inst,
        soffset: Operand,
        mods: &mut Packed,
    ) -> Result<(), Problem> {
        let layout = shape.layout;
        let bits = |role| layout.field(role).bits;
        let code = match soffset {
            Operand::None => None,
            _ => Some(
                scalar_code(shape.target, soffset, 1)
                    .and_then(|it| (it < 128).then_some(it).ok_or(Problem::WrongKind))?,
            ),
        };
        let has_immediate = inst.mods.offset != 0 || mods.get(Modifier::ZeroOffset) != 0;
        mods.set(Modifier::ZeroOffset, 0);
        self.word |= match (code, layout.field(Role::Soffset).off) {
            (_, Some(off)) => bits(Role::Soffset).scatter(code.unwrap_or(off).into()),
            (None, _)
                if needs_offset_literal(shape, inst)
                    && shape.target.encodable_offsets(inst.op).contains(&inst.mods.offset) =>
            {
                if inst.mods.offset % 4 != 0 {
                    return Err(Problem::OutOfRange);
                }
                self.literal = Some(inst.mods.offset as u32 >> 2);
                mods.set(Modifier::Offset, 0);
                layout.offset.bits.scatter(LITERAL.into())
            }
            (None, _) => bits(Role::Immediate).scatter(1),
            (Some(code), _) if !has_immediate => layout.offset.bits.scatter(code.into()),
            (Some(_), _) if bits(Role::Both).is_empty() => return Err(Problem::AddressMode),
            (Some(code), _) => {
                bits(Role::Immediate).scatter(1)
                    | bits(Role::Both).scatter(1)
                    | bits(Role::Soffset).scatter(code.into())
            }
        };
        Ok(())
    }

    /// The bits that follow from the operation or from its operands together.
    #[inline(never)]
    fn add_implied(&mut self, shape: &Shape, inst: &Inst, mods: &mut Packed) {
        let layout = shape.layout;
        match layout.format {
            // The halves of absent sources are written as "high".
            Format::Vop3p => {
                let allowed = shape.allowed(Modifier::OpSelHi);
                self.word |= layout.bits_of(Modifier::OpSelHi).map_or(0, |bits| bits.scatter(!allowed));
                mods.set(Modifier::OpSelHi, mods.get(Modifier::OpSelHi) & allowed);
            }
            _ if layout.extension == Extension::Sdwa && shape.has(Trait::WholeDst) => {
                self.word |= layout.bits_of(Modifier::DstSel).map_or(0, |bits| bits.scatter(WHOLE_DWORD));
            }
            Format::Global if shape.info.src.is_empty() => {
                let base = layout.field(Role::Base);
                self.word |= base.bits.scatter(base.off.unwrap_or(0).into());
            }
            Format::Ds if shape.has(Trait::GdsOnly) => mods.set(Modifier::Gds, 1),
            Format::Mubuf if shape.has(Trait::Lds) => mods.set(Modifier::Lds, 1),
            Format::Scratch
                if layout.field(Role::Addr).present.is_none() && rules::scratch_address(shape, inst) == [false; 2] =>
            {
                self.word |= layout.field(Role::Base).bits.scatter(NO_ADDRESS);
            }
            Format::Mimg | Format::Sample => {
                self.tail = tail_dwords(shape, inst);
                let in_place =
                    (0..4).zip(inst.mods.further_addresses()).fold(0, |all, (at, it)| all | u32::from(it) << (8 * at));
                self.word |= layout.field(Role::Tail).bits.scatter(self.tail as u32);
                self.word |= layout.field(Role::Addresses).bits.scatter(in_place);
                let mut rest = mods.unpack();
                rest.set_further_addresses(&[]);
                *mods = rest.pack();
                for &(modifier, _) in layout.modifiers.iter().filter(|_| shape.has(Trait::Ray)) {
                    mods.set(modifier, mods.get(modifier) | image::ray_modifier(modifier));
                }
            }
            // Each register holds two components, so the second pair's register goes in the second field.
            Format::Exp if inst.mods.is_set(Modifier::Compr) => {
                let [second, third, fourth] = [Role::Src1, Role::Src2, Role::Src3].map(|role| layout.field(role).bits);
                let register = third.gather(self.word);
                self.word &= !(second.scatter(!0) | third.scatter(!0) | fourth.scatter(!0));
                self.word |= second.scatter(register);
            }
            _ => {}
        }
        if layout.extension == Extension::Dpp8FetchInactive {
            mods.set(Modifier::Fi, 0);
        }
    }

    /// Moves the modifiers that the layout has out of `mods`. Any that remain cannot be encoded.
    #[inline(never)]
    fn modifiers(&mut self, shape: &Shape, inst: &Inst, mut mods: Packed) -> Result<(), Fault> {
        let layout = shape.layout;
        let offset = mods.get(Modifier::Offset) as i32;
        if offset != 0 {
            let aligned = offset.trailing_zeros() >= layout.offset.dropped.into();
            if !aligned || !shape.target.encodable_offsets(inst.op).contains(&offset) {
                return Err((Place::Modifier(Modifier::Offset), Problem::OutOfRange));
            }
            self.word |= layout.offset.bits.scatter(offset as u32 >> layout.offset.dropped);
            mods.set(Modifier::Offset, 0);
        }
        for &(modifier, bits) in layout.modifiers {
            if mods.is_empty() {
                return Ok(());
            }
            let value = mods.get(modifier);
            if value == 0 {
                continue;
            }
            let allowed = shape.allowed(modifier);
            if value & !allowed != 0 {
                return Err((Place::Modifier(modifier), Problem::NotAllowed));
            }
            if value >> bits.width() != 0 {
                return Err((Place::Modifier(modifier), Problem::OutOfRange));
            }
            self.word |= bits.scatter(value);
            mods.set(modifier, 0);
        }
        if mods.is_empty() {
            return Ok(());
        }
        let left = Modifier::ALL.iter().find(|&&modifier| mods.get(modifier) != 0);
        Err((left.map_or(Place::Whole, |&modifier| Place::Modifier(modifier)), Problem::NotAllowed))
    }
}
