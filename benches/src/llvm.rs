//! LLVM's back end in this process, as a JIT uses it: one target machine made up front, IR text in, an ELF object out.
//!
//! The library is loaded at run time, so the benchmark builds without it. There is no `opt` pipeline and no link.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use libloading::Library;

use crate::Result;
use crate::measure::timed;

type Handle = *mut c_void;
type Text = *const c_char;

const RELOC_PIC: c_int = 2;
const OBJECT_FILE: c_int = 1;
const SEVERITY_ERROR: c_int = 0;

macro_rules! api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Llvm {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Llvm {
            /// The library must be LLVM 22 or later, whose functions have these types.
            unsafe fn bind(library: &'static Library) -> Result<Self> {
                Ok(Self { $($name: *unsafe { library.get(stringify!($name).as_bytes()) }?,)* })
            }
        }
    };
}

api! {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    LLVMGetTargetFromTriple(Text, *mut Handle, *mut *mut c_char) -> c_int;
    LLVMCreateTargetMachine(Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    LLVMDisposeTargetMachine(Handle);
    LLVMCreateTargetDataLayout(Handle) -> Handle;
    LLVMDisposeTargetData(Handle);
    LLVMContextCreate() -> Handle;
    LLVMContextDispose(Handle);
    LLVMContextSetDiagnosticHandler(Handle, extern "C" fn(Handle, *mut Watcher), *mut Watcher);
    LLVMGetDiagInfoSeverity(Handle) -> c_int;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Handle;
    LLVMGetBufferStart(Handle) -> *const u8;
    LLVMGetBufferSize(Handle) -> usize;
    LLVMDisposeMemoryBuffer(Handle);
    LLVMParseIRInContext2(Handle, Handle, *mut Handle, *mut *mut c_char) -> c_int;
    LLVMSetTarget(Handle, Text);
    LLVMSetModuleDataLayout(Handle, Handle);
    LLVMTargetMachineEmitToMemoryBuffer(Handle, Handle, c_int, *mut *mut c_char, *mut Handle) -> c_int;
    LLVMDisposeMessage(*mut c_char);
    LLVMGetFirstFunction(Handle) -> Handle;
    LLVMGetNextFunction(Handle) -> Handle;
    LLVMGetFirstBasicBlock(Handle) -> Handle;
    LLVMGetNextBasicBlock(Handle) -> Handle;
    LLVMGetFirstInstruction(Handle) -> Handle;
    LLVMGetNextInstruction(Handle) -> Handle;
}

/// Without a handler, an error in code generation would end the process.
#[repr(C)]
struct Watcher {
    severity: unsafe extern "C" fn(Handle) -> c_int,
    has_failed: bool,
}

extern "C" fn on_diagnostic(diagnostic: Handle, watcher: *mut Watcher) {
    // SAFETY: `compile` keeps the watcher alive as long as the context that calls this.
    unsafe { (*watcher).has_failed |= ((*watcher).severity)(diagnostic) == SEVERITY_ERROR }
}

pub struct Machine<'a> {
    triple: CString,
    llvm: &'a Llvm,
    machine: Handle,
    layout: Handle,
}

pub struct Compiled {
    /// Parsing and code generation.
    pub time: Duration,
    pub object: Vec<u8>,
    pub ir_instructions: usize,
}

impl Compiled {
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = [self.time.as_nanos() as u64, self.ir_instructions as u64].map(u64::to_le_bytes);
        [header.as_flattened(), &self.object].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (time, rest) = bytes.split_first_chunk()?;
        let (count, object) = rest.split_first_chunk()?;
        let (time, count) = (Duration::from_nanos(u64::from_le_bytes(*time)), u64::from_le_bytes(*count));
        Some(Self { time, object: object.to_vec(), ir_instructions: count as usize })
    }
}

impl Llvm {
    pub fn load(path: &str) -> Result<Self> {
        // SAFETY: the user names an LLVM library, and it is never unloaded.
        unsafe {
            let llvm = Self::bind(Box::leak(Box::new(Library::new(path)?)))?;
            (llvm.LLVMInitializeAMDGPUTargetInfo)();
            (llvm.LLVMInitializeAMDGPUTarget)();
            (llvm.LLVMInitializeAMDGPUTargetMC)();
            (llvm.LLVMInitializeAMDGPUAsmPrinter)();
            (llvm.LLVMInitializeAMDGPUAsmParser)();
            Ok(llvm)
        }
    }

