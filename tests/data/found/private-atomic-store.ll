; Scratch takes a dword at a time here. Splitting an atomic access to it is safe, since no other lane looks.
; FLAGS: --target gfx803
; FLAGS: --target gfx908
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slots = alloca [2 x i64], addrspace(5)
  %slot = getelementptr i64, ptr addrspace(5) %slots, i32 %id
  %own = getelementptr i64, ptr addrspace(1) %all, i32 %id
  store atomic i64 30064771081, ptr addrspace(5) %slot monotonic, align 8
  %again = load atomic i64, ptr addrspace(5) %slot monotonic, align 8
  store i64 %again, ptr addrspace(1) %own
  ret void
}
