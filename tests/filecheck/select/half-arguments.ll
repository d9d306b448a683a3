; Without 16-bit instructions a 16-bit float is passed as an f32, and each lane of a vector by itself.
; RUN: wavecc compile --target gfx700 --verify --emit asm %s | FileCheck %s
; CHECK-LABEL: second:
; CHECK:       v_cvt_f16_f32_e32 [[H:v[0-9]+]], v3
; CHECK:       v_cvt_f32_f16_e32 v0, [[H]]
define half @second(<2 x half> %a, <2 x half> %b) {
  %lane = extractelement <2 x half> %b, i32 1
  ret half %lane
}

; CHECK-LABEL: after:
; CHECK:       v_mov_b32_e32 v0, v4
define i32 @after(<3 x i16> %a, bfloat %b, i32 %c) {
  ret i32 %c
}