    pub fn machine(&self, triple: &str, processor: &str, features: &str, optimize: bool) -> Result<Machine<'_>> {
        let (processor, features) = (CString::new(processor)?, CString::new(features)?);
        let (triple, mut target, mut error) = (CString::new(triple)?, null_mut(), null_mut());
        let level = if optimize { 2 } else { 0 };
        // SAFETY: the strings outlive the calls, and `target` is used only if LLVM set it.
        unsafe {
            self.check((self.LLVMGetTargetFromTriple)(triple.as_ptr(), &mut target, &mut error), error)?;
            let machine = (self.LLVMCreateTargetMachine)(
                target,
                triple.as_ptr(),
                processor.as_ptr(),
                features.as_ptr(),
                level,
                RELOC_PIC,
                0,
            );
            Ok(Machine { llvm: self, triple, machine, layout: (self.LLVMCreateTargetDataLayout)(machine) })
        }
    }

    /// If `status` is not zero, `message` must be a string that LLVM allocated.
    unsafe fn check(&self, status: c_int, message: *mut c_char) -> Result {
        if status == 0 {
            return Ok(());
        }
        let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().lines().next().unwrap_or_default().to_owned();
        unsafe { (self.LLVMDisposeMessage)(message) };
        Err(format!("LLVM: {text}").into())
    }

    unsafe fn count_instructions(&self, module: Handle) -> usize {
        type Step = unsafe extern "C" fn(Handle) -> Handle;
        let present = |handle: Handle| (!handle.is_null()).then_some(handle);
        let children = |parent, first: Step, next: Step| {
            std::iter::successors(present(unsafe { first(parent) }), move |&child| present(unsafe { next(child) }))
        };
        children(module, self.LLVMGetFirstFunction, self.LLVMGetNextFunction)
            .flat_map(|function| children(function, self.LLVMGetFirstBasicBlock, self.LLVMGetNextBasicBlock))
            .flat_map(|block| children(block, self.LLVMGetFirstInstruction, self.LLVMGetNextInstruction))
            .count()
    }
}

impl Machine<'_> {
    /// Compiles in a fresh context. Making and freeing the context are not timed.
    pub fn compile(&self, text: &str) -> Result<Compiled> {
        let llvm = self.llvm;
        let mut watcher = Watcher { severity: llvm.LLVMGetDiagInfoSeverity, has_failed: false };
        // SAFETY: the context, which owns the module, and the buffer are freed once, after their last use.
        let compiled = unsafe {
            let context = (llvm.LLVMContextCreate)();
            (llvm.LLVMContextSetDiagnosticHandler)(context, on_diagnostic, &raw mut watcher);
            let source =
                (llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy)(text.as_ptr().cast(), text.len(), c"input".as_ptr());
            let compiled = self.compile_in(context, source);
            (llvm.LLVMContextDispose)(context);
            (llvm.LLVMDisposeMemoryBuffer)(source);
            compiled
        };
        if watcher.has_failed { Err("LLVM reported an error".into()) } else { compiled }
    }

    unsafe fn compile_in(&self, context: Handle, source: Handle) -> Result<Compiled> {
        let (llvm, mut module, mut buffer, mut error) = (self.llvm, null_mut(), null_mut(), null_mut());
        unsafe {
            let (parse_time, status) = timed(|| (llvm.LLVMParseIRInContext2)(context, source, &mut module, &mut error));
            llvm.check(status, error)?;
            let ir_instructions = llvm.count_instructions(module);
            let (emit_time, status) = timed(|| {
                (llvm.LLVMSetTarget)(module, self.triple.as_ptr());
                (llvm.LLVMSetModuleDataLayout)(module, self.layout);
                (llvm.LLVMTargetMachineEmitToMemoryBuffer)(self.machine, module, OBJECT_FILE, &mut error, &mut buffer)
            });
            llvm.check(status, error)?;
            let object =
                std::slice::from_raw_parts((llvm.LLVMGetBufferStart)(buffer), (llvm.LLVMGetBufferSize)(buffer))
                    .to_vec();
            (llvm.LLVMDisposeMemoryBuffer)(buffer);
            Ok(Compiled { time: parse_time + emit_time, object, ir_instructions })
        }
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns both.
        unsafe {
            (self.llvm.LLVMDisposeTargetData)(self.layout);
            (self.llvm.LLVMDisposeTargetMachine)(self.machine);
        }
    }
}
