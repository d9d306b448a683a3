//! Reads LLVM IR, as text or bitcode, into wavecc's IR; links libraries into it; and prints it.
//!
//! Both readers only decode. What LLVM's constructs mean is decided once, in `lower`.

mod bitcode;
mod constructors;
mod debug;
mod link;
mod lower;
mod names;
mod print;
mod text;
mod types;

pub use bitcode::is_bitcode;
pub use link::{LinkError, link};
pub use print::{print, print_function};

use std::borrow::Cow;
use wavecc_ir::input::{self, Kind};
use wavecc_ir::{Diagnostic, FuncId, GlobalId, Module, SourceMap};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Reads a module from LLVM IR text, and verifies it.
pub fn parse(text: &str) -> Result<Module> {
    input::check_size(text.as_bytes())?;
    read_all(&mut *Input::Text(text.into(), text.as_bytes()).open(false)?)
}

/// Reads a module from bitcode or text, whichever the bytes hold, and verifies it.
pub fn read(bytes: &[u8]) -> Result<Module> {
    read_all(&mut *Input::new(bytes)?.open(false)?)
}

/// Like [`read`], but every pointer has 32 bits, as on the R600 family, whatever the triple says.
pub fn read_narrow(bytes: &[u8]) -> Result<Module> {
    read_all(&mut *Input::new(bytes)?.open(true)?)
}

/// Like [`read`] or [`read_narrow`], and also fills in the source map. A function with no debug metadata gets the
/// lines of the text itself, under the name `path`.
pub fn read_located(bytes: &[u8], narrow_pointers: bool, path: &str) -> Result<Module> {
    let input = Input::new(bytes)?;
    let mut source = input.open(narrow_pointers)?;
    source.start_locating(path);
    let module = read_all(&mut *source);
    match (module, source.take_source_map()) {
        (Ok(module), map) => Ok(Module { source_map: Box::new(map), ..module }),
        (Err(error), map) => Err(map.place(error)),
    }
}

/// A module with every symbol declared, whose definitions are read on request.
trait Source {
    fn lowering(&mut self) -> &mut lower::Lowering;
    /// Reads the attributes and any body. At most once for each function.
    fn read_function(&mut self, id: FuncId) -> Result<()>;
    /// Reads any initial value. At most once for each variable.
    fn read_variable(&mut self, id: GlobalId) -> Result<()>;
    /// Makes the functions that are read from now on record where their instructions come from.
    fn start_locating(&mut self, path: &str);
    fn take_source_map(&mut self) -> SourceMap;
    /// Reports a definition that was set aside because it cannot be compiled.
    fn check_complete(&self) -> Result<()> {
        Ok(())
    }
}

enum Input<'a> {
    Bitcode(&'a [u8]),
    /// With the bytes that it was decoded from.
    Text(Cow<'a, str>, &'a [u8]),
}

impl<'a> Input<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self> {
        input::check_size(bytes)?;
        Ok(if is_bitcode(bytes) { Self::Bitcode(bytes) } else { Self::Text(input::decode(bytes), bytes) })
    }

    fn open(&self, narrow_pointers: bool) -> Result<Box<dyn Source + '_>> {
        Ok(match self {
            Self::Bitcode(bytes) => Box::new(bitcode::Reader::open(bytes, narrow_pointers)?),
            Self::Text(text, bytes) => {
                Box::new(text::Parser::open(text, narrow_pointers).map_err(|error| Kind::Ir.explain(bytes, error))?)
            }
        })
    }
}

fn read_all(source: &mut dyn Source) -> Result<Module> {
    source.check_complete()?;
    source.lowering().module.functions.keys().try_for_each(|id| source.read_function(id))?;
    source.lowering().module.globals.keys().try_for_each(|id| source.read_variable(id))?;
    source.lowering().export_aliases()?;
    let mut module = std::mem::take(&mut source.lowering().module);
    module.narrow_pointers = source.lowering().narrow_pointers;
    constructors::make_kernels(&mut module)?;
    wavecc_ir::verify_symbols(&module).map(|()| module)
}
