; On GFX11.0 a privileged wave ignores s_trap 2, and must not run on.
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s
; RUN: wavecc compile --target gfx1150 --verify --emit asm %s | FileCheck %s --check-prefix=SOUND

; CHECK:      s_trap 2
; CHECK:      s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_DOORBELL)
; CHECK-NEXT: s_waitcnt lgkmcnt(0)
; CHECK:      s_and_b32 s0, s0, 0x3ff
; CHECK:      s_or_b32 m0, s0, 0x400
; CHECK-NEXT: s_sendmsg sendmsg(MSG_INTERRUPT)
; CHECK-NEXT: [[HALT:.L.*]]:
; CHECK-NEXT: s_sethalt 5
; CHECK-NEXT: s_branch [[HALT]]
; CHECK:      global_store

; SOUND:      s_trap 2
; SOUND-NOT:  s_sethalt
define amdgpu_kernel void @checked(ptr addrspace(1) %out, i32 %limit) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is_beyond = icmp uge i32 %id, %limit
  br i1 %is_beyond, label %fail, label %store
fail:
  call void @llvm.trap()
  unreachable
store:
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 1, ptr addrspace(1) %own
  ret void
}
