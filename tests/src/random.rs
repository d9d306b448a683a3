//! A seeded source of numbers that gives the same sequence everywhere and for ever: SplitMix64.

pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        (self.bits() % u64::from(bound)) as u32
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// A number of any magnitude, often beside a power of two.
    pub fn edgy(&mut self) -> u64 {
        let (shift, near) = (self.below(64), u64::from(self.below(3)).wrapping_sub(1));
        match self.below(6) {
            0 => (1u64 << shift).wrapping_add(near),
            1 => (u64::MAX << shift).wrapping_add(near),
            2 => self.bits() >> shift,
            3 => (self.bits() as i64 >> shift) as u64,
            4 => self.below(12).into(),
            _ => self.bits(),
        }
    }

    /// The bits of a float: mostly near one, so that sums cancel and round, and now and then at the ends of the range.
    pub fn float(&mut self, width: u32, fraction: u32) -> u64 {
        let highest = (1 << (width - 1 - fraction)) - 1;
        let exponent = match self.below(8) {
            0 => self.pick(&[0, 0, 1, highest - 1, highest]),
            1 | 2 => self.below(highest),
            3 => highest / 2 + self.below(130.min(highest / 2)),
            _ => highest / 2 - 4 + self.below(12),
        };
        let digits = self.edgy().reverse_bits() >> (64 - fraction);
        u64::from(self.below(2)) << (width - 1) | u64::from(exponent) << fraction | digits
    }
}
