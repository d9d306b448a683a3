//! The directives of an `.amdhsa_kernel` block. One table serves the printer and the assembler.

use wavecc_isa::{Feature, Generation, Target};

use crate::registers::{SGPR_GRANULE, blocks};
use crate::{Field, KernelDescriptor, RegisterUse};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meaning {
    Bits(Field),
    NextFreeVgpr,
    NextFreeSgpr,
    AccumOffset,
    ReserveVcc,
    ReserveFlatScratch,
    /// It may only repeat what the target ID says.
    ReserveXnackMask,
}

#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Has(Feature),
    Lacks(Feature),
    Since(Generation),
    Generations(Generation, Generation),
    /// The flat scratch register exists, and the kernel has to set it up.
    FlatScratchRegister,
    Version5,
}

use Meaning::*;
use Needs::*;

/// In the order in which LLVM prints them, and without their prefix `.amdhsa_`.
#[rustfmt::skip]
const DIRECTIVES: &[(&str, Meaning, Needs)] = &[
    ("group_segment_fixed_size",           Bits(Field::GROUP_SEGMENT_SIZE),          Nothing),
    ("private_segment_fixed_size",         Bits(Field::PRIVATE_SEGMENT_SIZE),        Nothing),
    ("kernarg_size",                       Bits(Field::KERNARG_SIZE),                Nothing),
    ("user_sgpr_count",                    Bits(Field::USER_SGPR_COUNT),             Nothing),
    ("user_sgpr_private_segment_buffer",   Bits(Field::SGPR_PRIVATE_SEGMENT_BUFFER), Lacks(Feature::ArchitectedFlatScratch)),
    ("user_sgpr_dispatch_ptr",             Bits(Field::SGPR_DISPATCH_PTR),           Nothing),
    ("user_sgpr_queue_ptr",                Bits(Field::SGPR_QUEUE_PTR),              Nothing),
    ("user_sgpr_kernarg_segment_ptr",      Bits(Field::SGPR_KERNARG_SEGMENT_PTR),    Nothing),
    ("user_sgpr_dispatch_id",              Bits(Field::SGPR_DISPATCH_ID),            Nothing),
    ("user_sgpr_flat_scratch_init",        Bits(Field::SGPR_FLAT_SCRATCH_INIT),      Lacks(Feature::ArchitectedFlatScratch)),
    ("user_sgpr_kernarg_preload_length",   Bits(Field::KERNARG_PRELOAD_LENGTH),      Has(Feature::KernargPreload)),
    ("user_sgpr_kernarg_preload_offset",   Bits(Field::KERNARG_PRELOAD_OFFSET),      Has(Feature::KernargPreload)),
    ("user_sgpr_private_segment_size",     Bits(Field::SGPR_PRIVATE_SEGMENT_SIZE),   Nothing),
    ("wavefront_size32",                   Bits(Field::WAVE32),                      Since(Generation::Gfx10)),
    ("uses_dynamic_stack",                 Bits(Field::USES_DYNAMIC_STACK),          Version5),
    ("enable_private_segment",             Bits(Field::PRIVATE_SEGMENT),             Has(Feature::ArchitectedFlatScratch)),
    ("system_sgpr_private_segment_wavefront_offset", Bits(Field::PRIVATE_SEGMENT),   Lacks(Feature::ArchitectedFlatScratch)),
    ("system_sgpr_workgroup_id_x",         Bits(Field::WORKGROUP_ID_X),              Nothing),
    ("system_sgpr_workgroup_id_y",         Bits(Field::WORKGROUP_ID_Y),              Nothing),
    ("system_sgpr_workgroup_id_z",         Bits(Field::WORKGROUP_ID_Z),              Nothing),
    ("system_sgpr_workgroup_info",         Bits(Field::WORKGROUP_INFO),              Nothing),
    ("system_vgpr_workitem_id",            Bits(Field::WORKITEM_ID),                 Nothing),
    ("next_free_vgpr",                     NextFreeVgpr,                             Nothing),
    ("next_free_sgpr",                     NextFreeSgpr,                             Nothing),
    ("accum_offset",                       AccumOffset,                              Has(Feature::UnifiedVgprFile)),
    ("reserve_vcc",                        ReserveVcc,                               Nothing),
    ("reserve_flat_scratch",               ReserveFlatScratch,                       FlatScratchRegister),
    ("reserve_xnack_mask",                 ReserveXnackMask,                         Since(Generation::Gfx8)),
    ("float_round_mode_32",                Bits(Field::ROUND_MODE_32),               Nothing),
    ("float_round_mode_16_64",             Bits(Field::ROUND_MODE_16_64),            Nothing),
    ("float_denorm_mode_32",               Bits(Field::DENORM_MODE_32),              Nothing),
    ("float_denorm_mode_16_64",            Bits(Field::DENORM_MODE_16_64),           Nothing),
    ("dx10_clamp",                         Bits(Field::DX10_CLAMP),                  Has(Feature::IeeeMode)),
    ("ieee_mode",                          Bits(Field::IEEE_MODE),                   Has(Feature::IeeeMode)),
    ("fp16_overflow",                      Bits(Field::FP16_OVERFLOW),               Since(Generation::Gfx9)),
    ("tg_split",                           Bits(Field::TG_SPLIT),                    Has(Feature::UnifiedVgprFile)),
    ("workgroup_processor_mode",           Bits(Field::WGP_MODE),                    Since(Generation::Gfx10)),
    ("memory_ordered",                     Bits(Field::MEMORY_ORDERED),              Since(Generation::Gfx10)),
    ("forward_progress",                   Bits(Field::FORWARD_PROGRESS),            Since(Generation::Gfx10)),
    ("shared_vgpr_count",                  Bits(Field::SHARED_VGPR_COUNT),           Generations(Generation::Gfx10, Generation::Gfx11)),
    ("inst_pref_size",                     Bits(Field::INST_PREF_SIZE_GFX11),        Generations(Generation::Gfx11, Generation::Gfx11)),
    ("inst_pref_size",                     Bits(Field::INST_PREF_SIZE),              Since(Generation::Gfx12)),
    ("round_robin_scheduling",             Bits(Field::ROUND_ROBIN),                 Since(Generation::Gfx12)),
    ("exception_fp_ieee_invalid_op",       Bits(Field::EXCEPTION_INVALID_OP),        Nothing),
    ("exception_fp_denorm_src",            Bits(Field::EXCEPTION_DENORM_SOURCE),     Nothing),
    ("exception_fp_ieee_div_zero",         Bits(Field::EXCEPTION_DIV_ZERO),          Nothing),
    ("exception_fp_ieee_overflow",         Bits(Field::EXCEPTION_OVERFLOW),          Nothing),
    ("exception_fp_ieee_underflow",        Bits(Field::EXCEPTION_UNDERFLOW),         Nothing),
    ("exception_fp_ieee_inexact",          Bits(Field::EXCEPTION_INEXACT),           Nothing),
    ("exception_int_div_zero",             Bits(Field::EXCEPTION_INT_DIV_ZERO),      Nothing),
];

