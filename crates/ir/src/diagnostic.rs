//! Errors that say where, what, and what to do.

use std::fmt;

/// A byte offset into the source text, or a site of the module's source map. IR from the builder may have neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span(u32);

impl Span {
    pub const NONE: Span = Span(0);
    const FIRST_SITE: u32 = 1 << 31;

    #[inline]
    pub fn at(offset: usize) -> Span {
        if offset < Span::FIRST_SITE as usize - 1 { Span(offset as u32 + 1) } else { Span::NONE }
    }

    pub fn offset(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1).filter(|_| self.0 < Span::FIRST_SITE)
    }

    pub(crate) fn of_site(index: usize) -> Span {
        u32::try_from(index + Span::FIRST_SITE as usize).map_or(Span::NONE, Span)
    }

    pub(crate) fn site(self) -> Option<usize> {
        self.0.checked_sub(Span::FIRST_SITE).map(|index| index as usize)
    }
}

/// Why an input was refused. It is boxed so that a `Result` of it stays small on the hot path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Report>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Report {
    span: Span,
    message: String,
    notes: Vec<String>,
    help: Option<String>,
}

impl Diagnostic {
    #[cold]
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Report { span, message: message.into(), notes: Vec::new(), help: None }))
    }

    /// The same complaint about another place.
    pub fn at(mut self, span: Span) -> Diagnostic {
        self.0.span = span;
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Diagnostic {
        self.0.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.0.help = Some(help.into());
        self
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    pub fn advice(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.notes().iter().try_for_each(|note| write!(f, "\nnote: {note}"))?;
        self.advice().map_or(Ok(()), |help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Diagnostic {}
