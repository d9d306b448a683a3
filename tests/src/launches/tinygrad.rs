//! tinygrad's kernels, whose names and typed pointers say how to launch them.

use std::fs;
use std::path::Path;

use wavecc_sim::{Error, FindingKind, Launch, Simulator};

use super::{Experiment, find, kernel_name, largest_group, twin};
use crate::Outcome;

/// A name such as `r_8_2_8_16_4` lists the extents of the grid, then those of the work-group, then those of loops.
fn geometry(text: &str) -> Outcome<Launch> {
    let name = kernel_name(text)?;
    let count = |id: &str| ["x", "y", "z"].iter().filter(|axis| text.contains(&format!("{id}.id.{axis}"))).count();
    let extents: Vec<u32> = name.split('_').filter_map(|word| word.parse().ok()).skip(count("workgroup")).collect();
    let items = largest_group(text)?;
    let local = extents.windows(count("workitem")).find(|local| local.iter().product::<u32>() == items);
    let local = local.ok_or("the name does not give the work-group's shape")?;
    let block = [0, 1, 2].map(|axis| local.get(axis).copied().unwrap_or(1));
    let groups = if count("workgroup") > 0 { 2 } else { 1 };
    Ok(Launch::new(name, [groups * block[0], block[1], block[2]], block, Vec::new()))
}

fn argument(parameter: &str, count: usize, floats: &str) -> String {
    match parameter.split_whitespace().next().unwrap_or_default() {
        "half*" => format!("f16[{count}]:{floats}"),
        "bfloat*" => format!("bf16[{count}]:{floats}"),
        "float*" => format!("f32[{count}]:{floats}"),
        "double*" => format!("f64[{count}]:{floats}"),
        "i1*" => format!("u8[{count}]:0..2"),
        // These are indices.
        "i32*" => format!("i32[{count}]:0..29"),
        "i32" => "i32=7".into(),
        other => format!("{}[{count}]", other.trim_end_matches('*')),
    }
}

impl Experiment {
    /// Grows the buffers until the kernel stays within them, and makes floats positive if it takes their roots.
    pub fn for_tinygrad(file: &Path, reference: &mut Simulator) -> Outcome<Experiment> {
        let text = &fs::read_to_string(twin(file, "tinygrad"))?;
        let launch = geometry(text)?;
        let parameters = find(&text[text.find("amdgpu_kernel ").unwrap_or_default()..], r"\((.*)\)")?;
        // A long sum of halves depends on which steps are fused, unless every step is exact.
        let sums_halves = text.lines().any(|line| line.contains("= fadd ") && line.contains(" half %"));
        let (mut count, mut floats) = (1 << 16, if sums_halves { "-2..3:whole" } else { "-1..1" });
        while count <= 1 << 24 {
            let words: Vec<String> =
                parameters.split(',').map(|parameter| argument(parameter, count, floats)).collect();
            match Experiment::new(reference, launch.clone(), &words.iter().map(String::as_str).collect::<Vec<_>>())? {
                Err(Error::Finding(finding)) if finding.kind == FindingKind::BadAccess => count *= 4,
                Err(error) => return Err(format!("llc's code: {error}").into()),
                Ok(run) if run.expected.warnings.iter().any(|warning| warning.kind == FindingKind::BadAccess) => {
                    count *= 4
                }
                Ok(run) if floats == "-1..1" && run.written().flatten().any(f64::is_nan) => floats = "0.05..0.95",
                Ok(run) => return Ok(run),
            }
        }
        Err("llc's code leaves even the largest buffers".into())
    }
}
