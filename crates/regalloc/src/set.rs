//! Sets of physical registers, and the search for a run of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub, SubAssign};

const WORDS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet([u64; WORDS]);

impl RegSet {
    pub const CAPACITY: u32 = 64 * WORDS as u32;
    pub const EMPTY: RegSet = RegSet([0; WORDS]);

    #[inline]
    pub const fn below(end: u32) -> RegSet {
        const fn ones(count: u32) -> u64 {
            if count < 64 { (1 << count) - 1 } else { u64::MAX }
        }
        RegSet([ones(end), ones(end.saturating_sub(64)), ones(end.saturating_sub(128)), ones(end.saturating_sub(192))])
    }

    /// The same bits for every 64 registers.
    #[inline]
    pub const fn repeating(bits: u64) -> RegSet {
        RegSet([bits; WORDS])
    }

    #[inline]
    pub fn range(range: Range<u32>) -> RegSet {
        RegSet::below(range.end) - RegSet::below(range.start)
    }

    #[inline]
    pub fn contains(&self, reg: u32) -> bool {
        self.0.get(reg as usize / 64).is_some_and(|word| word >> (reg % 64) & 1 != 0)
    }

    #[inline]
    pub fn contains_run(&self, first: u32, len: u32) -> bool {
        if len == 1 { self.contains(first) } else { (first..first + len).all(|reg| self.contains(reg)) }
    }

    #[inline]
    pub fn insert(&mut self, reg: u32) {
        self.0[reg as usize / 64] |= 1 << (reg % 64);
    }

    #[inline]
    pub fn insert_run(&mut self, first: u32, len: u32) {
        if len == 1 { self.insert(first) } else { (first..first + len).for_each(|reg| self.insert(reg)) }
    }

    #[inline]
    pub fn remove(&mut self, reg: u32) {
        self.0[reg as usize / 64] &= !(1 << (reg % 64));
    }

    #[inline]
    pub fn remove_run(&mut self, first: u32, len: u32) {
        if len == 1 { self.remove(first) } else { *self -= RegSet::range(first..first + len) }
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn first(&self) -> Option<u32> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word as u32 + self.0[word].trailing_zeros())
    }

    /// One past the highest member.
    #[inline]
    pub fn end(&self) -> u32 {
        self.0.iter().rposition(|&word| word != 0).map_or(0, |at| 64 * (at as u32 + 1) - self.0[at].leading_zeros())
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..).zip(self.0).flat_map(|(word, mut bits): (u32, u64)| {
            std::iter::from_fn(move || {
                let reg = (bits != 0).then(|| 64 * word + bits.trailing_zeros());
                bits &= bits.wrapping_sub(1);
                reg
            })
        })
    }

    /// The highest of the members' values, and the last member that has it.
    pub(crate) fn highest(&self, values: &[u32]) -> Option<(u32, u32)> {
        const GROUP: usize = u16::BITS as usize;
        let groups = values.as_chunks::<GROUP>().0.iter().enumerate().filter_map(|(index, group)| {
            let highest = match (self.0[index * GROUP / 64] >> (index * GROUP % 64)) as u16 {
                0 => return None,
                // Most groups are full, and this vectorises.
                u16::MAX => group.iter().copied().fold(0, u32::max),
                members => (0..GROUP).map(|at| group[at] * u32::from(members >> at & 1)).fold(0, u32::max),
            };
            Some((highest, (index * GROUP) as u32))
        });
        let (value, first) = groups.max()?;
        let reg = (first..first + GROUP as u32).rfind(|&reg| self.contains(reg) && values[reg as usize] == value)?;
        Some((value, reg))
    }

    /// The multiples of `align` (1, 2 or 4) at which `len` members follow one another.
    pub fn run_starts(mut self, len: u32, align: u32) -> RegSet {
        let mut covered = 1;
        while covered < len {
            let step = covered.min(len - covered);
            let above = |word: usize| self.0.get(word + 1).map_or(0, |next| next << (64 - step));
            self = self & RegSet(std::array::from_fn(|word| self.0[word] >> step | above(word)));
            covered += step;
        }
        let multiples = match align {
            1 => u64::MAX,
            2 => 0x5555_5555_5555_5555,
            _ => 0x1111_1111_1111_1111,
        };
        self & RegSet::repeating(multiples)
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        RegSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Sub for RegSet {
    type Output = RegSet;

    #[inline]
    fn sub(self, other: RegSet) -> RegSet {
        RegSet(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        *self = *self | other;
    }
}

impl SubAssign for RegSet {
    #[inline]
    fn sub_assign(&mut self, other: RegSet) {
        *self = *self - other;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_value_is_a_members() {
        let values: Vec<u32> = (0..RegSet::CAPACITY).map(|reg| reg % 50).collect();
        assert_eq!(RegSet::range(10..140).highest(&values), Some((49, 99)));
        assert_eq!(RegSet::range(50..51).highest(&values), Some((0, 50)));
        assert_eq!(RegSet::EMPTY.highest(&values), None);
    }

    #[test]
    fn runs_cross_words_and_keep_alignment() {
        let set = RegSet::range(1..4) | RegSet::range(61..70);
        assert_eq!(set.run_starts(3, 1).first(), Some(1));
        assert_eq!(set.run_starts(7, 2).iter().collect::<Vec<_>>(), [62]);
        assert_eq!(set.run_starts(7, 4).first(), None);
        assert_eq!((set.count(), set.end()), (12, 70));
    }
}
