//! Matrix and dot-product instructions, and the conversions of the 8-bit floats that feed them.

use super::emit::Src;
use super::{Piece, Place, Selected, Selector};
use crate::mir::{Arg, File, Inst, Kind};
use smallvec::SmallVec;
use wavecc_ir::{Intrinsic, Opcode, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Form, Modifier, Modifiers, Operand, Trait};

pub fn is_matrix(intrinsic: Intrinsic) -> bool {
    intrinsic.name().starts_with("amdgcn.mfma.") || intrinsic.name().starts_with("amdgcn.wmma.")
}

impl Selector<'_> {
    /// The instruction that some generation spells like the intrinsic.
    fn matrix_instruction(&mut self, intrinsic: Intrinsic) -> Option<Op> {
        if self.last_matrix.is_none_or(|(known, _)| known != intrinsic) {
            let spelling = intrinsic.name().replacen("amdgcn", "v", 1).replace('.', "_");
            self.last_matrix = Some((intrinsic, Op::spelled(&spelling).find(|&op| self.target.supports(op))?));
        }
        self.last_matrix.map(|(_, op)| op)
    }

    pub(super) fn matrix(&mut self, value: Value, intrinsic: Intrinsic) -> Selected {
        let op = self.matrix_instruction(intrinsic).ok_or_else(|| self.unsupported(value))?;
        self.program.frame.has_matrices = self.target.has(Feature::Mfma);
        let (factors, mods) = self.matrix_operands(value, op).ok_or_else(|| self.unsupported(value))?;
        let mut uses = [factors[0], factors[1]].map(|factor| Arg::Reg(self.in_vgprs(factor))).to_vec();
        let addend = self.place(factors[2]);
        // On gfx908 the addend must be in registers.
        let takes_constant = !self.target.has(Feature::Mfma) || self.target.has(Feature::UnifiedVgprFile);
        let is_zero = takes_constant
            && self.values.pieces(addend).iter().all(|&piece| matches!(piece, Piece::Const(0) | Piece::Undef));
        uses.push(if is_zero { Arg::Final(Operand::ZERO) } else { Arg::Reg(self.in_vgprs(factors[2])) });
        let result = self.new_reg(File::Vector, addend.dwords);
        let inst = self.push(Kind::Real(op), &[Arg::Reg(result)], &uses);
        // The result may be the addend exactly, but overlap nothing else.
        (inst.flags, inst.mods) = (Inst::EARLY_CLOBBER | if is_zero { 0 } else { Inst::TIED }, mods);
        Ok(self.values.of_reg(result))
    }

    /// The two factors and the addend, if they are as wide as the instruction wants, and what the constants say.
    fn matrix_operands(&self, value: Value, op: Op) -> Option<([Value; 3], Modifiers)> {
        let constant = |arg: Value| self.func.as_const(arg).map(|bits| bits as u32);
        let mut inst = wavecc_isa::Inst::new(op, &[], &[]);
        let mods = &mut inst.mods;
        let operands = match *self.func.args(value) {
            [a, b, c] => [a, b, c],
            [a, b, c, high_half] => {
                mods.op_sel =
                    (constant(high_half).filter(|&high| high == 0 || self.target.op_has(op, Trait::OpSel))? as u8) << 2;
                [a, b, c]
            }
            [a_signed, a, b_signed, b, c, clamp] if self.target.op_has(op, Trait::Clamp) => {
                (mods.neg, mods.clamp) =
                    ((constant(a_signed)? | constant(b_signed)? << 1) as u8, constant(clamp)? != 0);
                [a, b, c]
            }
            [a, b, c, cbsz, abid, blgp] => {
                let is_f64 = self.func.ty(c).element_bits() == 64 && self.target.has(Feature::ScopeBits);
                mods.set(Modifier::Cbsz, constant(cbsz)?);
                mods.set(Modifier::Abid, constant(abid)?);
                mods.set(if is_f64 { Modifier::MatrixNeg } else { Modifier::Blgp }, constant(blgp)?);
                [a, b, c]
            }
            _ => return None,
        };
        let fits =
            |(&operand, info)| self.func.ty(operand).dwords() == u32::from(self.target.operand_dwords(&inst, info));
        let is_typed =
            operands.iter().zip(self.target.info(op).src).all(fits) && self.func.ty(value) == self.func.ty(operands[2]);
        is_typed.then_some((operands, inst.mods))
    }

    pub(super) fn dot_product(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Src> {
        let (plain, mixed) = match intrinsic {
            Intrinsic::Fdot2 => (VDot2F32F16, None),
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

    /// A load of 64 bits per lane that transposes a tile on the way.
    pub(super) fn load_transposed(&mut self, value: Value, op: Op) -> Option<Place> {
        let pointer = self.func.args(value)[0];
        if !self.target.supports(op)
            || self.func.ty(pointer) != wavecc_ir::Type::LOCAL_PTR
            || self.func.ty(value).bits() != 64
        {
            return None;
        }
        let (address, result) = (self.address(pointer, 0)?, self.new_reg(File::Vector, 2));
        self.push(Kind::Real(op), &[Arg::Reg(result)], &[address.vector]).mods.offset = address.offset;
        Some(self.values.of_reg(result))
    }
}
