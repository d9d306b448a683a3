//! Draws each file's compile time against its size, for both compilers, as SVG on logarithmic axes.

use std::fmt::{self, Write};

use crate::measure::Row;
use crate::report::micros;

const SERIES: [(&str, &str); 2] = [("LLVM 22 -O2", "#c8551b"), ("wavecc -O2", "#1769aa")];

/// The powers of ten at its two ends, and their places in the picture.
struct Axis {
    powers: [i32; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, pixels: [f64; 2]) -> Axis {
        let (least, most) = (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        Axis { powers: [least.log10().floor() as i32, most.log10().floor() as i32 + 1], pixels }
    }

    fn place(&self, value: f64) -> f64 {
        let [low, high] = self.powers.map(f64::from);
        (self.pixels[0] + (value.log10() - low) / (high - low) * (self.pixels[1] - self.pixels[0])).round()
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        (self.powers[0]..=self.powers[1]).map(|power| 10f64.powi(power)).map(|value| (value, self.place(value)))
    }
}

pub fn svg(rows: &[Row]) -> Result<String, fmt::Error> {
    let point = |row: &Row| {
        let (theirs, instructions) = row.llvm.as_ref()?;
        Some((*instructions.max(&1) as f64, [theirs, &row.ours].map(|side| micros(side) / 1e3)))
    };
    let points: Vec<_> = rows.iter().filter_map(point).collect();
    let across = Axis::around(points.iter().map(|point| point.0), [70.0, 690.0]);
    let up = Axis::around(points.iter().flat_map(|point| point.1), [370.0, 20.0]);
    let ([left, right], [bottom, top]) = (across.pixels, up.pixels);
    let mut out = String::new();
    let size = r#"width="720" height="420""#;
    writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">"#)?;
    writeln!(out, r#"<rect {size} fill="white"/>"#)?;
    for (value, x) in across.ticks() {
        writeln!(out, r##"<path d="M{x} {top}V{bottom}" stroke="#ddd"/>"##)?;
        writeln!(out, r#"<text x="{x}" y="388" text-anchor="middle">{value}</text>"#)?;
    }
    for (value, y) in up.ticks() {
        writeln!(out, r##"<path d="M{left} {y}H{right}" stroke="#ddd"/>"##)?;
        writeln!(out, r#"<text x="62" y="{y}" dy="4" text-anchor="end">{value}</text>"#)?;
    }
    writeln!(out, r#"<text x="380" y="410" text-anchor="middle">IR instructions in the file</text>"#)?;
    writeln!(out, r#"<text transform="translate(16 195) rotate(-90)" text-anchor="middle">Compile time (ms)</text>"#)?;
    for (index, (name, colour)) in SERIES.into_iter().enumerate() {
        writeln!(out, r#"<g fill="{colour}"><text x="84" y="{}" font-weight="bold">{name}</text>"#, 42 + 20 * index)?;
        for (instructions, times) in &points {
            let (x, y) = (across.place(*instructions), up.place(times[index]));
            write!(out, r#"<circle cx="{x}" cy="{y}" r="3" opacity=".5"/>"#)?;
        }
        writeln!(out, "</g>")?;
    }
    Ok(out + "</svg>\n")
}
