//! One small kernel for each rule that the simulator enforces. It must be reported as it stands, by the static checker
//! too where it can be, and must run cleanly once the lines marked `+` are added and those marked `-` are dropped.

use wavecc_code_object::Unit;
use wavecc_isa::Target;
use wavecc_sim::FindingKind::{self, *};
use wavecc_sim::{Arg, Error, Launch, Options, Simulator};
use wavecc_tests::{Outcome, Suite, ensure};

/// The name, the processor, the kind and a phrase of the report, and the code, with `;` between lines.
type Example = (&'static str, &'static str, FindingKind, &'static str, &'static str);

#[rustfmt::skip]
const WAITS: &[Example] = &[
    ("read_before_wait", "gfx900", MissingWait, "reads v4", "global_load_dword v4, v1, s[2:3]; +s_waitcnt vmcnt(0); v_mov_b32 v5, v4"),
    ("overwrite_before_wait", "gfx1100", MissingWait, "overwrites v4", "ds_read_b32 v4, v1; +s_waitcnt lgkmcnt(0); v_mov_b32 v4, 0"),
    ("count_too_high", "gfx900", MissingWait, "vmcnt(1)", "global_load_dword v4, v1, s[2:3]; global_load_dword v5, v1, s[2:3]; -s_waitcnt vmcnt(2); +s_waitcnt vmcnt(1); v_mov_b32 v6, v4"),
    ("scalar_loads_are_unordered", "gfx900", MissingWait, "lgkmcnt(0)", "s_load_dword s8, s[2:3], 0; s_load_dword s9, s[2:3], 4; -s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); s_mov_b32 s10, s8"),
    ("scalar_load_does_not_follow_lds", "gfx1030", MissingWait, "reads v4", "ds_read_b32 v4, v1; s_load_dword s9, s[2:3], 4; -s_waitcnt lgkmcnt(1); +s_waitcnt lgkmcnt(0); v_mov_b32 v5, v4"),
    ("stores_leave_vmcnt", "gfx1030", MissingWait, "vmcnt(0)", "global_load_dword v4, v1, s[2:3]; global_store_dword v1, v1, s[2:3]; -s_waitcnt vmcnt(1); +s_waitcnt vmcnt(0); v_mov_b32 v5, v4"),
    ("flat_counts_twice", "gfx900", MissingWait, "lgkmcnt(0)", "s_mov_b64 s[8:9], src_shared_base; v_mov_b32 v4, 0; v_mov_b32 v5, s9; flat_load_dword v6, v[4:5]; s_waitcnt vmcnt(0); +s_waitcnt lgkmcnt(0); v_mov_b32 v7, v6"),
    ("inactive_lanes_wait_too", "gfx1100", MissingWait, "overwrites v4", "s_mov_b32 exec_lo, 1; global_load_dword v4, v1, s[2:3]; s_mov_b32 exec_lo, 2; +s_waitcnt vmcnt(0); v_mov_b32 v4, 0"),
    ("store_holds_its_data", "gfx600", MissingWait, "expcnt", "buffer_store_dword v2, off, s[4:7], 0; +s_waitcnt expcnt(0); v_mov_b32 v2, 1"),
    ("loads_write_out_of_order", "gfx1200", MissingWait, "loadcnt(0)", "global_load_b32 v4, v1, s[2:3]; +s_wait_loadcnt 0; global_load_b32 v4, v1, s[2:3]"),
    ("barrier_needs_drained_counters", "gfx900", MissingWait, "in flight", "global_load_dword v4, v1, s[2:3]; +s_waitcnt vmcnt(0); s_barrier"),
    ("scratch_outlives_vgprs", "gfx1100", MissingWait, "scratch_store", ".amdhsa_enable_private_segment 1; .amdhsa_private_segment_fixed_size 4; scratch_store_b32 off, v1, off; +s_waitcnt_vscnt null, 0; s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
];

#[rustfmt::skip]
const WAIT_STATES: &[Example] = &[
    ("valu_sgpr_to_vmem", "gfx900", Hazard, "needs 5", "v_readfirstlane_b32 s8, v1; s_nop 3; +s_nop 0; buffer_load_dword v4, off, s[4:7], s8"),
    ("valu_sgpr_to_vmem_disputed", "gfx700", Hazard, "needs 5", "v_readfirstlane_b32 s8, v1; +s_nop 4; buffer_load_dword v4, off, s[4:7], s8"),
    ("lane_select", "gfx803", Hazard, "needs 4", "v_readfirstlane_b32 s8, v1; s_nop 2; +s_nop 0; v_readlane_b32 s9, v0, s8"),
    ("div_fmas", "gfx900", Hazard, "v_div_fmas", "v_cmp_eq_u32 vcc, v1, v2; s_nop 2; +s_nop 0; v_div_fmas_f32 v4, v1, v2, v3"),
    ("across_a_branch", "gfx900", Hazard, "v_div_fmas", "v_cmp_eq_u32 vcc, v1, v2; s_branch 1; s_nop 7; +s_nop 2; v_div_fmas_f32 v4, v1, v2, v3"),
    ("dpp_source", "gfx900", Hazard, "DPP reads", "v_mov_b32 v4, v0; +s_nop 1; v_mov_b32_dpp v5, v4 row_shr:1"),
    ("dpp_exec", "gfx900", Hazard, "wrote EXEC", "v_cmpx_eq_u32 vcc, v1, v2; +s_nop 4; v_mov_b32_dpp v5, v0 row_shr:1"),
    ("setreg", "gfx900", Hazard, "s_setreg", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 0; +s_nop 1; s_getreg_b32 s8, hwreg(HW_REG_MODE)"),
    ("wide_store", "gfx900", Hazard, "wider than 64", "global_store_dwordx3 v1, v[1:3], s[2:3]; +s_nop 0; v_mov_b32 v3, 1"),
    ("m0_to_movrel", "gfx900", Hazard, "M0", "s_mov_b32 m0, 1; +s_nop 0; s_movrels_b32 s8, s4"),
    ("smrd_address", "gfx600", Hazard, "scalar load", "v_readfirstlane_b32 s8, v1; +s_nop 3; s_load_dword s9, s[2:3], s8"),
    ("smrd_descriptor", "gfx600", Hazard, "scalar load", "s_mov_b32 s6, 64; +s_nop 3; s_buffer_load_dword s9, s[4:7], 0"),
    ("mfma_to_agpr_read", "gfx908", Hazard, "needs 4", "v_mfma_f32_4x4x1f32 a[0:3], v1, v2, a[0:3]; s_nop 2; +s_nop 0; v_accvgpr_read_b32 v4, a0"),
    ("valu_to_mfma", "gfx908", Hazard, "needs 2", "v_mov_b32 v4, 0; +s_nop 1; v_mfma_f32_4x4x1f32 a[0:3], v4, v2, a[0:3]"),
    ("agpr_copy_to_memory", "gfx908", Hazard, "copied", "v_accvgpr_read_b32 v4, a0; +s_nop 1; ds_write_b32 v1, v4"),
    ("agpr_copy_hides_a_write", "gfx908", Hazard, "AGPR copy", "v_mov_b32 v4, 0; v_accvgpr_write_b32 a0, v1; +s_nop 0; ds_read_b32 v5, v4"),
    ("mfma_holds_its_addend", "gfx90a", Hazard, "needs 7", "v_mfma_f32_16x16x4f32 v[4:7], v1, v2, v[8:11]; +s_nop 6; v_mov_b32 v8, 0"),
    ("exec_to_mfma", "gfx90a", Hazard, "wrote EXEC", "v_cmpx_eq_u32 vcc, v1, v2; +s_nop 3; v_mfma_f32_4x4x1f32 a[0:3], v1, v2, 0"),
    ("mfma_to_valu", "gfx90a", Hazard, "needs 11", "v_mfma_f32_16x16x4f32 v[4:7], v1, v2, 0; s_nop 9; +s_nop 0; v_mov_b32 v8, v4"),
    ("xdl_to_valu", "gfx942", Hazard, "needs 7", "v_mfma_f32_16x16x16_f16 v[4:7], v[2:3], v[2:3], 0; s_nop 5; +s_nop 0; v_mov_b32 v8, v4"),
    ("newer_xdl_to_valu", "gfx950", Hazard, "needs 8", "v_mfma_f32_16x16x16_f16 v[4:7], v[2:3], v[2:3], 0; s_nop 6; +s_nop 0; v_mov_b32 v8, v4"),
    ("dot_to_valu", "gfx90a", Hazard, "dot product", "v_dot4_u32_u8 v4, v1, v2, v3; +s_nop 2; v_mov_b32 v5, v4"),
    ("trans_forwarding", "gfx942", Hazard, "transcendental", "v_rcp_f32 v4, v0; +s_nop 0; v_mov_b32 v5, v4"),
    ("partial_write", "gfx942", Hazard, "partly written", "v_mov_b32_sdwa v2, v0 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE; +s_nop 0; v_mov_b32 v5, v2"),
    ("valu_sgpr_to_valu", "gfx942", Hazard, "needs 2", "v_cmp_eq_u32 vcc, v1, v2; +s_nop 1; v_cndmask_b32 v4, v1, v2, vcc"),
    ("vgpr_to_readlane", "gfx942", Hazard, "lane is read", "v_mov_b32 v4, 0; +s_nop 0; v_readfirstlane_b32 s8, v4"),
    ("exec_to_readlane", "gfx942", Hazard, "lane access", "v_cmpx_eq_u32 vcc, v1, v2; +s_nop 3; v_readlane_b32 s8, v0, 0"),
    ("lane_swap", "gfx950", Hazard, "lane swap", "v_mov_b32 v4, 0; +s_nop 1; v_permlane32_swap_b32 v4, v2"),
];

#[rustfmt::skip]
const CURES: &[Example] = &[
    ("scalar_replay", "gfx900", Hazard, "xnack", "s_load_dword s8, s[2:3], 0; +s_nop 0; s_load_dword s2, s[2:3], 4"),
    ("vector_replay", "gfx900", Hazard, "xnack", "global_load_dword v4, v1, s[2:3]; +s_nop 0; global_load_dword v1, v2, s[2:3]"),
    ("store_in_a_replayed_run", "gfx900", Hazard, "store joins", "global_load_dword v4, v1, s[2:3]; +s_nop 0; global_store_dword v1, v2, s[2:3]"),
    ("vmem_to_saveexec", "gfx1010", Hazard, "changes EXEC", "global_load_dword v4, v1, s[2:3]; +v_nop; s_and_saveexec_b32 s8, -1"),
    ("half_of_vcc", "gfx900", Hazard, "half of VCC", "s_mov_b64 vcc, 0; s_mov_b32 vcc_lo, 1; +s_mov_b64 vcc, vcc; s_cbranch_vccz 0"),
    ("smem_corrupts_vccz", "gfx700", Hazard, "corrupted", "s_load_dword s8, s[2:3], 0; s_mov_b64 vcc, 0; s_waitcnt lgkmcnt(0); +s_mov_b64 vcc, vcc; s_cbranch_vccz 0"),
    ("vmem_to_scalar_write", "gfx1010", Hazard, "vm_vsrc", "global_load_dword v4, v1, s[2:3]; s_nop 7; +v_nop; s_mov_b32 s2, 0"),
    ("smem_to_vector_write", "gfx1010", Hazard, "scalar load still", "s_load_dword s8, s[2:3], 0; +s_mov_b32 null, 0; v_readfirstlane_b32 s2, v1"),
    ("vcmpx_exec_war", "gfx1010", Hazard, "overwrites EXEC", "s_mov_b32 s8, exec_lo; +s_waitcnt_depctr 0xfffe; v_cmpx_eq_u32 v1, v2"),
    ("vcmpx_permlane", "gfx1100", Hazard, "permlane", "v_cmpx_eq_u32 v1, v2; v_nop; +v_mov_b32 v2, v2; v_permlane16_b32 v3, v0, s6, s6"),
    ("lds_branch_vmem", "gfx1010", Hazard, "branch lies", "ds_read_b32 v4, v1; s_branch 0; +s_waitcnt_vscnt null, 0; global_load_dword v5, v1, s[2:3]"),
    ("float_atomic_to_denorm_mode", "gfx1030", Hazard, "s_denorm_mode", "global_atomic_fmax v1, v2, s[2:3]; +s_nop 2; s_denorm_mode 15"),
    ("trans_use", "gfx1100", Hazard, "five VALUs", "v_rcp_f32 v4, v0; v_mov_b32 v6, 0; +s_waitcnt_depctr 0xfff; v_mov_b32 v5, v4"),
    ("partial_forwarding", "gfx1100-wave64", Hazard, "both sides", "v_mov_b32 v4, 0; s_mov_b64 exec, 1; v_mov_b32 v5, 0; +s_waitcnt_depctr 0xfff; v_or_b32 v6, v4, v5"),
    ("mask_write", "gfx1100-wave64", Hazard, "lane mask", "v_cndmask_b32 v4, v1, v2, s[6:7]; s_mov_b64 s[6:7], 0; +s_waitcnt_depctr 0xfffe; v_mov_b32 v5, s6"),
    ("wmma", "gfx1200", Hazard, "WMMA", "v_wmma_i32_16x16x16_iu8 v[8:15], v[2:3], v[2:3], 0; +v_nop; v_wmma_i32_16x16x16_iu8 v[16:23], v[8:9], v[2:3], 0"),
    ("dealloc_needs_nop", "gfx1100", Hazard, "freed", "global_store_b32 v1, v2, s[2:3]; +s_nop 0; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"),
    ("salu_rewrites_sgpr", "gfx1200", Hazard, "sa_sdst", "v_mov_b32 v4, s6; s_mov_b32 s7, 1; +s_wait_alu 0xfffe; v_mov_b32 v5, s7"),
    ("valu_rewrites_sgpr", "gfx1200", Hazard, "va_sdst", "v_mov_b32 v4, s6; v_readfirstlane_b32 s6, v1; +s_wait_alu 0xf1ff; v_mov_b32 v5, s6"),
];

/// `.long` spells what an assembler refuses.
#[rustfmt::skip]
const ERRATA: &[Example] = &[
    ("constant_bus", "gfx900", Illegal, "constant bus", "-.long 0xd1010004, 0x00000e06; +v_add_f32 v4, s6, s6"),
    ("odd_vgpr_tuple", "gfx90a", Illegal, "operand", "-.long 0xd2800005, 0x00020502; +v_add_f64 v[4:5], v[2:3], v[2:3]"),
    ("dual_issue_banks", "gfx1100", Illegal, "bank", "-.long 0xca100101, 0x08090105; +v_dual_mov_b32 v8, v1 :: v_dual_mov_b32 v9, v2"),
    ("offset_3f", "gfx1010", Hazard, "0x3f", "-s_branch 0x3f; +s_branch 0x40; .fill 64, 4, 0xbf800000"),
    ("flat_offset", "gfx1010", Hazard, "offset", "v_mov_b32 v4, s2; v_mov_b32 v5, s3; -.long 0xdc300004, 0x067d0004; +flat_load_dword v6, v[4:5]"),
    ("mfma_constant_addend", "gfx908", Illegal, "operand", "-.long 0xd3c20000, 0x02020501; +v_mfma_f32_4x4x1f32 a[0:3], v1, v2, a[0:3]"),
    ("unaligned_negative_scratch", "gfx1010", Hazard, "multiple of 4", "s_mov_b32 exec_lo, 0; -scratch_load_ubyte v4, v1, off offset:-1; +scratch_load_ubyte v4, v1, off offset:-4"),
    ("instruction_prefetch", "gfx1010", Hazard, "hang", "-s_inst_prefetch 1"),
    ("dlc_on_a_store", "gfx1030", Hazard, "dlc", "-global_store_dword v1, v2, s[2:3] dlc; +global_store_dword v1, v2, s[2:3]"),
    ("long_clause", "gfx1100", Hazard, "clause", "-s_clause 32; +s_clause 31"),
    ("mad_overlap", "gfx1100", Hazard, "multiplicands", "-v_mad_u64_u32 v[2:3], null, v2, v1, 0; +v_mad_u64_u32 v[4:5], null, v2, v1, 0"),
    ("scratch_swizzle", "gfx1100", Hazard, "carry", ".amdhsa_enable_private_segment 1; .amdhsa_private_segment_fixed_size 16; -s_mov_b32 s8, 3; +s_mov_b32 s8, 4; v_mov_b32 v4, 1; scratch_store_b8 v4, v1, s8"),
    ("negative_scratch_offset", "gfx942", Hazard, "negative", ".amdhsa_enable_private_segment 1; .amdhsa_private_segment_fixed_size 16; s_mov_b32 s8, 8; -scratch_store_dword off, v1, s8 offset:-4; +scratch_store_dword off, v1, s8"),
    ("shift_amount_in_last_vgpr", "gfx90a", Hazard, "64-bit shift", "-.amdhsa_next_free_vgpr 32; v_mov_b32 v31, 1; v_lshlrev_b64 v[4:5], v31, v[2:3]"),
    ("sixteen_input_sgprs", "gfx1100", Descriptor, "16", "-.amdhsa_user_sgpr_count 2"),
    ("vgpr_count", "gfx900", Descriptor, "v64", "-v_mov_b32 v64, 0; +v_mov_b32 v63, 0"),
    ("agpr_count", "gfx90a", Descriptor, "a32", "-v_accvgpr_write_b32 a32, 0; +v_accvgpr_write_b32 a31, 0"),
    ("sgprs_leave_room_for_vcc", "gfx803", Descriptor, "VCC", ".amdhsa_reserve_vcc 0; .amdhsa_reserve_flat_scratch 0; -s_mov_b32 s31, 0; +s_mov_b32 s29, 0; s_mov_b64 vcc, 0"),
    ("indexed_vgpr_count", "gfx1030", Descriptor, "v64", "-s_mov_b32 m0, 60; +s_mov_b32 m0, 59; v_movreld_b32 v4, v1"),
];

#[rustfmt::skip]
const VALUES: &[Example] = &[
    ("undefined_address", "gfx900", Undefined, "address", "+v_mov_b32 v9, 0; global_load_dword v4, v9, s[2:3]"),
    ("undefined_branch", "gfx900", Undefined, "branch", "-s_and_b32 s8, s9, 1; +s_and_b32 s8, s9, 0; s_cbranch_scc1 0"),
    ("undefined_exec", "gfx1100", Undefined, "lane is active", "+v_mov_b32 v9, 0; v_cmpx_eq_u32 v9, v1"),
    ("undefined_output", "gfx900", Undefined, "stores", "-v_mad_u64_u32 v[4:5], s[8:9], v1, v2, v[8:9]; +v_mad_u64_u32 v[4:5], s[8:9], v1, v2, v[3:4]; global_store_dword v1, v4, s[2:3]"),
    ("unwritten_lds", "gfx900", Undefined, "stores", "+ds_write_b32 v1, v1; ds_read_b32 v4, v1; s_waitcnt lgkmcnt(0); global_store_dword v1, v4, s[2:3]"),
    ("inactive_lane_stays_undefined", "gfx1100", Undefined, "stores", "-s_mov_b32 exec_lo, 1; v_mov_b32 v4, 0; s_mov_b32 exec_lo, 2; global_store_b32 v1, v4, s[2:3]"),
    ("d16_with_ecc", "gfx90a", Undefined, "stores", "global_load_short_d16 v2, v1, s[2:3]; s_waitcnt vmcnt(0); -global_store_dword v1, v2, s[2:3]; +global_store_short v1, v2, s[2:3]"),
    ("lds_limit_in_m0", "gfx803", Undefined, "m0", "+s_mov_b32 m0, -1; ds_read_b32 v4, v1"),
    ("negative_lds_base", "gfx600", BadAccess, "negative", "s_mov_b32 m0, -1; -v_mov_b32 v4, -4; +v_mov_b32 v4, 4; ds_read_b32 v5, v4 offset:8"),
    ("misaligned_lds", "gfx1010", BadAccess, "multiple of 8", "-ds_read_b64 v[4:5], v1 offset:4; +ds_read_b64 v[4:5], v1 offset:8"),
    ("global_bounds", "gfx900", BadAccess, "offset 1024 of argument 0", "-global_store_byte v1, v1, s[2:3] offset:1024; +global_store_byte v1, v1, s[2:3] offset:1023"),
    ("dropped_carry", "gfx900", BadAccess, "out of bounds", "s_add_u32 s2, s2, 512; +s_addc_u32 s3, s3, 0; s_load_dword s8, s[2:3], 0"),
    ("read_only", "gfx900", BadAccess, "read-only", "-global_store_dword v1, v1, s[0:1]"),
    ("lds_bounds", "gfx1100", BadAccess, "LDS", "-ds_write_b8 v1, v1 offset:1024; +ds_write_b8 v1, v1 offset:1023"),
    ("scratch_bounds", "gfx1100", BadAccess, "scratch", ".amdhsa_enable_private_segment 1; .amdhsa_private_segment_fixed_size 8; -scratch_store_b64 off, v[1:2], off offset:4; +scratch_store_b64 off, v[1:2], off"),
    ("early_exit", "gfx900", Deadlock, "ended without", "v_readfirstlane_b32 s8, v0; s_cmp_lg_u32 s8, 0; -s_cbranch_scc1 1; s_barrier"),
    ("read_past_a_buffer", "gfx900", BadAccess, "offset 1024", "-global_load_dword v4, v1, s[2:3] offset:1024"),
    ("flat_scratch_unset", "gfx1030", Undefined, "flat_scratch", "-scratch_store_dword v1, v1, off"),
    ("scalar_load_with_no_lanes", "gfx900", BadAccess, "nothing is mapped", "s_mov_b64 exec, 0; s_mov_b64 s[8:9], 0; +s_cbranch_execz 2; s_load_dword s10, s[8:9], 0"),
    ("stale_scalar_cache", "gfx900", Race, "scalar cache", "global_store_dword v1, v1, s[2:3]; s_waitcnt vmcnt(0); -s_load_dword s8, s[2:3], 0; +s_load_dword s8, s[2:3], 4"),
    ("store_overtakes_scalar_load", "gfx900", MissingWait, "overtake", "v_readfirstlane_b32 s8, v0; s_nop 4; s_load_dword s9, s[2:3], s8; +s_waitcnt lgkmcnt(0); v_mov_b32 v4, s8; global_store_dword v4, v1, s[2:3]"),
    ("lds_race", "gfx900", Race, "wave 0", "v_lshlrev_b32 v4, 2, v0; ds_write_b32 v4, v0; s_waitcnt lgkmcnt(0); +s_barrier; v_xor_b32 v4, 256, v4; ds_read_b32 v5, v4"),
    ("wait_without_signal", "gfx1200", Deadlock, "signalled", "+s_barrier_signal -1; s_barrier_wait -1"),
    ("barrier_never_reached", "gfx900", Deadlock, "waits at a barrier", "v_readfirstlane_b32 s8, v0; s_cmp_lg_u32 s8, 0; -s_cbranch_scc1 -1; s_barrier"),
    ("loop_with_no_lanes", "gfx900", Runaway, "still running", "s_mov_b64 exec, 0; v_cmp_eq_u32 vcc, v1, v2; -s_cbranch_vccz -2; +s_cbranch_execnz -2"),
    ("trap", "gfx900", Trap, "trap 2", "-s_trap 2"),
    ("unmodelled", "gfx900", Unmodelled, "`s_setvskip`", "-s_setvskip s6, s6"),
    ("not_an_instruction", "gfx900", Illegal, "not an instruction", "-.long 0xffffffff"),
    ("wild_jump", "gfx900", BadAccess, "not code", "-s_setpc_b64 s[2:3]"),
];

/// Beside [`VALUES`], the faults that only execution shows.
const NEED_VALUES: &[&str] = &["scratch_swizzle", "indexed_vgpr_count", "flat_counts_twice"];

pub fn register(suite: &mut Suite) {
    for &example in [WAITS, WAIT_STATES, CURES, ERRATA, VALUES].into_iter().flatten() {
        suite.test(example.0, &[], move || holds(example));
    }
}

fn holds((name, target, kind, phrase, code): Example) -> Outcome {
    let variant = |dropped: char| {
        code.split("; ").filter(move |line| !line.starts_with(dropped)).map(|line| line.trim_start_matches(['+', '-']))
    };
    let [faulty, mended] = [assemble(target, variant('+'))?, assemble(target, variant('-'))?];
    let Some(finding) = first_finding(&faulty)? else { return Err("the fault went unnoticed".into()) };
    ensure!(finding.kind == kind && finding.message.contains(phrase), "a different report: {finding}");
    let alarm = first_finding(&mended)?.or(wavecc_sim::check(&mended)?.findings.pop());
    if let Some(finding) = alarm {
        return Err(format!("a false alarm: {finding}").into());
    }
    if !VALUES.iter().any(|example| example.0 == name) && !NEED_VALUES.contains(&name) {
        let report = wavecc_sim::check(&faulty)?;
        ensure!(
            report.findings.iter().chain(&report.warnings).any(|found| found.kind == kind),
            "the static checker missed it"
        );
    }
    Ok(())
}

fn first_finding(object: &[u8]) -> Outcome<Option<wavecc_sim::Finding>> {
    let launch = Launch::new("k", [128, 1, 1], [128, 1, 1], vec![Arg::Buffer(vec![0; 1024])]);
    let mut options = Options { wave_instruction_limit: 10_000, ..Options::default() };
    match Simulator::load(object)?.run(&launch, &mut options) {
        Ok(outcome) => Ok(outcome
            .warnings
            .into_iter()
            .chain(outcome.buffers.into_iter().filter_map(|buffer| buffer?.undefined_store))
            .next()),
        Err(Error::Finding(finding)) => Ok(Some(*finding)),
        Err(error) => Err(error.into()),
    }
}

/// Wraps lines of code and descriptor directives in a kernel `k` that takes one buffer and has 1 KiB of LDS. They
/// start with its address in `s[2:3]`, a descriptor for it in `s[4:7]`, and zero in `v1` to `v3`.
pub fn assemble<'a>(target: &str, lines: impl Iterator<Item = &'a str>) -> Outcome<Vec<u8>> {
    let (processor, is_wave64) = target.strip_suffix("-wave64").map_or((target, false), |processor| (processor, true));
    let (mut directives, code): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(".amdhsa"));
    let mut defaults = vec![
        ".amdhsa_next_free_vgpr 64",
        ".amdhsa_next_free_sgpr 32",
        ".amdhsa_user_sgpr_kernarg_segment_ptr 1",
        ".amdhsa_group_segment_fixed_size 1024",
        ".amdhsa_float_denorm_mode_32 3",
    ];
    match processor {
        "gfx90a" | "gfx942" | "gfx950" => defaults.push(".amdhsa_accum_offset 32"),
        "gfx1100" => defaults.push(".amdhsa_user_sgpr_count 15"),
        _ => {}
    }
    defaults.retain(|default| !directives.iter().any(|given| given.split(' ').next() == default.split(' ').next()));
    directives.extend(defaults);
    let wait = if processor == "gfx1200" { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let text = format!(
        ".globl k\n.p2align 8\n.type k,@function\nk:
        s_load_dwordx2 s[2:3], s[0:1], 0\n{wait}
        s_mov_b64 s[4:5], s[2:3]\ns_mov_b32 s6, 1024\ns_mov_b32 s7, 0x31004000
        v_mov_b32 v1, 0\nv_mov_b32 v2, 0\nv_mov_b32 v3, 0\ns_nop 7
        {}\ns_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel k\n{}\n.end_amdhsa_kernel\n",
        code.join("\n"),
        directives.join("\n"),
    );
    let mut target: Target = processor.parse()?;
    if is_wave64 {
        target.set_wave_size(64)?;
    }
    Ok(Unit::assemble(&text, &target, 5)?.write_relocatable()?)
}
