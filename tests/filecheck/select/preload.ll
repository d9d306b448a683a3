; The leading `inreg` arguments arrive in SGPRs, as far as there are sixteen. The first 256 bytes load them instead
; for firmware that cannot do that.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s --check-prefix=NONE
; LAUNCH: gfx90a,gfx942 run 1 64 i32[64] i8=3 i16=500 i32=7 i64[5]+i64=1+i64=2+i64=3 i32=9
; CHECK:          s_load_dwordx2 s[2:3], s[0:1], 0x0
; CHECK-NEXT:     s_load_dwordx2 s[4:5], s[0:1], 0x8
; CHECK-NEXT:     s_waitcnt lgkmcnt(0)
; CHECK-NEXT:     s_branch
; CHECK-COUNT-58: s_nop 0
; CHECK-NOT:      s[0:1], 0x{{[08c]$}}
; CHECK:          .amdhsa_user_sgpr_kernarg_preload_length 4
; NONE-NOT:       s_branch
define amdgpu_kernel void @run(ptr addrspace(1) inreg %out, i8 inreg %a, i16 inreg %b, i32 inreg %c, [8 x i64] inreg %d, i32 inreg %e) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wide.a = zext i8 %a to i32
  %wide.b = sext i16 %b to i32
  %d7 = extractvalue [8 x i64] %d, 7
  %narrow.d = trunc i64 %d7 to i32
  %r0 = mul i32 %id, %wide.a
  %r1 = add i32 %r0, %wide.b
  %r2 = mul i32 %r1, %c
  %r3 = add i32 %r2, %narrow.d
  %r4 = xor i32 %r3, %e
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r4, ptr addrspace(1) %to
  ret void
}
