//! Why a function's code is as it is. Everything here is read off what the passes have left, after the last of them.

mod divergence;
mod multiply_add;
mod registers;

pub use divergence::{Cause, DivergentBranch, Link};
pub use multiply_add::{MultiplyAdd, MultiplyAddForm};
pub use registers::{Ceiling, FileUse, Held, Holder, Reload, Spill};

use crate::stream::Item;
use crate::trace::Trace;
use crate::{Options, allocate, select};
use wavecc_ir::{AddressSpace, LocationId, Module, Opcode, Span, Symbol};
use wavecc_isa::{Form, Target};

#[derive(Clone, Debug)]
pub struct Explanation {
    pub listing: Vec<Line>,
    /// The register files that the function uses.
    pub files: Vec<FileUse>,
    pub branches: Vec<DivergentBranch>,
    pub multiply_adds: Vec<MultiplyAdd>,
    /// The name and size of each variable in LDS.
    pub lds_variables: Vec<(String, u64)>,
    /// The `alloca`s that stay in memory, with their sizes if those are fixed.
    pub stack_objects: Vec<(Span, Option<u32>)>,
}

/// An instruction or a label.
#[derive(Clone, Debug)]
pub struct Line {
    pub offset: u32,
    pub text: String,
    pub is_label: bool,
    pub location: Option<LocationId>,
    /// Its index in the stream.
    item: usize,
}

pub(crate) fn explain(
    trace: &Trace,
    module: &Module,
    target: &Target,
    options: Options,
    selection: &select::Buffers,
    allocator: &allocate::Allocator,
) -> Explanation {
    let (func, listing) = (trace.func, listing(trace, module, target));
    let blocks = || trace.flow.nodes.iter().map(|node| &func.blocks[node.block]);
    let (mut variables, mut stack_objects) = (Vec::new(), Vec::new());
    let mut note_use = |value| match func.op(value) {
        Opcode::Address(Symbol::Global(id)) if module.globals[id].space == AddressSpace::LOCAL => variables.push(id),
        _ => {}
    };
    blocks().for_each(|block| block.terminator.for_each_use(&mut note_use));
    for &value in blocks().flat_map(|block| &block.insts) {
        func.args(value).iter().copied().for_each(&mut note_use);
        if let Opcode::Alloca { bytes, .. } = func.op(value) {
            stack_objects.push((trace.spans[value], func.args(value).is_empty().then_some(bytes)));
        }
    }
    variables.sort_by_key(|&id| (std::cmp::Reverse(module.globals[id].bytes), id));
    variables.dedup();
    Explanation {
        files: registers::explain(trace, &listing, target, options, selection, allocator),
        branches: divergence::explain(trace),
        multiply_adds: multiply_add::explain(trace, target),
        lds_variables: variables
            .iter()
            .map(|&id| (module.globals[id].name.clone(), module.globals[id].bytes))
            .collect(),
        stack_objects,
        listing,
    }
}

fn listing(trace: &Trace, module: &Module, target: &Target) -> Vec<Line> {
    let (items, mut lines) = (&trace.stream.items, Vec::<Line>::new());
    for (item, location) in trace.locations().into_iter().enumerate() {
        let text = match (&items[item], items.get(item + 1)) {
            (Item::Label(label), _) => format!("L{}:", label.0),
            (Item::Branch(op, label), _) => format!("{} L{}", op.name(), label.0),
            (Item::Inst(first), Some(Item::Inst(second))) if first.form == Form::DualX => {
                wavecc_isa::print_dual(target, first, second).to_string()
            }
            (Item::Inst(inst), Some(&Item::Relocation { symbol, is_high_half })) => {
                let (text, symbol) =
                    (wavecc_isa::print(target, inst).to_string(), trace.program.symbols[symbol as usize]);
                let start = text.rsplit_once(' ').map_or("", |(start, _)| start);
                format!("{start} {}@{}", module.symbol_name(symbol), if is_high_half { "hi" } else { "lo" })
            }
            (Item::Inst(inst), _) if inst.form != Form::DualY => wavecc_isa::print(target, inst).to_string(),
            _ => continue,
        };
        let is_label = matches!(items[item], Item::Label(_));
        lines.push(Line { offset: trace.offsets[item], text, is_label, location, item });
    }
    lines
}
