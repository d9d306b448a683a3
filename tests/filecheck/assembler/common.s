; RUN: wavecc asm --target gfx900 --emit obj %s -o - | wavecc disasm | FileCheck %s --implicit-check-not=.globl

; `.comm` exports its symbol unless a directive has given the binding. These are the forms that llc writes.
; CHECK: .globl shared
; CHECK: shared:
; CHECK: own:
	.type shared,@object
	.comm shared,4,4
	.type own,@object
	.local own
	.comm own,4,4
