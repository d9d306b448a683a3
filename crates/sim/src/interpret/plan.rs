//! What is worked out once for a function: where its values lie in a frame, and the order in which lanes rejoin.
//!
//! A frame is an array of 64-bit words. Each lane of a value takes whole words, and its unused bits are zero.

use super::{GARBAGE, mask};
use cranelift_entity::SecondaryMap;
use std::ops::Range;
use wavecc_ir::{Block, Effects, Function, Intrinsic, Module, Opcode, Symbol, Type, Value, Verifier};

pub(super) const MAX_FRAME_WORDS: usize = 1 << 22;

pub fn lane_words(ty: Type) -> usize {
    ty.element_bits().div_ceil(64) as usize
}

#[inline]
pub fn words(ty: Type) -> usize {
    lane_words(ty) * ty.lanes() as usize
}

/// Visits each of a value's words with the position and number of its bits in memory.
#[inline]
fn for_each_word(ty: Type, mut visit: impl FnMut(usize, usize, u32)) {
    let (bits, per_lane) = (ty.element_bits() as usize, lane_words(ty));
    for lane in 0..ty.lanes() as usize {
        for word in 0..per_lane {
            visit(lane * per_lane + word, lane * bits + word * 64, (bits - word * 64).min(64) as u32);
        }
    }
}

/// Reads a value as it lies in memory, with its lanes end to end.
#[inline]
pub fn unpack(ty: Type, bytes: &[u8], value: &mut [u64]) {
    for_each_word(ty, |word, position, bits| {
        let covering = &bytes[position / 8..(position + bits as usize).div_ceil(8)];
        let window = covering.iter().rev().fold(0u128, |window, &byte| window << 8 | u128::from(byte));
        value[word] = (window >> (position % 8)) as u64 & mask(bits);
    });
}

#[inline]
pub fn pack(ty: Type, value: &[u64], bytes: &mut [u8]) {
    bytes.fill(0);
    for_each_word(ty, |word, position, bits| {
        let window = (u128::from(value[word]) << (position % 8)).to_le_bytes();
        let covering = &mut bytes[position / 8..(position + bits as usize).div_ceil(8)];
        covering.iter_mut().zip(window).for_each(|(byte, bits)| *byte |= bits);
    });
}

pub fn fill_with_garbage(ty: Type, value: &mut [u64]) {
    for_each_word(ty, |word, _, bits| value[word] = GARBAGE & mask(bits));
}

/// Visits every parameter, instruction and operand in the blocks that the entry reaches.
pub fn for_each_value(func: &Function, mut visit: impl FnMut(Value)) {
    let mut seen = SecondaryMap::<Block, bool>::new();
    let mut stack = if func.is_declaration() { Vec::new() } else { vec![Function::ENTRY] };
    while let Some(block) = stack.pop() {
        let data = &func.blocks[block];
        let operands = data.insts.iter().flat_map(|&inst| func.args(inst));
        data.params.iter().chain(&data.insts).chain(operands).copied().for_each(&mut visit);
        data.terminator.for_each_use(&mut visit);
        stack.extend(func.successors(block).filter(|&next| !std::mem::replace(&mut seen[next], true)));
    }
}

/// Whether an intrinsic must be done by the active lanes of a wave together.
pub fn is_collective(intrinsic: Intrinsic) -> bool {
    intrinsic.effects() == Effects::Convergent || intrinsic == Intrinsic::WaveBarrier
}

pub struct Plan {
    places: SecondaryMap<Value, u32>,
    /// A fresh frame, with the constants in place.
    pub frame: Vec<u64>,
    /// Each slot of fixed size, with its offset in the function's private memory.
    pub slots: Vec<(Value, u64)>,
    pub private_bytes: u64,
    pub private_align: u64,
    pub has_collectives: bool,
    /// The position of each block in reverse postorder.
    pub order: SecondaryMap<Block, u32>,
    /// The positions of the headers of the loops around each block, outermost first.
    pub loops: SecondaryMap<Block, Vec<u32>>,
}

