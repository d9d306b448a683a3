; -0 is less than +0, though the comparisons of the R600 family take them for equal.
; FLAGS: --target cypress
; FLAGS: --target cayman
; FLAGS: --target gfx600
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <4 x float>, ptr addrspace(1) %all, i32 %id
  %row = load <4 x float>, ptr addrspace(1) %own
  %a = extractelement <4 x float> %row, i32 0
  %b = extractelement <4 x float> %row, i32 1
  %wide_a = fpext float %a to double
  %wide_b = fpext float %b to double
  %least = call float @llvm.minimum(float %a, float %b)
  %wide = call double @llvm.maximumnum(double %wide_a, double %wide_b)
  %greatest = fptrunc double %wide to float
  %some = insertelement <4 x float> %row, float %least, i32 2
  %both = insertelement <4 x float> %some, float %greatest, i32 3
  store <4 x float> %both, ptr addrspace(1) %own
  ret void
}
