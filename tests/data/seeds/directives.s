; Pieces for the mutation fuzzer to start from. Blank lines part them.
.macro pair a, b=2
.if \a > \b
.long \a, \@
.elseif \a
pair \a - 1, b=0
.else
.byte 1
.endif
.endm
pair 1
.purgem pair

.irp r, 1, 2
.rept 2
1: v_mov_b32 v\r, 1b - 1f + (3 << \r)
1:
.endr
.endr

.set a, max(b, 4) * alignto(c, 8)
b = end - start
c = totalnumvgprs(1, 2) / extrasgprs(1, 0, 0)
start: s_mov_b32 s0, a
s_branch end
end: .quad a, start + 4, . - start
.size start, b

.pushsection .rodata.table, "a", @progbits
.globl "odd name"
"odd name": .asciz "a\n\x41\101"
.p2alignl 4, 7, 12
.fill 3, 2, 5
.popsection
.comm buffer, 64, 16
.section .zeros, "aw", @nobits
.zero 8

.weak outside
s_getpc_b64 s[0:1]
s_add_u32 s0, s0, outside@gotpcrel32@lo+4
s_addc_u32 s1, s1, outside@gotpcrel32@hi+12
s_mov_b32 s2, outside@abs32@lo

.amdgpu_hsa_kernel k
k:
.amd_kernel_code_t
wavefront_size = 6
workitem_vgpr_count = 4 + 1
.end_amd_kernel_code_t
s_endpgm

k: s_endpgm
.rodata
.amdhsa_kernel k
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr + 8
.amdhsa_user_sgpr_count 2
.amdhsa_float_round_mode_32 1
.end_amdhsa_kernel

s_waitcnt vmcnt(1) & lgkmcnt(0)
s_sendmsg sendmsg(MSG_INTERRUPT)
s_getreg_b32 s0, hwreg(HW_REG_MODE, 2, 4)
ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pi0")
ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM, 0, 1, 2, 3)

v_add_f32_dpp v0, -v1, |v2| quad_perm:[0,1,2,3] row_mask:0xf bank_mask:0x3
v_mov_b32_sdwa v0, sext(v1) dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_2
v_pk_fma_f16 v0, v1, 1.0, v3 op_sel:[0,1,0] neg_lo:[1,0,0] clamp

image_sample v[0:3], [v4, v6], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_FMT_32_FLOAT] offset:8

v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v1, 2.5, v2
s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT)
s_waitcnt_depctr depctr_va_vdst(0)

image_load v[0:1], v[4:7], s[0:7] dmask:0x3 unorm
exp mrt0 v0, v1, off, off done
v_interp_p1_f32 v0, v1, attr0.x
