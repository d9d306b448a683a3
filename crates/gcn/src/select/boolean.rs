//! Comparisons, logic on lane masks, and selects.
//!
//! A boolean is a lane mask, or 0 and 1 in a VGPR where lanes that took different paths must each keep their own.
//! SCC is never saved: whoever wants a scalar condition that it no longer holds repeats the comparison.

use super::emit::{Source, Src};
use super::{Piece, Place, Selector};
use crate::mir::{Arg, File, Inst};
use smallvec::SmallVec;
use wavecc_ir::{FloatCC, IntCC, Opcode, Type, Value};
use wavecc_isa::Op::{self, *};

/// Indexed by `IntCC`: scalar, vector, and 64-bit vector.
const INT_COMPARES: [[Op; 3]; 10] = [
    [SCmpEqU32, VCmpEqU32, VCmpEqU64],
    [SCmpLgU32, VCmpNeU32, VCmpNeU64],
    [SCmpLtU32, VCmpLtU32, VCmpLtU64],
    [SCmpLeU32, VCmpLeU32, VCmpLeU64],
    [SCmpGtU32, VCmpGtU32, VCmpGtU64],
    [SCmpGeU32, VCmpGeU32, VCmpGeU64],
    [SCmpLtI32, VCmpLtI32, VCmpLtI64],
    [SCmpLeI32, VCmpLeI32, VCmpLeI64],
    [SCmpGtI32, VCmpGtI32, VCmpGtI64],
    [SCmpGeI32, VCmpGeI32, VCmpGeI64],
];

/// Indexed by `FloatCC`, from `Oeq` to `Une`.
const FLOAT_COMPARES: [[Op; 3]; 14] = [
    [VCmpEqF16, VCmpEqF32, VCmpEqF64],
    [VCmpGtF16, VCmpGtF32, VCmpGtF64],
    [VCmpGeF16, VCmpGeF32, VCmpGeF64],
    [VCmpLtF16, VCmpLtF32, VCmpLtF64],
    [VCmpLeF16, VCmpLeF32, VCmpLeF64],
    [VCmpLgF16, VCmpLgF32, VCmpLgF64],
    [VCmpOF16, VCmpOF32, VCmpOF64],
    [VCmpUF16, VCmpUF32, VCmpUF64],
    [VCmpNlgF16, VCmpNlgF32, VCmpNlgF64],
    [VCmpNleF16, VCmpNleF32, VCmpNleF64],
    [VCmpNltF16, VCmpNltF32, VCmpNltF64],
    [VCmpNgeF16, VCmpNgeF32, VCmpNgeF64],
    [VCmpNgtF16, VCmpNgtF32, VCmpNgtF64],
    [VCmpNeqF16, VCmpNeqF32, VCmpNeqF64],
];

const ALL_LANES: u64 = u64::MAX;

