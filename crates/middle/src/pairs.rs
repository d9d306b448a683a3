//! Joins two f16 or f32 operations into a packed one, where their results end up side by side.
//!
//! The search starts at the lanes of each vector that is built, and follows operands and block parameters. The two old
//! values become the lanes of the new one, so whatever else reads them is still served. Folding must follow, and finds
//! that the vectors built from those lanes are the packed values themselves.

use crate::raw::Raw;
use crate::rewrite::build;
use crate::{Capabilities, Cfg};
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Flags, Function, Opcode::*, Type, Value, ValueList};

#[derive(Clone, Copy)]
struct Place {
    block: Block,
    /// Among the block's instructions, or its parameters.
    index: u32,
    /// The first instruction of its block that reads it.
    first_use: u32,
    uses: u32,
    /// The pair that it is part of, low lane first.
    pair: Option<[Value; 2]>,
}

struct Pairing<'a> {
    func: &'a mut Function,
    cfg: &'a Cfg,
    places: Vec<Place>,
    pending: Vec<[Value; 2]>,
}

/// Says whether any pair was made.
pub(crate) fn run(func: &mut Function, cfg: &Cfg, capabilities: &Capabilities) -> bool {
    let pending = neighbours(func, cfg, capabilities);
    if pending.is_empty() {
        return false;
    }
    let nowhere = Place { block: Function::ENTRY, index: 0, first_use: u32::MAX, uses: 0, pair: None };
    let mut pairing = Pairing { places: vec![nowhere; func.values.len()], func, cfg, pending };
    pairing.survey();
    let mut has_pairs = vec![false; pairing.func.blocks.len()];
    while let Some(pair) = pairing.pending.pop() {
        if pairing.try_pair(pair) {
            has_pairs[pairing.place(pair[0]).block.index()] = true;
        }
    }
    let blocks = || cfg.order().iter().copied().filter(|block| has_pairs[block.index()]);
    blocks().for_each(|block| pairing.join_instructions(block));
    blocks().for_each(|block| pairing.join_params(block));
    blocks().next().is_some()
}

fn has_packed_form(func: &Function, value: Value) -> bool {
    match func.op(value) {
        Param | FAdd | FSub | FMul | Fma | FMulAdd => matches!(func.ty(value), Type::F16 | Type::F32),
        FMin | FMax => func.ty(value) == Type::F16,
        _ => false,
    }
}

/// The lanes of vectors, two by two, that might be worth joining.
fn neighbours(func: &Function, cfg: &Cfg, capabilities: &Capabilities) -> Vec<[Value; 2]> {
    let is_packed = |ty| if ty == Type::F16 { capabilities.packed_16 } else { capabilities.packed_32 };
    let insts = cfg.order().iter().flat_map(|&block| &func.blocks[block].insts);
    let vectors = insts.filter(|&&value| matches!(func.op(value), BuildVector));
    let pairs =
        vectors.flat_map(|&vector| func.args(vector).as_chunks::<2>().0).map(|pair| pair.map(|it| peel(func, it)));
    pairs.filter(|&[a, b]| has_packed_form(func, a) && func.op(a) == func.op(b) && is_packed(func.ty(a))).collect()
}

/// What a value is, behind any change of type that keeps it one lane.
fn peel(func: &Function, mut value: Value) -> Value {
    while func.op(value) == Bitcast && !func.ty(func.args(value)[0]).is_vector() {
        value = func.args(value)[0];
    }
    value
}

