; A sparse product adds to its result's registers, so even a zero addend is put there.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx942 run 1 64 f16[2048] f32[1024]
; CHECK: v_smfmac_f32_16x16x32_f16 {{.*}} abid:1
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <4 x half>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <8 x half>, ptr addrspace(1) %from.b
  %r = call <4 x float> @llvm.amdgcn.smfmac.f32.16x16x32.f16(<4 x half> %a, <8 x half> %b, <4 x float> zeroinitializer, i32 55364, i32 0, i32 1)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <4 x float> %r, ptr addrspace(1) %to0
  ret void
}
