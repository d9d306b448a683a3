; RUN: wavecc compile --target gfx803 --emit asm %s | FileCheck %s --check-prefix=SLOW
; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --check-prefix=FAST
; RUN: wavecc compile --target gfx900 --feature -fast-fmaf --emit asm %s | FileCheck %s --check-prefix=SLOW
; RUN: llc -mtriple=amdgcn -mcpu=gfx900 -denormal-fp-math-f32=preserve-sign < %s | FileCheck %s --check-prefix=FLUSH

; Denormals are kept unless a flag says otherwise, which rules out v_mad_f32.
; SLOW:      v_mul_f32_e32 [[P:v[0-9]+]], v0, v1
; SLOW-NEXT: v_add_f32_e32 v0, [[P]], v2
; FAST:      v_fma_f32 v0, v0, v1, v2
; FLUSH:     v_ma{{[cd]}}_f32
define float @multiply_add(float %a, float %b, float %c) {
  %r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
  ret float %r
}
