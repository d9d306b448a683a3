; An `r` input that differs between lanes stays in its VGPR.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; CHECK-NOT: v_readfirstlane
; CHECK:     v_xor_b32{{.*}} v{{[0-9]+}}, s16, v0
define i32 @mixed(i32 inreg %uniform, i32 %divergent) {
  %both = call i32 asm "v_xor_b32 $0, $1, $2", "=v,r,r"(i32 %uniform, i32 %divergent)
  ret i32 %both
}
