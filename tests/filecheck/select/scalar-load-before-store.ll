; A vector store can overtake a scalar load, so it waits for one that may read what it writes.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s

; CHECK-LABEL: overwritten:
; CHECK:      s_load_{{dword|b32}} s
; CHECK:      {{lgkmcnt\(0\)|s_wait_kmcnt 0}}
; CHECK:      global_store
; CHECK:      global_store
define amdgpu_kernel void @overwritten(ptr addrspace(1) %counter, ptr addrspace(1) %out) {
  %old = load i32, ptr addrspace(1) %counter
  store i32 0, ptr addrspace(1) %counter
  store i32 %old, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: apart:
; CHECK:      s_load_{{dword|b32}} s
; CHECK-NOT:  {{lgkmcnt|kmcnt}}
; CHECK:      global_store
define amdgpu_kernel void @apart(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %old = load i32, ptr addrspace(1) %in
  store i32 0, ptr addrspace(1) %out
  %far = getelementptr i32, ptr addrspace(1) %out, i32 64
  store i32 %old, ptr addrspace(1) %far
  ret void
}
