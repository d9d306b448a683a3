; A function symbol outside the code is listed as data.
; RUN: wavecc asm --target gfx900 %s -o %t
; RUN: wavecc disasm %t | FileCheck %s
; CHECK: .size misplaced, 4
	.data
	.globl misplaced
	.type misplaced,@function
misplaced:
	.long 1
	.size misplaced, 4
