//! `explain --html`. The page holds its data as JSON, and its script only ever makes text nodes of that.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use wavecc_driver::explanation::{Explained, ExplainedFunction, File, FileUse, Resource};
use wavecc_driver::ir::{FileId, LocationId, SourceMap};

use super::report::{self, Row, Section};
use crate::sources::Sources;

/// The lines shown around each that has code. The page holds no others.
const CONTEXT: u32 = 3;

pub(super) fn write(explained: &Explained, input: &str, sources: &mut Sources, all: bool) -> String {
    let (map, target) = (&*explained.source_map, &explained.target);
    let view = |function| View { map, places: Vec::new(), indices: HashMap::new() }.function(function, sources, all);
    let functions: Value = explained.functions.iter().map(view).collect();
    let data =
        json!({ "input": input, "target": format!("{target}, wave{}", target.wave_size()), "functions": functions });
    // Without a `<`, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    format!(include_str!("page.html"), style = include_str!("page.css"), data = data, script = include_str!("page.js"))
}

struct View<'a> {
    map: &'a SourceMap,
    /// Each is a line and the calls that it was inlined at.
    places: Vec<Vec<(FileId, u32)>>,
    indices: HashMap<Vec<(FileId, u32)>, usize>,
}

impl View<'_> {
    fn function(mut self, function: &ExplainedFunction, sources: &mut Sources, all: bool) -> Value {
        self.place(self.map.location_of(function.span));
        let lines = function.code.listing.iter();
        let listing =
            lines.map(|line| json!([(!line.is_label).then_some(line.offset), line.text, self.place(line.location)]));
        let listing: Value = listing.collect();
        let sections: Value = report::sections(self.map, function, all).iter().map(|it| self.section(it)).collect();
        let key = |&(file, line): &(FileId, u32)| format!("{}:{line}", file.as_u32());
        json!({
            "name": function.name,
            "sections": sections,
            "series": function.code.files.iter().map(|file| series(function, file)).collect::<Value>(),
            "listing": listing,
            "places": self.places.iter().map(|frames| frames.iter().map(key).collect::<Value>()).collect::<Value>(),
            "files": self.files(sources),
        })
    }

    fn place(&mut self, location: Option<LocationId>) -> usize {
        let frames = report::frames(self.map, location).map(|frame| (frame.file, frame.line));
        *self.indices.entry(frames.collect()).or_insert_with_key(|frames| {
            self.places.push(frames.clone());
            self.places.len() - 1
        })
    }

    fn section(&mut self, section: &Section) -> Value {
        let mut row = |(index, Row { figure, subject, location, note, .. }): (usize, &Row)| {
            let (label, place) = (report::place(self.map, *location), self.place(*location));
            json!({ "figure": figure, "subject": subject, "label": label, "place": place, "note": note, "first": index == 0 })
        };
        let rows: Value = section.entries.iter().flat_map(|rows| rows.iter().enumerate()).map(&mut row).collect();
        json!({ "title": section.title, "sentences": section.sentences, "rows": rows })
    }

    /// The function's own file comes first. A line whose text cannot be found has only its number.
    fn files(&self, sources: &mut Sources) -> Value {
        let mut files = Vec::<(FileId, BTreeMap<u32, Option<String>>)>::new();
        for &(file, line) in self.places.iter().flatten() {
            let index = files.iter().position(|known| known.0 == file).unwrap_or(files.len());
            files.extend((index == files.len()).then(|| (file, BTreeMap::new())));
            let path = self.map.files[file].path();
            for number in line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT) {
                if let Some(text) = Some(sources.line(&path, number)).filter(|text| text.is_some() || number == line) {
                    files[index].1.entry(number).or_insert_with(|| text.map(String::from));
                }
            }
        }
        let file = |(id, lines): (FileId, BTreeMap<_, _>)| json!({ "id": id.as_u32(), "name": self.map.files[id].path(), "lines": Vec::from_iter(lines) });
        files.into_iter().map(file).collect()
    }
}

/// A curve, with the level that it would have to stay under.
fn series(function: &ExplainedFunction, file: &FileUse) -> Value {
    let name = report::file_name(file.file);
    let next_step = function.kernel.as_ref().and_then(|(report, occupancy)| {
        let resource = match file.file {
            File::Scalar => Resource::Sgprs,
            _ if report.agprs > 0 => return None,
            _ => Resource::Vgprs,
        };
        let (level, waves) = (occupancy.limits[resource as usize].at_most?, occupancy.next_waves?);
        Some(json!({ "level": level, "label": format!("{level} {name}s or fewer for {waves} waves") }))
    });
    let ceiling = json!({ "level": file.available, "label": format!("{name}s spill above {}", file.available) });
    let mark = if file.spills.is_empty() { next_step } else { Some(ceiling) };
    json!({ "name": name, "values": file.pressure, "peak": file.peak, "mark": mark })
}
