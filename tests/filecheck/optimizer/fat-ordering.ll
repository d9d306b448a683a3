; Atomic and volatile accesses through a fat pointer get past the caches, and stay even if nothing uses their results.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s --check-prefix=CDNA3
; RUN: wavecc compile --target gfx1030 --verify --emit asm %s | FileCheck %s --check-prefix=RDNA2
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s --check-prefix=RDNA4

; CDNA3-COUNT-2: buffer_load_dword {{.*}} sc0 sc1
; CDNA3:         buffer_store_dword {{.*}} sc0 sc1
; RDNA2-COUNT-2: buffer_load_dword {{.*}} glc dlc
; RDNA4-COUNT-2: buffer_load_b32 {{.*}} scope:SCOPE_SYS
; RDNA4:         buffer_store_b32 {{.*}} scope:SCOPE_SYS
define amdgpu_kernel void @wait(ptr addrspace(8) %resource) {
entry:
  %flag = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  br label %spin
spin:
  %seen = load atomic i32, ptr addrspace(7) %flag syncscope("agent") monotonic, align 4
  %again = icmp eq i32 %seen, 0
  br i1 %again, label %spin, label %done
done:
  %unused = load volatile i32, ptr addrspace(7) %flag
  store atomic i32 0, ptr addrspace(7) %flag syncscope("agent") monotonic, align 4
  ret void
}
