//! Hazards that are cured by distance alone, as on GFX6 to GFX9 and CDNA.
//!
//! Every instruction is one wait state and `s_nop k` is k + 1. `record` lists the producers, and `distance` is the
//! table of how far each consumer must stay from them.

use smallvec::SmallVec;
use wavecc_isa::{Feature, Form, Op, Operand, Target, Trait};

use super::Cure;
use super::matrix::{Cdna, Product};
use super::recent::{Event, Recent};
use crate::late::facts::{Facts, Unit};
use crate::late::registers::Regs;
use crate::stream::{Item, Stream};

const RETURN_ADDRESS: Regs = Regs { first: 30, count: 2 };

pub(super) struct Rules {
    /// False on GFX10, which has only the rule on float atomics.
    general: bool,
    smrd_reads_early: bool,
    m0_is_slow: bool,
    wide_stores: bool,
    dots: bool,
    /// CDNA 3 forwards results between VALUs without checking.
    forwarding: bool,
    lane_swaps: bool,
    matrix: Option<Cdna>,
    /// Whether any instruction of the function minds a VGPR that a VALU has just written. In most, none does.
    tracks_vgprs: bool,
}

impl Rules {
    pub fn of(stream: &Stream, target: &Target) -> Rules {
        let reads_early = |item: &Item| match item {
            Item::Inst(inst) => {
                let info = inst.op.info();
                inst.form == Form::Dpp
                    || info.has(Trait::CrossLane)
                    || info.has(Trait::Matrix)
                    || matches!(inst.op, Op::VAccvgprReadB32 | Op::VAccvgprWriteB32)
            }
            _ => false,
        };
        Rules {
            tracks_vgprs: stream.items.iter().any(reads_early),
            general: target.has(Feature::WaitStateHazards),
            smrd_reads_early: target.has(Feature::SmrdSgprHazard),
            m0_is_slow: target.has(Feature::ReadM0MovrelHazard),
            wide_stores: target.has(Feature::WideStoreHazard),
            dots: target.has(Feature::DotHazard),
            forwarding: target.has(Feature::ValuSgprForwardingHazard),
            lane_swaps: target.has(Feature::PermlaneSwapHazard),
            matrix: Cdna::of(target),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Producer {
    ValuWritesScalar,
    ValuWritesVector,
    Transcendental,
    /// SDWA or `op_sel` leaves part of the register as it was.
    PartialWrite,
    Dot(Op),
    SaluWrites,
    SetsHardwareRegister(u8),
    WideStoreData {
        distance: u8,
    },
    FloatAtomic,
    MatrixResult(Product),
    MatrixAddend(Product),
    /// `v_accvgpr_read` or `v_accvgpr_write` on CDNA 1.
    AgprMove,
    /// The VALU just before such a move, which hides it from the interlock of a memory instruction.
    HiddenWrite,
}

#[derive(Default)]
pub(super) struct Board(Recent<Producer>);

impl Board {
    pub fn copy_from(&mut self, other: &Board) {
        self.0.copy_from(&other.0);
    }

    pub fn merge(&mut self, other: &Board) -> bool {
        self.0.merge(&other.0)
    }

    #[inline]
    pub fn check(&self, facts: &Facts, rules: &Rules, cure: &mut Cure) {
        if self.0.is_empty() {
            return;
        }
        let leaves = facts.leaves_function();
        for event in self.0.iter() {
            let needed = match leaves {
                true => distance_to_unknown_code(event, facts),
                false => distance(event.kind, event.regs, facts, rules),
            };
            cure.separate(needed, event.age);
        }
    }

    #[inline]
    pub fn record(&mut self, facts: &Facts, rules: &Rules) {
        let inst = facts.inst;
        let recent = &mut self.0;
        recent.advance(match (inst.op, inst.src[0]) {
            (Op::SNop, Operand::Imm(count)) => (count & 15) as u8 + 1,
            _ => 1,
        });
        if !rules.general {
            if facts.is_vector_memory() && facts.is_float_atomic() {
                recent.push(Producer::FloatAtomic, Regs::NONE, 3);
            }
            return;
        }
        match facts.unit {
            Unit::Valu => record_valu(recent, facts, rules),
            Unit::Salu if matches!(inst.op, Op::SSetregB32 | Op::SSetregImm32B32) => {
                recent.push(Producer::SetsHardwareRegister(hardware_register(facts)), Regs::NONE, 2);
            }
            // Just before its return, the callee may have written any VGPR, and the SGPRs that are dead to it.
            Unit::Salu if facts.info.has(Trait::Call) => {
                if rules.tracks_vgprs {
                    recent.push(Producer::ValuWritesVector, Regs::VECTORS, 2);
                }
                recent.push(Producer::ValuWritesScalar, Regs { first: 0, count: RETURN_ADDRESS.first }, 5);
                recent.push(Producer::ValuWritesScalar, Regs::VCC, 5);
                recent.advance(1);
            }
            Unit::Salu if facts.result() == Regs::M0 => recent.push(Producer::SaluWrites, Regs::M0, 1),
            Unit::Salu if rules.smrd_reads_early => recent.push(Producer::SaluWrites, facts.result(), 4),
            Unit::Vmem | Unit::Flat if rules.wide_stores && facts.stored_data().count > 2 => {
                let distance = u8::from(rules.forwarding) + u8::from(!facts.has_register_soffset());
                recent.push(Producer::WideStoreData { distance }, facts.stored_data(), distance);
            }
            _ => {}
        }
    }
}

#[inline]
fn record_valu(recent: &mut Recent<Producer>, facts: &Facts, rules: &Rules) {
    let result = facts.result();
    if let Some(cdna) = rules.matrix {
        if facts.is_matrix() {
            let product = Product::of(facts, cdna);
            recent.push(Producer::MatrixResult(product), result, product.longest_distance(cdna));
            if let Some(distance) = product.addend_is_held_for(cdna) {
                recent.push(Producer::MatrixAddend(product), facts.addend(), distance);
            }
            return;
        }
        if cdna == Cdna::One && matches!(facts.inst.op, Op::VAccvgprReadB32 | Op::VAccvgprWriteB32) {
            let written = recent.iter().filter(|event| event.kind == Producer::ValuWritesVector);
            for regs in written.map(|event| event.regs).collect::<SmallVec<[Regs; 2]>>() {
                recent.push(Producer::HiddenWrite, regs, 1);
            }
            recent.push(Producer::AgprMove, result, 3);
        }
    }
    facts.for_each_write(|regs| match regs.is_vector() {
        true if rules.tracks_vgprs => recent.push(Producer::ValuWritesVector, regs, 2),
        true => {}
        false => recent.push(Producer::ValuWritesScalar, regs, 5),
    });
    if rules.dots && facts.is_dot() {
        recent.push(Producer::Dot(facts.inst.op), result, 3);
    }
    if rules.forwarding && facts.is_transcendental() {
        recent.push(Producer::Transcendental, result, 1);
    }
    if rules.forwarding && result.is_vector() && facts.writes_part_of_result() {
        recent.push(Producer::PartialWrite, result, 1);
    }
}

/// Before a call or a return, which is itself one wait state. A callee's entry wait is another.
fn distance_to_unknown_code(event: &Event<Producer>, facts: &Facts) -> u8 {
    let is_return = facts.inst.op == Op::SSetpcB64 && facts.reads(RETURN_ADDRESS);
    // No convention keeps VCC, or returns anything in the SGPRs below the return address.
    let is_dead = event.regs.overlaps(Regs::VCC) || (is_return && event.regs.first < RETURN_ADDRESS.first);
    match event.kind {
        Producer::ValuWritesVector => 0,
        Producer::ValuWritesScalar if is_dead => 0,
        _ => event.lifetime.saturating_sub(if is_return { 1 } else { 2 }),
    }
}

/// The wait states that must lie between a producer, which concerns `regs`, and the instruction.
#[inline]
fn distance(producer: Producer, regs: Regs, facts: &Facts, rules: &Rules) -> u8 {
    let (op, is_valu) = (facts.inst.op, facts.unit == Unit::Valu);
    let when = |applies: bool, distance: u8| if applies { distance } else { 0 };
    match producer {
        Producer::ValuWritesScalar => after_scalar_write(regs, facts, rules),
        Producer::ValuWritesVector => after_vector_write(regs, facts, rules),
        Producer::Transcendental => when(is_valu && !facts.is_transcendental() && facts.reads(regs), 1),
        Producer::PartialWrite => when(is_valu && (facts.reads(regs) || facts.writes(regs)), 1),
        // A chain of one dot product forwards its accumulator.
        Producer::Dot(dot) if dot == op => when(facts.inst.src[..2].iter().any(|&src| Regs::of(src).overlaps(regs)), 3),
        Producer::Dot(_) => when(facts.reads(regs) || facts.writes(regs), 3),
        Producer::SaluWrites if regs == Regs::M0 => when(reads_m0_early(facts, rules), 1),
        // Only a buffer descriptor is at risk.
        Producer::SaluWrites => when(facts.unit == Unit::Smem && facts.reads_descriptor() && facts.reads(regs), 4),
        Producer::SetsHardwareRegister(id) => {
            let accesses = matches!(op, Op::SGetregB32 | Op::SSetregB32 | Op::SSetregImm32B32);
            when(accesses && hardware_register(facts) == id, 2)
        }
        Producer::WideStoreData { distance } => when(is_valu && facts.writes(regs), distance),
        Producer::FloatAtomic => when(op == Op::SDenormMode, 3),
        Producer::MatrixResult(product) => rules.matrix.map_or(0, |cdna| product.distance(regs, facts, cdna)),
        Producer::MatrixAddend(product) => {
            let held = rules.matrix.and_then(|cdna| product.addend_is_held_for(cdna));
            when(!facts.is_matrix() && facts.writes(regs), held.unwrap_or(0))
        }
        Producer::HiddenWrite => when(!is_valu && facts.reads(regs), 1),
        Producer::AgprMove if !facts.reads(regs) => 0,
        Producer::AgprMove if !regs.is_agpr() => when(!is_valu, 2),
        Producer::AgprMove => when(!facts.is_matrix() || facts.multiplies(regs), 3).max(1),
    }
}

fn after_scalar_write(regs: Regs, facts: &Facts, rules: &Rules) -> u8 {
    let op = facts.inst.op;
    let is_exec = regs.overlaps(Regs::EXEC);
    match facts.unit {
        Unit::Vmem | Unit::Flat | Unit::Image if is_exec || facts.reads(regs) => 5,
        Unit::Smem if rules.smrd_reads_early && facts.reads(regs) => 4,
        Unit::Valu if is_exec && facts.inst.form == Form::Dpp => 5,
        // vccz and execz as data.
        Unit::Valu if facts.reads_zero_flag() && facts.reads(regs) => 5,
        Unit::Valu => {
            let selects_lane = matches!(op, Op::VReadlaneB32 | Op::VWritelaneB32);
            let reads_exec_early = facts.is_matrix()
                || (op == Op::VAccvgprWriteB32 && rules.matrix == Some(Cdna::One))
                || (rules.forwarding && (selects_lane || op == Op::VReadfirstlaneB32))
                || (rules.lane_swaps && facts.is_permlane());
            if (is_exec && reads_exec_early)
                || (selects_lane && Regs::of(facts.inst.src[1]).overlaps(regs))
                || (matches!(op, Op::VDivFmasF32 | Op::VDivFmasF64) && regs.overlaps(Regs::VCC))
            {
                4
            } else if rules.forwarding && facts.reads(regs) {
                2
            } else {
                0
            }
        }
        _ => 0,
    }
}

#[inline]
fn after_vector_write(regs: Regs, facts: &Facts, rules: &Rules) -> u8 {
    let op = facts.inst.op;
    let distance = if facts.inst.form == Form::Dpp {
        // Lanes that DPP leaves out keep the old destination, which is thus read too.
        return if facts.reads(regs) || facts.writes(regs) { 2 } else { 0 };
    } else if rules.matrix.is_none() {
        return 0;
    } else if facts.is_matrix()
        || (op == Op::VAccvgprWriteB32 && rules.matrix == Some(Cdna::One))
        || (rules.lane_swaps && facts.is_permlane())
    {
        2
    } else if rules.forwarding && matches!(op, Op::VReadlaneB32 | Op::VReadfirstlaneB32) {
        1
    } else {
        return 0;
    };
    // CDNA 1 has rules of its own for AGPRs.
    if facts.reads(regs) && !(regs.is_agpr() && rules.matrix == Some(Cdna::One)) { distance } else { 0 }
}

fn reads_m0_early(facts: &Facts, rules: &Rules) -> bool {
    let is_message = matches!(facts.inst.op, Op::SSendmsg | Op::SSendmsghalt | Op::STtracedata);
    is_message || facts.is_gds() || (rules.m0_is_slow && facts.unit != Unit::Valu && facts.reads_m0_implicitly())
}

fn hardware_register(facts: &Facts) -> u8 {
    match facts.inst.src[0] {
        Operand::Imm(field) => (field & 0x3f) as u8,
        _ => 0,
    }
}
