//! What the reader expands, run in the interpreter against values worked out in Rust.

use wavecc_ir::Module;
use wavecc_sim::{Arg, Error, FindingKind, Launch, Options};
use wavecc_tests::{Outcome, Suite, ensure};

pub fn register(suite: &mut Suite) {
    suite.test("integer_intrinsics", &[], integer_intrinsics);
    suite.test("wide_integers", &[], wide_integers);
    suite.test("float_intrinsics", &[], float_intrinsics);
    suite.test("vectors_and_aggregates", &[], vectors_and_aggregates);
    suite.test("switches", &[], switches);
    suite.test("lanes_rejoin", &[], lanes_rejoin);
    suite.test("faults_are_found", &[], faults_are_found);
    suite.test("dynamic_lds", &[], dynamic_lds);
}

fn run(module: &Module, items: u32, block: u32) -> Result<Vec<i32>, Error> {
    let launch = Launch::new("k", [items, 1, 1], [block, 1, 1], vec![Arg::Buffer(vec![0; 4 * items as usize])]);
    let mut options = Options { wave_instruction_limit: 10_000, ..Options::default() };
    let outcome = wavecc_sim::interpret(module, &launch, 32, &mut options)?;
    let bytes = outcome.buffers.into_iter().flatten().flat_map(|buffer| buffer.bytes).collect::<Vec<_>>();
    Ok(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect())
}

/// A kernel whose body turns the work-item's `i32 %id` into an `i32 %r`. `%a` and `%b` are bytes that depend on it.
fn kernel(body: &str) -> Outcome<Module> {
    Ok(wavecc_llvm::parse(&format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %high = lshr i32 %id, 4
           %low = and i32 %id, 15
           %a = extractelement <16 x i8> <{bytes}>, i32 %high
           %b = extractelement <16 x i8> <{bytes}>, i32 %low
           {body}
           %slot = getelementptr i32, ptr addrspace(1) %out, i32 %id
           store i32 %r, ptr addrspace(1) %slot
           ret void
         }}",
        bytes = BYTES.map(|byte| format!("i8 {byte}")).join(", ")
    ))?)
}

const BYTES: [i8; 16] = [0, 1, 2, 3, 7, 11, 12, 16, 64, 127, -128, -127, -64, -11, -2, -1];

/// Checks the body as it is written, and again after printing.
fn check(body: &str, expected: impl Fn(i32, i8, i8) -> i32) -> Outcome {
    let module = kernel(body)?;
    for module in [&wavecc_llvm::parse(&wavecc_llvm::print(&module))?, &module] {
        for (got, id) in run(module, 256, 256)?.into_iter().zip(0..) {
            let (a, b) = (BYTES[id as usize / 16], BYTES[id as usize % 16]);
            ensure!(got == expected(id, a, b), "{body}\nid {id}, a {a}, b {b}: got {got}, not {}", expected(id, a, b));
        }
    }
    Ok(())
}

type OnBytes<T> = fn(i8, i8) -> T;

