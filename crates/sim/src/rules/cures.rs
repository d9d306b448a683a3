//! Hazards that last until a particular instruction cures them, however far away.
//!
//! An instruction opens a window, and each later one moves the window's small state on or closes it.

use super::hazards::Standing::{self, Absent, Disputed};
use super::{Counter, Facts, Machine, Unit};
use crate::registers::{EXEC, Span, VCC};
use wavecc_isa::{Feature, Operand};

pub(super) struct Cured {
    pub name: &'static str,
    pub cure: &'static str,
    pub standing: fn(&Machine) -> Standing,
    pub opens: fn(&Facts) -> bool,
    /// The next state, given the opener, the next instruction and the state, which starts at 0. `None` closes it.
    pub advance: fn(&Facts, &Facts, u8) -> Option<u8>,
    pub breaks: fn(&Facts, &Facts, u8) -> bool,
}

/// Fields of `s_waitcnt_depctr`.
pub(super) const SA_SDST: u16 = 1;
pub(super) const VA_VCC: u16 = 1 << 1;
const VM_VSRC: u16 = 7 << 2;
pub(super) const VA_SDST: u16 = 7 << 9;
const VA_VDST: u16 = 15 << 12;

fn unless(is_cured: bool, state: u8) -> Option<u8> {
    (!is_cured).then_some(state)
}

/// Whether every earlier VALU result has reached its register.
pub(super) fn drains_valu(facts: &Facts) -> bool {
    facts.is_vector_access() || facts.depctr & VA_VDST == 0
}

/// Whether two instructions belong to one run, which a page fault replays as a whole.
fn same_run(first: &Facts, next: &Facts) -> bool {
    if first.is_vmem() { next.is_vmem() } else { next.unit == Unit::ScalarMemory }
}

fn starts_run(facts: &Facts) -> bool {
    (facts.is_vmem() || facts.unit == Unit::ScalarMemory) && !facts.dest().is_empty()
}

fn replay_conflict(first: &Facts, next: &Facts) -> bool {
    same_run(first, next)
        && [first, next].iter().any(|writer| writer.writes.meets(&first.reads) || writer.writes.meets(&next.reads))
}

/// Keeps a window open while a vector memory instruction may still be reading its scalar operands.
fn holds_scalars(first: &Facts, next: &Facts, _: u8) -> Option<u8> {
    let has_finished = next.limits.is_some() && first.events.iter().all(|event| next.drains(event.counter));
    let waits_for_all = [Counter::Load, Counter::Lds, Counter::Export].iter().all(|&counter| next.drains(counter));
    unless(next.is_valu() || next.depctr & VM_VSRC == 0 || waits_for_all || has_finished, 0)
}

/// Whether an instruction reads only the half of a register that an earlier one left alone.
fn reads_other_half(first: &Facts, next: &Facts) -> bool {
    let half = |facts: &Facts, operand: usize| facts.inst.mods.op_sel >> operand & 1;
    let mut shared = (0..3).filter(|&input| next.source(input).overlaps(first.dest())).peekable();
    first.works_on_halves()
        && next.works_on_halves()
        && shared.peek().is_some()
        && shared.all(|input| half(next, input) != half(first, 3))
}

fn is_lds_or_memory(facts: &Facts) -> bool {
    matches!(facts.unit, Unit::Lds | Unit::Buffer | Unit::Segment)
}

/// The registers of a lane mask that an instruction writes, as two bits.
fn written_halves(mask: Span, facts: &Facts) -> u8 {
    mask.iter().enumerate().fold(0, |halves, (half, register)| halves | u8::from(facts.writes.has(register)) << half)
}

