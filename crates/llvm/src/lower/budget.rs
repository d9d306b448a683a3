//! Bounds what a short input can unfold into. Aggregates, splats and shared constants all multiply as they are read.

use super::Lowering;
use crate::Result;
use crate::types::MAX_DEPTH;
use wavecc_ir::Diagnostic;

/// The values that a module may unfold into, beyond one for each byte of its input.
const MAX_GROWTH: usize = 1 << 19;
/// For the initial values of all variables together.
const MAX_DATA_BYTES: u64 = 128 << 20;

#[derive(Default)]
pub struct Budget {
    /// What is left, in the units of [`wavecc_ir::Function::size`]. The current function is paid for when it ends.
    values: usize,
    data_bytes: u64,
    /// How many constants enclose the current one, through aliases too.
    constant_depth: u32,
}

impl Budget {
    pub fn new(input_bytes: usize) -> Budget {
        Budget { values: MAX_GROWTH + input_bytes, data_bytes: MAX_DATA_BYTES, constant_depth: 0 }
    }
}

impl Lowering {
    /// For after each instruction, which by itself can add only so much.
    #[inline]
    pub fn check_growth(&self) -> Result<()> {
        if self.func.size() + self.parts.len() / 8 > self.budget.values { Err(self.overgrown()) } else { Ok(()) }
    }

    /// Pays for memory or time that the current function's size does not show.
    pub fn spend(&mut self, values: usize) -> Result<()> {
        self.budget.values = self.budget.values.checked_sub(values).ok_or_else(|| self.overgrown())?;
        self.check_growth()
    }

    #[cold]
    fn overgrown(&self) -> Diagnostic {
        self.error(format!("the module unfolds into more than {MAX_GROWTH} values beyond its own size"))
            .help("keep large aggregates and vectors in memory, and work on them in loops")
    }

    pub(super) fn spend_data(&mut self, bytes: u64) -> Result<()> {
        self.budget.data_bytes = self.budget.data_bytes.checked_sub(bytes).ok_or_else(|| {
            self.error("the initial values of the variables take more than 128 MiB")
                .help("copy the data in at run time; a variable that is all zeros does not count")
        })?;
        Ok(())
    }

    /// Works on a constant that may be part of another.
    pub(super) fn within_constant<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.budget.constant_depth >= MAX_DEPTH {
            return Err(self.error("this constant nests too deeply, or is an alias that never leads to a definition"));
        }
        self.budget.constant_depth += 1;
        let result = work(self);
        self.budget.constant_depth -= 1;
        result
    }
}
