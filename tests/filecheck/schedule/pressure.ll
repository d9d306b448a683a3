; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s --check-prefix=FITS
; RUN: wavecc compile --target gfx1100 --verify --max-vgprs 12 --emit asm %s | FileCheck %s --check-prefix=TIGHT

; 128 loaded values do not fit in 64 registers, so each load waits for its turn in the sum.
; FITS-LABEL: sum:
; FITS:       .amdhsa_private_segment_fixed_size 0
define amdgpu_kernel void @sum(ptr addrspace(1) %data) "amdgpu-flat-work-group-size"="1,1024" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <128 x float>, ptr addrspace(1) %data, i32 %id
  %values = load <128 x float>, ptr addrspace(1) %at
  %squares = fmul <128 x float> %values, %values
  %sum = call float @llvm.vector.reduce.fadd.v128f32(float 1.0, <128 x float> %squares)
  store float %sum, ptr addrspace(1) %at
  ret void
}

; Reloads share a wait.
; TIGHT-LABEL: reloads:
; TIGHT:       s_barrier
; TIGHT:       scratch_load
; TIGHT-NOT:   s_waitcnt vmcnt
; TIGHT:       scratch_load
define amdgpu_kernel void @reloads(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <32 x float>, ptr addrspace(1) %data, i32 %id
  %values = load volatile <32 x float>, ptr addrspace(1) %at
  call void @llvm.amdgcn.s.barrier()
  %start = load volatile float, ptr addrspace(1) %at
  %sum = call float @llvm.vector.reduce.fadd.v32f32(float %start, <32 x float> %values)
  store float %sum, ptr addrspace(1) %at
  ret void
}
