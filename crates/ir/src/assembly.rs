//! Inline assembly: a template, and constraints in LLVM's notation that say where its operands must be.

use crate::Type;
use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AssemblyId(u32);
entity_impl!(AssemblyId, "asm");

/// Operands and results are `i32`, `i64`, vectors of `i32`, or `i1` for a lane mask in SGPRs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembly {
    pub template: String,
    /// The outputs, the inputs and the clobbers, with commas between.
    pub constraints: String,
    /// One for each output.
    pub results: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Output,
    /// An output that is written before the inputs are all read.
    EarlyOutput,
    Input,
    Clobber,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint<'a> {
    pub direction: Direction,
    /// Letters such as `v`, a register in braces, or the number of the output whose register an input shares.
    pub code: &'a str,
}

impl<'a> Constraint<'a> {
    pub fn list(text: &'a str) -> impl Iterator<Item = Constraint<'a>> + Clone {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| {
            let prefixes = [("=&", Direction::EarlyOutput), ("=", Direction::Output), ("~", Direction::Clobber)];
            let found =
                prefixes.into_iter().find_map(|(prefix, direction)| Some((direction, item.strip_prefix(prefix)?)));
            let (direction, code) = found.unwrap_or((Direction::Input, item));
            Constraint { direction, code }
        })
    }

    pub fn is_output(self) -> bool {
        matches!(self.direction, Direction::Output | Direction::EarlyOutput)
    }

    /// The name between the braces.
    pub fn register(self) -> Option<&'a str> {
        self.code.split_once('{')?.1.strip_suffix('}')
    }

    pub fn tied_output(self) -> Option<usize> {
        self.code.parse().ok().filter(|_| self.direction == Direction::Input)
    }

    /// Whether it asks for registers that the whole wave shares.
    pub fn is_scalar(self) -> bool {
        match self.register() {
            Some(name) => name.starts_with("vcc") || !name.starts_with(['v', 'a']),
            None => self.code.contains(['s', 'r']) && !self.code.contains(['v', 'V']),
        }
    }
}
