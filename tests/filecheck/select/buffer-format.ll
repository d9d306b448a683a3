; Before GFX9 each 16-bit component takes a register.
; RUN: wavecc compile --target gfx803 --verify --emit asm %s | FileCheck %s
; CHECK-DAG: tbuffer_load_format_d16_xyzw v[{{.*}} format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT] idxen
; CHECK-DAG: buffer_store_format_d16_xyzw v[
; CHECK-DAG: tbuffer_store_format_x v
; CHECK-DAG: buffer_store_format_d16_xyz v[
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %texels = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 8, i64 64, i32 822243328)
  %r0 = call <4 x half> @llvm.amdgcn.struct.ptr.tbuffer.load.v4f16(ptr addrspace(8) %texels, i32 %id, i32 0, i32 0, i32 116, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.format.v4f16(<4 x half> %r0, ptr addrspace(8) %texels, i32 %id, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.tbuffer.store.i32(i32 %n, ptr addrspace(8) %texels, i32 %id, i32 0, i32 116, i32 0)
  %to0 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <4 x half> %r0, ptr addrspace(1) %to0
  %three = shufflevector <4 x half> %r0, <4 x half> poison, <3 x i32> <i32 2, i32 1, i32 0>
  call void @llvm.amdgcn.raw.ptr.buffer.store.format.v3f16(<3 x half> %three, ptr addrspace(8) %texels, i32 8, i32 0, i32 0)
  ret void
}
