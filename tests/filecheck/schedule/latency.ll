; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s

; Two chains take turns, and their results are in different banks, so they pair.
; CHECK-LABEL: chains:
; CHECK-COUNT-3: v_dual_mul_f32 {{.*}} :: v_dual_mul_f32
define float @chains(float %a, float %b, float %c, float %d) {
  %a1 = fmul float %a, %c
  %a2 = fmul float %a1, %a
  %a3 = fmul float %a2, %c
  %b1 = fmul float %b, %d
  %b2 = fmul float %b1, %b
  %b3 = fmul float %b2, %d
  %sum = fadd float %a3, %b3
  ret float %sum
}
