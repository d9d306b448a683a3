; RUN: wavecc compile --target gfx1100 --verify --emit asm %s | FileCheck %s

; Two chains take turns, and their results are in different banks, so they pair.
; CHECK-LABEL: chains:
; CHECK-COUNT-3: v_dual_mul_f32 {{.*}} :: v_dual_mul_f32
define float @chains(float %a, float %b, float %c, float %d) {
  %a1 = fmul float %a, %c
  %a2 = fmul float %a1, %a
  %a3 = fmul float %a2, %c
  %b1 = fmul float %b, %d
  %b2 = fmul float %b1, %b
  %b3 = fmul float %b2, %d
  %sum = fadd float %a3, %b3
  ret float %sum
}

; A guarded load lands where its default is, and the sum that reads it waits until the next load is under way.
; CHECK-LABEL: guarded:
; CHECK:     global_load_b64
; CHECK-NOT: s_waitcnt vmcnt
; CHECK:     global_load_b64
define float @guarded(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %m, i32 %n) {
entry:
  %has.p = icmp sgt i32 %m, 0
  br i1 %has.p, label %load.p, label %between
load.p:
  %from.p = load <2 x float>, ptr addrspace(1) %p
  br label %between
between:
  %x = phi <2 x float> [ zeroinitializer, %entry ], [ %from.p, %load.p ]
  %x0 = extractelement <2 x float> %x, i32 0
  %x1 = extractelement <2 x float> %x, i32 1
  %at = getelementptr float, ptr addrspace(1) %p, i32 64
  %weight = load float, ptr addrspace(1) %at
  %weighted = fmul float %x0, %weight
  %first = fadd float %weighted, %x1
  %has.q = icmp sgt i32 %n, 0
  br i1 %has.q, label %load.q, label %end
load.q:
  %from.q = load <2 x float>, ptr addrspace(1) %q
  br label %end
end:
  %y = phi <2 x float> [ zeroinitializer, %between ], [ %from.q, %load.q ]
  %y0 = extractelement <2 x float> %y, i32 0
  %y1 = extractelement <2 x float> %y, i32 1
  %second = fmul float %y0, %y1
  %sum = fadd float %first, %second
  ret float %sum
}
