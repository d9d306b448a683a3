//! Assembles one instruction.
//!
//! `wavecc-isa` reads operands whose values are known. If it stops at a label or a symbol from further on, that operand
//! is read as an expression here, and the instruction is assembled with a stand-in that a fixup replaces.

use std::cell::Cell;

use wavecc_isa::{Op, Operand, ParseError, Parsed};

use super::cursor::Cursor;
use super::expression::Expression;
use super::{Assembler, AssemblyError, FixupKind, Meaning, Result};
use crate::instructions::{PLACEHOLDER, label_operand};

impl Assembler<'_> {
    pub(super) fn instruction(&mut self, line: Cursor) -> Result<()> {
        let met_symbol = Cell::new(false);
        let error = match self.parse(line.rest, &met_symbol) {
            Ok(parsed) => return self.encode(line, &parsed).map(drop),
            Err(error) => error,
        };
        let column = line.rest.floor_char_boundary(error.column - 1);
        let error = AssemblyError { offset: line.offset() + column, message: error.message };
        let mut at_error = line;
        at_error.take(column);
        let is_local_label =
            at_error.word().strip_suffix(['b', 'f']).is_some_and(|number| number.parse::<u32>().is_ok());
        if !(met_symbol.get() || is_local_label || line.rest[column..].starts_with('"')) {
            return Err(error);
        }

        let mut operand = line;
        let is_branch = Op::spelled(operand.word()).any(|op| label_operand(op).is_some());
        if let Some(comma) = line.rest[..column].rfind(',') {
            operand = line;
            operand.take(comma + 1);
        }
        let (start, before) = (operand, &line.rest[..line.rest.len() - operand.rest.len()]);
        let expression = self.expression(&mut operand)?;
        if !(operand.rest.is_empty() || operand.rest.starts_with(',') || operand.rest.starts_with("::")) {
            return Err(error);
        }
        let stand_in = match expression {
            Expression::Number(number) => number,
            _ if is_branch => 0,
            _ => PLACEHOLDER.into(),
        };
        let parsed = self.parse(&format!("{before}{stand_in} {}", operand.rest), &met_symbol).map_err(|second| {
            match second.column - 1 {
                column if column == before.len() => error,
                column => AssemblyError { offset: line.offset() + column.min(before.len()), message: second.message },
            }
        })?;
        let ((section, offset), bytes) = (self.place(), self.encode(line, &parsed)?);
        match expression {
            Expression::Number(_) => {}
            _ if is_branch => self.defer(start, expression, FixupKind::Branch((section, offset))),
            _ if bytes.ends_with(&PLACEHOLDER.to_le_bytes()) => {
                self.defer(start, expression, FixupKind::Literal((section, offset + bytes.len() as u64 - 4)));
            }
            _ => return start.fail("this operand must be a number that is known here"),
        }
        Ok(())
    }

    fn parse(&self, text: &str, met_symbol: &Cell<bool>) -> std::result::Result<Parsed, ParseError> {
        wavecc_isa::parse_with(&self.unit.target, text, &|name| {
            let value = self.names.get(name).and_then(|&id| self.evaluate_number(&Expression::Symbol(id, None)).ok());
            met_symbol.set(met_symbol.get() || value.is_none());
            value
        })
    }

    fn encode(&mut self, at: Cursor, parsed: &Parsed) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        parsed.encode(&self.unit.target, &mut bytes).or_else(|error| at.fail(error.to_string()))?;
        self.emit(at, &bytes, 1)?;
        for &operand in [parsed.inst].iter().chain(&parsed.dual).flat_map(|inst| inst.dst.iter().chain(&inst.src)) {
            let (counter, end) = match operand {
                Operand::Vgpr { index, dwords } => (".amdgcn.next_free_vgpr", i64::from(index) + i64::from(dwords)),
                Operand::Sgpr { index, dwords } => (".amdgcn.next_free_sgpr", i64::from(index) + i64::from(dwords)),
                _ => continue,
            };
            if let Meaning::Equals(Expression::Number(count)) = &mut self.meanings[self.names[counter].index()] {
                *count = end.max(*count);
            }
        }
        Ok(bytes)
    }
}
