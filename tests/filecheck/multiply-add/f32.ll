; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --check-prefixes=CHECK,FMA,KEEP
; RUN: wavecc compile --target gfx900 --feature -fast-fmaf --emit asm %s | FileCheck %s --check-prefixes=CHECK,SLOW,KEEP
; RUN: wavecc compile --target gfx900 --denormals flush --emit asm %s | FileCheck %s --check-prefixes=CHECK,MAD
; RUN: wavecc compile --target gfx900 --fp-contract fast --emit asm %s | FileCheck %s --check-prefixes=CHECK,FMA,FAST

; CHECK-LABEL: fmuladd:
; FMA:         v_fma_f32 v0, v0, v1, v2
; MAD:         v_ma{{d_f32|c_f32_e32}}
; SLOW:        v_mul_f32_e32 [[P:v[0-9]+]], v0, v1
; SLOW-NEXT:   v_add_f32_e32 v0, [[P]], v2
define float @fmuladd(float %a, float %b, float %c) {
  %r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
  ret float %r
}

; v_mad rounds twice, so it serves a strict pair when denormals are flushed anyway.
; CHECK-LABEL: strict:
; KEEP:        v_mul_f32
; KEEP-NEXT:   v_add_f32
; MAD:         v_ma{{d_f32|c_f32_e32}}
; FAST:        v_fma_f32 v0, v0, v1, v2
define float @strict(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fadd float %p, %c
  ret float %r
}

; CHECK-LABEL: contract_subtracted:
; FMA:         v_fma_f32 v0, -v0, v1, v2
; MAD:         v_mad_f32 v0, -v0, v1, v2
; SLOW:        v_sub_f32
define float @contract_subtracted(float %a, float %b, float %c) {
  %p = fmul contract float %a, %b
  %r = fsub contract float %c, %p
  ret float %r
}

; CHECK-LABEL: modifiers:
; FMA:         v_fma_f32 v0, |v0|, 4.0, -v1
; MAD:         v_mad_f32 v0, |v0|, 4.0, -v1
define float @modifiers(float %a, float %c) {
  %abs = call float @llvm.fabs.f32(float %a)
  %neg = fneg float %c
  %r = call float @llvm.fmuladd.f32(float %abs, float 4.0, float %neg)
  ret float %r
}

; CHECK-LABEL: doubled:
; FMA:         v_fma_f32 v0, v0, 2.0, v1
; MAD:         v_ma{{d_f32 v0, v0, 2.0, v1|c_f32_e32 v1, 2.0, v0}}
define float @doubled(float %a, float %b) {
  %twice = fadd contract float %a, %a
  %r = fadd contract float %twice, %b
  ret float %r
}

; A product with another use is computed anyway, so fusing would save nothing.
; CHECK-LABEL: shared_product:
; CHECK:       v_mul_f32
; CHECK:       v_add_f32
define float @shared_product(float %a, float %b, float %c, ptr addrspace(3) %keep) {
  %p = fmul contract float %a, %b
  store float %p, ptr addrspace(3) %keep
  %r = fadd contract float %p, %c
  ret float %r
}
