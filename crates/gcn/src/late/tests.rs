//! Each case is the expected output of a pass. Its input is the same without the lines that start with `+`, and with
//! those that start with `-`.

use wavecc_ir::{FuncId, Symbol};
use wavecc_isa::{Form, Op, Operand, Target};

use super::*;
use crate::stream::{Item, Label, Wait};

type Pass = fn(&mut Stream, &Target, &mut Buffers);

/// A target ID, with `/64` after it for wave64.
fn target(id: &str) -> Target {
    let mut target: Target = id.trim_end_matches("/64").parse().unwrap();
    if id.ends_with("/64") {
        target.set_wave_size(64).unwrap();
    }
    target
}

/// Assembly with labels `L0:` and up, and `wait N` for an `Item::Wait`.
fn parse<'a>(target: &Target, lines: impl Iterator<Item = &'a str>) -> Stream {
    let mut stream = Stream { is_kernel: true, label_count: 8, vgprs: 64, ..Stream::default() };
    let label = |digits: &str| Label(digits.parse().unwrap());
    for line in lines {
        if let Some(digits) = line.strip_prefix('L') {
            stream.items.push(Item::Label(label(digits.trim_end_matches(':'))));
        } else if let Some((name, digits)) = line.split_once(" L") {
            stream.items.push(Item::Branch(Op::from_name(name).unwrap(), label(digits)));
        } else if let Some(bits) = line.strip_prefix("wait ") {
            stream.items.push(Item::Wait(bits.parse().unwrap()));
        } else if line == "global" {
            stream.flat_is_global = true;
        } else if line == "function" {
            stream.is_kernel = false;
        } else {
            let parsed = wavecc_isa::parse(target, line).unwrap_or_else(|error| panic!("{line}: {error:?}"));
            stream.items.extend([parsed.inst].into_iter().chain(parsed.dual).map(Item::Inst));
        }
    }
    stream
}

fn print(target: &Target, stream: &Stream) -> String {
    let line = |item: &Item| match item {
        Item::Inst(inst) if matches!(inst.form, Form::DualX | Form::DualY) => {
            format!("{:?} {}\n", inst.form, wavecc_isa::print(target, &inst.with_form(Form::Native)))
        }
        Item::Inst(inst) => format!("{}\n", wavecc_isa::print(target, inst)),
        _ => format!("{item:?}\n"),
    };
    stream.items.iter().map(line).collect()
}

#[track_caller]
fn check(pass: Pass, id: &str, case: &str) {
    let target = target(id);
    let side = |dropped: char| {
        let lines =
            case.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(dropped));
        parse(&target, lines.map(|line| line.trim_start_matches(['+', '-'])))
    };
    let (mut stream, expected) = (side('+'), side('-'));
    pass(&mut stream, &target, &mut Buffers::default());
    let (found, expected) = (print(&target, &stream), print(&target, &expected));
    assert!(found == expected, "{id}: expected\n{expected}\nfound\n{found}");
}

#[test]
fn loads_in_order_wait_for_a_count() {
    let case = "global_load_dword v0, v9, s[0:1]; global_load_dword v1, v9, s[0:1]; global_store_dword v9, v8, s[0:1]";
    let uses = |first, second| {
        format!("{case}; +s_waitcnt vmcnt({first}); v_mov_b32 v2, v0; +s_waitcnt vmcnt({second}); v_mov_b32 v1, 0")
    };
    check(insert_waits, "gfx900", &uses(2, 1));
    check(insert_waits, "gfx1030", &uses(1, 0));
}

#[test]
fn unordered_operations_wait_for_zero() {
    let lds = "ds_read_b32 v0, v9; ds_read_b32 v1, v9";
    check(insert_waits, "gfx900", &format!("{lds}; +s_waitcnt lgkmcnt(1); v_mov_b32 v2, v0"));
    check(
        insert_waits,
        "gfx900",
        &format!("s_load_dword s2, s[0:1], 0; {lds}; +s_waitcnt lgkmcnt(0); v_mov_b32 v2, v0"),
    );
    let flat = "flat_load_dword v0, v[8:9]; flat_load_dword v1, v[8:9]";
    check(insert_waits, "gfx803", &format!("{flat}; +s_waitcnt vmcnt(0) lgkmcnt(0); v_mov_b32 v2, v0"));
    check(insert_waits, "gfx803", &format!("global; {flat}; +s_waitcnt vmcnt(1); v_mov_b32 v2, v0"));
    check(insert_waits, "gfx1030", &format!("{flat}; +s_waitcnt vmcnt(1) lgkmcnt(1); v_mov_b32 v2, v0"));
}

