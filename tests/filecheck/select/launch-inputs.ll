; The ids go only to a callee that may ask for them, itself or through another.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 asks 1 64 i32[64]
define internal i32 @plain(i32 %x) noinline {
  %y = mul i32 %x, %x
  ret i32 %y
}

define internal i32 @id() noinline {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %id
}

define internal i32 @relay() noinline {
  %nine = call i32 @plain(i32 3)
  %id = call i32 @id()
  %sum = add i32 %id, %nine
  ret i32 %sum
}

; CHECK-LABEL: {{^}}ignores:
; CHECK-NOT: v31
; CHECK:     s_swappc_b64
define amdgpu_kernel void @ignores(ptr addrspace(1) %out) {
  %y = call i32 @plain(i32 5)
  store i32 %y, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: {{^}}asks:
; CHECK: v31
; CHECK: s_swappc_b64
define amdgpu_kernel void @asks(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @relay()
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %y, ptr addrspace(1) %to
  ret void
}

; CHECK-LABEL: .amdhsa_kernel ignores
; CHECK:       .amdhsa_user_sgpr_queue_ptr 0
; CHECK-LABEL: .amdhsa_kernel asks
; CHECK:       .amdhsa_user_sgpr_queue_ptr 1
