; Where only the mixed-sign instruction exists, `neg_lo` marks the signed operands.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx906,gfx942,gfx1030,gfx1100,gfx1200 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: v_dot4_i32_iu8 {{.*}} neg_lo:[1,1,0]
; CHECK-DAG: v_dot4_u32_u8 {{.*}} clamp
; CHECK-DAG: v_dot8_u32_u4
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %from.c = getelementptr [64 x i32], ptr addrspace(1) %in, i32 2, i32 %id
  %c = load i32, ptr addrspace(1) %from.c
  %r0 = call i32 @llvm.amdgcn.sdot4(i32 %a, i32 %b, i32 %c, i1 false)
  %r1 = call i32 @llvm.amdgcn.udot4(i32 %a, i32 16843009, i32 -99, i1 true)
  %r2 = call i32 @llvm.amdgcn.sdot8(i32 %a, i32 %n, i32 %c, i1 false)
  %r3 = call i32 @llvm.amdgcn.udot8(i32 %a, i32 -1, i32 %c, i1 false)
  %to0 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store i32 %r3, ptr addrspace(1) %to3
  ret void
}
