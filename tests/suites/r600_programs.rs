//! Generated programs for the R600 family, against the interpreter, and what the simulator must refuse.

use std::fmt::Write;

use wavecc_driver::code_object::r600::Object;
use wavecc_driver::isa::r600::{Chip, Family, Field, Instruction, Stream};
use wavecc_driver::sim::r600::Simulator;
use wavecc_driver::sim::{self, Arg, Launch, Options};
use wavecc_driver::{Compiler, Module, Target};
use wavecc_tests::{Outcome, Suite, ensure, llvm};

const ITEMS: u32 = 48;

pub fn register(suite: &mut Suite) {
    for chip in Chip::all() {
        let name = chip.target().name();
        suite.test(format!("exports::{name}"), &[], move || {
            (0..6)
                .try_for_each(|seed| agrees(&control_flow(seed, 8 + 6 * seed as usize, true), |text| ours(text, name)))
        });
        if chip.family() < Family::Evergreen {
            suite.test(format!("llvm_exports::{name}"), &[llvm::LLC], move || llvm_exports(name));
        }
    }
    for name in ["r600", "rv770", "cedar", "cayman"] {
        let test = move |body: String| move || agrees(&body, |text| ours(text, name));
        suite.test(format!("private_array::{name}"), &[], test(private_array(8)));
        suite.test(format!("deep_branches::{name}"), &[], test(deep_branches()));
        if name != "r600" {
            suite.test(format!("scratch_array::{name}"), &[], test(private_array(256)));
        }
    }
    for name in ["r600", "cypress"] {
        for (label, operation) in WIDE_OPERATIONS {
            suite
                .test(format!("wide::{name}::{label}"), &[], move || agrees(&wide(operation), |text| ours(text, name)));
        }
    }
    suite.test("spills", &[], spills);
    suite.test("missing_hardware", &[], missing_hardware);
    suite.test("damaged_code", &[], damaged_code);
}

fn ours(text: &str, processor: &str) -> Outcome<Vec<u8>> {
    let target: Target = processor.parse()?;
    Ok(Compiler::new(&target).compile(Module::read_for(text.as_bytes(), &target)?)?.into_bytes())
}

/// llc's structuriser aborts on some graphs even though they are reducible, so only enough of them must compile.
fn llvm_exports(processor: &str) -> Outcome {
    let (flags, mut compiled) = (["-mtriple=r600", &format!("-mcpu={processor}"), "-filetype=obj", "-o", "-"], 0);
    for body in (0..6).map(|seed| control_flow(seed, 5, false)) {
        if let Ok(object) = llvm::run_on("llc-22", &flags, exporting(&body).as_bytes()) {
            agrees(&body, |_| Ok(object.clone()))?;
            compiled += 1;
        }
    }
    ensure!(compiled >= 3, "llc compiles only {compiled} programs");
    Ok(())
}

/// A body reads `%id`, `%k` and `%in`, and ends with its `<4 x i32>` in `%result`.
fn exporting(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @test(i32 %k, ptr addrspace(1) %in) {{\nentry:\n%id = call i32 @llvm.r600.read.tidig.x()\n{body}
         %floats = bitcast <4 x i32> %result to <4 x float>
         call void @llvm.r600.store.swizzle(<4 x float> %floats, i32 0, i32 0)\nret void\n}}"
    )
}

fn storing(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @test(i32 %k, ptr addrspace(1) %in, ptr addrspace(1) %out) {{\nentry:
         %id = call i32 @llvm.amdgcn.workitem.id.x()\n{body}
         %slot = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %id
         store <4 x i32> %result, ptr addrspace(1) %slot\nret void\n}}"
    )
}

