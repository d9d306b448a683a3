//! The buffer intrinsics: accesses through a descriptor, which the hardware checks against its range.

use super::emit::{NO_OPERAND, Src};
use super::{Piece, Place, Selected, Selector, atomic, memory};
use crate::memory_model::Step;
use crate::mir::{Arg, File, Inst, Kind, Reg};
use crate::stream::Wait;
use smallvec::SmallVec;
use wavecc_ir::{AtomicOp, Intrinsic, Opcode, Type, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Modifier, Modifiers, Operand, Special};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Load,
    Store,
    LoadFormat,
    StoreFormat,
    LoadToLds,
    /// The program waits for it by itself.
    LoadToLdsAsync,
    CompareSwap,
    Atomic(AtomicOp),
}

pub fn action(intrinsic: Intrinsic) -> Option<Action> {
    use Intrinsic::*;
    Some(match intrinsic {
        RawBufferLoad | StructBufferLoad => Action::Load,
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

    /// An operand that the instruction reads from SGPRs.
    fn uniform_operand(&mut self, user: Value, operand: Value, dwords: u32) -> Selected<Place> {
        if self.func.ty(operand).dwords() != dwords {
            return Err(self.unsupported(user));
        }
        if !self.flow.is_uniform(operand) {
            let error = self.refuse(user, "a buffer access whose descriptor or scalar offset may differ between lanes");
            return Err(error.help("pass it through `llvm.amdgcn.readfirstlane`"));
        }
        Ok(self.place(operand))
    }

    /// The operands are any data, the descriptor, an LDS pointer and size, an index, two offsets, and cache bits.
    pub(super) fn buffer_access(&mut self, value: Value, intrinsic: Intrinsic, action: Action) -> Selected {
        let args = self.func.args(value);
        let data_count = match action {
            Action::CompareSwap => 2,
            Action::Store | Action::StoreFormat | Action::Atomic(_) => 1,
            _ => 0,
        };
        let to_lds = matches!(action, Action::LoadToLds | Action::LoadToLdsAsync);
        let (data, rest) = args.split_at(data_count);
        let (lds, offsets) = rest[1..rest.len() - 1].split_at(if to_lds { 2 } else { 0 });
        let (index, offsets) = offsets.split_at(usize::from(intrinsic.name().starts_with("amdgcn.struct")));
        let ty = self.func.ty(data.first().copied().unwrap_or(value));
        let bytes = lds.get(1).map_or(Some(ty.bytes().into()), |&size| self.func.as_const(size));
        let op = bytes
            .and_then(|bytes| self.buffer_instruction(value, action, ty, bytes))
            .filter(|&op| self.target.supports(op));
        let are_words = index.iter().chain(offsets).all(|&operand| self.func.ty(operand) == Type::I32);
        let policy = self.func.as_const(rest[rest.len() - 1]).filter(|_| are_words);
        let (op, policy) = op.zip(policy).ok_or_else(|| self.unsupported(value))?;

        let descriptor = self.uniform_operand(value, rest[0], 4)?;
        let descriptor = Arg::Reg(self.tuple(descriptor, File::Scalar));
        let scalar_offset = self.uniform_operand(value, offsets[1], 1)?;
        let scalar_offset = self.buffer_scalar_offset(scalar_offset);
        let mut mods = self.cache_policy(policy);
        // With LDS as the destination, the immediate moves both addresses.
        let fixed_offset = offsets.get(2).map(|&offset| self.func.as_const(offset).filter(|&offset| offset < 4096));
        let offset = match fixed_offset {
            Some(offset) => (self.low(offsets[0]), offset.ok_or_else(|| self.unsupported(value))? as i32),
            None => self.split_buffer_offset(offsets[0], op),
        };
        let address = self.buffer_vector_address(index.first().copied(), offset, &mut mods);

        let is_atomic = matches!(action, Action::CompareSwap | Action::Atomic(_));
        let returns = !to_lds && (data.is_empty() || is_atomic && self.uses(value) > 0);
        let mut uses: SmallVec<[Arg; 5]> = SmallVec::new();
        let stored = match data {
            [] => None,
            &[only] => Some(self.in_vgprs(only)),
            _ => Some(self.joined_in_vgprs(data)),
        };
        uses.extend(stored.map(Arg::Reg).into_iter().chain([address, descriptor, scalar_offset]));
        let mut flags = if data.is_empty() && returns && policy & VOLATILE == 0 { 0 } else { Inst::SIDE_EFFECTS };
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
        if let Some(&pointer) = lds.first() {
            let pointer = self.low(pointer);
            self.set_m0(pointer);
            mods.set(Modifier::Lds, 1);
        }
        let result = returns.then(|| self.new_reg(File::Vector, stored.map_or(ty.dwords(), Reg::dwords)));
        let inst = self.push(Kind::Real(op), result.map(Arg::Reg).as_slice(), &uses);
        (inst.flags, inst.mods) = (flags, mods);
        if action == Action::LoadToLds {
            self.steps(&[Step::Wait(Wait::VECTOR_LOADS)]);
        }
        Ok(result.map_or(Place::NONE, |result| self.values.of_reg(result.slice(0, ty.dwords()))))
    }

    fn buffer_instruction(&self, value: Value, action: Action, ty: Type, bytes: u64) -> Option<Op> {
        let column = super::address::Family::Buffer as usize;
        let components = (ty.element_bits() == 32).then_some(ty.lanes() as usize - 1);
        match action {
            Action::Load | Action::LoadToLds | Action::LoadToLdsAsync => {
                let has_lds_form = bytes <= 4 || self.target.supports(GlobalLoadLdsDwordx4) && bytes >= 12;
                let exists = action == Action::Load || has_lds_form && !self.target.has(Feature::DelayAlu);
                memory::load_row(bytes, false).filter(|_| exists).map(|row| row[column])
            }
            Action::Store => memory::store_row(bytes).map(|row| row[column]),
            Action::LoadFormat => [BufferLoadFormatX, BufferLoadFormatXy, BufferLoadFormatXyz, BufferLoadFormatXyzw]
                .get(components?)
                .copied(),
            Action::StoreFormat => {
                [BufferStoreFormatX, BufferStoreFormatXy, BufferStoreFormatXyz, BufferStoreFormatXyzw]
                    .get(components?)
                    .copied()
            }
            Action::Atomic(AtomicOp::FAdd) if self.uses(value) > 0 && !self.target.has(Feature::AtomicFaddReturn) => {
                None
            }
            Action::Atomic(AtomicOp::FAdd) if ty == Type::F16.vector(2) => Some(BufferAtomicPkAddF16),
            Action::Atomic(AtomicOp::FAdd) if ty == Type::BF16.vector(2) => Some(BufferAtomicPkAddBf16),
            _ if ty.is_vector() => None,
            Action::Atomic(op) => Some(atomic::instructions(op, ty.bits())?[column]),
            Action::CompareSwap => Some(self.compare_swap_instructions(ty.bits())?[column]),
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

    fn buffer_scalar_offset(&mut self, offset: Place) -> Arg {
        match self.whole_place(offset) {
            offset if offset.is(0) => self.zero_buffer_offset(),
            offset => self.sgpr(offset),
        }
    }

    fn cache_policy(&self, bits: u64) -> Modifiers {
        if self.target.has(Feature::TemporalHints) {
            return Modifiers { th: bits as u8 & 7, scope: bits as u8 >> 3 & 3, ..Modifiers::default() };
        }
        let dlc = bits & 4 != 0 && self.target.has(Feature::Vscnt);
        let sc1 = bits & 16 != 0 && self.target.has(Feature::L2Writeback);
        Modifiers { glc: bits & 1 != 0, slc: bits & 2 != 0, dlc, sc1, ..Modifiers::default() }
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
        let descriptor = self.uniform_operand(value, descriptor, 4)?;
        let (descriptor, position) = (Arg::Reg(self.tuple(descriptor, File::Scalar)), self.low(offset));
        let (file, dwords) =
            if self.flow.is_uniform(offset) { (File::Scalar, ty.dwords()) } else { (File::Vector, ty.dwords().min(4)) };
        let mut pieces: SmallVec<[Piece; 16]> = SmallVec::new();
        while pieces.len() < ty.dwords() as usize {
            let (op, uses): (Op, &[Arg]) = match file {
                File::Scalar => {
                    let ops = [SBufferLoadB32, SBufferLoadB64, SBufferLoadB128, SBufferLoadB256, SBufferLoadB512];
                    (ops[dwords.ilog2() as usize], &[descriptor, self.sgpr(position)])
                }
                File::Vector => {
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
