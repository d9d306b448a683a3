//! A function's body: its blocks, and the names of its values.

use super::cursor::{Name, pack};
use super::{Parser, PendingFunction};
use crate::Result;
use crate::lower::{FunctionAttributes, Operand};
use crate::types::Ty;
use rustc_hash::FxHashMap;
use wavecc_ir::{Block, Diagnostic, FuncId, Function, Span, Type, Value};

/// Typical bytes of text for each value, to size tables once.
const BYTES_PER_VALUE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    /// Used here, and not yet defined.
    Awaited(Span),
    Defined,
}

#[derive(Clone, Copy)]
struct Local {
    operand: Operand,
    state: State,
}

const UNSEEN: Local = Local { operand: Operand::VOID, state: State::Unseen };

/// The values and blocks of one function, which share a namespace.
#[derive(Default)]
pub struct Locals<'a> {
    numbered: Vec<Local>,
    /// Those whose names [`pack`] takes.
    short: FxHashMap<u64, Local>,
    named: FxHashMap<Name<'a>, Local>,
    /// Higher numbers go in the map, so that a stray one cannot claim much memory.
    dense_limit: usize,
    next_number: u32,
    awaited: usize,
}

fn clear<K>(map: &mut FxHashMap<K, Local>, body_bytes: usize) {
    // Clearing costs as much as the map has ever held.
    if map.capacity() > body_bytes {
        *map = FxHashMap::default();
    }
    map.clear();
}

impl<'a> Locals<'a> {
    fn reset(&mut self, body_bytes: usize) {
        self.numbered.clear();
        clear(&mut self.short, body_bytes);
        clear(&mut self.named, body_bytes);
        (self.dense_limit, self.next_number, self.awaited) = (body_bytes, 0, 0);
    }

    #[inline(always)]
    fn entry(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => &mut self.numbered[number as usize],
            _ => self.sparse_entry(name),
        }
    }

    fn sparse_entry(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                self.numbered.resize((number as usize + 64).min(self.dense_limit), UNSEEN);
                &mut self.numbered[number as usize]
            }
            Name::Text(text) if let Some(packed) = pack(text) => {
                // Once a function names many values it probably names them all.
                if self.short.len() == 24 {
                    self.short.reserve(self.dense_limit / (2 * BYTES_PER_VALUE));
                }
                self.short.entry(packed).or_insert(UNSEEN)
            }
            _ => {
                if self.named.len() == 48 {
                    self.named.reserve(self.dense_limit / (2 * BYTES_PER_VALUE));
                }
                self.named.entry(name).or_insert(UNSEEN)
            }
        }
    }

    /// The earliest use of a name that was never defined.
    fn first_undefined(&self) -> Option<usize> {
        let all = self.numbered.iter().chain(self.short.values()).chain(self.named.values());
        all.filter_map(|local| if let State::Awaited(span) = local.state { span.offset() } else { None }).min()
    }
}

impl<'a> Parser<'a> {
    pub(super) fn read_definition(&mut self, id: FuncId, function: &PendingFunction<'a>) -> Result<()> {
        let mut attributes = FunctionAttributes::default();
        self.cursor.position = function.attributes;
        self.function_attributes(&mut attributes, true)?;
        self.out.set_attributes(id, attributes);
        let Some(body) = &function.body else { return Ok(()) };

        self.locals.reset(body.len());
        let params = self.out.begin_function(id, body.len() / BYTES_PER_VALUE)?;
        for (param, name) in params.into_iter().zip(&function.param_names) {
            self.out.span = name.map_or(self.out.func.span, |(_, position)| Span::at(position));
            self.define(name.map(|(name, _)| name), param)?;
        }
        self.cursor.position = body.start;
        self.cursor.expect(b'{')?;
        self.block(id, true)?;
        while self.cursor.peek() != b'}' {
            if self.cursor.at_word("uselistorder") {
                self.cursor.advance(self.cursor.line_length());
            } else {
                self.block(id, false)?;
            }
        }
        if self.locals.awaited > 0
            && let Some(position) = self.locals.first_undefined()
        {
            self.cursor.position = position;
            let (span, name) = (self.cursor.span(), self.cursor.name()?);
            return Err(Diagnostic::error(span, format!("`%{name}` is not defined in this function")));
        }
        self.out.end_function(id)
    }

