//! Value numbering: a hash table from an operation and its operands to the last instruction that computed it.

use crate::Cfg;
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use wavecc_ir::{Block, Function, Value};

#[derive(Clone, Copy, Default)]
struct Slot {
    /// Zero marks an empty slot.
    hash: u32,
    value: u32,
    block: u32,
}

#[derive(Default)]
pub(super) struct Numbering {
    /// A power of two of them, probed linearly and at most two thirds full.
    slots: Vec<Slot>,
    used: usize,
    /// The slots before the table last grew.
    spare: Vec<Slot>,
}

impl Numbering {
    pub fn reset(&mut self, expected: usize) {
        crate::refill(&mut self.slots, (expected * 3 / 2).next_power_of_two().max(64), Slot::default());
        self.used = 0;
    }

    /// An equal instruction that dominates `block`; failing that, `value`, which is remembered.
    #[inline(always)]
    pub fn find_or_add(&mut self, func: &Function, cfg: &Cfg, value: Value, block: Block) -> Value {
        let (inst, args) = (&func.values[value], func.args(value));
        let mut hasher = FxHasher::default();
        (std::mem::discriminant(&inst.op), inst.ty).hash(&mut hasher);
        crate::for_each_operand(args, |arg| arg.hash(&mut hasher));
        let hash = hasher.finish() as u32 | 1 << 31;
        let slots = &mut self.slots[..];
        let mask = slots.len() - 1;
        let mut index = hash as usize & mask;
        let new = Slot { hash, value: value.as_u32(), block: block.as_u32() };
        while slots[index].hash != 0 {
            let slot = slots[index];
            let other = Value::from_u32(slot.value);
            if slot.hash == hash && func.op(other) == inst.op && func.ty(other) == inst.ty && func.args(other) == args {
                if cfg.dominates(Block::from_u32(slot.block), block) {
                    return other;
                }
                slots[index] = new;
                return value;
            }
            index = (index + 1) & mask;
        }
        slots[index] = new;
        self.used += 1;
        if self.used * 3 > slots.len() * 2 {
            self.grow();
        }
        value
    }

    #[cold]
    fn grow(&mut self) {
        crate::refill(&mut self.spare, self.slots.len() * 2, Slot::default());
        std::mem::swap(&mut self.slots, &mut self.spare);
        let mask = self.slots.len() - 1;
        for &slot in self.spare.iter().filter(|slot| slot.hash != 0) {
            let mut index = slot.hash as usize & mask;
            while self.slots[index].hash != 0 {
                index = (index + 1) & mask;
            }
            self.slots[index] = slot;
        }
    }
}
