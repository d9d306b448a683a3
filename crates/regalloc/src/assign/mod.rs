//! The SSA allocator: one walk over the blocks in order that gives every piece a register.
//!
//! Pieces move one by one, and a tuple needs consecutive registers only while an instruction names it. So a crowded
//! or fragmented file never blocks the walk: pieces in the way step aside, or go to memory when the file is full.
//! A piece may be in different places in different blocks, and copies on the edges reconcile them afterwards.

mod blocks;
mod choose;
mod file;
mod insts;
mod resolve;
mod slots;
mod spill;

use crate::affinity::Affinity;
use crate::function::Function;
use crate::liveness::Liveness;
use crate::parallel::{Copy, Sequencer};
use crate::{Allocation, Place, RegSet, refill};
use file::RegisterFile;
use spill::Spills;

/// The registers that an allocation may use.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    /// Pinned operands may lie outside these.
    pub usable: RegSet,
    /// Registers from this one up cost occupancy, so moves are preferred to them. Spills are not.
    pub comfortable: u32,
    /// Registers that the function has to save before it uses them, so they come last.
    pub costly: RegSet,
    /// A tuple is aligned to its size rounded up to a power of two, but to no more than this: 1, 2 or 4.
    pub max_align: u32,
    /// Whether the target can exchange two registers. If not, one usable register is kept for that.
    pub can_swap: bool,
    /// Whether two instructions can issue together if one writes an even register and the other an odd one.
    pub has_banks: bool,
}

impl Registers {
    #[inline]
    pub(crate) fn align(&self, dwords: u32) -> u32 {
        dwords.next_power_of_two().min(self.max_align)
    }
}

/// The operands of one instruction do not fit in the usable registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooFewRegisters;

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct SsaAllocator {
    live: Liveness,
    state: State,
}

#[derive(Default)]
struct State {
    affinity: Affinity,
    file: RegisterFile,
    spills: Spills,
    sequencer: Sequencer,
    /// The parallel copy before each instruction. A slot in it is still the number of the spilled piece.
    copies: Vec<Copy>,
    copy_starts: Vec<u32>,
    /// The register that each piece is defined in.
    birthplaces: Vec<u16>,
    /// Where each block expects its live-in pieces, in step with the liveness lists.
    entries: Vec<u16>,
    /// Where a block with one successor leaves that one's live-in pieces, and then its arguments.
    exits: Vec<u16>,
    exit_starts: Vec<u32>,
    /// Pieces pushed out of the way of the current instruction, and where their values are before it.
    displaced: Vec<(u32, Place)>,
    edge_copies: Vec<Copy>,
}

struct Walk<'a> {
    f: &'a Function,
    live: &'a Liveness,
    s: &'a mut State,
    out: &'a mut Allocation,
    registers: Registers,
    /// The usable registers that are open so far.
    allowed: RegSet,
    /// The homes of affinity sets, which other values keep out of if they can.
    wanted: RegSet,
    /// The registers that any instruction clobbers.
    volatile: RegSet,
    last_result: u32,
    block: usize,
    inst: usize,
}

impl SsaAllocator {
    /// Analyses a function for [`SsaAllocator::assign`], and returns the most dwords that are ever live.
    pub fn analyse(&mut self, f: &Function) -> u32 {
        self.live.compute(f);
        self.live.pressure
    }

    /// Allocates the function that was analysed last.
    pub fn assign(&mut self, f: &Function, registers: &Registers, out: &mut Allocation) -> Result<(), TooFewRegisters> {
        let (live, s) = (&self.live, &mut self.state);
        out.clear(f.operands.len());
        s.affinity.compute(f, live);
        s.file.reset(f.piece_count);
        s.spills.reset();
        s.copies.clear();
        s.copy_starts.clear();
        s.exits.clear();
        s.exit_starts.clear();
        s.displaced.clear();
        refill(&mut s.birthplaces, f.piece_count, file::DEAD);
        refill(&mut s.entries, live.live_in_total(), file::DEAD);
        let mut open = *registers;
        if !registers.can_swap {
            open.usable.remove(registers.usable.end().checked_sub(1).ok_or(TooFewRegisters)?);
        }
        let allowed = (open.usable - open.costly) & RegSet::below(registers.comfortable);
        let volatile = f.clobbers.iter().fold(RegSet::EMPTY, |all, &(_, some)| all | some);
        let mut walk = Walk {
            f,
            live,
            s,
            out,
            registers: open,
            allowed,
            wanted: RegSet::EMPTY,
            volatile,
            last_result: 0,
            block: 0,
            inst: 0,
        };
        for (block, data) in f.blocks.iter().enumerate() {
            walk.block = block;
            walk.start_inst(data.first);
            walk.enter_block();
            for inst in data.first + 1..data.last {
                walk.start_inst(inst);
                walk.assign_inst()?;
            }
            walk.start_inst(data.last);
            walk.leave_block();
        }
        walk.start_inst(f.insts.len());
        walk.resolve(registers.usable);
        Ok(())
    }
}

impl Walk<'_> {
    #[inline]
    fn start_inst(&mut self, inst: usize) {
        self.inst = inst;
        self.s.copy_starts.push(self.s.copies.len() as u32);
    }

    #[inline]
    fn free(&self) -> RegSet {
        self.allowed - self.s.file.occupied
    }

    /// Opens one more register outside `avoid`, if there is one.
    fn grow(&mut self, avoid: RegSet) -> bool {
        let closed = self.registers.usable - self.allowed - avoid;
        (closed - self.registers.costly).first().or(closed.first()).inspect(|&reg| self.allowed.insert(reg)).is_some()
    }
}
