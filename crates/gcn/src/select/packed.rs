//! Arithmetic on two 16-bit lanes in one dword, and on two f32 in a pair of registers.

use super::emit::Src;
use super::{Piece, Place, Selector};
use crate::mir::File;
use wavecc_ir::{Flags, Opcode, Type, Value};
use wavecc_isa::Op::*;

const SIGNS: u32 = 0x8000_8000;

/// An operand with the half that each lane reads.
#[derive(Clone, Copy)]
struct Halves {
    src: Src,
    reads_high: [bool; 2],
}

impl Selector<'_> {
    pub(super) fn packed(&mut self, value: Value) -> Option<Src> {
        let (inst, args) = (self.func.values[value], self.func.args(value));
        if inst.ty == Type::F32.vector(2) {
            return self.packed_singles(value);
        }
        if inst.ty != Type::F16.vector(2) && inst.ty != Type::I16.vector(2)
            || args.iter().any(|&arg| self.func.ty(arg) != inst.ty)
        {
            return None;
        }
        let [a, b] = [args.first()?, args.last()?].map(|&arg| self.low(arg));
        let op = match inst.op {
            Opcode::And => return Some(self.and(a, b)),
            Opcode::Or => return Some(self.or(a, b)),
            Opcode::Xor => return Some(self.xor(a, b)),
            Opcode::FNeg => return Some(self.xor(a, SIGNS.into())),
            Opcode::FAbs => return Some(self.and(a, (!SIGNS).into())),
            Opcode::FAdd | Opcode::FSub => VPkAddF16,
            Opcode::FMul => VPkMulF16,
            Opcode::Fma | Opcode::FMulAdd => VPkFmaF16,
            Opcode::FMin => VPkMinF16,
            Opcode::FMax => VPkMaxF16,
            Opcode::Add => VPkAddU16,
            Opcode::Sub => VPkSubU16,
            Opcode::Mul => VPkMulLoU16,
            Opcode::Shl => VPkLshlrevB16,
            Opcode::LShr => VPkLshrrevB16,
            Opcode::AShr => VPkAshrrevI16,
            Opcode::UMin => VPkMinU16,
            Opcode::UMax => VPkMaxU16,
            Opcode::SMin => VPkMinI16,
            Opcode::SMax => VPkMaxI16,
            _ => return None,
        };
        if !self.target.supports(op) {
            return None;
        }
        if let Some(fused) = self.packed_contraction(value, VPkFmaF16) {
            return Some(fused);
        }
        let mut operands: smallvec::SmallVec<[Halves; 3]> = args.iter().map(|&arg| self.halves_of(arg)).collect();
        match inst.op {
            Opcode::FSub => operands[1].src = -operands[1].src,
            Opcode::Shl | Opcode::LShr | Opcode::AShr => operands.swap(0, 1),
            // A signalling NaN must be ignored like a quiet one.
            Opcode::FMin | Opcode::FMax if !inst.flags.contains(Flags::NNAN) => {
                for operand in &mut operands {
                    *operand =
                        Halves { src: self.packed_instruction(VPkMaxF16, &[*operand; 2]), reads_high: [false, true] };
                }
            }
            _ => {}
        }
        Some(self.packed_instruction(op, &operands))
    }

    fn packed_singles(&mut self, value: Value) -> Option<Src> {
        let op = match self.func.op(value) {
            Opcode::FAdd | Opcode::FSub => VPkAddF32,
            Opcode::FMul => VPkMulF32,
            Opcode::Fma | Opcode::FMulAdd => VPkFmaF32,
            _ => return None,
        };
        self.target.supports(op).then_some(())?;
        self.packed_contraction(value, VPkFmaF32).or_else(|| {
            let mut operands: smallvec::SmallVec<[Halves; 3]> =
                self.func.args(value).iter().map(|&arg| self.halves_of(arg)).collect();
            operands[1].src.neg ^= self.func.op(value) == Opcode::FSub;
            Some(self.packed_instruction(op, &operands))
        })
    }

    /// A sum or difference with a product that it may fuse with.
    fn packed_contraction(&mut self, sum: Value, fma: wavecc_isa::Op) -> Option<Src> {
        let may_fuse = |value: Value| self.func.values[value].flags.contains(Flags::CONTRACT);
        let (&[x, y], op @ (Opcode::FAdd | Opcode::FSub), true) =
            (self.func.args(sum), self.func.op(sum), may_fuse(sum))
        else {
            return None;
        };
        let factors = |product: Value| self.fold(product, Opcode::FMul).filter(|_| may_fuse(product));
        let ([a, b], addend) = factors(x).zip(Some(y)).or(factors(y).zip(Some(x)))?;
        let subtrahend = if factors(x).is_some() { 2 } else { 0 };
        let mut operands = [a, b, addend].map(|operand| self.halves_of(operand));
        operands[subtrahend].src.neg ^= op == Opcode::FSub;
        Some(self.packed_instruction(fma, &operands))
    }

    fn packed_instruction(&mut self, op: wavecc_isa::Op, operands: &[Halves]) -> Src {
        let srcs: smallvec::SmallVec<[Src; 3]> = operands.iter().map(|operand| operand.src).collect();
        let result = self.valu(op, &srcs);
        let lane_mask =
            |lane: usize| operands.iter().rev().fold(0, |mask, operand| mask << 1 | u8::from(operand.reads_high[lane]));
        let mods = &mut self.last().mods;
        (mods.op_sel, mods.op_sel_hi, mods.neg_hi) = (lane_mask(0), lane_mask(1), mods.neg);
        result
    }

    /// Folds a negation, and a vector whose lanes are the same or come from one pair.
    fn halves_of(&mut self, value: Value) -> Halves {
        if let Some(negated) = self.peel(value, Opcode::FNeg) {
            let inner = self.halves_of_plain(negated);
            return Halves { src: -inner.src, ..inner };
        }
        self.halves_of_plain(value)
    }

    fn halves_of_plain(&mut self, value: Value) -> Halves {
        let ty = self.func.ty(value);
        if let (Opcode::BuildVector, &[low, high]) = (self.func.op(value), self.func.args(value)) {
            let joined = if ty.element_bits() == 16 { self.one_dword([low, high]) } else { self.one_pair([low, high]) };
            if let Some(halves) = joined {
                return halves;
            }
        }
        // Generations differ on the high half of an inline constant, so it is never read.
        let src = self.whole(value);
        let src = if src.as_const().is_some() { self.in_file(src, File::Scalar, ty.dwords()).into() } else { src };
        Halves { src, reads_high: [false, true] }
    }

    fn one_dword(&mut self, lanes: [Value; 2]) -> Option<Halves> {
        let [(src, low), (other, high)] = lanes.map(|lane| self.half_of(lane));
        match src.as_const() {
            _ if src != other => None,
            Some(bits) => {
                (!low && !high).then(|| Halves { src: (bits as u32 & 0xffff).into(), reads_high: [false; 2] })
            }
            None => Some(Halves { src, reads_high: [low, high] }),
        }
    }

    fn one_pair(&mut self, lanes: [Value; 2]) -> Option<Halves> {
        let (place, reads_high) = match lanes.map(|lane| self.pair_with(lane)) {
            [Some((first, low)), Some((second, high))] if first == second => (first, [low, high]),
            _ => {
                let src = Some(self.low(lanes[0])).filter(|src| lanes[0] == lanes[1] && src.as_const().is_none())?;
                let pieces = [self.piece_of(src), Piece::Undef];
                (self.values.of(&pieces), [false; 2])
            }
        };
        Some(Halves { src: self.whole_place(place), reads_high })
    }

    /// The registers with the pair of lanes that a lane of some vector is in, and whether it is the second.
    fn pair_with(&mut self, mut lane: Value) -> Option<(Place, bool)> {
        while let Some(inner) = self.peel(lane, Opcode::Bitcast) {
            lane = inner;
        }
        let vector = self.peel(lane, Opcode::ExtractLane)?;
        let (ty, index) = (self.func.ty(vector), self.func.as_const(self.func.args(lane)[1])?);
        let pair = (index | 1 < ty.lanes().into()).then(|| self.place(vector).slice(index as u32 & !1, 2))?;
        self.values.pieces(pair).iter().all(|piece| matches!(piece, Piece::Reg(_))).then_some((pair, index % 2 == 1))
    }
}
