//! What the scoreboards need to know about one instruction, read from its table row and its operands.

use wavecc_isa::{
    self as isa, Form, Format, Implicit, Inst, Modifier, Op, OpInfo, Operand, Role, Special, Trait, Type,
};

use super::registers::Regs;

/// The table's units, grouped as counters and hazards see them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Salu,
    /// SOPP: branches, waits and messages, which never reach the scalar ALU.
    Control,
    Smem,
    Valu,
    Lds,
    /// Buffer, global and scratch.
    Vmem,
    Flat,
    Image,
    Export,
}

pub(super) struct Facts<'a> {
    pub inst: &'a Inst,
    pub unit: Unit,
    pub info: &'static OpInfo,
}

impl Facts<'_> {
    #[inline]
    pub fn of(inst: &Inst) -> Facts<'_> {
        let info = inst.op.info();
        let unit = match info.unit {
            isa::Unit::Valu => Unit::Valu,
            isa::Unit::Salu if info.format == Format::Sopp => Unit::Control,
            isa::Unit::Salu => Unit::Salu,
            isa::Unit::Smem => Unit::Smem,
            isa::Unit::Ds => Unit::Lds,
            isa::Unit::Global | isa::Unit::Scratch | isa::Unit::Mubuf | isa::Unit::Mtbuf => Unit::Vmem,
            isa::Unit::Flat => Unit::Flat,
            isa::Unit::Image => Unit::Image,
            isa::Unit::LdsDirect | isa::Unit::Export => Unit::Export,
        };
        Facts { inst, unit, info }
    }

    /// Visits what the instruction reads, apart from the EXEC that masks every vector instruction.
    #[inline(always)]
    pub fn for_each_read(&self, mut visit: impl FnMut(Regs)) {
        for_each_named(&self.inst.src, &mut visit);
        if self.info.has(Trait::Tied) {
            visit(self.result());
        } else if self.info.has(Trait::MixedFormats) {
            self.inst.scales().into_iter().flatten().for_each(|scale| visit(Regs::of(scale)));
        }
        for_each_implicit(self.info.reads, visit);
    }

    #[inline(always)]
    pub fn for_each_write(&self, mut visit: impl FnMut(Regs)) {
        for_each_named(&self.inst.dst, &mut visit);
        if self.info.has(Trait::Swaps) {
            visit(Regs::of(self.inst.src[0]));
        }
        for_each_implicit(self.info.writes, visit);
    }

    #[inline]
    pub fn reads(&self, regs: Regs) -> bool {
        let mut found = false;
        self.for_each_read(|read| found |= read.overlaps(regs));
        found
    }

    #[inline]
    pub fn writes(&self, regs: Regs) -> bool {
        let mut found = false;
        self.for_each_write(|written| found |= written.overlaps(regs));
        found
    }

    #[inline]
    pub fn scalar_reads(&self) -> u128 {
        let mut mask = 0;
        self.for_each_read(|regs| mask |= regs.scalar_mask());
        mask
    }

    #[inline]
    pub fn scalar_writes(&self) -> u128 {
        let mut mask = 0;
        self.for_each_write(|regs| mask |= regs.scalar_mask());
        mask
    }

    #[inline]
    pub fn result(&self) -> Regs {
        Regs::of(self.inst.dst[0])
    }

    pub fn source(&self, role: Role) -> Operand {
        self.info.src.iter().zip(self.inst.src).find(|(info, _)| info.role == role).map_or(Operand::None, |pair| pair.1)
    }

    pub fn stored_data(&self) -> Regs {
        Regs::of(self.source(Role::Data))
    }

    /// The select mask or carry that a VALU takes in.
    pub fn lane_mask_source(&self) -> Regs {
        match self.info.src.iter().position(|info| info.ty == Type::Mask) {
            Some(index) => Regs::of(self.inst.src[index]),
            None if self.info.reads.contains(Implicit::VCC) => Regs::VCC,
            None => Regs::NONE,
        }
    }

    pub fn has_register_soffset(&self) -> bool {
        !Regs::of(self.source(Role::Soffset)).is_empty()
    }

    pub fn reads_descriptor(&self) -> bool {
        self.source(Role::Base).dwords() == 4
    }

    pub fn reads_zero_flag(&self) -> bool {
        self.inst.src.iter().any(|src| matches!(src, Operand::Special(Special::Vccz | Special::Execz)))
    }

    pub fn reads_m0_implicitly(&self) -> bool {
        self.info.reads.contains(Implicit::M0) || self.loads_to_lds()
    }

    /// Whether it names registers relative to M0, or switches on the mode that does.
    #[inline]
    pub fn indexes_registers(&self) -> bool {
        self.inst.op == Op::SSetGprIdxOn
            || (self.info.reads.contains(Implicit::M0) && matches!(self.unit, Unit::Salu | Unit::Valu))
    }

    pub fn writes_exec_implicitly(&self) -> bool {
        self.info.writes.contains(Implicit::EXEC)
    }

    /// Whether a VALU writes some bytes of its result's register, other than a plain low half.
    pub fn writes_part_of_result(&self) -> bool {
        const WHOLE_DWORD: u32 = 6;
        let packs = self.info.has(Trait::Tied) && self.info.format == Format::Vop3 && self.info.has(Trait::OpSel);
        match self.inst.form {
            Form::Sdwa => self.inst.mods.get(Modifier::DstSel) != WHOLE_DWORD,
            _ => self.inst.mods.op_sel & 8 != 0 || packs || self.inst.op == Op::VFmaMixhiF16,
        }
    }

    /// Whether a matrix instruction has one of `regs` among its multiplicands or its sparse index.
    pub fn multiplies(&self, regs: Regs) -> bool {
        let count = if self.info.has(Trait::Sparse) { 3 } else { 2 };
        self.inst.src[..count].iter().any(|&src| Regs::of(src).overlaps(regs))
    }

    pub fn addend(&self) -> Regs {
        if self.info.has(Trait::Tied) { self.result() } else { Regs::of(self.inst.src[2]) }
    }

    pub fn is_matrix(&self) -> bool {
        self.info.has(Trait::Matrix)
    }

    pub fn is_dot(&self) -> bool {
        self.info.has(Trait::Dot)
    }

    pub fn is_transcendental(&self) -> bool {
        self.info.has(Trait::Transcendental)
    }

    pub fn is_permlane(&self) -> bool {
        self.info.has(Trait::CrossLane) && self.info.name.starts_with("v_permlane")
    }

    pub fn is_counter_wait(&self) -> bool {
        self.unit == Unit::Control && self.info.name.starts_with("s_wait") && self.inst.op != Op::SWaitcntDepctr
    }

    pub fn is_branch(&self) -> bool {
        self.info.has(Trait::Branch)
    }

    /// A call, a tail call or a return.
    pub fn leaves_function(&self) -> bool {
        self.info.has(Trait::Call) || self.inst.op == Op::SSetpcB64
    }

    pub fn is_vector_memory(&self) -> bool {
        self.info.unit.is_vmem()
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.info.unit, isa::Unit::Mubuf | isa::Unit::Mtbuf)
    }

    pub fn is_gds(&self) -> bool {
        self.unit == Unit::Lds && (self.info.has(Trait::GdsOnly) || self.has_rare(Modifier::Gds))
    }

    pub fn loads_to_lds(&self) -> bool {
        self.unit == Unit::Vmem
            && self.info.has(Trait::Load)
            && (self.info.has(Trait::Lds) || self.has_rare(Modifier::Lds))
    }

    fn has_rare(&self, modifier: Modifier) -> bool {
        self.inst.mods.rare != isa::RareModifiers::default() && self.inst.mods.is_set(modifier)
    }

    pub fn writes_memory(&self) -> bool {
        self.info.has(Trait::Store) || self.info.has(Trait::Atomic)
    }

    /// False for cache maintenance.
    pub fn accesses_memory(&self) -> bool {
        self.info.has(Trait::Load) || self.writes_memory()
    }

    pub fn is_float_atomic(&self) -> bool {
        self.info.has(Trait::Atomic) && (self.info.name.ends_with("f32") || self.info.name.ends_with("f64"))
    }
}

#[inline(always)]
fn for_each_named<const N: usize>(operands: &[Operand; N], visit: &mut impl FnMut(Regs)) {
    for &operand in operands {
        let regs = Regs::of(operand);
        if !regs.is_empty() {
            visit(regs);
        }
    }
}

#[inline(always)]
fn for_each_implicit(set: Implicit, mut visit: impl FnMut(Regs)) {
    if set.intersects(Implicit::VCC | Implicit::EXEC | Implicit::M0) {
        for (flag, regs) in [(Implicit::VCC, Regs::VCC), (Implicit::EXEC, Regs::EXEC), (Implicit::M0, Regs::M0)] {
            if set.contains(flag) {
                visit(regs);
            }
        }
    }
}
