; Before GFX9, the test for whether the atomic reaches the stack reads the queue, so the call must pass that on.
; FLAGS: --target gfx700
; FLAGS: --target gfx803
; FLAGS: --target gfx1100
define internal void @count(ptr %counter) noinline {
  %old = atomicrmw add ptr %counter, i32 1 monotonic
  ret void
}

define amdgpu_kernel void @test(ptr addrspace(1) %all) {
  %counter = addrspacecast ptr addrspace(1) %all to ptr
  call void @count(ptr %counter)
  call void @count(ptr %counter)
  ret void
}
