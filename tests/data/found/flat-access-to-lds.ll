; A flat access may reach LDS, which on these processors takes 16 bytes only at a multiple of 16.
; FLAGS: --target gfx700
; FLAGS: --target gfx803
; FLAGS: --target gfx1010
@shared = internal addrspace(3) global [8 x i32] poison, align 16

define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <4 x i32>, ptr addrspace(1) %all, i32 %id
  %global = addrspacecast ptr addrspace(1) %own to ptr
  %local = addrspacecast ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @shared, i32 2) to ptr
  %first = icmp eq i32 %id, 0
  %either = select i1 %first, ptr %local, ptr %global
  store volatile <4 x i32> <i32 1, i32 2, i32 3, i32 4>, ptr %either, align 8
  %again = load volatile <4 x i32>, ptr %either, align 8
  store <4 x i32> %again, ptr addrspace(1) %own
  ret void
}
