; GFX12's sparse products.
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1200 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: v_swmmac_f32_16x16x32_f16
; CHECK-DAG: v_swmmac_f32_16x16x32_bf16
; CHECK-DAG: v_swmmac_f16_16x16x32_f16
; CHECK-DAG: v_swmmac_bf16_16x16x32_bf16
; CHECK-DAG: v_swmmac_i32_16x16x32_iu8 {{.*}} neg_lo:[1,0,0] clamp
; CHECK-DAG: v_swmmac_i32_16x16x32_iu4
; CHECK-DAG: v_swmmac_i32_16x16x64_iu4
; CHECK-DAG: v_swmmac_f32_16x16x32_fp8_fp8
; CHECK-DAG: v_swmmac_f32_16x16x32_fp8_bf8
; CHECK-DAG: v_swmmac_f32_16x16x32_bf8_fp8
; CHECK-DAG: v_swmmac_f32_16x16x32_bf8_bf8
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.e = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %e = load i32, ptr addrspace(1) %from.e
  %from.c = getelementptr [64 x <2 x i32>], ptr addrspace(1) %in, i32 1, i32 %id
  %c = load <2 x i32>, ptr addrspace(1) %from.c
  %from.d = getelementptr [64 x <4 x i32>], ptr addrspace(1) %in, i32 2, i32 %id
  %d = load <4 x i32>, ptr addrspace(1) %from.d
  %from.wide = getelementptr [64 x <16 x i16>], ptr addrspace(1) %in, i32 3, i32 %id
  %wide = load <16 x i16>, ptr addrspace(1) %from.wide
  %b = and <16 x i16> %wide, splat (i16 16383)
  %a = shufflevector <16 x i16> %b, <16 x i16> poison, <8 x i32> <i32 8, i32 9, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %ah = bitcast <8 x i16> %a to <8 x half>
  %bh = bitcast <16 x i16> %b to <16 x half>
  %low = and i32 %e, 1431655765
  %indices = or i32 %low, -2004318072
  %index = trunc i32 %indices to i16
  %r0 = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x32.f16.v8f32.v8f16.v16f16.i16(<8 x half> %ah, <16 x half> %bh, <8 x float> zeroinitializer, i16 %index)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <8 x float> %r0, ptr addrspace(1) %to0
  %r1 = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x32.bf16.v8f32.v8i16.v16i16.i16(<8 x i16> %a, <16 x i16> %b, <8 x float> %r0, i16 %index)
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <8 x float> %r1, ptr addrspace(1) %to1
  %r2 = call <8 x half> @llvm.amdgcn.swmmac.f16.16x16x32.f16.v8f16.v8f16.v16f16.i16(<8 x half> %ah, <16 x half> %bh, <8 x half> %ah, i16 %index)
  %to2 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store <8 x half> %r2, ptr addrspace(1) %to2
  %r3 = call <8 x i16> @llvm.amdgcn.swmmac.bf16.16x16x32.bf16.v8i16.v8i16.v16i16.i16(<8 x i16> %a, <16 x i16> %b, <8 x i16> %a, i16 %index)
  %to3 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store <8 x i16> %r3, ptr addrspace(1) %to3
  %r4 = call <8 x i32> @llvm.amdgcn.swmmac.i32.16x16x32.iu8.v8i32.v2i32.v4i32.i16(i1 true, <2 x i32> %c, i1 false, <4 x i32> %d, <8 x i32> zeroinitializer, i16 %index, i1 true)
  %to4 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 4, i32 %id
  store <8 x i32> %r4, ptr addrspace(1) %to4
  %r5 = call <8 x i32> @llvm.amdgcn.swmmac.i32.16x16x32.iu4.v8i32.i32.v2i32.i16(i1 false, i32 %e, i1 true, <2 x i32> %c, <8 x i32> %r4, i16 %index, i1 false)
  %to5 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 5, i32 %id
  store <8 x i32> %r5, ptr addrspace(1) %to5
  %r6 = call <8 x i32> @llvm.amdgcn.swmmac.i32.16x16x64.iu4.v8i32.v2i32.v4i32.i32(i1 true, <2 x i32> %c, i1 true, <4 x i32> %d, <8 x i32> %r5, i32 %indices, i1 false)
  %to6 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 6, i32 %id
  store <8 x i32> %r6, ptr addrspace(1) %to6
  %r7 = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x32.fp8.fp8.v8f32.v2i32.v4i32.i16(<2 x i32> %c, <4 x i32> %d, <8 x float> zeroinitializer, i16 %index)
  %to7 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 7, i32 %id
  store <8 x float> %r7, ptr addrspace(1) %to7
  %r8 = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x32.fp8.bf8.v8f32.v2i32.v4i32.i16(<2 x i32> %c, <4 x i32> %d, <8 x float> zeroinitializer, i16 %index)
  %to8 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 8, i32 %id
  store <8 x float> %r8, ptr addrspace(1) %to8
  %r9 = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x32.bf8.fp8.v8f32.v2i32.v4i32.i16(<2 x i32> %c, <4 x i32> %d, <8 x float> zeroinitializer, i16 %index)
  %to9 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 9, i32 %id
  store <8 x float> %r9, ptr addrspace(1) %to9
  %r10 = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x32.bf8.bf8.v8f32.v2i32.v4i32.i16(<2 x i32> %c, <4 x i32> %d, <8 x float> zeroinitializer, i16 %index)
  %to10 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 10, i32 %id
  store <8 x float> %r10, ptr addrspace(1) %to10
  ret void
}
