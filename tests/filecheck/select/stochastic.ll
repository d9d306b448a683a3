; Rounding by a random number into one byte.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx942,gfx1200 run 1 64 f32[1024] i32[1024]
; CHECK: v_cvt_sr_fp8_f32 {{.*}} op_sel:[0,0,1,0]
; CHECK: v_cvt_sr_bf8_f32 {{.*}} op_sel:[0,0,0,1]
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load float, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %r0 = call i32 @llvm.amdgcn.cvt.sr.fp8.f32(float %a, i32 %b, i32 %id, i32 1)
  %r1 = call i32 @llvm.amdgcn.cvt.sr.bf8.f32(float %a, i32 %b, i32 %r0, i32 2)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r1, ptr addrspace(1) %to0
  ret void
}
