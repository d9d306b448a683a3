; A number serves as a lane mask without any instruction.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx942 run 1 64 i32[4096] i32[8192] i32=5
; CHECK: s_lshl_b64 [[MASK:s\[[0-9:]+\]|vcc]]
; CHECK: v_cndmask_b32{{.*}}, [[MASK]]
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %from.c = getelementptr [64 x i32], ptr addrspace(1) %in, i32 2, i32 %id
  %c = load i32, ptr addrspace(1) %from.c
  %wide = zext i32 %n to i64
  %bits = shl i64 81985529216486895, %wide
  %on = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 %bits)
  %fixed = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 4294967301)
  %both = and i1 %on, %fixed
  %r0 = select i1 %on, i32 %a, i32 %b
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %r1 = zext i1 %fixed to i32
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %r2 = select i1 %both, i32 %c, i32 7
  %to2 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  ret void
}
