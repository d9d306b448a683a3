; Pairs of halves stay whole, with negation and splats folded into the operands.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx942,gfx1100,gfx1200 run 1 64 f16[1024] f16[4096] i32=15000
; CHECK-DAG: v_pk_add_f16 {{.*}} neg_lo:[0,1] neg_hi:[0,1]
; CHECK-DAG: v_pk_fma_f16
; CHECK-DAG: v_pk_mul_f16 {{.*}} op_sel_hi:
; CHECK-DAG: v_pk_min_f16
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x <2 x half>], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <2 x half>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x <2 x half>], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <2 x half>, ptr addrspace(1) %from.b
  %from.c = getelementptr [64 x <2 x half>], ptr addrspace(1) %in, i32 2, i32 %id
  %c = load <2 x half>, ptr addrspace(1) %from.c
  %r0 = fsub <2 x half> %a, %b
  %minus = fneg <2 x half> %a
  %r1 = call <2 x half> @llvm.fma.v2f16(<2 x half> %minus, <2 x half> %b, <2 x half> %c)
  %r2 = fmul <2 x half> %a, <half 2.0, half 2.0>
  %r3 = fmul <2 x half> %a, <half 3.0, half 3.0>
  %r4 = fadd <2 x half> %a, <half 1.0, half 0.0>
  %high = shufflevector <2 x half> %b, <2 x half> poison, <2 x i32> <i32 1, i32 1>
  %r5 = fmul <2 x half> %a, %high
  %r6 = call <2 x half> @llvm.minnum.v2f16(<2 x half> %minus, <2 x half> %high)
  %r7 = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %a, <2 x half> <half 0.5, half 0.5>)
  %to0 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <2 x half> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <2 x half> %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store <2 x half> %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store <2 x half> %r3, ptr addrspace(1) %to3
  %to4 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 4, i32 %id
  store <2 x half> %r4, ptr addrspace(1) %to4
  %to5 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 5, i32 %id
  store <2 x half> %r5, ptr addrspace(1) %to5
  %to6 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 6, i32 %id
  store <2 x half> %r6, ptr addrspace(1) %to6
  %to7 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 7, i32 %id
  store <2 x half> %r7, ptr addrspace(1) %to7
  ret void
}
