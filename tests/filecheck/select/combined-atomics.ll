; One lane does an atomic for all that share its address.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 tickets 1 32 i32[2]:0..9 i32[64] i32=3
; LAUNCH: gfx900,gfx1030 sums 1 32 f32[2]:0..9:whole f32[64]:-8..8:whole f32[64]

; CHECK-LABEL: tickets:
; CHECK-DAG: v_mbcnt_hi_u32_b32
; CHECK-DAG: s_bcnt1_i32_b{{32|64}}
; CHECK:     global_atomic_add
; CHECK:     v_readfirstlane_b32
define amdgpu_kernel void @tickets(ptr addrspace(1) %counter, ptr addrspace(1) %out, i32 %step) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %id, 5
  %wants = icmp ne i32 %low, 0
  br i1 %wants, label %take, label %end
take:
  %ticket = atomicrmw add ptr addrspace(1) %counter, i32 %step monotonic
  %other = getelementptr i32, ptr addrspace(1) %counter, i32 1
  %most = atomicrmw umax ptr addrspace(1) %other, i32 77 monotonic
  %both = add i32 %ticket, %most
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %both, ptr addrspace(1) %to
  br label %end
end:
  ret void
}

; This one is a loop of compare and swap, which every lane would go round until it won.
; CHECK-LABEL: sums:
; CHECK: v_readlane_b32
; CHECK: global_atomic_cmpswap
define amdgpu_kernel void @sums(ptr addrspace(1) %total, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr float, ptr addrspace(1) %in, i32 %id
  %term = load float, ptr addrspace(1) %from
  %before = atomicrmw fsub ptr addrspace(1) %total, float %term monotonic
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %before, ptr addrspace(1) %to
  ret void
}

; CHECK-LABEL: apart:
; CHECK-NOT: v_mbcnt
; CHECK:     global_atomic_add
define amdgpu_kernel void @apart(ptr addrspace(1) %counters) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %counter = getelementptr i32, ptr addrspace(1) %counters, i32 %id
  %old = atomicrmw add ptr addrspace(1) %counter, i32 1 monotonic
  ret void
}