/// The directives that a processor has in a code object version.
pub(crate) fn directives(target: &Target, version: u8) -> impl Iterator<Item = (&'static str, Meaning)> {
    let applies = move |needs| match needs {
        Nothing => true,
        Has(feature) => target.has(feature),
        Lacks(feature) => !target.has(feature),
        Since(first) => target.generation() >= first,
        Generations(first, last) => (first..=last).contains(&target.generation()),
        FlatScratchRegister => target.has(Feature::FlatAddressing) && !target.has(Feature::ArchitectedFlatScratch),
        Version5 => version >= 5,
    };
    DIRECTIVES.iter().filter(move |row| applies(row.2)).map(|&(name, meaning, _)| (name, meaning))
}

/// The descriptor that a block describes. An error gives the index of the setting at fault, if one is.
pub(crate) fn evaluate(
    target: &Target,
    settings: &[(Meaning, u32)],
) -> Result<KernelDescriptor, (Option<usize>, String)> {
    let position = |wanted| settings.iter().position(|&(meaning, _)| meaning == wanted);
    let value = |wanted| position(wanted).map(|index| settings[index].1);
    let required = |wanted, name| value(wanted).ok_or_else(|| (None, format!("this kernel needs `.amdhsa_{name}`")));
    let check = |holds: bool, meaning, message: String| if holds { Ok(()) } else { Err((position(meaning), message)) };

    let mut descriptor = KernelDescriptor::new(target);
    for &(meaning, value) in settings {
        let most = if let Bits(field) = meaning { field.max() } else { 512 };
        check(value <= most, meaning, format!("{value} is out of range: the most is {most}"))?;
        if let Bits(field) = meaning {
            descriptor.set(field, value);
        }
    }
    let (count, enabled) = (Field::USER_SGPR_COUNT, descriptor.enabled_user_sgprs());
    let user_sgprs = value(Bits(count)).unwrap_or(enabled);
    check(
        (enabled..=count.max()).contains(&user_sgprs),
        Bits(count),
        format!("the enabled inputs need {enabled} user SGPRs"),
    )?;
    descriptor.set(count, user_sgprs);
    let xnack = target.xnack().may_be_on();
    check(
        value(ReserveXnackMask).is_none_or(|value| value == xnack.into()),
        ReserveXnackMask,
        format!("this contradicts the target `{target}`"),
    )?;

    let vgprs = required(NextFreeVgpr, "next_free_vgpr")?;
    let most = if target.has(Feature::UnifiedVgprFile) { 512 } else { 256 };
    check(vgprs <= most, NextFreeVgpr, format!("{target} has {most} vector registers"))?;
    descriptor.set(Field::VGPR_BLOCKS, blocks(vgprs, descriptor.vgpr_granule(target)));
    if target.has(Feature::UnifiedVgprFile) {
        let (offset, most) = (required(AccumOffset, "accum_offset")?, vgprs.clamp(1, 256).next_multiple_of(4));
        check(
            offset % 4 == 0 && (4..=most).contains(&offset),
            AccumOffset,
            format!("this must be a multiple of 4, from 4 to {most}"),
        )?;
        descriptor.set(Field::ACCUM_OFFSET, offset / 4 - 1);
    }
    let reserves = |meaning| value(meaning) != Some(0);
    let sgprs = required(NextFreeSgpr, "next_free_sgpr")?;
    let registers = RegisterUse {
        sgprs,
        vcc: reserves(ReserveVcc),
        flat_scratch: reserves(ReserveFlatScratch),
        ..RegisterUse::default()
    };
    check(sgprs <= most_sgprs(target, &registers), NextFreeSgpr, format!("{target} does not have this many SGPRs"))?;
    descriptor.set(Field::SGPR_BLOCKS, registers.sgpr_blocks(target));
    Ok(descriptor)
}