impl Plan {
    pub fn new(module: &Module, func: &Function, address: impl Fn(Symbol) -> u64) -> Result<Plan, String> {
        let mut plan = Plan {
            places: SecondaryMap::with_default(u32::MAX),
            frame: Vec::new(),
            slots: Vec::new(),
            private_bytes: 0,
            private_align: 1,
            has_collectives: false,
            order: SecondaryMap::new(),
            loops: SecondaryMap::new(),
        };
        for_each_value(func, |value| {
            if plan.places[value] == u32::MAX && plan.frame.len() <= MAX_FRAME_WORDS {
                plan.place(func, value, &address);
            }
        });
        if plan.frame.len() > MAX_FRAME_WORDS {
            return Err(format!("`{}` has too many values to interpret", func.name));
        }
        let mut verifier = Verifier::default();
        verifier.function(module, func).map_err(|error| error.to_string())?;
        verifier.reverse_postorder().iter().zip(0..).for_each(|(&block, position)| plan.order[block] = position);
        Ok(plan)
    }

    fn place(&mut self, func: &Function, value: Value, address: impl Fn(Symbol) -> u64) {
        let (start, ty) = (self.frame.len(), func.ty(value));
        self.places[value] = start as u32;
        self.frame.resize(start + words(ty), 0);
        match func.op(value) {
            Opcode::Const(bits) => self.frame[start] = bits.get(),
            Opcode::Address(symbol) => self.frame[start] = address(symbol) & mask(ty.bits()),
            Opcode::Undef => fill_with_garbage(ty, &mut self.frame[start..]),
            Opcode::Alloca { bytes, align_log2 } if func.args(value).is_empty() => {
                let offset = self.private_bytes.next_multiple_of(1 << align_log2);
                self.slots.push((value, offset));
                self.private_bytes = offset + u64::from(bytes);
                self.private_align = self.private_align.max(1 << align_log2);
            }
            Opcode::Intrinsic(intrinsic) => self.has_collectives |= is_collective(intrinsic),
            _ => {}
        }
    }

    #[inline]
    pub fn start(&self, value: Value) -> usize {
        self.places[value] as usize
    }

    #[inline]
    pub fn range(&self, func: &Function, value: Value) -> Range<usize> {
        self.start(value)..self.start(value) + words(func.ty(value))
    }

    /// A loop is its header and the later blocks that reach an edge back to it.
    pub fn find_loops(&mut self, func: &Function) {
        let mut blocks: Vec<_> =
            func.blocks.keys().filter(|&block| block == Function::ENTRY || self.order[block] > 0).collect();
        blocks.sort_by_key(|&block| self.order[block]);
        let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
        for &block in &blocks {
            func.successors(block).for_each(|next| predecessors[next].push(block));
        }
        for header in blocks {
            let position = self.order[header];
            let mut stack = predecessors[header].clone();
            while let Some(block) = stack.pop() {
                if self.order[block] >= position && self.loops[block].last() != Some(&position) {
                    self.loops[block].push(position);
                    stack.extend(&predecessors[block]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_lie_end_to_end_in_memory() {
        for (ty, value, bytes) in [
            (Type::I1.vector(10), &[1, 0, 0, 1, 0, 0, 0, 0, 0, 1][..], &[9, 2][..]),
            (Type::int(12).vector(2), &[0xabc, 0x123], &[0xbc, 0x3a, 0x12]),
            (Type::int(68), &[1, 0xf], &[1, 0, 0, 0, 0, 0, 0, 0, 0xf]),
        ] {
            let (mut packed, mut unpacked) = (vec![0xff; bytes.len()], vec![0; value.len()]);
            pack(ty, value, &mut packed);
            unpack(ty, bytes, &mut unpacked);
            assert_eq!((&packed[..], &unpacked[..]), (bytes, value), "{ty}");
        }
    }
}
