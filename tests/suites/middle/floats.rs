//! Each float operation and conversion, expanded, against the interpreter's own result for it.

use super::{for_each_lowering, run};
use wavecc_tests::{Outcome, Random, Suite, ensure};

const ITEMS: u32 = 1024;
/// Each operand and result has this many bytes to itself.
const SLOT: usize = 16;

/// A float type: its name, its width and the bits of its fraction.
type Format = (&'static str, u32, u32);
const FORMATS: [Format; 4] = [("half", 16, 10), ("bfloat", 16, 7), ("float", 32, 23), ("double", 64, 52)];

/// Operations on `%a`, `%b` and `%c` of type `T`, with the error allowed in steps.
const OF_ALL_FORMATS: &[(&str, u128)] = &[
    ("fadd T %a, %b", 0),
    ("fmul T %a, %b", 0),
    ("fdiv T %a, %b", 0),
    ("fdiv T %a, 4.0", 0),
    ("fdiv T %a, %b, !fpmath !0", 3),
    ("fdiv T %a, 3.0, !fpmath !0", 3),
    ("fdiv T 1.0, %b, !fpmath !0", 3),
    ("frem T %a, %b", 0),
    ("fneg T %a", 0),
    ("call T @llvm.copysign(T %a, T %b)", 0),
    ("call T @llvm.floor(T %a)", 0),
    ("call T @llvm.ceil(T %a)", 0),
    ("call T @llvm.trunc(T %a)", 0),
    ("call T @llvm.roundeven(T %a)", 0),
    ("call T @llvm.round(T %a)", 0),
    ("call T @llvm.sqrt(T %a)", 0),
    ("call T @llvm.sqrt(T %a), !fpmath !0", 2),
    ("call T @llvm.minimum(T %a, T %b)", 0),
    ("call T @llvm.maximum(T %a, T %b)", 0),
];
const OF_F32: &[(&str, u128)] = &[("exp", 3), ("exp2", 2), ("exp10", 3), ("log", 3), ("log2", 2), ("log10", 3)];

pub fn register(suite: &mut Suite) {
    for format @ (name, ..) in FORMATS {
        suite.test(format!("floats::arithmetic::{name}"), &[], move || {
            let mut operations = OF_ALL_FORMATS.iter().map(|(text, steps)| (text.replace('T', name), *steps));
            operations.try_for_each(|(text, steps)| {
                check(&format!("%r = {text}"), (name, Some(format)), (name, Some(format)), steps)
            })
        });
        suite.test(format!("floats::conversions::{name}"), &[], move || conversions(format));
    }
    suite.test("floats::functions", &[], || {
        let float = ("float", Some(FORMATS[2]));
        OF_F32.iter().try_for_each(|(name, steps)| {
            check(&format!("%r = call float @llvm.{name}(float %a)"), float, float, *steps)
        })
    });
}

fn conversions(format @ (name, width, _): Format) -> Outcome {
    let float = (name, Some(format));
    for other @ (other_name, other_width, _) in FORMATS.into_iter().filter(|other| other.1 != width) {
        let op = if other_width > width { "fpext" } else { "fptrunc" };
        check(&format!("%r = {op} {name} %a to {other_name}"), float, (other_name, Some(other)), 0)?;
    }
    for int in ["i8", "i16", "i32", "i48", "i64", "i128"] {
        for sign in ["s", "u"] {
            check(&format!("%r = {sign}itofp {int} %a to {name}"), (int, None), float, 0)?;
            check(&format!("%r = call {int} @llvm.fpto{sign}i.sat({name} %a)"), float, (int, None), 0)?;
        }
    }
    (0..10).try_for_each(|class| {
        let test = format!("%is = call i1 @llvm.is.fpclass({name} %a, i32 {})\n%r = zext i1 %is to i8", 1 << class);
        check(&test, float, ("i8", None), 0)
    })
}

fn operand(random: &mut Random, format: Option<Format>) -> u128 {
    let Some((_, width, fraction)) = format else {
        let wide = u128::from(random.edgy()) << 64 | u128::from(random.edgy());
        return if random.below(2) == 0 { wide } else { random.edgy() as i64 as u128 };
    };
    random.float(width, fraction).into()
}

/// Whether two floats are both NaN, or have one sign and are no more than `steps` apart.
fn is_close(a: u128, b: u128, (_, width, fraction): Format, steps: u128) -> bool {
    let magnitude = (1 << (width - 1)) - 1;
    let is_nan = |bits: u128| bits & magnitude > magnitude >> fraction << fraction;
    if is_nan(a) || is_nan(b) { is_nan(a) && is_nan(b) } else { a.abs_diff(b) <= steps }
}

fn check(
    body: &str,
    (from, format): (&str, Option<Format>),
    (to, result): (&str, Option<Format>),
    steps: u128,
) -> Outcome {
    let module = wavecc_llvm::parse(&format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %first = getelementptr [2 x i128], ptr addrspace(1) %in, i32 %id
          %second = getelementptr i128, ptr addrspace(1) %first, i32 1
          %a = load {from}, ptr addrspace(1) %first
          %b = load {from}, ptr addrspace(1) %second
          {body}
          %at = getelementptr i128, ptr addrspace(1) %out, i32 %id
          store {to} %r, ptr addrspace(1) %at
          ret void
        }}
        !0 = !{{float 2.5}}"
    ))?;
    let mut random = Random(body.len() as u64);
    let inputs: Vec<u128> = (0..2 * ITEMS).map(|_| operand(&mut random, format)).collect();
    let buffers = [vec![0; ITEMS as usize * SLOT], inputs.iter().flat_map(|input| input.to_le_bytes()).collect()];
    let results = |module: &_| -> Outcome<Vec<u128>> {
        Ok(run(module, ITEMS, &buffers)?.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes)).collect())
    };
    let expected = results(&module)?;
    for_each_lowering(&module, |lowered| {
        for ((got, &want), operands) in results(lowered)?.into_iter().zip(&expected).zip(inputs.chunks(2)) {
            let agrees = result.map_or(got == want, |format| is_close(got, want, format, steps));
            ensure!(agrees, "`{body}` of {operands:x?} gave {got:x}, not {want:x}");
        }
        Ok(())
    })
}
