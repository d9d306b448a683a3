//! Programs that need more registers than there are: the shared cases under tight limits, and a crowded block.

use wavecc_tests::{Outcome, Suite, WRITES_PAST_ITS_BUFFER, ensure, folders, processors, wavecc};

pub fn register(suite: &mut Suite) {
    suite.test("loads_sink_rather_than_spill", &[], loads_sink_rather_than_spill);
    for processor in processors(&["gfx900", "gfx1100"]) {
        for folder in folders(&["random"]) {
            let files = (&*format!("cases/{folder}"), "ll");
            suite.test_each_file(&format!("{processor}::{folder}"), files, &[], move |file| {
                let limits = "--verify --max-sgprs 24 --max-vgprs 12";
                let command =
                    format!("run - --target {processor} {limits} --cases {}", file.with_extension("json").display());
                match wavecc(&command, &std::fs::read(file)?) {
                    Err(why) if why.message().is_some_and(is_the_cases_own_fault) => Ok(()),
                    outcome => outcome.map(drop),
                }
            });
        }
    }
}

fn is_the_cases_own_fault(errors: &str) -> bool {
    errors.contains(&format!("{WRITES_PAST_ITS_BUFFER}: bad access")) && errors.contains("error: 1 of ")
}

/// 300 loads, and only then their sum.
fn loads_sink_rather_than_spill() -> Outcome {
    let mut source =
        "define amdgpu_kernel void @k(ptr addrspace(1) %all) {\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n"
            .to_owned();
    source += "%p = getelementptr float, ptr addrspace(1) %all, i32 %id\n%s0 = uitofp i32 %id to float\n";
    for n in 0..300 {
        source += &format!("%p{n} = getelementptr [3 x float], ptr addrspace(1) %p, i32 {n}\n");
        source += &format!("%v{n} = load float, ptr addrspace(1) %p{n}\n");
    }
    source.extend((0..300).map(|n| format!("%s{} = fadd float %s{n}, %v{n}\n", n + 1)));
    source += "store float %s300, ptr addrspace(1) %p\nret void\n}\n";
    let assembly = String::from_utf8(wavecc("compile - --target gfx1100 --verify --emit asm", source.as_bytes())?)?;
    ensure!(assembly.contains("global_load") && !assembly.contains("scratch_store"), "it spills:\n{assembly}");
    Ok(())
}
