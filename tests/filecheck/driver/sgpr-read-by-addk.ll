; `s_addk` reads its destination, which ends the GFX12 hazard between the VALU write and the later read.
; RUN: wavecc check %s --target gfx1200
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %r = call i32 asm "v_mov_b32 $0, s20\0Av_readlane_b32 s20, $1, 0\0As_addk_co_i32 s20, 0xfa\0Av_mov_b32 $0, s20", "=&v,v,~{s20}"(i32 1)
  store i32 %r, ptr addrspace(1) %p
  ret void
}
