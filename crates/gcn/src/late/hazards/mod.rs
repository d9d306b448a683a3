//! Separates instructions that the hardware does not interlock, with the cheapest cure that each erratum allows.
//!
//! It needs the waits in place, since they count as distance, and nothing may be reordered afterwards. Each family of
//! rules looks at an instruction twice: `check` adds to the cure that must precede it, and `record` notes what it
//! leaves behind. Cures are recorded like any other instruction, so that one serves every hazard it ends.

mod clauses;
mod matrix;
mod rdna1;
mod recent;
mod sgpr_reuse;
mod valu;
mod wait_states;

use wavecc_isa::{Feature, Inst, Op, Operand, Setting, Special, Target};

use super::facts::Facts;
use super::flow::{Flow, Insertions, Scoreboard};
use super::{immediate, store_wait};
use crate::stream::{Item, Stream};

/// The fields of `s_waitcnt_depctr`, each of which waits when it is zero.
struct Dependency;

impl Dependency {
    const SALU_WRITES: u16 = 0x0001;
    const VALU_VCC_WRITES: u16 = 0x0002;
    const MEMORY_READS: u16 = 0x001c;
    const VALU_SGPR_WRITES: u16 = 0x0e00;
    const VALU_VGPR_WRITES: u16 = 0xf000;

