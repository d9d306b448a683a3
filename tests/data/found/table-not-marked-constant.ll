; The loop's address becomes a pointer of unknown origin, which on R600 must still be able to lead to the table.
; FLAGS: --target cypress
; FLAGS: --target cayman
@table = addrspace(4) global [4 x i32] [i32 10, i32 20, i32 30, i32 40]

define amdgpu_kernel void @test(ptr addrspace(1) %all) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
  %count = load i32, ptr addrspace(1) %own
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %at = getelementptr inbounds i32, ptr addrspace(4) @table, i32 %index
  %element = load i32, ptr addrspace(4) %at
  %sum = add i32 %before, %element
  %next = add nuw nsw i32 %index, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  store i32 %sum, ptr addrspace(1) %own
  ret void
}
