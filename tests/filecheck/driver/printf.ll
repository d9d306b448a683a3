; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --check-prefixes=CHECK,V5
; RUN: wavecc compile --target gfx900 --emit ir %s | wavecc compile - --target gfx900 --emit asm \
; RUN:   | wavecc asm --target gfx900 | wavecc disasm | FileCheck %s --check-prefixes=CHECK,V5
; RUN: wavecc compile --target gfx900 --code-object-version 4 --emit asm %s | FileCheck %s --check-prefixes=CHECK,V4

; OpenCL's printf, and HIP's buffered one, write records to a buffer that the runtime prints by these formats.
; V5:         .offset: 80
; V4:         .offset: 32
; CHECK-NEXT: .size: 8
; CHECK-NEXT: .value_kind: hidden_printf_buffer
; CHECK:      amdhsa.printf:
; CHECK-NEXT: - '1:1:4:a format that is longer than any other string in the metadata: %d\n'
; CHECK-NEXT: - "0:0:78c8af3e86f8c4f6,%s\x0a"
define amdgpu_kernel void @prints(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  store ptr addrspace(4) %hidden, ptr addrspace(1) %out
  ret void
}

!llvm.printf.fmts = !{!0, !1, !2}
!0 = !{!"1:1:4:a format that is longer than any other string in the metadata: %d\\n"}
!1 = !{}
!2 = !{!"0:0:78c8af3e86f8c4f6,%s\0A"}
