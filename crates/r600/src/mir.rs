//! Machine code before scheduling: one list of operations on dwords, in which markers stand for control flow.
//!
//! A register is written once, unless it is a *variable*: a block parameter, or an element of the private array. Each
//! lane runs through the list forwards, apart from loops, and an inactive lane's registers keep their values.

use std::fmt;
use std::ops::Range;

use wavecc_isa::r600::{Instruction, Op};

pub const NONE: u32 = u32::MAX;
/// The channel of a register that the scheduler is free to choose.
pub const ANY_CHANNEL: u8 = 4;
/// The private array lies in this channel of the first GPRs, which the inputs leave free.
pub const ARRAY_CHANNEL: u8 = 3;
pub const MAX_SCRATCH_ELEMENTS: u32 = 4096;

pub type Reg = u32;

#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    pub channel: u8,
    pub fixed_gpr: Option<u8>,
    pub is_variable: bool,
    /// Registers with the same group share a GPR. It is [`NONE`] for one that stands alone.
    pub group: Reg,
    /// The last instruction that writes it. This holds only until instructions move.
    pub definition: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Datum {
    Reg(Reg),
    Const(u32),
    /// A dword of a constant buffer.
    Cached {
        bank: u8,
        dword: u16,
    },
    WaveId,
    EngineId,
}

/// A dword, with the modifiers that float operations apply for free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub datum: Datum,
    pub negate: bool,
    pub absolute: bool,
}

impl Operand {
    pub const ZERO: Operand = Operand::of(Datum::Const(0));

    pub const fn of(datum: Datum) -> Operand {
        Operand { datum, negate: false, absolute: false }
    }

    pub const fn reg(reg: Reg) -> Operand {
        Operand::of(Datum::Reg(reg))
    }

    #[inline]
    pub fn as_reg(self) -> Option<Reg> {
        if let Datum::Reg(reg) = self.datum { Some(reg) } else { None }
    }

    /// A constant never has modifiers.
    #[inline]
    pub fn as_const(self) -> Option<u32> {
        if let Datum::Const(bits) = self.datum { Some(bits) } else { None }
    }

    pub fn negated(self) -> Operand {
        self.as_const().map_or(Operand { negate: !self.negate, ..self }, |bits| (bits ^ 1 << 31).into())
    }

    pub fn magnitude(self) -> Operand {
        self.as_const().map_or(Operand { negate: false, absolute: true, ..self }, |bits| (bits << 1 >> 1).into())
    }
}

impl From<u32> for Operand {
    fn from(bits: u32) -> Operand {
        Operand::of(Datum::Const(bits))
    }
}

impl From<i32> for Operand {
    fn from(value: i32) -> Operand {
        (value as u32).into()
    }
}

impl From<f32> for Operand {
    fn from(value: f32) -> Operand {
        value.to_bits().into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An operation for one slot, LDS operations included.
    Alu(Op),
    /// An operation that spans slots from X on. Each takes two sources and may give a result.
    Gang(Op),
    /// `(index)` and `(index, value)`, for an element of the private array.
    ReadIndexed,
    WriteIndexed,
    /// These name an entry of [`Code::templates`], which lacks only its registers. The sources of a write are its
    /// data, which share a GPR, and then any index.
    Fetch(u32),
    Write(u32),
    /// Waits for earlier writes to global memory.
    Fence,
    /// The operation of these two sets the predicate from the sources.
    If(Op),
    BreakIf(Op),
    Else,
    EndIf,
    Loop,
    EndLoop,
}

impl Kind {
    pub fn is_marker(self) -> bool {
        matches!(self, Kind::If(_) | Kind::BreakIf(_) | Kind::Else | Kind::EndIf | Kind::Loop | Kind::EndLoop)
    }
}

/// The memories within which accesses keep their order, as bits.
pub mod memory {
    pub const GLOBAL: u8 = 1;
    pub const LOCAL: u8 = 2;
    /// An access to a known element counts as a read, since the element's own register orders it among its like.
    pub const ARRAY: u8 = 4;
    pub const SCRATCH: u8 = 8;
    pub const COUNT: usize = 4;
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub kind: Kind,
    /// The first of its results, which are consecutive.
    pub result: Reg,
    pub results: u8,
    /// Sets of [`memory`]. An instruction that writes one is never dead.
    pub reads: u8,
    pub writes: u8,
    count: u8,
    first: u32,
    /// For a write to a variable, the one before.
    pub earlier_definition: u32,
}

impl Inst {
    #[inline]
    pub fn results(&self) -> Range<Reg> {
        self.result..self.result + u32::from(self.results)
    }

