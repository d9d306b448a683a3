//! What a call returns: an error, or bytes, kernels and counts, in forms that C can read in place.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;

use wavecc::{Kernel, Parameter};

use crate::WaveccBytes;

/// An error of the compiler, or a misuse of this library.
#[derive(Clone)]
pub(crate) struct Failure {
    message: String,
    position: Option<(usize, usize)>,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), position: None }
    }
}

impl From<wavecc::Error> for Failure {
    fn from(error: wavecc::Error) -> Self {
        Self { message: error.to_string(), position: error.position() }
    }
}

/// The outcome of a call.
#[derive(Default)]
pub struct WaveccResult {
    error: Option<WaveccError>,
    /// With a null byte at the end.
    bytes: Vec<u8>,
    kernels: Vec<WaveccKernel>,
    /// For each kernel.
    parameters: Vec<Vec<WaveccParameter>>,
    pub(crate) counts: Option<WaveccCounts>,
    /// What the pointers in the fields above point into. Moving these does not move their contents.
    strings: Vec<CString>,
}

/// Why a call failed.
#[repr(C)]
pub struct WaveccError {
    /// Starts with "line:column: " if the fault has a place.
    pub message: *const c_char,
    /// From 1, or 0 if the fault has no place.
    pub line: usize,
    pub column: usize,
}

/// One slot of a kernel's argument segment.
#[repr(C)]
pub struct WaveccParameter {
    /// Empty if it has none.
    pub name: *const c_char,
    /// As the metadata spells it: "by_value", "global_buffer" and so on. The runtime fills in the "hidden_" ones.
    pub kind: *const c_char,
    pub offset: u32,
    pub size: u32,
}

/// What a kernel takes and what it costs.
#[repr(C)]
pub struct WaveccKernel {
    pub name: *const c_char,
    /// With the hidden ones.
    pub parameter_count: usize,
    /// The size of the argument segment.
    pub argument_bytes: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub spills: u32,
    /// Bytes per work-item.
    pub scratch: u32,
    /// Bytes per work-group.
    pub lds: u32,
    /// Waves per SIMD.
    pub occupancy: u32,
    pub code_bytes: u64,
}

/// What a simulated launch cost.
#[repr(C)]
pub struct WaveccCounts {
    /// Wave-instructions executed.
    pub instructions: u64,
    /// According to the timing model.
    pub cycles: u64,
}

impl WaveccResult {
    pub(crate) fn with_bytes(mut self, bytes: Vec<u8>) -> Self {
        self.bytes = bytes;
        self.bytes.push(0);
        self
    }

    pub(crate) fn of_kernels(reports: &[Kernel]) -> Self {
        let mut result = Self::default();
        for report in reports {
            let parameter = |argument: &Parameter| WaveccParameter {
                name: result.keep(argument.name.as_deref().unwrap_or_default()),
                kind: result.keep(argument.kind),
                offset: argument.offset,
                size: argument.size,
            };
            let parameters: Vec<_> = report.parameters.iter().map(parameter).collect();
            let Kernel { argument_bytes, vgprs, agprs, sgprs, spills, scratch, lds, occupancy, code_bytes, .. } =
                *report;
            let (name, parameter_count) = (result.keep(&report.name), parameters.len());
            result.parameters.push(parameters);
            result.kernels.push(WaveccKernel {
                name,
                parameter_count,
                argument_bytes,
                vgprs,
                agprs,
                sgprs,
                spills,
                scratch,
                lds,
                occupancy,
                code_bytes,
            });
        }
        result
    }

    fn keep(&mut self, text: &str) -> *const c_char {
        self.strings.push_mut(CString::new(text.replace('\0', "\\0")).unwrap_or_default()).as_ptr()
    }
}

pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Failure::new("internal error: this is a bug in wavecc")))
}

pub(crate) fn respond(work: impl FnOnce() -> Result<WaveccResult, Failure>) -> *mut WaveccResult {
    let result = contain(work).unwrap_or_else(|error| {
        let (mut result, (line, column)) = (WaveccResult::default(), error.position.unwrap_or_default());
        result.error = Some(WaveccError { message: result.keep(&error.message), line, column });
        result
    });
    Box::into_raw(Box::new(result))
}

/// Null if the call succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_result_error(result: *const WaveccResult) -> *const WaveccError {
    unsafe { result.as_ref() }.and_then(|result| result.error.as_ref()).map_or(null(), std::ptr::from_ref)
}

/// The object or the text. A null byte follows, which the size leaves out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_result_bytes(result: *const WaveccResult) -> WaveccBytes {
    let bytes =
        unsafe { result.as_ref() }.map(|result| &result.bytes[..]).filter(|bytes| !bytes.is_empty()).unwrap_or(b"\0");
    WaveccBytes { data: bytes.as_ptr(), size: bytes.len() - 1 }
}

/// Null past the last kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_result_kernel(result: *const WaveccResult, index: usize) -> *const WaveccKernel {
    unsafe { result.as_ref() }.and_then(|result| result.kernels.get(index)).map_or(null(), std::ptr::from_ref)
}

/// One slot of the argument segment of the kernel with that index. Null past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_result_parameter(
    result: *const WaveccResult,
    kernel: usize,
    index: usize,
) -> *const WaveccParameter {
    let parameter = unsafe { result.as_ref() }.and_then(|result| result.parameters.get(kernel)?.get(index));
    parameter.map_or(null(), std::ptr::from_ref)
}

/// Null unless the result is that of a launch which succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_result_counts(result: *const WaveccResult) -> *const WaveccCounts {
    unsafe { result.as_ref() }.and_then(|result| result.counts.as_ref()).map_or(null(), std::ptr::from_ref)
}

/// Does nothing for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_result_free(result: *mut WaveccResult) {
    if !result.is_null() {
        drop(unsafe { Box::from_raw(result) });
    }
}