impl Pairing<'_> {
    fn place(&self, value: Value) -> Place {
        self.places[value.index()]
    }

    fn survey(&mut self) {
        let func = &*self.func;
        for &block in self.cfg.order() {
            let data = &func.blocks[block];
            for (index, value) in (0..).zip(&data.params).chain((0..).zip(&data.insts)) {
                (self.places[value.index()].block, self.places[value.index()].index) = (block, index);
            }
            for (index, &value) in (0..).zip(&data.insts) {
                for arg in func.args(value) {
                    let place = &mut self.places[arg.index()];
                    place.uses += 1;
                    place.first_use = place.first_use.min(if place.block == block { index } else { u32::MAX });
                }
            }
            data.terminator.for_each_use(|arg| self.places[arg.index()].uses += 1);
        }
    }

    /// The operands of two instructions, or what each edge passes to two parameters.
    fn sources(&self, [a, b]: [Value; 2]) -> Vec<[Value; 2]> {
        if self.func.op(a) != Param {
            return self.func.args(a).iter().zip(self.func.args(b)).map(|(&a, &b)| [a, b]).collect();
        }
        let block = self.place(a).block;
        let edges = self.cfg.predecessors(block).iter().flat_map(|&from| self.func.blocks[from].terminator.edges());
        let edges = edges.filter(|edge| edge.target == block);
        edges.map(|edge| [a, b].map(|param| edge.args[self.place(param).index as usize])).collect()
    }

    fn are_alike(&self, [a, b]: [Value; 2]) -> bool {
        let (func, first, second) = (&*self.func, self.place(a), self.place(b));
        has_packed_form(func, a)
            && (func.op(a) != Param || first.block != Function::ENTRY)
            && (func.op(a), func.ty(a), first.block) == (func.op(b), func.ty(b), second.block)
            && a != b
            && [first.pair, second.pair].iter().all(|pair| pair.is_none_or(|pair| pair == [a, b]))
    }

    /// Whether two variables can be one operand without an instruction to put them together.
    fn come_together(&self, pair: [Value; 2]) -> bool {
        let [a, b] = pair.map(|value| peel(self.func, value));
        let home = |lane: Value| {
            let args = (self.func.op(lane) == ExtractLane).then(|| self.func.args(lane))?;
            Some((args[0], self.func.as_const(args[1])? / 2))
        };
        a == b && !self.func.op(a).is_constant() || home(a).is_some() && home(a) == home(b) || self.are_alike([a, b])
    }

    /// Two halves save the instruction that would pack them. Two f32 save none, and must not need copies instead.
    fn is_worthwhile(&self, lane: Value, sources: &[[Value; 2]]) -> bool {
        let is_free = |value: Value| self.func.op(value).is_constant();
        let is_unshared = |value: Value| {
            self.place(value).uses == 1 && !matches!(self.func.op(peel(self.func, value)), ExtractLane | Param)
        };
        let needs_no_copy = |&pair: &[Value; 2]| {
            self.come_together(pair) || pair.into_iter().all(is_free) || pair.into_iter().all(is_unshared)
        };
        match (self.func.ty(lane), self.func.op(lane)) {
            (Type::F16, _) => sources.iter().any(|&pair| self.come_together(pair)),
            (_, Param) => sources.iter().any(|&pair| self.are_alike(pair)) && sources.iter().all(needs_no_copy),
            _ => sources.iter().all(needs_no_copy),
        }
    }

    fn try_pair(&mut self, pair: [Value; 2]) -> bool {
        let [a, b] = pair.map(|value| self.place(value));
        if a.pair.is_some() || !self.are_alike(pair) {
            return false;
        }
        // The earlier instruction moves down to the later one. Its users have to be below that already, unless the
        // only one is in the pair that led here, which moves further down still.
        let (earlier, later) = if a.index < b.index { (a, b) } else { (b, a) };
        let user = || self.place(self.func.blocks[earlier.block].insts[earlier.first_use as usize]);
        let can_move = self.func.op(pair[0]) == Param
            || earlier.first_use > later.index
            || earlier.uses == 1 && user().pair.is_some();
        let sources = self.sources(pair);
        if !can_move || !self.is_worthwhile(pair[0], &sources) {
            return false;
        }
        pair.iter().for_each(|value| self.places[value.index()].pair = Some(pair));
        self.pending.extend(sources);
        true
    }

    fn join_instructions(&mut self, block: Block) {
        let insts = std::mem::take(&mut self.func.blocks[block].insts);
        let mut raw = Raw::new(self.func, block);
        for value in insts {
            let Some([a, b]) = self.places[value.index()].pair else {
                raw.push(value);
                continue;
            };
            if self.places[value.index()].index < self.places[a.index()].index.max(self.places[b.index()].index) {
                continue;
            }
            raw.span = raw.func.span_of(value);
            let [first, second] = [a, b].map(|lane| raw.func.values[lane]);
            let operand = |index| raw.inst(BuildVector, first.ty.vector(2), &[first.arg(index), second.arg(index)]);
            let count = if matches!(first.op, Fma | FMulAdd) { 3 } else { 2 };
            let operands: ValueList = (0..count).map(operand).collect();
            let packed = raw.inst(first.op, first.ty.vector(2), &operands);
            raw.func.values[packed].flags = first.flags & second.flags;
            define_lanes(&mut raw, [a, b], packed);
        }
    }

    /// The low lane's place takes both as one integer, and the high lane's goes.
    fn join_params(&mut self, block: Block) {
        let old = self.func.blocks[block].params.clone();
        let pair_of = |param: Value| self.places[param.index()].pair;
        if old.iter().all(|&param| pair_of(param).is_none()) {
            return;
        }
        let kept = || old.iter().filter(|&&param| pair_of(param).is_none_or(|[low, _]| low == param));
        for from in self.cfg.predecessors(block).chunk_by(PartialEq::eq).map(|same| same[0]) {
            let mut terminator = std::mem::take(&mut self.func.blocks[from].terminator);
            let mut raw = Raw::new(self.func, from);
            for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == block) {
                let arg = |param: Value| edge.args[self.places[param.index()].index as usize];
                let pass = |&param: &Value| match pair_of(param) {
                    Some([a, b]) => {
                        let ty = raw.ty(a).vector(2);
                        build!(raw, ([Bitcast {Type::int(ty.bits())}] ([BuildVector ty] {arg(a)} {arg(b)})))
                    }
                    None => arg(param),
                };
                edge.args = kept().map(pass).collect();
            }
            raw.end(terminator, from);
        }
        self.func.blocks[block].params.clear();
        let body = std::mem::take(&mut self.func.blocks[block].insts);
        let mut raw = Raw::new(self.func, block);
        for &param in kept() {
            match pair_of(param) {
                Some(pair) => {
                    let ty = raw.ty(param).vector(2);
                    let packed = build!(raw, ([Bitcast ty] {raw.param(Type::int(ty.bits()))}));
                    define_lanes(&mut raw, pair, packed);
                }
                None => raw.func.blocks[block].params.push(param),
            }
        }
        self.func.blocks[block].insts.extend(body);
    }
}

fn define_lanes(raw: &mut Raw<'_>, lanes: [Value; 2], packed: Value) {
    for (index, lane) in (0..).zip(lanes) {
        let index = raw.func.constant(Type::I32, index);
        raw.func.redefine(lane, ExtractLane, raw.ty(lane), Flags::NONE, &[packed, index]);
        raw.push(lane);
    }
}