#[test]
fn a_count_stays_below_the_value_that_means_no_wait() {
    let stores = "ds_write_b32 v9, v9;".repeat(20);
    check(insert_waits, "gfx900", &format!("ds_read_b32 v0, v9; {stores} +s_waitcnt lgkmcnt(14); v_mov_b32 v1, v0"));
}

#[test]
fn only_gfx12_waits_between_loads_of_one_register() {
    let load = "global_load_b32 v0, v9, s[0:1]";
    check(insert_waits, "gfx1100", &format!("{load}; {load}"));
    check(insert_waits, "gfx1200", &format!("{load}; +s_wait_loadcnt 0; {load}"));
}

#[test]
fn a_flat_load_waits_before_it_overwrites_another() {
    let load = "flat_load_dword v0, v[8:9]";
    check(insert_waits, "gfx803", &format!("global; {load}; +s_waitcnt vmcnt(0); {load}"));
}

#[test]
fn split_counters_combine_where_an_instruction_exists() {
    let case = "s_load_b32 s2, s[0:1], 0; ds_load_b32 v0, v9; ds_load_b32 v3, v9; global_load_b32 v1, v9, s[0:1]
        +s_wait_loadcnt_dscnt 0x1; +s_wait_kmcnt 0; v_fma_f32 v2, v0, v1, s2";
    check(insert_waits, "gfx1200", case);
}

#[test]
fn joins_and_back_edges_take_the_worst_path() {
    let join =
        "ds_read_b32 v0, v9; s_cbranch_scc0 L0; ds_read_b32 v1, v9; L0:; +s_waitcnt lgkmcnt(0); v_mov_b32 v2, v0";
    check(insert_waits, "gfx900", join);
    let nest = "L0:; +s_waitcnt lgkmcnt(1); v_mov_b32 v2, v0; L1:; s_cbranch_scc0 L1
        ds_read_b32 v0, v9; ds_write_b32 v9, v9; s_cbranch_scc1 L0; s_endpgm";
    check(insert_waits, "gfx900", nest);
}

#[test]
fn a_wait_for_an_invariant_load_precedes_the_loop() {
    let case = "s_load_dword s2, s[0:1], 0; +s_waitcnt lgkmcnt(0); L0:; v_add_u32 v0, s2, v0; s_cbranch_scc1 L0";
    check(insert_waits, "gfx900", case);
}

#[test]
fn memory_model_waits_merge_and_vanish() {
    let all = Wait::VECTOR_LOADS | Wait::VECTOR_STORES | Wait::LDS;
    let case = format!(
        "global_store_b32 v0, v0, s[0:1]; ds_store_b32 v0, v0; -wait {all}
        +s_waitcnt lgkmcnt(0); +s_waitcnt_vscnt null, 0; s_barrier; -wait {all}; s_endpgm"
    );
    check(insert_waits, "gfx1100", &case);
    check(insert_waits, "gfx942", "buffer_wbl2 sc1; -wait 2; +s_waitcnt vmcnt(0); s_endpgm");
}

#[test]
fn a_release_waits_for_a_scalar_load_of_changing_memory() {
    let (load, release) = ("s_load_b32 s2, s[0:1], 0", format!("-wait {}", Wait::VECTOR_LOADS | Wait::LDS));
    let changing = format!("{load}; -wait {}", Wait::SCALAR_LOADS_AT_STORE);
    check(insert_waits, "gfx1200", &format!("{changing}; {release}; +s_wait_kmcnt 0; ds_store_b32 v0, v0"));
    check(insert_waits, "gfx1200", &format!("{load}; {release}; ds_store_b32 v0, v0"));
}

#[test]
fn old_barriers_drain_the_counters() {
    check(insert_waits, "gfx900", "global_load_dword v0, v9, s[0:1]; +s_waitcnt vmcnt(0); s_barrier");
    check(insert_waits, "gfx90a", "global_load_dword v0, v9, s[0:1]; s_barrier");
}

