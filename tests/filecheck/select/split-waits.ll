; GFX12's waits stay where the program has them. Prefetches are dropped.
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1200 run 1 64 i32[4096] i32[8192] i32=5
; CHECK: ds_store_b32
; CHECK: s_wait_dscnt 0
; CHECK: s_barrier_signal -1
; CHECK: s_barrier_wait
; CHECK: ds_load_b32
; CHECK: s_wait_loadcnt 1
; CHECK: s_wait_storecnt 2
; CHECK: s_wait_dscnt 3
; CHECK: s_wait_kmcnt 4
; CHECK: s_wait_expcnt 5
; CHECK: s_wait_samplecnt 6
; CHECK: s_wait_bvhcnt 7
; CHECK: s_sleep_var s
@tile = internal addrspace(3) global [64 x i32] poison
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  store i32 %a, ptr addrspace(3) %own
  call void @llvm.amdgcn.s.wait.dscnt(i16 0)
  call void @llvm.amdgcn.s.barrier.signal(i32 -1)
  call void @llvm.amdgcn.s.barrier.wait(i16 -1)
  %mirror = xor i32 %id, 63
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
  %other = load i32, ptr addrspace(3) %at
  call void @llvm.amdgcn.s.wait.loadcnt(i16 1)
  call void @llvm.amdgcn.s.wait.storecnt(i16 2)
  call void @llvm.amdgcn.s.wait.dscnt(i16 3)
  call void @llvm.amdgcn.s.wait.kmcnt(i16 4)
  call void @llvm.amdgcn.s.wait.expcnt(i16 5)
  call void @llvm.amdgcn.s.wait.samplecnt(i16 6)
  call void @llvm.amdgcn.s.wait.bvhcnt(i16 7)
  call void @llvm.amdgcn.s.sleep.var(i32 %n)
  call void @llvm.amdgcn.s.prefetch.data.p1(ptr addrspace(1) %in, i32 1)
  %r0 = add i32 %other, 1
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  ret void
}
