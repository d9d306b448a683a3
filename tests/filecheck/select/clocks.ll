; A device library picks its clock by a constant variable. The other processors' code must go, even at -O0.
; RUN: wavecc compile --target gfx900 -O0 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,MEMORY
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,NARROW
; RUN: wavecc compile --target gfx1200 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,WIDE
@version = internal addrspace(4) constant i32 9000
@from_host = internal addrspace(4) externally_initialized constant i32 9000

; CHECK-LABEL: {{^}}cycles:
; CHECK-NOT: version
; CHECK-NOT: s_sendmsg_rtn
; MEMORY:    s_memtime
; NARROW:    s_getreg_b32 {{.*}} hwreg(HW_REG_SHADER_CYCLES, 0, 20)
; WIDE:      s_getreg_b32 {{.*}} hwreg(HW_REG_SHADER_CYCLES_HI)
; WIDE:      s_getreg_b32 {{.*}} hwreg(HW_REG_SHADER_CYCLES_LO)
; WIDE:      s_getreg_b32 {{.*}} hwreg(HW_REG_SHADER_CYCLES_HI)
define amdgpu_kernel void @cycles(ptr addrspace(1) %out) {
entry:
  %version = load i32, ptr addrspace(4) @version
  %is_new = icmp sge i32 %version, 11000
  br i1 %is_new, label %new, label %old
new:
  %message = call i64 @llvm.amdgcn.s.sendmsg.rtn.i64(i32 131)
  br label %end
old:
  %cycles = call i64 @llvm.readcyclecounter()
  br label %end
end:
  %time = phi i64 [ %message, %new ], [ %cycles, %old ]
  store i64 %time, ptr addrspace(1) %out
  ret void
}

; CHECK-LABEL: {{^}}host_may_write:
; CHECK: from_host@rel32
define amdgpu_kernel void @host_may_write(ptr addrspace(1) %out) {
  %value = load i32, ptr addrspace(4) @from_host
  store i32 %value, ptr addrspace(1) %out
  ret void
}
