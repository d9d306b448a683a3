//! An explanation in words: sections of sentences and rows, which the terminal and the page lay out their own ways.

use std::cmp::Reverse;
use std::collections::HashMap;

use wavecc_driver::KernelReport;
use wavecc_driver::explanation::*;
use wavecc_driver::ir::{Location, LocationId, SourceMap, Span};

pub(super) struct Section {
    pub title: String,
    pub sentences: Vec<String>,
    /// Rows that belong together, as the links of one chain do.
    pub entries: Vec<Vec<Row>>,
}

#[derive(Default)]
pub(super) struct Row {
    pub figure: String,
    pub subject: String,
    pub location: Option<LocationId>,
    pub note: String,
    /// Its instruction in the input.
    pub text: Span,
}

pub(super) fn file_name(file: File) -> &'static str {
    match file {
        File::Scalar => "SGPR",
        File::Vector => "VGPR",
        File::Accumulator => "AGPR",
    }
}

fn resource_name(resource: Resource) -> &'static str {
    match resource {
        Resource::Vgprs => "VGPRs",
        Resource::Sgprs => "SGPRs",
        Resource::Lds => "LDS",
        Resource::GroupSize => "group size",
    }
}

fn count(number: impl Into<u64>, thing: &str) -> String {
    let number = number.into();
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// The frames of a location that have a line. Clang wraps each OpenCL kernel in a call that the user never wrote.
pub(super) fn frames(map: &SourceMap, location: Option<LocationId>) -> impl Iterator<Item = &Location> {
    let mut is_wrapper = false;
    map.frames(location).filter(move |frame| {
        let name = map.subprograms[frame.subprogram].linkage_name.as_deref().unwrap_or_default();
        let is_kept = frame.line > 0 && !(is_wrapper && frame.inlined_at.is_none());
        is_wrapper = name.starts_with("__clang_ocl_kern_imp_");
        is_kept
    })
}

/// `file:line`, and for inlined code the line of the outermost call. Empty if it has no line.
pub(super) fn place(map: &SourceMap, location: Option<LocationId>) -> String {
    let spell = |frame: &Location| {
        let path = &map.files[frame.file].name;
        format!("{}:{}", path.rsplit(['/', '\\']).next().unwrap_or(path), frame.line)
    };
    let mut frames = frames(map, location);
    match (frames.next(), frames.last()) {
        (Some(own), Some(call)) if own.file != call.file => format!("{} from {}", spell(own), spell(call)),
        (Some(own), Some(call)) if own.line != call.line => format!("{} from line {}", spell(own), call.line),
        (own, _) => own.map(spell).unwrap_or_default(),
    }
}

/// Without `all`, the values of one source line share a row.
pub(super) fn sections(map: &SourceMap, function: &ExplainedFunction, all: bool) -> Vec<Section> {
    let (writer, code) = (Writer { map, function, all }, &function.code);
    let mut sections =
        Vec::from_iter(function.kernel.as_ref().map(|(report, limits)| writer.occupancy(report, limits)));
    sections.extend(writer.lds());
    // SGPRs seldom matter, so they come last and in short unless they do.
    let limits_sgprs = |(_, limits): &(_, Occupancy)| limits.limited_by().any(|it| it.resource == Resource::Sgprs);
    for file in &code.files {
        let matters =
            all || file.file != File::Scalar || !file.spills.is_empty() || function.kernel.iter().any(limits_sgprs);
        sections.push(writer.peak(file, matters));
        sections.extend(writer.spills(file));
    }
    sections.extend(writer.stack());
    sections.push(writer.branches());
    sections.extend(writer.multiply_adds());
    sections
}

struct Writer<'a> {
    map: &'a SourceMap,
    function: &'a ExplainedFunction,
    all: bool,
}

