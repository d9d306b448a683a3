//! RDNA hazards between vector instructions, whose distances count VALUs alone.

use wavecc_isa::{Feature, Form, Op, Operand, Target};

use super::recent::Recent;
use super::{Cure, Dependency};
use crate::late::facts::{Facts, Unit};
use crate::late::registers::Regs;

/// VALUTransUse: the most VALUs that may lie between a transcendental and a read at risk.
const TRANSCENDENTAL_REACH: u8 = 5;
/// VALUPartialForwarding: the most VALUs between the two writes, and between the second and the read.
const WRITES_APART: u8 = 2;
const READ_AFTER_WRITE: u8 = 4;

pub(super) struct Rules {
    transcendentals: bool,
    partial_forwarding: bool,
}

impl Rules {
    pub fn of(target: &Target) -> Option<Rules> {
        target.has(Feature::VcmpxPermlaneHazard).then(|| Rules {
            transcendentals: target.has(Feature::ValuTransUseHazard),
            partial_forwarding: target.has(Feature::ValuPartialForwardingHazard) && target.wave_size() == 64,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Producer {
    /// It is safe once two more transcendentals have followed.
    Transcendental {
        is_latest: bool,
    },
    Write,
    /// A write that an SALU's change of EXEC has followed closely.
    WriteUnderOldExec,
    Wmma,
}

#[derive(Default)]
pub(super) struct Board {
    recent: Recent<Producer>,
    /// VcmpxPermlane: no real VALU has followed the last `v_cmpx`.
    follows_cmpx: bool,
}

impl Board {
    pub fn copy_from(&mut self, other: &Board) {
        self.recent.copy_from(&other.recent);
        self.follows_cmpx = other.follows_cmpx;
    }

    pub fn merge(&mut self, other: &Board) -> bool {
        self.recent.merge(&other.recent) | crate::late::registers::grow(&mut self.follows_cmpx, other.follows_cmpx)
    }

    #[inline]
    pub fn check(&self, facts: &Facts, rules: &Rules, cure: &mut Cure) {
        if self.recent.is_empty() && !self.follows_cmpx {
            return;
        }
        let leaves = facts.leaves_function();
        if facts.unit != Unit::Valu && !leaves {
            return;
        }
        if self.follows_cmpx && (leaves || facts.is_permlane()) {
            cure.real_valu = Some(if let Operand::Vgpr { index, .. } = facts.inst.src[0] { index } else { 0 });
        }
        for event in self.recent.iter() {
            let must_land = match event.kind {
                Producer::Transcendental { .. } => leaves || facts.reads(event.regs),
                Producer::WriteUnderOldExec => {
                    leaves || (facts.reads(event.regs) && self.reads_newer(facts, event.age))
                }
                Producer::Write => leaves && rules.partial_forwarding,
                Producer::Wmma => {
                    cure.any_valu |= leaves || (facts.is_matrix() && facts.multiplies(event.regs));
                    false
                }
            };
            cure.dependencies |= if must_land { Dependency::VALU_VGPR_WRITES } else { 0 };
        }
    }

    /// Whether the instruction reads a recent write that is younger than `age`. Ages from different paths may be
    /// mixed here, which is why the gap between the two writes is not held against the hazard.
    fn reads_newer(&self, facts: &Facts, age: u8) -> bool {
        self.recent.iter().any(|newer| {
            newer.kind == Producer::Write
                && newer.age <= READ_AFTER_WRITE
                && newer.age <= age
                && facts.reads(newer.regs)
        })
    }

    #[inline]
    pub fn record(&mut self, facts: &Facts, rules: &Rules) {
        match facts.unit {
            Unit::Valu => self.record_valu(facts, rules),
            _ if self.recent.is_empty() => {}
            Unit::Salu if rules.partial_forwarding && facts.writes(Regs::EXEC) => self.recent.update(|event| {
                if event.kind == Producer::Write && event.age <= WRITES_APART {
                    event.kind = Producer::WriteUnderOldExec;
                    event.lifetime = WRITES_APART + READ_AFTER_WRITE + 2;
                }
            }),
            Unit::Salu | Unit::Smem => {}
            Unit::Control if !Dependency::is_met(facts.inst, Dependency::VALU_VGPR_WRITES) => {}
            // Vector memory instructions wait for every VALU's result too.
            _ => self.recent.remove(|producer| producer != Producer::Wmma),
        }
    }

    #[inline]
    fn record_valu(&mut self, facts: &Facts, rules: &Rules) {
        self.recent.advance(u8::from(facts.inst.form != Form::DualY));
        if facts.inst.op != Op::VNop {
            self.follows_cmpx = facts.writes_exec_implicitly();
        }
        if facts.is_matrix() {
            self.recent.push(Producer::Wmma, facts.result(), 1);
        }
        if rules.transcendentals && facts.is_transcendental() {
            self.recent.remove(|producer| producer == Producer::Transcendental { is_latest: false });
            self.recent.update(|event| {
                if let Producer::Transcendental { is_latest } = &mut event.kind {
                    *is_latest = false;
                }
            });
            self.recent.push(Producer::Transcendental { is_latest: true }, facts.result(), TRANSCENDENTAL_REACH + 1);
        }
        if rules.partial_forwarding {
            facts.for_each_write(|regs| {
                if regs.is_vector() {
                    self.recent.push(Producer::Write, regs, READ_AFTER_WRITE + 1);
                }
            });
        }
    }
}
