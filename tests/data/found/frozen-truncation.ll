; A frozen value may be any of its type, but none beyond it, whatever was promised about the value it was cut from.
; FLAGS: --target gfx900
; FLAGS: --target gfx900 -O0
; FLAGS: --target cypress
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %second = getelementptr i32, ptr addrspace(1) %all, i32 1
  %a = load i32, ptr addrspace(1) %all
  %b = load i32, ptr addrspace(1) %second
  %byte = and i32 %a, 255
  %poison = sub nuw i32 %byte, %b
  %cut = trunc i32 %poison to i8
  %frozen = freeze i8 %cut
  %wide = zext i8 %frozen to i32
  %above = call i32 @llvm.umax(i32 %wide, i32 %b)
  store i32 %above, ptr addrspace(1) %all
  %half = trunc i32 %poison to i16
  %pair = insertelement <2 x i16> zeroinitializer, i16 %half, i32 0
  %frozen.pair = freeze <2 x i16> %pair
  %lane = extractelement <2 x i16> %frozen.pair, i32 0
  %wide.lane = zext i16 %lane to i32
  %lane.above = call i32 @llvm.umax(i32 %wide.lane, i32 %b)
  store i32 %lane.above, ptr addrspace(1) %second
  ret void
}
