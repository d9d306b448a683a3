; Conversions pick a byte or a half without a shift where SDWA allows.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx942,gfx950,gfx1200 run 1 64 f32[1024]:-9..9 i32[4096] i32=5
; CHECK-DAG: v_cvt_pk_fp8_f32 {{.*}} op_sel:[0,0,1]
; CHECK-DAG: v_cvt_f32_fp8_sdwa {{.*}} src0_sel:BYTE_3
; CHECK-DAG: v_cvt_pk_f32_bf8_sdwa {{.*}} src0_sel:WORD_1
; CHECK-DAG: v_cvt_f32_bf8_sdwa {{.*}} src0_sel:BYTE_0
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x float], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load float, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x float], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load float, ptr addrspace(1) %from.b
  %r0 = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %a, float %b, i32 %id, i1 true)
  %r1 = call i32 @llvm.amdgcn.cvt.pk.bf8.f32(float %b, float 1.0, i32 %r0, i1 false)
  %r2 = call float @llvm.amdgcn.cvt.f32.fp8(i32 %r0, i32 3)
  %r3 = call float @llvm.amdgcn.cvt.f32.bf8(i32 %r1, i32 0)
  %r4 = call <2 x float> @llvm.amdgcn.cvt.pk.f32.bf8(i32 %r1, i1 true)
  %to0 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store float %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store float %r3, ptr addrspace(1) %to3
  %to4 = getelementptr [64 x [8 x i8]], ptr addrspace(1) %out, i32 4, i32 %id
  store <2 x float> %r4, ptr addrspace(1) %to4
  ret void
}