#[test]
fn functions_wait_on_entry_and_before_returning() {
    let entry = "function; +s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)";
    let store = "global_store_dword v[0:1], v2, off";
    check(insert_waits, "gfx900", &format!("{entry}; {store}; +s_waitcnt vmcnt(0); s_setpc_b64 s[30:31]"));
    check(
        insert_waits,
        "gfx1030",
        &format!("{entry}; -wait 2; +s_waitcnt_vscnt null, 0; {store}; s_setpc_b64 s[30:31]"),
    );
    check(insert_waits, "gfx900", "ds_read_b32 v0, v9; s_swappc_b64 s[30:31], s[4:5]; v_mov_b32 v1, v0");
}

#[test]
fn gfx6_holds_store_data() {
    let case = "buffer_store_dword v0, off, s[0:3], 0; v_mov_b32 v1, v0; +s_waitcnt expcnt(0); v_mov_b32 v0, 0";
    check(insert_waits, "gfx600", case);
}

#[test]
fn stale_vccz_is_refreshed() {
    let branch = "+s_mov_b64 vcc, vcc; s_cbranch_vccz L0; L0:";
    check(insert_waits, "gfx900", &format!("s_mov_b32 vcc_lo, 0; {branch}"));
    check(
        insert_waits,
        "gfx700",
        &format!("s_load_dword s2, s[0:1], 0; s_mov_b64 vcc, 0; +s_waitcnt lgkmcnt(0); {branch}"),
    );
}

#[test]
fn the_stress_switch_waits_after_everything() {
    let pass: Pass =
        |stream, target, _| insert_waits(stream, target, &mut Buffers { force_all_waits: true, ..Buffers::default() });
    check(pass, "gfx900", "ds_write_b32 v0, v0; +s_waitcnt lgkmcnt(0); v_mov_b32 v1, 0; s_endpgm");
}

#[test]
fn a_shift_amount_leaves_the_last_vgpr() {
    let swaps = "+v_swap_b32 v2, v62; +v_swap_b32 v3, v63";
    let case = format!("{swaps}; -v_lshlrev_b64 v[62:63], v63, v[0:1]; +v_lshlrev_b64 v[2:3], v3, v[0:1]; {swaps}");
    check(insert_waits, "gfx90a", &case);
    check(insert_waits, "gfx90a", "v_lshlrev_b64 v[2:3], v7, v[0:1]");
}

