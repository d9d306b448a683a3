//! Functions, variables and aliases. A name may be used before it is declared, so uses go through a [`SymbolId`].

use super::annotations::Defaults;
use super::builtin::Builtin;
use super::constant::Folded;
use super::{Constant, FunctionAttributes, Lowering, ParamAttributes, Shape};
use crate::Result;
use crate::types::{Signature, Ty};
use std::rc::Rc;
use wavecc_ir::{
    AddressSpace, Alias, CallingConvention, Diagnostic, FuncId, Function, Global, GlobalId, Linkage, Opcode, Param,
    Symbol, Type, Value, Visibility,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolId(u32);

#[derive(Clone)]
pub(super) enum Meaning {
    Undeclared,
    Function(FuncId),
    /// With the address space that it was declared in.
    Global(GlobalId, AddressSpace),
    Alias(Rc<Constant>, Linkage),
    /// It cannot be compiled, which is an error only if it is needed.
    Refused {
        why: Diagnostic,
        is_definition: bool,
    },
    Builtin(Builtin),
}

struct FunctionFacts {
    signature: Signature,
    defaults: Defaults,
    has_body: bool,
}

#[derive(Default)]
pub(super) struct Symbols {
    entries: Vec<(String, Meaning)>,
    functions: Vec<FunctionFacts>,
}

impl Symbols {
    pub fn name(&self, id: SymbolId) -> &str {
        &self.entries[id.0 as usize].0
    }

    pub fn meaning(&self, id: SymbolId) -> &Meaning {
        &self.entries[id.0 as usize].1
    }

    pub fn function_facts(&self, id: FuncId) -> (&Signature, Defaults) {
        let facts = &self.functions[id.as_u32() as usize];
        (&facts.signature, facts.defaults)
    }
}

pub struct FunctionHeader {
    pub symbol: SymbolId,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub convention: CallingConvention,
    pub result: (Ty, ParamAttributes),
    pub params: Vec<(Ty, ParamAttributes, Option<String>)>,
    pub variadic: bool,
    pub has_body: bool,
}

pub struct GlobalHeader {
    pub symbol: SymbolId,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub space: AddressSpace,
    pub is_constant: bool,
    pub is_defined: bool,
    pub ty: Ty,
    pub align: Option<u32>,
}

impl GlobalHeader {
    /// For `externally_initialized`: it stays although no code uses it, and its initial value is not to be trusted.
    pub fn set_by_host(self) -> GlobalHeader {
        match self.linkage {
            Linkage::LinkOnce => GlobalHeader { linkage: Linkage::Weak, ..self },
            Linkage::Internal => GlobalHeader { is_constant: false, ..self },
            Linkage::External | Linkage::Weak => self,
        }
    }
}

impl Lowering {
    /// A name that has no meaning yet, unless it is an intrinsic's: those need no declaration.
    /// A symbol that has only a number is named as LLVM names it in an object file.
    pub fn new_symbol(&mut self, name: std::result::Result<&str, u32>) -> SymbolId {
        // A leading 1 asks that the name be left unmangled, which ELF names are anyway.
        let name = name
            .map_or_else(|number| format!("__unnamed_{}", number + 1), |name| name.trim_start_matches('\u{1}').into());
        let meaning = Builtin::intrinsic(&name).map_or(Meaning::Undeclared, Meaning::Builtin);
        self.symbols.entries.push((name, meaning));
        SymbolId(self.symbols.entries.len() as u32 - 1)
    }

    fn give_meaning(&mut self, id: SymbolId, meaning: Meaning) -> Result<()> {
        if !matches!(self.symbols.meaning(id), Meaning::Undeclared) {
            return Err(self.error(format!("`@{}` is defined twice", self.symbols.name(id))));
        }
        // The reader has put this in the place of some bytes, so no runtime would find the symbol by its name.
        if self.symbols.name(id).contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.error(format!("the name `@{}` is not UTF-8 text", self.symbols.name(id))));
        }
        self.symbols.entries[id.0 as usize].1 = meaning;
        Ok(())
    }

    /// Gives no id for an intrinsic or a built-in, whose calls are expanded in place.
    pub fn declare_function(&mut self, header: FunctionHeader) -> Result<Option<FuncId>> {
        let name = self.symbols.name(header.symbol);
        match (name.starts_with("llvm."), header.has_body) {
            (true, true) => {
                return Err(self.error(format!("`@{name}` is an intrinsic's name, so it cannot have a body")));
            }
            (true, false) => return Ok(None),
            (false, false) if let Some(builtin) = Builtin::opencl_atomic(name) => {
                return self.give_meaning(header.symbol, Meaning::Builtin(builtin)).map(|()| None);
            }
            (false, _) => {}
        }
        let mut func = Function::new(name, header.convention);
        (func.span, func.linkage, func.visibility) = (self.span, header.linkage, header.visibility);
        if func.is_kernel() && (header.result.0 != Ty::VOID || header.variadic) {
            return Err(self.error("a kernel must return `void` and have a fixed list of parameters"));
        }
        self.describe(header.result.0, header.result.1, None, &mut func.results)?;
        let signature = Signature {
            result: header.result.0,
            params: header.params.iter().map(|p| p.0).collect(),
            variadic: header.variadic,
        };
        for (ty, attributes, name) in header.params {
            if func.is_kernel() && !matches!(ty, Ty::Value(_)) {
                let attributes = ParamAttributes { by_reference: Some(ty), ..ParamAttributes::default() };
                self.describe(Ty::Value(Type::CONSTANT_PTR), attributes, name, &mut func.params)?;
            } else {
                self.describe(ty, attributes, name, &mut func.params)?;
            }
        }
        func.params.extend(signature.variadic.then(|| Param { ty: Type::FLAT_PTR, ..Param::default() }));
        let id = self.module.functions.push(func);
        self.symbols.functions.push(FunctionFacts {
            signature,
            defaults: Defaults::default(),
            has_body: header.has_body,
        });
        self.give_meaning(header.symbol, Meaning::Function(id))?;
        Ok(Some(id))
    }

    /// Appends a parameter for each leaf of a type.
    fn describe(
        &mut self,
        ty: Ty,
        attributes: ParamAttributes,
        mut name: Option<String>,
        params: &mut Vec<Param>,
    ) -> Result<()> {
        let pointee = attributes.by_reference.or(attributes.by_value).map(|ty| self.layout(ty)).transpose()?;
        let bytes = pointee.map(|layout| u32::try_from(layout.bytes)).transpose();
        let bytes = bytes.map_err(|_| self.error("this parameter is larger than 4 GiB"))?;
        let leaves = self.leaves(ty)?;
        self.spend(leaves.len())?;
        params.extend(leaves.into_iter().map(|(ty, _)| Param {
            ty,
            name: name.take(),
            extension: attributes.extension,
            in_register: attributes.in_register,
            no_alias: attributes.no_alias,
            read_only: attributes.read_only,
            write_only: attributes.write_only,
            align: attributes.align.or(pointee.map(|layout| layout.align)),
            by_reference: attributes.by_reference.and(bytes),
            by_value: attributes.by_value.and(bytes),
        }));
        Ok(())
    }

    pub fn set_attributes(&mut self, id: FuncId, attributes: FunctionAttributes) {
        let module = &mut self.module;
        module.functions[id].attributes = attributes.attributes;
        self.symbols.functions[id.as_u32() as usize].defaults = attributes.defaults;
        if module.processor.is_none() && attributes.processor.is_some() {
            module.processor = attributes.processor;
        }
        if module.features.is_none() {
            module.features = attributes.features;
        }
    }

    /// Gives no id for a list that only instructs the compiler, such as `llvm.used`.
    pub fn declare_global(&mut self, header: GlobalHeader) -> Result<Option<GlobalId>> {
        let name = self.symbols.name(header.symbol).to_owned();
        let has_constructors = crate::constructors::is_list(&name) && self.types.len(header.ty) != Some(0);
        if name.starts_with("llvm.") && !name.starts_with("llvm.amdgcn.") && !has_constructors {
            return Ok(None);
        }
        if header.space.pointer_bits() > 64 {
            let message = format!("`@{name}` cannot be in address space {}, which holds no variables", header.space.0);
            return Err(self.error(message).help("use addrspace(1), (3) or (4)"));
        }
        let layout = if header.is_defined { Some(self.layout(header.ty)?) } else { self.types.layout(header.ty) };
        let id = self.module.globals.push(Global {
            name,
            span: self.span,
            linkage: header.linkage,
            visibility: header.visibility,
            space: if header.space.wide() == AddressSpace::FLAT {
                self.in_layout(AddressSpace::GLOBAL)
            } else {
                header.space
            },
            is_constant: header.is_constant,
            is_defined: header.is_defined,
            bytes: layout.map_or(0, |layout| layout.bytes),
            align: header.align.or(layout.map(|layout| layout.align)).unwrap_or(1),
            data: Vec::new(),
            references: Vec::new(),
        });
        self.give_meaning(header.symbol, Meaning::Global(id, header.space))?;
        Ok(Some(id))
    }

    /// Needs every symbol to have been declared.
    pub fn initialise_global(&mut self, id: GlobalId, value: &Constant) -> Result<()> {
        let mut global = self.module.globals[id].clone();
        self.span = global.span;
        if self.layout(value.ty)?.bytes != global.bytes {
            return Err(self.error(format!("the initial value of `@{}` does not have its type", global.name)));
        }
        if matches!(global.space, AddressSpace::LOCAL | AddressSpace::REGION) && !matches!(value.shape, Shape::Undef) {
            let message = format!("`@{}` is in LDS, which cannot have an initial value", global.name);
            return Err(self.error(message).help("declare it `poison`, and store the value in the kernel"));
        }
        self.write_constant(value, 0, &mut global)?;
        global.data.truncate(global.data.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        self.module.globals[id] = global;
        Ok(())
    }

    pub fn declare_alias(&mut self, symbol: SymbolId, aliasee: Constant, linkage: Linkage) -> Result<()> {
        self.give_meaning(symbol, Meaning::Alias(Rc::new(aliasee), linkage))
    }

    /// Lists the aliases that other modules may use and that lead into a definition with an address in memory.
    pub fn export_aliases(&mut self) -> Result<()> {
        for index in 0..self.symbols.entries.len() {
            let (name, Meaning::Alias(aliasee, linkage)) = &self.symbols.entries[index] else { continue };
            let (name, aliasee, linkage) = (name.clone(), aliasee.clone(), *linkage);
            let is_wide = matches!(aliasee.ty, Ty::Value(ty) if ty.bits() == 64);
            if !is_wide || !matches!(linkage, Linkage::External | Linkage::Weak) {
                continue;
            }
            let Folded { symbol: Some(symbol), bits: offset } = self.fold(&aliasee)? else { continue };
            let is_within = match symbol {
                Symbol::Function(id) => {
                    let func = &self.module.functions[id];
                    !func.is_declaration() && !func.is_kernel() && offset == 0
                }
                Symbol::Global(id) => self.module.globals[id].is_defined && offset <= self.module.globals[id].bytes,
            };
            self.module.aliases.extend(is_within.then_some(Alias { name, linkage, symbol, offset }));
        }
        Ok(())
    }

    /// Gives the reason, with the symbol's name added.
    pub fn refuse_symbol(&mut self, id: SymbolId, is_definition: bool, why: Diagnostic) -> Diagnostic {
        let why = why.note(format!("in `@{}`", self.symbols.name(id)));
        self.symbols.entries[id.0 as usize].1 = Meaning::Refused { why: why.clone(), is_definition };
        why
    }

    /// The names that other modules may use, each with its definition or the reason why that cannot be compiled.
    pub fn exports(&self) -> impl Iterator<Item = (String, Result<Symbol>)> {
        self.symbols.entries.iter().filter_map(|(name, meaning)| {
            let (definition, linkage) = match meaning {
                Meaning::Alias(aliasee, linkage) if let Shape::Symbol(target) = aliasee.shape => {
                    (self.definition(self.symbols.meaning(target))?.0, *linkage)
                }
                _ => self.definition(meaning)?,
            };
            (linkage != Linkage::Internal).then(|| (name.clone(), definition))
        })
    }

    fn definition(&self, meaning: &Meaning) -> Option<(Result<Symbol>, Linkage)> {
        match *meaning {
            Meaning::Function(id) if self.symbols.functions[id.as_u32() as usize].has_body => {
                Some((Ok(Symbol::Function(id)), self.module.functions[id].linkage))
            }
            Meaning::Global(id, _) if self.module.globals[id].is_defined => {
                Some((Ok(Symbol::Global(id)), self.module.globals[id].linkage))
            }
            Meaning::Refused { ref why, is_definition: true } => Some((Err(why.clone()), Linkage::External)),
            _ => None,
        }
    }

    /// How many parameters LLVM gives a function. The IR may have more, or fewer.
    pub fn param_count(&self, id: FuncId) -> usize {
        self.symbols.function_facts(id).0.params.len()
    }

    /// Names a parameter, unless aggregates have moved it. A kernel's never move, and its metadata needs their names.
    pub fn name_param(&mut self, id: FuncId, index: usize, name: &str) {
        let func = &mut self.module.functions[id];
        if func.is_kernel() || self.symbols.function_facts(id).0.params.iter().all(|ty| matches!(ty, Ty::Value(_))) {
            func.params.get_mut(index).into_iter().for_each(|param| param.name = Some(name.into()));
        }
    }

    pub(super) fn aliasee(&self, id: SymbolId) -> Option<Rc<Constant>> {
        if let Meaning::Alias(aliasee, _) = self.symbols.meaning(id) { Some(aliasee.clone()) } else { None }
    }

    /// The function or variable behind a name that is not an alias, which must be a pointer of this type.
    pub(super) fn relocatable_symbol(&mut self, id: SymbolId, ty: Type) -> Result<Symbol> {
        let name = self.symbols.name(id);
        let (symbol, space) = match *self.symbols.meaning(id) {
            Meaning::Function(function) => (Symbol::Function(function), AddressSpace::FLAT),
            Meaning::Global(global, space) => (Symbol::Global(global), space),
            Meaning::Builtin(_) => return Err(self.error(format!("`@{name}` is built in, so it has no address"))),
            Meaning::Refused { ref why, .. } => return Err(why.clone()),
            Meaning::Undeclared | Meaning::Alias(..) => return Err(self.error(format!("`@{name}` is not declared"))),
        };
        if ty != Type::ptr(space) && ty != Type::ptr(self.in_layout(space)) {
            return Err(self.error(format!("`@{name}` is a `{}`, but is used as a `{ty}`", Type::ptr(space))));
        }
        Ok(symbol)
    }

    pub fn symbol_address(&mut self, id: SymbolId, ty: Type) -> Result<Value> {
        if let Some(aliasee) = self.aliasee(id) {
            if aliasee.ty != Ty::Value(ty) {
                return Err(self.mismatch(Ty::Value(ty), aliasee.ty));
            }
            self.spend(1)?;
            return Ok(self.constant(&aliasee)?.value());
        }
        Ok(match self.relocatable_symbol(id, ty)? {
            symbol @ Symbol::Function(_) if ty != Type::FLAT_PTR => {
                let address = self.func.address(Type::FLAT_PTR, symbol);
                self.plain(Opcode::AddrSpaceCast, ty, &[address])
            }
            symbol @ Symbol::Global(_) if ty == Type::ptr(self.in_layout(AddressSpace::FLAT)) => {
                let address = self.func.address(Type::ptr(self.in_layout(AddressSpace::GLOBAL)), symbol);
                self.plain(Opcode::AddrSpaceCast, ty, &[address])
            }
            symbol => self.func.address(ty, symbol),
        })
    }
}
