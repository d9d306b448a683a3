//! Where a module's instructions come from: what debug information and explanations are made of.
//!
//! An instruction's [`Span`] may name a [`Site`] here instead of an offset in the text. Passes copy spans without
//! looking at them, so only the inliner has to know. The map stays empty unless someone asks for locations.

use crate::{Diagnostic, Function, Opcode, Span, Value};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SubprogramId(u32);
entity_impl!(SubprogramId, "subprogram");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocationId(u32);
entity_impl!(LocationId, "location");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    pub directory: String,
    pub name: String,
}

/// A function as its source knows it.
#[derive(Clone, Debug)]
pub struct Subprogram {
    pub name: String,
    pub linkage_name: Option<String>,
    pub file: FileId,
    pub line: u32,
    /// It has no debug metadata, so its lines are those of the IR.
    pub is_ir: bool,
}

/// Lines and columns count from 1, and 0 is unknown.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    pub subprogram: SubprogramId,
    /// The call that this copy of the subprogram has replaced. It tells one copy from another.
    pub inlined_at: Option<LocationId>,
}

/// One instruction, parameter or function of the input.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Where diagnostics point.
    pub text: Span,
    pub location: Option<LocationId>,
    /// The name of its result, without the `%`.
    pub name: Option<Arc<str>>,
    /// What it was before any pass. [`SourceMap::prepare_explanation`] fills it in.
    pub operation: Option<Opcode>,
}

#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub files: PrimaryMap<FileId, SourceFile>,
    pub subprograms: PrimaryMap<SubprogramId, Subprogram>,
    locations: Vec<(Location, u8)>,
    sites: Vec<Site>,
    file_ids: FxHashMap<SourceFile, FileId>,
}

impl SourceFile {
    pub fn path(&self) -> String {
        match self.directory.as_str() {
            "" | "." => self.name.clone(),
            directory => std::path::Path::new(directory).join(&self.name).to_string_lossy().into_owned(),
        }
    }
}

impl SourceMap {
    /// Code that is inlined more deeply than this is placed at its call, because readers of DWARF recurse.
    pub const MAX_INLINE_DEPTH: u8 = 100;

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn add_file(&mut self, directory: &str, name: &str) -> FileId {
        let file = SourceFile { directory: directory.into(), name: name.into() };
        *self.file_ids.entry(file).or_insert_with_key(|file| self.files.push(file.clone()))
    }

    pub fn add_location(&mut self, location: Location) -> LocationId {
        let depth = match location.inlined_at.map(|call| (call, self.locations[call.index()].1)) {
            None => 0,
            Some((call, Self::MAX_INLINE_DEPTH)) => return call,
            Some((_, depth)) => depth + 1,
        };
        self.locations.push((location, depth));
        LocationId::new(self.locations.len() - 1)
    }

    pub fn location(&self, id: LocationId) -> &Location {
        &self.locations[id.index()].0
    }

    /// A location, and then each call that it was inlined at.
    pub fn frames(&self, id: Option<LocationId>) -> impl Iterator<Item = &Location> {
        let find = |id: Option<LocationId>| id.map(|id| self.location(id));
        std::iter::successors(find(id), move |location| find(location.inlined_at))
    }

    pub fn add_site(&mut self, site: Site) -> Span {
        self.sites.push(site);
        Span::of_site(self.sites.len() - 1)
    }

    /// The site of a function as a whole, which lies at the start of its subprogram.
    pub fn add_function_site(&mut self, text: Span, subprogram: SubprogramId) -> Span {
        let Subprogram { file, line, .. } = self.subprograms[subprogram];
        let location = Some(self.add_location(Location { file, line, column: 0, subprogram, inlined_at: None }));
        self.add_site(Site { text, location, ..Site::default() })
    }

    /// The span for instructions that a builder makes for this place. The first one also places the function.
    pub fn locate(&mut self, func: &mut Function, file: &str, line: u32, column: u32) -> Span {
        let file = self.add_file("", file);
        let subprogram = self.subprogram_of(func).unwrap_or_else(|| {
            let name = func.name.clone();
            let subprogram = self.subprograms.push(Subprogram { name, linkage_name: None, file, line, is_ir: false });
            func.span = self.add_function_site(Span::NONE, subprogram);
            subprogram
        });
        let location = Some(self.add_location(Location { file, line, column, subprogram, inlined_at: None }));
        self.add_site(Site { location, ..Site::default() })
    }

    pub fn site(&self, span: Span) -> Option<&Site> {
        self.sites.get(span.site()?)
    }

    pub fn site_mut(&mut self, span: Span) -> Option<&mut Site> {
        self.sites.get_mut(span.site()?)
    }

