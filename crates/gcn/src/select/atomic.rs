//! Read-modify-write operations that are one instruction.

use super::address::Family;
use super::{Place, Selected, Selector};
use crate::memory_model::AccessKind;
use crate::mir::{Arg, File, Reg};
use smallvec::{SmallVec, smallvec};
use wavecc_ir::{Access, AddressSpace, AtomicOp, Value};
use wavecc_isa::Op::{self, *};

/// The global, flat and buffer instructions, then the LDS one without a result and with one.
#[rustfmt::skip]
pub fn instructions(op: AtomicOp, bits: u32) -> Option<[Op; 5]> {
    Some(match (op, bits) {
        (AtomicOp::Xchg, 32) => [GlobalAtomicSwapB32, FlatAtomicSwapB32, BufferAtomicSwapB32, DsStorexchgRtnB32, DsStorexchgRtnB32],
        (AtomicOp::Xchg, 64) => [GlobalAtomicSwapB64, FlatAtomicSwapB64, BufferAtomicSwapB64, DsStorexchgRtnB64, DsStorexchgRtnB64],
        (AtomicOp::Add, 32) => [GlobalAtomicAddU32, FlatAtomicAddU32, BufferAtomicAddU32, DsAddU32, DsAddRtnU32],
        (AtomicOp::Add, 64) => [GlobalAtomicAddU64, FlatAtomicAddU64, BufferAtomicAddU64, DsAddU64, DsAddRtnU64],
        (AtomicOp::Sub, 32) => [GlobalAtomicSubU32, FlatAtomicSubU32, BufferAtomicSubU32, DsSubU32, DsSubRtnU32],
        (AtomicOp::Sub, 64) => [GlobalAtomicSubU64, FlatAtomicSubU64, BufferAtomicSubU64, DsSubU64, DsSubRtnU64],
        (AtomicOp::And, 32) => [GlobalAtomicAndB32, FlatAtomicAndB32, BufferAtomicAndB32, DsAndB32, DsAndRtnB32],
        (AtomicOp::And, 64) => [GlobalAtomicAndB64, FlatAtomicAndB64, BufferAtomicAndB64, DsAndB64, DsAndRtnB64],
        (AtomicOp::Or, 32) => [GlobalAtomicOrB32, FlatAtomicOrB32, BufferAtomicOrB32, DsOrB32, DsOrRtnB32],
        (AtomicOp::Or, 64) => [GlobalAtomicOrB64, FlatAtomicOrB64, BufferAtomicOrB64, DsOrB64, DsOrRtnB64],
        (AtomicOp::Xor, 32) => [GlobalAtomicXorB32, FlatAtomicXorB32, BufferAtomicXorB32, DsXorB32, DsXorRtnB32],
        (AtomicOp::Xor, 64) => [GlobalAtomicXorB64, FlatAtomicXorB64, BufferAtomicXorB64, DsXorB64, DsXorRtnB64],
        (AtomicOp::SMax, 32) => [GlobalAtomicMaxI32, FlatAtomicMaxI32, BufferAtomicMaxI32, DsMaxI32, DsMaxRtnI32],
        (AtomicOp::SMax, 64) => [GlobalAtomicMaxI64, FlatAtomicMaxI64, BufferAtomicMaxI64, DsMaxI64, DsMaxRtnI64],
        (AtomicOp::SMin, 32) => [GlobalAtomicMinI32, FlatAtomicMinI32, BufferAtomicMinI32, DsMinI32, DsMinRtnI32],
        (AtomicOp::SMin, 64) => [GlobalAtomicMinI64, FlatAtomicMinI64, BufferAtomicMinI64, DsMinI64, DsMinRtnI64],
        (AtomicOp::UMax, 32) => [GlobalAtomicMaxU32, FlatAtomicMaxU32, BufferAtomicMaxU32, DsMaxU32, DsMaxRtnU32],
        (AtomicOp::UMax, 64) => [GlobalAtomicMaxU64, FlatAtomicMaxU64, BufferAtomicMaxU64, DsMaxU64, DsMaxRtnU64],
        (AtomicOp::UMin, 32) => [GlobalAtomicMinU32, FlatAtomicMinU32, BufferAtomicMinU32, DsMinU32, DsMinRtnU32],
        (AtomicOp::UMin, 64) => [GlobalAtomicMinU64, FlatAtomicMinU64, BufferAtomicMinU64, DsMinU64, DsMinRtnU64],
        (AtomicOp::UIncWrap, 32) => [GlobalAtomicIncU32, FlatAtomicIncU32, BufferAtomicIncU32, DsIncU32, DsIncRtnU32],
        (AtomicOp::UIncWrap, 64) => [GlobalAtomicIncU64, FlatAtomicIncU64, BufferAtomicIncU64, DsIncU64, DsIncRtnU64],
        (AtomicOp::UDecWrap, 32) => [GlobalAtomicDecU32, FlatAtomicDecU32, BufferAtomicDecU32, DsDecU32, DsDecRtnU32],
        (AtomicOp::UDecWrap, 64) => [GlobalAtomicDecU64, FlatAtomicDecU64, BufferAtomicDecU64, DsDecU64, DsDecRtnU64],
        (AtomicOp::FAdd, 32) => [GlobalAtomicAddF32, FlatAtomicAddF32, BufferAtomicAddF32, DsAddF32, DsAddRtnF32],
        (AtomicOp::FAdd, 64) => [GlobalAtomicAddF64, FlatAtomicAddF64, BufferAtomicAddF64, DsAddF64, DsAddRtnF64],
        (AtomicOp::FMax, 32) => [GlobalAtomicMaxF32, FlatAtomicMaxF32, BufferAtomicMaxF32, DsMaxF32, DsMaxRtnF32],
        (AtomicOp::FMax, 64) => [GlobalAtomicMaxF64, FlatAtomicMaxF64, BufferAtomicMaxF64, DsMaxF64, DsMaxRtnF64],
        (AtomicOp::FMin, 32) => [GlobalAtomicMinF32, FlatAtomicMinF32, BufferAtomicMinF32, DsMinF32, DsMinRtnF32],
        (AtomicOp::FMin, 64) => [GlobalAtomicMinF64, FlatAtomicMinF64, BufferAtomicMinF64, DsMinF64, DsMinRtnF64],
        _ => return None,
    })
}

