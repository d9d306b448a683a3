; The atomic instructions do not work on scratch, where the first lane's flat pointer leads.
; FLAGS: --target gfx803
; FLAGS: --target gfx1030 -O0
; FLAGS: --target gfx1200
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = alloca i64, addrspace(5)
  store i64 40, ptr addrspace(5) %slot
  %own = getelementptr i64, ptr addrspace(1) %all, i32 %id
  %stack = addrspacecast ptr addrspace(5) %slot to ptr
  %global = addrspacecast ptr addrspace(1) %own to ptr
  %first = icmp eq i32 %id, 0
  %either = select i1 %first, ptr %stack, ptr %global
  %old = atomicrmw add ptr %either, i64 2 monotonic
  %pair = cmpxchg ptr %either, i32 42, i32 100 monotonic monotonic
  %new = load i64, ptr %either
  %sum = add i64 %old, %new
  store i64 %sum, ptr addrspace(1) %own
  ret void
}
