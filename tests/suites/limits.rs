//! Each limit of docs/limits.md is refused just past its value, and most are met just at it. Inputs with no limit, such
//! as long chains, must simply work. Every test has 1 GB of memory, 512 KB of stack and a few seconds.

use wavecc_driver::code_object::{CodeObject, Comments, Document, SectionKind};
use wavecc_driver::sim::{self, Arg, Case, Launch, Simulator};
use wavecc_driver::{Compiler, Emit, Module, Options, Target};
use wavecc_tests::{Outcome, Suite, ensure, run_wavecc};

/// Enough for a build with no optimisation. An optimised one takes a second or two at most.
const CPU_SECONDS: Option<u32> = Some(40);
const MIB: u64 = 1 << 20;
const UNROLL_IN_FULL: &str = "!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.full\"}";

/// An input of some size.
type Attempt = fn(u64) -> Outcome;

/// A name, an input, a size that must work or else 0, a size that must be refused, and a phrase of the refusal.
#[rustfmt::skip]
const LIMITS: &[(&str, Attempt, u64, u64, &str)] = &[
    ("file_size", sparse_file, 0, 2048 * MIB + 1, "larger than 2 GiB"),
    ("ir_size", |n| compile(&";".repeat(n as usize)), 256 * MIB, 256 * MIB + 1, "larger than 256 MiB"),
    ("assembly_size", |n| assemble(&";".repeat(n as usize)), 0, 256 * MIB + 1, "larger than 256 MiB"),

    ("type_nesting", |n| kernel(&format!("%v = load {0}, ptr %p\nstore volatile {0} %v, ptr %p", nest("[1 x ", "i8", "]", n))), 128, 129, "too deeply"),
    ("named_type_nesting", |n| compile(&format!("@g = global %t0 undef\n{}%t{n} = type i8", lines(n, |i| format!("%t{i} = type {{ %t{} }}", i + 1)))), 40, 129, "too deeply"),
    ("constant_nesting", |n| constant_twice(&nest("getelementptr (i8, ptr ", "null", ", i64 1)", n - 1), ""), 128, 129, "too deeply"),
    ("alias_chain", |n| constant_twice(&format!("@a{}", n - 2), &aliases(n - 2, "ptr @aN")), 128, 129, "too deeply"),
    ("alias_growth", |n| constant_twice(&format!("@a{n}"), &aliases(n, "getelementptr (i8, ptr @aN, i64 sub (i64 ptrtoint (ptr @aN to i64), i64 ptrtoint (ptr @aN to i64)))")), 8, 30, "unfolds"),
    ("metadata_growth", |n| compile(&format!("!llvm.module.flags = !{{{}}}\n!0 = !{{{}}}", list(n, "!0"), list(n, "i32 1"))), 1000, 100_000, "unfolds"),
    ("integer_width", |n| operation("add", &format!("i{n}"), 1), 8128, 8129, "1 to 8128 bits"),
    ("vector_lanes", |n| read(&format!("declare void @f(<{n} x i8>)")), 65535, 65536, "1 to 65535 scalars"),
    ("vector_size", |n| read(&format!("declare void @f(<{n} x i64>)")), 32767, 32768, "smaller than 256 KiB"),
    ("aggregate_elements", |n| read(&format!("declare void @f([{n} x i8])")), 16384, 16385, "16384 elements"),
    ("aggregate_size", |n| read(&format!("declare void @f([{n} x <64 x i32>])")), 1024, 1025, "256 KiB"),
    ("call_values", |n| read(&function(&format!("call void %p({})", list(n, "i8 0")))), 16384, 16385, "16384 values"),
    ("call_lanes", |n| compile(&function(&format!("call void %p(<{n} x i8> undef)"))), 16383, 16384, "16384 values"),
    ("parameter_lanes", |n| compile(&format!("define void @f(<{n} x i16> %a) {{ ret void }}")), 511, 65535, "16384 values"),
    ("result_lanes", |n| compile(&format!("declare <{n} x i8> @f()")), 16384, 16385, "16384 values"),
    ("stack_arguments", |n| compile(&function(&format!("call void %p([{n} x i64] undef)"))), 8000, 8300, "bytes of arguments"),
    ("reader_growth", |n| read(&function(&"load [16384 x i8], ptr %p\n".repeat(n as usize))), 14, 15, "unfolds"),
    ("declaration_growth", |n| read(&lines(n, |i| format!("declare void @f{i}([16384 x i8])"))), 32, 33, "unfolds"),
    ("growth_by_lanes", |n| operation("sdiv", &format!("<{n} x i64>"), 1), 16, 32767, "expands by more"),
    ("growth_by_width", |n| operation("mul", "i8128", n), 0, 100, "expands by more"),
    ("growth_by_loops", |n| operation("sdiv", "<8192 x i128>", n), 0, 100, "expands by more"),
    ("growth_by_inlining", inlined_calls, 505, 515, "stays a call"),
    ("growth_by_unrolling", unrolled_loop, 2731, 2732, "stays a loop"),
    ("growth_by_signatures", |n| compile(&lines(n, |i| format!("declare void @f{i}(<16384 x i8>)"))), 64, 65, "expands by more"),

    ("initial_values", |n| read(&format!("@g = global {{ [{} x i8], i8 }} {{ [{0} x i8] zeroinitializer, i8 1 }}", n - 1)), 128 * MIB, 128 * MIB + 1, "128 MiB"),
    ("stored_variables", |n| compile(&format!("@g = global {{ i8, [{} x i8] }} {{ i8 1, [{0} x i8] zeroinitializer }}", n - 1)), 128 * MIB - 4, 128 * MIB - 3, "128 MiB"),
    ("variable_alignment", |n| compile(&format!("@g = global i8 1, align {n}")), MIB, 128 * MIB, "128 MiB"),
    ("all_variables", |n| compile(&format!("@g = global [{n} x i8] zeroinitializer")), (512 << 30) - 4, (512 << 30) - 3, "512 GiB"),
    ("lds", |n| compile(&format!("@g = addrspace(3) global [{n} x i8] undef\n{}", kernel_text("store i8 1, ptr addrspace(3) @g"))), 65536, 65537, "bytes of LDS"),
    ("scratch", |n| kernel(&format!("%s = alloca [{n} x i8], addrspace(5)\nstore ptr addrspace(5) %s, ptr %p")), 131056, 131057, "a lane can have 131056"),

    ("macro_repeats", |n| assemble(&format!(".rept {n}\n.endr")), MIB, MIB + 1, "32 MiB"),
    ("macro_depth", |n| assemble(&format!(".macro m n\n.if \\n > 1\nm \\n - 1\n.endif\n.endm\nm {n}")), 256, 257, "256 deep"),
    ("macro_arguments", |n| assemble(&format!(".macro m a\nm {}\n.endm\nm x", "\\a".repeat(n as usize))), 0, 10_000, "32 MiB"),
    ("block_nesting", |n| assemble(&nest(".if 1\n", "s_nop 0\n", ".endif\n", n)), 256, 257, "256 deep"),
    ("expression_nesting", |n| assemble(&format!(".long {}", nest("(", "1", ")", n))), 256, 257, "too deeply"),
    ("operand_nesting", |n| assemble(&format!("s_nop {}", nest("(", "1", ")", n))), 64, 65, "too deeply"),
    ("definition_chain", |n| assemble(&format!(".long a0\n{}a{n} = 1", lines(n, |i| format!("a{i} = a{}", i + 1)))), 511, 512, "too deeply"),
    ("expression_steps", |n| assemble(&format!("{}a{n} = 1", lines(n, |i| format!("a{i} = a{0} + a{0}", i + 1)))), 18, 20, "too many steps"),
    ("assembled_bytes", |n| assemble(&format!(".data\n.zero {}\n.rodata\n.zero 1", n - 1)), 192 * MIB - 16, 192 * MIB + 1, "192 MiB"),
    ("assembled_padding", |n| assemble(&lines(n, |i| format!(".section s{i}\n.p2align 24\n.byte 1"))), 1, 12, "192 MiB"),
    ("assembled_zeros", |n| assemble(&format!(".bss\n.zero {n}")), (1 << 40) - MIB, (1 << 40) + 1, "1 TiB"),
    ("sections", |n| assemble(&lines(n - 1, |i| format!(".section {i}"))), 0, 10_001, "10000 sections"),
    ("yaml_nesting", |n| assemble(&format!(".amdgpu_pal_metadata\n{}\n.end_amdgpu_pal_metadata", nest("[", "1", "]", n))), 64, 65, "too deeply"),
    ("note_nesting", |n| Ok(Document::from_msgpack(&[vec![0x91; n as usize], vec![1]].concat()).map(drop)?), 64, 65, "not valid"),
    ("overlapping_sections", overlapping_sections, 2, 10_000, "overlap"),
    ("json_nesting", |n| Ok(Case::parse_all(&format!("{{\"cases\": [], \"a\": {}}}", nest("[", "", "]", n - 1))).map(drop)?), 127, 128, "recursion limit"),

    ("simulator_steps", |n| run_copy(&format!("--limit {}", n.abs_diff(100)), "u32[1]"), 50, 99, "instructions"),
    ("work_items", |n| run_copy(&format!("--grid 65536,{n}"), "u32[1]"), 0, 65537, "4294967296 work-items"),
    ("buffer_size", |n| run_copy("--grid 1 --block 1", &format!("u8[{n}]")), 20 * MIB, 1024 * MIB + 1, "has 1 GiB"),
    ("buffer_beyond_the_host", |n| run_copy("", &format!("u8[{n}]")), 0, 1024 * MIB, "cannot get"),
    ("case_buffers", case_buffers, 2, 65, "bytes of memory"),
    ("simulated_variables", |n| simulate(&format!("@g = global [{n} x i8] zeroinitializer\n{}", kernel_text("store i8 1, ptr @g"))), MIB, 1024 * MIB + 1, "has 1 GiB"),
    ("simulated_lds", |n| dynamic_lds("", n), 65536, 65537, "bytes of LDS"),
    ("interpreted_lds", |n| dynamic_lds("--interpret", n), 160 << 10, (160 << 10) + 1, "bytes of LDS"),
    ("interpreted_variables", |n| interpret(&format!("@g = global [{n} x i8] zeroinitializer\n{}", kernel_text("store i8 1, ptr @g"))), MIB, 1024 * MIB + 1, "has 1 GiB"),
    ("interpreted_stack", |n| interpret(&kernel_text(&format!("%s = alloca [{n} x i8], addrspace(5)"))), 256 << 10, (256 << 10) + 1, "overflows"),
    ("interpreted_calls", |n| interpret(&call_chain(n)), 4096, 4097, "overflows"),
];

