//! Strength reduction: an address that is linear in a loop's counters becomes a counter itself.
//!
//! Its first value and its step are worked out before the loop with every extension pushed down to the leaves. That
//! is exact arithmetic, which agrees with the original wherever the original's promise not to wrap holds.

use super::hoist::Hoister;
use super::latches;
use crate::raw::Raw;
use crate::rewrite::build;
use wavecc_ir::{Block, Extension, Flags, IntCC, Opcode::*, Terminator, Type, Value};

const DEPTH: u32 = 8;
/// Each new counter holds registers throughout the loop.
const MAX_POINTERS: usize = 16;

/// A loop with one way back.
#[derive(Clone, Copy)]
struct Counted {
    id: usize,
    header: Block,
    latch: Block,
    /// Which of the latch's edges leads back.
    edge: usize,
}

impl Hoister<'_> {
    /// Says whether any was added.
    pub(super) fn add_strided_pointers(&mut self) -> bool {
        let mut added = false;
        for (id, header) in self.loops.all.iter().map(|each| each.header).enumerate() {
            let mut latches = latches(self.cfg, header);
            let (Some(latch), None) = (latches.next(), latches.next()) else { continue };
            let edge = self.func.successors(latch).position(|target| target == header).unwrap_or(0);
            let counted = Counted { id, header, latch, edge };
            let pointers = self.costly_pointers(counted);
            if pointers.len() <= MAX_POINTERS {
                added |= !pointers.is_empty();
                // Deriving one must not see another already replaced.
                let counters: Vec<Value> = pointers.iter().map(|&pointer| self.add_counter(counted, pointer)).collect();
                for (pointer, counter) in pointers.into_iter().zip(counters) {
                    self.func.redefine(pointer, Bitcast, self.func.ty(pointer), Flags::NONE, &[counter]);
                }
            }
            self.test_next_value(counted);
        }
        added
    }

    /// The bases of the accesses in every iteration that cost more to compute than to advance.
    fn costly_pointers(&self, counted: Counted) -> Vec<Value> {
        let mut pointers = Vec::new();
        let dominators = std::iter::successors(Some(counted.latch), |&block| {
            (block != counted.header).then(|| self.cfg.idom(block))
        });
        for block in dominators.filter(|&block| self.loops.of(block) == Some(counted.id)) {
            for &value in &self.func.blocks[block].insts {
                let (Load(_) | Store(_) | Atomic(..) | Intrinsic(_), [pointer, ..]) =
                    (self.func.op(value), self.func.args(value))
                else {
                    continue;
                };
                let inst = self.func.values[*pointer];
                let base =
                    if inst.op == PtrAdd && self.func.as_const(inst.arg(1)).is_some() { inst.arg(0) } else { *pointer };
                // A 32-bit offset from a fixed base is an addressing mode.
                let is_mode =
                    || self.func.op(self.func.args(base)[1]) == ZExt && self.func.op(self.func.args(base)[0]) == Param;
                if self.func.op(base) == PtrAdd
                    && pointers.len() <= MAX_POINTERS
                    && !pointers.contains(&base)
                    && self
                        .cost(counted, base, Extension::None, DEPTH)
                        .is_some_and(|cost| cost > if is_mode() { 4 } else { 1 })
                {
                    pointers.push(base);
                }
            }
        }
        pointers
    }

    /// The parameter's place, and the instruction that adds an invariant to it on the way back.
    fn counter(&self, counted: Counted, value: Value) -> Option<(usize, Value)> {
        let index = self.func.blocks[counted.header].params.iter().position(|&param| param == value)?;
        let next = self.func.blocks[counted.latch].terminator.edges()[counted.edge].args[index];
        let inst = &self.func.values[next];
        let steps =
            matches!(inst.op, Add | PtrAdd) && inst.arg(0) == value && self.is_invariant(inst.arg(1), counted.id);
        steps.then_some((index, next))
    }

    /// Has a test of a counter against a constant read the next value, so that the old one need not be kept beside it.
    fn test_next_value(&mut self, counted: Counted) -> Option<()> {
        let latch = &self.func.blocks[counted.latch];
        let Terminator::Branch(test, _) = latch.terminator else { return None };
        let inst = self.func.values[test];
        let ICmp(condition) = inst.op else { return None };
        let ((index, next), ty) = (self.counter(counted, inst.arg(0))?, self.func.ty(inst.arg(0)));
        let small = |value| self.func.as_signed_const(value).filter(|constant| (0..1 << 29).contains(constant));
        let (step, bound) = (small(self.func.args(next)[1])?, small(inst.arg(1))?);
        // A counter that starts low and goes on only while it is below the bound never wraps.
        let entries = self.cfg.predecessors(counted.header).iter().filter(|&&from| from != counted.latch);
        let mut edges = entries.flat_map(|&from| self.func.blocks[from].terminator.edges());
        let starts_low = edges.all(|edge| edge.target != counted.header || small(edge.args[index]).is_some());
        let goes_on = if counted.edge == 0 { condition } else { condition.inverse() };
        let has_one_way_back = latch.terminator.edges()[1 - counted.edge].target != counted.header;
        let is_bounded = matches!(goes_on, IntCC::Ult | IntCC::Ule | IntCC::Slt | IntCC::Sle) && starts_low;
        let comes_first = latch.insts.iter().rev().skip_while(|&&value| value != test).any(|&value| value == next);
        let is_exact = has_one_way_back && (is_bounded || goes_on == IntCC::Ne);
        (ty.is_int() && comes_first && is_exact).then(|| {
            let bound = self.func.constant(ty, (bound + step) as u64);
            self.func.redefine(test, inst.op, inst.ty, Flags::NONE, &[next, bound]);
        })
    }

    fn keeps(&self, value: Value, extension: Extension) -> bool {
        let inst = &self.func.values[value];
        match extension {
            _ if inst.op == Or => inst.flags.contains(Flags::DISJOINT),
            Extension::None => true,
            Extension::Sign => inst.flags.contains(Flags::NSW),
            Extension::Zero => inst.flags.contains(Flags::NUW),
        }
    }

    /// How to read the operand of an extension as linear.
    fn inner_extension(&self, counted: Counted, value: Value, depth: u32) -> Option<(Extension, u32)> {
        let inst = &self.func.values[value];
        let cost = |extension| Some((extension, self.cost(counted, inst.arg(0), extension, depth)?));
        let signed = (inst.op == SExt || inst.flags.contains(Flags::NNEG)).then(|| cost(Extension::Sign));
        signed.flatten().or_else(|| (inst.op == ZExt).then(|| cost(Extension::Zero))?)
    }

    /// The instructions within the loop that make a value, if it is linear.
    fn cost(&self, counted: Counted, value: Value, extension: Extension, depth: u32) -> Option<u32> {
        if self.is_invariant(value, counted.id) {
            return Some(0);
        }
        let (inst, depth) = (&self.func.values[value], depth.checked_sub(1)?);
        let of = |index| self.cost(counted, inst.arg(index), extension, depth);
        let is_fixed = |index| self.is_invariant(inst.arg(index), counted.id);
        match inst.op {
            Param => self.counter(counted, value).filter(|&(_, next)| self.keeps(next, extension)).map(|_| 0),
            SExt | ZExt if extension == Extension::None && inst.ty == Type::I64 => {
                Some(self.inner_extension(counted, value, depth)?.1 + 1)
            }
            Trunc if extension == Extension::None && inst.ty == Type::I32 => of(0),
            Add | Sub | Or | PtrAdd if self.keeps(value, extension) => Some(of(0)? + of(1)? + 1),
            Mul | Shl if self.keeps(value, extension) && (is_fixed(1) || inst.op == Mul && is_fixed(0)) => {
                Some(of(0)? + of(1)? + 1)
            }
            _ => None,
        }
    }

    fn add_counter(&mut self, counted: Counted, pointer: Value) -> Value {
        let (start, step) = self.linear_form(counted, pointer, Extension::None, DEPTH);
        let counter = self.func.add_param(counted.header, self.func.ty(pointer));
        let mut raw = Raw::new(self.func, counted.latch);
        let next = build!(raw, (PtrAdd counter step));
        self.func.blocks[counted.latch].terminator.edges_mut()[counted.edge].args.push(next);
        let preheader = self.preheader(counted.id);
        self.func.blocks[preheader].terminator.edges_mut()[0].args.push(start);
        counter
    }

    /// The first value and the step of a value whose cost is known, at 64 bits if it is extended.
    fn linear_form(&mut self, counted: Counted, value: Value, extension: Extension, depth: u32) -> (Value, Value) {
        let (inst, preheader) = (self.func.values[value], self.preheader(counted.id));
        let extend = |this: &mut Self, value| match extension {
            Extension::None => value,
            Extension::Sign => Raw::new(this.func, preheader).inst(SExt, Type::I64, &[value]),
            Extension::Zero => Raw::new(this.func, preheader).inst(ZExt, Type::I64, &[value]),
        };
        if self.is_invariant(value, counted.id) {
            self.bring_before(value, counted.id);
            let start = extend(self, value);
            return (start, self.func.constant(Type::int(self.func.ty(start).bits()), 0));
        }
        if let Some((index, next)) = self.counter(counted, value) {
            let step = self.func.args(next)[1];
            self.bring_before(step, counted.id);
            return (extend(self, self.func.blocks[preheader].params[index]), extend(self, step));
        }
        if let SExt | ZExt = inst.op {
            let (inner, _) = self.inner_extension(counted, value, depth - 1).expect("its cost is known");
            return self.linear_form(counted, inst.arg(0), inner, depth - 1);
        }
        let (a, a_step) = self.linear_form(counted, inst.arg(0), extension, depth - 1);
        let (b, b_step) =
            if inst.op == Trunc { (a, a) } else { self.linear_form(counted, inst.arg(1), extension, depth - 1) };
        let mut raw = Raw::new(self.func, preheader);
        match inst.op {
            Trunc => (raw.resize(a, inst.ty), raw.resize(a_step, inst.ty)),
            Sub => (build!(raw, (Sub a b)), build!(raw, (Sub a_step b_step))),
            Shl => (build!(raw, (Shl a b)), build!(raw, (Shl a_step b))),
            Mul => (build!(raw, (Mul a b)), build!(raw, (Add (Mul a_step b) (Mul b_step a)))),
            op => (build!(raw, ({if op == PtrAdd { PtrAdd } else { Add }} a b)), build!(raw, (Add a_step b_step))),
        }
    }
}
