; Dot products of bfloat, and those with a 16-bit sum.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1100,gfx1200 run 1 64 bf16[2048] i32[1024]
; CHECK-DAG: v_dot2{{(acc)?}}_f32_bf16
; CHECK-DAG: v_dot2_bf16_bf16
; CHECK-DAG: v_dot2_f16_f16
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <2 x bfloat>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <2 x bfloat>, ptr addrspace(1) %from.b
  %from.c = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 0, i32 %id
  %c = load <2 x half>, ptr addrspace(1) %from.c
  %r0 = call float @llvm.amdgcn.fdot2.f32.bf16(<2 x bfloat> %a, <2 x bfloat> %b, float 1.0, i1 false)
  %r1 = call bfloat @llvm.amdgcn.fdot2.bf16.bf16(<2 x bfloat> %a, <2 x bfloat> %b, bfloat 1.0)
  %r2 = call half @llvm.amdgcn.fdot2.f16.f16(<2 x half> %c, <2 x half> %c, half 1.0)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store float %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store bfloat %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store half %r2, ptr addrspace(1) %to2
  ret void
}
