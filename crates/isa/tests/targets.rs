//! Target IDs, triples, features and resource limits.

use wavecc_isa::{Feature, NVPTX_FEATURES, Op, Os, PROCESSORS, Target};

fn target(id: &str) -> Target {
    id.parse().unwrap()
}

#[test]
fn errors_suggest_the_right_spelling() {
    let wrong = [
        ("gfx908:sram-ecc+", "did you mean `sramecc`?"),
        ("gfx908+sramecc", "did you mean `gfx908:sramecc+`?"),
        ("gfx908xnack", "did you mean `gfx908:xnack+`?"),
        ("gfx900:xnack", "write `xnack+` or `xnack-`"),
        ("gfx900:sramecc+", "gfx900 has no `sramecc`"),
        ("gfx908:xnack+:xnack-", "twice"),
        ("sm_70", "NVPTX"),
        ("", "unknown processor"),
    ];
    for (id, wanted) in wrong {
        let error = id.parse::<Target>().unwrap_err().to_string();
        assert!(error.contains(wanted), "{id}: {error}");
    }
}

#[test]
fn names_become_canonical() {
    assert_eq!(target("gfx908:xnack+:sramecc-").to_string(), "gfx908:sramecc-:xnack+");
    assert_eq!(target("amdgcn-amd-amdhsa--gfx9-generic:xnack-").to_string(), "gfx9-generic:xnack-");
    assert_eq!(target("GFX1100").to_string(), "gfx1100");
    assert_eq!(target("amdgcn-amd-amdhsa-fiji").to_string(), "gfx803");
    assert_eq!(target("gfx804").note().unwrap(), "`gfx804` is a retired name; today it is `gfx803`");
    assert_eq!((target("gfx800").name(), target("gfx802").note()), ("gfx802", None));
    assert!(target("gfx1250").require_instructions().is_err() && !target("gfx1250").supports(Op::SEndpgm));
    assert_eq!(target("gfx90a").isa_version(), [9, 0, 10]);
    assert_eq!((NVPTX_FEATURES.len(), NVPTX_FEATURES[24].description), (25, "Target SM 7.5"));
}

#[test]
fn e_flags_name_the_target() {
    let plain = PROCESSORS.iter().map(Target::new);
    for target in plain.chain(["gfx90a:sramecc+:xnack-", "gfx900:xnack+"].map(target)) {
        assert_eq!(Target::from_e_flags(target.e_flags()), Ok(target));
    }
}

#[test]
fn code_runs_where_its_features_allow() {
    let rows = [
        ("gfx908", "gfx908:sramecc+:xnack-", true),
        ("gfx908:xnack-", "gfx908:sramecc+:xnack-", true),
        ("gfx908:xnack+", "gfx908:sramecc+:xnack-", false),
        ("gfx908:xnack+", "gfx908", false),
        ("gfx908", "gfx90a", false),
        ("gfx11-generic", "gfx1151", true),
        ("gfx9-generic", "gfx908", false),
        ("gfx1151", "gfx11-generic", false),
    ];
    for (code, device, runs) in rows {
        assert_eq!(target(code).runs_on(&target(device)), runs, "{code} on {device}");
    }
}

#[test]
fn triples_pick_the_runtime() {
    let os = |id, triple| {
        let mut target = target(id);
        target.set_triple(triple).map(|()| target.os()).ok()
    };
    for triple in ["amdgcn", "amdgcn--", "amdgcn-amd-", "amdgcn-unknown-unknown", "amdgcn-amd-none"] {
        assert_eq!(os("gfx900", triple), Some(Os::None), "{triple}");
    }
    for triple in ["amdgcn-amd-amdhsa", "amdgcn--amdhsa", "amdgcn-unknown-amdhsa", "amdgcn-amd-amdhsa-opencl"] {
        assert_eq!(os("gfx900", triple), Some(Os::AmdHsa), "{triple}");
    }
    for (triple, id) in [("amdgpu9.0a-amd-amdhsa", "gfx90a"), ("amdgpu11.00-amd-amdhsa", "gfx1100")] {
        assert_eq!((Target::named_by_triple(triple), os(id, triple)), (Some(target(id)), Some(Os::AmdHsa)));
    }
    assert_eq!(os("gfx900", "amdgcn--amdpal"), Some(Os::AmdPal));
    assert_eq!(os("gfx900", "amdgcn-mesa-mesa3d"), Some(Os::Mesa3d));
    assert_eq!(os("cypress", "r600--"), Some(Os::None));
    for triple in ["r600--", "x86_64-unknown-linux-gnu", "nvptx64-nvidia-cuda", "amdgcn-amd-linux", ""] {
        assert_eq!(os("gfx900", triple), None, "{triple}");
    }
}

#[test]
fn features_can_be_overridden() {
    let mut gfx906 = target("gfx906");
    assert!(gfx906.has(Feature::FastFma32) && gfx906.supports(Op::VFmacF32));
    ["-fast-fmaf", "-dl-insts", "+xnack"].iter().for_each(|text| gfx906.override_feature(text).unwrap());
    assert!(!gfx906.has(Feature::FastFma32) && !gfx906.supports(Op::VFmacF32));
    assert_eq!(gfx906.to_string(), "gfx906:xnack+");
    assert!(gfx906.override_feature("-fast-fmaff").unwrap_err().to_string().contains("`fast-fmaf`"));
    assert!(gfx906.set_wave_size(32).is_err());
}

#[test]
fn register_budgets_give_the_occupancy_they_promise() {
    let rows = [("gfx900", 65, 3), ("gfx90a", 129, 3), ("gfx1010", 48, 20), ("gfx1030", 65, 12), ("gfx1100", 97, 12)];
    for (id, vgprs, waves) in rows {
        assert_eq!(target(id).occupancy_with_vgprs(vgprs), waves, "{id}");
    }
    assert_eq!(target("gfx900").occupancy(24, 32, 32 * 1024, 256), 2);
    for target in PROCESSORS.iter().map(Target::new).filter(|target| target.family().is_some()) {
        for waves in 1..=target.max_waves_per_simd() {
            let sgprs = target.sgprs_for_occupancy(waves) + target.extra_sgprs(true, true);
            assert!(target.occupancy(target.vgprs_for_occupancy(waves), sgprs, 0, 256) >= waves, "{target}");
        }
    }
}
