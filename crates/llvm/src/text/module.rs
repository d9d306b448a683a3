//! The first pass: everything outside function bodies.

use super::cursor::Name;
use super::types::NamedType;
use super::{Parser, PendingFunction};
use crate::Result;
use crate::lower::{FunctionAttributes, FunctionHeader, GlobalHeader, SymbolId};
use crate::types::Ty;
use wavecc_ir::{AddressSpace, CallingConvention, Linkage, Visibility};

/// The words before a function's result type or a variable's `global`.
#[derive(Default)]
struct Qualifiers {
    linkage: Linkage,
    visibility: Visibility,
    /// `external` or `extern_weak`: a variable with no initial value.
    is_external: bool,
    is_set_by_host: bool,
    space: Option<AddressSpace>,
}

impl<'a> Parser<'a> {
    pub(super) fn scan_module(&mut self) -> Result<()> {
        let (mut module_flags, mut printf_formats) = (None, None);
        while !self.cursor.at_end() {
            self.out.span = self.cursor.span();
            match self.cursor.peek() {
                b'!' => match self.metadata_definition()? {
                    (Name::Text("llvm.module.flags"), position) => module_flags = Some(position),
                    (Name::Text("llvm.printf.fmts"), position) => printf_formats = Some(position),
                    _ => {}
                },
                b'@' => self.variable_or_alias()?,
                b'%' => self.type_definition()?,
                // Comdats and summaries concern only a linker.
                b'$' | b'^' => self.cursor.advance(self.cursor.line_length()),
                _ => self.keyword_entity()?,
            }
        }
        if !self.metadata_nodes.is_sorted_by_key(|node| node.0) {
            self.metadata_nodes.sort_unstable();
        }
        if let Some(position) = module_flags {
            let flags = self.detour(position, |this| {
                this.out.span = this.cursor.span();
                this.metadata()
            })?;
            flags.items().iter().try_for_each(|flag| self.out.set_module_flag(flag))?;
        }
        printf_formats.map_or(Ok(()), |position| self.detour(position, Self::printf_formats))
    }

    fn keyword_entity(&mut self) -> Result<()> {
        let start = self.cursor;
        match self.cursor.word() {
            "define" => self.function_header(true),
            "declare" => self.function_header(false),
            "attributes" if self.cursor.peek() == b'#' => {
                let group = self.cursor.name()?;
                self.cursor.expect(b'=')?;
                let mut inside = self.cursor;
                inside.expect(b'{')?;
                self.attribute_groups.insert(group, inside.position);
                self.cursor.skip_group(b'{', b'}')
            }
            "target" => {
                let is_triple = self.cursor.eat_word("triple");
                if !is_triple {
                    self.cursor.expect_word("datalayout")?;
                }
                self.cursor.expect(b'=')?;
                self.out.span = self.cursor.span();
                let value = self.cursor.string()?;
                if is_triple { self.out.set_triple(&value) } else { Ok(()) }
            }
            "source_filename" => self.cursor.expect(b'=').and_then(|()| self.cursor.raw_string().map(drop)),
            "module" => {
                self.cursor.expect_word("asm")?;
                let is_empty = self.cursor.raw_string()?.trim().is_empty();
                if is_empty { Ok(()) } else { Err(start.error("assembly outside a function is not supported")) }
            }
            "uselistorder" | "uselistorder_bb" => {
                self.cursor.advance(self.cursor.line_length());
                Ok(())
            }
            _ => Err(start.expected("a function, variable, type, attribute group or metadata")),
        }
    }

    /// Notes where a node lies, and gives its name and that position.
    fn metadata_definition(&mut self) -> Result<(Name<'a>, usize)> {
        let name = self.cursor.name()?;
        self.cursor.expect(b'=')?;
        let position = self.cursor.position;
        let is_location = self.cursor.rest().starts_with(b"!DILocation(");
        let line = &self.cursor.rest()[..if is_location { self.cursor.line_length() } else { 0 }];
        // Locations are most of the debug information, and a line that holds a whole one needs no closer look.
        if is_location && memchr::memchr(b')', line) == Some(line.len() - 1) {
            self.cursor.advance(line.len());
        } else {
            self.skip_metadata()?;
        }
        if let Name::Number(number) = name {
            self.metadata_nodes.push((number, position));
        }
        Ok((name, position))
    }

