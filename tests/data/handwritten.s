// What people write and compilers do not. The kernel stores the sum of its table.
.amdgcn_target "amdgcn-amd-amdhsa--gfx900"

.set address, 4
total = 6
.set WORDS, (table_end - table) / 4 /* a value that is not
                                       known until later */

.macro address_of register, symbol, padding=0
    s_getpc_b64 s[\register:\register+1]
    s_add_u32 s[\register], s[\register], \symbol@rel32@lo+4
    s_addc_u32 s[\register+1], s[\register+1], \symbol@rel32@hi+12
    .rept \padding
        s_nop 0
    .endr
.endm

.text
.globl sum
.p2align 8
.type sum,@function
sum:
    s_load_dwordx2 s[2:3], s[0:1], 0x0
    address_of address, table, padding=2
    s_mov_b32 s[total], 0
    s_mov_b32 s7, (table_end - table) / 4
1:  s_load_dword s8, s[address:address+1], 2 * 0 ; a comment
    s_waitcnt lgkmcnt(0)
    s_add_u32 s[total], s[total], s8
    s_add_u32 s4, s4, 1 << 2
    s_addc_u32 s5, s5, 0
    s_sub_u32 s7, s7, 1
    s_cmp_eq_u32 s7, 0
    s_cbranch_scc1 1f
    s_branch 1b
1:
.if .amdgcn.gfx_generation_number < 9
    .error "global instructions came with GFX9"
.elseif total == 6
    .irp index, 0, 1
        v_mov_b32 v\index, 0
    .endr
.else
    .error "the wrong branch"
.endif
    v_mov_b32 v1, s[total]
    global_store_dword v0, v1, s[2:3] offset:total - 6
    s_endpgm
.Lend:
.size sum, .Lend - sum

.rodata
.p2align 6
.amdhsa_kernel sum
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 8
    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
.end_amdhsa_kernel

.type table,@object
table:
    .long 1, 0x10, 0b11, 010
    .short 2 + 3 * 4, 0
    .byte 'A', 0, 0, 0
table_end:
.size table, . - table

.data
.globl mixed
.p2align 3
mixed:
    .quad table + 4, -1
    .float 1.5
    .double -2.25e3
    .asciz "tab\t; \"quoted\" \101"
    .balign 4, 0xee
    .fill 3, 2, 0x1234
    .long WORDS, 1 | 2 + 4, 7 > 3, ~0 >> 60, -7 / 2
.size mixed, . - mixed

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx900
amdhsa.kernels:
  - .name: sum  # YAML has comments of its own
    .symbol: 'sum.kd'
    .args:
      - { .name: out, .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 15
    .vgpr_count: 2
    .max_flat_workgroup_size: 0x100
...
.end_amdgpu_metadata
