//! Reads one line of assembly into a `Statement`, whose operands have no types yet. `bind` gives them their places.

use smallvec::SmallVec;

use super::cursor::{Cursor, ParseError, Result, error};
use super::operands::{Half, register};
use super::{bind, immediates, modifiers};
use crate::spelling::nearest;
use crate::{Form, Inst, Modifier, Op, Operand, Target, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parsed {
    pub inst: Inst,
    /// The second half of a VOPD pair.
    pub dual: Option<Inst>,
}

impl Parsed {
    /// Appends the bytes of the instruction or the pair.
    pub fn encode(&self, target: &Target, out: &mut Vec<u8>) -> std::result::Result<(), crate::EncodeError> {
        match &self.dual {
            Some(y) => crate::encode_dual(target, &self.inst, y, out),
            None => crate::encode(target, &self.inst, out),
        }
    }
}

pub(super) enum Value {
    Register(Operand, Option<Half>),
    /// The parts of an image address.
    List(SmallVec<[Operand; 4]>),
    Integer(i64),
    Float(f64),
}

pub(super) struct Argument {
    pub at: usize,
    pub value: Value,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    /// Written in `lit()`.
    pub literal: bool,
}

pub(super) struct Statement {
    pub at: usize,
    pub end: usize,
    pub op: Op,
    /// The forms that the mnemonic allows, the shortest first.
    pub forms: &'static [Form],
    pub arguments: SmallVec<[Argument; 6]>,
    /// With where each starts.
    pub modifiers: SmallVec<[(Modifier, u32, usize); 8]>,
}

/// Reads an instruction that is legal on `target`, in the shortest form that its mnemonic and operands allow.
/// A branch takes its offset in dwords, and `lit(x)` is a literal even where an inline constant would do.
pub fn parse(target: &Target, line: &str) -> std::result::Result<Parsed, ParseError> {
    parse_with(target, line, &|_| None)
}

/// Like `parse`, with `symbols` giving the value of each name in an expression.
pub fn parse_with(
    target: &Target,
    line: &str,
    symbols: &dyn Fn(&str) -> Option<i64>,
) -> std::result::Result<Parsed, ParseError> {
    let mut cursor = Cursor::new(line, symbols);
    let first = statement(&mut cursor, target)?;
    let is_dual = first.forms == [Form::DualX];
    let second = if is_dual { Some(cursor.expect("::").and_then(|()| statement(&mut cursor, target))?) } else { None };
    match second {
        _ if !cursor.rest().is_empty() => error(cursor.at, "expected the end of the line"),
        Some(second) if second.forms != [Form::DualX] => error(second.at, "expected a `v_dual_` instruction"),
        Some(second) => bind::pair(target, [&first, &second]).map(|[inst, y]| Parsed { inst, dual: Some(y) }),
        None => bind::single(target, &first).map(|inst| Parsed { inst, dual: None }),
    }
}

/// Reads a register, such as `s[4:5]` or `vcc`, that is all of `text`.
pub fn parse_register(text: &str) -> Option<Operand> {
    let mut cursor = Cursor::new(text, &|_| None);
    let (operand, half) = register(&mut cursor).ok()??;
    (half.is_none() && cursor.rest().is_empty()).then_some(operand)
}

const SUFFIXES: [(&str, &[Form]); 6] = [
    ("_e64_dpp", &[Form::E64Dpp, Form::E64Dpp8]),
    ("_e32", &[Form::Native]),
    ("_e64", &[Form::E64]),
    ("_sdwa", &[Form::Sdwa]),
    ("_dpp", &[Form::Dpp, Form::Dpp8, Form::E64Dpp, Form::E64Dpp8]),
    ("", &[Form::Native, Form::E64, Form::Sdwa, Form::Dpp, Form::Dpp8, Form::E64Dpp, Form::E64Dpp8]),
];

/// Takes this processor's name for an operation, or another generation's where that can mean only one thing.
fn find_op(target: &Target, name: &str, exists: impl Fn(Op) -> bool) -> Option<Op> {
    let candidates: SmallVec<[Op; 4]> = Op::spelled(name).filter(|&op| exists(op)).collect();
    let own = candidates.iter().copied().find(|&op| target.mnemonic(op) == name);
    own.or(candidates.first().copied().filter(|_| Op::spelled(name).count() == 1))
}

fn mnemonic(cursor: &mut Cursor, target: &Target) -> Result<(Op, &'static [Form])> {
    let (at, word) = (cursor.at, cursor.word().to_ascii_lowercase());
    let (name, forms): (String, &[Form]) = match word.strip_prefix("v_dual_") {
        Some(rest) => (format!("v_{rest}"), &[Form::DualX]),
        None => {
            let split =
                SUFFIXES.iter().find_map(|&(suffix, forms)| Some((word.strip_suffix(suffix)?.to_owned(), forms)));
            split.unwrap_or_default()
        }
    };
    let exists = |op| if forms == [Form::DualX] { target.has_form(op, Form::DualY) } else { target.supports(op) };
    if let Some(op) = find_op(target, &name, exists) {
        return Ok((op, forms));
    }
    if Op::spelled(&name).next().is_some() {
        return error(at, format!("{} does not have `{word}`", target.name()));
    }
    let known = Op::ALL.iter().filter(|&&op| target.supports(op)).map(|&op| target.mnemonic(op));
    match nearest(&name, known) {
        _ if word.is_empty() => error(at, "expected an instruction"),
        Some(known) => error(at, format!("unknown instruction `{word}`; did you mean `{known}`?")),
        None => error(at, format!("unknown instruction `{word}`")),
    }
}

fn statement(cursor: &mut Cursor, target: &Target) -> Result<Statement> {
    let at = cursor.at;
    let (op, forms) = mnemonic(cursor, target)?;
    let info = target.info(op);
    let (mut arguments, mut modifiers) = (SmallVec::new(), SmallVec::new());
    if info.unit == Unit::Export {
        let at = cursor.at;
        modifiers.push((Modifier::Target, modifiers::read_export_target(cursor)?, at));
    }
    let mut after_comma = false;
    while after_comma || !(cursor.rest().is_empty() || cursor.rest().starts_with("::")) {
        let at = cursor.at;
        match modifiers::read(cursor, target, info, after_comma)? {
            Some((modifier, _)) if modifiers.iter().any(|it: &(Modifier, _, _)| it.0 == modifier) => {
                return error(at, "this modifier is given twice");
            }
            Some((modifier, value)) => modifiers.push((modifier, value, at)),
            None => arguments.push(argument(cursor, target, op)?),
        }
        after_comma = cursor.eat(",");
    }
    Ok(Statement { at, end: cursor.at, op, forms, arguments, modifiers })
}

/// Whether a minus sign comes next that negates an operand rather than starts a number.
fn eat_negation(cursor: &mut Cursor) -> bool {
    let mut ahead = *cursor;
    let negates = ahead.eat("-") && {
        let mut probe = ahead;
        probe.eat("|") || probe.eat_call("abs") || !matches!(register(&mut probe), Ok(None))
    };
    if negates {
        *cursor = ahead;
    }
    negates
}

fn argument(cursor: &mut Cursor, target: &Target, op: Op) -> Result<Argument> {
    let at = cursor.at;
    let mut closers = SmallVec::<[&str; 4]>::new();
    let mut opened = |found: bool, closer| {
        closers.extend(found.then_some(closer));
        found
    };
    let sext = opened(cursor.eat_call("sext"), ")");
    let neg = eat_negation(cursor) || opened(cursor.eat_call("neg"), ")");
    let in_bars = opened(cursor.eat("|"), "|");
    let abs = in_bars || opened(cursor.eat_call("abs"), ")");
    let literal = opened(cursor.eat_call("lit"), ")");
    let value = value(cursor, target, op, in_bars && !literal)?;
    closers.iter().rev().try_for_each(|closer| cursor.expect(closer))?;
    Ok(Argument { at, value, neg, abs, sext, literal })
}

fn value(cursor: &mut Cursor, target: &Target, op: Op, in_bars: bool) -> Result<Value> {
    if let Some((operand, half)) = register(cursor)? {
        return Ok(Value::Register(operand, half));
    }
    if cursor.eat("[") {
        let mut parts = SmallVec::new();
        while parts.is_empty() || cursor.eat(",") {
            parts.push(register(cursor)?.map_or_else(|| error(cursor.at, "expected a register"), |it| Ok(it.0))?);
        }
        return cursor.expect("]").map(|()| Value::List(parts));
    }
    for source in target.info(op).src.iter().filter(|source| source.ty.is_immediate()) {
        if let Some(value) = immediates::read(cursor, target, source.ty)? {
            return Ok(Value::Integer(value.into()));
        }
    }
    match cursor.float() {
        Some(value) => Ok(Value::Float(value)),
        None => if in_bars { cursor.term() } else { cursor.integer() }.map(Value::Integer),
    }
}
