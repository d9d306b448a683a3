; Lanes that a DPP pattern leaves out keep the old value.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx803,gfx900,gfx942,gfx1030,gfx1100,gfx1200 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: v_mov_b32_dpp {{.*}} row_shr:1 row_mask:0xf bank_mask:0xf
; CHECK-DAG: v_mov_b32_dpp {{.*}} quad_perm:[3,2,1,0] row_mask:0x5 bank_mask:0x9
; CHECK-DAG: ds_swizzle_b32
; CHECK-DAG: ds_bpermute_b32 {{.*}} offset:8
; CHECK-DAG: v_writelane_b32
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %r0 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %a, i32 %b, i32 273, i32 15, i32 15, i1 false)
  %r1 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %a, i32 %b, i32 273, i32 15, i32 15, i1 true)
  %r2 = call i32 @llvm.amdgcn.update.dpp.i32(i32 7, i32 %b, i32 27, i32 5, i32 9, i1 true)
  %r3 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %a, i32 %a, i32 259, i32 15, i32 15, i1 false)
  %r4 = call i32 @llvm.amdgcn.update.dpp.i32(i32 %a, i32 %n, i32 259, i32 15, i32 15, i1 false)
  %r5 = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %a, i32 320, i32 15, i32 15, i1 true)
  %r6 = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 1055)
  %lane = shl i32 %b, 2
  %next = add i32 %lane, 8
  %r7 = call i32 @llvm.amdgcn.ds.bpermute(i32 %next, i32 %a)
  %r8 = call i32 @llvm.amdgcn.writelane.i32(i32 %n, i32 %n, i32 %a)
  %r9 = call i32 @llvm.amdgcn.readlane.i32(i32 %a, i32 %n)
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
