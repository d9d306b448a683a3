; RUN: wavecc compile --target gfx803 --emit asm %s | FileCheck %s --check-prefix=SPLIT
; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --check-prefix=WHOLE

; Before GFX9, a flat access that reaches scratch must stay within one dword.
; SPLIT-COUNT-4: flat_load_dword v
; WHOLE:         flat_load_dwordx4
define <4 x i32> @anywhere(ptr %pointer) {
  %value = load <4 x i32>, ptr %pointer, align 16
  ret <4 x i32> %value
}
