; The dynamic rounding mode is the default only while nothing sets it.
; RUN: not wavecc compile --target gfx900 --emit asm %s 2>&1 | FileCheck %s
; CHECK: error: constrained float operations are not supported in a module that may change
define float @f(float %a) {
  %r = call float @llvm.experimental.constrained.fadd.f32(float %a, float %a, metadata !"round.dynamic", metadata !"fpexcept.strict")
  call void @llvm.amdgcn.s.setreg(i32 2049, i32 1)
  ret float %r
}
