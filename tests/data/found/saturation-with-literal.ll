; Clamping needs the long encoding, which has no room for a literal before GFX10.
; FLAGS: --target gfx803
; FLAGS: --target gfx942
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
  %value = load i32, ptr addrspace(1) %own
  %more = call i32 @llvm.uadd.sat(i32 %value, i32 1024)
  %less = call i32 @llvm.usub.sat(i32 %more, i32 2000)
  store i32 %less, ptr addrspace(1) %own
  ret void
}
