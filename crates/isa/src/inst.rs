//! One machine instruction with physical registers, the same for every generation.

use crate::Op;

/// A decoded instruction, or one that is ready to encode.
///
/// `dst` holds the written operands and `src` the read ones, each in the order of the assembly syntax of the
/// longest form. Every form of an operation has the same operands: the short form of `v_cndmask_b32` still has
/// `vcc` in `src[2]`. An accumulator that is tied to the destination (`v_fmac_f32`) appears in `dst` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub form: Form,
    pub dst: [Operand; 2],
    pub src: [Operand; 4],
    pub mods: Modifiers,
}

/// Which of an operation's encodings an instruction uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The format of the table row: `_e32` for VOP1, VOP2 and VOPC.
    #[default]
    Native,
    /// VOP1, VOP2 or VOPC promoted to VOP3.
    E64,
    Sdwa,
    Dpp,
    Dpp8,
    E64Dpp,
    E64Dpp8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    /// Absent, or `off`.
    #[default]
    None,
    Sgpr { index: u8, dwords: u8 },
    Vgpr { index: u8, dwords: u8 },
    Agpr { index: u8, dwords: u8 },
    Ttmp { index: u8, dwords: u8 },
    Special(Special),
    /// An inline constant by its operand code, 128 to 248.
    Inline(u8),
    /// The dword that follows the instruction.
    Literal(u32),
    /// A field that holds a plain number: a 16-bit immediate, or a branch offset in dwords.
    Imm(i32),
}

/// A named scalar register or source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Vcc,
    VccLo,
    VccHi,
    Exec,
    ExecLo,
    ExecHi,
    FlatScratch,
    FlatScratchLo,
    FlatScratchHi,
    M0,
    Null,
    Scc,
    Vccz,
    Execz,
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
}

/// Everything in an instruction that is not an operand. Bit `i` of a mask belongs to `src[i]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// The immediate byte offset of any memory instruction, SMEM included; `offset0` of a two-address DS one.
    pub offset: i32,
    pub offset1: u8,
    /// Also `neg_lo` of packed instructions.
    pub neg: u8,
    pub neg_hi: u8,
    pub abs: u8,
    /// Bit 3 is the destination's half.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub omod: u8,
    pub clamp: bool,
    /// Also `sc0`. Before GFX12 it makes an atomic return.
    pub glc: bool,
    /// Also `nt`.
    pub slc: bool,
    pub dlc: bool,
    /// Also `scc`.
    pub sc1: bool,
    /// The temporal hint of GFX12. Bit 0 makes an atomic return.
    pub th: u8,
    pub scope: u8,
    pub offen: bool,
    pub idxen: bool,
    pub addr64: bool,
}
