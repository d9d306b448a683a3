; The way back round a loop costs one branch.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s

; The test reads the next count, so the old one needs no register of its own.
; CHECK-LABEL: counted:
; CHECK:      s_add_i32 [[COUNT:s[0-9]+]], [[COUNT]], 16
; CHECK:      s_cmpk_lt_u32 [[COUNT]], 0x1000
; CHECK-NEXT: s_cbranch_scc1
; CHECK-NOT:  s_branch
define amdgpu_kernel void @counted(ptr addrspace(1) %out) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 16
  store volatile i32 0, ptr addrspace(1) %out
  %again = icmp ult i32 %i, 4080
  br i1 %again, label %loop, label %end
end:
  ret void
}

; Lanes that have left are not active, so the moves for the others can come before the branch.
; CHECK-LABEL: exchanging:
; CHECK:      {{v_swap_b32|v_mov_b32|v_dual_mov_b32}}
; CHECK:      s_cbranch_execnz
; CHECK-NOT:  s_branch
define i32 @exchanging(i32 %x, i32 %y, i32 %limit) {
entry:
  br label %loop
loop:
  %a = phi i32 [ %x, %entry ], [ %b, %loop ]
  %b = phi i32 [ %y, %entry ], [ %sum, %loop ]
  %sum = add i32 %a, %b
  %again = icmp ult i32 %a, %limit
  br i1 %again, label %loop, label %end
end:
  ret i32 %sum
}