    fn block(&mut self, function: FuncId, is_entry: bool) -> Result<()> {
        self.out.span = self.cursor.span();
        let label = self.cursor.peek_name(0).filter(|&(_, length)| self.cursor.byte(length) == b':');
        if let Some((_, length)) = label {
            self.cursor.advance(length + 1);
        }
        let name = label.map_or(Name::Number(self.locals.next_number), |(name, _)| name);
        let block = match *self.locals.entry(name) {
            _ if is_entry => Function::ENTRY,
            Local { operand, state: State::Awaited(_) } if operand.ty == Ty::Label => operand.block(),
            _ => self.out.func.add_block(),
        };
        self.define(Some(name), Operand::label(block))?;
        self.out.begin_block(block);
        loop {
            self.out.check_growth()?;
            self.out.span = self.cursor.span();
            let name = match self.cursor.peek() {
                b'%' => Some(self.result_name()?),
                b'#' => {
                    // A debug record.
                    self.cursor.name()?;
                    self.cursor.skip_group(b'(', b')')?;
                    continue;
                }
                _ => None,
            };
            match (self.instruction(function)?, name) {
                (None, None) => return Ok(()),
                (Some(result), None) if result.ty == Ty::VOID => {}
                (Some(result), _) if result.ty != Ty::VOID => self.define(name, result)?,
                _ => return Err(self.out.error("this instruction has no result, so it cannot have a name")),
            }
        }
    }

