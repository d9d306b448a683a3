//! Turns a decoded instruction into an [`Action`], once, so that executing it needs no look at names or modifiers.

mod alu;
mod memory;

use super::IMAGE_BASE;
use super::code::Action;
use super::control::{Control, DENORMAL_FIELD, ROUNDING_FIELD};
use super::lanes::{Pattern, Shuffle};
use super::matrix::{Layout, Product};
use super::operand::{Dest, Place, Source};
use crate::alu::{Class, Type};
use crate::registers::{EXEC, SCC, Span, VCC};
use crate::rules::{Facts, Machine, MatrixShape, Unit};
use wavecc_isa::{Modifier, Operand, Special};

const DEALLOCATE_VGPRS: u16 = 3;

/// `None` if the instruction is not modelled. One that indexes registers through M0 becomes a move of the
/// registers that it names, so its operands must have been adjusted.
pub(super) fn lower(machine: &Machine, facts: &Facts, size: u64) -> Option<Action> {
    let inst = &facts.inst;
    let is_unknown = |operand: &Operand| match operand {
        Operand::Special(Special::Null | Special::Vccz | Special::Execz) => false,
        Operand::Special(Special::SharedBase | Special::SharedLimit | Special::PrivateBase | Special::PrivateLimit) => {
            false
        }
        Operand::Special(_) => Span::of(*operand).is_empty(),
        _ => false,
    };
    if inst.src.iter().chain(&inst.dst).any(is_unknown) {
        return None;
    }
    if let Some(control) = control(machine, facts, IMAGE_BASE + facts.address + size) {
        return Some(Action::Control(control));
    }
    if let Some(shuffle) = shuffle(machine, facts) {
        return Some(Action::Shuffle(shuffle));
    }
    match (facts.unit, facts.matrix) {
        (_, Some(shape)) => product(machine, facts, shape).map(Action::Matrix),
        (Unit::Scalar | Unit::Vector, _) => alu::lower(machine, facts),
        (Unit::Other, _) => None,
        _ => memory::lower(machine, facts).map(Action::Memory),
    }
}

fn control(machine: &Machine, facts: &Facts, next: u64) -> Option<Control> {
    let (inst, immediate) = (&facts.inst, facts.immediate());
    let target = next.wrapping_add_signed(4 * i64::from(immediate as i16));
    let branch =
        |place, flip| Control::Branch { condition: Source { flip, ..Source::new(place, Type::unsigned(1)) }, target };
    let pointer = Type::unsigned(64);
    let (link, destination) = (Some(Dest::of(inst.dst[0], 64)), Some(Source::of(inst.src[0], pointer, pointer)));
    let constant = |bits| Source::new(Place::Constant(bits), pointer);
    let index = Some(Source::dword(inst.src[0]));
    Some(match facts.name {
        "s_branch" => branch(Place::Constant(1), 0),
        "s_cbranch_scc0" => branch(Place::Scalar(SCC), 1),
        "s_cbranch_scc1" => branch(Place::Scalar(SCC), 0),
        "s_cbranch_vccz" => branch(Place::IsZero(VCC), 0),
        "s_cbranch_vccnz" => branch(Place::IsZero(VCC), 1),
        "s_cbranch_execz" => branch(Place::IsZero(EXEC), 0),
        "s_cbranch_execnz" => branch(Place::IsZero(EXEC), 1),
        "s_getpc_b64" => Control::Jump { link, target: None },
        "s_setpc_b64" => Control::Jump { link: None, target: destination },
        "s_swappc_b64" => Control::Jump { link, target: destination },
        "s_call_b64" => Control::Jump { link, target: Some(constant(target)) },
        "s_endpgm" => Control::End,
        "s_barrier" => Control::Barrier { signals: true, waits: true },
        "s_barrier_signal" if index?.place == Place::Constant(u32::MAX.into()) => {
            Control::Barrier { signals: true, waits: false }
        }
        "s_barrier_wait" if immediate == u16::MAX => Control::Barrier { signals: false, waits: true },
        // Trap 3 is for a debugger, and does nothing without one.
        "s_trap" if immediate == 3 => Control::Nothing,
        "s_trap" => Control::Trap(immediate),
        "s_sendmsg" if machine.generation >= 11 && immediate == DEALLOCATE_VGPRS => Control::Deallocate,
        "s_getreg_b32" => Control::GetRegister { field: immediate, to: Dest::of(inst.dst[0], 32) },
        "s_setreg_b32" | "s_setreg_imm32_b32" => {
            Control::SetRegister { field: immediate, from: Source::dword(inst.src[1]) }
        }
        "s_round_mode" => Control::SetRegister { field: ROUNDING_FIELD, from: constant(immediate.into()) },
        "s_denorm_mode" => Control::SetRegister { field: DENORMAL_FIELD, from: constant(immediate.into()) },
        "s_memtime" | "s_memrealtime" => Control::ReadClock(link?),
        "s_sendmsg_rtn_b64" if immediate == 0x83 => Control::ReadClock(link?),
        "s_set_gpr_idx_on" => Control::SetIndexing { enable: Some(true), index, operands: Some(immediate) },
        "s_set_gpr_idx_off" => Control::SetIndexing { enable: Some(false), index: None, operands: None },
        "s_set_gpr_idx_idx" => Control::SetIndexing { enable: None, index, operands: None },
        "s_set_gpr_idx_mode" => Control::SetIndexing { enable: None, index: None, operands: Some(immediate) },
        name if changes_no_value(name) => Control::Nothing,
        _ => return None,
    })
}

