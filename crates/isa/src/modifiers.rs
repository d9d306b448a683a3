//! The parts of an instruction that are not operands. The common ones are plain members; the rest share 128 bits,
//! so that DPP, SDWA, matrix and image instructions do not make every instruction larger.

use crate::Modifier;

/// Everything in an instruction that is not an operand. Bit `i` of a mask belongs to `src[i]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// In this order, `pack` reads the members a word at a time.
#[repr(C)]
pub struct Modifiers {
    /// The immediate byte offset of any memory instruction, SMEM included; `offset0` of a two-address DS one.
    pub offset: i32,
    /// Also `neg_lo` of packed instructions.
    pub neg: u8,
    pub neg_hi: u8,
    pub abs: u8,
    /// Bit 3 is the destination's half. Also the `.h` of a 16-bit operand, in every form.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    /// 1 doubles, 2 quadruples and 3 halves the result.
    pub omod: u8,
    /// The temporal hint of GFX12. Bit 0 makes an atomic return.
    pub th: u8,
    pub scope: u8,
    pub clamp: bool,
    /// Also `sc0`. Before GFX12 it makes an atomic return.
    pub glc: bool,
    /// Also `nt`.
    pub slc: bool,
    pub dlc: bool,
    /// Also `scc`.
    pub sc1: bool,
    pub offen: bool,
    pub idxen: bool,
    pub addr64: bool,
    pub offset1: u8,
    /// The other modifiers, reached through `get` and `set`. They hold the hardware's values, so SDWA needs its
    /// selectors set (6 is `DWORD`) and DPP its masks.
    pub rare: RareModifiers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RareModifiers([u32; 4]);

/// The most address registers, after the first, that an image instruction can list.
pub(crate) const MAX_FURTHER_ADDRESSES: usize = 12;
const ADDRESS_COUNT_SHIFT: u32 = 28;

/// A modifier's word, shift and width in `Packed`. Modifiers that no instruction has together share bits.
const fn place(modifier: Modifier) -> (usize, u32, u32) {
    use Modifier::*;
    match modifier {
        Offset => (0, 0, 32),
        Neg | NegLo => (1, 0, 8),
        NegHi => (1, 8, 8),
        Abs => (1, 16, 8),
        OpSel => (1, 24, 8),
        OpSelHi => (2, 0, 8),
        Omod => (2, 8, 8),
        Th => (2, 16, 8),
        Scope => (2, 24, 8),
        Offset1 => (3, 0, 8),
        Clamp => (3, 8, 1),
        Glc | Sc0 => (3, 9, 1),
        Slc | Nt => (3, 10, 1),
        Dlc => (3, 11, 1),
        Scc | Sc1 => (3, 12, 1),
        Offen => (3, 13, 1),
        Idxen => (3, 14, 1),
        Addr64 => (3, 15, 1),
        Gds => (4, 0, 1),
        Lds => (4, 1, 1),
        Tfe => (4, 2, 1),
        ZeroOffset => (4, 3, 1),
        Dmask => (4, 4, 4),
        Dim => (4, 8, 3),
        Unorm => (4, 11, 1),
        R128 => (4, 12, 1),
        A16 => (4, 13, 1),
        Lwe => (4, 14, 1),
        Da => (4, 15, 1),
        D16 => (4, 16, 1),
        Format => (4, 17, 7),
        High => (4, 24, 1),
        Fi => (4, 25, 1),
        // Words 5 to 7 hold an image instruction's further addresses instead.
        DppCtrl => (5, 0, 9),
        RowMask => (5, 9, 4),
        BankMask => (5, 13, 4),
        BoundCtrl => (5, 17, 1),
        Dpp8 => (5, 0, 24),
        Bitop3 => (5, 24, 8),
        Sext => (6, 0, 2),
        DstSel => (6, 2, 3),
        DstUnused => (6, 5, 2),
        Src0Sel => (6, 7, 3),
        Src1Sel => (6, 10, 3),
        ByteSel => (6, 13, 2),
        DstByte => (6, 15, 2),
        IndexKey => (6, 17, 2),
        Cbsz => (6, 19, 3),
        Abid => (6, 22, 4),
        Blgp => (6, 26, 3),
        MatrixNeg => (6, 29, 3),
        Scale0 => (7, 0, 9),
        Scale1 => (7, 9, 9),
        WaitExp | WaitVdst | WaitVaVdst => (7, 0, 4),
        WaitVmVsrc => (7, 4, 1),
        Target => (7, 18, 6),
        Done => (7, 24, 1),
        Compr => (7, 25, 1),
        Vm => (7, 26, 1),
        RowEn => (7, 27, 1),
    }
}

/// `place` as a table of word, shift and mask.
static PLACES: [(u8, u8, u32); Modifier::COUNT] = {
    let mut places = [(0, 0, 0); Modifier::COUNT];
    let mut index = 0;
    while index < Modifier::COUNT {
        let (word, shift, width) = place(Modifier::ALL[index]);
        places[index] = (word as u8, shift as u8, u32::MAX >> (32 - width));
        index += 1;
    }
    places
};

/// All modifiers as bit fields, so that the generic routines can reach any of them without a branch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Packed([u32; 8]);

impl Packed {
    #[inline]
    pub fn get(&self, modifier: Modifier) -> u32 {
        let (word, shift, mask) = PLACES[modifier as usize];
        self.0[usize::from(word & 7)] >> shift & mask
    }

