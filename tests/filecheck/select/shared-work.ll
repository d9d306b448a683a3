; Work that neighbouring operations share, or that an operand's range makes needless.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 far 1 64 f32[16384] i32[64]:0..64
; LAUNCH: gfx1100 wrapping 1 64 f32[4096] f32[64] i32=48
; LAUNCH: gfx803,gfx1100 largest 1 64 f32[256]
; LAUNCH: gfx1100 short_dividend 1 64 i32[64] i64[64]:1..8589934592

; Offsets beyond the instruction's reach share one base.
; CHECK-LABEL: far:
; CHECK:     v_add_co_u32 {{.*}}0x8000
; CHECK-NOT: v_add_co_u32 {{.*}}0x
; CHECK-DAG: global_store_b32 {{.*}}offset:-768
; CHECK-DAG: global_store_b32 {{.*}}offset:1232
define amdgpu_kernel void @far(ptr addrspace(1) %out, ptr addrspace(1) %indices) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %indices, i32 %id
  %index = load i32, ptr addrspace(1) %from
  %base = getelementptr float, ptr addrspace(1) %out, i32 %index
  %first = getelementptr i8, ptr addrspace(1) %base, i32 32000
  store float 1.0, ptr addrspace(1) %first
  %second = getelementptr i8, ptr addrspace(1) %base, i32 34000
  store float 2.0, ptr addrspace(1) %second
  ret void
}

; These sums may wrap, but not between one another, since the index is even.
; CHECK-LABEL: wrapping:
; CHECK: global_load_b64
define amdgpu_kernel void @wrapping(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %start) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %item = add i32 %id, %start
  %index = shl i32 %item, 1
  %next = add i32 %index, 1
  %from.a = getelementptr float, ptr addrspace(1) %in, i32 %index
  %from.b = getelementptr float, ptr addrspace(1) %in, i32 %next
  %a = load float, ptr addrspace(1) %from.a
  %b = load float, ptr addrspace(1) %from.b
  %difference = fsub float %a, %b
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %difference, ptr addrspace(1) %to
  ret void
}

; Results of arithmetic are never signalling NaNs, whichever of them is chosen.
; CHECK-LABEL: largest:
; CHECK-NOT: v_{{(dual_)?}}max_f32
; CHECK:     v_max3_f32
define amdgpu_kernel void @largest(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %data, i32 %id
  %x = load float, ptr addrspace(1) %at
  %square = fmul float %x, %x
  %less = fsub float 0.25, %x
  %is.early = icmp ult i32 %id, 20
  %either = select i1 %is.early, float %less, float -1.0
  %two = call float @llvm.maxnum.f32(float %square, float %either)
  %three = call float @llvm.maxnum.f32(float %two, float 0.125)
  store float %three, ptr addrspace(1) %at
  ret void
}

; CHECK-LABEL: short_dividend:
; CHECK-NOT: f64
; CHECK:     s_endpgm
define amdgpu_kernel void @short_dividend(ptr addrspace(1) %dividends, ptr addrspace(1) %divisors) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %dividends, i32 %id
  %short = load i32, ptr addrspace(1) %from
  %n = zext i32 %short to i64
  %at = getelementptr i64, ptr addrspace(1) %divisors, i32 %id
  %d = load i64, ptr addrspace(1) %at
  %quotient = udiv i64 %n, %d
  %remainder = urem i64 %n, %d
  %raised = shl i64 %quotient, 32
  %both = or i64 %raised, %remainder
  store i64 %both, ptr addrspace(1) %at
  ret void
}

; Clamping needs the long form, which takes no literal before GFX10. On gfx803, llc 22 drops the clamp.
; LAUNCH: gfx900,gfx942 saturating 1 64 i32[64]:0..300
; CHECK-LABEL: saturating:
; CHECK: v_sub_nc_u32_e64 {{.*}}0x70 clamp
define amdgpu_kernel void @saturating(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %less = call i32 @llvm.usub.sat.i32(i32 %x, i32 112)
  store i32 %less, ptr addrspace(1) %at
  ret void
}
