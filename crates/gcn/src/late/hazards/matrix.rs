//! How long the result and the addend of an MFMA are out of bounds, in wait states.
//!
//! The figures follow from the number of passes that the product takes, and from which pipeline runs it.

use wavecc_isa::{Feature, Op, Target};

use crate::late::facts::{Facts, Unit};
use crate::late::registers::Regs;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) enum Cdna {
    One,
    Two,
    Three,
    Four,
}

impl Cdna {
    pub fn of(target: &Target) -> Option<Cdna> {
        let marks = [
            (Feature::Cdna4Insts, Cdna::Four),
            (Feature::ValuSgprForwardingHazard, Cdna::Three),
            (Feature::UnifiedVgprFile, Cdna::Two),
            (Feature::Mfma, Cdna::One),
        ];
        marks.into_iter().find(|&(feature, _)| target.has(feature)).map(|(_, cdna)| cdna)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pipeline {
    /// The dense one: every narrow type, and before CDNA 3 f32 as well.
    Xdl,
    Single,
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Product {
    pipeline: Pipeline,
    passes: u8,
}

impl Product {
    pub fn of(facts: &Facts, cdna: Cdna) -> Product {
        let is_late = cdna >= Cdna::Three;
        let single = if is_late { Pipeline::Single } else { Pipeline::Xdl };
        let (pipeline, passes) = match facts.inst.op {
            Op::VMfmaF644x4x44bF64 => (Pipeline::Double, 4),
            Op::VMfmaF6416x16x4F64 => (Pipeline::Double, if cdna == Cdna::Four { 16 } else { 8 }),
            Op::VMfmaF324x4x116bF32 => (single, 2),
            Op::VMfmaF3216x16x14bF32 | Op::VMfmaF3216x16x4F32 => (single, 8),
            Op::VMfmaF3232x32x12bF32 | Op::VMfmaF3232x32x2F32 => (single, 16),
            Op::VMfmaF324x4x2bf16 | Op::VMfmaF324x4x416bBf16 | Op::VMfmaF324x4x416bF16 | Op::VMfmaI324x4x416bI8 => {
                (Pipeline::Xdl, 2)
            }
            Op::VMfmaF3216x16x2bf16
            | Op::VMfmaF3216x16x44bBf16
            | Op::VMfmaF3216x16x44bF16
            | Op::VMfmaI3216x16x44bI8
            | Op::VMfmaF3216x16x128F8f6f4
            | Op::VMfmaScaleF3216x16x128F8f6f4 => (Pipeline::Xdl, 8),
            Op::VMfmaF3232x32x64F8f6f4 | Op::VMfmaScaleF3232x32x64F8f6f4 => (Pipeline::Xdl, 16),
            // One block of 16x16 or of 32x32, which CDNA 3 runs twice as fast, or two of 32x32.
            _ => match facts.result().count {
                4 => (Pipeline::Xdl, 8 >> u8::from(is_late)),
                16 => (Pipeline::Xdl, 16 >> u8::from(is_late)),
                _ => (Pipeline::Xdl, 16),
            },
        };
        Product { pipeline, passes }
    }

    /// Until an ALU or another product's multiplier may use the result.
    fn latency(self, cdna: Cdna) -> u8 {
        match self.pipeline {
            Pipeline::Double if self.passes == 4 => 6,
            Pipeline::Double => self.passes + 3,
            Pipeline::Single => self.passes + 2,
            Pipeline::Xdl if cdna == Cdna::One => self.passes + 2,
            Pipeline::Xdl => self.passes + 3 + u8::from(cdna == Cdna::Four && self.passes != 2),
        }
    }

    pub fn longest_distance(self, cdna: Cdna) -> u8 {
        match self.pipeline {
            Pipeline::Double if self.passes == 4 => 9,
            Pipeline::Double => self.latency(cdna).max(18),
            _ => self.latency(cdna),
        }
    }

    /// Until anything but another product may overwrite the addend.
    pub fn addend_is_held_for(self, cdna: Cdna) -> Option<u8> {
        let distance = self.passes.saturating_sub(if cdna == Cdna::One { 3 } else { 1 });
        (self.pipeline == Pipeline::Xdl && distance > 0).then_some(distance)
    }

    /// From this product, which writes `result`, to the instruction.
    pub fn distance(self, result: Regs, facts: &Facts, cdna: Cdna) -> u8 {
        let is_double = self.pipeline == Pipeline::Double;
        if facts.is_matrix() {
            self.distance_to_product(result, facts, cdna)
        } else if facts.reads(result) {
            if facts.unit == Unit::Valu { self.latency(cdna) } else { self.longest_distance(cdna) }
        } else if facts.writes(result) {
            if cdna == Cdna::One { self.passes - 1 } else { self.latency(cdna) }
        } else if is_double && matches!(facts.inst.op, Op::VFmaF64 | Op::VFmacF64) {
            2
        } else {
            // On CDNA 2 an f64 product hides the VALU just before it from the interlock of a memory instruction.
            u8::from(is_double && cdna == Cdna::Two && (facts.is_vector_memory() || facts.unit == Unit::Lds))
        }
    }

    fn distance_to_product(self, result: Regs, facts: &Facts, cdna: Cdna) -> u8 {
        let addend = facts.addend();
        if facts.multiplies(result) {
            return if cdna == Cdna::One { 4 } else { self.latency(cdna) };
        } else if !addend.overlaps(result) {
            return 0;
        } else if cdna == Cdna::One {
            return if addend == result { 0 } else { 2 };
        }
        let next = Product::of(facts, cdna);
        if addend == result {
            // A chain of products forwards the accumulator, except from the shortest ones.
            return match self.pipeline {
                Pipeline::Double if self.passes == 4 && next == self => 4,
                _ if self.passes == 2 && cdna >= Cdna::Three => 2,
                _ => 0,
            };
        }
        match (self.pipeline, next.pipeline) {
            (Pipeline::Double | Pipeline::Single, Pipeline::Xdl) => 0,
            (Pipeline::Double, _) => self.passes + u8::from(self.passes != 4),
            (Pipeline::Single, _) => self.passes,
            (Pipeline::Xdl, next) if cdna == Cdna::Two => self.passes + u8::from(next == Pipeline::Double),
            (Pipeline::Xdl, _) => self.passes + 1 + u8::from(cdna == Cdna::Four),
        }
    }
}