/// Steps of a chain, from `%a` to `%b`, with the type of those two.
const CHAINS: &[(&str, &str)] = &[
    ("i32", "%b = add i32 %a, 1"),
    ("i32", "%b = xor i32 %a, %x"),
    ("i32", "%t = zext i32 %a to i64\n%u = shl i64 %t, 1\n%b = trunc i64 %u to i32"),
    ("i32", "%t = icmp eq i32 %a, %x\n%b = select i1 %t, i32 %a, i32 7"),
    ("i1", "%b = and i1 %a, %c"),
    ("i1", "%b = xor i1 %a, true"),
    ("float", "%t = fneg float %a\n%b = call float @llvm.fabs(float %t)"),
    ("ptr", "%b = getelementptr i8, ptr %a, i32 %x"),
    ("ptr", "%t = addrspacecast ptr %a to ptr addrspace(3)\n%b = addrspacecast ptr addrspace(3) %t to ptr"),
    ("<2 x i16>", "%b = shufflevector <2 x i16> %a, <2 x i16> %a, <2 x i32> <i32 1, i32 0>"),
    ("i32", "br label %t\nt:\n%b = freeze i32 %a"),
    ("i32", "br i1 %c, label %t, label %u\nt:\nstore volatile i32 %a, ptr %p\nbr label %u\nu:\n%b = mul i32 %a, %a"),
];
const CHAIN_LENGTH: u64 = 4000;