    fn type_definition(&mut self) -> Result<()> {
        let name = self.cursor.name()?;
        self.cursor.expect(b'=')?;
        self.cursor.expect_word("type")?;
        let known = self.named_types.insert(name, NamedType::Read(Ty::Opaque));
        let ty = self.ty()?;
        if matches!(known, Some(NamedType::Read(known)) if known != ty) && !self.searched_for_types {
            return Err(self.out.error(format!("the type `%{name}` is defined twice")));
        }
        self.named_types.insert(name, NamedType::Read(ty));
        Ok(())
    }

    fn qualifiers(&mut self) -> Result<Qualifiers> {
        let mut found = Qualifiers::default();
        loop {
            found.space = self.address_space()?.or(found.space);
            let start = self.cursor;
            match self.cursor.word() {
                "private" | "internal" => found.linkage = Linkage::Internal,
                "linkonce" | "linkonce_odr" | "available_externally" => found.linkage = Linkage::LinkOnce,
                "weak" | "weak_odr" | "common" => found.linkage = Linkage::Weak,
                "external" => found.is_external = true,
                "extern_weak" => (found.linkage, found.is_external) = (Linkage::Weak, true),
                "hidden" => found.visibility = Visibility::Hidden,
                "protected" => found.visibility = Visibility::Protected,
                "default" | "appending" | "dso_local" | "dso_preemptable" | "dllimport" | "dllexport"
                | "unnamed_addr" | "local_unnamed_addr" => {}
                "externally_initialized" => found.is_set_by_host = true,
                "thread_local" => return Err(start.error("thread-local variables are not supported")),
                _ => {
                    self.cursor = start;
                    return Ok(found);
                }
            }
        }
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let symbol = self.symbol()?;
        self.cursor.expect(b'=')?;
        let qualifiers = self.qualifiers()?;
        let start = self.cursor;
        match self.cursor.word() {
            "global" => self.variable(symbol, qualifiers, false),
            "constant" => self.variable(symbol, qualifiers, true),
            "alias" => {
                self.ty()?;
                self.cursor.expect(b',')?;
                let aliasee = self.aliasee()?;
                self.out.declare_alias(symbol, aliasee, qualifiers.linkage)
            }
            "ifunc" => Err(start.error("`ifunc` is not supported")),
            _ => Err(start.expected("`global`, `constant` or `alias`")),
        }
    }

    /// An aliasee that is an expression has no type before it.
    fn aliasee(&mut self) -> Result<crate::lower::Constant> {
        let start = self.cursor;
        let word = self.cursor.word();
        let ty = if word == "getelementptr" {
            self.flags();
            self.cursor.expect(b'(')?;
            self.ty()?;
            self.cursor.expect(b',')?;
            self.ty()?
        } else if super::constant::cast(word).is_some() {
            self.cursor.expect(b'(')?;
            self.typed_constant()?;
            self.cursor.expect_word("to")?;
            self.ty()?
        } else {
            self.cursor = start;
            return self.typed_constant();
        };
        self.cursor = start;
        self.constant(ty)
    }

