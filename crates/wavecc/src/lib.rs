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
//! # Ok::<(), wavecc::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read LLVM IR, and link libraries into it | [`Module::parse`], [`Module::link`] |
//! | Build IR from Rust | [`Module::kernel`], [`FunctionBuilder`] |
//! | Compile | [`Compiler`], [`Target`], [`Options`] |
//! | Learn a kernel's argument layout and resources | [`Output::kernels`], [`inspect`] |
//! | Work with assembly | [`assemble`], [`disassemble`] |
//! | Run without a GPU | The module `sim`, with the feature `simulator` |
//!
//! # Stability
//!
//! This crate follows semantic versioning, and exposes no type of another. The `wavecc-*` crates beneath it may change
//! in any release. So may the instructions chosen for a kernel and the wording of errors.
#![warn(missing_docs, missing_debug_implementations, unnameable_types)]
#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod builder;
mod compiler;
mod error;
mod module;
mod object;
#[cfg(feature = "simulator")]
pub mod sim;
mod target;

pub use builder::{AtomicOp, Dim, FloatCC, IntCC, Ordering, Scope, Type};
pub use builder::{Block, Function, FunctionBuilder, Value, Variable};
pub use compiler::{Compiler, Emit, Options, Output};
pub use error::Error;
pub use module::Module;
pub use object::{Kernel, Parameter, assemble, disassemble, inspect};
pub use target::Target;
