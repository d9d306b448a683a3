; RUN: wavecc compile --target gfx1100 --emit asm %s | FileCheck %s --implicit-check-not=unused
; RUN: wavecc compile --target gfx1100 %s -o - | wavecc disasm | FileCheck %s --check-prefix=LINKED
; RUN: wavecc run --target gfx1100 %s --arg i32[1] | FileCheck %s --check-prefix=RESULT

@table = internal addrspace(4) constant [2 x i32] [i32 5, i32 7]
@cursor = addrspace(1) global ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 4)
@zeros = addrspace(1) global [64 x i32] zeroinitializer
@unused = internal addrspace(1) global i32 1
@unused_inline = linkonce_odr addrspace(1) global i32 1
; HIP's inline and template variables, which the host looks up by name.
@for_the_host = linkonce_odr addrspace(1) externally_initialized global i32 0

; CHECK:      s_add_u32 {{.*}}, cursor@rel32@lo+4
; CHECK:      s_addc_u32 {{.*}}, cursor@rel32@hi+12
; CHECK:      .section .rodata
; CHECK:      table:
; CHECK-NEXT: .long 0x00000005
; CHECK:      .section .data
; CHECK:      cursor:
; CHECK-NEXT: .quad table+4
; CHECK:      .section .bss
; CHECK:      zeros:
; CHECK-NEXT: .zero 256
; CHECK:      for_the_host:
; LINKED:     cursor@rel32@lo+4
; LINKED:     .quad table+4
; RESULT:     out: i32[1] = 7
define amdgpu_kernel void @follow(ptr addrspace(1) %out) {
  %slot = load ptr addrspace(4), ptr addrspace(1) @cursor
  %value = load i32, ptr addrspace(4) %slot
  store i32 %value, ptr addrspace(1) %out
  ret void
}
