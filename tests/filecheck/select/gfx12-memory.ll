; Transposing loads, float atomics, a reserved cache hint, a vector of bytes, the program counter and thread traces.
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s
; CHECK-DAG: global_load_tr_b64
; CHECK-DAG: global_load_tr_b128
; CHECK-DAG: global_atomic_min_num_f32
; CHECK-DAG: flat_atomic_{{max_num_f32|cmpswap}}
; CHECK-DAG: buffer_load_b32 {{.*}} offen{{$}}
; CHECK-DAG: buffer_load_b64
; CHECK-DAG: s_sext_i32_i16
; CHECK-DAG: s_ttracedata{{$}}
; CHECK-DAG: s_ttracedata_imm 0x5
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
  %flat = load ptr, ptr addrspace(1) %in
  %local = inttoptr i32 %n to ptr addrspace(3)
  %buffer = load ptr addrspace(8), ptr addrspace(1) %out
  call void @llvm.amdgcn.s.ttracedata(i32 %n)
  call void @llvm.amdgcn.s.ttracedata.imm(i16 5)
  %r0 = call <2 x i32> @llvm.amdgcn.global.load.tr.b64.v2i32(ptr addrspace(1) %from)
  %to0 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <2 x i32> %r0, ptr addrspace(1) %to0
  %r1 = call <8 x half> @llvm.amdgcn.global.load.tr.b128.v8f16(ptr addrspace(1) %from)
  %to1 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <8 x half> %r1, ptr addrspace(1) %to1
  %r2 = call float @llvm.amdgcn.global.atomic.fmin.num.f32.p1(ptr addrspace(1) %from, float 1.0)
  %to2 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store float %r2, ptr addrspace(1) %to2
  %r3 = call float @llvm.amdgcn.flat.atomic.fmax.num.f32.p0(ptr %flat, float 1.0)
  %to3 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store float %r3, ptr addrspace(1) %to3
  %r4 = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %id, i32 0, i32 7)
  %to4 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 4, i32 %id
  store i32 %r4, ptr addrspace(1) %to4
  %r5 = call <8 x i8> @llvm.amdgcn.raw.ptr.buffer.load.v8i8(ptr addrspace(8) %buffer, i32 %id, i32 0, i32 0)
  %to5 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 5, i32 %id
  store <8 x i8> %r5, ptr addrspace(1) %to5
  %r6 = call i64 @llvm.amdgcn.s.getpc()
  %to6 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 6, i32 %id
  store i64 %r6, ptr addrspace(1) %to6
  %r7 = call ptr @llvm.amdgcn.addrspacecast.nonnull.p0.p3(ptr addrspace(3) %local)
  %to7 = getelementptr [64 x [32 x i8]], ptr addrspace(1) %out, i32 7, i32 %id
  store ptr %r7, ptr addrspace(1) %to7
  ret void
}
