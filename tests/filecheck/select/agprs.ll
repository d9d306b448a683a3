; Accumulators go to AGPRs: always on gfx908, and later where the VGPRs do not hold them. Spills go there too.
; RUN: wavecc compile --target gfx942 --verify --emit asm %s | FileCheck %s --check-prefixes=CHECK,SHARED
; RUN: wavecc compile --target gfx908 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx908,gfx90a,gfx950 crowded 1 64 f32[1024] f32[18432] i32=3
; LAUNCH: gfx908 shuffled 1 64 f32[1024] f32[4096] i32=3
; LAUNCH: gfx908,gfx942 spilled 1 64 f32[20480] i32=3

; Eight accumulators fill the AGPRs. The ninth stays in VGPRs, or on gfx908 makes one spill to them.
; CHECK-LABEL: crowded:
; SHARED:      v_mfma_f32_32x32x1_2b_f32 a[
; SHARED-NOT:  v_accvgpr
; SHARED:      v_mfma_f32_32x32x1_2b_f32 v[
; SHARED-NOT:  v_accvgpr
; SHARED:      s_cbranch
; CHECK-NOT:   {{scratch_|buffer_}}
; CHECK:       s_endpgm
define amdgpu_kernel void @crowded(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr float, ptr addrspace(1) %in, i32 %id
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %c0 = phi <32 x float> [ splat (float 0.0), %entry ], [ %d0, %loop ]
  %c1 = phi <32 x float> [ splat (float 1.0), %entry ], [ %d1, %loop ]
  %c2 = phi <32 x float> [ splat (float 2.0), %entry ], [ %d2, %loop ]
  %c3 = phi <32 x float> [ splat (float 3.0), %entry ], [ %d3, %loop ]
  %c4 = phi <32 x float> [ splat (float 4.0), %entry ], [ %d4, %loop ]
  %c5 = phi <32 x float> [ splat (float 5.0), %entry ], [ %d5, %loop ]
  %c6 = phi <32 x float> [ splat (float 6.0), %entry ], [ %d6, %loop ]
  %c7 = phi <32 x float> [ splat (float 7.0), %entry ], [ %d7, %loop ]
  %c8 = phi <32 x float> [ splat (float 8.0), %entry ], [ %d8, %loop ]
  %at = getelementptr [64 x float], ptr addrspace(1) %from, i32 %i
  %a = load float, ptr addrspace(1) %at
  %b = fadd float %a, 1.0
  %d0 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %a, float %a, <32 x float> %c0, i32 0, i32 0, i32 0)
  %d1 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %b, float %a, <32 x float> %c1, i32 0, i32 0, i32 0)
  %d2 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %a, float %b, <32 x float> %c2, i32 0, i32 0, i32 0)
  %d3 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %b, float %b, <32 x float> %c3, i32 0, i32 0, i32 0)
  %d4 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %a, float %a, <32 x float> %c4, i32 0, i32 0, i32 0)
  %d5 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %b, float %a, <32 x float> %c5, i32 0, i32 0, i32 0)
  %d6 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %a, float %b, <32 x float> %c6, i32 0, i32 0, i32 0)
  %d7 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %b, float %b, <32 x float> %c7, i32 0, i32 0, i32 0)
  %d8 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %a, float %a, <32 x float> %c8, i32 0, i32 0, i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %to0 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 0, i32 %id
  store <32 x float> %d0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 1, i32 %id
  store <32 x float> %d1, ptr addrspace(1) %to1
  %to2 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 2, i32 %id
  store <32 x float> %d2, ptr addrspace(1) %to2
  %to3 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 3, i32 %id
  store <32 x float> %d3, ptr addrspace(1) %to3
  %to4 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 4, i32 %id
  store <32 x float> %d4, ptr addrspace(1) %to4
  %to5 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 5, i32 %id
  store <32 x float> %d5, ptr addrspace(1) %to5
  %to6 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 6, i32 %id
  store <32 x float> %d6, ptr addrspace(1) %to6
  %to7 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 7, i32 %id
  store <32 x float> %d7, ptr addrspace(1) %to7
  %to8 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 8, i32 %id
  store <32 x float> %d8, ptr addrspace(1) %to8
  ret void
}

; Two accumulators change places, one is scaled under a divergent branch, and both live through a call.
; CHECK-LABEL: shuffled:
; SHARED-NOT:  v_accvgpr
; CHECK:       s_endpgm
define amdgpu_kernel void @shuffled(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr float, ptr addrspace(1) %in, i32 %id
  %a = load float, ptr addrspace(1) %from
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %c0 = phi <32 x float> [ zeroinitializer, %entry ], [ %d1, %loop ]
  %c1 = phi <32 x float> [ splat (float 3.0), %entry ], [ %e0, %loop ]
  %b = uitofp i32 %i to float
  %d0 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %a, float %b, <32 x float> %c0, i32 0, i32 0, i32 0)
  %d1 = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %a, float %a, <32 x float> %c1, i32 0, i32 0, i32 0)
  %is.low = fcmp olt float %a, 0.0
  br i1 %is.low, label %scale, label %loop
scale:
  %scaled = fmul <32 x float> %d0, splat (float 0.5)
  br label %loop
loop:
  %e0 = phi <32 x float> [ %d0, %head ], [ %scaled, %scale ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %head, label %done
done:
  %called = call float @double(float %a)
  %twice = fmul float %called, %a
  %f = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %twice, float %a, <32 x float> %d1, i32 0, i32 0, i32 0)
  %to0 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 0, i32 %id
  store <32 x float> %e0, ptr addrspace(1) %to0
  %to1 = getelementptr [64 x <32 x float>], ptr addrspace(1) %out, i32 1, i32 %id
  store <32 x float> %f, ptr addrspace(1) %to1
  ret void
}

define internal float @double(float %x) noinline {
  %y = fadd float %x, %x
  ret float %y
}

; Without a matrix instruction, AGPRs still come before scratch.
; CHECK-LABEL: spilled:
; CHECK-NOT:   {{scratch_|buffer_}}
; CHECK:       v_accvgpr_write_b32
; CHECK-NOT:   {{scratch_|buffer_}}
; CHECK:       s_endpgm
define amdgpu_kernel void @spilled(ptr addrspace(1) %data, i32 %n) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [320 x float], ptr addrspace(1) %data, i32 %id
  %first = load <320 x float>, ptr addrspace(1) %at, align 16
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi <320 x float> [ %first, %entry ], [ %new, %loop ]
  %new = fmul <320 x float> %old, %old
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store <320 x float> %new, ptr addrspace(1) %at, align 16
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" }
