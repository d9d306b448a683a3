//! How the checker follows control flow. The rules themselves are tested through the simulator.

use wavecc_code_object::Region;

use super::*;
use crate::FindingKind::{self, Hazard, Illegal, MissingWait};

fn findings(code: &str) -> Vec<(String, FindingKind)> {
    findings_on("gfx900", code)
}

/// Checks code for wave64, with `;` between instructions, and gives the mnemonic and the kind of each finding.
fn findings_on(processor: &str, code: &str) -> Vec<(String, FindingKind)> {
    let mut target: Target = processor.parse().unwrap();
    target.set_wave_size(64).unwrap();
    let mut bytes = Vec::new();
    for line in code.split([';', '\n']) {
        wavecc_isa::encode(&target, &wavecc_isa::parse(&target, line.trim()).unwrap().inst, &mut bytes).unwrap();
    }
    let regions = vec![Region { range: 0..bytes.len() as u64, writable: false, executable: true }];
    let program = Program { image: Image { base: 0, bytes, regions }, functions: BTreeMap::new() };
    let mut log = Log::default();
    examine(&program, &Machine::new(&target, &KernelDescriptor::default()), 0, None, &mut log);
    let mnemonic = |finding: &Finding| finding.instruction.split(' ').next().unwrap().to_owned();
    log.findings.iter().chain(&log.warnings).map(|finding| (mnemonic(finding), finding.kind)).collect()
}

/// The code is wrong at one instruction, and right once `cure` replaces the `s_sleep 0` in it.
#[track_caller]
fn needs(code: &str, cure: &str, mnemonic: &str, kind: FindingKind) {
    assert_eq!(findings(code), [(mnemonic.to_owned(), kind)]);
    assert_eq!(findings(&code.replace("s_sleep 0", cure)), []);
}

const WAIT: &str = "s_waitcnt lgkmcnt(0)";

#[test]
fn a_wait_on_one_side_of_a_branch_is_not_enough() {
    let code = "s_load_dword s2, s[0:1], 0; s_sleep 0; s_cbranch_scc0 1; s_waitcnt lgkmcnt(0)
        s_not_b32 s3, s2; s_not_b32 s4, s2; s_endpgm";
    needs(code, WAIT, "s_not_b32", MissingWait);
}

#[test]
fn loads_and_hazards_cross_back_edges() {
    needs("s_sleep 0; s_not_b32 s3, s2; s_load_dword s2, s[0:1], 0; s_branch -5", WAIT, "s_not_b32", MissingWait);
    let code = "s_sleep 0; v_div_fmas_f32 v0, v0, v1, v2; v_cmp_eq_u32 vcc, v0, v1; s_branch -5";
    needs(code, "s_nop 2", "v_div_fmas_f32", Hazard);
}

#[test]
fn writes_on_different_paths_make_no_hazard_together() {
    let code = "v_mov_b32 v4, 0; s_mov_b64 exec, 1; s_cbranch_scc0 1; v_mov_b32 v4, 1; v_not_b32 v6, v4; s_endpgm";
    assert_eq!(findings_on("gfx1100", code), []);
    let too_old = "v_mov_b32 v4, 0; v_nop; v_nop; v_nop; s_cbranch_scc0 2; s_mov_b64 exec, 1; s_branch 2
        v_mov_b32 v5, 0; v_nop; v_or_b32 v6, v4, v5; s_endpgm";
    assert_eq!(findings_on("gfx1100", too_old), []);
    let code = code.replace("v4, 1; v_not_b32 v6,", "v5, 1; v_or_b32 v6, v5,");
    assert_eq!(findings_on("gfx1100", &code), [("v_or_b32_e32".to_owned(), Hazard)]);
}

#[test]
fn long_branches_and_calls_are_followed() {
    let start = "s_load_dword s2, s[0:1], 0; s_getpc_b64 s[4:5]; s_add_u32 s4, s4, 16; s_addc_u32 s5, s5, 0";
    let callee = "s_endpgm; s_sleep 0; s_not_b32 s3, s2; s_setpc_b64 s[30:31]";
    for jump in ["s_setpc_b64 s[4:5]", "s_swappc_b64 s[30:31], s[4:5]"] {
        needs(&format!("{start}; {jump}; {callee}"), WAIT, "s_not_b32", MissingWait);
    }
}

#[test]
fn a_function_finishes_its_loads() {
    needs("ds_read_b32 v0, v0; s_sleep 0; s_setpc_b64 s[30:31]", WAIT, "s_setpc_b64", MissingWait);
}

#[test]
fn control_must_stay_in_the_code() {
    assert_eq!(findings("s_cbranch_scc0 -100; s_endpgm"), [("s_cbranch_scc0".to_owned(), FindingKind::BadAccess)]);
    assert_eq!(findings("s_branch 0; s_endpgm; s_branch 100"), []);
    // The branch lands on the literal.
    assert_eq!(findings("s_branch 1; s_mov_b32 s0, 0xfedcba98; s_endpgm"), [("s_branch".to_owned(), Illegal)]);
}

#[test]
fn a_file_that_is_no_code_object_is_an_error() {
    assert!(matches!(check(b"\x7fELF"), Err(Error::Input(_))));
}
