; The signs of integer factors travel in `neg_lo`.
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1200 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: v_wmma_i32_16x16x16_iu8 {{.*}} neg_lo:[1,0,0] clamp
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x <2 x i32>], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <2 x i32>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x <2 x i32>], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <2 x i32>, ptr addrspace(1) %from.b
  %r0 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 true, <2 x i32> %a, i1 false, <2 x i32> %b, <8 x i32> zeroinitializer, i1 true)
  %r1 = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 false, <2 x i32> %a, i1 true, <2 x i32> %a, <8 x i32> %r0, i1 false)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <8 x i32> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <8 x i32> %r1, ptr addrspace(1) %to1
  ret void
}
