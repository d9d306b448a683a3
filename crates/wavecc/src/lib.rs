//! An AMDGPU back end in pure Rust: LLVM IR or a builder in, code objects out. It needs neither LLVM nor a linker.
//!
//! ```
//! use wavecc::{Compiler, Dim, Module, Target, Type};
//!
//! let target: Target = "gfx1100".parse()?;   // Immutable: share it between threads.
//! let mut compiler = Compiler::new(&target); // One per thread; it keeps its buffers.
//! let mut module = Module::new();            // Or Module::parse(llvm_ir)?
//! let (mut b, [out]) = module.kernel("iota", [Type::GLOBAL_PTR]);
//! let id = b.workitem_id(Dim::X);
//! let slot = b.element_ptr(Type::I32, out, id);
//! b.store(slot, id);
//! b.ret();
//! let object = compiler.compile(module)?;
//! assert!(object.bytes().starts_with(b"\x7fELF")); // Ready for a HIP or HSA loader.
//! assert_eq!(object.kernels()[0].occupancy, 16);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `simulator` feature adds the module `sim`, which runs code objects without a GPU.
#![warn(missing_docs)]

mod arguments;
mod assembly;
mod compiler;
mod emit;
mod module;
mod r600;
mod report;
pub mod source;

pub use assembly::{assemble, assemble_instruction, disassemble, disassemble_instruction};
pub use compiler::{Compiler, Emit, Options, Output, Stress};
pub use module::Module;
pub use report::KernelReport;
pub use wavecc_code_object as code_object;
pub use wavecc_ir as ir;
pub use wavecc_ir::{Denormals, Diagnostic, Dim, FunctionBuilder, Type, Value};
pub use wavecc_isa as isa;
pub use wavecc_isa::Target;
pub use wavecc_llvm::LinkError;
pub use wavecc_middle::Timings;
#[cfg(feature = "simulator")]
pub use wavecc_sim as sim;
