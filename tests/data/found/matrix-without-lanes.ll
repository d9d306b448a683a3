; A matrix instruction ignores EXEC, so the second wave must branch over it, however short the block is.
; FLAGS: --target gfx908
; FLAGS: --target gfx942
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
  %old = call <4 x i32> @llvm.amdgcn.mfma.i32.4x4x4i8(i32 1, i32 1, <4 x i32> zeroinitializer, i32 0, i32 0, i32 0)
  %first = icmp ult i32 %id, 64
  br i1 %first, label %product, label %join
product:
  %new = call <4 x i32> @llvm.amdgcn.mfma.i32.4x4x4i8(i32 2, i32 3, <4 x i32> %old, i32 0, i32 0, i32 0)
  br label %join
join:
  %sums = phi <4 x i32> [ %old, %entry ], [ %new, %product ]
  %sum = extractelement <4 x i32> %sums, i32 0
  store i32 %sum, ptr addrspace(1) %own
  ret void
}
