define amdgpu_kernel void @fill(ptr addrspace(1) %out, float %value) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %value, ptr addrspace(1) %slot
  ret void
}
