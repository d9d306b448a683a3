//! Floating-point arithmetic, with negation and absolute value folded into operands.

use super::emit::{Source, Src};
use super::{Place, Selector};
use crate::mir::{Arg, File};
use wavecc_ir::{Flags, Opcode, Type, Value};
use wavecc_isa::{Feature, Op, Operand, Type as OperandType};

impl Selector<'_> {
    /// The one of the f16, f32 and f64 instructions that suits a type, if the target has it.
    pub(super) fn by_type(&self, ty: Type, ops: [Op; 3]) -> Option<Op> {
        let index = [Type::F16, Type::F32, Type::F64].iter().position(|&known| known == ty)?;
        let op = ops[index];
        let renamed = [(Op::VFmaF16, Op::VFmaLegacyF16), (Op::VMadF16, Op::VMadLegacyF16)];
        let older = renamed.iter().find(|(newer, _)| *newer == op).map(|&(_, older)| older);
        [Some(op), older].into_iter().flatten().find(|&op| self.target.supports(op))
    }

    /// A float as an operand of an instruction that takes modifiers.
    pub(super) fn float_src(&mut self, mut value: Value) -> Src {
        let (mut neg, mut abs) = (false, false);
        loop {
            match self.func.op(value) {
                Opcode::FNeg => neg ^= !abs,
                Opcode::FAbs => abs = true,
                _ => return Src { neg, abs, ..self.whole(value) },
            }
            value = self.func.args(value)[0];
        }
    }

    /// A negated operand; a constant takes the sign itself, so that no long form is needed.
    fn negated(&self, src: Src, ty: Type) -> Src {
        match src.value {
            Source::Const(bits) if bits != 0 && !src.has_modifiers() => Src::wide(bits ^ 1 << (ty.bits() - 1)),
            _ => -src,
        }
    }

    pub(super) fn float(&mut self, value: Value) -> Option<Place> {
        let inst = self.func.values[value];
        let ops = match inst.op {
            Opcode::FNeg | Opcode::FAbs | Opcode::CopySign => return self.change_sign(value),
            Opcode::FAdd | Opcode::FSub | Opcode::FMulAdd | Opcode::Fma => {
                return self.float_sum(value).map(|sum| self.place_of(sum));
            }
            Opcode::FDiv => return self.divide(value).map(|quotient| self.place_of(quotient)),
            Opcode::FMin | Opcode::FMax => return self.min_max(value).map(|result| self.place_of(result)),
            Opcode::Canonicalize => {
                let src = self.float_src(inst.arg(0));
                return self.canonicalize(src, inst.ty).map(|result| self.place_of(result));
            }
            Opcode::FMul => MULTIPLY,
            Opcode::Floor => [Op::VFloorF16, Op::VFloorF32, Op::VFloorF64],
            Opcode::Ceil => [Op::VCeilF16, Op::VCeilF32, Op::VCeilF64],
            Opcode::FTrunc => [Op::VTruncF16, Op::VTruncF32, Op::VTruncF64],
            Opcode::RoundEven => [Op::VRndneF16, Op::VRndneF32, Op::VRndneF64],
            Opcode::Ldexp if inst.ty == Type::F16 => {
                // The instruction reads 16 bits of the exponent.
                let exponent = self.low(inst.arg(1));
                let exponent = self.valu(Op::VMed3I32, &[exponent, (-64i32 as u32).into(), 64.into()]);
                let srcs = [self.float_src(inst.arg(0)), exponent];
                let result = self.target.supports(Op::VLdexpF16).then(|| self.valu(Op::VLdexpF16, &srcs))?;
                return Some(self.place_of(result));
            }
            Opcode::Ldexp => [Op::VLdexpF16, Op::VLdexpF32, Op::VLdexpF64],
            _ => return None,
        };
        let op = self.by_type(inst.ty, ops)?;
        Some(self.with_operands_of(value, op))
    }

    /// One vector instruction that takes the value's operands in order, mended where the target gets it wrong.
    pub(super) fn with_operands_of(&mut self, value: Value, op: Op) -> Place {
        let mut srcs = [Src::from(0); 3];
        let args = self.func.args(value);
        for (src, &arg) in srcs.iter_mut().zip(args) {
            *src = self.float_src(arg);
        }
        let result = self.valu(op, &srcs[..args.len()]);
        let is_frexp = matches!(op, Op::VFrexpMantF32 | Op::VFrexpMantF64 | Op::VFrexpExpI32F32 | Op::VFrexpExpI32F64);
        let mended = (is_frexp && self.target.has(Feature::FractBug)).then(|| self.mend_frexp(value, result));
        mended.flatten().unwrap_or_else(|| self.place_of(result))
    }

    /// An infinity or a NaN is its own fraction, with an exponent of zero. GFX6 gives neither.
    fn mend_frexp(&mut self, value: Value, result: Src) -> Option<Place> {
        const FINITE: u32 = 0x1f8;
        let (x, ty) = (self.func.args(value)[0], self.func.ty(value));
        let is_finite = self.class_test(x, FINITE.into())?;
        let mut parts = [result; 2];
        for index in 0..ty.dwords() {
            let otherwise = if ty.is_float() { self.part(x, index) } else { 0.into() };
            let part = if ty == Type::F64 { result.half(index) } else { result };
            parts[index as usize] = self.valu(Op::VCndmaskB32, &[otherwise, part, is_finite]);
        }
        Some(self.join(&parts[..ty.dwords() as usize]))
    }

    /// These only move the sign bit, so they are integer operations on the top dword.
    fn change_sign(&mut self, value: Value) -> Option<Place> {
        let inst = self.func.values[value];
        let (top_index, sign) = (inst.ty.dwords() - 1, 1u32 << ((inst.ty.bits() - 1) % 32));
        let top = self.part(inst.arg(0), top_index);
        let top = match inst.op {
            Opcode::FNeg => self.xor(top, sign.into()),
            Opcode::FAbs => self.and(top, (sign - 1).into()),
            _ if self.func.ty(inst.arg(1)) != inst.ty => return None,
            _ => {
                let source = self.part(inst.arg(1), top_index);
                if top.is_scalar() && source.is_scalar() {
                    let (magnitude, source) = (self.and(top, (sign - 1).into()), self.and(source, sign.into()));
                    self.or(magnitude, source)
                } else {
                    self.valu(Op::VBfiB32, &[(sign - 1).into(), top, source])
                }
            }
        };
        let parts = [self.low(inst.arg(0)), top];
        Some(self.join(&parts[1 - top_index as usize..]))
    }

    /// The cheapest single instruction that honours the denormal mode. `may_fuse` allows rounding once instead of twice.
    fn multiply_add_form(&self, ty: Type, may_fuse: bool) -> Option<Op> {
        let flushes = self.func.attributes.flushes_denormals(ty);
        let fma = self.by_type(ty, FMA).filter(|_| may_fuse);
        // v_mad rounds twice, like the separate instructions, but always flushes denormals.
        let mad = self.by_type(ty, [Op::VMadF16, Op::VMadF32, Op::VFmaF64]).filter(|_| flushes && ty != Type::F64);
        match ty {
            Type::F32 if !self.target.has(Feature::FastFma32) => mad,
            // With v_fmac, fusing also has a short form, and mad has no advantage left.
            Type::F32 if self.target.supports(Op::VFmacF32) => fma.or(mad),
            Type::F16 if flushes => mad,
            _ => mad.or(fma),
        }
    }

    /// A sum, difference or multiply-add.
    fn float_sum(&mut self, value: Value) -> Option<Src> {
        if let Some((op, srcs)) = self.as_multiply_add(value) {
            let mixed = (op == Op::VFmaF32).then(|| self.mixed_multiply_add(Op::VFmaMixF32, srcs)).flatten();
            return Some(mixed.unwrap_or_else(|| self.three_floats(op, srcs)));
        }
        let inst = self.func.values[value];
        let (a, b) = (self.float_src(inst.arg(0)), self.float_src(inst.arg(1)));
        let (a, b) = match inst.op {
            Opcode::FAdd => (a, b),
            Opcode::FSub => (a, -b),
            Opcode::FMulAdd => (self.valu(self.by_type(inst.ty, MULTIPLY)?, &[a, b]), self.float_src(inst.arg(2))),
            _ => return None,
        };
        self.float_add(a, b, inst.ty)
    }

    /// The one instruction that multiplies and adds to give a value, with its operands.
    pub(super) fn as_multiply_add(&mut self, value: Value) -> Option<(Op, [Src; 3])> {
        let inst = self.func.values[value];
        let op = match inst.op {
            Opcode::FAdd | Opcode::FSub => return self.as_fused_sum(value),
            Opcode::Fma => self.by_type(inst.ty, FMA)?,
            Opcode::FMulAdd => self.multiply_add_form(inst.ty, true)?,
            _ => return None,
        };
        Some((op, [0, 1, 2].map(|index| self.float_src(inst.arg(index)))))
    }

    /// Where the long form takes no literal, the short forms with a constant operand save a move.
    fn three_floats(&mut self, op: Op, [a, b, c]: [Src; 3]) -> Src {
        let literal = |src: Src| src.as_const().filter(|_| self.inline(src, OperandType::F32).is_none());
        let vgpr = |src: Src| match src.value {
            Source::Reg(reg) if reg.file() == File::Vector => Some(Arg::Reg(reg)),
            _ => None,
        };
        let (constant_factor, constant_addend) = match op {
            Op::VMadF32 => (Op::VMadmkF32, Op::VMadakF32),
            Op::VFmaF32 => (Op::VFmamkF32, Op::VFmaakF32),
            _ => return self.valu(op, &[a, b, c]),
        };
        let applies = !self.target.has(Feature::Vop3Literal)
            && self.target.supports(constant_factor)
            && ![a, b, c].iter().any(|src| src.has_modifiers());
        let constant = |bits: u64| Arg::Final(Operand::Literal(bits as u32));
        let (short, uses) = match (vgpr(a), vgpr(b), vgpr(c), literal(b), literal(c)) {
            (Some(a), _, Some(c), Some(bits), _) if applies => (constant_factor, [a, constant(bits), c]),
            (Some(a), Some(b), _, _, Some(bits)) if applies => (constant_addend, [a, b, constant(bits)]),
            _ => return self.valu(op, &[a, b, c]),
        };
        self.with_result(short, File::Vector, &uses).into()
    }

    fn as_fused_sum(&mut self, value: Value) -> Option<(Op, [Src; 3])> {
        let inst = self.func.values[value];
        let subtracts = inst.op == Opcode::FSub;
        for (term, other) in [(0, 1), (1, 0)] {
            let Some((op, [mut a, b])) = self.fusable_product(inst.arg(term), inst.flags) else { continue };
            let mut c = self.float_src(inst.arg(other));
            match (subtracts, term, b.as_const()) {
                (false, ..) => {}
                (true, 0, _) => c = self.negated(c, inst.ty),
                (true, _, Some(_)) => return Some((op, [a, self.negated(b, inst.ty), c])),
                (true, ..) => a = -a,
            }
            return Some((op, [a, b, c]));
        }
        None
    }

    /// The factors of a term that is a product, or a value added to itself, and the instruction that takes them.
    fn fusable_product(&mut self, term: Value, sum_flags: Flags) -> Option<(Op, [Src; 2])> {
        let negation = self.foldable(term, Opcode::FNeg).map(|inst| inst.arg(0));
        let product = negation.unwrap_or(term);
        let doubled = self.fold(product, Opcode::FAdd).filter(|[a, b]| a == b);
        let [a, b] = self.fold(product, Opcode::FMul).or(doubled)?;
        let inst = self.func.values[product];
        let may_fuse = (sum_flags & inst.flags).contains(Flags::CONTRACT);
        let op = self.multiply_add_form(inst.ty, may_fuse)?;
        let a = self.float_src(a);
        let b = if doubled.is_some() { Src::wide(1 << (inst.ty.bits() - 2)) } else { self.float_src(b) };
        Some((op, [if negation.is_some() { -a } else { a }, b]))
    }

    /// A negated operand makes a subtraction, which has a short form.
    fn float_add(&mut self, a: Src, b: Src, ty: Type) -> Option<Src> {
        let add = self.by_type(ty, [Op::VAddF16, Op::VAddF32, Op::VAddF64])?;
        let sub = if ty == Type::F16 { Op::VSubF16 } else { Op::VSubF32 };
        Some(match (a.neg, b.neg) {
            (_, true) if ty != Type::F64 => self.valu(sub, &[a, -b]),
            (true, false) if ty != Type::F64 => self.valu(sub, &[b, -a]),
            _ => self.valu(add, &[a, b]),
        })
    }

    fn min_max(&mut self, value: Value) -> Option<Src> {
        let inst = self.func.values[value];
        let (ops, of_three) = if inst.op == Opcode::FMin { (MINIMUM, Op::VMin3F32) } else { (MAXIMUM, Op::VMax3F32) };
        let (a, b) = (inst.arg(0), inst.arg(1));
        let outer_trusts = inst.flags.contains(Flags::NNAN);
        for (inner, other) in [(a, b), (b, a)] {
            if let Some([x, y]) = self.fold(inner, inst.op).filter(|_| inst.ty == Type::F32 && !self.has_three(inner)) {
                let inner_trusts = self.func.values[inner].flags.contains(Flags::NNAN);
                let srcs =
                    [self.quiet(x, inner_trusts)?, self.quiet(y, inner_trusts)?, self.quiet(other, outer_trusts)?];
                return Some(self.valu(of_three, &srcs));
            }
        }
        let srcs = [self.quiet(a, outer_trusts)?, self.quiet(b, outer_trusts)?];
        Some(self.valu(self.by_type(inst.ty, ops)?, &srcs))
    }

    /// Whether a minimum or maximum was among the last instructions, and took in another already.
    fn has_three(&mut self, value: Value) -> bool {
        const LOOKBACK: usize = 32;
        let Source::Reg(result) = self.low(value).value else { return true };
        let mut recent = self.program.insts.iter().rev().take(LOOKBACK);
        recent.find(|inst| self.program.defs(inst) == [Arg::Reg(result)]).is_none_or(|inst| inst.use_count == 3)
    }

    /// In IEEE mode a signalling NaN would come through a minimum or maximum, which must ignore it.
    fn quiet(&mut self, value: Value, is_never_nan: bool) -> Option<Src> {
        const DEPTH: u32 = 3;
        let src = self.float_src(value);
        match is_never_nan || !self.target.has(Feature::IeeeMode) || self.is_quiet(value, DEPTH) {
            true => Some(src),
            false => self.canonicalize(src, self.func.ty(value)),
        }
    }

    /// Whether a value cannot be a signalling NaN.
    fn is_quiet(&self, value: Value, depth: u32) -> bool {
        use Opcode::*;
        let inst = &self.func.values[value];
        let is_quiet = |index: usize| depth > 0 && self.is_quiet(inst.arg(index), depth - 1);
        match inst.op {
            Const(bits) => {
                let (width, mantissa) = (inst.ty.bits(), [10, 23, 52][inst.ty.bits() as usize / 32]);
                let infinity = (1u64 << (width - 1)) - (1 << mantissa);
                bits.get() & ((1 << (width - 1)) - 1) <= infinity
            }
            FNeg | FAbs | CopySign => is_quiet(0),
            Select => is_quiet(1) && is_quiet(2),
            FAdd | FSub | FMul | FDiv | Fma | FMulAdd | FMin | FMax | Floor | Ceil | FTrunc | RoundEven | Ldexp => true,
            Canonicalize | FpTrunc | FpExt | UiToFp | SiToFp => true,
            _ => false,
        }
    }

    fn canonicalize(&mut self, src: Src, ty: Type) -> Option<Src> {
        if self.target.has(Feature::MinMaxFlushes) || !self.func.attributes.flushes_denormals(ty) {
            return Some(self.valu(self.by_type(ty, MAXIMUM)?, &[src, src]));
        }
        Some(self.valu(self.by_type(ty, MULTIPLY)?, &[one(ty), src]))
    }

    /// Correctly rounded: scale, refine a reciprocal by Newton-Raphson, then undo the scaling and mend special cases.
    fn divide(&mut self, value: Value) -> Option<Src> {
        let inst = self.func.values[value];
        let [scale, rcp, fma, mul, fmas, fixup] = match inst.ty {
            Type::F32 => [Op::VDivScaleF32, Op::VRcpF32, Op::VFmaF32, Op::VMulF32, Op::VDivFmasF32, Op::VDivFixupF32],
            Type::F64 => [Op::VDivScaleF64, Op::VRcpF64, Op::VFmaF64, Op::VMulF64, Op::VDivFmasF64, Op::VDivFixupF64],
            _ => return None,
        };
        let dwords = inst.ty.dwords();
        let [numerator, denominator] = self.scale_operands(inst.arg(0), inst.arg(1), dwords);
        let divisor = self.valu(scale, &[denominator, denominator, numerator]);
        let mut reciprocal = self.valu(rcp, &[divisor]);
        let dividend = self.new_reg(File::Vector, dwords);
        let vcc = Arg::Final(self.target.vcc());
        self.valu_into(scale, &[Arg::Reg(dividend), vcc], &[numerator, denominator, numerator]);
        let dividend = Src::from(dividend);

        let needs_denormals = inst.ty == Type::F32 && self.func.attributes.flushes_denormals(Type::F32);
        if needs_denormals {
            self.set_f32_denormals(true);
        }
        for _ in 0..dwords {
            let error = self.valu(fma, &[-divisor, reciprocal, one(inst.ty)]);
            reciprocal = self.valu(fma, &[error, reciprocal, reciprocal]);
        }
        let mut quotient = self.valu(mul, &[dividend, reciprocal]);
        let mut remainder = self.valu(fma, &[-divisor, quotient, dividend]);
        if inst.ty == Type::F32 {
            quotient = self.valu(fma, &[remainder, reciprocal, quotient]);
            remainder = self.valu(fma, &[-divisor, quotient, dividend]);
        }
        if needs_denormals {
            self.set_f32_denormals(false);
        }
        if inst.ty == Type::F64 && self.target.has(Feature::DivScaleBug) {
            self.recompute_scaling(vcc, [(numerator, dividend), (denominator, divisor)]);
        }
        let rounded = self.valu(fmas, &[remainder, reciprocal, quotient]);
        Some(self.valu(fixup, &[rounded, denominator, numerator]))
    }

    /// `llvm.amdgcn.div.scale`, which gives a value and then a mask, or `div.fmas`, which takes that mask.
    pub(super) fn division_step(&mut self, value: Value) -> Option<Place> {
        let args = self.func.args(value);
        let ty = self.func.ty(args[0]);
        let (&condition, floats) = args.split_last().filter(|(last, _)| self.func.ty(**last) == Type::I1)?;
        let ops = match ty {
            _ if floats.iter().any(|&arg| self.func.ty(arg) != ty) => return None,
            Type::F32 => [Op::VDivScaleF32, Op::VDivFmasF32],
            Type::F64 => [Op::VDivScaleF64, Op::VDivFmasF64],
            _ => return None,
        };
        if let &[numerator, denominator] = floats {
            let [numerator, denominator] = self.scale_operands(numerator, denominator, ty.dwords());
            let scaled = if self.func.as_const(condition)? == 1 { numerator } else { denominator };
            let results = self.valu_both(ops[0], &[scaled, denominator, numerator]);
            let [value, mask] = results.map(|result| self.place_of(result));
            return Some(value.followed_by(mask));
        }
        let (srcs, mask) = ([0, 1, 2].map(|index| self.float_src(floats[index])), self.mask(condition));
        self.salu_into(self.by_wave(Op::SMovB32, Op::SMovB64), &[Arg::Final(self.target.vcc())], &[mask]);
        let result = self.valu(ops[1], &srcs);
        Some(self.place_of(result))
    }

    /// `v_div_scale` wants its first source to be the very operand that is one of the other two.
    fn scale_operands(&mut self, numerator: Value, denominator: Value, dwords: u32) -> [Src; 2] {
        let ty = if dwords == 1 { OperandType::F32 } else { OperandType::F64 };
        let mut has_scalar = false;
        [numerator, denominator].map(|value| {
            let src = self.whole(value);
            let needs_bus = src.is_scalar() && self.inline(src, ty).is_none();
            if needs_bus && std::mem::replace(&mut has_scalar, true) {
                return self.in_file(src, File::Vector, dwords).into();
            }
            src
        })
    }

    /// The condition of `v_div_scale_f64` is unusable on GFX6. It is true when just one operand was scaled.
    fn recompute_scaling(&mut self, vcc: Arg, pairs: [(Src, Src); 2]) {
        let unscaled = pairs.map(|(before, after)| self.valu(Op::VCmpEqU32, &[before.half(1), after.half(1)]));
        self.salu_into(Op::SXorB64, &[vcc], &unscaled);
    }

    fn set_f32_denormals(&mut self, keep: bool) {
        let f32_mode = if keep { 3 } else { 0 };
        if self.target.supports(Op::SDenormMode) {
            let other_mode = if self.func.attributes.flushes_denormals(Type::F64) { 0 } else { 3 };
            self.effect(Op::SDenormMode, &[Arg::Final(Operand::Imm(f32_mode | other_mode << 2))]);
        } else {
            const MODE_F32_DENORMALS: i32 = 1 | 4 << 6 | 1 << 11;
            let uses = [Operand::Imm(MODE_F32_DENORMALS), Operand::Literal(f32_mode as u32)].map(Arg::Final);
            self.effect(Op::SSetregImm32B32, &uses);
        }
    }
}

const FMA: [Op; 3] = [Op::VFmaF16, Op::VFmaF32, Op::VFmaF64];
const MULTIPLY: [Op; 3] = [Op::VMulF16, Op::VMulF32, Op::VMulF64];
const MINIMUM: [Op; 3] = [Op::VMinF16, Op::VMinF32, Op::VMinF64];
const MAXIMUM: [Op; 3] = [Op::VMaxF16, Op::VMaxF32, Op::VMaxF64];

fn one(ty: Type) -> Src {
    Src::wide([0x3c00, 1f32.to_bits().into(), 1f64.to_bits()][ty.bits() as usize / 32])
}
