//! What the builder builds, compiled and run against values worked out in Rust.

use wavecc::sim::{Launch, Scalar, Simulator};
use wavecc::{AtomicOp, Compiler, Dim, FunctionBuilder, IntCC, Module, Options, Ordering, Scope, Type, Value};

/// Runs `k` on a buffer, at both levels of optimisation.
fn check<T: Scalar + PartialEq + std::fmt::Debug>(module: &Module, block: u32, input: &[T], expected: &[T]) {
    for (id, optimize) in [("gfx1100", true), ("gfx900", false)] {
        let mut compiler = Compiler::with_options(&id.parse().unwrap(), Options::new().optimize(optimize));
        let (object, mut data) = (compiler.compile(module.clone()).unwrap(), input.to_vec());
        assert_eq!(object.kernels()[0].scratch, 0, "{id}");
        let launch = Launch::new("k", [input.len() as u32, 1, 1], [block, 1, 1]).buffer(&mut data);
        Simulator::load(object.bytes()).unwrap().run(launch).unwrap();
        assert_eq!(data, expected, "{id}");
    }
}

/// Adds a kernel that replaces each element with a function of it.
fn mapping(mut module: Module, ty: Type, map: impl FnOnce(&mut FunctionBuilder, Value) -> Value) -> Module {
    let (mut b, [data]) = module.kernel("k", [Type::GLOBAL_PTR]);
    let id = b.global_id(Dim::X);
    let slot = b.element_ptr(ty, data, id);
    let element = b.load(ty, slot);
    let result = map(&mut b, element);
    b.store(slot, result);
    b.ret();
    module
}

/// Each work-item sums a prefix of its group's values from LDS, and all count themselves in the first element.
#[test]
fn lds_calls_and_atomics() {
    let mut module = Module::new();
    let (mut b, x) = module.function("square", &[Type::I32], &[Type::I32]);
    let (square, product) = (b.id(), b.mul(x[0], x[0]));
    b.ret_values(&[product]);

    let (mut b, [out]) = module.kernel("k", [Type::GLOBAL_PTR]);
    b.set_max_workgroup_size(8);
    let (tile, local, global) = (b.local_array(Type::I32, 8), b.workitem_id(Dim::X), b.global_id(Dim::X));
    let (slot, value) = (b.element_ptr(Type::I32, tile, local), b.call(square, &[global])[0]);
    let (zero, one) = (b.i32(0), b.i32(1));
    b.store(slot, value);
    b.barrier();
    let [sum] = b.for_range(zero, local, [zero], |b, index, [sum]| {
        let slot = b.element_ptr(Type::I32, tile, index);
        let value = b.load(Type::I32, slot);
        [b.add(sum, value)]
    });
    let is_later = b.icmp(IntCC::Ne, global, zero);
    b.if_then(is_later, |b| {
        let slot = b.element_ptr(Type::I32, out, global);
        b.store(slot, sum);
    });
    b.atomic(AtomicOp::Add, out, one, Ordering::Monotonic, Scope::Agent);
    b.ret();

    let expected: Vec<i32> =
        (0..20).map(|id| if id == 0 { 20 } else { (id / 8 * 8..id).map(|n| n * n).sum() }).collect();
    check(&module, 8, &[0; 20], &expected);
}

/// Counts Collatz steps, and leaves the loop from inside a closure.
#[test]
fn variables_of_any_type_live_in_registers() {
    let module = mapping(Module::new(), Type::I32, |b, start| {
        let [zero, one, three, limit] = [0, 1, 3, 10].map(|n| b.i32(n));
        let (no, yes, zeros) = (b.int(Type::I1, 0), b.int(Type::I1, 1), b.int(Type::I16.vector(3), 0));
        let (gave_up, steps, after) = (b.variable(no), b.variable(zeros), b.block());
        b.while_loop(
            [start],
            |b, [n]| b.icmp(IntCC::Ne, n, one),
            |b, [n]| {
                let (before, ones) = (b.get(steps), b.int(Type::I16.vector(3), 1));
                let counts = b.add(before, ones);
                b.set(steps, counts);
                let count = b.extract_lane(counts, one);
                let count = b.zext(count, Type::I32);
                let is_long = b.icmp(IntCC::Ugt, count, limit);
                b.if_then(is_long, |b| {
                    b.set(gave_up, yes);
                    b.jump(after);
                });
                let (is_odd, triple) = (b.trunc(n, Type::I1), b.mul(n, three));
                b.if_else(is_odd, |b| [b.add(triple, one)], |b| [b.lshr(n, one)])
            },
        );
        b.jump(after);
        b.switch_to(after);
        let (gave_up, counts, never) = (b.get(gave_up), b.get(steps), b.i32(-1));
        let count = b.extract_lane(counts, zero);
        let count = b.zext(count, Type::I32);
        b.select(gave_up, never, count)
    });
    check(&module, 64, &[1, 2, 3, 6, 7, 16], &[0, 1, 7, 8, -1, 4]);
}

#[test]
fn functions_come_from_text_libraries_and_later_definitions() {
    let mut module = Module::parse("define i32 @next(i32 %n) {\n %v = add i32 %n, 1\n ret i32 %v\n}").unwrap();
    let callees = ["next", "twice", "cube"].map(|name| module.declare(name, &[Type::I32], &[Type::I32]));
    let mut module = mapping(module, Type::I32, |b, n| callees.iter().fold(n, |n, &callee| b.call(callee, &[n])[0]));
    let (mut b, n) = module.function("cube", &[Type::I32], &[Type::I32]);
    let cube = [n[0]; 2].into_iter().fold(n[0], |power, n| b.mul(power, n));
    b.ret_values(&[cube]);
    module.link(&[crate::TWICE]).unwrap();
    check(&module, 64, &[0, 4], &[8, 1000]);
    check(&Module::parse(module.to_ir().unwrap()).unwrap(), 64, &[0, 4], &[8, 1000]);
}

