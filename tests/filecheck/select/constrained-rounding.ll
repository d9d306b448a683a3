; Only rounding to nearest is compiled.
; RUN: not wavecc compile --target gfx900 --emit asm %s 2>&1 | FileCheck %s
; CHECK: error: the rounding mode `round.upward` is not supported
define float @f(float %a) {
  %r = call float @llvm.experimental.constrained.fadd.f32(float %a, float %a, metadata !"round.upward", metadata !"fpexcept.strict")
  ret float %r
}
