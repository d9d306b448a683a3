//! Blocks, phis, switches and forward references: all that can be settled only when a function ends.

use super::{Annotations, Lowering, Operand, Values};
use crate::Result;
use crate::types::Ty;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use wavecc_ir::{
    Access, Block, BlockData, Diagnostic, Edge, Flags, FuncId, Function, IntCC, Intrinsic, Opcode, Span, Terminator,
    Type, Value, ValueList, Verifier,
};

/// A switch with more ranges than this is halved by a comparison first.
const LONGEST_CHAIN: usize = 8;

/// What one leaf of a phi receives from one predecessor.
struct Incoming {
    from: Block,
    to: Block,
    param: u32,
    value: Value,
    /// The instructions in [`Flow::deferred`] that build the value. They belong at the end of `from`.
    built_by: Range<u32>,
    span: Span,
}

/// Consecutive case values with one target.
#[derive(Clone, Copy)]
struct CaseRange {
    low: u64,
    high: u64,
    target: Block,
}

pub struct Flow {
    block: Block,
    incoming: Vec<Incoming>,
    deferred: Vec<Value>,
    /// For a block that ends in a switch and each of its targets, the blocks that now branch there.
    switch_edges: FxHashMap<(Block, Block), SmallVec<[Block; 2]>>,
    /// Stand-ins for values used before their definition. Once defined, each has that value as its operand.
    placeholders: Vec<Value>,
    /// Whether anything but a phi holds a placeholder.
    placeholders_in_code: bool,
    /// Slots of fixed size outside the entry block.
    late_slots: Vec<(Block, Value)>,
    /// The slot that `stacksave` reads and `stackrestore` writes.
    pub(super) stack_top: Option<Value>,
    verifier: Verifier,
}

impl Default for Flow {
    fn default() -> Flow {
        Flow {
            block: Function::ENTRY,
            incoming: Vec::new(),
            deferred: Vec::new(),
            switch_edges: FxHashMap::default(),
            placeholders: Vec::new(),
            placeholders_in_code: false,
            late_slots: Vec::new(),
            stack_top: None,
            verifier: Verifier::default(),
        }
    }
}

impl Flow {
    pub(super) fn note_slot(&mut self, slot: Value) {
        if self.block != Function::ENTRY {
            self.late_slots.push((self.block, slot));
        }
    }
}

/// Follows placeholders to a real value, and shortens the path for next time.
fn resolve(func: &mut Function, start: Value) -> Value {
    let next =
        |func: &Function, value| if func.op(value) == Opcode::Param { func.args(value).first().copied() } else { None };
    let mut end = start;
    while let Some(value) = next(func, end) {
        end = value;
    }
    let mut current = start;
    while let Some(value) = next(func, current) {
        func.args_mut(current)[0] = end;
        current = value;
    }
    end
}

impl Lowering {
    /// Starts a body at its entry block, and gives its parameters.
    pub fn begin_function(&mut self, id: FuncId, expected_values: usize) -> Result<Vec<Operand>> {
        self.func = std::mem::take(&mut self.module.functions[id]);
        self.func.reserve(expected_values);
        self.span = self.func.span;
        (self.flow.block, self.flow.stack_top) = (self.func.add_block(), None);
        let (signature, defaults) = self.symbols.function_facts(id);
        let types = signature.params.clone();
        (self.defaults, self.is_variadic) = (defaults, signature.variadic);
        let mut params = Vec::with_capacity(types.len());
        for (index, ty) in types.into_iter().enumerate() {
            params.push(if self.func.is_kernel() && !matches!(ty, Ty::Value(_)) {
                let pointer = self.func.add_param(Function::ENTRY, Type::CONSTANT_PTR);
                let notes = Annotations { align: self.func.params[index].align, ..Annotations::default() };
                self.load(ty, pointer, Access { hints: Access::INVARIANT, ..Access::default() }, notes)?
            } else {
                self.build(ty, |this, _, leaf, _| this.func.add_param(Function::ENTRY, leaf))?
            });
        }
        if self.is_variadic {
            self.func.add_param(Function::ENTRY, Type::FLAT_PTR);
        }
        Ok(params)
    }

    /// Puts an instruction with no operands in the entry block, ahead of any use that has been emitted.
    pub(super) fn add_to_entry(&mut self, value: Value) {
        match self.flow.block {
            Function::ENTRY => self.insts.insert(self.insts.partition_point(|&other| other < value), value),
            _ => self.func.blocks[Function::ENTRY].insts.push(value),
        }
    }