pub fn register(suite: &mut Suite) {
    for &(name, attempt, allowed, refused, phrase) in LIMITS {
        suite.test_confined(name, &[], CPU_SECONDS, move || {
            let why = attempt(refused).err().ok_or(format!("{refused} is accepted"))?;
            let why = why.message().unwrap_or_default();
            ensure!(why.contains(phrase), "{refused} is refused for another reason: {why}");
            if allowed > 0 { attempt(allowed) } else { Ok(()) }
        });
    }
    for (index, &(ty, step)) in CHAINS.iter().enumerate() {
        suite.test_confined(format!("chain::{index}"), &[], CPU_SECONDS, move || chain(ty, step));
    }
    let unlimited: [(_, fn() -> Outcome); _] = [
        ("chain::calls", || compile(&call_chain(CHAIN_LENGTH))),
        ("chain::under_a_mask", || {
            chain_under("i32", "%t = shl i32 %x, 8\n%b = xor i32 %a, %t", "%r = and i32 %a, 255")
        }),
        ("chain::under_fabs", || {
            chain_under(
                "float",
                "%b = call float @llvm.copysign(float %a, float %v0)",
                "%r = call float @llvm.fabs(float %a)",
            )
        }),
        ("chain::under_an_address", || {
            chain_under(
                "i64",
                "%t = mul i64 %a, 5\n%b = add i64 %t, 1",
                "%g = getelementptr i8, ptr %p, i64 %a\n%r = load i64, ptr %g",
            )
        }),
        ("chain::metadata", metadata_chain),
        ("chain::inlined_calls", || with_debug_info(&call_chain(CHAIN_LENGTH))),
        ("chain::locations", location_chain),
        ("nested_branches", || nested("br i1 %c, label %inN, label %outN\ninN:", "br label %outN\noutN:", 2000)),
        ("nested_loops", || nested("br label %inN\ninN:", "br i1 %c, label %inN, label %outN\noutN:", 300)),
        ("inlining_growth", || compile(&doubling_calls())),
        ("unrolling_growth", nested_counted_loops),
        ("odd_vector_wider_than_any_integer", odd_vector_in_a_call),
        ("odd_bits_wider_than_any_integer", || operation("xor", "<1001 x i9>", 1)),
        ("verifying_many_spills", verifying_many_spills),
        ("zeros_cost_nothing", zeros_cost_nothing),
    ];
    unlimited.into_iter().for_each(|(name, test)| suite.test_confined(name, &[], CPU_SECONDS, test));
}

