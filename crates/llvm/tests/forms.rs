//! The forms of one module agree, and no damage to any of them causes a panic.

use wavecc_ir::{Denormals, Module, Opcode};
use wavecc_llvm::{link, parse, print, read};

const TEXT: &str = include_str!("sample.ll");
/// Made with `llvm-as-22 < sample.ll > sample.bc`.
const BITCODE: &[u8] = include_bytes!("sample.bc");

fn printed(text: &str) -> String {
    print(&parse(text).unwrap())
}

#[test]
fn attributes_and_metadata_are_kept() {
    let module = parse(TEXT).unwrap();
    let attributes = &module.functions.values().find(|func| func.is_kernel()).unwrap().attributes;
    assert_eq!((attributes.f32_denormals, attributes.other_denormals), (Some(Denormals::Flush), None));
    assert_eq!((attributes.flat_workgroup_size, attributes.required_workgroup_size), (Some((1, 64)), Some([64, 1, 1])));
    assert_eq!((module.code_object_version, module.processor.as_deref()), (Some(5), Some("gfx900")));
    let reprinted = printed(&print(&module));
    for kept in [
        r#"[24 x i8] c"\FF\00\00\00\00<\00@\01\00\00\00\00\00\00\00\FE\FF\FF\FF\FF\FF\FF\FF""#,
        "getelementptr (i8, ptr addrspace(4) @table, i64 8), ptr @split",
        "byref([24 x i8]) align 8 %given",
        "fdiv nnan contract",
        "!fpmath !{float 2.5}",
        r#"syncscope("workgroup-one-as") acq_rel"#,
        r#"fence syncscope("agent") release, !mmra"#,
        "getelementptr nusw nuw i8",
        "!nontemporal",
        r#"@"odd name""#,
    ] {
        assert!(reprinted.contains(kept), "{kept}\n{reprinted}");
    }
}

#[test]
fn bitcode_gives_the_same_module_as_text() {
    assert_eq!(print(&read(BITCODE).unwrap()), printed(TEXT));
}

#[test]
fn line_endings_and_spacing_do_not_matter() {
    for variant in [
        TEXT.replace('\n', "\r\n"),
        TEXT.replace('\n', "\r"),
        format!("\u{feff}{TEXT}"),
        TEXT.replace("  ", "\t"),
        TEXT.replace('\n', " ; }\"\n\n"),
    ] {
        assert_eq!(printed(&variant), printed(TEXT));
    }
}

/// It takes a value's number, so passing over it would shift every later operand.
#[test]
fn an_ifunc_in_bitcode_is_refused() {
    // Made by `llvm-as-22` from `@i = ifunc void (), ptr @r  define ptr @r() { ret ptr null }`.
    let error = read(include_bytes!("ifunc.bc")).unwrap_err();
    assert!(error.to_string().contains("`ifunc` is not supported"), "{error}");
}

#[test]
fn typed_pointers_and_loose_intrinsic_names_are_read() {
    let old = "%node = type { %node*, %late }\n%late = type { half }
        define amdgpu_kernel void @k(%node addrspace(1)* %list, float (i32)* %unused)\n{
          %field = getelementptr %node, %node addrspace(1)* %list, i32 1, i32 1, i32 0
          %power = tail call half @llvm.exp2.half(half 0.5); no declaration
          store half %power, half addrspace(1)* %field
          ret void }";
    let new = "define amdgpu_kernel void @k(ptr addrspace(1) %list, ptr %unused) {
          %field = getelementptr { ptr, { half } }, ptr addrspace(1) %list, i32 1, i32 1, i32 0
          %power = call half @llvm.exp2.f16(half f0x3800)
          store half %power, ptr addrspace(1) %field, align 2
          ret void }";
    assert_eq!(printed(old), printed(new));
    assert!(printed(old).contains("%list, i64 24"));
}

