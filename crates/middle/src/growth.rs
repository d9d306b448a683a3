//! Bounds what expansion may add to a module. One operation on a long vector or a wide integer becomes thousands.

use wavecc_ir::{Diagnostic, Function, Module};

/// The values that any module may gain, and how many more for each that it has as it is read.
const MAX_GROWTH: usize = 1 << 21;
const GROWTH_PER_VALUE: usize = 8;

pub(crate) type Bounded<T = ()> = Result<T, Diagnostic>;

/// What a module may still gain, in the units of [`Function::size`].
#[derive(Clone, Copy, Default)]
pub struct Growth(usize);

/// The size that one function may reach.
#[derive(Clone, Copy)]
pub(crate) struct SizeLimit(usize);

impl Growth {
    pub fn new(module: &Module) -> Growth {
        Growth(MAX_GROWTH + GROWTH_PER_VALUE * module.functions.values().map(Function::size).sum::<usize>())
    }

    pub fn left(self) -> usize {
        self.0
    }

    /// Runs a pass, which must check the limit after each step.
    pub(crate) fn allow<T>(
        &mut self,
        func: &mut Function,
        pass: impl FnOnce(&mut Function, SizeLimit) -> Bounded<T>,
    ) -> Bounded<T> {
        let limit = SizeLimit(func.size() + self.0);
        let result = pass(func, limit)?;
        limit.check(func)?;
        self.0 = limit.0 - func.size();
        Ok(result)
    }

    /// Pays for something that is in no function's body, or that another optimiser added.
    pub fn spend(&mut self, values: usize, func: &Function) -> Bounded {
        self.0 = self.0.checked_sub(values).ok_or_else(|| overgrown(func))?;
        Ok(())
    }
}

impl SizeLimit {
    #[inline]
    pub fn is_passed(self, func: &Function) -> bool {
        func.size() > self.0
    }

    #[inline]
    pub fn check(self, func: &Function) -> Bounded {
        if self.is_passed(func) { Err(overgrown(func)) } else { Ok(()) }
    }
}

#[cold]
fn overgrown(func: &Function) -> Diagnostic {
    Diagnostic::error(
        func.span,
        format!("with `@{}`, the module expands by more than {MAX_GROWTH} operations", func.name),
    )
    .note("an operation on a long vector or a wide integer becomes several for each lane or word")
    .help("keep the data in memory, and work on it in a loop")
}
