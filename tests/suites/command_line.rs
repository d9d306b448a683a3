//! The promises of the `wavecc` program: exit statuses, diagnostics with places, and files that are whole or absent.

use std::fs;

use wavecc_tests::{Finished, Outcome, Suite, ensure, run_wavecc, wavecc};

const KERNEL: &str = include_str!("../data/copy.ll");
const HANDWRITTEN: &str = include_str!("../data/handwritten.s");

/// A command, its input, and what the diagnostic must say.
const REFUSALS: &[(&str, &str, &[&str])] = &[
    (
        "compile -t gfx900",
        "define void @f() {\n  %a = addd i32 1, 2\n  ret void\n}",
        &["input:2:8", "%a = addd i32", "`addd`"],
    ),
    (
        "compile -t gfx900",
        "define void @f() {\n  call void @llvm.amdgcn.nope()\n  ret void\n}",
        &["input:2:", "llvm.amdgcn.nope"],
    ),
    ("compile -t gfx900", "@g = addrspace(8) global i32 0", &["input:1:1", "holds no variables"]),
    ("compile -t gfx110", KERNEL, &["unknown processor `gfx110`", "did you mean"]),
    ("compile -t gfx908:sram-ecc+", KERNEL, &["`sram-ecc`", "`sramecc`"]),
    ("compile -t gfx1250", KERNEL, &["`gfx1250` is a known processor"]),
    ("compile -t sm_75", KERNEL, &["NVPTX"]),
    ("compile -t gfx900 --wave 32", KERNEL, &["no wave32"]),
    ("compile -t gfx11-generic --code-object-version 5", KERNEL, &["version 6"]),
    (
        "compile -t gfx900",
        "@a = external addrspace(1) global i32\n@b = addrspace(1) global ptr addrspace(1) @a",
        &["input:1:1", "`@a`"],
    ),
    ("asm -t gfx900", "s_nop 0\n  s_mov_b64 s[1:2], 0", &["input:2:13", "multiple of 2"]),
    ("asm -t gfx900", "  v_mov_b32 v0, vv1", &["input:1:17", "`vv1`"]),
    ("asm -t gfx900", "s_branch nowhere", &["input:1:10", "`nowhere`"]),
    ("asm -t gfx900", "s_branch far\n.zero 0x40000\nfar:", &["input:1:10", "cannot reach"]),
    ("asm -t gfx900", "a:\na:", &["input:2:1", "already defined"]),
    ("asm -t gfx900", ".set a, b\n.set b, a\n.long a", &["input:3:7", "itself"]),
    ("asm -t gfx900", ".byte 256", &["input:1:7", "does not fit"]),
    ("asm -t gfx900", ".macro again\nagain\n.endm\nagain", &["input:2:1", "expand"]),
    (
        "asm -t gfx900",
        ".amdhsa_kernel k\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel",
        &["input:1:1", ".amdhsa_next_free_vgpr"],
    ),
    ("asm -t gfx900", ".amdgpu_metadata\na: [\n.end_amdgpu_metadata", &["invalid metadata"]),
    ("asm -t gfx906", HANDWRITTEN, &["input:2:16", "gfx900"]),
    ("disasm", "not an object", &["input", "not a code object"]),
];

pub fn register(suite: &mut Suite) {
    suite.test("bad_input_is_explained_and_leaves_files_alone", &[], refusals);
    suite.test("wrong_usage_exits_with_2", &[], || {
        for command in [
            "",
            "compile",
            "compile a.ll --emit bundle",
            "compile a.ll b.ll -t gfx900",
            "compile a/k.ll b/k.ll -t gfx900 --out-dir c",
            "llc -nope",
        ] {
            ensure!(run(command, &[]).status == 2, "`wavecc {command}` is wrong usage");
        }
        ensure!(run_wavecc(&["compile", "-"], b"define void @f() { ret void }").status == 2, "a target is needed");
        Ok(())
    });
    suite.test("one_bad_input_does_not_stop_the_others", &[], batch);
    suite.test("the_example_runs", &[], || {
        for how in ["--target gfx1100", "--target gfx900", "--interpret"] {
            let shown = String::from_utf8(wavecc(&format!("run --example saxpy {how}"), b"")?)?;
            ensure!(shown.ends_with("y: f32[8] = 102.5 105.0 107.5 110.0 112.5 115.0 117.5 120.0\n"), "{shown}");
        }
        Ok(())
    });
    suite.test("buffers_pass_through_npy_files", &[], npy_files);
    suite.test("a_failed_case_exits_with_1", &[], cases);
    suite.test("handwritten_assembly_runs", &[], || {
        let shown =
            String::from_utf8(wavecc("run - --arg u32[1]", &wavecc("asm -t gfx900", HANDWRITTEN.as_bytes())?)?)?;
        ensure!(shown.ends_with("out: u32[1] = 107\n"), "{shown}");
        Ok(())
    });
    suite.test("hex_gives_a_line_for_each_line", &[], || {
        for (command, input, good) in
            [("asm", "s_bogus\ns_endpgm", "00 00 81 bf"), ("disasm", "ff ff ff ff\n00 00 81 bf", "s_endpgm")]
        {
            let finished = run_wavecc(&[command, "--hex", "--target=gfx900"], input.as_bytes());
            let lines: Vec<_> = str::from_utf8(&finished.output)?.lines().collect();
            ensure!(
                finished.status == 1 && matches!(lines[..], [bad, line] if bad.starts_with("error") && line == good),
                "{lines:?}"
            );
        }
        Ok(())
    });
}

