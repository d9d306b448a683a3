; A load is reused in a later block, unless something on the way may write its bytes or let another lane's write in.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900 elsewhere 1 128 i32[1024] i32=3
; LAUNCH: gfx900 overlapping 1 128 i32[1024] i32=3
; LAUNCH: gfx900 next_time 1 128 i32[1024] i32=3

; CHECK-LABEL:   elsewhere:
; CHECK-COUNT-1: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @elsewhere(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [4 x i32], ptr addrspace(1) %data, i32 %id
  %near = getelementptr i8, ptr addrspace(1) %at, i32 2
  %beside = getelementptr i8, ptr addrspace(1) %at, i32 4
  %first = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = phi i32 [ %first, %entry ], [ %sum, %latch ]
  %again = load i32, ptr addrspace(1) %at
  %sum = add i32 %again, %old
  %is.odd = trunc i32 %sum to i1
  br i1 %is.odd, label %side, label %latch
side:
  store i32 %i, ptr addrspace(1) %beside
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %sum, ptr addrspace(1) %at
  ret void
}

; CHECK-LABEL:   overlapping:
; CHECK-COUNT-2: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @overlapping(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [4 x i32], ptr addrspace(1) %data, i32 %id
  %near = getelementptr i8, ptr addrspace(1) %at, i32 2
  %beside = getelementptr i8, ptr addrspace(1) %at, i32 4
  %first = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = phi i32 [ %first, %entry ], [ %sum, %latch ]
  %again = load i32, ptr addrspace(1) %at
  %sum = add i32 %again, %old
  %is.odd = trunc i32 %sum to i1
  br i1 %is.odd, label %side, label %latch
side:
  store i16 7, ptr addrspace(1) %near
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %sum, ptr addrspace(1) %at
  ret void
}

; CHECK-LABEL:   next_time:
; CHECK-COUNT-2: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @next_time(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [4 x i32], ptr addrspace(1) %data, i32 %id
  %near = getelementptr i8, ptr addrspace(1) %at, i32 2
  %beside = getelementptr i8, ptr addrspace(1) %at, i32 4
  %first = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = phi i32 [ %first, %entry ], [ %sum, %latch ]
  %again = load i32, ptr addrspace(1) %at
  %sum = add i32 %again, %old
  %is.odd = trunc i32 %sum to i1
  br i1 %is.odd, label %side, label %latch
side:
  %any = getelementptr i32, ptr addrspace(1) %at, i32 %i
  store i32 7, ptr addrspace(1) %any
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %sum, ptr addrspace(1) %at
  ret void
}

; CHECK-LABEL:   fenced:
; CHECK-COUNT-2: global_load_dword
; CHECK-NOT:     global_load_dword
; CHECK:         s_endpgm
define amdgpu_kernel void @fenced(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [4 x i32], ptr addrspace(1) %data, i32 %id
  %near = getelementptr i8, ptr addrspace(1) %at, i32 2
  %beside = getelementptr i8, ptr addrspace(1) %at, i32 4
  %first = load i32, ptr addrspace(1) %at
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %old = phi i32 [ %first, %entry ], [ %sum, %latch ]
  %again = load i32, ptr addrspace(1) %at
  %sum = add i32 %again, %old
  %is.odd = trunc i32 %sum to i1
  br i1 %is.odd, label %side, label %latch
side:
  store i32 %i, ptr addrspace(1) %beside
  fence acquire
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %sum, ptr addrspace(1) %at
  ret void
}
