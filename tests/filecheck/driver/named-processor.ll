; Without a processor on the command line, every command takes the one that the IR names.
; RUN: llc < %s | FileCheck %s
; RUN: llc -mcpu=generic %s -o - | FileCheck %s
; RUN: wavecc run %s --block 1 --arg u32[1] | FileCheck %s --check-prefix=LANES
; RUN: wavecc run %s --block 1 --arg u32[1] --interpret | FileCheck %s --check-prefix=LANES
; CHECK: .amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
; LANES: out: u32[1] = 32

; RUN: wavecc compile %s --code-object-version 4 --emit asm 2>&1 | FileCheck %s --check-prefix=VERSION
; VERSION: warning: {{.*}} reads hidden arguments where code object version 6 has them

; RUN: wavecc inspect %s --triple amdgcn-amd-amdpal 2>&1 | FileCheck %s --check-prefix=PAL
; PAL: warning: {{.*}} only kernels for HSA are recognised

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @lanes(ptr addrspace(1) %out) "target-cpu"="gfx1100" {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %groups = load i32, ptr addrspace(4) %hidden
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  %all = mul i32 %groups, %lanes
  store i32 %all, ptr addrspace(1) %out
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
