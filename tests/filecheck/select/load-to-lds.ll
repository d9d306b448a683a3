; Loads straight to LDS. A scheduling barrier keeps the load after it in its place.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx942,gfx950 run 1 64 i32[1024] i32[1024]
; CHECK:      global_load_lds_dword {{.*}} offset:256
; CHECK:      buffer_load_dword {{.*}} lds
; CHECK:      s_waitcnt vmcnt(0)
; CHECK:      ds_read
; CHECK:      v_mul_lo_u32
; CHECK:      global_load_dword
@tile = internal addrspace(3) global [128 x i32] poison
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %from, ptr addrspace(3) @tile, i32 4, i32 256, i32 0)
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 4096, i32 159744)
  %offset = mul i32 %id, 12
  call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) @tile, i32 4, i32 %offset, i32 0, i32 0, i32 0)
  %at = getelementptr [2 x i32], ptr addrspace(3) @tile, i32 %id
  %both = load <2 x i32>, ptr addrspace(3) %at, align 4
  %x = extractelement <2 x i32> %both, i32 0
  %y = extractelement <2 x i32> %both, i32 1
  %product = mul i32 %x, %y
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %z = load i32, ptr addrspace(1) %from
  %r = sub i32 %product, %z
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r, ptr addrspace(1) %to0
  ret void
}