impl Selector<'_> {
    pub(super) fn boolean(&mut self, value: Value) -> Option<Src> {
        let inst = self.func.values[value];
        let mask = match inst.op {
            Opcode::ICmp(_) | Opcode::FCmp(_) => self.compare(value, false)?,
            Opcode::IsFpClass(classes) => self.class_test(inst.arg(0), u32::from(classes).into())?,
            Opcode::And | Opcode::Or | Opcode::Xor => self.mask_logic(inst.op, inst.arg(0), inst.arg(1)),
            Opcode::Select => {
                let [condition, if_true, if_false] = [0, 1, 2].map(|index| self.mask(inst.arg(index)));
                self.blend_masks(condition, if_true, if_false)
            }
            _ => return None,
        };
        let is_logic = matches!(inst.op, Opcode::And | Opcode::Or | Opcode::Xor);
        if is_logic && self.is_all_or_none(value, 3) {
            self.scc = Some(value);
        }
        // A constant stands for as many dwords as the wave needs, which one piece cannot.
        Some(self.in_file(mask, File::Scalar, self.target.mask_dwords().into()).into())
    }

    /// Whether a mask is the same in its inactive lanes too, so that logic on it leaves its truth in SCC.
    fn is_all_or_none(&mut self, value: Value, depth: u32) -> bool {
        let args = self.func.args(value);
        match self.func.op(value) {
            Opcode::Const(_) => true,
            Opcode::ICmp(_) => self.func.ty(args[0]).bits() == 32 && args.iter().all(|&arg| self.is_scalar(arg)),
            Opcode::And | Opcode::Or | Opcode::Xor => {
                depth > 0 && args.iter().all(|&arg| self.is_all_or_none(arg, depth - 1))
            }
            _ => false,
        }
    }

    pub(super) fn mask(&mut self, value: Value) -> Src {
        let src = self.whole(value);
        if src.is_scalar() { src } else { self.valu(VCmpNeU32, &[0.into(), src]) }
    }

    /// A boolean as 0 or `one` in a dword.
    pub(super) fn boolean_as_number(&mut self, value: Value, one: u32) -> Src {
        let src = self.whole(value);
        match src.value {
            Source::Const(bits) => (if bits == 0 { 0 } else { one }).into(),
            _ if !src.is_scalar() && one == 1 => src,
            _ => self.choose_parts(value, &[(one.into(), 0.into())])[0],
        }
    }

    /// Whether the lowest bit is set.
    pub(super) fn low_bit(&mut self, src: Src, is_zero_or_one: bool) -> Src {
        if src.is_scalar() {
            self.salu_into(SBitcmp1B32, &[], &[src, 0.into()]);
            return self.mask_from_scc();
        }
        let bit = if is_zero_or_one { src } else { self.and(src, 1.into()) };
        self.valu(VCmpNeU32, &[0.into(), bit])
    }

    fn mask_from_scc(&mut self) -> Src {
        self.salu(self.by_wave(SCselectB32, SCselectB64), &[Src::wide(ALL_LANES), 0.into()])
    }

    pub(super) fn class_test(&mut self, value: Value, classes: Src) -> Option<Src> {
        let op = self.by_type(self.func.ty(value), [VCmpClassF16, VCmpClassF32, VCmpClassF64])?;
        let src = self.float_src(value);
        Some(self.valu(op, &[src, classes]))
    }

    fn compare(&mut self, value: Value, inverted: bool) -> Option<Src> {
        let inst = self.func.values[value];
        match inst.op {
            Opcode::ICmp(_) if self.scalar_compare(value, inverted) => Some(self.mask_from_scc()),
            Opcode::ICmp(condition) => {
                let condition = if inverted { condition.inverse() } else { condition };
                let (condition, [a, b], is_wide) = self.compared_integers(condition, inst.arg(0), inst.arg(1))?;
                let [a, b] = if is_wide { [inst.arg(0), inst.arg(1)].map(|arg| self.whole(arg)) } else { [a, b] };
                Some(self.valu(INT_COMPARES[condition as usize][1 + usize::from(is_wide)], &[a, b]))
            }
            Opcode::FCmp(condition) => match if inverted { condition.inverse() } else { condition } {
                FloatCC::False => Some(0.into()),
                FloatCC::True => Some(Src::wide(ALL_LANES)),
                condition => {
                    let op = self.by_type(self.func.ty(inst.arg(0)), FLOAT_COMPARES[condition as usize - 1])?;
                    let srcs = [self.float_src(inst.arg(0)), self.float_src(inst.arg(1))];
                    Some(self.valu(op, &srcs))
                }
            },
            _ => None,
        }
    }

    /// The dwords to compare, or true if it takes all 64 bits.
    fn compared_integers(&mut self, condition: IntCC, a: Value, b: Value) -> Option<(IntCC, [Src; 2], bool)> {
        let lows = [self.low(a), self.low(b)];
        match self.func.ty(a).bits() {
            32 => return Some((condition, lows, false)),
            64 => {}
            _ => return None,
        }
        let (x, y) = (self.known(a), self.known(b));
        let tests_sign =
            matches!((condition, self.func.as_signed_const(b)), (IntCC::Slt, Some(0)) | (IntCC::Sgt, Some(-1)));
        Some(match () {
            _ if x.signed_bits().max(y.signed_bits()) <= 32 => (condition, lows, false),
            _ if x.unsigned_bits().max(y.unsigned_bits()) <= 32 => (unsigned(condition), lows, false),
            _ if tests_sign => (condition, [self.part(a, 1), self.part(b, 1)], false),
            _ => (condition, lows, true),
        })
    }

    /// Sets SCC to an integer comparison, if the scalar unit can make it.
    fn scalar_compare(&mut self, value: Value, inverted: bool) -> bool {
        let inst = self.func.values[value];
        let Opcode::ICmp(condition) = inst.op else { return false };
        if !(self.is_scalar(inst.arg(0)) && self.is_scalar(inst.arg(1))) {
            return false;
        }
        let condition = if inverted { condition.inverse() } else { condition };
        match self.compared_integers(condition, inst.arg(0), inst.arg(1)) {
            Some((condition, srcs, false)) => self.salu_into(INT_COMPARES[condition as usize][0], &[], &srcs),
            Some((condition @ (IntCC::Eq | IntCC::Ne), ..)) if self.target.supports(SCmpEqU64) => {
                let srcs = [self.whole(inst.arg(0)), self.whole(inst.arg(1))];
                self.salu_into(if condition == IntCC::Eq { SCmpEqU64 } else { SCmpLgU64 }, &[], &srcs);
            }
            _ => return false,
        }
        self.scc = (!inverted).then_some(value);
        true
    }

    /// Strips negations from a condition, and says whether their number was odd.
    pub(super) fn without_not(&self, mut condition: Value) -> (Value, bool) {
        let mut inverted = false;
        while let Some(inner) = self.peel(condition, Opcode::Xor)
            && self.func.as_const(self.func.args(condition)[1]) == Some(1)
        {
            (condition, inverted) = (inner, !inverted);
        }
        (condition, inverted)
    }

    /// Sets SCC from a uniform condition, and says whether it holds the opposite.
    pub(super) fn set_scc(&mut self, condition: Value) -> bool {
        if self.scc == Some(condition) {
            return false;
        }
        let (condition, inverted) = self.without_not(condition);
        if self.scc != Some(condition) && !self.scalar_compare(condition, false) {
            let mask = self.mask(condition);
            self.salu(self.by_wave(SAndB32, SAndB64), &[mask, self.target.exec().into()]);
            self.scc = Some(condition);
        }
        inverted
    }

    /// The branch that is taken when a uniform condition is `when`. A vector comparison used only here goes to VCC.
    pub(super) fn uniform_branch(&mut self, condition: Value, when: bool) -> Op {
        let is_float =
            matches!(self.func.op(condition), Opcode::FCmp(cc) if !matches!(cc, FloatCC::True | FloatCC::False));
        let is_vector = is_float
            || matches!(self.func.op(condition), Opcode::ICmp(_))
                && self.func.args(condition).iter().any(|&arg| !self.is_scalar(arg));
        if is_vector
            && self.foldable(condition, self.func.op(condition)).is_some()
            && self.compare(condition, false).is_some()
        {
            let result = self.last().defs().start;
            self.program.args[result] = Arg::Final(self.target.vcc());
            self.last().flags |= Inst::SIDE_EFFECTS;
            return if when { SCbranchVccnz } else { SCbranchVccz };
        }
        if self.set_scc(condition) == when { SCbranchScc0 } else { SCbranchScc1 }
    }

    /// The mask for a branch, and whether it still must be inverted. A comparison used only here is made here.
    pub(super) fn branch_mask(&mut self, condition: Value, inverted: bool) -> (Src, bool) {
        let (stripped, negated) = self.without_not(condition);
        let inverted = inverted != negated;
        let is_private = self.uses(condition) == 1 && self.foldable(stripped, self.func.op(stripped)).is_some();
        match is_private.then(|| self.compare(stripped, inverted)).flatten() {
            Some(mask) => (mask, false),
            None => (self.mask(stripped), inverted),
        }
    }

    fn mask_logic(&mut self, op: Opcode, a: Value, b: Value) -> Src {
        let [(a, not_a), (b, not_b)] = [a, b].map(|value| self.without_not(value));
        let (a, b) = (self.mask(a), self.mask(b));
        let (ops, srcs) = match (op, not_a, not_b) {
            (Opcode::And, false, false) => ([SAndB32, SAndB64], [a, b]),
            (Opcode::And, true, true) => ([SNorB32, SNorB64], [a, b]),
            (Opcode::And, ..) => ([SAndNot1B32, SAndNot1B64], if not_b { [a, b] } else { [b, a] }),
            (Opcode::Or, false, false) => ([SOrB32, SOrB64], [a, b]),
            (Opcode::Or, true, true) => ([SNandB32, SNandB64], [a, b]),
            (Opcode::Or, ..) => ([SOrNot1B32, SOrNot1B64], if not_b { [a, b] } else { [b, a] }),
            _ if not_a == not_b => ([SXorB32, SXorB64], [a, b]),
            _ => ([SXnorB32, SXnorB64], [a, b]),
        };
        self.salu(self.by_wave(ops[0], ops[1]), &srcs)
    }

    fn blend_masks(&mut self, condition: Src, if_true: Src, if_false: Src) -> Src {
        let [and, and_not, or, or_not] =
            self.by_wave([SAndB32, SAndNot1B32, SOrB32, SOrNot1B32], [SAndB64, SAndNot1B64, SOrB64, SOrNot1B64]);
        match (if_true.as_const(), if_false.as_const()) {
            (_, Some(0)) => self.salu(and, &[condition, if_true]),
            (Some(0), _) => self.salu(and_not, &[if_false, condition]),
            (Some(_), _) => self.salu(or, &[condition, if_false]),
            (_, Some(_)) => self.salu(or_not, &[if_true, condition]),
            (None, None) => {
                let sides = [self.salu(and, &[if_true, condition]), self.salu(and_not, &[if_false, condition])];
                self.salu(or, &sides)
            }
        }
    }

    /// A select of anything but booleans.
    pub(super) fn choose(&mut self, value: Value) -> Option<Place> {
        let inst = self.func.values[value];
        let (if_true, if_false) = (inst.arg(1), inst.arg(2));
        if inst.ty == Type::F32 && !self.flow.is_uniform(value) {
            let sides = [(self.float_src(if_true), self.float_src(if_false))];
            let result = self.choose_parts(inst.arg(0), &sides);
            return Some(self.join(&result));
        }
        let places = [self.place(if_true), self.place(if_false)];
        let [x, y] = places.map(|place| self.values.pieces(place));
        let side = |own: Piece, other: Piece| Src::from(if own == Piece::Undef { other } else { own });
        let sides: SmallVec<[_; 2]> = x.iter().zip(y).map(|(&x, &y)| (side(x, y), side(y, x))).collect();
        let result = self.choose_parts(inst.arg(0), &sides);
        Some(self.join(&result))
    }

    /// One select for each pair of dwords, the one for a true condition first.
    pub(super) fn choose_parts(&mut self, condition: Value, sides: &[(Src, Src)]) -> SmallVec<[Src; 2]> {
        let is_plain_scalar = |src: Src| src.is_scalar() && !src.has_modifiers();
        let is_scalar =
            self.flow.is_uniform(condition) && sides.iter().all(|&(x, y)| is_plain_scalar(x) && is_plain_scalar(y));
        let (mask, inverted) = if is_scalar {
            (None, self.set_scc(condition))
        } else {
            let (condition, inverted) = self.without_not(condition);
            (Some(self.mask(condition)), inverted)
        };
        let ordered = sides.iter().map(|&(x, y)| if inverted { (y, x) } else { (x, y) });
        ordered
            .map(|(x, y)| match mask {
                _ if x == y && !x.has_modifiers() => x,
                Some(mask) => self.valu(VCndmaskB32, &[y, x, mask]),
                None => self.salu(SCselectB32, &[x, y]),
            })
            .collect()
    }
}

fn unsigned(condition: IntCC) -> IntCC {
    match condition {
        IntCC::Slt => IntCC::Ult,
        IntCC::Sle => IntCC::Ule,
        IntCC::Sgt => IntCC::Ugt,
        IntCC::Sge => IntCC::Uge,
        other => other,
    }
}
