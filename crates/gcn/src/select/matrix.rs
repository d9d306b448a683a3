//! Matrix and dot-product instructions, and the conversions of the 8-bit floats that feed them.

use super::emit::Src;
use super::{Piece, Place, Selected, Selector};
use crate::mir::{Arg, File, Inst, Kind};
use smallvec::SmallVec;
use wavecc_ir::{Intrinsic, Opcode, Type, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Form, Modifier, Modifiers, Operand, Trait};

pub fn is_matrix(intrinsic: Intrinsic) -> bool {
    ["amdgcn.mfma.", "amdgcn.wmma.", "amdgcn.smfmac.", "amdgcn.swmmac."]
        .iter()
        .any(|family| intrinsic.name().starts_with(family))
}

/// The operands of a matrix instruction.
struct Product {
    op: Op,
    mods: Modifiers,
    factors: [Value; 2],
    /// The scales, or the indices of a sparse factor.
    extras: SmallVec<[Value; 2]>,
    addend: Value,
}

impl Selector<'_> {
    /// The instruction that some generation spells like the intrinsic.
    fn namesake(&mut self, intrinsic: Intrinsic) -> Option<Op> {
        if self.last_matrix.is_none_or(|(known, _)| known != intrinsic) {
            let spelling = intrinsic.name().trim_end_matches(".tied").replacen("amdgcn", "v", 1).replace('.', "_");
            self.last_matrix = Some((intrinsic, Op::spelled(&spelling).find(|&op| self.target.supports(op))?));
        }
        self.last_matrix.map(|(_, op)| op)
    }

    pub(super) fn matrix(&mut self, value: Value, intrinsic: Intrinsic) -> Selected {
        let product = self.namesake(intrinsic).and_then(|op| self.product(value, op));
        let Product { op, mods, factors, extras, addend } = product.ok_or_else(|| self.unsupported(value))?;
        self.program.frame.has_matrices = self.target.has(Feature::Mfma);
        let mut uses: SmallVec<[Arg; 5]> = SmallVec::new();
        for (factor, info) in factors.into_iter().zip(self.target.info(op).src) {
            // A narrow format leaves the end of its operand unused.
            let dwords =
                self.target.operand_dwords(&wavecc_isa::Inst { mods, ..wavecc_isa::Inst::new(op, &[], &[]) }, info);
            let whole = self.func.ty(factor).dwords();
            let is_fitting = whole == dwords.into() || whole > dwords.into() && op.info().has(Trait::MixedFormats);
            let reg = is_fitting.then(|| self.in_vgprs(factor)).ok_or_else(|| self.unsupported(value))?;
            uses.push(Arg::Reg(reg.slice(0, dwords.into())));
        }
        uses.extend(extras.into_iter().map(|extra| Arg::Reg(self.in_vgprs(extra))));
        let place = self.place(addend);
        // On gfx908 the addend must be in registers, and a sparse product has it in its result's.
        let is_early = self.target.has(Feature::Mfma) && !self.target.has(Feature::UnifiedVgprFile);
        let is_zero = !is_early
            && !op.info().has(Trait::Tied)
            && !intrinsic.name().ends_with(".tied")
            && self.values.pieces(place).iter().all(|&piece| matches!(piece, Piece::Const(0) | Piece::Undef));
        uses.push(if is_zero { Arg::Final(Operand::ZERO) } else { Arg::Reg(self.in_vgprs(addend)) });
        let result = self.new_reg(File::Vector, place.dwords);
        let inst = self.push(Kind::Real(op), &[Arg::Reg(result)], &uses);
        // The result may be the addend exactly, but overlap nothing else.
        (inst.flags, inst.mods) = (Inst::EARLY_CLOBBER | if is_zero { 0 } else { Inst::TIED }, mods);
        Ok(self.values.of_reg(result))
    }

    /// Sorts the operands and reads the constants, if the addend is as wide as the instruction wants.
    fn product(&self, value: Value, mut op: Op) -> Option<Product> {
        let constant =
            |arg: Value, limit: u32| self.func.as_const(arg).map(|bits| bits as u32).filter(|&it| it < limit);
        let (mut mods, mut extras) = (Modifiers::default(), SmallVec::new());
        let [a, b, addend] = match *self.func.args(value) {
            [a, b, c] => [a, b, c],
            [a, b, c, indices] if op.info().has(Trait::Sparse) => {
                extras.push(indices);
                [a, b, c]
            }
            [a, b, c, high_half] => {
                mods.op_sel = (constant(high_half, 1 + u32::from(self.target.op_has(op, Trait::OpSel)))? as u8) << 2;
                [a, b, c]
            }
            [a_signed, a, b_signed, b, c, ref indices @ .., clamp] if self.target.op_has(op, Trait::Clamp) => {
                extras.extend_from_slice(indices);
                mods.neg = (constant(a_signed, 2)? | constant(b_signed, 2)? << 1) as u8;
                mods.clamp = constant(clamp, 2)? != 0;
                [a, b, c]
            }
            [a, b, c, indices, cbsz, abid] if op.info().has(Trait::Sparse) => {
                mods.set(Modifier::Cbsz, constant(cbsz, 8)?);
                mods.set(Modifier::Abid, constant(abid, 16)?);
                extras.push(indices);
                [a, b, c]
            }
            [a, b, c, cbsz, abid, blgp] => {
                let is_f64 = self.func.ty(c).element_bits() == 64 && self.target.has(Feature::ScopeBits);
                mods.set(Modifier::Cbsz, constant(cbsz, 8)?);
                mods.set(Modifier::Abid, constant(abid, 16)?);
                mods.set(if is_f64 { Modifier::MatrixNeg } else { Modifier::Blgp }, constant(blgp, 8)?);
                [a, b, c]
            }
            [a, b, c, a_format, b_format, a_byte, a_scale, b_byte, b_scale] => {
                mods.set(Modifier::Cbsz, constant(a_format, 5)?);
                mods.set(Modifier::Blgp, constant(b_format, 5)?);
                // As in LLVM, two scales of zero ask for no scaling.
                if constant(a_scale, 1).and(constant(b_scale, 1)).is_some() {
                    op = if op == VMfmaScaleF3216x16x128F8f6f4 {
                        VMfmaF3216x16x128F8f6f4
                    } else {
                        VMfmaF3232x32x64F8f6f4
                    };
                } else {
                    let [first, second] = [constant(a_byte, 4)? as u8, constant(b_byte, 4)? as u8];
                    (mods.op_sel, mods.op_sel_hi) = (first & 1 | (second & 1) << 1, first >> 1 | second & 2);
                    extras.extend([a_scale, b_scale]);
                }
                [a, b, c]
            }
            _ => return None,
        };
        let dwords = self.target.operand_dwords(&wavecc_isa::Inst::new(op, &[], &[]), &self.target.info(op).dst[0]);
        let is_typed = self.func.ty(addend).dwords() == dwords.into() && self.func.ty(value) == self.func.ty(addend);
        is_typed.then_some(Product { op, mods, factors: [a, b], extras, addend })
    }

    /// One whose addend and result have 16 bits.
    pub(super) fn narrow_dot_product(&mut self, value: Value, op: Op) -> Option<Src> {
        let args = self.func.args(value);
        // Generations differ on the high half of an inline constant.
        let srcs = [0, 1, 2].map(|index| Src::from(self.in_vgprs(args[index])));
        self.target.supports(op).then(|| self.valu(op, &srcs))
    }

    /// Four 8-bit floats in each factor.
    pub(super) fn float8_dot_product(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let (op, srcs) = (self.namesake(intrinsic)?, self.dwords(self.func.args(value))?);
        let result = self.valu(op, &srcs);
        self.last().mods.op_sel_hi = 7;
        Some(result)
    }

    pub(super) fn dot_product(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let (plain, mixed) = match intrinsic {
            Intrinsic::Fdot2 => (VDot2F32F16, None),
            Intrinsic::Fdot2F32Bf16 => (VDot2F32Bf16, None),
            Intrinsic::Sdot2 => (VDot2I32I16, None),
            Intrinsic::Udot2 => (VDot2U32U16, None),
            Intrinsic::Udot4 => (VDot4U32U8, None),
            Intrinsic::Udot8 => (VDot8U32U4, None),
            Intrinsic::Sdot4 | Intrinsic::Sudot4 => (VDot4I32I8, Some(VDot4I32Iu8)),
            _ => (VDot8I32I4, Some(VDot8I32Iu4)),
        };
        let mixed = mixed.filter(|&op| self.target.supports(op));
        let (op, operands, signs, clamp) = match *self.func.args(value) {
            [a, b, c, clamp] => (mixed.unwrap_or(plain), [a, b, c], if mixed.is_some() { 3 } else { 0 }, clamp),
            [a_signed, a, b_signed, b, c, clamp] => {
                (mixed?, [a, b, c], self.func.as_const(a_signed)? | self.func.as_const(b_signed)? << 1, clamp)
            }
            _ => return None,
        };
        let clamp = self.func.as_const(clamp).filter(|_| self.target.supports(op))?;
        let srcs = self.dwords(&operands)?;
        let result = self.valu(op, &srcs);
        let mods = &mut self.last().mods;
        (mods.neg, mods.clamp, mods.op_sel_hi) = (signs as u8, clamp != 0, 7);
        Some(result)
    }

    /// Values that are each one dword wide.
    pub(super) fn dwords(&mut self, values: &[Value]) -> Option<SmallVec<[Src; 3]>> {
        values.iter().map(|&value| (self.func.ty(value).bits() == 32).then(|| self.low(value))).collect()
    }

    /// One byte of a dword to an f32, or one half to two.
    pub(super) fn widen_float8(&mut self, value: Value, op: Op) -> Option<Src> {
        let args = self.func.args(value);
        let (packed, part) =
            (self.dwords(&args[..1])?[0], self.func.as_const(args[1]).filter(|_| self.target.supports(op))?);
        let dwords = u32::from(op.info().dst[0].dwords);
        let part =
            u32::try_from(part).ok().filter(|&part| part * dwords < 4 && self.func.ty(value).dwords() == dwords)?;
        // On gfx942 the plain form is unreliable (LLVM's `cvt-fp8-vop1-bug`), so even the lowest part takes SDWA.
        if !self.target.has_form(op, Form::Sdwa) {
            let shifted = self.shift(Opcode::LShr, packed, (8 * dwords * part).into());
            return Some(self.valu(op, &[shifted]));
        }
        let packed = self.in_file(packed, File::Vector, 1);
        let result = self.valu(op, &[packed.into()]);
        let inst = self.last();
        inst.form = Form::Sdwa;
        // Bytes are 0 to 3, and the halves 4 and 5. These instructions have no selector for their result.
        inst.mods.set(Modifier::Src0Sel, if dwords == 1 { part } else { 4 + part });
        Some(result)
    }

    /// Two f32 into one half of a dword, keeping the other.
    pub(super) fn narrow_to_float8(&mut self, value: Value, op: Op) -> Option<Src> {
        let args = self.func.args(value);
        let high_half = self.func.as_const(args[3]).filter(|_| self.target.supports(op))?;
        let uses: SmallVec<[Arg; 3]> = self.dwords(&args[..3])?.into_iter().map(|src| self.vgpr(src)).collect();
        let result = self.with_result(op, File::Vector, &uses);
        let inst = self.last();
        (inst.flags, inst.mods.op_sel) = (Inst::TIED, (high_half as u8 & 1) << 3);
        Some(result.into())
    }

    /// An f32, rounded by a random number, into one byte of a dword.
    pub(super) fn round_to_byte(&mut self, value: Value, op: Op) -> Option<Src> {
        let args = self.func.args(value);
        let byte = self.func.as_const(args[3]).filter(|&byte| byte < 4 && self.target.supports(op))?;
        let uses = [0, 1, 2].map(|index| Arg::Reg(self.in_vgprs(args[index])));
        let (result, has_selector) =
            (self.with_result(op, File::Vector, &uses), self.target.op_has(op, Trait::ByteSel));
        let inst = self.last();
        inst.flags = Inst::TIED;
        if has_selector {
            inst.mods.set(Modifier::DstByte, byte as u32)
        } else {
            inst.mods.op_sel = (byte as u8) << 2
        }
        Some(result.into())
    }

    /// To or from 8-bit and 4-bit floats. The last operand picks the half or byte of the dword that holds those, and
    /// where that is the result, the first operand gives the rest of it.
    pub(super) fn convert_scaled(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let (op, (&part, operands)) = (self.namesake(intrinsic)?, self.func.args(value).split_last()?);
        let (is_half, is_narrowing) = (self.func.ty(part) == Type::I1, op.info().has(Trait::Tied));
        let part = self.func.as_const(part).filter(|&part| part < 4)? as u8;
        let mut uses: SmallVec<[Arg; 4]> = operands.iter().map(|&operand| Arg::Reg(self.in_vgprs(operand))).collect();
        uses.rotate_left(is_narrowing.into());
        let result = self.new_reg(File::Vector, self.func.ty(value).dwords());
        let inst = self.push(Kind::Real(op), &[Arg::Reg(result)], &uses);
        (inst.flags, inst.mods.op_sel) =
            if is_narrowing { (Inst::TIED, part << (2 + u8::from(is_half))) } else { (0, part) };
        Some(result.into())
    }

    /// A load that transposes a tile on the way.
    pub(super) fn load_transposed(&mut self, value: Value, op: Op) -> Option<Place> {
        let (pointer, dwords) = (self.func.args(value)[0], u32::from(op.info().dst[0].dwords));
        if !self.target.supports(op) || self.func.ty(value).bits() != 32 * dwords {
            return None;
        }
        let result = self.new_reg(File::Vector, dwords);
        if self.func.ty(pointer) == Type::LOCAL_PTR {
            let address = self.address(pointer, 0)?;
            self.push(Kind::Real(op), &[Arg::Reg(result)], &[address.vector]).mods.offset = address.offset;
        } else {
            // A wave of 64 gets half as many registers, which the instruction's row does not describe.
            let address = (self.target.wave_size() == 32).then(|| self.bare_global_address(pointer))?;
            self.push(Kind::Real(op), &[Arg::Reg(result)], &address);
        }
        Some(self.values.of_reg(result))
    }
}