/// Paths come apart from the command, since they may have spaces.
fn run(command: &str, paths: &[&std::path::Path]) -> Finished {
    let mut paths = paths.iter().map(|path| path.to_string_lossy());
    let words: Vec<_> = command
        .split_whitespace()
        .map(
            |word| {
                if word.contains("{}") { word.replace("{}", &paths.next().unwrap_or_default()) } else { word.into() }
            },
        )
        .collect();
    run_wavecc(&words.iter().map(String::as_str).collect::<Vec<_>>(), b"")
}

fn refusals() -> Outcome {
    let folder = tempfile::tempdir()?;
    let [input, absent, present] = ["input", "absent", "present"].map(|name| folder.path().join(name));
    fs::write(&present, "before")?;
    for (command, text, phrases) in REFUSALS {
        fs::write(&input, text)?;
        for output in [&absent, &present] {
            let Finished { status, errors, .. } = run(&format!("{command} {{}} -o {{}}"), &[&input, output]);
            ensure!(
                status == 1 && phrases.iter().all(|phrase| errors.contains(phrase)),
                "`{command}` of {text:?} gave {status}:\n{errors}"
            );
        }
        ensure!(
            folder.path().read_dir()?.count() == 2 && fs::read(&present)? == b"before",
            "`{command}` touched its output"
        );
    }
    Ok(())
}

fn batch() -> Outcome {
    let folder = tempfile::tempdir()?;
    let [first, bad, last, out] = ["first.ll", "bad.ll", "last.v2.ll", "out"].map(|name| folder.path().join(name));
    [(&first, KERNEL), (&bad, "nonsense"), (&last, KERNEL)]
        .into_iter()
        .try_for_each(|(path, text)| fs::write(path, text))?;
    let finished = run("compile -t gfx1100 --jobs 2 {} {} {} --out-dir {}", &[&first, &bad, &last, &out]);
    ensure!(finished.status == 1 && finished.errors.contains("bad.ll:1:1"), "{}", finished.errors);
    let alone = wavecc("compile - -t gfx1100", KERNEL.as_bytes())?;
    assert_eq!(out.read_dir()?.count(), 2);
    ensure!(
        fs::read(out.join("first.hsaco"))? == alone && fs::read(out.join("last.v2.hsaco"))? == alone,
        "the bytes differ"
    );
    Ok(())
}

fn npy_files() -> Outcome {
    let folder = tempfile::tempdir()?;
    let saved = folder.path().join("y.npy");
    let saxpy = "run --example -t gfx1100 --arg u32:4 --arg f32:2";
    assert_eq!(run(&format!("{saxpy} --arg f32[]:1,2,3,4 --arg f32[2,2]@{{}}"), &[&saved]).status, 0);
    let shown = String::from_utf8(run(&format!("{saxpy} --arg {{}} --arg {{}}"), &[&saved, &saved]).output)?;
    ensure!(shown.ends_with("y: f32[2, 2] = 6.0 12.0 18.0 24.0\n"), "{shown}");
    Ok(())
}

fn cases() -> Outcome {
    let case = |name: &str, expect: &str| {
        let buffer = serde_json::json!({ "kind": "buffer", "type": "u32", "count": 1, "init": null, "expect": expect });
        let arguments = [buffer, serde_json::json!({ "kind": "value", "bytes": "07000000" })];
        serde_json::json!({ "name": name, "kernel": "copy", "dims": 1, "global": [1, 1, 1], "local": [1, 1, 1], "args": arguments })
    };
    let file = tempfile::NamedTempFile::new()?;
    fs::write(
        &file,
        serde_json::json!({ "cases": [case("wrong", "08000000"), case("right", "07000000")] }).to_string(),
    )?;
    let finished = run_wavecc(
        &["run", "-", "--target=gfx900", "--json", "--cases", &file.path().to_string_lossy()],
        KERNEL.as_bytes(),
    );
    let records = str::from_utf8(&finished.output)?
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<serde_json::Value>, _>>()?;
    assert_eq!((finished.status, &records[0]["ok"], &records[1]["ok"]), (1, &false.into(), &true.into()));
    ensure!(records[1]["instructions"].as_u64() > Some(0) && records[1]["cycles"].as_u64() > Some(0), "{}", records[1]);
    Ok(())
}
