//! Moves loop-invariant instructions to just before the outermost loop in which they do not change.
//!
//! Each value has a time, twice the rank of its block; a loop's preheader gets the odd time before its header. An
//! operand dominates its use, so it is outside a loop exactly if its time is before the header's.

use super::{Loops, redirect_entries};
use crate::Cfg;
use crate::rewrite::is_repeatable;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Edge, Function, Opcode::*, Terminator, Type, Value};

/// More values than this would not all find a register, and a reload costs more than most of them do.
const MAX_HOISTED: usize = 512;

pub(crate) struct Hoister<'a> {
    pub(super) func: &'a mut Function,
    pub(super) cfg: &'a Cfg,
    pub(super) loops: &'a Loops,
    /// Where each value is.
    times: Vec<u32>,
    /// How early it could be: sooner than it is only for those that wait for a user to move.
    earliest: Vec<u32>,
    preheaders: Vec<Option<Block>>,
}

/// Whether an instruction costs nothing beside its user, or is better kept there, so that it moves only with one.
fn follows_its_users(func: &Function, value: Value) -> bool {
    let inst = &func.values[value];
    match inst.op {
        FNeg | FAbs | Bitcast | Trunc | ExtractLane | Freeze => true,
        ZExt => func.ty(inst.arg(0)) == Type::I32,
        PtrAdd => func.as_const(inst.arg(1)).is_some(),
        _ => false,
    }
}

impl<'a> Hoister<'a> {
    pub fn new(func: &'a mut Function, cfg: &'a Cfg, loops: &'a Loops) -> Self {
        let times = vec![0; func.values.len()];
        Hoister { func, cfg, loops, earliest: times.clone(), times, preheaders: vec![None; loops.all.len()] }
    }

    /// Says whether the graph changed, and whether the function should be folded again.
    pub fn run(mut self) -> (bool, bool) {
        for &block in self.cfg.order() {
            let time = self.time_of(block);
            let data = &self.func.blocks[block];
            let (times, earliest) = (&mut self.times[..], &mut self.earliest[..]);
            data.params
                .iter()
                .chain(&data.insts)
                .for_each(|value| (times[value.index()], earliest[value.index()]) = (time, time));
            if let Some(id) = self.loops.of(block) {
                let before = self.time_before(id);
                for index in 0..data.insts.len() {
                    let value = self.func.blocks[block].insts[index];
                    if self.func.args(value).iter().all(|arg| self.earliest[arg.index()] <= before) {
                        self.consider(value, block, id);
                    }
                }
            }
        }
        let needs_folding = self.add_strided_pointers();
        for &block in self.cfg.order().iter().filter(|&&block| self.loops.of(block).is_some()) {
            let time = self.time_of(block);
            self.func.blocks[block].insts.retain(|value| self.times.get(value.index()).is_none_or(|&at| at == time));
        }
        let linked = (0..self.loops.all.len()).fold(false, |any, id| self.link_preheader(id) | any);
        (linked, needs_folding)
    }

    fn time_of(&self, block: Block) -> u32 {
        2 * self.cfg.rank(block) as u32
    }

    fn time_before(&self, id: usize) -> u32 {
        self.time_of(self.loops.all[id].header) - 1
    }

    pub(super) fn is_invariant(&self, value: Value, id: usize) -> bool {
        self.earliest.get(value.index()).is_some_and(|&time| time <= self.time_before(id))
    }

    /// Moves an instruction whose operands can all be outside the loop, if that is safe and worthwhile.
    fn consider(&mut self, value: Value, block: Block, id: usize) {
        let ready = self.func.args(value).iter().map(|arg| self.earliest[arg.index()]).max().unwrap_or(0);
        if !is_repeatable(self.func, value) {
            return;
        }
        let mut target = id;
        if let Load(_) = self.func.op(value) {
            // A load may fault, so it moves only if entering the loop is sure to run it.
            let is_first_effect = |&&other: &&Value| other == value || self.func.op(other).has_side_effects();
            if block != self.loops.all[id].header
                || self.func.blocks[block].insts.iter().take(64).find(is_first_effect) != Some(&value)
            {
                return;
            }
        } else {
            while let Some(parent) = self.loops.all[target].parent.filter(|&parent| ready <= self.time_before(parent)) {
                target = parent;
            }
        }
        if self.preheaders[target].is_some_and(|block| self.func.blocks[block].insts.len() >= MAX_HOISTED) {
            return;
        }
        self.earliest[value.index()] = self.time_before(target);
        if !follows_its_users(self.func, value) {
            self.bring_before(value, target);
        }
    }

    /// Moves an invariant value, and its operands, out of a loop if they are still in it.
    pub(super) fn bring_before(&mut self, value: Value, id: usize) {
        let time = self.time_before(id);
        let mut path = smallvec::SmallVec::<[(Value, usize); 8]>::new();
        path.extend((self.times[value.index()] > time).then_some((value, 0)));
        while let Some((value, next)) = path.pop() {
            if let Some(&arg) = self.func.args(value).get(next) {
                path.push((value, next + 1));
                path.extend((self.times[arg.index()] > time).then_some((arg, 0)));
                continue;
            }
            self.times[value.index()] = time;
            let preheader = self.preheader(id);
            self.func.blocks[preheader].insts.push(value);
        }
    }

    /// A block for what runs before a loop. It takes the parameters that the header had at first.
    pub(super) fn preheader(&mut self, id: usize) -> Block {
        *self.preheaders[id].get_or_insert_with(|| {
            let (block, header) = (self.func.add_block(), self.loops.all[id].header);
            let params = self.func.blocks[header].params.clone();
            let args = params.iter().map(|&param| self.func.add_param(block, self.func.ty(param))).collect();
            self.func.blocks[block].terminator = Terminator::Jump(Edge { target: header, args });
            block
        })
    }

    fn link_preheader(&mut self, id: usize) -> bool {
        let Some(preheader) = self.preheaders[id] else { return false };
        let time = self.time_before(id);
        // A value that followed a user here may since have followed another further out.
        self.func.blocks[preheader].insts.retain(|value| self.times.get(value.index()).is_none_or(|&at| at == time));
        redirect_entries(self.func, self.cfg, self.loops.all[id].header, preheader);
        true
    }
}
