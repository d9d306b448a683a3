; The high half of a sign extension is the sign alone only if the source has at most 32 bits.
; FLAGS: --target gfx900
; FLAGS: --target cypress
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr addrspace(1) %all, i32 %id
  %narrow = load i48, ptr addrspace(1) %own, align 8
  %wide = sext i48 %narrow to i64
  %halves = bitcast i64 %wide to <2 x i32>
  %high = extractelement <2 x i32> %halves, i32 1
  store i32 %high, ptr addrspace(1) %own
  ret void
}
