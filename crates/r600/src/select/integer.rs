//! Integer arithmetic, comparisons and changes of width.

use wavecc_ir::{Flags, IntCC, Intrinsic, Opcode, Type, Value};
use wavecc_isa::r600::Op::*;

use super::{Result, Selector, low_dwords, one};
use crate::builder::build;
use crate::mir::Operand;
use crate::wide::{Wide, resized};

impl Selector<'_> {
    pub(super) fn integer(&mut self, value: Value) -> Result<Wide> {
        let (inst, operands) = (&self.func.values[value], self.operands(value)?);
        let ([a, b, _], [x, y, z], dwords) = (&operands, low_dwords(&operands), inst.ty.dwords() as usize);
        let is_short_product = inst.op == Opcode::Mul && dwords == 1 && self.is_short_product(inst.arg(0), inst.arg(1));
        let builder = &mut self.b;
        let count = match inst.op {
            Opcode::Add => return Ok(builder.add_wide(a, b)),
            Opcode::Sub => return Ok(builder.sub_wide(a, b)),
            Opcode::Mul if is_short_product => build!(builder, (MulUint24 x y)),
            Opcode::Mul => return Ok(builder.mul_wide(a, b, dwords)),
            Opcode::And => return Ok(builder.each(AndInt, a, b)),
            Opcode::Or => return Ok(builder.each(OrInt, a, b)),
            Opcode::Xor => return Ok(builder.each(XorInt, a, b)),
            Opcode::Shl => return Ok(builder.shl_wide(a, y)),
            Opcode::LShr => return Ok(builder.shr_wide(Lshr, a, y)),
            Opcode::AShr => return Ok(builder.shr_wide(Ashr, a, y)),
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt => return Ok(self.resize(value, a)),
            Opcode::ICmp(condition) => self.compare(condition, a, b),
            Opcode::UMulHigh => build!(builder, (MulhiUint x y)),
            Opcode::SMulHigh => build!(builder, (MulhiInt x y)),
            Opcode::UMin => build!(builder, (MinUint x y)),
            Opcode::UMax => build!(builder, (MaxUint x y)),
            Opcode::SMin => build!(builder, (MinInt x y)),
            Opcode::SMax => build!(builder, (MaxInt x y)),
            Opcode::Abs => build!(builder, (MaxInt x (SubInt 0 x))),
            Opcode::FShr => build!(builder, (BitAlignInt x y z)),
            Opcode::BitReverse => build!(builder, (BfrevInt x)),
            Opcode::ByteSwap => builder.swap_bytes([x]),
            Opcode::Ctlz if dwords == 1 && inst.flags.contains(Flags::ZERO_IS_POISON) => build!(builder, (FfbhUint x)),
            Opcode::Cttz if dwords == 1 && inst.flags.contains(Flags::ZERO_IS_POISON) => build!(builder, (FfblInt x)),
            Opcode::Ctlz => builder.leading_zeros(a),
            Opcode::Cttz => builder.count_zeros(FfblInt, a),
            Opcode::Ctpop => a.iter().fold(Operand::ZERO, |sum, &dword| build!(builder, (AddInt sum (BcntInt dword)))),
            _ => return Err(self.unsupported(value)),
        };
        Ok(resized(&[count], dwords))
    }

    /// Whether any vector slot can multiply these. A full multiply takes the trans slot, or on Cayman all four.
    fn is_short_product(&mut self, a: Value, b: Value) -> bool {
        if !self.b.chip.supports(MulUint24) {
            return false;
        }
        if !std::mem::replace(&mut self.knows_bits, true) {
            let order: Vec<_> = self.flow.nodes.iter().map(|node| node.block).collect();
            self.tables.known.compute(self.func, &order);
        }
        use Intrinsic::*;
        [a, b].into_iter().all(|factor| match self.func.op(factor) {
            // The hardware counts work-groups in 16 bits.
            Opcode::Intrinsic(
                WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ | R600GroupSizeX | R600GroupSizeY | R600GroupSizeZ,
            ) => true,
            Opcode::Intrinsic(R600GroupCountX | R600GroupCountY | R600GroupCountZ) => true,
            _ => self.tables.known.of(factor).unsigned_bits() <= 24,
        })
    }

    fn compare(&mut self, condition: IntCC, a: &[Operand], b: &[Operand]) -> Operand {
        let op = match condition {
            IntCC::Ne => return self.b.differs(a, b),
            IntCC::Eq => {
                let parts = self.b.each(SeteInt, a, b);
                return parts.into_iter().fold((-1).into(), |all, part| build!(self.b, (AndInt all part)));
            }
            IntCC::Ugt => SetgtUint,
            IntCC::Uge => SetgeUint,
            IntCC::Sgt => SetgtInt,
            IntCC::Sge => SetgeInt,
            _ => return self.compare(condition.swapped(), b, a),
        };
        self.b.compare_wide(op, a, b)
    }

    fn resize(&mut self, value: Value, from: &[Operand]) -> Wide {
        let inst = &self.func.values[value];
        let (x, bits, dwords) = (from[0], self.func.ty(inst.arg(0)).bits(), inst.ty.dwords() as usize);
        let low = match (inst.op, bits) {
            (Opcode::Trunc, _) if inst.ty == Type::I1 => return one(build!(self.b, (BfeInt x 0 1))),
            (Opcode::Trunc, _) | (_, 32) | (Opcode::SExt, 1) => x,
            (Opcode::SExt, _) => build!(self.b, (BfeInt x 0 bits)),
            _ if matches!(self.func.op(inst.arg(0)), Opcode::Load(_)) => x,
            _ => build!(self.b, (AndInt x {(1u32 << bits) - 1})),
        };
        let high = match inst.op {
            Opcode::SExt if bits == 1 => low,
            Opcode::SExt if dwords > 1 => build!(self.b, (Ashr low 31)),
            _ => Operand::ZERO,
        };
        resized(&[low, high], dwords)
    }
}
