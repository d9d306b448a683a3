//! The machine IR: real opcodes and a few pseudos, in SSA until allocation.
//!
//! Blocks are in their final order, which is topological apart from back edges and keeps each loop together.
//! *Logical* edges say where a lane goes and *linear* edges where the wave goes. Neither graph has a critical edge.
//! EXEC, SCC, M0 and VCC are physical from the start. SCC may be live between any two instructions of a block, and
//! VCC where an instruction names it; only EXEC and M0 are live between blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;
use std::ops::Range;
use wavecc_ir::{Symbol, Value};
use wavecc_isa::{Form, Modifiers, Op, Operand};
pub use wavecc_regalloc::{File, Reg};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Reg(Reg),
    /// A register that must be at this index of its file while the instruction runs.
    Pinned(Reg, u16),
    /// An operand that is already final: a special register, an encoded constant, an immediate, or none.
    Final(Operand),
    /// A constant to copy, in a pseudo or on an edge. It is sign-extended to a wider destination.
    Const(u32),
    /// One dword of a `Build`, or a whole edge argument, that may hold anything.
    Undef,
}

impl Arg {
    #[inline]
    pub fn reg(&self) -> Option<Reg> {
        match *self {
            Arg::Reg(reg) | Arg::Pinned(reg, _) => Some(reg),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Definitions are the instruction's `dst` and uses its `src`, legal in its longest form without SDWA or DPP.
    /// The short form is chosen after allocation. If it has a literal that the long form cannot take, it is legal
    /// in the short one as it stands.
    Real(Op),
    /// Defines one register as its uses laid end to end; with one use it is a copy. A vector register may be built
    /// from scalar ones. With only constants it may be repeated instead of kept.
    Build,
    /// Opens the entry block and defines the pinned inputs.
    Entry,
    /// Leaves the function with its pinned uses: results, after the return address. A kernel has none.
    Return,
    /// Calls the address in its first use. The other uses and the definitions are pinned by the calling convention,
    /// and it clobbers SCC, VCC, M0 and the registers that a caller saves.
    Call,
    /// Defines a scalar pair as the address of `Program::symbols[index]`. It clobbers SCC.
    Address(u32),
    /// Waits for the memory operations in this set of `crate::stream::Wait` bits.
    Wait(u16),
    /// Inline assembly: `Program::templates[index]`. It clobbers SCC and M0.
    Assembly(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub flags: u8,
    pub def_count: u8,
    pub use_count: u16,
    /// Where the definitions start in `Program::args`; the uses follow.
    pub first_arg: u32,
    /// `Native` leaves the choice of a short or long form to the allocator's expansion.
    pub form: Form,
    pub mods: Modifiers,
    /// What it was selected for: an instruction, or the condition of a branch.
    pub origin: PackedOption<Value>,
}

impl Inst {
    /// The last use shares the first definition's register. The real instruction need not have it as an operand.
    pub const TIED: u8 = 1;
    /// No definition may overlap a use.
    pub const EARLY_CLOBBER: u8 = 1 << 1;
    /// Sets EXEC for its block, or feeds an instruction that does. Vector code goes after all of these.
    pub const OPENS_BLOCK: u8 = 1 << 2;
    /// Changes EXEC for the next block, or feeds the exit. Vector code goes before all of these.
    pub const CLOSES_BLOCK: u8 = 1 << 3;
    /// Stays, and in order, even if its results are unused.
    pub const SIDE_EFFECTS: u8 = 1 << 4;
    /// A load from memory that nothing writes before it, which may pass any store.
    pub const INVARIANT: u8 = 1 << 5;
    /// A scalar load from memory that a later store may overwrite.
    pub const PRECEDES_STORES: u8 = 1 << 6;

    #[inline]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    #[inline]
    pub fn defs(&self) -> Range<usize> {
        self.first_arg as usize..self.first_arg as usize + self.def_count as usize
    }

    #[inline]
    pub fn uses(&self) -> Range<usize> {
        self.defs().end..self.defs().end + self.use_count as usize
    }
}

/// How the wave leaves a block. These are the linear edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump(Block),
    /// `op` is an `s_cbranch_*`. If it tests VCC, the block's last instruction writes that.
    Branch {
        op: Op,
        taken: Block,
        otherwise: Block,
    },
    /// The last instruction is `Return`.
    End,
}

#[derive(Clone, Debug)]
pub struct BlockData {
    /// A range of `Program::insts`.
    pub insts: Range<u32>,
    pub exit: Exit,
    /// Empty for a block that only steers the wave, which may hold no vector code, and for the last block.
    pub logical_successors: SmallVec<[Block; 2]>,
    /// Whether lanes pass through this block.
    pub is_logical: bool,
    pub loop_depth: u16,
    /// Receive `scalar_args` of each linear predecessor.
    pub scalar_params: SmallVec<[Reg; 2]>,
    /// Receive `vector_args` of each logical predecessor.
    pub vector_params: SmallVec<[Reg; 2]>,
    /// For the only linear successor.
    pub scalar_args: SmallVec<[Arg; 2]>,
    /// For the only logical successor. They may be scalar registers, which this block then uses.
    pub vector_args: SmallVec<[Arg; 2]>,
}

impl BlockData {
    /// An empty block that starts at an index of `Program::insts`.
    pub fn new(start: u32, is_logical: bool, loop_depth: u16) -> BlockData {
        BlockData {
            insts: start..start,
            exit: Exit::End,
            logical_successors: SmallVec::new(),
            is_logical,
            loop_depth,
            scalar_params: SmallVec::new(),
            vector_params: SmallVec::new(),
            scalar_args: SmallVec::new(),
            vector_args: SmallVec::new(),
        }
    }
}

/// The leading dwords of a kernel's arguments that arrive in SGPRs.
#[derive(Clone, Copy, Debug)]
pub struct Preload {
    /// The pair with the address of the arguments.
    pub segment_sgpr: u8,
    pub first_sgpr: u8,
    pub dwords: u8,
}

/// What register allocation must know of the function's surroundings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub is_kernel: bool,
    /// Bytes per lane that stack slots take; spills go above them.
    pub stack_bytes: u32,
    pub makes_calls: bool,
    /// Whether it has matrix instructions that can accumulate in AGPRs.
    pub has_matrices: bool,
    /// Whether it moves the stack pointer by an amount that is only known at run time.
    pub has_dynamic_stack: bool,
    /// In a kernel, the SGPR pair with the flat scratch base, if flat instructions may reach the stack.
    pub flat_scratch_init: Option<u8>,
    /// In a kernel, the SGPR that receives the wave's scratch offset if scratch is used.
    pub wave_offset: u8,
    pub preload: Option<Preload>,
    pub lds_bytes: u32,
    /// Those that inline assembly clobbers, up to the highest.
    pub agprs: u32,
    pub max_workgroup_size: u32,
    /// From `amdgpu-waves-per-eu`; zero leaves an end open.
    pub waves_per_simd: (u32, u32),
}

impl Frame {
    /// It counts bytes per lane or, where scratch goes through a buffer, per wave.
    pub const STACK_POINTER: Operand = Operand::Sgpr { index: 32, dwords: 1 };
    pub const FRAME_POINTER: Operand = Operand::Sgpr { index: 33, dwords: 1 };
    pub const SCRATCH_BUFFER: Operand = Operand::Sgpr { index: 0, dwords: 4 };
    pub const RETURN_ADDRESS: u16 = 30;
    pub const STACK_ALIGN: u32 = 16;

