; Counters, global wave sync and the float mode.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; CHECK-DAG: ds_append
; CHECK-DAG: ds_gws_barrier {{.*}} gds
; CHECK-DAG: s_getreg_b32 {{.*}} hwreg(HW_REG_MODE, 0, 19)
; CHECK-DAG: s_memrealtime
; CHECK-DAG: ds_consume {{.*}} gds
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %counter = inttoptr i32 %n to ptr addrspace(3)
  %r0 = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) %counter, i1 false)
  call void @llvm.amdgcn.ds.gws.barrier(i32 %n, i32 1)
  %r1 = call i32 @llvm.get.fpmode.i32()
  %r2 = call i64 @llvm.readsteadycounter()
  %to0 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i64 %r2, ptr addrspace(1) %to2
  %shared = inttoptr i32 %n to ptr addrspace(2)
  %taken = call i32 @llvm.amdgcn.ds.consume.p2(ptr addrspace(2) %shared, i1 false)
  ret void
}
