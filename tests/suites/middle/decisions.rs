//! Each optimisation happens where it should, and not where it must not.

use super::{everything, lower};
use wavecc_tests::{Suite, ensure};

/// A name, a kernel's body, and how often each piece of text appears in the result.
type Decision = (&'static str, &'static str, &'static [(&'static str, usize)]);

const DECISIONS: &[Decision] = &[
    (
        "neighbours_merge",
        "%p = getelementptr i32, GLOBAL %in, i32 %id
         %next = add nsw i32 %id, 1
         %q = getelementptr i32, GLOBAL %in, i32 %next
         %a = load i32, GLOBAL %p
         store i32 %a, GLOBAL %own
         %b = load i32, GLOBAL %q
         store i32 %b, GLOBAL %out",
        &[("load <2 x i32>", 1), ("load i32", 0)],
    ),
    (
        "a_store_that_may_alias_keeps_loads_apart",
        "%q = getelementptr i32, GLOBAL %in, i32 1
         %a = load i32, GLOBAL %in
         store i32 %a, GLOBAL %out
         %b = load i32, GLOBAL %q
         store i32 %b, GLOBAL %own",
        &[("load i32", 2)],
    ),
    (
        "distant_lds_loads_pair_up",
        "%p = getelementptr float, LOCAL @lds, i32 %id
         %q = getelementptr float, LOCAL %p, i32 512
         %a = load float, LOCAL %p
         %b = load float, LOCAL %q
         %sum = fadd float %a, %b
         store float %sum, GLOBAL %out",
        &[("lds.load.pair", 1), ("load float", 0)],
    ),
    (
        "a_barrier_keeps_lds_loads_apart",
        "%q = getelementptr float, LOCAL @lds, i32 1
         %a = load float, LOCAL @lds
         call void @llvm.amdgcn.s.barrier()
         %b = load float, LOCAL %q
         %sum = fadd float %a, %b
         store float %sum, GLOBAL %out",
        &[("load float", 2)],
    ),
    (
        "a_slot_of_mixed_types_is_promoted",
        "%slot = alloca i64, addrspace(5)
         %flat = addrspacecast ptr addrspace(5) %slot to ptr
         store <2 x i32> <i32 1, i32 77>, ptr %flat
         %high = getelementptr i8, ptr %flat, i32 4
         %half = load i16, ptr %high
         store i16 %half, GLOBAL %out",
        &[("alloca", 0), ("store i16 77", 1)],
    ),
    (
        "a_flat_argument_is_global",
        "%p = getelementptr i32, ptr %host, i32 %id
         store i32 1, ptr %p",
        &[("store i32 1, ptr addrspace(1)", 1)],
    ),
    (
        "a_global_pointer_reloaded_as_flat_is_global",
        "%slot = alloca ptr, addrspace(5)
         store GLOBAL %out, ptr addrspace(5) %slot
         %p = load ptr, ptr addrspace(5) %slot
         %old = atomicrmw add ptr %p, i32 %id monotonic",
        &[("atomicrmw add ptr addrspace(1)", 1), ("is.private", 0)],
    ),
    (
        "a_fat_pointer_is_a_resource_and_an_offset",
        "%fat = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc(GLOBAL %in, i16 0, i64 64, i32 0)
         %p = getelementptr i32, ptr addrspace(7) %fat, i32 5
         %wide = load <8 x i32>, ptr addrspace(7) %p
         store <8 x i32> %wide, GLOBAL %out",
        &[("addrspace(7)", 0), ("raw.ptr.buffer.load", 2), ("i32 20, i32 0, i32 0", 1), ("i32 36, i32 0, i32 0", 1)],
    ),
    (
        "only_the_used_half_of_an_i64_is_computed",
        "%wide = load i64, GLOBAL %in
         %sum = add i64 %wide, 5000000000
         %mixed = xor i64 %sum, %wide
         %low = trunc i64 %mixed to i32
         store i32 %low, GLOBAL %out",
        &[("add i32", 1), ("add i64", 0), ("xor i64", 0)],
    ),
    (
        "a_short_branch_becomes_a_select",
        "%test = icmp eq i32 %id, %n
         br i1 %test, label %then, label %join
         then: %twice = mul i32 %n, 6
         br label %join
         join: %r = phi i32 [%twice, %then], [%id, %entry]
         store i32 %r, GLOBAL %out",
        &[("select", 1), ("br ", 0)],
    ),
    (
        "a_counted_loop_is_rotated_and_its_address_strides",
        "br label %test
         test: %i = phi i32 [0, %entry], [%next, %body]
         %next = add i32 %i, 1
         %more = icmp ult i32 %i, 100
         br i1 %more, label %body, label %done
         body: %row = mul nsw i32 %i, %n
         %p = getelementptr i32, GLOBAL %out, i32 %row
         store i32 0, GLOBAL %p
         br label %test
         done:",
        &[("phi ptr", 1), ("mul", 0), ("br ", 2)],
    ),
];

/// Operations that have no expansion, and the diagnostic for each.
const REFUSALS: [(&str, &str); 3] = [
    ("%r = call double @llvm.sin(double %x)\nstore double %r, ptr %p", "`sin` is not supported on `double`"),
    ("atomicrmw add ptr %p, i64 1 monotonic, align 4", "an atomic access to `i64` at an alignment of 4"),
    ("atomicrmw add ptr %p, i16 1 monotonic, align 1", "an atomic access to `i16` at an alignment of 1"),
];

pub fn register(suite: &mut Suite) {
    suite.test("decisions::refusals", &[], || {
        for (body, expected) in REFUSALS {
            let module = wavecc_llvm::parse(&format!("define void @f(ptr %p, double %x) {{\n{body}\nret void\n}}"))?;
            let error = lower(&module, &everything(), true).err();
            ensure!(
                error.as_ref().and_then(|error| error.message()).is_some_and(|text| text.contains(expected)),
                "{error:?}"
            );
        }
        Ok(())
    });
    for &(name, body, counts) in DECISIONS {
        suite.test(format!("decisions::{name}"), &[], move || {
            let source = format!(
                "@lds = internal addrspace(3) global [2048 x float] poison
                define amdgpu_kernel void @test(GLOBAL %out, GLOBAL %in, GLOBAL noalias %own, ptr %host, i32 %n) {{
                entry: %id = call i32 @llvm.amdgcn.workitem.id.x()
                {body}
                ret void
                }}"
            );
            let module =
                wavecc_llvm::parse(&source.replace("GLOBAL", "ptr addrspace(1)").replace("LOCAL", "ptr addrspace(3)"))?;
            let module = lower(&module, &everything(), true)?;
            let text = wavecc_llvm::print_function(&module, module.functions.values().next().ok_or("no kernel")?);
            for &(piece, count) in counts {
                ensure!(text.matches(piece).count() == count, "`{piece}` should appear {count} times in\n{text}");
            }
            Ok(())
        });
    }
}
