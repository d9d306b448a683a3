; R600 reads constants and buffers through different resources, and here a global pointer may lead to either.
; FLAGS: --target cypress
; FLAGS: --target cayman -O0
@table = addrspace(4) constant [4 x i32] [i32 10, i32 20, i32 30, i32 40]

define amdgpu_kernel void @test(ptr addrspace(1) %all) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = icmp ult i32 %id, 2
  %either = select i1 %first, ptr addrspace(1) addrspacecast (ptr addrspace(4) @table to ptr addrspace(1)), ptr addrspace(1) %all
  %at = getelementptr i32, ptr addrspace(1) %either, i32 %id
  %element = load i32, ptr addrspace(1) %at
  %sum = add i32 %element, 1
  %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
  store i32 %sum, ptr addrspace(1) %own
  ret void
}
