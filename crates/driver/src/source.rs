//! The compiler behind strings, for bindings to other languages: names for targets, and errors with line and column.

use std::fmt;

use crate::code_object::{CodeObject, Comments};
use crate::compiler::general_error;
use crate::isa::TargetError;
use crate::{Compiler, Diagnostic, Emit, Module, Options, Output, Target};

/// A [`Diagnostic`] with its place worked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceError {
    /// What is wrong.
    pub diagnostic: Diagnostic,
    /// The line and the column, both from 1, if the source is text and the fault has a place in it.
    pub place: Option<(usize, usize)>,
}

impl SourceError {
    /// `source` is what the diagnostic's span points into.
    pub fn new(diagnostic: Diagnostic, source: &[u8]) -> Self {
        let before = diagnostic
            .span()
            .offset()
            .filter(|_| !wavecc_llvm::is_bitcode(source))
            .and_then(|offset| source.get(..offset));
        let place = before.map(|before| {
            let mut lines = before.rsplit(|&byte| byte == b'\n');
            let column = String::from_utf8_lossy(lines.next().unwrap_or_default()).chars().count() + 1;
            (lines.count() + 1, column)
        });
        Self { diagnostic, place }
    }

    /// An error that has no place.
    pub fn other(message: impl fmt::Display) -> Self {
        Self { diagnostic: general_error(message), place: None }
    }
}

impl From<TargetError> for SourceError {
    fn from(error: TargetError) -> Self {
        Self::other(error)
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|(line, column)| write!(f, "{line}:{column}: "))?;
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for SourceError {}

fn apply_features(target: &mut Target, features: &str) -> Result<(), TargetError> {
    features.split(',').filter(|feature| !feature.is_empty()).try_for_each(|feature| target.override_feature(feature))
}

/// A target ID, and a list of features such as `+wavefrontsize64,+cumode`.
pub fn parse_target(id: &str, features: &str) -> Result<Target, TargetError> {
    let mut target: Target = id.parse()?;
    apply_features(&mut target, features)?;
    if !target.is_r600() {
        target.require_instructions()?;
    }
    Ok(target)
}

/// Compiles IR text or bitcode. As on the command line, a module's triple and modes hold where the caller names none.
pub struct SourceCompiler {
    target: Target,
    names_triple: bool,
    features: String,
    options: Options,
    /// Absent during a compilation, so that buffers which a panic left half-written are never used again.
    compiler: Option<Box<Compiler>>,
}

impl SourceCompiler {
    /// The arguments are those of [`parse_target`], and the options.
    pub fn new(id: &str, features: &str, options: Options) -> Result<Self, SourceError> {
        let target = parse_target(id, features)?;
        Ok(Self { target, names_triple: id.starts_with("amdgcn"), features: features.into(), options, compiler: None })
    }

    /// `libraries` provide what the source uses but does not define.
    pub fn compile(&mut self, source: &[u8], libraries: &[&[u8]], emit: Emit) -> Result<Output, SourceError> {
        let mut module = Module::read_for(source, &self.target).map_err(|error| SourceError::new(error, source))?;
        if !libraries.is_empty() {
            module.link(libraries).map_err(|error| {
                SourceError::new(
                    error.diagnostic.note(format!("this is in library {}", error.library)),
                    libraries[error.library],
                )
            })?;
        }
        let mut target = self.target.clone();
        if !self.names_triple {
            module.apply_triple(&mut target)?;
        }
        module.apply_modes(&mut target)?;
        apply_features(&mut target, &self.features)?;
        let reused = self.compiler.take().filter(|compiler| *compiler.target() == target);
        let mut compiler = reused.unwrap_or_else(|| Box::new(Compiler::with_options(&target, self.options.clone())));
        let output = compiler.emit(module, emit);
        self.compiler = Some(compiler);
        output.map_err(|error| SourceError::new(error, source))
    }
}

/// [`assemble`](crate::assemble), for the target that [`parse_target`] gives.
pub fn assemble(source: &[u8], id: &str, features: &str, emit: Emit) -> Result<Vec<u8>, SourceError> {
    let text = str::from_utf8(source).map_err(|_| SourceError::other("the assembly is not UTF-8 text"))?;
    crate::assemble(text, &parse_target(id, features)?, emit).map_err(|error| SourceError::new(error, source))
}

/// [`disassemble`](crate::disassemble), for the target that the file names.
pub fn disassemble(object: &[u8]) -> Result<String, SourceError> {
    let object = CodeObject::parse(object).map_err(SourceError::other)?;
    crate::disassemble(&object, &object.target().map_err(SourceError::other)?, Comments::None)
        .map_err(SourceError::other)
}