    /// The span in the text, whichever kind this one is.
    pub fn text_of(&self, span: Span) -> Span {
        self.site(span).map_or(span, |site| site.text)
    }

    pub fn location_of(&self, span: Span) -> Option<LocationId> {
        self.site(span)?.location
    }

    pub fn subprogram_of(&self, func: &Function) -> Option<SubprogramId> {
        self.location_of(func.span).map(|id| self.location(id).subprogram)
    }

    /// Gives each parameter of a located function a site: by the name that `names` has for it, or else by its own.
    pub fn name_params(&mut self, func: &mut Function, mut names: impl Iterator<Item = Option<Arc<str>>>) {
        let home = self.site(func.span).cloned().unwrap_or_default();
        for (index, param) in func.blocks[Function::ENTRY].params.clone().into_iter().enumerate() {
            let own = || func.params.get(index)?.name.as_deref().map(Arc::from);
            let name = names.next().flatten().or_else(own);
            func.set_span(param, self.add_site(Site { name, ..home.clone() }));
        }
    }

    /// Points a diagnostic that names a site at the text again, and adds the site's place in the source.
    pub fn place(&self, diagnostic: Diagnostic) -> Diagnostic {
        let Some(site) = self.site(diagnostic.span()) else { return diagnostic };
        match site.location.filter(|&id| !self.is_ir(id)).map(|id| self.location(id)) {
            Some(&Location { file, line, .. }) if line > 0 => {
                diagnostic.at(site.text).note(format!("this comes from {}:{line}", self.files[file].path()))
            }
            _ => diagnostic.at(site.text),
        }
    }

    /// Readies the sites of a function that no pass has changed yet for an explanation. Front ends give no line to a
    /// phi or to what they have moved, so such a value takes the line of one that it is made from.
    pub fn prepare_explanation(&mut self, func: &Function) {
        for (value, inst) in &func.values {
            self.own_site(func, value).into_iter().for_each(|site| site.operation = Some(inst.op));
            func.args(value).iter().rev().for_each(|&arg| self.lend_line(func, arg, value));
        }
        for edge in func.blocks.values().flat_map(|block| block.terminator.edges()) {
            for (&arg, &param) in edge.args.iter().zip(&func.blocks[edge.target].params) {
                self.lend_line(func, arg, param);
            }
        }
    }

    fn lend_line(&mut self, func: &Function, from: Value, to: Value) {
        let line_of = |value| {
            let location = self.location_of(func.span_of(value)).filter(|&id| self.location(id).line > 0);
            location.filter(|_| location != self.location_of(func.span))
        };
        if let (Some(location), None) = (line_of(from), line_of(to))
            && let Some(site) = self.own_site(func, to)
        {
            site.location = Some(location);
        }
    }

    fn own_site(&mut self, func: &Function, value: Value) -> Option<&mut Site> {
        self.site_mut(Some(func.span_of(value)).filter(|&span| span != func.span)?)
    }

    /// Records that the values from `first` on are a copy of a function, made for `call`.
    pub fn note_inlining(&mut self, func: &mut Function, call: Value, first: usize) {
        if self.is_empty() {
            return;
        }
        let call = self.location_of(func.span_of(call));
        let (mut sites, mut locations) = (FxHashMap::default(), FxHashMap::default());
        for value in (first..func.values.len()).map(Value::new) {
            let span = func.span_of(value);
            if span == func.span {
                continue;
            }
            let copy = *sites.entry(span).or_insert_with(|| {
                let site = self.site(span).cloned().unwrap_or(Site { text: span, ..Site::default() });
                // The IR of a library function means less to the user than the source line that calls it.
                let location = match (site.location, call) {
                    (Some(own), Some(call)) if self.is_ir(call) || !self.is_ir(own) => {
                        Some(self.inline(own, call, &mut locations))
                    }
                    _ => call,
                };
                self.add_site(Site { location, ..site })
            });
            func.set_span(value, copy);
        }
    }

    pub fn is_ir(&self, id: LocationId) -> bool {
        self.subprograms[self.location(id).subprogram].is_ir
    }

    fn inline(&mut self, id: LocationId, call: LocationId, done: &mut FxHashMap<LocationId, LocationId>) -> LocationId {
        if let Some(&copy) = done.get(&id) {
            return copy;
        }
        let location = *self.location(id);
        let inlined_at = Some(location.inlined_at.map_or(call, |outer| self.inline(outer, call, done)));
        let copy = self.add_location(Location { inlined_at, ..location });
        done.insert(id, copy);
        copy
    }
}
