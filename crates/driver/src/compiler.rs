//! The driver: the shared passes, the back end for each function, and the object writer.

use std::fmt::Display;

use wavecc_gcn::{Snapshot, Tracing};
use wavecc_middle::Capabilities;

use crate::code_object::{CodeObject, Comments, Unit};
use crate::emit::Emitter;
use crate::explanation::Explained;
use crate::ir::{self, Span};
use crate::isa::r600::Chip;
use crate::isa::{Feature, Os};
use crate::workers::{self, Worker};
use crate::{Denormals, Diagnostic, KernelReport, Module, Target, Timings};

pub(crate) const DEFAULT_VERSION: u8 = 6;

/// How to compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// `-O2` rather than `-O0`.
    pub optimize: bool,
    /// For functions whose attributes do not say.
    pub f32_denormals: Denormals,
    /// Whether any multiply and add may fuse, and not only those that the IR marks.
    pub contract: bool,
    /// 4, 5 or 6. The default is the module's flag, or else 6.
    pub code_object_version: Option<u8>,
    /// Adds DWARF for the module's source locations, except on the R600 family. It never changes the code.
    pub debug_info: bool,
    /// Makes [`Output::into_explanation`] give one. The module must have source locations.
    pub explain: bool,
    /// The most threads that compile a module's kernels. It never changes the result.
    pub jobs: usize,
    /// Checks the IR after each pass, and the register allocation. It is on by default in debug builds.
    pub verify: bool,
    /// The name of a pass, or `all`. [`Compiler::take_listings`] has the result.
    pub print_after: Option<String>,
    /// For testing the compiler.
    pub stress: Stress,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            optimize: true,
            f32_denormals: Denormals::Ieee,
            contract: false,
            code_object_version: None,
            debug_info: false,
            explain: false,
            jobs: 1,
            verify: cfg!(debug_assertions),
            print_after: None,
            stress: Stress::default(),
        }
    }
}

impl Options {
    fn prepare_tracing(&self, module: &mut ir::Module) -> Result<Tracing, Diagnostic> {
        if !self.debug_info && !self.explain {
            return Ok(Tracing::Off);
        }
        if module.source_map.is_empty() {
            return Err(general_error("debug information needs source locations, and this module has none")
                .help("read the IR with its locations, or set one in the builder"));
        }
        if !self.explain {
            return Ok(Tracing::Lines);
        }
        module.functions.values().for_each(|func| module.source_map.prepare_explanation(func));
        Ok(Tracing::Explanation)
    }
}

/// Switches that make worse code by rarely taken paths, to test those paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stress {
    /// Spills down to this many.
    pub max_sgprs: Option<u32>,
    /// Spills down to this many.
    pub max_vgprs: Option<u32>,
    /// Waits for everything after each instruction.
    pub force_all_waits: bool,
    /// Takes every argument, branch and block parameter to differ between lanes.
    pub all_divergent: bool,
}

/// The form of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    /// A linked code object, which a runtime loads as it is.
    CodeObject,
    /// An object for a linker, which may leave symbols undefined.
    Relocatable,
    /// LLVM's syntax.
    Assembly,
    /// LLVM IR text, after the shared passes.
    Ir,
}

/// The result of a compilation.
#[derive(Clone, Debug)]
pub struct Output {
    bytes: Vec<u8>,
    kernels: Vec<KernelReport>,
    explanation: Option<Box<Explained>>,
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

    /// Empty for [`Emit::Ir`].
    pub fn kernels(&self) -> &[KernelReport] {
        &self.kernels
    }

    /// What [`Options::explain`] asks for. The R600 family has none.
    pub fn into_explanation(self) -> Option<Explained> {
        self.explanation.map(|explanation| *explanation)
    }
}

