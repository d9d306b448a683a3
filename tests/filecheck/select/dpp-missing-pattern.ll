; GFX10 has lost `row_bcast`.
; RUN: not wavecc compile --target gfx1030 --emit asm %s 2>&1 | FileCheck %s
; CHECK: error: cannot compile `llvm.amdgcn.update.dpp` giving `i32` for gfx1030
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %r0 = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %id, i32 322, i32 15, i32 15, i1 false)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  ret void
}
