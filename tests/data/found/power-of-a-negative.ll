; A negative base has whole powers. The result is rounded to a half, which hides the hardware's error, and a NaN is 99.
; FLAGS: --target gfx900
; FLAGS: --target gfx1100 --denormals flush
; FLAGS: --target cypress
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr <2 x float>, ptr addrspace(1) %all, i32 %id
  %operands = load <2 x float>, ptr addrspace(1) %row
  %x = extractelement <2 x float> %operands, i32 0
  %y = extractelement <2 x float> %operands, i32 1
  %power = call float @llvm.pow(float %x, float %y)
  %short = fptrunc float %power to half
  %rounded = fpext half %short to float
  %is.nan = fcmp uno float %power, 0.0
  %result = select i1 %is.nan, float 99.0, float %rounded
  store float %result, ptr addrspace(1) %row
  ret void
}
