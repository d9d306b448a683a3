; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; The bus to the host has no `or`.
; CHECK-LABEL: {{^}}may_be_the_hosts:
; CHECK: global_atomic_cmpswap_b32
; CHECK: global_atomic_add_u32
define void @may_be_the_hosts(ptr addrspace(1) %p, i32 %x) {
  %a = atomicrmw or ptr addrspace(1) %p, i32 %x monotonic
  %b = atomicrmw add ptr addrspace(1) %p, i32 %x monotonic
  ret void
}

; CHECK-LABEL: {{^}}on_the_device:
; CHECK: global_atomic_or_b32
; CHECK: global_atomic_xor_b32
define void @on_the_device(ptr addrspace(1) %p, i32 %x) {
  %a = atomicrmw or ptr addrspace(1) %p, i32 %x syncscope("agent") monotonic
  %b = atomicrmw xor ptr addrspace(1) %p, i32 %x monotonic, !amdgpu.no.fine.grained.memory !{}
  ret void
}
