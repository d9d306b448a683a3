//! The shared cases with so few registers that both files spill.

use wavecc_tests::{Suite, folders, processors, wavecc};

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx900", "gfx1100"]) {
        for folder in folders(&["random"]) {
            let files = (&*format!("cases/{folder}"), "ll");
            suite.test_each_file(&format!("{processor}::{folder}"), files, &[], move |file| {
                let limits = "--verify --max-sgprs 24 --max-vgprs 12";
                let command =
                    format!("run - --target {processor} {limits} --cases {}", file.with_extension("json").display());
                wavecc(&command, &std::fs::read(file)?).map(drop)
            });
        }
    }
}
