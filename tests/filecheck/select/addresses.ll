; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s

; A uniform base, a 32-bit index and a constant all fit in the instruction.
; CHECK-LABEL: scalar_base:
; CHECK:       v_lshlrev_b32_e32 [[INDEX:v[0-9]+]], 2, v0
; CHECK:       global_store_dword [[INDEX]], v{{[0-9]+}}, s[{{[0-9:]+}}] offset:40
define amdgpu_kernel void @scalar_base(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %field = getelementptr i8, ptr addrspace(1) %slot, i64 40
  store i32 %id, ptr addrspace(1) %field
  ret void
}

; The offset is 13 bits, signed.
; CHECK-LABEL: offset_limits:
; CHECK-DAG:   global_load_ubyte v{{[0-9]+}}, v[0:1], off offset:-4096
; CHECK-DAG:   v_add_co_u32
; CHECK-NOT:   offset:4096
; CHECK:       s_setpc_b64
define i8 @offset_limits(ptr addrspace(1) %p) {
  %low = getelementptr i8, ptr addrspace(1) %p, i64 -4096
  %high = getelementptr i8, ptr addrspace(1) %p, i64 4096
  %a = load i8, ptr addrspace(1) %low
  %b = load i8, ptr addrspace(1) %high
  %r = add i8 %a, %b
  ret i8 %r
}

; The scalar cache does not see the kernel's stores, so only the load before the store may use it.
; CHECK-LABEL: scalar_cache:
; CHECK:       s_load_dword s{{[0-9]+}}, s[{{[0-9:]+}}], 0x10
; CHECK:       global_store_dword
; CHECK:       global_load_dword v{{[0-9]+}}, v{{[0-9]+}}, s[{{[0-9:]+}}] offset:32
define amdgpu_kernel void @scalar_cache(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %first = getelementptr i8, ptr addrspace(1) %in, i64 16
  %a = load i32, ptr addrspace(1) %first
  store i32 %a, ptr addrspace(1) %out
  %second = getelementptr i8, ptr addrspace(1) %in, i64 32
  %b = load i32, ptr addrspace(1) %second
  %far = getelementptr i8, ptr addrspace(1) %out, i64 64
  store i32 %b, ptr addrspace(1) %far
  ret void
}