impl Writer<'_> {
    fn row(&self, figure: impl ToString, span: Span, note: impl ToString) -> Row {
        let name = self.map.site(span).and_then(|site| site.name.as_deref());
        let subject = name.map_or("(unnamed)".into(), |name| format!("%{name}"));
        let (location, text) = (self.map.location_of(span), self.map.text_of(span));
        Row { figure: figure.to_string(), subject, location, note: note.to_string(), text }
    }

    /// Adds up the figures of each source line, the largest first.
    fn by_line(&self, rows: impl Iterator<Item = (u32, Row)>) -> Vec<Vec<Row>> {
        let (mut lines, mut indices) = (Vec::<(u32, usize, Row)>::new(), HashMap::new());
        for (figure, row) in rows {
            let line = Some(place(self.map, row.location)).filter(|line| !self.all && !line.is_empty());
            let index = line.map_or(lines.len(), |line| *indices.entry(line).or_insert(lines.len()));
            match lines.get_mut(index) {
                Some((total, others, _)) => (*total, *others) = (*total + figure, *others + 1),
                None => lines.push((figure, 0, row)),
            }
        }
        lines.sort_by_key(|line| Reverse(line.0));
        let finish = |(total, others, row): (u32, usize, Row)| {
            let subject = if others == 0 { row.subject } else { format!("{} +{others} more", row.subject) };
            vec![Row { figure: total.to_string(), subject, ..row }]
        };
        lines.into_iter().map(finish).collect()
    }

    fn held(&self, Held { holder, registers }: Held, note: String) -> Row {
        let subject = match holder {
            Holder::Value(span) => return self.row(registers, span, note),
            Holder::Constant => "(constants)",
            Holder::Input => "(inputs)",
            Holder::LaneMask => "(lane masks)",
        };
        Row { figure: registers.to_string(), subject: subject.into(), note, ..Row::default() }
    }

    fn occupancy(&self, report: &KernelReport, occupancy: &Occupancy) -> Section {
        let Occupancy { waves, max_waves, limits, next_waves } = occupancy;
        let names: Vec<_> = occupancy.limited_by().map(|limit| resource_name(limit.resource)).collect();
        let verdict = if names.is_empty() { String::new() } else { format!(", limited by {}", names.join(" and ")) };
        let cut = |limit: &Limit| {
            let (most, less) = (limit.at_most?, limit.used - limit.at_most?);
            Some(match limit.resource {
                Resource::Vgprs => format!("{} (at most {most})", count(less, "fewer VGPR")),
                Resource::Sgprs => format!("{} (at most {most})", count(less, "fewer SGPR")),
                Resource::Lds => format!("{} less LDS (at most {most})", count(less, "byte")),
                Resource::GroupSize => format!("work-groups of {most}"),
            })
        };
        let cuts = limits.iter().filter_map(cut).collect::<Vec<_>>().join(" and ");
        let mut sentences = Vec::from_iter(next_waves.map(|next| format!("{next} waves would take {cuts}.")));
        let lacks_lds = self.function.uses_dynamic_lds && limits[Resource::Lds as usize].used == report.lds;
        let callee = self.function.largest_callee.as_ref();
        sentences.extend(callee.map(|name| format!("The VGPRs are those of `{name}`, which it calls.")));
        for (applies, sentence) in [
            (report.agprs > 0, "The VGPR count covers the AGPRs."),
            (self.function.makes_calls && callee.is_none(), "The counts cover the functions that it calls."),
            (lacks_lds, "LDS that the launch adds is not counted: give its size with `--dynamic-lds`."),
            (!self.function.states_group_size, "The IR gives no work-group size, so the largest is assumed."),
        ] {
            sentences.extend(applies.then(|| sentence.into()));
        }
        let row = |limit: &Limit| {
            let subject = ["VGPRs", "SGPRs", "bytes of LDS", "work-items in a group"][limit.resource as usize].into();
            let note = format!("room for {}", count(limit.waves, "wave"));
            vec![Row { figure: limit.used.to_string(), subject, note, ..Row::default() }]
        };
        let title = format!("Occupancy: {waves} of {max_waves} waves per SIMD{verdict}");
        Section { title, sentences, entries: limits.iter().map(row).collect() }
    }

    fn lds(&self) -> Option<Section> {
        let variables = &self.function.code.lds_variables;
        let row = |(name, bytes): &(String, u64)| {
            let note = if *bytes == 0 { "sized at launch".into() } else { String::new() };
            vec![Row { figure: bytes.to_string(), subject: format!("@{name}"), note, ..Row::default() }]
        };
        let title = format!("LDS: {}", count(variables.iter().map(|variable| variable.1).sum::<u64>(), "byte"));
        (!variables.is_empty()).then(|| Section {
            title,
            entries: variables.iter().map(row).collect(),
            sentences: Vec::new(),
        })
    }

    fn peak(&self, file: &FileUse, lists_values: bool) -> Section {
        let (line, peak) =
            (&self.function.code.listing[file.peak], file.live.iter().map(|it| it.registers).sum::<u32>());
        let place = Some(place(self.map, line.location)).filter(|place| !place.is_empty());
        let place = place.unwrap_or_else(|| format!("offset {:#x}", line.offset));
        let title = format!("{}s: {peak} live at the peak, at {place}", file_name(file.file));
        let live = file.live.iter().filter(|_| lists_values);
        Section {
            title,
            sentences: Vec::new(),
            entries: self.by_line(live.map(|&held| (held.registers, self.held(held, String::new())))),
        }
    }

    fn spills(&self, file: &FileUse) -> Option<Section> {
        let (name, available) = (file_name(file.file), file.available);
        let total =
            Some(file.spills.iter().map(|spill| spill.value.registers).sum::<u32>()).filter(|&total| total > 0)?;
        let peak: u32 = file.live.iter().map(|held| held.registers).sum();
        let mut sentences = vec![match file.ceiling {
            Ceiling::Processor => format!("The processor allows {available} {name}s."),
            Ceiling::GroupSize => format!(
                "Only {available} {name}s are allowed, so that all the waves of the largest work-group fit. \
                 A smaller `amdgpu-flat-work-group-size` allows more."
            ),
            Ceiling::WavesPerSimd => format!("Only {available} {name}s are allowed, by `amdgpu-waves-per-eu`."),
            Ceiling::Option => format!("Only {available} {name}s are allowed, by the command line."),
        }];
        sentences.push(match peak.saturating_sub(available) {
            0 => "The peak is within that, but some are reserved, or overwritten by calls.".into(),
            excess => format!("The peak needs {excess} more."),
        });
        let row = |spill: &Spill| {
            let other_file = if file.file == File::Vector { "AGPRs" } else { "VGPRs" };
            let mut note = format!("to {}", if spill.uses_scratch { "scratch" } else { other_file });
            if let Some(worst) = spill.reloads.iter().min_by_key(|reload| Reverse(reload.loop_depth)) {
                note += &format!(", {}", count(spill.reloads.iter().map(|it| it.registers).sum::<u32>(), "reload"));
                note += if worst.loop_depth > 0 { ", in a loop" } else { "" };
                let place = place(self.map, worst.location);
                note.extend((!place.is_empty()).then(|| format!(" at {place}")));
            }
            vec![self.held(spill.value, note)]
        };
        let title = format!("Spills: {}", count(total, name));
        Some(Section { title, sentences, entries: file.spills.iter().map(row).collect() })
    }

    fn stack(&self) -> Option<Section> {
        let objects = &self.function.code.stack_objects;
        let row = |&(span, bytes): &(Span, Option<u32>)| match bytes {
            Some(bytes) => vec![self.row(bytes, span, "")],
            None => vec![self.row("?", span, "sized at run time")],
        };
        let bytes: u64 = objects.iter().filter_map(|object| object.1).map(u64::from).sum();
        (!objects.is_empty()).then(|| Section {
            title: format!("Stack: {} of `alloca` in scratch", count(bytes, "byte")),
            sentences: vec!["An array stays in memory if its address escapes or its index is not a constant.".into()],
            entries: objects.iter().map(row).collect(),
        })
    }

    fn branches(&self) -> Section {
        let chain = |branch: &DivergentBranch| {
            let row = |(index, link): (usize, &Link)| {
                let follows_gap = branch.is_shortened && index + 1 == branch.chain.len();
                let note = match link.cause {
                    Cause::Operand => "",
                    Cause::Join => "depends on the path that a lane took",
                    Cause::LoopExit => "leaves a loop that lanes leave at different times",
                    Cause::WorkItemId => "is the work-item id",
                    Cause::Intrinsic => "is an intrinsic that gives each lane its own result",
                    Cause::Load => "is loaded through a private or flat pointer",
                    Cause::Atomic => "is the result of an atomic",
                    Cause::Call => "is the result of a call",
                    Cause::Argument => "is an argument that is not `inreg`",
                    Cause::Assembly => "is a vector result of inline assembly",
                };
                let figure = match (index, branch.count) {
                    (0, 1) => "on".into(),
                    (0, count) => format!("{count} on"),
                    _ if follows_gap => "... from".into(),
                    _ => "from".into(),
                };
                self.row(figure, link.span, note)
            };
            branch.chain.iter().enumerate().map(row).collect()
        };
        let branches = &self.function.code.branches;
        let total: u32 = branches.iter().map(|branch| branch.count).sum();
        let title = if total == 0 { "none".into() } else { total.to_string() };
        Section {
            title: format!("Divergent branches: {title}"),
            sentences: Vec::new(),
            entries: branches.iter().map(chain).collect(),
        }
    }

    /// A section for each form and reason.
    fn multiply_adds(&self) -> impl Iterator<Item = Section> {
        let mut sums: Vec<_> = self.function.code.multiply_adds.iter().collect();
        let kind = |sum: &&MultiplyAdd| (Reverse(sum.form as u8), sum.ty.bits(), sum.reason);
        sums.sort_by_key(kind);
        let section = |sums: &[&MultiplyAdd]| {
            let MultiplyAdd { ty, form, reason, .. } = *sums[0];
            let form = match form {
                MultiplyAddForm::Fused => "fused (`v_fma`)",
                MultiplyAddForm::Mad => "as `v_mad`",
                MultiplyAddForm::Separate => "as a multiply and an add",
            };
            Section {
                title: format!("Multiply-adds: {} of {ty}, {form}", sums.iter().map(|sum| sum.count).sum::<u32>()),
                sentences: vec![format!("Why: {reason}.")],
                entries: self.by_line(sums.iter().map(|sum| (sum.count, self.row("", sum.span, "")))),
            }
        };
        sums.chunk_by(|a, b| kind(a) == kind(b)).map(section).collect::<Vec<_>>().into_iter()
    }
}
