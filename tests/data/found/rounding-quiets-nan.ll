; The maximum ignores only a quiet NaN. The compiler, like LLVM, relies on the rounding to quiet it.
; FLAGS: --target gfx900
; FLAGS: --target gfx600
; FLAGS: --target gfx1200
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr double, ptr addrspace(1) %all, i32 %id
  %value = load double, ptr addrspace(1) %own
  %whole = call double @llvm.trunc(double %value)
  %greatest = call double @llvm.maximumnum(double %whole, double 1.0)
  store double %greatest, ptr addrspace(1) %own
  ret void
}
