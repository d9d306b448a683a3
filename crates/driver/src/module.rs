//! The unit of compilation, from text or from a builder.

use std::ops::{Deref, DerefMut};

use crate::isa::{Feature, TargetError};
use crate::{Diagnostic, LinkError, Target, ir};

/// Kernels, functions and variables that become one code object. [`ir::Module::kernel`] starts building one.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) ir: ir::Module,
    /// The reader verifies what it builds. Anything else is verified when it is compiled.
    pub(crate) is_verified: bool,
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads LLVM IR text. The span of a diagnostic, now or when compiling, is an offset into `text`.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        Ok(Self { ir: wavecc_llvm::parse(text)?, is_verified: true })
    }

    /// Reads LLVM bitcode or text, whichever the bytes hold.
    pub fn read(bytes: &[u8]) -> Result<Self, Diagnostic> {
        Ok(Self { ir: wavecc_llvm::read(bytes)?, is_verified: true })
    }

    /// Like [`Module::read`], with the target's data layout: on the R600 family every pointer has 32 bits.
    pub fn read_for(bytes: &[u8], target: &Target) -> Result<Self, Diagnostic> {
        let read = if target.is_r600() { wavecc_llvm::read_narrow } else { wavecc_llvm::read };
        Ok(Self { ir: read(bytes)?, is_verified: true })
    }

    /// Reads bitcode or text with its source locations, which [`Options::debug_info`](crate::Options) needs. Where
    /// the text has no debug metadata, lines are its own, and `path` is the name of its file.
    pub fn read_located(bytes: &[u8], target: Option<&Target>, path: &str) -> Result<Self, Diagnostic> {
        let ir = wavecc_llvm::read_located(bytes, target.is_some_and(Target::is_r600), path)?;
        Ok(Self { ir, is_verified: true })
    }

    /// Defines what this module uses and the libraries, each bitcode or text, provide.
    pub fn link(&mut self, libraries: &[&[u8]]) -> Result<(), LinkError> {
        wavecc_llvm::link(self, libraries)
    }

    /// The processor that the module's `target-cpu` attributes or its triple name, if any.
    pub fn named_target(&self) -> Result<Option<Target>, TargetError> {
        match self.processor.as_deref().filter(|name| !matches!(*name, "" | "generic" | "generic-hsa")) {
            Some(name) => name.parse().map(Some),
            None => Ok(self.triple.as_deref().and_then(Target::named_by_triple)),
        }
    }

    /// Gives `target` the runtime of the module's triple.
    pub fn apply_triple(&self, target: &mut Target) -> Result<(), TargetError> {
        // IR for amdgcn serves the R600 family too.
        let is_r600 = target.is_r600();
        let applies = |triple: &&String| if is_r600 { triple.starts_with("r600") } else { !triple.is_empty() };
        self.triple.iter().filter(applies).try_for_each(|triple| target.set_triple(triple))
    }

    /// Gives `target` the wave size and CU mode that the module's `target-features` name, where it has the choice.
    pub fn apply_modes(&self, target: &mut Target) -> Result<(), TargetError> {
        let has_choice = target.has(Feature::Wave32);
        let is_mode =
            |feature: &&str| has_choice && ["+wavefrontsize32", "+wavefrontsize64", "+cumode"].contains(feature);
        self.features
            .iter()
            .flat_map(|list| list.split(','))
            .filter(is_mode)
            .try_for_each(|mode| target.override_feature(mode))
    }
}

impl From<ir::Module> for Module {
    fn from(ir: ir::Module) -> Self {
        Self { ir, is_verified: false }
    }
}

impl Deref for Module {
    type Target = ir::Module;

    fn deref(&self) -> &ir::Module {
        &self.ir
    }
}

impl DerefMut for Module {
    fn deref_mut(&mut self) -> &mut ir::Module {
        self.is_verified = false;
        &mut self.ir
    }
}