fn launch(items: u32) -> Launch {
    let mut random = Random(7);
    let edges = [0.0, -0.0, 1.0, -1.5, 5e-324, 2e-308, f64::MAX, f64::INFINITY, f64::NAN, 4_294_967_295.5, 1e-40];
    let operand = |index: u32| match random.below(4) {
        0 => edges[random.below(edges.len())].to_bits(),
        1 => random.next() >> random.below(64),
        // Near one, so that sums cancel and round.
        _ => random.next() & 0x803f_ffff_ffff_ffff | (0x3e0 + u64::from(index % 3)) << 52 | 0x1c << 52,
    };
    let input = (0..3 * items).map(operand).flat_map(u64::to_le_bytes).collect();
    let args = vec![
        Arg::Value(0x9e37_79b9u32.to_le_bytes().into()),
        Arg::Buffer(input),
        Arg::Buffer(vec![0; 16 * items as usize]),
    ];
    Launch::new("test", [items, 1, 1], [items, 1, 1], args)
}

fn agrees(body: &str, compile: impl Fn(&str) -> Outcome<Vec<u8>>) -> Outcome {
    let launch = launch(if body.contains("%in,") { 4 * ITEMS } else { ITEMS });
    let expected = sim::interpret(&*Module::parse(&storing(body))?, &launch, 64, &mut Options::default())?;
    let mut options = Options { perturb: Some(1), ..Options::default() };
    let found = Simulator::load(&compile(&exporting(body))?)?.run(&launch, &mut options)?;
    let [expected, found] = [expected, found].map(|mut outcome| outcome.buffers.pop().flatten().unwrap_or_default());
    let mut pairs = expected.bytes.chunks(16).zip(found.bytes.chunks(16)).enumerate();
    let difference = pairs.find(|(_, (expected, found))| expected != found);
    ensure!(difference.is_none() && found.undefined.is_empty(), "(item, (expected, found)): {difference:02x?}");
    Ok(())
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        self.0 ^ self.0 >> 32
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() >> 20) as usize % limit
    }
}

fn result_of(dwords: [&str; 4]) -> String {
    let names = ["poison", "%result0", "%result1", "%result2", "%result"];
    let insert = |at: usize| {
        format!("{} = insertelement <4 x i32> {}, i32 {}, i32 {at}\n", names[at + 1], names[at], dwords[at])
    };
    (0..4).map(insert).collect()
}

/// Each block mixes three values and branches to the next or any other; a fourth counts blocks, to end the loops.
fn control_flow(seed: u64, blocks: usize, may_be_irreducible: bool) -> String {
    let (mut random, mut text) = (Random(seed), String::from("br label %b0\n"));
    let (mut predecessors, mut targets) = (vec![Vec::new(); blocks + 1], Vec::new());
    for block in 0..blocks {
        let target = random.below(blocks + 1).min(block + 4);
        let dominates = (target + 1..=block).all(|later| predecessors[later].iter().all(|&from| from >= target));
        let target = if target == block + 1 || !dominates && !may_be_irreducible { block } else { target };
        targets.push(target);
        [target, block + 1].into_iter().for_each(|to| predecessors[to].push(block));
    }
    for (n, predecessors) in predecessors.iter().enumerate() {
        _ = writeln!(text, "b{n}:");
        for (name, from, first) in [("a", "b", "%id"), ("b", "y", "%k"), ("c", "z", "3"), ("f", "g", "0")] {
            let edges = predecessors.iter().map(|block| format!("[%{from}.{block}, %b{block}]"));
            let edges: Vec<_> = edges.chain((n == 0).then(|| format!("[{first}, %entry]"))).collect();
            _ = writeln!(text, "%{name}.{n} = phi i32 {}", edges.join(", "));
        }
        let Some(&target) = targets.get(n) else { break };
        let [first, second] = [0; 2].map(|_| ["add", "sub", "xor", "mul"][random.below(4)]);
        let (shift, test) = (["shl", "lshr", "ashr"][random.below(3)], ["ult", "sgt", "sle", "uge"][random.below(4)]);
        _ = writeln!(
            text,
            "%s.{n} = {shift} i32 %a.{n}, {}\n%x.{n} = {first} i32 %s.{n}, %c.{n}\n%y.{n} = add i32 %x.{n}, %a.{n}
             %r.{n} = uitofp i32 %f.{n} to float\n%p.{n} = fmul float %r.{n}, 2.5\n%w.{n} = fptosi float %p.{n} to i32
             %m.{n} = {second} i32 %y.{n}, {}\n%z.{n} = add i32 %m.{n}, %w.{n}\n%g.{n} = add i32 %f.{n}, 1
             %t.{n} = icmp {test} i32 %z.{n}, %b.{n}\n%u.{n} = icmp ult i32 %f.{n}, {}
             %v.{n} = and i1 %t.{n}, %u.{n}\nbr i1 %v.{n}, label %b{target}, label %b{}",
            1 + random.below(30),
            random.next() as i32,
            if target > n { 1000 } else { 24 },
            n + 1
        );
    }
    text + &result_of(["a", "b", "c", "f"].map(|name| format!("%{name}.{blocks}")).each_ref().map(String::as_str))
}

