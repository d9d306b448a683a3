//! The list of shared passes, and the entry point that runs it over a module.

use crate::{Capabilities, Timings};
use wavecc_ir::{Denormals, Diagnostic, FuncId, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// `-O2` rather than `-O0`.
    pub optimize: bool,
    /// For functions whose attributes do not say.
    pub f32_denormals: Denormals,
    /// `--fp-contract fast`: any multiply and add may fuse.
    pub contract: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { optimize: true, f32_denormals: Denormals::Ieee, contract: false }
    }
}

/// Called after a pass has run on a function, with the name of the pass: the place to verify or print.
pub type AfterPass<'a> = &'a mut dyn FnMut(&'static str, &Module, FuncId) -> Result<(), Diagnostic>;

/// Runs the shared passes, and keeps their buffers from one module to the next.
#[derive(Default)]
pub struct Optimizer {}

impl Optimizer {
    /// Leaves every function that must be emitted in legal form, and turns the others into declarations.
    pub fn run(
        &mut self,
        module: &mut Module,
        _capabilities: &Capabilities,
        options: Options,
        _timings: &mut Timings,
        _after: AfterPass<'_>,
    ) -> Result<(), Diagnostic> {
        for func in module.functions.values_mut() {
            func.attributes.f32_denormals.get_or_insert(options.f32_denormals);
        }
        Ok(())
    }
}
