//! Fills a module's declarations from libraries, reading only the definitions that it needs.
//!
//! What is brought in becomes internal, so that it can be inlined and then dropped. The module's own definitions
//! always win, and after them the first library that has the name.

use crate::constructors;
use crate::{Input, Result, Source};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;
use wavecc_ir::{Diagnostic, Function, Global, Linkage, Module, Opcode, Param, Span, Symbol, Visibility};

/// A fault in a library, or a clash between it and the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkError {
    /// Which library. The diagnostic's span, if it has one, is in that library's text.
    pub library: usize,
    pub diagnostic: Diagnostic,
}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for LinkError {}

/// Defines what the module uses and the libraries, each text or bitcode, provide. Other declarations stay as they are.
/// After an error the module is only partly linked.
pub fn link<'a>(module: &mut Module, libraries: &[&'a [u8]]) -> std::result::Result<(), LinkError> {
    let narrow_pointers = module.narrow_pointers;
    let decode = |(library, bytes): (usize, &&'a [u8])| {
        Input::new(bytes).map_err(|diagnostic| LinkError { library, diagnostic })
    };
    let inputs = libraries.iter().enumerate().map(decode).collect::<std::result::Result<Vec<_>, _>>()?;
    let mut linker = Linker::new(module);
    for (library, input) in inputs.iter().enumerate() {
        let mut source = input.open(narrow_pointers).map_err(|diagnostic| LinkError { library, diagnostic })?;
        if let Some(list) = source.lowering().module.globals.values().find(|it| constructors::is_list(&it.name)) {
            let diagnostic = Diagnostic::error(list.span, "a library cannot have global constructors or destructors");
            return Err(LinkError { library, diagnostic });
        }
        for (name, export) in source.lowering().exports() {
            linker.exports.entry(name).or_insert((library, export));
        }
        linker.module.printf_formats.append(&mut source.lowering().module.printf_formats);
        linker.sources.push(source);
    }
    while let Some((slot, origin)) = linker.pending.pop() {
        let name = linker.module.symbol_name(slot);
        let (library, definition) = match origin {
            Some((library, symbol)) => (library, Ok(symbol)),
            None if let Some(export) = linker.exports.get(name) => export.clone(),
            None => continue,
        };
        let imported = definition.and_then(|symbol| linker.import(slot, library, symbol));
        imported.map_err(|diagnostic| LinkError { library, diagnostic })?;
    }
    Ok(())
}

struct Linker<'m, 'l> {
    module: &'m mut Module,
    sources: Vec<Box<dyn Source + 'l>>,
    exports: FxHashMap<String, (usize, Result<Symbol>)>,
    /// Every name in the module, with its symbol if a library may refer to it.
    names: FxHashMap<String, Option<Symbol>>,
    /// What each library's symbols have become in the module.
    counterparts: FxHashMap<(usize, Symbol), Symbol>,
    already_read: FxHashSet<(usize, Symbol)>,
    requested: FxHashSet<Symbol>,
    /// Declarations to fill: from the given definition, or else by name.
    pending: Vec<(Symbol, Option<(usize, Symbol)>)>,
}

fn linkage(module: &Module, symbol: Symbol) -> Linkage {
    match symbol {
        Symbol::Function(id) => module.functions[id].linkage,
        Symbol::Global(id) => module.globals[id].linkage,
    }
}

fn symbols_used(func: &Function) -> impl Iterator<Item = Symbol> + '_ {
    func.values.values().filter_map(|inst| match inst.op {
        Opcode::Address(symbol) => Some(symbol),
        Opcode::Call(callee) => Some(Symbol::Function(callee)),
        _ => None,
    })
}

/// Whether a symbol of one module can stand for a symbol of another.
fn is_compatible(module: &Module, symbol: Symbol, other_module: &Module, other: Symbol) -> bool {
    let same = |a: &[Param], b: &[Param]| a.iter().map(|p| (p.ty, p.by_value)).eq(b.iter().map(|p| (p.ty, p.by_value)));
    match (symbol, other) {
        (Symbol::Function(a), Symbol::Function(b)) => {
            let (a, b) = (&module.functions[a], &other_module.functions[b]);
            a.convention == b.convention && same(&a.params, &b.params) && same(&a.results, &b.results)
        }
        (Symbol::Global(a), Symbol::Global(b)) => module.globals[a].space == other_module.globals[b].space,
        _ => false,
    }
}

