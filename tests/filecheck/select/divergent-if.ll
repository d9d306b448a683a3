; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --check-prefixes=CHECK,WAVE64
; RUN: wavecc compile --target gfx1100 --emit asm %s | FileCheck %s --check-prefixes=CHECK,WAVE32

; The else side takes the lanes that the then side lacks, and the join restores the saved mask.
; CHECK-LABEL: if_else:
; WAVE64:      s_and_saveexec_b64 [[SAVED:s\[[0-9:]+\]]], vcc
; WAVE32:      s_and_saveexec_b32 [[SAVED:s[0-9]+]], vcc_lo
; CHECK:       global_store_{{dword|b32}}
; WAVE64:      s_xor_b64 exec, exec, [[SAVED]]
; WAVE32:      s_xor_b32 exec_lo, exec_lo, [[SAVED]]
; CHECK:       ds_{{write|store}}_b32
; WAVE64:      s_mov_b64 exec, [[SAVED]]
; WAVE32:      s_mov_b32 exec_lo, [[SAVED]]
; CHECK:       global_store_{{byte|b8}}
define void @if_else(i32 %x, ptr addrspace(1) %p, ptr addrspace(3) %q) {
  %small = icmp ult i32 %x, 7
  br i1 %small, label %then, label %else
then:
  store i32 %x, ptr addrspace(1) %p
  br label %join
else:
  store i32 %x, ptr addrspace(3) %q
  br label %join
join:
  store volatile i8 1, ptr addrspace(1) %p
  ret void
}

; A branch on a kernel argument is a scalar jump.
; CHECK-LABEL: uniform_if:
; CHECK-NOT:   exec
; CHECK:       s_cbranch_scc
; CHECK-NOT:   exec
; CHECK:       s_endpgm
define amdgpu_kernel void @uniform_if(i32 %x, ptr addrspace(1) %p) {
  %small = icmp ult i32 %x, 7
  br i1 %small, label %then, label %join
then:
  store i32 %x, ptr addrspace(1) %p
  br label %join
join:
  ret void
}
