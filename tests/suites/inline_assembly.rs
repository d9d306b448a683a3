//! Inline assembly: its constraints, by running it, and what is refused.

use wavecc_tests::{Outcome, Suite, ensure, processors, run_wavecc, wavecc};

const KERNEL: &[u8] = include_bytes!("../data/inline-assembly.ll");
const N: u32 = 9;

/// The template, the constraints of a statement with an `i32` in and out, and part of the diagnostic.
const REFUSED: [(&str, &str, &str); 10] = [
    ("v_mov_b32 $0, $2", "=v,v", "`$2` is not one of its operands"),
    ("v_mov_b33 $0, $1", "=v,v", "did you mean `v_mov_b32`"),
    ("s_mov_b32 $0, $1", "=s,v", "of `s_mov_b32 s"),
    ("s_branch 3", "=v,v", "must name one"),
    (".long 0", "=v,v", "directive"),
    ("s_nop 0", "=a,v", "AGPRs"),
    ("s_nop 0", "=v,i", "constraint `i`"),
    ("s_nop 0", "=v,v,v", "do not match"),
    ("s_nop 0", "=v,{s32}", "cannot use `s32`"),
    ("s_nop 0", "={v[0:1]},v", "of the operand's size"),
];

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx600", "gfx900", "gfx942", "gfx1100"]) {
        // With no `v_swap`, one more VGPR is kept for swaps.
        let fewest =
            if ["gfx600", "gfx700", "gfx803"].contains(&processor) { "--max-vgprs 7" } else { "--max-vgprs 6" };
        for (name, flags) in [("optimised", ""), ("unoptimised", "-O0"), ("spilling", fewest)] {
            suite.test(format!("{processor}::{name}"), &[], move || runs(processor, flags, KERNEL));
        }
    }
    suite.test("survives_printing", &[], || runs("gfx900", "", &wavecc("compile - -t gfx900 --emit ir", KERNEL)?));
    suite.test("refusals", &[], refusals);
}

fn expected(id: u32) -> [u32; 8] {
    let early = -3i32 as u32 ^ N ^ id;
    let tied = (id ^ early).wrapping_add(early << 1).wrapping_add(N << 4);
    let shifts = (id & 7).next_multiple_of(2).max(2);
    let chosen = if id < 10 || id & 1 == 1 { 4 } else { 3 };
    [early, tied, 7 ^ N ^ id, (N ^ id).wrapping_sub(5 ^ early), chosen, 2, id << shifts, shifts]
}

fn runs(processor: &str, flags: &str, kernel: &[u8]) -> Outcome {
    let folder = tempfile::tempdir()?;
    let saved = folder.path().join("out.npy");
    let command = format!("run - --verify -t {processor} {flags} --arg u32[512]@{} --arg u32:{N}", saved.display());
    let finished = run_wavecc(&command.split_whitespace().collect::<Vec<_>>(), kernel);
    ensure!(finished.status == 0, "{}", finished.errors);
    let file = std::fs::read(saved)?;
    for (id, row) in (0..).zip(file[file.len() - 4 * 512..].chunks(4 * 8)) {
        let found: Vec<u32> = row.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        ensure!(found == expected(id), "lane {id} has {found:?}, not {:?}", expected(id));
    }
    Ok(())
}

fn refusals() -> Outcome {
    for (template, constraints, wanted) in REFUSED {
        let source = format!(
            "define i32 @f(i32 %x) {{\n  %y = call i32 asm \"{template}\", \"{constraints}\"(i32 %x)\n  ret i32 %y\n}}\n"
        );
        let finished = run_wavecc(&["compile", "-", "--target=gfx90a", "--emit=asm"], source.as_bytes());
        let is_located = finished.errors.contains(":2:");
        ensure!(finished.status == 1 && is_located && finished.errors.contains(wanted), "{source}{}", finished.errors);
    }
    Ok(())
}
