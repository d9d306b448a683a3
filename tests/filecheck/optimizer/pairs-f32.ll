; Where f32 has packed forms, scalar arithmetic is joined too, and vectors stay in pairs.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx90a,gfx942 summed 1 64 f32[2048] f32[128] i32=5
; LAUNCH: gfx942 vectors 1 64 f32[2048] f32[256] f32=0.75
; CHECK-LABEL: summed:
; CHECK-NOT:   v_{{(fma|fmac|mul|sub)}}_f32
; CHECK:       v_pk_fma_f32
; CHECK-NOT:   v_{{(fma|fmac|mul|sub)}}_f32
; CHECK:       s_endpgm
define amdgpu_kernel void @summed(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old0 = phi float [ 0.0, %entry ], [ %sum0, %loop ]
  %old1 = phi float [ 1.0, %entry ], [ %sum1, %loop ]
  %at = getelementptr [64 x <4 x float>], ptr addrspace(1) %in, i32 %i, i32 %id
  %x = load <4 x float>, ptr addrspace(1) %at
  %x0 = extractelement <4 x float> %x, i32 0
  %x1 = extractelement <4 x float> %x, i32 1
  %x3 = extractelement <4 x float> %x, i32 3
  %product0 = fmul contract float %x1, %x3
  %sum0 = fsub contract float %old0, %product0
  %product1 = fmul contract float %x0, %x3
  %sum1 = fsub contract float %old1, %product1
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %to0 = getelementptr [2 x float], ptr addrspace(1) %out, i32 %id
  store float %sum0, ptr addrspace(1) %to0, align 8
  %to1 = getelementptr float, ptr addrspace(1) %to0, i32 1
  store float %sum1, ptr addrspace(1) %to1
  ret void
}

; CHECK-LABEL:   vectors:
; CHECK-COUNT-2: v_pk_fma_f32
; CHECK:         s_endpgm
define amdgpu_kernel void @vectors(ptr addrspace(1) %in, ptr addrspace(1) %out, float %scale) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %id
  %x = load <4 x float>, ptr addrspace(1) %at
  %one = insertelement <4 x float> poison, float %scale, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %mixed = shufflevector <4 x float> %x, <4 x float> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 0>
  %product = fmul contract <4 x float> %mixed, %all
  %difference = fsub contract <4 x float> %product, <float 1.0, float 1.0, float 3.0, float 0.0>
  %r = fsub <4 x float> %x, %difference
  %to = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %id
  store <4 x float> %r, ptr addrspace(1) %to
  ret void
}
