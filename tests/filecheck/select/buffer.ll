; Constants join the immediate offset, and lanes out of range read zero.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx942,gfx1100,gfx1200 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: buffer_load_dword {{.*}} offen offset:16
; CHECK-DAG: buffer_load_ubyte {{.*}} slc
; CHECK-DAG: buffer_atomic_add {{.*}} glc
; CHECK-DAG: buffer_atomic_cmpswap
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %short = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 200, i32 822243328)
  %whole = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 4096, i32 822243328)
  %offset = shl i32 %id, 2
  %later = add i32 %offset, 16
  %r0 = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %short, i32 %later, i32 0, i32 0)
  %r1 = call i8 @llvm.amdgcn.raw.ptr.buffer.load.i8(ptr addrspace(8) %whole, i32 %id, i32 %n, i32 2)
  %r2 = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 %id, ptr addrspace(8) %whole, i32 %offset, i32 1024, i32 0)
  %sum = add i32 %r2, %id
  %r3 = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32(i32 %n, i32 %sum, ptr addrspace(8) %whole, i32 %offset, i32 1024, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %r0, ptr addrspace(8) %whole, i32 %offset, i32 2048, i32 0)
  %to0 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i8 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store i32 %r3, ptr addrspace(1) %to3
  ret void
}
