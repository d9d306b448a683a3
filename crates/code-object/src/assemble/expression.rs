//! Expressions, with GNU assembler's precedence and the functions that LLVM's AMDGPU output uses.
//!
//! A symbol whose value is a known number is replaced as it is read, so `.set` may change it later. Any other waits
//! until the end of the file.

use wavecc_isa::Target;

use super::cursor::{Cursor, parse_integer};
use super::{Assembler, Meaning, Result};
use crate::{Definition, RelocationKind, SymbolId};

/// Bounds the recursion of reading and of evaluating.
const MAX_DEPTH: usize = 256;
/// The steps of evaluation that any file may take. Each byte of it adds some.
pub(super) const FUEL: u64 = 1 << 22;

#[derive(Clone, Debug)]
pub(super) enum Expression {
    Number(i64),
    Symbol(SymbolId, Option<RelocationKind>),
    /// An operator or a function, by its spelling.
    Apply(&'static str, Vec<Expression>),
}

/// `plus - minus + number`.
#[derive(Clone, Copy, Default)]
pub(super) struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub number: i64,
    /// From a specifier such as `@rel32@lo`.
    pub kind: Option<RelocationKind>,
}

impl Value {
    pub fn as_number(&self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.number)
    }
}

/// Longer spellings come before their prefixes.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 19] = [
    ("||", 1), ("&&", 2), ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<<", 6), (">>", 6), ("<", 3), (">", 3),
    ("+", 4), ("-", 4), ("|", 5), ("^", 5), ("&", 5), ("*", 6), ("/", 6), ("%", 6),
];
pub(super) const FUNCTIONS: [&str; 6] = ["max", "or", "alignto", "totalnumvgprs", "extrasgprs", "occupancy"];

fn apply(target: &Target, operation: &str, operands: &[i64]) -> Option<i64> {
    let truth = |holds: bool| -i64::from(holds);
    let count = |number: i64| u16::try_from(number).ok().map(u32::from);
    Some(match (operation, operands) {
        ("-", &[a]) => a.wrapping_neg(),
        ("+", &[a]) => a,
        ("~", &[a]) => !a,
        ("!", &[a]) => (a == 0).into(),
        ("||", &[a, b]) => (a != 0 || b != 0).into(),
        ("&&", &[a, b]) => (a != 0 && b != 0).into(),
        ("==", &[a, b]) => truth(a == b),
        ("!=" | "<>", &[a, b]) => truth(a != b),
        ("<", &[a, b]) => truth(a < b),
        ("<=", &[a, b]) => truth(a <= b),
        (">", &[a, b]) => truth(a > b),
        (">=", &[a, b]) => truth(a >= b),
        ("+", &[a, b]) => a.wrapping_add(b),
        ("-", &[a, b]) => a.wrapping_sub(b),
        ("|", &[a, b]) => a | b,
        ("^", &[a, b]) => a ^ b,
        ("&", &[a, b]) => a & b,
        ("*", &[a, b]) => a.wrapping_mul(b),
        ("/", &[a, b]) => a.checked_div(b)?,
        ("%", &[a, b]) => a.checked_rem(b)?,
        ("<<", &[a, b]) => a.checked_shl(b.try_into().ok()?)?,
        (">>", &[a, b]) => (a as u64).checked_shr(b.try_into().ok()?)? as i64,
        ("max", _) => *operands.iter().max()?,
        ("or", _) => operands.iter().fold(0, |bits, operand| bits | operand),
        ("alignto", &[a, b]) => (a as u64).checked_next_multiple_of(b as u64)? as i64,
        ("totalnumvgprs", &[agprs, vgprs]) => target.total_vgprs(count(vgprs)?, count(agprs)?).into(),
        ("extrasgprs", &[vcc, flat_scratch, _xnack]) => target.extra_sgprs(vcc != 0, flat_scratch != 0).into(),
        _ => return None,
    })
}