impl<'m> Linker<'m, '_> {
    fn new(module: &'m mut Module) -> Self {
        let symbols = module.functions.keys().map(Symbol::Function).chain(module.globals.keys().map(Symbol::Global));
        let visible = |symbol| Some(symbol).filter(|&symbol| linkage(module, symbol) != Linkage::Internal);
        let names = symbols.map(|symbol| (module.symbol_name(symbol).to_owned(), visible(symbol))).collect();
        let in_data = module.globals.values().flat_map(|global| &global.references).map(|reference| reference.symbol);
        let used: Vec<_> = module.functions.values().flat_map(symbols_used).chain(in_data).collect();
        let mut linker = Linker {
            module,
            sources: Vec::new(),
            exports: FxHashMap::default(),
            names,
            counterparts: FxHashMap::default(),
            already_read: FxHashSet::default(),
            requested: FxHashSet::default(),
            pending: Vec::new(),
        };
        used.into_iter().for_each(|symbol| linker.request(symbol, None));
        linker
    }

    fn request(&mut self, slot: Symbol, origin: Option<(usize, Symbol)>) {
        let is_declaration = match slot {
            Symbol::Function(id) => self.module.functions[id].is_declaration(),
            Symbol::Global(id) => !self.module.globals[id].is_defined,
        };
        if is_declaration && self.requested.insert(slot) {
            self.pending.push((slot, origin));
        }
    }

    fn check_compatible(&mut self, slot: Symbol, library: usize, symbol: Symbol) -> Result<()> {
        if is_compatible(self.module, slot, &self.sources[library].lowering().module, symbol) {
            return Ok(());
        }
        let message = format!("`@{}` has a different type in this library", self.module.symbol_name(slot));
        Err(Diagnostic::error(Span::NONE, message).help("declare it as the library does"))
    }

    /// A name that nothing in the module has.
    fn fresh_name(&self, name: &str) -> String {
        let mut candidates = (self.names.len()..).map(|number| format!("{name}.{number}"));
        candidates.find(|name| !self.names.contains_key(name) && !self.exports.contains_key(name)).unwrap_or_default()
    }

    /// The module's symbol for one that a library's definition refers to. It is declared here if it is new.
    fn counterpart(&mut self, library: usize, symbol: Symbol, span: Span) -> Result<Symbol> {
        if let Some(&known) = self.counterparts.get(&(library, symbol)) {
            return Ok(known);
        }
        let theirs = &self.sources[library].lowering().module;
        let (mut name, is_internal) =
            (theirs.symbol_name(symbol).to_owned(), linkage(theirs, symbol) == Linkage::Internal);
        let slot = match self.names.get(&name).copied() {
            Some(Some(slot)) if !is_internal => self.check_compatible(slot, library, symbol).map(|()| slot)?,
            taken => {
                let origin = match (is_internal, taken) {
                    (true, _) => Some((library, symbol)),
                    // The module has an internal symbol of this name, so the declaration cannot be filled by name.
                    (false, Some(_)) => match self.exports.get(&name) {
                        Some((library, export)) => Some((*library, export.clone()?)),
                        None => {
                            return Err(Diagnostic::error(
                                Span::NONE,
                                format!("`@{name}` is needed, but is internal to the module"),
                            ));
                        }
                    },
                    (false, None) => None,
                };
                if origin.is_some() {
                    name = self.fresh_name(&name);
                }
                let slot = self.declare(library, symbol, name.clone(), span);
                self.names.insert(name, origin.is_none().then_some(slot));
                self.request(slot, origin);
                slot
            }
        };
        self.request(slot, None);
        self.counterparts.insert((library, symbol), slot);
        Ok(slot)
    }

    fn declare(&mut self, library: usize, symbol: Symbol, name: String, span: Span) -> Symbol {
        let theirs = &self.sources[library].lowering().module;
        match symbol {
            Symbol::Function(id) => {
                let (model, mut func) = (&theirs.functions[id], Function::new(name, theirs.functions[id].convention));
                (func.span, func.params, func.results) = (span, model.params.clone(), model.results.clone());
                Symbol::Function(self.module.functions.push(func))
            }
            Symbol::Global(id) => {
                let (data, references) = (Vec::new(), Vec::new());
                let global = Global { name, span, is_defined: false, data, references, ..theirs.globals[id] };
                Symbol::Global(self.module.globals.push(global))
            }
        }
    }

    /// Replaces a declaration with a library's definition. Diagnostics about it will point at the declaration.
    fn import(&mut self, slot: Symbol, library: usize, symbol: Symbol) -> Result<()> {
        self.check_compatible(slot, library, symbol)?;
        self.counterparts.entry((library, symbol)).or_insert(slot);
        let (source, is_unread) = (&mut self.sources[library], self.already_read.insert((library, symbol)));
        let name = self.module.symbol_name(slot).to_owned();
        match (slot, symbol) {
            (Symbol::Function(slot), Symbol::Function(id)) => {
                is_unread.then(|| source.read_function(id)).transpose()?;
                let (mut func, span) =
                    (source.lowering().module.functions[id].clone(), self.module.functions[slot].span);
                func.replace_symbols(|symbol| self.counterpart(library, symbol, span))?;
                func.values.keys().for_each(|value| func.set_span(value, Span::NONE));
                for inst in func.values.values_mut() {
                    if let Opcode::Assembly { id, .. } = &mut inst.op {
                        *id = self
                            .module
                            .assemblies
                            .push(self.sources[library].lowering().module.assemblies[*id].clone());
                    }
                }
                (func.name, func.span, func.linkage, func.visibility) =
                    (name, span, Linkage::Internal, Visibility::Default);
                self.module.functions[slot] = func;
            }
            (Symbol::Global(slot), Symbol::Global(id)) => {
                is_unread.then(|| source.read_variable(id)).transpose()?;
                let (mut global, span) = (source.lowering().module.globals[id].clone(), self.module.globals[slot].span);
                for reference in &mut global.references {
                    reference.symbol = self.counterpart(library, reference.symbol, span)?;
                }
                self.module.globals[slot] =
                    Global { name, span, linkage: Linkage::Internal, visibility: Visibility::Default, ..global };
            }
            _ => unreachable!("compatible symbols are of one kind"),
        }
        Ok(())
    }
}
