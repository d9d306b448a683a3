; RUN: wavecc compile --target gfx11-generic --emit asm %s | FileCheck %s

; A generic target raises the module's code object version.
; CHECK: .amdhsa_code_object_version 6
define amdgpu_kernel void @empty() {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
