; A buffer access needs a descriptor.
; RUN: not wavecc compile --target gfx900 --emit asm %s 2>&1 | FileCheck %s
; CHECK: error: `@llvm.amdgcn.raw.ptr.buffer.load` cannot be called as
define float @f(float %a) {
  %r = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(i32 0, i32 0, i32 0, i32 0)
  ret float %r
}
