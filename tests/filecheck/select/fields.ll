; A byte or half is read where it lies.
; RUN: wavecc compile --target gfx803 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,SDWA
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,SDWA,GFX9,D16
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,D16,GFX11
; LAUNCH: gfx803,gfx900,gfx942,gfx1030 bytes 1 64 i32[256] i32[256]
; LAUNCH: gfx803,gfx900,gfx1100,gfx1200 halves 1 64 f16[256] f32[256] f16[256]
; LAUNCH: gfx900,gfx1100 stores 1 64 i32[64] u8[1024]

; CHECK-LABEL: bytes:
; SDWA-DAG: v_xor_b32_sdwa {{.*}}_sel:BYTE_1
; SDWA-DAG: v_max_i32_sdwa {{.*}}sext(v{{[0-9]+}}){{.*}}_sel:WORD_1
; GFX9-DAG: v_cmp_{{.*}}_sdwa {{.*}}_sel:BYTE_0
define amdgpu_kernel void @bytes(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x i32>, ptr addrspace(1) %in, i32 %id
  %pair = load <2 x i32>, ptr addrspace(1) %from
  %a = extractelement <2 x i32> %pair, i32 0
  %b = extractelement <2 x i32> %pair, i32 1
  %shifted = lshr i32 %a, 8
  %second = and i32 %shifted, 255
  %mixed = xor i32 %second, %b
  %top = ashr i32 %a, 16
  %most = call i32 @llvm.smax.i32(i32 %top, i32 %id)
  %first = and i32 %b, 255
  %is.low = icmp ult i32 %first, %id
  %chosen = select i1 %is.low, i32 %mixed, i32 %most
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %chosen, ptr addrspace(1) %to
  ret void
}

; CHECK-LABEL: halves:
; SDWA-DAG: v_cvt_f32_f16_sdwa {{.*}}src0_sel:WORD_1
; SDWA-DAG: v_mul_f16_sdwa {{.*}}_sel:WORD_1
; GFX11-DAG: v_cvt_f32_f16_e32 v{{[0-9]+}}, v{{[0-9]+}}.h
; GFX11-DAG: v_mul_f16_e32 {{.*}}.h
define amdgpu_kernel void @halves(ptr addrspace(1) %in, ptr addrspace(1) %wide, ptr addrspace(1) %narrow) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x half>, ptr addrspace(1) %in, i32 %id
  %pair = load <2 x half>, ptr addrspace(1) %from
  %low = extractelement <2 x half> %pair, i32 0
  %high = extractelement <2 x half> %pair, i32 1
  %widened = fpext half %high to float
  %to.wide = getelementptr float, ptr addrspace(1) %wide, i32 %id
  store float %widened, ptr addrspace(1) %to.wide
  %product = fmul half %low, %high
  %to.narrow = getelementptr half, ptr addrspace(1) %narrow, i32 %id
  store half %product, ptr addrspace(1) %to.narrow
  ret void
}

; CHECK-LABEL: stores:
; D16-DAG: global_store_{{(short_d16_hi|d16_hi_b16)}}
; D16-DAG: global_store_{{(byte_d16_hi|d16_hi_b8)}}
define amdgpu_kernel void @stores(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %word = load i32, ptr addrspace(1) %from
  %high = lshr i32 %word, 16
  %half = trunc i32 %high to i16
  %byte = trunc i32 %high to i8
  %to.half = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i16 %half, ptr addrspace(1) %to.half
  %to.byte = getelementptr i8, ptr addrspace(1) %to.half, i32 5
  store i8 %byte, ptr addrspace(1) %to.byte
  ret void
}
