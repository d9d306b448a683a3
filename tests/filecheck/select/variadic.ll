; Further arguments lie in the caller's frame at multiples of four bytes, as in llc's code.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 run 1 64 i64[64] i32=3
; CHECK: s_swappc_b64
define internal i64 @sum(i32 %first, ...) noinline {
  %list = alloca ptr, addrspace(5)
  %copy = alloca ptr, addrspace(5)
  call void @llvm.va_start.p5(ptr addrspace(5) %list)
  call void @llvm.va_copy.p5(ptr addrspace(5) %copy, ptr addrspace(5) %list)
  %at = load ptr, ptr addrspace(5) %copy
  %small = load i8, ptr %at
  %then = getelementptr i8, ptr %at, i32 4
  %large = load i64, ptr %then, align 4
  call void @llvm.va_end.p5(ptr addrspace(5) %list)
  %narrow = zext i8 %small to i32
  %product = mul i32 %narrow, %first
  %wide = zext i32 %product to i64
  %sum = add i64 %wide, %large
  ret i64 %sum
}

define amdgpu_kernel void @run(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i64, ptr addrspace(1) %data, i32 %id
  %small = trunc i32 %id to i8
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i64, ptr addrspace(1) %at
  %new = call i64 (i32, ...) @sum(i32 %i, i8 %small, i64 %old)
  store i64 %new, ptr addrspace(1) %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
