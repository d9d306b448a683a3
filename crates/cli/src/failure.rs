//! Why a command failed, and how that is shown.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use wavecc_driver::Diagnostic;
use wavecc_driver::ir::{Span, input};
use wavecc_driver::isa::TargetError;

pub(crate) const BAD_INPUT: u8 = 1;
pub(crate) const WRONG_USAGE: u8 = 2;

/// How much of a line is kept after the place of a fault.
const SHOWN_BYTES: usize = 1000;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) enum Failure {
    /// The input is at fault.
    Input(Diagnostic, Option<Place>),
    Usage(String),
    /// The command has said why already.
    Reported,
}

pub(crate) struct Place {
    file: String,
    /// The line's number and text, and the byte in it.
    line: Option<(usize, String, usize)>,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self::Input(Diagnostic::error(Span::NONE, message.to_string()), None)
    }

    pub fn in_file(file: &str, message: impl Display) -> Self {
        Self::in_source(file, None, Diagnostic::error(Span::NONE, message.to_string()))
    }

    pub fn in_source(file: &str, text: Option<&str>, diagnostic: Diagnostic) -> Self {
        let line = diagnostic.span().offset().zip(text).map(|(offset, text)| {
            let input::Place { line_number, line, offset } = input::Place::find(text, offset);
            (line_number, line[..line.floor_char_boundary(offset + SHOWN_BYTES)].to_owned(), offset)
        });
        Self::Input(diagnostic, Some(Place { file: file.into(), line }))
    }

    pub fn status(&self) -> u8 {
        match self {
            Self::Input(..) | Self::Reported => BAD_INPUT,
            Self::Usage(_) => WRONG_USAGE,
        }
    }

    pub fn render(&self, colour: bool) -> String {
        let group = match self {
            Self::Input(diagnostic, place) => describe(diagnostic, place.as_ref()),
            Self::Usage(message) => Group::with_title(Level::ERROR.primary_title(message)),
            Self::Reported => return String::new(),
        };
        (if colour { Renderer::styled() } else { Renderer::plain() }).render(&[group]) + "\n"
    }
}

fn describe<'a>(diagnostic: &'a Diagnostic, place: Option<&'a Place>) -> Group<'a> {
    let mut group = Group::with_title(Level::ERROR.primary_title(diagnostic.message()));
    match place {
        Some(Place { file, line: Some((number, text, column)) }) => {
            let is_word = |c: char| c.is_alphanumeric() || "_.$%@-".contains(c);
            let length = text[*column..].find(|c| !is_word(c)).unwrap_or(text.len() - column);
            let marker = AnnotationKind::Primary.span(*column..column + length);
            group = group.element(Snippet::source(text).line_start(*number).path(file).annotation(marker));
        }
        Some(Place { file, line: None }) => group = group.element(Origin::path(file)),
        None => {}
    }
    let notes = diagnostic.notes().iter().map(|note| Level::NOTE.message(note));
    group.elements(notes.chain(diagnostic.advice().map(|help| Level::HELP.message(help))))
}

impl From<TargetError> for Failure {
    fn from(error: TargetError) -> Self {
        let diagnostic = Diagnostic::error(Span::NONE, error.message);
        Self::Input(error.help.into_iter().fold(diagnostic, Diagnostic::help), None)
    }
}

/// A panic is a bug in wavecc. It should cost one input, and not the others or a half-written file.
pub(crate) fn contain_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let diagnostic = Diagnostic::error(Span::NONE, "internal error: this is a bug in wavecc");
        Err(Failure::Input(diagnostic.help("report it with the input and the command line"), None))
    })
}
