; Constructors run by rising priority and destructors by falling, in kernels that the metadata marks. Aliases get symbols.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; RUN: wavecc compile --target gfx1100 --emit ir %s | wavecc compile - --target gfx1100 --emit asm | FileCheck %s
; CHECK-DAG:   .globl other_name
; CHECK-DAG:   other_name:
; CHECK-LABEL: amdgcn.device.init:
; CHECK:       s_sleep 1
; CHECK:       s_sleep 2
; CHECK-LABEL: amdgcn.device.fini:
; CHECK:       s_sleep 2
; CHECK:       s_sleep 1
; CHECK:       table:
; CHECK:       .weak middle
; CHECK:       middle:
; CHECK:       .kind: init
; CHECK:       .kind: fini
@table = internal addrspace(1) global [2 x i32] [i32 1, i32 2]
@middle = weak alias i32, getelementptr (i32, ptr addrspace(1) @table, i32 1)
@other_name = alias void (), ptr @early

%entry = type { i32, ptr, ptr }
@llvm.global_ctors = appending addrspace(1) global [2 x %entry] [%entry { i32 300, ptr @late, ptr null }, %entry { i32 7, ptr @early, ptr null }]
@llvm.global_dtors = appending addrspace(1) global [2 x %entry] [%entry { i32 7, ptr @early, ptr null }, %entry { i32 300, ptr @late, ptr null }]

define internal void @early() {
  call void @llvm.amdgcn.s.sleep(i32 1)
  ret void
}

define internal void @late() {
  call void @llvm.amdgcn.s.sleep(i32 2)
  ret void
}
