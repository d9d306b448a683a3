//! A pipeline as data: a list of [`Pass`]es over some unit of code, with the time that each takes.

use std::time::{Duration, Instant};
use wavecc_ir::Diagnostic;

type Body<State, Unit> = fn(&mut State, &mut Unit) -> Result<(), Diagnostic>;

/// One step of a pipeline. `State` holds the target, the options and the buffers that outlive a `Unit`.
pub struct Pass<State, Unit> {
    pub name: &'static str,
    required: bool,
    has_work: Option<fn(&State, &Unit) -> bool>,
    body: Body<State, Unit>,
}

impl<State, Unit> Pass<State, Unit> {
    pub const fn required(name: &'static str, body: Body<State, Unit>) -> Self {
        Pass { name, required: true, has_work: None, body }
    }

    /// A pass that `-O0` leaves out.
    pub const fn optional(name: &'static str, body: Body<State, Unit>) -> Self {
        Pass { name, required: false, has_work: None, body }
    }

    /// Skips the pass unless the test holds.
    pub const fn when(mut self, has_work: fn(&State, &Unit) -> bool) -> Self {
        self.has_work = Some(has_work);
        self
    }

    /// Runs the pass if it applies, and says whether it did, so that the caller can verify or print the unit.
    pub fn run(
        &self,
        state: &mut State,
        unit: &mut Unit,
        optimize: bool,
        timings: &mut Timings,
    ) -> Result<bool, Diagnostic> {
        if !(self.required || optimize) || self.has_work.is_some_and(|has_work| !has_work(state, unit)) {
            return Ok(false);
        }
        timings.time(self.name, || (self.body)(state, unit)).map(|()| true)
    }
}

/// Total time by pass name, in order of first appearance. The default measures nothing and never reads the clock.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    enabled: bool,
    totals: Vec<(&'static str, Duration)>,
}

impl Timings {
    pub fn enabled() -> Timings {
        Timings { enabled: true, totals: Vec::new() }
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    pub fn time<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = self.enabled.then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.add(name, start.elapsed());
        }
        result
    }

    pub fn add(&mut self, name: &'static str, time: Duration) {
        match self.totals.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += time,
            None => self.totals.push((name, time)),
        }
    }

    pub fn totals(&self) -> &[(&'static str, Duration)] {
        &self.totals
    }
}
