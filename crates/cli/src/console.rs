//! The program's streams and files. `-` is standard input or output, and a file is written whole or not at all.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use wavecc_driver::Diagnostic;
use wavecc_driver::ir::{Span, input};

use crate::{Failure, Result};

/// It ends the reading of a stream that has no end.
const MAX_INPUT_BYTES: u64 = 2 << 30;

pub struct Console<'a> {
    pub input: &'a mut dyn Read,
    pub output: &'a mut dyn Write,
    pub errors: &'a mut dyn Write,
    /// Whether `errors` shows colours.
    pub colour: bool,
}

/// The contents of an input, and its name for diagnostics.
pub(crate) struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Source {
    pub fn from_file(path: &Path) -> Result<Self> {
        let bytes = fs::File::open(path).and_then(|file| read_all(&file, file.metadata()?.len()));
        let bytes = bytes.map_err(|error| Failure::new(format!("cannot read `{}`: {error}", path.display())))?;
        Ok(Self { name: path.display().to_string(), bytes })
    }

    pub fn text(&self) -> Cow<'_, str> {
        input::decode(&self.bytes)
    }

    pub fn diagnose(&self, diagnostic: Diagnostic) -> Failure {
        let text = diagnostic.span().offset().map(|_| self.text());
        Failure::in_source(&self.name, text.as_deref(), diagnostic)
    }

    /// Like `blame`, unless the file is of another kind altogether.
    pub fn blame_as(&self, kind: input::Kind, message: impl std::fmt::Display) -> Failure {
        self.diagnose(kind.explain(&self.bytes, Diagnostic::error(Span::NONE, message.to_string())))
    }

    pub fn blame(&self, message: impl std::fmt::Display) -> Failure {
        Failure::in_file(&self.name, message)
    }
}

pub(crate) fn is_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Console<'_> {
    pub(crate) fn read(&mut self, path: &Path) -> Result<Source> {
        if !is_stream(path) {
            return Source::from_file(path);
        }
        let bytes = read_all(&mut self.input, 0)
            .map_err(|error| Failure::new(format!("cannot read standard input: {error}")))?;
        Ok(Source { name: "<stdin>".into(), bytes })
    }

    pub(crate) fn write(&mut self, path: &Path, bytes: &[u8]) -> Result {
        let result = match is_stream(path) {
            true => self.output.write_all(bytes).and_then(|()| self.output.flush()),
            false => replace_file(path, bytes),
        };
        result.or_else(|error| match error.kind() {
            // The reader has gone, as `head` does. The command goes on, so that its status and its files are right.
            io::ErrorKind::BrokenPipe => Ok(()),
            _ if is_stream(path) => Err(Failure::new(format!("cannot write to standard output: {error}"))),
            _ => Err(Failure::new(format!("cannot write `{}`: {error}", path.display()))),
        })
    }

    pub(crate) fn print(&mut self, text: &str) -> Result {
        self.write(Path::new("-"), text.as_bytes())
    }

    /// Writes to standard error. If that fails, there is nowhere left to say so.
    pub(crate) fn remark(&mut self, text: &str) {
        _ = self.errors.write_all(text.as_bytes());
    }

    /// Returns the exit status.
    pub(crate) fn report(&mut self, failure: &Failure) -> u8 {
        self.remark(&failure.render(self.colour));
        failure.status()
    }
}

fn read_all(stream: impl Read, expected_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected_bytes <= MAX_INPUT_BYTES {
        bytes.try_reserve_exact(expected_bytes as usize)?;
        if stream.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_INPUT_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other("it is larger than 2 GiB"))
}

fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A rename would put a plain file in the place of a device or a pipe.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // `File::create_new` honours the umask, where tempfile's own files are private.
    let mut file = tempfile::Builder::new()
        .prefix(".wavecc")
        .make_in(path.parent().unwrap_or(&path), |name| fs::File::create_new(name))?;
    file.write_all(bytes)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