/// Compiles modules for one target. It keeps its buffers, so the second module costs less than the first.
pub struct Compiler {
    target: Target,
    capabilities: Capabilities,
    options: Options,
    worker: Worker,
    /// Those of the other threads.
    helpers: Vec<Worker>,
    r600_backend: wavecc_r600::Backend,
}

impl Compiler {
    /// A compiler with the default options.
    pub fn new(target: &Target) -> Self {
        Self::with_options(target, Options::default())
    }

    /// A target that wavecc cannot compile for is an error at the first compilation.
    pub fn with_options(target: &Target, options: Options) -> Self {
        Self {
            target: target.clone(),
            capabilities: Chip::new(target)
                .map_or_else(|| wavecc_gcn::capabilities(target), |chip| wavecc_r600::capabilities(&chip)),
            worker: Worker::new(&options),
            helpers: Vec::new(),
            r600_backend: wavecc_r600::Backend::default(),
            options,
        }
    }

    /// What the code is for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// A code object that is ready to load.
    pub fn compile(&mut self, module: Module) -> Result<Output, Diagnostic> {
        self.emit(module, Emit::CodeObject)
    }

    /// Compiles to any form.
    pub fn emit(&mut self, mut module: Module, emit: Emit) -> Result<Output, Diagnostic> {
        self.run(&mut module, emit).map_err(|error| module.source_map.place(error))
    }

    fn run(&mut self, Module { ir: module, is_verified }: &mut Module, emit: Emit) -> Result<Output, Diagnostic> {
        let chip = Chip::new(&self.target);
        if chip.is_none() {
            self.target.require_instructions().map_err(general_error)?;
            if module.narrow_pointers {
                return Err(general_error(format!("IR for `r600` cannot be compiled for {}", self.target)));
            }
        }
        if !*is_verified {
            self.worker.timings.time("verify", || ir::verify(module))?;
        }
        let version = self.version_for(module)?;
        module.code_object_version = Some(version);
        hide_kernel_bodies(module);
        if chip.is_some() {
            wavecc_r600::prepare(module);
        }
        let Options { optimize, f32_denormals, contract, verify, stress, .. } = self.options;
        let tracing = self.options.prepare_tracing(module)?;

        let options = wavecc_middle::Options { optimize, f32_denormals, contract };
        let Worker { optimizer, timings, observer, .. } = &mut self.worker;
        if emit == Emit::Ir || chip.is_some() {
            let after = &mut |pass, module: &ir::Module, id| observer.after_ir_pass(pass, module, id);
            optimizer.run(module, &self.capabilities, options, timings, after)?;
        }
        if emit == Emit::Ir {
            return Ok(Output {
                bytes: wavecc_llvm::print(module).into_bytes(),
                kernels: Vec::new(),
                explanation: None,
            });
        }

        if let Some(chip) = &chip {
            let after = &mut |pass, code: &dyn Display| _ = observer.after_machine_pass(pass, Snapshot::Machine(code));
            let (object, spills) = self.r600_backend.compile(chip, module, timings, after)?;
            let (bytes, kernels) = timings.time("write", || crate::r600::write(&object, &spills, emit))?;
            return Ok(Output { bytes, kernels, explanation: None });
        }

        optimizer.begin(module, &self.capabilities, options, timings)?;
        let Stress { max_sgprs, max_vgprs, force_all_waits, all_divergent } = stress;
        let options =
            wavecc_gcn::Options { optimize, verify, max_sgprs, max_vgprs, force_all_waits, all_divergent, tracing };
        let helpers = self.hire_helpers(module);
        let mut functions = self.worker.compile_all(&mut self.helpers[..helpers], &self.target, module, options)?;

        self.worker.timings.time("write", || {
            wavecc_gcn::add_callee_resources(&mut functions, module, &self.target);
            let mut emitter = Emitter::new(module, &self.target, version, emit == Emit::CodeObject);
            functions.iter().try_for_each(|(id, compiled)| emitter.add_function(*id, compiled))?;
            let (mut unit, kernels) = emitter.finish()?;
            let explain = || Box::new(Explained::new(&self.target, module, &functions, &kernels));
            let explanation = (tracing == Tracing::Explanation).then(explain);
            let bytes = if self.options.debug_info {
                crate::dwarf::add(&mut unit, module, &functions).map_err(general_error)?;
                write_with_debug_info(unit, emit)?
            } else {
                write_unit(&unit, emit)?
            };
            Ok(Output { bytes, kernels, explanation })
        })
    }

