//! Modules in, objects out.

use std::fmt;

use wavecc_driver::Denormals;

use crate::{Error, Kernel, Module, Target};

/// How to compile.
///
/// ```
/// let options = wavecc::Options::new().optimize(false).flush_denormals(true);
/// let compiler = wavecc::Compiler::with_options(&"gfx900".parse()?, options);
/// # Ok::<(), wavecc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options(wavecc_driver::Options);

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// `-O2`, the default, or `-O0`.
    pub fn optimize(mut self, on: bool) -> Self {
        self.0.optimize = on;
        self
    }

    /// Flushes f32 denormals in functions whose attributes do not say. By default they are kept.
    pub fn flush_denormals(mut self, on: bool) -> Self {
        self.0.f32_denormals = if on { Denormals::Flush } else { Denormals::Ieee };
        self
    }

    /// Lets any multiply and add fuse. By default only those that the IR marks do.
    pub fn contract(mut self, on: bool) -> Self {
        self.0.contract = on;
        self
    }

    /// 4, 5 or 6; compiling fails with any other. The default is the module's flag, or else 6.
    pub fn code_object_version(mut self, version: u32) -> Self {
        self.0.code_object_version = Some(version.try_into().unwrap_or(u8::MAX));
        self
    }

    /// Adds DWARF line information, except on the R600 family. It never changes the code. The module must have
    /// locations, from [`Compiler::parse`] or [`FunctionBuilder::set_location`](crate::FunctionBuilder::set_location).
    pub fn debug_info(mut self, on: bool) -> Self {
        self.0.debug_info = on;
        self
    }

    /// The most threads that compile one module's kernels. It never changes the result. The default is 1, and so is 0.
    pub fn jobs(mut self, threads: usize) -> Self {
        self.0.jobs = threads;
        self
    }

    /// Checks the compiler's own work after each pass. It is slow, and on by default only with debug assertions.
    pub fn verify(mut self, on: bool) -> Self {
        self.0.verify = on;
        self
    }
}

/// The form of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Emit {
    /// A linked code object, which a runtime loads as it is.
    CodeObject,
    /// An object for a linker, which may leave symbols undefined.
    Relocatable,
    /// Assembly in LLVM's syntax.
    Assembly,
    /// LLVM IR text, after the optimiser.
    Ir,
}

impl Emit {
    pub(crate) fn inner(self) -> wavecc_driver::Emit {
        match self {
            Self::CodeObject => wavecc_driver::Emit::CodeObject,
            Self::Relocatable => wavecc_driver::Emit::Relocatable,
            Self::Assembly => wavecc_driver::Emit::Assembly,
            Self::Ir => wavecc_driver::Emit::Ir,
        }
    }
}

/// The result of a compilation.
#[derive(Clone, Debug)]
pub struct Output {
    bytes: Vec<u8>,
    kernels: Vec<Kernel>,
}

impl Output {
    /// The file, or UTF-8 text.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// What each kernel takes and costs. Empty for [`Emit::Ir`].
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }
}

/// Compiles modules for one target.
///
/// It keeps its buffers, so give each thread one and reuse it. The bytes never depend on what it compiled before.
pub struct Compiler {
    target: Target,
    options: Options,
    /// Absent during a compilation, so that buffers which a panic left half-written are never used again.
    driver: Option<Box<wavecc_driver::Compiler>>,
}

impl Compiler {
    /// A compiler with the default options.
    pub fn new(target: &Target) -> Self {
        Self::with_options(target, Options::new())
    }

    /// A compiler with these options.
    pub fn with_options(target: &Target, options: Options) -> Self {
        Self { target: target.clone(), options, driver: None }
    }

    /// What the code is for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Like [`Module::parse`], but as this compiler needs it: with locations for [`Options::debug_info`], and with
    /// 32-bit pointers for the R600 family. Where text has no debug metadata, lines are its own, in a file called `name`.
    pub fn parse(&self, name: &str, source: impl AsRef<[u8]>) -> Result<Module, Error> {
        let (source, target) = (source.as_ref(), &self.target.isa);
        let module = if self.options.0.debug_info {
            wavecc_driver::Module::read_located(source, Some(target), name)
        } else {
            wavecc_driver::Module::read_for(source, target)
        };
        Module::parsed(module, source)
    }

    /// Compiles to a code object that is ready to load.
    pub fn compile(&mut self, module: Module) -> Result<Output, Error> {
        self.emit(module, Emit::CodeObject)
    }

    /// Compiles to any form.
    pub fn emit(&mut self, module: Module, emit: Emit) -> Result<Output, Error> {
        module.check_builder()?;
        let target = self.target.for_module(&module.inner).map_err(Error::new)?;
        let fresh = || Box::new(wavecc_driver::Compiler::with_options(&target, self.options.0.clone()));
        let mut driver = self.driver.take().filter(|driver| *driver.target() == target).unwrap_or_else(fresh);
        let output = driver.emit(module.inner, emit.inner());
        self.driver = Some(driver);
        let output = output.map_err(|diagnostic| Error::in_source(diagnostic, &module.source))?;
        Ok(Output { kernels: output.kernels().iter().map(Kernel::new).collect(), bytes: output.into_bytes() })
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler").field("target", &self.target).field("options", &self.options).finish_non_exhaustive()
    }
}