fn integer_intrinsics() -> Outcome {
    let overflowing: [(&str, OnBytes<(i8, bool)>); 6] = [
        ("sadd", i8::overflowing_add),
        ("ssub", i8::overflowing_sub),
        ("smul", i8::overflowing_mul),
        ("uadd", |a, b| (a.wrapping_add(b), (a as u8).checked_add(b as u8).is_none())),
        ("usub", |a, b| (a.wrapping_sub(b), (a as u8).checked_sub(b as u8).is_none())),
        ("umul", |a, b| (a.wrapping_mul(b), (a as u8).checked_mul(b as u8).is_none())),
    ];
    for (name, reference) in overflowing {
        let body = format!(
            "%pair = call {{ i8, i1 }} @llvm.{name}.with.overflow.i8(i8 %a, i8 %b)
             %value = extractvalue {{ i8, i1 }} %pair, 0  %flag = extractvalue {{ i8, i1 }} %pair, 1
             %wide = sext i8 %value to i32  %moved = add i32 %wide, 1000  %r = select i1 %flag, i32 %moved, i32 %wide"
        );
        check(&body, |_, a, b| i32::from(reference(a, b).0) + 1000 * i32::from(reference(a, b).1))?;
    }
    let plain: [(&str, OnBytes<i8>); 10] = [
        ("sshl.sat(i8 %a, i8 %n)", |a, b| (i32::from(a) << (b & 7)).clamp(-128, 127) as i8),
        ("ushl.sat(i8 %a, i8 %n)", |a, b| (i32::from(a as u8) << (b & 7)).min(255) as i8),
        ("scmp(i8 %a, i8 %b)", |a, b| a.cmp(&b) as i8),
        ("ucmp(i8 %a, i8 %b)", |a, b| (a as u8).cmp(&(b as u8)) as i8),
        ("fshl(i8 %a, i8 %a, i8 %b)", |a, b| a.rotate_left(b as u32)),
        ("fshr(i8 %a, i8 %a, i8 %b)", |a, b| a.rotate_right(b as u32)),
        ("ssub.sat(i8 %a, i8 %b)", i8::saturating_sub),
        ("bitreverse(i8 %a)", |a, _| a.reverse_bits()),
        ("cttz(i8 %a, i1 false)", |a, _| a.trailing_zeros() as i8),
        ("abs(i8 %a, i1 false)", |a, _| a.wrapping_abs()),
    ];
    plain.into_iter().try_for_each(|(call, reference)| {
        check(&format!("%n = and i8 %b, 7  %v = call i8 @llvm.{call}  %r = sext i8 %v to i32"), |_, a, b| {
            reference(a, b).into()
        })
    })
}

fn wide_integers() -> Outcome {
    let body = "%x = sext i8 %a to i200  %product = mul i200 %x, 1267650600228229401496703205653
        %quotient = sdiv i200 %product, -36893488147419103233  %r = trunc i200 %quotient to i32";
    check(body, |_, a, _| (i128::from(a) * 1267650600228229401496703205653 / -36893488147419103233) as i32)?;
    let body = "%x = sext i8 %a to i128  %big = shl i128 %x, 100  %y = sext i8 %b to i128  %sum = add i128 %big, %y
        %f = sitofp i128 %sum to float  %r = bitcast float %f to i32";
    check(body, |_, a, b| (((i128::from(a) << 100) + i128::from(b)) as f32).to_bits() as i32)
}

fn float_intrinsics() -> Outcome {
    let quarters = "%whole = sitofp i8 %a to half  %x = fmul half %whole, 0.25";
    check(&format!("{quarters}  %r = call i32 @llvm.lround.i32.f16(half %x)"), |_, a, _| {
        (f32::from(a) / 4.0).round() as i32
    })?;
    let body = format!(
        "{quarters}  %parts = call {{ half, half }} @llvm.modf.f16(half %x)  %fraction = extractvalue {{ half, half }} %parts, 0
         %wide = fpext half %fraction to float  %r = bitcast float %wide to i32"
    );
    check(&body, |_, a, _| (f32::from(a) / 4.0).fract().copysign(a.into()).to_bits() as i32)?;
    let body = format!(
        "{quarters}  %parts = call {{ half, i32 }} @llvm.frexp.f16.i32(half %x)  %r = extractvalue {{ half, i32 }} %parts, 1"
    );
    check(&body, |_, a, _| a.unsigned_abs().checked_ilog2().map_or(0, |log2| log2 as i32 - 1))
}

fn vectors_and_aggregates() -> Outcome {
    let body = "%one = insertelement <2 x i8> <i8 5, i8 poison>, i8 %a, i32 1
        %four = shufflevector <2 x i8> %one, <2 x i8> splat (i8 9), <4 x i32> <i32 1, i32 3, i32 0, i32 1>
        %turned = call <4 x i8> @llvm.vector.reverse.v4i8(<4 x i8> %four)  %r = bitcast <4 x i8> %turned to i32";
    check(body, |_, a, _| i32::from_le_bytes([a as u8, 5, 9, a as u8]))?;
    let body = "%one = insertelement <3 x i8> <i8 5, i8 -3, i8 0>, i8 %a, i32 2
        %least = call i8 @llvm.vector.reduce.smin.v3i8(<3 x i8> %one)  %r = sext i8 %least to i32";
    check(body, |_, a, _| a.min(-3).into())?;
    // The index is negative, and comes after a constant one.
    let body = "%memory = alloca [2 x { i8, [2 x i32] }]
        %value = insertvalue [2 x { i8, [2 x i32] }] [{ i8, [2 x i32] } { i8 1, [2 x i32] [i32 2, i32 3] }, { i8, [2 x i32] } zeroinitializer], i32 %id, 1, 1, 1
        store [2 x { i8, [2 x i32] }] %value, ptr %memory
        %is_odd = trunc i32 %id to i1
        %at = getelementptr { i8, [2 x i32] }, ptr %memory, i1 %is_odd, i32 1, i64 4
        %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %at, i64 -4)  %r = load i32, ptr %aligned";
    check(body, |id, _, _| if id % 2 == 1 { 3 } else { id })
}

