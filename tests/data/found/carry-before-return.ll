; The callee's last VALU writes its carry to s[4:5], and the caller soon has an address there for a store.
; FLAGS: --target gfx900
; FLAGS: --target gfx900 -O0
define hidden i64 @multiply_add(i32 %a, i64 %c) noinline {
  %wide = zext i32 %a to i64
  %product = mul i64 %wide, %wide
  %sum = add i64 %product, %c
  ret i64 %sum
}

define amdgpu_kernel void @test(ptr addrspace(1) %all) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr addrspace(1) %all, i32 %id
  %old = load i64, ptr addrspace(1) %own
  %new = call i64 @multiply_add(i32 3, i64 %old)
  call void asm sideeffect "global_store_dwordx2 $0, $1, $2", "v,v,{s[4:5]}"(i32 0, i64 %new, ptr addrspace(1) %all)
  ret void
}
