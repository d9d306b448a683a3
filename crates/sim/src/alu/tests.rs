use super::*;

const DEFAULT: Mode =
    Mode { register: 0xf0 | Mode::IEEE | Mode::DX10_CLAMP, perturb: None, generation: 11, fp8_fnuz: false };

fn operation(name: &str) -> Operation {
    Operation::find(&name[2..], name.starts_with('s')).unwrap_or_else(|| panic!("{name} is not modelled"))
}

fn padded(inputs: &[u64]) -> [u64; 4] {
    std::array::from_fn(|input| inputs.get(input).copied().unwrap_or(0))
}

fn run(mode: Mode, name: &str, inputs: &[u64]) -> (u64, bool) {
    operation(name).apply(padded(inputs), &mode)
}

fn single(value: f32) -> u64 {
    value.to_bits().into()
}

#[test]
fn integer_operations_give_the_documented_results() {
    let rows: &[(&str, &[u64], u64, bool)] = &[
        ("v_add_co_ci_u32", &[0xffff_ffff, 0, 1], 0, true),
        ("v_subrev_co_u32", &[3, 2], 0xffff_ffff, true),
        ("s_add_i32", &[0x7fff_ffff, 1], 0x8000_0000, true),
        ("s_add_u32", &[0x7fff_ffff, 1], 0x8000_0000, false),
        ("s_lshl2_add_u32", &[0x4000_0000, 5], 5, true),
        ("v_mul_hi_i32_i24", &[0x80_0000, 0x40_0000], 0xffff_e000, false),
        ("v_mad_u64_u32", &[2, 3, u64::MAX], 5, true),
        ("v_bfe_i32", &[0xf0, 4, 4], 0xffff_ffff, false),
        ("v_bfe_u32", &[0xf0, 4, 32], 0, false),
        ("s_bfe_i64", &[1 << 63, 8 << 16 | 60], -8i64 as u64, true),
        ("v_alignbyte_b32", &[0x1122_3344, 0x5566_7788, 5], 0x4455_6677, false),
        ("v_perm_b32", &[0x8000_0011, 0x22, 0x0b0c_0400], 0xff00_1122, false),
        ("v_cls_i32", &[0xffff_0000], 16, false),
        ("s_clz_i32_u64", &[0], 0xffff_ffff, false),
        ("v_bcnt_u32_b32", &[7, 10], 13, false),
        ("v_med3_i16", &[0xffff, 9, 4], 4, false),
        ("v_msad_u8", &[0x0505, 0x0100, 1], 5, false),
        ("v_dot4_i32_i8", &[0xff02, 0x0304, 10], 15, false),
        ("s_wqm_b32", &[0x0120], 0x0ff0, true),
        ("v_cvt_pk_i16_i32", &[0x1_0000, 0xfffe_0000], 0x8000_7fff, false),
    ];
    for &(name, inputs, result, flag) in rows {
        assert_eq!(run(DEFAULT, name, inputs), (result, flag), "{name}");
    }
}

#[test]
fn the_mode_decides_denormals_rounding_and_signalling_nans() {
    let with = |register| Mode { register, ..DEFAULT };
    assert_eq!(run(DEFAULT, "v_mul_f32", &[2, single(0.5)]).0, 1);
    assert_eq!(run(with(0xc0), "v_add_f32", &[0x7f_ffff, 0x80_0000]).0, 0x80_0000);
    assert_eq!(run(DEFAULT, "v_mad_f32", &[2, single(1.0), 0]).0, 0);
    assert_eq!(run(DEFAULT, "v_rcp_f32", &[0x40_0000]).0, single(f32::INFINITY));
    let tiny_sum = |rounding: u32| run(with(0xf0 | rounding), "v_add_f32", &[single(1.0), single(-1e-30)]).0;
    assert_eq!([0, 1, 2, 3].map(tiny_sum), [0x3f80_0000, 0x3f80_0000, 0x3f7f_ffff, 0x3f7f_ffff]);
    assert_eq!(run(DEFAULT, "v_max_f32", &[0x7f80_0001, 0]).0, 0x7fc0_0001);
    assert_eq!(run(with(0xf0), "v_max_f32", &[0x7f80_0001, 0]).0, 0);
    assert_eq!(run(DEFAULT, "v_min_f32", &[0, 0x8000_0000]).0, 0x8000_0000);
}