    pub fn begin_block(&mut self, block: Block) {
        self.flow.block = block;
    }

    fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.func.blocks[self.flow.block];
        block.insts = self.insts.clone();
        block.terminator = terminator;
        self.insts.clear();
    }

    fn edge(&self, target: Block) -> Result<Edge> {
        if target == Function::ENTRY {
            return Err(self
                .error("a branch cannot lead to the entry block")
                .help("start the loop in a block of its own"));
        }
        Ok(Edge { target, args: ValueList::new() })
    }

    pub fn jump(&mut self, target: Block) -> Result<()> {
        self.terminate(Terminator::Jump(self.edge(target)?));
        Ok(())
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Result<()> {
        if self.func.ty(condition) != Type::I1 {
            return Err(self.mismatch(Ty::Value(Type::I1), Ty::Value(self.func.ty(condition))));
        }
        if if_true == if_false {
            return self.jump(if_true);
        }
        self.terminate(Terminator::Branch(condition, [self.edge(if_true)?, self.edge(if_false)?]));
        Ok(())
    }

    pub fn ret(&mut self, id: FuncId, result: Operand) -> Result<()> {
        let expected = self.symbols.function_facts(id).0.result;
        if result.ty != expected {
            return Err(self
                .mismatch(expected, result.ty)
                .note(format!("this is the result of `@{}`", self.func.name)));
        }
        let values: ValueList = self.flatten(result).collect();
        self.spend(values.len() / 8)?;
        self.terminate(Terminator::Return(values));
        Ok(())
    }

    /// Applies the metadata of the terminator that has just ended a block.
    pub fn annotate_terminator(&mut self, notes: Annotations) {
        if let Some(copies) = notes.copies {
            let copies = self.func.constant(Type::I32, copies.into());
            self.plain(Opcode::Intrinsic(Intrinsic::Unroll), Type::VOID, &[copies]);
            self.func.blocks[self.flow.block].insts.append(&mut self.insts);
        }
    }

    pub fn unreachable(&mut self) {
        self.terminate(Terminator::Unreachable);
    }

    pub fn switch(&mut self, value: Value, default: Block, cases: &[(Value, Block)]) -> Result<()> {
        let (ty, origin) = (self.func.ty(value), self.flow.block);
        if !ty.is_int() || ty.is_vector() || cases.iter().any(|&(case, _)| self.func.ty(case) != ty) {
            return Err(self.error("a `switch` and its cases must be integers of one type"));
        }
        let first_added = self.func.blocks.len();
        if ty.bits() > 64 {
            for &(case, target) in cases {
                let matches = self.compare(Opcode::ICmp(IntCC::Eq), Flags::NONE, value, case);
                self.leave_if(matches, target)?;
            }
            self.jump(default)?;
        } else {
            let mut ranges = self.case_ranges(cases)?;
            ranges.retain(|range| range.target != default);
            self.search_ranges(value, &mut ranges, default)?;
        }
        for block in std::iter::once(origin).chain((first_added..self.func.blocks.len()).map(Block::new)) {
            for target in self.func.successors(block) {
                self.flow.switch_edges.entry((origin, target)).or_default().push(block);
            }
        }
        Ok(())
    }

    /// Branches to the target or goes on in a new block.
    fn leave_if(&mut self, condition: Value, target: Block) -> Result<()> {
        let next = self.func.add_block();
        self.branch(condition, target, next)?;
        self.begin_block(next);
        Ok(())
    }

    fn case_ranges(&self, cases: &[(Value, Block)]) -> Result<Vec<CaseRange>> {
        let single =
            |&(case, target): &(Value, Block)| self.func.as_const(case).map(|n| CaseRange { low: n, high: n, target });
        let ranges: Option<Vec<_>> = cases.iter().map(single).collect();
        let mut ranges = ranges.ok_or_else(|| self.error("the cases of a `switch` must be constants"))?;
        ranges.sort_unstable_by_key(|range| range.low);
        if let Some(pair) = ranges.windows(2).find(|pair| pair[0].low == pair[1].low) {
            return Err(self.error(format!("this `switch` has the case {} twice", pair[0].low)));
        }
        ranges.dedup_by(|next, range| {
            let joins = range.target == next.target && range.high + 1 == next.low;
            range.high = if joins { next.high } else { range.high };
            joins
        });
        Ok(ranges)
    }

    fn search_ranges(&mut self, value: Value, ranges: &mut [CaseRange], default: Block) -> Result<()> {
        if ranges.len() > LONGEST_CHAIN {
            let (low, high) = ranges.split_at_mut(ranges.len() / 2);
            let below = self.compare_with(IntCC::Ult, value, high[0].low);
            let low_block = self.func.add_block();
            self.leave_if(below, low_block)?;
            self.search_ranges(value, high, default)?;
            self.begin_block(low_block);
            return self.search_ranges(value, low, default);
        }
        ranges.sort_by_key(|range| range.target);
        let mut groups = ranges.chunk_by(|a, b| a.target == b.target).peekable();
        while let Some(group) = groups.next() {
            let mut any = self.in_range(value, group[0]);
            for &range in &group[1..] {
                let within = self.in_range(value, range);
                any = self.like(Opcode::Or, &[any, within]);
            }
            if groups.peek().is_none() {
                return self.branch(any, group[0].target, default);
            }
            self.leave_if(any, group[0].target)?;
        }
        self.jump(default)
    }

    pub(super) fn compare_with(&mut self, condition: IntCC, value: Value, constant: u64) -> Value {
        let constant = self.integer(self.func.ty(value), constant as i64);
        self.compare(Opcode::ICmp(condition), Flags::NONE, value, constant)
    }

    fn in_range(&mut self, value: Value, range: CaseRange) -> Value {
        if range.low == range.high {
            return self.compare_with(IntCC::Eq, value, range.low);
        }
        let low = self.func.constant(self.func.ty(value), range.low);
        let distance = if range.low == 0 { value } else { self.like(Opcode::Sub, &[value, low]) };
        self.compare_with(IntCC::Ule, distance, range.high - range.low)
    }

    /// Starts a phi. Gives its value and its position, which [`Lowering::add_incoming`] needs.
    pub fn phi(&mut self, ty: Ty) -> Result<(Operand, u32)> {
        let block = self.flow.block;
        if block == Function::ENTRY || !self.insts.is_empty() {
            return Err(self.error("a `phi` must come at the start of a block other than the entry"));
        }
        let position = self.func.blocks[block].params.len() as u32;
        let phi = self.build(ty, |this, _, leaf, _| {
            let param = this.func.add_param(block, leaf);
            this.func.set_span(param, this.span);
            param
        })?;
        Ok((phi, position))
    }

    /// Takes along the instructions emitted since the phi began, which build a constant operand.
    pub fn add_incoming(&mut self, position: u32, from: Block, operand: Operand) -> Result<()> {
        let start = self.flow.deferred.len() as u32;
        self.flow.deferred.append(&mut self.insts);
        let mut built_by = start..self.flow.deferred.len() as u32;
        let values: Values = self.flatten(operand).collect();
        if values.len() > 1 {
            self.spend(values.len())?;
        }
        for (value, param) in values.into_iter().zip(position..) {
            let built_by = std::mem::take(&mut built_by);
            self.flow.incoming.push(Incoming { from, to: self.flow.block, param, value, built_by, span: self.span });
        }
        Ok(())
    }

    /// A stand-in for a value that is defined further on.
    pub fn placeholder(&mut self, ty: Ty) -> Result<Operand> {
        self.build(ty, |this, _, leaf, _| {
            let value = this.func.create(Opcode::Param, leaf, Flags::NONE, &[], Span::NONE);
            this.flow.placeholders.push(value);
            value
        })
    }

    /// Notes that an instruction other than a phi takes a placeholder.
    pub fn use_placeholder(&mut self) {
        self.flow.placeholders_in_code = true;
    }

    pub fn fill_placeholder(&mut self, placeholder: Operand, definition: Operand) {
        let pairs: SmallVec<[_; 4]> = self.flatten(placeholder).zip(self.flatten(definition)).collect();
        for (placeholder, value) in pairs {
            let ty = self.func.ty(placeholder);
            // Only unreachable code may define a value as itself.
            let value = Some(resolve(&mut self.func, value)).filter(|&value| value != placeholder);
            let value = value.unwrap_or_else(|| self.func.undef(ty));
            self.func.redefine(placeholder, Opcode::Param, ty, Flags::NONE, &[value]);
        }
    }

    /// Completes the body and verifies it. Every placeholder must have been filled.
    pub fn end_function(&mut self, id: FuncId) -> Result<()> {
        self.pass_phi_operands()?;
        self.replace_placeholders();
        self.module.functions[id] = std::mem::take(&mut self.func);
        self.parts.clear();
        self.spend(self.module.functions[id].size())?;
        self.flow.verifier.function(&self.module, &self.module.functions[id])?;
        let func = &mut self.module.functions[id];
        for (block, data) in &mut func.blocks {
            if !self.flow.verifier.reaches(block) {
                *data = BlockData::default();
            }
        }
        if !self.flow.late_slots.is_empty() {
            settle_late_slots(func, self.flow.verifier.reverse_postorder(), &self.flow.late_slots);
            self.flow.late_slots.clear();
        }
        if let Some(top) = self.flow.stack_top {
            super::stack::allocate_from(func, top);
        }
        Ok(())
    }

    fn pass_phi_operands(&mut self) -> Result<()> {
        let edges = self.flow.switch_edges.iter();
        self.spend(
            edges.map(|(&(_, to), sources)| sources.len() * self.func.blocks[to].params.len()).sum::<usize>() / 8,
        )?;
        let Flow { incoming, deferred, switch_edges, .. } = &mut self.flow;
        for Incoming { from, to, param, value, built_by, span } in incoming.drain(..) {
            let value = resolve(&mut self.func, value);
            self.func.blocks[from].insts.extend_from_slice(&deferred[built_by.start as usize..built_by.end as usize]);
            let mut is_predecessor = false;
            'sources: for &source in switch_edges.get(&(from, to)).map_or(&[from][..], |sources| sources) {
                for edge in self.func.blocks[source].terminator.edges_mut().iter_mut().filter(|edge| edge.target == to)
                {
                    is_predecessor = true;
                    // A phi repeats a predecessor that has several edges to it.
                    if edge.args.len() != param as usize {
                        break 'sources;
                    }
                    edge.args.push(value);
                }
            }
            if !is_predecessor {
                return Err(Diagnostic::error(span, "this `phi` names a block that does not branch here"));
            }
        }
        deferred.clear();
        *switch_edges = FxHashMap::default();
        for edge in self.func.blocks.values().flat_map(|block| block.terminator.edges()) {
            if let Some(&param) = self.func.blocks[edge.target].params.get(edge.args.len()) {
                return Err(Diagnostic::error(
                    self.func.span_of(param),
                    "this `phi` lacks a value for one of its predecessors",
                ));
            }
        }
        Ok(())
    }

    fn replace_placeholders(&mut self) {
        let func = &mut self.func;
        if std::mem::take(&mut self.flow.placeholders_in_code) {
            for value in func.values.keys() {
                for index in 0..func.args(value).len() {
                    func.args_mut(value)[index] = resolve(func, func.args(value)[index]);
                }
            }
            for block in func.blocks.keys() {
                let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
                terminator.for_each_use_mut(|value| *value = resolve(func, *value));
                func.blocks[block].terminator = terminator;
            }
        }
        for placeholder in self.flow.placeholders.drain(..) {
            func.redefine(placeholder, Opcode::Undef, func.ty(placeholder), Flags::NONE, &[]);
        }
    }
}

