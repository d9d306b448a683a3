; A block copy from space 6 takes the high half of its address from the function, as a load does.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; CHECK: {{[ ,]48$}}
; CHECK: global_store_dwordx2
define void @copy(ptr addrspace(1) %to, ptr addrspace(6) %from) "amdgpu-32bit-address-high-bits"="0x30" {
  call void @llvm.memcpy.p1.p6.i32(ptr addrspace(1) align 4 %to, ptr addrspace(6) align 4 %from, i32 8, i1 false)
  ret void
}
