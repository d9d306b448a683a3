//! The C library. `include/wavecc.h` is generated from this crate, so its doc comments are written for C programmers.
//!
//! Every entry point trusts its pointers to be null or what the header says, and lets no panic out.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod result;
pub mod simulate;

use std::ffi::{CStr, c_char};

use result::{Failure, WaveccResult, respond};
use wavecc::{Compiler, Emit, Options, Target};

/// A code object that loads with no linker.
pub const WAVECC_EMIT_CODE_OBJECT: u32 = 0;
/// An object for a linker.
pub const WAVECC_EMIT_RELOCATABLE: u32 = 1;
/// Assembly in LLVM's syntax.
pub const WAVECC_EMIT_ASSEMBLY: u32 = 2;
/// LLVM IR text, after the shared passes.
pub const WAVECC_EMIT_IR: u32 = 3;

/// Zero is the default of every field but `target`.
#[repr(C)]
pub struct WaveccOptions {
    /// A target ID, such as "gfx1100" or "gfx90a:xnack-".
    pub target: *const c_char,
    /// Null, or a list such as "+wavefrontsize64,+cumode".
    pub features: *const c_char,
    /// What debug information calls IR text that has no metadata of its own. Null is "module.ll".
    pub source_name: *const c_char,
    /// 4, 5 or 6; 0 takes the module's, or else 6.
    pub code_object_version: u32,
    /// -O0 rather than -O2.
    pub skip_optimization: bool,
    /// Flushes f32 denormals in functions whose attributes do not say.
    pub flush_denormals: bool,
    /// Lets any multiply and add fuse.
    pub contract: bool,
    /// Adds DWARF line information. It never changes the code.
    pub debug_info: bool,
    /// The most threads that compile one module's kernels; 0 is 1. It never changes the result.
    pub jobs: u32,
    /// Must be zero. Later versions put new options here.
    pub reserved: [u64; 16],
}

impl WaveccOptions {
    unsafe fn read(pointer: *const Self) -> Result<(Target, Options), Failure> {
        let given = unsafe { pointer.as_ref() }.ok_or_else(|| Failure::new("the options are null"))?;
        check_reserved(&given.reserved)?;
        let target = unsafe { string(given.target) }?.parse::<Target>()?;
        let mut options = Options::new()
            .optimize(!given.skip_optimization)
            .flush_denormals(given.flush_denormals)
            .contract(given.contract)
            .debug_info(given.debug_info)
            .jobs(given.jobs as usize);
        if given.code_object_version != 0 {
            options = options.code_object_version(given.code_object_version);
        }
        Ok((target.with_features(unsafe { string(given.features) }?)?, options))
    }
}

/// An array of bytes.
#[repr(C)]
pub struct WaveccBytes {
    pub data: *const u8,
    pub size: usize,
}

/// Compiles for one target, and keeps its buffers from one call to the next.
pub struct WaveccCompiler(Result<(Compiler, String), Failure>);

unsafe fn array<'a, T>(start: *const T, count: usize) -> Result<&'a [T], Failure> {
    match (start.is_null(), count) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(Failure::new("an array is null, but its size is not 0")),
        _ => Ok(unsafe { std::slice::from_raw_parts(start, count) }),
    }
}

fn check_reserved(words: &[u64]) -> Result<(), Failure> {
    if words.iter().all(|&word| word == 0) {
        return Ok(());
    }
    Err(Failure::new("a reserved field is not zero: clear the struct first, or use a library as new as the header"))
}

/// Null is the empty string.
unsafe fn string<'a>(text: *const c_char) -> Result<&'a str, Failure> {
    if text.is_null() {
        return Ok("");
    }
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| Failure::new("a string is not UTF-8"))
}

fn emit_of(number: u32) -> Result<Emit, Failure> {
    let all = [Emit::CodeObject, Emit::Relocatable, Emit::Assembly, Emit::Ir];
    all.get(number as usize).copied().ok_or_else(|| Failure::new(format!("{number} is no WAVECC_EMIT_ value")))
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn wavecc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Never null. If the options are wrong, each `wavecc_compile` says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_compiler_new(options: *const WaveccOptions) -> *mut WaveccCompiler {
    let compiler = result::contain(|| {
        let (target, settings) = unsafe { WaveccOptions::read(options) }?;
        let name = unsafe { string((*options).source_name) }?;
        Ok((Compiler::with_options(&target, settings), if name.is_empty() { "module.ll" } else { name }.into()))
    });
    Box::into_raw(Box::new(WaveccCompiler(compiler)))
}

/// Does nothing for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_compiler_free(compiler: *mut WaveccCompiler) {
    if !compiler.is_null() {
        drop(unsafe { Box::from_raw(compiler) });
    }
}

/// Compiles LLVM IR, as text or bitcode, with what it uses of the libraries. The result has bytes and kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_compile(
    compiler: *mut WaveccCompiler,
    source: WaveccBytes,
    libraries: *const WaveccBytes,
    library_count: usize,
    emit: u32,
) -> *mut WaveccResult {
    respond(|| {
        let compiler = unsafe { compiler.as_mut() }.ok_or_else(|| Failure::new("the compiler is null"))?;
        let (compiler, source_name) = compiler.0.as_mut().map_err(|error| error.clone())?;
        let contents = |bytes: &WaveccBytes| unsafe { array(bytes.data, bytes.size) };
        let libraries =
            unsafe { array(libraries, library_count) }?.iter().map(contents).collect::<Result<Vec<_>, _>>()?;
        let mut module = compiler.parse(source_name, contents(&source)?)?;
        module.link(&libraries)?;
        let output = compiler.emit(module, emit_of(emit)?)?;
        let result = WaveccResult::of_kernels(output.kernels());
        Ok(result.with_bytes(output.into_bytes()))
    })
}

/// Assembles LLVM's syntax, for the target and features of the options. The result has bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_assemble(
    options: *const WaveccOptions,
    source: WaveccBytes,
    emit: u32,
) -> *mut WaveccResult {
    respond(|| {
        let (source, (target, _)) = unsafe { (array(source.data, source.size)?, WaveccOptions::read(options)?) };
        Ok(WaveccResult::default().with_bytes(wavecc::assemble(source, &target, emit_of(emit)?)?))
    })
}

/// Prints a code object from any compiler as assembly. The result has bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_disassemble(object: WaveccBytes) -> *mut WaveccResult {
    respond(|| {
        Ok(WaveccResult::default().with_bytes(wavecc::disassemble(unsafe { array(object.data, object.size) }?)?.into()))
    })
}

/// Reads a code object from any compiler. The result has kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavecc_inspect(object: WaveccBytes) -> *mut WaveccResult {
    respond(|| Ok(WaveccResult::of_kernels(&wavecc::inspect(unsafe { array(object.data, object.size) }?)?)))
}
