; A product does not fuse with a sum across a fence.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s --implicit-check-not=fma
; LAUNCH: gfx900,gfx1100 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: v_{{(dual_)?}}mul_f32
; CHECK-DAG: v_mul_f64
; CHECK-DAG: v_add_f64
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %from.c = getelementptr [64 x i32], ptr addrspace(1) %in, i32 2, i32 %id
  %c = load i32, ptr addrspace(1) %from.c
  %x = uitofp i32 %a to float
  %y = uitofp i32 %b to float
  %z = uitofp i32 %c to float
  %product = fmul fast float %x, %y
  %kept = call float @llvm.arithmetic.fence.f32(float %product)
  %wide = uitofp i32 %a to double
  %pair = insertelement <2 x double> <double 0.1, double 0.1>, double %wide, i32 0
  %square = fmul fast <2 x double> %pair, %pair
  %kept.pair = call <2 x double> @llvm.arithmetic.fence.v2f64(<2 x double> %square)
  %r0 = fadd fast float %kept, %z
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store float %r0, ptr addrspace(1) %to0
  %r1 = fadd fast <2 x double> %kept.pair, %pair
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <2 x double> %r1, ptr addrspace(1) %to1
  ret void
}
