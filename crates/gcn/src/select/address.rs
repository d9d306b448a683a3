//! Turns a pointer into the operands of a memory instruction, folding what the instruction can add by itself.

use super::Selector;
use super::emit::{NO_OPERAND, Src};
use crate::mir::{Arg, File};
use wavecc_ir::{AddressSpace, Flags, Intrinsic, Opcode, Value};
use wavecc_isa::{Feature, Op, Operand, Type as OperandType};

/// The families of vector memory instructions. Opcode tables have their columns in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Global,
    Flat,
    Buffer,
    Lds,
    Scratch,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub family: Family,
    pub vector: Arg,
    /// The scalar base, or a buffer's descriptor.
    pub scalar: Arg,
    pub offset: i32,
    pub is_64_bit_buffer: bool,
}

impl Address {
    fn new(family: Family, vector: Arg, scalar: Arg, offset: i64) -> Address {
        Address { family, vector, scalar, offset: offset as i32, is_64_bit_buffer: false }
    }
}

/// The last dword of a descriptor for plain 64-bit addresses: 32-bit floats, translated by the IOMMU as HSA wants.
const GLOBAL_BUFFER_FORMAT: u32 = 0x0100_f000;

impl Selector<'_> {
    /// `spare` more bytes of offset must fit too, for an access that takes several instructions.
    pub(super) fn address(&mut self, pointer: Value, spare: i64) -> Option<Address> {
        Some(match self.func.ty(pointer).address_space()? {
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => self.global_address(pointer, spare),
            AddressSpace::FLAT if self.target.has(Feature::FlatAddressing) => self.flat_address(pointer, spare),
            AddressSpace::LOCAL => self.lds_address(pointer, |offset| (0..=0xffff).contains(&offset)),
            AddressSpace::PRIVATE => self.stack_address(pointer),
            _ => return None,
        })
    }

    fn fits(&self, op: Op, offset: i64) -> bool {
        i32::try_from(offset).is_ok_and(|offset| self.target.offset_range(op).contains(&offset))
    }

    /// Splits a constant off a pointer, if it is one that the instruction takes.
    pub(super) fn split_offset(&self, pointer: Value, fits: impl Fn(i64) -> bool) -> (Value, i64) {
        let base = self.peel(pointer, Opcode::PtrAdd);
        let offset = base.and_then(|_| self.func.as_signed_const(self.func.args(pointer)[1]));
        base.zip(offset.filter(|&offset| fits(offset))).unwrap_or((pointer, 0))
    }

    /// A pointer as a scalar base and an unsigned 32-bit offset.
    pub(super) fn base_and_index(&mut self, pointer: Value) -> Option<(Value, Src)> {
        let base = self.peel(pointer, Opcode::PtrAdd)?;
        let index = self.func.args(pointer)[1];
        (self.known(index).unsigned_bits() <= 32 && self.is_scalar(base)).then(|| (base, self.low(index)))
    }

    pub(super) fn scalar_base(&mut self, pointer: Value) -> Arg {
        let pointer = self.whole(pointer);
        Arg::Reg(self.in_file(pointer, File::Scalar, 2))
    }

    fn global_address(&mut self, pointer: Value, spare: i64) -> Address {
        if !self.target.has(Feature::GlobalInsts) {
            return match self.target.has(Feature::FlatAddressing) {
                true => self.flat_address(pointer, spare),
                false => self.buffer_address_64(pointer, spare),
            };
        }
        let fits = |offset| self.fits(Op::GlobalLoadB32, offset) && self.fits(Op::GlobalLoadB32, offset + spare);
        // Beyond the instruction's reach, a round part of the constant goes into a base that neighbours share.
        let reach = i64::from(*self.target.offset_range(Op::GlobalLoadB32).end()) + 1;
        let round = |offset: i64| if fits(offset) { 0 } else { offset.wrapping_add(reach) & !(2 * reach - 1) };
        let (pointer, total) = self.split_offset(pointer, |offset| fits(offset.wrapping_sub(round(offset))));
        let (far, offset) = (round(total), total.wrapping_sub(round(total)));
        let split = match self.base_and_index(pointer) {
            Some(split) => Some(split),
            None => self.is_scalar(pointer).then_some((pointer, 0.into())),
        };
        match split {
            Some((base, index)) => {
                Address::new(Family::Global, self.vgpr(index), self.advanced(base, far, File::Scalar), offset)
            }
            None => Address::new(Family::Global, self.advanced(pointer, far, File::Vector), NO_OPERAND, offset),
        }
    }

    /// A 64-bit pointer plus a constant.
    fn advanced(&mut self, pointer: Value, bytes: i64, file: File) -> Arg {
        if bytes == 0 {
            return if file == File::Scalar { self.scalar_base(pointer) } else { Arg::Reg(self.in_vgprs(pointer)) };
        }
        Arg::Reg(self.copies.recent_base((pointer, bytes, file)).unwrap_or_else(|| {
            let (halves, step) = (self.halves(pointer), Src::wide(bytes as u64));
            let sum = self.wide_add(halves, [step.half(0), step.half(1)]);
            let sum = self.join(&sum);
            let base = self.tuple(sum, file);
            self.copies.add_base((pointer, bytes, file), base);
            base
        }))
    }

    /// The hardware picks the memory before it adds the offset, so only an offset within the object may fold.
    fn flat_address(&mut self, pointer: Value, spare: i64) -> Address {
        let stays_inside = self.func.values[pointer].flags.contains(Flags::NSW);
        let fits = |offset| stays_inside && offset >= 0 && self.fits(Op::FlatLoadB32, offset + spare);
        let (pointer, offset) = self.split_offset(pointer, fits);
        Address::new(Family::Flat, Arg::Reg(self.in_vgprs(pointer)), NO_OPERAND, offset)
    }

    fn buffer_address_64(&mut self, pointer: Value, spare: i64) -> Address {
        let (pointer, offset) =
            self.split_offset(pointer, |offset| offset >= 0 && self.fits(Op::BufferLoadB32, offset + spare));
        let is_scalar = self.is_scalar(pointer);
        let [low, high] = if is_scalar { self.halves(pointer) } else { [0.into(); 2] };
        let records = if is_scalar { u32::MAX } else { 0 };
        let descriptor = self.join(&[low, high, records.into(), GLOBAL_BUFFER_FORMAT.into()]);
        let descriptor = Arg::Reg(self.tuple(descriptor, File::Scalar));
        let vector = if is_scalar { NO_OPERAND } else { Arg::Reg(self.in_vgprs(pointer)) };
        Address { is_64_bit_buffer: !is_scalar, ..Address::new(Family::Buffer, vector, descriptor, offset) }
    }

    /// A 32-bit pointer as a variable part and a constant. The address of an array counts as a constant.
    fn split_narrow(&mut self, pointer: Value, fits: impl Fn(i64) -> bool, needs_positive_base: bool) -> (Src, i64) {
        let mut best = (self.low(pointer), 0);
        let (mut rest, mut total) = (pointer, 0);
        while let Some(base) = self.peel(rest, Opcode::PtrAdd) {
            let index = self.func.args(rest)[1];
            let (variable, constant) = match (self.low(base).as_const(), self.low(index).as_const()) {
                (_, Some(constant)) => (base, constant),
                (Some(constant), None) => (index, constant),
                (None, None) => break,
            };
            let cannot_wrap = rest == pointer && self.func.values[rest].flags.contains(Flags::NUW);
            (rest, total) = (variable, total + i64::from(constant as i32));
            if fits(total) && (!needs_positive_base || cannot_wrap || self.known(variable).is_non_negative()) {
                best = (self.low(variable), total);
            }
        }
        match best.0.as_const().map(|address| i64::from((address as u32).wrapping_add(best.1 as u32))) {
            Some(address) if fits(address) => (0.into(), address),
            _ => best,
        }
    }

    pub(super) fn lds_address(&mut self, pointer: Value, fits: impl Fn(i64) -> bool) -> Address {
        let (base, offset) = self.split_narrow(pointer, fits, self.target.has(Feature::DsOffsetBug));
        Address::new(Family::Lds, self.vgpr(base), NO_OPERAND, offset)
    }

    fn stack_address(&mut self, pointer: Value) -> Address {
        let is_buffer = !self.target.has(Feature::ArchitectedFlatScratch);
        let limit =
            i64::from(*self.target.offset_range(if is_buffer { Op::BufferLoadB32 } else { Op::ScratchLoadB32 }).end());
        // Unless the hardware only adds, it checks or swizzles the register before it sees the offset.
        let only_adds =
            if is_buffer { self.target.has(Feature::FlatOffsets) } else { self.target.has(Feature::TemporalHints) };
        let (base, offset) = self.split_narrow(pointer, |offset| (0..=limit).contains(&offset), !only_adds);
        if is_buffer {
            let vector = if base.is(0) { NO_OPERAND } else { self.vgpr(base) };
            return Address::new(Family::Buffer, vector, Arg::Final(Operand::Sgpr { index: 0, dwords: 4 }), offset);
        }
        match base.is_scalar() {
            true if base.is(0) => Address::new(Family::Scratch, NO_OPERAND, NO_OPERAND, offset),
            true => Address::new(Family::Scratch, NO_OPERAND, self.sgpr(base), offset),
            false => Address::new(Family::Scratch, self.vgpr(base), NO_OPERAND, offset),
        }
    }

    pub(super) fn zero_buffer_offset(&self) -> Arg {
        let zero = self.inline(0.into(), OperandType::B32).filter(|_| !self.target.has(Feature::RestrictedSoffset));
        Arg::Final(zero.unwrap_or(Operand::Special(wavecc_isa::Special::Null)))
    }

    /// The base, offset register and immediate of a scalar load.
    pub(super) fn scalar_address(&mut self, pointer: Value, spare: i64) -> ([Arg; 2], i32) {
        let fits = |offset| offset >= 0 && offset % 4 == 0 && self.fits(Op::SLoadB32, offset + spare);
        let (pointer, offset) = self.split_offset(pointer, fits);
        // A kernel's hidden arguments are at a constant distance from its other ones.
        if self.func.op(pointer) == Opcode::Intrinsic(Intrinsic::ImplicitArgPtr)
            && let Some((base, start)) = self.inputs.implicit_args
            && self.fits(Op::SLoadB32, offset + spare + i64::from(start))
        {
            return ([Arg::Reg(base), NO_OPERAND], offset as i32 + start as i32);
        }
        let takes_register = offset + spare == 0 || self.target.has(Feature::SmemOffsetAndSoffset);
        let is_aligned = |s: &Self| {
            s.peel(pointer, Opcode::PtrAdd).is_some() && s.known(s.func.args(pointer)[1]).trailing_zeros() >= 2
        };
        let operands = match self.base_and_index(pointer).filter(|_| takes_register && is_aligned(self)) {
            Some((base, index)) => [self.scalar_base(base), self.sgpr(index)],
            None => [self.scalar_base(pointer), NO_OPERAND],
        };
        (operands, offset as i32)
    }
}