/// The hardware's recipe for a correctly rounded quotient.
fn divide(mode: Mode, of: Type, numerator: u64, denominator: u64) -> u64 {
    let op = |stem: &str, inputs: &[u64]| run(mode, &format!("v_{stem}_f{}", of.bits), inputs);
    let fma = |a, b, c| op("fma", &[a, b, c]).0;
    let bottom = op("div_scale", &[denominator, denominator, numerator]).0;
    let (top, is_scaled) = op("div_scale", &[numerator, denominator, numerator]);
    let (minus_bottom, mut inverse) = (bottom ^ of.sign(), op("rcp", &[bottom]).0);
    for _ in 0..of.bits / 32 {
        inverse = fma(inverse, fma(minus_bottom, inverse, of.narrow(1.0)), inverse);
    }
    let mut quotient = op("mul", &[top, inverse]).0;
    if of.bits == 32 {
        quotient = fma(fma(minus_bottom, quotient, top), inverse, quotient);
    }
    let quotient = op("div_fmas", &[fma(minus_bottom, quotient, top), inverse, quotient, is_scaled.into()]).0;
    op("div_fixup", &[quotient, denominator, numerator]).0
}

#[test]
fn the_division_helpers_give_correct_quotients_over_the_whole_range() {
    for of in [Type::F32, Type::F64] {
        for round in 0..30_000 {
            // Some operands are denormal, zero or close to the top of the range.
            let draw = |seed: u64| match scramble(seed) & of.mask() {
                bits if seed.is_multiple_of(7) => bits >> (seed % u64::from(of.bits)),
                bits if seed.is_multiple_of(11) => bits | of.mask() >> (of.bits - 5) << (of.bits - 6),
                bits => bits,
            };
            let (numerator, denominator) = (draw(2 * round), draw(2 * round + 1));
            let expected = of.narrow(of.float(numerator) / of.float(denominator));
            let got = divide(Mode { perturb: Some(round), ..DEFAULT }, of, numerator, denominator);
            assert!(
                got == expected || (of.float(got).is_nan() && of.float(expected).is_nan()),
                "{numerator:#x} / {denominator:#x}: {got:#x}, not {expected:#x}"
            );
        }
    }
}

#[test]
fn perturbed_results_are_the_two_neighbours_of_the_true_value() {
    let third = |seed| run(Mode { perturb: Some(seed), ..DEFAULT }, "v_rcp_f32", &[single(3.0)]).0;
    let results: std::collections::BTreeSet<u64> = (0..32).map(third).collect();
    assert_eq!(Vec::from_iter(results), [0x3eaa_aaaa, 0x3eaa_aaab]);
}

#[test]
fn windows_of_two_over_pi_add_up() {
    let window = |index| f64::from_bits(run(DEFAULT, "v_trig_preop_f64", &[1f64.to_bits(), index]).0);
    assert_eq!(window(0) + window(1), std::f64::consts::FRAC_2_PI);
}

#[test]
fn eight_bit_floats_round_trip() {
    for (format, fp8_fnuz) in [("fp8", false), ("bf8", false), ("fp8", true), ("bf8", true)] {
        let mode = Mode { fp8_fnuz, ..DEFAULT };
        for byte in 0..256 {
            let wide = run(mode, &format!("v_cvt_f32_{format}"), &[byte]).0;
            let back = run(mode, &format!("v_cvt_pk_{format}_f32"), &[wide, 0]).0;
            assert!(back == byte || Type::F32.float(wide).is_nan(), "{format} {byte:#x}");
        }
    }
    assert_eq!(run(DEFAULT, "v_cvt_f32_fp8", &[0x7e]).0, single(448.0));
    assert_eq!(run(Mode { fp8_fnuz: true, ..DEFAULT }, "v_cvt_f32_fp8", &[0x7f]).0, single(240.0));
}

#[test]
fn only_bits_that_an_undefined_input_can_change_are_undefined() {
    const HIGH: u64 = 0xffff_ffff << 32;
    type Words = &'static [u64];
    let rows: &[(&str, Words, Words, u64, bool)] = &[
        ("v_and_b32", &[0, 0x0f], &[0xff], 0x0f, false),
        ("v_or_b32", &[0, 0x0f], &[0xff], 0xf0, false),
        ("v_lshlrev_b32", &[28, 0], &[0, 0xf1], 0x1000_0000, false),
        ("v_add_nc_u32", &[0x0e, 1], &[1], 0x1f, false),
        ("v_mul_lo_u32", &[0, 0], &[0xffff_ffff], 0, false),
        ("v_mul_lo_u32", &[0, 4], &[0xffff_ffff], 0xffff_fffc, false),
        ("v_mad_u64_u32", &[3, 5, 0], &[0, 0, HIGH], HIGH, false),
        ("v_cndmask_b32", &[0, 7, 1], &[0xffff_ffff], 0, false),
        ("v_cndmask_b32", &[6, 7, 1], &[0, 0, 1], 1, false),
        ("v_cmp_eq_u32", &[0, 12345], &[0xffff_ffff], 0, true),
        ("v_cmp_lt_u32", &[0, 256], &[0xff], 0, false),
        ("s_and_b32", &[1, 0xff], &[0xf0], 0xf0, false),
    ];
    for &(name, inputs, undefined, result, flag) in rows {
        assert_eq!(operation(name).undefined(padded(inputs), padded(undefined), &DEFAULT), (result, flag), "{name}");
    }
}
