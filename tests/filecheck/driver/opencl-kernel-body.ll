; RUN: wavecc compile --target gfx1100 --emit asm %s | FileCheck %s --implicit-check-not=kern_imp

; Clang exports the body of an OpenCL kernel as a function too. It is only ever inlined.
@stage.tile = internal addrspace(3) global i32 undef

; CHECK: ds_store_b32
; CHECK: .amdhsa_group_segment_fixed_size 4
define amdgpu_kernel void @stage(i32 %value) {
  call void @__clang_ocl_kern_imp_stage(i32 %value)
  ret void
}

define protected void @__clang_ocl_kern_imp_stage(i32 %value) {
  store volatile i32 %value, ptr addrspace(3) @stage.tile
  ret void
}
