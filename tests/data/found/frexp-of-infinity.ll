; An infinity is its own fraction, and the device libraries count on an exponent of zero. GFX6's instructions give neither.
; FLAGS: --target gfx600
; FLAGS: --target gfx700
define amdgpu_kernel void @test(ptr addrspace(1) %singles, ptr addrspace(1) %doubles, ptr addrspace(1) %exponents) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %single.at = getelementptr float, ptr addrspace(1) %singles, i32 %id
  %double.at = getelementptr double, ptr addrspace(1) %doubles, i32 %id
  %first.at = getelementptr [2 x i32], ptr addrspace(1) %exponents, i32 %id, i32 0
  %second.at = getelementptr [2 x i32], ptr addrspace(1) %exponents, i32 %id, i32 1
  %single = load float, ptr addrspace(1) %single.at
  %double = load double, ptr addrspace(1) %double.at
  %negated = fneg double %double
  %narrow = call { float, i32 } @llvm.frexp.f32.i32(float %single)
  %wide = call { double, i32 } @llvm.frexp.f64.i32(double %negated)
  %narrow.fraction = extractvalue { float, i32 } %narrow, 0
  %narrow.exponent = extractvalue { float, i32 } %narrow, 1
  %wide.fraction = extractvalue { double, i32 } %wide, 0
  %wide.exponent = extractvalue { double, i32 } %wide, 1
  store float %narrow.fraction, ptr addrspace(1) %single.at
  store double %wide.fraction, ptr addrspace(1) %double.at
  store i32 %narrow.exponent, ptr addrspace(1) %first.at
  store i32 %wide.exponent, ptr addrspace(1) %second.at
  ret void
}
