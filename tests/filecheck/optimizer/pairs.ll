; Scalar f16 arithmetic whose results are stored side by side becomes packed, round a loop too.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900,gfx1100 summed 1 64 f16[2048]:-2..3:whole f16[128] i32=5
; LAUNCH: gfx900 chained 1 64 f16[2048]:-2..3:whole f16[128]
; CHECK-LABEL: summed:
; CHECK-NOT:   {{v_(fma|mul|add)_f16|v_perm}}
; CHECK:       v_pk_fma_f16
; CHECK-NOT:   {{v_(fma|mul|add)_f16|v_perm}}
; CHECK:       s_endpgm
define amdgpu_kernel void @summed(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old0 = phi half [ 0.0, %entry ], [ %sum0, %loop ]
  %old1 = phi half [ 1.0, %entry ], [ %sum1, %loop ]
  %at = getelementptr [64 x <4 x half>], ptr addrspace(1) %in, i32 %i, i32 %id
  %x = load <4 x half>, ptr addrspace(1) %at
  %x0 = extractelement <4 x half> %x, i32 0
  %x1 = extractelement <4 x half> %x, i32 1
  %x3 = extractelement <4 x half> %x, i32 3
  %product0 = fmul contract half %x1, %x3
  %sum0 = fadd contract half %old0, %product0
  %product1 = fmul contract half %x0, %x3
  %sum1 = fadd contract half %old1, %product1
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %to0 = getelementptr [2 x half], ptr addrspace(1) %out, i32 %id
  store half %sum0, ptr addrspace(1) %to0, align 4
  %to1 = getelementptr half, ptr addrspace(1) %to0, i32 1
  store half %sum1, ptr addrspace(1) %to1
  ret void
}

; A lane that needs the other cannot be computed with it.
; CHECK-LABEL: chained:
; CHECK-NOT:   v_pk_
; CHECK:       s_endpgm
define amdgpu_kernel void @chained(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x half>, ptr addrspace(1) %in, i32 %id
  %x = load <2 x half>, ptr addrspace(1) %at
  %x0 = extractelement <2 x half> %x, i32 0
  %x1 = extractelement <2 x half> %x, i32 1
  %a = fadd half %x0, %x1
  %b = fadd half %x1, %a
  %low = insertelement <2 x half> poison, half %a, i32 0
  %both = insertelement <2 x half> %low, half %b, i32 1
  %to = getelementptr <2 x half>, ptr addrspace(1) %out, i32 %id
  store <2 x half> %both, ptr addrspace(1) %to
  ret void
}
