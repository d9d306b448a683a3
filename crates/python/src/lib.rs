//! `wavecc._native`: bytes and plain values in and out, with the GIL released while it works. The package's Python
//! files give these calls their types. The same library serves Triton as its code generator.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use wavecc::sim::{Launch, Simulator};
use wavecc::{Emit, Kernel, Options, Parameter, Target};
use wavecc_triton as _;

pyo3::import_exception!(wavecc, Error);

fn raise(error: wavecc::Error) -> PyErr {
    let (line, column) = error.position().unzip();
    Error::new_err((error.to_string(), line, column))
}

fn target_named(id: &str, features: &str) -> PyResult<Target> {
    id.parse::<Target>().and_then(|target| target.with_features(features)).map_err(raise)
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

type Record<'py> = Bound<'py, PyDict>;

/// These fields of a struct, as the keyword arguments of the dataclass of the same name.
macro_rules! record {
    ($py:expr, $source:expr, $($field:ident)*) => {{
        let record = PyDict::new($py);
        $(record.set_item(stringify!($field), &$source.$field)?;)*
        record
    }};
}

fn records<'py>(py: Python<'py>, kernels: &[Kernel]) -> PyResult<Vec<Record<'py>>> {
    let parameter = |parameter: &Parameter| Ok(record!(py, parameter, name kind offset size));
    let kernel = |kernel: &Kernel| {
        let record = record!(py, kernel, name argument_bytes vgprs agprs sgprs spills scratch lds occupancy code_bytes);
        record.set_item("parameters", kernel.parameters.iter().map(parameter).collect::<PyResult<Vec<_>>>()?)?;
        Ok(record)
    };
    kernels.iter().map(kernel).collect()
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct GivenOptions {
    optimize: bool,
    flush_denormals: bool,
    contract: bool,
    code_object_version: Option<u32>,
    debug_info: bool,
    jobs: usize,
}

#[pyclass(frozen)]
struct Compiler(Mutex<wavecc::Compiler>);

#[pymethods]
impl Compiler {
    #[new]
    fn new(target: &str, features: &str, given: GivenOptions) -> PyResult<Self> {
        let options = Options::new()
            .optimize(given.optimize)
            .flush_denormals(given.flush_denormals)
            .contract(given.contract)
            .debug_info(given.debug_info)
            .jobs(given.jobs);
        let options = given.code_object_version.into_iter().fold(options, Options::code_object_version);
        Ok(Self(Mutex::new(wavecc::Compiler::with_options(&target_named(target, features)?, options))))
    }

    fn compile<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        source: &[u8],
        libraries: Vec<PyBackedBytes>,
        emit: &str,
    ) -> PyResult<(Vec<u8>, Vec<Record<'py>>)> {
        let (emit, libraries) = (emit_named(emit)?, libraries.iter().map(|library| &library[..]).collect::<Vec<_>>());
        let compile = || {
            let mut compiler = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let mut module = compiler.parse(name, source)?;
            module.link(&libraries)?;
            compiler.emit(module, emit)
        };
        let output = py.detach(compile).map_err(raise)?;
        let kernels = records(py, output.kernels())?;
        Ok((output.into_bytes(), kernels))
    }
}

#[pyfunction]
fn assemble(py: Python, source: &[u8], target: &str, features: &str, emit: &str) -> PyResult<Vec<u8>> {
    let (target, emit) = (target_named(target, features)?, emit_named(emit)?);
    py.detach(|| wavecc::assemble(source, &target, emit)).map_err(raise)
}

#[pyfunction]
fn disassemble(py: Python, object: &[u8]) -> PyResult<String> {
    py.detach(|| wavecc::disassemble(object)).map_err(raise)
}

#[pyfunction]
fn inspect<'py>(py: Python<'py>, object: &[u8]) -> PyResult<Vec<Record<'py>>> {
    records(py, &wavecc::inspect(object).map_err(raise)?)
}

/// A size of LDS, or bytes and whether they are a buffer.
#[derive(FromPyObject)]
enum Argument {
    Local(u32),
    Bytes(PyBackedBytes, bool),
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
    let mut buffers = vec![None; arguments.len()];
    let mut launch = Launch::new(kernel, grid, block);
    for (argument, buffer) in arguments.iter().zip(&mut buffers) {
        launch = match argument {
            Argument::Local(size) => launch.local(*size),
            Argument::Bytes(bytes, true) => launch.buffer(buffer.insert(bytes.to_vec())),
            Argument::Bytes(bytes, false) => launch.bytes(bytes),
        };
    }
    let outcome = py.detach(|| Simulator::load(object)?.run(launch)).map_err(raise)?;
    Ok((buffers, outcome.instructions, outcome.cycles, outcome.warnings))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Compiler, assemble, disassemble, inspect, simulate};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
