//! Multiply-adds that widen f16 operands, or narrow their result, by themselves.

use super::emit::{Source, Src};
use super::{Piece, Place, Selector};
use crate::mir::File;
use wavecc_ir::Value;
use wavecc_isa::Op;

impl Selector<'_> {
    /// Remembers the f16 behind an f32 that has one reader. More would each need the long form, and could not pair.
    pub(super) fn note_widened(&mut self, value: Value, place: Place) {
        if let &[Piece::Reg(wide)] = self.values.pieces(place)
            && self.uses(value) == 1
            && self.target.supports(Op::VFmaMixF32)
        {
            self.values.widened.insert(wide, value);
        }
    }

    /// An f32 multiply-add that is only rounded to f16.
    pub(super) fn narrowed_multiply_add(&mut self, sum: Value) -> Option<Src> {
        self.foldable(sum, self.func.op(sum)).filter(|_| self.target.supports(Op::VFmaMixloF16))?;
        let (_, srcs) = self.as_multiply_add(sum).filter(|&(op, _)| op == Op::VFmaF32)?;
        self.mixed_multiply_add(Op::VFmaMixloF16, srcs)
    }

    /// Gives nothing if it would save no conversion.
    #[inline]
    pub(super) fn mixed_multiply_add(&mut self, op: Op, mut srcs: [Src; 3]) -> Option<Src> {
        let widened = srcs.map(|src| match src.value {
            Source::Reg(reg) if !self.values.widened.is_empty() => self.values.widened.get(&reg).copied(),
            _ => None,
        });
        let widened = widened.map(|value| value.filter(|&value| self.flow.definition(value) == self.position));
        if op == Op::VFmaMixF32 && widened == [None; 3] {
            return None;
        }
        let mut halves = 0;
        for (index, (src, widened)) in srcs.iter_mut().zip(widened).enumerate() {
            if let Some(value) = widened {
                let half = self.float_src(self.func.args(value)[0]);
                *src = Src { neg: src.neg != (half.neg && !src.abs), abs: src.abs || half.abs, ..half };
                halves |= 1 << index;
            }
            // What a constant means would depend on the generation.
            if src.as_const().is_some_and(|bits| bits != 0) {
                src.value = Source::Reg(self.in_file(*src, File::Scalar, 1));
            }
        }
        let result = self.valu(op, &srcs);
        self.last().mods.op_sel_hi = halves;
        Some(result)
    }
}