/// Waits, hints and cache control. Memory is coherent here, so the last has nothing to do.
fn changes_no_value(name: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "s_wait",
        "s_nop",
        "v_nop",
        "ds_nop",
        "s_delay_alu",
        "s_clause",
        "s_sleep",
        "s_wakeup",
        "s_setprio",
        "s_version",
        "s_incperflevel",
        "s_decperflevel",
        "s_ttracedata",
        "s_cbranch_cdbg",
        "s_set_inst_prefetch",
        "s_prefetch",
        "s_buffer_prefetch",
        "s_icache_inv",
        "s_dcache_inv",
        "s_dcache_wb",
        "s_gl1_inv",
        "buffer_gl",
        "buffer_inv",
        "buffer_wb",
        "global_inv",
        "global_wb",
        "v_pipeflush",
        "v_clrexcp",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn shuffle(machine: &Machine, facts: &Facts) -> Option<Shuffle> {
    let (inst, offset) = (&facts.inst, facts.inst.mods.offset as u32);
    // From GFX10 these work within each half of a wave64, until GFX12.
    let span = if matches!(machine.generation, 10 | 11) { 32 } else { machine.lanes };
    let pattern = match facts.name {
        "v_readfirstlane_b32" => Pattern::ReadFirst,
        "v_readlane_b32" => Pattern::Read,
        "v_writelane_b32" => Pattern::Write,
        "v_permlane64_b32" => Pattern::OtherHalf,
        "v_permlane16_swap_b32" => Pattern::Swap(16),
        "v_permlane32_swap_b32" => Pattern::Swap(32),
        "ds_swizzle_b32" => Pattern::Swizzle(offset as u16),
        "ds_bpermute_b32" | "ds_bpermute_fi_b32" => {
            Pattern::Pull { offset, span, fetch_inactive: facts.has_word("fi") }
        }
        "ds_permute_b32" => Pattern::Push { offset, span },
        name if name.starts_with("v_permlane") => Pattern::Row {
            across: facts.has_word("permlanex16"),
            per_lane: facts.has_word("var"),
            fetch_inactive: inst.mods.op_sel & 1 != 0,
            bound_control: inst.mods.op_sel & 2 != 0,
        },
        _ => return None,
    };
    let [first, second, third, _] = inst.src.map(Source::dword);
    let is_addressed = matches!(pattern, Pattern::Pull { .. } | Pattern::Push { .. });
    let (data, selectors) = if is_addressed { (second, [first, third]) } else { (first, [second, third]) };
    Some(Shuffle { pattern, dest: Dest::of(inst.dst[0], 32), data, selectors })
}

fn product(machine: &Machine, facts: &Facts, mut shape: MatrixShape) -> Option<Product> {
    let (inst, mods) = (&facts.inst, &facts.inst.mods);
    let is_sparse = facts.has_word("smfmac") || facts.has_word("swmmac");
    let field = |modifier| mods.get(modifier) as u8;
    // Where A is laid out unlike B, or an input has 4 or 6 bits, the layout is not modelled.
    let is_irregular = is_sparse
        && (facts.source(1).count != 2 * facts.source(0).count || (machine.cdna() > 0 && facts.source(0).count > 2));
    if is_irregular || shape.inputs.contains(&Type::NONE) {
        return None;
    }
    let set = field(Modifier::IndexKey) + if field(Modifier::Cbsz) == 0 { field(Modifier::Abid) } else { 0 };
    let sparsity = is_sparse.then_some((facts.source(2).first, set.into()));
    let layout = match machine.generation {
        9 if is_sparse || facts.has_word("f8f6f4") => Layout::Mfma { broadcast: 0, block: 0, pattern: 0 },
        9 => Layout::Mfma {
            broadcast: field(Modifier::Cbsz),
            block: field(Modifier::Abid),
            pattern: field(Modifier::Blgp),
        },
        11 => Layout::Replicated { high_half: mods.op_sel & 4 != 0 },
        _ => Layout::Split,
    };
    // For integers, the bits that negate floats choose signed inputs.
    for (input, of) in shape.inputs.iter_mut().enumerate().filter(|(_, of)| of.class == Class::Unsigned) {
        of.class = if mods.neg >> input & 1 != 0 { Class::Signed } else { Class::Unsigned };
    }
    let whole = field(Modifier::MatrixNeg);
    let negate = whole | (whole & 3) << 4 | mods.neg | mods.neg_hi << 4;
    let sources = [inst.src[0], inst.src[1], if is_sparse { inst.dst[0] } else { inst.src[2] }]
        .map(|operand| Source::of(operand, shape.result, shape.result));
    let byte = |input: usize| mods.op_sel >> input & 1 | (mods.op_sel_hi >> input & 1) << 1;
    let scales = inst.scales().map(|scales| [0, 1].map(|input| (Source::dword(scales[input]), byte(input))));
    Some(Product { scales, shape, layout, sources, dest: facts.dest().first, negate, clamp: mods.clamp, sparsity })
}
