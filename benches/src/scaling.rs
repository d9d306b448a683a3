//! How time and memory grow with the size of a kernel, for each shape that the shared generator makes.

use std::process::Command;

use wavecc_driver::{Compiler, Module};
use wavecc_tests::shared;

use crate::heap::peak_bytes;
use crate::measure::time_ours;
use crate::report::print_line;
use crate::{Arguments, Result};

/// Each is also measured at ten times this size.
const SHAPES: [(&str, u32); 6] =
    [("straight", 10_000), ("memory", 10_000), ("branches", 500), ("live", 100), ("nest", 50), ("loops", 50)];

const TURNS: usize = 12;

pub fn generate(shape: &str, size: u32) -> Result<String> {
    let script = shared("tools/gen_stress.py");
    let output = Command::new("python3").arg(&script).args([shape, &size.to_string()]).output()?;
    if !output.status.success() {
        return Err(format!("{}: {}", script.display(), String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

pub fn print(arguments: &Arguments) -> Result {
    let (target, turn) = (&arguments.target, Arguments { repeats: 2, ..arguments.clone() });
    println!();
    print_line(&format!("scaling on {target}"), 11, ["ms", "ms at 10x", "ratio", "MB", "MB at 10x", "ratio"]);
    for (shape, size) in SHAPES {
        let texts = [generate(shape, size)?, generate(shape, 10 * size)?];
        let (mut times, mut megabytes) = ([f64::MAX; 2], [0.0; 2]);
        for (index, text) in texts.iter().enumerate() {
            let (bytes, output) = peak_bytes(|| Compiler::new(target).compile(Module::parse(text)?));
            megabytes[index] = output.map(|_| bytes as f64 / 1e6)?;
        }
        // The two take turns, so that a busy moment on the machine does not fall on one alone.
        for index in [0, 1].repeat(TURNS) {
            times[index] = times[index].min(time_ours(&texts[index], target, &turn)?.0.as_secs_f64() * 1e3);
        }
        let costs = [times, megabytes].into_iter();
        let cells = costs.flat_map(|[small, large]| [small, large, large / small]);
        print_line(&format!("{shape}, {size}"), 11, cells.map(|value| format!("{value:.1}")));
    }
    Ok(())
}
