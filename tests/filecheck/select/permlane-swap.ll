; One instruction rewrites both operands.
; RUN: wavecc compile --target gfx950 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx950 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: v_permlane16_swap_b32
; CHECK-DAG: v_permlane32_swap_b32
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x i32], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load i32, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x i32], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load i32, ptr addrspace(1) %from.b
  %rows = call { i32, i32 } @llvm.amdgcn.permlane16.swap(i32 %a, i32 %b, i1 false, i1 false)
  %halves = call { i32, i32 } @llvm.amdgcn.permlane32.swap(i32 %a, i32 %a, i1 false, i1 false)
  %r0 = extractvalue { i32, i32 } %rows, 0
  %r1 = extractvalue { i32, i32 } %rows, 1
  %r2 = extractvalue { i32, i32 } %halves, 0
  %r3 = extractvalue { i32, i32 } %halves, 1
  %to0 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [4 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store i32 %r3, ptr addrspace(1) %to3
  ret void
}
