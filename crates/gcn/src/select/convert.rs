//! Changes of type: resizing, reinterpreting, vector lanes, numeric conversions and address spaces.

use super::emit::{NO_OPERAND, Src};
use super::{Piece, Place, Selector};
use crate::mir::{Arg, File};
use smallvec::SmallVec;
use wavecc_ir::{AddressSpace, Opcode, Type, Value};
use wavecc_isa::{Feature, Op, Operand, Special};
use wavecc_middle::flow::Spread;

impl Selector<'_> {
    /// The operations that only move bits around, which are mostly free.
    pub(super) fn rearrange(&mut self, value: Value) -> Option<Place> {
        let inst = self.func.values[value];
        if inst.op == Opcode::BuildVector {
            return self.build_vector(value);
        }
        let (operand, from) = (inst.arg(0), self.func.ty(inst.arg(0)));
        let place = self.place(operand);
        let is_boolean_vector = |ty: Type| ty.is_vector() && ty.element() == Type::I1;
        Some(match inst.op {
            _ if is_boolean_vector(from) || is_boolean_vector(inst.ty) => return None,
            Opcode::Bitcast => place,
            Opcode::Freeze => {
                let defined = |&piece: &Piece| if piece == Piece::Undef { Piece::Const(0) } else { piece };
                let pieces: SmallVec<[Piece; 4]> = self.values.pieces(place).iter().map(defined).collect();
                self.values.of(&pieces)
            }
            Opcode::LaneCopy => self.per_lane(operand),
            Opcode::ExtractLane => self.extract_lane(place, from, self.func.as_const(inst.arg(1))?)?,
            _ if from.is_vector() => return None,
            Opcode::Trunc if inst.ty == Type::I1 => {
                let low = self.low(operand);
                let mask = self.low_bit(low, from.bits() >= 32 && self.known(operand).unsigned_bits() <= 1);
                self.place_of(mask)
            }
            Opcode::Trunc => place.slice(0, inst.ty.dwords()),
            _ if from.bits() > 32 || inst.ty.bits() > 64 => return None,
            _ => self.extend(operand, inst.ty, inst.op == Opcode::SExt),
        })
    }

    /// A value with every piece that is a register in a VGPR.
    pub(super) fn per_lane(&mut self, value: Value) -> Place {
        if self.func.ty(value) == Type::I1 {
            let number = self.boolean_as_number(value, 1);
            let reg = self.in_file(number, File::Vector, 1);
            return self.values.of_reg(reg);
        }
        let place = self.place(value);
        let is_sgpr = |piece: &Piece| matches!(piece, Piece::Reg(reg) if reg.file() == File::Scalar);
        if !self.values.pieces(place).iter().any(is_sgpr) {
            return place;
        }
        let reg = self.tuple(place, File::Vector);
        self.values.of_reg(reg)
    }

    fn extend(&mut self, operand: Value, to: Type, signed: bool) -> Place {
        let low = self.extended(operand, signed);
        let high = match () {
            _ if to.dwords() == 1 => return self.place_of(low),
            _ if !signed || self.known(operand).is_non_negative() => 0.into(),
            _ if self.func.ty(operand) == Type::I1 => low,
            _ => self.shift(Opcode::AShr, low, 31.into()),
        };
        self.join(&[low, high])
    }

    /// An integer of at most 32 bits with its high bits defined.
    pub(super) fn extended(&mut self, value: Value, signed: bool) -> Src {
        let width = self.func.ty(value).bits();
        if width == 1 {
            return self.boolean_as_number(value, if signed { u32::MAX } else { 1 });
        }
        let low = self.low(value);
        if width == 32 || self.is_extended_by_load(value, signed) {
            return low;
        }
        if width == 16
            && let (dword, true) = self.half_of(value)
        {
            return self.extract(dword, 16, 16, signed);
        }
        let Some(wide) = self.peel(value, Opcode::Trunc).filter(|&wide| self.func.ty(wide).bits() >= 32) else {
            return self.extract(low, 0, width, signed);
        };
        let known = self.known(wide);
        if width >= if signed { known.signed_bits() } else { known.unsigned_bits() } {
            return low;
        }
        match self.constant_shift(wide, Opcode::LShr).filter(|&(_, offset)| offset + width <= 32) {
            Some((whole, offset)) => {
                let whole = self.low(whole);
                self.extract(whole, offset, width, signed)
            }
            None => self.extract(low, 0, width, signed),
        }
    }

    fn extract_lane(&mut self, vector: Place, ty: Type, lane: u64) -> Option<Place> {
        let (width, dwords) = (ty.element_bits(), ty.element().dwords());
        if lane >= u64::from(ty.lanes()) {
            return Some(self.values.collect((0..dwords).map(|_| Piece::Undef)));
        }
        let bit = lane as u32 * width;
        let place = vector.slice(bit / 32, dwords);
        match (bit % 32, width) {
            (0, _) => Some(place),
            (offset, 8 | 16) => {
                let whole = self.whole_place(place);
                let shifted = self.extract(whole, offset, 32 - offset, false);
                Some(self.place_of(shifted))
            }
            _ => None,
        }
    }

    fn build_vector(&mut self, value: Value) -> Option<Place> {
        let lanes = self.func.args(value);
        let mut pieces: SmallVec<[Piece; 16]> = SmallVec::new();
        match self.func.ty(value).element_bits() {
            16 => {
                for pair in lanes.chunks(2) {
                    let packed = self.pack(pair[0], pair.get(1).copied());
                    pieces.push(self.piece_of(packed));
                }
            }
            width if width % 32 == 0 => {
                for &lane in lanes {
                    let place = self.place(lane);
                    pieces.extend_from_slice(self.values.pieces(place));
                }
            }
            _ => return None,
        }
        Some(self.values.of(&pieces))
    }

    pub(super) fn convert(&mut self, value: Value) -> Option<Place> {
        use Opcode::*;
        let inst = self.func.values[value];
        let op = match (inst.op, self.func.ty(inst.arg(0)), inst.ty) {
            (FpExt, Type::F16, Type::F32) => Op::VCvtF32F16,
            (FpExt, Type::F32, Type::F64) => Op::VCvtF64F32,
            (FpTrunc, Type::F32, Type::F16) => Op::VCvtF16F32,
            (FpTrunc, Type::F64, Type::F32) => Op::VCvtF32F64,
            (UiToFp | SiToFp, Type::I32, Type::F32) if self.known(inst.arg(0)).unsigned_bits() <= 8 => {
                return Some(self.convert_byte(inst.arg(0)));
            }
            (UiToFp, Type::I32, Type::F32) => Op::VCvtF32U32,
            (SiToFp, Type::I32, Type::F32) => Op::VCvtF32I32,
            (UiToFp, Type::I32, Type::F64) => Op::VCvtF64U32,
            (SiToFp, Type::I32, Type::F64) => Op::VCvtF64I32,
            (FpToUi | FpToUiSat, Type::F32, Type::I32) => Op::VCvtU32F32,
            (FpToSi | FpToSiSat, Type::F32, Type::I32) => Op::VCvtI32F32,
            (FpToUi | FpToUiSat, Type::F64, Type::I32) => Op::VCvtU32F64,
            (FpToSi | FpToSiSat, Type::F64, Type::I32) => Op::VCvtI32F64,
            _ => return None,
        };
        if op == Op::VCvtF16F32
            && let Some(result) = self.narrowed_multiply_add(inst.arg(0))
        {
            return Some(self.place_of(result));
        }
        let place = self.with_operands_of(value, op);
        if op == Op::VCvtF32F16 {
            self.note_widened(value, place);
        }
        if self.flow.spread(value) != Spread::Scalar {
            return Some(place);
        }
        let scalar = self.tuple(place, File::Scalar);
        Some(self.values.of_reg(scalar))
    }

    /// The instruction picks the byte out of its dword.
    fn convert_byte(&mut self, byte: Value) -> Place {
        const OPS: [Op; 4] = [Op::VCvtF32Ubyte0, Op::VCvtF32Ubyte1, Op::VCvtF32Ubyte2, Op::VCvtF32Ubyte3];
        let masked = self.peel(byte, Opcode::And).filter(|_| self.func.as_const(self.func.args(byte)[1]) == Some(0xff));
        let shifted = masked.unwrap_or(byte);
        let (dword, bit) =
            self.constant_shift(shifted, Opcode::LShr).filter(|(_, bit)| bit % 8 == 0).unwrap_or((shifted, 0));
        let dword = self.low(dword);
        let result = self.valu(OPS[bit as usize / 8], &[dword]);
        self.place_of(result)
    }

    pub(super) fn cast_address_space(&mut self, value: Value) -> Option<Place> {
        let operand = self.func.args(value)[0];
        let (from, to) = (self.func.ty(operand).address_space()?, self.func.ty(value).address_space()?);
        let low = self.low(operand);
        let is_window = |space| matches!(space, AddressSpace::LOCAL | AddressSpace::PRIVATE);
        let (is_not_null, parts, null): (_, &[Src], Src) = match (from.pointer_bits(), to.pointer_bits()) {
            _ if self.func.ty(value).is_vector() => return None,
            (64, 64) => return Some(self.place(operand)),
            (64, 32) if to == AddressSpace::CONSTANT_32 => return Some(self.place_of(low)),
            (32, 64) if from == AddressSpace::CONSTANT_32 => return Some(self.join(&[low, 0.into()])),
            (64, 32) if is_window(to) => {
                let flat = self.whole(operand);
                (self.valu(Op::VCmpNeU64, &[0.into(), flat]), &[low], u32::MAX.into())
            }
            (32, 64) if is_window(from) && to == AddressSpace::FLAT => {
                let aperture = self.aperture(from)?;
                if matches!(self.func.op(operand), Opcode::Address(_) | Opcode::Alloca { .. }) {
                    return Some(self.join(&[low, aperture]));
                }
                (self.valu(Op::VCmpNeU32, &[u32::MAX.into(), low]), &[low, aperture], 0.into())
            }
            _ => return None,
        };
        let parts: SmallVec<[Src; 2]> =
            parts.iter().map(|&part| self.valu(Op::VCndmaskB32, &[null, part, is_not_null])).collect();
        Some(self.join(&parts))
    }

    /// The high half of the flat addresses that lead to LDS or to the stack.
    pub(super) fn aperture(&mut self, space: AddressSpace) -> Option<Src> {
        let is_local = space == AddressSpace::LOCAL;
        if self.target.has(Feature::ApertureRegs) {
            let base = if is_local { Special::SharedBase } else { Special::PrivateBase };
            return Some(self.salu(Op::SMovB64, &[Operand::Special(base).into()]).half(1));
        }
        // The queue holds both, under every code object version.
        let queue = self.inputs.queue_ptr.filter(|_| self.target.has(Feature::FlatAddressing))?;
        Some(self.scalar_load([Arg::Reg(queue), NO_OPERAND], if is_local { 0x40 } else { 0x44 }, 1).into())
    }
}