    /// The `%name =` here.
    #[inline(always)]
    fn result_name(&mut self) -> Result<Name<'a>> {
        if let Some((number, length)) = self.cursor.short_number()
            && self.cursor.rest()[length..].starts_with(b" =")
        {
            self.cursor.advance(length + 2);
            return Ok(Name::Number(number));
        }
        let name = self.cursor.name()?;
        self.cursor.expect(b'=').map(|()| name)
    }

    /// Binds a name, or else the next number.
    #[inline(always)]
    fn define(&mut self, name: Option<Name<'a>>, operand: Operand) -> Result<()> {
        let name = name.unwrap_or(Name::Number(self.locals.next_number));
        if let Name::Number(number) = name {
            self.locals.next_number = self.locals.next_number.max(number + 1);
        }
        let earlier = std::mem::replace(self.locals.entry(name), Local { operand, state: State::Defined });
        if earlier.state == State::Unseen { Ok(()) } else { self.settle(name, earlier, operand) }
    }

    fn settle(&mut self, name: Name, earlier: Local, operand: Operand) -> Result<()> {
        match earlier.state {
            State::Awaited(span) if earlier.operand.ty != operand.ty => {
                Err(self.wrong_type(span, name, operand.ty, earlier.operand.ty))
            }
            State::Awaited(_) => {
                self.locals.awaited -= 1;
                self.out.fill_placeholder(earlier.operand, operand);
                Ok(())
            }
            _ => Err(self.out.error(format!("`%{name}` is defined twice"))),
        }
    }

    #[cold]
    fn wrong_type(&self, span: Span, name: Name, defined: Ty, used: Ty) -> Diagnostic {
        let (defined, used) = (self.out.types.name(defined), self.out.types.name(used));
        Diagnostic::error(span, format!("`%{name}` has type `{defined}`, but is used as `{used}`"))
    }

    /// Reads the usual operand: a short `%name` that is defined, with this type.
    fn usual_value(&mut self, ty: Type) -> Option<Value> {
        let (local, length) = if self.cursor.byte(1).is_ascii_digit() {
            let (number, length) = self.cursor.short_number()?;
            (self.locals.numbered.get(number as usize)?, length)
        } else {
            let (packed, length) = self.cursor.short_word()?;
            (self.locals.short.get(&packed)?, length)
        };
        let Local { operand, state: State::Defined } = *local else { return None };
        (operand.ty == Ty::Value(ty)).then(|| {
            self.cursor.advance(length);
            operand.value()
        })
    }

    /// The `%name` here, which must have this type.
    fn local(&mut self, ty: Ty, in_phi: bool) -> Result<Operand> {
        let span = self.cursor.span();
        let name = self.cursor.name()?;
        let local = *self.locals.entry(name);
        if local.state == State::Defined && local.operand.ty == ty {
            return Ok(local.operand);
        }
        self.forward_reference(span, name, ty, in_phi)
    }

    fn forward_reference(&mut self, span: Span, name: Name<'a>, ty: Ty, in_phi: bool) -> Result<Operand> {
        let mut local = *self.locals.entry(name);
        if local.state == State::Unseen && ty != Ty::VOID {
            let operand =
                if ty == Ty::Label { Operand::label(self.out.func.add_block()) } else { self.out.placeholder(ty)? };
            local = Local { operand, state: State::Awaited(span) };
            *self.locals.entry(name) = local;
            self.locals.awaited += 1;
        }
        if ty == Ty::VOID {
            return Err(Diagnostic::error(span, "an operand cannot have type `void`"));
        }
        if local.operand.ty != ty {
            return Err(self.wrong_type(span, name, local.operand.ty, ty));
        }
        if !in_phi && ty != Ty::Label {
            self.out.use_placeholder();
        }
        Ok(local.operand)
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Ty) -> Result<Operand> {
        match ty {
            _ if self.cursor.peek() != b'%' => self.constant_operand(ty),
            Ty::Value(ty) if let Some(value) = self.usual_value(ty) => Ok(Operand::new(ty, value)),
            _ => self.local(ty, false),
        }
    }

    pub(super) fn phi_operand(&mut self, ty: Ty) -> Result<Operand> {
        if self.cursor.peek() == b'%' { self.local(ty, true) } else { self.constant_operand(ty) }
    }

    fn constant_operand(&mut self, ty: Ty) -> Result<Operand> {
        if let Ty::Value(ty) = ty
            && ty != Type::VOID
        {
            if ty.is_int()
                && !ty.is_vector()
                && ty.bits() <= 64
                && let Some(bits) = self.cursor.short_integer()
            {
                return Ok(Operand::new(ty, self.out.func.constant(ty, bits)));
            }
            if ty.is_float() && !ty.is_vector() && matches!(self.cursor.peek(), b'0'..=b'9' | b'-') {
                return Ok(Operand::new(ty, self.out.func.constant(ty, self.cursor.float(ty)?)));
            }
            if self.cursor.eat_word("poison") {
                return Ok(Operand::new(ty, self.out.func.undef(ty)));
            }
        }
        self.any_constant_operand(ty)
    }

    #[inline(never)]
    fn any_constant_operand(&mut self, ty: Ty) -> Result<Operand> {
        let (start, constant) = (self.cursor.span(), self.constant(ty)?);
        self.out.constant(&constant).map_err(|error| error.at(start))
    }

    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Operand> {
        let start = self.cursor;
        match self.ty()? {
            Ty::Label => Err(start.expected("the type of a value")),
            ty => self.operand(ty),
        }
    }

    #[inline(always)]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        Ok(self.operand(Ty::Value(ty))?.value())
    }

    /// A scalar or vector, after its type.
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    pub(super) fn block_name(&mut self) -> Result<Block> {
        if self.cursor.peek() != b'%' {
            return Err(self.cursor.expected("the name of a block"));
        }
        Ok(self.local(Ty::Label, false)?.block())
    }

    pub(super) fn label(&mut self) -> Result<Block> {
        self.cursor.expect_word("label")?;
        self.block_name()
    }
}
