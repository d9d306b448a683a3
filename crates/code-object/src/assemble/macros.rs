//! Macros, repetition and conditions. Each takes its whole body from the input and pushes back what is to be read.

use std::collections::HashMap;
use std::rc::Rc;

use super::cursor::{Cursor, Statement, is_name_character};
use super::{Assembler, Result};

const MAX_EXPANDED_BYTES: usize = 1 << 25;
/// What a line costs beyond its text.
const LINE_COST: usize = 32;
/// For calls of macros, and for blocks of one kind, where each level reads its body again.
const MAX_NESTING: isize = 256;

#[derive(Default)]
pub(super) struct Macros<'a> {
    definitions: HashMap<String, Rc<Macro<'a>>>,
    /// The value of `\@`.
    expansions: usize,
    expanded_bytes: usize,
    /// That of the current statement, and so of what it pushes.
    pub depth: u16,
}

struct Macro<'a> {
    /// Names and default values.
    parameters: Vec<(String, String)>,
    body: Vec<Statement<'a>>,
}

impl Macros<'_> {
    pub fn contains(&self, name: &str) -> bool {
        !self.definitions.is_empty() && self.definitions.contains_key(name)
    }
}

fn first_word<'a>(statement: &'a Statement) -> &'a str {
    Cursor::new(statement).word()
}

/// Which kind of block a directive opens or closes, by the directive that closes it.
fn nesting(word: &str) -> Option<(&'static str, isize)> {
    Some(match word {
        ".macro" => (".endm", 1),
        ".endm" | ".endmacro" => (".endm", -1),
        ".rept" | ".irp" => (".endr", 1),
        ".endr" => (".endr", -1),
        ".if" | ".ifdef" | ".ifndef" | ".ifeq" | ".ifne" => (".endif", 1),
        ".endif" => (".endif", -1),
        _ => return None,
    })
}

/// Splits at commas outside brackets, or at spaces if there are no such commas.
fn split_arguments(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        c == ',' && depth == 0
    };
    let arguments: Vec<&str> = text.split(is_separator).map(str::trim).collect();
    if arguments.len() == 1 && !text.contains(['+', '-', '*', '/', '(', '=']) {
        text.split_whitespace().collect()
    } else {
        arguments
    }
}

/// It gives up on a result that is beyond the limit already.
fn substitute(mut text: &str, bindings: &[(String, String)], expansion: usize) -> String {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once('\\').filter(|_| result.len() <= MAX_EXPANDED_BYTES) {
        result += before;
        let (name, rest) = after.split_at(after.find(|c| !is_name_character(c)).unwrap_or(after.len()));
        text = if let Some((_, value)) = bindings.iter().find(|binding| binding.0 == name) {
            result += value;
            rest
        } else if let Some(rest) = after.strip_prefix('@') {
            result += &expansion.to_string();
            rest
        } else {
            after.strip_prefix("()").unwrap_or_else(|| {
                result.push('\\');
                after
            })
        };
    }
    result + text
}

impl<'a> Assembler<'a> {
    pub(super) fn macro_directive(&mut self, name: &str, at: Cursor, cursor: &mut Cursor) -> Result<()> {
        match name {
            ".macro" => {
                let name = cursor.name()?.into_owned();
                let parameter = |text: &str| {
                    let (name, default) = text.split_once('=').unwrap_or((text, ""));
                    (name.trim_end_matches(":req").into(), default.into())
                };
                let list = cursor.take(cursor.rest.len()).split([',', ' ', '\t']);
                let parameters = list.filter(|text| !text.is_empty()).map(parameter).collect();
                let body = self.body(".endm", at)?;
                self.macros.definitions.insert(name, Rc::new(Macro { parameters, body }));
            }
            ".purgem" => _ = self.macros.definitions.remove(&*cursor.name()?),
            ".rept" => {
                let (count, body) = (self.count(cursor)?, self.body(".endr", at)?);
                (0..count).try_for_each(|_| self.push(&body, &[], at))?;
            }
            ".irp" => {
                let (parameter, body) = (cursor.name()?, self.body(".endr", at)?);
                cursor.expect(",")?;
                for value in split_arguments(cursor.take(cursor.rest.len())).into_iter().rev() {
                    self.push(&body, &[(parameter.to_string(), value.into())], at)?;
                }
            }
            _ if nesting(name) == Some((".endif", 1)) => self.condition(name, at, cursor)?,
            _ if nesting(name).is_some() || name.starts_with(".else") => {
                return at.fail(format!("no block is open for this `{name}`"));
            }
            _ => return at.fail(format!("unknown directive `{name}`")),
        }
        Ok(())
    }

