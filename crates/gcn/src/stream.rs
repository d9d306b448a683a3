//! Allocated code as a flat list: what the passes after register allocation work on.

use wavecc_isa::{Inst, Op};

/// Numbered densely from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug)]
// Every pass matches on each item, which is cheaper with a tag of its own than with one hidden in an operand.
#[repr(u8)]
pub enum Item {
    Label(Label),
    Inst(Inst),
    /// `s_branch` or an `s_cbranch_*`.
    Branch(Op, Label),
    /// Puts a symbol's address in the SGPR pair at `sgpr`, relative to the program counter. It clobbers SCC.
    Address {
        sgpr: u8,
        symbol: u32,
    },
    /// A wait that the memory model asks for, as [`Wait`] bits. It is dropped where nothing can be outstanding.
    Wait(u16),
    /// Made from `Address` by the late passes. The literal of the instruction before it is half of the distance from
    /// the end of the last `s_getpc_b64` to the symbol.
    Relocation {
        symbol: u32,
        is_high_half: bool,
    },
}

/// Kinds of memory operation to wait for.
pub struct Wait;

impl Wait {
    pub const VECTOR_LOADS: u16 = 1;
    pub const VECTOR_STORES: u16 = 1 << 1;
    pub const LDS: u16 = 1 << 2;
    pub const SCALAR_LOADS: u16 = 1 << 3;
    /// The scalar loads so far, but not until the next store or barrier. A vector store can overtake them.
    pub const SCALAR_LOADS_AT_STORE: u16 = 1 << 4;
}

#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub items: Vec<Item>,
    pub label_count: u32,
    /// Other functions start with their caller's operations outstanding, and finish their own before they return.
    pub is_kernel: bool,
    pub preload: Option<crate::mir::Preload>,
    /// No flat instruction can reach LDS, as when all of them stand for global accesses on GFX7 and GFX8. Their
    /// results then arrive in order.
    pub flat_is_global: bool,
    /// SGPRs and VGPRs up to the highest in use, without VCC and the other special registers.
    pub sgprs: u32,
    pub vgprs: u32,
    pub uses_vcc: bool,
    /// Bytes per lane, spills included.
    pub scratch_bytes: u32,
    /// Dwords spilled from each file.
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
}
