//! Gives each instruction of a body its name and its source location, if the reader was asked for them.

use super::Reader;
use super::annotations::{Node as Entry, Tables};
use super::stream::{Entry as Item, Nested, string};
use super::{block, body::is_instruction};
use crate::Result;
use crate::debug::{Node, NodeId, Place};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavecc_ir::{FuncId, Site, Span};

pub const LOCATION: u32 = 7;
pub const FILE: u32 = 16;
pub const SUBPROGRAM: u32 = 21;
pub const BLOCK: u32 = 22;
pub const BLOCK_FILE: u32 = 23;

const SAME_LOCATION: u32 = 33;
const NEW_LOCATION: u32 = 35;
const DBG_KIND: u64 = 0;

/// What a body's records say of its instructions.
#[derive(Default)]
pub struct Sources {
    /// By instruction.
    places: Vec<Option<Place>>,
    /// By the number of the value.
    names: FxHashMap<u64, Arc<str>>,
}

/// A node's number plus one, or zero.
fn optional(field: impl Into<NodeId>) -> Option<NodeId> {
    field.into().checked_sub(1)
}

impl Tables<'_> {
    fn decode(&self, node: NodeId) -> Option<Node> {
        let text = |field: u32| match optional(field).and_then(|id| self.node(id)) {
            Some(Entry::String(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            _ => String::new(),
        };
        let &Entry::Debug(code, fields) = self.node(node)? else { return None };
        Some(match (code.into(), fields) {
            (FILE, [name, directory, ..]) => Node::File { directory: text(directory), name: text(name) },
            (SUBPROGRAM, [_, name, linkage_name, file, line]) => {
                Node::Subprogram { name: text(name), linkage_name: text(linkage_name), file: optional(file), line }
            }
            (BLOCK | BLOCK_FILE, [scope, file, ..]) => Node::Block { scope: optional(scope), file: optional(file) },
            (_, [line, column, scope, inlined_at, _]) => {
                Node::Location(Place { line, column, scope: Some(scope.into()), inlined_at: optional(inlined_at) })
            }
        })
    }
}

impl<'a> Reader<'a> {
    /// Reads a body once more, after its tables, and gives the function its site.
    pub(super) fn read_sources(&mut self, id: FuncId, body: Nested<'a>) -> Result<Option<Sources>> {
        let Some(resolver) = &mut self.resolver else { return Ok(None) };
        let (mut stream, mut operands, mut sources) = (body.enter(&self.info), Vec::new(), Sources::default());
        let (mut last, mut subprogram) = (None, None);
        while let Some(item) = stream.next(&mut operands)? {
            match (item, &operands[..], sources.places.last_mut()) {
                (Item::Record(code), ..) if is_instruction(code) => sources.places.push(None),
                (Item::Record(NEW_LOCATION), &[line, column, scope, call, ..], Some(place)) => {
                    let (line, column) = (line as u32, column as u32);
                    last = Some(Place { line, column, scope: optional(scope), inlined_at: optional(call) });
                    *place = last;
                }
                (Item::Record(SAME_LOCATION), _, Some(place)) => *place = last,
                (Item::Block(nested), ..) if matches!(nested.id, block::ATTACHMENTS | block::VALUE_NAMES) => nested
                    .for_each_record(&self.info, |code, operands, _| {
                        match (nested.id, code, operands, operands.as_chunks()) {
                            (block::VALUE_NAMES, 1, &[value, ref name @ ..], _) => {
                                sources.names.insert(value, string(name).into());
                            }
                            (block::ATTACHMENTS, .., (pairs, [])) => {
                                subprogram = pairs.iter().find(|[kind, _]| *kind == DBG_KIND).map(|&[_, node]| node);
                            }
                            _ => {}
                        }
                        Ok(())
                    })?,
                _ => {}
            }
            operands.clear();
        }
        let func = &mut self.out.module.functions[id];
        let subprogram = resolver.begin_function(&func.name, 0, subprogram, &|node| self.tables.decode(node));
        func.span = resolver.map.add_function_site(Span::NONE, subprogram);
        Ok(Some(sources))
    }

    /// Makes the site of the instruction that is lowered next.
    pub(super) fn enter_site(&mut self, sources: &Sources, instruction: usize) {
        let Some(resolver) = &mut self.resolver else { return };
        let place = sources.places.get(instruction).copied().flatten();
        let location = place.and_then(|place| resolver.place(place, &|node| self.tables.decode(node)));
        self.out.span = resolver.map.add_site(Site { location, ..Site::default() });
    }

    /// Gives that site the name of the value that is defined next.
    pub(super) fn name_site(&mut self, sources: &Sources) {
        if let Some(site) = self.resolver.as_mut().and_then(|resolver| resolver.map.site_mut(self.out.span)) {
            site.name = sources.names.get(&(self.values.len() as u64)).cloned();
        }
    }
}
