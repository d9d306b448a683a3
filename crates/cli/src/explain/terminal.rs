//! `explain` as plain text.

use std::fmt::Write;

use wavecc_driver::code_object::Printable;
use wavecc_driver::explanation::Explained;
use wavecc_driver::ir::{Location, SourceMap};

use super::report::{self, Row, Section};
use crate::sources::Sources;

/// Without `--all`, a list ends after this many entries.
const SHORT_LIST: usize = 12;
const SOURCE_COLUMNS: usize = 64;

pub(super) fn write(explained: &Explained, sources: &mut Sources, all: bool) -> String {
    let (map, target, mut text) = (&*explained.source_map, &explained.target, String::new());
    for function in &explained.functions {
        let kind = if function.kernel.is_some() { "Kernel" } else { "Function" };
        let place = report::place(map, map.location_of(function.span));
        let place = if place.is_empty() { place } else { format!(" at {place}") };
        let title = format!("{kind} `{}`{place}, for {target} in wave{}", function.name, target.wave_size());
        let title = Printable(&title).to_string();
        let gap = if text.is_empty() { "" } else { "\n" };
        _ = writeln!(text, "{gap}{title}\n{}", "=".repeat(title.chars().count().min(100)));
        report::sections(map, function, all).iter().for_each(|it| section(&mut text, it, map, sources, all));
    }
    if text.is_empty() { "There is no kernel or function to explain.\n".into() } else { text }
}

fn section(text: &mut String, section: &Section, map: &SourceMap, sources: &mut Sources, all: bool) {
    _ = writeln!(text, "\n{}", Printable(&section.title));
    section.sentences.iter().for_each(|sentence| _ = writeln!(text, "  {}", Printable(sentence)));
    let (shown, hidden) =
        section.entries.split_at(section.entries.len().min(if all { usize::MAX } else { SHORT_LIST }));
    let mut cells = |row: &Row| {
        let quote = |frame: &Location| sources.line(&map.files[frame.file].path(), frame.line).map(shorten);
        let source = report::frames(map, row.location).find_map(quote);
        let source = source.or_else(|| sources.instruction(row.text).map(shorten)).filter(|_| row.note.is_empty());
        [&row.figure, &row.subject, &report::place(map, row.location), source.as_ref().unwrap_or(&row.note)]
            .map(|cell| Printable(cell).to_string())
    };
    let rows: Vec<_> = shown.iter().flatten().map(&mut cells).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(48);
    let [figures, subjects, places] = [0, 1, 2].map(width);
    for [figure, subject, place, rest] in &rows {
        let gap = if places == 0 { "" } else { "  " };
        let line = format!("  {figure:>figures$}  {subject:subjects$}  {place:places$}{gap}{rest}");
        _ = writeln!(text, "{}", line.trim_end());
    }
    if !hidden.is_empty() {
        _ = writeln!(text, "  and {} more, which `--all` shows", hidden.len());
    }
}

fn shorten(line: &str) -> String {
    match line.trim() {
        line if line.chars().count() <= SOURCE_COLUMNS => line.into(),
        line => line.chars().take(SOURCE_COLUMNS - 3).chain("...".chars()).collect(),
    }
}
