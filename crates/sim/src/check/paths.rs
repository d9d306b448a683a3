//! Carries the wait and hazard states along every edge of a graph until they stop growing.
//!
//! A callee starts from its callers' states. It must have finished its loads when it returns, as the calling
//! convention says, so the code after a call starts clean whether or not the callee is known.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavecc_isa::{Feature, Op};

use super::Reporter;
use super::graph::Graph;
use crate::finding::{Fault, FindingKind};
use crate::rules::{Facts, Hazards, Machine, Reach, Unit, Waits, Warnings};

#[derive(Clone, Default)]
struct State {
    waits: Waits,
    hazards: Hazards,
}

struct Worklist<'a> {
    graph: &'a Graph,
    states: FxHashMap<u32, State>,
    /// In order of address, so that a loop settles before the code after it is walked.
    stale: BTreeSet<(u64, u32)>,
}

impl Worklist<'_> {
    fn enter(&mut self, index: u32, state: &State) {
        let has_grown = match self.states.get_mut(&index) {
            Some(known) => known.waits.join(&state.waits) | known.hazards.join(&state.hazards),
            None => self.states.insert(index, state.clone()).is_none(),
        };
        if has_grown {
            self.stale.insert((self.graph.book.facts[index as usize].address, index));
        }
    }
}

pub(super) fn follow(graph: &Graph, reporter: &mut Reporter) {
    let mut worklist = Worklist { graph, states: FxHashMap::default(), stale: BTreeSet::new() };
    if !graph.nodes.is_empty() {
        worklist.enter(0, &State::default());
    }
    while let Some((_, mut index)) = worklist.stale.pop_first() {
        let mut state = worklist.states[&index].clone();
        loop {
            let node = graph.nodes[index as usize];
            step(&mut state, graph, index, reporter);
            if let Some(target) = node.target {
                worklist.enter(target, &state);
            }
            if node.is_call {
                state = State::default();
            }
            match node.next {
                Some(next) if graph.nodes[next as usize].is_join => break worklist.enter(next, &state),
                Some(next) => index = next,
                None => break,
            }
        }
    }
}

fn step(state: &mut State, graph: &Graph, index: u32, reporter: &mut Reporter) {
    let (machine, code) = (reporter.machine, &graph.book.facts);
    let facts = &code[index as usize];
    let mut warnings = Warnings::new();
    let mut verdict = state.waits.check(machine, code, facts);
    if let Some(demand) = Demand::of(machine, facts, graph.nodes[index as usize].is_return)
        && let Some(late) = state.waits.in_flight(code).find(|&earlier| (demand.concerns)(earlier))
    {
        let message = format!("`{}` at {:#x} may still be in flight {}", late.name, late.address, demand.when);
        let fault = Fault::new(FindingKind::MissingWait, message);
        if demand.is_firm { verdict = verdict.and(Err(fault)) } else { warnings.push(fault) }
    }
    if verdict.is_err() {
        // Go on as if the wait were here, so that one omission is one finding.
        state.waits = Waits::default();
    }
    reporter.note(facts, verdict, &mut warnings);
    let verdict = state.hazards.step(machine, &graph.book, index, &mut warnings);
    reporter.note(facts, verdict, &mut warnings);
    // GFX7 and GFX8 reach global memory by flat instructions, and only the compiler knew which of them may reach LDS.
    state.waits.step(machine, code, index, Reach { memory: true, lds: machine.has(Feature::GlobalInsts) });
}

/// What must have finished before an instruction, though they share no register.
struct Demand {
    concerns: fn(&Facts) -> bool,
    when: &'static str,
    /// Otherwise correct code may break it, where nothing depends on the order.
    is_firm: bool,
}

impl Demand {
    fn of(machine: &Machine, facts: &Facts, is_return: bool) -> Option<Demand> {
        const DEALLOCATE_VGPRS: u16 = 3;
        let demand = |concerns, when, is_firm| Some(Demand { concerns, when, is_firm });
        match facts.inst.op {
            _ if is_return => demand(|earlier| !earlier.dest().is_empty(), "when the function returns", true),
            Op::SSendmsg if machine.has(Feature::DeallocVgprs) && facts.immediate() == DEALLOCATE_VGPRS => {
                demand(|earlier| earlier.name.starts_with("scratch_store"), "when scratch is freed", true)
            }
            Op::SBarrier if !machine.has(Feature::BackOffBarrier) => demand(|_| true, "at a barrier", false),
            Op::SBarrier | Op::SBarrierSignal => {
                demand(|earlier| earlier.unit == Unit::Lds && !earlier.data.is_empty(), "at a barrier", false)
            }
            _ => None,
        }
    }
}