/// A slot that runs at most once moves to the entry block. One that may be in a cycle is allocated each time it runs.
fn settle_late_slots(func: &mut Function, order: &[Block], slots: &[(Block, Value)]) {
    let mut position = vec![usize::MAX; func.blocks.len()];
    order.iter().enumerate().for_each(|(index, block)| position[block.index()] = index);
    // Every block of a cycle lies, in reverse postorder, between the two ends of some edge that leads backwards.
    let mut in_cycle = vec![false; order.len()];
    let mut earliest_target = usize::MAX;
    for (index, &block) in order.iter().enumerate().rev() {
        earliest_target = func.successors(block).map(|to| position[to.index()]).fold(earliest_target, usize::min);
        in_cycle[index] = earliest_target <= index;
    }
    let mut hoisted = Vec::new();
    for group in slots.chunk_by(|a, b| a.0 == b.0) {
        let block = group[0].0;
        match in_cycle.get(position[block.index()]) {
            Some(true) => {
                let once = func.constant(Type::I32, 1);
                group
                    .iter()
                    .for_each(|&(_, slot)| func.redefine(slot, func.op(slot), Type::PRIVATE_PTR, Flags::NONE, &[once]));
            }
            Some(false) => {
                func.blocks[block].insts.retain(|inst| group.binary_search_by_key(inst, |slot| slot.1).is_err());
                hoisted.extend(group.iter().map(|slot| slot.1));
            }
            None => {}
        }
    }
    func.blocks[Function::ENTRY].insts.splice(0..0, hoisted);
}