#[test]
fn intrinsics_and_constant_data() {
    let module = mapping(Module::new(), Type::F32, |b, x| {
        let (table, id) = (b.constant_array(&[10, 20, 30]), b.workitem_id(Dim::X));
        let entry = b.element_ptr(Type::I8, table, id);
        let entry = b.load(Type::I8, entry);
        let (entry, first) = (b.uitofp(entry, Type::F32), b.intrinsic("llvm.amdgcn.readfirstlane", Type::F32, &[x]));
        b.fadd(entry, first)
    });
    check(&module, 64, &[0.5f32, 1.0, 2.0], &[10.5, 20.5, 30.5]);
}

#[test]
fn locations_reach_findings_and_errors() {
    let located = |ty| {
        mapping(Module::new(), Type::I32, |b, n| {
            b.set_location("formula.calc", 12, 5);
            let one = b.int(ty, 1);
            b.add(n, one)
        })
    };
    let mut compiler = Compiler::with_options(&"gfx1100".parse().unwrap(), Options::new().debug_info(true).jobs(2));
    let object = compiler.compile(located(Type::I32)).unwrap();
    let fault = Simulator::load(object.bytes()).unwrap().run(Launch::new("k", [2, 1, 1], [2, 1, 1]).input(&[0]));
    assert!(fault.unwrap_err().to_string().contains("formula.calc:12:5"));
    for wrong in [Type::I64, Type::F32] {
        assert!(compiler.compile(located(wrong)).unwrap_err().to_string().contains("formula.calc:12"));
    }
}

/// The handles have indices that are valid in the second module too.
#[test]
fn handles_of_another_module_are_errors() {
    let start = |callee: &str| {
        let mut module = Module::new();
        let callee = module.declare(callee, &[], &[Type::I32]);
        (module, callee)
    };
    let (mut first, callee) = start("f");
    let (mut b, []) = first.kernel("k", []);
    let (seven, block) = (b.i32(7), b.block());
    type Mistake<'a> = &'a dyn Fn(&mut FunctionBuilder);
    let mistakes: [(&str, Mistake); _] = [
        ("a value of another function", &|b| _ = b.add(seven, seven)),
        ("a block of another function", &|b| b.switch_to(block)),
        ("a function of another module", &|b| assert_eq!(b.call(callee, &[]).len(), 1)),
    ];
    for (phrase, mistake) in mistakes {
        let (mut second, _) = start("g");
        let (mut b, []) = second.kernel("k", []);
        _ = (b.i32(8), b.block());
        mistake(&mut b);
        b.ret();
        assert!(second.to_ir().expect_err(phrase).to_string().contains(phrase));
    }
}

#[test]
fn mistakes_are_errors() {
    let mut module = Module::new();
    let (mut b, [foreign]) = module.kernel("other", [Type::I32]);
    let (other, foreign_block) = (b.id(), b.block());
    b.ret();
    type Mistake<'a> = &'a dyn Fn(&mut FunctionBuilder, Value, Value);
    let mistakes: [(&str, Mistake); _] = [
        ("`add` is not valid as `i32 (i32, float)`", &|b, whole, real| _ = b.add(whole, real)),
        ("a value of another function", &|b, whole, _| _ = b.add(whole, foreign)),
        ("a block of another function", &|b, _, _| b.jump(foreign_block)),
        ("`i32` is set to a `float`", &|b, whole, real| {
            let variable = b.variable(whole);
            b.set(variable, real);
        }),
        ("does not end", &|b, _, _| {
            let open = b.block();
            b.jump(open);
        }),
        ("has ended", &|b, _, _| {
            let block = b.block();
            b.switch_to(block);
            b.ret();
            b.switch_to(block);
        }),
        ("does not dominate", &|b, whole, _| {
            let (condition, mut inner) = (b.icmp(IntCC::Eq, whole, whole), whole);
            b.if_then(condition, |b| inner = b.add(whole, whole));
            b.add(inner, inner);
        }),
        ("constant of type `float`", &|b, _, _| _ = b.int(Type::F32, 1)),
        ("no intrinsic", &|b, _, _| _ = b.intrinsic("llvm.amdgcn.nonsense", Type::VOID, &[])),
        ("cannot be called", &|b, _, real| _ = b.intrinsic("llvm.amdgcn.ballot", Type::I32, &[real])),
        ("is not valid", &|b, _, _| _ = b.vector(&[])),
        ("is not valid", &|b, whole, _| _ = b.load(Type::VOID, whole)),
        ("call", &|b, whole, _| _ = b.call(other, &[whole])),
        ("is taken", &|b, whole, real| [whole, real].into_iter().for_each(|param| b.set_param_name(param, "n"))),
        ("1 to 1024", &|b, _, _| b.set_workgroup_size([64, 64, 1])),
    ];
    let mut compiler = Compiler::new(&"gfx1100".parse().unwrap());
    for (phrase, mistake) in mistakes {
        let mut module = module.clone();
        let (mut b, [whole, real]) = module.kernel("k", [Type::I32, Type::F32]);
        mistake(&mut b, whole, real);
        b.ret();
        let error = compiler.compile(module).expect_err(phrase).to_string();
        assert!(error.contains(phrase) && error.contains("`@k`"), "{phrase}: {error}");
    }
}
