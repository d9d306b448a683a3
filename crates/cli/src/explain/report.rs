//! An explanation in words: sections of sentences and rows, which the terminal and the page lay out their own ways.

use wavecc_driver::KernelReport;
use wavecc_driver::explanation::*;
use wavecc_driver::ir::{Location, LocationId, SourceMap, Span};

#[derive(Default)]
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

pub(super) fn count(number: impl Into<u64>, thing: &str) -> String {
    let number = number.into();
    format!(
        "{number} {thing}{}",
        if number == 1 {
            ""
        } else if thing.ends_with("ch") {
            "es"
        } else {
            "s"
        }
    )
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
    let mut frames = frames(map, location).map(|frame| {
        let path = &map.files[frame.file].name;
        format!("{}:{}", path.rsplit(['/', '\\']).next().unwrap_or(path), frame.line)
    });
    match (frames.next().unwrap_or_default(), frames.last()) {
        (own, Some(call)) if own != call => format!("{own} from {call}"),
        (own, _) => own,
    }
}

pub(super) fn sections(map: &SourceMap, function: &ExplainedFunction) -> Vec<Section> {
    let (writer, code) = (Writer { map, function }, &function.code);
    let mut sections =
        Vec::from_iter(function.kernel.as_ref().map(|(report, limits)| writer.occupancy(report, limits)));
    sections.extend(writer.lds());
    // SGPRs seldom matter, so they come last and in short unless they do.
    let limits_sgprs = |(_, limits): &(_, Occupancy)| limits.limited_by().any(|it| it.resource == Resource::Sgprs);
    for file in &code.files {
        let matters = file.file != File::Scalar || !file.spills.is_empty() || function.kernel.iter().any(limits_sgprs);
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
}

impl Writer<'_> {
    fn row(&self, figure: impl ToString, span: Span, note: impl ToString) -> Row {
        let name = self.map.site(span).and_then(|site| site.name.as_deref());
        let subject = name.map_or("(unnamed)".into(), |name| format!("%{name}"));
        Row { figure: figure.to_string(), subject, location: self.map.location_of(span), note: note.to_string() }
    }

    fn held(&self, Held { holder, registers }: Held, note: String) -> Row {
        let subject = match holder {
            Holder::Value(span) => return self.row(registers, span, note),
            Holder::Constant => "(constants)",
            Holder::Input => "(inputs)",
            Holder::LaneMask => "(lane masks)",
        };
        Row { figure: registers.to_string(), subject: subject.into(), location: None, note }
    }

    fn occupancy(&self, report: &KernelReport, occupancy: &Occupancy) -> Section {
        let Occupancy { waves, max_waves, limits, next_waves } = occupancy;
        let names: Vec<_> = occupancy.limited_by().map(|limit| resource_name(limit.resource)).collect();
        let verdict = if names.is_empty() { String::new() } else { format!(", limited by {}", names.join(" and ")) };
        let cut = |limit: &Limit| {
            let (most, less) = (limit.at_most?, limit.used - limit.at_most?);
            Some(match limit.resource {
                Resource::Vgprs => format!("{} fewer (at most {most})", count(less, "VGPR")),
                Resource::Sgprs => format!("{} fewer (at most {most})", count(less, "SGPR")),
                Resource::Lds => format!("{} less LDS (at most {most})", count(less, "byte")),
                Resource::GroupSize => format!("work-groups of {most}"),
            })
        };
        let cuts = limits.iter().filter_map(cut).collect::<Vec<_>>().join(" and ");
        let mut sentences = Vec::from_iter(next_waves.map(|next| format!("{next} waves would take {cuts}.")));
        for (applies, sentence) in [
            (report.agprs > 0, "The VGPR count covers the AGPRs."),
            (self.function.makes_calls, "The counts cover the functions that it calls."),
            (self.function.uses_dynamic_lds, "LDS that the launch adds is not counted, and may lower this."),
            (!self.function.states_group_size, "The IR gives no work-group size, so the largest is assumed."),
        ] {
            sentences.extend(applies.then(|| sentence.into()));
        }
        let row = |limit: &Limit| {
            let subject = ["VGPRs", "SGPRs", "bytes of LDS", "work-items in a group"][limit.resource as usize].into();
            let note = format!("room for {}", count(limit.waves, "wave"));
            vec![Row { figure: limit.used.to_string(), subject, location: None, note }]
        };
        let title = format!("Occupancy: {waves} of {max_waves} waves per SIMD{verdict}");
        Section { title, sentences, entries: limits.iter().map(row).collect() }
    }

    fn lds(&self) -> Option<Section> {
        let variables = &self.function.code.lds_variables;
        let row = |(name, bytes): &(String, u64)| {
            let note = if *bytes == 0 { "sized at launch".into() } else { String::new() };
            vec![Row { figure: bytes.to_string(), subject: format!("@{name}"), location: None, note }]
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
            entries: live.map(|&held| vec![self.held(held, String::new())]).collect(),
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
            if let Some(worst) = spill.reloads.iter().min_by_key(|reload| std::cmp::Reverse(reload.loop_depth)) {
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
                let is_last = index + 1 == branch.chain.len();
                let note = match link.cause {
                    Cause::Operand => "",
                    Cause::Join if is_last => "depends on the path that a lane took",
                    Cause::Join => "depends on which way a lane went at the branch on",
                    Cause::LoopExit => "leaves a loop that lanes leave at different times, at the branch on",
                    Cause::WorkItemId => "is the work-item id",
                    Cause::Intrinsic => "is an intrinsic that gives each lane its own result",
                    Cause::Load => "is loaded through a private or flat pointer",
                    Cause::Atomic => "is the result of an atomic",
                    Cause::Call => "is the result of a call",
                    Cause::Argument => "is an argument that is not `inreg`",
                    Cause::Assembly => "is a vector result of inline assembly",
                };
                let figure = if index == 0 {
                    "on"
                } else if is_last && branch.is_shortened {
                    "... from"
                } else {
                    "from"
                };
                self.row(figure, link.span, note)
            };
            branch.chain.iter().enumerate().map(row).collect()
        };
        let branches = &self.function.code.branches;
        let title = if branches.is_empty() { "none".into() } else { branches.len().to_string() };
        Section {
            title: format!("Divergent branches: {title}"),
            sentences: Vec::new(),
            entries: branches.iter().map(chain).collect(),
        }
    }

    /// A section for each form and reason.
    fn multiply_adds(&self) -> impl Iterator<Item = Section> {
        let mut sums: Vec<_> = self.function.code.multiply_adds.iter().collect();
        let kind = |sum: &&MultiplyAdd| (std::cmp::Reverse(sum.form as u8), sum.ty.bits(), sum.reason);
        sums.sort_by_key(kind);
        let section = |sums: &[&MultiplyAdd]| {
            let MultiplyAdd { ty, form, reason, .. } = *sums[0];
            let form = match form {
                MultiplyAddForm::Fused => "fused (`v_fma`)",
                MultiplyAddForm::Mad => "as `v_mad`",
                MultiplyAddForm::Separate => "as a multiply and an add",
            };
            // One row serves a source line, however many instructions it has.
            let mut rows = Vec::<(String, u32, Row)>::new();
            for sum in sums {
                let place = place(self.map, self.map.location_of(sum.span));
                match rows.iter_mut().rev().take(64).find(|row| row.0 == place) {
                    Some(row) => row.1 += sum.count,
                    None => rows.push((place, sum.count, self.row("", sum.span, ""))),
                }
            }
            Section {
                title: format!("Multiply-adds: {} of {ty}, {form}", sums.iter().map(|sum| sum.count).sum::<u32>()),
                sentences: vec![format!("Why: {reason}.")],
                entries: rows
                    .into_iter()
                    .map(|(_, count, row)| vec![Row { figure: count.to_string(), ..row }])
                    .collect(),
            }
        };
        sums.chunk_by(|a, b| kind(a) == kind(b)).map(section).collect::<Vec<_>>().into_iter()
    }
}
