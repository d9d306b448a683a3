; Every kind of section, relocation and kernel argument that an ordinary code object has.
target triple = "amdgcn-amd-amdhsa"

@table = addrspace(4) constant [2 x i32] [i32 1, i32 2]
@cursor = addrspace(1) global ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 4)
@zeros = internal addrspace(1) global [10 x i32] zeroinitializer
@tile = addrspace(3) global [10 x i32] undef

define internal i32 @successor(i32 %a) noinline {
  %r = add i32 %a, 1
  ret i32 %r
}

define amdgpu_kernel void @lookup(ptr addrspace(1) noalias readonly %input, i32 %index, ptr addrspace(3) align 8 %shared,
                                  ptr addrspace(4) byref([3 x i32]) %record, ptr %flat) {
  %slot = getelementptr i32, ptr addrspace(4) @table, i32 %index
  %entry = load i32, ptr addrspace(4) %slot
  %next = call i32 @successor(i32 %entry)
  store i32 %next, ptr addrspace(1) @cursor
  store i32 %next, ptr addrspace(1) @zeros
  store i32 %next, ptr addrspace(3) @tile
  ret void
}
