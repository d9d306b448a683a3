; gfx950's scaled products and conversions. The simulator runs the 8-bit products; the other lines are as llc has them.
; RUN: wavecc compile --target gfx950 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx950 eight_bits 1 64 u8[4096]:0..64 f32[1024] i32=2122350464
; CHECK-LABEL: eight_bits:
; CHECK:       v_mfma_scale_f32_16x16x128_f8f6f4 {{.*}}, 0, v{{[0-9]+}}, v{{[0-9]+}} op_sel_hi:[0,0,0] blgp:1
; CHECK:       v_mfma_f32_16x16x128_f8f6f4 {{.*}} cbsz:1
; CHECK:       v_mfma_scale_f32_16x16x128_f8f6f4 {{.*}} op_sel:[1,0,0] op_sel_hi:[0,1,0]
define amdgpu_kernel void @eight_bits(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %scales) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <8 x i32>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x [32 x i8]], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <8 x i32>, ptr addrspace(1) %from.b
  %r0 = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, <4 x float> zeroinitializer, i32 0, i32 1, i32 0, i32 127, i32 0, i32 126)
  %r1 = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, <4 x float> %r0, i32 1, i32 0, i32 0, i32 0, i32 0, i32 0)
  %r2 = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, <4 x float> %r1, i32 0, i32 0, i32 1, i32 %scales, i32 2, i32 %scales)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <4 x float> %r2, ptr addrspace(1) %to0
  ret void
}

; Narrow formats take fewer registers.
; CHECK-LABEL: narrow:
; CHECK:       v_mfma_scale_f32_16x16x128_f8f6f4 v[16:19], v[0:3], v[8:13], v[16:19], v20, v20 {{.*}}cbsz:4 blgp:2
define <4 x float> @narrow(<8 x i32> %a, <8 x i32> %b, <4 x float> %c, i32 %scale) {
  %r = call <4 x float> @llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, <4 x float> %c, i32 4, i32 2, i32 0, i32 %scale, i32 0, i32 %scale)
  ret <4 x float> %r
}

; CHECK-LABEL: converted:
; CHECK:       v_cvt_scalef32_pk_fp8_f32 v3, v0, v1, v2 op_sel:[0,0,0,1]
; CHECK:       v_cvt_scalef32_pk_bf8_f16 v3, v5, v2 op_sel:[0,0,1]
; CHECK-NEXT:  s_nop 0
; CHECK:       v_cvt_scalef32_pk_f32_fp8 {{.*}}, v3, v2 op_sel:[1,0,0]
; CHECK:       v_cvt_scalef32_pk_fp4_f32 v4, {{.*}}, v1, v2 op_sel:[0,0,1,0]
; CHECK:       v_cvt_scalef32_pk_f16_fp4 {{.*}}, v4, v2 op_sel:[0,1,0]
; CHECK:       v_cvt_scalef32_pk_fp4_f16 v4, {{.*}}, v2 op_sel:[0,0,0,1]
; CHECK:       v_cvt_scalef32_f32_fp8 v0, v4, v2 op_sel:[1,0,0]
define float @converted(float %x, float %y, float %scale, <2 x i16> %old, i32 %word, <2 x half> %pair) {
  %a = call <2 x i16> @llvm.amdgcn.cvt.scalef32.pk.fp8.f32(<2 x i16> %old, float %x, float %y, float %scale, i1 true)
  %b = call <2 x i16> @llvm.amdgcn.cvt.scalef32.pk.bf8.f16(<2 x i16> %a, <2 x half> %pair, float %scale, i1 true)
  %bits = bitcast <2 x i16> %b to i32
  %c = call <2 x float> @llvm.amdgcn.cvt.scalef32.pk.f32.fp8(i32 %bits, float %scale, i1 true)
  %c0 = extractelement <2 x float> %c, i32 0
  %d = call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 %word, float %c0, float %y, float %scale, i32 1)
  %e = call <2 x half> @llvm.amdgcn.cvt.scalef32.pk.f16.fp4(i32 %d, float %scale, i32 2)
  %f = call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f16(i32 %d, <2 x half> %e, float %scale, i32 2)
  %g = call float @llvm.amdgcn.cvt.scalef32.f32.fp8(i32 %f, float %scale, i32 1)
  ret float %g
}
