//! The one error type.

use std::fmt;

use wavecc_driver::Diagnostic;
use wavecc_driver::ir::Span;
use wavecc_driver::ir::input::{Kind, Place, decode};

/// Why an input was refused, or a simulated launch stopped.
///
/// It displays as `line:column: message`, followed by any lines of notes and advice.
#[derive(Clone, Debug)]
pub struct Error {
    diagnostic: Diagnostic,
    position: Option<(usize, usize)>,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { diagnostic: Diagnostic::error(Span::NONE, message.to_string()), position: None }
    }

    /// A reader's complaint about what should have been a code object.
    pub(crate) fn in_object(message: impl fmt::Display, object: &[u8]) -> Self {
        Self { diagnostic: Kind::CodeObject.explain(object, Self::new(message).diagnostic), position: None }
    }

    /// `source` is what the diagnostic's span points into.
    pub(crate) fn in_source(diagnostic: Diagnostic, source: &[u8]) -> Self {
        let offset = diagnostic.span().offset().filter(|_| !source.is_empty() && !wavecc_llvm::is_bitcode(source));
        let position = offset.map(|offset| {
            let text = decode(source);
            let place = Place::find(&text, offset);
            (place.line_number, place.column())
        });
        Self { diagnostic, position }
    }

    /// What is wrong, without the position, notes and advice.
    pub fn message(&self) -> &str {
        self.diagnostic.message()
    }

    /// The line and the column, both from 1, if the source is text and the fault has a place in it.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.position
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.position.iter().try_for_each(|(line, column)| write!(f, "{line}:{column}: "))?;
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Error {}
