; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s
; RUN: wavecc compile --target gfx900 --code-object-version 4 --emit asm %s | FileCheck %s --check-prefix=V4

; The runtime sets up a service for each of the later hidden arguments, so only those that the code reads are listed.
; CHECK:      .value_kind: global_buffer
; CHECK-NEXT: .offset: 8
; CHECK-NEXT: .size: 4
; CHECK-NEXT: .value_kind: hidden_block_count_x
; CHECK:      hidden_grid_dims
; CHECK-NEXT: .offset: 104
; CHECK-NEXT: .size: 8
; CHECK-NEXT: .value_kind: hidden_heap_v1
; CHECK-NOT:  hidden_
; CHECK:      .kernarg_segment_size: 264
; V4:         hidden_global_offset_z
; V4-COUNT-4: hidden_none
; V4:         .kernarg_segment_size: 64
define amdgpu_kernel void @reads_the_heap(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 96
  %heap = load i64, ptr addrspace(4) %slot
  store i64 %heap, ptr addrspace(1) %out
  ret void
}

; CHECK: hidden_hostcall_buffer
; CHECK: hidden_completion_action
; CHECK: .name: lets_them_escape
define amdgpu_kernel void @lets_them_escape(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  store ptr addrspace(4) %hidden, ptr addrspace(1) %out
  ret void
}

; CHECK-NOT: hidden_
; CHECK:     .kernarg_segment_size: 0
define amdgpu_kernel void @reads_none() {
  ret void
}
