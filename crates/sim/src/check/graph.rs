//! Finds the instructions that can be reached from an entry point, and the edges between them.
//!
//! A jump or call through SGPRs is followed when they hold `s_getpc_b64` plus constants, which is how compilers write
//! long branches and direct calls. Any other jump counts as a return.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecc_isa::{Op, Operand, Trait};

use super::{LOAD_ADDRESS, Log, Program};
use crate::finding::{Fault, FindingKind};
use crate::registers::Span;
use crate::rules::{Facts, Machine, Rulebook, decode_at};

const IMPORTED: u64 = LOAD_ADDRESS.wrapping_neg();

/// Where control goes after an instruction, as indices into the book.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub next: Option<u32>,
    /// Of a branch or a call.
    pub target: Option<u32>,
    pub is_call: bool,
    pub is_return: bool,
    /// Reached by more than falling through.
    pub is_join: bool,
}

/// The entry point is instruction 0.
#[derive(Default)]
pub(super) struct Graph {
    pub book: Rulebook,
    pub nodes: Vec<Node>,
}

struct Edge {
    address: u64,
    /// The instruction that it leaves, and whether by falling through.
    from: Option<(u32, bool)>,
    pointers: Pointers,
}

impl Graph {
    pub fn discover(program: &Program, machine: &Machine, entry: u64, log: &mut Log) -> Graph {
        let mut graph = Graph::default();
        let mut index_at = FxHashMap::default();
        let mut edges = vec![Edge { address: entry, from: None, pointers: Pointers::default() }];
        while let Some(Edge { address, from, pointers }) = edges.pop() {
            let known = index_at.get(&address).copied();
            let index = match known.map_or_else(|| graph.add(program, machine, address, pointers, &mut edges), Ok) {
                Ok(index) => index,
                Err(fault) => {
                    let source = from.map(|(from, _)| &graph.book.facts[from as usize]);
                    let text = || source.map_or("the entry point".into(), |facts| facts.text(machine));
                    log.add(program, fault, false, source.map_or(address, |facts| facts.address), text);
                    continue;
                }
            };
            index_at.insert(address, index);
            graph.nodes[index as usize].is_join |= known.is_some() || !matches!(from, Some((_, true)));
            match from {
                Some((from, true)) => graph.nodes[from as usize].next = Some(index),
                Some((from, false)) => graph.nodes[from as usize].target = Some(index),
                None => {}
            }
        }
        graph
    }

    /// Decodes one instruction and queues the edges that leave it.
    fn add(
        &mut self,
        program: &Program,
        machine: &Machine,
        address: u64,
        mut pointers: Pointers,
        edges: &mut Vec<Edge>,
    ) -> Result<u32, Fault> {
        let (facts, size) = decode_at(machine, &program.image, address)?;
        if facts.inst.op == Op::SCodeEnd {
            return Err(Fault::new(FindingKind::Illegal, "control runs off the end of the code"));
        }
        let (op, next) = (facts.inst.op, address + size);
        let target = match op {
            Op::SSetpcB64 | Op::SSwappcB64 => pointers.get(facts.source(0)),
            _ if facts.is_branch || op == Op::SCallB64 => {
                Some(next.wrapping_add_signed(4 * i64::from(facts.immediate() as i16)))
            }
            _ => None,
        };
        let target = target.filter(|&target| target != IMPORTED);
        let is_call = op.info().has(Trait::Call);
        let stops = matches!(op, Op::SBranch | Op::SSetpcB64 | Op::SRfeB64) || op.info().has(Trait::Ends);
        pointers.step(&facts, next);
        let index = self.book.add(machine, facts);
        self.nodes.push(Node { is_call, is_return: op == Op::SSetpcB64 && target.is_none(), ..Node::default() });
        if let Some(address) = target {
            let pointers = if is_call { Pointers::default() } else { pointers.clone() };
            edges.push(Edge { address, from: Some((index, false)), pointers });
        }
        if !stops && !ends_function(program, address, next) {
            edges.push(Edge { address: next, from: Some((index, true)), pointers });
        }
        Ok(index)
    }
}

/// Compilers emit nothing after a trap, a call that never returns, or `unreachable`.
fn ends_function(program: &Program, address: u64, next: u64) -> bool {
    program.functions.range(..=address).next_back().is_some_and(|(start, &(_, size))| next - start == size)
}

/// The SGPR pairs known to hold an address in the code object, along the first path found.
#[derive(Clone, Default)]
struct Pointers(SmallVec<[(u16, u64); 2]>);

impl Pointers {
    fn get(&self, pair: Span) -> Option<u64> {
        self.0.iter().find(|(first, _)| Span::new(*first, 2) == pair).map(|&(_, address)| address)
    }

    fn step(&mut self, facts: &Facts, next: u64) {
        let dest = facts.dest();
        let pair = Span::new(dest.first & !1, 2);
        let in_place = self.get(pair).filter(|_| facts.source(0) == dest);
        let constant = match facts.inst.src[1] {
            Operand::Literal(bits) => Some(bits),
            Operand::Inline(code @ 128..=192) => Some(u32::from(code - 128)),
            Operand::Inline(code @ 193..=208) => Some(192u32.wrapping_sub(code.into())),
            _ => None,
        };
        let add = |shift: u32| Some(in_place?.wrapping_add(u64::from(constant?) << shift));
        let value = match (facts.inst.op, dest.first % 2) {
            (Op::SGetpcB64, 0) => Some(next),
            (Op::SMovB64, 0) => self.get(facts.source(0)),
            (Op::SAddU32, 0) => add(0),
            (Op::SAddcU32, 1) => add(32),
            (Op::SSextI32I16, 1) => in_place,
            _ => None,
        };
        self.0.retain(|(first, _)| !facts.writes.has_any(Span::new(*first, 2)));
        self.0.extend(value.map(|address| (pair.first, address)));
    }
}
