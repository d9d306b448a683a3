; FLAGS: --target gfx900
; FLAGS: --target gfx1100
; FLAGS: --target gfx1200 -O0
; Half of the lanes free an array while the others keep theirs, and then all allocate again.
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %count = add i32 %id, 1
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %join ]
  %sum = phi i32 [ 0, %entry ], [ %total, %join ]
  %saved = call ptr addrspace(5) @llvm.stacksave.p5()
  %array = alloca i32, i32 %count, addrspace(5)
  store volatile i32 %round, ptr addrspace(5) %array
  %mixed = xor i32 %id, %round
  %frees = trunc i32 %mixed to i1
  br i1 %frees, label %free, label %middle
free:
  call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
  br label %middle
middle:
  %other = alloca i32, i32 %count, align 16, addrspace(5)
  store volatile i32 1000000, ptr addrspace(5) %other
  br i1 %frees, label %join, label %keep
keep:
  %kept = load volatile i32, ptr addrspace(5) %array
  br label %join
join:
  %value = phi i32 [ 0, %middle ], [ %kept, %keep ]
  call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
  %total = add i32 %sum, %value
  %next = add i32 %round, 1
  %done = icmp eq i32 %next, 1000
  br i1 %done, label %end, label %loop
end:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %total, ptr addrspace(1) %to
  ret void
}