    #[inline]
    pub fn set(&mut self, modifier: Modifier, value: u32) {
        let (word, shift, mask) = PLACES[modifier as usize];
        let word = &mut self.0[usize::from(word & 7)];
        *word = *word & !(mask << shift) | (value & mask) << shift;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    pub fn unpack(self) -> Modifiers {
        let [offset, masks, small, flags, rare @ ..] = self.0;
        let [neg, neg_hi, abs, op_sel] = masks.to_le_bytes();
        let [op_sel_hi, omod, th, scope] = small.to_le_bytes();
        let [clamp, glc, slc, dlc, sc1, offen, idxen, addr64] = std::array::from_fn(|bit| flags >> (8 + bit) & 1 != 0);
        let (offset, offset1, rare) = (offset as i32, flags as u8, RareModifiers(rare));
        #[rustfmt::skip]
        let all = Modifiers {
            offset, offset1, neg, neg_hi, abs, op_sel, op_sel_hi, omod, clamp, glc, slc, dlc, sc1, th, scope,
            offen, idxen, addr64, rare,
        };
        all
    }
}

impl Modifiers {
    #[inline]
    pub(crate) fn pack(&self) -> Packed {
        let flags = [self.clamp, self.glc, self.slc, self.dlc, self.sc1, self.offen, self.idxen, self.addr64];
        // The multiplication gathers the low bit of each byte in the top one.
        let flags = (u64::from_le_bytes(flags.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32;
        let masks = u32::from_le_bytes([self.neg, self.neg_hi, self.abs, self.op_sel]);
        let small = u32::from_le_bytes([self.op_sel_hi, self.omod, self.th, self.scope]);
        let [a, b, c, d] = self.rare.0;
        Packed([self.offset as u32, masks, small, flags << 8 | u32::from(self.offset1), a, b, c, d])
    }

    /// Means nothing for a modifier that the instruction's form lacks.
    #[inline]
    pub fn get(&self, modifier: Modifier) -> u32 {
        self.pack().get(modifier)
    }

    #[inline]
    pub fn is_set(&self, modifier: Modifier) -> bool {
        self.get(modifier) != 0
    }

    /// Keeps only the bits of `value` that the modifier has.
    pub fn set(&mut self, modifier: Modifier, value: u32) {
        let mut packed = self.pack();
        packed.set(modifier, value);
        *self = packed.unpack();
    }

    #[must_use]
    pub fn with(mut self, modifier: Modifier, value: u32) -> Self {
        self.set(modifier, value);
        self
    }

    /// The first VGPR of each part of an image address after the one in `src`. Empty if the address is one tuple.
    pub fn further_addresses(&self) -> impl ExactSizeIterator<Item = u8> + use<> {
        let [first, words @ ..] = self.rare.0;
        (0..(first >> ADDRESS_COUNT_SHIFT) as usize).map(move |index| words[index / 4].to_le_bytes()[index % 4])
    }

    /// Keeps at most twelve.
    pub fn set_further_addresses(&mut self, vgprs: &[u8]) {
        let count = vgprs.len().min(MAX_FURTHER_ADDRESSES);
        let [first, words @ ..] = &mut self.rare.0;
        *first = *first & ((1 << ADDRESS_COUNT_SHIFT) - 1) | (count as u32) << ADDRESS_COUNT_SHIFT;
        *words = [0; 3];
        for (index, &vgpr) in vgprs[..count].iter().enumerate() {
            words[index / 4] |= u32::from(vgpr) << (index % 4 * 8);
        }
    }
}
