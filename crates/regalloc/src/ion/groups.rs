//! Gathers pieces into the units that regalloc2 allocates, which cannot be split or joined without copies.
//!
//! A group is a tuple, with the tuples that are defined in the same block only to be built into it. A plain copy is
//! another name for its source.

use crate::function::{Function, Inst, Role};
use crate::{Reg, Registers, refill};

#[derive(Clone, Copy)]
pub struct Group {
    pub dwords: u32,
    /// The first and last instruction at which it may be live.
    pub lifetime: (usize, usize),
    pub pin: Option<u8>,
    /// The group that it has become part of, and where.
    parent: Option<(usize, u32)>,
    is_param: bool,
    /// The operand of a real instruction that has read it last.
    last_read: Option<usize>,
}

#[derive(Default)]
pub struct Groups {
    all: Vec<Group>,
    /// Each piece's first group and its offset in it.
    members: Vec<(u32, u32)>,
    loops: Vec<(usize, usize)>,
    /// By operand: whether a later instruction of the block reads the group too.
    pub is_read_again: Vec<bool>,
}

impl std::ops::Index<usize> for Groups {
    type Output = Group;

    #[inline]
    fn index(&self, group: usize) -> &Group {
        &self.all[group]
    }
}

impl Groups {
    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The groups that are not part of another, in the order of their last definitions.
    pub fn roots(&self) -> impl Iterator<Item = (usize, &Group)> {
        self.all.iter().enumerate().filter(|(_, group)| group.parent.is_none())
    }

    /// The group of a register, and the register's offset in it.
    #[inline]
    pub fn locate(&self, reg: Reg) -> (usize, u32) {
        let (group, mut offset) = self.members[reg.first_piece() as usize];
        let mut group = group as usize;
        while let Some((parent, at)) = self.all[group].parent {
            (group, offset) = (parent, offset + at);
        }
        (group, offset)
    }

    pub fn compute(&mut self, f: &Function, registers: &Registers) {
        self.all.clear();
        self.loops.clear();
        refill(&mut self.is_read_again, f.operands.len(), false);
        refill(&mut self.members, f.piece_count, (0, 0));
        for (block, data) in f.blocks.iter().enumerate() {
            self.loops.extend(f.last_latch(block).map(|latch| (data.first, f.blocks[latch].last)));
            for (at, &inst) in (data.first..).zip(&f.insts[data.first..=data.last]) {
                for (operand, reg) in f.regs(inst.uses()) {
                    let (group, _) = self.locate(reg);
                    let group = &mut self.all[group];
                    group.lifetime.1 = at;
                    if !matches!(inst.role, Role::Build | Role::Edge)
                        && let Some(earlier) = group.last_read.replace(operand)
                    {
                        self.is_read_again[earlier] = earlier >= f.params(block).start;
                    }
                }
                if inst.role == Role::Build && self.rename(f, registers, inst) {
                    continue;
                }
                for (operand, reg) in f.regs(inst.defs()) {
                    let (pin, is_param) = (f.operands[operand].pin, inst.role == Role::Params);
                    self.name(reg, self.all.len(), 0);
                    self.all.push(Group {
                        dwords: reg.dwords(),
                        lifetime: (at, at + 1),
                        pin,
                        parent: None,
                        is_param,
                        last_read: None,
                    });
                }
                if inst.role == Role::Build {
                    self.absorb_sources(f, registers, inst, data.first);
                }
            }
        }
        for Group { lifetime: (start, end), .. } in &mut self.all {
            let entered = self.loops.iter().find(|&&(first, last)| *start < first && (first..last).contains(end));
            *end = entered.map_or(*end, |&(_, last)| last);
        }
    }

    fn name(&mut self, reg: Reg, group: usize, offset: u32) {
        reg.for_each_piece(|at, piece| self.members[piece] = (group as u32, offset + at));
    }

    /// Makes a `Build` another name for its sources, if they already lie end to end.
    fn rename(&mut self, f: &Function, registers: &Registers, inst: Inst) -> bool {
        let tuple = f.reg(inst.defs().start);
        let Some((group, start)) = f.operands[inst.uses().start].reg().map(|reg| self.locate(reg)) else {
            return false;
        };
        let mut offset = start;
        for operand in &f.operands[inst.uses()] {
            if operand.reg().is_none_or(|reg| self.locate(reg) != (group, offset)) {
                return false;
            }
            offset += operand.dwords();
        }
        let is_aligned = start % registers.align(tuple.dwords()) == 0;
        self.name(tuple, group, start);
        is_aligned
    }

    fn absorb_sources(&mut self, f: &Function, registers: &Registers, inst: Inst, block_start: usize) {
        let (whole, mut offset) = (self.all.len() - 1, 0);
        for operand in &f.operands[inst.uses()] {
            if let Some((part, _)) = operand.reg().map(|reg| self.locate(reg)).filter(|&(part, _)| part != whole) {
                let Group { dwords, lifetime: (start, _), pin, is_param, .. } = self.all[part];
                let is_free = pin.is_none() && !is_param && start >= block_start;
                if is_free && dwords == operand.dwords() && offset % registers.align(dwords) == 0 {
                    self.all[part].parent = Some((whole, offset));
                    self.all[whole].lifetime.0 = self.all[whole].lifetime.0.min(start);
                }
            }
            offset += operand.dwords();
        }
    }
}
