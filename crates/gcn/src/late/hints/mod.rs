//! RDNA's instructions that change speed and never results: `s_clause`, `s_delay_alu` and the early release of VGPRs.
//!
//! They only add distance, so they run after the hazards. Each looks no further than a straight run of code.

mod clauses;
mod delays;

use wavecc_isa::{Feature, Op, Target};

use super::facts::{Facts, Unit};
use super::flow::Insertions;
use super::immediate;
use crate::stream::{Item, Stream};

const DEALLOCATE_VGPRS: u16 = 3;

pub(super) fn add(stream: &mut Stream, target: &Target, out: &mut Insertions) {
    if !target.has(Feature::HardClauses) {
        return;
    }
    let mut clauses = clauses::Run::new(target);
    let mut delays = target.has(Feature::DelayAlu).then(delays::Pipeline::new);
    // The message frees scratch too, and a callee may have stored there.
    let mut may_release = limits_occupancy(stream, target) && stream.is_kernel && stream.scratch_bytes == 0;
    let mut has_stored = false;
    for (position, item) in stream.items.iter().enumerate() {
        out.position = position;
        let facts = match item {
            Item::Inst(inst) => Facts::of(inst),
            Item::Relocation { .. } => continue,
            _ => {
                clauses.end(out);
                delays.iter_mut().for_each(delays::Pipeline::forget);
                continue;
            }
        };
        clauses.step(&facts, out);
        if let Some(delays) = &mut delays {
            delays.step(&facts, stream.items.get(position + 1), out);
        }
        if may_release && facts.unit != Unit::Valu {
            may_release = !facts.leaves_function();
            has_stored |= facts.is_vector_memory() && facts.writes_memory();
        }
    }
    out.apply(&mut stream.items);
    if may_release && has_stored {
        release_vgprs(stream, out);
    }
}

/// Whether more waves would fit if this one had fewer VGPRs.
fn limits_occupancy(stream: &Stream, target: &Target) -> bool {
    const WAVES_PER_SIMD: u32 = 16;
    let lane_dwords = if target.has(Feature::LargeVgprFile) { 1536 * 32 } else { 1024 * 32 };
    target.has(Feature::DeallocVgprs) && stream.vgprs * target.wave_size() * WAVES_PER_SIMD > lane_dwords
}

/// A wave otherwise keeps its registers until its last store has finished.
fn release_vgprs(stream: &mut Stream, out: &mut Insertions) {
    for (position, item) in stream.items.iter().enumerate() {
        if matches!(item, Item::Inst(inst) if inst.op == Op::SEndpgm) {
            out.position = position;
            out.push(immediate(Op::SNop, 0));
            out.push(immediate(Op::SSendmsg, DEALLOCATE_VGPRS));
        }
    }
    out.apply(&mut stream.items);
}
