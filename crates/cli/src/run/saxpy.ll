; y[i] = a * x[i] + y[i] for i < n, in work-groups of 64.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @saxpy(i32 %n, float %a, ptr addrspace(1) noalias readonly %x, ptr addrspace(1) noalias %y) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %group, 6
  %i = add i32 %first, %item
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %update, label %done

update:
  %index = zext i32 %i to i64
  %x.slot = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.slot = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %x.i = load float, ptr addrspace(1) %x.slot
  %y.i = load float, ptr addrspace(1) %y.slot
  %sum = call float @llvm.fmuladd.f32(float %a, float %x.i, float %y.i)
  store float %sum, ptr addrspace(1) %y.slot
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" }
