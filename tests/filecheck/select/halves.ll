; Putting two halves together, and multiply-adds that convert.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,RDNA
; RUN: wavecc compile --target gfx950 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,CDNA
; LAUNCH: gfx900,gfx950,gfx1100,gfx1200 gather 1 64 f16[1024] f16[512]
; LAUNCH: gfx803,gfx1100 shuffle 1 64 f16[512] f16[512]
; LAUNCH: gfx950,gfx1030,gfx1100,gfx1200 mixed 1 64 f16[256] f32[256] f16[512]

; With error correction, a load cannot keep the other half.
; CHECK-LABEL: gather:
; RDNA-NOT:  s_waitcnt vmcnt
; RDNA-DAG:  global_load_d16_hi_b16
; RDNA-DAG:  global_load_d16_b16
; RDNA-NOT:  v_perm_b32
; CDNA-NOT:  d16
; CDNA:      v_perm_b32
define amdgpu_kernel void @gather(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr half, ptr addrspace(1) %in, i32 %id
  %from.b = getelementptr half, ptr addrspace(1) %from.a, i32 64
  %from.c = getelementptr half, ptr addrspace(1) %from.a, i32 128
  %from.d = getelementptr half, ptr addrspace(1) %from.a, i32 192
  %a = load half, ptr addrspace(1) %from.a
  %b = load half, ptr addrspace(1) %from.b
  %c = load half, ptr addrspace(1) %from.c
  %d = load half, ptr addrspace(1) %from.d
  %v0 = insertelement <4 x half> poison, half %a, i32 0
  %v1 = insertelement <4 x half> %v0, half %b, i32 1
  %v2 = insertelement <4 x half> %v1, half %d, i32 2
  %v3 = insertelement <4 x half> %v2, half %c, i32 3
  %to = getelementptr <4 x half>, ptr addrspace(1) %out, i32 %id
  store <4 x half> %v3, ptr addrspace(1) %to
  ret void
}

; A pair that stays together costs nothing, and any other one instruction.
; CHECK-LABEL: shuffle:
; CHECK-NOT: v_lshrrev_b32
; CHECK:     v_perm_b32
; CHECK-NOT: {{v_perm_b32|v_lshrrev_b32}}
; CHECK:     s_endpgm
define amdgpu_kernel void @shuffle(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <4 x half>, ptr addrspace(1) %in, i32 %id
  %four = load <4 x half>, ptr addrspace(1) %from
  %shuffled = shufflevector <4 x half> %four, <4 x half> poison, <4 x i32> <i32 2, i32 3, i32 1, i32 3>
  %to = getelementptr <4 x half>, ptr addrspace(1) %out, i32 %id
  store <4 x half> %shuffled, ptr addrspace(1) %to
  ret void
}

; CHECK-LABEL: mixed:
; CHECK-NOT: v_cvt_f32_f16
; CHECK-DAG: v_fma_mix_f32 {{.*}}op_sel:[0,1,0] op_sel_hi:[1,1,0]
; CHECK-DAG: v_fma_mixlo_f16
; CDNA-DAG:  v_cvt_pk_f16_f32
define amdgpu_kernel void @mixed(ptr addrspace(1) %in, ptr addrspace(1) %sums, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x half>, ptr addrspace(1) %in, i32 %id
  %pair = load <2 x half>, ptr addrspace(1) %from
  %at = getelementptr float, ptr addrspace(1) %sums, i32 %id
  %old = load float, ptr addrspace(1) %at
  %low = extractelement <2 x half> %pair, i32 0
  %high = extractelement <2 x half> %pair, i32 1
  %negated = fneg half %low
  %a = fpext half %negated to float
  %b = fpext half %high to float
  %size = call float @llvm.fabs.f32(float %b)
  %sum = call float @llvm.fma.f32(float %a, float %size, float %old)
  store float %sum, ptr addrspace(1) %at
  %scaled = call float @llvm.fma.f32(float %sum, float 0.125, float %old)
  %narrow = fptrunc float %scaled to half
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store volatile half %narrow, ptr addrspace(1) %to
  %x = fptrunc float %sum to half
  %y = fptrunc float %old to half
  %v0 = insertelement <2 x half> poison, half %x, i32 0
  %v1 = insertelement <2 x half> %v0, half %y, i32 1
  %to.pair = getelementptr i8, ptr addrspace(1) %to, i32 4
  store <2 x half> %v1, ptr addrspace(1) %to.pair
  ret void
}