#[test]
fn wait_states() {
    let dpp = "v_mov_b32_dpp v1, v0 row_shr:1 row_mask:0xf bank_mask:0xf";
    for (id, case) in [
        ("gfx900", "v_readfirstlane_b32 s0, v0; s_mov_b32 s9, 0; +s_nop 3; global_load_dword v0, v1, s[0:1]"),
        ("gfx900", "v_readfirstlane_b32 s0, v0; +s_nop 3; v_readlane_b32 s1, v0, s0"),
        (
            "gfx900",
            "v_cmp_eq_u32 vcc, v0, v1; s_cbranch_scc0 L0; s_nop 7; L0:; +s_nop 2; v_div_fmas_f32 v0, v0, v1, v2",
        ),
        ("gfx900", &format!("v_mov_b32 v0, 0; +s_nop 1; {dpp}")),
        ("gfx900", &format!("L0:; +s_nop 3; {dpp}; v_cmpx_eq_u32 vcc, v0, v1; s_branch L0")),
        ("gfx900", "s_setreg_b32 hwreg(HW_REG_MODE), s0; +s_nop 1; s_getreg_b32 s0, hwreg(HW_REG_MODE)"),
        ("gfx900", "global_store_dwordx4 v0, v[4:7], s[0:1]; +s_nop 0; v_mov_b32 v5, 0"),
        ("gfx900", "buffer_store_dwordx4 v[4:7], off, s[0:3], s4; v_mov_b32 v5, 0"),
        ("gfx900", "s_mov_b32 m0, 0; +s_nop 0; s_movrels_b32 s0, s1"),
        ("gfx900", "v_readlane_b32 s34, v0, 0; +s_nop 3; s_setpc_b64 s[30:31]"),
        ("gfx900", "v_readlane_b32 s4, v0, 0; +s_nop 2; s_setpc_b64 s[16:17]"),
        ("gfx900", "v_readlane_b32 s4, v0, 0; v_add_co_u32 v0, vcc, v0, v1; s_setpc_b64 s[30:31]"),
        ("gfx900", &format!("s_swappc_b64 s[30:31], s[4:5]; +s_nop 0; {dpp}")),
        ("gfx600", "v_readfirstlane_b32 s0, v0; +s_nop 3; s_load_dword s2, s[0:1], 0"),
        ("gfx908", "v_mov_b32 v0, 0; v_accvgpr_read_b32 v2, a0; +s_nop 0; ds_write_b32 v0, v1"),
        ("gfx908", "v_mov_b32 v0, 0; v_accvgpr_write_b32 a0, v1; v_accvgpr_write_b32 a1, v1; ds_write_b32 v0, v1"),
        ("gfx90a", "v_dot4_i32_i8 v0, v1, v2, v0; v_dot4_i32_i8 v0, v1, v2, v0; +s_nop 2; v_mov_b32 v1, v0"),
        ("gfx942", "v_rcp_f32 v0, v0; v_rcp_f32 v0, v0; +s_nop 0; v_mov_b32 v1, v0"),
        (
            "gfx942",
            "v_cmp_eq_u32 vcc, v0, v1; +s_nop 1; v_cndmask_b32 v0, v0, v1, vcc; +s_nop 0; v_readfirstlane_b32 s0, v0",
        ),
        ("gfx942", "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD; +s_nop 0; v_mov_b32 v1, v0"),
        ("gfx950", "v_mov_b32 v0, 0; +s_nop 1; v_permlane32_swap_b32 v0, v1"),
        ("gfx1030", "global_atomic_fmax v0, v1, s[0:1]; +s_nop 2; s_denorm_mode 0"),
    ] {
        check(resolve_hazards, id, case);
    }
}

#[test]
fn matrix_results_take_their_passes() {
    let product = "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]";
    for (id, nops) in [("gfx908", 9), ("gfx90a", 10), ("gfx942", 6), ("gfx950", 7)] {
        let product = if id >= "gfx942" { product.replace("f16", "_f16") } else { product.to_owned() };
        let case = format!("v_mov_b32 v0, 0; +s_nop 1; {product}; {product}; +s_nop {nops}; v_accvgpr_read_b32 v0, a3");
        check(resolve_hazards, id, &case);
    }
}

#[test]
fn soft_clauses_break_only_where_a_replay_would_go_wrong() {
    let (first, second) = ("s_load_dword s4, s[0:1], 0", "s_load_dwordx2 s[0:1], s[2:3], 0");
    check(resolve_hazards, "gfx900", &format!("{first}; s_load_dword s5, s[0:1], 4; +s_nop 0; {second}"));
    check(resolve_hazards, "gfx900", "global_store_dword v1, v2, s[0:1]; +s_nop 0; global_load_dword v2, v1, s[0:1]");
    check(resolve_hazards, "gfx900:xnack-", &format!("{first}; {second}"));
    check(resolve_hazards, "gfx900", "global_load_dword v0, v1, s[0:1]; +s_nop 0; global_store_dword v1, v2, s[0:1]");
}

