//! The four functions that Triton 3.9 loads from the library named by `TRITON_AMD_CODEGEN_PATH`.
//!
//! Triton passes bitcode, gets assembly, asks for that to be assembled, and links the object itself. Its pointers are
//! trusted to be valid, and no panic gets out.
#![allow(unsafe_code, clippy::missing_safety_doc)]

use std::error::Error;
use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use wavecc::{Compiler, Emit, Options, Target};

const ABI_VERSION: u32 = 1;
/// Triton frees by address alone, so each block starts with its size.
const HEADER: usize = size_of::<usize>();

/// The fields that only steer LLVM's own passes are ignored.
#[repr(C)]
pub struct CodegenOptions {
    abi_version: u32,
    triple: *const c_char,
    processor: *const c_char,
    features: *const c_char,
    abi: *const c_char,
    flags: *const c_char,
    disabled_passes: *const c_char,
    enable_fp_fusion: u8,
    disable_optimization: u8,
    canonicalize_gep: u8,
    dump_ir: u8,
    enable_timing: u8,
}

unsafe fn string(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

unsafe fn target(processor: *const c_char, features: *const c_char) -> Result<Target, wavecc::Error> {
    let id = format!("amdgcn-amd-amdhsa--{}", unsafe { string(processor) });
    id.parse::<Target>()?.with_features(&unsafe { string(features) })
}

/// A copy with a null byte after it, for [`triton_amdgpu_free`].
fn hand_over(bytes: &[u8]) -> *mut u8 {
    let size = HEADER + bytes.len() + 1;
    let block: Box<[u8]> = [&size.to_ne_bytes()[..], bytes, &[0]].concat().into();
    Box::into_raw(block).cast::<u8>().wrapping_add(HEADER)
}

unsafe fn respond(
    output: *mut *mut u8,
    size: *mut usize,
    error: *mut *mut u8,
    work: impl FnOnce() -> Result<Vec<u8>, Box<dyn Error>>,
) -> c_int {
    let result =
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("internal error: this is a bug in wavecc".into()));
    unsafe {
        (*output, *size, *error) = match &result {
            Ok(bytes) => (hand_over(bytes), bytes.len(), ptr::null_mut()),
            Err(failure) => (ptr::null_mut(), 0, hand_over(failure.to_string().as_bytes())),
        };
    }
    result.is_err().into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn triton_amdgpu_compile(
    module: *const u8,
    module_size: usize,
    options: *const CodegenOptions,
    assembly: *mut *mut u8,
    assembly_size: *mut usize,
    error: *mut *mut u8,
) -> c_int {
    unsafe {
        respond(assembly, assembly_size, error, || {
            let version = (*options).abi_version;
            if version != ABI_VERSION {
                return Err(format!("this Triton uses code generator ABI {version}, not {ABI_VERSION}").into());
            }
            let given = &*options;
            let options = Options::new()
                .optimize(given.disable_optimization == 0)
                .contract(given.enable_fp_fusion != 0)
                .debug_info(true);
            let mut compiler = Compiler::with_options(&target(given.processor, given.features)?, options);
            let module = compiler.parse("triton.llir", slice::from_raw_parts(module, module_size))?;
            Ok(compiler.emit(module, Emit::Assembly)?.into_bytes())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn triton_amdgpu_assemble(
    assembly: *const u8,
    assembly_size: usize,
    _triple: *const c_char,
    processor: *const c_char,
    features: *const c_char,
    object: *mut *mut u8,
    object_size: *mut usize,
    error: *mut *mut u8,
) -> c_int {
    unsafe {
        respond(object, object_size, error, || {
            let source = slice::from_raw_parts(assembly, assembly_size);
            Ok(wavecc::assemble(source, &target(processor, features)?, Emit::Relocatable)?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn triton_amdgpu_free(contents: *mut u8) {
    if !contents.is_null() {
        unsafe {
            let block = contents.sub(HEADER);
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(block, block.cast::<usize>().read_unaligned())));
        }
    }
}

/// Part of the key of Triton's cache.
#[unsafe(no_mangle)]
pub extern "C" fn triton_amdgpu_revision() -> *const c_char {
    concat!("wavecc-", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
