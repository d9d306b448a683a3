//! Turns LLVM's debug metadata into the module's source map. A reader only has to decode single nodes.
//!
//! Asking for locations never makes a module unreadable: metadata that makes no sense gives no location.

use rustc_hash::FxHashMap;
use wavecc_ir::{FileId, Location, LocationId, SourceMap, Subprogram, SubprogramId};

/// A node, by whatever number suits the reader.
pub type NodeId = u64;

/// Chains of scopes and of inlined calls end here, to protect the stack.
const MAX_DEPTH: u32 = 250;

#[derive(Clone, Copy)]
pub struct Place {
    pub line: u32,
    pub column: u32,
    pub scope: Option<NodeId>,
    pub inlined_at: Option<NodeId>,
}

pub enum Node {
    File { directory: String, name: String },
    Subprogram { name: String, linkage_name: String, file: Option<NodeId>, line: u32 },
    Block { scope: Option<NodeId>, file: Option<NodeId> },
    Location(Place),
}

/// Decodes a node, if it is of a kind that locations are made of.
pub type Decode<'a> = &'a dyn Fn(NodeId) -> Option<Node>;

pub struct Resolver {
    pub map: SourceMap,
    /// The file that is being read.
    pub input: FileId,
    subprograms: FxHashMap<(String, String, FileId, u32), SubprogramId>,
    scopes: FxHashMap<NodeId, Option<(SubprogramId, FileId)>>,
    locations: FxHashMap<NodeId, Option<LocationId>>,
    depth: u32,
}

impl Resolver {
    pub fn new(path: &str) -> Resolver {
        let mut map = SourceMap::default();
        let input = map.add_file("", path);
        let (subprograms, scopes, locations) = Default::default();
        Resolver { map, input, subprograms, scopes, locations, depth: 0 }
    }

    /// The subprogram of a function: the one that `node` describes, or else one that stands for its IR.
    pub fn begin_function(&mut self, name: &str, line: u32, node: Option<NodeId>, decode: Decode) -> SubprogramId {
        // Bitcode uses the numbers of one function's nodes again in the next.
        (self.scopes, self.locations) = Default::default();
        self.scope(node, decode).map(|(subprogram, _)| subprogram).unwrap_or_else(|| {
            let (name, file) = (name.into(), self.input);
            self.map.subprograms.push(Subprogram { name, linkage_name: None, file, line, is_ir: true })
        })
    }

    pub fn location(&mut self, node: Option<NodeId>, decode: Decode) -> Option<LocationId> {
        let node = node?;
        if let Some(&known) = self.locations.get(&node) {
            return known;
        }
        let location = match decode(node)? {
            Node::Location(place) => self.nested(|this| this.place(place, decode)),
            _ => None,
        };
        self.locations.insert(node, location);
        location
    }

    pub fn place(&mut self, Place { line, column, scope, inlined_at }: Place, decode: Decode) -> Option<LocationId> {
        let ((subprogram, file), inlined_at) = (self.scope(scope, decode)?, self.location(inlined_at, decode));
        Some(self.map.add_location(Location { file, line, column, subprogram, inlined_at }))
    }

    fn scope(&mut self, node: Option<NodeId>, decode: Decode) -> Option<(SubprogramId, FileId)> {
        let node = node?;
        if let Some(&known) = self.scopes.get(&node) {
            return known;
        }
        let scope = match decode(node)? {
            Node::Block { scope, file } => self
                .nested(|this| this.scope(scope, decode))
                .map(|(subprogram, outer)| (subprogram, self.file(file, decode).unwrap_or(outer))),
            Node::Subprogram { name, linkage_name, file, line } => {
                let file = self.file(file, decode).unwrap_or(self.input);
                let entry = self.subprograms.entry((name, linkage_name, file, line));
                let subprogram = entry.or_insert_with_key(|(name, linkage_name, ..)| {
                    let linkage_name = Some(linkage_name.clone()).filter(|other| !other.is_empty() && other != name);
                    self.map.subprograms.push(Subprogram { name: name.clone(), linkage_name, file, line, is_ir: false })
                });
                Some((*subprogram, file))
            }
            _ => None,
        };
        self.scopes.insert(node, scope);
        scope
    }

    fn file(&mut self, node: Option<NodeId>, decode: Decode) -> Option<FileId> {
        let Node::File { directory, name } = decode(node?)? else { return None };
        Some(self.map.add_file(&directory, &name))
    }

    fn nested<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let found = if self.depth > MAX_DEPTH { None } else { resolve(self) };
        self.depth -= 1;
        found
    }
}
