//! The text of the source files that debug information names, as far as they can be found.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use wavecc_driver::ir::{Span, input};

use crate::console::Source;

const MAX_FILE_BYTES: u64 = 64 << 20;

pub(crate) struct Sources<'a> {
    input: &'a Source,
    decoded_input: OnceCell<Cow<'a, str>>,
    files: HashMap<String, Vec<String>>,
}

fn split_lines(text: &str) -> Vec<String> {
    text.lines().flat_map(|line| line.split('\r')).map(|line| line.replace('\t', "    ")).collect()
}

impl<'a> Sources<'a> {
    pub fn new(input: &'a Source) -> Self {
        Self { input, decoded_input: OnceCell::new(), files: HashMap::new() }
    }

    /// Lines count from 1.
    pub fn line(&mut self, path: &str, number: u32) -> Option<&str> {
        let index = (number as usize).checked_sub(1)?;
        if !self.files.contains_key(path) {
            let lines = match path == self.input.name {
                true => split_lines(self.input_text()),
                false => split_lines(&input::decode(&self.read(Path::new(path)).unwrap_or_default())),
            };
            self.files.insert(path.into(), lines);
        }
        self.files[path].get(index).map(String::as_str)
    }

    /// The input's text, from a place to the end of its line.
    pub fn instruction(&self, span: Span) -> Option<&str> {
        self.input_text().get(span.offset()?..)?.split(['\n', '\r']).next()
    }

    fn input_text(&self) -> &str {
        self.decoded_input.get_or_init(|| self.input.text())
    }

    /// A file may have moved along with the input. Nothing is read that might never end.
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let folder = Path::new(&self.input.name).parent().unwrap_or(Path::new(""));
        let is_plain = |path: &PathBuf| {
            fs::metadata(path).is_ok_and(|file| file.is_file() && (1..=MAX_FILE_BYTES).contains(&file.len()))
        };
        fs::read([path.into(), folder.join(path), folder.join(path.file_name()?)].into_iter().find(is_plain)?).ok()
    }
}
