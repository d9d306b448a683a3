; Each element of a masked access has a branch of its own.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i32[1024] i32[4096] i32=5
; CHECK-DAG: s_and_saveexec_b64
; CHECK-DAG: global_load_dword {{.*}} offset:{{.*}}
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from.a = getelementptr [64 x <4 x i32>], ptr addrspace(1) %in, i32 0, i32 %id
  %a = load <4 x i32>, ptr addrspace(1) %from.a
  %from.b = getelementptr [64 x <4 x i32>], ptr addrspace(1) %in, i32 1, i32 %id
  %b = load <4 x i32>, ptr addrspace(1) %from.b
  %mask = icmp slt <4 x i32> %a, zeroinitializer
  %far = getelementptr i8, ptr addrspace(1) %from.a, i32 2048
  %r0 = call <4 x i32> @llvm.masked.load.v4i32.p1(ptr addrspace(1) align 4 %far, <4 x i1> %mask, <4 x i32> %b)
  call void @llvm.masked.store.v4i32.p1(<4 x i32> %a, ptr addrspace(1) align 4 %far, <4 x i1> %mask)
  %indices = and <4 x i32> %b, splat (i32 255)
  %pointers = getelementptr i32, ptr addrspace(1) %in, <4 x i32> %indices
  %r1 = call <4 x i32> @llvm.masked.gather.v4i32.v4p1(<4 x ptr addrspace(1)> align 4 %pointers, <4 x i1> %mask, <4 x i32> %a)
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store <4 x i32> %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store <4 x i32> %r1, ptr addrspace(1) %to1
  ret void
}
