; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --check-prefixes=CHECK,GFX9
; RUN: wavecc compile --target gfx1100 --emit asm %s | FileCheck %s --check-prefixes=CHECK,GFX11

; CHECK-LABEL: modifiers:
; CHECK:       v_mul_f32_e64 v0, -|v0|, v1
define float @modifiers(float %a, float %b) {
  %abs = call float @llvm.fabs.f32(float %a)
  %neg = fneg float %abs
  %r = fmul float %neg, %b
  ret float %r
}

; CHECK-LABEL: inline_constant:
; CHECK:       v_add_f32_e32 v0, -4.0, v0
define float @inline_constant(float %a) {
  %r = fadd float %a, -4.0
  ret float %r
}

; Only from GFX10 on does a long form take a literal.
; CHECK-LABEL: literal:
; GFX9:        s_mov{{k_i32|_b32}} [[K:s[0-9]+]], 0x3039
; GFX9:        v_mul_lo_u32 v0, v0, [[K]]
; GFX11:       v_mul_lo_u32 v0, v0, 0x3039
define i32 @literal(i32 %a) {
  %r = mul i32 %a, 12345
  ret i32 %r
}

; Before GFX10 the constant bus carries one scalar.
; CHECK-LABEL: two_scalars:
; GFX9:        v_mov_b32_e32 [[COPY:v[0-9]+]], s
; GFX9:        v_mul_f32_e32 v0, s{{[0-9]+}}, [[COPY]]
; GFX11:       v_mul_f32_e64 v0, s0, s1
define float @two_scalars(float inreg %a, float inreg %b) {
  %r = fmul float %a, %b
  ret float %r
}

; CHECK-LABEL: narrow_multiply:
; CHECK:       v_mad_u32_u24 v0,
define i32 @narrow_multiply(i32 %a, i32 %b, i32 %c) {
  %x = lshr i32 %a, 8
  %y = lshr i32 %b, 8
  %product = mul i32 %x, %y
  %r = add i32 %product, %c
  ret i32 %r
}