#[test]
fn a_slot_outside_the_entry_is_fresh_only_in_a_loop() {
    let module = parse(
        "define void @f(i1 %c) { br label %once
         once: %a = alloca i8, addrspace(5)  br label %loop
         loop: %b = alloca i16, addrspace(5)  br i1 %c, label %loop, label %end
         end: ret void }",
    );
    let module = module.unwrap();
    let func = module.functions.values().next().unwrap();
    let slots = func.blocks.iter().flat_map(|(block, data)| data.insts.iter().map(move |&inst| (block.as_u32(), inst)));
    let slots: Vec<_> = slots.map(|(block, inst)| (block, func.op(inst), func.args(inst).len())).collect();
    assert_eq!(
        slots,
        [(0, Opcode::Alloca { bytes: 1, align_log2: 0 }, 0), (2, Opcode::Alloca { bytes: 2, align_log2: 1 }, 1)]
    );
}

/// Whatever is accepted must be well formed, and print.
fn survives(bytes: &[u8]) -> bool {
    let check = |module: Module| assert_eq!(wavecc_ir::verify(&module).map(|()| print(&module).is_empty()), Ok(false));
    read(bytes).map(check).is_ok()
}

#[test]
fn damaged_text_never_panics() {
    let words: Vec<&str> = TEXT.split_inclusive([' ', ',', '(', '\n']).collect();
    let replaced =
        |at: usize, with: &str| survives([&words[..at], &[with], &words[at + 1..]].concat().concat().as_bytes());
    let others =
        |at: usize| ["", "void ", "label ", "<3 x ptr> ", words[at * 7 % words.len()], words[at * 31 % words.len()]];
    let accepted = (0..words.len()).flat_map(|at| others(at).map(|with| replaced(at, with))).filter(|&ok| ok).count();
    assert!(accepted > 100 && accepted < words.len() * 3, "{accepted}");
    assert!((0..TEXT.len()).step_by(7).any(|length| !survives(&TEXT.as_bytes()[..length])));
}

#[test]
fn damaged_bitcode_never_panics() {
    let flipped = |bit: usize| {
        let mut bytes = BITCODE.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        survives(&bytes)
    };
    assert!((0..BITCODE.len() * 8).step_by(5).filter(|&bit| !flipped(bit)).count() > 100);
    assert_eq!((4..BITCODE.len() - 8).step_by(3).filter(|&length| survives(&BITCODE[..length])).count(), 0);
}

#[test]
fn linking_takes_only_what_is_needed() {
    let mut module = parse(
        "declare i32 @first()  declare i32 @unused()  declare i32 @absent()
         define internal i32 @helper() { ret i32 1 }
         define i32 @own() { ret i32 2 }
         define i32 @main() { call i32 @first()  call i32 @absent()  %r = call i32 @helper()  ret i32 %r }",
    )
    .unwrap();
    let one = "declare i32 @second()
        define i32 @own() { ret i32 3 }
        define internal i32 @helper() { ret i32 4 }
        define i32 @unused() { %r = call i32 @llvm.nonsense()  ret i32 %r }
        define i32 @first() { call i32 @own()  call i32 @second()  %r = call i32 @helper()  ret i32 %r }";
    let two = "@count = addrspace(1) global i32 5
        @second = alias i32 (), ptr @real
        define i32 @first() { ret i32 6 }
        define internal i32 @real() { %r = load i32, ptr addrspace(1) @count  ret i32 %r }";
    link(&mut module, &[one.as_bytes(), two.as_bytes()]).unwrap();
    assert_eq!(wavecc_ir::verify(&module), Ok(()));
    let text = print(&module);
    let present =
        ["declare i32 @unused", "declare i32 @absent", "internal i32 @second", "ret i32 1", "ret i32 2", "ret i32 4"];
    assert!(present.iter().all(|line| text.contains(line)) && text.contains("@count = internal"), "{text}");
    assert!(!text.contains("ret i32 3") && !text.contains("ret i32 6") && text.contains("call i32 @helper."), "{text}");
}

#[test]
fn linking_refuses_a_different_type_and_says_which_library() {
    let mut module = parse("declare i32 @f()  define void @main() { call i32 @f()  ret void }").unwrap();
    let error = link(&mut module, &[BITCODE, b"define float @f() { ret float 0.0 }"]).unwrap_err();
    assert_eq!((error.library, error.diagnostic.message()), (1, "`@f` has a different type in this library"));
}
