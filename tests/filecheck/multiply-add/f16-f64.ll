; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --check-prefixes=CHECK,GFX9
; RUN: wavecc compile --target gfx1030 --emit asm %s | FileCheck %s --check-prefixes=CHECK,GFX10

; CHECK-LABEL: half_kept:
; CHECK:       v_fma{{c?}}_f16
define half @half_kept(half %a, half %b, half %c) {
  %r = call half @llvm.fmuladd.f16(half %a, half %b, half %c)
  ret half %r
}

; CHECK-LABEL: half_flushed:
; GFX9:        v_ma{{[dc]}}_f16
; GFX10:       v_mul_f16
; GFX10-NEXT:  v_add_f16
define half @half_flushed(half %a, half %b, half %c) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %r = call half @llvm.fmuladd.f16(half %a, half %b, half %c)
  ret half %r
}

; CHECK-LABEL: packed:
; CHECK:       v_pk_fma_f16 v0, v0, v1, v2 neg_lo:[1,0,0] neg_hi:[1,0,0]
define <2 x half> @packed(<2 x half> %a, <2 x half> %b, <2 x half> %c) {
  %neg = fneg <2 x half> %a
  %r = call <2 x half> @llvm.fmuladd.v2f16(<2 x half> %neg, <2 x half> %b, <2 x half> %c)
  ret <2 x half> %r
}

; CHECK-LABEL: packed_contract:
; CHECK:       v_pk_fma_f16 v0, v0, v1, v2{{$}}
define <2 x half> @packed_contract(<2 x half> %a, <2 x half> %b, <2 x half> %c) {
  %p = fmul contract <2 x half> %a, %b
  %r = fadd contract <2 x half> %p, %c
  ret <2 x half> %r
}

; CHECK-LABEL: double_contract:
; CHECK:       v_fma_f64 v[0:1], v[0:1], v[2:3], -v[4:5]
define double @double_contract(double %a, double %b, double %c) {
  %p = fmul contract double %a, %b
  %r = fsub contract double %p, %c
  ret double %r
}

; CHECK-LABEL: double_strict:
; CHECK:       v_mul_f64
; CHECK-NEXT:  v_add_f64
define double @double_strict(double %a, double %b, double %c) {
  %p = fmul double %a, %b
  %r = fadd double %p, %c
  ret double %r
}