fn lines(count: u64, line: impl Fn(u64) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn list(count: u64, item: &str) -> String {
    vec![item; count as usize].join(", ")
}

fn nest(open: &str, middle: &str, close: &str, depth: u64) -> String {
    [&open.repeat(depth as usize), middle, &close.repeat(depth as usize)].concat()
}

fn function(body: &str) -> String {
    format!("define void @f(ptr %p) {{\n{body}\nret void\n}}\n")
}

fn kernel_text(body: &str) -> String {
    format!("define amdgpu_kernel void @k(ptr %p) {{\n{body}\nret void\n}}\n")
}

fn gfx900() -> Target {
    "gfx900".parse().expect("it is known")
}

fn read(text: &str) -> Outcome {
    Ok(Module::parse(text).map(drop)?)
}

fn emit(text: &str, target: &Target, emit: Emit) -> Outcome<Vec<u8>> {
    let mut compiler = Compiler::with_options(target, Options { verify: false, ..Options::default() });
    Ok(compiler.emit(Module::read_for(text.as_bytes(), target)?, emit)?.into_bytes())
}

fn compile(text: &str) -> Outcome {
    emit(text, &gfx900(), Emit::CodeObject).map(drop)
}

fn kernel(body: &str) -> Outcome {
    compile(&kernel_text(body))
}

fn assemble(text: &str) -> Outcome {
    Ok(wavecc_driver::assemble(text, &gfx900(), Emit::CodeObject).map(drop)?)
}

fn operation(op: &str, ty: &str, count: u64) -> Outcome {
    let steps = lines(count, |i| format!("%v{} = {op} {ty} %v{i}, %w", i + 1));
    kernel(&format!("%v0 = load {ty}, ptr %p\n%w = load volatile {ty}, ptr %p\n{steps}store {ty} %v{count}, ptr %p"))
}

/// As an initial value, and as an operand.
fn constant_twice(pointer: &str, definitions: &str) -> Outcome {
    let in_data = compile(&format!("{definitions}@g = global ptr {pointer}"));
    let in_code = compile(&format!("{definitions}{}", kernel_text(&format!("store ptr {pointer}, ptr %p"))));
    ensure!(in_data.is_ok() == in_code.is_ok(), "{in_data:?} in data, but {in_code:?} in code");
    in_data.and(in_code)
}

/// Each stands for an expression of the one before, which is `@aN`.
fn aliases(count: u64, expression: &str) -> String {
    let alias = |i: u64| format!("@a{} = alias i8, {}", i + 1, expression.replace("@aN", &format!("@a{i}")));
    format!("@base = global i8 0\n@a0 = alias i8, ptr @base\n{}", lines(count, alias))
}

fn call_chain(depth: u64) -> String {
    let body = |i| if i + 1 < depth { format!("call void @f{}(ptr %p)", i + 1) } else { "store i8 1, ptr %p".into() };
    lines(depth, |i| format!("define internal void @f{i}(ptr %p) {{ {} ret void }}", body(i)))
        + &kernel_text("call void @f0(ptr %p)")
}

/// Inlined in full, each kernel would have 2^40 stores.
fn doubling_calls() -> String {
    let level = |i| {
        format!(
            "define internal void @f{i}(ptr %p) alwaysinline {{ {0} {0} ret void }}",
            format_args!("call void @f{}(ptr %p)", i + 1)
        )
    };
    let kernels = lines(200, |i| kernel_text("call void @f0(ptr %p)").replace("@k", &format!("@k{i}")));
    lines(40, level) + "define internal void @f40(ptr %p) { store volatile i8 1, ptr %p ret void }\n" + &kernels
}

fn optimised_ir(text: &str) -> Outcome<String> {
    Ok(String::from_utf8(emit(text, &gfx900(), Emit::Ir)?)?)
}

/// Each call adds a thousand values, and the module has room for about 512,000.
fn inlined_calls(count: u64) -> Outcome {
    let body = lines(998, |i| format!("%v{} = xor i32 %v{i}, %v0", i + 1));
    let callee = format!("define internal void @f(i32 %v0) alwaysinline {{\n{body}ret void }}\n");
    let ir = optimised_ir(&(callee + &kernel_text(&"call void @f(i32 1)\n".repeat(count as usize))))?;
    ensure!(!ir.contains("call void @f"), "one stays a call");
    Ok(())
}

/// Each copy counts as six instructions.
fn unrolled_loop(trips: u64) -> Outcome {
    let body = format!(
        "br label %in\nin:\n%i = phi i32 [0, %0], [%n, %in]\nstore volatile i32 %i, ptr %p\n%n = add i32 %i, 1
         %c = icmp ult i32 %n, {trips}\nbr i1 %c, label %in, label %out, !llvm.loop !0\nout:"
    );
    ensure!(!optimised_ir(&(kernel_text(&body) + UNROLL_IN_FULL))?.contains("br i1"), "it stays a loop");
    Ok(())
}

/// Unrolled in full, it would have 8^20 stores.
fn nested_counted_loops() -> Outcome {
    const DEPTH: u64 = 20;
    let open = |i| {
        format!("br label %pre{i}\npre{i}:\nbr label %in{i}\nin{i}:\n%i{i} = phi i32 [0, %pre{i}], [%n{i}, %end{i}]")
    };
    let close = |i| {
        format!(
            "br label %end{i}\nend{i}:\nstore volatile i32 %i{i}, ptr %p\n%n{i} = add i32 %i{i}, 1
             %c{i} = icmp ult i32 %n{i}, 8\nbr i1 %c{i}, label %in{i}, label %out{i}, !llvm.loop !0\nout{i}:"
        )
    };
    let body = lines(DEPTH, open) + &lines(DEPTH, |i| close(DEPTH - 1 - i));
    compile(&(kernel_text(&body) + UNROLL_IN_FULL))
}

fn command(words: &str, input: &[u8]) -> Outcome {
    let finished = run_wavecc(&words.split_whitespace().collect::<Vec<_>>(), input);
    ensure!(finished.status == 0, "{}", finished.errors);
    Ok(())
}

fn sparse_file(size: u64) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    file.as_file().set_len(size)?;
    Err(run_wavecc(&["inspect", &file.path().to_string_lossy()], b"").errors.into())
}

