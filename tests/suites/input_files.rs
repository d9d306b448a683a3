//! Files as people save them give the same result as clean ones, and a file of the wrong kind is named.

use std::fs;

use wavecc_tests::{Outcome, Suite, ensure, run_wavecc, wavecc};

const IR: &str = include_str!("../data/linkage.ll");
const ASSEMBLY: &str = include_str!("../data/handwritten.s");
const CASES: &str =
    "{\"source\": \"REMARK\",\n  \"cases\": [{\"name\": \"n\", \"kernel\": \"copy\", \"global\": [1, 1, 1],
  \"local\": [1, 1, 1], \"args\": [{\"kind\": \"buffer\", \"type\": \"u32\", \"count\": 1, \"expect\": \"0A000000\"},
  {\"kind\": \"value\", \"bytes\": \"0a000000\"}]}]}\n";

/// A file, and how the refusal begins.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"// Adds.\n#include <hip/hip_runtime.h>\n__global__ void add() {}\n", "C, OpenCL or HIP source"),
    (b"__kernel void add(__global int *a) { *a += 1; }", "C, OpenCL or HIP source"),
    (b"import triton\n\n@triton.jit\ndef add(): pass\n", "Python source"),
    (b"module attributes {gpu.container_module} {\n}\n", "MLIR"),
    (b"//\n.version 7.0\n.target sm_75\n.address_size 64\n", "PTX"),
    (b"\x03\x02\x23\x07\0\0\x01\0", "SPIR-V"),
    (b"; SPIR-V\n   OpCapability Kernel\n", "SPIR-V"),
    (b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\x3e\0", "an ELF file for another processor"),
    (b"\x1f\x8b\x08\0", "an archive or a compressed file"),
    (b"d\0e\0f\0i\0n\0e\0", "binary data"),
];

/// Takes a file to what a command makes of it.
type Reader = fn(&[u8]) -> Outcome<Vec<u8>>;

pub fn register(suite: &mut Suite) {
    suite.test("ir", &[], || saved_alike(&format!("; REMARK\n{IR}"), |file| wavecc("compile - -t gfx900", file)));
    suite.test("assembly", &[], || saved_alike(&format!("; REMARK\n{ASSEMBLY}"), |file| wavecc("asm -t gfx900", file)));
    suite.test("hex", &[], || {
        saved_alike("00 00 81 bf\n\n0X00 0x00  80 BF\n", |file| wavecc("disasm --hex -t gfx900", file))
    });
    suite.test("hex_bytes_of_one_digit", &[], || {
        assert_eq!(wavecc("disasm --hex -t gfx900", b"[0x1,0x2,0x80,0xbf]")?, b"s_nop 0x201\n");
        Ok(())
    });
    suite.test("cases", &[], || saved_alike(CASES, run_cases));
    suite.test("whole_numbers_with_a_point", &[], || {
        assert_eq!(run_cases(CASES.replace("1,", "1.0,").as_bytes())?, run_cases(CASES.as_bytes())?);
        Ok(())
    });
    suite.test("libraries", &[], || saved_alike("; REMARK\ndefine i32 @f() {\n  ret i32 7\n}\n", link));
    suite.test("places_are_the_same", &[], || {
        for (command, line) in [("compile - -t gfx900", "@g = global i8 x"), ("asm -t gfx900", "s_mov_b32 s0,  @")] {
            for (how, file) in as_people_save(&format!("; REMARK\n\n{line}\n")) {
                let errors = refusal(command, &file)?;
                ensure!(errors.contains(":3:16") || how == "tabs" && errors.contains(":3:"), "with {how}: {errors}");
            }
        }
        Ok(())
    });
    suite.test("stray_bytes_in_names_and_data_are_refused", &[], || {
        for (command, file, phrase) in [
            ("compile - -t gfx900", &b"@\"caf\xe9\" = global i8 0"[..], "not UTF-8"),
            ("compile - -t gfx900", b"@g = global [1 x i8] c\"\xe9\"", "do not make"),
            ("asm -t gfx900", b".ascii \"\xe9\"", "not UTF-8"),
        ] {
            ensure!(refusal(command, file)?.contains(phrase), "{}", refusal(command, file)?);
        }
        Ok(())
    });
    suite.test("target_names_in_any_case", &[], || {
        let flags = [
            "-t gfx90a:xnack-",
            "-t fiji",
            "-t gfx1100 --feature +wavefrontsize64",
            "-t amdgcn-amd-amdpal--gfx1100",
            "-t gfx900 --triple amdgcn-mesa-mesa3d",
        ];
        for flags in flags {
            let shout = |word: &str| if word.starts_with('-') { word.into() } else { word.to_uppercase() };
            let loud: Vec<String> = flags.split(' ').map(shout).collect();
            let compile = |flags: &str| wavecc(&format!("compile - {flags}"), IR.as_bytes());
            ensure!(compile(&loud.join(" "))? == compile(flags)?, "{loud:?} gives other bytes");
        }
        Ok(())
    });
    suite.test("wrong_kinds_are_named", &[], wrong_kinds);
}

fn as_people_save(text: &str) -> [(&'static str, Vec<u8>); 9] {
    let windows = text.replace('\n', "\r\n");
    let utf16 = |unit: fn(u16) -> [u8; 2]| [0xfeff].into_iter().chain(windows.encode_utf16()).flat_map(unit).collect();
    // YAML does not allow tabs for indentation.
    let (before_yaml, yaml) = text.split_at(text.find(".amdgpu_metadata").unwrap_or(text.len()));
    [
        ("CRLF", windows.clone().into()),
        ("CR", text.replace('\n', "\r").into()),
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("UTF-16", utf16(u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(u16::to_be_bytes)),
        ("tabs", (before_yaml.replace("  ", "\t") + yaml).into()),
        ("no final newline", text.trim_end().into()),
        ("spaces at the ends of lines", text.replace('\n', " \t\n").into()),
        ("Latin-1", text.split("REMARK").map(str::as_bytes).collect::<Vec<_>>().join(&b"caf\xe9 \xff"[..])),
    ]
}

fn saved_alike(text: &str, process: Reader) -> Outcome {
    let expected = process(text.as_bytes())?;
    for (how, file) in as_people_save(text) {
        let result = process(&file);
        ensure!(result.as_ref().is_ok_and(|output| *output == expected), "with {how}: {result:?}");
    }
    Ok(())
}

fn with_file(contents: &[u8], command: &str, input: &str) -> Outcome<Vec<u8>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, contents)?;
    let path = file.path().to_string_lossy();
    let finished = run_wavecc(&command.split(' ').chain([&*path]).collect::<Vec<_>>(), input.as_bytes());
    ensure!(finished.status == 0, "{}", finished.errors);
    Ok(finished.output)
}

fn run_cases(file: &[u8]) -> Outcome<Vec<u8>> {
    with_file(file, "run - -t gfx900 --cases", include_str!("../data/copy.ll"))
}

fn link(file: &[u8]) -> Outcome<Vec<u8>> {
    with_file(file, "compile - -t gfx900 --link", "declare i32 @f() define i32 @g() { %r = call i32 @f() ret i32 %r }")
}

fn refusal(command: &str, file: &[u8]) -> Outcome<String> {
    let finished = run_wavecc(&command.split(' ').collect::<Vec<_>>(), file);
    ensure!(finished.status == 1, "`{command}` exits with {}", finished.status);
    Ok(finished.errors)
}

fn wrong_kinds() -> Outcome {
    let object = wavecc("compile - -t gfx900", IR.as_bytes())?;
    let ours = [
        (IR.as_bytes(), "LLVM IR"),
        (ASSEMBLY.as_bytes(), "AMDGPU assembly"),
        (&object, "a code object"),
        (CASES.as_bytes(), "a JSON file"),
    ];
    let readers: [Reader; _] = [
        |file| wavecc("compile - -t gfx900", file),
        |file| wavecc("asm -t gfx900", file),
        |file| wavecc("disasm", file),
        run_cases,
    ];
    for (read, (_, wanted)) in readers.into_iter().zip(ours) {
        for &(file, kind) in FOREIGN.iter().chain(&ours).filter(|(_, kind)| *kind != wanted) {
            let errors = format!("{:?}", read(file).map(drop));
            ensure!(
                errors.contains(&format!("this is {kind}")) && errors.contains("help:"),
                "{kind} as {wanted}: {errors}"
            );
        }
    }
    for (file, phrase) in [
        ("target triple = \"x86_64-pc-linux-gnu\"\ndefine x86_fp80 @f()", "generate IR for `amdgcn-amd-amdhsa`"),
        // A mistake in a file of the right kind keeps its place, whatever else the file resembles.
        ("#include <a.h>\ndefine void @f() { ret void }", ":1:1"),
    ] {
        ensure!(refusal("compile - -t gfx900", file.as_bytes())?.contains(phrase), "{file}");
    }
    Ok(())
}