    /// An empty frame with the limits that a function's attributes set.
    pub fn for_attributes(attributes: &wavecc_ir::Attributes) -> Frame {
        let (max_workgroup_size, waves_per_simd) =
            (attributes.max_workgroup_size(), attributes.waves_per_eu.unwrap_or((0, 0)));
        Frame { max_workgroup_size, waves_per_simd, ..Frame::default() }
    }

    /// Whether the stack pointer is past the frame. Otherwise it stays at the frame's start, and a kernel has none.
    pub fn moves_stack_pointer(&self) -> bool {
        self.makes_calls || self.has_dynamic_stack
    }

    /// The register with the start of the frame, which in a kernel is zero.
    pub fn base(&self) -> Option<Operand> {
        (!self.is_kernel).then_some(if self.moves_stack_pointer() {
            Frame::FRAME_POINTER
        } else {
            Frame::STACK_POINTER
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub blocks: PrimaryMap<Block, BlockData>,
    pub insts: Vec<Inst>,
    pub args: Vec<Arg>,
    pub piece_count: u32,
    pub symbols: Vec<Symbol>,
    pub templates: Vec<crate::assembly::Template>,
    pub frame: Frame,
    /// Whether any access goes through a pointer that may lead to LDS or the stack.
    pub has_flat_access: bool,
}

impl Program {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.insts.clear();
        self.args.clear();
        self.symbols.clear();
        self.templates.clear();
        (self.piece_count, self.frame, self.has_flat_access) = (0, Frame::default(), false);
    }

    #[inline]
    pub fn new_reg(&mut self, file: File, dwords: u32) -> Reg {
        self.piece_count += dwords;
        Reg::new(file, self.piece_count - dwords, dwords)
    }

    #[inline]
    pub fn defs(&self, inst: &Inst) -> &[Arg] {
        &self.args[inst.defs()]
    }

    #[inline]
    pub fn uses(&self, inst: &Inst) -> &[Arg] {
        &self.args[inst.uses()]
    }

    /// The definitions and the uses.
    #[inline]
    pub fn operands(&self, inst: &Inst) -> (&[Arg], &[Arg]) {
        self.args[inst.defs().start..inst.uses().end].split_at(inst.def_count.into())
    }

    #[inline]
    pub fn block_insts(&self, block: Block) -> &[Inst] {
        let range = &self.blocks[block].insts;
        &self.insts[range.start as usize..range.end as usize]
    }
}