pub(super) const RULES: &[Cured] = &[
    Cured {
        name: "a run of scalar loads that xnack may replay overwrites its own address",
        cure: "break the run with s_nop",
        standing: |machine| Standing::firm_if(machine.may_replay),
        opens: |facts| starts_run(facts) && !facts.is_vmem(),
        advance: |first, next, length| unless(!same_run(first, next) || length == 4, length + 1),
        breaks: |first, next, _| replay_conflict(first, next),
    },
    Cured {
        name: "a run of vector loads that xnack may replay overwrites its own address",
        cure: "break the run with s_nop",
        standing: |machine| Standing::firm_if(machine.may_replay && machine.generation < 10),
        opens: |facts| starts_run(facts) && facts.is_vmem(),
        advance: |first, next, length| unless(!same_run(first, next) || length == 4, length + 1),
        breaks: |first, next, _| replay_conflict(first, next),
    },
    Cured {
        name: "a store joins a run of loads that xnack may replay",
        cure: "break the run with s_nop",
        standing: |machine| if machine.may_replay && machine.generation < 10 { Disputed } else { Absent },
        opens: starts_run,
        advance: |_, _, _| None,
        breaks: |first, next, _| same_run(first, next) && !next.data.is_empty(),
    },
    Cured {
        name: "only an AGPR copy lies between a VALU and a memory instruction that reads its result",
        cure: "put s_nop after the copy",
        standing: |machine| Standing::firm_if(machine.cdna() == 1),
        opens: |facts| facts.is_valu() && facts.matrix.is_none() && !facts.has_word("accvgpr"),
        advance: |_, next, copies| (copies == 0 && next.has_word("accvgpr")).then_some(1),
        breaks: |first, next, copies| copies == 1 && next.is_vector_access() && first.writes.meets_vectors(&next.reads),
    },
    Cured {
        name: "a branch reads vccz after half of VCC was written",
        cure: "rewrite the whole of VCC",
        standing: |machine| Standing::firm_if(machine.has(Feature::PartialVccWriteBug)),
        opens: |facts| facts.writes.has(VCC) != facts.writes.has(VCC + 1),
        advance: |_, next, _| unless(next.writes.has_any(Span::new(VCC, 2)), 0),
        breaks: |_, next, _| next.is_branch && next.reads.has(VCC),
    },
    Cured {
        name: "a branch reads vccz after a scalar load corrupted it",
        cure: "wait for the load, then rewrite VCC",
        standing: |machine| Standing::firm_if(machine.has(Feature::SmemVcczBug)),
        opens: |facts| facts.unit == Unit::ScalarMemory,
        advance: |_, next, waited| {
            let is_rewritten = waited == 1 && next.writes.has(VCC) && next.writes.has(VCC + 1);
            unless(is_rewritten || next.unit == Unit::ScalarMemory, waited | u8::from(next.drains(Counter::Lds)))
        },
        breaks: |_, next, _| next.is_branch && next.reads.has(VCC),
    },
    Cured {
        name: "a scalar instruction overwrites an SGPR that a vector memory instruction still reads",
        cure: "put a VALU or s_waitcnt_depctr vm_vsrc(0) between",
        standing: |machine| Standing::firm_if(machine.has(Feature::VmemToScalarWriteHazard)),
        opens: Facts::is_vector_access,
        advance: holds_scalars,
        breaks: |first, next, _| {
            matches!(next.unit, Unit::Scalar | Unit::ScalarMemory) && first.reads.has_any(next.dest())
        },
    },
    Cured {
        name: "a scalar instruction changes EXEC while a vector memory instruction still reads it",
        cure: "put a VALU or s_waitcnt_depctr vm_vsrc(0) between",
        standing: |machine| if machine.has(Feature::VmemToScalarWriteHazard) { Disputed } else { Absent },
        opens: |facts| facts.is_vector_access() && !facts.events.is_empty(),
        advance: holds_scalars,
        breaks: |_, next, _| next.is_salu() && next.writes_exec(),
    },
    Cured {
        name: "a VALU overwrites an SGPR that a scalar load still reads",
        cure: "put a SALU such as `s_mov_b32 null, 0` between",
        standing: |machine| Standing::firm_if(machine.has(Feature::SmemToVectorWriteHazard)),
        opens: |facts| facts.unit == Unit::ScalarMemory,
        advance: |_, next, _| {
            let computes = next.inst.dst[0] != Operand::None || next.name.contains("cmp") || next.name.contains("_b");
            unless(
                (next.is_salu() && computes && !next.is_branch && next.name != "s_barrier")
                    || next.drains(Counter::Lds),
                0,
            )
        },
        breaks: |first, next, _| next.is_valu() && next.writes.sgprs() & first.reads.sgprs() != 0,
    },
    Cured {
        name: "a VALU overwrites EXEC after another unit read it",
        cure: "put s_waitcnt_depctr sa_sdst(0) between",
        standing: |machine| Standing::firm_if(machine.has(Feature::VcmpxExecWarHazard)),
        opens: |facts| !facts.is_valu() && facts.reads.has(EXEC),
        advance: |_, next, _| {
            let reopens = !next.is_valu() && next.reads.has(EXEC);
            unless(reopens || (next.is_valu() && next.writes.scalars() != 0) || next.depctr & SA_SDST == 0, 0)
        },
        breaks: |_, next, _| next.is_valu() && next.writes_exec(),
    },
    Cured {
        name: "a permlane follows v_cmpx",
        cure: "put a VALU other than v_nop between",
        standing: |machine| Standing::firm_if(machine.has(Feature::VcmpxPermlaneHazard)),
        opens: |facts| facts.is_valu() && facts.writes_exec(),
        advance: |_, next, _| unless(next.is_valu() && next.name != "v_nop", 0),
        breaks: |_, next, _| next.name.starts_with("v_permlane"),
    },
    Cured {
        name: "a branch lies between an LDS and a vector memory instruction",
        cure: "put `s_waitcnt_vscnt null, 0` between",
        standing: |machine| Standing::firm_if(machine.has(Feature::LdsBranchVmemWarHazard)),
        opens: is_lds_or_memory,
        advance: |_, next, branched| {
            unless(is_lds_or_memory(next) || next.drains(Counter::Store), branched | u8::from(next.is_branch))
        },
        breaks: |first, next, branched| branched == 1 && is_lds_or_memory(next) && first.is_vmem() != next.is_vmem(),
    },
    Cured {
        name: "s_denorm_mode follows a float atomic",
        cure: "put three wait states between",
        standing: |machine| Standing::firm_if(machine.has(Feature::FpAtomicToDenormModeHazard)),
        opens: |facts| facts.is_vmem() && facts.has_word("atomic") && (facts.has_word("f32") || facts.has_word("f64")),
        advance: |_, next, waited| {
            unless(next.is_valu() || next.limits.is_some() || waited + next.wait_states >= 3, waited + next.wait_states)
        },
        breaks: |_, next, _| next.name == "s_denorm_mode",
    },
    Cured {
        name: "a VALU reads the result of a transcendental within five VALUs",
        cure: "put s_waitcnt_depctr va_vdst(0) between",
        standing: |machine| Standing::firm_if(machine.has(Feature::ValuTransUseHazard)),
        opens: |facts| facts.is_trans,
        // The low bits count VALUs and the high ones transcendentals.
        advance: |_, next, seen| {
            let seen = seen + u8::from(next.is_valu()) + 16 * u8::from(next.is_trans);
            unless(drains_valu(next) || seen & 15 > 5 || seen >> 4 > 1, seen)
        },
        breaks: |first, next, _| {
            next.is_valu() && first.writes.meets_vectors(&next.reads) && !reads_other_half(first, next)
        },
    },
    Cured {
        name: "an SGPR that a VALU read as a lane mask is rewritten and read again",
        cure: "put s_waitcnt_depctr sa_sdst(0) after the write",
        standing: |machine| Standing::firm_if(machine.has(Feature::ValuMaskWriteHazard) && machine.lanes == 64),
        opens: |facts| !facts.mask.is_empty() && facts.mask.first != EXEC,
        // The state holds the halves of the mask that a SALU has rewritten.
        advance: |first, next, rewritten| {
            let has_literal = || next.inst.src.iter().any(|operand| matches!(operand, Operand::Literal(_)));
            let reads_scalar =
                next.is_valu() && (next.reads.sgprs() != 0 || has_literal() || next.writes.has_any(first.mask));
            let rewrites = if next.is_salu() { written_halves(first.mask, next) } else { 0 };
            unless(next.depctr & SA_SDST == 0 || (rewritten == 0 && reads_scalar), rewritten | rewrites)
        },
        breaks: |first, next, rewritten| {
            let mut halves = first.mask.iter().enumerate();
            (next.is_valu() || next.is_salu())
                && halves.any(|(half, register)| rewritten >> half & 1 != 0 && next.reads.has(register))
        },
    },
    Cured {
        name: "the VGPRs are freed while a store may be reading them",
        cure: "put s_nop just before the message",
        standing: |machine| Standing::firm_if(machine.has(Feature::DeallocVgprs)),
        opens: |facts| facts.is_vmem() && !facts.data.is_empty(),
        advance: |_, next, _| {
            unless(
                (next.is_vmem() && !next.data.is_empty()) || next.drains(Counter::Store),
                u8::from(next.name == "s_nop"),
            )
        },
        breaks: |_, next, follows_nop| follows_nop == 0 && next.name == "s_sendmsg" && next.immediate() == 3,
    },
    Cured {
        name: "a WMMA multiplies the result of the one before",
        cure: "put a VALU or v_nop between",
        standing: |machine| Standing::firm_if(machine.has(Feature::WmmaHazard)),
        opens: |facts| facts.matrix.is_some(),
        advance: |_, next, _| unless(next.is_valu(), 0),
        breaks: |first, next, _| next.matrix.is_some() && (0..2).any(|input| first.dest().overlaps(next.source(input))),
    },
];
