//! The syntax of attributes and metadata. Most of both is passed over; a node is read only when its meaning matters.

use super::Parser;
use super::cursor::Name;
use crate::Result;
use crate::lower::{Annotations, Attachment, FunctionAttributes, Metadata, ParamAttributes};
use crate::types::Ty;
use wavecc_ir::Extension;

/// Parameter attributes that say nothing the IR records.
fn is_ignored_on_parameters(word: &str) -> bool {
    matches!(
        word,
        "noundef"
            | "nocapture"
            | "captures"
            | "nonnull"
            | "dereferenceable"
            | "dereferenceable_or_null"
            | "range"
            | "nofpclass"
            | "immarg"
            | "returned"
            | "nofree"
            | "sret"
            | "elementtype"
            | "initializes"
            | "writable"
            | "dead_on_unwind"
            | "dead_on_return"
            | "nest"
            | "noext"
            | "allocalign"
            | "allocptr"
            | "alignstack"
            | "swiftself"
            | "swifterror"
            | "swiftasync"
            | "nofreeobj"
    )
}

/// Words that begin something else, and so end a list of function attributes.
fn ends_attributes(word: &str) -> bool {
    matches!(
        word,
        "" | "define"
            | "declare"
            | "attributes"
            | "target"
            | "source_filename"
            | "module"
            | "uselistorder"
            | "uselistorder_bb"
            | "personality"
            | "prefix"
            | "prologue"
    )
}

