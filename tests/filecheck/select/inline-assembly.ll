; RUN: wavecc compile --verify --target gfx90a --emit asm %s | FileCheck %s

; CHECK-LABEL: accumulates_in_place:
; CHECK-NOT:   v_mov
; CHECK:       v_dot2_f32_f16 v0, v1, v2, v0
; CHECK-NOT:   v_mov
; CHECK:       s_setpc_b64
define float @accumulates_in_place(float %c, <2 x half> %a, <2 x half> %b) {
  %r = call float asm "v_dot2_f32_f16 $0, $1, $2, $0", "=v,v,v,0"(<2 x half> %a, <2 x half> %b, float %c)
  ret float %r
}

; CHECK-LABEL: gets_its_wait:
; CHECK:       ds_read_b32 [[R:v[0-9]+]], v0 offset:16
; CHECK-NEXT:  s_waitcnt lgkmcnt(0)
; CHECK-NEXT:  v_add_u32_e32 v0, 1, [[R]]
define i32 @gets_its_wait(ptr addrspace(3) %p) {
  %loaded = call i32 asm "ds_read_b32 $0, $1 offset:${2:n}", "=v,v,n"(ptr addrspace(3) %p, i32 -16)
  %r = add i32 %loaded, 1
  ret i32 %r
}

; CHECK-LABEL: saves_what_it_clobbers:
; CHECK:       buffer_store_dword v40
; CHECK:       v_mov_b32_e32 v40, 0
; CHECK:       buffer_load_dword v40
define void @saves_what_it_clobbers() {
  call void asm sideeffect "v_mov_b32 v40, 0", "~{v40}"()
  ret void
}

; Assembly with no instructions keeps its clobbers, so the caller's register is saved.
; CHECK-LABEL: blank:
; CHECK:       {{(buffer|scratch)}}_store_{{.*}}v41
define void @blank() {
  call void asm sideeffect "", "~{v41}"()
  ret void
}

; CHECK-LABEL: counts_agprs:
; CHECK:       v_accvgpr_write_b32 a11, 0
; CHECK:       .agpr_count: 12
define amdgpu_kernel void @counts_agprs() {
  call void asm sideeffect "v_accvgpr_write_b32 a11, 0", "~{a11}"()
  ret void
}
