//! Errata in which the VALU keeps a stale copy of an SGPR: it reads one, the SGPR is rewritten, and a later read gets
//! the old value unless it first waits for the write.

use wavecc_isa::{Feature, Op, Target};

use super::{Cure, Dependency};
use crate::late::facts::{Facts, Unit};
use crate::late::registers::{Regs, grow};

/// Every SGPR, VCC and the trap temporaries. M0 and EXEC are safe.
const AT_RISK: u128 = (1 << Regs::M0.first) - 1;
const VCC: u128 = 3 << Regs::VCC.first;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Erratum {
    /// VALUMaskWrite, GFX11 in wave64: only a read as a lane mask starts it, and one wait ends it.
    MaskWrite,
    /// VALUReadSGPR, GFX12: any read marks the aligned pair for good.
    AnyRead,
}

impl Erratum {
    pub fn of(target: &Target) -> Option<Erratum> {
        if target.has(Feature::ValuReadSgprHazard) {
            Some(Erratum::AnyRead)
        } else {
            (target.has(Feature::ValuMaskWriteHazard) && target.wave_size() == 64).then_some(Erratum::MaskWrite)
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Board {
    marked: u128,
    /// Marked registers whose latest write has not been waited for.
    written_by_salu: u128,
    written_by_valu: u128,
}

impl Board {
    /// Another function may have read any register.
    pub fn forget_history(&mut self) {
        self.marked = AT_RISK;
    }

    pub fn merge(&mut self, other: &Board) -> bool {
        grow(&mut self.marked, other.marked)
            | grow(&mut self.written_by_salu, other.written_by_salu)
            | grow(&mut self.written_by_valu, other.written_by_valu)
    }

    #[inline]
    pub fn check(&self, facts: &Facts, cure: &mut Cure) {
        if self.written_by_salu | self.written_by_valu == 0
            || !matches!(facts.unit, Unit::Valu | Unit::Salu | Unit::Control)
        {
            return;
        }
        let leaves = facts.leaves_function();
        let reads = if leaves { AT_RISK } else { facts.scalar_reads() };
        let from_valu = if leaves || facts.unit == Unit::Valu { reads & self.written_by_valu } else { 0 };
        for (stale, field) in [
            (reads & self.written_by_salu, Dependency::SALU_WRITES),
            (from_valu & VCC, Dependency::VALU_VCC_WRITES),
            (from_valu & !VCC, Dependency::VALU_SGPR_WRITES),
        ] {
            cure.dependencies |= if stale != 0 { field } else { 0 };
        }
    }

    #[inline]
    pub fn record(&mut self, facts: &Facts, erratum: Erratum) {
        match facts.unit {
            Unit::Valu => {
                self.marked |= AT_RISK
                    & match erratum {
                        Erratum::MaskWrite => facts.lane_mask_source().scalar_mask(),
                        Erratum::AnyRead => whole_pairs(facts.scalar_reads()),
                    };
                self.written_by_valu |= self.write(facts, erratum);
            }
            Unit::Salu => {
                if erratum == Erratum::AnyRead && self.written_by_valu != 0 {
                    self.read_by_salu(facts.scalar_reads() & self.marked);
                }
                self.written_by_salu |= self.write(facts, erratum);
                if matches!(facts.inst.op, Op::SSwappcB64 | Op::SCallB64) {
                    // The callee waits for every write before it returns.
                    self.written_by_salu = 0;
                    self.forget_history();
                }
            }
            Unit::Control if facts.inst.op == Op::SWaitcntDepctr => {
                let kept = |field, regs: u128| if Dependency::is_met(facts.inst, field) { !regs } else { !0 };
                self.written_by_salu &= kept(Dependency::SALU_WRITES, AT_RISK);
                self.written_by_valu &=
                    kept(Dependency::VALU_VCC_WRITES, VCC) & kept(Dependency::VALU_SGPR_WRITES, !VCC);
            }
            // These wait for all scalar writes. Sources differ on whether global and scratch accesses do.
            Unit::Smem | Unit::Vmem
                if erratum == Erratum::AnyRead && (facts.unit == Unit::Smem || facts.is_buffer()) =>
            {
                (self.written_by_salu, self.written_by_valu) = (0, 0);
            }
            _ => {}
        }
    }

    /// The registers at risk that the instruction writes.
    fn write(&mut self, facts: &Facts, erratum: Erratum) -> u128 {
        // A register stays at risk until its last write has been waited for.
        let written = facts.scalar_writes() & (self.marked | self.written_by_salu | self.written_by_valu);
        if erratum == Erratum::MaskWrite {
            self.marked &= !written;
        }
        written
    }

    /// The SALU has an interlock on the VALU's writes, so its read is as good as a wait.
    fn read_by_salu(&mut self, reads: u128) {
        for group in [VCC, !VCC] {
            if reads & group != 0 {
                self.written_by_valu &= !group;
            }
        }
    }
}

fn whole_pairs(regs: u128) -> u128 {
    const EVEN: u128 = u128::MAX / 3;
    ((regs | regs >> 1) & EVEN) * 3
}
