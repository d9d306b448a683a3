//! Prints the table, the summary and the profile.

use wavecc_driver::{KernelReport, Timings};

use crate::measure::{Row, Side};

/// A title, and how to get a figure of which less is better.
type Metric = (&'static str, fn(&Side) -> Option<f64>);

const COSTS: [Metric; 3] = [
    ("executed instructions", |side| Some(side.executed?.0 as f64)),
    ("modelled cycles", |side| Some(side.executed?.1 as f64)),
    ("code size", |side| Some(side.code_bytes as f64).filter(|&bytes| bytes > 0.0)),
];

impl Row {
    fn theirs(&self) -> Option<&Side> {
        self.llvm.as_ref().map(|(side, _)| side)
    }

    fn speedup(&self) -> Option<f64> {
        Some(self.theirs()?.time.div_duration_f64(self.ours.time))
    }

    /// Ours over LLVM's.
    fn ratio(&self, (_, figure): Metric) -> Option<f64> {
        Some(figure(&self.ours)? / figure(self.theirs()?)?)
    }

    /// Each kernel as both compilers made it.
    fn kernel_pairs(&self) -> impl Iterator<Item = (&KernelReport, &KernelReport)> {
        let theirs = |name| self.theirs()?.kernels.iter().find(|kernel| &kernel.name == name);
        self.ours.kernels.iter().filter_map(move |ours| Some((ours, theirs(&ours.name)?)))
    }
}

fn print_line(name: &str, cells: &[String]) {
    println!("{name:32}{}", cells.iter().map(|cell| format!("{cell:>10}")).collect::<String>());
}

pub fn print_header() {
    let titles = [
        "IR insts",
        "wavecc us",
        "LLVM us",
        "speed-up",
        "executed",
        "cycles",
        "size",
        "vgprs",
        "sgprs",
        "waves",
        "scratch",
    ];
    println!(
        "executed, cycles and size are wavecc over LLVM; the last four are wavecc/LLVM for the file's costliest kernel"
    );
    print_line("file", &titles.map(String::from));
}

pub fn print_row(row: &Row) {
    let number = |value: Option<f64>, digits: usize| value.map_or("-".into(), |value| format!("{value:.digits$}"));
    let micros = |side: &Side| side.time.as_secs_f64() * 1e6;
    let pair = |worst: fn(&[KernelReport]) -> Option<u32>| {
        let both = [Some(&row.ours), row.theirs()]
            .map(|side| number(side.and_then(|side| worst(&side.kernels)).map(f64::from), 0));
        both.join("/")
    };
    let mut cells = vec![
        number(row.llvm.as_ref().map(|&(_, count)| count as f64), 0),
        number(Some(micros(&row.ours)), 0),
        number(row.theirs().map(micros), 0),
        number(row.speedup(), 1),
    ];
    cells.extend(COSTS.map(|metric| number(row.ratio(metric), 2)));
    cells.extend([
        pair(|kernels| kernels.iter().map(|kernel| kernel.vgprs + kernel.agprs).max()),
        pair(|kernels| kernels.iter().map(|kernel| kernel.sgprs).max()),
        pair(|kernels| kernels.iter().map(|kernel| kernel.occupancy).min()),
        pair(|kernels| kernels.iter().map(|kernel| kernel.scratch).max()),
    ]);
    print_line(&row.name, &cells);
}

/// `sign` is 1 if the largest value is the worst, and -1 if the smallest is.
fn print_mean(title: &str, rows: &[Row], sign: f64, value: impl Fn(&Row) -> Option<f64>) {
    let values: Vec<_> = rows.iter().filter_map(|row| Some((value(row)?, &row.name))).collect();
    let Some((worst, name)) = values.iter().max_by(|a, b| (sign * a.0).total_cmp(&(sign * b.0))) else { return };
    let mean = (values.iter().map(|(value, _)| value.ln()).sum::<f64>() / values.len() as f64).exp();
    println!("{title:32}{mean:10.2}{worst:10.2}  {name} (of {})", values.len());
}

pub fn print_summary(rows: &[Row]) {
    println!("\n{:32}{:>10}{:>10}", "", "geomean", "worst");
    print_mean("wavecc us per file", rows, 1.0, |row| Some(row.ours.time.as_secs_f64() * 1e6));
    print_mean("wavecc us per IR instruction", rows, 1.0, |row| {
        Some(row.ours.time.as_secs_f64() * 1e6 / row.llvm.as_ref()?.1.max(1) as f64)
    });
    print_mean("times faster than LLVM", rows, -1.0, Row::speedup);
    COSTS.into_iter().for_each(|metric| print_mean(metric.0, rows, 1.0, |row| row.ratio(metric)));
    let pairs: Vec<_> = rows.iter().flat_map(Row::kernel_pairs).collect();
    if !pairs.is_empty() {
        let count = |holds: fn(&KernelReport, &KernelReport) -> bool| {
            pairs.iter().filter(|(ours, theirs)| holds(ours, theirs)).count()
        };
        println!(
            "occupancy at least LLVM's: {} of {} kernels",
            count(|ours, theirs| ours.occupancy >= theirs.occupancy),
            pairs.len()
        );
        println!(
            "scratch where LLVM has none: {} kernels",
            count(|ours, theirs| ours.scratch > 0 && theirs.scratch == 0)
        );
    }
}

pub fn print_passes(rows: &[Row]) {
    let mut sum = Timings::default();
    rows.iter().flat_map(|row| row.passes.totals()).for_each(|&(name, time)| sum.add(name, time));
    let total = sum.totals().iter().map(|&(_, time)| time).sum();
    println!("\n{:32}{:>10}{:>10}", "pass", "total us", "share");
    for (name, time) in sum.totals() {
        println!("{name:32}{:10.0}{:9.1}%", time.as_secs_f64() * 1e6, 100.0 * time.div_duration_f64(total));
    }
}