#[test]
fn rdna_errata() {
    let (vgprs, salu) = ("+s_waitcnt_depctr depctr_va_vdst(0)", "+s_waitcnt_depctr depctr_sa_sdst(0)");
    let wmma = "v_wmma_f16_16x16x16_f16 v[0:7], v[0:7], v[8:15], v[16:23]";
    for (id, case) in [
        ("gfx1010", "global_load_dword v0, v1, s[0:1]; +s_waitcnt_depctr depctr_vm_vsrc(0); s_mov_b32 s0, 0"),
        ("gfx1010", "global_load_dword v0, v1, s[0:1]; v_mov_b32 v2, 0; s_mov_b32 s0, 0"),
        ("gfx1010", "s_load_dword s2, s[0:1], 0; +s_mov_b32 null, 0; v_readfirstlane_b32 s0, v0"),
        ("gfx1010", &format!("s_mov_b32 s0, exec_lo; {salu}; v_cmpx_eq_u32 v0, v1")),
        (
            "gfx1010",
            "ds_read_b32 v0, v1; s_cbranch_scc0 L0; L0:; +s_waitcnt_vscnt null, 0; global_load_dword v2, v1, s[0:1]",
        ),
        ("gfx1100", "v_cmpx_eq_u32 v0, v1; v_nop; +v_mov_b32 v3, v3; v_permlane64_b32 v2, v3"),
        ("gfx1100", &format!("v_rcp_f32 v0, v0; {} {vgprs}; v_mov_b32 v1, v0", "v_mov_b32 v2, 0;".repeat(5))),
        ("gfx1100", &format!("v_rcp_f32 v0, v0; {} v_mov_b32 v1, v0", "v_mov_b32 v2, 0;".repeat(6))),
        ("gfx1100", "v_rcp_f32 v0, v0; v_rcp_f32 v2, v2; v_rcp_f32 v3, v3; v_mov_b32 v1, v0"),
        ("gfx1100", &format!("v_rcp_f32 v0, v0; {vgprs}; v_dual_mov_b32 v2, 0 :: v_dual_mov_b32 v3, v0")),
        ("gfx1100", &format!("{wmma}; +v_nop; {wmma}")),
        ("gfx1100/64", &format!("v_mov_b32 v0, 0; s_mov_b64 exec, -1; v_mov_b32 v1, 0; {vgprs}; v_add_f32 v2, v0, v1")),
        ("gfx1100/64", &format!("v_cndmask_b32 v0, v0, v1, vcc; s_mov_b64 vcc, 0; {salu}; s_mov_b32 s0, vcc_lo")),
        (
            "gfx1200",
            "s_mov_b32 s0, 0; v_mov_b32 v0, s0; s_mov_b32 s1, 0; +s_wait_alu depctr_sa_sdst(0); v_mov_b32 v0, s1",
        ),
        (
            "gfx1100/64",
            &format!("v_swap_b32 v3, v0; s_mov_b64 exec, -1; v_mov_b32 v1, 0; {vgprs}; v_add_f32 v2, v0, v1"),
        ),
        (
            "gfx1100/64",
            &format!(
                "v_cndmask_b32 v0, v0, v1, vcc; v_cmp_eq_u32 vcc, 0, v0; s_not_b64 vcc, vcc; {salu}; s_mov_b32 s0, vcc_lo"
            ),
        ),
        ("gfx1200", "v_mov_b32 v0, s0; v_readfirstlane_b32 s0, v0; +s_wait_alu depctr_va_sdst(0); v_mov_b32 v0, s0"),
    ] {
        check(resolve_hazards, id, case);
    }
}

#[test]
fn dual_issue_respects_banks_dependences_and_waits() {
    for case in [
        "-v_mul_f32 v0, v4, v5; -v_add_f32 v1, v6, v7; +v_dual_mul_f32 v0, v4, v5 :: v_dual_add_f32 v1, v6, v7",
        "-v_mul_f32 v0, v4, v5; -v_sub_f32 v1, v8, v9; +v_dual_mul_f32 v0, v4, v5 :: v_dual_subrev_f32 v1, v9, v8",
        "-v_and_b32 v0, 1, v5; -v_mov_b32 v1, 0; +v_dual_mov_b32 v1, 0 :: v_dual_and_b32 v0, 1, v5",
        "-v_mov_b32 v0, 0; +v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0; v_rcp_f32 v2, v0; -v_mov_b32 v1, 0",
        "-v_mov_b32 v0, 0; s_waitcnt vmcnt(0); -v_mov_b32 v1, v3; +v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, v3",
        "v_mov_b32 v0, 0; v_rcp_f32 v2, v0; s_waitcnt vmcnt(0); v_mov_b32 v1, v3",
        "v_mov_b32 v0, 0; v_rcp_f32 v2, v0; v_mov_b32 v1, v2",
        "v_mov_b32 v0, v2; v_rcp_f32 v2, v1; v_mov_b32 v1, 0",
        "v_mov_b32 v0, 0; s_mov_b32 exec_lo, s0; v_mov_b32 v1, 0",
        "v_mov_b32 v0, 0; v_mov_b32 v2, 0",
        "v_mov_b32 v0, 0; v_mov_b32 v1, v0",
        "v_mov_b32 v0, v4; v_mov_b32 v1, v8",
        "v_mov_b32 v0, 100; v_mov_b32 v1, 101",
        "v_and_b32 v0, 1, v5; v_mov_b32 v5, 0",
        "v_cndmask_b32 v0, s0, v2, vcc_lo; v_mov_b32 v1, s1",
    ] {
        check(pair_dual_issue, "gfx1100", case);
    }
    check(pair_dual_issue, "gfx1100/64", "v_mov_b32 v0, 0; v_mov_b32 v1, 0");
}

