//! Which bits of a result depend on undefined bits of the inputs.
//!
//! The operation is tried with the undefined bits set in several ways, and a result bit is undefined if two tries
//! disagree on it. So no operation needs a rule of its own, and no bit is ever wrongly called undefined. The tries
//! are exhaustive for bitwise operations and selects, reach both outcomes of a comparison, and otherwise miss a
//! bit that depends evenly on its inputs about once in 4,000 times.

use super::{Mode, Operation};

const RANDOM_TRIES: u64 = 10;

/// A bijection that spreads every input bit over the whole output.
pub(crate) fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 31).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits ^ bits >> 32
}

impl Operation {
    /// The undefined bits of the result, and whether the flag is undefined.
    pub fn undefined(&self, raw: [u64; 4], undefined: [u64; 4], mode: &Mode) -> (u64, bool) {
        let reference = self.apply(raw, mode);
        let everything = (self.result.mask(), self.sets_flag());
        let mut differs = (0, false);
        let mut settles = |fill: [u64; 4]| {
            let (bits, flag) =
                self.apply(std::array::from_fn(|i| raw[i] & !undefined[i] | fill[i] & undefined[i]), mode);
            differs = (differs.0 | bits ^ reference.0, differs.1 || flag != reference.1);
            differs == everything
        };
        let affected = (0..4).fold(0, |set, i| set | u32::from(undefined[i] != 0) << i);
        let mut corners = (0..16).filter(|corner| corner & !affected == 0);
        let signs = self.inputs.map(|input| input.sign());
        let _ = corners.any(|corner| settles(std::array::from_fn(|i| if corner >> i & 1 != 0 { u64::MAX } else { 0 })))
            || [[raw[1], raw[0], 0, 0], signs, signs.map(|sign| !sign)].into_iter().any(&mut settles)
            || (0..RANDOM_TRIES).any(|round| settles(std::array::from_fn(|i| scramble(round * 4 + i as u64))));
        differs
    }
}