impl Selector<'_> {
    /// With no operation it is a compare and swap.
    pub(super) fn atomic(&mut self, value: Value, op: Option<AtomicOp>, access: Access) -> Selected {
        let (args, ty) = (self.func.args(value), self.func.ty(value));
        let space = self.space_of(args[0]);
        let ops = match op {
            _ if ty.is_vector() || space == AddressSpace::PRIVATE => None,
            Some(op) => instructions(op, ty.bits()),
            None => self.compare_swap_instructions(ty.bits()),
        };
        let address = self.address(args[0], 0);
        let (ops, address) = ops.zip(address).ok_or_else(|| self.unsupported_access(value, args[0]))?;
        let is_lds = address.family == Family::Lds;
        let returns = self.uses(value) > 0 || is_lds && ops[3] == ops[4];
        let instruction = ops[address.family as usize + usize::from(is_lds && returns)];
        if !self.target.supports(instruction) {
            return Err(self.unsupported(value));
        }
        let data: SmallVec<[Reg; 2]> = match *args {
            [_, expected, new] if is_lds && self.target.supports(DsCmpstB32) => {
                smallvec![self.in_vgprs(expected), self.in_vgprs(new)]
            }
            [_, expected, new] if is_lds => smallvec![self.in_vgprs(new), self.in_vgprs(expected)],
            [_, expected, new] => smallvec![self.joined_in_vgprs(&[new, expected])],

            _ => smallvec![self.in_vgprs(args[1])],
        };
        let dwords = if address.family == Family::Buffer { data[0].dwords() } else { ty.dwords() };
        let result = returns.then(|| self.new_reg(File::Vector, dwords));
        let kind = if returns { AccessKind::ReturningAtomic } else { AccessKind::Atomic };
        self.access(instruction, (access, space, kind), address, result, &data);
        Ok(result.map_or(Place::NONE, |result| self.values.of_reg(result.slice(0, ty.dwords()))))
    }

    pub(super) fn compare_swap_instructions(&self, bits: u32) -> Option<[Op; 5]> {
        // GFX11 renamed the LDS instruction, and exchanged its operands.
        let lds = match self.target.supports(DsCmpstB32) {
            true => [DsCmpstB32, DsCmpstRtnB32, DsCmpstB64, DsCmpstRtnB64],
            false => [DsCmpstoreB32, DsCmpstoreRtnB32, DsCmpstoreB64, DsCmpstoreRtnB64],
        };
        match bits {
            32 => Some([GlobalAtomicCmpswapB32, FlatAtomicCmpswapB32, BufferAtomicCmpswapB32, lds[0], lds[1]]),
            64 => Some([GlobalAtomicCmpswapB64, FlatAtomicCmpswapB64, BufferAtomicCmpswapB64, lds[2], lds[3]]),
            _ => None,
        }
    }

    /// Values end to end in one tuple.
    pub(super) fn joined_in_vgprs(&mut self, values: &[Value]) -> Reg {
        let mut parts: SmallVec<[Arg; 4]> = SmallVec::new();
        for &value in values {
            let place = self.place(value);
            parts.extend(self.values.pieces(place).iter().map(|piece| piece.arg()));
        }
        self.build(File::Vector, parts.len() as u32, &parts)
    }
}