fn run_copy(flags: &str, buffer: &str) -> Outcome {
    command(&format!("run - -t gfx900 {flags} --arg {buffer} --arg u32:1"), include_bytes!("../data/copy.ll"))
}

fn dynamic_lds(flags: &str, bytes: u64) -> Outcome {
    let text = "define amdgpu_kernel void @k(ptr addrspace(3) %p) { store i8 1, ptr addrspace(3) %p ret void }";
    command(&format!("run - -t gfx900 --block 1 {flags} --arg local:{bytes}"), text.as_bytes())
}

fn small_launch() -> Launch {
    Launch::new("k", [1; 3], [1; 3], vec![Arg::Buffer(vec![0; 8])])
}

fn simulate(text: &str) -> Outcome {
    let mut simulator = Simulator::load(&emit(text, &gfx900(), Emit::CodeObject)?)?;
    Ok(simulator.run(&small_launch(), &mut sim::Options::default()).map(drop)?)
}

fn interpret(text: &str) -> Outcome {
    Ok(sim::interpret(&*Module::parse(text)?, &small_launch(), 64, &mut sim::Options::default()).map(drop)?)
}

/// Cases of 16 MiB each.
fn case_buffers(count: u64) -> Outcome {
    let case = r#"{"name": "n", "kernel": "k", "global": [1, 1, 1], "local": [1, 1, 1],
        "args": [{"kind": "buffer", "type": "u8", "count": 16777216}]}"#;
    Ok(Case::parse_all(&format!("{{\"cases\": [{}]}}", list(count, case))).map(drop)?)
}

