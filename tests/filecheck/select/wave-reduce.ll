; A reduction is a scalar loop over the lanes that are active.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: s_ff1_i32
; CHECK-DAG: v_readlane_b32
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %bit = and i32 %a, 4
  %skips = icmp eq i32 %bit, 0
  br i1 %skips, label %end, label %some
end:
  ret void
some:
  %r0 = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %a, i32 1)
  %r1 = call i32 @llvm.amdgcn.wave.reduce.sub.i32(i32 %a, i32 1)
  %r2 = call i32 @llvm.amdgcn.wave.reduce.min.i32(i32 %a, i32 1)
  %r3 = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %a, i32 1)
  %r4 = call i32 @llvm.amdgcn.wave.reduce.max.i32(i32 %a, i32 1)
  %r5 = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %a, i32 1)
  %r6 = call i32 @llvm.amdgcn.wave.reduce.and.i32(i32 %a, i32 1)
  %r7 = call i32 @llvm.amdgcn.wave.reduce.or.i32(i32 %a, i32 1)
  %r8 = call i32 @llvm.amdgcn.wave.reduce.xor.i32(i32 %a, i32 1)
  %r9 = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 %n, i32 1)
  %to0 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store i32 %r3, ptr addrspace(1) %to3
  %to4 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 4, i32 %id
  store i32 %r4, ptr addrspace(1) %to4
  %to5 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 5, i32 %id
  store i32 %r5, ptr addrspace(1) %to5
  %to6 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 6, i32 %id
  store i32 %r6, ptr addrspace(1) %to6
  %to7 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 7, i32 %id
  store i32 %r7, ptr addrspace(1) %to7
  %to8 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 8, i32 %id
  store i32 %r8, ptr addrspace(1) %to8
  %to9 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 9, i32 %id
  store i32 %r9, ptr addrspace(1) %to9
  ret void
}
