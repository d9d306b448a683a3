//! Particular instructions: their bytes (which are llvm-mc 22's), what is refused and where, and arbitrary input.

use wavecc_isa::{
    DecodeError, Form, Inst, Op, Operand, Place, Problem, Target, Type, Waitcnt, check, decode, decode_dual, encode,
    parse, parse_with, print, print_dual,
};

fn target(id: &str) -> Target {
    id.parse().unwrap()
}

fn assemble(target: &Target, line: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    parse(target, line).unwrap_or_else(|error| panic!("{line}: {error}")).encode(target, &mut bytes).unwrap();
    bytes
}

fn disassemble(target: &Target, bytes: &[u8]) -> Result<String, DecodeError> {
    Ok(match decode(target, bytes)?.0 {
        inst if inst.form != Form::DualX => print(target, &inst).to_string(),
        _ => decode_dual(target, bytes).map(|([x, y], _)| print_dual(target, &x, &y).to_string())?,
    })
}

/// Rows of processor, dwords and text.
const KNOWN: &str = include_str!("known_encodings.txt");

fn known() -> impl Iterator<Item = (Target, Vec<u8>, &'static str)> {
    KNOWN.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let [id, dwords, text] = line.splitn(3, " | ").map(str::trim).collect::<Vec<_>>()[..] else { panic!("{line}") };
        let bytes = dwords.split(' ').flat_map(|dword| u32::from_str_radix(dword, 16).unwrap().to_le_bytes());
        (target(id), bytes.collect(), text)
    })
}

#[test]
fn known_encodings_hold_both_ways() {
    for (target, bytes, text) in known() {
        assert_eq!(assemble(&target, text), bytes, "{target}: {text}");
        assert_eq!(disassemble(&target, &bytes).as_deref(), Ok(text), "{target}");
        assert_eq!(decode(&target, &bytes[..bytes.len() - 1]).map(|_| ()), Err(DecodeError::Truncated), "{text}");
    }
}

#[test]
fn other_spellings_mean_the_same() {
    let same = [
        ("gfx900", "v_add_f32 v0, v1, s0", "v_add_f32_e64 v0, v1, s0"),
        ("gfx900", "V_ADD_F32 v0, 0x3f800000, v[1] ; a comment", "v_add_f32_e32 v0, 1.0, v1"),
        ("gfx900", "v_add_f32 v0, neg(1.0), v1", "v_add_f32_e32 v0, -1.0, v1"),
        ("gfx900", "v_cmp_lt_u32 v0, v1", "v_cmp_lt_u32_e32 vcc, v0, v1"),
        ("gfx900", "v_add_f32 v0, neg(abs(v1)), v2", "v_add_f32_e64 v0, -|v1|, v2"),
        ("gfx900", "s_mov_b64 [s2, s3], (1 << 4) + 2 * 3", "s_mov_b64 s[2:3], 22"),
        ("gfx900", "s_waitcnt vmcnt_sat(99) & lgkmcnt(0)", "s_waitcnt lgkmcnt(0)"),
        ("gfx900", "v_mul_f16 v0, 65504.0, v1", "v_mul_f16_e32 v0, 0x7bff, v1"),
        ("gfx900", "v_mul_f16 v0, 6e-8, v1", "v_mul_f16_e32 v0, 1, v1"),
        ("gfx1100", "global_load_dword v0, v1, s[2:3]", "global_load_b32 v0, v1, s[2:3]"),
        ("gfx1100", "v_add_f64 v[0:1], 0x3ff00000, v[2:3]", "v_add_f64 v[0:1], 1.0, v[2:3]"),
        ("gfx1200", "s_add_u32 s0, s1, s2", "s_add_co_u32 s0, s1, s2"),
    ];
    for (id, line, canonical) in same {
        assert_eq!(disassemble(&target(id), &assemble(&target(id), line)).unwrap(), canonical);
    }
    let symbols = |name: &str| (name == "base").then_some(4);
    let gfx900 = target("gfx900");
    assert_eq!(parse_with(&gfx900, "s_mov_b32 s[base+1], base", &symbols), parse(&gfx900, "s_mov_b32 s5, 4"));
}