#[test]
fn hints() {
    let case =
        "+s_clause 1; global_load_b32 v0, v9, s[0:1]; global_load_b32 v1, v8, s[0:1]; global_load_b32 v2, v9, s[2:3]
        v_mov_b32 v4, 0; v_mov_b32 v5, 0
        +s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(SALU_CYCLE_1); v_mov_b32 v6, v4
        s_mov_b32 s4, 0; v_mov_b32 v7, s4; global_store_b32 v9, v7, s[0:1]";
    check(add_hints, "gfx1100", &format!("{case}; s_endpgm"));
    check(add_hints, "gfx1102/64", &format!("{case}; +s_nop 0; +s_sendmsg sendmsg(MSG_DEALLOC_VGPRS); s_endpgm"));
}

fn assemble(id: &str, mut stream: Stream) -> CompiledFunction {
    let (target, mut buffers, mut function) = (target(id), Buffers::default(), CompiledFunction::default());
    insert_waits(&mut stream, &target, &mut buffers);
    encode(&mut stream, &target, &[Symbol::Function(FuncId::from_u32(0))], &mut buffers, &mut function).unwrap();
    function
}

/// Follows every branch from `address`, and returns the first other instruction.
fn land(id: &str, code: &[u8], mut address: usize) -> Inst {
    loop {
        let (inst, _) = wavecc_isa::decode(&target(id), &code[address..]).unwrap();
        let (Op::SBranch | Op::SCbranchScc0, Operand::Imm(offset)) = (inst.op, inst.src[0]) else { return inst };
        assert!(offset != 0x3f || id != "gfx1010");
        address = address.strict_add_signed(4 + 4 * offset as isize);
    }
}

#[test]
fn long_branches_hop_in_both_directions() {
    let filler = std::iter::repeat_n("s_nop 0", 100_000);
    let lines =
        ["s_cbranch_scc0 L1", "L0:", "s_sleep 1"].into_iter().chain(filler).chain(["L1:", "s_sleep 2", "s_branch L0"]);
    let code = assemble("gfx900", parse(&target("gfx900"), lines)).code;
    assert_eq!(land("gfx900", &code, 0), immediate(Op::SSleep, 2));
    assert_eq!(land("gfx900", &code, code.len() - 4), immediate(Op::SSleep, 1));
}

#[test]
fn padding_one_offset_3f_may_make_another() {
    let nops = |count| std::iter::repeat_n("s_nop 0", count);
    let branches = ["s_cbranch_scc0 L0", "s_cbranch_scc0 L1"].into_iter();
    let lines = branches.chain(nops(0x3d)).chain(["L0:", "s_sleep 1", "s_nop 0", "L1:", "s_sleep 2"]);
    let code = assemble("gfx1010", parse(&target("gfx1010"), lines)).code;
    assert_eq!(land("gfx1010", &code, 0), immediate(Op::SSleep, 1));
    assert_eq!(land("gfx1010", &code, 8), immediate(Op::SSleep, 2));
}

#[test]
fn an_address_is_relative_to_the_end_of_getpc() {
    for (id, expected) in [("gfx900", [(8, 4, false), (16, 12, true)]), ("gfx1200", [(12, 8, false), (20, 16, true)])] {
        let stream = Stream { items: vec![Item::Address { sgpr: 4, symbol: 0 }], is_kernel: true, ..Stream::default() };
        let relocations = assemble(id, stream).relocations;
        assert_eq!(Vec::from_iter(relocations.iter().map(|it| (it.offset, it.addend, it.is_high_half))), expected);
    }
}
