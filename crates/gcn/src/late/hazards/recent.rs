//! The producers that are still close enough to matter, each with its least distance on any path.

use crate::late::registers::Regs;

#[derive(Clone, Copy)]
pub(super) struct Event<K> {
    pub kind: K,
    pub regs: Regs,
    /// The distance covered since, in whatever its rules count.
    pub age: u8,
    /// The age at which no rule applies any more.
    pub lifetime: u8,
}

pub(super) struct Recent<K>(Vec<Event<K>>);

impl<K> Default for Recent<K> {
    fn default() -> Self {
        Recent(Vec::new())
    }
}

impl<K: Copy + PartialEq> Recent<K> {
    pub fn iter(&self) -> impl Iterator<Item = &Event<K>> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, kind: K, regs: Regs, lifetime: u8) {
        self.0.push(Event { kind, regs, age: 0, lifetime });
    }

    #[inline]
    pub fn advance(&mut self, distance: u8) {
        self.update(|event| event.age += distance);
    }

    /// Changes every event, and drops those that this makes too old.
    #[inline]
    pub fn update(&mut self, mut change: impl FnMut(&mut Event<K>)) {
        if !self.0.is_empty() {
            self.0.retain_mut(|event| {
                change(event);
                event.age < event.lifetime
            });
        }
    }

    pub fn remove(&mut self, is_over: impl Fn(K) -> bool) {
        self.0.retain(|event| !is_over(event.kind));
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }

    pub fn merge(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        let mut got_closer = false;
        for theirs in &other.0 {
            let is_same = |ours: &&mut Event<K>| {
                (ours.kind, ours.regs, ours.lifetime) == (theirs.kind, theirs.regs, theirs.lifetime)
            };
            match self.0.iter_mut().find(is_same) {
                Some(ours) if theirs.age < ours.age => (ours.age, got_closer) = (theirs.age, true),
                Some(_) => {}
                None => self.0.push(*theirs),
            }
        }
        got_closer || self.0.len() != before
    }
}
