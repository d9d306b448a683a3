; A tied product keeps the other halves of its addend, even of one that is zero.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx1100 run 1 64 i32[4096] i32[8192] i32=5
; CHECK-DAG: v_wmma_f16_16x16x16_f16 [[SUM:v\[[0-9:]+\]]], {{.*}}, [[SUM]]{{$}}
; CHECK-DAG: v_wmma_f16_16x16x16_f16 {{.*}} op_sel:[0,0,1]
; CHECK-DAG: v_wmma_bf16_16x16x16_bf16 [[OTHER:v\[[0-9:]+\]]], {{.*}}, [[OTHER]]
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = and i32 %id, 15
  %from = getelementptr <16 x i16>, ptr addrspace(1) %in, i32 %row
  %bits = load <16 x i16>, ptr addrspace(1) %from
  %b = and <16 x i16> %bits, splat (i16 16383)
  %a = bitcast <16 x i16> %b to <16 x half>
  %r0 = call <16 x half> @llvm.amdgcn.wmma.f16.16x16x16.f16.tied.v16f16.v16f16(<16 x half> %a, <16 x half> %a, <16 x half> zeroinitializer, i1 false)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <16 x half> %r0, ptr addrspace(1) %to0
  %r1 = call <16 x half> @llvm.amdgcn.wmma.f16.16x16x16.f16.tied.v16f16.v16f16(<16 x half> %a, <16 x half> %a, <16 x half> %r0, i1 true)
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <16 x half> %r1, ptr addrspace(1) %to1
  %r2 = call <16 x i16> @llvm.amdgcn.wmma.bf16.16x16x16.bf16.tied.v16i16.v16i16(<16 x i16> %b, <16 x i16> %b, <16 x i16> zeroinitializer, i1 true)
  %to2 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store <16 x i16> %r2, ptr addrspace(1) %to2
  ret void
}
