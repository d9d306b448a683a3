//! Rules that concern one instruction or the descriptor alone.

use super::{Facts, Machine, Unit, Warnings};
use crate::finding::{Fault, FindingKind};
use crate::registers::{AGPR, FLAT_SCRATCH, Name, Span, VCC, VGPR};
use smallvec::SmallVec;
use wavecc_code_object::{Field, KernelDescriptor};
use wavecc_isa::{Feature, Inst, Operand, Special};

fn require(holds: bool, kind: FindingKind, message: impl FnOnce() -> String) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::new(kind, message())) }
}

pub(crate) fn check_descriptor(machine: &Machine, descriptor: &KernelDescriptor, entry: u64) -> Result<(), Fault> {
    let require = |holds, message: &str| require(holds, FindingKind::Descriptor, || message.to_owned());
    let user = descriptor.get(Field::USER_SGPR_COUNT);
    let system = [Field::WORKGROUP_ID_X, Field::WORKGROUP_ID_Y, Field::WORKGROUP_ID_Z, Field::WORKGROUP_INFO];
    let inputs = user + system.into_iter().map(|field| descriptor.get(field)).sum::<u32>();
    let needs_scratch = descriptor.has(Field::PRIVATE_SEGMENT_SIZE) || descriptor.has(Field::USES_DYNAMIC_STACK);
    let is_architected = machine.has(Feature::ArchitectedFlatScratch);
    require(entry.is_multiple_of(256), "the kernel's entry is not aligned to 256 bytes")?;
    require(user >= descriptor.enabled_user_sgprs(), "the user SGPR count is less than the enabled inputs need")?;
    require(!needs_scratch || descriptor.has(Field::PRIVATE_SEGMENT), "the kernel has scratch but does not enable it")?;
    require(
        !is_architected
            || !(descriptor.has(Field::SGPR_PRIVATE_SEGMENT_BUFFER) || descriptor.has(Field::SGPR_FLAT_SCRATCH_INIT)),
        "this processor sets up scratch itself, and has no private segment buffer or flat scratch input",
    )?;
    require(machine.generation >= 10 || !descriptor.has(Field::WAVE32), "this processor has no wave32")?;
    require(machine.generation < 10 || !descriptor.has(Field::SGPR_BLOCKS), "the SGPR count must be 0 from GFX10")?;
    require(
        !machine.has(Feature::SgprInitBug) || machine.sgprs == Some(96),
        "this processor needs exactly 96 SGPRs declared",
    )?;
    require(
        !machine.has(Feature::UserSgprInit16Bug) || machine.lanes == 64 || inputs >= 16,
        "in wave32 this processor needs user and system SGPRs to add up to 16",
    )?;
    require(
        machine.has(Feature::KernargPreload) || !descriptor.has(Field::KERNARG_PRELOAD_LENGTH),
        "this processor cannot preload kernel arguments",
    )
}

/// The SGPRs that a kernel has been seen to use. Before GFX10, VCC and the like take the last declared ones.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RegisterUse {
    numbered: u16,
    extra: u16,
}

impl RegisterUse {
    /// Refuses an instruction that needs more registers than the descriptor declares.
    pub fn add(&mut self, machine: &Machine, facts: &Facts) -> Result<(), Fault> {
        let beyond = |register, count, file| {
            let message = format!("{} is beyond the {count} {file} that the descriptor declares", Name(register));
            Err(Fault::new(FindingKind::Descriptor, message))
        };
        let mut all = *self;
        for span in operands(facts).map(Span::of).chain([facts.mask]).filter(|span| !span.is_empty()) {
            let last = span.end() - 1;
            match span.first {
                ..VCC => all.numbered = all.numbered.max(span.end()),
                VCC | 107 => all.extra = all.extra.max(2),
                FLAT_SCRATCH | 129 => all.extra = all.extra.max(if machine.generation < 8 { 4 } else { 6 }),
                VGPR..AGPR if last - VGPR >= machine.vgprs => {
                    return beyond(last.min(AGPR - 1), machine.vgprs, "VGPRs");
                }
                AGPR.. if last - AGPR >= machine.agprs => return beyond(last, machine.agprs, "AGPRs"),
                _ => {}
            }
        }
        if machine.has(Feature::ArchitectedFlatScratch) {
            all.extra = 6;
        } else if machine.may_replay {
            all.extra = all.extra.max(4);
        }
        let declared = machine.sgprs.unwrap_or(VCC + all.extra);
        require(all.numbered + all.extra <= declared, FindingKind::Descriptor, || {
            format!(
                "{} SGPRs and {} for VCC and the like are beyond the {declared} that the descriptor declares",
                all.numbered, all.extra
            )
        })?;
        *self = all;
        Ok(())
    }
}

fn is_wide_shift(facts: &Facts) -> bool {
    matches!(facts.name, "v_lshlrev_b64" | "v_lshrrev_b64" | "v_ashrrev_i64")
}

fn halves(facts: &Facts) -> impl Iterator<Item = &Inst> {
    [&facts.inst].into_iter().chain(&facts.partner)
}

fn operands(facts: &Facts) -> impl Iterator<Item = Operand> {
    halves(facts).flat_map(|inst| inst.dst.into_iter().chain(inst.src))
}

