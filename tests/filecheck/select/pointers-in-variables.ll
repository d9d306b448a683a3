; The loader fills in the pointers within variables, to data and to code.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i32[64]
; CHECK-DAG: .quad numbers+8
; CHECK-DAG: .quad triple
@numbers = protected addrspace(1) global [4 x i32] [i32 2, i32 3, i32 5, i32 7]
@links = protected addrspace(1) global { ptr addrspace(1), ptr } { ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @numbers, i32 2), ptr @triple }

define protected i32 @triple(i32 %x) {
  %y = mul i32 %x, 3
  ret i32 %y
}

define amdgpu_kernel void @run(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %both = load { ptr addrspace(1), ptr }, ptr addrspace(1) @links
  %data = extractvalue { ptr addrspace(1), ptr } %both, 0
  %code = extractvalue { ptr addrspace(1), ptr } %both, 1
  %which = and i32 %id, 1
  %from = getelementptr i32, ptr addrspace(1) %data, i32 %which
  %x = load i32, ptr addrspace(1) %from
  %y = call i32 %code(i32 %x)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %y, ptr addrspace(1) %to
  ret void
}
