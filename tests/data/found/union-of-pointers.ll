; A union holds a flat pointer to LDS and later a global one. The first must not be taken for global too.
; FLAGS: --target gfx900 --verify
; FLAGS: --target gfx1100 -O0
@shared = internal addrspace(3) global i32 poison
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
  %union = alloca i64, addrspace(5)
  store i32 7, ptr addrspace(3) @shared
  store ptr addrspacecast (ptr addrspace(3) @shared to ptr), ptr addrspace(5) %union
  %flat = load ptr, ptr addrspace(5) %union
  %value = load i32, ptr %flat
  store ptr addrspace(1) %all, ptr addrspace(5) %union
  %global = load ptr addrspace(1), ptr addrspace(5) %union
  store i32 %value, ptr addrspace(1) %global
  ret void
}
