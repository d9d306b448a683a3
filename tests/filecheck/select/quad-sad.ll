; The device libraries use these sums of absolute differences.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx700,gfx900,gfx1100 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: v_qsad_pk_u16_u8
; CHECK-DAG: v_mqsad_pk_u16_u8
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i64], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i64, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %r0 = call i64 @llvm.amdgcn.qsad.pk.u16.u8(i64 %a, i32 %b, i64 5)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i64 %r0, ptr addrspace(1) %to0
  %r1 = call i64 @llvm.amdgcn.mqsad.pk.u16.u8(i64 %a, i32 %n, i64 %r0)
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i64 %r1, ptr addrspace(1) %to1
  ret void
}