/// Deeper than branches are nested.
fn deep_branches() -> String {
    let test = |n| {
        format!(
            "d{n}:\n%t{n} = icmp eq i32 %id, {n}\n%q{n} = udiv i32 %k, {}\nbr i1 %t{n}, label %join, label %d{}\n",
            n + 3,
            n + 1
        )
    };
    let (tests, edges): (String, String) = (0..40).map(|n| (test(n), format!("[%q{n}, %d{n}], "))).unzip();
    format!("br label %d0\n{tests}d40:\nbr label %join\njoin:\n%v = phi i32 {edges}[7, %d40]\n{}", result_of(["%v"; 4]))
}

fn private_array(dwords: u32) -> String {
    format!(
        "%array = alloca [{dwords} x i32], addrspace(5)\nbr label %fill
         fill:\n%i = phi i32 [0, %entry], [%next, %fill]\n%p = getelementptr i32, ptr addrspace(5) %array, i32 %i
         %v = mul i32 %i, %k\nstore i32 %v, ptr addrspace(5) %p\n%next = add i32 %i, 1
         %more = icmp ult i32 %next, {dwords}\nbr i1 %more, label %fill, label %use
         use:\n%at = and i32 %id, 31\n%byte = getelementptr i8, ptr addrspace(5) %array, i32 %at
         %small = trunc i32 %id to i8\nstore i8 %small, ptr addrspace(5) %byte
         %j = and i32 %id, 7\n%q = getelementptr i32, ptr addrspace(5) %array, i32 %j
         %x = load i32, ptr addrspace(5) %q\n%y = load i32, ptr addrspace(5) %array\n{}",
        result_of(["%x", "%y", "%id", "%k"])
    )
}

/// Each makes the double `%d` or the i64 `%n` from three numbers, which it has as doubles, floats and integers.
const WIDE_OPERATIONS: [(&str, &str); 14] = [
    ("add", "%d = fsub double %d0, %d1"),
    ("multiply", "%d = fmul double %d0, %d1"),
    ("divide", "%d = fdiv double %d0, %d1"),
    ("fma", "%d = call double @llvm.fma.f64(double %d0, double %d1, double %d2)"),
    ("root", "%d = call double @llvm.sqrt.f64(double %d0)"),
    ("minimum", "%m = call double @llvm.minnum.f64(double %d0, double %d1)\n%d = fadd double %m, 0.0"),
    ("fma32", "%f = call float @llvm.fma.f32(float %f0, float %f1, float %f2)\n%d = fpext float %f to double"),
    ("divide32", "%f = fdiv float %f0, %f1\n%d = fpext float %f to double"),
    ("half", "%h = fptrunc float %f0 to half\n%d = fpext half %h to double"),
    ("to_double", "%d = sitofp i64 %n0 to double"),
    ("to_integer", "%i = call i32 @llvm.fptosi.sat.i32.f64(double %d0)\n%n = sext i32 %i to i64"),
    ("quotient", "%odd = or i64 %n1, 1\n%n = udiv i64 %n0, %odd"),
    ("shifts", "%by = and i64 %n1, 63\n%l = shl i64 %n0, %by\n%r = ashr i64 %n2, %by\n%n = mul i64 %l, %r"),
    (
        "counts",
        "%z = call i64 @llvm.ctlz.i64(i64 %n0, i1 0)\n%p = call i64 @llvm.ctpop.i64(i64 %n1)\n%n = mul i64 %z, %p",
    ),
];