/// `^` marks where the error must point.
#[test]
fn errors_point_at_the_operand() {
    let refused = [
        ("gfx900", "v_add_f32_e32 v0, v1, ^s2", "kind of operand"),
        ("gfx900", "v_fma_f32 v0, s1, ^s2, v3", "constant bus"),
        ("gfx900", "v_cndmask_b32_e32 v0, s0, v1, ^vcc", "constant bus"),
        ("gfx900", "v_div_fmas_f32 v0, ^s0, v1, v2", "constant bus"),
        ("gfx1030", "v_fma_f32 v0, s1, s2, ^s3", "constant bus"),
        ("gfx1030", "v_lshlrev_b64 v[0:1], s0, ^s[2:3]", "constant bus"),
        ("gfx900", "v_fma_f32 v0, v1, ^0x1234, v3", "literal"),
        ("gfx1100", "v_fma_f32 v0, 0x1234, ^0x1235, v3", "one literal"),
        ("gfx900", "s_mov_b64 ^s[1:2], 0", "multiple of 2"),
        ("gfx900", "s_load_dwordx4 ^s[2:5], s[0:1], 0", "multiple of 4"),
        ("gfx90a", "v_add_f64 v[0:1], ^v[3:4], v[6:7]", "multiple of 2"),
        ("gfx900", "s_mov_b32 ^s102, 0", "no such register"),
        ("gfx900", "s_mov_b32 ^null, 0", "no such register"),
        ("gfx900", "v_mov_b32 ^v256, 0", "no such register"),
        ("gfx900", "global_load_dword ^a0, v[0:1], off", "kind of operand"),
        ("gfx90a", "ds_write2_b32 v0, a1, ^v2", "all be VGPRs"),
        ("gfx900", "global_load_dword v0, ^v[0:1], s[0:1]", "single register"),
        ("gfx900", "global_load_dword v0, v[0:1], off ^offset:4096", "does not fit"),
        ("gfx1030", "global_load_dword v0, v[0:1], off ^offset:2048", "does not fit"),
        ("gfx900", "global_load_dword v0, v[0:1], off ^dlc", "`dlc`"),
        ("gfx900", "global_atomic_add v0, v[0:1], v2, off^", "`glc`"),
        ("gfx900", "scratch_load_dword v0, ^v1, s2", "cannot address"),
        ("gfx600", "s_load_dword s0, s[0:1], ^0x100", "does not fit"),
        ("gfx900", "v_and_b32 v0, ^-v1, v2", "`neg`"),
        ("gfx900", "v_mul_f16 v0, ^1e9, v1", "does not fit"),
        ("gfx900", "s_waitcnt lgkmcnt(^16)", "0 to 15"),
        ("gfx1100", "v_cmp_eq_u32_e32 ^vcc, v0, v1", "single register"),
        ("gfx1100", "v_add_f16_e32 v0.l, ^v200.l, v1.l", "v127"),
        ("gfx1100", "v_mov_b32 v0, v1 row_bcast:^15", "row_bcast"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 ^v2, v2", "banks"),
        ("gfx1100", "v_dual_mul_f32 v0, v1, v2 :: v_dual_mul_f32 v3, ^v5, v7", "banks"),
        ("gfx1100", "^v_mad_f32 v0, v1, v2, v3", "gfx1100 does not have"),
        ("gfx1100", "^v_fmaa_f32 v0, v1, v2, v3", "did you mean `v_fma"),
        ("gfx1100", "v_add_f32 v0, v1^", "too few"),
    ];
    for (id, marked, wanted) in refused {
        let error = parse(&target(id), &marked.replace('^', "")).expect_err(marked);
        assert_eq!(Some(error.column - 1), marked.find('^'), "{marked}: {error}");
        assert!(error.message.contains(wanted), "{marked}: {error}");
    }
}

#[test]
fn the_encoder_drops_nothing() {
    let (gfx900, v) = (target("gfx900"), |index| Operand::Vgpr { index, dwords: 1 });
    let fault = |inst: Inst| check(&gfx900, &inst).map_err(|error| (error.place, error.problem));
    let add = Inst::new(Op::VAddF32, &[v(0)], &[v(1), v(2)]);
    let mut negated = add;
    negated.mods.neg = 1;
    assert!(matches!(fault(negated), Err((Place::Modifier(_), Problem::NotAllowed))));
    assert_eq!(fault(negated.with_form(Form::E64)), Ok(()));
    assert_eq!(
        fault(Inst { src: [v(1), v(2), v(3), Operand::None], ..add }),
        Err((Place::Src(2), Problem::ExtraOperand))
    );
    assert_eq!(fault(Inst::new(Op::VAddF32, &[v(0)], &[v(1)])), Err((Place::Src(1), Problem::MissingOperand)));
    assert_eq!(fault(Inst::new(Op::SBranch, &[], &[Operand::Imm(0x8000)])), Err((Place::Src(0), Problem::OutOfRange)));
    let mut bytes = vec![7];
    assert!(encode(&gfx900, &negated, &mut bytes).is_err() && bytes == [7]);
    assert!(size_of::<Inst>() <= 96);
}

#[test]
fn inline_constants_depend_on_the_type() {
    let (old, new) = (target("gfx700"), target("gfx900"));
    assert_eq!(Operand::inline(0x3c00, Type::F16, &new), Some(Operand::Inline(242)));
    assert_eq!(Operand::inline(0x3c00, Type::B16, &new), None);
    assert_eq!(Operand::inline(0x3c00_3c00, Type::PkF16, &new), None);
    assert_eq!(Operand::inline(0xffff_ffff, Type::B32, &new), Some(Operand::Inline(193)));
    assert_eq!(Operand::inline(0xffff_ffff, Type::B64, &new), None);
    assert_eq!([&old, &new].map(|it| Operand::inline(0x3e22_f983, Type::F32, it).is_some()), [false, true]);
    assert_eq!(Operand::constant(3f64.to_bits(), Type::F64, &new), Some(Operand::Literal(0x4008_0000)));
    assert_eq!(Operand::constant(0.1f64.to_bits(), Type::F64, &new), None);
    for ty in [Type::F16, Type::Bf16, Type::F32, Type::B32, Type::F64, Type::B64, Type::PkF16] {
        for operand in (128..=208).chain(240..=248).map(Operand::Inline) {
            assert_eq!(Operand::inline(operand.constant_bits(ty).unwrap(), ty, &new), Some(operand));
        }
    }
}

#[test]
fn wait_counts_pack_by_generation() {
    let wait = Waitcnt { vm: 17, exp: 200, lgkm: 0 };
    assert_eq!(["gfx803", "gfx900", "gfx1100"].map(|id| wait.pack(&target(id))), [0x7f, 0x4071, 0x4407]);
    assert_eq!(Waitcnt::max(&target("gfx1030")), Waitcnt { vm: 63, exp: 7, lgkm: 63 });
}

/// Damages known instructions. Nothing may panic, in either direction.
#[test]
fn damaged_input_never_panics() {
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    let pieces = [
        "[",
        "]",
        "|",
        "-",
        ":",
        ",",
        "(",
        "99999999999999999999",
        "1e999",
        "é",
        "::",
        " lds",
        "0x7fffffffffffffff",
        ".h",
    ];
    let (mut decoded, mut refused) = (0, 0);
    for (target, bytes, text) in known() {
        let operands = text.find(' ').unwrap();
        for _ in 0..100 {
            let mut bytes = [&bytes[..], &[0x11; 12]].concat();
            (0..=random(4)).for_each(|_| {
                let at = random(bytes.len() - 12);
                bytes[at] ^= 1 << random(8);
            });
            decoded += usize::from(disassemble(&target, &bytes).inspect(|text| drop(parse(&target, text))).is_ok());
            let (start, length) = (operands + random(text.len() - operands), random(3));
            let line =
                [&text[..start], pieces[random(pieces.len())], &text[(start + length).min(text.len())..]].concat();
            if let Err(error) = parse(&target, &line) {
                assert!(error.column <= line.len() + 1, "{line}: {error}");
                refused += 1;
            }
        }
    }
    assert!(decoded > 1000 && refused > 1000);
    assert!(parse(&target("gfx900"), &format!("s_nop {}", "(".repeat(100_000))).is_err());
    assert_eq!(decode(&target("cypress"), &[0; 8]), Err(DecodeError::UnknownOpcode));
}
