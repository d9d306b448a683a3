//! The processor table, target IDs and occupancy against LLVM's answers.

use std::fs;

use wavecc_isa::{Feature, PROCESSORS, Target};
use wavecc_tests::{Need, Outcome, Suite, THE_TWELVE, ensure, llvm, shared};

pub fn register(suite: &mut Suite) {
    suite.test("processors", &[Need::Shared], processors);
    suite.test("target_ids", &[Need::Shared], target_ids);
    for processor in THE_TWELVE.into_iter().chain(["gfx1102"]) {
        suite.test(format!("occupancy::{processor}"), &[llvm::LLC], move || occupancy(processor));
    }
}

/// The rows under the heading of a reference table.
fn rows<const N: usize>(table: &str) -> Outcome<Vec<[String; N]>> {
    let text = fs::read_to_string(shared(&format!("reference/{table}.tsv")))?;
    let row = |line: &str| line.split('\t').map(str::to_owned).collect::<Vec<_>>().try_into().ok();
    let rows: Option<Vec<_>> = text.lines().skip(1).map(row).collect();
    Ok(rows.filter(|rows| !rows.is_empty()).ok_or(format!("{table}: expected rows of {N} columns"))?)
}

fn processors() -> Outcome {
    let rows = rows::<6>("processors")?;
    for row in &rows {
        let target: Target = row[1].parse()?;
        let flag = |feature| u8::from(target.has(feature)).to_string();
        let macros: Vec<_> = target.macros().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let ours = [
            if target.is_r600() { "r600" } else { "amdgcn" }.to_owned(),
            row[1].clone(),
            format!("{:#x}", target.processor().mach),
            flag(Feature::SrameccSupport),
            flag(Feature::XnackSupport),
            macros.join(" "),
        ];
        ensure!(ours == *row, "expected {row:?}\n   found {ours:?}");
    }
    for processor in PROCESSORS {
        ensure!(rows.iter().any(|row| row[1] == processor.name), "LLVM has no {}", processor.name);
    }
    Ok(())
}

fn target_ids() -> Outcome {
    for [input, canonical, e_flags] in rows("target-ids")? {
        let ours = match input.parse::<Target>() {
            Ok(target) => [target.to_string(), format!("{:#x}", target.e_flags())],
            Err(_) => ["invalid".to_owned(), String::new()],
        };
        ensure!(ours == [canonical.as_str(), &e_flags], "`{input}` should be {canonical} {e_flags}, not {ours:?}");
    }
    Ok(())
}

/// Kernels that only claim registers and LDS, with llc's remarks on each.
fn occupancy(processor: &str) -> Outcome {
    let target: Target = processor.parse()?;
    // VGPRs, SGPRs, KiB of LDS and work-group size.
    let vgprs = [24, 25, 41, 49, 64, 65, 85, 97, 129, 169, 256].map(|vgprs| (vgprs, 8, 0, 256));
    let sgprs = [49, 57, 73, 81, 89].map(|sgprs| (4, sgprs, 0, 256));
    let groups = [(0, 64), (0, 128), (0, 768), (0, 1024), (5, 64), (9, 256), (20, 512), (32, 128)];
    let kernels = [&vgprs[..], &sgprs, &groups.map(|(lds, size)| (4, 8, lds, size))].concat();
    let mut text = String::new();
    for (index, (vgprs, sgprs, lds, size)) in kernels.iter().enumerate() {
        let (vgpr, sgpr, bytes) = (vgprs - 1, sgprs - 1, lds * 1024);
        let touch =
            if bytes > 0 { format!("store volatile i8 0, ptr addrspace(3) @lds{index}") } else { String::new() };
        text += &format!(
            "@lds{index} = addrspace(3) global [{bytes} x i8] poison
             define amdgpu_kernel void @k{index}() \"amdgpu-flat-work-group-size\"=\"{size},{size}\" {{
               call void asm sideeffect \"\", \"~{{v{vgpr}}},~{{s{sgpr}}}\"()
               {touch}
               ret void
             }}\n"
        );
    }
    let flags = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "-o", "-"];
    let assembly = String::from_utf8(llvm::run_on("llc-22", &flags, text.as_bytes())?)?;
    let remarks = |name: &str| -> Vec<u32> {
        assembly.lines().filter_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.trim().parse().ok()).collect()
    };
    let [vgprs, sgprs, waves] = ["NumVGPRsForWavesPerEU:", "NumSGPRsForWavesPerEU:", "Occupancy:"].map(remarks);
    ensure!(waves.len() == kernels.len(), "llc reports on {} kernels", waves.len());
    for (index, kernel) in kernels.iter().enumerate() {
        let ours = target.occupancy(vgprs[index], sgprs[index], kernel.2 * 1024, kernel.3);
        ensure!(ours == waves[index], "{kernel:?} gets {ours} waves, and {} from llc", waves[index]);
    }
    Ok(())
}
