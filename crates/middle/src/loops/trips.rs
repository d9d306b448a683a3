//! Which values are constants once some loops are unrolled, and how often such a loop runs.

use super::{Loops, latches};
use crate::Cfg;
use crate::fold::evaluate_integer;
use crate::known::low_mask;
use rustc_hash::FxHashMap;
use wavecc_ir::{Block, Function, Opcode::*, Terminator, Value};

/// The most values that one question may look at.
const MAX_STEPS: usize = 64;

/// A branch that every iteration reaches, and that may leave the loop.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub block: Block,
    condition: Value,
    /// Which edge stays in the loop.
    pub stays: usize,
}

pub(super) struct Trips<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// For a parameter of a loop with one way in and one way back: the loop, and its argument on each.
    counters: FxHashMap<Value, (usize, [Value; 2])>,
    /// By loop.
    tests: Vec<Vec<Test>>,
}

impl<'a> Trips<'a> {
    pub fn new(func: &'a Function, cfg: &'a Cfg, loops: &'a Loops) -> Self {
        let (mut counters, mut latch_of) = (FxHashMap::default(), vec![None; loops.all.len()]);
        for (id, header) in loops.all.iter().map(|each| each.header).enumerate() {
            // Predecessors are in reverse post-order.
            let (&[entry, latch], 1) = (cfg.predecessors(header), latches(cfg, header).count()) else { continue };
            let args = |from: Block| func.blocks[from].terminator.edges().iter().find(|edge| edge.target == header);
            let (Some(first), Some(next)) = (args(entry), args(latch)) else { continue };
            let pairs = first.args.iter().zip(&next.args).map(|(&first, &next)| (id, [first, next]));
            counters.extend(func.blocks[header].params.iter().copied().zip(pairs));
            latch_of[id] = Some(latch);
        }
        let mut tests = vec![Vec::new(); loops.all.len()];
        for &block in cfg.order() {
            if let (Some(id), Terminator::Branch(condition, edges)) = (loops.of(block), &func.blocks[block].terminator)
                && latch_of[id].is_some_and(|latch| cfg.dominates(block, latch))
                && let Some(leaves) = edges.iter().position(|edge| !loops.contains(id, edge.target))
                && tests[id].len() < 4
            {
                tests[id].push(Test { block, condition: *condition, stays: 1 - leaves });
            }
        }
        Trips { func, cfg, loops, counters, tests }
    }

    /// The loops that must be unrolled for a value to become a constant, if that would do it.
    pub fn loops_behind(&self, value: Value) -> Option<Vec<usize>> {
        let (mut ids, mut next) = (Vec::new(), 0);
        self.add_loops_of(value, &mut ids)?;
        while let Some(&id) = ids.get(next) {
            ids = self.tests[id].iter().find_map(|test| {
                let mut more = ids.clone();
                self.add_loops_of(test.condition, &mut more).map(|()| more)
            })?;
            next += 1;
        }
        Some(ids)
    }

    /// Whether a loop's count can be known only once another is unrolled.
    pub fn depends_on_others(&self, id: usize) -> bool {
        self.tests[id].iter().any(|test| {
            let mut ids = vec![id];
            self.add_loops_of(test.condition, &mut ids).is_some() && ids.len() > 1
        })
    }

    fn add_loops_of(&self, value: Value, ids: &mut Vec<usize>) -> Option<()> {
        let counters = self.slice(value)?.into_iter().filter_map(|value| self.counters.get(&value));
        counters.for_each(|&(id, _)| ids.extend((!ids.contains(&id)).then_some(id)));
        (ids.len() <= MAX_STEPS).then_some(())
    }

    /// All that a value depends on, if that is only constants, counters and integer arithmetic.
    fn slice(&self, value: Value) -> Option<Vec<Value>> {
        let (mut values, mut next) = (vec![value], 0);
        while let Some(&value) = values.get(next) {
            let (op, ty) = (self.func.op(value), self.func.ty(value));
            let operands = match op {
                _ if !ty.is_int() || ty.is_vector() || ty.bits() > 64 || values.len() > MAX_STEPS => return None,
                Param => &self.counters.get(&value)?.1,
                Const(_) | Select | Bitcast | Freeze => self.func.args(value),
                _ => evaluate_integer(op, 32, [1; 3]).map(|_| self.func.args(value))?,
            };
            operands.iter().for_each(|&operand| values.extend((!values.contains(&operand)).then_some(operand)));
            next += 1;
        }
        Some(values)
    }

    /// How often the header runs at most, if that is a constant up to `limit`, and the test that decides it.
    pub fn count(&self, id: usize, limit: usize) -> Option<(usize, Test)> {
        let counts = self.tests[id].iter().filter_map(|&test| Some((self.run_until(id, test, limit)?, test)));
        counts.min_by_key(|&(count, test)| (count, self.cfg.rank(test.block)))
    }

    fn run_until(&self, id: usize, test: Test, limit: usize) -> Option<usize> {
        let slice = self.slice(test.condition)?;
        let params = self.func.blocks[self.loops.all[id].header].params.iter().filter(|param| slice.contains(param));
        let counters: Vec<(Value, [Value; 2])> = params.map(|param| (*param, self.counters[param].1)).collect();
        let (mut known, mut arriving) = (Vec::new(), Vec::new());
        for count in 1..=limit {
            for &(param, arguments) in &counters {
                arriving.push((param, self.evaluate(arguments[usize::from(count > 1)], &mut known)?));
            }
            known.clear();
            known.append(&mut arriving);
            if (self.evaluate(test.condition, &mut known)? == 0) != (test.stays == 1) {
                return Some(count);
            }
        }
        None
    }

    /// The value is part of a slice, which bounds the depth.
    fn evaluate(&self, value: Value, known: &mut Vec<(Value, u64)>) -> Option<u64> {
        let earlier = || known.iter().find(|(other, _)| *other == value).map(|&(_, bits)| bits);
        if let Some(bits) = self.func.as_const(value).or_else(earlier) {
            return Some(bits);
        }
        let (args, mut operands) = (self.func.args(value), [0; 3]);
        for (bits, &arg) in operands.iter_mut().zip(args) {
            *bits = self.evaluate(arg, known)?;
        }
        let bits = match self.func.op(value) {
            Select => operands[if operands[0] == 0 { 2 } else { 1 }],
            Bitcast | Freeze => operands[0],
            op => evaluate_integer(op, self.func.ty(*args.first()?).bits(), operands)?,
        } & low_mask(self.func.ty(value).bits());
        known.push((value, bits));
        Some(bits)
    }
}
