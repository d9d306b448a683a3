//! `wavecc._native`: bytes and plain values in and out, with the GIL released while it works. The package's Python
//! files give these calls their types. The same library serves Triton as its code generator.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use wavecc::code_object::CodeObject;
use wavecc::sim::{self, Arg, Launch};
use wavecc::source::{self, SourceCompiler, SourceError};
use wavecc::{Denormals, Emit, KernelReport, Options};
use wavecc_triton as _;

pyo3::create_exception!(
    wavecc,
    Error,
    PyException,
    "The input is at fault. The text starts with `line:column:` where it has a place."
);

fn raise(error: impl ToString) -> PyErr {
    Error::new_err(error.to_string())
}

fn emit_named(name: &str) -> PyResult<Emit> {
    Ok(match name {
        "hsaco" => Emit::CodeObject,
        "obj" => Emit::Relocatable,
        "asm" => Emit::Assembly,
        "ir" => Emit::Ir,
        _ => return Err(PyValueError::new_err(format!("emit must be 'hsaco', 'obj', 'asm' or 'ir', not '{name}'"))),
    })
}

/// The name, the parameters and the figures, in the order of the fields of `wavecc.Kernel`.
type Kernel = (String, Vec<(Option<String>, &'static str, u32, u32)>, [u64; 9]);

fn kernel(report: &KernelReport) -> Kernel {
    let KernelReport { argument_bytes, vgprs, agprs, sgprs, spills, scratch, lds, occupancy, code_bytes, .. } = *report;
    let parameters = report
        .arguments
        .iter()
        .map(|argument| (argument.name.clone(), argument.kind.name(), argument.offset, argument.size));
    let mut figures = [argument_bytes, vgprs, agprs, sgprs, spills, scratch, lds, occupancy, 0].map(u64::from);
    figures[8] = code_bytes;
    (report.name.clone(), parameters.collect(), figures)
}

#[pyclass(frozen)]
struct Compiler(Mutex<SourceCompiler>);

#[pymethods]
impl Compiler {
    #[new]
    fn new(
        target: &str,
        features: &str,
        optimize: bool,
        flush: bool,
        contract: bool,
        code_object_version: Option<u8>,
    ) -> PyResult<Self> {
        let f32_denormals = if flush { Denormals::Flush } else { Denormals::Ieee };
        let options = Options { optimize, f32_denormals, contract, code_object_version, ..Options::default() };
        SourceCompiler::new(target, features, options).map(|compiler| Self(Mutex::new(compiler))).map_err(raise)
    }

    fn compile(
        &self,
        py: Python,
        source: &[u8],
        libraries: Vec<Vec<u8>>,
        emit: &str,
    ) -> PyResult<(Vec<u8>, Vec<Kernel>)> {
        let (emit, libraries) = (emit_named(emit)?, libraries.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let output = py
            .detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).compile(source, &libraries, emit))
            .map_err(raise)?;
        let kernels = output.kernels().iter().map(kernel).collect();
        Ok((output.into_bytes(), kernels))
    }
}

#[pyfunction]
fn assemble(py: Python, source: &[u8], target: &str, features: &str, emit: &str) -> PyResult<Vec<u8>> {
    let emit = emit_named(emit)?;
    py.detach(|| source::assemble(source, target, features, emit)).map_err(raise)
}

#[pyfunction]
fn disassemble(py: Python, object: &[u8]) -> PyResult<String> {
    py.detach(|| source::disassemble(object)).map_err(raise)
}

#[pyfunction]
fn inspect(object: &[u8]) -> PyResult<Vec<Kernel>> {
    let reports = CodeObject::parse(object).and_then(|object| KernelReport::read(&object)).map_err(SourceError::other);
    Ok(reports.map_err(raise)?.iter().map(kernel).collect())
}

/// A size of LDS, or bytes and whether they are a buffer.
#[derive(FromPyObject)]
enum Argument {
    Local(u32),
    Bytes(pyo3::pybacked::PyBackedBytes, bool),
}

/// The buffers, the instructions, the cycles and the warnings.
type Outcome = (Vec<Option<Vec<u8>>>, u64, u64, Vec<String>);

#[pyfunction]
fn simulate(
    py: Python,
    object: &[u8],
    kernel: &str,
    grid: [u32; 3],
    block: [u32; 3],
    arguments: Vec<Argument>,
) -> PyResult<Outcome> {
    let convert = |argument| match argument {
        Argument::Local(size) => Arg::Local(size),
        Argument::Bytes(bytes, true) => Arg::Buffer(bytes.to_vec()),
        Argument::Bytes(bytes, false) => Arg::Value(bytes.to_vec()),
    };
    let launch = Launch::new(kernel, grid, block, arguments.into_iter().map(convert).collect());
    let outcome =
        py.detach(|| sim::Simulator::load(object)?.run(&launch, &mut sim::Options::default())).map_err(raise)?;
    let undefined = outcome.buffers.iter().flatten().filter_map(|buffer| buffer.undefined_store.as_ref());
    let warnings = outcome.warnings.iter().chain(undefined).map(ToString::to_string).collect();
    let buffers = outcome.buffers.into_iter().map(|buffer| Some(buffer?.bytes)).collect();
    Ok((buffers, outcome.instructions, outcome.cycles, warnings))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Compiler, Error, assemble, disassemble, inspect, simulate};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
