//! The syntax of instructions.

use super::Parser;
use super::constant::cast;
use crate::lower::{Annotations, Argument, Callee, Cast, Operand};
use crate::types::Ty;
use crate::{Result, names};
use smallvec::SmallVec;
use wavecc_ir::{Access, AddressSpace, Flags, FuncId, Opcode, Ordering, Type, Value};

/// Lists that are reused from one instruction to the next.
#[derive(Default)]
pub struct Buffers {
    arguments: Vec<Argument>,
    mask: Vec<u32>,
}

impl Parser<'_> {
    /// Reads one instruction, and gives its result. A terminator gives `None`.
    #[inline]
    pub(super) fn instruction(&mut self, function: FuncId) -> Result<Option<Operand>> {
        let cursor = &mut self.cursor;
        let value = match cursor.peek() {
            b'g' if cursor.eat_keyword("getelementptr") => self.element_ptr()?,
            b'l' if cursor.eat_keyword("load") => return self.load().map(Some),
            b's' if cursor.eat_keyword("store") => return self.store().map(|()| Some(Operand::VOID)),
            b'c' if cursor.eat_keyword("call") => return self.call().map(Some),
            b't' if cursor.eat_keyword("tail") => return self.tail_call().map(Some),
            b'p' if cursor.eat_keyword("phi") => return self.phi().map(Some),
            b's' if cursor.eat_keyword("select") => return self.select().map(Some),
            b'i' if cursor.eat_keyword("icmp") => self.comparison(true)?,
            b'f' if cursor.eat_keyword("fcmp") => self.comparison(false)?,
            b'e' if cursor.eat_keyword("extractelement") => {
                let [vector, index] = self.typed_values()?;
                self.annotations()?;
                self.out.extract_element(vector, index)
            }
            b'i' if cursor.eat_keyword("insertelement") => {
                let [vector, element, index] = self.typed_values()?;
                self.annotations()?;
                self.out.insert_element(vector, element, index)
            }
            b's' if cursor.eat_keyword("shufflevector") => self.shuffle()?,
            _ if let Some(op) = cursor.eat_leading(names::leading_binary) => self.binary(op)?,
            _ => match (cursor.position, cursor.word()) {
                (_, word @ ("br" | "ret" | "switch" | "unreachable")) => {
                    return self.terminator(word, function).map(|()| None);
                }
                (_, word) if let Some(cast) = cast(word) => self.cast(cast)?,
                (start, word) => return self.rare_instruction(word, start).map(Some),
            },
        };
        Ok(Some(self.out.operand(value)))
    }

    #[inline(never)]
    fn rare_instruction(&mut self, word: &str, start: usize) -> Result<Operand> {
        let value = match word {
            "musttail" | "notail" => return self.tail_call(),
            "fneg" => {
                let (flags, value) = (self.flags(), self.typed_value()?);
                self.annotations()?;
                self.out.emit(Opcode::FNeg, self.out.func.ty(value), flags, &[value])
            }
            "freeze" => {
                let operand = self.typed_operand()?;
                return self.annotations().and_then(|_| self.out.freeze(operand));
            }
            "extractvalue" => {
                let (aggregate, path) = (self.typed_operand()?, self.index_path()?);
                return self.out.extract_value(aggregate, &path);
            }
            "insertvalue" => {
                let aggregate = self.typed_operand()?;
                self.cursor.expect(b',')?;
                let (element, path) = (self.typed_operand()?, self.index_path()?);
                return self.out.insert_value(aggregate, element, &path);
            }
            "alloca" => self.alloca()?,
            "atomicrmw" => self.atomic()?,
            "cmpxchg" => return self.compare_swap(),
            "fence" => {
                let mut access = Access::default();
                self.synchronisation(&mut access)?;
                let notes = self.annotations()?;
                self.out.fence(access, notes);
                return Ok(Operand::VOID);
            }
            _ if let Some(op) = names::binary(word) => self.binary(op)?,
            _ => {
                self.cursor.position = start;
                return Err(self.unknown_instruction(word));
            }
        };
        Ok(self.out.operand(value))
    }

    #[cold]
    fn unknown_instruction(&self, word: &str) -> wavecc_ir::Diagnostic {
        match word {
            "invoke" | "resume" | "landingpad" | "catchswitch" | "catchret" | "catchpad" | "cleanuppad"
            | "cleanupret" | "indirectbr" | "callbr" | "va_arg" => {
                self.cursor.error(format!("`{word}` is not supported"))
            }
            _ if self.cursor.peek() == b'}' || self.cursor.byte(word.len()) == b':' => self
                .cursor
                .expected("an instruction")
                .help("end the block above with `br`, `ret`, `switch` or `unreachable`"),
            _ => self.cursor.expected("an instruction"),
        }
    }

    #[inline]
    fn typed_values<const COUNT: usize>(&mut self) -> Result<[Value; COUNT]> {
        let mut values = [self.typed_value()?; COUNT];
        for value in &mut values[1..] {
            self.cursor.expect(b',')?;
            *value = self.typed_value()?;
        }
        Ok(values)
    }

    /// A type and two values of it.
    #[inline(always)]
    fn value_pair(&mut self) -> Result<(Type, [Value; 2])> {
        let ty = self.value_type()?;
        let left = self.value(ty)?;
        self.cursor.expect(b',')?;
        Ok((ty, [left, self.value(ty)?]))
    }

    /// Consumes a comma that leads to another operand rather than to metadata.
    #[inline]
    fn another_operand(&mut self) -> bool {
        let mut ahead = self.cursor;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.cursor = ahead;
        }
        found
    }

    #[inline(always)]
    fn binary(&mut self, op: Opcode) -> Result<Value> {
        let (flags, (ty, operands)) = (self.flags(), self.value_pair()?);
        let flags = flags | self.annotations()?.flags;
        Ok(self.out.emit(op, ty, flags, &operands))
    }

    fn comparison(&mut self, of_integers: bool) -> Result<Value> {
        let flags = self.flags();
        let op = match of_integers {
            true => self.cursor.eat_known(names::int_condition).map(Opcode::ICmp),
            false => self.cursor.eat_known(names::float_condition).map(Opcode::FCmp),
        };
        let op = op.ok_or_else(|| self.cursor.expected("a condition"))?;
        let (_, [left, right]) = self.value_pair()?;
        self.annotations()?;
        Ok(self.out.compare(op, flags, left, right))
    }

    fn cast(&mut self, cast: Cast) -> Result<Value> {
        let (flags, value) = (self.flags(), self.typed_value()?);
        self.cursor.expect_word("to")?;
        let to = self.value_type()?;
        self.annotations()?;
        self.out.cast(cast, flags, value, to)
    }

    fn select(&mut self) -> Result<Operand> {
        let (flags, condition) = (self.flags(), self.typed_value()?);
        self.cursor.expect(b',')?;
        let if_true = self.typed_operand()?;
        self.cursor.expect(b',')?;
        let if_false = self.typed_operand()?;
        self.annotations()?;
        self.out.select(flags, condition, if_true, if_false)
    }

    fn phi(&mut self) -> Result<Operand> {
        self.flags();
        let ty = self.ty()?;
        let (phi, position) = self.out.phi(ty)?;
        let mut more = self.cursor.peek() == b'[';
        while more {
            self.cursor.expect(b'[')?;
            let value = self.phi_operand(ty)?;
            self.cursor.expect(b',')?;
            let from = self.block_name()?;
            self.cursor.expect(b']')?;
            self.out.add_incoming(position, from, value)?;
            more = self.another_operand();
        }
        self.annotations().map(|_| phi)
    }

    fn shuffle(&mut self) -> Result<Value> {
        let [first, second] = self.typed_values()?;
        self.cursor.expect(b',')?;
        let (start, ty) = (self.cursor, self.value_type()?);
        let mut mask = std::mem::take(&mut self.buffers.mask);
        mask.clear();
        let limit = 2 * u64::from(self.out.func.ty(first).lanes());
        if self.cursor.eat(b'<') {
            while self.cursor.more_items(b'>', mask.is_empty())? {
                mask.push(self.mask_entry(limit)?);
            }
        } else if self.cursor.eat_word("splat") {
            self.cursor.expect(b'(')?;
            mask.resize(ty.lanes() as usize, self.mask_entry(limit)?);
            self.cursor.expect(b')')?;
        } else {
            let entry = if self.cursor.eat_word("zeroinitializer") { 0 } else { self.undefined_lane()? };
            mask.resize(ty.lanes() as usize, entry);
        }
        if ty != Type::I32.vector(mask.len() as u32) || mask.len() != ty.lanes() as usize {
            return Err(start.error(format!("this mask of {} lanes is not a `{ty}`", mask.len())));
        }
        self.annotations()?;
        let result = self.out.shuffle(first, second, &mask);
        self.buffers.mask = mask;
        result
    }

    #[inline]
    fn mask_entry(&mut self, limit: u64) -> Result<u32> {
        self.cursor.expect_word("i32")?;
        let start = self.cursor;
        match self.cursor.short_integer() {
            Some(lane) if lane < limit => Ok(lane as u32),
            Some(_) => Err(start.error("this lane is in neither vector")),
            None => self.undefined_lane(),
        }
    }

    fn undefined_lane(&mut self) -> Result<u32> {
        let found = self.cursor.eat_word("poison") || self.cursor.eat_word("undef");
        if found { Ok(u32::MAX) } else { Err(self.cursor.expected("a constant lane")) }
    }

    /// The indices that end `extractvalue` and `insertvalue`.
    fn index_path(&mut self) -> Result<SmallVec<[u64; 4]>> {
        self.cursor.expect(b',')?;
        let mut path = SmallVec::from_elem(self.cursor.number()?, 1);
        while self.another_operand() {
            path.push(self.cursor.number()?);
        }
        self.annotations().map(|_| path)
    }

    fn element_ptr(&mut self) -> Result<Value> {
        let (flags, source) = (self.flags(), self.ty()?);
        let mut operands = SmallVec::<[Value; 8]>::new();
        while self.another_operand() {
            operands.push(self.typed_value()?);
        }
        self.annotations()?;
        self.out.element_ptr(source, flags & (Flags::NSW | Flags::NUW), &operands)
    }

    fn alloca(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        let (mut count, mut align, mut space) = (None, None, AddressSpace::FLAT);
        while self.another_operand() {
            if self.cursor.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(given) = self.address_space()? {
                space = given;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        self.annotations()?;
        self.out.alloca(ty, count, align, space)
    }

    #[inline]
    fn volatility(&mut self) -> Access {
        Access { hints: if self.cursor.eat_word("volatile") { Access::VOLATILE } else { 0 }, ..Access::default() }
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.cursor.eat_known(names::ordering).ok_or_else(|| self.cursor.expected("an ordering such as `monotonic`"))
    }

    /// An optional scope, and an ordering.
    fn synchronisation(&mut self, access: &mut Access) -> Result<()> {
        if self.cursor.eat_word("syncscope") {
            self.cursor.expect(b'(')?;
            let (start, name) = (self.cursor.span(), self.cursor.raw_string()?);
            self.out.set_scope(access, name).map_err(|error| error.at(start))?;
            self.cursor.expect(b')')?;
        }
        access.ordering = self.ordering()?;
        Ok(())
    }

    /// The pointer and all that follows it in a load or store.
    #[inline]
    fn accessed_pointer(&mut self, is_atomic: bool, access: &mut Access) -> Result<(Value, Annotations)> {
        self.cursor.expect(b',')?;
        let pointer = self.typed_value()?;
        if is_atomic {
            self.synchronisation(access)?;
        }
        Ok((pointer, self.annotations()?))
    }

    fn load(&mut self) -> Result<Operand> {
        let (is_atomic, mut access, ty) = (self.cursor.eat_word("atomic"), self.volatility(), self.ty()?);
        let (pointer, notes) = self.accessed_pointer(is_atomic, &mut access)?;
        self.out.load(ty, pointer, access, notes)
    }

    fn store(&mut self) -> Result<()> {
        let (is_atomic, mut access, value) = (self.cursor.eat_word("atomic"), self.volatility(), self.typed_operand()?);
        let (pointer, notes) = self.accessed_pointer(is_atomic, &mut access)?;
        self.out.store(value, pointer, access, notes)
    }

    fn atomic(&mut self) -> Result<Value> {
        let mut access = self.volatility();
        let op = self.cursor.eat_known(names::atomic).ok_or_else(|| self.cursor.expected("an atomic operation"))?;
        let [pointer, value] = self.typed_values()?;
        self.synchronisation(&mut access)?;
        let notes = self.annotations()?;
        Ok(self.out.atomic(op, pointer, value, access, notes))
    }

    fn compare_swap(&mut self) -> Result<Operand> {
        self.cursor.eat_word("weak");
        let (mut access, operands) = (self.volatility(), self.typed_values()?);
        self.synchronisation(&mut access)?;
        let (failure, notes) = (self.ordering()?, self.annotations()?);
        self.out.compare_swap(operands, access, failure, notes)
    }

    fn terminator(&mut self, word: &str, function: FuncId) -> Result<()> {
        match word {
            "br" if self.cursor.at_word("label") => {
                let target = self.label()?;
                self.out.jump(target)?;
            }
            "br" => {
                let condition = self.typed_value()?;
                self.cursor.expect(b',')?;
                let if_true = self.label()?;
                self.cursor.expect(b',')?;
                let if_false = self.label()?;
                self.out.branch(condition, if_true, if_false)?;
            }
            "ret" => {
                let ty = self.ty()?;
                let result = if ty == Ty::VOID { Operand::VOID } else { self.operand(ty)? };
                self.out.ret(function, result)?;
            }
            "switch" => {
                let value = self.typed_value()?;
                self.cursor.expect(b',')?;
                let default = self.label()?;
                self.cursor.expect(b'[')?;
                let mut cases = Vec::new();
                while !self.cursor.eat(b']') {
                    let case = self.typed_value()?;
                    self.cursor.expect(b',')?;
                    cases.push((case, self.label()?));
                }
                self.out.switch(value, default, &cases)?;
            }
            _ => self.out.unreachable(),
        }
        self.annotations().map(|notes| self.out.annotate_terminator(notes))
    }

    fn tail_call(&mut self) -> Result<Operand> {
        self.cursor.expect_word("call")?;
        self.call()
    }

    fn call(&mut self) -> Result<Operand> {
        let flags = self.flags();
        let (space, ty) = match self.usual_type() {
            Some(ty) => (None, Ty::Value(ty)),
            None => {
                self.convention()?;
                self.param_attributes()?;
                (self.address_space()?, self.ty()?)
            }
        };
        let space = space.unwrap_or(self.out.in_layout(AddressSpace::FLAT));
        let signature = self.out.types.signature(ty);
        let (result, fixed) = signature.map_or((ty, None), |it| (it.result, it.variadic.then_some(it.params.len())));
        let (callee_span, callee) = (self.cursor.span(), self.callee(space)?);
        let mut arguments = std::mem::take(&mut self.buffers.arguments);
        arguments.clear();
        let keeps_metadata = self.out.reads_metadata(&callee);
        self.arguments(&mut arguments, keeps_metadata)?;
        self.skip_call_attributes()?;
        let flags = flags | self.annotations()?.flags;
        if let Some(fixed) = fixed {
            arguments = self.out.pack_arguments(&callee, fixed, &arguments)?;
        }
        let result = self.out.call(callee, result, flags, &arguments).map_err(|error| error.at(callee_span));
        self.buffers.arguments = arguments;
        result
    }

    fn callee(&mut self, space: AddressSpace) -> Result<Callee> {
        if self.cursor.peek() == b'@' {
            return self.symbol().map(Callee::Symbol);
        }
        if !self.cursor.eat_word("asm") {
            return self.value(Type::ptr(space)).map(Callee::Pointer);
        }
        while ["sideeffect", "alignstack", "inteldialect", "unwind"].iter().any(|word| self.cursor.eat_word(word)) {}
        let template = self.cursor.string()?.into();
        self.cursor.expect(b',')?;
        Ok(Callee::Assembly { template, constraints: self.cursor.string()?.into() })
    }

    fn arguments(&mut self, arguments: &mut Vec<Argument>, keeps_metadata: bool) -> Result<()> {
        self.cursor.expect(b'(')?;
        let mut is_first = true;
        while self.cursor.more_items(b')', std::mem::take(&mut is_first))? {
            let start = self.cursor;
            match self.ty()? {
                Ty::Metadata if keeps_metadata => {
                    let operand = self.metadata()?;
                    self.out.metadata_operands.push(operand);
                }
                Ty::Metadata if self.cursor.peek() == b'!' => self.skip_metadata()?,
                Ty::Metadata => {
                    let ty = self.ty()?;
                    if self.cursor.peek() == b'%' {
                        self.cursor.name().map(drop)
                    } else {
                        self.constant(ty).map(drop)
                    }?;
                }
                Ty::Label => return Err(start.expected("the type of a value")),
                ty => {
                    let attributes = self.param_attributes()?;
                    arguments.push(Argument { operand: self.operand(ty)?, attributes });
                }
            }
        }
        Ok(())
    }

    /// Passes function attributes and operand bundles. A bare word that follows could also begin the next instruction.
    #[inline]
    fn skip_call_attributes(&mut self) -> Result<()> {
        loop {
            match self.cursor.peek() {
                b'#' if self.cursor.byte(1).is_ascii_digit() => drop(self.cursor.name()?),
                b'[' => self.cursor.skip_group(b'[', b']')?,
                b'"' if self.cursor.peek_name(0).is_some_and(|(_, length)| self.cursor.byte(length) != b':') => {
                    self.cursor.raw_string()?;
                    if self.cursor.eat(b'=') {
                        self.cursor.raw_string()?;
                    }
                }
                b'a'..=b'z' if !self.cursor.starts_line() && !starts_statement(self.cursor.peek_word()) => {
                    self.cursor.word();
                    self.cursor.skip_arguments()?;
                }
                _ => return Ok(()),
            }
        }
    }
}

/// Whether a word begins an instruction that is usually written without a name.
fn starts_statement(word: &str) -> bool {
    matches!(
        word,
        "store" | "call" | "tail" | "musttail" | "notail" | "br" | "ret" | "switch" | "unreachable" | "fence"
    )
}