/// An ELF file whose section table lists its megabyte of data so many more times.
fn overlapping_sections(count: u64) -> Outcome {
    const HEADER_SIZE: usize = 64;
    let mut file = wavecc_driver::assemble(".data\n.zero 1 << 20", &gfx900(), Emit::Relocatable)?;
    let is_data = |header: &&[u8]| header[32..40] == MIB.to_le_bytes();
    let header = file.rchunks(HEADER_SIZE).find(is_data).ok_or("there is no such section")?.to_vec();
    file.extend(header.repeat(count as usize));
    let sections = u16::from_le_bytes([file[60], file[61]]) + count as u16;
    file[60..62].copy_from_slice(&sections.to_le_bytes());
    Ok(CodeObject::parse(&file).map(drop)?)
}

fn chain(ty: &str, step: &str) -> Outcome {
    chain_under(ty, step, &format!("%r = bitcast {ty} %a to {ty}"))
}

/// In a loop, from which the optimiser moves it. `last` takes its end from `%a` to `%r`.
fn chain_under(ty: &str, step: &str, last: &str) -> Outcome {
    let numbered = |i: u64| {
        let text = step.replace("%a", &format!("%v{i}")).replace("%b", &format!("%v{}", i + 1));
        ["t", "u"].iter().fold(text, |text, name| {
            text.replace(&format!("%{name}"), &format!("%{name}{i}"))
                .replace(&format!("{name}:"), &format!("{name}{i}:"))
        })
    };
    let text = kernel_text(&format!(
        "%id = call i32 @llvm.amdgcn.workitem.id.x()\n%q = getelementptr i32, ptr %p, i32 %id
         %x = load i32, ptr %q\n%c = icmp eq i32 %x, 3\n%v0 = load volatile {ty}, ptr %q\nbr label %loop\nloop:
         {}{}\nstore volatile {ty} %r, ptr %q
         %again = load volatile i1, ptr %q\nbr i1 %again, label %loop, label %end\nend:",
        lines(CHAIN_LENGTH, numbered),
        last.replace("%a", &format!("%v{CHAIN_LENGTH}"))
    ));
    // The R600 family has no flat pointers to LDS.
    let targets = ["gfx1100", "cypress"].into_iter().take(if step.contains("addrspace(3)") { 1 } else { 2 });
    targets.into_iter().try_for_each(|name| emit(&text, &name.parse()?, Emit::CodeObject).map(drop))
}

fn nested(open: &str, close: &str, depth: u64) -> Outcome {
    let step = |text: &str, i: u64| {
        let condition = format!("%c{i}.{}", text.len());
        format!(
            "{condition} = load volatile i1, ptr %p\n{}",
            text.replace('N', &i.to_string()).replace("%c", &condition)
        )
    };
    kernel(&(lines(depth, |i| step(open, i)) + &lines(depth, |i| step(close, depth - 1 - i))))
}

