//! Prints the table, the summaries and the profile.

use wavecc_driver::{KernelReport, Timings};

use crate::execute::Work;
use crate::measure::{Row, Side};

/// A value of a file, or of a kernel in it, with that name.
type Sample = (f64, String);

struct Figure {
    title: &'static str,
    more_is_better: bool,
    samples: fn(&Row) -> Vec<Sample>,
}

const SPEED_UP: Figure =
    Figure { title: "speed-up", more_is_better: true, samples: |row| row.sample(row.ratio(micros).map(f64::recip)) };
const FIGURES: [Figure; 5] = [
    SPEED_UP,
    Figure { title: "us/IR inst", more_is_better: false, samples: |row| row.sample(row.micros_per_instruction()) },
    Figure { title: "executed", more_is_better: false, samples: |row| row.work(|work| work.instructions) },
    Figure { title: "cycles", more_is_better: false, samples: |row| row.work(|work| work.cycles) },
    Figure { title: "size", more_is_better: false, samples: |row| row.sample(row.ratio(|it| it.code_bytes as f64)) },
];

pub fn micros(side: &Side) -> f64 {
    side.time.as_secs_f64() * 1e6
}

impl Row {
    fn theirs(&self) -> Option<&Side> {
        self.llvm.as_ref().map(|(side, _)| side)
    }

    fn sample(&self, value: Option<f64>) -> Vec<Sample> {
        value.map(|value| (value, self.name.clone())).into_iter().collect()
    }

    /// Ours over LLVM's.
    fn ratio(&self, figure: fn(&Side) -> f64) -> Option<f64> {
        Some(figure(&self.ours) / figure(self.theirs()?)).filter(|ratio| ratio.is_normal())
    }

    fn micros_per_instruction(&self) -> Option<f64> {
        Some(micros(&self.ours) / self.llvm.as_ref()?.1.max(1) as f64)
    }

    /// Ours over LLVM's, for each kernel that ran.
    fn work(&self, count: fn(&Work) -> u64) -> Vec<Sample> {
        let ratio = |kernel, ours| Some(count(ours) as f64 / count(self.theirs()?.executed.get(kernel)?) as f64);
        let kernels = self.ours.executed.iter();
        let samples = kernels.filter_map(|(name, work)| Some((ratio(name, work)?, format!("{} {name}", self.name))));
        samples.filter(|(ratio, _)| ratio.is_normal()).collect()
    }

    /// Each kernel as both compilers made it.
    fn kernel_pairs(&self) -> impl Iterator<Item = (&KernelReport, &KernelReport)> {
        let theirs = |name| self.theirs()?.kernels.iter().find(|kernel| &kernel.name == name);
        self.ours.kernels.iter().filter_map(move |ours| Some((ours, theirs(&ours.name)?)))
    }
}

impl Figure {
    /// The geometric mean, and the samples with the worst first.
    fn over(&self, rows: &[Row]) -> Option<(f64, Vec<Sample>)> {
        let mut samples: Vec<_> = rows.iter().flat_map(self.samples).collect();
        samples.sort_by(|a, b| if self.more_is_better { a.0.total_cmp(&b.0) } else { b.0.total_cmp(&a.0) });
        let sum: f64 = samples.iter().map(|(value, _)| value.ln()).sum();
        (!samples.is_empty()).then(|| ((sum / samples.len() as f64).exp(), samples))
    }

    fn format(&self, value: f64) -> String {
        format!("{value:.0$}", if self.more_is_better { 1 } else { 2 })
    }
}

pub fn print_line(name: &str, width: usize, cells: impl IntoIterator<Item = impl AsRef<str>>) {
    println!("{name:40}{}", cells.into_iter().map(|cell| format!("{:>width$}", cell.as_ref())).collect::<String>());
}

pub fn print_header() {
    println!("executed, cycles and size are wavecc over LLVM; the last four are wavecc/LLVM; all for the worst kernel");
    let titles = ["IR insts", "wavecc us", "LLVM us"].into_iter().chain(FIGURES.iter().map(|figure| figure.title));
    print_line("file", 11, titles.chain(["vgprs", "sgprs", "waves", "scratch"]));
}

pub fn print_row(row: &Row) {
    let whole = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.0}"));
    let pair = |worst: fn(&[KernelReport]) -> Option<u32>| {
        [Some(&row.ours), row.theirs()]
            .map(|side| whole(side.and_then(|it| worst(&it.kernels)).map(f64::from)))
            .join("/")
    };
    let count = row.llvm.as_ref().map(|&(_, count)| count as f64);
    let mut cells = [count, Some(micros(&row.ours)), row.theirs().map(micros)].map(whole).to_vec();
    cells.extend(FIGURES.iter().map(|figure| {
        figure.over(std::slice::from_ref(row)).map_or("-".into(), |(_, samples)| figure.format(samples[0].0))
    }));
    cells.extend([
        pair(|kernels| kernels.iter().map(|kernel| kernel.vgprs + kernel.agprs).max()),
        pair(|kernels| kernels.iter().map(|kernel| kernel.sgprs).max()),
        pair(|kernels| kernels.iter().map(|kernel| kernel.occupancy).min()),
        pair(|kernels| kernels.iter().map(|kernel| kernel.scratch).max()),
    ]);
    print_line(&row.name, 11, cells);
}

/// Geometric means, each with the worst value.
pub fn print_groups(rows: &[Row]) {
    println!();
    let titles = ["files"].into_iter().chain(FIGURES.iter().map(|figure| figure.title));
    print_line("geometric mean (worst)", 14, titles.chain(["occupancy ok", "new scratch"]));
    let groups = rows.chunk_by(|a, b| a.group == b.group).map(|rows| (rows[0].group.as_str(), rows));
    for (name, rows) in groups.filter(|(_, group)| group.len() < rows.len()).chain([("all", rows)]) {
        let mut cells = vec![rows.len().to_string()];
        cells.extend(FIGURES.iter().map(|figure| match figure.over(rows) {
            Some((mean, samples)) => format!("{} ({})", figure.format(mean), figure.format(samples[0].0)),
            None => "-".into(),
        }));
        let pairs = || rows.iter().flat_map(Row::kernel_pairs);
        let as_good = pairs().filter(|(ours, theirs)| ours.occupancy >= theirs.occupancy).count();
        cells.push(format!("{as_good} of {}", pairs().count()));
        cells.push(pairs().filter(|(ours, theirs)| ours.scratch > 0 && theirs.scratch == 0).count().to_string());
        print_line(name, 14, cells);
    }
}

pub fn print_worst(rows: &[Row]) {
    for figure in &FIGURES {
        let Some((_, samples)) = figure.over(rows) else { continue };
        println!("\nworst of {} for {}:", samples.len(), figure.title);
        samples.iter().take(5).for_each(|(value, name)| println!("{:>8}  {name}", figure.format(*value)));
    }
}

/// A pass's share is its mean over the files, so that one large file does not hide the rest.
pub fn print_passes(rows: &[Row]) {
    let (mut totals, mut shares) = (Timings::default(), Timings::default());
    for row in rows {
        let whole: f64 = row.passes.totals().iter().map(|(_, time)| time.as_secs_f64()).sum();
        for &(name, time) in row.passes.totals() {
            totals.add(name, time);
            shares.add(name, time.div_f64(whole * rows.len() as f64));
        }
    }
    println!();
    print_line("pass", 11, ["total us", "mean share"]);
    for ((name, time), (_, share)) in totals.totals().iter().zip(shares.totals()) {
        print_line(name, 11, [time.as_micros().to_string(), format!("{:.1}%", 100.0 * share.as_secs_f64())]);
    }
}