    #[inline]
    pub fn source_range(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }
}

#[derive(Default)]
pub struct Code {
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub regs: Vec<RegInfo>,
    pub templates: Vec<Instruction>,
    pub array_gprs: u32,
    /// Of 16 bytes each, of which only the first dword is used: an index cannot choose a channel.
    pub scratch_elements: u32,
    pub lds_bytes: u32,
    pub kills: bool,
}

impl Code {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.operands.clear();
        self.regs.clear();
        self.templates.clear();
        (self.array_gprs, self.scratch_elements, self.lds_bytes, self.kills) = (0, 0, 0, false);
    }

    #[inline]
    pub fn new_reg(&mut self, channel: u8) -> Reg {
        self.regs.push(RegInfo { channel, fixed_gpr: None, is_variable: false, group: NONE, definition: NONE });
        self.regs.len() as Reg - 1
    }

    pub fn new_variable(&mut self) -> Reg {
        let reg = self.new_reg(ANY_CHANNEL);
        self.regs[reg as usize].is_variable = true;
        reg
    }

    /// Appends an instruction that writes the given registers.
    #[inline]
    pub fn push(&mut self, kind: Kind, results: Range<Reg>, sources: &[Operand]) -> &mut Inst {
        let (first, index, mut earlier_definition) = (self.operands.len() as u32, self.insts.len(), NONE);
        self.operands.extend_from_slice(sources);
        for reg in results.clone() {
            earlier_definition = std::mem::replace(&mut self.regs[reg as usize].definition, index as u32);
        }
        let (result, results, count) = (results.start, results.len() as u8, sources.len() as u8);
        self.insts.push(Inst { kind, result, results, reads: 0, writes: 0, count, first, earlier_definition });
        &mut self.insts[index]
    }

    pub fn template(&mut self, inst: Instruction) -> u32 {
        self.templates.push(inst);
        self.templates.len() as u32 - 1
    }

    #[inline]
    pub fn sources(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.source_range()]
    }

    #[inline]
    pub fn source_regs(&self, inst: &Inst) -> impl Iterator<Item = Reg> {
        self.sources(inst).iter().filter_map(|operand| operand.as_reg())
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, bar) = (if self.negate { "-" } else { "" }, if self.absolute { "|" } else { "" });
        match self.datum {
            Datum::Reg(reg) => write!(f, "{sign}{bar}%{reg}{bar}"),
            Datum::Const(bits) => write!(f, "{bits:#x}"),
            Datum::Cached { bank, dword } => write!(f, "{sign}{bar}CB{bank}[{dword}]{bar}"),
            other => write!(f, "{other:?}"),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for inst in &self.insts {
            f.write_str("  ")?;
            inst.results().try_for_each(|reg| write!(f, "%{reg} "))?;
            f.write_str(if inst.results > 0 { "= " } else { "" })?;
            match inst.kind {
                Kind::Alu(op) | Kind::Gang(op) => f.write_str(op.info().spelling)?,
                Kind::Fetch(index) | Kind::Write(index) => {
                    f.write_str(self.templates[index as usize].op().info().spelling)?
                }
                other => write!(f, "{other:?}")?,
            }
            self.sources(inst).iter().try_for_each(|operand| write!(f, " {operand}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
