//! Bad input is refused with a message that says what is wrong, at the place marked `^`.

fn refuses(marked: &str, expected: &str) {
    let text = marked.replacen('^', "", 1);
    let error = wavecc_llvm::parse(&text).expect_err(&text);
    assert!(error.to_string().contains(expected), "{text}\n{error}");
    assert_eq!(error.span().offset(), marked.find('^'), "{text}\n{error}");
}

fn refuses_body(marked: &str, expected: &str) {
    refuses(&format!("define void @f(i32 %x, float %y, i1 %c, ptr %p) {{\n{marked}\nret void\n}}"), expected);
}

#[test]
fn syntax_errors() {
    refuses_body("%a = add i32 %x ^%x", "expected `,`, found `%x`");
    refuses_body("%a = ^ad i32 %x, 1", "expected an instruction, found `ad`");
    refuses_body("%a = add ^int %x, 1", "expected a type");
    refuses_body("%a = add i32 %x, ^1.5", "expected a value of type `i32`");
    refuses_body("%a = icmp ^lt i32 %x, 1", "expected a condition");
    refuses_body("%a = load i32, ptr %p, align ^3", "power of two");
    refuses_body("%a = add i32 %x, 1\n^next:", "end the block above");
    refuses_body("fence syncscope(^\"galaxy\") acquire", "unknown scope `galaxy`");
    refuses("define void @f() ^{\n ret void ; }\n", "never closed");
    refuses("^defin void @f() {}", "expected a function");
    refuses("define void ^@f(ptr addrspace(7) byval(i64) %p) { ret void }", "not to those into buffers");
    refuses("@g = global [2 x i8] ^[i8 1]", "do not make a `[2 x i8]`");
    refuses("define void @f() ^\"amdgpu-flat-work-group-size\"=\"big\" { ret void }", "`big` is not a supported value");
}

#[test]
fn names_must_be_defined_once() {
    refuses_body("%a = add i32 %x, ^%missing", "`%missing` is not defined");
    refuses_body("br label ^%nowhere\nnext:", "`%nowhere` is not defined");
    refuses_body("^%x = add i32 1, 2", "`%x` is defined twice");
    refuses_body("call void ^@g()", "`@g` is not declared");
    refuses_body("%a = alloca ^%T", "`%T` is not defined");
    refuses_body("^%a = store i32 %x, ptr %p", "no result");
    refuses("declare void @f()\ndeclare void ^@f()", "`@f` is defined twice");
    refuses("@a = alias i8, ptr @a\ndefine ptr @f() { ret ptr ^@a }", "never leads to a definition");
}

#[test]
fn type_errors() {
    refuses_body("%a = add i32 %x, ^%y", "`%y` has type `float`, but is used as `i32`");
    refuses_body("^%a = add float %y, %y", "two integers");
    refuses_body("^%a = zext i32 %x to i16", "narrower than the result");
    refuses_body("^%a = bitcast i32 %x to i64", "one size");
    refuses_body("^%a = bitcast ptr %p to i64", "cannot turn `ptr` into `i64`");
    refuses_body("^%a = load i32, i32 %x", "a pointer");
    refuses_body("^%a = load atomic i32, ptr %p release, align 4", "does not release");
    refuses_body("^%a = atomicrmw fadd ptr %p, i32 %x monotonic", "suits the operation");
    refuses_body("^%a = getelementptr { i32 }, ptr %p, i32 0, i32 %x", "must be a constant");
    refuses_body("^%a = extractvalue { i32 } undef, 1", "has no element 1");
    refuses_body("^br i32 %x, label %a, label %a\na:", "expected `i1`, found `i32`");
    refuses_body("^ret i32 %x\nnext:", "expected `void`, found `i32`");
    refuses_body("^switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ]\na:", "the case 1 twice");
}

#[test]
fn intrinsics_are_checked() {
    refuses_body("%a = call i32 ^@llvm.amdgcn.workitem.id.w()", "unknown or unsupported intrinsic");
    refuses_body("^%a = call i64 @llvm.amdgcn.workitem.id.x()", "cannot be called as `i64 ()`");
    refuses_body("^%a = call float @llvm.fma.f32(float %y, float %y)", "three floats");
    refuses_body("^call void @llvm.amdgcn.s.sleep(i32 %x)", "constant i32");
    refuses_body("%a = call i1 ^@llvm.is.fpclass.f32(float %y, i32 %x)", "must be constants");
    refuses_body("%a = call i32 ^@llvm.uadd.with.overflow.i32(i32 %x, i32 %x)", "cannot be called as");
}

#[test]
fn control_flow_must_be_sound() {
    refuses_body("^%a = add i32 %a, 1", "does not dominate");
    refuses_body(
        "br i1 %c, label %t, label %j\nt:\n%a = add i32 %x, 1\nbr label %j\nj:\n^store i32 %a, ptr %p",
        "dominate",
    );
    refuses_body("br i1 %c, label %t, label %j\nt:\nbr label %j\nj:\n^%a = phi i32 [ 1, %t ]", "lacks a value");
    refuses_body("br label %j\nj:\n^%a = phi i32 [ 1, %0 ], [ 2, %j ]", "does not branch here");
    refuses_body("entry:\n^br label %entry\nnext:", "entry block");
    // Neither way into a cycle with two entries dominates the other.
    let cycle = "br i1 %c, label %a, label %b\na:\n%v = add i32 %x, 1\nbr label %b\nb:\n^store i32 %v, ptr %p\nbr label %a\nend:";
    refuses_body(cycle, "dominate");
}

#[test]
fn what_is_unsupported_is_named() {
    refuses("define ^amdgpu_ps void @f() { ret void }", "`amdgpu_ps` is not supported");
    refuses("target triple = ^\"x86_64-linux-gnu\"", "`x86_64` is not supported");
    refuses("^@g = addrspace(3) global i32 1", "cannot have an initial value");
    refuses_body("%a = fpext float %y to ^fp128", "`fp128` is not supported");
    refuses_body("^%a = load [100000 x i32], ptr %p", "more than 16384 elements");
}

#[test]
fn deep_nesting_is_refused_before_the_stack_runs_out() {
    for (open, middle, close) in [("[1 x ", "i8", "]"), ("{", "i8", "}"), ("i8 (", "i8", ")")] {
        let text = format!("@g = external global {}{middle}{}", open.repeat(100_000), close.repeat(100_000));
        assert!(wavecc_llvm::parse(&text).unwrap_err().message().contains("too deeply"));
    }
    let text = format!("@g = global ptr {}", "getelementptr (i8, ptr ".repeat(100_000));
    assert!(wavecc_llvm::parse(&text).unwrap_err().message().contains("too deeply"));
}
