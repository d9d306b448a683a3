//! The errata of GFX10.1: a write overtakes an earlier read by another unit, however far apart the two are.

use wavecc_isa::{Op, Operand};

use super::{Cure, Dependency};
use crate::late::facts::{Facts, Unit};
use crate::late::registers::{Regs, grow};

const LDS: u8 = 1;
const VMEM: u8 = 2;

#[derive(Clone, Copy, Default)]
pub(super) struct Board {
    /// VMEMtoScalarWrite: the SGPRs that VMEM and DS have read since the last VALU.
    read_by_vector_memory: u128,
    /// SMEMtoVectorWrite: the SGPRs that SMEM has read since the last SALU.
    read_by_smem: u128,
    /// VcmpxExecWAR: a unit other than the VALU has read EXEC.
    exec_was_read: bool,
    /// LdsBranchVmemWAR: the kind of the last access, and of the last one before a branch.
    accessed: u8,
    accessed_before_branch: u8,
}

fn access_kind(facts: &Facts) -> u8 {
    match facts.unit {
        Unit::Lds => LDS,
        _ if facts.is_vector_memory() => VMEM,
        _ => 0,
    }
}

impl Board {
    pub fn merge(&mut self, other: &Board) -> bool {
        grow(&mut self.read_by_vector_memory, other.read_by_vector_memory)
            | grow(&mut self.read_by_smem, other.read_by_smem)
            | grow(&mut self.exec_was_read, other.exec_was_read)
            | grow(&mut self.accessed, other.accessed)
            | grow(&mut self.accessed_before_branch, other.accessed_before_branch)
    }

    pub fn check(&self, facts: &Facts, cure: &mut Cure) {
        if facts.leaves_function() {
            // The jump is an SALU, which ends the SMEM hazard. The others could meet anything on the far side.
            cure.dependencies |= if self.read_by_vector_memory != 0 { Dependency::MEMORY_READS } else { 0 };
            cure.dependencies |= if self.exec_was_read { Dependency::SALU_WRITES } else { 0 };
            cure.store_wait |= self.accessed | self.accessed_before_branch != 0;
            return;
        }
        match facts.unit {
            Unit::Salu | Unit::Smem => {
                if self.read_by_vector_memory != 0 && self.read_by_vector_memory & facts.scalar_writes() != 0 {
                    cure.dependencies |= Dependency::MEMORY_READS;
                }
            }
            Unit::Valu => {
                let writes = facts.scalar_writes();
                cure.any_salu |= self.read_by_smem & writes != 0;
                if self.exec_was_read && writes & Regs::EXEC.scalar_mask() != 0 {
                    cure.dependencies |= Dependency::SALU_WRITES;
                }
            }
            Unit::Control | Unit::Export => {}
            _ => cure.store_wait |= self.accessed_before_branch & !access_kind(facts) != 0,
        }
    }

    pub fn record(&mut self, facts: &Facts) {
        let inst = facts.inst;
        match (facts.unit, inst.op, inst.src) {
            (Unit::Valu, ..) => {
                self.read_by_vector_memory = 0;
                self.exec_was_read &= facts.scalar_writes() == 0;
                return;
            }
            (_, Op::SWaitcntVscnt, [_, Operand::Imm(0), ..]) => (self.accessed, self.accessed_before_branch) = (0, 0),
            (_, Op::SWaitcntVscnt | Op::SWaitcntVmcnt | Op::SWaitcntExpcnt | Op::SWaitcntLgkmcnt, _) => {}
            (_, Op::SWaitcnt, [Operand::Imm(bits), ..]) if bits & 0x3f00 == 0 => self.read_by_smem = 0,
            (Unit::Control, ..) => {
                if Dependency::is_met(inst, Dependency::MEMORY_READS) {
                    self.read_by_vector_memory = 0;
                }
                self.exec_was_read &= !Dependency::is_met(inst, Dependency::SALU_WRITES);
                if facts.is_branch() {
                    self.accessed_before_branch |= self.accessed;
                }
            }
            (Unit::Salu, ..) => self.read_by_smem = 0,
            (Unit::Smem, ..) => self.read_by_smem |= facts.scalar_reads(),
            _ => {
                self.read_by_vector_memory |= facts.scalar_reads() | Regs::EXEC.scalar_mask();
                // A flat access may go either way, so it does not shield what follows from the access before it.
                if facts.unit != Unit::Flat {
                    (self.accessed, self.accessed_before_branch) = (0, 0);
                }
                (self.accessed, self.exec_was_read) = (self.accessed | access_kind(facts), true);
            }
        }
        self.exec_was_read |= facts.reads(Regs::EXEC);
    }
}
