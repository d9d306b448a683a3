; Division and reciprocal roots that trade accuracy for speed.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 f32[1024]:0.1..99 f32[4096] i32=5
; CHECK-DAG: v_rcp_f32
; CHECK-DAG: v_rsq_f32
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x float], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load float, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x float], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load float, ptr addrspace(1) %from.b
  %r0 = call float @llvm.amdgcn.fdiv.fast(float %a, float %b)
  %r1 = call float @llvm.amdgcn.rsq.clamp.f32(float %a)
  %to0 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store float %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store float %r1, ptr addrspace(1) %to1
  ret void
}
