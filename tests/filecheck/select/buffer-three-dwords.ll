; GFX6 has no buffer instructions for three dwords.
; RUN: wavecc compile --target gfx600 --verify --emit asm %s | FileCheck %s --check-prefix=GFX6
; RUN: wavecc compile --target gfx700 --verify --emit asm %s | FileCheck %s --check-prefix=GFX7
; GFX6: buffer_load_dwordx4
; GFX7: buffer_load_dwordx3
define <3 x i32> @load(ptr addrspace(8) inreg %buffer, i32 %offset) {
  %three = call <3 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v3i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  ret <3 x i32> %three
}