fn wide(operation: &str) -> String {
    let mut text = String::new();
    for n in 0..3 {
        // The floats stay clear of denormals, which this family flushes and the interpreter keeps.
        _ = writeln!(
            text,
            "%p{n} = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %id, i32 {n}\n%n{n} = load i64, ptr addrspace(1) %p{n}
             %d{n} = bitcast i64 %n{n} to double\n%size{n} = call double @llvm.fabs.f64(double %d{n})
             %tiny{n} = fcmp olt double %size{n}, 1.0e-10\n%narrow{n} = fptrunc double %d{n} to float
             %f{n} = select i1 %tiny{n}, float 0.0, float %narrow{n}"
        );
    }
    text += operation;
    if operation.contains("%d =") {
        text += "\n%nan = fcmp uno double %d, 0.0\n%bits = bitcast double %d to i64\n%n = select i1 %nan, i64 -1, i64 %bits";
    }
    text + "\n%low = trunc i64 %n to i32\n%top = lshr i64 %n, 32\n%high = trunc i64 %top to i32\n"
        + &result_of(["%low", "%high", "0", "0"])
}

/// A chain of values that are all read again in reverse.
fn spills() -> Outcome {
    let up: String =
        (1..=600).map(|n| format!("%t{n} = xor i32 %v{}, {n}\n%v{n} = add i32 %t{n}, %k\n", n - 1)).collect();
    let down: String =
        (0..600).rev().map(|n| format!("%u{n} = mul i32 %s{}, 3\n%s{n} = xor i32 %u{n}, %v{n}\n", n + 1)).collect();
    let body = format!("%v0 = mul i32 %id, %k\n{up}%s600 = mul i32 %v600, %v600\n{down}{}", result_of(["%s0"; 4]));
    agrees(&body, |text| {
        let object = ours(text, "redwood")?;
        ensure!(Object::parse(&object)?.kernels[0].scratch_bytes > 0, "nothing was spilled");
        Ok(object)
    })
}

fn missing_hardware() -> Outcome {
    let error = ours(&storing(&result_of(["%k"; 4])), "rv770").err().ok_or("rv770 cannot write global memory")?;
    let message = error.message().unwrap_or_default();
    ensure!(message.contains("global memory") && message.contains("cedar, cypress"), "{message}");
    Ok(())
}

/// Each change breaks one rule, and the static check must name it.
fn damaged_code() -> Outcome {
    let object = Object::parse(&ours(&exporting(&control_flow(5, 40, true)), "cypress")?)?;
    let finds = |changed: &Object, complaint: &str| {
        let findings = sim::check(&changed.write()).map(|report| report.findings).unwrap_or_default();
        findings.iter().any(|finding| finding.message.contains(complaint))
    };
    ensure!(!finds(&object, ""), "the object has a finding to begin with");
    let (mut few_gprs, mut small_stack, mut same_order, mut unlocked) =
        <(_, _, _, _)>::from([0; 4].map(|_| object.clone()));
    few_gprs.kernels[0].gprs -= 1;
    small_stack.kernels[0].stack -= 1;
    let program = object.decode(&object.kernels[0]).map_err(|error| error.message)?;
    let change = |object: &mut Object, stream, address: usize, field| {
        let (inst, mut bytes) =
            (Instruction::decode(Family::Evergreen, stream, &object.text[8 * address..]), Vec::new());
        inst.into_iter().filter(|inst| inst.is(field)).for_each(|inst| inst.with(field, 0u32).encode(&mut bytes));
        object.text[8 * address..][..bytes.len()].copy_from_slice(&bytes);
    };
    for address in program.bundles().flat_map(|bundle| (bundle.address as usize..).take(bundle.ops.len())) {
        change(&mut same_order, Stream::Alu, address, Field::BankSwizzle);
    }
    (0..program.steps.len()).for_each(|address| change(&mut unlocked, Stream::Control, address, Field::Lines0));
    for (changed, complaint) in [(few_gprs, "GPRs"), (small_stack, "stack"), (same_order, "read"), (unlocked, "locked")]
    {
        ensure!(finds(&changed, complaint), "no finding mentions `{complaint}`");
    }
    Ok(())
}
