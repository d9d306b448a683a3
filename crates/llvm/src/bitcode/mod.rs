//! Reads LLVM bitcode, from LLVM 15 on.
//!
//! Opening a module reads its tables and notes where each body lies, so a large library costs little until a function
//! is asked for. A type or function that cannot be compiled is an error only when it is needed. Operands are lowered in
//! the order of the text form, so both forms of a module give the same IR.

mod annotations;
mod body;
mod constant;
mod instruction;
mod locations;
mod module;
mod stream;

use crate::debug::Resolver;
use crate::lower::{Lowering, SymbolId};
use crate::types::Ty;
use crate::{Result, Source};
use stream::{BlockInfo, Entry, Nested, Stream};
use wavecc_ir::{AddressSpace, Diagnostic, FuncId, GlobalId, SourceMap, Span};

/// How many bytes of text one of bitcode counts for, in the limit on what a module unfolds into.
const DENSITY: usize = 8;
const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// The numbers of the kinds of block.
mod block {
    pub const INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const VALUE_NAMES: u32 = 14;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRINGS: u32 = 23;
    pub const SCOPES: u32 = 26;
}

/// Whether the bytes begin as LLVM bitcode does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

#[cold]
fn damaged(why: &str) -> Diagnostic {
    Diagnostic::error(Span::NONE, format!("the bitcode is damaged: {why}"))
}

fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::error(Span::NONE, format!("{what} is not supported"))
}

/// An entry of a table that the bitcode refers to by number.
#[inline]
fn lookup<'t, T>(table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    usize::try_from(index)
        .ok()
        .and_then(|index| table.get(index))
        .ok_or_else(|| damaged(&format!("there is no {what} {index}")))
}

/// What a value's number stands for.
#[derive(Clone, Copy)]
enum Slot {
    Symbol(SymbolId, u64),
    /// A record of the constants block, decoded each time it is used. Its operands are in [`Reader::pool`].
    Constant {
        ty: u64,
        code: u32,
        start: u32,
        end: u32,
    },
    Local(crate::lower::Operand),
}

struct PendingFunction<'a> {
    attributes: u64,
    body: Option<Nested<'a>>,
}

#[derive(Default)]
pub struct Reader<'a> {
    out: Lowering,
    info: BlockInfo,
    strings: &'a [u8],
    types: Vec<Result<Ty>>,
    values: Vec<Slot>,
    pool: Vec<u64>,
    tables: annotations::Tables<'a>,
    alloca_space: Option<AddressSpace>,
    functions: Vec<PendingFunction<'a>>,
    /// For each variable, the number of its initial value.
    initial_values: Vec<Option<u64>>,
    /// Why the first definition that was set aside cannot be compiled.
    refusal: Option<Diagnostic>,
    locals: body::Locals,
    resolver: Option<Box<Resolver>>,
}

fn unwrap_header(bytes: &[u8]) -> Option<&[u8]> {
    let field = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let inner = if bytes.starts_with(WRAPPER_MAGIC) { bytes.get(field(8)?..)?.get(..field(12)?)? } else { bytes };
    inner.strip_prefix(MAGIC)
}

impl<'a> Reader<'a> {
    pub fn open(bytes: &'a [u8], narrow_pointers: bool) -> Result<Reader<'a>> {
        let mut stream = Stream::new(unwrap_header(bytes).ok_or_else(|| damaged("its wrapper is malformed"))?);
        let (mut reader, mut modules) =
            (Reader { out: Lowering::new(narrow_pointers, DENSITY * bytes.len()), ..Reader::default() }, Vec::new());
        while stream.bits_left() >= 64
            && let Some(Entry::Block(nested)) = stream.next(&mut Vec::new())?
        {
            match nested.id {
                block::MODULE => modules.push(nested),
                block::STRINGS => nested.for_each_record(&reader.info, |_, _, blob| {
                    reader.strings = blob;
                    Ok(())
                })?,
                _ => {}
            }
        }
        match modules[..] {
            [module] => reader.scan_module(module).map(|()| reader),
            [] => Err(damaged("it holds no module")),
            _ => Err(unsupported("a file with several modules")),
        }
    }

    #[inline]
    fn ty(&self, id: u64) -> Result<Ty> {
        lookup(&self.types, id, "type")?.clone()
    }
}

impl Source for Reader<'_> {
    fn lowering(&mut self) -> &mut Lowering {
        &mut self.out
    }

    fn read_function(&mut self, id: FuncId) -> Result<()> {
        // Bitcode has no places to point at, so the function's name must do.
        let note = format!("in `@{}`", self.out.module.functions[id].name);
        self.read_definition(id).map_err(|error| if error.notes().contains(&note) { error } else { error.note(note) })
    }

    fn read_variable(&mut self, id: GlobalId) -> Result<()> {
        let Some(value) = self.initial_values[id.as_u32() as usize] else { return Ok(()) };
        let initialised = self.constant(value).and_then(|value| self.out.initialise_global(id, &value));
        initialised.map_err(|error| error.note(format!("in `@{}`", self.out.module.globals[id].name)))
    }

    fn start_locating(&mut self, path: &str) {
        self.resolver = Some(Box::new(Resolver::new(path)));
    }

    fn take_source_map(&mut self) -> SourceMap {
        self.resolver.take().map(|resolver| resolver.map).unwrap_or_default()
    }

    fn check_complete(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }
}
