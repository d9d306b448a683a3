; The first product cannot move down to pair with the second, since the bitcast between them reads it.
; FLAGS: --target gfx900 --verify
; FLAGS: --target gfx1100 --verify
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr addrspace(1) %all, i32 %id
  %both = load <2 x half>, ptr addrspace(1) %own
  %x = extractelement <2 x half> %both, i32 0
  %y = extractelement <2 x half> %both, i32 1
  %a = fmul half %x, %x
  %low = bitcast half %a to i16
  %wide = zext i16 %low to i32
  %next = getelementptr i32, ptr addrspace(1) %own, i32 1
  store i32 %wide, ptr addrspace(1) %next
  %b = fmul half %y, %y
  %high = bitcast half %b to i16
  %one = insertelement <2 x i16> poison, i16 %low, i32 0
  %two = insertelement <2 x i16> %one, i16 %high, i32 1
  store <2 x i16> %two, ptr addrspace(1) %own
  ret void
}