/// The most that `.amdhsa_next_free_sgpr` may be.
fn most_sgprs(target: &Target, registers: &RegisterUse) -> u32 {
    let extra = registers.extra_sgprs(target);
    match target.generation() {
        _ if target.has(Feature::SgprInitBug) => registers.total_sgprs(target) - extra,
        generation if generation < Generation::Gfx8 => 104 - extra,
        generation if generation < Generation::Gfx10 => 102,
        _ => 106,
    }
}

/// Directives that give exactly this descriptor, if any do. They state the true counts where those are known.
pub(crate) fn describe(
    target: &Target,
    version: u8,
    descriptor: &KernelDescriptor,
    known: Option<RegisterUse>,
) -> Option<Vec<(&'static str, u32)>> {
    let allocated = (descriptor.get(Field::SGPR_BLOCKS) + 1) * SGPR_GRANULE;
    let rounded = (0..=allocated).rev().take(SGPR_GRANULE as usize * 2).flat_map(|sgprs| {
        let vgprs = known.map_or(descriptor.allocated_vgprs(target), |known| known.total_vgprs(target));
        [false, true].map(|flat_scratch| RegisterUse { vgprs, agprs: 0, sgprs, vcc: true, flat_scratch })
    });
    let rows: Vec<_> = directives(target, version).filter(|&(_, meaning)| meaning != ReserveXnackMask).collect();
    known.into_iter().chain(rounded).find_map(|registers| {
        let value = |meaning| match meaning {
            Bits(field) => descriptor.get(field),
            NextFreeVgpr => registers.total_vgprs(target).max(1),
            NextFreeSgpr => registers.sgprs,
            AccumOffset => (descriptor.get(Field::ACCUM_OFFSET) + 1) * 4,
            ReserveVcc => registers.vcc.into(),
            ReserveFlatScratch | ReserveXnackMask => registers.flat_scratch.into(),
        };
        let settings: Vec<_> = rows.iter().map(|&(_, meaning)| (meaning, value(meaning))).collect();
        let is_exact = evaluate(target, &settings).is_ok_and(|rebuilt| rebuilt == *descriptor);
        is_exact.then(|| rows.iter().map(|&(name, meaning)| (name, value(meaning))).collect())
    })
}
