; The outer loop's header is empty. Were it skipped, the two loops would be one, and lanes would not meet between them.
; FLAGS: --target gfx900 --verify
; FLAGS: --target gfx1100 --verify
define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
  br label %outer
outer:
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %next, %inner ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %id
  br i1 %more, label %inner, label %tail
tail:
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %low = trunc i64 %lanes to i32
  %old = load i32, ptr addrspace(1) %own
  %moved = shl i32 %old, 4
  %new = or i32 %moved, %low
  store i32 %new, ptr addrspace(1) %own
  %again = icmp eq i32 %old, 0
  br i1 %again, label %outer, label %end
end:
  ret void
}
