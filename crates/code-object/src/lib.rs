//! Writes and reads AMDGPU code objects.
//!
//! [`CodeObject`] is a file that was read: its sections, symbols and kernels, and its image in memory.

mod descriptor;
mod document;
mod error;
mod image;
mod metadata;
mod read;
mod relocation;
mod section;

pub use descriptor::{Field, KernelDescriptor};
pub use document::Document;
pub use error::Error;
pub use image::{Image, Region};
pub use metadata::{Access, AddressSpace, Argument, ArgumentKind, KernelMetadata};
pub use read::{CodeObject, Kernel};
pub use relocation::{Relocation, RelocationKind};
pub use section::{Binding, Definition, Section, SectionId, SectionKind, Symbol, SymbolId, SymbolKind, Visibility};
