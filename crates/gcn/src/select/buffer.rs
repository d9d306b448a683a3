//! The buffer intrinsics: accesses through a descriptor, which the hardware checks against its range.

use super::emit::{NO_OPERAND, Src};
use super::{Piece, Place, Selected, Selector, atomic, memory};
use crate::memory_model::{self, AccessKind, Step};
use crate::mir::{Arg, File, Inst, Kind, Reg};
use crate::stream::Wait;
use smallvec::SmallVec;
use wavecc_ir::{Access, AddressSpace, AtomicOp, BufferOperands, Effects, Intrinsic, Opcode, Type, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Modifier, Modifiers, Operand, Special};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Load,
    Store,
    /// The descriptor says how to convert each component.
    LoadFormat,
    StoreFormat,
    /// The instruction says how.
    LoadTyped,
    StoreTyped,
    LoadToLds,
    /// The program waits for it by itself.
    LoadToLdsAsync,
    CompareSwap,
    Atomic(AtomicOp),
}

pub fn action(intrinsic: Intrinsic) -> Option<Action> {
    use Intrinsic::*;
    Some(match intrinsic {
        RawBufferLoad | StructBufferLoad | RawAtomicBufferLoad | StructAtomicBufferLoad => Action::Load,
        RawTypedBufferLoad | StructTypedBufferLoad => Action::LoadTyped,
        RawTypedBufferStore | StructTypedBufferStore => Action::StoreTyped,
        RawBufferStore | StructBufferStore => Action::Store,
        RawBufferLoadFormat | StructBufferLoadFormat => Action::LoadFormat,
        RawBufferStoreFormat | StructBufferStoreFormat => Action::StoreFormat,
        RawBufferLoadLds | StructBufferLoadLds => Action::LoadToLds,
        RawBufferLoadAsyncLds | StructBufferLoadAsyncLds => Action::LoadToLdsAsync,
        RawBufferAtomicCmpswap | StructBufferAtomicCmpswap => Action::CompareSwap,
        RawBufferAtomicSwap | StructBufferAtomicSwap => Action::Atomic(AtomicOp::Xchg),
        RawBufferAtomicAdd | StructBufferAtomicAdd => Action::Atomic(AtomicOp::Add),
        RawBufferAtomicSub | StructBufferAtomicSub => Action::Atomic(AtomicOp::Sub),
        RawBufferAtomicSmin | StructBufferAtomicSmin => Action::Atomic(AtomicOp::SMin),
        RawBufferAtomicUmin | StructBufferAtomicUmin => Action::Atomic(AtomicOp::UMin),
        RawBufferAtomicSmax | StructBufferAtomicSmax => Action::Atomic(AtomicOp::SMax),
        RawBufferAtomicUmax | StructBufferAtomicUmax => Action::Atomic(AtomicOp::UMax),
        RawBufferAtomicAnd | StructBufferAtomicAnd => Action::Atomic(AtomicOp::And),
        RawBufferAtomicOr | StructBufferAtomicOr => Action::Atomic(AtomicOp::Or),
        RawBufferAtomicXor | StructBufferAtomicXor => Action::Atomic(AtomicOp::Xor),
        RawBufferAtomicInc | StructBufferAtomicInc => Action::Atomic(AtomicOp::UIncWrap),
        RawBufferAtomicDec | StructBufferAtomicDec => Action::Atomic(AtomicOp::UDecWrap),
        RawBufferAtomicFadd | StructBufferAtomicFadd => Action::Atomic(AtomicOp::FAdd),
        RawBufferAtomicFmin | StructBufferAtomicFmin => Action::Atomic(AtomicOp::FMin),
        RawBufferAtomicFmax | StructBufferAtomicFmax => Action::Atomic(AtomicOp::FMax),
        _ => return None,
    })
}

const VOLATILE: u64 = 1 << 31;

