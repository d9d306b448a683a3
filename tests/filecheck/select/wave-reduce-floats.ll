; Floats are taken in from the lowest lane up.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: v_readlane_b32
; CHECK-DAG: v_add_f32
; CHECK-DAG: v_sub{{(rev)?}}_f32
; CHECK-DAG: v_min_f32
; CHECK-DAG: v_max_f32
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %x = sitofp i32 %a to float
  %r0 = call float @llvm.amdgcn.wave.reduce.fadd.f32(float %x, i32 1)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store float %r0, ptr addrspace(1) %to0
  %r1 = call float @llvm.amdgcn.wave.reduce.fsub.f32(float %x, i32 1)
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store float %r1, ptr addrspace(1) %to1
  %r2 = call float @llvm.amdgcn.wave.reduce.fmin.f32(float %x, i32 1)
  %to2 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store float %r2, ptr addrspace(1) %to2
  %r3 = call float @llvm.amdgcn.wave.reduce.fmax.f32(float %x, i32 1)
  %to3 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store float %r3, ptr addrspace(1) %to3
  ret void
}
