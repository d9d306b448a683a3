//! A function in the form that regalloc2 reads, for its allocator and its checker.

use crate::function::Function;
use regalloc2::{Block, Inst, InstRange, Operand, PRegSet, RegClass, VReg};

/// Lists laid end to end.
pub struct Lists<T> {
    pub items: Vec<T>,
    ranges: Vec<(u32, u32)>,
    /// Where the list that has not ended yet starts.
    open: u32,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Lists { items: Vec::new(), ranges: Vec::new(), open: 0 }
    }
}

impl<T> Lists<T> {
    fn clear(&mut self) {
        self.items.clear();
        self.ranges.clear();
        self.open = 0;
    }

    #[inline]
    pub fn end_list(&mut self) {
        let end = self.items.len() as u32;
        self.ranges.push((std::mem::replace(&mut self.open, end), end));
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.ranges.len()
    }

    pub fn starts(&self) -> impl Iterator<Item = u32> {
        self.ranges.iter().map(|&(start, _)| start)
    }

    /// How many items the list that has not ended yet has.
    #[inline]
    pub fn open_len(&self) -> usize {
        self.items.len() - self.open as usize
    }

    #[inline]
    fn get(&self, list: usize) -> &[T] {
        let (start, end) = self.ranges[list];
        &self.items[start as usize..end as usize]
    }
}

#[derive(Default)]
pub struct View {
    /// A list per instruction.
    pub operands: Lists<Operand>,
    /// These have a list per block.
    pub params: Lists<VReg>,
    pub arguments: Lists<VReg>,
    successors: Lists<Block>,
    predecessors: Lists<Block>,
    block_ends: Vec<usize>,
    /// For each instruction that ends a block, whether it returns.
    returns: Vec<Option<bool>>,
    vreg_count: usize,
}

impl View {
    pub fn clear(&mut self) {
        self.operands.clear();
        self.params.clear();
        self.arguments.clear();
        self.successors.clear();
        self.predecessors.clear();
        self.block_ends.clear();
        self.returns.clear();
        self.vreg_count = 0;
    }

    pub fn new_vreg(&mut self, class: RegClass) -> VReg {
        self.vreg_count += 1;
        VReg::new(self.vreg_count - 1, class)
    }

    /// Ends the counterpart of a block of `f` with a branch or return.
    pub fn end_block(&mut self, f: &Function, block: usize) {
        self.returns.resize(self.operands.count(), None);
        self.returns.push(Some(f.successors(block).is_empty()));
        self.operands.end_list();
        self.block_ends.push(self.operands.count());
        self.params.end_list();
        self.arguments.end_list();
        for (lists, blocks) in
            [(&mut self.successors, f.successors(block)), (&mut self.predecessors, f.predecessors(block))]
        {
            lists.items.extend(blocks.iter().map(|&block| Block(block)));
            lists.end_list();
        }
    }
}

impl regalloc2::Function for View {
    fn num_insts(&self) -> usize {
        self.operands.count()
    }

    fn num_blocks(&self) -> usize {
        self.block_ends.len()
    }

    fn entry_block(&self) -> Block {
        Block(0)
    }

    #[inline]
    fn block_insns(&self, block: Block) -> InstRange {
        let start = block.index().checked_sub(1).map_or(0, |previous| self.block_ends[previous]);
        InstRange::new(Inst::new(start), Inst::new(self.block_ends[block.index()]))
    }

    #[inline]
    fn block_succs(&self, block: Block) -> &[Block] {
        self.successors.get(block.index())
    }

    #[inline]
    fn block_preds(&self, block: Block) -> &[Block] {
        self.predecessors.get(block.index())
    }

    #[inline]
    fn block_params(&self, block: Block) -> &[VReg] {
        self.params.get(block.index())
    }

    #[inline]
    fn is_ret(&self, inst: Inst) -> bool {
        self.returns[inst.index()] == Some(true)
    }

    #[inline]
    fn is_branch(&self, inst: Inst) -> bool {
        self.returns[inst.index()] == Some(false)
    }

    #[inline]
    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        self.arguments.get(block.index())
    }

    #[inline]
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        self.operands.get(inst.index())
    }

    #[inline]
    fn inst_clobbers(&self, _: Inst) -> PRegSet {
        PRegSet::empty()
    }

    fn num_vregs(&self) -> usize {
        self.vreg_count
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}

/// A machine with no registers yet.
pub fn empty_machine() -> regalloc2::MachineEnv {
    regalloc2::MachineEnv {
        preferred_regs_by_class: [PRegSet::empty(); 3],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}