pub(crate) fn check_instruction(machine: &Machine, facts: &Facts, warnings: &mut Warnings) -> Result<(), Fault> {
    check_alignment(machine, facts)?;
    if facts.is_valu() {
        check_constant_bus(machine, facts)?;
    }
    if let Some(partner) = &facts.partner {
        check_dual_issue(machine, &facts.inst, partner)?;
    }
    if machine.generation == 10
        && facts.is_vmem()
        && !facts.data.is_empty()
        && facts.inst.mods.dlc
        && !facts.inst.mods.slc
    {
        warnings.push(Fault::new(FindingKind::Hazard, "dlc should not be set on a store or an atomic"));
    }
    if facts.name == "s_set_inst_prefetch_distance" && machine.has(Feature::InstPrefetchBug) {
        warnings.push(Fault::new(FindingKind::Hazard, "s_inst_prefetch can hang this processor"));
    }
    erratum(machine, facts).map_or(Ok(()), |message| Err(Fault::new(FindingKind::Hazard, message)))
}

fn check_alignment(machine: &Machine, facts: &Facts) -> Result<(), Fault> {
    for span in operands(facts).map(Span::of).filter(|span| span.count > 1) {
        let alignment = match span.count {
            _ if span.is_vector() => 1 + u16::from(machine.has(Feature::AlignedVgprTuples)),
            2 => 2,
            _ => 4,
        };
        require(span.first % alignment == 0, FindingKind::Illegal, || {
            format!("the tuple at {} must start at a multiple of {alignment}", Name(span.first))
        })?;
    }
    Ok(())
}

fn check_constant_bus(machine: &Machine, facts: &Facts) -> Result<(), Fault> {
    let mut values = SmallVec::<[(u32, bool); 4]>::new();
    for &operand in halves(facts).flat_map(|inst| &inst.src) {
        match operand {
            Operand::Literal(bits) => values.push((bits, true)),
            // The lane of v_writelane may come from M0 besides.
            Operand::Special(Special::M0) if facts.name == "v_writelane_b32" => {}
            _ if Span::of(operand).is_scalar() => values.push((Span::of(operand).first.into(), false)),
            _ => {}
        }
    }
    values.extend(facts.mask.is_scalar().then_some((facts.mask.first.into(), false)));
    values.sort_unstable();
    values.dedup();
    let limit = if machine.generation >= 10 && !is_wide_shift(facts) { 2 } else { 1 };
    require(values.len() <= limit, FindingKind::Illegal, || {
        format!("reads {} scalar values, but the constant bus carries {limit}", values.len())
    })
}

fn check_dual_issue(machine: &Machine, x: &Inst, y: &Inst) -> Result<(), Fault> {
    let require = |holds, message: &str| require(holds, FindingKind::Illegal, || message.to_owned());
    require(machine.lanes == 32, "dual issue needs wave32")?;
    // The second VGPR of v_fmamk is its addend, which has a port of its own. So has a move paired with a move on GFX12.
    let both_move = machine.generation >= 12 && [x, y].iter().all(|inst| inst.op.name() == "v_mov_b32");
    let port = |inst: &Inst, port: usize| match inst.op.name() {
        name if port == 2 && (name.contains("fmac") || name.contains("acc")) => Span::of(inst.dst[0]),
        _ => Span::of(inst.src[port]),
    };
    for (index, banks) in [(0, 4), (1, 4), (2, 2)] {
        let (a, b) = (port(x, index), port(y, index));
        let may_share = machine.generation >= 12 && a == b;
        let clash = a.is_vector() && b.is_vector() && a.first % banks == b.first % banks;
        require(!clash || may_share || both_move, "both halves of a dual issue read the same VGPR bank")?;
    }
    Ok(())
}

fn erratum(machine: &Machine, facts: &Facts) -> Option<&'static str> {
    let (offset, first) = (facts.inst.mods.offset, facts.source(0));
    let is_scratch = facts.name.starts_with("scratch");
    let has_scalar_address = (0..3).any(|input| facts.source(input).is_scalar());
    let hits = |feature, condition: bool| condition && machine.has(feature);
    let multiplies_dest = (0..2).any(|input| facts.dest().overlaps(facts.source(input)));
    let clause_limit = if machine.generation >= 11 { 32 } else { 63 };
    Some(match facts.name {
        _ if hits(Feature::Offset3fBug, facts.is_branch && facts.immediate() == 0x3f) => {
            "a branch offset of 0x3f misbehaves"
        }
        _ if hits(Feature::FlatSegmentOffsetBug, facts.unit == Unit::Flat && offset != 0) => {
            "this processor ignores the offset of a flat instruction"
        }
        _ if is_scratch && offset < 0 && has_scalar_address && machine.generation == 9 => {
            "a negative scratch offset with an SGPR address faults"
        }
        _ if hits(
            Feature::NegativeUnalignedScratchOffsetBug,
            is_scratch && offset < 0 && offset % 4 != 0 && !has_scalar_address,
        ) =>
        {
            "a negative scratch offset must be a multiple of 4"
        }
        _ if hits(
            Feature::MfmaInlineLiteralBug,
            facts.matrix.is_some() && matches!(facts.inst.src[2], Operand::Inline(_)),
        ) =>
        {
            "the addend of an MFMA may not be an inline constant"
        }
        _ if hits(
            Feature::Shift64HighRegBug,
            is_wide_shift(facts) && first.first % 8 == 7 && first.end() == VGPR + machine.vgprs + machine.agprs,
        ) =>
        {
            "the amount of a 64-bit shift may not be in the last allocated VGPR"
        }
        "v_mad_u64_u32" | "v_mad_i64_i32" if hits(Feature::MadIntraFwdBug, multiplies_dest) => {
            "the result may not overlap the multiplicands"
        }
        "s_clause" if facts.immediate() & 63 >= clause_limit => "the clause is longer than the hardware allows",
        name if name.starts_with("v_dot")
            && facts.inst.mods.op_sel & 3 != 0
            && (machine.generation >= 11 || machine.cdna() >= 3) =>
        {
            "dot products ignore op_sel on this processor"
        }
        _ => return None,
    })
}
