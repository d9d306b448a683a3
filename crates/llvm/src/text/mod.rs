//! Reads LLVM IR text.
//!
//! A first pass declares every function and variable and notes where bodies, attribute groups and metadata lie,
//! passing over them at the speed of `memchr`. The second reads each body straight into the IR.

mod annotations;
mod body;
mod constant;
mod cursor;
mod instruction;
mod literal;
mod locations;
mod module;
mod types;

use crate::lower::{Annotations, Attachment, Constant, Lowering, SymbolId};
use crate::types::MAX_DEPTH;
use crate::{Result, Source};
use cursor::{Cursor, Name};
use rustc_hash::FxHashMap;
use wavecc_ir::{FuncId, GlobalId, SourceMap};

/// A function whose attributes and body are still to be read.
#[derive(Default)]
struct PendingFunction<'a> {
    param_names: Vec<Option<(Name<'a>, usize)>>,
    attributes: usize,
    body: Option<std::ops::Range<usize>>,
}

pub struct Parser<'a> {
    cursor: Cursor<'a>,
    start: Cursor<'a>,
    out: Lowering,
    depth: u32,
    symbols: FxHashMap<Name<'a>, SymbolId>,
    named_types: FxHashMap<Name<'a>, types::NamedType>,
    searched_for_types: bool,
    attribute_groups: FxHashMap<Name<'a>, usize>,
    /// The number and position of each node, sorted by number once the first pass is over.
    metadata_nodes: Vec<(u32, usize)>,
    meanings: FxHashMap<(Attachment, u32), Annotations>,
    functions: Vec<PendingFunction<'a>>,
    initial_values: Vec<Option<Constant>>,
    locals: body::Locals<'a>,
    buffers: instruction::Buffers,
    locator: Option<Box<locations::Locator<'a>>>,
}

impl<'a> Parser<'a> {
    pub fn open(text: &'a str, narrow_pointers: bool) -> Result<Parser<'a>> {
        let cursor = Cursor::new(text);
        let mut parser = Parser {
            cursor,
            start: cursor,
            out: Lowering::new(narrow_pointers, text.len()),
            depth: 0,
            symbols: FxHashMap::default(),
            named_types: FxHashMap::default(),
            searched_for_types: false,
            attribute_groups: FxHashMap::default(),
            metadata_nodes: Vec::new(),
            meanings: FxHashMap::default(),
            functions: Vec::new(),
            initial_values: Vec::new(),
            locals: body::Locals::default(),
            buffers: instruction::Buffers::default(),
            locator: None,
        };
        parser.scan_module().map(|()| parser)
    }

    /// Runs a rule that may recurse, within a limit that protects the stack.
    #[inline]
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.cursor.error(format!("this nests too deeply: the limit is {MAX_DEPTH} levels")));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Runs a rule elsewhere in the text, and comes back.
    fn detour<T>(&mut self, position: usize, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let back = std::mem::replace(&mut self.cursor.position, position);
        let result = self.nested(rule);
        self.cursor.position = back;
        result
    }

    /// The `@name` here.
    fn symbol(&mut self) -> Result<SymbolId> {
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("a name that starts with `@`"));
        }
        let name = self.cursor.name()?;
        Ok(*self.symbols.entry(name).or_insert_with(|| match name {
            Name::Number(number) => self.out.new_symbol(Err(number)),
            Name::Text(text) => self.out.new_symbol(Ok(&cursor::unescape_text(text))),
        }))
    }
}

impl Source for Parser<'_> {
    fn lowering(&mut self) -> &mut Lowering {
        &mut self.out
    }

    fn read_function(&mut self, id: FuncId) -> Result<()> {
        let function = std::mem::take(&mut self.functions[id.as_u32() as usize]);
        self.read_definition(id, &function)?;
        if let Some(locator) = &mut self.locator {
            locator.locate(&mut self.out.module.functions[id], &function, &self.metadata_nodes);
        }
        Ok(())
    }

    fn start_locating(&mut self, path: &str) {
        self.locator = Some(Box::new(locations::Locator::new(self.start, path)));
    }

    fn take_source_map(&mut self) -> SourceMap {
        self.locator.take().map(|locator| locator.resolver.map).unwrap_or_default()
    }

    fn read_variable(&mut self, id: GlobalId) -> Result<()> {
        self.initial_values[id.as_u32() as usize].take().map_or(Ok(()), |value| self.out.initialise_global(id, &value))
    }
}
