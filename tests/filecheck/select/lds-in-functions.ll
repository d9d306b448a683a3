; LDS that a called function names has the same address in every kernel that calls, before the kernel's own.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i32[64]
; CHECK: .amdhsa_group_segment_fixed_size 768
@counts = internal addrspace(3) global [64 x i32] poison, align 4
@own = internal addrspace(3) global [64 x i64] poison, align 8

define internal void @count_down(i32 %id, i32 %left) {
  %slot = getelementptr i32, ptr addrspace(3) @counts, i32 %id
  %old = atomicrmw add ptr addrspace(3) %slot, i32 %left syncscope("workgroup") monotonic
  %done = icmp eq i32 %left, 0
  br i1 %done, label %end, label %again
again:
  %fewer = sub i32 %left, 1
  call void @count_down(i32 %id, i32 %fewer)
  br label %end
end:
  ret void
}

define amdgpu_kernel void @run(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(3) @counts, i32 %id
  %mine = getelementptr i64, ptr addrspace(3) @own, i32 %id
  store volatile i32 %id, ptr addrspace(3) %slot
  store volatile i32 1000, ptr addrspace(3) %mine
  %depth = and i32 %id, 7
  call void @count_down(i32 %id, i32 %depth)
  %count = load volatile i32, ptr addrspace(3) %slot
  %kept = load volatile i32, ptr addrspace(3) %mine
  %sum = add i32 %count, %kept
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}
