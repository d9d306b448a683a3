//! Lowers the pressure of a crowded block by making each value only when it is needed.
//!
//! Front ends often load everything first. Here a load, and vector arithmetic that frees no register, wait until an
//! instruction that does not wait reads them. Hoisting then brings the loads back as far as the registers allow.

use super::facts::{Class, Facts};
use crate::mir::Inst;

/// The longest chain that may wait, from a load on and otherwise. A whole sum would keep all its terms' inputs live.
const MAX_DEPTH_AFTER_LOAD: u8 = 2;
const MAX_DEPTH: u8 = 8;

#[derive(Default)]
pub(super) struct Buffers {
    /// For a waiting instruction, how many more may wait behind it.
    slack: Vec<Option<u8>>,
    /// What has waited since the last fence, and the loads among it since the last store.
    waiting: Vec<u32>,
    waiting_loads: Vec<u32>,
    stack: Vec<u32>,
    order: Vec<u32>,
}

impl Buffers {
    /// Writes the instructions of `from` to `to` in their new order.
    pub fn run(&mut self, from: &[Inst], to: &mut [Inst], facts: &Facts) {
        self.slack.clear();
        self.order.clear();
        for (at, fact) in facts.insts.iter().enumerate() {
            if fact.is_fence {
                self.release(false, facts);
            } else if fact.is_store {
                self.release(true, facts);
            }
            let slack = self.may_wait(at, facts);
            self.slack.push(slack.or(Some(0)));
            if slack.is_none() {
                self.issue(at as u32, facts);
            } else {
                self.waiting.push(at as u32);
                self.waiting_loads.extend(fact.is_load().then_some(at as u32));
            }
        }
        self.release(false, facts);
        to.iter_mut().zip(&self.order).for_each(|(inst, &at)| *inst = from[at as usize]);
    }

    /// Scalar arithmetic never waits, so SCC is left alone.
    fn may_wait(&self, at: usize, facts: &Facts) -> Option<u8> {
        let fact = &facts.insts[at];
        let inherited = facts.producers(at).iter().filter_map(|&producer| *self.slack.get(producer as usize)?).min();
        match fact.class {
            Class::LdsLoad | Class::VectorLoad => Some(MAX_DEPTH_AFTER_LOAD),
            Class::Arithmetic if fact.is_build && fact.born[1] > 0 => Some(inherited.unwrap_or(MAX_DEPTH)),
            Class::Arithmetic if fact.is_valu && fact.born[1] <= 2 => match inherited {
                Some(slack) => slack.checked_sub(1),
                None => (fact.dying[1] <= fact.born[1]).then_some(MAX_DEPTH),
            },
            _ => None,
        }
    }

    fn release(&mut self, only_loads: bool, facts: &Facts) {
        let mut list = std::mem::take(if only_loads { &mut self.waiting_loads } else { &mut self.waiting });
        list.drain(..).for_each(|at| self.issue(at, facts));
        self.waiting_loads.clear();
        *(if only_loads { &mut self.waiting_loads } else { &mut self.waiting }) = list;
    }

    /// Issues an instruction, if it is still waiting, after those that it reads.
    fn issue(&mut self, root: u32, facts: &Facts) {
        self.stack.extend(self.slack[root as usize].map(|_| root));
        while let Some(&at) = self.stack.last() {
            let is_waiting = |&&producer: &&u32| producer != at && self.slack[producer as usize].is_some();
            match facts.producers(at as usize).iter().find(is_waiting) {
                Some(&producer) => self.stack.push(producer),
                None => {
                    self.slack[at as usize] = None;
                    self.order.push(at);
                    self.stack.pop();
                }
            }
        }
    }
}
