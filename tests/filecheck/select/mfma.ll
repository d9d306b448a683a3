; A product accumulates in place, and a zero addend is an inline constant.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx908,gfx90a,gfx942 run 1 64 f16[1024] f32[4096] i32=5
; CHECK-DAG: v_mfma_f32_16x16x16_f16 {{.*}}, 0{{$}}
; CHECK-DAG: v_mfma_f32_4x4x4_16b_f16 {{.*}} cbsz:1 abid:1 blgp:2
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x <4 x half>], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <4 x half>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x <4 x half>], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <4 x half>, ptr addrspace(1) %from.b
  %r0 = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %b, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  %r1 = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x4f16(<4 x half> %a, <4 x half> %a, <4 x float> %r0, i32 1, i32 1, i32 2)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <4 x float> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <4 x float> %r1, ptr addrspace(1) %to1
  ret void
}
