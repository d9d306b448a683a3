; Permutations within and across rows of 16 lanes.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1030,gfx1100,gfx1200 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: v_permlane16_b32
; CHECK-DAG: v_permlanex16_b32 {{.*}} op_sel:[1,0]
; CHECK-DAG: v_mov_b32_dpp {{.*}} dpp8:[7,6,5,4,3,2,1,0]
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i64], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i64, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i64], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i64, ptr addrspace(1) %from.b
  %r0 = call i64 @llvm.amdgcn.permlane16.i64(i64 %a, i64 %b, i32 %n, i32 305419896, i1 false, i1 false)
  %r1 = call i64 @llvm.amdgcn.permlanex16.i64(i64 %a, i64 %a, i32 1985229328, i32 -19088744, i1 true, i1 false)
  %low = trunc i64 %a to i32
  %r2 = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %low, i32 342391)
  %to0 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i64 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i64 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  ret void
}
