; Once the flag is set, others may overwrite the data, so its load must have finished.
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s
; CHECK:      s_load_b32 {{s[0-9]+}}, {{.*}}, 0x100
; CHECK:      s_wait_kmcnt 0
; CHECK:      global_store_b32 {{.*}} scope:SCOPE_SYS
@data = addrspace(1) global [65 x i32] zeroinitializer
@flag = addrspace(1) global i32 0
@out = addrspace(1) global i32 0

define amdgpu_kernel void @hand_over() {
  %last = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @data, i32 64)
  store atomic i32 1, ptr addrspace(1) @flag release, align 4
  store i32 %last, ptr addrspace(1) @out
  ret void
}
