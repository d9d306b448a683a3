//! Gives each instruction of a function that has been read its name and its source location.
//!
//! It goes back to the text that each span points at, so reading without locations pays nothing for them.

use super::PendingFunction;
use super::cursor::{Cursor, Name, unescape_text};
use crate::debug::{Node, NodeId, Place, Resolver};
use std::sync::Arc;
use wavecc_ir::{Function, Location, Site, Span};

pub struct Locator<'a> {
    pub resolver: Resolver,
    text: Cursor<'a>,
    line_starts: Vec<usize>,
}

/// The metadata of a module. A node is known by the position of its text.
struct Nodes<'a, 'n> {
    text: Cursor<'a>,
    definitions: &'n [(u32, usize)],
}

fn at(mut text: Cursor, position: usize) -> Cursor {
    text.position = position;
    text
}

fn spell(name: Name) -> Arc<str> {
    unescape_text(&name.to_string()).into()
}

impl<'a> Locator<'a> {
    pub fn new(text: Cursor<'a>, path: &str) -> Locator<'a> {
        let bytes = at(text, 0).rest();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&end| !bytes[end..].starts_with(b"\r\n"));
        let line_starts = std::iter::once(0).chain(ends.map(|end| end + 1)).collect();
        Locator { resolver: Resolver::new(path), text, line_starts }
    }

    fn line_and_column(&self, position: usize) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= position);
        (line as u32, (position - self.line_starts[line - 1] + 1) as u32)
    }

    pub(super) fn locate(&mut self, func: &mut Function, source: &PendingFunction, definitions: &[(u32, usize)]) {
        let (Some(body), Some(header)) = (&source.body, func.span.offset()) else { return };
        let nodes = Nodes { text: self.text, definitions };
        let decode = &|node| nodes.decode(node);
        let (line, node) = (self.line_and_column(header).0, nodes.attached(source.attributes, body.start, false));
        let subprogram = self.resolver.begin_function(&func.name, line, node, decode);
        let is_ir = self.resolver.map.subprograms[subprogram].is_ir;

        let offsets = func.values.keys().filter_map(|value| func.span_of(value).offset());
        let mut starts: Vec<usize> = offsets.filter(|start| body.contains(start)).collect();
        starts.sort_unstable();
        starts.dedup();
        let mut sites = Vec::with_capacity(starts.len());
        for (index, &start) in starts.iter().enumerate() {
            let location = if is_ir {
                let ((line, column), file) = (self.line_and_column(start), self.resolver.input);
                Some(self.resolver.map.add_location(Location { file, line, column, subprogram, inlined_at: None }))
            } else {
                let end = starts.get(index + 1).copied().unwrap_or(body.end);
                self.resolver.location(nodes.attached(start, end, true), decode)
            };
            let text = at(self.text, start);
            let name = text.peek_name(1).filter(|_| text.peek() == b'%').map(|(name, _)| spell(name));
            sites.push(self.resolver.map.add_site(Site { text: text.span(), location, name, operation: None }));
        }
        for value in func.values.keys() {
            let index = func.span_of(value).offset().and_then(|start| starts.binary_search(&start).ok());
            func.set_span(value, index.map_or(Span::NONE, |index| sites[index]));
        }
        func.span = self.resolver.map.add_function_site(func.span, subprogram);
        // An aggregate has become several parameters.
        let are_in_step = source.param_names.len() == func.params.len();
        let names = source.param_names.iter().map(|name| name.filter(|_| are_in_step).map(|(name, _)| spell(name)));
        self.resolver.map.name_params(func, names);
    }
}

impl Nodes<'_, '_> {
    /// The node of the first `!dbg` in a range, which for an instruction ends with its last line.
    fn attached(&self, start: usize, end: usize, is_instruction: bool) -> Option<NodeId> {
        let (mut text, mut depth) = (at(self.text, start), 0);
        while text.position < end {
            match text.peek() {
                b'!' if text.rest().starts_with(b"!dbg") && text.ends_word(4) => {
                    text.advance(4);
                    return self.reference(text);
                }
                b'\n' | b'\r' if depth <= 0 && is_instruction => return None,
                b'"' => text.position += memchr::memchr(b'"', &text.rest()[1..])? + 1,
                b';' => text.position += text.line_length() - 1,
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth -= 1,
                _ => {}
            }
            text.position += 1;
        }
        None
    }

    /// `!5`, or a node written in place.
    fn reference(&self, text: Cursor) -> Option<NodeId> {
        let position = match text.peek_name(1).filter(|_| text.peek() == b'!') {
            Some((Name::Number(number), _)) => {
                self.definitions[self.definitions.binary_search_by_key(&number, |node| node.0).ok()?].1
            }
            _ if text.at_word("null") => return None,
            _ => text.position,
        };
        Some(position as NodeId)
    }

    fn decode(&self, node: NodeId) -> Option<Node> {
        let mut text = at(self.text, node as usize);
        text.eat_word("distinct");
        let Name::Text(kind) = text.name().ok()? else { return None };
        let fields = fields(text)?;
        let field = |name: &str| fields.iter().find(|field| field.0 == name).map(|field| field.1);
        let string = |name| field(name).and_then(|mut value| value.string().ok()).unwrap_or_default().into_owned();
        let number = |name| field(name).and_then(|mut value| value.number().ok()?.try_into().ok()).unwrap_or(0);
        let node = |name| self.reference(field(name)?);
        let (line, scope, file) = (number("line"), node("scope"), node("file"));
        Some(match kind {
            "DIFile" => Node::File { directory: string("directory"), name: string("filename") },
            "DISubprogram" => {
                Node::Subprogram { name: string("name"), linkage_name: string("linkageName"), file, line }
            }
            "DILexicalBlock" | "DILexicalBlockFile" => Node::Block { scope, file },
            "DILocation" => {
                Node::Location(Place { line, column: number("column"), scope, inlined_at: node("inlinedAt") })
            }
            _ => return None,
        })
    }
}

/// Each name of `(name: value, ...)`, with the start of its value.
fn fields<'a>(mut text: Cursor<'a>) -> Option<Vec<(&'a str, Cursor<'a>)>> {
    let mut fields = Vec::new();
    text.expect(b'(').ok()?;
    while text.more_items(b')', fields.is_empty()).ok()? {
        let name = text.word();
        text.expect(b':').ok()?;
        fields.push((name, text));
        loop {
            match text.peek() {
                b',' | b')' => break,
                b'"' => drop(text.raw_string().ok()?),
                b'(' => text.skip_group(b'(', b')').ok()?,
                b'{' => text.skip_group(b'{', b'}').ok()?,
                b'!' | b'|' => text.advance(1),
                _ => drop(Some(text.word()).filter(|word| !word.is_empty())?),
            }
        }
    }
    Some(fields)
}
