; Only once the slots are promoted is it known that these atomics are private and in LDS, which decides their expansion.
; FLAGS: --target gfx803
; FLAGS: --target gfx942
; FLAGS: --target gfx1200 -O0
@shared = internal addrspace(3) global double undef

define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %own = alloca i32, addrspace(5)
  %slots = alloca [2 x ptr], addrspace(5)
  %second = getelementptr ptr, ptr addrspace(5) %slots, i32 1
  store i32 40, ptr addrspace(5) %own
  store double 1.0, ptr addrspace(3) @shared
  %flat = addrspacecast ptr addrspace(5) %own to ptr
  store ptr %flat, ptr addrspace(5) %slots
  store ptr addrspacecast (ptr addrspace(3) @shared to ptr), ptr addrspace(5) %second
  %p = load ptr, ptr addrspace(5) %slots
  %q = load ptr, ptr addrspace(5) %second
  %a = atomicrmw add ptr %p, i32 2 monotonic
  %b = atomicrmw fadd ptr %q, double 2.0 monotonic
  %integer = load i32, ptr %p
  %real = load double, ptr %q
  %whole = fptosi double %real to i32
  %sum = add i32 %integer, %whole
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
