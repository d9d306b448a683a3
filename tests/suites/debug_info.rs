//! `-g`: the code stays the same, LLVM's tools accept and read the DWARF, and listings and findings name source lines.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use serde_json::Value;
use wavecc_code_object::CodeObject;
use wavecc_tests::{
    Need, Outcome, Suite, ensure, files_in, llvm, run_wavecc, same_code, shared, stem, wavecc, workspace_root,
};

const DWARFDUMP: Need = Need::Tool("llvm-dwarfdump-22");
const SYMBOLIZER: Need = Need::Tool("llvm-symbolizer-22");

pub fn register(suite: &mut Suite) {
    let frontends =
        ["hip", "iree", "rustc", "tinygrad", "triton-3.6", "triton-3.9"].map(|it| format!("frontends/{it}"));
    for folder in frontends.into_iter().chain(["cases/apps".into(), "cases/random".into()]) {
        suite.test(format!("same_code::{folder}"), &[Need::Shared], move || keeps_the_code(&folder));
    }
    for folder in ["hip", "triton-3.6", "triton-3.9"] {
        let files = (&*format!("frontends/{folder}"), "ll");
        suite.test_each_file(folder, files, &[DWARFDUMP, SYMBOLIZER], |file| agrees_with_the_input(&file));
    }
    let tools = [llvm::CLANG, llvm::LLC, llvm::LLD, llvm::MC, DWARFDUMP, SYMBOLIZER];
    suite.test("hip_in_every_form", &tools, hip_in_every_form);
    suite.test("linked_objects", &tools, linked_objects);
    suite.test("stray_store_has_its_line", &tools, stray_store_has_its_line);
    suite.test("lines_of_the_ir", &[], lines_of_the_ir);
    suite.test("odd_metadata", &[], odd_metadata);
}

/// A line, and each call that it was inlined at: function, file name, line and column.
type Chain = Vec<(String, String, u32, u32)>;

fn text(bytes: Vec<u8>) -> Outcome<String> {
    Ok(String::from_utf8(bytes)?)
}

fn data(name: &str) -> PathBuf {
    workspace_root().join("tests/data").join(name)
}

fn processor(file: &Path) -> Option<&str> {
    stem(file).rsplit('.').next().filter(|name| name.starts_with("gfx"))
}

fn keeps_the_code(folder: &str) -> Outcome {
    let settings = ["-t gfx1100", "-t gfx900", "-t gfx1100 -O0", "-t gfx942 --max-vgprs 32 --max-sgprs 40"];
    let files = files_in(&shared(folder), "ll");
    ensure!(!files.is_empty(), "`{folder}` has no files");
    let step = if std::env::var_os("WAVECC_EVERY_FILE").is_some() { 1 } else { 3 };
    for (file, setting) in files.iter().step_by(step).zip(settings.iter().cycle()) {
        let setting = processor(file).map_or(setting.to_string(), |name| format!("-t {name}"));
        let [plain, described] =
            ["", "-g"].map(|flag| wavecc(&format!("compile - {setting} {flag}"), &fs::read(file)?));
        let (plain, described) = (CodeObject::parse(&plain?)?, CodeObject::parse(&described?)?);
        let (debug, others): (Vec<_>, Vec<_>) = described.sections.iter().partition(|it| it.name.starts_with(".debug"));
        ensure!(plain.sections.iter().eq(others), "`-g` changes the code of {}", file.display());
        ensure!(plain.metadata == described.metadata && debug.len() >= 4, "{} is not described", file.display());
    }
    Ok(())
}

/// Each instruction of an object that llvm-dwarfdump accepts, with what llvm-symbolizer and our own reader say of it.
fn symbolize(object: &[u8]) -> Outcome<Vec<(String, Chain)>> {
    let verdict = text(llvm::run_on("llvm-dwarfdump-22", &["--verify"], object)?)?;
    ensure!(verdict.contains("No errors") && !verdict.contains("warning"), "{verdict}");
    let (listing, parsed) = (text(wavecc("disasm -", object)?)?, CodeObject::parse(object)?);
    let split = |line: &str| {
        let (instruction, comment) = line.strip_prefix('\t')?.split_once(" ; ")?;
        Some((instruction.trim().to_owned(), u64::from_str_radix(comment.split_once(':')?.0, 16).ok()?))
    };
    let instructions: Vec<_> = listing.lines().filter_map(split).collect();
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, object)?;
    let flags = [
        "--output-style=JSON".into(),
        "--functions=short".into(),
        "--no-demangle".into(),
        format!("--obj={}", file.path().display()),
    ];
    let addresses = instructions.iter().map(|(_, address)| format!("{address:#x}"));
    let answers: Vec<Value> =
        serde_json::from_slice(&llvm::run("llvm-symbolizer-22", flags.into_iter().chain(addresses))?)?;
    ensure!(
        !answers.is_empty() && answers.len() == instructions.len(),
        "llvm-symbolizer has {} answers",
        answers.len()
    );
    let (lines, mut chains) = (parsed.source_lines().ok_or("there are no source lines")?, Vec::new());
    let base = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    for ((instruction, address), answer) in instructions.into_iter().zip(&answers) {
        let frame = |it: &Value| {
            let [function, file] = ["FunctionName", "FileName"].map(|key| it[key].as_str().unwrap_or_default());
            let [line, column] = ["Line", "Column"].map(|key| it[key].as_u64().unwrap_or(0) as u32);
            (function.to_owned(), base(file), line, column)
        };
        let theirs: Chain = answer["Symbol"].as_array().into_iter().flatten().map(frame).collect();
        let ours: Chain =
            lines.at(address).into_iter().map(|it| (it.function, base(&it.file), it.line, it.column)).collect();
        ensure!(ours == theirs, "at {address:#x} we read {ours:?}, and llvm-symbolizer {theirs:?}");
        chains.push((instruction, theirs));
    }
    Ok(chains)
}

