; Permutations with a selector in each lane, 8-bit dot products, and rare float operations.
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1200 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: v_permlane16_var_b32
; CHECK-DAG: v_permlanex16_var_b32 {{.*}} op_sel:[1,0]
; CHECK-DAG: ds_bpermute_fi_b32
; CHECK-DAG: v_dot4_f32_fp8_fp8
; CHECK-DAG: v_dot4_f32_fp8_bf8
; CHECK-DAG: v_dot4_f32_bf8_fp8
; CHECK-DAG: v_dot4_f32_bf8_bf8
; CHECK-DAG: v_fma_dx9_zero_f32
; CHECK-DAG: v_cvt_off_f32_i4
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %from.c = getelementptr [64 x i32], ptr addrspace(1) %in, i32 2, i32 %id
  %c = load i32, ptr addrspace(1) %from.c
  %r0 = call i32 @llvm.amdgcn.permlane16.var(i32 %a, i32 %b, i32 %c, i1 false, i1 false)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %r1 = call i32 @llvm.amdgcn.permlanex16.var(i32 %a, i32 %b, i32 %n, i1 true, i1 false)
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %r2 = call i32 @llvm.amdgcn.ds.bpermute.fi.b32(i32 %a, i32 %b)
  %to2 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  %r3 = call float @llvm.amdgcn.cvt.off.f32.i4(i32 %a)
  %to3 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store float %r3, ptr addrspace(1) %to3
  %r4 = call float @llvm.amdgcn.dot4.f32.fp8.fp8(i32 %a, i32 %b, float %r3)
  %to4 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 4, i32 %id
  store float %r4, ptr addrspace(1) %to4
  %r5 = call float @llvm.amdgcn.dot4.f32.fp8.bf8(i32 %a, i32 %n, float %r3)
  %to5 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 5, i32 %id
  store float %r5, ptr addrspace(1) %to5
  %r6 = call float @llvm.amdgcn.dot4.f32.bf8.fp8(i32 %a, i32 17, float %r3)
  %to6 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 6, i32 %id
  store float %r6, ptr addrspace(1) %to6
  %r7 = call float @llvm.amdgcn.dot4.f32.bf8.bf8(i32 %a, i32 %c, float %r3)
  %to7 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 7, i32 %id
  store float %r7, ptr addrspace(1) %to7
  %r8 = call float @llvm.amdgcn.fma.legacy(float %r3, float 3.0, float %r3)
  %to8 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 8, i32 %id
  store float %r8, ptr addrspace(1) %to8
  ret void
}