impl Assembler<'_> {
    pub(super) fn expression(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        self.binary(cursor, 0, 0)
    }

    /// An expression whose value must be known here.
    pub(super) fn number(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let start = *cursor;
        let expression = self.expression(cursor)?;
        self.evaluate_number(&expression).or_else(|message| start.fail(message))
    }

    fn binary(&mut self, cursor: &mut Cursor, weakest: u8, mut depth: usize) -> Result<Expression> {
        let mut left = self.primary(cursor, depth)?;
        while let Some(&(operator, strength)) = OPERATORS.iter().find(|(operator, _)| cursor.rest.starts_with(operator))
            && strength > weakest
        {
            cursor.eat(operator);
            depth += usize::from(!matches!(left, Expression::Number(_)));
            let right = self.binary(cursor, strength, depth + 1)?;
            left = self.fold(operator, vec![left, right]);
        }
        Ok(left)
    }

    fn fold(&self, operation: &'static str, operands: Vec<Expression>) -> Expression {
        let number = |operand: &Expression| if let Expression::Number(number) = *operand { Some(number) } else { None };
        let numbers: Option<Vec<i64>> = operands.iter().map(number).collect();
        let value = numbers.and_then(|numbers| apply(&self.unit.target, operation, &numbers));
        value.map_or(Expression::Apply(operation, operands), Expression::Number)
    }

    fn primary(&mut self, cursor: &mut Cursor, depth: usize) -> Result<Expression> {
        let start = *cursor;
        if depth > MAX_DEPTH {
            return cursor.fail("this expression is nested too deeply");
        }
        if let Some(operator) = ["-", "+", "~", "!"].into_iter().find(|operator| cursor.eat(operator)) {
            let operand = self.primary(cursor, depth + 1)?;
            return Ok(self.fold(operator, vec![operand]));
        }
        if cursor.eat("(") {
            let inner = self.binary(cursor, 0, depth + 1)?;
            return cursor.expect(")").map(|()| inner);
        }
        if let [b'\'', character, b'\'', ..] = *cursor.rest.as_bytes() {
            cursor.take(3);
            return Ok(Expression::Number(character.into()));
        }
        if cursor.rest.starts_with(|c: char| c.is_ascii_digit()) {
            let word = cursor.word();
            let number = parse_integer(word).map(|number| Expression::Number(number as i64));
            let label = || self.numbered_label(word).map(|id| Expression::Symbol(id, None));
            return number.or_else(label).map_or_else(|| start.fail(format!("`{word}` is not a number")), Ok);
        }
        let name = cursor.name().or_else(|_| start.fail("expected an expression"))?;
        if let Some(function) = FUNCTIONS.into_iter().find(|&function| function == name && cursor.eat("(")) {
            let mut operands = vec![self.binary(cursor, 0, depth + 1)?];
            while cursor.eat(",") {
                operands.push(self.binary(cursor, 0, depth + 1)?);
            }
            return cursor.expect(")").map(|()| self.fold(function, operands));
        }
        let id = if name == "." && start.rest.starts_with('.') { self.here() } else { self.symbol(&name) };
        let kind = RelocationKind::from_specifier(cursor.rest);
        kind.map(|kind| cursor.eat(kind.specifier()));
        match self.meanings[id.index()] {
            _ if cursor.rest.starts_with('@') => cursor.fail("unknown relocation specifier"),
            Meaning::Equals(Expression::Number(number)) if kind.is_none() => Ok(Expression::Number(number)),
            _ => Ok(Expression::Symbol(id, kind)),
        }
    }

    pub(super) fn evaluate_number(&self, expression: &Expression) -> std::result::Result<i64, String> {
        let value = self.evaluate(expression)?;
        value.as_number().ok_or_else(|| {
            let symbol = &self.unit.symbols[value.plus.or(value.minus).map_or(0, SymbolId::index)];
            match symbol.definition {
                Definition::Undefined => format!("`{}` is not defined at this point", symbol.name),
                _ => "expected a number, but this is an address".into(),
            }
        })
    }

    pub(super) fn evaluate(&self, expression: &Expression) -> std::result::Result<Value, String> {
        self.evaluate_within(expression, 0)
    }

    fn evaluate_within(&self, expression: &Expression, depth: usize) -> std::result::Result<Value, String> {
        self.fuel.set(self.fuel.get().checked_sub(1).ok_or("the expressions of this file take too many steps")?);
        if depth > 2 * MAX_DEPTH {
            return Err("this depends on itself, or is nested too deeply".into());
        }
        let (operation, operands) = match expression {
            &Expression::Number(number) => return Ok(Value { number, ..Value::default() }),
            &Expression::Symbol(id, kind) => {
                return match (&self.meanings[id.index()], kind) {
                    (Meaning::Equals(definition), None) => self.evaluate_within(definition, depth + 1),
                    _ => Ok(Value { plus: Some(id), kind, ..Value::default() }),
                };
            }
            Expression::Apply(operation, operands) => (*operation, operands),
        };
        let mut values = Vec::with_capacity(operands.len());
        for operand in operands {
            values.push(self.evaluate_within(operand, depth + 1)?);
        }
        self.combine(operation, &values)
    }

    fn combine(&self, operation: &str, values: &[Value]) -> std::result::Result<Value, String> {
        if let Some(numbers) = values.iter().map(Value::as_number).collect::<Option<Vec<_>>>() {
            let number = apply(&self.unit.target, operation, &numbers);
            return Ok(Value {
                number: number.ok_or_else(|| format!("`{operation}` is not defined for {numbers:?}"))?,
                ..Value::default()
            });
        }
        let negated =
            |value: Value| Value { plus: value.minus, minus: value.plus, number: value.number.wrapping_neg(), ..value };
        let sum = match (operation, values) {
            ("+", &[a, b]) => self.add(a, b),
            ("-", &[a, b]) => self.add(a, negated(b)),
            _ => None,
        };
        let undefined = values
            .iter()
            .filter_map(|value| value.plus)
            .map(|id| &self.unit.symbols[id.index()])
            .find(|symbol| symbol.definition == Definition::Undefined);
        sum.ok_or_else(|| {
            undefined.map_or(format!("`{operation}` cannot take these addresses"), |symbol| {
                format!("`{}` is not defined", symbol.name)
            })
        })
    }

    fn add(&self, a: Value, b: Value) -> Option<Value> {
        let either = |a: Option<SymbolId>, b| if a.and(b).is_some() { None } else { Some(a.or(b)) };
        let (plus, minus) = (either(a.plus, b.plus)?, either(a.minus, b.minus)?);
        let sum = Value { plus, minus, number: a.number.wrapping_add(b.number), kind: a.kind.or(b.kind) };
        match (plus.and_then(|id| self.place_of(id)), minus.and_then(|id| self.place_of(id))) {
            (Some((home, end)), Some((other, start))) if home == other && sum.kind.is_none() => {
                Some(Value { number: sum.number.wrapping_add(end.wrapping_sub(start) as i64), ..Value::default() })
            }
            _ => Some(sum),
        }
    }
}
