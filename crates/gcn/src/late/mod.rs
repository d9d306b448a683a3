//! The passes from allocated code to bytes, in the order in which they must run.
//!
//! None of them needs a free register, and none changes the stream's register counts.

mod counters;
mod dual;
mod encode;
mod expand;
mod facts;
mod flow;
mod hazards;
mod hints;
mod preload;
mod registers;
mod relax;
#[cfg(test)]
mod tests;
mod waits;

use wavecc_ir::{Diagnostic, Symbol};
use wavecc_isa::{Inst, Op, Operand, Special, Target};

use crate::CompiledFunction;
use crate::stream::Stream;

/// Scratch space that one compiler reuses for every function.
#[derive(Default)]
pub struct Buffers {
    /// A stress switch: drain every counter after every instruction.
    pub force_all_waits: bool,
    flow: flow::Flow,
    insertions: flow::Insertions,
    waits: Vec<waits::Board>,
    hazards: Vec<hazards::Board>,
    pairing: dual::Pairing,
    layout: encode::Layout,
}

impl Buffers {
    /// Where each item of the stream lies in the code that was encoded last.
    pub fn offsets(&self) -> &[u32] {
        &self.layout.items
    }
}

/// Expands `Item::Address`, replaces `Item::Wait`, and waits for every result before it is needed.
pub fn insert_waits(stream: &mut Stream, target: &Target, buffers: &mut Buffers) {
    expand::run(stream, target, &mut buffers.insertions);
    waits::insert(stream, target, buffers.force_all_waits, &mut buffers.flow, &mut buffers.waits);
}

/// Optional: issues two VALUs as one VOPD instruction where it can.
pub fn pair_dual_issue(stream: &mut Stream, target: &Target, buffers: &mut Buffers) {
    dual::run(stream, target, &mut buffers.pairing);
}

/// Adds the `s_nop`s and dependency waits that the hardware needs. Nothing may be reordered or removed after it.
pub fn resolve_hazards(stream: &mut Stream, target: &Target, buffers: &mut Buffers) {
    hazards::resolve(stream, target, &mut buffers.flow, &mut buffers.hazards);
}

/// Optional: adds `s_clause`, `s_delay_alu` and the message that frees a finished wave's VGPRs.
pub fn add_hints(stream: &mut Stream, target: &Target, buffers: &mut Buffers) {
    hints::add(stream, target, &mut buffers.insertions);
}

/// Fills in `function.code` and `function.relocations`. `symbols` is what `Item::Address` indexes.
pub fn encode(
    stream: &mut Stream,
    target: &Target,
    symbols: &[Symbol],
    buffers: &mut Buffers,
    function: &mut CompiledFunction,
) -> Result<(), Diagnostic> {
    preload::add_fallback(stream, target);
    encode::run(stream, target, symbols, &mut buffers.layout, &mut buffers.insertions, function)
}

/// An instruction whose only operand is a 16-bit field.
fn immediate(op: Op, field: u16) -> Inst {
    Inst::new(op, &[], &[Operand::Imm(field.into())])
}

/// GFX10 and GFX11's wait on the store counter.
fn store_wait(limit: u8) -> Inst {
    Inst::new(Op::SWaitcntVscnt, &[], &[Operand::Special(Special::Null), Operand::Imm(limit.into())])
}
