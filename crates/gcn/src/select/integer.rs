//! 32-bit integer arithmetic.

use super::Selector;
use super::emit::Src;
use wavecc_ir::{Flags, Opcode, Value};
use wavecc_isa::{Feature, Op};

impl Selector<'_> {
    pub(super) fn integer(&mut self, value: Value) -> Option<Src> {
        let inst = self.func.values[value];
        let args = self.func.args(value);
        let a = self.low(*args.first()?);
        let b = args.get(1).map_or(a, |&arg| self.low(arg));
        if !(a.is_scalar() && b.is_scalar())
            && let Some(fused) = self.three_operand_form(value, 0)
        {
            return Some(fused);
        }
        Some(match inst.op {
            Opcode::Add | Opcode::PtrAdd => self.scalar_shift_add(args[0], args[1]).unwrap_or_else(|| self.add(a, b)),
            Opcode::Sub => self.sub(a, b),
            Opcode::Mul => self.multiply(args[0], args[1]),
            Opcode::UMulHigh => self.alu(Op::SMulHiU32, Op::VMulHiU32, &[a, b]),
            Opcode::SMulHigh => self.alu(Op::SMulHiI32, Op::VMulHiI32, &[a, b]),
            Opcode::And => self.bit_field(args[0], b).unwrap_or_else(|| self.and(a, b)),
            Opcode::Or => self.or(a, b),
            Opcode::Xor => self.xor(a, b),
            Opcode::Shl | Opcode::LShr | Opcode::AShr => self.shift_or_field(value),
            Opcode::FShr => {
                let amount = self.low(args[2]);
                self.funnel_right(a, b, amount)
            }
            Opcode::UMin => self.alu(Op::SMinU32, Op::VMinU32, &[a, b]),
            Opcode::UMax => self.alu(Op::SMaxU32, Op::VMaxU32, &[a, b]),
            Opcode::SMin => self.alu(Op::SMinI32, Op::VMinI32, &[a, b]),
            Opcode::SMax => self.alu(Op::SMaxI32, Op::VMaxI32, &[a, b]),
            Opcode::Abs if a.is_scalar() => self.salu(Op::SAbsI32, &[a]),
            Opcode::Abs => {
                let negated = self.sub(0.into(), a);
                self.valu(Op::VMaxI32, &[a, negated])
            }
            Opcode::UAddSat => self.clamped(self.vector_add(), a, b)?,
            Opcode::USubSat => self.clamped(self.vector_sub(), a, b)?,
            Opcode::SAddSat => self.clamped(Op::VAddNcI32, a, b)?,
            Opcode::SSubSat => self.clamped(Op::VSubNcI32, a, b)?,
            Opcode::Ctlz | Opcode::Cttz => {
                let count = self.find_bit(inst.op, a);
                self.limit_count(count, 32, inst.flags)
            }
            Opcode::Ctpop => self.count_ones(a, 0.into()),
            Opcode::BitReverse => self.alu(Op::SBrevB32, Op::VBfrevB32, &[a]),
            Opcode::ByteSwap => self.swap_bytes(a),
            _ => return None,
        })
    }

    fn scalar_shift_add(&mut self, a: Value, b: Value) -> Option<Src> {
        const OPS: [Op; 4] = [Op::SLshl1AddU32, Op::SLshl2AddU32, Op::SLshl3AddU32, Op::SLshl4AddU32];
        let (shifted, addend) =
            [(a, b), (b, a)].into_iter().find(|&(term, _)| self.fold(term, Opcode::Shl).is_some())?;
        let (index, amount) = self.constant_shift(shifted, Opcode::Shl)?;
        let (&op, srcs) = (OPS.get((amount as usize).checked_sub(1)?)?, [self.low(index), self.low(addend)]);
        (srcs.iter().all(|src| src.is_scalar() && !src.is(0)) && self.target.supports(op)).then(|| self.salu(op, &srcs))
    }

    fn vector_add(&self) -> Op {
        if self.target.has(Feature::AddNoCarry) { Op::VAddNcU32 } else { Op::VAddCoU32 }
    }

    fn vector_sub(&self) -> Op {
        if self.target.has(Feature::AddNoCarry) { Op::VSubNcU32 } else { Op::VSubCoU32 }
    }

    pub(super) fn add(&mut self, a: Src, b: Src) -> Src {
        match (a.as_const(), b.as_const()) {
            (Some(a), Some(b)) => (a as u32).wrapping_add(b as u32).into(),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.alu(Op::SAddI32, self.vector_add(), &[a, b]),
        }
    }

    pub(super) fn sub(&mut self, a: Src, b: Src) -> Src {
        if b.is(0) { a } else { self.alu(Op::SSubI32, self.vector_sub(), &[a, b]) }
    }

    pub(super) fn and(&mut self, a: Src, b: Src) -> Src {
        match () {
            _ if a.is(0) || b.is(u32::MAX) => a,
            _ if b.is(0) || a.is(u32::MAX) => b,
            _ => self.alu(Op::SAndB32, Op::VAndB32, &[a, b]),
        }
    }

    pub(super) fn or(&mut self, a: Src, b: Src) -> Src {
        match () {
            _ if a.is(0) || b.is(u32::MAX) => b,
            _ if b.is(0) || a.is(u32::MAX) => a,
            _ => self.alu(Op::SOrB32, Op::VOrB32, &[a, b]),
        }
    }

    pub(super) fn xor(&mut self, a: Src, b: Src) -> Src {
        match () {
            _ if a.is(0) => b,
            _ if b.is(0) => a,
            _ if b.is(u32::MAX) => self.alu(Op::SNotB32, Op::VNotB32, &[a]),
            _ => self.alu(Op::SXorB32, Op::VXorB32, &[a, b]),
        }
    }

    pub(super) fn shift(&mut self, op: Opcode, a: Src, amount: Src) -> Src {
        let (scalar, vector) = match op {
            Opcode::Shl => (Op::SLshlB32, Op::VLshlrevB32),
            Opcode::LShr => (Op::SLshrB32, Op::VLshrrevB32),
            _ => (Op::SAshrI32, Op::VAshrrevI32),
        };
        match () {
            _ if amount.is(0) || a.is(0) => a,
            _ if a.is_scalar() && amount.is_scalar() => self.salu(scalar, &[a, amount]),
            _ => self.valu(vector, &[amount, a]),
        }
    }

    /// The hardware reads only the low bits of a shift amount, so a mask that keeps them all is dropped.
    pub(super) fn shift_amount(&mut self, amount: Value, width: u64) -> Src {
        let keeps_low_bits = |mask: u64| mask & (width - 1) == width - 1;
        let unmasked = self.peel(amount, Opcode::And);
        let is_redundant =
            unmasked.is_some() && self.func.as_const(self.func.args(amount)[1]).is_some_and(keeps_low_bits);
        self.low(unmasked.filter(|_| is_redundant).unwrap_or(amount))
    }

    fn shift_or_field(&mut self, value: Value) -> Src {
        let inst = self.func.values[value];
        if inst.op != Opcode::Shl
            && self.fold(inst.arg(0), Opcode::Shl).is_some()
            && let Some((whole, left)) = self.constant_shift(inst.arg(0), Opcode::Shl)
            && let Some((_, right)) = self.constant_shift(value, inst.op).filter(|&(_, right)| right >= left.max(1))
        {
            let whole = self.low(whole);
            return self.extract(whole, right - left, 32 - right, inst.op == Opcode::AShr);
        }
        if let Some(raised) = self.raised_half(value) {
            return raised;
        }
        let (a, amount) = (self.low(inst.arg(0)), self.shift_amount(inst.arg(1), 32));
        self.shift(inst.op, a, amount)
    }

    /// A 16-bit value that moves to the high half, as a bfloat does, needs no extending first.
    fn raised_half(&mut self, value: Value) -> Option<Src> {
        let (extended, _) = self.constant_shift(value, Opcode::Shl).filter(|&(_, amount)| amount == 16)?;
        let half = self.peel(extended, Opcode::ZExt).filter(|&half| self.func.ty(half).bits() == 16)?;
        Some(match self.half_of(half) {
            (dword, true) => self.and(dword, 0xffff_0000.into()),
            (dword, false) => self.shift(Opcode::Shl, dword, 16.into()),
        })
    }

    /// `(x >> offset) & mask`, where the mask is a run of low bits.
    fn bit_field(&mut self, shifted: Value, mask: Src) -> Option<Src> {
        let mask = mask.as_const().filter(|&mask| mask > 0 && (mask + 1).is_power_of_two())?;
        self.fold(shifted, Opcode::LShr)?;
        let (whole, offset) = self.constant_shift(shifted, Opcode::LShr)?;
        let whole = self.low(whole);
        Some(self.extract(whole, offset, mask.count_ones().min(32 - offset), false))
    }

    /// A bit field that lies within the dword, extended to 32 bits.
    pub(super) fn extract(&mut self, whole: Src, offset: u32, width: u32, signed: bool) -> Src {
        if let Some(bits) = whole.as_const() {
            let top = (bits as u32) << (32 - offset - width);
            return if signed { (top as i32 >> (32 - width)) as u32 } else { top >> (32 - width) }.into();
        }
        match (offset, width, signed) {
            _ if offset + width == 32 => {
                self.shift(if signed { Opcode::AShr } else { Opcode::LShr }, whole, offset.into())
            }
            (0, _, false) => self.and(whole, ((1 << width) - 1).into()),
            (0, 8, true) if whole.is_scalar() => self.salu(Op::SSextI32I8, &[whole]),
            (0, 16, true) if whole.is_scalar() => self.salu(Op::SSextI32I16, &[whole]),
            _ if whole.is_scalar() => {
                self.salu(if signed { Op::SBfeI32 } else { Op::SBfeU32 }, &[whole, (offset | width << 16).into()])
            }
            _ => self.valu(if signed { Op::VBfeI32 } else { Op::VBfeU32 }, &[whole, offset.into(), width.into()]),
        }
    }

    pub(super) fn funnel_right(&mut self, high: Src, low: Src, amount: Src) -> Src {
        if !(high.is_scalar() && low.is_scalar() && amount.is_scalar()) {
            return self.valu(Op::VAlignbitB32, &[high, low, amount]);
        }
        let amount = amount.as_const().map_or_else(|| self.and(amount, 31.into()), |bits| (bits as u32 & 31).into());
        let pair = self.join(&[low, high]);
        let pair = self.whole_place(pair);
        self.salu(Op::SLshrB64, &[pair, amount]).half(0)
    }

    /// The one of two instructions whose 24-bit multiplier takes both values: the unsigned one or the signed one.
    pub(super) fn by_24_bits(&self, a: Value, b: Value, [unsigned, signed]: [Op; 2]) -> Option<Op> {
        let (a, b) = (self.known(a), self.known(b));
        match () {
            _ if a.unsigned_bits().max(b.unsigned_bits()) <= 24 => Some(unsigned),
            _ if a.signed_bits().max(b.signed_bits()) <= 24 => Some(signed),
            _ => None,
        }
    }

    /// The low 32 bits of a product.
    pub(super) fn multiply(&mut self, a: Value, b: Value) -> Src {
        let vector = self.by_24_bits(a, b, [Op::VMulU32U24, Op::VMulI32I24]).unwrap_or(Op::VMulLoU32);
        let srcs = [self.low(a), self.low(b)];
        self.alu(Op::SMulI32, vector, &srcs)
    }

    fn clamped(&mut self, op: Op, a: Src, b: Src) -> Option<Src> {
        (self.target.has(Feature::IntClamp) && self.target.supports(op)).then(|| {
            // Clamping needs the long form, which may take no literal.
            let srcs = [a, b].map(|src| match self.inline(src, wavecc_isa::Type::B32) {
                None if src.as_const().is_some() && !self.target.has(Feature::Vop3Literal) => {
                    self.in_file(src, crate::mir::File::Scalar, 1).into()
                }
                _ => src,
            });
            let result = self.valu(op, &srcs);
            self.last().mods.clamp = true;
            result
        })
    }

    /// The number of leading or trailing zeros, or all ones for zero.
    pub(super) fn find_bit(&mut self, op: Opcode, a: Src) -> Src {
        match op {
            Opcode::Ctlz => self.alu(Op::SClzI32U32, Op::VClzI32U32, &[a]),
            _ => self.alu(Op::SCtzI32B32, Op::VCtzI32B32, &[a]),
        }
    }

    pub(super) fn limit_count(&mut self, count: Src, width: u32, flags: Flags) -> Src {
        match flags.contains(Flags::ZERO_IS_POISON) {
            true => count,
            false => self.alu(Op::SMinU32, Op::VMinU32, &[count, width.into()]),
        }
    }

    pub(super) fn count_ones(&mut self, a: Src, addend: Src) -> Src {
        if !a.is_scalar() {
            return self.valu(Op::VBcntU32B32, &[a, addend]);
        }
        let count = self.salu(Op::SBcnt1I32B32, &[a]);
        self.add(count, addend)
    }

    fn swap_bytes(&mut self, a: Src) -> Src {
        if self.target.supports(Op::VPermB32) {
            return self.valu(Op::VPermB32, &[0.into(), a, 0x0001_0203.into()]);
        }
        let [odd, even] = [8, 24].map(|amount| self.valu(Op::VAlignbitB32, &[a, a, amount.into()]));
        self.valu(Op::VBfiB32, &[0x00ff_00ff.into(), even, odd])
    }

    /// One vector instruction for an operation and the one that feeds it; for 64-bit logic, on one half.
    pub(super) fn three_operand_form(&mut self, value: Value, half: u32) -> Option<Src> {
        use Opcode::*;
        let inst = self.func.values[value];
        let is_sum = inst.op == PtrAdd || inst.op == Or && inst.flags.contains(Flags::DISJOINT);
        let forms: &[(Opcode, Op)] = match inst.op {
            Or if inst.ty.bits() == 64 => &[(And, Op::VAndOrB32), (Or, Op::VOr3B32)],
            Add | PtrAdd => &[(Mul, Op::VMadU32U24), (Shl, Op::VLshlAddU32), (Add, Op::VAdd3U32), (Xor, Op::VXadU32)],
            Or if is_sum => &[(Mul, Op::VMadU32U24), (Shl, Op::VLshlOrB32), (And, Op::VAndOrB32), (Or, Op::VOr3B32)],
            Or => &[(Shl, Op::VLshlOrB32), (And, Op::VAndOrB32), (Or, Op::VOr3B32)],
            Xor => &[(Xor, Op::VXor3B32)],
            Shl => &[(Add, Op::VAddLshlU32)],
            UMin => &[(UMin, Op::VMin3U32)],
            UMax => &[(UMax, Op::VMax3U32)],
            SMin => &[(SMin, Op::VMin3I32)],
            SMax => &[(SMax, Op::VMax3I32)],
            _ => return None,
        };
        let orders = [(inst.arg(0), inst.arg(1)), (inst.arg(1), inst.arg(0))];
        for &(inner_op, op) in forms {
            for &(inner, other) in &orders[..if inst.op == Shl { 1 } else { 2 }] {
                let Some([a, b]) = self.fold(inner, inner_op) else { continue };
                let srcs = [a, b, other].map(|value| self.part(value, half));
                if srcs.iter().all(|src| src.is_scalar())
                    || srcs.iter().any(|src| src.is(0) || inner_op == And && src.is(u32::MAX))
                {
                    continue;
                }
                let op = match inner_op {
                    Mul => self.by_24_bits(a, b, [op, Op::VMadI32I24]).unwrap_or(Op::VMadU64U32),
                    _ => op,
                };
                // A constant with many readers is worth a register.
                let is_common = |value: Value| self.func.as_const(value).is_some() && self.uses(value) >= 4;
                if self.target.supports(op)
                    && self.takes_without_copies(op, &srcs, [a, b, other].into_iter().any(is_common))
                {
                    return Some(if op == Op::VMadU64U32 { self.multiply_add_low(srcs) } else { self.valu(op, &srcs) });
                }
            }
        }
        None
    }

    /// The 64-bit multiply-add runs at the rate of a 32-bit multiply, so the addition is free.
    pub(super) fn multiply_add_low(&mut self, [a, b, addend]: [Src; 3]) -> Src {
        let pieces = [self.piece_of(addend), super::Piece::Undef];
        let addend = self.values.of(&pieces);
        let addend = self.whole_place(addend);
        self.multiply_add_wide(Op::VMadU64U32, [a, b, addend]).half(0)
    }

    fn takes_without_copies(&self, op: Op, srcs: &[Src; 3], shares_constant: bool) -> bool {
        let is_inline = |src: Src| self.inline(src, wavecc_isa::Type::B32).is_some();
        let scalars = srcs.iter().filter(|&&src| src.is_scalar() && !is_inline(src)).count();
        let literals = srcs.iter().filter(|&&src| src.as_const().is_some() && !is_inline(src)).count();
        let literal_limit = usize::from(self.target.has(Feature::Vop3Literal) || shares_constant);
        let scalar_product =
            op == Op::VMadU64U32 && (srcs[0].is_scalar() && srcs[1].is_scalar() || srcs[2].as_const().is_some());
        scalars <= self.target.constant_bus_limit(op) as usize && literals <= literal_limit && !scalar_product
    }
}
