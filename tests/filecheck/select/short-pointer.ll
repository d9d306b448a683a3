; An address in space 6 takes its high half from the function. This is where the simulator puts the first buffer.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i32[1024] i32[128]
; CHECK: {{[ ,]48$}}
define amdgpu_kernel void @run(ptr addrspace(1) %in, ptr addrspace(1) %out) "amdgpu-32bit-address-high-bits"="0x30" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = getelementptr i32, ptr addrspace(1) %in, i32 100
  %address = ptrtoint ptr addrspace(1) %inside to i32
  %short = inttoptr i32 %address to ptr addrspace(6)
  %uniform = load i32, ptr addrspace(6) %short
  %own = getelementptr i32, ptr addrspace(6) %short, i32 %id
  %long = addrspacecast ptr addrspace(6) %own to ptr addrspace(4)
  %divergent = load i32, ptr addrspace(4) %long
  %sum = add i32 %uniform, %divergent
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}