/// Debug metadata, read here without the compiler's reader.
struct Metadata<'a>(HashMap<&'a str, &'a str>);

impl<'a> Metadata<'a> {
    fn field(&self, node: &str, name: &str) -> Option<&'a str> {
        let text = self.0.get(node)?;
        let (_, rest) = text.split_once(&format!("({name}: ")).or(text.split_once(&format!(" {name}: ")))?;
        rest.split([',', ')']).next().map(|value| value.trim_matches('"'))
    }

    fn chain(&self, location: &'a str) -> Chain {
        let frame = |node| {
            let scope = self.field(node, "scope").unwrap_or_default();
            let mut scopes = std::iter::successors(Some(scope), |scope| self.field(scope, "scope"));
            let function = scopes.find_map(|scope| self.field(scope, "name")).unwrap_or_default();
            let file = self.field(scope, "file").and_then(|file| self.field(file, "filename")).unwrap_or_default();
            let [line, column] = ["line", "column"].map(|name| self.field(node, name).and_then(|it| it.parse().ok()));
            (
                function.into(),
                file.rsplit('/').next().unwrap_or_default().into(),
                line.unwrap_or(0),
                column.unwrap_or(0),
            )
        };
        std::iter::successors(Some(location), |node| self.field(node, "inlinedAt")).map(frame).collect()
    }
}

/// The starts of machine instructions that can only come from IR with one of some words.
const KNOWN: [(&[&str], &[&str]); 5] = [
    (&["global_store", "buffer_store", "flat_store"], &["store ", ".store.", "llvm.mem"]),
    (&["global_atomic", "buffer_atomic", "flat_atomic", "ds_add"], &["atomic", "cmpxchg"]),
    (&["s_barrier"], &[".barrier"]),
    (&["v_mfma", "v_wmma"], &[".mfma.", ".wmma."]),
    (&["v_exp_f32"], &["@llvm.exp", "@llvm.amdgcn.exp"]),
];

/// With debug metadata, a known instruction has the whole chain of an IR instruction of its kind. Without, it has its
/// line in the file.
fn agrees_with_the_input(file: &Path) -> Outcome {
    let (source, target) = (fs::read_to_string(file)?, processor(file).unwrap_or_default());
    let code = symbolize(&wavecc(&format!("compile - -g -t {target}"), source.as_bytes())?)?;
    let (lines, mut checked) = (Vec::from_iter(source.lines()), 0);
    let metadata =
        Metadata(lines.iter().filter(|it| it.starts_with('!')).filter_map(|it| it.split_once(" = ")).collect());
    for (starts, words) in KNOWN {
        let is_origin = |line: &&&str| words.iter().any(|word| line.contains(word));
        let locations = lines.iter().filter(is_origin).filter_map(|it| it.split("!dbg ").nth(1)?.split(',').next());
        let chains: HashSet<_> = HashSet::<_>::from_iter(locations).into_iter().map(|it| metadata.chain(it)).collect();
        let found = code.iter().filter(|(instruction, _)| starts.iter().any(|start| instruction.starts_with(start)));
        // A spill is a store too, but one without an address.
        for (instruction, chain) in found.filter(|(instruction, _)| !instruction.contains("off, s[0:3]")) {
            let is_right = match &chain[0] {
                (_, name, line, _) if name == "<stdin>" => is_origin(&&lines[*line as usize - 1]),
                _ => chains.contains(chain),
            };
            ensure!(is_right, "`{instruction}` is not from {chain:?}");
            checked += 1;
        }
    }
    ensure!(checked > 0, "no instruction is of a known kind");
    Ok(())
}

