//! Offload bundles, against clang's bundler.

use std::fs;

use wavecc_tests::{Need, Outcome, Suite, ensure, llvm, run_wavecc, wavecc};

const BUNDLER: &str = "clang-offload-bundler-22";
const KERNEL: &[u8] = include_bytes!("../data/copy.ll");
const TARGETS: [&str; 3] = ["gfx1100", "gfx908:sramecc+:xnack+", "gfx908:sramecc+:xnack-"];

pub fn register(suite: &mut Suite) {
    suite.test("clang_unpacks_ours", &[Need::Tool(BUNDLER)], clang_unpacks_ours);
    suite.test("we_open_clangs", &[Need::Tool(BUNDLER)], we_open_clangs);
    suite.test("a_feature_is_named_by_all_or_none", &[], || {
        let finished =
            run_wavecc(&["compile", "-", "--emit=bundle", "--target=gfx908:xnack+", "--target=gfx908"], KERNEL);
        ensure!(
            finished.status == 1 && finished.errors.contains("`gfx908` and `gfx908:xnack+`"),
            "{}",
            finished.errors
        );
        Ok(())
    });
}

fn compile(target: &str) -> Outcome<Vec<u8>> {
    wavecc(&format!("compile - --target {target}"), KERNEL)
}

fn clang_unpacks_ours() -> Outcome {
    let shuffled = "--target gfx908:xnack-:sramecc+ --target gfx1100 --target gfx908:sramecc+:xnack+ --target gfx1100";
    let bundle = wavecc(&format!("compile - --emit bundle {shuffled}"), KERNEL)?;
    let ids = TARGETS.map(|target| format!("hip-amdgcn-amd-amdhsa--{target}"));
    let entries = wavecc_driver::code_object::Bundle::parse(&bundle)?.entries;
    assert_eq!(entries.iter().map(|entry| entry.id.clone()).collect::<Vec<_>>(), ids);

    let listing = String::from_utf8(llvm::run_on(BUNDLER, &["--type=o", "--list", "--input"], &bundle)?)?;
    let mut listed: Vec<_> = listing.lines().collect();
    listed.sort_unstable();
    assert_eq!(listed, ids);
    for target in TARGETS {
        let wanted = format!("--targets=hip-amdgcn-amd-amdhsa--{target}");
        let unpacked = llvm::run_on(BUNDLER, &["--type=o", "--unbundle", &wanted, "--output=-", "--input"], &bundle)?;
        ensure!(unpacked == compile(target)?, "the object for {target} differs");
    }
    Ok(())
}

fn we_open_clangs() -> Outcome {
    let folder = tempfile::tempdir()?;
    let ids = TARGETS.map(|target| format!("hipv4-amdgcn-amd-amdhsa--{target}")).join(",");
    let mut arguments =
        vec!["--type=o".into(), "--output=-".into(), format!("--targets=host-x86_64-unknown-linux-gnu-,{ids}")];
    for (index, contents) in [Ok(Vec::new())].into_iter().chain(TARGETS.map(compile)).enumerate() {
        let file = folder.path().join(index.to_string());
        fs::write(&file, contents?)?;
        arguments.push(format!("--input={}", file.display()));
    }
    let bundle = llvm::run(BUNDLER, arguments)?;

    let report: serde_json::Value = serde_json::from_slice(&wavecc("inspect - --json", &bundle)?)?;
    assert_eq!([0, 1, 2].map(|index| report["kernels"][index]["target"].clone()), TARGETS);
    assert_eq!(wavecc("disasm --target gfx908:sramecc+:xnack-", &bundle)?, wavecc("disasm", &compile(TARGETS[2])?)?);
    let shown = String::from_utf8(wavecc("run - --target gfx1100 --arg i32[1] --arg i32:7", &bundle)?)?;
    ensure!(shown.contains("out: i32[1] = 7"), "{shown}");
    assert_eq!(run_wavecc(&["inspect", "-", "--target=gfx900"], &bundle).status, 1);
    Ok(())
}
