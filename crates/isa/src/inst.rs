//! One machine instruction with physical registers, the same for every generation.

use crate::{Format, Modifiers, Op, Special};

/// A decoded instruction, or one that is ready to encode.
///
/// `dst` holds the written operands and `src` the read ones, each in the order of the assembly syntax of the
/// longest form. Every form of an operation has the same operands: the short form of `v_cndmask_b32` still has
/// `vcc` in `src[2]`. An accumulator that is tied to the destination (`v_fmac_f32`) appears in `dst` alone.
///
/// | Kind | `dst` | `src` |
/// |---|---|---|
/// | SMEM | data | (store data), base, soffset or `None` |
/// | DS | data | addr, data, data1 |
/// | FLAT, GLOBAL, SCRATCH | data | addr, (store data), SGPR base or `None` |
/// | MUBUF, MTBUF | data | (store data), addr or `None`, descriptor, soffset |
/// | image | data | (store data), addr, descriptor, sampler |
///
/// An atomic that returns nothing has no `dst`. A buffer or scalar atomic returns into the first registers of its
/// data. `v_cmpx` has no `dst` with `Feature::NoSdstCmpx`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub form: Form,
    pub dst: [Operand; 2],
    pub src: [Operand; 4],
    pub mods: Modifiers,
    pub tag: Tag,
}

/// A number by which a compiler follows an instruction through its passes; zero if it has none. All tags are equal,
/// so that no decision can depend on one.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Tag(pub u32);

impl PartialEq for Tag {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Inst {
    /// An instruction in the format of its row, with the modifiers that assembly assumes when it names none.
    #[inline]
    pub fn new(op: Op, dst: &[Operand], src: &[Operand]) -> Self {
        let at = |operands: &[Operand], index: usize| operands.get(index).copied().unwrap_or_default();
        let op_sel_hi = if op.info().format == Format::Vop3p { (1 << op.info().src.len()) - 1 } else { 0 };
        Self {
            op,
            form: Form::Native,
            dst: std::array::from_fn(|index| at(dst, index)),
            src: std::array::from_fn(|index| at(src, index)),
            mods: Modifiers { op_sel_hi, ..Modifiers::default() },
            tag: Tag(0),
        }
    }

    #[must_use]
    pub fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }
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
    /// The first half of a VOPD pair. Pairs go through `encode_dual`, `decode_dual` and `print_dual`.
    DualX,
    DualY,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    /// Absent, or `off`.
    #[default]
    None,
    Sgpr {
        index: u8,
        dwords: u8,
    },
    Vgpr {
        index: u8,
        dwords: u8,
    },
    Agpr {
        index: u8,
        dwords: u8,
    },
    Ttmp {
        index: u8,
        dwords: u8,
    },
    Special(Special),
    /// An inline constant by its operand code, 128 to 248.
    Inline(u8),
    /// The dword that follows the instruction.
    Literal(u32),
    /// A field that holds a plain number: a 16-bit immediate, or a branch offset in dwords.
    Imm(i32),
}

impl Operand {
    /// The tuple of `dwords` registers that starts where this one does. Other operands stay as they are.
    #[must_use]
    pub fn with_dwords(mut self, width: u8) -> Self {
        if let Self::Sgpr { dwords, .. }
        | Self::Vgpr { dwords, .. }
        | Self::Agpr { dwords, .. }
        | Self::Ttmp { dwords, .. } = &mut self
        {
            *dwords = width;
        }
        self
    }

    /// The registers it spans; 0 for constants and for named sources of no fixed width.
    #[inline]
    pub fn dwords(self) -> u8 {
        match self {
            Self::Sgpr { dwords, .. }
            | Self::Vgpr { dwords, .. }
            | Self::Agpr { dwords, .. }
            | Self::Ttmp { dwords, .. } => dwords,
            Self::Special(special) => special.dwords(),
            _ => 0,
        }
    }
}

impl Form {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "e32",
            Self::E64 => "e64",
            Self::Sdwa => "sdwa",
            Self::Dpp | Self::Dpp8 => "dpp",
            Self::E64Dpp | Self::E64Dpp8 => "e64_dpp",
            Self::DualX | Self::DualY => "dual",
        }
    }
}
