; RUN: wavecc asm --target gfx900 %s -o - | wavecc disasm | FileCheck %s

; The debug sections that llc writes have these.
; CHECK:      numbers:
; CHECK-NEXT: .long 0x01807f04
; CHECK-NEXT: .long 0x00c0403f
; CHECK-NEXT: .long 0x007f7fbf
start:
	s_endpgm
end:
	.rodata
numbers:
	.uleb128 end - start, 127, 128
	.sleb128 63, -64, 64, -65, -1, 0
