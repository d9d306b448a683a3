; A little of everything, for the tests that print, reread and damage a module.
target triple = "amdgcn-amd-amdhsa"

%pair = type { i8, <2 x half>, [2 x i64] }

@tile = internal addrspace(3) global [4 x float] poison, align 16
@table = protected addrspace(4) constant %pair { i8 -1, <2 x half> <half 0xH3C00, half 0xH4000>, [2 x i64] [i64 1, i64 -2] }, align 8
@links = addrspace(1) global { ptr addrspace(4), ptr } { ptr addrspace(4) getelementptr inbounds (i8, ptr addrspace(4) @table, i64 8), ptr @split }, align 8
@"odd name" = addrspace(1) constant [3 x i8] c"a\22\00", align 1

define internal { i32, i1 } @split(i16 signext %narrow, ptr addrspace(5) byval(i64) align 8 %copy) noinline {
  %wide = sext i16 %narrow to i32
  %sum = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %wide, i32 7)
  ret { i32, i1 } %sum
}

define amdgpu_kernel void @all(ptr addrspace(1) noalias %out, %pair %given, i128 %huge) #0 !reqd_work_group_size !1 {
entry:
  %slot = alloca i64, align 8, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %halves = extractvalue %pair %given, 1
  switch i32 %id, label %loop [ i32 1, label %done
                                i32 2, label %done
                                i32 9, label %atomics ]
loop:
  %v = phi <2 x half> [ <half 0xH3C00, half 0xH0001>, %entry ], [ %next, %loop ]
  %swapped = shufflevector <2 x half> %v, <2 x half> %halves, <2 x i32> <i32 3, i32 0>
  %next = fdiv nnan contract <2 x half> %swapped, %v, !fpmath !2
  %first = extractelement <2 x half> %next, i64 0
  %again = fcmp olt half %first, 0xH4900
  br i1 %again, label %loop, label %done
atomics:
  %at = getelementptr inbounds nuw [4 x float], ptr addrspace(3) @tile, i32 0, i32 %id
  %old = atomicrmw fadd ptr addrspace(3) %at, float 1.500000e+00 syncscope("workgroup-one-as") acq_rel, align 4
  fence syncscope("agent") release, !mmra !3
  %try = cmpxchg volatile ptr addrspace(1) %out, i32 0, i32 %id seq_cst acquire, align 4
  %won = extractvalue { i32, i1 } %try, 1
  %flat = addrspacecast ptr addrspace(3) %at to ptr
  %bits = ptrtoint ptr %flat to i16
  %both = call { i32, i1 } @split(i16 signext %bits, ptr addrspace(5) byval(i64) align 8 %slot)
  %chosen = select i1 %won, { i32, i1 } %both, { i32, i1 } %try
  store { i32, i1 } %chosen, ptr addrspace(1) %out, align 4, !nontemporal !4
  br label %done
done:
  %shifted = xor i128 %huge, 36893488147419103233
  store i128 %shifted, ptr addrspace(1) %out, align 8
  call void @llvm.memcpy.p1.p4.i64(ptr addrspace(1) align 8 %out, ptr addrspace(4) align 8 @table, i64 24, i1 false)
  ret void
}

declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.memcpy.p1.p4.i64(ptr addrspace(1), ptr addrspace(4), i64, i1)

attributes #0 = { "amdgpu-flat-work-group-size"="1,64" "denormal-fp-math-f32"="preserve-sign,preserve-sign" "target-cpu"="gfx900" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 64, i32 1, i32 1}
!2 = !{float 2.500000e+00}
!3 = !{!"amdgpu-synchronize-as", !"local"}
!4 = !{i32 1}
