; A product halfway between two bfloats, and addends too small for an f32 or an f64 to keep. They break the tie.
; FLAGS: --target gfx900
; FLAGS: --target gfx950
; FLAGS: --target cypress
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr <4 x bfloat>, ptr addrspace(1) %all, i32 %id
  %operands = load <4 x bfloat>, ptr addrspace(1) %row
  %a = extractelement <4 x bfloat> %operands, i32 0
  %b = extractelement <4 x bfloat> %operands, i32 1
  %c = extractelement <4 x bfloat> %operands, i32 2
  %sum = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)
  %result = insertelement <4 x bfloat> %operands, bfloat %sum, i32 3
  store <4 x bfloat> %result, ptr addrspace(1) %row
  ret void
}
