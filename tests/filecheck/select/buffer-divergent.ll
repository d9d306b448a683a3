; A descriptor or scalar offset that differs between lanes is served one value at a time.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: v_readfirstlane_b32
; CHECK-DAG: buffer_load_dwordx2
; CHECK-DAG: buffer_store_dword
; CHECK-DAG: s_cbranch_exec
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %which = urem i32 %id, 3
  %base = getelementptr [64 x i32], ptr addrspace(1) %in, i32 %which
  %own = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %base, i16 0, i64 4096, i32 822243328)
  %whole = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 4096, i32 822243328)
  %offset = shl i32 %id, 2
  %step = shl i32 %which, 4
  %r0 = call <2 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v2i32(ptr addrspace(8) %own, i32 %offset, i32 0, i32 0)
  %r1 = call i16 @llvm.amdgcn.raw.ptr.buffer.load.i16(ptr addrspace(8) %whole, i32 %offset, i32 %step, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %id, ptr addrspace(8) %own, i32 %offset, i32 2048, i32 0)
  %to0 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <2 x i32> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i16 %r1, ptr addrspace(1) %to1
  ret void
}
