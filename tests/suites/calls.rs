//! Calls give what the IR interpreter gives: within our own code, and to and from LLVM's.

use std::fs;

use wavecc_driver::sim::{Arg, FindingKind, Launch, Options, Simulator, interpret};
use wavecc_tests::{Outcome, Suite, ensure, llvm, processors, wavecc};

const SOURCE: &str = include_str!("../data/calls.ll");

/// LLVM gives a kernel that calls out of its module the registers of the hungriest function in it.
const HUNGRY: &str =
    "define void @hungry() {\n call void asm sideeffect \"\", \"~{v95},~{s95},~{vcc}\"()\n ret void\n}\n";

pub fn register(suite: &mut Suite) {
    // GFX6 has no flat instructions, which one of the callees needs.
    let all = processors(&["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"]);
    for processor in all.into_iter().filter(|&processor| processor != "gfx600") {
        for (name, flags) in [("O2", ""), ("O0", "-O0"), ("spilling", "--max-vgprs 12 --max-sgprs 24")] {
            suite.test(format!("own::{processor}::{name}"), &[], move || {
                runs(&compile(SOURCE, processor, flags)?, None)
            });
        }
        for ours in 0..2 {
            suite.test(format!("mixed::{processor}::{ours}"), &[llvm::LLC, llvm::LLD], move || mixed(processor, ours));
        }
    }
    suite.test("only_small_functions_are_copied", &[], only_small_functions_are_copied);
    suite.test("a_large_function_is_copied_once_per_kernel", &[], a_large_function_is_copied_once_per_kernel);
    suite.test("stack_covers_the_deepest_chain", &[], stack_covers_the_deepest_chain);
}

fn compile(source: &str, processor: &str, flags: &str) -> Outcome<Vec<u8>> {
    wavecc(&format!("compile - --target {processor} --verify {flags} -o -"), source.as_bytes())
}

fn runs(object: &[u8], allowed: Option<FindingKind>) -> Outcome {
    let arguments = vec![Arg::Buffer(vec![0; 40 * 32]), Arg::Value(77u32.to_le_bytes().to_vec())];
    let launch = Launch::new("calls", [20, 2, 1], [10, 2, 1], arguments);
    let expected = interpret(&wavecc_llvm::parse(SOURCE)?, &launch, 64, &mut Options::default())?;
    let actual = Simulator::load(object)?.run(&launch, &mut Options::default())?;
    let warning = actual.warnings.iter().find(|warning| Some(warning.kind) != allowed);
    ensure!(warning.is_none(), "{warning:?}");
    ensure!(actual.buffers == expected.buffers, "got {:?}\nnot {:?}", actual.buffers[0], expected.buffers[0]);
    Ok(())
}

/// Our part of the source, or LLVM's: every second function, with declarations of the others.
fn half(ours: usize, is_for_us: bool) -> String {
    let mut parts = SOURCE.split("\ndefine ");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (index, function) in parts.enumerate() {
        let signature = function.split(" {\n").next().unwrap_or_default();
        // Where scratch goes through a buffer, LLVM 22 leaves the address of a dynamic `alloca` scaled by the wave size.
        let is_ours = index % 2 == ours || signature.contains("@growing");
        text += &if is_ours == is_for_us { format!("\ndefine {function}") } else { format!("\ndeclare {signature}\n") };
    }
    text
}

fn mixed(processor: &str, ours: usize) -> Outcome {
    let folder = tempfile::tempdir()?;
    let (source, object) = (folder.path().join("theirs.ll"), folder.path().join("ours.o"));
    fs::write(&source, half(ours, false) + HUNGRY)?;
    fs::write(&object, compile(&half(ours, true), processor, "--emit obj")?)?;
    let theirs = llvm::llc(&source, processor, &["-filetype=obj"])?;
    let linked = llvm::run_on("ld.lld-22", &["-shared", "--threads=1", "-o", "-", &object.to_string_lossy()], &theirs)?;
    // LLVM ignores the disputed hazards. The `own` tests hold our code to them.
    runs(&linked, Some(FindingKind::Hazard))
}

/// Forty functions that each call the next twice would come to 2^40 copies of the last.
fn only_small_functions_are_copied() -> Outcome {
    let function = |level: u32| {
        let next = format!("call i32 @f{}", level + 1);
        format!("define internal i32 @f{level}(i32 %x) {{\n%a = {next}(i32 %x)\n%b = {next}(i32 %a)\nret i32 %b\n}}\n")
    };
    let source = (0..40).map(function).collect::<String>()
        + "define internal i32 @f40(i32 %x) {\n%y = mul i32 %x, %x\nret i32 %y\n}\n"
        + "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %x) {\n"
        + "%y = call i32 @f0(i32 %x)\nstore i32 %y, ptr addrspace(1) %p\nret void\n}\n";
    let assembly = String::from_utf8(compile(&source, "gfx1100", "--emit asm")?)?;
    let kept = (0..=40).filter(|level| assembly.contains(&format!("\nf{level}:"))).count();
    ensure!((2..=8).contains(&kept) && !assembly.contains("\nf40:"), "{kept} functions are kept");
    ensure!(!assembly.contains("hidden_hostcall_buffer"), "no function reads the hidden arguments");
    Ok(())
}

fn a_large_function_is_copied_once_per_kernel() -> Outcome {
    let steps: String = (0..700).map(|step| format!("%x{} = fmul float %x{step}, %x{step}\n", step + 1)).collect();
    let kernel = |name: &str, calls: u32| {
        let calls: String = (0..calls).map(|at| format!("%y{} = call float @large(float %y{at})\n", at + 1)).collect();
        let end = "store float %y1, ptr addrspace(1) %p\nret void";
        format!("define amdgpu_kernel void @{name}(ptr addrspace(1) %p, float %y0) {{\n{calls}{end}\n}}\n")
    };
    for (calls, stays) in [(1, false), (2, true)] {
        let large = format!("define internal float @large(float %x0) {{\n{steps}ret float %x700\n}}\n");
        let assembly = compile(&(large + &kernel("a", 1) + &kernel("b", calls)), "gfx900", "--emit asm")?;
        ensure!(String::from_utf8(assembly)?.contains("s_swappc") == stays, "with {calls} calls in one kernel");
    }
    Ok(())
}

fn stack_covers_the_deepest_chain() -> Outcome {
    let function = |header: &str, words: u32, callees: &[&str]| {
        let calls: String = callees.iter().map(|callee| format!("call void @{callee}()\n")).collect();
        let slot = format!("%a = alloca [{words} x i32], addrspace(5)\nstore volatile i32 0, ptr addrspace(5) %a");
        format!("define {header}() noinline {{\n{slot}\n{calls}ret void\n}}\n")
    };
    let source = [
        function("void @leaf", 100, &[]),
        function("void @inner", 200, &["leaf"]),
        function("amdgpu_kernel void @kernel", 400, &["leaf", "inner"]),
    ];
    let output =
        wavecc_driver::Compiler::new(&"gfx1100".parse()?).compile(wavecc_driver::Module::parse(&source.concat())?)?;
    let object = wavecc_driver::code_object::CodeObject::parse(output.bytes())?;
    let metadata = object.kernels[0].metadata.as_ref().ok_or("no metadata")?;
    // The inner function also saves a VGPR, and is rounded up to 16 bytes.
    let stack = (metadata.private_segment_fixed_size, metadata.uses_dynamic_stack);
    ensure!(stack == (400 + 816 + 1600, false), "the stack is {stack:?}");
    Ok(())
}
