//! Verifies and prints between passes.

use std::fmt::Write;

use wavecc_gcn::Snapshot;

use crate::ir::{self, FuncId, Verifier};
use crate::{Diagnostic, Options};

#[derive(Default)]
pub(crate) struct Observer {
    print_after: Option<String>,
    verify: bool,
    verifier: Verifier,
    listings: String,
    passes_seen: Vec<&'static str>,
}

impl Observer {
    pub fn new(options: &Options) -> Self {
        Self { print_after: options.print_after.clone(), verify: options.verify, ..Self::default() }
    }

    pub fn take_listings(&mut self) -> String {
        let passes = std::mem::take(&mut self.passes_seen);
        match &self.print_after {
            Some(wanted) if self.listings.is_empty() => {
                format!("; `{wanted}` did not run. These did: {}\n", passes.join(", "))
            }
            _ => std::mem::take(&mut self.listings),
        }
    }

    fn prints_after(&mut self, pass: &'static str) -> bool {
        let Some(wanted) = &self.print_after else { return false };
        if !self.passes_seen.contains(&pass) {
            self.passes_seen.push(pass);
        }
        wanted == pass || wanted == "all"
    }

    pub fn after_ir_pass(&mut self, pass: &'static str, module: &ir::Module, id: FuncId) -> Result<(), Diagnostic> {
        let function = &module.functions[id];
        if self.prints_after(pass) {
            _ = writeln!(self.listings, "; after {pass}\n{}", wavecc_llvm::print_function(module, function));
        }
        if !self.verify {
            return Ok(());
        }
        let blame = |error: Diagnostic| {
            error.note(format!("this is a bug in wavecc: the pass `{pass}` broke `@{}`", function.name))
        };
        self.verifier.function(module, function).map_err(blame)
    }

    pub fn after_machine_pass(&mut self, pass: &'static str, snapshot: Snapshot) -> Result<(), Diagnostic> {
        match snapshot {
            Snapshot::Ir(module, id) => return self.after_ir_pass(pass, module, id),
            Snapshot::Machine(code) if self.prints_after(pass) => _ = writeln!(self.listings, "; after {pass}\n{code}"),
            Snapshot::Machine(_) => {}
        }
        Ok(())
    }
}
