//! Code objects from any compiler: their kernels, and their assembly.

use wavecc_driver::KernelReport;
use wavecc_driver::code_object::{Argument, CodeObject, Comments, r600};

use crate::{Emit, Error, Target};

/// What a kernel takes and what it costs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// What a runtime looks it up by.
    pub name: String,
    /// The layout of the argument segment. The hidden parameters come last. Empty for the R600 family.
    pub parameters: Vec<Parameter>,
    /// The size of the argument segment.
    pub argument_bytes: u32,
    /// Vector registers per lane. On the R600 family, GPRs of four channels each.
    pub vgprs: u32,
    /// Accumulation registers per lane.
    pub agprs: u32,
    /// Scalar registers, with VCC and the other special ones.
    pub sgprs: u32,
    /// Spilled registers, scalar and vector together.
    pub spills: u32,
    /// Bytes of private memory per work-item.
    pub scratch: u32,
    /// Bytes of LDS per work-group, without what a launch adds.
    pub lds: u32,
    /// Waves per SIMD, at the kernel's largest work-group size.
    pub occupancy: u32,
    /// The size of its code, without the functions that it calls.
    pub code_bytes: u64,
}

/// One slot of a kernel's argument segment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the IR, if it has one.
    pub name: Option<String>,
    /// The `.value_kind` of AMD's metadata: `by_value`, `global_buffer`, `hidden_block_count_x` and so on.
    pub kind: &'static str,
    /// Bytes from the start of the segment.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
}

impl Parameter {
    /// Whether HIP or OpenCL fills it in, rather than the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

impl Kernel {
    pub(crate) fn new(report: &KernelReport) -> Self {
        let KernelReport { argument_bytes, vgprs, agprs, sgprs, spills, scratch, lds, occupancy, code_bytes, .. } =
            *report;
        let parameter = |slot: &Argument| Parameter {
            name: slot.name.clone(),
            kind: slot.kind.name(),
            offset: slot.offset,
            size: slot.size,
        };
        let (name, parameters) = (report.name.clone(), report.arguments.iter().map(parameter).collect());
        Self { name, parameters, argument_bytes, vgprs, agprs, sgprs, spills, scratch, lds, occupancy, code_bytes }
    }
}

/// The kernels of a linked or relocatable code object from any compiler.
pub fn inspect(object: &[u8]) -> Result<Vec<Kernel>, Error> {
    let reports = if r600::Object::is_r600(object) {
        r600::Object::parse(object).map(|object| KernelReport::read_r600(&object))
    } else {
        CodeObject::parse(object).and_then(|object| KernelReport::read(&object))
    };
    Ok(reports.map_err(|error| Error::in_object(error, object))?.iter().map(Kernel::new).collect())
}

/// Assembles LLVM's syntax, directives included, to [`Emit::CodeObject`] or [`Emit::Relocatable`].
///
/// ```
/// let object = wavecc::assemble("wait: s_sleep 1", &"gfx900".parse()?, wavecc::Emit::Relocatable)?;
/// assert!(wavecc::disassemble(&object)?.contains("s_sleep 1"));
/// # Ok::<(), wavecc::Error>(())
/// ```
pub fn assemble(source: impl AsRef<[u8]>, target: &Target, emit: Emit) -> Result<Vec<u8>, Error> {
    if !matches!(emit, Emit::CodeObject | Emit::Relocatable) {
        return Err(Error::new("the assembler gives only a code object or a relocatable object"));
    }
    wavecc_driver::assemble(source.as_ref(), &target.isa, emit.inner())
        .map_err(|diagnostic| Error::in_source(diagnostic, source.as_ref()))
}

/// Assembly that assembles back to the same code. The R600 family has no assembler, and gets a listing.
pub fn disassemble(object: &[u8]) -> Result<String, Error> {
    if r600::Object::is_r600(object) {
        return r600::Object::parse(object).and_then(|object| object.listing()).map_err(Error::new);
    }
    let object = CodeObject::parse(object).map_err(|error| Error::in_object(error, object))?;
    wavecc_driver::disassemble(&object, &object.target().map_err(Error::new)?, Comments::None).map_err(Error::new)
}
