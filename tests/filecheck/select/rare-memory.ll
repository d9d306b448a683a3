; LDS counters, the float environment and fat pointers, run against llc's code.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx803,gfx900,gfx1100 counted 1 64 i32[1024] i32[1024]
; LAUNCH: gfx900,gfx1100 rounded 1 64 f32[1024] i32[1024]
; LAUNCH: gfx900,gfx942,gfx1100 fat 1 64 i32[1024] i32[1024] i32=3
; CHECK: ds_append
; CHECK: s_setreg
; CHECK: buffer_atomic_add
@counter = internal addrspace(3) global [2 x i32] poison

define amdgpu_kernel void @counted(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %second = getelementptr i32, ptr addrspace(3) @counter, i32 1
  store i32 100, ptr addrspace(3) %second
  %is.some = icmp ult i32 %id, 21
  br i1 %is.some, label %some, label %done
some:
  %r0 = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) %second, i1 false)
  %r1 = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) %second, i1 false)
  %r2 = call i32 @llvm.amdgcn.ds.consume.p3(ptr addrspace(3) %second, i1 false)
  %r3 = load i32, ptr addrspace(3) %second
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store i32 %r0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %r1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %r2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 3, i32 %id
  store i32 %r3, ptr addrspace(1) %to3
  br label %done
done:
  ret void
}

; The sum is rounded towards zero.
define amdgpu_kernel void @rounded(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %before = call i64 @llvm.get.fpenv.i64()
  %changed = or i64 %before, 3
  call void @llvm.set.fpenv.i64(i64 %changed)
  %a = load volatile float, ptr addrspace(1) %in
  %wide = uitofp i32 %id to float
  %sum = fadd float %a, %wide
  %to0 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 0, i32 %id
  store volatile float %sum, ptr addrspace(1) %to0
  %during = call i32 @llvm.get.fpmode.i32()
  call void @llvm.set.fpenv.i64(i64 %before)
  %after = call i32 @llvm.get.fpmode.i32()
  %to1 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 1, i32 %id
  store i32 %during, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x [16 x i8]], ptr addrspace(1) %out, i32 2, i32 %id
  store i32 %after, ptr addrspace(1) %to2
  ret void
}

; A fat pointer goes round a loop and through a select, and reads zero past its buffer's end.
define amdgpu_kernel void @fat(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %source = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %in, i16 0, i64 640, i32 822243328)
  %target = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1(ptr addrspace(1) %out, i16 0, i64 4096, i32 822243328)
  %first = getelementptr i32, ptr addrspace(7) %source, i32 %id
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = phi ptr addrspace(7) [ %first, %entry ], [ %further, %loop ]
  %old = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %x = load i32, ptr addrspace(7) %at
  %sum = add i32 %old, %x
  %further = getelementptr i32, ptr addrspace(7) %at, i32 64
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %to = getelementptr [4 x i32], ptr addrspace(7) %target, i32 %id
  %is.odd = trunc i32 %id to i1
  %either = select i1 %is.odd, ptr addrspace(7) %to, ptr addrspace(7) %first
  %pair = load <2 x i32>, ptr addrspace(7) %either, align 4
  %before = atomicrmw add ptr addrspace(7) %to, i32 %sum syncscope("agent") monotonic
  %beside = getelementptr i32, ptr addrspace(7) %to, i32 1
  store i32 %before, ptr addrspace(7) %beside
  %rest = getelementptr i32, ptr addrspace(7) %to, i32 2
  store <2 x i32> %pair, ptr addrspace(7) %rest
  ret void
}
