; The factor and the addend are the same number in different registers, so only one fits on the constant bus.
; FLAGS: --target gfx700
; FLAGS: --target gfx942
; FLAGS: --target gfx1100
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr addrspace(1) %all, i32 %id
  %value = load i32, ptr addrspace(1) %own
  %wide = zext i32 %value to i64
  %product = mul i64 %wide, 1000
  %sum = add i64 %product, 1000
  store i64 %sum, ptr addrspace(1) %own
  ret void
}
