//! Writes and reads AMDGPU code objects.
//!
//! A [`Unit`] is sections, symbols and notes with no file format yet. It comes from the compiler through a
//! [`UnitBuilder`], from [`Unit::assemble`], or from a file. It goes to a linked ELF file, a relocatable one, or
//! assembly. A [`CodeObject`] is a file that was read, with its kernels found and its image ready to load.

mod assemble;
mod builder;
mod bundle;
mod descriptor;
mod document;
mod error;
mod graphics_drivers;
mod image;
mod instructions;
mod kernel_directives;
mod metadata;
mod print;
pub mod r600;
mod read;
mod registers;
mod relocation;
mod section;
mod source_lines;
mod unit;
mod unlink;
mod write;
mod yaml;

pub use assemble::AssemblyError;
pub use builder::{Code, KernelDescription, UnitBuilder, Variable};
pub use bundle::{Bundle, BundleEntry};
pub use descriptor::{Field, KernelDescriptor};
pub use document::Document;
pub use error::Error;
pub use image::{Image, Region};
pub use metadata::{Access, AddressSpace, Argument, ArgumentKind, KernelMetadata};
pub use print::Comments;
pub use read::{CodeObject, Kernel};
pub use registers::RegisterUse;
pub use relocation::{Relocation, RelocationKind};
pub use section::{Binding, Definition, Section, SectionId, SectionKind, Symbol, SymbolId, SymbolKind, Visibility};
pub use source_lines::{Printable, SourceLine, SourceLines};
pub use unit::{Container, Note, NoteKind, Unit};
