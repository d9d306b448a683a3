; The last operand is a truth table.
; RUN: wavecc compile --target gfx950 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx950 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: v_bitop3_b32 {{.*}} bitop3:0xca
; CHECK-DAG: v_bitop3_b16 {{.*}} bitop3:0x96
; CHECK-DAG: v_prng_b32
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %from.c = getelementptr [64 x i32], ptr addrspace(1) %in, i32 2, i32 %id
  %c = load i32, ptr addrspace(1) %from.c
  %x = trunc i32 %a to i16
  %y = trunc i32 %b to i16
  %r0 = call i32 @llvm.amdgcn.bitop3.i32(i32 %a, i32 %n, i32 123456, i32 202)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %r1 = call i16 @llvm.amdgcn.bitop3.i16(i16 %x, i16 %y, i16 -3, i32 150)
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i16 %r1, ptr addrspace(1) %to1
  %r2 = call i32 @llvm.amdgcn.prng.b32(i32 %c)
  %to2 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  ret void
}
