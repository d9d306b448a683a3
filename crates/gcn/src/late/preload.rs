//! The start of a kernel whose arguments arrive in SGPRs.
//!
//! Firmware that preloads them enters 256 bytes in. Older firmware enters at the start, where they are loaded instead.

use wavecc_isa::{Inst, Op, Operand, Target, Waitcnt};

use super::immediate;
use crate::stream::{Item, Stream};

const FALLBACK_DWORDS: u16 = 64;

pub(super) fn add_fallback(stream: &mut Stream, target: &Target) {
    let Some(preload) = stream.preload else { return };
    let segment = Operand::Sgpr { index: preload.segment_sgpr, dwords: 2 };
    let mut code = Vec::new();
    for dword in (0..preload.dwords).step_by(2) {
        let (op, dwords) = if dword + 1 < preload.dwords { (Op::SLoadB64, 2) } else { (Op::SLoadB32, 1) };
        let mut load = Inst::new(op, &[Operand::Sgpr { index: preload.first_sgpr + dword, dwords }], &[segment]);
        load.mods.offset = 4 * i32::from(dword);
        code.push(load);
    }
    // A load takes two dwords, and the wait and the branch one each.
    let padding = FALLBACK_DWORDS - 2 * code.len() as u16 - 2;
    code.push(immediate(Op::SWaitcnt, Waitcnt { lgkm: 0, ..Waitcnt::max(target) }.pack(target)));
    code.push(immediate(Op::SBranch, padding));
    code.extend((0..padding).map(|_| immediate(Op::SNop, 0)));
    stream.items.splice(0..0, code.into_iter().map(Item::Inst));
}
