//! Writes the bytes of a finished stream, with branch offsets and relocations.
//!
//! Every branch is one dword, so one pass gives every address. Only when an offset turns out unusable is the stream
//! changed and encoded again.

use wavecc_ir::{Diagnostic, Span, Symbol};
use wavecc_isa::{EncodeError, Feature, Form, Inst, Op, Operand, Target};

use super::flow::Insertions;
use super::relax;
use crate::stream::{Item, Label, Stream};
use crate::{CompiledFunction, Relocation};

/// Relaxing lengthens the code, which can put further branches out of reach. Two rounds are enough in practice.
const ROUNDS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Branch {
    /// Its index among the items.
    pub position: usize,
    pub address: u32,
    pub op: Op,
    pub target: Label,
}

/// Where everything lies, in bytes from the start of the function.
#[derive(Default)]
pub(super) struct Layout {
    pub items: Vec<u32>,
    pub labels: Vec<u32>,
    pub branches: Vec<Branch>,
    scratch: Vec<u8>,
}

impl Layout {
    const UNPLACED: u32 = u32::MAX;

    /// In dwords from the instruction after the branch.
    pub fn offset(&self, branch: &Branch) -> i32 {
        ((i64::from(self.labels[branch.target.0 as usize]) - i64::from(branch.address)) / 4 - 1) as i32
    }
}

pub(super) fn run(
    stream: &mut Stream,
    target: &Target,
    symbols: &[Symbol],
    layout: &mut Layout,
    insertions: &mut Insertions,
    function: &mut CompiledFunction,
) -> Result<(), Diagnostic> {
    for _ in 0..ROUNDS {
        lay_out(stream, target, symbols, layout, function)?;
        if layout.branches.iter().any(|branch| i16::try_from(layout.offset(branch)).is_err()) {
            relax::route_through_islands(stream, target, layout, insertions);
        } else if target.has(Feature::Offset3fBug) {
            relax::avoid_offset_3f(layout, insertions);
        }
        if insertions.is_empty() {
            return patch_branches(target, layout, &mut function.code);
        }
        insertions.apply(&mut stream.items);
    }
    Err(too_many_long_branches())
}

fn lay_out(
    stream: &Stream,
    target: &Target,
    symbols: &[Symbol],
    layout: &mut Layout,
    function: &mut CompiledFunction,
) -> Result<(), Diagnostic> {
    let CompiledFunction { code, relocations, .. } = function;
    code.clear();
    code.reserve(stream.items.len() * 8);
    relocations.clear();
    layout.items.clear();
    layout.branches.clear();
    layout.labels.clear();
    layout.labels.resize(stream.label_count as usize, Layout::UNPLACED);
    let mut program_counter = 0;
    for (position, item) in stream.items.iter().enumerate() {
        let address = code.len() as u32;
        layout.items.push(address);
        match item {
            Item::Inst(first @ Inst { form: Form::DualX, .. }) => {
                let Some(Item::Inst(second)) = stream.items.get(position + 1) else { return Err(stray(item)) };
                wavecc_isa::encode_dual(target, first, second, code).map_err(|error| unencodable(first, error))?;
            }
            Item::Inst(Inst { form: Form::DualY, .. }) => {}
            Item::Inst(inst) => {
                write(inst, target, code)?;
                if inst.op == Op::SGetpcB64 {
                    program_counter = code.len() as u32;
                }
            }
            Item::Label(label) => layout.labels[label.0 as usize] = address,
            &Item::Branch(op, target) => {
                layout.branches.push(Branch { position, address, op, target });
                code.extend([0; 4]);
            }
            &Item::Relocation { symbol, is_high_half } => {
                let (offset, symbol) = (address - 4, symbols[symbol as usize]);
                relocations.push(Relocation {
                    offset,
                    is_high_half,
                    symbol,
                    addend: (offset - program_counter).into(),
                });
            }
            Item::Address { .. } | Item::Wait(_) => return Err(stray(item)),
        }
    }
    match layout.branches.iter().find(|branch| layout.labels[branch.target.0 as usize] == Layout::UNPLACED) {
        Some(branch) => Err(internal(format!("a branch names {:?}, which is nowhere", branch.target))),
        None => Ok(()),
    }
}

fn patch_branches(target: &Target, layout: &mut Layout, code: &mut [u8]) -> Result<(), Diagnostic> {
    for branch in &layout.branches {
        let offset = i16::try_from(layout.offset(branch)).map_err(|_| too_many_long_branches())?;
        layout.scratch.clear();
        write(&Inst::new(branch.op, &[], &[Operand::Imm(offset.into())]), target, &mut layout.scratch)?;
        code[branch.address as usize..][..4].copy_from_slice(&layout.scratch);
    }
    Ok(())
}

#[inline]
fn write(inst: &Inst, target: &Target, code: &mut Vec<u8>) -> Result<(), Diagnostic> {
    wavecc_isa::encode(target, inst, code).map_err(|error| unencodable(inst, error))
}

#[cold]
fn unencodable(inst: &Inst, error: EncodeError) -> Diagnostic {
    internal(format!("cannot encode `{}`: {error}", inst.op.name())).note(format!("{inst:?}"))
}

fn stray(item: &Item) -> Diagnostic {
    internal(format!("{item:?} reached the encoder"))
}

fn too_many_long_branches() -> Diagnostic {
    Diagnostic::error(Span::NONE, "too many branches span more than 128 KiB of code")
        .help("split the function, or unroll and inline less")
}

#[cold]
fn internal(message: String) -> Diagnostic {
    Diagnostic::error(Span::NONE, message).note("this is a bug in wavecc")
}
