; A transposing load of 6-bit elements fills three registers.
; RUN: wavecc compile --target gfx950 --verify --emit asm %s | FileCheck %s
; CHECK-DAG: ds_read_b96_tr_b6
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.at = getelementptr [64 x ptr addrspace(3)], ptr addrspace(1) %in, i32 0, i32 %id
  %at = load ptr addrspace(3), ptr addrspace(1) %from.at
  %r0 = call <3 x i32> @llvm.amdgcn.ds.read.tr6.b96.v3i32(ptr addrspace(3) %at)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <3 x i32> %r0, ptr addrspace(1) %to0
  ret void
}