fn metadata_chain() -> Outcome {
    const LENGTH: u64 = 50_000;
    let nodes = lines(LENGTH, |i| format!("!{i} = !{{!{}}}", (i + 1) % LENGTH));
    let inline = nest("!{", "", "}", LENGTH);
    compile(&(kernel_text(&format!("fence acquire, !mmra !0\nfence acquire, !mmra {inline}")) + &nodes))
}

/// It also reads the lines back.
fn with_debug_info(text: &str) -> Outcome {
    let options = Options { debug_info: true, verify: false, ..Options::default() };
    let output =
        Compiler::with_options(&gfx900(), options).compile(Module::read_located(text.as_bytes(), None, "k.ll")?)?;
    let object = CodeObject::parse(output.bytes())?;
    let (lines, kernel) = (object.source_lines().ok_or("there is no debug information")?, &object.kernels[0]);
    ensure!((0..kernel.code_size).any(|offset| !lines.at(kernel.entry + offset).is_empty()), "there is no line");
    Ok(())
}

fn location_chain() -> Outcome {
    const LENGTH: u64 = 20_000;
    let node = |i| format!("!{i} = !DILocation(line: 1, scope: !{}, inlinedAt: !{})", LENGTH, (i + 1) % LENGTH);
    let scope = |i| format!("!{} = !DILexicalBlock(scope: !{})", LENGTH + 1 + i, LENGTH + 2 + i);
    let body = format!(
        "store volatile i8 1, ptr %p, !dbg !0\nstore i8 1, ptr %p, !dbg !DILocation(line: 1, scope: !{})",
        LENGTH + 1
    );
    let kernel = kernel_text(&body).replacen(" {", &format!(" !dbg !{LENGTH} {{"), 1);
    with_debug_info(&format!(
        "{kernel}{}!{LENGTH} = !DISubprogram(name: \"k\")\n{}",
        lines(LENGTH, node),
        lines(LENGTH, scope)
    ))
}

/// Its last lane has a dword to itself, both ways.
fn odd_vector_in_a_call() -> Outcome {
    const LANES: u16 = 511;
    let ty = format!("<{LANES} x i16>");
    let callee = format!("define {ty} @f({ty} %a) noinline {{ %b = add {ty} %a, splat (i16 1) ret {ty} %b }}\n");
    let body = format!("%a = load {ty}, ptr %p, align 4\n%b = call {ty} @f({ty} %a)\nstore {ty} %b, ptr %p, align 4");
    let numbers = |first| (first..first + LANES).flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let mut simulator = Simulator::load(&emit(&(callee + &kernel_text(&body)), &gfx900(), Emit::CodeObject)?)?;
    let launch = Launch::new("k", [1; 3], [1; 3], vec![Arg::Buffer(numbers(0))]);
    assert_eq!(simulator.run(&launch, &mut sim::Options::default())?.buffers, [Some(numbers(1).into())]);
    Ok(())
}

fn verifying_many_spills() -> Outcome {
    let body = "%id = call i32 @llvm.amdgcn.workitem.id.x()\n%q = getelementptr float, ptr %p, i32 %id
        %v = load <30000 x float>, ptr %q\nfence seq_cst\nstore <30000 x float> %v, ptr %q";
    command("compile - -t gfx900 --verify -o -", kernel_text(body).as_bytes())
}

fn zeros_cost_nothing() -> Outcome {
    let text = format!(
        "@a = addrspace(1) global [17179869184 x i32] zeroinitializer, align 1048576
         @b = addrspace(4) constant [4294967296 x i8] zeroinitializer\n@c = addrspace(1) global i32 1\n{}",
        kernel_text("%v = load volatile i8, ptr addrspace(4) @b\nstore i8 %v, ptr addrspace(1) @a")
    );
    for form in [Emit::CodeObject, Emit::Relocatable] {
        let file = emit(&text, &gfx900(), form)?;
        let object = CodeObject::parse(&file)?;
        let zeros = object.sections.iter().find(|section| section.kind == SectionKind::Zeroed).map(|it| it.size());
        ensure!(file.len() < 8192 && zeros == Some(68 << 30), "{} bytes hold {zeros:?} zeros", file.len());
        assert_eq!(sim::check(&file)?.findings, []);
        assemble(&wavecc_driver::disassemble(&object, &gfx900(), Comments::None)?)?;
    }
    Ok(())
}