    fn variable(&mut self, symbol: SymbolId, qualifiers: Qualifiers, is_constant: bool) -> Result<()> {
        let ty = self.ty()?;
        let value = if qualifiers.is_external { None } else { Some(self.constant(ty)?) };
        let mut align = None;
        while self.cursor.eat(b',') {
            if self.cursor.peek() == b'!' {
                self.cursor.name()?;
                self.skip_metadata()?;
                continue;
            }
            match self.cursor.word() {
                "align" => align = Some(self.alignment()?),
                "section" | "partition" | "code_model" => drop(self.cursor.raw_string()?),
                "" => return Err(self.cursor.expected("a property of the variable")),
                _ => self.cursor.skip_arguments()?,
            }
        }
        while self.cursor.peek() == b'#' {
            self.cursor.name()?;
        }
        let Qualifiers { linkage, visibility, space, .. } = qualifiers;
        let (space, is_defined) = (space.unwrap_or(self.out.in_layout(AddressSpace::FLAT)), value.is_some());
        let header = GlobalHeader { symbol, linkage, visibility, space, is_constant, is_defined, ty, align };
        let header = if qualifiers.is_set_by_host { header.set_by_host() } else { header };
        if self.out.declare_global(header)?.is_some() {
            self.initial_values.push(value);
        }
        Ok(())
    }

    /// Reads a calling convention, if one is here.
    #[inline]
    pub(super) fn convention(&mut self) -> Result<CallingConvention> {
        let start = self.cursor;
        if !matches!(start.peek(), b'a' | b'c' | b'f' | b's' | b't') {
            return Ok(CallingConvention::Function);
        }
        match self.cursor.word() {
            "amdgpu_kernel" | "spir_kernel" => return Ok(CallingConvention::Kernel),
            "ccc" | "fastcc" | "coldcc" | "spir_func" => {}
            word if word.starts_with("amdgpu_") || word.ends_with("cc") => {
                let error = start.error(format!("the calling convention `{word}` is not supported"));
                return Err(
                    error.note("wavecc compiles compute kernels and the functions they call, not graphics stages")
                );
            }
            _ => self.cursor = start,
        }
        Ok(CallingConvention::Function)
    }

    fn function_header(&mut self, has_body: bool) -> Result<()> {
        while self.cursor.peek() == b'!' {
            self.cursor.name()?;
            self.skip_metadata()?;
        }
        let Qualifiers { linkage, visibility, .. } = self.qualifiers()?;
        let convention = self.convention()?;
        let result_attributes = self.param_attributes()?;
        let result = (self.ty()?, result_attributes);
        self.out.span = self.cursor.span();
        let symbol = self.symbol()?;
        let mut header = FunctionHeader {
            symbol,
            linkage,
            visibility,
            convention,
            result,
            params: Vec::new(),
            variadic: false,
            has_body,
        };
        let param_names = self.parameters(&mut header)?;
        let attributes = self.cursor.position;
        self.function_attributes(&mut FunctionAttributes::default(), false)?;
        if matches!(self.cursor.peek_word(), "personality" | "prefix" | "prologue") {
            return Err(self.cursor.error(format!("`{}` is not supported", self.cursor.peek_word())));
        }
        let body_start = self.cursor.position;
        if has_body {
            self.cursor.skip_group(b'{', b'}')?;
        }
        if self.out.declare_function(header)?.is_some() {
            let body = has_body.then_some(body_start..self.cursor.position);
            self.functions.push(PendingFunction { param_names, attributes, body });
        }
        Ok(())
    }

    /// Gives the name of each parameter, with its position.
    fn parameters(&mut self, header: &mut FunctionHeader) -> Result<Vec<Option<(Name<'a>, usize)>>> {
        let mut names = Vec::new();
        self.cursor.expect(b'(')?;
        while self.cursor.more_items(b')', names.is_empty() && !header.variadic)? {
            if self.cursor.eat_word("...") {
                header.variadic = true;
                continue;
            }
            let start = self.cursor;
            let ty = self.ty()?;
            if matches!(ty, Ty::VOID | Ty::Label) {
                return Err(start.expected("the type of a parameter"));
            }
            let attributes = self.param_attributes()?;
            let position = self.cursor.position;
            let name = if self.cursor.peek() == b'%' { Some(self.cursor.name()?) } else { None };
            let text =
                if let Some(Name::Text(text)) = name { Some(super::cursor::unescape_text(text).into()) } else { None };
            header.params.push((ty, attributes, text));
            names.push(name.map(|name| (name, position)));
        }
        Ok(names)
    }
}
