; Lane 3 waits for the other side, and keeps its id in the register that the result of the write takes.
; FLAGS: --target gfx900
; FLAGS: --target gfx600 -O0
; FLAGS: --target gfx1100
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
  %old = load volatile i32, ptr addrspace(1) %own
  %first = icmp ult i32 %id, 2
  br i1 %first, label %low, label %high
low:
  %one = call i32 @llvm.amdgcn.writelane(i32 99, i32 3, i32 5)
  %lane = call i32 @llvm.amdgcn.readfirstlane(i32 %old)
  %two = call i32 @llvm.amdgcn.writelane(i32 77, i32 %lane, i32 %one)
  store volatile i32 %two, ptr addrspace(1) %own
  ret void
high:
  %sum = add i32 %id, %old
  store volatile i32 %sum, ptr addrspace(1) %own
  ret void
}
