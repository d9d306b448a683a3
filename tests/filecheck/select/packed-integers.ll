; Pairs of 16-bit integers stay whole.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx942,gfx1030,gfx1100,gfx1200 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: v_pk_sub_{{[iu]}}16
; CHECK-DAG: v_pk_mul_lo_u16
; CHECK-DAG: v_pk_ashrrev_i16
; CHECK-DAG: v_pk_max_i16
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x <2 x i16>], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <2 x i16>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x <2 x i16>], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <2 x i16>, ptr addrspace(1) %from.b
  %r0 = sub <2 x i16> %a, %b
  %r1 = mul <2 x i16> %a, <i16 -3, i16 -3>
  %r2 = add <2 x i16> %a, <i16 15360, i16 15360>
  %r3 = add <2 x i16> %a, <i16 1, i16 0>
  %r4 = ashr <2 x i16> %a, <i16 3, i16 9>
  %r5 = shl <2 x i16> %a, <i16 5, i16 5>
  %r6 = call <2 x i16> @llvm.smax.v2i16(<2 x i16> %a, <2 x i16> <i16 -1, i16 -1>)
  %r7 = call <2 x i16> @llvm.umin.v2i16(<2 x i16> %a, <2 x i16> %b)
  %to0 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <2 x i16> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <2 x i16> %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store <2 x i16> %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store <2 x i16> %r3, ptr addrspace(1) %to3
  %to4 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 4, i32 %id
  store <2 x i16> %r4, ptr addrspace(1) %to4
  %to5 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 5, i32 %id
  store <2 x i16> %r5, ptr addrspace(1) %to5
  %to6 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 6, i32 %id
  store <2 x i16> %r6, ptr addrspace(1) %to6
  %to7 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 7, i32 %id
  store <2 x i16> %r7, ptr addrspace(1) %to7
  ret void
}
