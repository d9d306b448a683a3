; Each lane frees its own allocations, so 200 rounds need no more stack than one, and the shared pointer never falls.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1100 run 1 64 i32[64]
; CHECK: s_max_u32
; CHECK: s_swappc_b64
define internal i32 @read(ptr addrspace(5) %from, i32 %index) noinline {
  %own = alloca [4 x i32], addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %own, i32 %index
  store volatile i32 -1, ptr addrspace(5) %slot
  %at = getelementptr i32, ptr addrspace(5) %from, i32 %index
  %value = load i32, ptr addrspace(5) %at
  ret i32 %value
}
define amdgpu_kernel void @run(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %last = and i32 %id, 3
  %count = add i32 %last, 1
  %outer = alloca i32, i32 %count, addrspace(5)
  store i32 %id, ptr addrspace(5) %outer
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %saved = call ptr addrspace(5) @llvm.stacksave.p5()
  %array = alloca i32, i32 %count, align 64, addrspace(5)
  %at = getelementptr i32, ptr addrspace(5) %array, i32 %last
  store i32 %round, ptr addrspace(5) %at
  %value = call i32 @read(ptr addrspace(5) %array, i32 %last)
  call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
  %total = add i32 %sum, %value
  %next = add i32 %round, 1
  %done = icmp eq i32 %next, 200
  br i1 %done, label %end, label %loop
end:
  %kept = call i32 @read(ptr addrspace(5) %outer, i32 0)
  %result = add i32 %total, %kept
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}
