; An LDS access, a branch and a global access need a wait on GFX10.1, even with a flat access after the first.
; FLAGS: --target gfx1010
@shared = internal addrspace(3) global [2 x i32] poison, align 4

define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  %global = addrspacecast ptr addrspace(1) %own to ptr
  %local = addrspacecast ptr addrspace(3) %slot to ptr
  %first = icmp eq i32 %id, 0
  %either = select i1 %first, ptr %local, ptr %global
  store volatile i32 5, ptr addrspace(3) %slot
  %value = load volatile i32, ptr %either
  %small = icmp ult i32 %value, 6
  br i1 %small, label %write, label %done
write:
  store i32 %value, ptr addrspace(1) %own
  br label %done
done:
  ret void
}
