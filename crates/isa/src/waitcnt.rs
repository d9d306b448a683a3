//! The immediate of `s_waitcnt`, whose counters grew and moved between generations.

use wavecc_isa_tables::Bits;

use crate::{Generation, Target};

/// How many events of each kind may still be outstanding. A counter at its maximum waits for nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

/// The bits of vmcnt, expcnt and lgkmcnt.
pub(crate) fn counter_bits(target: &Target) -> [Bits; 3] {
    let run = |at, length| Bits([(at, length), (0, 0), (0, 0)]);
    let split_vm = Bits([(0, 4), (14, 2), (0, 0)]);
    match target.generation() {
        Generation::Gfx11 | Generation::Gfx12 => [run(10, 6), run(0, 3), run(4, 6)],
        Generation::Gfx10 => [split_vm, run(4, 3), run(8, 6)],
        Generation::Gfx9 => [split_vm, run(4, 3), run(8, 4)],
        _ => [run(0, 4), run(4, 3), run(8, 4)],
    }
}

impl Waitcnt {
    /// Every counter at its maximum.
    pub fn max(target: &Target) -> Self {
        Self::unpack(target, u16::MAX)
    }

    /// Counts above a counter's maximum become that maximum.
    pub fn pack(self, target: &Target) -> u16 {
        let counters = counter_bits(target).into_iter().zip([self.vm, self.exp, self.lgkm]);
        counters.fold(0, |all, (bits, count)| all | bits.scatter(u32::from(count).min((1 << bits.width()) - 1)) as u16)
    }

    pub fn unpack(target: &Target, immediate: u16) -> Self {
        let [vm, exp, lgkm] = counter_bits(target).map(|bits| bits.gather(immediate.into()) as u8);
        Self { vm, exp, lgkm }
    }
}