impl Parser<'_> {
    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<u32> {
        let start = self.cursor;
        let bracketed = self.cursor.eat(b'(');
        let bytes = self.cursor.number()?;
        if bracketed {
            self.cursor.expect(b')')?;
        }
        if bytes.is_power_of_two() {
            Ok(bytes.min(1 << 31) as u32)
        } else {
            Err(start.error("an alignment must be a power of two"))
        }
    }

    #[inline(always)]
    pub(super) fn param_attributes(&mut self) -> Result<ParamAttributes> {
        if self.cursor.peek().is_ascii_lowercase() || self.cursor.peek() == b'"' {
            self.read_param_attributes()
        } else {
            Ok(ParamAttributes::default())
        }
    }

    fn read_param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            let start = self.cursor;
            match self.cursor.word() {
                "zeroext" => attributes.extension = Extension::Zero,
                "signext" => attributes.extension = Extension::Sign,
                "inreg" => attributes.in_register = true,
                "noalias" => attributes.no_alias = true,
                "readonly" | "readnone" => attributes.read_only = true,
                "writeonly" => attributes.write_only = true,
                "align" => attributes.align = Some(self.alignment()?),
                "byref" => attributes.by_reference = Some(self.bracketed_type()?),
                "byval" => attributes.by_value = Some(self.bracketed_type()?),
                word @ ("inalloca" | "preallocated") => return Err(start.error(format!("`{word}` is not supported"))),
                "" if self.cursor.peek() == b'"' => self.string_attribute(&mut FunctionAttributes::default())?,
                word if is_ignored_on_parameters(word) => self.cursor.skip_arguments()?,
                _ => {
                    self.cursor = start;
                    return Ok(attributes);
                }
            }
        }
    }

    fn bracketed_type(&mut self) -> Result<Ty> {
        self.cursor.expect(b'(')?;
        let ty = self.ty()?;
        self.cursor.expect(b')').map(|()| ty)
    }

    fn string_attribute(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        let start = self.cursor;
        let key = self.cursor.raw_string()?;
        let value = if self.cursor.eat(b'=') { self.cursor.raw_string()? } else { "" };
        attributes.set_string(key, value).map_err(|error| error.at(start.span()))
    }

    /// Reads what follows a function's parameters, or the inside of an attribute group.
    /// Groups and metadata are looked up only if `resolve` is set, which needs the whole module to have been scanned.
    pub(super) fn function_attributes(&mut self, attributes: &mut FunctionAttributes, resolve: bool) -> Result<()> {
        loop {
            let start = self.cursor;
            match self.cursor.peek() {
                b'"' => self.string_attribute(attributes)?,
                b'#' => {
                    // LLVM takes a group that is never defined to be empty.
                    let group = self.cursor.name()?;
                    if resolve && let Some(&position) = self.attribute_groups.get(&group) {
                        self.detour(position, |this| this.function_attributes(attributes, false))?;
                    }
                }
                b'!' => {
                    let kind = self.cursor.name()?;
                    if self.cursor.peek() == b'=' {
                        self.cursor = start;
                        return Ok(());
                    }
                    if resolve && kind == Name::Text("reqd_work_group_size") {
                        attributes.require_workgroup_size(&self.metadata()?).map_err(|error| error.at(start.span()))?;
                    } else {
                        self.skip_metadata()?;
                    }
                }
                b'a'..=b'z' if !ends_attributes(self.cursor.peek_word()) => self.keyword_attribute(attributes)?,
                _ => return Ok(()),
            }
        }
    }

    fn keyword_attribute(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        let word = self.cursor.word();
        attributes.set_keyword(word);
        let start = self.cursor;
        self.cursor.skip_arguments()?;
        if word == "denormal_fpenv" {
            let text = String::from_utf8_lossy(&start.rest()[..self.cursor.position - start.position]);
            for part in text.split(['(', ')']).nth(1).unwrap_or_default().split(',') {
                let (f32_only, modes) = part.split_once(':').map_or((false, part), |(_, modes)| (true, modes));
                attributes.set_denormals(f32_only, modes).ok_or_else(|| start.error("unknown denormal mode"))?;
            }
        } else if self.cursor.eat(b'=') || word == "align" {
            self.cursor.number()?;
        }
        Ok(())
    }

    /// Passes a reference to a node, or a node written in place.
    #[inline]
    pub(super) fn skip_metadata(&mut self) -> Result<()> {
        if self.cursor.peek() == b'!'
            && let Some((_, length)) = self.cursor.short_number()
        {
            self.cursor.advance(length);
            return self.cursor.skip_arguments();
        }
        self.skip_node()
    }

    fn skip_node(&mut self) -> Result<()> {
        self.cursor.eat_word("distinct");
        match (self.cursor.peek(), self.cursor.byte(1)) {
            (b'!', b'{') => {
                self.cursor.advance(1);
                self.cursor.skip_group(b'{', b'}')
            }
            (b'!', b' ') => {
                self.cursor.advance(1);
                if self.cursor.peek() == b'{' {
                    self.cursor.skip_group(b'{', b'}')
                } else {
                    self.cursor.number().map(drop)
                }
            }
            (b'!', _) => self.cursor.name().and_then(|_| self.cursor.skip_arguments()),
            _ => Err(self.cursor.expected("metadata")),
        }
    }

    pub(super) fn metadata(&mut self) -> Result<Metadata> {
        self.metadata_within(0)
    }

    fn metadata_within(&mut self, depth: u32) -> Result<Metadata> {
        let start = self.cursor;
        self.cursor.eat_word("distinct");
        match (self.cursor.peek(), self.cursor.byte(1)) {
            (b'!', b'"') => {
                self.cursor.advance(1);
                Ok(Metadata::string(self.cursor.string()?.as_bytes()))
            }
            (b'!', b'{' | b' ') if depth < Metadata::DEPTH => {
                self.cursor.advance(1);
                self.cursor.expect(b'{')?;
                let mut items = Vec::new();
                while self.cursor.more_items(b'}', items.is_empty())? {
                    items.push(self.metadata_within(depth + 1)?);
                }
                self.out.spend((self.cursor.position - start.position) / 32)?;
                Ok(if depth > 0 && items.len() > Metadata::ITEMS { Metadata::Other } else { Metadata::Tuple(items) })
            }
            (b'!', b'0'..=b'9') if depth < Metadata::DEPTH => {
                let position = self.referenced_node()?;
                self.detour(position, |this| this.metadata_within(depth))
            }
            (b'!', _) => self.skip_metadata().map(|()| Metadata::Other),
            _ if self.cursor.eat_word("null") => Ok(Metadata::Other),
            _ => Ok(Metadata::of(&self.typed_constant()?)),
        }
    }

    /// Reads `!N`, and gives the position of that node.
    fn referenced_node(&mut self) -> Result<usize> {
        let start = self.cursor;
        let name = self.cursor.name()?;
        let index = match name {
            Name::Number(number) => self.metadata_nodes.binary_search_by_key(&number, |node| node.0).ok(),
            Name::Text(_) => None,
        };
        index.map(|index| self.metadata_nodes[index].1).ok_or_else(|| start.error(format!("`!{name}` is not defined")))
    }

    /// Reads a list of nodes that each start with a string, which may be longer than [`Metadata`] keeps.
    pub(super) fn printf_formats(&mut self) -> Result<()> {
        self.cursor.expect(b'!')?;
        self.cursor.expect(b'{')?;
        let mut is_first = true;
        while self.cursor.more_items(b'}', std::mem::take(&mut is_first))? {
            let position = self.referenced_node()?;
            self.detour(position, |this| {
                this.cursor.eat_word("distinct");
                this.cursor.expect(b'!')?;
                this.cursor.expect(b'{')?;
                if this.cursor.eat(b'!') {
                    let format = this.cursor.string()?;
                    this.out.add_printf_format(format.into_owned())?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The `, align N` and `, !kind !node` that may end an instruction.
    #[inline(always)]
    pub(super) fn annotations(&mut self) -> Result<Annotations> {
        if self.cursor.peek() == b',' { self.read_annotations() } else { Ok(Annotations::default()) }
    }

    fn read_annotations(&mut self) -> Result<Annotations> {
        let mut notes = Annotations::default();
        while self.cursor.eat(b',') {
            if self.cursor.rest().starts_with(b"!dbg !") {
                self.cursor.position += "!dbg ".len();
                self.skip_metadata()?;
            } else if self.cursor.peek() == b'!' {
                self.attachment(&mut notes)?;
            } else if self.cursor.eat_word("align") {
                notes.align = Some(self.alignment()?);
            } else {
                return Err(self.cursor.expected("`align` or metadata"));
            }
        }
        Ok(notes)
    }

    pub(super) fn attachment(&mut self, notes: &mut Annotations) -> Result<()> {
        let kind = if let Name::Text(name) = self.cursor.name()? { Attachment::from_name(name) } else { None };
        match (kind, self.cursor.peek_name(1)) {
            (None, _) => {}
            (Some(Attachment::Hint(hint)), _) => notes.hints |= hint,
            (Some(kind), Some((Name::Number(node), _))) if let Some(&known) = self.meanings.get(&(kind, node)) => {
                notes.add(known)
            }
            (Some(kind), name) => {
                let meaning = kind.meaning(&self.metadata()?);
                if let Some((Name::Number(node), _)) = name {
                    self.meanings.insert((kind, node), meaning);
                }
                notes.add(meaning);
                return Ok(());
            }
        }
        self.skip_metadata()
    }
}
