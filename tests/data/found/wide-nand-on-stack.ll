; A nand inverts the bits above the first 64 too.
; FLAGS: --target gfx900
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %slot = alloca i128, addrspace(5)
  %value = load i128, ptr addrspace(1) %all, align 4
  store i128 %value, ptr addrspace(5) %slot
  %old = atomicrmw nand ptr addrspace(5) %slot, i128 %value monotonic
  %new = load i128, ptr addrspace(5) %slot
  store i128 %new, ptr addrspace(1) %all, align 4
  ret void
}
