; RUN: wavecc compile --target gfx900 %s -o %t.a
; RUN: wavecc compile --target gfx1100 %S/variables.ll -o %t.b
; RUN: wavecc compile --target gfx1100 %s -o %t.c
; RUN: wavecc inspect %t.a %t.c | FileCheck %s
; RUN: wavecc inspect %t.a %t.b | FileCheck %s --check-prefix=APART
; RUN: wavecc inspect %t.a %t.c --json | FileCheck %s --check-prefix=JSON

; CHECK:      A: {{.*}}.a, gfx900
; CHECK-NEXT: B: {{.*}}.c, gfx1100
; CHECK:      nothing {{.*}} 10 -> 16 4{{$}}
; APART:      nothing only in A
; APART-NEXT: follow only in B
; JSON:       {"kernels":[{"a":{{.*}}"occupancy":10{{.*}}"b":{{.*}}"occupancy":16{{.*}}"name":"nothing"}]}
define amdgpu_kernel void @nothing() "amdgpu-flat-work-group-size"="64,64" {
  ret void
}