/// Enough ranges for a search tree, with shared targets and one that is also the default.
fn switches() -> Outcome {
    let target = |case: i32| (case % 7 != 0).then_some(case / 3 % 5);
    for count in [4, 200] {
        let cases: String =
            (0..count).filter_map(|case| Some(format!("i32 {case}, label %to{} ", target(case)?))).collect();
        let arms: String = (1..5).map(|arm| format!("to{arm}: br label %to0\n")).collect();
        let phi = "[ -1, %entry ], [ 1, %to1 ], [ 2, %to2 ], [ 3, %to3 ], [ 4, %to4 ]";
        let body = format!("switch i32 %id, label %to0 [ {cases} ]\n{arms} to0: %r = phi i32 {phi}");
        check(&body, |id, _, _| target(id).filter(|&arm| arm != 0 && id < count).unwrap_or(-1))?;
    }
    Ok(())
}

/// Lanes leave a loop in different rounds. Inside, only those still looping are active; after it, all are.
fn lanes_rejoin() -> Outcome {
    let body = "%rounds = and i32 %id, 3  br label %loop
        after: %all = call i32 @llvm.amdgcn.ballot.i32(i1 true)  %neighbour = call i32 @llvm.amdgcn.ds.swizzle(i32 %active, i32 1055)
          %r = and i32 %all, %neighbour  br label %end
        loop: %round = phi i32 [ 0, %entry ], [ %next, %loop ]  %active = call i32 @llvm.amdgcn.ballot.i32(i1 true)
          %next = add i32 %round, 1  %again = icmp ult i32 %round, %rounds  br i1 %again, label %loop, label %after
        end:";
    check(body, |id, _, _| [0xffff_ffffu32, 0xeeee_eeee, 0xcccc_cccc, 0x8888_8888][(id as usize ^ 1) % 4] as i32)
}

fn faults_are_found() -> Outcome {
    for (body, kind) in [
        ("%r = udiv i32 1, %id", FindingKind::Undefined),
        ("%r = load i32, ptr null", FindingKind::BadAccess),
        (
            "%odd = getelementptr i8, ptr addrspace(1) %out, i32 2  %r = load i32, ptr addrspace(1) %odd",
            FindingKind::BadAccess,
        ),
        (
            "%far = getelementptr i32, ptr addrspace(1) %out, i32 4  %r = atomicrmw add ptr addrspace(1) %far, i32 1 monotonic",
            FindingKind::BadAccess,
        ),
        ("call void @llvm.trap()  %r = add i32 0, 0", FindingKind::Trap),
        ("br label %spin  spin: br label %spin  never: %r = add i32 0, 0", FindingKind::Runaway),
    ] {
        let outcome = run(&kernel(body)?, 4, 4);
        ensure!(matches!(&outcome, Err(Error::Finding(finding)) if finding.kind == kind), "{body}: {outcome:?}");
    }
    Ok(())
}

/// An LDS argument beyond the parameters sizes the dynamic LDS.
fn dynamic_lds() -> Outcome {
    let module = wavecc_llvm::parse(
        "@shared = external addrspace(3) global [0 x i8], align 4
         define amdgpu_kernel void @k() {
           store i32 1, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shared, i32 8)
           ret void
         }",
    )?;
    let fits = [8, 12].map(|bytes| {
        let launch = Launch::new("k", [1; 3], [1; 3], vec![Arg::Local(bytes)]);
        wavecc_sim::interpret(&module, &launch, 64, &mut Options::default()).is_ok()
    });
    ensure!(fits == [false, true], "{fits:?}");
    Ok(())
}
