; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 triangle 1 64 f32[1024] f32[64]
; LAUNCH: gfx900 searched 1 64 i32[1024]:0..8 i32[64]
; LAUNCH: gfx900 by_three 1 64 i32[1024] i32[64]
; LAUNCH: gfx900 by_two 1 64 i32[1024] i32[64] i32=5

; An array that only counters index needs no scratch, even where an inner loop starts from the outer one's counter.
; CHECK-LABEL: triangle:
; CHECK-NOT:   {{buffer_|s_cbranch}}
; CHECK:       s_endpgm
define amdgpu_kernel void @triangle(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %array = alloca [4 x float], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [4 x float], ptr addrspace(1) %in, i32 %id
  %first = load <4 x float>, ptr addrspace(1) %row
  store <4 x float> %first, ptr addrspace(5) %array, align 4
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next.i, %outer.end ]
  %at.i = getelementptr float, ptr addrspace(5) %array, i32 %i
  %x = load float, ptr addrspace(5) %at.i
  br label %inner
inner:
  %j = phi i32 [ %i, %outer ], [ %next.j, %body ]
  %more.j = icmp slt i32 %j, 4
  br i1 %more.j, label %body, label %outer.end
body:
  %at.j = getelementptr float, ptr addrspace(5) %array, i32 %j
  %y = load float, ptr addrspace(5) %at.j
  %sum = fadd float %x, %y
  store float %sum, ptr addrspace(5) %at.j
  %next.j = add i32 %j, 1
  br label %inner
outer.end:
  %next.i = add i32 %i, 1
  %more.i = icmp ne i32 %next.i, 4
  br i1 %more.i, label %outer, label %done
done:
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %x, ptr addrspace(1) %to
  ret void
}

; `#pragma unroll` takes the loop away, though lanes may leave it early.
; CHECK-LABEL:   searched:
; CHECK-COUNT-5: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @searched(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 10, %entry ], [ %next, %latch ]
  %at = getelementptr [64 x i32], ptr addrspace(1) %in, i32 %i, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %sum = add i32 %x, %i
  %found = icmp ult i32 %x, 2
  br i1 %found, label %done, label %latch
latch:
  %next = sub i32 %i, 2
  %more = icmp sgt i32 %next, 0
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

; A count need not divide the iterations.
; CHECK-LABEL:   by_three:
; CHECK-COUNT-3: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @by_three(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr [64 x i32], ptr addrspace(1) %in, i32 %i, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %sum = add i32 %x, %old
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 11
  br i1 %more, label %loop, label %done, !llvm.loop !1
done:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

; Nor need they be known.
; CHECK-LABEL:   by_two:
; CHECK-COUNT-2: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @by_two(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr [64 x i32], ptr addrspace(1) %in, i32 %i, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %sum = add i32 %x, %old
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !2
done:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

; A loop that would pass the limit on growth stays.
; CHECK-LABEL:   too_long:
; CHECK-COUNT-1: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @too_long(ptr addrspace(1) %in, ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr [64 x i32], ptr addrspace(1) %in, i32 %i, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %sum = add i32 %x, %old
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100000
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

!0 = distinct !{!0, !3}
!1 = distinct !{!1, !4}
!2 = distinct !{!2, !5}
!3 = !{!"llvm.loop.unroll.enable"}
!4 = !{!"llvm.loop.unroll.count", i32 3}
!5 = !{!"llvm.loop.unroll.count", i32 2}