    /// The time spent in each pass so far. Set it to [`Timings::enabled`] to start measuring.
    pub fn timings(&mut self) -> &mut Timings {
        &mut self.worker.timings
    }

    /// What [`Options::print_after`] has printed since the last call. If no pass had that name, it lists those that ran.
    pub fn take_listings(&mut self) -> String {
        self.worker.observer.take_listings()
    }

    /// Says how many this module can keep busy.
    fn hire_helpers(&mut self, module: &ir::Module) -> usize {
        let is_watched = self.options.print_after.is_some() || self.worker.timings.is_enabled();
        let count = if is_watched { 0 } else { workers::useful_threads(module, self.options.jobs) - 1 };
        self.helpers.resize_with(self.helpers.len().max(count), || Worker::new(&self.options));
        count
    }

    fn version_for(&self, module: &ir::Module) -> Result<u8, Diagnostic> {
        // The version decides where the hidden arguments lie, and the IR has their offsets built in.
        let version = self.options.code_object_version.or(module.code_object_version).unwrap_or(DEFAULT_VERSION);
        if !(4..=6).contains(&version) {
            return Err(general_error(format!("code object version {version} is not supported")).help("use 4, 5 or 6"));
        }
        if version < 6 && self.target.has(Feature::Generic) && self.target.os() == Os::AmdHsa {
            if self.options.code_object_version.is_some() {
                return Err(general_error(format!("{} needs code object version 6, not {version}", self.target)));
            }
            if version == 4 && module.reads_hidden_arguments() {
                return Err(general_error(format!("{} needs code object version 6, not 4", self.target))
                    .note("the IR reads hidden arguments, which version 4 keeps elsewhere"));
            }
            return Ok(6);
        }
        Ok(version)
    }
}

/// Clang exports a copy of each OpenCL kernel as a function, for other kernels to call. No runtime uses it, and one that
/// has local memory cannot be compiled by itself.
fn hide_kernel_bodies(module: &mut ir::Module) {
    for function in module.functions.values_mut() {
        if function.name.starts_with("__clang_ocl_kern_imp_") && !function.is_declaration() {
            function.linkage = ir::Linkage::Internal;
        }
    }
}

/// An error that has no place in the source.
pub(crate) fn general_error(message: impl Display) -> Diagnostic {
    Diagnostic::error(Span::NONE, message.to_string())
}

/// Assembly holds the debug sections as data, and names each source line in a comment.
fn write_with_debug_info(mut unit: Unit, emit: Emit) -> Result<Vec<u8>, Diagnostic> {
    if emit != Emit::Assembly {
        return write_unit(&unit, emit);
    }
    let object = CodeObject::parse(&write_unit(&unit, Emit::Relocatable)?).map_err(general_error)?;
    unit.sections.iter_mut().zip(&object.sections).for_each(|(section, read)| section.address = read.address);
    Ok(crate::assembly::with_source_lines(&unit, &object, Comments::None, &mut |_| None).into_bytes())
}

pub(crate) fn write_unit(unit: &Unit, emit: Emit) -> Result<Vec<u8>, Diagnostic> {
    match emit {
        Emit::CodeObject => unit.write_linked().map_err(general_error),
        Emit::Relocatable => unit.write_relocatable().map_err(general_error),
        Emit::Assembly => Ok(unit.to_assembly(Comments::None).into_bytes()),
        Emit::Ir => Err(general_error("machine code cannot be turned into IR")),
    }
}