/// The instructions that convert one to four components of 32 bits, and of 16.
fn formatted_instructions(action: Action) -> Option<[[Op; 4]; 2]> {
    Some(match action {
        Action::LoadFormat => [
            [BufferLoadFormatX, BufferLoadFormatXy, BufferLoadFormatXyz, BufferLoadFormatXyzw],
            [BufferLoadD16FormatX, BufferLoadD16FormatXy, BufferLoadD16FormatXyz, BufferLoadD16FormatXyzw],
        ],
        Action::StoreFormat => [
            [BufferStoreFormatX, BufferStoreFormatXy, BufferStoreFormatXyz, BufferStoreFormatXyzw],
            [BufferStoreD16FormatX, BufferStoreD16FormatXy, BufferStoreD16FormatXyz, BufferStoreD16FormatXyzw],
        ],
        Action::LoadTyped => [
            [TbufferLoadFormatX, TbufferLoadFormatXy, TbufferLoadFormatXyz, TbufferLoadFormatXyzw],
            [TbufferLoadD16FormatX, TbufferLoadD16FormatXy, TbufferLoadD16FormatXyz, TbufferLoadD16FormatXyzw],
        ],
        Action::StoreTyped => [
            [TbufferStoreFormatX, TbufferStoreFormatXy, TbufferStoreFormatXyz, TbufferStoreFormatXyzw],
            [TbufferStoreD16FormatX, TbufferStoreD16FormatXy, TbufferStoreD16FormatXyz, TbufferStoreD16FormatXyzw],
        ],
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn make_buffer_resource(&mut self, value: Value) -> Option<Place> {
        let &[pointer, stride, records, flags] = self.func.args(value) else { return None };
        if self.func.ty(value).bits() != 128 || self.func.ty(pointer).bits() != 64 || self.func.ty(stride) != Type::I16
        {
            return None;
        }
        let [low, high] = self.halves(pointer);
        let stride = self.low(stride);
        let stride =
            stride.as_const().map_or_else(|| self.shift(Opcode::Shl, stride, 16.into()), |n| ((n as u32) << 16).into());
        let high = self.and(high, 0xffff.into());
        let words = [low, self.or(high, stride), self.low(records), self.low(flags)];
        let place = self.join(&words);
        if !self.flow.is_uniform(value) {
            return Some(place);
        }
        let descriptor = self.tuple(place, File::Scalar);
        Some(self.values.of_reg(descriptor))
    }

    /// The descriptor and the scalar offset are uniform by now.
    pub(super) fn buffer_access(&mut self, value: Value, intrinsic: Intrinsic, action: Action) -> Selected {
        let layout = intrinsic.buffer_operands().ok_or_else(|| self.unsupported(value))?;
        let args = self.func.args(value);
        let (data, ty) =
            (&args[..layout.descriptor], self.func.ty(if layout.descriptor == 0 { value } else { args[0] }));
        let constant = |at: usize| self.func.as_const(args[at]).unwrap_or_default();
        let bytes = if layout.has_lds { constant(2) } else { ty.bytes().into() };
        let (offset_or_format, policy) = (constant(layout.scalar_offset + 1), constant(args.len() - 1));
        let is_padded = policy & BufferOperands::IS_PADDED != 0 && ty.lanes() == 4 && ty.element_bits() == 16;
        let ty = if is_padded { ty.element().vector(3) } else { ty };
        let is_typed = matches!(action, Action::LoadTyped | Action::StoreTyped);
        let fits = !(layout.has_lds && offset_or_format >= 4096 || is_typed && offset_or_format >= 128);
        let op = self.buffer_instruction(value, action, ty, bytes).filter(|&op| fits && self.target.supports(op));
        let op = op.ok_or_else(|| self.unsupported(value))?;

        let (descriptor, scalar_offset) =
            (self.descriptor(args[layout.descriptor]), self.low(args[layout.scalar_offset]));
        let scalar_offset = if scalar_offset.is(0) { self.zero_buffer_offset() } else { self.sgpr(scalar_offset) };
        let (mut mods, after) = self.cache_policy(policy, action);
        let offset = args[layout.scalar_offset - 1];
        // With LDS as the destination, the immediate moves both addresses.
        let offset = if layout.has_lds {
            (self.low(offset), offset_or_format as i32)
        } else {
            self.split_buffer_offset(offset, op)
        };
        let address =
            self.buffer_vector_address(layout.has_index.then(|| args[layout.scalar_offset - 2]), offset, &mut mods);
        if is_typed {
            mods.set(Modifier::Format, offset_or_format as u32);
        }

        let is_atomic = matches!(action, Action::CompareSwap | Action::Atomic(_));
        let returns = !layout.has_lds && (data.is_empty() || is_atomic && self.uses(value) > 0);
        let has_wide_halves = ty.element_bits() == 16
            && formatted_instructions(action).is_some()
            && self.target.has(Feature::UnpackedD16);
        let stored = match data {
            [] => None,
            &[only] if has_wide_halves => Some(self.spread_halves(only, ty.lanes())),
            &[only] => Some(self.in_vgprs(only)),
            _ => Some(self.joined_in_vgprs(data)),
        };
        let mut uses: SmallVec<[Arg; 5]> =
            stored.map(Arg::Reg).into_iter().chain([address, descriptor, scalar_offset]).collect();
        let mut flags =
            if intrinsic.effects() == Effects::Reads && policy & VOLATILE == 0 { 0 } else { Inst::SIDE_EFFECTS };
        if let Some(stored) = stored.filter(|_| returns) {
            uses[0] = NO_OPERAND;
            uses.push(Arg::Reg(stored));
            flags |= Inst::TIED;
        } else {
            flags |= self.replay_flag();
        }
        if is_atomic {
            let has_hints = self.target.has(Feature::TemporalHints);
            (mods.glc, mods.th) = (returns && !has_hints, mods.th & !1 | u8::from(returns && has_hints));
        }
        if layout.has_lds {
            let pointer = self.low(args[1]);
            self.set_m0(pointer);
            mods.set(Modifier::Lds, 1);
        }
        let dwords = if has_wide_halves { ty.lanes() } else { ty.dwords() };
        let loaded = if op == BufferLoadB128 { 4 } else { dwords };
        let result = returns.then(|| self.new_reg(File::Vector, stored.map_or(loaded, Reg::dwords)));
        let inst = self.push(Kind::Real(op), result.map(Arg::Reg).as_slice(), &uses);
        (inst.flags, inst.mods) = (flags, mods);
        self.steps(&after);
        Ok(match result {
            Some(result) if has_wide_halves => self.pack_halves(result),
            Some(result) => self.values.of_reg(result.slice(0, dwords)),
            None => Place::NONE,
        })
    }

    /// From global memory straight to LDS. The immediate moves both addresses, so it takes nothing from the pointer.
    pub(super) fn load_to_lds(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Place> {
        let &[from, to, bytes, offset, policy] = self.func.args(value) else { return None };
        let op = match self.func.as_const(bytes)? {
            1 => GlobalLoadLdsUbyte,
            2 => GlobalLoadLdsUshort,
            4 => GlobalLoadLdsDword,
            12 => GlobalLoadLdsDwordx3,
            16 => GlobalLoadLdsDwordx4,
            _ => return None,
        };
        let offset = self.func.as_signed_const(offset)? as i32;
        if !self.target.supports(op) || !self.target.offset_range(op).contains(&offset) {
            return None;
        }
        let address = self.bare_global_address(from);
        let action =
            if intrinsic == Intrinsic::GlobalLoadAsyncLds { Action::LoadToLdsAsync } else { Action::LoadToLds };
        let (mods, after) = self.cache_policy(self.func.as_const(policy)?, action);
        let to = self.low(to);
        self.set_m0(to);
        self.effect(op, &address).mods = Modifiers { offset, ..mods };
        self.steps(&after);
        Some(Place::NONE)
    }

    /// The vector and scalar operands of a global access, with nothing left to its immediate.
    pub(super) fn bare_global_address(&mut self, pointer: Value) -> [Arg; 2] {
        match self.base_and_index(pointer) {
            Some((base, index)) => [self.vgpr(index), self.scalar_base(base)],
            None => [Arg::Reg(self.in_vgprs(pointer)), NO_OPERAND],
        }
    }

    fn descriptor(&mut self, value: Value) -> Arg {
        let place = self.place(value);
        Arg::Reg(self.tuple(place, File::Scalar))
    }

    /// A dword for each 16-bit component.
    fn spread_halves(&mut self, value: Value, lanes: u32) -> Reg {
        let component = |lane: u32| {
            let pair = self.part(value, lane / 2);
            self.extract(pair, 16 * (lane % 2), 16, false)
        };
        let components: SmallVec<[Src; 4]> = (0..lanes).map(component).collect();
        let place = self.join(&components);
        self.tuple(place, File::Vector)
    }

    fn pack_halves(&mut self, components: Reg) -> Place {
        let mut pairs: SmallVec<[Src; 2]> = SmallVec::new();
        for lane in (0..components.dwords()).step_by(2) {
            let low = self.and(components.slice(lane, 1).into(), 0xffff.into());
            let high = (lane + 1 < components.dwords())
                .then(|| self.shift(Opcode::Shl, components.slice(lane + 1, 1).into(), 16.into()));
            pairs.push(high.map_or(low, |high| self.or(low, high)));
        }
        self.join(&pairs)
    }

    fn buffer_instruction(&self, value: Value, action: Action, ty: Type, bytes: u64) -> Option<Op> {
        let column = super::address::Family::Buffer as usize;
        if let Some(rows) = formatted_instructions(action) {
            let row = [32, 16].iter().position(|&bits| bits == ty.element_bits())?;
            return rows[row].get(ty.lanes() as usize - 1).copied();
        }
        match action {
            _ if bytes == 12 && !self.target.has(Feature::Dwordx3Loads) => {
                (action == Action::Load).then_some(BufferLoadB128)
            }
            Action::Load | Action::LoadToLds | Action::LoadToLdsAsync => {
                let has_lds_form = bytes <= 4 || self.target.supports(GlobalLoadLdsDwordx4) && bytes >= 12;
                let exists = action == Action::Load || has_lds_form && !self.target.has(Feature::DelayAlu);
                memory::load_row(bytes, false).filter(|_| exists).map(|row| row[column])
            }
            Action::Store => memory::store_row(bytes).map(|row| row[column]),
            Action::Atomic(AtomicOp::FAdd) if self.uses(value) > 0 && !self.target.has(Feature::AtomicFaddReturn) => {
                None
            }
            Action::Atomic(AtomicOp::FAdd) if ty == Type::F16.vector(2) => Some(BufferAtomicPkAddF16),
            Action::Atomic(AtomicOp::FAdd) if ty == Type::BF16.vector(2) => Some(BufferAtomicPkAddBf16),
            _ if ty.is_vector() => None,
            Action::Atomic(op) => Some(atomic::instructions(op, ty.bits())?[column]),
            Action::CompareSwap => Some(self.compare_swap_instructions(ty.bits())?[column]),
            _ => None,
        }
    }

    /// The range check covers the sum, but the register alone may not be negative.
    fn split_buffer_offset(&mut self, offset: Value, op: Op) -> (Src, i32) {
        let limit = *self.target.offset_range(op).end() as u64;
        if let Some(constant) = self.func.as_const(offset).filter(|&constant| constant <= limit) {
            return (0.into(), constant as i32);
        }
        let inst = self.func.values[offset];
        let is_sum = inst.op == Opcode::Add || inst.op == Opcode::Or && inst.flags.contains(wavecc_ir::Flags::DISJOINT);
        if is_sum
            && let Some(constant) = self.func.as_const(inst.arg(1)).filter(|&constant| constant <= limit)
            && (self.known(inst.arg(0)).is_non_negative()
                || inst.op == Opcode::Or
                || inst.flags.contains(wavecc_ir::Flags::NUW))
        {
            return (self.low(inst.arg(0)), constant as i32);
        }
        (self.low(offset), 0)
    }

    fn buffer_vector_address(
        &mut self,
        index: Option<Value>,
        (offset, immediate): (Src, i32),
        mods: &mut Modifiers,
    ) -> Arg {
        (mods.idxen, mods.offen, mods.offset) = (index.is_some(), !offset.is(0), immediate);
        let parts: SmallVec<[Src; 2]> =
            index.map(|index| self.low(index)).into_iter().chain(mods.offen.then_some(offset)).collect();
        if parts.is_empty() {
            return NO_OPERAND;
        }
        let place = self.join(&parts);
        Arg::Reg(self.tuple(place, File::Vector))
    }

    /// The cache bits of an access, and the waits that follow it.
    fn cache_policy(&self, bits: u64, action: Action) -> (Modifiers, SmallVec<[Step; 4]>) {
        let kind = match action {
            Action::Store | Action::StoreFormat | Action::StoreTyped => AccessKind::Store,
            Action::CompareSwap | Action::Atomic(_) => AccessKind::Atomic,
            _ => AccessKind::Load,
        };
        let hints = if bits & VOLATILE != 0 && kind != AccessKind::Atomic { Access::VOLATILE } else { 0 };
        let sequence =
            memory_model::sequence(Access { hints, ..Access::default() }, AddressSpace::GLOBAL, kind, self.target);
        let (mut mods, mut after) = (sequence.mods, SmallVec::from_slice(&sequence.after));
        if self.target.has(Feature::TemporalHints) {
            // For a load the last hint is reserved, and no assembler has a name for it.
            let hint = if kind == AccessKind::Load && bits & 7 == 7 { 0 } else { bits as u8 & 7 };
            (mods.th, mods.scope) = (hint, mods.scope.max(bits as u8 >> 3 & 3));
        } else {
            mods.glc |= bits & 1 != 0;
            mods.slc |= bits & 2 != 0;
            mods.dlc |= bits & 4 != 0 && self.target.has(Feature::Vscnt);
            mods.sc1 |= bits & 16 != 0 && self.target.has(Feature::L2Writeback);
        }
        after.extend((action == Action::LoadToLds).then_some(Step::Wait(Wait::VECTOR_LOADS)));
        (mods, after)
    }

    pub(super) fn set_m0(&mut self, value: Src) {
        self.salu_into(SMovB32, &[Arg::Final(Operand::Special(Special::M0))], &[value]);
        self.last().flags |= Inst::SIDE_EFFECTS;
        self.inputs.m0_set_in = None;
    }

    /// Through the scalar cache if the offset is uniform, and otherwise four dwords at a time.
    pub(super) fn scalar_buffer_load(&mut self, value: Value) -> Selected {
        let ([descriptor, offset], ty) = ([0, 1].map(|index| self.func.args(value)[index]), self.func.ty(value));
        if ty.bits() % 32 != 0 || !ty.dwords().is_power_of_two() || ty.dwords() > 16 {
            return Err(self.unsupported(value));
        }
        let (descriptor, position) = (self.descriptor(descriptor), self.low(offset));
        let (file, dwords) =
            if self.flow.is_uniform(offset) { (File::Scalar, ty.dwords()) } else { (File::Vector, ty.dwords().min(4)) };
        let mut pieces: SmallVec<[Piece; 16]> = SmallVec::new();
        while pieces.len() < ty.dwords() as usize {
            let (op, uses): (Op, &[Arg]) = match file {
                File::Scalar => {
                    let ops = [SBufferLoadB32, SBufferLoadB64, SBufferLoadB128, SBufferLoadB256, SBufferLoadB512];
                    (ops[dwords.ilog2() as usize], &[descriptor, self.sgpr(position)])
                }
                File::Vector | File::Accumulator => {
                    let op = [BufferLoadB32, BufferLoadB64, BufferLoadB128][dwords.ilog2() as usize];
                    (op, &[self.vgpr(position), descriptor, self.zero_buffer_offset()])
                }
            };
            let (part, replay): (Reg, u8) = (self.new_reg(file, dwords), self.replay_flag());
            let inst = self.push(Kind::Real(op), &[Arg::Reg(part)], uses);
            (inst.flags, inst.mods.offen, inst.mods.offset) = (replay, file == File::Vector, 4 * pieces.len() as i32);
            pieces.extend((0..dwords).map(|index| Piece::Reg(part.slice(index, 1))));
        }
        Ok(self.values.of(&pieces))
    }
}