    /// Whether `inst` waits for all of `field`.
    fn is_met(inst: &Inst, field: u16) -> bool {
        inst.op == Op::SWaitcntDepctr && matches!(inst.src[0], Operand::Imm(bits) if bits as u16 & field == 0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Cure {
    wait_states: u8,
    /// [`Dependency`] fields.
    dependencies: u16,
    any_salu: bool,
    any_valu: bool,
    /// A VALU that is not `v_nop`: a move of this VGPR to itself.
    real_valu: Option<u8>,
    store_wait: bool,
}

impl Cure {
    fn separate(&mut self, distance: u8, elapsed: u8) {
        self.wait_states = self.wait_states.max(distance.saturating_sub(elapsed));
    }
}

pub(super) struct Rules {
    soft_clauses: bool,
    wait_states: Option<wait_states::Rules>,
    rdna1: bool,
    valu: Option<valu::Rules>,
    sgpr_reuse: Option<sgpr_reuse::Erratum>,
    /// The most wait states that one `s_nop` gives.
    longest_nop: u8,
    /// `s_waitcnt_depctr` with no field waiting.
    no_dependency: u16,
}

#[derive(Default)]
pub(super) struct Board {
    clause: clauses::Clause,
    wait_states: wait_states::Board,
    rdna1: rdna1::Board,
    valu: valu::Board,
    sgpr_reuse: sgpr_reuse::Board,
}

pub(super) fn resolve(stream: &mut Stream, target: &Target, flow: &mut Flow, states: &mut Vec<Board>) {
    let sets_denormals = |item: &Item| matches!(item, Item::Inst(Inst { op: Op::SDenormMode, .. }));
    let counts_wait_states = target.has(Feature::WaitStateHazards)
        || (target.has(Feature::FpAtomicToDenormModeHazard) && stream.items.iter().any(sets_denormals));
    let rules = Rules {
        soft_clauses: matches!(target.xnack(), Setting::Any | Setting::On),
        wait_states: counts_wait_states.then(|| wait_states::Rules::of(stream, target)),
        rdna1: target.has(Feature::VmemToScalarWriteHazard),
        valu: valu::Rules::of(target),
        sgpr_reuse: sgpr_reuse::Erratum::of(target),
        longest_nop: if target.has(Feature::Mfma) { 16 } else { 8 },
        no_dependency: if target.has(Feature::DelayAlu) { 0xff9f } else { 0xff1f },
    };
    if !(rules.soft_clauses || counts_wait_states || rules.rdna1 || rules.valu.is_some() || rules.sgpr_reuse.is_some())
    {
        return;
    }
    let mut entry = Board::default();
    if !stream.is_kernel {
        entry.sgpr_reuse.forget_history();
    }
    flow.run(stream, entry, &rules, states);
}

impl Scoreboard for Board {
    type Rules = Rules;

    fn copy_from(&mut self, other: &Board) {
        (self.clause, self.rdna1, self.sgpr_reuse) = (other.clause, other.rdna1, other.sgpr_reuse);
        self.wait_states.copy_from(&other.wait_states);
        self.valu.copy_from(&other.valu);
    }

    fn merge(&mut self, other: &Board) -> bool {
        self.clause.merge(&other.clause)
            | self.wait_states.merge(&other.wait_states)
            | self.rdna1.merge(&other.rdna1)
            | self.valu.merge(&other.valu)
            | self.sgpr_reuse.merge(&other.sgpr_reuse)
    }

    #[inline]
    fn step(&mut self, inst: &Inst, rules: &Rules, out: &mut Insertions) {
        let facts = Facts::of(inst);
        let mut cure = Cure::default();
        self.check(&facts, rules, &mut cure);
        self.apply(cure, rules, out);
        self.record(&facts, rules);
    }

    fn step_pair(&mut self, pair: [&Inst; 2], rules: &Rules, out: &mut Insertions) {
        let pair = pair.map(Facts::of);
        let mut cure = Cure::default();
        pair.iter().for_each(|facts| self.check(facts, rules, &mut cure));
        self.apply(cure, rules, out);
        pair.iter().for_each(|facts| self.record(facts, rules));
    }
}

impl Board {
    #[inline]
    fn check(&self, facts: &Facts, rules: &Rules, cure: &mut Cure) {
        if rules.soft_clauses {
            self.clause.check(facts, cure);
        }
        if let Some(rules) = &rules.wait_states {
            self.wait_states.check(facts, rules, cure);
        }
        if rules.rdna1 {
            self.rdna1.check(facts, cure);
        }
        if let Some(rules) = &rules.valu {
            self.valu.check(facts, rules, cure);
        }
        if rules.sgpr_reuse.is_some() {
            self.sgpr_reuse.check(facts, cure);
        }
    }

    #[inline]
    fn record(&mut self, facts: &Facts, rules: &Rules) {
        if rules.soft_clauses {
            self.clause.record(facts);
        }
        if let Some(rules) = &rules.wait_states {
            self.wait_states.record(facts, rules);
        }
        if rules.rdna1 {
            self.rdna1.record(facts);
        }
        if let Some(rules) = &rules.valu {
            self.valu.record(facts, rules);
        }
        if let Some(erratum) = rules.sgpr_reuse {
            self.sgpr_reuse.record(facts, erratum);
        }
    }

    #[inline]
    fn apply(&mut self, cure: Cure, rules: &Rules, out: &mut Insertions) {
        if cure != Cure::default() {
            self.emit(cure, rules, out);
        }
    }

    #[inline(never)]
    fn emit(&mut self, cure: Cure, rules: &Rules, out: &mut Insertions) {
        const NULL: Operand = Operand::Special(Special::Null);
        let mut emit = |inst: Inst| {
            self.record(&Facts::of(&inst), rules);
            out.push(inst);
            1
        };
        let mut elapsed = 0;
        if cure.dependencies != 0 {
            elapsed += emit(immediate(Op::SWaitcntDepctr, rules.no_dependency & !cure.dependencies));
        }
        if cure.store_wait {
            elapsed += emit(store_wait(0));
        }
        if cure.any_salu {
            elapsed += emit(Inst::new(Op::SMovB32, &[NULL], &[Operand::Inline(128)]));
        }
        if let Some(index) = cure.real_valu {
            let vgpr = Operand::Vgpr { index, dwords: 1 };
            elapsed += emit(Inst::new(Op::VMovB32, &[vgpr], &[vgpr]));
        } else if cure.any_valu {
            elapsed += emit(Inst::new(Op::VNop, &[], &[]));
        }
        while elapsed < cure.wait_states {
            let length = (cure.wait_states - elapsed).min(rules.longest_nop);
            emit(immediate(Op::SNop, u16::from(length) - 1));
            elapsed += length;
        }
    }
}
