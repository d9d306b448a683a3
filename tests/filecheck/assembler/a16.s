; RUN: wavecc asm --target gfx90a %s -o %t
; RUN: wavecc disasm --no-encoding %t | FileCheck %s

; `a16` is also a modifier of image instructions.
; CHECK: v_accvgpr_write_b32 a16, v1
start:
	v_accvgpr_write_b32 a16, v1
	s_endpgm
