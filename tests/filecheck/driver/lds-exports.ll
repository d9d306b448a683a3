; Another module's kernel would not reserve this module's LDS, so a function that uses it is not exported.
; RUN: wavecc compile --target gfx900 --emit asm %s | FileCheck %s --implicit-check-not=.globl
; CHECK:     {{^}}direct:
; CHECK:     {{^}}indirect:
; CHECK:     .globl plain
@tile = internal addrspace(3) global i32 poison

define void @direct(i1 %again) noinline {
  store volatile i32 1, ptr addrspace(3) @tile
  br i1 %again, label %more, label %end
more:
  call void @direct(i1 false)
  br label %end
end:
  ret void
}

define void @indirect(ptr %out) {
  store ptr @direct, ptr %out
  ret void
}

define void @plain() {
  ret void
}
