; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s

; The counter is the same in every lane that is still looping, so it is scalar. Lanes leave at different counts,
; so each copies it to a VGPR inside the loop, and the result is that copy.
; CHECK-LABEL: count_outlives_loop:
; CHECK:       s_mov_b64 [[SAVED:s\[[0-9:]+\]]], exec
; CHECK:       s_add_i32 [[COUNT:s[0-9]+]],
; CHECK:       v_mov_b32_e32 v{{[0-9]+}}, [[COUNT]]
; CHECK:       s_and_b64 exec, exec,
; CHECK-NEXT:  s_cbranch_execnz
; CHECK-NEXT:  s_mov_b64 exec, [[SAVED]]
; CHECK-NOT:   [[COUNT]]{{$}}
; CHECK:       s_setpc_b64
define i32 @count_outlives_loop(i32 %limit) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 3
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done
done:
  ret i32 %next
}

; A cycle with two entries gets a dispatching header instead of a second copy of the barrier.
; CHECK-LABEL: irreducible:
; CHECK:       s_barrier
; CHECK-NOT:   s_barrier
; CHECK:       s_endpgm
define amdgpu_kernel void @irreducible(i32 %start, ptr addrspace(1) %flag) {
entry:
  %first = icmp eq i32 %start, 0
  br i1 %first, label %a, label %b
a:
  call void @llvm.amdgcn.s.barrier()
  br label %b
b:
  %value = load volatile i32, ptr addrspace(1) %flag
  %stop = icmp eq i32 %value, 0
  br i1 %stop, label %done, label %a
done:
  ret void
}
