; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s

; Without its suffix the long form would assemble to the short one, and move every later branch target.
; CHECK:      v_nop_e64
; CHECK-NEXT: v_nop{{$}}
define amdgpu_kernel void @nops() {
  call void asm sideeffect "v_nop_e64\0Av_nop", ""()
  ret void
}
