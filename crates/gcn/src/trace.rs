//! Follows finished code back to the source: an instruction's tag names a machine instruction, that one names the IR
//! value that it was selected for, and the value has a span.

use crate::mir::Program;
use crate::stream::{Item, Stream};
use cranelift_entity::SecondaryMap;
use wavecc_ir::{Function, LocationId, SourceMap, Span, Value};
use wavecc_isa::Form;
use wavecc_middle::flow::Flow;

/// How much the back end says about the code that it has made. None of it changes the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tracing {
    #[default]
    Off,
    Lines,
    Explanation,
}

pub(crate) struct Trace<'a> {
    pub func: &'a Function,
    pub flow: &'a Flow,
    pub program: &'a Program,
    pub stream: &'a Stream,
    pub map: &'a SourceMap,
    /// By item.
    pub offsets: &'a [u32],
    pub spans: SecondaryMap<Value, Span>,
}

/// The span of each value. One that a pass has made from nothing belongs with what it is computed from.
pub(crate) fn spans_of_values(func: &Function, flow: &Flow) -> SecondaryMap<Value, Span> {
    let mut spans = SecondaryMap::with_default(func.span);
    func.values.keys().for_each(|value| spans[value] = func.span_of(value));
    // The second round carries spans along back edges.
    for _ in 0..2 {
        for block in flow.nodes.iter().map(|node| &func.blocks[node.block]) {
            for &value in &block.insts {
                let known = func.args(value).iter().rev().map(|&arg| spans[arg]).find(|&span| span != func.span);
                if let Some(span) = known.filter(|_| spans[value] == func.span) {
                    spans[value] = span;
                }
            }
            for edge in block.terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&func.blocks[edge.target].params) {
                    if func.span_of(param) == func.span && spans[arg] != func.span {
                        spans[param] = spans[arg];
                    }
                }
            }
        }
    }
    spans
}

impl Trace<'_> {
    /// The position in the program of the instruction that an item was made from.
    pub fn position(item: &Item) -> Option<usize> {
        let Item::Inst(inst) = item else { return None };
        (inst.tag.0 as usize).checked_sub(1)
    }

    pub fn span_at(&self, position: usize) -> Span {
        self.program.insts[position].origin.expand().map_or(Span::NONE, |value| self.spans[value])
    }

    /// Something for each item, from those that have it. A wait, a copy or a reload serves the next instruction;
    /// where a branch or a label comes first, it belongs to the one before.
    pub fn spread<T: Copy>(&self, first: T, of: impl Fn(usize) -> Option<T>) -> Vec<T> {
        let items = &self.stream.items;
        let (mut known, mut next) = (vec![None; items.len()], None);
        for (item, known) in items.iter().zip(&mut known).rev() {
            next = match item {
                Item::Label(_) | Item::Branch(..) => None,
                _ => Self::position(item).and_then(&of).or(next),
            };
            *known = next;
        }
        let mut last = first;
        let or_last = |known: Option<T>| {
            last = known.unwrap_or(last);
            last
        };
        known.into_iter().map(or_last).collect()
    }

    /// By item. What sets the function up lies at the function's own line.
    pub fn locations(&self) -> Vec<Option<LocationId>> {
        let home = self.map.location_of(self.func.span);
        let set_up = self.program.insts.iter().take_while(|inst| inst.origin.is_none()).count();
        let own = |at| self.map.location_of(self.span_at(at)).filter(|&location| Some(location) != home);
        self.spread(home, |at| if at < set_up { home } else { own(at) }.map(Some))
    }

    /// Where the location changes, by offset.
    pub fn lines(&self) -> Vec<(u32, LocationId)> {
        let mut rows = Vec::new();
        for ((item, &offset), location) in self.stream.items.iter().zip(self.offsets).zip(self.locations()) {
            let has_bytes = match item {
                Item::Inst(inst) => inst.form != Form::DualY,
                other => matches!(other, Item::Branch(..)),
            };
            rows.extend(location.filter(|_| has_bytes).map(|location| (offset, location)));
        }
        rows.dedup_by_key(|row| row.1);
        rows
    }
}