/// The number of the line that ends with a comment.
fn line_of(file: &str, comment: &str) -> Outcome<u32> {
    let index = fs::read_to_string(data(file))?.lines().position(|line| line.ends_with(&format!("// {comment}")));
    Ok(index.ok_or("the comment is missing")? as u32 + 1)
}

fn expect_chain(code: &[(String, Chain)], mnemonic: &str, file: &str, frames: &[(&str, &str)]) -> Outcome {
    let frame =
        |&(function, comment): &(&str, &str)| Ok((function.to_owned(), file.to_owned(), line_of(file, comment)?));
    let expected = frames.iter().map(frame).collect::<Outcome<Vec<_>>>()?;
    let mut matching = code.iter().filter(|(instruction, _)| instruction.contains(mnemonic)).peekable();
    ensure!(matching.peek().is_some(), "there is no `{mnemonic}`");
    for (instruction, chain) in matching {
        let mut found: Vec<_> = chain.iter().cloned().map(|(function, file, line, _)| (function, file, line)).collect();
        // Clang wraps an OpenCL kernel in another of the same name.
        found.dedup_by(|outer, inner| outer.0 == inner.0);
        ensure!(found == expected, "`{instruction}` is at {found:?}, not {expected:?}");
    }
    Ok(())
}

fn hip(flags: &[&str]) -> Outcome<Vec<u8>> {
    let device = ["-x", "hip", "--cuda-device-only", "--offload-arch=gfx1100", "--no-gpu-bundle-output", "-nogpuinc"];
    llvm::clang(&data("reduce.hip"), &[&device, flags].concat())
}

/// At `-O0` the calls are left for our own inliner.
fn hip_in_every_form() -> Outcome {
    let unoptimised = ["-S", "-O1", "-Xclang", "-disable-llvm-passes"];
    for ir in [hip(&["-S", "-O2"])?, hip(&["-c", "-O2"])?, hip(&unoptimised)?] {
        let compile = |format: &str| wavecc(&format!("compile - -g -t gfx1100 --emit {format}"), &ir);
        let (direct, assembly) = (compile("hsaco")?, compile("asm")?);
        let by_llvm = llvm::link(&llvm::assemble(&assembly, "gfx1100", &[])?)?;
        for object in [&direct, &llvm::link(&compile("obj")?)?, &by_llvm, &wavecc("asm - -t gfx1100", &assembly)?] {
            same_code(&direct, object)?;
            let chain = [("add", "atomic"), ("tally", "call of add"), ("reduce", "call of tally")];
            let code = symbolize(object)?;
            expect_chain(&code, "_atomic_add", "reduce.hip", &chain)?;
            expect_chain(&code, "_load_b32 v", "reduce.hip", &[("reduce", "load")])?;
        }
    }
    Ok(())
}

/// The offsets between debug sections must survive a linker that joins them.
fn linked_objects() -> Outcome {
    let other = tempfile::NamedTempFile::new()?;
    fs::write(&other, wavecc("compile - -g -t gfx1100 --emit obj", &hip(&["-S", "-O2"])?)?)?;
    let object = wavecc("compile - -g -t gfx1100 --emit obj", &llvm::opencl(&data("stencil.cl"))?)?;
    let flags = ["-shared", "--threads=1", "-o", "-", other.path().to_str().ok_or("the path is not UTF-8")?];
    let code = symbolize(&llvm::run_on("ld.lld-22", &flags, &object)?)?;
    expect_chain(&code, "global_store", "stencil.cl", &[("put", "store"), ("stencil", "call of put")])?;
    expect_chain(&code, "_fma", "stencil.cl", &[("blend", "blend"), ("stencil", "call of blend")])
}

fn stray_store_has_its_line() -> Outcome {
    let ir = llvm::opencl(&data("stencil.cl"))?;
    let theirs = llvm::run_on("llc-22", &["-mcpu=gfx1100", "-filetype=obj", "-o", "-"], &ir)?;
    let (store, call) = (line_of("stencil.cl", "store")?, line_of("stencil.cl", "call of put")?);
    let places = Regex::new(&format!(r"at \S*stencil.cl:{store}:\d+ in `put`\n  inlined at \S*stencil.cl:{call}:"))?;
    // The output has room for one row of the 24.
    let launch = "--arg f32[16] --arg f32[400] --arg f32[1] --arg u32:4 --arg u32:1";
    let ours = wavecc("compile - -g -t gfx1100", &ir)?;
    for (program, flags) in
        [(&ir, "-t gfx1100"), (&ir, "--interpret"), (&ours, ""), (&theirs, ""), (&llvm::link(&theirs)?, "")]
    {
        let finished = run_wavecc(&Vec::from_iter(format!("run - {flags} {launch}").split_whitespace()), program);
        ensure!(finished.status == 1 && finished.errors.contains("bad access"), "{}", finished.errors);
        ensure!(places.is_match(&finished.errors), "the finding lacks its line:\n{}", finished.errors);
    }
    for object in [&ours, &theirs] {
        let listing = text(wavecc("disasm - --no-encoding", object)?)?;
        let quoted = format!(r"stencil.cl:{store}, inlined at \S*stencil.cl:{call}\b.*\n; +out\[at\] = value;");
        ensure!(Regex::new(&quoted)?.is_match(&listing), "the listing lacks the source:\n{listing}");
        same_code(object, &wavecc("asm - -t gfx1100", listing.as_bytes())?)?;
    }
    Ok(())
}

