; RUN: wavecc asm --target gfx1100 %s -o %t
; RUN: wavecc disasm --no-encoding %t | FileCheck %s

; Bytes that are no instruction print as data, and a branch into the middle of one keeps its number.
; CHECK:      start:
; CHECK:      [[TOP:.LBB0_[0-9]+]]:
; CHECK-NEXT: v_mov_b32_e32 v0, 0x12345678
; CHECK-NEXT: .long 0xffffffff
; CHECK-NEXT: s_cbranch_scc0 [[TOP]]
; CHECK-NEXT: s_branch 65532
; CHECK-NEXT: ; s_barrier, in an encoding that assembly cannot spell
; CHECK-NEXT: .long 0xbfbd0001
; CHECK-NEXT: .byte 0x01
start:
    v_mov_b32 v0, 0x12345678
    .long 0xffffffff
    s_cbranch_scc0 start
    s_branch start + 4
    .long 0xbfbd0001
    .byte 1
