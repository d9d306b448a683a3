; A buffer access takes any type of a size that it can move, and a load to LDS takes a fat pointer.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx942 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: buffer_load_dwordx4
; CHECK-DAG: buffer_store_dwordx4
; CHECK-DAG: buffer_load_dword {{.*}} offset:4 lds
@tile = internal addrspace(3) global [65 x i32] poison
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 16384, i32 159744)
  %offset = mul i32 %id, 16
  %fat = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
  %from = getelementptr i8, ptr addrspace(7) %fat, i32 %offset
  call void @llvm.amdgcn.load.to.lds.p7(ptr addrspace(7) %from, ptr addrspace(3) @tile, i32 4, i32 4, i32 0)
  call void @llvm.amdgcn.s.waitcnt(i32 0)
  %next = add i32 %id, 1
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %next
  %wide = zext i32 %id to i128
  %spread = mul i128 %wide, 79228162551157825753847955457
  call void @llvm.amdgcn.raw.ptr.buffer.store.i128(i128 %spread, ptr addrspace(8) %buffer, i32 %offset, i32 8192, i32 0)
  %r0 = call i128 @llvm.amdgcn.raw.ptr.buffer.load.i128(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i128 %r0, ptr addrspace(1) %to0
  %r1 = load i32, ptr addrspace(3) %at
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  ret void
}