    /// Takes the lines up to the matching `end`.
    fn body(&mut self, end: &str, at: Cursor) -> Result<Vec<Statement<'a>>> {
        let (mut body, mut depth) = (Vec::new(), 1);
        while let Some(statement) = self.input.pop() {
            depth += nesting(first_word(&statement)).filter(|&(kind, _)| kind == end).map_or(0, |(_, step)| step);
            if depth == 0 {
                return Ok(body);
            }
            if depth > MAX_NESTING {
                return Cursor::new(&statement).fail(format!("blocks can nest at most {MAX_NESTING} deep"));
            }
            body.push(statement);
        }
        at.fail(format!("this block has no `{end}`"))
    }

    fn push(&mut self, body: &[Statement<'a>], bindings: &[(String, String)], at: Cursor) -> Result<()> {
        self.count_expansion(bindings.iter().map(|binding| binding.1.len() + 1).sum(), at)?;
        for line in body.iter().rev() {
            let text = if line.text.contains('\\') {
                substitute(&line.text, bindings, self.macros.expansions).into()
            } else {
                line.text.clone()
            };
            self.count_expansion(text.len().max(line.text.len()), at)?;
            self.input.push(Statement { text, offset: line.offset, depth: self.macros.depth });
        }
        Ok(())
    }

    fn count_expansion(&mut self, bytes: usize, at: Cursor) -> Result<()> {
        self.macros.expanded_bytes += bytes + LINE_COST;
        if self.macros.expanded_bytes > MAX_EXPANDED_BYTES {
            at.fail("macros and repeats expand to more than 32 MiB")
        } else {
            Ok(())
        }
    }

    pub(super) fn expand_macro(&mut self, name: &str, at: Cursor, arguments: Cursor) -> Result<()> {
        self.macros.depth += 1;
        if self.macros.depth as isize > MAX_NESTING {
            return at.fail(format!("macros can expand at most {MAX_NESTING} deep"));
        }
        let definition = Rc::clone(&self.macros.definitions[name]);
        let mut bindings = definition.parameters.clone();
        for (position, argument) in
            split_arguments(arguments.rest).into_iter().enumerate().filter(|(_, text)| !text.is_empty())
        {
            let named = argument
                .split_once('=')
                .and_then(|(name, value)| Some((bindings.iter().position(|binding| binding.0 == name.trim())?, value)));
            let (position, value) = named.unwrap_or((position, argument));
            let Some(binding) = bindings.get_mut(position) else {
                return arguments.fail(format!("`{name}` takes {} arguments", definition.parameters.len()));
            };
            binding.1 = value.into();
        }
        self.push(&definition.body, &bindings, at)?;
        self.macros.expansions += 1;
        Ok(())
    }

    fn condition(&mut self, directive: &str, at: Cursor, cursor: &mut Cursor) -> Result<()> {
        let mut holds = match directive {
            ".ifdef" | ".ifndef" => {
                self.names.get(&*cursor.name()?).is_some_and(|&id| self.is_defined(id)) == (directive == ".ifdef")
            }
            _ => (self.number(cursor)? == 0) == (directive == ".ifeq"),
        };
        let (mut chosen, mut depth) = (Vec::new(), 0);
        for statement in self.body(".endif", at)? {
            let mut line = Cursor::new(&statement);
            match line.word() {
                ".else" | ".elseif" if depth == 0 && holds => break,
                ".else" if depth == 0 => holds = true,
                ".elseif" if depth == 0 => holds = self.number(&mut line)? != 0,
                word => {
                    depth += nesting(word).filter(|&(kind, _)| kind == ".endif").map_or(0, |(_, step)| step);
                    chosen.extend(holds.then_some(statement));
                }
            }
        }
        self.input.extend(chosen.into_iter().rev());
        Ok(())
    }
}
