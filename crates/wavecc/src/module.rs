//! The unit of compilation.

use std::fmt;

use wavecc_driver::{Diagnostic, ir};

use crate::Error;
use crate::builder::Draft;

/// Kernels, functions and variables that become one code object. They may be parsed, built, or both.
#[derive(Clone, Default)]
pub struct Module {
    pub(crate) inner: wavecc_driver::Module,
    /// What was parsed, to give later errors a line and column.
    pub(crate) source: Vec<u8>,
    /// The functions that came from the builder.
    pub(crate) drafts: Vec<Draft>,
    /// The first misuse of the builder, or failed link.
    pub(crate) mistake: Option<Error>,
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads LLVM IR, as text or bitcode. For debug information or the R600 family, use
    /// [`Compiler::parse`](crate::Compiler::parse).
    pub fn parse(source: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::parsed(wavecc_driver::Module::read(source.as_ref()), source.as_ref())
    }

    pub(crate) fn parsed(inner: Result<wavecc_driver::Module, Diagnostic>, source: &[u8]) -> Result<Self, Error> {
        let inner = inner.map_err(|diagnostic| Error::in_source(diagnostic, source))?;
        Ok(Self { inner, source: source.to_vec(), ..Self::default() })
    }

    /// Defines what this module uses and the libraries, each LLVM IR as text or bitcode, provide.
    ///
    /// Only what is needed is read. The module's own definitions win, then those of the first library that has the
    /// name. An error's position is in the library that it names, and the module no longer compiles after one.
    pub fn link(&mut self, libraries: &[&[u8]]) -> Result<(), Error> {
        if libraries.is_empty() {
            return Ok(());
        }
        self.verify()?;
        self.inner.link(libraries).map_err(|error| {
            let diagnostic = error.diagnostic.note(format!("this is in library {}", error.library));
            self.mistake.insert(Error::in_source(diagnostic, libraries[error.library])).clone()
        })
    }

    /// The module as LLVM IR text, before any pass. It fails if the builder was misused.
    pub fn to_ir(&self) -> Result<String, Error> {
        self.verify().map(|()| wavecc_llvm::print(&self.inner))
    }

    /// Finds what the IR's verifier cannot: it sees a block that was left open as one that is never reached.
    pub(crate) fn check_builder(&self) -> Result<(), Error> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        self.drafts.iter().try_for_each(|draft| draft.check_finished(&self.inner))
    }

    /// The reader has verified its own part.
    fn verify(&self) -> Result<(), Error> {
        self.check_builder()?;
        if self.drafts.is_empty() {
            return Ok(());
        }
        ir::verify(&self.inner)
            .map_err(|diagnostic| Error::in_source(self.inner.source_map.place(diagnostic), &self.source))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.inner.functions.values().map(|function| &function.name).collect();
        f.debug_struct("Module").field("functions", &names).finish_non_exhaustive()
    }
}
