; Formatted accesses: 8_8_8_8 unorm and 16_16_16_16 float in the instruction, and 16_16_16_16 snorm in the descriptor.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx803,gfx900 before_gfx10 1 64 u8[512] u8[8192]
; LAUNCH: gfx1100,gfx1200 from_gfx11 1 64 u8[512] u8[8192]
; CHECK: tbuffer_load_format_d16_xyzw {{.*}} format:[BUF_DATA_FORMAT_8_8_8_8]
define amdgpu_kernel void @before_gfx10(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %texels = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 496, i32 401324)
  %results = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 8192, i32 401324)
  %at = shl i32 %id, 3
  %r0 = call <4 x half> @llvm.amdgcn.raw.ptr.tbuffer.load.v4f16(ptr addrspace(8) %texels, i32 %at, i32 0, i32 10, i32 0)
  %r1 = call <4 x float> @llvm.amdgcn.raw.ptr.tbuffer.load.v4f32(ptr addrspace(8) %texels, i32 %at, i32 4, i32 10, i32 0)
  %r2 = call <2 x half> @llvm.amdgcn.raw.ptr.buffer.load.format.v2f16(ptr addrspace(8) %texels, i32 %at, i32 0, i32 0)
  %r3 = call <3 x float> @llvm.amdgcn.raw.ptr.buffer.load.format.v3f32(ptr addrspace(8) %texels, i32 %at, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.format.v4f16(<4 x half> %r0, ptr addrspace(8) %results, i32 %at, i32 4096, i32 0)
  call void @llvm.amdgcn.raw.ptr.tbuffer.store.v4f32(<4 x float> %r1, ptr addrspace(8) %results, i32 %at, i32 5120, i32 124, i32 0)
  call void @llvm.amdgcn.raw.ptr.tbuffer.store.v4f16(<4 x half> %r0, ptr addrspace(8) %results, i32 %at, i32 6144, i32 10, i32 0)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <4 x half> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <4 x float> %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store <2 x half> %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store <3 x float> %r3, ptr addrspace(1) %to3
  ret void
}

define amdgpu_kernel void @from_gfx11(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %texels = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 496, i32 805523372)
  %results = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 8192, i32 805523372)
  %at = shl i32 %id, 3
  %r0 = call <4 x half> @llvm.amdgcn.raw.ptr.tbuffer.load.v4f16(ptr addrspace(8) %texels, i32 %at, i32 0, i32 42, i32 0)
  %r1 = call <4 x float> @llvm.amdgcn.raw.ptr.tbuffer.load.v4f32(ptr addrspace(8) %texels, i32 %at, i32 4, i32 42, i32 0)
  %r2 = call <2 x half> @llvm.amdgcn.raw.ptr.buffer.load.format.v2f16(ptr addrspace(8) %texels, i32 %at, i32 0, i32 0)
  %r3 = call <3 x float> @llvm.amdgcn.raw.ptr.buffer.load.format.v3f32(ptr addrspace(8) %texels, i32 %at, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.format.v4f16(<4 x half> %r0, ptr addrspace(8) %results, i32 %at, i32 4096, i32 0)
  call void @llvm.amdgcn.raw.ptr.tbuffer.store.v4f32(<4 x float> %r1, ptr addrspace(8) %results, i32 %at, i32 5120, i32 57, i32 0)
  call void @llvm.amdgcn.raw.ptr.tbuffer.store.v4f16(<4 x half> %r0, ptr addrspace(8) %results, i32 %at, i32 6144, i32 42, i32 0)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <4 x half> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <4 x float> %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store <2 x half> %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store <3 x float> %r3, ptr addrspace(1) %to3
  ret void
}
