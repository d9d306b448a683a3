; Variables and constant expressions for the mutation fuzzer to start from.
%record = type <{ i8, <3 x i7>, [2 x double] }>
@a = addrspace(1) global %record <{ i8 1, <3 x i7> splat (i7 5), [2 x double] [double 0x7FF8000000000000, double -1.5] }>, align 2
@b = addrspace(4) constant { i64, i128 } { i64 add (i64 ptrtoint (ptr addrspace(1) @a to i64), i64 8), i128 -2 }
@c = alias i8, getelementptr (%record, ptr addrspace(1) @a, i32 0, i32 2, i32 1)
@lds = internal addrspace(3) global [8 x i32] poison, align 16
define amdgpu_kernel void @use(ptr addrspace(1) %out) {
  %x = load i32, ptr addrspacecast (ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @lds, i32 2) to ptr)
  store i32 %x, ptr addrspace(1) @c
  store ptr addrspace(4) @b, ptr addrspace(1) %out
  ret void
}