const PLAIN_IR: &str = "define internal i32 @fetch(ptr addrspace(1) %p) {
  %v = load volatile i32, ptr addrspace(1) %p
  ret i32 %v
}
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %a = call i32 @fetch(ptr addrspace(1) %p)
  %b = call i32 @fetch(ptr addrspace(1) %p)
  %c = add i32 %a, %b
  store i32 %c, ptr addrspace(1) %p
  ret void
}
";

fn lines_of_the_ir() -> Outcome {
    let assembly = text(wavecc("compile - -g -t gfx900 --emit asm", PLAIN_IR.as_bytes())?)?;
    let comments: Vec<_> = assembly.lines().filter_map(|line| line.strip_prefix("; <stdin>:")).collect();
    let expected = ["5", "2, inlined at <stdin>:6", "2, inlined at <stdin>:7", "8", "9"];
    ensure!(comments == expected, "the lines are {comments:?}:\n{assembly}");
    for ending in ["\r\n", "\r"] {
        let same = wavecc("compile - -g -t gfx900 --emit asm", PLAIN_IR.replace('\n', ending).as_bytes())?;
        ensure!(same == assembly.as_bytes(), "lines that end with {ending:?} count differently");
    }
    // An `s_nop` of the same size keeps the addresses.
    let broken = wavecc("asm - -t gfx900", assembly.replace("s_waitcnt vmcnt(0)", "s_nop 0").as_bytes())?;
    let errors = run_wavecc(&["check", "-"], &broken).errors;
    ensure!(errors.contains("missing wait") && errors.contains("at <stdin>:8:3 in `k`"), "{errors}");
    // Diagnostics still point into the text.
    let refused =
        PLAIN_IR.replace("%v = load volatile i32, ptr addrspace(1) %p", "%v = call i32 asm \"nonsense\", \"=v\"()");
    let [plain, described] =
        ["-O2", "-g"].map(|flag| run_wavecc(&["compile", "-", "-t", "gfx900", flag], refused.as_bytes()));
    ensure!(plain.errors.contains("<stdin>:2:") && plain.errors == described.errors, "{}", described.errors);
    Ok(())
}

/// Metadata that makes no sense costs its lines and nothing else, and no name can break out of a comment.
fn odd_metadata() -> Outcome {
    let ir = PLAIN_IR
        .replace("%p) {\n  %a", "%p) !dbg !0 {\n  %a")
        .replace("%c, ptr addrspace(1) %p", "%c, ptr addrspace(1) %p, !dbg !2");
    let plain = wavecc("compile - -t gfx900", ir.as_bytes())?;
    let subprogram = r#"!0 = distinct !DISubprogram(name: "a\00b", file: !1, line: 1, flags: DIFlagA | DIFlagB)
        !1 = !DIFile(filename: "x\0As_trap 2 /*\00", directory: "")"#;
    let deep: String =
        (3..2000).map(|n| format!("!{} = !DILocation(line: 7, scope: !0, inlinedAt: !{n})\n", n - 1)).collect();
    for (location, has_line) in [
        ("!2 = !DILocation(line: 7, scope: !0)", true),
        ("!2 = !DILocation(scope: !0, line: 7, inlinedAt: !DILocation(line: 4294967295, scope: !0))", true),
        ("!2 = !DILocation(line: 7, scope: !0, inlinedAt: !2)", true),
        (&deep, true),
        ("!2 = !DILocation(line: 7, scope: !3)\n!3 = !DILexicalBlock(scope: !3)", false),
        ("!2 = !DILocation(line: 7, scope: !99)", false),
        ("!2 = !{}", false),
        ("", false),
    ] {
        let assembly =
            wavecc("compile - -g -t gfx900 --emit asm", format!("{ir}{subprogram}\n{location}\n").as_bytes())?;
        same_code(&plain, &wavecc("asm - -t gfx900", &assembly)?)?;
        ensure!(text(assembly)?.contains("\u{fffd}:7") == has_line, "line 7 is wrong with `{location:.80}`");
    }
    Ok(())
}
