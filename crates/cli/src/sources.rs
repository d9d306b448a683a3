//! The text of the source files that debug information names, as far as they can be found.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use wavecc_driver::ir::input;

use crate::console::Source;

const MAX_FILE_BYTES: u64 = 64 << 20;

pub(crate) struct Sources<'a> {
    input: &'a Source,
    files: HashMap<String, Vec<String>>,
}

impl<'a> Sources<'a> {
    pub fn new(input: &'a Source) -> Self {
        Self { input, files: HashMap::new() }
    }

    /// Lines count from 1.
    pub fn line(&mut self, path: &str, number: u32) -> Option<&str> {
        let index = (number as usize).checked_sub(1)?;
        if !self.files.contains_key(path) {
            let file = if path == self.input.name { None } else { self.read(Path::new(path)) };
            let bytes = file.as_deref().unwrap_or(if path == self.input.name { &self.input.bytes } else { &[] });
            self.files.insert(path.into(), input::decode(bytes).lines().map(|it| it.replace('\t', "    ")).collect());
        }
        self.files[path].get(index).map(String::as_str)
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
