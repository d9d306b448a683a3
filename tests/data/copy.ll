; A small kernel that names no triple.
define amdgpu_kernel void @copy(ptr addrspace(1) %out, i32 %value) {
  store i32 %value, ptr addrspace(1) %out
  ret void
}
